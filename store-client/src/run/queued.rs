//! An `execute` that a scheduler runs: the job that an earlier basemint left for it, or else a new one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use basemint_proto::Digest;
use serde::{Deserialize, Serialize};

use super::command::queue::{Job, Route};
use super::execution::{Execution, Ready};
use super::inputs::{Copied, WorkingCopy};
use super::likeness::Likeness;
use super::locked_case::{Built, ExtractFrom, LockedCase};
use super::output_folder::Companion;
use super::placed::Placed;
use super::slot::{Pending, Record, built_since, programs_in};
use super::staging::digests_to_stage;
use crate::error::{Error, Result};
use crate::project::catalog;
use crate::system::files::shown;

/// How many jobs an execution gets, if the scheduler keeps requeuing them.
const TRIES: usize = 5;

/// A [`Ready`] slot as its job's ticket keeps it.
#[derive(Serialize, Deserialize)]
struct Kept {
    likeness: Likeness,
    record: Record,
    sources: Pending,
    copied: Option<Copied>,
    staged: BTreeMap<PathBuf, Placed>,
}

enum Earlier {
    None,
    Unfinished(Box<(Ready, Job)>),
    /// The basemint that died had taken its files already.
    Finished(Box<Built>),
}

pub(super) fn execute_as_job(held: &LockedCase, execution: Execution, route: &Route) -> Result<Built> {
    let mut earlier = match earlier_job(held, execution, route)? {
        Earlier::Finished(built) => return Ok(*built),
        Earlier::Unfinished(found) => Some(*found),
        Earlier::None => None,
    };
    for _ in 0..TRIES {
        let (ready, job) = match earlier.take() {
            Some((ready, job)) => (ready, Some(job)),
            None => (held.prepare(execution)?, None),
        };
        let (step, place) = (held.step_of(&ready, execution.script), held.tools.queueing.place());
        let submit = || step.submit(route, &to_keep(held, execution, route, &ready)?);
        let mut job = job.map_or_else(submit, Ok).map_err(|error| held.abandon(&ready, error))?;
        let usage = step.wait(&mut job, held.tools.printer).transpose();
        drop(place);
        match usage {
            // It may yet write, so its slot stays as it is.
            Some(Err(error)) if job.is_at_large() => return Err(error),
            Some(usage) => return held.finish(ready, usage, job.span(), execution.from),
            None => say(held, &format!("{} was requeued, so it starts again in an empty slot", job.title())),
        }
    }
    Err(Error::new(format!("its job was requeued {TRIES} times"))
        .hint("choose a partition where jobs are not preempted"))
}

fn say(held: &LockedCase, text: &str) {
    held.tools.printer.note(&format!("{}: {text}", held.case.id));
}

fn to_keep(held: &LockedCase, execution: Execution, route: &Route, ready: &Ready) -> Result<Kept> {
    Ok(Kept {
        likeness: likeness(held, execution, route, &ready.staging.digests()?)?,
        record: ready.slot.record.clone(),
        sources: ready.sources.clone(),
        copied: ready.copy.as_ref().map(|copy| copy.copied.clone()),
        staged: ready.staging.files.clone(),
    })
}

fn likeness(
    held: &LockedCase,
    execution: Execution,
    route: &Route,
    staged: &BTreeMap<PathBuf, Digest>,
) -> Result<Likeness> {
    let case = held.case;
    Ok(Likeness::of_environment(case)
        .with("basemint's version", env!("CARGO_PKG_VERSION"))
        .with("the slot's path", held.slots.path_of(execution.label))
        .with("the member's number", (execution.member, case.ensemble.is_some()))
        .with("the scheduler", route.queue())
        .with("`resources`", &case.resources)
        .with("`timeout`", case.timeout)
        .with("the catalog", catalog::hash(case)?)
        .with("a program that `execute` names", programs_in(case))
        .with("a staged file", staged))
}

/// Any that is not taken is withdrawn when its slot is begun anew.
fn earlier_job(held: &LockedCase, execution: Execution, route: &Route) -> Result<Earlier> {
    let Execution { label, from, .. } = execution;
    let Some(mut job) = Job::of(&held.slots.path_of(label))? else { return Ok(Earlier::None) };
    let Some(kept) = job.run::<Kept>() else { return Ok(Earlier::None) };
    let change = match kept.sources.change(held.case)? {
        None => kept.likeness.change_to(&likeness(held, execution, route, &digests_to_stage(held, label)?)?),
        change => change,
    };
    let rebuilt =
        || built_since(held.case, job.submitted_at()).map(|path| format!("{} has changed", shown(&path)));
    if let Some(change) = change.or_else(rebuilt) {
        say(held, &format!("{change} since {} was submitted, so it runs anew", job.title()));
        return Ok(Earlier::None);
    }
    if job.is_collected() {
        let is_whole = matches!(held.slots.as_recorded(held.case, label), Ok(Some(_)));
        let Some(usage) = is_whole.then(|| job.usage()).flatten() else { return Ok(Earlier::None) };
        say(held, &format!("picked up {}, which had ended", job.title()));
        let from = if from == ExtractFrom::AllOutputs { ExtractFrom::RestoredOutputs } else { from };
        let mut built = Built { is_of_this_process: true, ..held.rebuild(label, from)? };
        let cost = &mut built.slot.cost;
        cost.execute_seconds = Some(usage.seconds);
        cost.peak_mb = Some(cost.peak_mb.unwrap_or_default().max(usage.peak_mb));
        return Ok(Earlier::Finished(built.into()));
    }
    let Some(mut slot) = held.slots.in_use(label, kept.record)? else { return Ok(Earlier::None) };
    job.take_over(route);
    held.sign(&mut slot.record, "execute");
    say(held, &format!("picked up {}", job.title()));
    let copy = kept.copied.map(|copied| WorkingCopy::at(Companion::Inputs.of(&slot.dir), copied));
    let mut ready = held.ready(slot, kept.sources, copy);
    ready.staging.files = kept.staged;
    Ok(Earlier::Unfinished((ready, job).into()))
}
