//! A slot's native files: taking them in, and keeping their captured bytes safe from `extract`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use basemint_blobs::hash_file;
use basemint_config::client::RelPath;
use basemint_proto::BlobInfo;
use rayon::prelude::*;

use super::folder::Slot;
use crate::error::Result;
use crate::files;
use crate::owned::Owned;
use crate::project::{Case, Natives};
use crate::run::redact::{OUTPUT_DIR, Placeholders, Rewrite, rename};

impl Slot {
    /// Records what `execute` wrote as native files, beside those that are on record.
    pub fn capture(&mut self, case: &Case) -> Result<()> {
        let is_fresh =
            |name: &RelPath| case.is_native(name.as_str()) && !self.record.native.contains_key(name);
        // A link is stored as the file that it leads to, and must not dangle after a rename.
        for name in self.outputs()?.iter().filter(|name| is_fresh(name) && self.dir.join(name).is_symlink()) {
            let target = self.regular_file(name)?;
            self.dir.join(name).remove()?;
            files::copy_new(&target, &self.dir.join(name))?;
        }
        self.stabilise_names(case)?;
        let placeholders = self.placeholders(case)?;
        let names: Vec<_> = self.outputs()?.into_iter().filter(is_fresh).collect();
        let capture = |(nth, name): (usize, RelPath)| -> Result<_> {
            let path = self.regular_file(&name)?;
            let blob =
                self.redacted(&placeholders, nth, &name, &path)?.map_or_else(|| hash_file(&path), Ok)?;
            Ok((name, blob))
        };
        let fresh: Natives = names.into_par_iter().enumerate().map(capture).collect::<Result<_>>()?;
        self.record.native.extend(fresh);
        Ok(())
    }

    /// Applies today's placeholders and `redact` rules to native files that were captured under earlier ones.
    pub fn redact_again(&mut self, case: &Case) -> Result<()> {
        let placeholders = self.placeholders(case)?;
        let again = |(nth, (name, blob)): (usize, (&RelPath, &BlobInfo))| -> Result<_> {
            Ok((
                name.clone(),
                self.redacted(&placeholders, nth, name, &self.open_original(name))?.unwrap_or(*blob),
            ))
        };
        let natives = Vec::from_iter(&self.record.native);
        self.record.native = natives.into_par_iter().enumerate().map(again).collect::<Result<_>>()?;
        Ok(())
    }

    /// Keeps the redacted form of the file at `path`, if that differs. `nth` keeps parallel calls apart.
    fn redacted(
        &self,
        placeholders: &Placeholders,
        nth: usize,
        name: &RelPath,
        path: &Path,
    ) -> Result<Option<BlobInfo>> {
        let scratch = self.captured(&format!("redacting-{nth}"));
        scratch.remove()?;
        let Some(redacted) = placeholders.redactor(name.as_str()).file(path, &scratch)? else {
            return Ok(None);
        };
        let blob = hash_file(&redacted)?;
        redacted.move_to(&self.copy_of(&blob))?;
        scratch.remove()?;
        Ok(Some(blob))
    }

    /// As `original`, while the slot is open.
    pub fn open_original(&self, name: &RelPath) -> PathBuf {
        let copy = self.record.native.get(name).map(|blob| self.copy_of(blob)).filter(|copy| copy.exists());
        copy.unwrap_or_else(|| self.dir.join(name)).to_path_buf()
    }

    /// Looks for secrets in the native files of an open slot.
    pub fn find_leaks(&mut self) -> Result<()> {
        let files =
            Vec::from_iter(self.record.native.keys().map(|name| (name.clone(), self.open_original(name))));
        self.record.leaks = self.secrets.find(&files)?;
        Ok(())
    }

