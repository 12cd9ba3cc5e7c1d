//! Which files of a container one of them stands for.

use std::collections::BTreeSet;

use super::registry::{FORMATS, references};
use super::zarr;
use basemint_model::limits::LINKED_FILES;
use basemint_model::{ReadRules, Source};

/// Whether a file of this name may have parts.
pub fn may_lead(name: &str) -> bool {
    FORMATS.iter().any(|format| format.may_lead(name))
}

/// What the output that the file `name` leads is called: a Zarr by its folder.
pub fn output_name(name: &str) -> &str {
    zarr::folder_of(name).and_then(|folder| folder.strip_suffix('/')).unwrap_or(name)
}

/// The files that may lead the output `name`.
pub fn possible_leads(name: &str) -> impl Iterator<Item = String> {
    [name.into()].into_iter().chain(zarr::LEADS.into_iter().map(move |lead| format!("{name}/{lead}")))
}

/// The other files that reading one opens, by their names in its container.
#[derive(Clone, Default)]
pub struct Reach {
    pub files: BTreeSet<String>,
    /// Those among them that are compared whole through it.
    pub parts: BTreeSet<String>,
    /// It names a file that is not there.
    pub lacks_any: bool,
}

impl Reach {
    pub fn of(name: &str, source: &Source, rules: &ReadRules) -> Self {
        let mut reach = Self::default();
        if rules.convert.is_none() && source.place().is_some() {
            reach.follow(name, source, rules, true, 0);
        }
        reach
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && !self.lacks_any
    }

    fn follow(&mut self, name: &str, source: &Source, rules: &ReadRules, is_part: bool, depth: usize) {
        let is_zarr = source.place().is_some_and(|(_, own)| zarr::folder_of(own).is_some());
        for reference in references(name, source, rules) {
            let found = source.resolve(&reference.path);
            self.lacks_any |= found.is_err();
            let Some(other) = found.ok().filter(|other| !source.was_reached_through(other)) else { continue };
            let is_part = is_part && reference.is_part;
            let is_new = self.files.insert(other.clone()) | (is_part && self.parts.insert(other.clone()));
            // A Zarr lists all that is below it, and its chunks are not looked into.
            if is_new
                && !is_zarr
                && depth < LINKED_FILES
                && let Ok(opened) = source.beside(&reference.path)
            {
                self.follow(&other, &opened, &ReadRules::default(), is_part, depth + 1);
            }
        }
    }
}
