use std::path::{Path, PathBuf};

use basemint_compare::json::{self, Charset};
use basemint_compare::{FileReport, Formula, Rule, Rules, Status};
use basemint_config::client::Preset;
use serde_json::json;

use super::listing::{last_two_folders, listings};
use crate::cli::Context;
use crate::cli::options::pages;
use crate::cli::options::reporting::Reporting;
use crate::error::{Error, Exit, Result};
use crate::project::{Case, output_name, read_settings, select_one};
use crate::report::Subject;
use crate::run::{Label, LockedCase, Runs};
use crate::system::files::shown;
use crate::terminal::layout::WIDTH;
use crate::verdict::{
    CaseReport, Criteria, Layers, Outcome, RunReport, Side, Tally, bounds, compare_runs, explained,
    worst_first,
};

/// Compare two files, two directories, or two slots of a case. It needs no project
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint diff old.nc new.nc --rtol 1e-4\n  basemint diff before after --case coarse"
)]
pub struct Args {
    /// The baseline
    a: PathBuf,
    /// What is compared with it
    b: PathBuf,
    /// Take A and B as labels of this case's slots, and use its rules
    #[arg(long)]
    case: Option<String>,
    /// Relative tolerance [default: the project's rules, or 1e-6]
    #[arg(long, allow_hyphen_values = true)]
    rtol: Option<f64>,
    /// Absolute tolerance [default: the project's rules, or 0]
    #[arg(long, allow_hyphen_values = true)]
    atol: Option<f64>,
    /// Differences pass below this share of an array's largest magnitude, in place of the default allowances
    #[arg(long, allow_hyphen_values = true)]
    floor: Option<f64>,
    /// How the tolerances combine: symmetric, baseline or actual
    #[arg(long, value_parser = formula)]
    formula: Option<Formula>,
    /// Use a preset's rules
    #[arg(long)]
    preset: Option<Preset>,
    /// Add the rules of this tolerances.yaml, for the case that A's last two folders name
    #[arg(long, value_name = "FILE", conflicts_with = "case")]
    tolerances: Option<String>,
    /// Also write how each of the runs' metrics and scenarios changed
    #[arg(long, value_name = "FILE")]
    regression_json: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

fn formula(name: &str) -> Result<Formula, serde::de::value::Error> {
    serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(name))
}

