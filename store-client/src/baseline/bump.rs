//! When a change to a baseline needs a new `test_case_version`, and which.

use std::collections::BTreeMap;

use basemint_compare::{FileReport, Status};

use crate::error::Result;
use crate::git::{History, Past};
use crate::project::{
    Case, CommittedFiles, Loosenings, Manifest, Natives, Project, is_tightened, loosenings,
};
use crate::run::{Built, LockedCase, Slot};
use crate::verdict::{Criteria, Side, compare_runs};

pub const COMMITTED_CHANGED: &str = "the committed files have changed";
pub const NATIVES_CHANGED: &str = "the native files have changed beyond tolerance";
const NATIVES_UNREAD: &str = "the native files have changed, and cannot be read here to say how far";
const NATIVES_UNKNOWN: &str = "the native files have changed, and the base's are not at hand to say how far";

/// Each case at the merge base. `None` outside git, where the baseline on disk stands in.
pub struct References<'a>(Option<BTreeMap<String, Past<'a>>>);

impl<'a> References<'a> {
    pub fn new(history: Option<&'a History>, project: &'a Project, cases: &[Case<'a>]) -> Result<Self> {
        let Some(history) = history else { return Ok(Self(None)) };
        let past = history.pair(project, cases.to_vec())?.into_iter();
        Ok(Self(Some(past.filter_map(|past| Some((past.head.as_ref()?.id.clone(), past))).collect())))
    }

    /// Whether keeping the baseline in place could hide from a reviewer how far `built` has moved: by rules that
    /// are looser than the base's, or by two tolerances in a row.
    pub fn may_hide_a_move(&self, held: &LockedCase, built: &Built) -> Result<bool> {
        let past = self.0.as_ref().and_then(|all| all.get(&held.case.id));
        let (Some(past), Some(current)) = (past, &held.manifest) else { return Ok(false) };
        let Some(base) = past.valid_base_manifest() else { return Ok(false) };
        let Loosenings { bare, with_reason } = loosenings(&past.base, held.case, &base.file_names());
        if !bare.is_empty() {
            return Ok(true);
        }
        let (run, criteria) = (Side::of_run(built), Criteria::of(&past.base, held.tools.blobs));
        let stands = |old: &Side, new: &Side| compare_runs(old, new, &criteria).map(|report| report.stands());
        if !with_reason.is_empty() {
            let committed = CommittedFiles::on_disk(held.case, current)?;
            if !stands(&Side::of_manifest(current, None).with(&committed), &run)? {
                return Ok(true);
            }
        }
        let [old, in_place] = [base, current].map(|manifest| Side::of_manifest(manifest, None));
        Ok(base.outputs() != current.outputs() && stands(&old, &in_place)? && !stands(&old, &run)?)
    }

    /// Those that the case has at the merge base.
    pub fn natives_of(&self, case: &Case) -> Option<&Natives> {
        Some(&self.0.as_ref()?.get(&case.id)?.valid_base_manifest()?.native)
    }
}

pub struct Bump {
    /// The least version that the new baseline may have.
    pub version: u64,
    pub cause: &'static str,
    /// How the native files differ from the base's.
    pub natives: Vec<FileReport>,
}

/// What `next` needs, if it is a change since the base. `slot` saves fetching the blobs that it holds.
pub fn bump_for(
    held: &LockedCase,
    references: &References,
    next: &Manifest,
    slot: Option<&Slot>,
) -> Result<Option<Bump>> {
    let past = references.0.as_ref().and_then(|all| all.get(&held.case.id));
    let (base_case, base, tip) = match past {
        Some(past) => (&past.base, past.valid_base_manifest(), past.tip_manifest.as_ref()),
        None => (held.case, held.manifest.as_ref(), None),
    };
    let Some(base) = base else { return Ok(None) };
    let version = tip.map_or(0, |tip| tip.version).max(base.version) + 1;
    if next.version >= version {
        return Ok(None);
    }
    let bump = |cause, natives| Ok(Some(Bump { version, cause, natives }));
    match (rules_differ(base_case, held.case, base), next.committed != base.committed) {
        (true, true) => return bump("the rules and the committed files have changed", Vec::new()),
        (true, false) => return bump("the rules have changed", Vec::new()),
        (false, true) => return bump(COMMITTED_CHANGED, Vec::new()),
        (false, false) => {}
    }
    if base.outputs().is_empty() {
        return Ok(None);
    }
    let (old, new) = (Side::of_manifest(base, None), Side::of_manifest(next, slot));
    let report = compare_runs(&old, &new, &Criteria::of(base_case, held.tools.blobs))?;
    let has = |status| report.files.iter().any(|file| file.status == status);
    let cause = if has(Status::NotCompared) {
        NATIVES_UNKNOWN
    } else if has(Status::Unreadable) {
        NATIVES_UNREAD
    } else {
        NATIVES_CHANGED
    };
    if report.stands() { Ok(None) } else { bump(cause, report.files) }
}

/// By their effect on this case, so that a rule for another one, or a new order, is no change.
fn rules_differ(base: &Case, head: &Case, manifest: &Manifest) -> bool {
    let names = manifest.file_names();
    !loosenings(base, head, &names).bare.is_empty() || is_tightened(base, head, &names)
}
