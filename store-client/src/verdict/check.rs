//! `check` and `replay`: make a slot, and compare it with the baseline.

use basemint_compare::{Difference, Ensemble, FileReport, Finding, Status};
use basemint_config::client::Xfail;

use super::adoption::{Adoption, Source};
use super::case_report::{CaseReport, Outcome};
use super::compare::compare_runs;
use super::criteria::{Criteria, Layers, RunReport};
use super::losses::losses;
use super::rival::against_rival;
use super::side::Side;
use super::twin::Twins;
use super::{bounds, xfail};
use crate::error::{Error, Result};
use crate::project::{COST, Case, CommittedFiles, MANIFEST, Manifest, REGRESSION, catalog, integrity};
use crate::run::{Built, Cost, Costs, ExtractFrom, Label, LockedCase, Runs, Standing, Tools};
use crate::store::Trust;
use crate::system::ci::Job;
use crate::system::files;
use crate::terminal::abridged;

pub struct Checker<'a> {
    pub tools: &'a Tools<'a>,
    pub case: &'a Case<'a>,
    /// The case under the base branch's settings, which it must pass as well as its own.
    pub base: Option<&'a Case<'a>>,
    pub label: &'a Label,
    /// Where hints are read on another machine, which lacks the slot: the flags that they need there.
    pub flags_elsewhere: Option<&'a str>,
}

/// Where `check` gets the new outputs.
#[derive(Clone, Copy)]
pub enum Outputs<'a> {
    Execute,
    Slot,
    /// Their paths may hold `$BASEMINT_CASE_DIR`.
    Folders(&'a [String]),
}

pub struct Check<'a> {
    pub outputs: Outputs<'a>,
    pub committed_only: bool,
    /// Hold the outputs to their bounds, and to no baseline.
    pub bounds_only: bool,
    /// The command of another build to compare with, besides the baseline.
    pub rival: Option<&'a str>,
    /// Whose recorded cost the run is held to.
    pub runner: Option<&'a str>,
}

impl<'a> Checker<'a> {
    /// By the case's own settings.
    pub fn new(tools: &'a Tools<'a>, case: &'a Case<'a>, label: &'a Label) -> Self {
        Self { tools, case, base: None, label, flags_elsewhere: Job::current().in_ci.then_some("") }
    }

    /// It leaves a record of its verdict.
    pub fn check(&self, check: &Check) -> Result<CaseReport> {
        let result = self.check_now(check);
        let last = match &result {
            Ok(report) => report.as_last_check(self.label),
            Err(error) => CaseReport::of_error(&self.case.id, error.clone()).as_last_check(self.label),
        };
        // A part of a check cannot clear a failure of the whole.
        let is_whole = !check.bounds_only && !check.committed_only;
        let saved = last
            .filter(|last| is_whole || last.verdict == Standing::Failed)
            .map(|last| last.of_slot(self.case).save(self.case))
            .transpose();
        result.and_then(|report| saved.map(|_| report))
    }

    /// Judges the slot again, for a verb that holds the case to record it.
    pub fn of_slot(&self, held: &LockedCase) -> Result<(CaseReport, Built)> {
        let check = Check {
            outputs: Outputs::Slot,
            committed_only: false,
            bounds_only: false,
            rival: None,
            runner: None,
        };
        let manifest = held.manifest.as_ref();
        if manifest.is_none() && self.case.twin(None)?.is_none() {
            return Err(Error::new("it has no baseline"));
        }
        CaseReport::unless_slot(&Case { named: true, ..self.case.clone() }, self.label)?;
        let built =
            held.with_others(self.label, self.runs(&check, manifest)?, |label| held.existing(label))?;
        Ok((self.judge(&check, held, manifest, &Costs::default(), &built)?, built))
    }

