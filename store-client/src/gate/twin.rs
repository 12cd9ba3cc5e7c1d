//! Carries out the ruling on a case that is `same_as` another.
//!
//! It has no version that could show a change. So it must hold as the branch has it, and as the base did.

use super::verify::Here;
use crate::error::Result;
use crate::git::Past;
use crate::project::Case;
use crate::run::{Fit, Label, LockedCase, Tools};
use crate::verdict::{CaseReport, Check, Checker, Criteria, Outcome, Outputs, Side, Twins, compare_runs};

pub fn verify<'a>(
    tools: &Tools,
    here: &Here<'a>,
    past: &Past<'a>,
    twin: &Case<'a>,
) -> Result<Option<CaseReport>> {
    let (case, label) = (here.running.choose(past.case(), &here.cases, Fit::Exact)?, Label::own("gate"));
    let runner = (here.runner)(&case);
    let check = Check {
        outputs: Outputs::Execute,
        committed_only: false,
        bounds_only: false,
        rival: None,
        runner: Some(&runner),
    };
    let executed = Checker { base: Some(&past.base), ..Checker::new(tools, &case, &label) }.check(&check)?;
    if executed.status >= Outcome::Failed {
        return Ok(CaseReport::of_steps(vec![("executed", executed)]));
    }
    let held = LockedCase::open(tools, &case, "check")?;
    let built = held.as_it_is(&label)?;
    let as_before = match (past.valid_base_manifest(), past.base_twin()) {
        (Some(base), _) => {
            let committed = here.history.committed_at_base(&past.base, base)?;
            let (old, criteria) =
                (Side::of_manifest(base, None).with(&committed), Criteria::of(&past.base, tools.blobs));
            let report =
                CaseReport::compared(&case.id, compare_runs(&old, &Side::of_run(&built), &criteria)?.files);
            Some(("against the base's baseline", report))
        }
        (None, Some(old)) if old.id != twin.id || here.history.has_other_settings(case.project) => {
            // One that has gone, or now needs this case, cannot be asked.
            let is_usable = |other: &&Case| {
                other.run_id() == old.run_id()
                    && other.all_needed().iter().all(|needed| needed.run_id() != case.run_id())
            };
            let old = here
                .cases
                .iter()
                .find(is_usable)
                .map(|old| here.running.choose(old, &here.cases, Fit::Exact));
            let old = old.transpose()?.unwrap_or_else(|| twin.clone());
            let twins = Twins { settings: &past.base, ..Twins::of(&held, &built, &old) };
            Some(("by the base's settings", twins.compare(Outputs::Execute, &label)?))
        }
        (None, _) => None,
    };
    let hinted = |(name, report): (_, CaseReport)| {
        let hint =
            "change its results and what judges them in two pull requests, or drop `same_as` and mint it";
        (name, CaseReport { hint: (report.status == Outcome::Failed).then(|| hint.into()), ..report })
    };
    Ok(CaseReport::of_steps([("executed", executed)].into_iter().chain(as_before.map(hinted)).collect()))
}
