//! Pairs the files of two sides by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use basemint_compare::{FileReport, Rules};

use crate::project::output_name;

/// One report for each name on either side. `decided` may give it at once, and else `both` judges a pair.
pub fn by_name<K: Ord + AsRef<Path>, F>(
    [baseline, new]: [&BTreeMap<K, F>; 2],
    rules: &Rules,
    decided: impl Fn(&str) -> Option<FileReport>,
    both: impl Fn(&str, &F, &F) -> FileReport,
) -> Vec<FileReport> {
    let report = |key: &K| {
        let name = key.as_ref().to_string_lossy();
        let report = decided(&name).unwrap_or_else(|| match (baseline.get(key), new.get(key)) {
            (Some(baseline), Some(new)) => both(&name, baseline, new),
            (Some(_), None) => FileReport::missing(""),
            _ => FileReport::of_new("", rules.allows_extra_file(output_name(&name))),
        });
        FileReport { path: name.into_owned(), ..report }
    };
    BTreeSet::from_iter(baseline.keys().chain(new.keys())).into_iter().map(report).collect()
}
