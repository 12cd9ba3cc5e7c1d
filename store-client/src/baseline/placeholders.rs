//! Stands placeholders in for this machine's paths, and puts the paths back.

use std::io;
use std::path::Path;

use basemint_compare::json::{self, Charset};
use basemint_config::client::{Placeholder, RelPath};

use super::command::is_secret;
use super::slot::Slot;
use super::substitute::{Boundary, Substitution};
use crate::ci::variable;
use crate::project::Case;

pub struct Placeholders {
    pub hide: Substitution,
    restore_text: Substitution,
    restore_json: Substitution,
}

impl Placeholders {
    pub fn new(case: &Case, slot: &Slot) -> io::Result<Self> {
        let mut paths = vec![("OUTPUT_DIR", slot.dir.clone()), ("TEST_DATA_DIR", case.root.clone())];
        for (name, placeholder) in &case.suite.placeholders {
            let path = match placeholder {
                Placeholder::Path(path) => Some(path.clone()),
                // Or a replay would write the credential into the slot.
                Placeholder::Variable(name) if is_secret(name) => None,
                Placeholder::Variable(name) => {
                    case.env.get(name.as_str()).map(|&path| path.to_owned()).or_else(|| variable(name))
                }
            };
            paths.extend(path.map(|path| (name.as_str(), case.project.resolve(&path))));
        }
        let (mut hide, mut restore_text, mut restore_json) = (Vec::new(), Vec::new(), Vec::new());
        for (name, path) in paths.into_iter().filter(|(_, path)| path.parent().is_some()) {
            let (token, text) = (format!("<{name}>"), path.to_string_lossy().into_owned());
            let resolved = std::fs::canonicalize(&path).map(|path| path.to_string_lossy().into_owned());
            let spellings = [text.clone(), as_in_json(&text), resolved.unwrap_or_default()];
            hide.extend(spellings.map(|spelling| (spelling, token.clone())));
            restore_json.push((token.clone(), as_in_json(&text)));
            restore_text.push((token, text));
        }
        if let Some(text) = slot.written_in.as_ref().map(|folder| folder.to_string_lossy()) {
            hide.extend(
                [as_in_json(&text), text.into_owned()].map(|spelling| (spelling, "<OUTPUT_DIR>".to_owned())),
            );
        }
        Ok(Self {
            hide: Substitution::new(hide, Boundary::WholeNames)?,
            restore_text: Substitution::new(restore_text, Boundary::Anywhere)?,
            restore_json: Substitution::new(restore_json, Boundary::Anywhere)?,
        })
    }

    pub fn restore(&self, file: &RelPath) -> &Substitution {
        if is_json(file.as_str()) { &self.restore_json } else { &self.restore_text }
    }
}

pub fn is_json(file: &str) -> bool {
    Path::new(file).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
}

/// As Python's `json.dump` spells it inside a string.
fn as_in_json(text: &str) -> String {
    let quoted = json::write(&text.into(), Charset::Ascii);
    quoted[1..quoted.trim_end().len() - 1].to_owned()
}
