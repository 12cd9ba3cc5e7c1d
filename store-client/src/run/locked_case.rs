//! Ways to a built slot: materialising blobs, and rebuilding. Executing is in `execution.rs`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use basemint_config::client::RelPath;

use super::adopt::copy_of;
use super::command::queue::Queueing;
use super::command::{Step, Usage};
use super::committed::committed_of;
use super::cost::Cost;
use super::fresh::{Errand, FreshRuns};
use super::redact::placeholders;
use super::slot::{Label, Record, Slot, Slots, Sources, changed_between, runs_of};
use super::unused::Unused;
use crate::error::{Error, Result};
use crate::project::{Case, CommittedFiles, HIDDEN_REGRESSION, Manifest, Natives, REGRESSION, promotion};
use crate::store::{Blobs, Trust};
use crate::system::files;
use crate::terminal::Printer;

/// What every verb works with.
pub struct Tools<'a> {
    pub printer: &'a Printer,
    pub blobs: &'a Blobs<'a>,
    /// Show commands' output as it comes, and keep no log.
    pub verbose: bool,
    /// Leave the copy of the inputs that `execute` ran in.
    pub keep: bool,
    /// Sees each run of a sweep over all cases.
    pub unused: Option<&'a Unused>,
    /// How many members of an ensemble run at once, if not one for each core.
    pub jobs: Option<NonZeroUsize>,
    pub fresh: &'a FreshRuns,
    /// Take a needed case's run from its slot, where this process has made none.
    pub reuse_needed: bool,
    pub queueing: Queueing,
}

/// What `extract` gets to see.
#[derive(Clone, Copy, PartialEq)]
pub enum ExtractFrom {
    AllOutputs,
    /// The same, in a slot that an earlier `extract` may have changed.
    RestoredOutputs,
    /// As in a replay.
    NativesAlone,
}

/// Where the copy of a slot gets the files that `extract` wrote. One that was changed by hand always stays so.
#[derive(Clone, Copy, PartialEq)]
pub enum Extracted {
    Again,
    AsOnDisk,
}

pub struct Built {
    pub slot: Slot,
    pub committed: CommittedFiles,
    /// An ensemble's runs after the first.
    pub others: Vec<Slot>,
    /// This very process executed it, or what was left of it to do.
    pub is_of_this_process: bool,
}

impl Built {
    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        [&self.slot].into_iter().chain(&self.others)
    }

    pub fn is_edited(&self) -> bool {
        self.slots().any(|slot| slot.edited.is_some())
    }

    /// A source that was changed among the runs that this process executed.
    pub fn edited_meanwhile(&self, case: &Case) -> Result<Option<String>> {
        let executed = self.slots().filter(|slot| slot.cost.execute_seconds.is_some());
        let spans = Vec::from_iter(executed.filter_map(|slot| slot.record.sources.span()));
        if spans.len() > 1 { changed_between(case, &spans) } else { Ok(None) }
    }

    /// Why a slot no longer shows what the case's sources give, if one does not.
    pub fn staleness(&self, case: &Case) -> Result<Option<String>> {
        let of_slot = |slot: &Slot| {
            let change = slot.record.change(case, runs_of(case.project))?;
            Ok(change.map(|change| format!("the slot `{}` is stale: {change} since its run", slot.label)))
        };
        self.slots().map(of_slot).find_map(Result::transpose).transpose()
    }

    /// `None` unless this process executed it.
    pub fn cost(&self) -> Option<Cost> {
        self.slot.cost.execute_seconds.map(|_| self.slot.cost)
    }
}

/// One verb's hold on one case.
pub struct LockedCase<'a> {
    pub tools: &'a Tools<'a>,
    pub case: &'a Case<'a>,
    pub slots: Slots,
    /// Read under the lock, so that no other process's promotion is overwritten unseen.
    pub manifest: Option<Manifest>,
    verb: &'static str,
    pub(super) errand: Option<Errand>,
}

/// For every verb, before it reads a baseline.
pub fn recover_all(cases: &[Case], printer: &Printer) -> Result<()> {
    for case in cases.iter().filter(|case| promotion::was_cut_off(case)) {
        let _held = Slots::lock(case, printer)?;
        promotion::recover(case, printer).map_err(|error| error.about(&case.id))?;
    }
    Ok(())
}