    /// Notes the files of an open slot as they are, so that a later change shows.
    pub fn note_files(&mut self, case: &Case) -> Result<()> {
        let note = |name: RelPath| -> Result<_> {
            let (path, native) = (self.dir.join(&name), self.record.native.get(&name));
            let digest = match native {
                Some(blob) if !self.copy_of(blob).exists() => Some(blob.digest),
                _ if !path.is_file() || native.is_none() && !case.is_native(name.as_str()) => None,
                _ => Some(hash_file(&path)?.digest),
            };
            Ok((name, digest))
        };
        self.record.on_disk = self.outputs()?.into_par_iter().map(note).collect::<Result<_>>()?;
        Ok(())
    }

    /// Applies the `rename` rules to the outputs that are not yet native files.
    pub fn stabilise_names(&self, case: &Case) -> Result<()> {
        if case.suite.rename.is_empty() {
            return Ok(());
        }
        let (settled, fresh): (Vec<_>, Vec<_>) =
            self.outputs()?.into_iter().partition(|name| self.record.native.contains_key(name));
        let written_in = self.record.folders.iter().filter(|(name, _)| name == OUTPUT_DIR);
        let folders = Vec::from_iter(written_in.map(|(_, folder)| folder.clone()));
        rename::stabilise(case, &self.dir, [&fresh, &settled], &folders, &self.captured("renaming"))
    }

    /// Fills an empty slot from verified blobs, with this machine's paths put back.
    pub fn fill(
        &mut self,
        case: &Case,
        natives: &Natives,
        locate: &(dyn Fn(&RelPath) -> PathBuf + Sync),
    ) -> Result<()> {
        let placeholders = self.placeholders(case)?;
        let place = |(name, blob): (&RelPath, &BlobInfo)| -> Result<_> {
            let source = locate(name);
            Ok(self.place(&placeholders, name, &source)?.then_some((*blob, source)))
        };
        let rewritten: Vec<_> = natives.par_iter().map(place).collect::<Result<_>>()?;
        for (blob, source) in rewritten.iter().flatten() {
            self.keep_copy(blob, source)?;
        }
        self.record.native = natives.clone();
        Ok(())
    }

    /// Writes a native file into the slot. Returns whether its bytes had to change for that.
    fn place(&self, placeholders: &Placeholders, name: &RelPath, source: &Path) -> Result<bool> {
        let path = self.dir.join(name);
        if let Some(paths) = placeholders.restore(name)
            && paths.rewrite_file(source, &path)?
        {
            return Ok(true);
        }
        files::copy_new(source, &path).map(|()| false)
    }

    /// Leaves only the native files in an open slot, as they were when they were captured.
    pub fn keep_natives_alone(&self, case: &Case) -> Result<()> {
        let placeholders = self.placeholders(case)?;
        for name in self.outputs()? {
            match self.record.native.get(&name) {
                Some(blob) if self.copy_of(blob).exists() => self.dir.join(&name).remove()?,
                Some(_) => {}
                None if case.is_committed(name.as_str()) => self.dir.join(&name).remove()?,
                None => self.set_aside(&name)?,
            }
        }
        for (name, blob) in self.record.native.iter().filter(|(_, blob)| self.copy_of(blob).exists()) {
            self.place(&placeholders, name, &self.copy_of(blob))?;
        }
        Ok(())
    }

    /// Runs `step`, which may change or remove native files, and keeps the captured bytes of those.
    pub fn guarding_natives<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<T> {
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
            self.copy_of(blob).remove()?;
        }
        result
    }

    fn copy_of(&self, blob: &BlobInfo) -> Owned {
        self.captured(&blob.digest.to_string())
    }

    fn keep_copy(&self, blob: &BlobInfo, source: &Path) -> Result<()> {
        // By way of another name, since a copy under the digest's is trusted to be whole.
        let partial = self.captured("copying");
        if !self.copy_of(blob).exists() {
            partial.remove()?;
            files::copy_new(source, &partial)?;
            partial.move_to(&self.copy_of(blob))?;
        }
        Ok(())
    }
}
