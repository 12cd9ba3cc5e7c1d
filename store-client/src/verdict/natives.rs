//! Compares two sides' native files. It fetches only the blobs that differ.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use basemint_compare::metrics::score;
use basemint_compare::{FileReport, Input, Rounding, Status};
use basemint_proto::BlobInfo;

use super::criteria::{Criteria, RunReport};
use super::pairing::by_name;
use super::side::{Native, Side};
use crate::error::Result;
use crate::owned::Owned;
use crate::project::{Case, output_name};
use crate::run::Placeholders;
use crate::store::Trust;

type Files<'a> = BTreeMap<&'a PathBuf, &'a Native>;

pub fn compare(
    sides: [&Side; 2],
    criteria: &Criteria,
    is_asked: &dyn Fn(&Path) -> bool,
) -> Result<RunReport> {
    let [baseline, new] =
        sides.map(|side| Files::from_iter(side.natives.iter().filter(|(name, _)| is_asked(name))));
    let (rules, files) = (&criteria.rules, [&baseline, &new]);
    let blobs = Fetched::for_pairs(sides, files, criteria)?;
    let located = files.map(|side| {
        let metrics = side.iter().filter_map(|(name, native)| Some((output_name(name.to_str()?), native)));
        Vec::from_iter(
            metrics
                .filter(|(name, _)| rules.holds_metrics(name))
                .map(|(name, native)| (name, blobs.locate(native))),
        )
    });
    let [old, fresh] = located.each_ref().map(|side| {
        Vec::from_iter(side.iter().filter_map(|(name, path)| Some((*name, Input::Path(path.as_ref().ok()?)))))
    });
    let metrics = score(&old, &fresh, rules);
    let has_none = sides[0].awaits_mint && sides[0].natives.is_empty();
    let decided = |name: &str| {
        // The metrics of a run are judged together, so one file that is not to be had decides for all.
        let lacking = located.iter().flatten().find_map(|(_, path)| path.clone().err());
        let scored = || metrics.files.iter().find(|file| file.path == output_name(name)).cloned();
        match name {
            _ if criteria.leaves_out(name) => Some(FileReport::ignored(name)),
            _ if has_none => Some(FileReport::not_compared(name, "the baseline names no native files")),
            _ if rules.holds_metrics(output_name(name)) => lacking.map(|report| *report).or_else(scored),
            _ => None,
        }
    };
    let both = |name: &str, old: &&Native, fresh: &&Native| match (blobs.locate(old), blobs.locate(fresh)) {
        _ if old.is_same_as(fresh) => FileReport::identical(name),
        (Ok(old), Ok(fresh)) => versions(output_name(name), [&old, &fresh], criteria),
        (Err(report), _) | (_, Err(report)) => *report,
    };
    Ok(RunReport { files: by_name(files, rules, decided, both), metrics, by_summary: false })
}

/// Where each blob that is needed lies, or the report for a file whose blob is not to be had.
#[derive(Default)]
struct Fetched(BTreeMap<BlobInfo, Result<PathBuf, Box<FileReport>>>);

impl Fetched {
    fn for_pairs(sides: [&Side; 2], files: [&Files; 2], criteria: &Criteria) -> Result<Self> {
        let (Some((_, blobs)), mut fetched) = (criteria.project, Self::default()) else {
            return Ok(Self::default());
        };
        for native in files.iter().flat_map(|side| side.values()) {
            if let Native::At(path, Some(blob)) = native {
                fetched.0.insert(*blob, Ok(path.clone()));
            }
        }
        for (side, (own, other)) in sides.into_iter().zip([(files[0], files[1]), (files[1], files[0])]) {
            let is_read = |(path, native): &(&&PathBuf, &&Native)| {
                let name = path.to_string_lossy();
                let differs = other.get(*path).is_some_and(|other| !other.is_same_as(native));
                !criteria.leaves_out(&name) && (differs || criteria.rules.holds_metrics(output_name(&name)))
            };
            let needed = own.iter().filter(is_read).filter_map(|(_, native)| native.blob());
            let needed = Vec::from_iter(needed.filter(|blob| !fetched.0.contains_key(blob)));
            let lacking = match blobs.fetch(needed.iter().copied(), Trust::Hash) {
                Err(_) if side.awaits_mint => None,
                lacking => Some(lacking?),
            };
            for blob in needed {
                let absence = match lacking.as_ref().map(|lacking| lacking.explain(&blob.digest)) {
                    Some(None) => None,
                    None if blobs.cache.lacking([blob], Trust::Hash)?.is_empty() => None,
                    Some(Some(cause)) if !side.awaits_mint => Some(FileReport::unreadable("", cause)),
                    _ => Some(FileReport::not_compared("", "it was never minted, and this cache lacks it")),
                };
                fetched.0.insert(
                    blob,
                    absence.map_or(Ok(blobs.cache.path_of(&blob.digest)), |report| Err(report.into())),
                );
            }
        }
        Ok(fetched)
    }

    fn locate(&self, native: &Native) -> Result<PathBuf, Box<FileReport>> {
        match native {
            Native::At(path, _) => Ok(path.clone()),
            Native::Stored(blob) => self
                .0
                .get(blob)
                .cloned()
                .unwrap_or_else(|| Err(FileReport::not_compared("", "it was not fetched").into())),
        }
    }
}

/// Two versions of one output. What is redacted does not count, also where it was stored before its rule.
fn versions(name: &str, paths: [&Path; 2], criteria: &Criteria) -> FileReport {
    let of = |paths: [&Path; 2]| {
        let [baseline, new] = paths.map(Input::Path);
        basemint_compare::compare(name, baseline, new, &criteria.rules, Rounding::None)
    };
    let of_redacted = |case: &Case| -> Result<_> {
        let (placeholders, folder) = (Placeholders::of_case(case)?, tempfile::tempdir()?);
        let (redactor, scratch) =
            (placeholders.redactor(name), Owned::by_reserved_name(folder.path().into()));
        let (old, fresh) =
            (redactor.file(paths[0], &scratch.join("old"))?, redactor.file(paths[1], &scratch.join("new"))?);
        if old.is_none() && fresh.is_none() {
            return Ok(None);
        }
        let report = of([old.as_deref().unwrap_or(paths[0]), fresh.as_deref().unwrap_or(paths[1])]);
        let status = if report.status == Status::Identical { Status::Equivalent } else { report.status };
        Ok(Some(FileReport { status, ..report }))
    };
    let report = of(paths);
    match criteria.case().filter(|_| report.status == Status::Different).map(of_redacted) {
        Some(Ok(Some(redacted))) => redacted,
        Some(Err(error)) => FileReport::unreadable(name, error),
        _ => report,
    }
}