impl<'a> LockedCase<'a> {
    pub fn open(tools: &'a Tools<'a>, case: &'a Case<'a>, verb: &'static str) -> Result<Self> {
        files::refuse_symlink(&case.dir.join(REGRESSION))?;
        let slots = Slots::lock(case, tools.printer)?;
        promotion::recover(case, tools.printer)?;
        Ok(Self { tools, case, slots, manifest: Manifest::load(case)?, verb, errand: None })
    }

    /// The manifest that a promotion starts from.
    pub fn next_manifest(&self) -> Manifest {
        self.manifest.clone().unwrap_or_else(|| Manifest::new(self.case.suite.manifest_schema))
    }

    pub fn require_own_committed(&self) -> Result<()> {
        promotion::require_own_committed(self.case, &self.next_manifest())
    }

    /// Returns whether anything changed.
    pub fn promote(&self, next: &Manifest, committed: Option<&CommittedFiles>) -> Result<bool> {
        promotion::promote(self.case, self.manifest.as_ref(), next, committed)
    }

    /// The same hold, with other settings for the case.
    pub fn for_case(&self, case: &'a Case<'a>) -> Self {
        Self {
            case,
            slots: self.slots.clone(),
            manifest: self.manifest.clone(),
            errand: self.errand.clone(),
            ..*self
        }
    }

    /// An empty slot, for files of this `source`.
    pub fn begin(&self, label: &Label, source: &str, catalog_hash: Option<String>) -> Result<Slot> {
        let mut slot = self.slots.begin(
            label,
            Record {
                catalog_hash,
                sources: Sources::Elsewhere,
                committed: Some(BTreeSet::new()),
                ..Record::default()
            },
        )?;
        slot.record.folders = placeholders::folders(self.case, Some(&slot.dir));
        self.sign(&mut slot.record, source);
        Ok(slot)
    }

    pub(super) fn sign(&self, record: &mut Record, source: &str) {
        (record.verb, record.source) = (self.verb.into(), source.into());
        record.version = self.manifest.as_ref().map_or(1, |manifest| manifest.version);
    }

    /// From the native files that `manifest` names.
    pub fn replay(&self, label: &Label, manifest: &Manifest) -> Result<Built> {
        let blobs = self.tools.blobs;
        let natives = manifest.outputs();
        blobs.fetch_natives(&[(&self.case.id, natives)], Trust::Hash)?.refuse()?;
        let cached = |name: &RelPath| blobs.cache.path_of(&natives[name].digest);
        self.materialise(label, natives, manifest.catalog_hash.clone(), &cached)
    }

    pub fn materialise(
        &self,
        label: &Label,
        natives: &Natives,
        catalog_hash: Option<String>,
        locate: &(dyn Fn(&RelPath) -> PathBuf + Sync),
    ) -> Result<Built> {
        let mut slot = self.begin(label, "materialise", catalog_hash)?;
        (slot.record.replayed, slot.record.sources) = (true, Sources::replay_of(natives));
        slot.fill(self.case, natives, locate)?;
        let redacts = self.redacts(&slot);
        if redacts {
            slot.redact_again(self.case)?;
        }
        self.extract(&mut slot, if redacts { ExtractFrom::NativesAlone } else { ExtractFrom::AllOutputs })?;
        self.build(slot)
    }

    /// A replay shows the baseline as it was stored, unless it is to become the next one.
    fn redacts(&self, slot: &Slot) -> bool {
        !slot.record.replayed || self.verb == "mint"
    }

    /// Extracts again from a slot's native files.
    pub fn rebuild(&self, label: &Label, from: ExtractFrom) -> Result<Built> {
        let Some(mut slot) = self.slots.as_recorded(self.case, label)? else {
            return copy_of(self, label, Extracted::Again);
        };
        self.reopen(&mut slot)?;
        self.sign(&mut slot.record, "rebuild");
        self.extract(&mut slot, from)?;
        self.build(slot)
    }

    /// A slot as its files are now. `extract` runs only if they were changed or put there by hand.
    pub fn existing(&self, label: &Label) -> Result<Built> {
        self.found(label, Extracted::Again)
    }

    /// As `existing`, but what `extract` once wrote there is taken as it is.
    pub fn as_it_is(&self, label: &Label) -> Result<Built> {
        self.found(label, Extracted::AsOnDisk)
    }

