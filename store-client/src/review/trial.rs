//! Builds and runs one case at another commit, and judges it by today's rules.

use std::collections::BTreeMap;

use crate::error::{Error, Result};
use crate::git::Worktree;
use crate::project::{Case, CommittedFiles, Manifest, Project, integrity, select_one};
use crate::run::command::Step;
use crate::run::{Built, ExtractFrom, Label, LockedCase, Tools};
use crate::system::os;
use crate::verdict::{CaseReport, Criteria, Outcome, Side, compare_runs};

/// What every commit is held to.
pub struct Baseline {
    manifest: Manifest,
    committed: CommittedFiles,
}

impl Baseline {
    pub fn of(case: &Case) -> Result<Option<Self>> {
        let Some(manifest) = Manifest::load(case)? else { return Ok(None) };
        if !integrity::drift(case, &manifest)?.is_empty() {
            return Err(Error::new("its committed files were edited after they were recorded")
                .hint("restore it from git"));
        }
        Ok(Some(Self { committed: CommittedFiles::on_disk(case, &manifest)?, manifest }))
    }
}

pub struct Trial<'a> {
    pub tools: &'a Tools<'a>,
    /// As the user's checkout has it.
    pub case: &'a Case<'a>,
    pub worktree: &'a Worktree<'a>,
    pub build: Option<&'a str>,
    /// The store, for the inputs that a run fetches.
    pub store: Option<String>,
}

/// A run that a commit gave. It lasts until the next.
pub struct Run {
    built: Built,
    /// The baseline that the commit itself has.
    pub recorded: Option<Baseline>,
}

impl Trial<'_> {
    /// Of the commit that is checked out. That says how the case is executed, since the cause may lie there.
    pub fn run(&self) -> Result<Run> {
        let file = self.worktree.own(&self.case.project.file)?;
        let load =
            || Project::find(Some(&file)).ok().flatten().filter(|project| self.case_in(project).is_ok());
        let project = match load() {
            Some(project) => project,
            None => {
                // The commit is older than the case.
                file.ancestors()
                    .take_while(|folder| folder.starts_with(&self.worktree.scratch))
                    .try_for_each(crate::system::files::refuse_symlink)?;
                file.replace(&fs_err::read(&self.case.project.file)?)?;
                load().ok_or_else(|| Error::new("it does not have the case"))?
            }
        };
        let theirs = self.case_in(&project)?;
        let recorded = Baseline::of(&theirs).ok().flatten();
        self.build.map(|script| self.command("--build", script, &project)).transpose()?;

        let label = Label::own(Label::DEFAULT);
        let (program, file) = (os::program_path()?, file.to_string_lossy());
        let program = program.to_string_lossy();
        let store = self.store.iter().flat_map(|store| ["--store", store]);
        let words = [&*program, "run", "--config", &file].into_iter().chain(store).chain(["--", &theirs.id]);
        let ran = self.command("basemint run", &shlex::try_join(words).unwrap_or_default(), &project);

        // `run` may also fail to record a first baseline, so only the slot can tell.
        let moved = Case { dir: theirs.dir.clone(), ..self.case.clone() };
        let held = LockedCase::open(self.tools, &moved, "bisect")?;
        let is_whole = held.slots.as_recorded(&theirs, &label).is_ok_and(|slot| slot.is_some());
        if let (Err(error), false) = (ran, is_whole) {
            return Err(as_told(error));
        }
        Ok(Run { built: held.rebuild(&label, ExtractFrom::RestoredOutputs)?, recorded })
    }

    fn case_in<'p>(&self, project: &'p Project) -> Result<Case<'p>> {
        select_one(project.cases()?, &self.case.id)
    }

    fn command(&self, name: &str, script: &str, project: &Project) -> Result<()> {
        let (work, checkout) = (self.worktree.scratch.join(".work"), self.case.project.dir.to_string_lossy());
        work.remove()?;
        fs_err::create_dir(&work)?;
        let plain = Case {
            project,
            env: BTreeMap::from([("BASEMINT_CHECKOUT", &*checkout)]),
            timeout: None,
            ..self.case.clone()
        };
        let log = work.join("log");
        let step = Step {
            case: &plain,
            name,
            script,
            dir: &project.dir,
            slot: &work,
            work: &work,
            log: &log,
            is_shown: self.tools.verbose,
            stdout: None,
            member: None,
        };
        step.run().map(drop).map_err(|error| Error { details: error.details, ..Error::new(error.message) })
    }

    /// An error if some of it could not be compared.
    pub fn judge(&self, run: &Run, baseline: &Baseline) -> Result<CaseReport> {
        let old = Side::of_manifest(&baseline.manifest, None).with(&baseline.committed);
        let compared =
            compare_runs(&old, &Side::of_run(&run.built), &Criteria::of(self.case, self.tools.blobs))?;
        let report = CaseReport {
            summary_only: compared.by_summary,
            ..CaseReport::compared(&self.case.id, compared.files)
        };
        match report.status {
            Outcome::Error => Err(Error { details: report.explanation(3), ..Error::new(report.message) }),
            _ => Ok(report),
        }
    }
}

/// The error that `basemint run` printed, without its hint, whose paths will be gone.
fn as_told(error: Error) -> Error {
    let cause = error.details.iter().find_map(|line| line.strip_prefix("error: "));
    let details =
        error.details.iter().filter_map(|line| line.strip_prefix("  | ")).map(str::to_owned).collect();
    cause.map(|cause| Error { details, ..Error::new(cause) }).unwrap_or(error)
}
