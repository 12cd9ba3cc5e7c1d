//! Slots from files that no `execute` of ours has just written.

use std::path::Path;

use basemint_blobs::hash_file;
use rayon::prelude::*;

use super::record::Record;
use super::slot::{RECORD, is_reserved, original_in};
use super::{Built, Bundle, Label, Natives, Sight, Workshop, catalog, inputs};
use crate::error::{Error, Result};
use crate::files::{self, if_exists, shown};
use crate::project::OUTPUT;

impl Workshop<'_> {
    /// Takes the files of `source` as if `execute` had written them. `source` is only read.
    pub fn adopt(&self, source: &Path, label: &Label) -> Result<Built> {
        let source = fs_err::canonicalize(source)?;
        if source.starts_with(self.case.dir.join(OUTPUT).join(label.to_string())) {
            return Err(Error::new(format!("{} is the very slot that it would fill", shown(&source)))
                .hint("name another with --label"));
        }
        let catalog_hash = catalog::hash(self.case)?;
        if let Some(record) = Record::read(&source.join(RECORD))? {
            let locate = |name: &_| original_in(&source, &record, name);
            let mut slot = self.slots.begin(
                label,
                Record { replayed: record.replayed, ..self.record("adopt", record.catalog_hash.clone()) },
            )?;
            slot.fill(self.case, &hashed(&record.native, &locate)?, &locate)?;
            return self.extract(slot, Sight::AllOutputs);
        }
        Self::refuse_unfinished(&source)?;
        let mut entries = inputs::files_below(&source)?;
        entries.retain(|entry| entry.file_type().is_file() && !is_reserved(&files::below_root(entry)));
        if entries.is_empty() {
            return Err(Error::new(format!("{} holds no files", shown(&source))));
        }
        let mut slot = self.slots.begin(label, self.record("adopt", catalog_hash))?;
        entries
            .par_iter()
            .try_for_each(|entry| files::copy_new(entry.path(), &slot.dir.join(files::below_root(entry))))?;
        slot.written_in = Some(source);
        slot.capture(self.case)?;
        self.extract(slot, Sight::NativesAlone)
    }

    fn refuse_unfinished(source: &Path) -> Result<()> {
        let label = source.file_name().unwrap_or_default().display();
        match source.with_file_name(format!(".{label}.work")).exists() {
            true => Err(Error::new(format!(
                "the run in {} did not finish, so its files cannot be used",
                shown(source)
            ))),
            false => Ok(()),
        }
    }

    /// A slot as its files are now, to be compared only. Unless it was filled by hand, no command runs.
    pub fn as_it_is(&self, label: &Label) -> Result<Built> {
        let (mut slot, recorded) = self.slots.reopen(self.case, label)?;
        if !recorded {
            return self.rebuild(label);
        }
        let mut names = slot.record.native.clone();
        // Beside an extractor, a file that is not on record could be its own.
        if self.case.suite.extract.is_none() {
            let unlisted = slot
                .outputs()?
                .into_iter()
                .filter(|name| self.case.is_native(name.as_str()) && !slot.record.native.contains_key(name));
            for name in unlisted {
                let blob = hash_file(&slot.regular_file(&name)?)?;
                names.insert(name, blob);
            }
        }
        slot.record.native = hashed(&names, &|name| slot.original(name))?;
        Ok(Built { bundle: Bundle::derive(self.case, &slot)?, slot })
    }
}

/// Those of `natives` that still exist, as they are now.
fn hashed(
    natives: &Natives,
    locate: &(dyn Fn(&basemint_config::client::RelPath) -> std::path::PathBuf + Sync),
) -> Result<Natives> {
    let now = natives.par_iter().filter_map(|(name, _)| {
        Some(if_exists(hash_file(&locate(name))).transpose()?.map(|blob| (name.clone(), blob)))
    });
    Ok(now.collect::<std::io::Result<_>>()?)
}