    fn found(&self, label: &Label, extracted: Extracted) -> Result<Built> {
        let Some(mut slot) = self.slots.as_recorded(self.case, label)? else {
            return copy_of(self, label, extracted);
        };
        if self.case.suite.extract.is_some() && slot.record.committed.as_ref().is_some_and(BTreeSet::is_empty)
        {
            return Err(Error::new(format!("the slot `{label}` has no finished committed files"))
                .hint(format!("run {} first", self.case.command(&label.after("build")))));
        }
        self.reopen(&mut slot)?;
        slot.find_leaks()?;
        slot.close()?;
        self.build(slot)
    }

    fn reopen(&self, slot: &mut Slot) -> Result<()> {
        for leak in &slot.record.leaks {
            slot.secrets.recall(leak, &slot.original(&leak.file))?;
        }
        slot.open()?;
        if self.redacts(slot) { slot.redact_again(self.case) } else { Ok(()) }
    }

    /// Takes an open slot whose native files are captured, and closes it whatever happens.
    pub fn extract(&self, slot: &mut Slot, from: ExtractFrom) -> Result<()> {
        slot.remove_committed()?;
        slot.forget_extracted()?;
        slot.find_leaks()?;
        slot.note_files(self.case)?;
        let Some(script) = &self.case.suite.extract else { return slot.close() };
        slot.save_record()?;
        let mut extract = || -> Result<Usage> {
            if from != ExtractFrom::AllOutputs {
                slot.restore_natives(self.case, from == ExtractFrom::NativesAlone)?;
            }
            let (usage, changed) =
                slot.guarding_natives(|| self.run_here(slot, &self.step(slot, "extract", script)))?;
            slot.stabilise_names(self.case)?;
            slot.capture_extracted(self.case, &changed)?;
            slot.find_leaks().map(|()| usage)
        };
        let usage = extract();
        files::refuse_symlink(&slot.dir)?;
        slot.bring_back()?;
        slot.note_files(self.case)?;
        slot.close()?;
        let usage = usage?;
        slot.cost.extract_seconds = Some(usage.seconds);
        slot.cost.peak_mb = slot.cost.peak_mb.map(|peak| peak.max(usage.peak_mb));
        Ok(())
    }

    /// Gives a closed slot its committed files.
    pub fn build(&self, mut slot: Slot) -> Result<Built> {
        let committed = committed_of(self.case, &slot)?;
        slot.remove_committed()?;
        let folder =
            if slot.dir.join(REGRESSION).symlink_metadata().is_ok() { HIDDEN_REGRESSION } else { REGRESSION };
        let names = committed.files.keys().map(|name| RelPath::try_from(format!("{folder}/{name}")));
        let names: BTreeSet<_> = names.collect::<Result<_, _>>()?;
        let files =
            Vec::from_iter(names.iter().map(|name| (name.clone(), slot.dir.join(name).to_path_buf())));
        // On record first, so that a file that is half written is not taken for an output.
        slot.record.committed = Some(names);
        slot.save_record()?;
        committed.write(&slot.dir.join(folder))?;
        let leaks = slot.secrets.find(&files)?;
        if !leaks.is_empty() {
            slot.record.leaks.extend(leaks);
            slot.save_record()?;
        }
        if !slot.record.replayed && !slot.label.is_of_member() {
            self.tools.unused.map(|unused| unused.see(self.case, &slot)).transpose()?;
            committed
                .warnings
                .iter()
                .for_each(|warning| self.tools.printer.warn(&format!("{}: {warning}", self.case.id)));
        }
        Ok(Built {
            is_of_this_process: slot.cost.execute_seconds.is_some(),
            slot,
            committed,
            others: Vec::new(),
        })
    }

    /// A command of the case, for `slot`.
    pub(super) fn step<'s>(&'s self, slot: &'s Slot, name: &'s str, script: &'s str) -> Step<'s> {
        Step {
            case: self.case,
            name,
            script,
            dir: &self.case.project.dir,
            slot: &slot.dir,
            work: &slot.work,
            log: &slot.log,
            is_shown: self.tools.verbose,
            stdout: None,
            member: self.case.ensemble.map(|_| slot.record.member.unwrap_or(1)),
        }
    }

    pub(super) fn run_here(&self, slot: &Slot, step: &Step) -> Result<Usage> {
        let whose = slot.record.member.map(|number| format!(", member {number}")).unwrap_or_default();
        let _busy = self.tools.printer.busy(&format!("{}: {}{whose}", self.case.id, step.name));
        let usage = step.run();
        // The command may have made its folder anew.
        let vouched = slot.work.vouch_for(&slot.dir);
        usage.and_then(|usage| Ok(vouched.map(|()| usage)?))
    }
}
