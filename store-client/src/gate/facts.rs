//! Gathers what the decision needs, from the working tree and from git.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;

use rayon::prelude::*;

use super::decide::{Action, Decision, Facts, Remedy, decide, other_reference};
use super::ruling::Ruling;
use super::touched::{self, Changes, Touched};
use super::warnings::{self, Warning};
use crate::error::{Error, Result};
use crate::git::{History, Past};
use crate::project::{
    CATALOG, Case, Loosenings, MANIFEST, Manifest, REGRESSION, catalog, integrity, loosenings,
};
use crate::run::{Wanted, closest_variant};
use crate::system::files::shown;

/// What all cases have in common.
struct Branch<'a> {
    history: &'a History,
    changes: Changes<'a>,
    /// The stems of the cases that have a baseline for some platform.
    recorded: HashSet<&'a str>,
}

/// The `wanted` among the cases of both sides, by id, each with its ruling.
pub fn rule_on_wanted<'p, 'a>(
    history: &History,
    pasts: &'p [Past<'a>],
    wanted: Wanted,
) -> Result<Vec<(&'p Past<'a>, Ruling)>> {
    let chosen = wanted.among(pasts.iter().map(|past| past.case().clone()).collect())?;
    let chosen = BTreeSet::from_iter(chosen.into_iter().map(|case| case.dir));
    let mut cases = Vec::from_iter(pasts.iter().zip(rule_on(history, pasts)?));
    cases.retain(|(past, _)| chosen.contains(&past.case().dir));
    cases.sort_by(|(_, one), (_, other)| one.case.cmp(&other.case));
    Ok(cases)
}

/// A ruling for each of `pasts`, in their order.
fn rule_on(history: &History, pasts: &[Past]) -> Result<Vec<Ruling>> {
    let by_platform = pasts
        .iter()
        .filter_map(|past| past.head.as_ref())
        .filter(|case| case.suite.variant_command.is_some());
    let recorded = by_platform.filter(|case| is_baseline(case)).map(|case| case.stem.as_str()).collect();
    let branch = Branch { history, changes: Changes::of(&history.repo, &history.changes, pasts)?, recorded };
    let mut by_suites = HashMap::new();
    let touched = Vec::from_iter(pasts.iter().map(|past| {
        let sides = [&past.base, past.case()];
        let suites = sides.map(|side| std::ptr::from_ref(side.suite));
        by_suites
            .entry((suites, past.case().deck.is_some()))
            .or_insert_with(|| touched::files(&branch.changes, sides))
            .clone()
    }));
    let touched = pasts.par_iter().zip(touched).map(|(past, files)| own_touches(&branch, past, files));
    let touched = with_needed(history, pasts, touched.collect::<Result<_>>()?)?;
    let rulings = pasts.par_iter().zip(touched).map(|(past, touched)| rule(&branch, past, touched));
    let mut rulings = rulings.collect::<Result<Vec<_>>>()?;
    warn_of_ignored_files(history, pasts, &mut rulings)?;
    for (past, ruling) in pasts.iter().zip(&mut rulings).filter(|(_, ruling)| ruling.manifest.is_some()) {
        let earlier = displaced(past, pasts).map(|earlier| &earlier.base.id);
        let warning =
            |id| format!("this new baseline takes over from {id}; `basemint report` shows how they differ");
        ruling.warnings.extend(earlier.map(warning).map(Warning::from));
    }
    Ok(rulings)
}

/// For a baseline of a platform that the base lacks: the one that the base would have judged that platform by.
pub fn displaced<'p, 'a>(past: &Past, pasts: &'p [Past<'a>]) -> Option<&'p Past<'a>> {
    let case = past
        .head
        .as_ref()
        .filter(|case| case.suite.variant_command.is_some() && past.valid_base_manifest().is_none())?;
    let variant = case.variant.as_deref().filter(|_| is_baseline(case))?;
    let is_kin = |other: &&Past| {
        other.base.stem == case.stem
            && other.valid_base_manifest().is_some_and(|manifest| manifest.naming.is_none())
    };
    let closest = closest_variant(
        variant,
        pasts.iter().filter(is_kin).filter_map(|other| other.base.variant.as_deref()),
    );
    pasts.iter().filter(is_kin).find(|other| other.base.variant.as_deref() == closest)
}

fn is_baseline(case: &Case) -> bool {
    Manifest::load(case).is_ok_and(|manifest| manifest.is_some_and(|manifest| manifest.naming.is_none()))
}

