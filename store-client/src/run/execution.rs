//! One `execute`: readying its slot, having it run here or as a job, and collecting what it wrote.

use std::collections::BTreeMap;

use basemint_config::client::RelPath;

use super::command::{Step, Usage};
use super::fresh::note_run;
use super::inputs::WorkingCopy;
use super::locked_case::{Built, ExtractFrom, LockedCase};
use super::output_folder::Companion;
use super::queued::execute_as_job;
use super::redact::OUTPUT_DIR;
use super::slot::{Label, Pending, Slot, Sources, Span, programs_in, runs_of};
use super::staging::{Staging, stage};
use super::stored;
use crate::error::{Error, Result};
use crate::project::{catalog, is_reserved};
use crate::system::files::{self, shown};
use crate::system::owned::Owned;

/// What a verb asks to have executed.
#[derive(Clone, Copy)]
pub(super) struct Execution<'a> {
    pub label: &'a Label,
    pub from: ExtractFrom,
    pub member: Option<u64>,
    pub script: &'a str,
}

/// A slot with all in place for its command.
pub(super) struct Ready {
    pub slot: Slot,
    pub sources: Pending,
    pub copy: Option<WorkingCopy>,
    pub staging: Staging,
    /// Takes what it prints, which joins the outputs only at its end, since it may make their folder anew.
    printed: Option<Owned>,
}

impl LockedCase<'_> {
    /// Once, and for an ensemble as its first member.
    pub fn execute(&self, label: &Label, from: ExtractFrom) -> Result<Built> {
        let outcome = self.execute_as(label, from, None);
        note_run(self, label, &outcome);
        outcome
    }

    pub(super) fn execute_as(&self, label: &Label, from: ExtractFrom, member: Option<u64>) -> Result<Built> {
        let script = self.case.execute.ok_or_else(|| {
            Error::new("it has no `execute` command").hint("set `execute` for its suite in basemint.toml")
        })?;
        self.case.require_deck()?;
        self.case.tasks()?;
        stored::place_all(self.case, self.tools.blobs)?;
        let execution = Execution { label, from, member, script };
        if let Some(route) = self.tools.queueing.route(self.case)? {
            return execute_as_job(self, execution, &route);
        }
        let ready = self.prepare(execution)?;
        let usage = self.run_here(&ready.slot, &self.step_of(&ready, script));
        self.finish(ready, usage, None, from)
    }

    pub(super) fn prepare(&self, Execution { label, member, .. }: Execution) -> Result<Ready> {
        let earlier_runs = runs_of(self.case.project);
        let mut slot = self.begin(label, "execute", catalog::hash(self.case)?)?;
        slot.record.member = member;
        let sources = Sources::before_run(self.case, earlier_runs)?;
        let copy = self
            .case
            .inputs_dir()
            .map(|inputs| WorkingCopy::of(self.case, &inputs, Companion::Inputs.of(&slot.dir)));
        let copy = copy.transpose().inspect_err(|_| drop(slot.mark_crashed()))?;
        slot.record
            .folders
            .extend(copy.iter().map(|copy| (OUTPUT_DIR.into(), copy.dir.to_string_lossy().into_owned())));
        let mut ready = self.ready(slot, sources, copy);
        ready.printed.as_ref().map(Owned::remove).transpose()?;
        match stage(self, &mut ready.slot, &mut ready.staging) {
            Ok(()) => Ok(ready),
            Err(error) => Err(self.abandon(&ready, error)),
        }
    }

    /// With nothing staged yet.
    pub(super) fn ready(&self, slot: Slot, sources: Pending, copy: Option<WorkingCopy>) -> Ready {
        let staging =
            Staging::new(copy.as_ref().map_or(&slot.dir, |copy| &copy.dir).clone(), BTreeMap::new());
        let printed = self.case.suite.stdout.as_ref().map(|_| slot.work.join("stdout"));
        Ready { slot, sources, copy, staging, printed }
    }

    pub(super) fn step_of<'s>(&'s self, ready: &'s Ready, script: &'s str) -> Step<'s> {
        let step = self.step(&ready.slot, "execute", script);
        Step {
            dir: ready.copy.as_ref().map_or(step.dir, |copy| &copy.dir),
            stdout: ready.printed.as_deref(),
            ..step
        }
    }

    /// For a command that has ended. `span` says when it ran, if not just now.
    pub(super) fn finish(
        &self,
        ready: Ready,
        usage: Result<Usage>,
        span: Option<Span>,
        from: ExtractFrom,
    ) -> Result<Built> {
        let usage = usage.map_err(|error| self.abandon(&ready, error))?;
        self.collect(&ready).inspect_err(|_| drop(ready.slot.mark_crashed()))?;
        let Ready { mut slot, sources, .. } = ready;
        slot.record.sources = sources.after_run(self.case, span)?;
        slot.record.programs = Some(programs_in(self.case));
        (slot.cost.execute_seconds, slot.cost.peak_mb) = (Some(usage.seconds), Some(usage.peak_mb));
        self.require_outputs(&slot)?;
        slot.capture(self.case)?;
        self.extract(&mut slot, from)?;
        self.build(slot)
    }

    /// What a crashed run wrote is worth a look too.
    pub(super) fn abandon(&self, ready: &Ready, error: Error) -> Error {
        let _ = self.collect(ready);
        let _ = ready.slot.mark_crashed();
        error
    }

    /// Leaves all outputs in the slot, and nothing else.
    fn collect(&self, Ready { slot, copy, staging, printed, .. }: &Ready) -> Result<()> {
        let collected = match copy {
            None => staging.remove_untouched(),
            Some(copy) => {
                let collected = copy.collect(&slot.dir, staging, self.tools.keep);
                if self.tools.keep {
                    self.tools.printer.note(&format!("{}: kept {}", self.case.id, shown(&copy.dir)));
                } else {
                    copy.holder.remove()?;
                }
                collected
            }
        };
        let Some((name, printed)) = self.case.suite.stdout.as_ref().zip(printed.as_ref()) else {
            return collected;
        };
        let output = slot.dir.join(name);
        output
            .ancestors()
            .take_while(|folder| folder.starts_with(&slot.dir))
            .try_for_each(files::refuse_symlink)?;
        if output.exists() {
            let error = Error::new(format!("`execute` wrote {name}, which `stdout` is to hold"));
            return collected.and(Err(error.hint("give `stdout` another name")));
        }
        collected.and(printed.move_to(&output).map_err(Error::from))
    }

    fn require_outputs(&self, slot: &Slot) -> Result<()> {
        if let Some(entry) =
            files::list(&slot.dir)?.iter().find(|entry| is_reserved(&files::below_root(entry)))
        {
            let name = files::below_root(entry);
            return Err(Error::new(format!(
                "`execute` wrote {}, a name that a slot keeps for itself",
                name.display()
            ))
            .hint("make it choose another name"));
        }
        let is_silence = |name: &RelPath| {
            Some(name) == self.case.suite.stdout.as_ref()
                && fs_err::metadata(slot.dir.join(name)).is_ok_and(|file| file.len() == 0)
        };
        if slot.outputs()?.iter().all(is_silence) {
            return Err(
                Error::failed("`execute` wrote no outputs").hint(
                    "make it write into $BASEMINT_OUTPUT_DIR; or in basemint.toml, set `inputs` to the folder of its \
                     input files if it writes beside those, and `stdout` if it prints its results",
                )
            );
        }
        Ok(())
    }
}
