use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use basemint_compare::{FileReport, Formula, Input, Rounding, Rule, Rules, Status, compare};
use basemint_config::client::Preset;
use serde_json::json;
use walkdir::WalkDir;

use super::Context;
use super::sweep::Reporting;
use crate::baseline::judge::{Standard, pair_up};
use crate::baseline::{Label, Slots, Workshop, files_of_slot};
use crate::error::{Error, Exit, Result};
use crate::files::{self, shown};
use crate::project::{Case, Project, select};
use crate::report::{CaseReport, Outcome, Subject, Tally, worst_first};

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
    /// Differences pass below this share of an array's largest magnitude
    #[arg(long, allow_hyphen_values = true)]
    floor: Option<f64>,
    /// How the tolerances combine: symmetric, baseline or actual
    #[arg(long, value_parser = formula)]
    formula: Option<Formula>,
    /// Use a preset's rules
    #[arg(long)]
    preset: Option<Preset>,
    #[command(flatten)]
    reporting: Reporting,
}

fn formula(name: &str) -> Result<Formula, serde::de::value::Error> {
    serde::Deserialize::deserialize(serde::de::value::StrDeserializer::new(name))
}

/// Files by the name that rules and reports use.
type Listing = BTreeMap<PathBuf, PathBuf>;

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let files = match &self.case {
            Some(id) => self.compare_slots(context, &one_case(&context.project()?, id)?)?,
            None => {
                let rules = self.rules(
                    &context.project_if_any()?.map(|project| project.config.rules).unwrap_or_default(),
                )?;
                let (baseline, new) = listings(&self.a, &self.b)?;
                pair_up(&baseline, &new, &rules, |name, baseline, new| {
                    compare(
                        &name.to_string_lossy(),
                        Input::Path(baseline),
                        Input::Path(new),
                        &rules,
                        Rounding::None,
                    )
                })
            }
        };
        let report = CaseReport::compared(self.case.as_deref().unwrap_or("diff"), files);
        self.reporting.write(Subject::Diff { baseline: shown(&self.a), new: shown(&self.b) }, [&report])?;
        let (tally, printer) = (Tally::of(&report.files), &context.printer);
        let status = match report.status {
            Outcome::Error if tally.unreadable == 0 => return Err(Error::new(report.message)),
            Outcome::Error => Status::Unreadable,
            Outcome::Failed => Status::Different,
            _ if tally.equivalent + tally.ignored > 0 => Status::Equivalent,
            _ => Status::Identical,
        };
        let (unreadable, readable): (Vec<_>, Vec<_>) =
            report.files.iter().cloned().partition(|file| file.status == Status::Unreadable);
        worst_first(&unreadable, 0).into_iter().for_each(|line| printer.error(&Error::new(line)));
        worst_first(&readable, self.reporting.top).iter().for_each(|line| printer.line(line));
        printer.line(&tally.to_string());
        printer.document(&json!({"status": status, "files": report.files}));
        Ok(report.status.exit())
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
        let of_preset = self.preset.iter().flat_map(|preset| &preset.rules);
        Rules::new(flags.iter().chain(of_project).chain(of_preset)).map_err(|error| Error::caused_by(&error))
    }

    fn compare_slots(&self, context: &Context, case: &Case) -> Result<Vec<FileReport>> {
        let blobs = context.blobs(case.project)?;
        let tools = context.tools(&blobs);
        let [baseline, new] =
            [&self.a, &self.b].map(|label| label.to_string_lossy().parse::<Label>().map_err(Error::new));
        let labels = [baseline?, new?];
        for label in &labels {
            Slots::unless_absent(case, label).map_err(|error| error.about(&case.id))?;
        }
        let workshop = Workshop::open(&tools, case, "diff")?;
        let (baseline, new) = (workshop.existing(&labels[0])?, workshop.existing(&labels[1])?);
        Ok(Standard { case, rules: self.rules(&case.suite.rules)?.for_case(&case.id) }.slots(&baseline, &new))
    }
}

fn one_case<'a>(project: &'a Project, id: &str) -> Result<Case<'a>> {
    let [case] = <[Case; 1]>::try_from(select(project.cases()?, &[id.to_owned()])?)
        .map_err(|cases| Error::new(format!("`{id}` matches {} cases, and --case takes one", cases.len())))?;
    Ok(Case { named: true, ..case })
}

fn listings(baseline: &Path, new: &Path) -> Result<(Listing, Listing)> {
    let is_dir = |path: &Path| match files::if_exists(fs_err::metadata(path))? {
        Some(metadata) => Ok(metadata.is_dir()),
        None => Err(Error::new(format!("{} does not exist", shown(path)))
            .hint("to compare two slots by their labels, add --case CASE")),
    };
    match (is_dir(baseline)?, is_dir(new)?) {
        (true, true) => match files_of_slot(baseline)?.zip(files_of_slot(new)?) {
            Some(slots) => Ok(slots),
            None => Ok((files_below(baseline)?, files_below(new)?)),
        },
        (false, false) => {
            // The name chooses the reader, and a blob's name has no extension.
            let named = if baseline.extension().is_some() { baseline } else { new };
            let name = PathBuf::from(named.file_name().unwrap_or_default());
            Ok(([(name.clone(), baseline.to_owned())].into(), [(name, new.to_owned())].into()))
        }
        _ => Err(Error::new(format!("of {} and {}, only one is a directory", shown(baseline), shown(new)))
            .hint("name two files, or two directories")),
    }
}

fn files_below(root: &Path) -> Result<Listing> {
    let mut listing = Listing::new();
    for entry in WalkDir::new(root).follow_links(true) {
        let entry = entry?;
        if !entry.file_type().is_dir() {
            listing.insert(files::below_root(&entry), entry.into_path());
        }
    }
    Ok(listing)
}
