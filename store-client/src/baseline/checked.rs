//! Records the very run that a case's last check judged.

use basemint_compare::Change;

use super::mint::{MintOptions, Origin, mint};
use super::{References, unless_frozen};
use crate::error::Result;
use crate::project::Case;
use crate::run::{Label, LastCheck, LockedCase, Tools, runs_of};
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
    /// The slot's, unless only a new execution will do.
    Freshest,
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
        .filter(|_| taking == Taking::Freshest)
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
        Taking::Freshest if own.is_some() => Origin::Execute,
        Taking::Freshest => origin_of_checked(&held, &options.label)?,
        Taking::Slot | Taking::Below(_) => Origin::Slot,
    };
    mint(&held, &MintOptions { origin, ..options }, references)
}

/// The slot, if it holds a whole run of today's code. Or else a new execution.
fn origin_of_checked(held: &LockedCase, label: &Label) -> Result<Origin> {
    let slot =
        held.slots.as_recorded(held.case, label).ok().flatten().filter(|_| held.case.ensemble.is_none());
    let change =
        slot.map(|slot| slot.record.sources.change(held.case, runs_of(held.case.project))).transpose()?;
    Ok(if change == Some(None) { Origin::Slot } else { Origin::Execute })
}

/// What to report in place of recording the slot, unless all in it has moved by less than `limit`.
pub fn unless_below(held: &LockedCase, label: &Label, limit: f64) -> Result<Option<CaseReport>> {
    let left =
        |cause: String| Ok(Some(CaseReport::skipped(held.case, format!("it is left as it is: {cause}"))));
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
        Ok(size) if size < limit => Ok(None),
        Ok(size) => left(format!("it moved by {}, in {}", Change::Moved(size), report.culprit())),
        Err(cause) => left(cause),
    }
}