    fn check_now(&self, check: &Check) -> Result<CaseReport> {
        let manifest = Manifest::load(self.case)?;
        if check.bounds_only && self.case.rules().bounds().is_empty() {
            return Err(Error::new("no rule gives it a `min` or a `max`, or sets `finite`")
                .hint("add one, or drop --bounds-only"));
        }
        if self.case.twin(manifest.as_ref())?.is_none()
            && manifest.is_none()
            && check.rival.is_none()
            && !check.bounds_only
        {
            return self.without_baseline();
        }
        if let Outputs::Slot = check.outputs
            && let Some(report) = CaseReport::unless_slot(self.case, self.label)?
        {
            // A batch job that never ran leaves its case's baseline unchecked.
            return Ok(CaseReport { status: Outcome::Error, ..report });
        }
        let runs = self.runs(check, manifest.as_ref())?;
        let held = LockedCase::open(self.tools, self.case, "check")?;
        let costs = Costs::load(self.case)?;
        let judge = |built: &Built| self.judge(check, &held, manifest.as_ref(), &costs, built);
        let built = match check.outputs {
            Outputs::Execute => held.execute_all(self.label, ExtractFrom::AllOutputs, runs)?,
            Outputs::Slot => held.with_others(self.label, runs, |label| held.as_it_is(label))?,
            Outputs::Folders(folders) => held.adopt_all(folders, self.label, runs)?,
        };
        let mut report = judge(&built)?;
        if matches!(check.outputs, Outputs::Slot) && !built.is_edited() {
            report.warnings.extend(built.staleness(self.case)?);
        }
        // What was extracted before the files were changed by hand can fail them, but cannot pass them.
        let is_outdated = matches!(check.outputs, Outputs::Slot) && built.is_edited();
        if is_outdated && self.case.suite.extract.is_some() && report.status < Outcome::Failed {
            return judge(&held.with_others(self.label, runs, |label| held.existing(label))?);
        }
        Ok(report)
    }

    /// Before any slow execution.
    fn runs(&self, check: &Check, manifest: Option<&Manifest>) -> Result<Runs> {
        let manifest = manifest.filter(|_| !check.bounds_only);
        manifest.map(|manifest| self.require_same_kind(manifest)).transpose()?;
        let Some(Ensemble { members, .. }) = self.case.ensemble else { return Ok(Runs::Any) };
        if check.rival.is_some() {
            return Err(Error::new(
                "--compare-to sets one run against another, and this case is an ensemble",
            )
            .hint("mint it from the other build, and then check this one"));
        }
        if check.committed_only {
            return Err(Error::new("an ensemble is judged by its members' figures, which git does not hold")
                .hint("drop --committed-only"));
        }
        let Some(manifest) = manifest else { return Ok(Runs::After(members)) };
        match CommittedFiles::on_disk(self.case, manifest)?.overview()?.members {
            stored if stored >= members => Ok(Runs::After(stored)),
            stored => {
                Err(Error::new(format!("its baseline has {stored} members, and `members` is {members}"))
                    .hint(format!("run {}", Adoption::of(self, Source::Run).advice())))
            }
        }
    }

    fn require_same_kind(&self, manifest: &Manifest) -> Result<()> {
        let cause = match (manifest.is_ensemble(), self.case.ensemble) {
            (true, None) => "its baseline is an ensemble, but it has no `ensemble` setting",
            (false, Some(_)) => "it has an `ensemble` setting, but its baseline is one run",
            _ => return Ok(()),
        };
        Err(Error::new(cause).hint(format!("run {}", self.case.command("mint --bump-version"))))
    }

    fn judge(
        &self,
        check: &Check,
        held: &LockedCase,
        manifest: Option<&Manifest>,
        recorded_costs: &Costs,
        built: &Built,
    ) -> Result<CaseReport> {
        if built.slot.record.replayed {
            return Err(Error::new("these files came from a replay, so they are the baseline's own").hint(
                format!("execute the case first, with {}", self.case.command(&self.label.after("run"))),
            ));
        }
        if check.bounds_only {
            return self.against_bounds(built);
        }
        let by_baseline = match self.case.twin(manifest)? {
            Some(twin) => {
                let layers = if check.committed_only { Layers::Committed } else { Layers::All };
                Some(Twins { layers, ..Twins::of(held, built, twin) }.compare(check.outputs, self.label)?)
            }
            None => manifest
                .map(|manifest| self.against_baseline(manifest, built, check.committed_only))
                .transpose()?,
        };
        let by_rival = check
            .rival
            .map(|script| against_rival(held, &Criteria::of(self.case, self.tools.blobs), script, built))
            .transpose()?;
        if by_baseline.is_none() {
            bounds::require(self.case, built)?;
        }
        let report = match (by_baseline, by_rival) {
            (Some(report), None) => Some(report),
            (by_baseline, by_rival) => {
                let steps = [("against the other build", by_rival), ("against the baseline", by_baseline)];
                CaseReport::of_steps(
                    steps.into_iter().filter_map(|(name, report)| Some((name, report?))).collect(),
                )
            }
        };
        let mut report = CaseReport { cost: built.cost(), ..report.expect("it has a baseline or a rival") };
        if let Some((cost, runner)) = report.cost.zip(check.runner) {
            self.judge_cost(&mut report, cost, recorded_costs.runners.get(runner), runner);
        }
        Ok(report)
    }

