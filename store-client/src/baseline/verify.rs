//! `check` and `replay`: make a slot, and compare it with the baseline.

use basemint_compare::FileReport;

use super::judge::Standard;
use super::summary::{self, SUMMARY};
use super::{Built, Label, Manifest, Sight, Tools, Workshop, catalog, integrity};
use crate::error::Result;
use crate::project::{Case, REGRESSION};
use crate::report::{CaseReport, Outcome, abridged};

pub struct Trial<'a> {
    pub tools: &'a Tools<'a>,
    pub case: &'a Case<'a>,
    pub standard: &'a Standard<'a>,
    pub label: &'a Label,
}

impl Trial<'_> {
    pub fn check(&self, committed_only: bool) -> Result<CaseReport> {
        let Some(manifest) = Manifest::load(self.case)? else { return self.without_baseline() };
        let workshop = Workshop::open(self.tools, self.case, "check")?;
        let built = workshop.execute(self.label, Sight::AllOutputs)?;
        let natives = if committed_only || manifest.native.is_empty() {
            Vec::new()
        } else {
            self.standard.natives(
                self.tools.blobs,
                &manifest.native,
                &built.slot.record.native,
                Some(&built.slot),
            )?
        };
        let accept = self.case.command(&built.slot.label.after("accept"));
        let mint = self.case.command(&format!("mint --bump-version --from-slot {}", self.label));
        let mut report =
            self.verdict(&manifest, &built, natives, format!("{mint}, or with no credential {accept}"))?;
        if let (Outcome::Ok, Some(reason)) = (report.status, self.standard.case.xfail) {
            report.warnings.push(format!("it passed, but is marked xfail ({reason}); remove the mark"));
        }
        let stale = catalog::mismatch(manifest.catalog_hash.as_deref(), self.case)?;
        report.warnings.extend(
            stale.map(|cause| format!("{cause} since the baseline was recorded, which the gate will refuse")),
        );
        Ok(report)
    }

    pub fn replay(&self) -> Result<CaseReport> {
        let Some(manifest) = Manifest::load(self.case)? else { return self.without_baseline() };
        if manifest.native.is_empty() {
            return Ok(CaseReport::skipped(
                self.case,
                format!("it has no native files; {} stores them", self.case.command("mint")),
            ));
        }
        let workshop = Workshop::open(self.tools, self.case, "replay")?;
        let built = workshop.replay(self.label, &manifest)?;
        let accept = self.case.command(&built.slot.label.after("accept"));
        let mint = self.case.command("mint --bump-version --from-replay");
        self.verdict(&manifest, &built, Vec::new(), format!("{mint}, or with no credential {accept}"))
    }

    fn mark_summary_only(&self, report: &mut CaseReport, manifest: &Manifest) {
        report.summary_only = true;
        report.message = format!("summary only: {}", report.message);
        let blind = report.files.iter().filter(|file| file.status.passes()).filter_map(|file| {
            let how = if file.compared { "only partly" } else { "not" };
            Some(format!("{} was {how} compared: {}", file.path, file.cause.as_ref()?))
        });
        report.warnings = abridged(Vec::from_iter(blind).into_iter());
        if report.status == Outcome::Error && manifest.committed.is_empty() {
            report.hint = Some(format!(
                "record a summary with {}",
                self.case.command("mint --bump-version --from-replay")
            ));
        } else if report.status == Outcome::Error && manifest.native.is_empty() {
            report.hint = Some(format!("store the files themselves with {}", self.case.command("mint")));
        }
    }

    fn without_baseline(&self) -> Result<CaseReport> {
        CaseReport::skipped_unless_named(self.case, "it has no baseline", "run")
    }

    fn verdict(
        &self,
        manifest: &Manifest,
        built: &Built,
        natives: Vec<FileReport>,
        adopt: String,
    ) -> Result<CaseReport> {
        let drift = integrity::drift(self.case, manifest)?;
        let by_summary =
            built.bundle.is_summary && manifest.committed.keys().all(|name| name.as_str() == SUMMARY);
        let summary_only = by_summary && natives.is_empty();
        let mut files = match by_summary && !summary_only {
            true => Vec::new(),
            false => self.standard.against_committed(&self.case.dir, manifest, &built.bundle)?,
        };
        if summary_only {
            summary::vouch_by_digest(&mut files, manifest, &built.slot);
        }
        // A file that is both committed and native is listed once, where its failure would only repeat.
        let failed: Vec<_> =
            files.iter().filter(|file| !file.status.passes()).map(|file| file.path.clone()).collect();
        files.extend(
            natives.into_iter().filter(|native| !failed.contains(&format!("{REGRESSION}/{}", native.path))),
        );
        let mut report = CaseReport::compared(&self.case.id, files);
        if summary_only {
            self.mark_summary_only(&mut report, manifest);
        }
        if !drift.is_empty() {
            report.status = report.status.max(Outcome::Failed);
            report.message =
                format!("the committed bundle was edited after it was recorded; {}", report.message);
            report.details = drift;
            report.hint =
                Some("restore it from git: a baseline changes only through `accept` or `mint`".into());
        } else if report.status == Outcome::Failed {
            match self.standard.case.xfail {
                Some(reason) => {
                    (report.status, report.message) =
                        (Outcome::Xfail, format!("{reason}; {}", report.message))
                }
                None if self.case.frozen => {}
                None => report.hint = Some(format!("if the change is intended, run {adopt}")),
            }
        }
        Ok(report)
    }
}