/// The comparison, and what the bounds say of the new side.
type Verdicts = (RunReport, Vec<FileReport>);

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (RunReport { mut files, metrics, .. }, bounds) = match &self.case {
            Some(id) => self.compare_slots(context, &select_one(context.project()?.cases()?, id)?)?,
            None => self.compare_paths(context)?,
        };
        // The scorecard words its own failures, unless a file kept it from being made.
        let is_scored = |file: &&FileReport| {
            !metrics.failures.is_empty() && metrics.files.iter().any(|own| own.path == file.path)
        };
        let mut other_failures = worst_first(
            &Vec::from_iter(files.iter().filter(|file| !is_scored(file)).chain(&bounds).cloned()),
            0,
        );
        bounds::add_breaches(&mut files, bounds);
        let report = CaseReport::compared(self.case.as_deref().unwrap_or("diff"), files);
        if let Some(path) = &self.regression_json {
            other_failures.extend((report.status == Outcome::Error).then(|| report.message.clone()));
            pages::save(path, &json::write(&metrics.regression(other_failures), Charset::Utf8))?;
        }
        self.reporting.write(Subject::Diff { baseline: shown(&self.a), new: shown(&self.b) }, [&report])?;
        let (tally, printer) = (Tally::of(&report.files), &context.printer);
        let status = match report.status {
            Outcome::Error if tally.unreadable == 0 => return Err(Error::new(report.message)),
            Outcome::Error => Status::Unreadable,
            Outcome::Failed => Status::Different,
            _ if tally.equivalent + tally.ignored + tally.added > 0 => Status::Equivalent,
            _ => Status::Identical,
        };
        let (unreadable, readable): (Vec<_>, Vec<_>) =
            report.files.iter().cloned().partition(|file| file.status == Status::Unreadable);
        worst_first(&unreadable, 0).into_iter().for_each(|line| printer.error(&Error::new(line)));
        explained(&readable, self.reporting.top(), WIDTH).iter().for_each(|line| printer.line(line));
        report.warnings.iter().for_each(|warning| printer.warn(warning));
        printer.line(&tally.to_string());
        printer.document(&json!({"status": status, "files": report.files}));
        Ok(report.status.exit())
    }

    fn compare_paths(&self, context: &Context) -> Result<Verdicts> {
        let (project, ((baseline, new), only)) = (context.project_if_any()?, listings(&self.a, &self.b)?);
        let home = project.as_ref().map_or(Path::new(""), |project| &project.dir);
        let read = |name: &str| {
            read_settings(&if self.tolerances.is_some() { name.into() } else { home.join(name) })
        };
        let of_file =
            self.preset.clone().unwrap_or_default().tolerances(self.tolerances.as_deref(), "", &read)?;
        let of_project =
            project.iter().flat_map(|project| &project.config.rules).filter(|rule| rule.case.is_none());
        let mut rules = self.rules(&Vec::from_iter(of_project.chain(&of_file).cloned()))?;
        if !of_file.is_empty() {
            rules = rules.for_case(&last_two_folders(&self.a)?);
        }
        let outputs = Vec::from_iter(
            new.iter().map(|(name, path)| (output_name(&name.to_string_lossy()).to_owned(), path.clone())),
        );
        let rules = rules.converting(project.as_ref().and_then(|project| project.converter.clone()));
        let criteria = Criteria { rules, project: None, layers: Layers::All };
        let report =
            compare_runs(&Side::of_files(baseline, only.clone()), &Side::of_files(new, only), &criteria)?;
        // Any two folders may be given, so only a run of metrics must hold all that is bounded.
        let is_whole = self.b.is_dir() && !report.metrics.files.is_empty();
        Ok((report, bounds::of_files(&outputs, &criteria.rules, is_whole)))
    }

    /// The flags win over the project's rules, and those over the preset's.
    fn rules(&self, of_project: &[Rule]) -> Result<Rules> {
        let flags = Rule {
            rtol: self.rtol,
            atol: self.atol,
            floor: self.floor,
            formula: self.formula,
            ..Rule::default()
        };
        let flags =
            (flags != Rule::default()).then(|| Rule { name: Some("the command line".into()), ..flags });
        let own = Vec::from_iter(flags.iter().chain(of_project).cloned());
        let rules = Rules::new(&self.preset.clone().unwrap_or_default().behind(&own));
        let rules = rules.map_err(|error| Error::caused_by(&error))?;
        if self.regression_json.is_some()
            && rules.for_case(self.case.as_deref().unwrap_or_default()).metric_files().is_empty()
        {
            return Err(Error::new("--regression-json takes rules that name the runs' `metrics`")
                .hint("add --preset roboci"));
        }
        Ok(rules)
    }

    fn compare_slots(&self, context: &Context, case: &Case) -> Result<Verdicts> {
        let blobs = context.blobs(case.project)?;
        let tools = context.tools(&blobs);
        let [baseline, new] =
            [&self.a, &self.b].map(|label| label.to_string_lossy().parse::<Label>().map_err(Error::new));
        let labels = [baseline?, new?];
        for label in &labels {
            CaseReport::unless_slot(case, label).map_err(|error| error.about(&case.id))?;
        }
        let held = LockedCase::open(&tools, case, "diff")?;
        let open = |label| held.with_others(label, Runs::Any, |label| held.existing(label));
        let (baseline, new) = (open(&labels[0])?, open(&labels[1])?);
        let rules = self.rules(&Vec::from_iter(case.suite.rules.written().cloned()))?.for_case(&case.id);
        let criteria = Criteria {
            rules: rules.converting(case.project.converter.clone()),
            ..Criteria::of(case, &blobs)
        };
        let report = compare_runs(&Side::of_run(&baseline), &Side::of_run(&new), &criteria)?;
        Ok((report, bounds::of_run(&new, &criteria.rules)?))
    }
}
