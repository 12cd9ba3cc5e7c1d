use basemint_compare::json::float_text;
use basemint_compare::volatile::{Proposal, Survey};
use serde::Serialize;
use serde_json::json;

use crate::cli::Context;
use crate::cli::options::selection::{Executing, ThisMachine};
use crate::cli::sweep::Sweep;
use crate::error::{Error, Exit, Result};
use crate::project::{Case, Project};
use crate::review::noise::{Measurements, Noise};
use crate::review::repeats::{Sources, measure, scope, survey_of};
use crate::run::{Fit, Label};
use crate::system::files::shown;
use crate::terminal::Printer;
use crate::terminal::numbers::{brief, share};

/// Every two runs are compared.
const MOST_RUNS: u8 = 32;

/// Measure the noise between runs, and print rules that allow it
///
/// It compares every two runs with no tolerance, and prints a [[compare]] rule for each quantity that moved. The rule
/// has an `atol` where the noise is that of values near zero. One machine often repeats itself exactly, so also give
/// it runs from other machines.
///
/// A difference that no tolerance covers is printed as a comment, and the exit status is 1. With --write, it is 1 if
/// the runs still fail.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  basemint calibrate --write
  basemint calibrate coarse --runs 5
  basemint calibrate coarse --from-dir slots/linux --from-dir slots/macos")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    executing: Executing,
    /// Execute N times [default: 3]
    ///
    /// With --from-slot or --from-dir the default is 0.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=i64::from(MOST_RUNS)))]
    runs: Option<u8>,
    /// Add this slot as a run
    #[arg(long, value_name = "LABEL")]
    from_slot: Vec<Label>,
    /// Add this folder as a run
    ///
    /// It may be a slot that was copied from another machine.
    #[arg(long, value_name = "DIR")]
    from_dir: Vec<String>,
    /// Allow this multiple of the largest difference that was seen
    #[arg(long, value_name = "FACTOR", default_value = "10", value_parser = margin)]
    margin: f64,
    /// Add the rules for dates, hosts and timings to basemint.toml
    ///
    /// A tolerance is never written. A part of a log counts as volatile only if its English wording leaves no doubt,
    /// if it is today's date or this machine's name, or if it names a computer's work, as "solver time" does, and moved while
    /// the results did not. The new rules are looser than none, so existing baselines need a new version.
    #[arg(long)]
    write: bool,
}

fn margin(typed: &str) -> Result<f64, &'static str> {
    typed
        .parse()
        .ok()
        .filter(|margin| (1.0..f64::INFINITY).contains(margin))
        .ok_or("it takes a number, 1 or more")
}

