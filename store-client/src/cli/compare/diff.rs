use std::path::PathBuf;

use basemint_compare::{Formula, Rule, Status};
use basemint_config::client::Preset;
use serde_json::json;

use crate::cli::Context;
use crate::cli::options::pages;
use crate::cli::options::reporting::Reporting;
use crate::error::{Error, Exit, Result};
use crate::interop::roboci;
use crate::project::select_one;
use crate::report::Subject;
use crate::run::Label;
use crate::system::files::shown;
use crate::terminal::layout::WIDTH;
use crate::verdict::diff::{Diff, Verdicts, status_of};
use crate::verdict::{Tally, explained, worst_first};

/// Compare B with the baseline A: two files, folders or slots
///
/// It needs no project. Within one, the project's rules apply too: the options here outrank them, and they outrank a
/// preset's.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint diff old.nc new.nc --rtol 1e-4\n  basemint diff before after --case coarse"
)]
pub struct Args {
    /// The baseline
    a: PathBuf,
    /// What is compared with it
    b: PathBuf,
    /// Take A and B as the names of this case's slots, and use its rules
    #[arg(long)]
    case: Option<String>,
    /// Set the relative tolerance [default: 1e-6]
    #[arg(long, allow_hyphen_values = true)]
    rtol: Option<f64>,
    /// Set the absolute tolerance [default: 0]
    #[arg(long, allow_hyphen_values = true)]
    atol: Option<f64>,
    /// Allow differences up to this share of an array's largest magnitude
    ///
    /// It replaces the default allowances for noise near zero.
    #[arg(long, allow_hyphen_values = true)]
    floor: Option<f64>,
    /// Choose how the tolerances apply: symmetric, baseline or actual
    #[arg(long, value_parser = formula)]
    formula: Option<Formula>,
    /// Use this preset's rules
    #[arg(long)]
    preset: Option<Preset>,
    /// Add the rules of this tolerances.yaml
    ///
    /// The last two folders of A name the case that they select.
    #[arg(long, value_name = "FILE", conflicts_with = "case")]
    tolerances: Option<String>,
    /// Write how each metric and scenario changed, as JSON
    ///
    /// The file holds `{status, failures, deltas, scenario_diffs}`, as RoboCI's does.
    #[arg(long, value_name = "FILE")]
    regression_json: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

fn formula(name: &str) -> Result<Formula, serde::de::value::Error> {
    serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(name))
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let verdicts = self.compare(context)?;
        let report = verdicts.report(self.case.as_deref().unwrap_or("diff"));
        if let Some(path) = &self.regression_json {
            pages::save(path, &roboci::regression_json(&verdicts, &report))?;
        }
        self.reporting.write(Subject::Diff { baseline: shown(&self.a), new: shown(&self.b) }, [&report])?;
        let (status, printer) = (status_of(&report)?, &context.printer);
        let (unreadable, readable): (Vec<_>, Vec<_>) =
            report.files.iter().cloned().partition(|file| file.status == Status::Unreadable);
        worst_first(&unreadable, 0).into_iter().for_each(|line| printer.error(&Error::new(line)));
        explained(&readable, self.reporting.top(), WIDTH).iter().for_each(|line| printer.line(line));
        report.warnings.iter().for_each(|warning| printer.warn(warning));
        printer.line(&Tally::of(&report.files).to_string());
        printer.document(&json!({"status": status, "files": report.files}));
        Ok(report.status.exit())
    }

    fn compare(&self, context: &Context) -> Result<Verdicts> {
        let diff = Diff {
            flags: Rule {
                rtol: self.rtol,
                atol: self.atol,
                floor: self.floor,
                formula: self.formula,
                ..Rule::default()
            },
            preset: self.preset.clone().unwrap_or_default(),
            admits: if self.regression_json.is_some() { roboci::require_metrics } else { |_| Ok(()) },
        };
        let Some(id) = &self.case else {
            let project = context.project_if_any()?;
            return diff.of_paths(project.as_ref(), [&self.a, &self.b], self.tolerances.as_deref());
        };
        let project = context.project()?;
        let (case, blobs) = (select_one(project.cases()?, id)?, context.blobs(&project)?);
        let [baseline, new] =
            [&self.a, &self.b].map(|label| label.to_string_lossy().parse::<Label>().map_err(Error::new));
        diff.of_slots(&context.tools(&blobs), &case, [&baseline?, &new?])
    }
}
