//! Carries out a ruling.

use basemint_compare::{Difference, FileReport, Finding, Status};

use super::decide::Action;
use super::ruling::Ruling;
use crate::error::{Error, Result};
use crate::git::{History, Past};
use crate::project::{Case, CommittedFiles, MANIFEST, Manifest};
use crate::run::{Fit, Label, LockedCase, Running, Runs, Tools};
use crate::verdict::{CaseReport, Check, Checker, Criteria, Outcome, Outputs, Side, compare_runs};

/// The machine that verifies.
pub struct Here<'a> {
    pub history: &'a History,
    pub running: Running,
    /// The label of its recorded costs.
    pub runner: &'a (dyn Fn(&Case) -> String + Sync),
    pub cases: Vec<Case<'a>>,
}

/// `None` where the ruling asks for nothing.
pub fn verify<'a>(
    tools: &Tools,
    here: &Here<'a>,
    past: &Past<'a>,
    ruling: &Ruling,
) -> Result<Option<CaseReport>> {
    if let (Some(twin), None, Action::Execute) = (&past.case().ties.same_as, &ruling.manifest, ruling.action)
    {
        return super::twin::verify(tools, here, past, twin);
    }
    let (Some(case), Some(head), Action::Replay | Action::Execute) =
        (&past.head, &ruling.manifest, ruling.action)
    else {
        return Ok(None);
    };
    if head.native.is_empty() && !head.proposed_native.is_empty() {
        let mint = case.command(&format!("mint{}", here.history.base_flag()));
        return Err(Error::failed("`run` recorded its baseline, so no store has its files")
            .hint(format!("someone who may write to the store runs {mint}, and commits")));
    }
    // Without a bump, a pull request cannot pass by loosening the rules that judge it.
    let unbumped_base = past.valid_base_manifest().filter(|base| head.version <= base.version);
    let is_judged_otherwise = here.history.has_other_settings(case.project) || past.base.id != case.id;
    let (base, flags) =
        (unbumped_base.filter(|_| is_judged_otherwise).map(|_| &past.base), here.history.base_flag());
    let checker = |label| Checker { tools, case, base, label, flags_elsewhere: Some(flags) };
    let labels = (Label::own("gate"), Label::own("gate-replay"));

    let is_replaced = |base: &&Manifest| {
        !base.outputs().is_empty() && !head.outputs().is_empty() && base.outputs() != head.outputs()
    };
    let mut steps = Vec::new();
    if ruling.action == Action::Execute {
        let fitting = here.running.choose(case, &here.cases, Fit::Closest)?;
        let check = Check {
            outputs: Outputs::Execute,
            committed_only: false,
            bounds_only: false,
            rival: None,
            runner: Some(&(here.runner)(case)),
        };
        if fitting.id == case.id {
            let executed = checker(&labels.0).check(&check)?;
            // Two tolerances in a row, or a looser one, could let it pass far from the base's baseline.
            let may_have_drifted = unbumped_base.map_or(ruling.is_loosened, |base| is_replaced(&base));
            let is_open = may_have_drifted && executed.status == Outcome::Ok;
            steps.push(("executed", executed));
            if is_open {
                steps.extend(
                    unrecorded(tools, here, past, head, &labels.0)?
                        .map(|report| ("by the base's rules", report)),
                );
            }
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
        let replayed = checker(&labels.1).replay()?;
        // Beside an execution, a summary that was made again says nothing new.
        let is_routine =
            replayed.summary_only && replayed.status == Outcome::Ok && replayed.warnings.is_empty();
        if !(is_routine && steps.iter().any(|(name, _)| *name == "executed")) {
            steps.push(("replayed", replayed));
        }
    }
    if let Some(base) = unbumped_base.filter(is_replaced) {
        let [old, new] = [base, head].map(|manifest| Side::of_manifest(manifest, None));
        let mut report = CaseReport::compared(
            &case.id,
            compare_runs(&old, &new, &Criteria::of(&past.base, tools.blobs))?.files,
        );
        if report.status == Outcome::Failed
            || report.files.iter().any(|file| file.status == Status::NotCompared)
        {
            report.hint = Some(format!(
                "such a change takes a new version: run {}",
                case.command(&format!("mint --bump-version --from-replay{flags}"))
            ));
        }
        steps.push(("native files against the base's", report));
    }
    Ok(CaseReport::of_steps(steps))
}

/// What the run in the slot `label` has moved beyond the base's rules, while the head's baseline shows no such move.
fn unrecorded(
    tools: &Tools,
    here: &Here,
    past: &Past,
    head: &Manifest,
    label: &Label,
) -> Result<Option<CaseReport>> {
    let (case, Some(base)) = (past.case(), past.valid_base_manifest()) else { return Ok(None) };
    let held = LockedCase::open(tools, case, "check")?;
    let built = held.with_others(label, Runs::Any, |label| held.as_it_is(label))?;
    let committed = (here.history.committed_at_base(&past.base, base)?, CommittedFiles::on_disk(case, head)?);
    let (old, criteria) =
        (Side::of_manifest(base, None).with(&committed.0), Criteria::of(&past.base, tools.blobs));
    let moves = |new: &Side| compare_runs(&old, new, &criteria).map(|report| report.files);
    let (shown, mut files) =
        (moves(&Side::of_manifest(head, None).with(&committed.1))?, moves(&Side::of_run(&built))?);
    files.retain(|file| !file.status.passes() && !shown.iter().any(|shown| shows(shown, file)));
    let mint = case.command(&format!("mint --bump-version{}", here.history.base_flag()));
    Ok((!files.is_empty()).then(|| CaseReport {
        hint: Some(format!("the baseline has to show this to a reviewer: run {mint}")),
        ..CaseReport::compared(&case.id, files)
    }))
}

/// Whether each key of `file` differs in `shown` too, and by as much, give or take the next run's noise.
fn shows(shown: &FileReport, file: &FileReport) -> bool {
    const NOISE_FACTOR: f64 = 10.0;
    let size = |finding: &Finding| match &finding.difference {
        Difference::Values(values) => values.largest_absolute.as_ref().map_or(0.0, |worst| worst.difference),
        _ => 0.0,
    };
    let is_shown =
        |finding: &Finding| match shown.findings.iter().find(|known| known.label() == finding.label()) {
            Some(known) => size(finding) <= NOISE_FACTOR * size(known) || size(known) == 0.0,
            None => shown.omitted_findings > 0,
        };
    shown.path == file.path && !shown.status.passes() && file.findings.iter().all(is_shown)
}
