//! The runs that this process has made, for the cases that need them. No earlier run is ever taken unasked.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use super::locked_case::{Built, ExtractFrom, LockedCase};
use super::slot::{Label, Slot, Span, built_since, programs_in, runs_of};
use crate::error::{Error, Result};
use crate::project::{Case, cycle};
use crate::system::files::shown;
use crate::system::turns::aside;

#[derive(Default)]
pub struct FreshRuns {
    /// By the case's id, and the label that the sweep executes into. So each of several rounds takes its own.
    runs: Mutex<HashMap<(String, String), Result<Run>>>,
    /// Held while a case's run is made for another, or read.
    turns: Mutex<HashMap<String, Arc<Mutex<()>>>>,
}

#[derive(Clone)]
struct Run {
    slot: Label,
    /// Tells it from any later run in that slot.
    span: Option<Span>,
}

/// Why a case runs that the verb did not choose.
#[derive(Clone)]
pub struct Errand {
    round: Label,
    /// The cases that wait for it, the chosen one first.
    chain: Vec<String>,
}

impl FreshRuns {
    fn get(&self, case: &Case, round: &Label) -> Option<Result<Run>> {
        self.runs
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .get(&(case.id.clone(), round.to_string()))
            .cloned()
    }

    fn turn_of(&self, case: &Case) -> Arc<Mutex<()>> {
        self.turns.lock().unwrap_or_else(PoisonError::into_inner).entry(case.id.clone()).or_default().clone()
    }
}

fn round_of(held: &LockedCase, label: &Label) -> Label {
    held.errand.as_ref().map_or_else(|| label.of_first_member(), |errand| errand.round.clone())
}

/// Notes what came of executing the case into `label`.
pub(super) fn note_run(held: &LockedCase, label: &Label, outcome: &Result<Built>) {
    let run = match outcome {
        Ok(built) => Ok(Run { slot: label.clone(), span: built.slot.record.sources.span() }),
        // A case of the sweep shows its own output.
        Err(error) if held.errand.is_none() => Err(Error { details: Vec::new(), ..error.clone() }),
        Err(error) => Err(error.clone()),
    };
    let key = (held.case.id.clone(), round_of(held, label).to_string());
    held.tools.fresh.runs.lock().unwrap_or_else(PoisonError::into_inner).insert(key, run);
}

/// Hands `take` this sweep's run of `needed`, which is made now if there is none. `label` is this case's slot.
///
/// A case's lock is taken only by those that need it, and ties have no cycle, so no two processes deadlock.
pub fn with_run_of<T>(
    held: &LockedCase,
    needed: &Case,
    label: &Label,
    take: impl FnOnce(&LockedCase, Slot) -> Result<T>,
) -> Result<T> {
    let (needed, round) = (held.case.fitted(needed)?, round_of(held, label));
    let mut chain = held.errand.as_ref().map(|errand| errand.chain.clone()).unwrap_or_default();
    chain.push(held.case.id.clone());
    // The tables of a platform's variants can close one that the plain cases do not have.
    if chain.contains(&needed.id) {
        return Err(cycle(&chain, &needed.id));
    }
    let turn = held.tools.fresh.turn_of(&needed);
    let _turn = aside(|| turn.lock());
    let about = |error: Error| error.about(format!("it needs {}", needed.id));
    let mut theirs = LockedCase::open(held.tools, &needed, "run").map_err(about)?;
    theirs.errand = Some(Errand { round: round.clone(), chain });
    let slot = fresh_slot(&theirs, &round).map_err(about)?;
    take(&theirs, slot)
}

fn fresh_slot(held: &LockedCase, round: &Label) -> Result<Slot> {
    match held.tools.fresh.get(held.case, round).transpose()? {
        Some(run) => {
            // Its lock was let go meanwhile, so another process may have replaced it.
            let slot = held.slots.as_recorded(held.case, &run.slot).ok().flatten();
            if let Some(slot) = slot.filter(|slot| slot.record.sources.span() == run.span) {
                return Ok(slot);
            }
        }
        None if held.tools.reuse_needed => {
            if let Some(slot) = earlier_slot(held, round)? {
                return Ok(slot);
            }
        }
        None => {}
    }
    Ok(held.execute(&Label::own(Label::NEEDED), ExtractFrom::AllOutputs)?.slot)
}

/// The slot `label`, if it holds a finished run that is not stale.
fn earlier_slot(held: &LockedCase, label: &Label) -> Result<Option<Slot>> {
    let slot = held.slots.as_recorded(held.case, label).ok().flatten();
    let cause = match slot.and_then(|slot| Some((slot.record.sources.span()?, slot))) {
        Some((span, slot)) => match change_since(held.case, &slot, &span)? {
            Some(change) => format!("is stale: {change} since its run"),
            None => return Ok(Some(slot)),
        },
        None => "holds no finished run as basemint left it".into(),
    };
    held.tools.printer.note(&format!("{}: executing it, since its slot `{label}` {cause}", held.case.id));
    Ok(None)
}

/// A verdict will rest on that run, and doubt only costs an execution. So any library or script that is newer counts too.
fn change_since(case: &Case, slot: &Slot, span: &Span) -> Result<Option<String>> {
    let is_other = || slot.record.programs != Some(programs_in(case));
    let other = || is_other().then(|| "a program that `execute` names has changed".into());
    let rebuilt = || built_since(case, span.end).map(|path| format!("{} has changed", shown(&path)));
    Ok(slot.record.change(case, runs_of(case.project))?.or_else(other).or_else(rebuilt))
}

/// For each of `cases`, the places of those among them that it must wait for.
pub fn waits<'c, 'a: 'c>(cases: impl Iterator<Item = &'c Case<'a>> + Clone) -> Vec<Vec<usize>> {
    let mut places = HashMap::<&str, Vec<usize>>::new();
    for (place, case) in cases.clone().enumerate() {
        places.entry(&case.id).or_default().push(place);
        if case.run_id() != case.id {
            places.entry(case.run_id()).or_default().push(place);
        }
    }
    let waits_of = |case: &Case| {
        case.all_needed()
            .iter()
            .filter_map(|needed| places.get(needed.id.as_str()))
            .flatten()
            .copied()
            .collect()
    };
    cases.map(waits_of).collect()
}
