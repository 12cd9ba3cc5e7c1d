//! Gathers what the decision needs, from the working tree and from git.

use std::collections::HashMap;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;

use super::decide::{Action, Facts, decide};
use super::touched::{self, Touched};
use super::warnings;
use crate::error::{Error, Result};
use crate::files::shown;
use crate::git::{History, Past};
use crate::project::{CATALOG, Case, MANIFEST, Manifest, REGRESSION, catalog, integrity};
use crate::verdict::CaseReport;

#[derive(Serialize)]
pub struct Ruling {
    pub case: String,
    pub action: Action,
    pub reason: String,
    pub warnings: Vec<String>,
    /// What came of the action, under `--verify`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verification: Option<CaseReport>,
    #[serde(skip)]
    pub manifest: Option<Manifest>,
}

/// A ruling for each of `pasts`, in their order.
pub fn rule_on(history: &History, pasts: &[Past]) -> Result<Vec<Ruling>> {
    let mut case_dirs: Vec<_> =
        pasts.iter().flat_map(|past| [past.case().dir.clone(), past.base.dir.clone()]).collect();
    case_dirs.sort();
    let mut by_suites = HashMap::new();
    let touched: Vec<Touched> = pasts
        .iter()
        .map(|past| {
            let sides = [&past.base, past.case()];
            let suites = sides.map(|side| std::ptr::from_ref(side.suite));
            by_suites
                .entry(suites)
                .or_insert_with(|| touched::files(&history.changes, sides, &case_dirs))
                .clone()
        })
        .collect();
    let rulings = pasts.par_iter().zip(touched).map(|(past, touched)| rule(history, past, touched));
    let mut rulings = rulings.collect::<Result<Vec<_>>>()?;
    warn_of_ignored_files(history, pasts, &mut rulings)?;
    Ok(rulings)
}

fn rule(history: &History, past: &Past, files: Touched) -> Result<Ruling> {
    let (case, base) = (past.case(), past.valid_base_manifest());
    let loaded = past.head.as_ref().map(Manifest::load).transpose().map(Option::flatten);
    let head = loaded.as_ref().ok().and_then(Option::as_ref);
    let catalog_edited = history.differs(&past.base.catalog(), &case.catalog())?;
    let settings = touched::settings(&past.base, case);
    let switched_off =
        |side: &Case| side.suite.execution_paths.as_ref().is_some_and(|paths| paths.is_empty());
    // Today's code need not match a named baseline. Naming one that the base has does not make it so.
    let is_named = case.variant.is_some()
        && [head, base].into_iter().flatten().all(|manifest| manifest.naming.is_some());
    // What cannot be read cannot be vouched for, and fails the case like any other mismatch.
    let or_fault = |found: Result<Option<String>>| found.unwrap_or_else(|error| Some(error.message));
    let (action, reason) = decide(&Facts {
        head,
        base,
        tip: past.tip_manifest.as_ref(),
        head_invalid: loaded.as_ref().err().map(Error::to_string),
        lost_by_config: past.head.is_none() && case.dir.join(MANIFEST).exists(),
        frozen_on_base: past.base.frozen,
        drift: head
            .and_then(|head| or_fault(integrity::drift(case, head).map(|faults| faults.into_iter().next()))),
        catalog_mismatch: head
            .and_then(|head| or_fault(catalog::mismatch(head.catalog_hash.as_deref(), case))),
        extraction_touched: files.extraction.or(settings.extraction),
        execution_touched: settings
            .execution
            .or(catalog_edited.then(|| format!("{CATALOG} has changed")))
            .or(files.execution)
            .or_else(|| touched::inputs(&history.changes, [&past.base, case])),
        may_execute: case.execute.is_some() && !is_named && !(switched_off(case) && switched_off(&past.base)),
    });

    let mut warnings = Vec::from_iter(history.config_problem.clone());
    if let Err(error) = &past.base_manifest {
        warnings.push(format!("the base's manifest is invalid, so the case counts as new: {error}"));
    }
    if let Some((base, head)) = base.zip(head) {
        warnings.extend(warnings::of_manifests(base, head, catalog_edited));
        warnings.extend(warnings::of_bundles(history, [(&past.base, base), (case, head)])?);
        warnings.extend(warnings::of_costs(history, &past.base, case)?);
        warnings.extend(warnings::of_settings(
            &past.base,
            case,
            &[base.file_names(), head.file_names()].concat(),
        )?);
    }
    Ok(Ruling {
        case: case.id.clone(),
        action,
        reason,
        warnings,
        verification: None,
        manifest: loaded.ok().flatten(),
    })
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
                .push(format!("git ignores {}, so it will not be committed", shown(&path)));
        }
    }
    Ok(())
}
