//! Stands placeholders in for this machine's paths, and puts the paths back.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use basemint_compare::json::{self, Charset};
use basemint_config::client::{Placeholder, RelPath};

use super::redactor::{Redactor, is_json};
use super::substitute::{Boundary, Substitution};
use crate::project::Case;
use crate::run::environment::is_withheld;
use crate::system::ci::variable;

pub const OUTPUT_DIR: &str = "OUTPUT_DIR";

/// Folders that outputs may mention, each with its placeholder's name.
pub type Folders = Vec<(String, String)>;

pub struct Placeholders<'a> {
    case: &'a Case<'a>,
    hide: Substitution,
    restore_text: Substitution,
    restore_json: Substitution,
}

impl<'a> Placeholders<'a> {
    /// `elsewhere` are folders that the outputs were written for, before they came into `slot`.
    pub fn new(case: &'a Case, slot: Option<&Path>, elsewhere: &Folders) -> Self {
        let (mut hide, mut restore_text, mut restore_json) = (Vec::new(), Vec::new(), Vec::new());
        let mut conceal = |name: &str, text: &str| {
            hide.extend([text.to_owned(), as_in_json(text)].map(|spelling| (spelling, format!("<{name}>"))));
        };
        for (name, text) in folders(case, slot) {
            conceal(&name, &text);
            other_spellings(text.as_ref()).for_each(|path| conceal(&name, &path.to_string_lossy()));
            restore_json.push((format!("<{name}>"), as_in_json(&text)));
            restore_text.push((format!("<{name}>"), text));
        }
        for (name, text) in elsewhere {
            if restore_text.iter().any(|(token, _)| *token == format!("<{name}>")) {
                conceal(name, text);
            }
        }
        Self {
            case,
            hide: Substitution::new(hide, Boundary::WholeNames),
            restore_text: Substitution::new(restore_text, Boundary::Anywhere),
            restore_json: Substitution::new(restore_json, Boundary::Anywhere),
        }
    }

    /// For files that lie in no slot.
    pub fn of_case(case: &'a Case) -> Self {
        Self::new(case, None, &Folders::new())
    }

    /// All that is taken out of the output `file` before git or the store sees it.
    pub fn redactor(&'a self, file: &'a str) -> Redactor<'a> {
        let suite = self.case.suite;
        Redactor::new(file, suite.text_files.matches(file).then_some(&self.hide), &suite.redact)
    }

    /// As `redactor`, for a file that holds only what was found in outputs.
    pub fn paths_alone(&'a self, file: &'a str) -> Redactor<'a> {
        Redactor::new(file, Some(&self.hide), &[])
    }

    pub fn restore(&self, file: &RelPath) -> Option<&Substitution> {
        let of_kind = if is_json(file.as_str()) { &self.restore_json } else { &self.restore_text };
        self.case.suite.text_files.matches(file.as_str()).then_some(of_kind)
    }
}

/// Of two for one folder or with one name, the first wins, so a suite's own outrank the project's.
pub fn folders(case: &Case, slot: Option<&Path>) -> Folders {
    let configured = case.suite.placeholders.iter().map(|(name, placeholder)| {
        let path = match placeholder {
            Placeholder::Path(path) => Some(path.clone()),
            // Or a replay would write the credential into the slot.
            Placeholder::Variable(name) if is_withheld(name) => None,
            Placeholder::Variable(name) => {
                case.env.get(name.as_str()).map(|&path| path.to_owned()).or_else(|| variable(name))
            }
        };
        (name.as_str(), path.map(|path| case.project.resolve(&path)))
    });
    let project = &case.project.dir;
    let repository = project.ancestors().find(|folder| folder.join(".git").exists());
    let of_project =
        [("PROJECT_DIR", Some(project.clone())), ("REPOSITORY_DIR", repository.map(Path::to_owned))];
    let of_project = of_project.into_iter().filter(|(name, _)| !case.suite.placeholders.contains_key(*name));
    [(OUTPUT_DIR, slot.map(Path::to_owned)), ("TEST_DATA_DIR", Some(case.root.clone()))]
        .into_iter()
        .chain(configured)
        .chain(of_project)
        .filter_map(|(name, path)| {
            Some((
                name.to_owned(),
                path.filter(|path| path.parent().is_some())?.to_string_lossy().into_owned(),
            ))
        })
        .collect()
}

/// With its links resolved, and by way of the links through which the user's shell came here.
fn other_spellings(path: &Path) -> impl Iterator<Item = PathBuf> {
    static TYPED: LazyLock<Vec<(PathBuf, PathBuf)>> = LazyLock::new(|| {
        let typed = PathBuf::from(variable("PWD").unwrap_or_default());
        let folders = typed.ancestors().filter(|folder| folder.is_absolute());
        folders.filter_map(|folder| Some((folder.to_owned(), std::fs::canonicalize(folder).ok()?))).collect()
    });
    let by_link = TYPED.iter().find_map(|(folder, real)| {
        let below = path.strip_prefix(real).ok()?;
        Some(PathBuf::from_iter(folder.components().chain(below.components())))
    });
    std::fs::canonicalize(path).into_iter().chain(by_link)
}

/// As Python's `json.dump` spells it inside a string.
fn as_in_json(text: &str) -> String {
    let quoted = json::write(&text.into(), Charset::Ascii);
    quoted[1..quoted.trim_end().len() - 1].to_owned()
}
