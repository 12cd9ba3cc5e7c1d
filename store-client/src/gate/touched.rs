//! Which changes since the merge base bear on a suite's extraction and execution.

use std::collections::BTreeSet;
use std::path::Path;

use basemint_config::client::Patterns;

use super::decks::DeckChanges;
use crate::error::Result;
use crate::git::{Change, Past, Repo};
use crate::project::{Case, Decks, MANIFEST, Project, REGRESSION, Retired, StoredInputs, link_targets};

/// The first changed file of each kind, as the project names it.
#[derive(Clone, Default)]
pub struct Touched {
    pub extraction: Option<String>,
    pub execution: Option<String>,
}

pub fn name_in(project: &Project, path: &Path) -> String {
    pathdiff::diff_paths(path, &project.dir).unwrap_or_default().to_string_lossy().into_owned()
}

/// The changes since the merge base that are no baseline's, by where they lie.
pub struct Changes<'a> {
    outside_cases: Vec<&'a Change>,
    /// Each with the nearest case's folder above it.
    in_cases: Vec<(&'a Change, &'a Path)>,
    pub decks: DeckChanges<'a>,
}

impl<'a> Changes<'a> {
    pub fn of(repo: &Repo, changes: &'a [Change], pasts: &[Past]) -> Result<Self> {
        let cases = || pasts.iter().flat_map(|past| [&past.base, past.case()]);
        let folders = BTreeSet::<&Path>::from_iter(cases().flat_map(|case| [&*case.dir, &case.home]));
        let records = BTreeSet::from_iter(
            cases()
                .flat_map(|case| [Retired::path(&case.project.dir), StoredInputs::path(&case.project.dir)]),
        );
        let (mut outside_cases, mut in_cases) = (Vec::new(), Vec::new());
        for change in changes.iter().filter(|change| !records.contains(&change.path)) {
            match change.path.ancestors().skip(1).find(|folder| folders.contains(folder)) {
                None => outside_cases.push(change),
                Some(folder)
                    if [MANIFEST, REGRESSION].iter().any(|own| change.path.starts_with(folder.join(own))) => {
                }
                Some(folder) => in_cases.push((change, folder)),
            }
        }
        let all = outside_cases.iter().copied().chain(in_cases.iter().map(|(change, _)| *change));
        let decks = DeckChanges::of(repo, all, pasts)?;
        Ok(Self { outside_cases, in_cases, decks })
    }

    /// The first changed file in the case's own folder or `inputs`, or in a folder that it links to or names.
    pub fn of_case(&self, sides: [&Case; 2]) -> Option<String> {
        let (head, inputs) = (sides[1], Vec::from_iter(sides.iter().filter_map(|side| side.inputs_dir())));
        let decks =
            head.deck.as_ref().filter(|_| !inputs.is_empty()).map(|_| Decks::of(head.project, head.suite));
        // A working copy leaves out the other cases' decks.
        let is_input = |change: &Change| {
            let deck = || decks.as_ref()?.holding(&change.path);
            inputs.iter().any(|folder| {
                change.path.starts_with(folder) && deck().is_none_or(|deck| folder.starts_with(deck))
            })
        };
        let all =
            || self.outside_cases.iter().copied().chain(self.in_cases.iter().map(|(change, _)| *change));
        let commands = Vec::from_iter(head.execute.into_iter().chain(head.env.values().copied()));
        let is_its_own = |folder: &Path| {
            sides.iter().any(|side| side.dir == folder || side.home.starts_with(folder))
                || commands
                    .iter()
                    .any(|command| command.contains(&format!("{}/", name_in(head.project, folder))))
        };
        let own =
            self.in_cases.iter().filter(|(change, _)| change.tracked).find(|(_, folder)| is_its_own(folder));
        let by_link = || {
            let targets =
                all().next().map(|_| link_targets(&head.home)).filter(|targets| !targets.is_empty())?;
            all().find(|change| {
                change.tracked
                    && targets
                        .iter()
                        .any(|target| change.path.starts_with(target) || target.starts_with(&change.path))
            })
        };
        let change = own
            .map(|(change, _)| *change)
            .or_else(|| inputs.first().and_then(|_| all().find(|change| change.tracked && is_input(change))));
        Some(format!("{} has changed", name_in(head.project, &change.or_else(by_link)?.path)))
    }
}

