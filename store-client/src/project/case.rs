//! One case: its folder, and its settings with the suite's filled in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use basemint_compare::{Ensemble, Rounding, Rules};
use basemint_config::client::{self as config, Patterns, RelPath, Suite, Xfail};

use super::Project;
use super::reserved::{MEMBERS, is_extracted, output_name};
use super::stored::StoredInput;
use super::ties::{Ties, WrittenTies, ties_of};
use crate::error::{Error, Result};

pub const CATALOG: &str = "catalog.yaml";
pub const COST: &str = "cost.json";
pub const MANIFEST: &str = "manifest.json";
pub const REGRESSION: &str = "regression";
pub const OUTPUT: &str = "output";
pub const NO_DECK: &str = "no file in `cases` gives it any more";

#[derive(Clone)]
pub struct Case<'a> {
    pub id: String,
    /// Its id without `variant`. The cases that share it are one run's baselines.
    pub stem: String,
    /// What follows its id's last `@`, unless that is its place in a matrix: a version, a platform or a name.
    pub variant: Option<String>,
    pub project: &'a Project,
    pub suite: &'a Suite,
    pub root: PathBuf,
    pub dir: PathBuf,
    /// Where its catalog and inputs are: its own folder, or that of the case that it is a variant of.
    pub home: PathBuf,
    /// The file or folder that `cases` made it of.
    pub deck: Option<PathBuf>,
    pub execute: Option<&'a str>,
    pub env: BTreeMap<&'a str, &'a str>,
    pub inputs: Option<&'a str>,
    pub native: &'a Patterns,
    pub timeout: Option<Duration>,
    pub scheduler: config::Scheduler,
    pub resources: config::Resources,
    pub tags: Vec<String>,
    pub xfail: Option<&'a Xfail>,
    pub frozen: bool,
    /// The stored inputs that it reads, by their paths from the project's folder.
    pub stored: Vec<(&'a RelPath, &'a StoredInput)>,
    pub ensemble: Option<Ensemble>,
    pub written_ties: WrittenTies<'a>,
    pub ties: Ties<'a>,
    /// `execute` is the command of `check --compare-to`.
    pub is_of_other_build: bool,
    /// The user asked for this case, or for the one that it is a variant of, so passing over it would mislead.
    pub named: bool,
    /// The user gave its whole id.
    pub exact: bool,
    /// The variant that runs here, where this is only the closest baseline to it.
    pub stands_in_for: Option<String>,
}

/// `a`, `a@np2` and `a@np2@gcc-13` for the last of them. An `@` in a folder above the case does not count.
pub fn lineage(name: &str) -> Vec<&str> {
    let start = name.rfind('/').map_or(0, |slash| slash + 1);
    name.match_indices('@').filter(|(at, _)| *at > start).map(|(at, _)| &name[..at]).chain([name]).collect()
}

pub(super) fn id_of(suite: &Suite, name: &str) -> String {
    suite.name.as_ref().map_or_else(|| name.to_owned(), |prefix| format!("{prefix}/{name}"))
}

