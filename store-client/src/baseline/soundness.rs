//! Whether an ensemble's runs make a baseline that can tell good code from bad.

use basemint_compare::Ensemble;
use basemint_compare::ensemble::Rehearsal;

use super::current;
use crate::error::{Error, Result};
use crate::run::{Built, LockedCase};
use crate::terminal::abridged;
use crate::terminal::numbers::{brief, share};
use crate::verdict::ensemble::{members_of, reference};
use crate::verdict::{Criteria, Layers, Side, compare_runs, worst_first};

pub(super) fn require_sound(held: &LockedCase, built: &Built, settings: Ensemble, force: bool) -> Result<()> {
    let (side, criteria) = (Side::of_run(built), Criteria::of(held.case, held.tools.blobs));
    if built.slot.record.replayed {
        let current = held.next_manifest();
        if current.is_ensemble()
            && members_of(&side, held.tools.blobs)?.count() >= settings.members
            && current::compare(held, &current, &side, Layers::Derived)?.stands()
        {
            return Ok(());
        }
        return Err(Error::new(
            "a replay has the files of one run, so it cannot give an ensemble new figures",
        )
        .hint(format!(
            "execute its members, with {} or {}",
            held.case.command("mint --bump-version"),
            held.case.command("run")
        )));
    }
    let again =
        format!("`--from-slot {}` then mints these runs without executing them again", built.slot.label);
    let files = compare_runs(&side, &side, &criteria)?.files;
    if !files.iter().all(|file| file.status.passes()) {
        let error =
            Error::failed("its members differ from the first in what no statistic can judge, or hold NaNs");
        return Err(Error { details: worst_first(&files, 10), ..error }.hint(format!(
            "`basemint diff` shows how two of the slots differ; leave that out with `ignore` or `ignore_lines`, or derive numbers from it with `extract`; {again}"
        )));
    }
    let members = members_of(&side, held.tools.blobs)?;
    let rehearsal = reference(&members, settings, [&side; 2], &criteria).rehearse();
    if rehearsal.basis.quantities == 0 {
        return Err(Error::failed("no number varies among its members, so they are no ensemble").hint(
            "make the program take its seed or its perturbation from $BASEMINT_MEMBER, or remove `ensemble`",
        ));
    }
    if let Some(error) = refusal(&rehearsal).filter(|_| !force) {
        let hint = error.hint.clone().unwrap_or_default();
        return Err(error.hint(format!("{hint}; {again}, and --force does so all the same")));
    }
    for name in &rehearsal.counters {
        let warning =
            format!("{}: {name} only numbers the runs, so later ones will fail; `ignore` it", held.case.id);
        held.tools.printer.warn(&warning);
    }
    account(&rehearsal).iter().for_each(|line| held.tools.printer.note(&format!("{}: {line}", held.case.id)));
    Ok(())
}

fn refusal(
    Rehearsal { basis, share_failing, is_unfit, culprits, outlier, jump, .. }: &Rehearsal,
) -> Option<Error> {
    if let Some((member, name)) = jump {
        let error =
            Error::failed(format!("{name} steps at member {member}, as if the code had changed there"));
        return Some(error.hint("execute all members with one version of it, or `ignore` the quantity"));
    }
    if *is_unfit {
        let error = Error::failed(format!(
            "its own members fail {} of the time when they are left out, where `alpha` is {}",
            share(*share_failing),
            basis.alpha
        ));
        let details = abridged(culprits.iter().map(|name| format!("{name} has outliers")));
        return Some(Error { details, ..error }.hint(
            "`ignore` what is far from normally distributed, derive a steadier quantity with `extract`, or raise `members` or `check`",
        ));
    }
    let (member, name, distance) = outlier.as_ref()?;
    let distance = if *distance < 1e15 { format!("{} spreads", brief(*distance, 3)) } else { "far".into() };
    let error = Error::failed(format!(
        "member {member} lies {distance} from the others in {name}, and would blunt the test"
    ));
    Some(error.hint("see whether that run went wrong, or `ignore` the quantity"))
}

fn account(Rehearsal { basis, share_failing, .. }: &Rehearsal) -> Vec<String> {
    let joint = match basis.joint_quantities {
        Some(_) => "tested singly and jointly".to_owned(),
        None if basis.quantities - basis.dependent.len() < 2 => "tested singly".into(),
        None => format!("tested only singly, as a joint test may take {} members", 2 * basis.quantities),
    };
    let mut lines = vec![format!(
        "{} members; quantities that vary: {}, {joint}; left out, its own members fail {} of the time",
        basis.members,
        basis.quantities,
        if *share_failing > 0.0 { share(*share_failing) } else { "0%".into() }
    )];
    if !basis.dependent.is_empty() {
        let names = abridged(basis.dependent.iter().cloned()).join(", ");
        lines.push(format!("dropped from the joint test, as they depend linearly on others: {names}"));
    }
    lines
}