/// The same for all the cases of a pair of suites that have a deck, and for all that have none. Each side's path lists count.
pub fn files(changes: &Changes, sides: [&Case; 2]) -> Touched {
    let listed = |patterns: &Patterns, side: &Case, change: &Change| {
        let name = name_in(side.project, &change.path);
        // git reports a submodule as one path, whichever of its files changed.
        patterns.matches(&name) || patterns.reaches_into(&name)
    };
    let in_extraction = |side: &Case, change: &Change, _| listed(&side.suite.extraction_paths, side, change);
    let in_execution = |side: &Case, change: &Change, is_in_a_case: bool| match &side.suite.execution_paths {
        Some(patterns) => listed(patterns, side, change),
        None => {
            let is_shared = sides[1].deck.is_none() || !changes.decks.is_in_a_deck(&change.path);
            change.tracked
                && !is_in_a_case
                && is_shared
                && !side.suite.extraction_paths.matches(&name_in(side.project, &change.path))
        }
    };
    let first = |bears: &dyn Fn(&Case, &Change, bool) -> bool| {
        let outside = changes.outside_cases.iter().map(|change| (*change, false));
        let mut all = outside.chain(changes.in_cases.iter().map(|(change, _)| (*change, true)));
        let (change, _) =
            all.find(|(change, is_in_a_case)| sides.iter().any(|side| bears(side, change, *is_in_a_case)))?;
        Some(format!("{} has changed", name_in(sides[1].project, &change.path)))
    };
    Touched { extraction: first(&in_extraction), execution: first(&in_execution) }
}

fn staged<'c>(case: &'c Case) -> impl Iterator<Item = [&'c str; 3]> {
    case.ties.needs.iter().map(|need| [need.name.as_str(), &need.case.id, need.output.as_str()])
}

fn other_input(base: &Case, head: &Case) -> Option<String> {
    if base.stored == head.stored && base.project.stored == head.project.stored {
        return None;
    }
    let digests = |side: &Case| {
        BTreeSet::from_iter(
            side.all_stored().into_iter().map(|(name, input)| (name.to_string(), input.sha256)),
        )
    };
    let (old, new) = (digests(base), digests(head));
    let changed =
        old.symmetric_difference(&new).next().map(|(name, _)| format!("the stored input {name} has changed"));
    changed.or_else(|| super::decks::through_an_unread_input(head))
}

pub fn settings(base: &Case, head: &Case) -> Touched {
    let (old, new) = (base.suite, head.suite);
    let has_other_rules = !base.rules().applying().eq(head.rules().applying());
    let first = |settings: &[(&str, bool)]| {
        settings
            .iter()
            .find(|(_, changed)| *changed)
            .map(|(name, _)| format!("the setting `{name}` has changed"))
    };
    Touched {
        extraction: first(&[
            ("extract", old.extract != new.extract),
            ("committed", old.committed != new.committed),
            ("redact", old.redact != new.redact),
            ("rename", old.rename != new.rename),
            ("placeholders", old.placeholders != new.placeholders),
            ("text_files", old.text_files != new.text_files),
            ("[[compare]]", has_other_rules),
            ("significant_figures", old.significant_figures != new.significant_figures),
        ]),
        execution: other_input(base, head).or(first(&[
            ("execute", base.execute != head.execute),
            ("cases", base.deck != head.deck),
            ("needs", !staged(base).eq(staged(head))),
            ("stdout", old.stdout != new.stdout),
            ("env", base.env != head.env),
            ("inputs", base.inputs != head.inputs),
            ("native", base.native != head.native),
            ("timeout", base.timeout != head.timeout),
            ("cost", old.cost != new.cost),
            ("scheduler", base.scheduler != head.scheduler),
            ("resources", base.resources != head.resources),
            (
                "submit",
                old.queue.as_ref().map(|queue| &queue.submit)
                    != new.queue.as_ref().map(|queue| &queue.submit),
            ),
            ("ensemble", base.ensemble != head.ensemble),
            ("xfail", base.xfail != head.xfail),
            ("variant_command", old.variant_command != new.variant_command),
            ("[[compare]]", has_other_rules),
        ])),
    }
}

/// The path patterns that match no file. A typo in one would leave the gate blind to that code.
pub fn unused_patterns(project: &Project, repo: &Repo) -> Result<Vec<String>> {
    let lists = project.config.suites.iter().flat_map(|suite| {
        [
            ("extraction_paths", Some(&suite.extraction_paths)),
            ("execution_paths", suite.execution_paths.as_ref()),
        ]
    });
    let lists: Vec<_> =
        lists.filter_map(|(key, patterns)| Some((key, patterns.filter(|list| !list.is_empty())?))).collect();
    if lists.is_empty() {
        return Ok(Vec::new());
    }
    let names: Vec<_> = repo.files()?.iter().map(|path| name_in(project, path)).collect();
    let in_submodule = |pattern: &str| {
        names.iter().any(|name| pattern.strip_prefix(name).is_some_and(|rest| rest.starts_with('/')))
    };
    let mut unused = Vec::new();
    for (key, patterns) in lists {
        let patterns = patterns
            .unmatched(names.iter().map(String::as_str))
            .into_iter()
            .filter(|pattern| !in_submodule(pattern));
        unused
            .extend(patterns.map(|pattern| format!("`{pattern}` in `{key}` matches no file that git sees")));
    }
    Ok(unused)
}
