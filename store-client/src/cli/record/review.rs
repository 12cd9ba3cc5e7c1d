use basemint_compare::evidence::Figure;
use basemint_proto::Verb;

use super::mint::Permission;
use crate::baseline::{References, Shown};
use crate::cli::Context;
use crate::cli::help;
use crate::cli::options::pages::save;
use crate::cli::options::selection::{Selection, ThisMachine};
use crate::error::{Error, Exit, Result};
use crate::git::History;
use crate::project::Case;
use crate::report::{Review, Subject, failing, html};
use crate::review::plot;
use crate::run::{Fit, LastCheck};
use crate::store::Remote;
use crate::system::browser;
use crate::system::files::shown;
use crate::terminal::{Printer, count};
use crate::verdict::{CaseReport, Outcome, suggestions};

/// Of a case's differences, and of its series.
const TOP: usize = 6;
const PLOTS: usize = 3;

/// Go through the last check's failures, and accept or skip each
///
/// It shows them worst first, and needs a terminal. It exits 1 if a failure is left.
#[derive(clap::Args)]
#[command(after_help = "\
Keys:
  a  Mint the files shown, with a new version. With no credential, propose them.
  s  Skip the case.
  r  Add the suggested rule to basemint.toml, and judge again.
  o  Open the case's report in $BROWSER.
  q  Quit.

Example:
  basemint check || basemint review")]
pub struct Args {
    #[command(flatten)]
    cases: Selection,
    #[command(flatten)]
    machine: ThisMachine,
    /// Count changes and versions from this branch [default: the default branch]
    ///
    /// Changes are measured from the merge base with it. The default is the pull request's target, or else the
    /// remote's default branch, or else HEAD. Outside git, the base is the baseline on disk.
    #[arg(long, value_name = "REF", help_heading = help::RECORDING)]
    base: Option<String>,
    #[command(flatten)]
    permission: Permission,
}

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Accept,
    Skip,
    AddRule,
    Open,
    Quit,
}

/// How the look at one case ended.
#[derive(PartialEq)]
enum Ending {
    Accepted,
    Passes,
    Skipped,
    /// The rules have changed, so it is judged again.
    Again,
    Quit,
}

impl Args {
    pub fn run(mut self, context: &Context) -> Result<Exit> {
        let printer = &context.printer;
        if !printer.can_ask() {
            let details = [
                "basemint check --failed --compare-only --html FILE   shows the failures",
                "basemint mint --failed --bump-version                accepts them all",
                "  --below SIZE, --exclude GLOB                       leave some out",
                "basemint accept --failed                             does so with no credential",
            ];
            let error = Error::new("`review` asks about each case, which takes a terminal and no --json");
            return Err(Error { details: details.map(String::from).into(), ..error });
        }
        self.cases.keep_to_failed();
        let queue = self.cases.wanted().worst_first(&context.project()?, &self.machine.running())?;
        let (mut accepted, mut passing) = (0, 0);
        for (nth, id) in queue.iter().enumerate() {
            let mut ending = Ending::Again;
            while ending == Ending::Again {
                printer.line(&format!("{} of {}", nth + 1, queue.len()));
                ending = self.visit(context, id)?;
            }
            match ending {
                Ending::Accepted => accepted += 1,
                Ending::Passes => passing += 1,
                Ending::Quit => break,
                Ending::Skipped | Ending::Again => {}
            }
            printer.line("");
        }
        let left = queue.len() - accepted - passing;
        printer.line(&match queue.len() {
            0 => "no case failed in its last check, so there is nothing to review".into(),
            all => {
                format!("{}: {accepted} accepted, {passing} passing now, {left} left", count(all, "failure"))
            }
        });
        Ok(if left > 0 { Exit::Failed } else { Exit::Good })
    }

