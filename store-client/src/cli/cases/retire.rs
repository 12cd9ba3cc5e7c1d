use serde_json::json;

use crate::cli::Context;
use crate::cli::options::selection::Narrowing;
use crate::error::{Error, Exit, Result};
use crate::git::History;
use crate::project::{Manifest, Retired, Retirement, promotion, select};
use crate::run::Slots;
use crate::system::files::shown;
use crate::terminal::count;

/// End a case: remove its baseline, and record why, so that the gate lets it go
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint retire coarse --reason 'the fine grid covers it'")]
pub struct Args {
    /// Case ids or globs. One whose folder has gone is found on the base branch
    #[arg(value_name = "CASE", required = true)]
    selectors: Vec<String>,
    #[command(flatten)]
    narrowing: Narrowing,
    /// Why, for the reviewer
    #[arg(long, value_name = "TEXT", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    reason: String,
    /// The branch to be merged into [default: the pull request's target, or the remote's default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let history = History::against_nearest(&project, self.base.as_deref())?;
        let pasts = history.as_ref().map(|history| history.pair(&project, project.cases()?)).transpose()?;
        let known = pasts.as_ref().map(|pasts| pasts.iter().map(|past| past.case().clone()).collect());
        let all = known.map_or_else(|| project.cases(), Ok)?;
        let cases = self.narrowing.of(select(all.clone(), &self.selectors)?, &all)?;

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
                reason: self.reason.clone(),
                date: jiff::Timestamp::now().strftime("%F").to_string(),
                test_case_version: last.map(|manifest| manifest.version),
            };
            // The gate knows a moved case by its old id, and one with variants would return under its plain one.
            let also =
                past.map(|past| &past.base.id).into_iter().chain(Some(&case.stem).filter(|_| !case.exact));
            retired.0.extend(also.chain([&case.id]).map(|id| (id.clone(), retirement.clone())));
            baselines.extend(manifest.map(|manifest| (case, manifest, lock)));
        }
        retired.save(&project.dir)?;
        baselines.iter().try_for_each(|(case, manifest, _)| promotion::remove(case, manifest))?;
        let record = shown(&Retired::path(&project.dir));
        printer.line(&format!(
            "retired {}; commit {record} with the removed baselines",
            count(cases.len(), "case")
        ));
        printer
            .document(&json!({"status": "ok", "cases": Vec::from_iter(cases.iter().map(|case| &case.id))}));
        Ok(Exit::Good)
    }
}