impl<'a> Case<'a> {
    pub fn new(
        project: &'a Project,
        suite: &'a Suite,
        root: &Path,
        name: &RelPath,
        deck: Option<PathBuf>,
    ) -> Self {
        let lineage = lineage(name.as_str());
        let last_part = |name: &str| name.rsplit('@').next().unwrap_or_default().to_owned();
        let in_matrix =
            lineage.get(1).and_then(|variant| suite.matrix_of(lineage[0]).0.get(&last_part(variant)));
        let variant =
            (lineage.len() > 1 + usize::from(in_matrix.is_some())).then(|| last_part(name.as_str()));

        // From the widest to its own, which wins.
        let tables = suite.tables.of(&lineage);
        let nearest = || tables.iter().rev().copied();
        let env = suite
            .env
            .iter()
            .chain(tables.iter().flat_map(|table| &table.env))
            .chain(in_matrix.into_iter().flatten());
        let folders =
            name.parents().filter(|_| suite.folder_tags).filter_map(|folder| folder.rsplit('/').next());
        let tags = suite
            .tags
            .iter()
            .chain(tables.iter().flat_map(|table| &table.tags))
            .map(String::as_str)
            .chain(folders);
        Self {
            id: id_of(suite, name.as_str()),
            stem: id_of(suite, lineage[lineage.len() - 1 - usize::from(variant.is_some())]),
            variant,
            project,
            suite,
            root: root.to_owned(),
            dir: root.join(name),
            home: home(&Vec::from_iter(lineage.iter().map(|name| root.join(name)))),
            deck,
            execute: nearest().find_map(|table| table.execute.as_deref()).or(suite.execute.as_deref()),
            env: env.map(|(name, value)| (name.as_str(), value.as_str())).collect(),
            inputs: nearest().find_map(|table| table.inputs.as_deref()).or(suite.inputs.as_deref()),
            native: nearest().find_map(|table| table.native.as_ref()).unwrap_or(&suite.native),
            timeout: nearest().find_map(|table| table.timeout).or(suite.timeout).map(|timeout| timeout.0),
            tags: Vec::from_iter(std::collections::BTreeSet::from_iter(tags.map(str::to_owned))),
            scheduler: nearest().find_map(|table| table.scheduler).unwrap_or(suite.scheduler),
            resources: tables
                .iter()
                .fold(suite.resources.clone(), |wider, table| wider.under(&table.resources)),
            xfail: nearest().find_map(|table| table.xfail.as_ref()),
            frozen: nearest().find_map(|table| table.frozen).unwrap_or(suite.frozen),
            ensemble: nearest().find_map(|table| table.ensemble).or(suite.ensemble),
            written_ties: WrittenTies {
                needs: nearest().find_map(|table| table.needs.as_ref()),
                same_as: nearest().find_map(|table| table.same_as.as_deref()),
            },
            ties: Ties::default(),
            is_of_other_build: false,
            stored: Vec::new(),
            named: false,
            exact: false,
            stands_in_for: None,
        }
    }

    /// The same run's baseline for `variant`, whether it exists or not.
    pub fn with_variant(&self, variant: &str) -> Result<Self> {
        let name = RelPath::try_from(format!("{}@{variant}", self.below_root(&self.stem)))?;
        crate::system::files::refuse_symlink(&self.root.join(&name))?;
        let case = Self::new(self.project, self.suite, &self.root, &name, self.deck.clone());
        let ties = if case.written_ties == self.written_ties { self.ties.clone() } else { ties_of(&case)? };
        Ok(Self { named: self.named, stored: self.stored.clone(), ties, ..case })
    }

    /// With `script` in place of `execute`, which it finds in its environment.
    #[must_use]
    pub fn by_other_build(mut self, script: &'a str) -> Self {
        self.env.extend(self.execute.map(|own| ("BASEMINT_EXECUTE", own)));
        Self { execute: Some(script), is_of_other_build: true, ..self }
    }

