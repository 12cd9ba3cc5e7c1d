//! Compares runs with a baseline of many: by statistics in what varies, and file by file in the rest.

use std::collections::BTreeMap;

use basemint_compare::ensemble::{Members, Reference};
use basemint_compare::{Ensemble, FileReport, Status};

use super::criteria::{Criteria, Layers, RunReport};
use super::natives;
use super::side::{Native, Side};
use crate::error::{Error, Result};
use crate::project::{EXTRACTED, MEMBERS, OVERVIEW, REGRESSION};
use crate::store::{Blobs, Trust};

/// None unless both sides are ensembles, and the baseline is a whole one. A replay is the baseline itself.
pub(super) fn compare(sides: [&Side; 2], criteria: &Criteria) -> Result<Option<RunReport>> {
    let [baseline, new] = sides;
    let (Some((case, blobs)), Some(old), Some(fresh), Layers::All) =
        (criteria.project, baseline.members(), new.members(), criteria.layers)
    else {
        return Ok(None);
    };
    let Some(settings) = case.ensemble.filter(|_| !old.is_same_as(fresh) || !new.others.is_empty()) else {
        return Ok(None);
    };
    let (members, runs) = match (load(baseline, blobs)?, load(new, blobs)?) {
        (Ok(members), _) if members.count() < settings.members => return Ok(None),
        (Ok(members), Ok(runs)) => (members, runs),
        (Err(report), _) | (_, Err(report)) => {
            return Ok(Some(RunReport { files: vec![*report], ..RunReport::default() }));
        }
    };
    let reference = reference(&members, settings, sides, criteria);
    let rest = Criteria { rules: reference.rules_for_the_rest(), ..criteria.clone() };
    let mut files = BTreeMap::<String, FileReport>::new();
    for run in [new].into_iter().chain(&new.others) {
        for file in natives::compare([baseline, run], &rest, &|name| name != MEMBERS)?.files {
            let rank = |file: &FileReport| {
                (file.change(), !file.status.passes(), file.moved, file.status != Status::Identical)
            };
            if files.get(&file.path).is_none_or(|known| rank(&file) > rank(known)) {
                files.insert(file.path.clone(), file);
            }
        }
    }
    let (varying, basis) = reference.judge(&runs);
    for own in varying {
        let name = Some(format!("{EXTRACTED}/{}", own.path))
            .filter(|name| !files.contains_key(&own.path) && files.contains_key(name));
        let name = name.unwrap_or_else(|| own.path.clone());
        let joined = match files.remove(&name) {
            Some(rest) => joined(rest, own),
            None => own,
        };
        files.insert(name, joined);
    }
    Ok(Some(RunReport {
        files: files.into_values().collect(),
        ensemble: Some(basis),
        ..RunReport::default()
    }))
}

/// The reports on both parts of one file.
fn joined(mut rest: FileReport, varying: FileReport) -> FileReport {
    if rest.status.passes() {
        (rest.status, rest.compared) = (Status::Equivalent, rest.compared || varying.compared);
    }
    // Both have counted the keys that vary.
    let (keys, twice) = (&mut rest.keys, varying.keys.within + varying.keys.differing);
    (keys.within, keys.ignored) =
        (keys.within.saturating_sub(twice), keys.ignored.saturating_sub(twice.saturating_sub(keys.within)));
    *keys += varying.keys;
    rest.notes.extend(varying.notes.iter().cloned());
    rest.moved |= varying.moved;
    rest.absorb(varying);
    rest
}

pub fn reference<'m>(
    members: &'m Members,
    settings: Ensemble,
    sides: [&Side; 2],
    criteria: &'m Criteria,
) -> Reference<'m> {
    // An archive's members go with it.
    let is_left_out = |name: &str| {
        let mut holders = name.match_indices('/').map(|(end, _)| &name[..end]).chain([name]);
        let is_there = |holder: &&str| {
            [holder.to_string(), format!("{EXTRACTED}/{holder}")]
                .iter()
                .any(|name| sides[0].natives.contains_key(std::path::Path::new(name)))
        };
        criteria.leaves_out(holders.find(is_there).unwrap_or(name), sides)
    };
    Reference::new(members, &criteria.rules, settings, is_left_out)
}

/// The figures of a side that is an ensemble, for a verb that has no verdict to give without them.
pub fn members_of(side: &Side, blobs: &Blobs) -> Result<Members> {
    load(side, blobs)?
        .map_err(|report| Error::new(report.cause.unwrap_or_default()).about("its members' figures"))
}

/// The inner error is the report on figures that are not to be had.
fn load(side: &Side, blobs: &Blobs) -> Result<Result<Members, Box<FileReport>>> {
    let unreadable = |cause: String| Ok(Err(FileReport::unreadable(MEMBERS, cause).into()));
    let Some(native) = side.members() else { return unreadable("it has none; mint the case again".into()) };
    if let Some((committed, blob)) = side.committed.zip(native.blob())
        && committed.overview().is_ok_and(|overview| overview.digest != blob.digest.to_string())
    {
        return unreadable(format!("{REGRESSION}/{OVERVIEW} is of other members; mint the case again"));
    }
    let path = match native {
        Native::At(path, _) => path.clone(),
        Native::Stored(blob)
            if side.awaits_mint && !blobs.cache.lacking([*blob], Trust::Hash)?.is_empty() =>
        {
            return Ok(Err(FileReport::not_compared(
                MEMBERS,
                "it was never minted, and this cache lacks it",
            )
            .into()));
        }
        Native::Stored(blob) => match blobs.fetch([*blob], Trust::Hash)?.explain(&blob.digest) {
            Some(cause) => return unreadable(cause),
            None => blobs.cache.path_of(&blob.digest),
        },
    };
    Members::parse(&fs_err::read(path)?)
        .map_or_else(|cause| unreadable(cause.to_string()), |members| Ok(Ok(members)))
}