    fn against_bounds(&self, built: &Built) -> Result<CaseReport> {
        let report = CaseReport::compared(&self.case.id, bounds::of_run(built, &self.case.rules())?);
        Ok(CaseReport { message: format!("bounds only: {}", report.message), cost: built.cost(), ..report })
    }

    fn judge_cost(&self, report: &mut CaseReport, cost: Cost, recorded: Option<&Cost>, runner: &str) {
        let (limits, record) =
            (&self.base.unwrap_or(self.case).suite.cost, self.case.command("check --record-cost"));
        let Some(recorded) = recorded else {
            report.warnings.extend(limits.is_on().then(|| {
                format!("its cost was not compared, as {COST} has none for {runner}; `check --record-cost` records it")
            }));
            return;
        };
        report.cost_readings = cost.against(recorded, limits);
        let excesses = Vec::from_iter(
            report.cost_readings.iter().filter(|reading| reading.fails()).map(ToString::to_string),
        );
        if !excesses.is_empty() {
            report.status = report.status.max(Outcome::Failed);
            report.message = format!("it costs too much; {}", report.message);
            report.details.extend(excesses);
            report.hint.get_or_insert(format!("if the cost is intended, run {record}"));
        }
    }

    fn against_baseline(
        &self,
        manifest: &Manifest,
        built: &Built,
        committed_only: bool,
    ) -> Result<CaseReport> {
        let layers = if committed_only { Layers::Committed } else { Layers::All };
        let mut report = self.verdict(manifest, built, layers, Source::Run)?;
        if committed_only && !report.summary_only {
            report.message = format!("committed files only: {}", report.message);
        }
        if let (Outcome::Ok, Some(Xfail { reason, .. })) = (report.status, self.case.xfail) {
            report.warnings.push(format!("it passed, but is marked xfail ({reason}); remove the mark"));
        }
        let stale = catalog::mismatch(manifest.catalog_hash.as_deref(), self.case)?;
        report.warnings.extend(
            stale.map(|cause| format!("{cause} since the baseline was recorded, which the gate will refuse")),
        );
        Ok(report)
    }

    pub fn replay(&self) -> Result<CaseReport> {
        let Some(manifest) = Manifest::load(self.case)? else { return self.without_baseline() };
        self.case.twin(Some(&manifest))?;
        self.require_same_kind(&manifest)?;
        let (blobs, natives) = (self.tools.blobs, manifest.outputs());
        let are_lacking =
            || blobs.cache.lacking(natives.values().copied(), Trust::Hash).map(|lacking| !lacking.is_empty());
        if manifest.native.is_empty() && (natives.is_empty() || are_lacking()?) {
            return Err(Error::new("it has no native files in the store, so there is nothing to replay")
                .hint(format!("{} stores them", self.case.command("mint"))));
        }
        let held = LockedCase::open(self.tools, self.case, "replay")?;
        let built = held.replay(self.label, &manifest)?;
        self.verdict(&manifest, &built, Layers::Derived, Source::Replay)
    }

    fn mark_summary_only(&self, report: &mut CaseReport, manifest: &Manifest) {
        report.summary_only = true;
        report.message = format!("summary only: {}", report.message);
        let blind = report.files.iter().filter(|file| file.status.passes()).filter_map(|file| {
            let how = if file.compared { "only partly" } else { "not" };
            Some(format!("{} was {how} compared: {}", file.path, file.cause.as_ref()?))
        });
        report.warnings.extend(abridged(Vec::from_iter(blind).into_iter()));
        if report.status == Outcome::Error && manifest.committed.is_empty() {
            report.hint = Some(format!(
                "record a summary with {}",
                self.case.command("mint --bump-version --from-replay")
            ));
        } else if report.status == Outcome::Error && manifest.native.is_empty() {
            report.hint = Some(format!("store the files themselves with {}", self.case.command("mint")));
        }
    }

