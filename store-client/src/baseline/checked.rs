//! Which run of a case is recorded. For one that failed, it is the very run that its last check judged.

use basemint_compare::Change;

use super::accept::accept;
use super::bump::References;
use super::mint::{MintOptions, Origin, mint};
use super::seed::unless_frozen;
use crate::error::{Error, Result};
use crate::project::Case;
use crate::run::{Label, LastCheck, LockedCase, Tools};
use crate::verdict::{CaseReport, Checker, Outcome};

/// The slot that it was last checked in.
pub fn checked_label(case: &Case) -> Label {
    LastCheck::of(case).map_or_else(|| Label::own(Label::DEFAULT), |last| last.label())
}

/// Which run of a failed case becomes its baseline.
#[derive(Clone, Copy, PartialEq)]
pub enum Taking {
    Slot,
    /// The slot's, if all in it has moved by less than this.
    Below(f64),
    /// The one that was checked. An ensemble, or a platform with no baseline yet, takes a new one.
    Checked,
}

/// Which slot of each case the user asked to record.
#[derive(Clone, Copy)]
pub struct Pick<'a> {
    pub label: Option<&'a Label>,
    /// The cases were chosen for having failed.
    pub is_of_failed: bool,
    pub below: Option<f64>,
    /// The user takes the slot as it is, checked or not.
    pub is_vouched_for: bool,
}

impl Pick<'_> {
    fn label(self, case: &Case) -> Label {
        match self.label {
            Some(label) => label.clone(),
            None if self.is_of_failed => checked_label(case),
            None => Label::own(Label::DEFAULT),
        }
    }

    fn taking(self) -> Taking {
        match self.below {
            Some(limit) => Taking::Below(limit),
            None if self.is_of_failed && !self.is_vouched_for => Taking::Checked,
            None => Taking::Slot,
        }
    }
}

pub fn accept_picked(
    tools: &Tools,
    case: &Case,
    pick: Pick,
    references: &References,
    force: bool,
) -> Result<CaseReport> {
    let label = pick.label(case);
    if let Some(report) = CaseReport::unless_slot(case, &label)? {
        return Ok(report);
    }
    let held = LockedCase::open(tools, case, "accept")?;
    match pick.taking() {
        Taking::Below(limit) if let Some(report) = unless_below(&held, &label, limit)? => return Ok(report),
        Taking::Checked => require_checked(&held, &label)?,
        Taking::Slot | Taking::Below(_) => {}
    }
    unless_frozen(&held)?.map_or_else(|| accept(&held, &label, references, force), Ok)
}

/// `pick` counts only where the run comes from a slot.
pub fn mint_picked(
    tools: &Tools,
    case: &Case,
    options: &MintOptions,
    references: &References,
    pick: Pick,
) -> Result<CaseReport> {
    if options.origin == Origin::Slot {
        if pick.is_of_failed {
            let options = MintOptions { label: pick.label(case), ..options.clone() };
            return mint_checked(tools, case, options, references, pick.taking());
        }
        if let Some(report) = CaseReport::unless_slot(case, &options.label)? {
            return Ok(report);
        }
    }
    mint_unless_frozen(tools, case, options, references)
}

pub fn mint_unless_frozen(
    tools: &Tools,
    case: &Case,
    options: &MintOptions,
    references: &References,
) -> Result<CaseReport> {
    let held = LockedCase::open(tools, case, "mint")?;
    unless_frozen(&held)?.map_or_else(|| mint(&held, options, references), Ok)
}

pub fn mint_checked(
    tools: &Tools,
    case: &Case,
    options: MintOptions,
    references: &References,
    taking: Taking,
) -> Result<CaseReport> {
    // Another platform's baseline stays as it is.
    let own = case
        .stands_in_for
        .as_ref()
        .filter(|_| taking == Taking::Checked)
        .map(|running| case.with_variant(running));
    let own = own.transpose()?;
    let held = LockedCase::open(tools, own.as_ref().unwrap_or(case), "mint")?;
    if let Some(report) = unless_frozen(&held)? {
        return Ok(report);
    }
    let origin = match taking {
        Taking::Below(limit) if let Some(report) = unless_below(&held, &options.label, limit)? => {
            return Ok(report);
        }
        Taking::Checked if own.is_some() || case.ensemble.is_some() => Origin::Execute,
        Taking::Checked => require_checked(&held, &options.label).map(|()| Origin::Slot)?,
        Taking::Slot | Taking::Below(_) => Origin::Slot,
    };
    mint(&held, &MintOptions { origin, ..options }, references)
}

/// Whoever takes what has failed must have been shown it.
fn require_checked(held: &LockedCase, label: &Label) -> Result<()> {
    let last = LastCheck::of(held.case).filter(|last| last.change != Change::NotCompared);
    let cause = match last {
        Some(last) if last.is_of_slot(held.case, label) => return Ok(()),
        Some(_) => "it was executed again since its last check",
        None => "its last check found no change to accept",
    };
    Err(Error::new(cause).hint(format!("run {} first", held.case.command("check"))))
}

/// What to report in place of recording the slot, unless all in it has moved by less than `limit`.
fn unless_below(held: &LockedCase, label: &Label, limit: f64) -> Result<Option<CaseReport>> {
    let left = |cause: String| Ok(Some(CaseReport::skipped(held.case, cause)));
    if let Some(running) = &held.case.stands_in_for {
        return left(format!("this baseline only stands in for that of {running}"));
    }
    if let Some(twin) = &held.case.ties.same_as {
        return left(format!("it has no baseline, and must equal {}", twin.id));
    }
    let report = match Checker::new(held.tools, held.case, label).of_slot(held) {
        Ok((report, _)) => report,
        Err(error) => return left(error.message),
    };
    match report.measured() {
        _ if report.status == Outcome::Ok => left("its outputs match the baseline".into()),
        _ if matches!(report.change(), Change::Moved(size) if size >= limit) => {
            left(format!("it moved by {}, in {}", report.change(), report.culprit()))
        }
        Ok(_) => Ok(None),
        Err(cause) => left(cause),
    }
}
