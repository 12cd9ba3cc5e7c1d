//! Puts a case's stored inputs at their paths, where it reads them as any other file of the project.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use basemint_blobs::hash_file;
use basemint_config::client::RelPath;
use basemint_proto::{BlobInfo, Digest};

use super::slot::Slot;
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::project::{Case, Project, StoredInput, StoredInputs};
use crate::store::{Blobs, Trust};
use crate::system::files::{self, Partial, if_exists, shown};
use crate::system::owned::Owned;

/// A file's digest when this process verified it, with what any write to it changes.
type Verified = Option<(Digest, [i64; 3])>;

static VERIFIED: Mutex<BTreeMap<PathBuf, Arc<Mutex<Verified>>>> = Mutex::new(BTreeMap::new());

pub fn place_all(case: &Case, blobs: &Blobs) -> Result<()> {
    let mut placed = BTreeSet::new();
    // One that is put in place may name others.
    while let new @ [_, ..] =
        &Vec::from_iter(case.all_stored().into_iter().filter(|(name, _)| placed.insert(*name)))[..]
    {
        new.iter().try_for_each(|(name, input)| place(case.project, name, input, blobs).map(drop))?;
    }
    Ok(())
}

/// Says whether it had to be written.
pub fn place(project: &Project, name: &RelPath, input: &StoredInput, blobs: &Blobs) -> Result<bool> {
    let path = project.dir.join(name);
    let verified =
        VERIFIED.lock().unwrap_or_else(PoisonError::into_inner).entry(path.clone()).or_default().clone();
    // Held throughout, so that cases which share it fetch it once.
    let mut verified = verified.lock().unwrap_or_else(PoisonError::into_inner);
    let stamp = || {
        path.metadata().ok().map(|file| (input.sha256, [file.size() as i64, file.ctime(), file.ctime_nsec()]))
    };
    let before = stamp();
    if before.is_some() && *verified == before {
        return Ok(false);
    }
    let write = || -> Result<bool> {
        let present = if_exists(hash_file(&path))?;
        if present.is_some_and(|blob| blob.digest == input.sha256) {
            return Ok(false);
        }
        path.ancestors().take_while(|folder| *folder != project.dir).try_for_each(files::refuse_symlink)?;
        present.map(|earlier| keep_earlier(project, &path, earlier, blobs)).transpose()?;
        let blob = blobs.fetch_input(input, Trust::Hash)?;
        path.parent().map(fs_err::create_dir_all).transpose()?;
        let partial = Partial::beside(&path, 0o666)?;
        std::io::copy(fs_err::File::open(blobs.cache.path_of(&blob.digest))?.file_mut(), &mut partial.file())
            .map_err(|error| files::cannot_write(&path, &error))?;
        Owned::by_format(path.clone()).replace_with(partial)?;
        Ok(true)
    };
    let was_written = write().map_err(|error| error.about(format!("the input {}", shown(&path))))?;
    *verified = if was_written { stamp() } else { before };
    Ok(was_written)
}

/// Lets a file be replaced only if it is another version that was once recorded, and puts that into the cache.
fn keep_earlier(project: &Project, path: &Path, earlier: BlobInfo, blobs: &Blobs) -> Result<()> {
    let repo = Repo::around(&project.dir)?;
    let record = StoredInputs::path(&project.dir);
    if !repo.map_or(Ok(false), |repo| repo.ever_held(&record, &earlier.digest.to_string()))? {
        let name = shlex::try_quote(&shown(path)).unwrap_or_default().into_owned();
        return Err(Error::new(format!("it is not the file that {} names", StoredInputs::FILE_NAME)).hint(
            format!("record it with `basemint input add {name}`, or move it away to get the recorded one"),
        ));
    }
    Ok(blobs.cache.insert(&earlier, fs_err::File::open(path)?)?)
}

impl Slot {
    /// Removes the copies of stored inputs, and the links to them, that a command left among its outputs.
    pub fn drop_stored(&self, case: &Case) -> Result<()> {
        let stored = case.all_stored();
        if stored.is_empty() {
            return Ok(());
        }
        let file_name = |name: &RelPath| name.as_str().rsplit('/').next().unwrap_or_default().to_owned();
        let mut inputs = BTreeMap::<_, Vec<_>>::new();
        stored.iter().for_each(|(name, input)| inputs.entry(file_name(name)).or_default().push(input.sha256));
        for name in self.outputs()? {
            let path = self.dir.join(&name);
            let is_input = |digests: &Vec<Digest>| {
                path.is_file() && hash_file(&path).is_ok_and(|blob| digests.contains(&blob.digest))
            };
            if inputs.get(&file_name(&name)).is_some_and(is_input) {
                path.remove()?;
                path.remove_empty_parents(&self.dir);
            }
        }
        Ok(())
    }
}
