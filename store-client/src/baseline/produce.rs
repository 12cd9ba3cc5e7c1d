//! Ways to a built slot: executing, materialising blobs, and rebuilding.

use std::path::{Path, PathBuf};

use basemint_config::client::RelPath;

use super::command::{self, Step};
use super::cost::Cost;
use super::inputs::WorkingCopy;
use super::meter::Usage;
use super::record::Record;
use super::slot::{Label, Slot, Slots, is_reserved};
use super::{Bundle, Manifest, Natives, catalog};
use crate::error::{Error, Result};
use crate::files::{self, shown};
use crate::project::{Case, REGRESSION};
use crate::report::Printer;
use crate::store::{Blobs, Trust};

/// What every verb works with.
pub struct Tools<'a> {
    pub printer: &'a Printer,
    pub blobs: &'a Blobs<'a>,
    /// Show commands' output as it comes, and keep no log.
    pub verbose: bool,
    /// Leave the copy of the inputs that `execute` ran in.
    pub keep: bool,
}

/// What `extract` gets to see.
#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    AllOutputs,
    /// As in a replay.
    NativesAlone,
}

pub struct Built {
    pub slot: Slot,
    pub bundle: Bundle,
}

impl Built {
    /// `None` unless this process executed it.
    pub fn cost(&self) -> Option<Cost> {
        self.slot.cost.execute_seconds.map(|_| self.slot.cost)
    }
}

/// One verb's hold on one case.
pub struct Workshop<'a> {
    pub tools: &'a Tools<'a>,
    pub case: &'a Case<'a>,
    pub slots: Slots,
    /// Read under the lock, so that no other process's promotion is overwritten unseen.
    pub manifest: Option<Manifest>,
    verb: &'static str,
}

impl<'a> Workshop<'a> {
    pub fn open(tools: &'a Tools<'a>, case: &'a Case<'a>, verb: &'static str) -> Result<Self> {
        files::refuse_symlink(&case.dir.join(REGRESSION))?;
        let slots = Slots::lock(case, tools.printer)?;
        Ok(Self { tools, case, slots, manifest: Manifest::load(case)?, verb })
    }

    /// The same hold, with other settings for the case.
    pub(super) fn for_case(&self, case: &'a Case<'a>) -> Self {
        Self { case, slots: self.slots.clone(), manifest: self.manifest.clone(), ..*self }
    }

    pub(super) fn record(&self, source: &'static str, catalog_hash: Option<String>) -> Record {
        let version = self.manifest.as_ref().map_or(1, |manifest| manifest.version);
        let replayed = source == "materialise";
        Record { verb: self.verb, source, version, catalog_hash, replayed, native: Natives::new() }
    }

    pub fn execute(&self, label: &Label, sight: Sight) -> Result<Built> {
        let script = self.case.execute.ok_or_else(|| {
            Error::new("it has no `execute` command").hint("set `execute` for its suite in basemint.toml")
        })?;
        let mut slot = self.slots.begin(label, self.record("execute", catalog::hash(self.case)?))?;
        let usage = self.run_on_inputs(&mut slot, script)?;
        (slot.cost.execute_seconds, slot.cost.peak_mb) = (Some(usage.seconds), Some(usage.peak_mb));
        if let Some(entry) =
            files::list(&slot.dir)?.iter().find(|entry| is_reserved(&files::below_root(entry)))
        {
            let name = files::below_root(entry);
            let warning = format!(
                "{}: `execute` wrote {}, which is left out: a slot keeps that name for itself",
                self.case.id,
                name.display()
            );
            self.tools.printer.warn(&warning);
        }
        if slot.outputs()?.is_empty() {
            return Err(
                Error::failed("`execute` wrote no outputs").hint("make it write into $BASEMINT_OUTPUT_DIR")
            );
        }
        slot.capture(self.case)?;
        self.extract(slot, sight)
    }

    fn run_on_inputs(&self, slot: &mut Slot, script: &str) -> Result<Usage> {
        let Some(inputs) = self.case.inputs_dir() else {
            return self.run(slot, "execute", script, &self.case.project.dir);
        };
        let copy = WorkingCopy::of(&inputs, self.slots.scratch(&format!("{}.inputs", slot.label)))?;
        slot.written_in = Some(copy.dir.clone());
        let usage = self.run(slot, "execute", script, &copy.dir);
        // What a crashed run wrote is worth a look too.
        let collected = copy.collect(&slot.dir, self.tools.keep);
        if self.tools.keep {
            self.tools.printer.note(&format!("{}: kept {}", self.case.id, shown(&copy.dir)));
        } else {
            files::remove(&copy.dir)?;
        }
        usage.and_then(|usage| collected.map(|()| usage))
    }

