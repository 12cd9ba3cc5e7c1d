//! A failure as a reviewer was shown it. Accepting takes those very files, or none.

use basemint_compare::Change;

use super::accept::accept;
use super::bump::References;
use super::checked::{Taking, checked_label, mint_checked};
use super::mint::{MintOptions, Origin, mint};
use crate::error::{Error, Result};
use crate::project::{Case, Natives};
use crate::run::{Label, LastCheck, LockedCase, Tools};
use crate::verdict::{CaseReport, Checker, Outcome};

pub struct Shown {
    pub report: CaseReport,
    label: Label,
    /// None where the slot holds no run to judge.
    natives: Option<Natives>,
}

impl Shown {
    /// Judges the slot of its last check again, by today's rules and baseline.
    pub fn of(tools: &Tools, case: &Case) -> Result<Self> {
        let label = checked_label(case);
        let held = LockedCase::open(tools, case, "review")?;
        let (mut report, built) = match Checker::new(tools, case, &label).of_slot(&held) {
            Ok(judged) => judged,
            Err(error) => {
                return Ok(Self { report: CaseReport::of_error(&case.id, error), label, natives: None });
            }
        };
        // A cost, or another build, is not in the slot.
        let was_by_files = LastCheck::of(case).is_some_and(|last| last.change != Change::NotCompared);
        let staleness = built.staleness(case)?;
        if report.status < Outcome::Failed && !was_by_files {
            let error = Error::failed("its outputs hold, but its check failed for another cause");
            report =
                CaseReport::of_error(&case.id, error.hint(format!("{} shows it", case.command("check"))));
        }
        report
            .as_last_check(&label)
            .filter(|_| report.status < Outcome::Failed)
            .map(|last| last.save(case))
            .transpose()?;
        report.warnings.extend(staleness);
        Ok(Self { report, label, natives: Some(built.slot.record.native) })
    }

    pub fn can_be_accepted(&self, case: &Case) -> bool {
        self.natives.is_some()
            && self.report.status == Outcome::Failed
            && !self.report.files.is_empty()
            && !case.frozen
            && case.ties.same_as.is_none()
    }

    /// The slot holds only a few runs of an ensemble, or belongs to another platform's baseline.
    pub fn needs_execution(&self, case: &Case) -> bool {
        case.ensemble.is_some() || case.stands_in_for.is_some()
    }

    pub fn mint(&self, tools: &Tools, case: &Case, references: &References) -> Result<CaseReport> {
        let options = MintOptions {
            origin: Origin::Slot,
            label: self.label.clone(),
            bump_version: true,
            dry_run: false,
            exact: false,
            force: false,
            naming: None,
        };
        match self.needs_execution(case) {
            true => mint_checked(tools, case, options, references, Taking::Checked),
            false => mint(&self.hold(tools, case, "mint")?, &options, references),
        }
    }

    pub fn propose(&self, tools: &Tools, case: &Case, references: &References) -> Result<CaseReport> {
        if self.needs_execution(case) {
            return Err(Error::new("its slot cannot become the baseline")
                .hint(self.report.hint.clone().unwrap_or_default()));
        }
        accept(&self.hold(tools, case, "accept")?, &self.label, references, false)
    }

    fn hold<'a>(
        &self,
        tools: &'a Tools<'a>,
        case: &'a Case<'a>,
        verb: &'static str,
    ) -> Result<LockedCase<'a>> {
        let held = LockedCase::open(tools, case, verb)?;
        match held.slots.as_recorded(case, &self.label)? {
            Some(slot) if Some(&slot.record.native) != self.natives.as_ref() => {
                Err(Error::new("it was executed again since it was shown").hint("quit, and review it anew"))
            }
            _ => Ok(held),
        }
    }
}
