//! A slot's native files: taking them in, and keeping their captured bytes safe from `extract`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use basemint_blobs::hash_file;
use basemint_config::client::RelPath;
use basemint_proto::BlobInfo;
use rayon::prelude::*;

use super::folder::Slot;
use crate::error::Result;
use crate::project::{Case, MEMBERS, Natives, extracted, is_extracted, output_name};
use crate::run::redact::{OUTPUT_DIR, Placeholders, Rewrite, rename};
use crate::system::files;
use crate::system::owned::Owned;

impl Slot {
    /// Records what `execute` wrote as native files, beside those that are on record.
    pub fn capture(&mut self, case: &Case) -> Result<()> {
        self.drop_stored(case)?;
        let is_fresh =
            |name: &RelPath| case.is_native(name.as_str()) && !self.record.native.contains_key(name);
        // A link is stored as the file that it leads to, and must not dangle after a rename.
        for name in self.outputs()?.iter().filter(|name| is_fresh(name) && self.dir.join(name).is_symlink()) {
            let target = self.regular_file(name)?;
            self.dir.join(name).remove()?;
            files::copy_new(&target, &self.dir.join(name))?;
        }
        self.stabilise_names(case)?;
        let names = self.outputs()?.into_iter().filter(is_fresh).collect();
        self.take_in(case, names)
    }

    /// Records what `extract` wrote and git does not get. `changed` are the native files that it wrote over.
    pub fn capture_extracted(&mut self, case: &Case, changed: &BTreeSet<RelPath>) -> Result<()> {
        let mut names = Vec::new();
        for name in self.outputs()? {
            let native = extracted(&name)?;
            let is_new = !self.record.native.contains_key(&name) || changed.contains(&name);
            names.extend(
                (is_new && case.is_native(native.as_str()) || self.record.native.contains_key(&native))
                    .then_some(native),
            );
        }
        self.record.native.retain(|name, _| !is_extracted(name));
        self.take_in(case, names)
    }

    fn take_in(&mut self, case: &Case, names: Vec<RelPath>) -> Result<()> {
        let placeholders = self.placeholders(case);
        let capture = |(nth, name): (usize, RelPath)| -> Result<_> {
            let path = self.regular_file(&output_name(name.as_str()).to_owned().try_into()?)?;
            let blob =
                self.redacted(&placeholders, nth, &name, &path)?.map_or_else(|| hash_file(&path), Ok)?;
            Ok((name, blob))
        };
        let fresh: Natives = names.into_par_iter().enumerate().map(capture).collect::<Result<_>>()?;
        self.record.native.extend(fresh);
        Ok(())
    }

    /// Applies today's `native`, placeholders and `redact` rules to native files that were captured under earlier ones.
    pub fn redact_again(&mut self, case: &Case) -> Result<()> {
        self.record.native.retain(|name, _| case.is_native(name.as_str()));
        let placeholders = self.placeholders(case);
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
        // It is made of what has been redacted.
        if name.as_str() == MEMBERS {
            return Ok(None);
        }
        let scratch = self.captured(&format!("redacting-{nth}"));
        scratch.remove()?;
        let Some(redacted) = placeholders.redactor(output_name(name.as_str())).file(path, &scratch)? else {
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
        copy.unwrap_or_else(|| self.dir.join(output_name(name.as_str()))).to_path_buf()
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

    /// Fills an empty slot from the verified blobs that `execute` wrote, with this machine's paths put back.
    pub fn fill(
        &mut self,
        case: &Case,
        natives: &Natives,
        locate: &(dyn Fn(&RelPath) -> PathBuf + Sync),
    ) -> Result<()> {
        let (placeholders, mut natives) = (self.placeholders(case), natives.clone());
        natives.retain(|name, _| !is_extracted(name));
        let place = |(name, blob): (&RelPath, &BlobInfo)| -> Result<_> {
            let source = locate(name);
            Ok(self.place(&placeholders, name, &source)?.then_some((*blob, source)))
        };
        let rewritten: Vec<_> = natives.par_iter().map(place).collect::<Result<_>>()?;
        for (blob, source) in rewritten.iter().flatten() {
            self.keep_copy(blob, source)?;
        }
        self.record.native = natives;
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

    /// Takes away what an earlier `extract` wrote in an open slot.
    pub fn forget_extracted(&mut self) -> Result<()> {
        let extracted = Vec::from_iter(self.record.native.extract_if(.., |name, _| is_extracted(name)));
        let names = extracted.iter().map(|(name, _)| output_name(name.as_str()));
        for name in names.filter(|name| !self.record.native.contains_key(*name)) {
            self.dir.join(name).remove()?;
        }
        Ok(())
    }

    /// Puts the native files of an open slot back as they were captured. With `alone`, it sets all others aside.
    pub fn restore_natives(&self, case: &Case, alone: bool) -> Result<()> {
        let placeholders = self.placeholders(case);
        for name in self.outputs()? {
            match self.record.native.get(&name) {
                Some(blob) if self.copy_of(blob).exists() => self.dir.join(&name).remove()?,
                None if case.is_committed(name.as_str()) => self.dir.join(&name).remove()?,
                None if alone || case.is_native(name.as_str()) => self.set_aside(&name)?,
                _ => {}
            }
        }
        for (name, blob) in self.record.native.iter().filter(|(_, blob)| self.copy_of(blob).exists()) {
            self.place(&placeholders, name, &self.copy_of(blob))?;
        }
        Ok(())
    }

    /// Runs `step`, which may change or remove native files. It keeps the captured bytes of those, and names them.
    pub fn guarding_natives<T>(&self, step: impl FnOnce() -> Result<T>) -> Result<(T, BTreeSet<RelPath>)> {
        let natives = self.record.native.iter().filter(|(name, _)| !is_extracted(name));
        let (exposed, kept): (Vec<_>, Vec<_>) = natives.partition(|(_, blob)| !self.copy_of(blob).exists());
        for (name, blob) in &exposed {
            self.keep_copy(blob, &self.dir.join(name))?;
        }
        let digests =
            || -> Vec<_> { kept.par_iter().map(|(name, _)| hash_file(&self.dir.join(name)).ok()).collect() };
        let (before, result, after) = (digests(), step(), digests());
        let untouched =
            |name, blob| files::same_bytes(&self.dir.join(name), &self.copy_of(blob)).unwrap_or(false);
        let changed: Vec<_> = exposed.par_iter().filter(|(name, blob)| !untouched(name, blob)).collect();
        let needed = BTreeSet::from_iter(changed.iter().map(|(_, blob)| blob));
        for (_, blob) in exposed.iter().filter(|(_, blob)| !needed.contains(blob)) {
            self.copy_of(blob).remove()?;
        }
        let also = kept.iter().zip(before.iter().zip(&after)).filter(|(_, (before, after))| before != after);
        let names =
            changed.into_iter().chain(also.map(|(native, _)| native)).map(|(name, _)| (*name).clone());
        Ok((result?, names.collect()))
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
