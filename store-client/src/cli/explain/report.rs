use std::path::PathBuf;

use serde_json::json;

use super::merge::merge;
use crate::cli::Context;
use crate::cli::help;
use crate::cli::options::reporting::Reporting;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::gate::{displaced, rule_on_wanted};
use crate::git::History;
use crate::report::{Review, Run, Subject, Trend};
use crate::review::changes::Reviewer;
use crate::terminal::{NOTABLE, PLAIN, Printer};
use crate::verdict::{CaseReport, Outcome};

/// Show how this branch changes the baselines
///
/// It judges by the base's rules, so that looser ones cannot hide a change, and repeats the gate's warnings. Native
/// files that a fork has only proposed are compared once you have imported its bundle.
///
/// It exits 0 whatever has changed, and 2 if something could not be compared.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  basemint report --base origin/main --html report.html
  basemint report --runs monday.json tuesday.json --markdown trend.md
  basemint report --html report.html --merge shard-*.results")]
#[command(mut_arg("junit", |junit| junit.requires("merge")), mut_arg("earlier", |runs| runs.requires("merge")))]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    /// Compare with this branch [default: the pull request's target]
    ///
    /// Outside a pull request on GitHub or GitLab, the default is the remote's default branch.
    #[arg(long, value_name = "REF", help_heading = help::COMPARISON)]
    base: Option<String>,
    /// Compare only the files in git, which needs no store
    #[arg(long, help_heading = help::COMPARISON)]
    committed_only: bool,
    /// Use only the cache, and never the store
    #[arg(long, help_heading = help::COMPARISON)]
    offline: bool,
    /// Instead, show trends in what --json printed in these runs, oldest first
    ///
    /// Regressions are grouped as new, recurring and resolved, with the run that broke or fixed each. Only a run that
    /// compared a quantity can resolve it.
    #[arg(long, value_name = "JSON", num_args = 2.., value_parser = Run::load)]
    #[arg(conflicts_with_all = ["base", "committed_only", "offline", "selectors", "tags", "failed", "exclude"])]
    runs: Vec<Run>,
    /// Instead, join the shards' results into one verdict
    ///
    /// Give the files that --results wrote, or a folder of them. It prints and exits as one whole run would have, and
    /// needs no slot, store or checkout. Each case of a missing shard is an error.
    ///
    /// It refuses a damaged file, a shard or a case that comes twice, and shards that differ in their commit, base,
    /// settings or options. In a checkout, the commit and the uncommitted changes must be those of the shards.
    ///
    /// Runs that you split yourself, with no --shard, merge too. Do that in the project, since every selected case
    /// must be in one of them.
    #[arg(long, value_name = "FILE", num_args = 1..)]
    #[arg(conflicts_with_all = ["base", "committed_only", "offline", "runs", "failed"])]
    merge: Vec<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if !self.merge.is_empty() {
            return merge(context, &self.merge, &self.sweep.cases, self.reporting);
        }
        if self.runs.is_empty() { self.of_branch(context) } else { self.of_runs(&context.printer) }
    }

    fn of_branch(&self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let history = History::against(&project, self.base.as_deref())?;
        let pasts = history.pair(&project, project.cases()?)?;
        let cases = rule_on_wanted(&history, &pasts, self.sweep.cases.wanted())?;

        let blobs = context.blobs(&project)?.offline(self.offline);
        let reviewer = Reviewer {
            tools: &context.tools(&blobs),
            history: &history,
            committed_only: self.committed_only,
        };
        let reports = self.sweep.map(&cases, |(past, ruling)| {
            let mut report = reviewer
                .changes(past, displaced(past, &pasts))
                .unwrap_or_else(|error| CaseReport::of_error(&ruling.case, error));
            report.warnings.extend(ruling.objections());
            self.reporting.lighten(report)
        });
        let subject = Subject::Changes { base: history.base_name.clone() };
        let review = Review::new(subject, reports.iter().collect(), None);
        for report in &review.cases {
            self.print(printer, report, review.status(report).1);
        }
        printer.line(&review.verdict().1);
        self.reporting.write_pages(&review)?;
        let is_whole = reports.iter().all(|report| report.status != Outcome::Error);
        let cases = Vec::from_iter(reports.iter().map(|report| {
            let mut case = json!(report);
            case["status"] = review.status(report).1.into();
            case
        }));
        printer.document(&json!({"status": if is_whole { "ok" } else { "error" }, "cases": cases}));
        Ok(if is_whole { Exit::Good } else { Exit::Unable })
    }

    fn print(&self, printer: &Printer, report: &CaseReport, status: &str) {
        if report.status == Outcome::Failed {
            let headline = (NOTABLE, format!("{status} "), format!("{}: {}", report.case, report.message));
            let below =
                report.explanation(self.reporting.top()).into_iter().map(|line| (PLAIN, " ".repeat(8), line));
            printer.block(&Vec::from_iter([headline].into_iter().chain(below)));
        } else if report.status != Outcome::Skipped {
            return report.print(printer, self.reporting.top());
        }
        report.warnings.iter().for_each(|warning| printer.warn(&format!("{}: {warning}", report.case)));
    }

    fn of_runs(&self, printer: &Printer) -> Result<Exit> {
        let trend = Trend::of(&Vec::from_iter(&self.runs));
        for (title, group) in trend.groups().into_iter().filter(|(_, group)| !group.is_empty()) {
            let header =
                [&title.to_uppercase(), "FILE", "QUANTITY", "BROKE IN", "FIXED IN"].map(str::to_owned);
            let rows = group.iter().map(|found| {
                let fixed_in = found.fixed_in.as_deref().unwrap_or_default();
                [&found.case, &found.file, &found.key, &found.broke_in, fixed_in].map(str::to_owned)
            });
            printer.table([header].into_iter().chain(rows).map(Vec::from));
        }
        for (title, moves) in trend.rankings().into_iter().filter(|(_, moves)| !moves.is_empty()) {
            let rows =
                moves.iter().map(|one| [one.case.clone(), one.before.to_string(), one.now.to_string()]);
            printer.table(
                [[title.to_uppercase(), "BEFORE".into(), "NOW".into()]]
                    .into_iter()
                    .chain(rows)
                    .map(Vec::from),
            );
        }
        printer.line(&trend.verdict().1);
        printer.document(&trend);
        self.reporting.write_pages(&Review::new(Subject::Runs, Vec::new(), Some(trend)))?;
        Ok(Exit::Good)
    }
}
