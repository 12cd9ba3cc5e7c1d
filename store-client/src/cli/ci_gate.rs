use super::Context;
use super::costs::{self, Runner};
use super::selection::ThisMachine;
use super::sweep::{Reporting, Sweep};
use crate::error::{Exit, Result};
use crate::gate::{self, Action, Ruling};
use crate::git::{History, Past};
use crate::project::{MANIFEST, Project};
use crate::report::Subject;
use crate::terminal::{BAD, Level, NOTABLE, PLAIN, Printer, count};
use crate::verdict::{CaseReport, Outcome, Tally};

/// Decide what each case must prove, given what has changed since the base branch
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint ci-gate --verify --base origin/main")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    /// The branch to be merged into [default: origin/$GITHUB_BASE_REF, or origin/main]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Also carry out the replays and executions
    #[arg(long)]
    verify: bool,
    /// Fail a case that has a warning
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    runner: Runner,
    #[command(flatten)]
    reporting: Reporting,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let history = History::against(&project, self.base.as_deref())?;
        let pasts = history.pair(&project, project.cases()?)?;
        let mut cases = self.sweep.cases.with_rulings(&history, &pasts)?;
        gate::unused_patterns(&project, &history.repo)?.iter().for_each(|warning| printer.warn(warning));

        for (_, ruling) in &mut cases {
            if self.strict && ruling.action != Action::Fail && !ruling.warnings.is_empty() {
                (ruling.action, ruling.reason) =
                    (Action::Fail, format!("--strict: {}", ruling.warnings.join("; ")));
            }
            announce(printer, ruling);
        }
        printer.line(&totals(cases.iter().map(|(_, ruling)| ruling.action)));
        if self.verify {
            self.verify(context, &project, &mut cases)?;
        } else if cases.iter().any(|(_, ruling)| matches!(ruling.action, Action::Replay | Action::Execute)) {
            printer.note("nothing was replayed or executed yet: --verify does that");
        }

        let reports: Vec<_> = cases.iter().map(|(_, ruling)| as_report(ruling)).collect();
        for ((past, ruling), report) in cases.iter().zip(&reports) {
            let file = history.repo.name_of(&past.case().dir.join(MANIFEST))?;
            annotate(printer, &file, ruling, report, self.reporting.top);
        }
        let is_pending =
            |ruling: &Ruling| !self.verify && matches!(ruling.action, Action::Replay | Action::Execute);
        let pending = cases.iter().filter(|(_, ruling)| is_pending(ruling)).count();
        self.reporting.write(Subject::Gate { pending }, &reports)?;
        printer.document(&Vec::from_iter(cases.iter().map(|(_, ruling)| ruling)));
        Ok(reports.iter().map(|report| report.status.exit()).max().unwrap_or_default())
    }

    fn verify(&self, context: &Context, project: &Project, cases: &mut [(&Past, Ruling)]) -> Result<()> {
        let blobs = context.blobs(project)?;
        let tools = context.tools(&blobs);
        let here = gate::Here {
            running: self.machine.running(),
            runner: self.runner.label(),
            cases: project.cases()?,
        };
        let reports = self.sweep.map(cases, |(past, ruling)| {
            let report = gate::verify(&tools, &here, past, ruling)
                .unwrap_or_else(|error| Some(CaseReport::of_error(&ruling.case, error)));
            report
                .inspect(|report| report.print(&context.printer, self.reporting.top))
                .map(|report| self.reporting.pages.lighten(report))
        });
        costs::worst(reports.iter().flatten()).iter().for_each(|line| context.printer.line(line));
        if reports.iter().any(Option::is_some) {
            context
                .printer
                .line(&Tally::of(reports.iter().flatten().flat_map(|report| &report.files)).to_string());
        }
        cases.iter_mut().zip(reports).for_each(|((_, ruling), report)| ruling.verification = report);
        Ok(())
    }
}

fn word(action: Action) -> &'static str {
    match action {
        Action::Skip => "skip",
        Action::Replay => "replay",
        Action::Execute => "execute",
        Action::Fail => "fail",
    }
}

fn announce(printer: &Printer, ruling: &Ruling) {
    let style = match ruling.action {
        Action::Skip => PLAIN,
        Action::Replay | Action::Execute => NOTABLE,
        Action::Fail => BAD,
    };
    printer.block(&[(
        style,
        format!("{:9}", word(ruling.action)),
        format!("{}: {}", ruling.case, ruling.reason),
    )]);
    ruling.warnings.iter().for_each(|warning| printer.warn(&format!("{}: {warning}", ruling.case)));
}

fn totals(actions: impl ExactSizeIterator<Item = Action> + Clone) -> String {
    let part = |kind| format!("{} {}", actions.clone().filter(|action| *action == kind).count(), word(kind));
    format!(
        "{}: {}",
        count(actions.len(), "case"),
        [Action::Skip, Action::Replay, Action::Execute, Action::Fail].map(part).join(", ")
    )
}

fn as_report(ruling: &Ruling) -> CaseReport {
    let status = if ruling.action == Action::Fail { Outcome::Failed } else { Outcome::Skipped };
    let unverified =
        || CaseReport::new(&ruling.case, status, format!("{}: {}", word(ruling.action), ruling.reason));
    let report = ruling.verification.clone().unwrap_or_else(unverified);
    CaseReport { warnings: [&ruling.warnings[..], &report.warnings].concat(), ..report }
}

fn annotate(printer: &Printer, file: &str, ruling: &Ruling, report: &CaseReport, top: usize) {
    let title = format!("basemint: {}", ruling.case);
    let headline = |text: &str| format!("{}: {text}", ruling.case);
    if report.status >= Outcome::Failed {
        printer.annotate(
            Level::Error,
            file,
            &title,
            &[vec![headline(&report.message)], report.explanation(top)].concat(),
        );
    }
    for warning in &report.warnings {
        printer.annotate(Level::Warning, file, &title, &[headline(warning)]);
    }
}
