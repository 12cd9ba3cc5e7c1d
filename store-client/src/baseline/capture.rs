//! A slot's native files: taking them in, and keeping their captured bytes safe from `extract`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use basemint_blobs::hash_file;
use basemint_config::client::RelPath;
use basemint_proto::BlobInfo;
use rayon::prelude::*;

use super::placeholders::Placeholders;
use super::slot::Slot;
use super::{Natives, rename};
use crate::error::{Error, Result};
use crate::files::{self, if_exists, shown};
use crate::project::Case;

impl Slot {
    /// Records what `execute` wrote as the native files.
    pub(super) fn capture(&mut self, case: &Case) -> Result<()> {
        let is_native = |name: &RelPath| case.is_native(name.as_str());
        // A link is stored as the file that it leads to, and must not dangle after a rename.
        for name in self.outputs()?.iter().filter(|name| is_native(name) && self.dir.join(name).is_symlink())
        {
            let target = self.regular_file(name)?;
            files::remove(&self.dir.join(name))?;
            files::copy_new(&target, &self.dir.join(name))?;
        }
        self.stabilise_names(case)?;
        let placeholders = Placeholders::new(case, self)?;
        let names: Vec<_> = self.outputs()?.into_iter().filter(is_native).collect();
        let capture = |(index, name): (usize, RelPath)| -> Result<_> {
            let (path, portable) = (self.regular_file(&name)?, self.captured(&index.to_string()));
            if !(case.suite.text_files.matches(name.as_str())
                && placeholders.hide.rewrite_file(&path, &portable)?)
            {
                return Ok((name, hash_file(&path)?));
            }
            let blob = hash_file(&portable)?;
            fs_err::rename(portable, self.copy_of(&blob))?;
            Ok((name, blob))
        };
        self.record.native = names.into_par_iter().enumerate().map(capture).collect::<Result<_>>()?;
        self.save_record()
    }

    /// Applies the `rename` rules to the outputs that are not yet native files.
    pub(super) fn stabilise_names(&self, case: &Case) -> Result<()> {
        if case.suite.rename.is_empty() {
            return Ok(());
        }
        let (settled, fresh): (Vec<_>, Vec<_>) =
            self.outputs()?.into_iter().partition(|name| self.record.native.contains_key(name));
        rename::stabilise(case, &self.dir, &fresh, &settled, &self.captured("renaming"))
    }

    /// Fills an empty slot from verified blobs, with this machine's paths put back.
    pub(super) fn fill(
        &mut self,
        case: &Case,
        natives: &Natives,
        locate: &(dyn Fn(&RelPath) -> PathBuf + Sync),
    ) -> Result<()> {
        let placeholders = Placeholders::new(case, self)?;
        let place = |(name, blob): (&RelPath, &BlobInfo)| -> Result<_> {
            let source = locate(name);
            Ok(self.place(case, &placeholders, name, &source)?.then_some((*blob, source)))
        };
        let rewritten: Vec<_> = natives.par_iter().map(place).collect::<Result<_>>()?;
        for (blob, source) in rewritten.iter().flatten() {
            self.keep_copy(blob, source)?;
        }
        self.record.native = natives.clone();
        self.save_record()
    }

    /// Writes a native file into the slot. Returns whether its bytes had to change for that.
    fn place(&self, case: &Case, placeholders: &Placeholders, name: &RelPath, source: &Path) -> Result<bool> {
        let path = self.dir.join(name);
        if case.suite.text_files.matches(name.as_str())
            && placeholders.restore(name).rewrite_file(source, &path)?
        {
            return Ok(true);
        }
        files::copy_new(source, &path).map(|()| false)
    }

    /// Leaves only the native files in an open slot, as they were when they were captured.
    pub(super) fn keep_natives_alone(&self, case: &Case) -> Result<()> {
        let placeholders = Placeholders::new(case, self)?;
        for name in self.outputs()? {
            match self.record.native.get(&name) {
                Some(blob) if self.copy_of(blob).exists() => files::remove(&self.dir.join(&name))?,
                Some(_) => {}
                None if case.is_committed(name.as_str()) => files::remove(&self.dir.join(&name))?,
                None => self.set_aside(&name)?,
            }
        }
        for (name, blob) in self.record.native.iter().filter(|(_, blob)| self.copy_of(blob).exists()) {
            self.place(case, &placeholders, name, &self.copy_of(blob))?;
        }
        Ok(())
    }

    /// Runs `step`, which may change or remove native files, and keeps the captured bytes of those.
    pub(super) fn guarding_natives<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
        let natives = &self.record.native;
        let exposed: Vec<_> = natives.iter().filter(|(_, blob)| !self.copy_of(blob).exists()).collect();
        for (name, blob) in &exposed {
            self.keep_copy(blob, &self.dir.join(name))?;
        }
        let result = step();
        let untouched =
            |name, blob| files::same_bytes(&self.dir.join(name), &self.copy_of(blob)).unwrap_or(false);
        let changed: BTreeSet<_> =
            exposed.par_iter().filter(|(name, blob)| !untouched(name, blob)).map(|(_, blob)| blob).collect();
        for (_, blob) in exposed.iter().filter(|(_, blob)| !changed.contains(blob)) {
            files::remove(&self.copy_of(blob))?;
        }
        result
    }

    /// Refuses a closed slot whose native files are not those of its record.
    pub(super) fn verify(&self) -> Result<()> {
        self.record.native.par_iter().try_for_each(|(name, blob)| {
            name.parents()
                .chain([name.as_str()])
                .try_for_each(|part| files::refuse_symlink(&self.dir.join(part)))?;
            if if_exists(hash_file(&self.original(name)))? == Some(*blob) {
                return Ok(());
            }
            Err(Error::new(format!(
                "{} has changed since the run that wrote it",
                shown(&self.dir.join(name))
            ))
            .hint("run the case again; or remove the slot's .source.json, to take its files as they are"))
        })
    }

    fn copy_of(&self, blob: &BlobInfo) -> PathBuf {
        self.captured(&blob.digest.to_string())
    }

    fn keep_copy(&self, blob: &BlobInfo, source: &Path) -> Result<()> {
        // By way of another name, since a copy under the digest's is trusted to be whole.
        let partial = self.captured("copying");
        if !self.copy_of(blob).exists() {
            files::remove(&partial)?;
            files::copy_new(source, &partial)?;
            fs_err::rename(partial, self.copy_of(blob))?;
        }
        Ok(())
    }
}
