//! Several runs of one case, and how they differ.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use basemint_compare::volatile::{Machine, Proposal, Survey};
use basemint_compare::{FileReport, Input, Rules, Status};

use super::noise::Measurements;
use crate::error::{Error, Result};
use crate::project::{Case, MANIFEST, Project};
use crate::run::{Built, ExtractFrom, Label, LockedCase, Tools, adopt};
use crate::verdict::{CaseReport, Criteria, Outcome, Side, compare_runs, worst_first};

/// Runs that start this far apart print different clocks.
const TICK: Duration = Duration::from_millis(1050);

/// Where the runs come from.
pub struct Sources<'a> {
    pub slots: &'a [Label],
    pub folders: &'a [String],
    pub executions: usize,
}

impl Sources<'_> {
    fn labels(&self) -> Vec<Label> {
        (0..self.folders.len() + self.executions).map(Label::numbered).collect()
    }

    /// All runs but the last execution. The slots stay until they are [discarded](Self::discard).
    pub fn first_runs(&self, tools: &Tools, case: &Case) -> Result<Vec<Built>> {
        let (held, labels) = (LockedCase::open(tools, case, "calibrate")?, self.labels());
        let (of_folders, of_executions) = labels.split_at(self.folders.len());
        let given = self.slots.iter().map(|label| held.existing(label));
        let folders = self
            .folders
            .iter()
            .zip(of_folders)
            .map(|(folder, label)| adopt(&held, Path::new(&case.expand(folder)), label));
        let executed = of_executions.iter().take(self.executions.saturating_sub(1));
        given
            .chain(folders)
            .chain(executed.map(|label| held.execute(label, ExtractFrom::AllOutputs)))
            .collect()
    }

    /// Comes between the first runs of all cases and their last, so that a clock shows in any kind of file.
    pub fn wait_for_the_clock(&self) {
        if self.executions > 1 {
            std::thread::sleep(TICK);
        }
    }

    pub fn last_run(&self, tools: &Tools, case: &Case) -> Result<Option<Built>> {
        let Some(label) = self.labels().pop().filter(|_| self.executions > 0) else { return Ok(None) };
        LockedCase::open(tools, case, "calibrate")?.execute(&label, ExtractFrom::AllOutputs).map(Some)
    }

    pub fn discard(&self, tools: &Tools, case: &Case) -> Result<()> {
        let held = LockedCase::open(tools, case, "calibrate")?;
        self.labels().iter().try_for_each(|label| held.slots.discard(label))
    }
}

fn this_machine() -> Machine {
    let today = jiff::tz::Offset::UTC.to_datetime(jiff::Timestamp::now()).date();
    let days = [today.yesterday(), Ok(today), today.tomorrow()].into_iter().flatten();
    Machine {
        host: rustix::system::uname().nodename().to_string_lossy().into(),
        days: days
            .map(|day| {
                [day.year(), day.month().into(), day.day().into()].map(|field| field.unsigned_abs().into())
            })
            .collect(),
    }
}

pub fn survey_of(case: &Case, runs: &[Built]) -> Result<Survey> {
    let (mut survey, mut files, rules, machine) =
        (Survey::default(), BTreeMap::<_, Vec<_>>::new(), case.rules(), this_machine());
    for run in runs {
        run.slot
            .readable_outputs()?
            .into_iter()
            .for_each(|(name, path)| files.entry(name).or_default().push(path));
    }
    for (name, paths) in files {
        // The comparison names a file that counts and cannot be read.
        let _ =
            survey.add(&name, &Vec::from_iter(paths.iter().map(|path| Input::Path(path))), &rules, &machine);
    }
    Ok(survey)
}

/// What fails under `rules`, between every two runs.
fn differences(case: &Case, tools: &Tools, runs: &[Built], rules: Rules) -> Result<Measurements> {
    let (criteria, mut measured) =
        (Criteria { rules, ..Criteria::of(case, tools.blobs) }, Measurements::default());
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

/// The noise that `proposal` leaves: all of it, or only that of the quantities which still fail.
pub fn measure(
    tools: &Tools,
    case: &Case,
    runs: &[Built],
    proposal: &Proposal,
    only_failing: bool,
) -> Result<Measurements> {
    let rules = case.rules().followed_by(&proposal.rules()).map_err(|error| Error::caused_by(&error))?;
    let exact = rules.measuring().map_err(|error| Error::caused_by(&error))?;
    if !only_failing {
        return differences(case, tools, runs, exact);
    }
    let Measurements(mut failing) = differences(case, tools, runs, rules)?;
    if !failing.is_empty() {
        let Measurements(mut all) = differences(case, tools, runs, exact)?;
        failing
            .iter_mut()
            .for_each(|(quantity, noise)| all.remove(quantity).into_iter().for_each(|whole| *noise = whole));
    }
    Ok(Measurements(failing))
}

/// Globs of the cases that rules may apply to, which were tried on the `surveyed` alone. Empty if those are all.
pub fn scope(project: &Project, surveyed: &[&String]) -> Result<Vec<String>> {
    let stem = |id: &str| id.split('@').next().unwrap_or_default().to_owned();
    let stems = BTreeSet::from_iter(surveyed.iter().map(|id| stem(id)));
    let is_covered = |case: &Case| stems.contains(&stem(&case.id)) || !case.dir.join(MANIFEST).exists();
    let is_whole = project.cases()?.iter().all(is_covered);
    Ok(stems.iter().filter(|_| !is_whole).map(|id| globset::escape(id)).collect())
}
