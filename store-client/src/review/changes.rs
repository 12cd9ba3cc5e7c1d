//! How a branch changes one case's baseline.

use basemint_compare::FileReport;

use crate::error::Result;
use crate::git::{History, Past};
use crate::project::{Bundle, Case, Manifest, Natives};
use crate::run::{Slots, Tools};
use crate::terminal::count;
use crate::verdict::{CaseReport, Criteria, Outcome};

pub struct Reviewer<'a> {
    pub tools: &'a Tools<'a>,
    pub history: &'a History,
    pub committed_only: bool,
}

/// The files that a manifest stands for: those minted, or else those that await a maintainer.
fn natives_of(manifest: &Manifest) -> &Natives {
    if manifest.native.is_empty() { &manifest.proposed_native } else { &manifest.native }
}

impl Reviewer<'_> {
    /// A case that changed beyond tolerance is `Failed`, and one that did not change at all is `Skipped`.
    pub fn changes(&self, past: &Past) -> Result<CaseReport> {
        let case = past.case();
        let head = past.head.as_ref().map(Manifest::load).transpose()?.flatten();
        let changed = |message: String| Ok(CaseReport::new(&case.id, Outcome::Failed, message));
        match (past.valid_base_manifest(), &head) {
            (None, None) => Ok(CaseReport::skipped(case, "it has no baseline")),
            (Some(_), None) => changed("its baseline was removed".into()),
            (None, Some(head)) => changed(format!(
                "a new baseline, with {} and {} committed",
                count(natives_of(head).len(), "native file"),
                head.committed.len()
            )),
            (Some(base), Some(head))
                if base.committed == head.committed && natives_of(base) == natives_of(head) =>
            {
                Ok(CaseReport::skipped(case, format!("the same files, {}", versions(base, head))))
            }
            (Some(base), Some(head)) => self.compare(past, base, head),
        }
    }

    fn compare(&self, past: &Past, base: &Manifest, head: &Manifest) -> Result<CaseReport> {
        // The base's rules, so that looser ones cannot hide what came with them.
        let (case, criteria) = (past.case(), Criteria::of(&past.base)?);
        let natives = self.natives(&criteria, case, base, head)?;
        let bundle = Bundle::on_disk(case, head)?;
        let mut files = match bundle.is_summary && natives.is_ok() {
            true => Vec::new(),
            false => criteria.between(&self.history.bundle_at_base(&past.base, base)?, &bundle),
        };
        let unseen =
            natives.as_ref().err().map(|cause| format!("its native files were not compared: {cause}"));
        files.extend(natives.into_iter().flatten());
        let has_moved = files.iter().any(|file| file.moved);
        let mut report = CaseReport::compared(&case.id, files);
        report.summary_only = bundle.is_summary && unseen.is_some();
        let lead = if report.summary_only { "summary only: " } else { "" };
        report.message = format!("{}: {lead}{}", versions(base, head), report.message);
        if has_moved && report.status == Outcome::Ok {
            report.status = Outcome::Failed;
            report
                .details
                .push("nothing became worse, but a directed value or a scenario has changed".into());
        }
        report.warnings.extend(unseen.filter(|_| natives_of(base) != natives_of(head)));
        Ok(report)
    }

    /// Their reports, or why they are not to be had.
    fn natives(
        &self,
        criteria: &Criteria,
        case: &Case,
        base: &Manifest,
        head: &Manifest,
    ) -> Result<Result<Vec<FileReport>, &'static str>> {
        let (blobs, new) = (self.tools.blobs, natives_of(head));
        if self.committed_only {
            return Ok(Err("--committed-only leaves them out"));
        }
        if base.native.is_empty() || new.is_empty() {
            return Ok(Err("one side has none in the store"));
        }
        let is_at_hand = |(name, blob): (_, &basemint_proto::BlobInfo)| {
            base.native.get(name) == Some(blob) || blobs.cache.path_of(&blob.digest).exists()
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
        criteria.natives(blobs, &base.native, new, slot.as_ref()).map(Ok)
    }
}

fn versions(base: &Manifest, head: &Manifest) -> String {
    match head.version == base.version {
        true => format!("at version {}", head.version),
        false => format!("from version {} to {}", base.version, head.version),
    }
}