/// `files` is what touches its whole suite.
fn own_touches(Branch { history, changes, .. }: &Branch, past: &Past, files: Touched) -> Result<Touched> {
    let case = past.case();
    let catalog_edited = history.differs(&past.base.catalog(), &case.catalog())?;
    let settings = touched::settings(&past.base, case);
    // With no `execute`, any file that could bear on a result does so through `extract`.
    let only_extracts =
        case.execute.is_none() && case.suite.extract.is_some() && case.suite.execution_paths.is_none();
    let moved = (past.base.dir != case.dir).then(|| format!("it has moved from {}", shown(&past.base.dir)));
    Ok(Touched {
        extraction: files
            .extraction
            .or(settings.extraction)
            .or(files.execution.clone().filter(|_| only_extracts)),
        execution: (moved.or(settings.execution))
            .or(catalog_edited.then(|| format!("{CATALOG} has changed")))
            .or(files.execution)
            .or_else(|| changes.decks.cause(case))
            .or_else(|| changes.of_case([&past.base, case])),
    })
}

/// Whatever could change a case's outputs touches the execution of those that need it.
fn with_needed(history: &History, pasts: &[Past], mut touched: Vec<Touched>) -> Result<Vec<Touched>> {
    let heads = || pasts.iter().filter_map(|past| past.head.as_ref());
    let needed = HashSet::<&str>::from_iter(heads().flat_map(Case::needed).map(Case::run_id));
    let mut causes = HashMap::new();
    for (past, own) in pasts.iter().zip(&touched).filter(|(past, _)| needed.contains(past.case().run_id())) {
        let is_recorded_anew =
            history.differs(&past.base.dir.join(MANIFEST), &past.case().dir.join(MANIFEST))?;
        let cause = own.execution.clone().or(own.extraction.clone());
        let cause = cause.or(is_recorded_anew.then(|| "the baseline has changed".into()));
        causes.extend(cause.map(|cause| (past.case().run_id(), cause)));
    }
    for (past, own) in pasts.iter().zip(&mut touched).filter(|(_, own)| own.execution.is_none()) {
        own.execution = past.head.iter().flat_map(Case::all_needed).find_map(|needed| {
            Some(format!("it needs {}, for which {}", needed.id, causes.get(needed.run_id())?))
        });
    }
    Ok(touched)
}

fn rule(Branch { history, recorded, .. }: &Branch, past: &Past, touched: Touched) -> Result<Ruling> {
    let (case, base) = (past.case(), past.valid_base_manifest());
    let loaded = past.head.as_ref().map(Manifest::load).transpose().map(Option::flatten);
    let head = loaded.as_ref().ok().and_then(Option::as_ref);
    let catalog_edited = history.differs(&past.base.catalog(), &case.catalog())?;
    let switched_off =
        |side: &Case| side.suite.execution_paths.as_ref().is_some_and(|paths| paths.is_empty());
    // Today's code need not match a named baseline. Naming one that the base has does not make it so.
    let is_named = case.variant.is_some()
        && [head, base].into_iter().flatten().all(|manifest| manifest.naming.is_some())
        && (head.or(base).is_some() || case.ties.same_as.is_none());
    let twin = past.head.as_ref().and_then(|head| head.ties.same_as.as_deref()).filter(|_| !is_named);
    // A case that is `same_as` another has its files.
    let of_twins =
        twin.iter().flat_map(|_| case.all_needed()).filter_map(|other| Manifest::load(other).ok()?);
    let of_twins = Vec::from_iter(of_twins);
    let has_two_sides = (base.is_some() || past.base_twin().is_some()) && (head.is_some() || twin.is_some());
    let names = has_two_sides.then(|| {
        let manifests = base.into_iter().chain(head).chain(&of_twins);
        Vec::from_iter(BTreeSet::from_iter(manifests.flat_map(Manifest::file_names)))
    });
    let looser = names.map_or_else(Loosenings::default, |names| loosenings(&past.base, case, &names));
    // What cannot be read cannot be vouched for, and fails the case like any other mismatch.
    let or_fault = |found: Result<Option<String>>| found.unwrap_or_else(|error| Some(error.message));
    let facts = Facts {
        twin: twin.map(|twin| twin.id.as_str()),
        base_twin: past.base_twin().map(|twin| twin.id.as_str()),
        head,
        base,
        tip: past.tip_manifest.as_ref(),
        head_invalid: loaded.as_ref().err().map(Error::to_string),
        lost_by_config: past.head.is_none() && case.dir.join(MANIFEST).exists(),
        lacks_deck: !is_named && past.head.as_ref().is_some_and(Case::lacks_deck),
        retired: past.retirement.map(|record| record.reason.clone()),
        needs_baseline: past.head.is_some()
            && case.execute.is_some()
            && !recorded.contains(case.stem.as_str()),
        frozen_on_base: past.base.frozen,
        drift: head
            .and_then(|head| or_fault(integrity::drift(case, head).map(|faults| faults.into_iter().next()))),
        catalog_mismatch: head
            .and_then(|head| or_fault(catalog::mismatch(head.catalog_hash.as_deref(), case))),
        loosened: !looser.bare.is_empty() && !is_named,
        extraction_touched: touched.extraction,
        execution_touched: touched.execution,
        may_execute: case.execute.is_some() && !is_named && !(switched_off(case) && switched_off(&past.base)),
    };
    let Decision { action, reason, remedy } = decide(&facts);

    let mut sentences = Vec::from_iter(history.config_problem.clone());
    sentences.extend(other_reference(&facts));
    if let Err(error) = &past.base_manifest {
        sentences.push(format!("the base's manifest is invalid, so the case counts as new: {error}"));
    }
    let warnings = if has_two_sides { warnings::of_settings(&past.base, case, &looser) } else { Vec::new() };
    if let Some((base, head)) = base.zip(head) {
        sentences.extend(warnings::of_manifests(base, head, catalog_edited));
        sentences.extend(warnings::of_committed(history, [(&past.base, base), (case, head)])?);
    }
    if has_two_sides {
        sentences.extend(warnings::of_costs(history, &past.base, case)?);
    }
    Ok(Ruling {
        case: case.id.clone(),
        action,
        reason,
        hint: remedy.map(|remedy| hint(remedy, case, history.base_flag())),
        warnings: sentences.into_iter().map(Warning::from).chain(warnings).collect(),
        verification: None,
        is_loosened: !looser.bare.is_empty() || !looser.with_reason.is_empty(),
        manifest: loaded.ok().flatten(),
    })
}