    /// From the native files that `manifest` names.
    pub fn replay(&self, label: &Label, manifest: &Manifest) -> Result<Built> {
        let blobs = self.tools.blobs;
        blobs.fetch_natives(&[(&self.case.id, &manifest.native)], Trust::Hash)?.refuse()?;
        let cached = |name: &RelPath| blobs.cache.path_of(&manifest.native[name].digest);
        self.materialise(label, &manifest.native, manifest.catalog_hash.clone(), &cached)
    }

    pub fn materialise(
        &self,
        label: &Label,
        natives: &Natives,
        catalog_hash: Option<String>,
        locate: &(dyn Fn(&RelPath) -> PathBuf + Sync),
    ) -> Result<Built> {
        let mut slot = self.slots.begin(label, self.record("materialise", catalog_hash))?;
        slot.fill(self.case, natives, locate)?;
        self.extract(slot, Sight::AllOutputs)
    }

    pub fn rebuild(&self, label: &Label) -> Result<Built> {
        let (mut slot, recorded) = self.slots.reopen(self.case, label)?;
        if recorded {
            slot.verify()?;
            slot.record = Record {
                native: slot.record.native,
                replayed: slot.record.replayed,
                ..self.record("rebuild", slot.record.catalog_hash)
            };
            slot.open()?;
        } else if slot.outputs()?.is_empty() {
            return Err(Error::failed(format!("{} holds no outputs", shown(&slot.dir))));
        } else {
            slot.record = self.record("rebuild", catalog::hash(self.case)?);
            slot.open_unrecorded(|slot| slot.capture(self.case))?;
        }
        self.extract(slot, Sight::NativesAlone)
    }

    /// A slot as its last build left it. No command runs.
    pub fn existing(&self, label: &Label) -> Result<Built> {
        let (slot, recorded) = self.slots.reopen(self.case, label)?;
        let rebuild = format!("run {} first", self.case.command(&slot.label.after("build")));
        let folder = slot.dir.join(REGRESSION);
        if !recorded || !folder.is_dir() {
            return Err(Error::new(format!("the slot `{label}` has no finished bundle")).hint(rebuild));
        }
        slot.verify()?;
        let bundle = Bundle::derive(self.case, &slot)?;
        for (name, file) in &bundle.files {
            if files::if_exists(fs_err::read(folder.join(name)))?.as_ref() != Some(&file.bytes) {
                return Err(Error::new(format!(
                    "{name}, or the settings, changed after the slot `{label}` was built"
                ))
                .hint(rebuild));
            }
        }
        Ok(Built { slot, bundle })
    }

    /// Takes an open slot whose native files are recorded, and closes it whatever happens.
    pub(super) fn extract(&self, mut slot: Slot, sight: Sight) -> Result<Built> {
        let folder = slot.dir.join(REGRESSION);
        let mut usage = None;
        let mut derive = || {
            files::remove(&folder)?;
            if sight == Sight::NativesAlone {
                slot.keep_natives_alone(self.case)?;
            }
            if let Some(script) = &self.case.suite.extract {
                usage = Some(
                    slot.guarding_natives(|| self.run(&slot, "extract", script, &self.case.project.dir))?,
                );
                slot.stabilise_names(self.case)?;
            }
            Ok(())
        };
        let extracted: Result<()> = derive();
        files::remove(&folder)?;
        slot.close()?;
        extracted?;
        if let Some(usage) = usage {
            slot.cost.extract_seconds = Some(usage.seconds);
            slot.cost.peak_mb = slot.cost.peak_mb.map(|peak| peak.max(usage.peak_mb));
        }
        let bundle = Bundle::derive(self.case, &slot)?;
        bundle.write(&folder)?;
        if slot.record.source != "materialise" {
            bundle
                .warnings
                .iter()
                .for_each(|warning| self.tools.printer.warn(&format!("{}: {warning}", self.case.id)));
        }
        Ok(Built { slot, bundle })
    }

    fn run(&self, slot: &Slot, name: &str, script: &str, dir: &Path) -> Result<Usage> {
        let _busy = self.tools.printer.busy(&format!("{}: {name}", self.case.id));
        let log = (!self.tools.verbose).then_some(slot.log.as_path());
        command::run(
            self.case,
            &Step { name, script, dir, slot: &slot.dir, log, scratch: &self.slots.scratch("usage") },
        )
    }

    /// Refuses to make a baseline of outputs that came from other inputs than today's.
    pub fn require_current(&self, slot: &Slot) -> Result<()> {
        match catalog::mismatch(slot.record.catalog_hash.as_deref(), self.case)? {
            Some(cause) => Err(Error::new(format!("{cause} since these outputs were made")).hint(format!(
                "execute the case again, with {} or {}",
                self.case.command("run"),
                self.case.command("mint")
            ))),
            None => Ok(()),
        }
    }
}