    fn visit(&self, context: &Context, id: &str) -> Result<Ending> {
        let (project, printer) = (context.project()?, &context.printer);
        let cases = self.cases.wanted().here(&project, &self.machine.running(), Fit::Closest)?;
        let Some(case) = cases.iter().find(|case| case.id == id) else { return Ok(Ending::Skipped) };
        let blobs = context.blobs(&project)?;
        let look = Shown::of(&context.tools(&blobs), case)?;
        let report = &look.report;
        show(printer, report);
        if report.status < Outcome::Failed {
            return Ok(Ending::Passes);
        }

        let rules = suggestions(&report.files, TOP);
        let accept = if look.needs_execution(case) { "execute and accept" } else { "accept" };
        let choices = [
            look.can_be_accepted(case).then_some(('a', accept, Choice::Accept)),
            Some(('s', "skip", Choice::Skip)),
            (!rules.is_empty()).then_some(('r', "add the suggested rule", Choice::AddRule)),
            (!report.files.is_empty()).then_some(('o', "open the report", Choice::Open)),
            Some(('q', "quit", Choice::Quit)),
        ];
        let choices = Vec::from_iter(choices.into_iter().flatten());
        loop {
            let done = match printer.choose(&choices).unwrap_or(Choice::Quit) {
                Choice::Skip => return Ok(Ending::Skipped),
                Choice::Quit => return Ok(Ending::Quit),
                Choice::Open => open(printer, case, report).map(|()| None),
                Choice::Accept => {
                    self.accept(context, case, &look).map(|is_done| is_done.then_some(Ending::Accepted))
                }
                Choice::AddRule => {
                    project.put_first(&Vec::from_iter(rules.iter().map(|one| one.rule.as_str()))).map(|()| {
                        printer.line(&format!(
                            "added {} to {}; the gate takes a looser rule only with a `reason`",
                            count(rules.len(), "rule"),
                            shown(&project.file)
                        ));
                        Some(Ending::Again)
                    })
                }
            };
            match done {
                Ok(Some(ending)) => return Ok(ending),
                Ok(None) => {}
                Err(error) => printer.error(&error),
            }
        }
    }

    fn accept(&self, context: &Context, case: &Case, look: &Shown) -> Result<bool> {
        let (project, base, cases) = (case.project, self.base.as_deref(), std::slice::from_ref(case));
        let told = |report: CaseReport| {
            report.print(&context.printer, TOP);
            if report.status == Outcome::Ok { Exit::Good } else { Exit::Failed }
        };
        let exit = match Remote::open(&context.choose(Some(project), Verb::Mint)?)?.why_read_only()? {
            None => self.permission.minting(context, project, cases, base, false, |tools, references| {
                look.mint(tools, case, references).map(told)
            })?,
            Some(cause) => {
                context.printer.note(&format!("it is only proposed: {cause}"));
                let (history, blobs) = (History::against_nearest(project, base)?, context.blobs(project)?);
                told(look.propose(
                    &context.tools(&blobs),
                    case,
                    &References::new(history.as_ref(), project, cases)?,
                )?)
            }
        };
        Ok(exit == Exit::Good)
    }
}

fn show(printer: &Printer, report: &CaseReport) {
    // Its hint names the commands that a key stands for here.
    CaseReport { hint: report.hint.clone().filter(|_| report.adoption.is_none()), ..report.clone() }
        .print(printer, TOP);
    let plots = failing(report)
        .into_iter()
        .flat_map(|file| file.plots().into_iter().flatten().map(move |plot| (file, plot)));
    let series = plots.filter_map(|(file, plot)| match plot.figure {
        Figure::Series(series) => Some((format!("{}: {} {}", file.path, plot.key, series.part), series)),
        _ => None,
    });
    for (title, series) in series.take(PLOTS) {
        printer.line("");
        printer.line(title.trim_end());
        plot::lines(&series).iter().for_each(|line| printer.line(line));
    }
}

fn open(printer: &Printer, case: &Case, report: &CaseReport) -> Result<()> {
    let page = LastCheck::page(case)?;
    let review = Review::new(Subject::Run, vec![report], None);
    save(&page, &html::render(&review, &html::Drawings::of(&review)?)?)?;
    printer.line(&format!("wrote {}", shown(&page)));
    browser::open(&page)
}
