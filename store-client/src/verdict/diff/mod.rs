//! `diff`: compares two paths, or two slots of a case, with no baseline.

mod listing;

use std::path::Path;

use basemint_compare::{FileReport, Rule, Rules, Status};
use basemint_config::client::Preset;

use self::listing::{last_two_folders, listings};
use super::{CaseReport, Criteria, Layers, Outcome, RunReport, Side, Tally, bounds, compare_runs};
use crate::error::{Error, Result};
use crate::project::{Case, Project, output_name, read_settings};
use crate::run::{Label, LockedCase, Runs, Tools};

pub struct Diff {
    /// What the command line sets. It wins over the project's rules, and those over the preset's.
    pub flags: Rule,
    pub preset: Preset,
    /// May refuse the rules, before anything is compared.
    pub admits: fn(&Rules) -> Result<()>,
}

pub struct Verdicts {
    pub compared: RunReport,
    /// What the bounds say of the new side.
    pub bounds: Vec<FileReport>,
}

impl Diff {
    /// `tolerances` is a file of more rules, for the case that the first path's last two folders name.
    pub fn of_paths(
        &self,
        project: Option<&Project>,
        paths: [&Path; 2],
        tolerances: Option<&str>,
    ) -> Result<Verdicts> {
        let ((baseline, new), only) = listings(paths[0], paths[1])?;
        let home = project.filter(|_| tolerances.is_none()).map_or(Path::new(""), |project| &project.dir);
        let of_file = self.preset.tolerances(tolerances, "", &|name| read_settings(&home.join(name)))?;
        let of_project =
            project.iter().flat_map(|project| &project.config.rules).filter(|rule| rule.case.is_none());
        let mut rules = self.rules(of_project.chain(&of_file), "")?;
        if !of_file.is_empty() {
            rules = rules.for_case(&last_two_folders(paths[0])?);
        }
        let outputs = Vec::from_iter(
            new.iter().map(|(name, path)| (output_name(&name.to_string_lossy()).to_owned(), path.clone())),
        );
        let rules = rules.converting(project.and_then(|project| project.converter.clone()));
        let criteria = Criteria { rules, project: None, layers: Layers::All };
        let compared =
            compare_runs(&Side::of_files(baseline, only.clone()), &Side::of_files(new, only), &criteria)?;
        // Any two folders may be given, so only a run of metrics must hold all that is bounded.
        let is_whole = paths[1].is_dir() && !compared.metrics.files.is_empty();
        Ok(Verdicts { compared, bounds: bounds::of_files(&outputs, &criteria.rules, is_whole) })
    }

    pub fn of_slots(&self, tools: &Tools, case: &Case, labels: [&Label; 2]) -> Result<Verdicts> {
        for label in labels {
            CaseReport::unless_slot(case, label).map_err(|error| error.about(&case.id))?;
        }
        let held = LockedCase::open(tools, case, "diff")?;
        let open = |label| held.with_others(label, Runs::Any, |label| held.existing(label));
        let (baseline, new) = (open(labels[0])?, open(labels[1])?);
        let rules = self.rules(case.suite.rules.written(), &case.id)?.for_case(&case.id);
        let criteria = Criteria {
            rules: rules.converting(case.project.converter.clone()),
            ..Criteria::of(case, tools.blobs)
        };
        let compared = compare_runs(&Side::of_run(&baseline), &Side::of_run(&new), &criteria)?;
        Ok(Verdicts { compared, bounds: bounds::of_run(&new, &criteria.rules)? })
    }

    fn rules<'r>(&self, of_project: impl Iterator<Item = &'r Rule>, case: &str) -> Result<Rules> {
        let flags = (self.flags != Rule::default())
            .then(|| Rule { name: Some("the command line".into()), ..self.flags.clone() });
        let own = Vec::from_iter(flags.into_iter().chain(of_project.cloned()));
        let rules = Rules::new(&self.preset.behind(&own)).map_err(|error| Error::caused_by(&error))?;
        (self.admits)(&rules.for_case(case))?;
        Ok(rules)
    }
}

impl Verdicts {
    pub fn report(&self, name: &str) -> CaseReport {
        let mut files = self.compared.files.clone();
        bounds::add_breaches(&mut files, self.bounds.clone());
        CaseReport::compared(name, files)
    }
}

/// Of both sides as a whole. It is an error if nothing was compared, though all could be read.
pub fn status_of(report: &CaseReport) -> Result<Status> {
    let tally = Tally::of(&report.files);
    Ok(match report.status {
        Outcome::Error if tally.unreadable == 0 => return Err(Error::new(&report.message)),
        Outcome::Error => Status::Unreadable,
        Outcome::Failed => Status::Different,
        _ if tally.equivalent + tally.ignored + tally.added > 0 => Status::Equivalent,
        _ => Status::Identical,
    })
}
