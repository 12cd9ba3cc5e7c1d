//! `retire`: record why a case ends, and only then remove its baseline.

use crate::error::{Error, Result};
use crate::git::History;
use crate::project::{Manifest, Project, Retirement, promotion};
use crate::run::{Slots, Wanted};
use crate::terminal::Printer;

/// Gives their ids. One whose folder has gone is found at `base`.
pub fn retire(
    project: &Project,
    wanted: Wanted,
    base: Option<&str>,
    reason: &str,
    printer: &Printer,
) -> Result<Vec<String>> {
    let history = History::against_nearest(project, base)?;
    let pasts = history.as_ref().map(|history| history.pair(project, project.cases()?)).transpose()?;
    let known = pasts.as_ref().map(|pasts| pasts.iter().map(|past| past.case().clone()).collect());
    let all = known.map_or_else(|| project.cases(), Ok)?;
    let cases = wanted.among(all)?;

    let (mut retired, mut baselines) = (project.retired.clone(), Vec::new());
    for case in &cases {
        let past = pasts.iter().flatten().find(|past| past.case().id == case.id);
        if case.frozen || past.is_some_and(|past| past.base.frozen) {
            return Err(Error::new(format!("{} is frozen", case.id))
                .hint("remove `frozen` from basemint.toml first, in a pull request of its own"));
        }
        let lock = case.dir.exists().then(|| Slots::lock(case, printer)).transpose()?;
        let manifest = Manifest::load(case)?;
        manifest.iter().try_for_each(|manifest| promotion::require_own_committed(case, manifest))?;
        lock.iter().try_for_each(Slots::withdraw_jobs)?;
        let last = manifest.as_ref().or(past.and_then(|past| past.valid_base_manifest()));
        let retirement = Retirement {
            reason: reason.into(),
            date: jiff::Timestamp::now().strftime("%F").to_string(),
            test_case_version: last.map(|manifest| manifest.version),
        };
        // The gate knows a moved case by its old id, and one with variants would return under its plain one.
        let also = past.map(|past| &past.base.id).into_iter().chain(Some(&case.stem).filter(|_| !case.exact));
        retired.0.extend(also.chain([&case.id]).map(|id| (id.clone(), retirement.clone())));
        baselines.extend(manifest.map(|manifest| (case, manifest, lock)));
    }
    retired.save(&project.dir)?;
    baselines.iter().try_for_each(|(case, manifest, _)| promotion::remove(case, manifest))?;
    Ok(cases.iter().map(|case| case.id.clone()).collect())
}