#[derive(Serialize)]
struct Row<'a> {
    case: &'a str,
    file: String,
    key: String,
    #[serde(flatten)]
    noise: Noise,
    /// None where no tolerance covers it.
    setting: Option<&'static str>,
    value: Option<f64>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let runs = usize::from(self.executions()) + self.from_slot.len() + self.from_dir.len();
        if !(2..=usize::from(MOST_RUNS)).contains(&runs) {
            return Err(Error::new(format!("noise is measured between 2 to {MOST_RUNS} runs, not {runs}"))
                .hint("set --runs, or repeat --from-slot or --from-dir"));
        }
        let blobs = context.blobs(&project)?;
        let tools = self.executing.tools(&context.tools(&blobs));
        let mut cases = self.machine.cases(&self.sweep.cases, &project, Fit::Closest)?;
        if self.executions() > 0 {
            cases = self.executing.without_slow(&self.sweep.cases, cases, printer)?;
        }
        let sources =
            Sources { slots: &self.from_slot, folders: &self.from_dir, executions: self.executions().into() };
        let (mut survey, mut made, mut exit) = (Survey::default(), Vec::new(), Exit::Good);
        let mut fail = |case: &Case, error: Error| {
            exit = exit.max(error.exit);
            printer.error(&error.about(&case.id));
        };
        let first = self.sweep.in_order(&tools, &cases, |case| case, |case| sources.first_runs(&tools, case));
        let begun = cases.iter().zip(first);
        let begun = Vec::from_iter(
            begun.filter_map(|(case, runs)| Some((case, runs.map_err(|error| fail(case, error)).ok()?))),
        );
        sources.wait_for_the_clock();
        let last =
            self.sweep.in_order(&tools, &begun, |(case, _)| case, |(case, _)| sources.last_run(&tools, case));
        for ((case, mut runs), last) in begun.into_iter().zip(last) {
            match last.map(|last| runs.extend(last)).and_then(|()| survey_of(case, &runs)) {
                Ok(found) => {
                    survey.merge(found);
                    made.push((case, runs));
                }
                Err(error) => fail(case, error),
            }
        }
        let proposal = survey.propose();
        let measured =
            self.sweep.map(&made, |(case, runs)| measure(&tools, case, runs, &proposal, self.write));
        made.iter()
            .filter_map(|(case, _)| Some((case, sources.discard(&tools, case).err()?)))
            .for_each(|(case, error)| fail(case, error));
        let (mut rows, mut steady) = (Vec::new(), Vec::new());
        for ((case, _), measured) in made.iter().zip(measured) {
            let Ok(Measurements(noises)) = measured.map_err(|error| fail(case, error)) else { continue };
            steady.extend(noises.is_empty().then_some(&case.id));
            for ((file, key), mut noise) in noises {
                let namesake = survey
                    .namesake(&file, &key)
                    .map(|other| format!("its key also selects `{other}`, so its rule needs a `line`"));
                noise.mismatch = noise.mismatch.or(namesake);
                let (setting, value) = noise.setting(self.margin).unzip();
                rows.push(Row { case: &case.id, file, key, noise, setting, value });
            }
        }
        let written = self.propose(
            &project,
            &Vec::from_iter(made.iter().map(|(case, _)| &case.id)),
            &proposal,
            printer,
        )?;
        self.print(runs, &steady, &rows, printer);
        if rows.iter().any(|row| self.write || row.setting.is_none()) {
            exit = exit.max(Exit::Failed);
        }
        let volatile = json!({"ignore_text": Vec::from_iter(proposal.text.keys()), "columns": proposal.columns, "refused": proposal.refused, "written": written});
        let status = ["ok", "failed", "error"][exit as usize];
        printer.document(&json!({"status": status, "runs": runs, "margin": self.margin, "volatile": volatile, "quantities": rows}));
        Ok(exit)
    }

    fn executions(&self) -> u8 {
        self.runs.unwrap_or(if self.from_slot.is_empty() && self.from_dir.is_empty() { 3 } else { 0 })
    }

    /// Says whether it wrote any rules.
    fn propose(
        &self,
        project: &Project,
        surveyed: &[&String],
        proposal: &Proposal,
        printer: &Printer,
    ) -> Result<bool> {
        let lines = proposal.lines(&scope(project, surveyed)?);
        lines.iter().skip(1).for_each(|line| printer.line(line));
        for refused in &proposal.refused {
            printer.warn(&format!(
                "{refused} looks volatile, but any rule for it would also leave out a result"
            ));
        }
        if self.write && !proposal.is_empty() {
            project.append(&lines)?;
            printer.note(&format!(
                "wrote these rules to {}; tried on every line of the runs, they leave out nothing but:",
                shown(&project.file)
            ));
            let columns = proposal.columns.iter().map(|key| format!("the column `{key}`"));
            proposal
                .text
                .values()
                .map(|line| format!("a part of {line}"))
                .chain(columns)
                .for_each(|what| printer.note(&format!("  {what}")));
        }
        Ok(self.write && !proposal.is_empty())
    }

    fn print(&self, runs: usize, steady: &[&String], rows: &[Row], printer: &Printer) {
        if !rows.is_empty() {
            printer.line("");
            printer.line(&format!(
                "# Each rule allows {} times the largest difference between any two of {runs} runs.",
                self.margin
            ));
            printer.line("# The first rule that matches wins, so put these above wider ones.");
        }
        rows.iter().for_each(|row| row.print(printer));
        let agree = if self.write { "agree" } else { "agree exactly" };
        match steady {
            [] => {}
            [only] => printer.line(&format!("# {only}: the runs {agree}, and need no other rule.")),
            _ => {
                printer.line(&format!("# {} cases: the runs {agree}, and need no other rule.", steady.len()))
            }
        }
        if self.write && !rows.is_empty() {
            printer.note("results differ between the runs too; a tolerance is yours to choose, so those rules are not written");
            printer.note("hint: if one of them is a timing or the like, leave its line of the log out with `ignore_lines`");
        }
    }
}

impl Row<'_> {
    /// What no tolerance covers gets a rule that is commented out, for the user to decide on.
    fn print(&self, printer: &Printer) {
        let Noise { absolute, relative, pixel_share, mismatch, .. } = &self.noise;
        let measured = match (mismatch, pixel_share) {
            (Some(mismatch), _) => mismatch.clone(),
            (_, Some(pixels)) => {
                format!("{} of the pixels, by up to {} levels", share(*pixels), brief(*absolute, 3))
            }
            _ => format!("{} absolute, {} relative", brief(*absolute, 2), brief(*relative, 2)),
        };
        let (lead, mark, setting) = match self.setting.zip(self.value) {
            Some((setting, value)) => ("Measured", "", format!("{setting} = {}", float_text(value))),
            None => ("No tolerance covers this", "# ", "ignore = true".into()),
        };
        let text = |name: &str, glob: String| format!("{name} = {}", toml::Value::from(glob));
        let selectors = [
            Some(text("case", globset::escape(self.case))),
            Some(text("file", format!("/{}", globset::escape(&self.file)))),
            (!self.key.is_empty()).then(|| text("key", format!("/{}", self.key))),
        ];
        printer.line("");
        printer.line(&format!("# {lead}: {measured}"));
        for line in ["[[compare]]".into()].into_iter().chain(selectors.into_iter().flatten()).chain([setting])
        {
            printer.line(&format!("{mark}{line}"));
        }
    }
}