fn hint(remedy: Remedy, case: &Case, base: &str) -> String {
    // For all cases at once, or each case's bundle would replace the last.
    const PACK: &str = "`basemint bundle create --proposed -o change.tar.gz`";
    const OR_A_REASON: &str =
        "if the results also pass the base's rules, a [[compare]] rule may instead give a `reason`";
    let command = |verb: &str| case.command(&verb.replace(" BASE", base));
    match remedy {
        Remedy::Mint => format!(
            "someone who may write to the store runs {}, and commits; a fork first hands over its files, with {}, {} and {PACK}",
            command("mint BASE"),
            command("run"),
            command("accept BASE"),
        ),
        Remedy::MintAccepted => format!(
            "its author packs them with {PACK}; a maintainer runs {} on this commit, or just {}, and commits",
            command("mint --from-bundle change.tar.gz BASE"),
            command("mint BASE"),
        ),
        Remedy::Retire => format!(
            "to end it, run {}; to move it, use `git mv`, and commit that before you mint again",
            command("retire --reason 'WHY' BASE"),
        ),
        Remedy::DropBaseline => case.how_to_drop_baseline(),
        Remedy::Bump => format!(
            "run {}, or with no credential {} and {}",
            command("mint --bump-version BASE"),
            command("run"),
            command("accept BASE"),
        ),
        Remedy::BumpAlone if case.frozen => {
            "narrow the rule so that it spares this frozen case, or remove `frozen` first, in a pull request of its own".into()
        }
        // A new run would undo an `xfail`, and may be of another platform or too heavy.
        Remedy::BumpAlone if case.is_executed_by_gate() && case.xfail.is_none() && case.suite.variant_command.is_none() => {
            format!("{}; {OR_A_REASON}", hint(Remedy::Bump, case, base))
        }
        Remedy::BumpAlone => format!(
            "run {}, or with no credential {} and {}; {OR_A_REASON}",
            command("mint --bump-version --from-replay BASE"),
            command("replay"),
            command("accept --label replay BASE"),
        ),
    }
}

/// Such a file passes here, and then is missing from every other clone.
fn warn_of_ignored_files(history: &History, pasts: &[Past], rulings: &mut [Ruling]) -> Result<()> {
    let mut owners = HashMap::<PathBuf, usize>::new();
    for (index, (past, ruling)) in pasts.iter().zip(&*rulings).enumerate() {
        // A failed case may hold a link, which git refuses to look through.
        let Some(manifest) = ruling.manifest.as_ref().filter(|_| ruling.action != Action::Fail) else {
            continue;
        };
        let dir = &past.case().dir;
        let committed = manifest.committed.keys().map(|name| dir.join(REGRESSION).join(name));
        let catalog = manifest.catalog_hash.as_ref().map(|_| past.case().catalog());
        owners.extend(committed.chain(catalog).chain([dir.join(MANIFEST)]).map(|path| (path, index)));
    }
    let mut ignored = history.repo.ignored(&Vec::from_iter(owners.keys().cloned()))?;
    ignored.sort();
    for path in ignored {
        if let Some(&index) = owners.get(&path) {
            rulings[index]
                .warnings
                .push(format!("git ignores {}, so it will not be committed", shown(&path)).into());
        }
    }
    Ok(())
}
