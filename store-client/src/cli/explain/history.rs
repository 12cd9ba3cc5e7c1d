use std::num::NonZeroUsize;

use basemint_compare::json::Value;
use basemint_compare::tracked::Picker;
use basemint_config::closest;

use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::git::Repo;
use crate::project::{Case, select_one};
use crate::review::drift::{Drift, Track, Version, change};
use crate::terminal::numbers::{brief, share};
use crate::terminal::{Printer, count};

/// Show a quantity in each version of a baseline, to reveal drift
///
/// Each value comes with its step from the last version and its drift from the first. An array is shown by its
/// mean, minimum and maximum.
///
/// It reads the committed files along the branch's first parents, and follows a case that was moved.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint history coarse final_mean")]
pub struct Args {
    /// The id of a case
    case: String,
    /// A quantity, as a rule's `key` names it [default: those that moved furthest]
    key: Option<String>,
    /// Show N quantities
    ///
    /// 0 shows all.
    #[arg(long, value_name = "N", default_value = "5")]
    top: usize,
    /// Read only the N newest versions
    #[arg(long, value_name = "N")]
    last: Option<NonZeroUsize>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let case = select_one(project.cases()?, &self.case)?;
        let repo = Repo::around(&project.dir)?.ok_or_else(|| {
            Error::new("the project is not in a git repository, so its baselines have no history")
        })?;
        let mut drift = self.drift(&repo, &case, self.key.as_deref())?;
        drift.warnings.iter().for_each(|warning| printer.warn(warning));
        if drift.versions.is_empty() {
            let hint = match &case.ties.same_as {
                Some(twin) => format!("it is `same_as` {}: see {}", twin.id, twin.command("history")),
                None => format!("record one with {}", case.command("mint")),
            };
            return Err(Error::new(format!("{} has never had a baseline", case.id)).hint(hint));
        }
        match &self.key {
            Some(key) if drift.quantities.is_empty() => return Err(self.unknown(&repo, &case, key)?),
            Some(_) => {}
            None => drift.quantities.retain(|track| track.reach() > 0.0),
        }
        let total = drift.quantities.len();
        drift.quantities.truncate(if self.top == 0 { total } else { self.top });
        self.print(printer, &drift);
        if total > drift.quantities.len() {
            printer.line(&format!("and {} more; --top 0 shows them", total - drift.quantities.len()));
        }
        printer.document(&drift);
        Ok(Exit::Good)
    }

    fn drift(&self, repo: &Repo, case: &Case, key: Option<&str>) -> Result<Drift> {
        let picker = Picker::new(key).map_err(|error| Error::caused_by(&error))?;
        Drift::of(repo, case, &picker, self.last.map_or(usize::MAX, usize::from))
    }

    fn unknown(&self, repo: &Repo, case: &Case, key: &str) -> Result<Error> {
        let all = self.drift(repo, case, None)?.quantities;
        let known = || all.iter().map(|track| track.key.as_str());
        let hint = match closest(key, known()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => known().next().map_or("its committed files hold no numbers".into(), |one| {
                format!("it has keys such as `{one}`")
            }),
        };
        Ok(Error::new(format!("no version of {} has a number under `{key}`", case.id)).hint(hint))
    }

    fn print(&self, printer: &Printer, drift: &Drift) {
        if self.key.is_none() {
            let rows = drift.versions.iter().map(|version| {
                let subject = version.revision.as_ref().map(|revision| revision.subject.clone());
                [cells(version), vec![subject.unwrap_or_default()]].concat()
            });
            printer.table([header(&["SUBJECT"])].into_iter().chain(rows));
        }
        if drift.quantities.is_empty() {
            printer.line(&format!("no committed number moved in {}", count(drift.versions.len(), "version")));
        }
        for (nth, track) in drift.quantities.iter().enumerate() {
            if nth > 0 || self.key.is_none() {
                printer.line("");
            }
            let statistic =
                if track.statistic == "value" { String::new() } else { format!(", {}", track.statistic) };
            printer.line(&format!("{}: {}{statistic}", track.file, track.key));
            let rows = drift
                .versions
                .iter()
                .zip(steps(track))
                .map(|(version, step)| [cells(version), step].concat());
            printer.table([header(&["VALUE", "STEP", "SINCE THE FIRST"])].into_iter().chain(rows));
        }
    }
}

fn header(more: &[&str]) -> Vec<String> {
    ["VERSION", "COMMIT", "DATE"].iter().chain(more).map(|name| name.to_string()).collect()
}

fn cells(version: &Version) -> Vec<String> {
    let (commit, date) = match &version.revision {
        Some(revision) => (format!("{:.10}", revision.commit), revision.date.clone()),
        None => ("uncommitted".into(), String::new()),
    };
    vec![version.test_case_version.to_string(), commit, date]
}

/// For each version: the value, its change from the one before, and its change from the first.
fn steps(track: &Track) -> impl Iterator<Item = Vec<String>> {
    let (mut first, mut previous) = (None, None);
    track.values.iter().map(Value::as_f64).map(move |value| {
        let Some(value) = value else { return vec!["absent".into()] };
        let since = |earlier: Option<f64>| match earlier.map(|earlier| change(earlier, value)) {
            Some(change) if change.is_finite() => {
                format!("{}{}", if change > 0.0 { "+" } else { "" }, share(change))
            }
            _ => String::new(),
        };
        let cells = vec![brief(value, 12), since(previous), since(first)];
        (first, previous) = (first.or(Some(value)), Some(value));
        cells
    })
}
