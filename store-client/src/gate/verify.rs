//! `ci-gate --verify`: carries out a ruling.

use basemint_compare::Status;

use super::{Action, Ruling};
use crate::error::{Error, Result};
use crate::git::Past;
use crate::project::{Case, MANIFEST, Manifest};
use crate::run::{Fit, Label, Running, Tools};
use crate::verdict::{CaseReport, Check, Checker, Criteria, Outcome, Outputs, Side, compare_runs};

/// The machine that verifies.
pub struct Here<'a> {
    pub running: Running,
    /// The label of its recorded costs.
    pub runner: String,
    pub cases: Vec<Case<'a>>,
}

/// `None` where the ruling asks for nothing.
pub fn verify<'a>(
    tools: &Tools,
    here: &Here<'a>,
    past: &Past<'a>,
    ruling: &Ruling,
) -> Result<Option<CaseReport>> {
    let (Some(case), Some(head), Action::Replay | Action::Execute) =
        (&past.head, &ruling.manifest, ruling.action)
    else {
        return Ok(None);
    };
    // Without a bump, a pull request cannot pass by loosening the rules that judge it.
    let unbumped_base = past.valid_base_manifest().filter(|base| head.version <= base.version);
    let judged_as = if unbumped_base.is_some() { &past.base } else { case };
    let checker = |label| Checker { tools, case, judged_as, label };
    let labels = (Label::own("gate"), Label::own("gate-replay"));

    let mut steps = Vec::new();
    if ruling.action == Action::Execute {
        let fitting = here.running.choose(case, &here.cases, Fit::Closest)?;
        let check = Check {
            outputs: Outputs::Execute,
            committed_only: false,
            bounds_only: false,
            rival: None,
            runner: Some(&here.runner),
        };
        if fitting.id == case.id {
            steps.push(("executed", checker(&labels.0).check(&check)?));
        } else if fitting.dir.join(MANIFEST).exists() {
            steps.push((
                "not executed",
                CaseReport::skipped(case, format!("{} is the baseline that fits here", fitting.id)),
            ));
        } else {
            return Err(Error::new(format!(
                "it must be executed, but no baseline fits {}",
                fitting.variant.as_deref().unwrap_or_default()
            ))
            .hint(format!("record one with {}, or verify on another runner", fitting.command("mint"))));
        }
    }
    if !head.native.is_empty() {
        steps.push(("replayed", checker(&labels.1).replay()?));
    }
    let is_replaced = |base: &&Manifest| {
        !base.outputs().is_empty() && !head.outputs().is_empty() && base.outputs() != head.outputs()
    };
    if let Some(base) = unbumped_base.filter(is_replaced) {
        let [old, new] = [base, head].map(|manifest| Side::of_manifest(manifest, None));
        let mut report = CaseReport::compared(
            &case.id,
            compare_runs(&old, &new, &Criteria::of(judged_as, tools.blobs))?.files,
        );
        if report.status == Outcome::Failed
            || report.files.iter().any(|file| file.status == Status::NotCompared)
        {
            report.hint = Some(format!(
                "such a change takes a new version: run {}",
                case.command("mint --bump-version --from-replay")
            ));
        }
        steps.push(("native files against the base's", report));
    }
    Ok(CaseReport::of_steps(steps))
}
