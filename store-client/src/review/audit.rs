//! The largest change that would pass, in each quantity of a baseline.

use std::collections::BTreeSet;

use basemint_compare::audit::{Margin, audit, audit_summary};
use basemint_compare::{Input, Rounding, leaves};

use crate::error::{Error, Result};
use crate::project::{Case, CommittedFiles, Manifest};
use crate::store::{Blobs, Trust};
use crate::verdict::ensemble::{members_of, reference};
use crate::verdict::{Criteria, Side};

/// None if the case has no baseline. Native files are fetched and read only if asked for, or if a rule needs them.
pub fn margins(blobs: &Blobs, case: &Case, with_natives: bool) -> Result<Option<Vec<Margin>>> {
    let Some(manifest) = Manifest::load(case)? else { return Ok(None) };
    let (rules, committed) = (case.rules(), CommittedFiles::on_disk(case, &manifest)?);
    let of_file = |name: &str, input: Input, rounding| match rules.ignores_file(name) {
        true => Ok(Vec::new()),
        false => audit(name, input, &rules, rounding).map_err(|error| Error::caused_by(&error).about(name)),
    };
    if let Some(name) = manifest.committed.keys().find(|name| !committed.files.contains_key(*name)) {
        return Err(Error::new(format!("its committed file {name} is missing")).hint("restore it from git"));
    }
    if let Some(settings) = case.ensemble.filter(|_| manifest.is_ensemble()) {
        let (side, criteria) =
            (Side::of_manifest(&manifest, None).with(&committed), Criteria::of(case, blobs));
        return Ok(Some(reference(&members_of(&side, blobs)?, settings, [&side; 2], &criteria).margins()));
    }
    // A summary does not pair values with their errors.
    let has_sigma = committed.is_summary && rules.applying().any(|rule| rule.sigma.is_some());
    let reads_natives = (with_natives || has_sigma) && !manifest.native.is_empty();
    let mut margins = Vec::new();
    match committed.summary()? {
        Some(_) if reads_natives => {}
        Some(summary) => margins = audit_summary(&summary, &rules),
        None => {
            for (name, file) in &committed.files {
                margins.extend(of_file(name.as_str(), Input::Bytes(&file.bytes), case.rounding())?);
            }
        }
    }
    let natives =
        manifest.native.iter().filter(|(name, _)| reads_natives && !case.is_committed(name.as_str()));
    blobs.fetch(natives.clone().map(|(_, blob)| *blob), Trust::Hash)?.refuse()?;
    let paths = Vec::from_iter(natives.map(|(name, blob)| (name, blobs.cache.path_of(&blob.digest))));
    let leaves = leaves(paths.iter().map(|(name, path)| (name.as_str(), Input::Path(path))), &rules);
    for leaf in leaves.iter().filter(|leaf| !leaf.is_archive) {
        margins.extend(of_file(&leaf.name, leaf.input(), Rounding::None)?);
    }
    Ok(Some(margins))
}

/// The patterns of what is taken out of logs before their numbers are read, so that it is no quantity.
pub fn ignored_text(cases: &[Case]) -> BTreeSet<String> {
    let mut patterns = BTreeSet::new();
    for case in cases {
        let rules = case.rules();
        let lists = rules.applying().flat_map(|rule| [&rule.ignore_text, &rule.ignore_lines]);
        patterns.extend(lists.flatten().flatten().cloned());
    }
    patterns
}
