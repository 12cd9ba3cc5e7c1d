//! `same_as`: another case's run in place of a baseline.

use basemint_config::client::Xfail;

use super::case_report::{CaseReport, Outcome};
use super::check::Outputs;
use super::compare::compare_runs;
use super::criteria::{Criteria, Layers};
use super::losses::losses_against;
use super::side::Side;
use super::{bounds, xfail};
use crate::error::{Error, Result};
use crate::project::Case;
use crate::run::{Built, Label, LockedCase, Runs, with_run_of};

/// A comparison of the run `built` of a case with the run of its `twin`.
pub struct Twins<'a> {
    pub held: &'a LockedCase<'a>,
    pub built: &'a Built,
    pub twin: &'a Case<'a>,
    /// The case whose rules judge: itself, or as the base has it.
    pub settings: &'a Case<'a>,
    pub layers: Layers,
}

impl<'a> Twins<'a> {
    pub fn of(held: &'a LockedCase<'a>, built: &'a Built, twin: &'a Case<'a>) -> Self {
        Self { held, built, twin, settings: held.case, layers: Layers::All }
    }

    /// The twin's run comes from the same kind of place as the case's own did.
    pub fn compare(&self, outputs: Outputs, label: &Label) -> Result<CaseReport> {
        let Self { held, twin, .. } = *self;
        if let Outputs::Execute = outputs {
            return with_run_of(held, twin, label, |theirs, slot| self.judge(&theirs.build(slot)?));
        }
        let twin = held.case.fitted(twin)?;
        let about = |error: Error| error.about(format!("it needs {}", twin.id));
        let other = LockedCase::open(held.tools, &twin, "check").map_err(about)?;
        let theirs = match outputs {
            Outputs::Folders(folders) => {
                let place = |case: &Case, folder: &str| std::fs::canonicalize(case.expand(folder)).ok();
                if folders.iter().any(|folder| place(&twin, folder) == place(held.case, folder)) {
                    return Err(Error::new(format!("--from-dir gives it and {} the same folder", twin.id))
                        .hint("put '$BASEMINT_CASE' in the path"));
                }
                other.adopt_all(folders, &Label::own(Label::NEEDED), Runs::Any)
            }
            _ if !other.slots.path_of(label).is_dir() => Err(Error::new(format!("it has no slot `{label}`"))
                .hint(format!("run {} first", twin.command(&label.after("run"))))),
            _ => other.existing(label),
        };
        let theirs = theirs.map_err(about)?;
        if theirs.slot.record.replayed {
            return Err(about(Error::new(format!("its slot `{label}` holds a replay, and no run"))));
        }
        let mut report = self.judge(&theirs)?;
        if matches!(outputs, Outputs::Slot) && !theirs.is_edited() {
            report.warnings.extend(theirs.staleness(&twin)?.map(|cause| format!("{}: {cause}", twin.id)));
        }
        Ok(report)
    }

    fn judge(&self, theirs: &Built) -> Result<CaseReport> {
        let Self { held, built, twin, settings, layers } = *self;
        let criteria = Criteria::of(settings, held.tools.blobs).only(layers);
        let (old, new) = (Side::of_run(theirs), Side::of_run(built));
        let mut files = compare_runs(&old, &new, &criteria)?.files;
        let is_out_of_bounds = bounds::add_breaches(&mut files, bounds::of_run(built, &criteria.rules)?);
        let mut report = CaseReport::compared(&held.case.id, files);
        let scope = if layers == Layers::Committed { ", committed files only" } else { "" };
        report.message = format!("against {}{scope}: {}", twin.id, report.message);
        match (report.status, settings.xfail) {
            (Outcome::Ok, Some(Xfail { reason, .. })) => {
                report.warnings.push(format!("it passed, but is marked xfail ({reason}); remove the mark"));
            }
            (Outcome::Failed, Some(known)) if !is_out_of_bounds => {
                let losses = losses_against(held.case, held.tools.blobs, theirs, built)?;
                match xfail::shortfall(known, &report.files, &losses, [&old, &new], &criteria)? {
                    Some(shortfall) => report.details.push(shortfall),
                    None => {
                        (report.status, report.message) =
                            (Outcome::Xfail, format!("{}; {}", known.reason, report.message))
                    }
                }
            }
            _ => {}
        }
        report.hint = (report.status == Outcome::Failed && !is_out_of_bounds).then(|| {
            format!(
                "\"baseline\" is the run of {}; where the two may differ, give this case a [[compare]] rule",
                twin.id
            )
        });
        Ok(report)
    }
}

impl CaseReport {
    /// For a verb that works on a baseline: what to report instead, for a case that is `same_as` its `twin`.
    pub fn of_twin(case: &Case, twin: &Case) -> Result<Self> {
        let cause = format!("it is `same_as` {}, and has no baseline of its own", twin.id);
        let remedy = format!("{} compares the two", case.command("check"));
        if case.named {
            Err(Error::new(cause).hint(remedy))
        } else {
            Ok(Self::skipped(case, format!("{cause}; {remedy}")))
        }
    }
}
