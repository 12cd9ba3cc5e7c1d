//! The rules and `native` patterns that matched nothing in a sweep. A typo in one leaves values to a looser
//! rule, or files to none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, PoisonError};

use basemint_compare::usage::Usage;
use basemint_compare::{Input, Rules};
use basemint_config::client::RelPath;

use super::slot::Slot;
use crate::error::{Error, Result};
use crate::project::{Case, Project};

pub struct Unused {
    rules: Usage,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    cases: BTreeSet<String>,
    /// By the root of its suite.
    patterns: BTreeMap<(String, String), Pattern>,
}

#[derive(Default)]
struct Pattern {
    has_matched: bool,
    /// Of the outputs that are not stored, the one that ends most like it, and in how many characters.
    nearest: Option<(usize, RelPath)>,
}

impl Unused {
    pub fn of(project: &Project) -> Result<Self> {
        let rules = Usage::new(&project.config.rules).map_err(|error| Error::caused_by(&error))?;
        Ok(Self { rules, seen: Mutex::default() })
    }

    pub fn see(&self, case: &Case, slot: &Slot) -> Result<()> {
        let outputs = slot.outputs()?;
        let files = if case.project.config.rules.is_empty() { Vec::new() } else { slot.readable_outputs()? };
        let inputs = Vec::from_iter(files.iter().map(|(name, path)| (name.as_str(), Input::Path(path))));
        self.rules.see(&case.id, &inputs, &case.rules());
        let unmatched = case.native.unmatched(outputs.iter().map(RelPath::as_str));
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        seen.cases.insert(case.id.clone());
        for glob in case.native.unmatched([]) {
            let pattern = seen.patterns.entry((case.suite.root.clone(), glob.to_owned())).or_default();
            pattern.has_matched |= !unmatched.contains(&glob);
            let likeness = |name: &RelPath| {
                let common = name
                    .as_str()
                    .chars()
                    .rev()
                    .zip(glob.chars().rev())
                    .take_while(|(one, other)| one == other);
                (common.count(), name.clone())
            };
            let others = outputs.iter().filter(|name| !case.is_native(name.as_str())).map(likeness);
            pattern.nearest = others.chain(pattern.nearest.take()).max();
        }
        Ok(())
    }

    /// A rule for a case that did not run had no chance, and is left out.
    pub fn warnings(self, project: &Project) -> Result<Vec<String>> {
        let seen = self.seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        if seen.cases.is_empty() {
            return Ok(Vec::new());
        }
        let own = Rules::new(&project.config.rules).map_err(|error| Error::caused_by(&error))?;
        let mut excused = BTreeSet::new();
        let unmatched = self.rules.unmatched();
        let cases = if unmatched.is_empty() { Vec::new() } else { project.cases()? };
        for case in cases.iter().filter(|case| !seen.cases.contains(&case.id)) {
            excused.extend(
                own.for_case(&case.id).applying().filter(|rule| rule.case.is_some()).map(ToString::to_string),
            );
        }
        let rules = unmatched.into_iter().filter(|unmatched| !excused.contains(&unmatched.rule));
        let patterns = seen.patterns.into_iter().filter(|(_, pattern)| !pattern.has_matched);
        let patterns = patterns.map(|((_, glob), Pattern { nearest, .. })| {
            let nearest = nearest
                .map(|(_, name)| format!("; the nearest is `{name}`, which is neither stored nor compared"));
            format!("the `native` pattern `{glob}` matched no output{}", nearest.unwrap_or_default())
        });
        Ok(rules.map(|unmatched| unmatched.to_string()).chain(patterns).collect())
    }
}
