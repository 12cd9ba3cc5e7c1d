use std::collections::{BTreeMap, BTreeSet};

use crate::cli::Context;
use crate::cli::help;
use crate::cli::options::costs::Runner;
use crate::cli::options::reporting::Reporting;
use crate::cli::options::scheduling::Scheduling;
use crate::cli::options::selection::ThisMachine;
use crate::cli::options::sharding::Sharding;
use crate::cli::sweep::Sweep;
use crate::cli::totals::say_false_alarms;
use crate::error::{Exit, Result};
use crate::gate::{self, Action, Ruling, Warning};
use crate::git::{History, Past};
use crate::project::{MANIFEST, Project};
use crate::report::{Subject, closing};
use crate::run::Tools;
use crate::shard::Task;
use crate::terminal::{BAD, Level, NOTABLE, PLAIN, Printer, count};
use crate::verdict::{CaseReport, Outcome, Tally, worst_cost};

/// Fail a branch that changes a result without raising its version
///
/// It compares the working tree with its merge base, and executes or replays each case that the branch could have
/// changed, the slow ones too. It needs git's history and a store that it can read, but no credential.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint ci-gate --base origin/main")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    /// Compare with this branch [default: the pull request's target]
    ///
    /// Outside a pull request on GitHub or GitLab, the default is the remote's default branch.
    #[arg(long, value_name = "REF", help_heading = help::COMPARISON)]
    base: Option<String>,
    /// Only show what would run, and why
    #[arg(long, conflicts_with = "results")]
    plan: bool,
    /// Run the cases that need it, which is the default
    #[arg(long, conflicts_with = "plan")]
    verify: bool,
    /// Fail on any warning
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    runner: Runner,
    #[command(flatten)]
    scheduling: Scheduling,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    sharding: Sharding,
}

impl Args {
    pub fn run(mut self, context: &Context) -> Result<Exit> {
        self.sharding.begin()?;
        let (project, printer) = (context.project()?, &context.printer);
        let (history, all) =
            rayon::join(|| History::against(&project, self.base.as_deref()), || project.cases());
        let history = history?;
        let pasts = history.pair(&project, all?)?;
        let mut cases = gate::rule_on_wanted(&history, &pasts, self.sweep.cases.wanted())?;
        // The split ignores the rulings, which a stray file on one machine could change.
        let task =
            Task { base: Some(history.base().into()), ..Task::new("ci-gate", &[("--strict", self.strict)]) };
        self.reporting.part =
            self.sharding.take(printer, &project, task, &mut cases, |(past, _)| past.case())?;
        let warnings = gate::unused_patterns(&project, &history.repo)?;

        for (_, ruling) in &mut cases {
            if self.strict {
                ruling.fail_on_warnings();
            }
            announce(printer, ruling);
        }
        let file_of = |past: &Past| history.repo.name_of(&past.case().dir.join(MANIFEST));
        let files = cases.iter().map(|(past, _)| file_of(past)).collect::<Result<Vec<_>>>()?;
        warnings.iter().for_each(|warning| printer.warn(warning));
        warn_once(printer, &files, cases.iter().map(|(_, ruling)| (&ruling.case, ruling.warnings.clone())));
        if !self.plan {
            self.verify(context, &project, &history, &mut cases)?;
            let found = |ruling: &Ruling| {
                ruling
                    .verification
                    .iter()
                    .flat_map(|report| report.warnings.clone())
                    .map(Warning::from)
                    .collect()
            };
            warn_once(printer, &files, cases.iter().map(|(_, ruling)| (&ruling.case, found(ruling))));
        }

        let reports: Vec<_> = cases.iter().map(|(_, ruling)| ruling.report()).collect();
        for (file, report) in
            files.iter().zip(&reports).filter(|(_, report)| report.status >= Outcome::Failed)
        {
            let lines = [
                vec![format!("{}: {}", report.case, report.message)],
                report.explanation(self.reporting.top()),
            ];
            printer.annotate(Level::Error, file, &format!("basemint: {}", report.case), &lines.concat());
        }
        let pending = cases.iter().filter(|(_, ruling)| self.plan && ruling.takes_work()).count();
        if pending > 0 {
            printer.note("this is only a plan: nothing was replayed or executed");
        }
        self.reporting.write(Subject::Gate { pending }, &reports)?;
        printer.line(&totals(cases.iter().map(|(_, ruling)| ruling.outcome())));
        closing(&reports, false).iter().for_each(|line| printer.line(line));
        printer.document(&Vec::from_iter(cases.iter().map(|(_, ruling)| ruling)));
        Ok(reports.iter().map(|report| report.status.exit()).max().unwrap_or_default())
    }

