//! What a row is called, once its prefix is stripped and its alias applied.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;

pub(crate) struct Naming<'a> {
    pub(super) prefix: Option<&'a Regex>,
    pub(super) aliases: BTreeMap<&'a str, &'a str>,
    pub(super) ignored: BTreeSet<&'a str>,
}

impl<'a> Naming<'a> {
    pub fn changes_nothing(&self) -> bool {
        self.prefix.is_none() && self.aliases.is_empty() && self.ignored.is_empty()
    }

    fn stripped<'n>(&self, written: &'n str) -> &'n str {
        &written[self.prefix.and_then(|prefix| prefix.find(written)).map_or(0, |found| found.end())..]
    }

    pub fn canonical<'n>(&self, written: &'n str) -> &'n str
    where
        'a: 'n,
    {
        let name = self.stripped(written);
        self.aliases.get(name).copied().unwrap_or(name)
    }

    pub fn ignores(&self, written: &str) -> bool {
        self.ignored.contains(self.stripped(written)) || self.ignored.contains(self.canonical(written))
    }
}