    fn without_baseline(&self) -> Result<CaseReport> {
        if let Some(twin) = &self.case.ties.same_as {
            return CaseReport::of_twin(self.case, twin);
        }
        // Without a manifest they cannot be compared, and a sweep must not take the case for a new one.
        if !files::list(&self.case.dir.join(REGRESSION))?.is_empty() {
            return Err(Error::new(format!("it has files in {REGRESSION}/, but no {MANIFEST}")).hint(
                format!(
                    "restore it, and see that git does not ignore it; to start anew, move {REGRESSION}/ away"
                ),
            ));
        }
        let verb = if self.case.committed().is_some() { "run" } else { "mint" };
        CaseReport::skipped_unless_named(self.case, "it has no baseline", verb)
    }

    /// The worse of those under the base's settings and its own.
    fn verdict(
        &self,
        manifest: &Manifest,
        built: &Built,
        layers: Layers,
        source: Source,
    ) -> Result<CaseReport> {
        let under = |settings| self.verdict_under(settings, manifest, built, layers, source);
        match self.base.map(under).transpose()? {
            Some(by_base) if by_base.status >= Outcome::Failed => Ok(by_base),
            _ => under(self.case),
        }
    }

    fn verdict_under(
        &self,
        settings: &Case,
        manifest: &Manifest,
        built: &Built,
        layers: Layers,
        source: Source,
    ) -> Result<CaseReport> {
        let drift = integrity::drift(self.case, manifest)?;
        let committed = CommittedFiles::on_disk(self.case, manifest)?;
        let criteria = Criteria::of(settings, self.tools.blobs).only(layers);
        let (baseline, new) = (Side::of_manifest(manifest, None).with(&committed), Side::of_run(built));
        let RunReport { mut files, by_summary, ensemble, .. } = compare_runs(&baseline, &new, &criteria)?;
        let is_out_of_bounds = bounds::add_breaches(&mut files, bounds::of_run(built, &criteria.rules)?);
        let mut report = CaseReport::compared(&self.case.id, files).resting_on(ensemble);
        if by_summary {
            self.mark_summary_only(&mut report, manifest);
        } else if report.files.iter().any(|file| file.status == Status::NotCompared) {
            report.hint = Some(format!(
                "store the baseline's files with {}, or bring them with `basemint bundle import`; \
                 --committed-only compares just what git holds",
                self.case.command("mint")
            ));
        }
        if !drift.is_empty() {
            report.status = report.status.max(Outcome::Failed);
            report.message =
                format!("the committed files were edited after they were recorded; {}", report.message);
            report.details = drift;
            report.hint =
                Some("restore it from git: a baseline changes only through `accept` or `mint`".into());
        } else if report.status == Outcome::Failed && !is_out_of_bounds {
            if let Some(known) = settings.xfail {
                let losses = losses(self.case, self.tools.blobs, manifest, built, usize::MAX)?;
                match xfail::shortfall(known, &report.files, &losses, [&baseline, &new], &criteria)? {
                    Some(shortfall) => report.details.push(shortfall),
                    None => {
                        let message = format!("{}; {}", known.reason, report.message);
                        return Ok(CaseReport { status: Outcome::Xfail, message, ..report });
                    }
                }
            }
            if !self.case.frozen {
                let (hint, adoption) = next_step(self.case, &report.files, Adoption::of(self, source));
                (report.hint, report.adoption) = (Some(hint), adoption);
            }
        }
        Ok(report)
    }
}

/// A new baseline would not cure a date or a timing.
fn next_step(case: &Case, files: &[FileReport], adoption: Adoption) -> (String, Option<Adoption>) {
    let mut failed = files.iter().filter(|file| !file.status.passes()).peekable();
    if failed.peek().is_some() && failed.all(FileReport::looks_volatile) {
        let calibrate = if case.execute.is_some() {
            "calibrate --write"
        } else {
            "calibrate --write --from-dir RUN --from-dir RUN"
        };
        let hint = format!(
            "only dates, hosts or timings seem to differ; `basemint {calibrate}` finds the rules that leave them out"
        );
        return (hint, None);
    }
    let is_by_chance = |finding: &Finding| match &finding.difference {
        Difference::Ensemble(shift) => shift.p_value > Some(1e-6),
        _ => false,
    };
    let mut findings = files.iter().flat_map(|file| &file.findings).peekable();
    let doubt = match findings.peek().is_some() && findings.all(is_by_chance) {
        true => "; if you take it for chance, raise `check`, since the same runs will fail again",
        false => "",
    };
    (format!("if the change is intended, run {}{doubt}", adoption.advice()), Some(adoption))
}
