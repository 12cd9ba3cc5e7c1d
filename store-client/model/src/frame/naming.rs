//! What a row is called, once its prefix is stripped and its alias applied.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

#[derive(Clone, Debug, Default)]
pub struct Naming {
    pub prefix: Option<Regex>,
    pub aliases: BTreeMap<String, String>,
    pub ignored: BTreeSet<String>,
}

impl Naming {
    /// An empty prefix undoes a later rule's.
    pub fn prefix(&self) -> Option<&Regex> {
        self.prefix.as_ref().filter(|prefix| prefix.as_str() != "^(?:)")
    }

    pub fn changes_nothing(&self) -> bool {
        self.prefix().is_none() && self.aliases.is_empty() && self.ignored.is_empty()
    }

    fn stripped<'n>(&self, written: &'n str) -> &'n str {
        &written[self.prefix().and_then(|prefix| prefix.find(written)).map_or(0, |found| found.end())..]
    }

    pub fn canonical<'n>(&'n self, written: &'n str) -> &'n str {
        let name = self.stripped(written);
        self.aliases.get(name).map_or(name, String::as_str)
    }

    pub fn ignores(&self, written: &str) -> bool {
        self.ignored.contains(self.stripped(written)) || self.ignored.contains(self.canonical(written))
    }
}
