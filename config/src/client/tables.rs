//! A suite's `[suite.case.NAME]` tables, and which of them hold for a case.

use std::collections::BTreeMap;

use globset::{Glob, GlobSet};
use serde::Deserialize;
use toml::Spanned;

use super::decks::has_wildcard;
use super::{CaseSettings, RelPath};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(try_from = "BTreeMap<Spanned<RelPath>, CaseSettings>")]
pub struct CaseTables {
    /// Each declares a case, or tunes that one.
    pub named: BTreeMap<RelPath, CaseSettings>,
    /// Each tunes all that it matches. They are in the order of the file.
    patterns: Vec<(RelPath, CaseSettings)>,
    globs: GlobSet,
}

impl TryFrom<BTreeMap<Spanned<RelPath>, CaseSettings>> for CaseTables {
    type Error = String;

    fn try_from(written: BTreeMap<Spanned<RelPath>, CaseSettings>) -> Result<Self, String> {
        let mut written = Vec::from_iter(written);
        written.sort_by_key(|(name, _)| name.span().start);
        let tables = written.into_iter().map(|(name, table)| (name.into_inner(), table));
        let (patterns, named): (Vec<_>, Vec<_>) = tables.partition(|(name, _)| has_wildcard(name.as_str()));
        let globs = patterns.iter().map(|(name, _)| Glob::new(name.as_str())).collect::<Result<Vec<_>, _>>();
        let globs = globs.and_then(GlobSet::new).map_err(|error| error.to_string())?;
        Ok(Self { named: named.into_iter().collect(), patterns, globs })
    }
}

impl CaseTables {
    pub fn all(&self) -> impl Iterator<Item = &CaseSettings> {
        self.named.values().chain(self.patterns.iter().map(|(_, table)| table))
    }

    /// A case may itself be called `a[1]`.
    fn matching(&self, name: &str) -> Vec<usize> {
        let mut found = self.globs.matches(name);
        found.extend(self.patterns.iter().position(|(pattern, _)| pattern.as_str() == name));
        found.sort_unstable();
        found
    }

    /// Those of a case, the weakest first. `lineage` is `a`, `a@np2` for the last of them. A variant's outrank
    /// its case's, a name outranks a pattern, and an earlier pattern outranks a later one.
    pub fn of(&self, lineage: &[&str]) -> Vec<&CaseSettings> {
        let (mut tables, mut taken) = (Vec::new(), Vec::new());
        for name in lineage {
            for nth in self.matching(name).into_iter().rev() {
                if !taken.contains(&nth) {
                    taken.push(nth);
                    tables.push(&self.patterns[nth].1);
                }
            }
            tables.extend(self.named.get(*name));
        }
        tables
    }

    /// The patterns that match none of `names`.
    pub fn unmatched<'a>(&self, names: impl Iterator<Item = &'a str>) -> Vec<&str> {
        let mut unused = Vec::from_iter(self.patterns.iter().map(|(pattern, _)| Some(pattern.as_str())));
        names.flat_map(|name| self.matching(name)).for_each(|nth| unused[nth] = None);
        unused.into_iter().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_table_and_then_the_first_wins() {
        let names = ["b*", "*@np4", "beam", "*", "beam@np4", "x[1]"];
        let text = String::from_iter(names.map(|name| format!("['{name}']\nexecute = '{name}'\n")));
        let tables: CaseTables = toml::from_str(&text).unwrap();
        let order = |lineage: &[&str]| {
            Vec::from_iter(tables.of(lineage).iter().rev().map(|table| table.execute.clone().unwrap()))
        };
        assert_eq!(order(&["beam", "beam@np4"]), ["beam@np4", "*@np4", "beam", "b*", "*"]);
        assert_eq!(order(&["x[1]"]), ["*", "x[1]"]);
        assert_eq!(tables.unmatched(["beam", "x1"].into_iter()), ["*@np4"]);
    }
}