    /// One of its suite's ids, without the suite's `name`.
    pub(super) fn below_root<'i>(&self, id: &'i str) -> &'i str {
        &id[self.suite.name.as_ref().map_or(0, |prefix| prefix.as_str().len() + 1)..]
    }

    /// Whether it is of a suite with `cases`, and has nothing that could stand in for a deck.
    pub fn lacks_deck(&self) -> bool {
        let has_own_command = || {
            let mut tables = lineage(self.below_root(&self.id))
                .into_iter()
                .filter_map(|name| self.suite.tables.named.get(name));
            tables.any(|table| table.execute.is_some())
        };
        self.suite.cases.is_some() && self.deck.is_none() && !has_own_command() && !self.catalog().exists()
    }

    /// Before it is executed.
    pub fn require_deck(&self) -> Result<()> {
        if !self.lacks_deck() {
            return Ok(());
        }
        Err(Error::new(NO_DECK)
            .hint(format!("bring its input back, or end it with {}", self.command("retire --reason 'WHY'"))))
    }

    /// Its deck, for a command that runs in `dir`: the copy, if that is a working copy which holds one.
    pub fn deck_in(&self, dir: &Path) -> Option<PathBuf> {
        let deck = self.deck.as_ref()?;
        let copied = self.inputs_dir().filter(|_| dir != self.project.dir).and_then(|inputs| {
            let below = deck.strip_prefix(if inputs.is_file() { inputs.parent()? } else { &inputs }).ok()?;
            Some(PathBuf::from_iter(dir.iter().chain(below))).filter(|copy| copy.exists())
        });
        Some(copied.unwrap_or_else(|| deck.clone()))
    }

    pub fn rules(&self) -> Rules {
        self.suite.rules.for_case(&self.id).converting(self.project.converter.clone())
    }

    /// How many tasks `resources` gives it, with or without a scheduler.
    pub fn tasks(&self) -> Result<u32> {
        match &self.resources.tasks {
            None => Ok(1),
            Some(config::Tasks::Count(count)) => Ok(count.get()),
            Some(config::Tasks::Variable(name)) => {
                let count = self.env.get(name.as_str()).and_then(|value| value.parse().ok());
                count.filter(|count| *count > 0).ok_or_else(|| {
                    Error::new(format!(
                        "`tasks` is ${name}, which is no whole number above zero for this case"
                    ))
                    .hint(format!("set {name} in `matrix` or `env`"))
                })
            }
        }
    }

    /// How its committed JSON was rounded.
    pub fn rounding(&self) -> Rounding {
        let figures = self.suite.significant_figures.into();
        match self.suite.rounding {
            config::Rounding::Baseline => Rounding::Baseline(figures),
            config::Rounding::Both => Rounding::Both(figures),
        }
    }

    /// An empty `execution_paths` says that it is too heavy for that.
    pub fn is_executed_by_gate(&self) -> bool {
        self.execute.is_some() && !self.suite.execution_paths.as_ref().is_some_and(Patterns::is_empty)
    }

    /// One member's outputs say little to a reviewer, so an ensemble stores them all, and commits none.
    pub fn committed(&self) -> Option<&'a Patterns> {
        self.suite.committed.as_ref().filter(|_| self.ensemble.is_none())
    }

    pub fn is_committed(&self, path: &str) -> bool {
        self.committed().is_some_and(|patterns| patterns.matches(path))
    }

    /// What `execute` wrote is stored even if it is committed, since a replay starts from it.
    pub fn is_native(&self, name: &str) -> bool {
        let output = output_name(name);
        let matches = self.native.matches(output)
            || self.suite.committed.iter().any(|patterns| patterns.matches(output));
        if name == MEMBERS {
            self.ensemble.is_some()
        } else {
            matches && !(is_extracted(name) && self.is_committed(output))
        }
    }

    pub fn catalog(&self) -> PathBuf {
        self.home.join(CATALOG)
    }

    /// A path in which `$BASEMINT_CASE_DIR`, `$BASEMINT_CASE` and `$BASEMINT_INPUT` stand for this case's, without its variants.
    pub fn expand(&self, path: &str) -> String {
        let (home, deck) = (self.home.to_string_lossy(), self.deck.as_deref().map(Path::to_string_lossy));
        let values = [("BASEMINT_CASE_DIR", &*home), ("BASEMINT_CASE", lineage(&self.id)[0])];
        let values = values.into_iter().chain(deck.as_deref().map(|deck| ("BASEMINT_INPUT", deck)));
        let fill = |path: String, (name, value): (&str, &str)| {
            path.replace(&format!("${{{name}}}"), value).replace(&format!("${name}"), value)
        };
        values.fold(path.to_owned(), fill)
    }

    pub fn inputs_dir(&self) -> Option<PathBuf> {
        self.inputs.map(|path| self.project.resolve(&self.expand(path)))
    }

    /// The command line that applies `verb` to this case, safe to paste into a shell.
    pub fn command(&self, verb: &str) -> String {
        let id = shlex::try_quote(&self.id).unwrap_or_default();
        let separator = if id.starts_with('-') { "-- " } else { "" };
        format!("`basemint {verb} {separator}{id}`")
    }
}

/// Of a lineage's folders: the nearest with a catalog, or else the widest that exists, or else the case's own.
fn home(folders: &[PathBuf]) -> PathBuf {
    let [wider @ .., own] = folders else { return PathBuf::new() };
    let with_catalog = || folders.iter().rev().find(|folder| folder.join(CATALOG).exists());
    wider
        .first()
        .and_then(|widest| with_catalog().or(widest.is_dir().then_some(widest)))
        .unwrap_or(own)
        .clone()
}

/// Those of a shell command. They keep their double quotes, which may enclose only a part of a path.
pub fn words_of(command: &str) -> impl Iterator<Item = &str> {
    command.split(|mark: char| mark.is_whitespace() || "'`;|&()<>=".contains(mark))
}
