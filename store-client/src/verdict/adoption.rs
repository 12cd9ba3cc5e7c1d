//! The commands that make the results of a failed case its baseline.

use std::collections::BTreeSet;

use basemint_config::client::FILE_NAME;
use bincode::{Decode, Encode};

use super::Checker;
use crate::project::Project;
use crate::store::{Choice, NamedBy};
use crate::system::ci::variable;
use crate::system::files::shown;

/// Cases whose commands differ in nothing but `case` can share them.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Adoption {
    /// The id that they take.
    pub case: String,
    /// The flags of `basemint mint`, unquoted.
    pub mint: Vec<String>,
    /// Those of `basemint accept`, which needs no credential. None where it cannot do the same.
    pub accept: Option<Vec<String>>,
    /// Those of the `basemint run` that must come before `accept`, where no slot holds the results.
    pub run: Option<Vec<String>>,
    /// A slot here holds the results, so `mint` executes nothing.
    pub is_in_slot: bool,
}

/// Where the results came from.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Source {
    Run,
    Replay,
}

impl Adoption {
    pub(super) fn of(checker: &Checker, source: Source) -> Self {
        let Checker { case, label, flags_elsewhere, .. } = *checker;
        let words = |line: &str| shlex::split(line).unwrap_or_default();
        let config = config_flag(case.project);
        let store = flags_elsewhere.map_or_else(|| store_flag(checker), |_| Vec::new());
        if let Some(running) = case.stands_in_for.as_ref().filter(|_| source == Source::Run) {
            // Its slot is that of another platform's baseline, which must stay as it is.
            return Self {
                case: format!("{}@{running}", case.stem),
                mint: [config, store].concat(),
                accept: None,
                run: None,
                is_in_slot: false,
            };
        }
        // No slot holds a whole ensemble.
        let has_slot = flags_elsewhere.is_none() && case.ensemble.is_none();
        let origin = match source {
            Source::Replay if case.ensemble.is_none() => " --from-replay".into(),
            Source::Run if has_slot => format!(" --from-slot {label}"),
            _ => String::new(),
        };
        let base = flags_elsewhere.unwrap_or_default();
        let accept = if has_slot { label.after("") } else { base.into() };
        Self {
            case: case.id.clone(),
            mint: [words(&format!("--bump-version{origin}{base}")), config.clone(), store].concat(),
            accept: Some([words(&accept), config.clone()].concat()),
            run: (!has_slot).then_some(config),
            is_in_slot: has_slot && source == Source::Run,
        }
        .sparing_variants(case.project.ids())
    }

    /// An id selects its variants too. This leaves those among `ids` alone.
    fn sparing_variants(mut self, ids: &BTreeSet<String>) -> Self {
        let start = format!("{}@", self.case);
        let variants = ids.range(start.clone()..).take_while(|id| id.starts_with(&start));
        let flags = Vec::from_iter(variants.map(|id| format!("--exclude={id}")));
        let commands = [&mut self.mint].into_iter().chain(&mut self.accept).chain(&mut self.run);
        commands.for_each(|command| command.extend(flags.clone()));
        self
    }

    /// The command line that mints, up to the cases.
    pub fn minting(&self) -> String {
        start("mint", &self.mint)
    }

    /// The same for those that propose, in their order.
    pub fn proposing(&self) -> Vec<String> {
        let steps = [("run", &self.run), ("accept", &self.accept)];
        steps.into_iter().filter_map(|(verb, flags)| Some(start(verb, flags.as_ref()?))).collect()
    }

    /// The case, as a word of a shell.
    pub fn word(&self) -> String {
        shlex::try_quote(&self.case).unwrap_or_default().into()
    }

    /// For a hint.
    pub(super) fn advice(&self) -> String {
        let separator = if self.case.starts_with('-') { " --" } else { "" };
        let whole = |start: String| format!("`{start}{separator} {}`", self.word());
        match Vec::from_iter(self.proposing().into_iter().map(whole)).join(" and ").as_str() {
            "" => {
                let variant = self.case.rsplit('@').next().unwrap_or_default();
                format!("{}, which gives {variant} a baseline of its own", whole(self.minting()))
            }
            proposing => format!("{}, or with no credential {proposing}", whole(self.minting())),
        }
    }
}

fn start(verb: &str, flags: &[String]) -> String {
    shlex::try_join(["basemint", verb].into_iter().chain(flags.iter().map(String::as_str)))
        .unwrap_or_default()
}

/// Nothing where the working directory leads to the project.
fn config_flag(project: &Project) -> Vec<String> {
    let here = std::env::current_dir().unwrap_or_default();
    let nearest = here.ancestors().map(|folder| folder.join(FILE_NAME)).find(|file| file.exists());
    if nearest.as_ref() == Some(&project.file) {
        Vec::new()
    } else {
        vec!["--config".into(), shown(&project.file)]
    }
}

/// Nothing unless the command line named the store.
fn store_flag(checker: &Checker) -> Vec<String> {
    let is_by_flag =
        |choice: &&Choice| choice.named_by == NamedBy::User && variable("BASEMINT_STORE").is_none();
    let store = checker.tools.blobs.choice().ok().filter(is_by_flag).and_then(Choice::as_flag);
    store.map(|store| vec!["--store".into(), store]).unwrap_or_default()
}
