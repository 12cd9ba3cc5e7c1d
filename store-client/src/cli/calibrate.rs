use std::path::Path;

use basemint_compare::json::float_text;
use basemint_compare::{FileReport, Status};
use serde::Serialize;
use serde_json::json;

use super::Context;
use super::selection::{Executing, ThisMachine};
use super::sweep::Sweep;
use crate::error::{Error, Exit, Result};
use crate::project::Case;
use crate::report::numbers::{brief, share};
use crate::review::noise::{Measurements, Noise};
use crate::run::{Built, ExtractFrom, Fit, Label, LockedCase, Tools};
use crate::terminal::Printer;
use crate::verdict::{CaseReport, Criteria, Outcome, Side, compare_runs, worst_first};

/// Every two runs are compared.
const MOST_RUNS: u8 = 32;

/// Measure each quantity's noise between runs, and print [[compare]] rules that allow for it
#[derive(clap::Args)]
#[command(after_help = "\
It exits 1 if the runs also differ in a way that no tolerance covers.

Example:
  basemint calibrate coarse --runs 5
  basemint calibrate coarse --from-dir slots/linux --from-dir slots/macos")]
pub struct Args {
    #[command(flatten)]
    sweep: Sweep,
    #[command(flatten)]
    machine: ThisMachine,
    #[command(flatten)]
    executing: Executing,
    /// How many times to execute [default: 3, or 0 with --from-slot or --from-dir]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(..=i64::from(MOST_RUNS)))]
    runs: Option<u8>,
    /// Take this slot as a run
    #[arg(long, value_name = "LABEL")]
    from_slot: Vec<Label>,
    /// Take this folder as a run, such as a slot of another machine
    #[arg(long, value_name = "DIR")]
    from_dir: Vec<String>,
    /// How many times the largest measured difference the rules allow
    #[arg(long, value_name = "FACTOR", default_value = "10", value_parser = margin)]
    margin: f64,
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
        let tools = Tools { keep: self.executing.keep, ..context.tools(&blobs) };
        let mut cases = self.machine.cases(&self.sweep.cases, &project, Fit::Closest)?;
        if self.executions() > 0 {
            cases = self.executing.without_slow(&self.sweep.cases, cases, printer)?;
        }
        let (mut rows, mut exit) = (Vec::new(), Exit::Good);
        printer.line(&format!(
            "# Each rule allows {} times the largest difference between any two of {runs} runs.",
            self.margin
        ));
        printer.line("# The first rule that matches wins, so put these above wider ones.");
        for (case, measured) in cases.iter().zip(self.sweep.map(&cases, |case| self.measure(&tools, case))) {
            match measured {
                Ok(Measurements(noises)) if noises.is_empty() => {
                    printer.line("");
                    printer.line(&format!("# {}: the runs agree exactly, and need no rule.", case.id));
                }
                Ok(Measurements(noises)) => {
                    for ((file, key), noise) in noises {
                        let (setting, value) = noise.setting(self.margin).unzip();
                        let row = Row { case: &case.id, file, key, noise, setting, value };
                        exit = exit.max(if setting.is_some() { Exit::Good } else { Exit::Failed });
                        row.print(printer);
                        rows.push(row);
                    }
                }
                Err(error) => {
                    exit = exit.max(error.exit);
                    printer.error(&error.about(&case.id));
                }
            }
        }
        let status = ["ok", "failed", "error"][exit as usize];
        printer.document(&json!({"status": status, "runs": runs, "margin": self.margin, "quantities": rows}));
        Ok(exit)
    }

    fn executions(&self) -> u8 {
        self.runs.unwrap_or(if self.from_slot.is_empty() && self.from_dir.is_empty() { 3 } else { 0 })
    }

    fn measure(&self, tools: &Tools, case: &Case) -> Result<Measurements> {
        let held = LockedCase::open(tools, case, "calibrate")?;
        let labels =
            Vec::from_iter((0..usize::from(self.executions()) + self.from_dir.len()).map(Label::numbered));
        let (of_folders, of_executions) = labels.split_at(self.from_dir.len());
        let given = self.from_slot.iter().map(|label| held.existing(label));
        let folders = self.from_dir.iter().zip(of_folders);
        let folders = folders.map(|(folder, label)| held.adopt(Path::new(&case.expand(folder)), label));
        let executed = of_executions.iter().map(|label| held.execute(label, ExtractFrom::AllOutputs));
        let measured =
            differences(case, tools, &given.chain(folders).chain(executed).collect::<Result<Vec<_>>>()?);
        labels.iter().try_for_each(|label| held.slots.discard(label))?;
        measured
    }
}

fn differences(case: &Case, tools: &Tools, runs: &[Built]) -> Result<Measurements> {
    let rules = case.rules().measuring().map_err(|error| Error::caused_by(&error))?;
    let criteria = Criteria { rules, ..Criteria::of(case, tools.blobs) };
    let mut measured = Measurements::default();
    for (nth, later) in runs.iter().enumerate() {
        for earlier in &runs[..nth] {
            let report = CaseReport::compared(
                &case.id,
                compare_runs(&Side::of_run(earlier), &Side::of_run(later), &criteria)?.files,
            );
            if report.status == Outcome::Error {
                let is_unreadable = |file: &FileReport| file.status == Status::Unreadable;
                let details = worst_first(&Vec::from_iter(report.files.into_iter().filter(is_unreadable)), 0);
                return Err(Error { details, ..Error::new(report.message) });
            }
            measured.add(&report.files);
        }
    }
    Ok(measured)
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
