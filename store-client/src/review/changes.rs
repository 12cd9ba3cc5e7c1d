//! How a branch changes one case's baseline.

use crate::error::Result;
use crate::git::{History, Past};
use crate::project::{Case, CommittedFiles, Manifest};
use crate::run::{Slot, Slots, Tools};
use crate::terminal::count;
use crate::verdict::{CaseReport, Criteria, Layers, Outcome, RunReport, Side, compare_runs};

pub struct Reviewer<'a> {
    pub tools: &'a Tools<'a>,
    pub history: &'a History,
    pub committed_only: bool,
}

impl Reviewer<'_> {
    /// A case that changed beyond tolerance is `Failed`, and one that did not change at all is `Skipped`.
    /// A new one is set against the baseline that it has `displaced`, if any.
    pub fn changes(&self, past: &Past, displaced: Option<&Past>) -> Result<CaseReport> {
        let case = past.case();
        let head = past.head.as_ref().map(Manifest::load).transpose()?.flatten();
        let moved =
            if past.base.id == case.id { String::new() } else { format!(", moved from {}", past.base.id) };
        let changed = |message: String| Ok(CaseReport::new(&case.id, Outcome::Failed, message));
        match (past.valid_base_manifest(), &head) {
            (None, None) => Ok(CaseReport::skipped(case, "it has no baseline")),
            (Some(_), None) => changed(past.retirement.map_or("its baseline was removed".into(), |record| {
                format!("it was retired: {}", record.reason)
            })),
            (None, Some(head))
                if let Some((earlier, base)) =
                    displaced.and_then(|earlier| Some((earlier, earlier.valid_base_manifest()?))) =>
            {
                let report = self.compare([&earlier.base, case], base, head)?;
                let message = format!("a new baseline, beside {}, {}", earlier.base.id, report.message);
                Ok(CaseReport { status: report.status.max(Outcome::Failed), message, ..report })
            }
            (None, Some(head)) => changed(format!(
                "a new baseline, with {} and {} committed",
                count(head.outputs().len(), "native file"),
                head.committed.len()
            )),
            (Some(base), Some(head))
                if base.committed == head.committed && base.outputs() == head.outputs() =>
            {
                let status = if moved.is_empty() { Outcome::Skipped } else { Outcome::Ok };
                Ok(CaseReport::new(
                    &case.id,
                    status,
                    format!("the same files, {}{moved}", versions(base, head)),
                ))
            }
            (Some(base), Some(head)) => self.compare([&past.base, case], base, head),
        }
    }

    fn compare(&self, [earlier, case]: [&Case; 2], base: &Manifest, head: &Manifest) -> Result<CaseReport> {
        // The base's rules, so that looser ones cannot hide what came with them.
        let criteria = Criteria::of(earlier, self.tools.blobs);
        let (slot, unseen) = match self.slot_for_natives(case, base, head)? {
            Ok(slot) => (slot, None),
            Err(cause) => (None, Some(format!("its native files were not compared: {cause}"))),
        };
        let committed =
            (self.history.committed_at_base(earlier, base)?, CommittedFiles::on_disk(case, head)?);
        let RunReport { files, by_summary, ensemble, .. } = compare_runs(
            &Side::of_manifest(base, None).with(&committed.0),
            &Side::of_manifest(head, slot.as_ref()).with(&committed.1),
            &criteria.only(if unseen.is_some() { Layers::Committed } else { Layers::All }),
        )?;
        let has_moved = files.iter().any(|file| file.moved);
        let mut report = CaseReport::compared(&case.id, files).resting_on(ensemble);
        report.summary_only = by_summary;
        let lead = if report.summary_only { "summary only: " } else { "" };
        report.message = format!("{}: {lead}{}", versions(base, head), report.message);
        if has_moved && report.status == Outcome::Ok {
            report.status = Outcome::Failed;
            report.details.push(match report.ensemble {
                Some(_) => "no mean has moved, but a spread has".into(),
                None => "nothing became worse, but a directed value or a scenario has changed".into(),
            });
        }
        report.warnings.extend(unseen.filter(|_| base.outputs() != head.outputs()));
        Ok(report)
    }

    /// The slot in which the head's native files lie, if they need one, or why they are not to be had.
    fn slot_for_natives(
        &self,
        case: &Case,
        base: &Manifest,
        head: &Manifest,
    ) -> Result<Result<Option<Slot>, &'static str>> {
        let (blobs, new) = (self.tools.blobs, head.outputs());
        if self.committed_only {
            return Ok(Err("--committed-only leaves them out"));
        }
        let is_cached = |blob: &basemint_proto::BlobInfo| blobs.cache.path_of(&blob.digest).exists();
        if base.outputs().is_empty() || new.is_empty() || !base.proposed_native.values().all(is_cached) {
            return Ok(Err("one side has none in the store"));
        }
        let is_at_hand = |(name, blob): (_, &basemint_proto::BlobInfo)| {
            base.native.get(name) == Some(blob) || is_cached(blob)
        };
        let mut slot = None;
        if head.native.is_empty() && !new.iter().all(is_at_hand) {
            slot = Slots::lock(case, self.tools.printer)?.with_natives(case, new)?;
            if slot.is_none() {
                return Ok(Err(
                    "they are only proposed; `basemint bundle import` of the author's bundle brings them",
                ));
            }
        }
        Ok(Ok(slot))
    }
}

fn versions(base: &Manifest, head: &Manifest) -> String {
    match head.version == base.version {
        true => format!("at version {}", head.version),
        false => format!("from version {} to {}", base.version, head.version),
    }
}