    fn verify(
        &self,
        context: &Context,
        project: &Project,
        history: &History,
        cases: &mut [(&Past, Ruling)],
    ) -> Result<()> {
        let blobs = context.blobs(project)?;
        let tools =
            Tools { jobs: self.sweep.jobs, queueing: self.scheduling.queueing(), ..context.tools(&blobs) };
        let here = gate::Here {
            history,
            running: self.machine.running(),
            runner: &|case| self.runner.label_for(&tools, case),
            cases: project.cases()?,
        };
        let reports = self.sweep.in_order(
            &tools,
            cases,
            |(past, _)| past.case(),
            |(past, ruling)| {
                let report = gate::verify(&tools, &here, past, ruling)
                    .unwrap_or_else(|error| Some(CaseReport::of_error(&ruling.case, error)));
                report
                    .map(|report| if self.strict { gate::strictly(report) } else { report })
                    .inspect(|report| report.print_verdict(&context.printer, self.reporting.top()))
                    .map(|report| self.reporting.lighten(report))
            },
        );
        worst_cost(reports.iter().flatten()).iter().for_each(|line| context.printer.line(line));
        if reports.iter().any(Option::is_some) {
            context
                .printer
                .line(&Tally::of(reports.iter().flatten().flat_map(|report| &report.files)).to_string());
        }
        say_false_alarms(&context.printer, reports.iter().flatten());
        cases.iter_mut().zip(reports).for_each(|((_, ruling), report)| ruling.verification = report);
        Ok(())
    }
}

/// Says each warning once, however many `cases` have it, at the file of the first that does.
fn warn_once<'a>(
    printer: &Printer,
    files: &[String],
    cases: impl Iterator<Item = (&'a String, Vec<Warning>)>,
) {
    let mut topics = BTreeMap::new();
    for (file, (case, warnings)) in files.iter().zip(cases) {
        for warning in warnings {
            let (.., all) =
                topics.entry(warning.topic.clone()).or_insert((file, case, warning, BTreeSet::new()));
            all.insert(case);
        }
    }
    for (file, case, warning, all) in topics.into_values() {
        let line = match all.len() - 1 {
            0 => format!("{case}: {warning}"),
            more => format!("{case} and {}: {warning}", count(more, "other case")),
        };
        printer.warn(&line);
        printer.annotate(Level::Warning, file, &format!("basemint: {case}"), &[line]);
    }
}

fn announce(printer: &Printer, ruling: &Ruling) {
    let style = match ruling.action {
        Action::Skip => PLAIN,
        Action::Replay | Action::Execute => NOTABLE,
        Action::Fail => BAD,
    };
    let verdict =
        (style, format!("{:9}", ruling.action.word()), format!("{}: {}", ruling.case, ruling.reason));
    let hint = ruling.hint.iter().map(|hint| (PLAIN, " ".repeat(9), format!("hint: {hint}")));
    printer.block(&Vec::from_iter([verdict].into_iter().chain(hint)));
}

fn totals(actions: impl ExactSizeIterator<Item = Action> + Clone) -> String {
    let part = |kind: Action| {
        format!("{} {}", actions.clone().filter(|action| *action == kind).count(), kind.word())
    };
    format!(
        "{}: {}",
        count(actions.len(), "case"),
        [Action::Skip, Action::Replay, Action::Execute, Action::Fail].map(part).join(", ")
    )
}
