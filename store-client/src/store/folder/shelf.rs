//! A directory's blobs, in their places and in its trash. Between the two they move only by a rename.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use basemint_blobs::{BlobDir, durable};
use basemint_ledger::fault::Result;
use basemint_ledger::{Found, Ledger, Place, Shelf, StillUnwanted};
use basemint_proto::{BlobInfo, Digest};

use super::records::Records;
use crate::system::files::if_exists;
use crate::system::owned::Owned;

pub const TRASH: &str = "trash";
/// Where to look, in turn. A collector that meets a claim moves a blob there and back.
const PLACES: [Place; 5] = [Place::Stored, Place::Trash, Place::Stored, Place::Trash, Place::Stored];
const BLOBS_PER_VISIT: usize = 4096;

pub struct Blobs {
    dir: BlobDir,
    records: Arc<Records>,
}

impl Blobs {
    pub fn new(dir: BlobDir, records: Arc<Records>) -> Self {
        Self { dir, records }
    }

    fn path(&self, digest: &Digest, place: Place) -> PathBuf {
        match place {
            Place::Trash => self.records.path(TRASH).join(digest.to_string()),
            Place::Stored | Place::Either => self.dir.path_of(digest),
        }
    }

    /// The first answer that `look` has for one of the blob's paths.
    fn search<T>(
        &self,
        digest: &Digest,
        look: impl Fn(PathBuf) -> io::Result<T>,
    ) -> io::Result<Option<(T, Place)>> {
        let at = |place| match look(self.path(digest, place)) {
            // A trash that is closed to this user hides nothing that was promised.
            Err(error) if place == Place::Trash && is_out_of_reach(&error) => None,
            answer => if_exists(answer).map(|found| Some((found?, place))).transpose(),
        };
        PLACES.into_iter().find_map(at).transpose()
    }

    pub fn find(&self, digest: &Digest) -> io::Result<Option<Found>> {
        let found = self.search(digest, fs_err::metadata)?;
        Ok(found.map(|(file, place)| Found { blob: BlobInfo { digest: *digest, size: file.len() }, place }))
    }

    pub fn open(&self, digest: &Digest) -> io::Result<Option<fs_err::File>> {
        let found = self.search(digest, fs_err::File::open)?;
        if let Some((_, Place::Trash)) = found {
            // Whoever may not move it reads it there.
            let _ = self.restore(digest);
        }
        Ok(found.map(|(file, _)| file))
    }

    /// Whether a writer who has claimed it may rely on it. If not, an upload is always right.
    pub fn confirm(&self, digest: &Digest) -> io::Result<bool> {
        let _ = self.restore(digest);
        Ok(if_exists(self.dir.confirm(digest))?.unwrap_or(false))
    }

    /// Only a whole copy comes back, so that it can replace any other.
    fn restore(&self, digest: &Digest) -> io::Result<()> {
        self.proven(digest, Place::Trash)?.map_or(Ok(()), |file| self.put_back(digest, &file))
    }

    fn put_back(&self, digest: &Digest, file: &Owned) -> io::Result<()> {
        // Somebody else may have been quicker. After a power cut it is in one place or the other.
        if_exists(file.move_to(&Owned::by_reserved_name(self.dir.path_of(digest)))).map(drop)
    }

    fn proven(&self, digest: &Digest, place: Place) -> io::Result<Option<Owned>> {
        within_reach(Owned::by_content(self.path(digest, place), self.dir.root(), digest))
    }

    /// Damaged or not. One that this user cannot read stays, since only a copy that was read comes back.
    fn unwanted(&self, digest: &Digest, place: Place) -> io::Result<Option<Owned>> {
        let file = within_reach(Owned::by_ledger(self.path(digest, place), self.dir.root()))?;
        Ok(file.filter(|file| fs_err::File::open(&**file).is_ok()))
    }

    fn is_at(&self, digest: &Digest, place: Place) -> bool {
        self.path(digest, place).symlink_metadata().is_ok()
    }

    pub fn in_trash(&self) -> io::Result<Vec<Found>> {
        let mut digests = Vec::new();
        for entry in if_exists(fs_err::read_dir(self.records.path(TRASH)))?.into_iter().flatten() {
            digests.extend(entry?.file_name().to_str().and_then(|name| name.parse::<Digest>().ok()));
        }
        self.plain_files(digests, Place::Trash)
    }

    /// A link may lead into another store.
    fn plain_files(&self, digests: Vec<Digest>, place: Place) -> io::Result<Vec<Found>> {
        let mut found = Vec::new();
        for digest in digests {
            let file =
                if_exists(fs_err::symlink_metadata(self.path(&digest, place)))?.filter(|file| file.is_file());
            found.extend(file.map(|file| Found { blob: BlobInfo { digest, size: file.len() }, place }));
        }
        Ok(found)
    }

    fn move_to_trash(&self, digests: &[Digest], moved: &mut Vec<Digest>) -> io::Result<()> {
        for digest in digests.iter().filter(|digest| !self.is_at(digest, Place::Trash)) {
            let Some(file) = self.unwanted(digest, Place::Stored)? else { continue };
            let trashed = Owned::by_reserved_name(self.path(digest, Place::Trash));
            moved.extend(take(&file, |file| file.move_to(&trashed))?.map(|()| *digest));
        }
        durable::sync_path(&self.records.path(TRASH))
    }
}

fn is_out_of_reach(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::NotADirectory)
}

/// Another user's file is passed over.
fn within_reach<T>(answer: io::Result<Option<T>>) -> io::Result<Option<T>> {
    answer.or_else(|error| if is_out_of_reach(&error) { Ok(None) } else { Err(error) })
}

/// `None` if somebody was quicker, or if it is another user's in a sticky folder.
fn take(file: &Owned, act: impl Fn(&Owned) -> io::Result<()>) -> io::Result<Option<()>> {
    let is_sticky = || file.with_file_name("").metadata().is_ok_and(|folder| folder.mode() & 0o1000 != 0);
    if_exists(act(file)).or_else(|error| if is_sticky() { within_reach(Err(error)) } else { Err(error) })
}

impl Shelf for Blobs {
    fn peek(&self, digests: &[Digest]) -> Result<Vec<Option<Found>>> {
        digests.iter().map(|digest| Ok(self.find(digest)?)).collect()
    }

    fn stored_again(&self, digests: &[Digest]) -> Result<Vec<Digest>> {
        // The trash twice, since a blob that is on its way back is seen there and then in the store.
        let is_doubled = |digest: &Digest| PLACES[1..4].iter().all(|place| self.is_at(digest, *place));
        Ok(digests.iter().copied().filter(is_doubled).collect())
    }

    fn bring_back(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        let size = |digest| self.restore(digest).and_then(|()| self.dir.size_of(digest));
        // Again, in case a collector moved it between those two calls.
        digests
            .iter()
            .map(|digest| Ok(size(digest)?.map_or_else(|| size(digest), |size| Ok(Some(size)))?))
            .collect()
    }

    fn walk(&self, visit: &mut dyn FnMut(&[Found]) -> Result<()>) -> Result<()> {
        self.in_trash()?.chunks(BLOBS_PER_VISIT).try_for_each(&mut *visit)?;
        let mut found = Vec::new();
        for shard in 0..=u8::MAX {
            let mut digests = self.dir.shard(shard)?;
            // A program that knows no trash has stored those again. The ledger speaks of the copy in the trash.
            digests.retain(|digest| !self.is_at(digest, Place::Trash));
            found.extend(self.plain_files(digests, Place::Stored)?);
            if found.len() >= BLOBS_PER_VISIT || shard == u8::MAX {
                std::mem::take(&mut found).chunks(BLOBS_PER_VISIT).try_for_each(&mut *visit)?;
            }
        }
        Ok(())
    }

    fn trash(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>> {
        self.records.create_folder(TRASH)?;
        let mut moved = Vec::new();
        let unwanted = self.move_to_trash(digests, &mut moved).map_err(Into::into);
        let unwanted = unwanted.and_then(|()| still_unwanted(&moved));
        let stays = |digest| unwanted.as_ref().is_ok_and(|unwanted| unwanted.contains(digest));
        moved.iter().filter(|digest| !stays(digest)).try_for_each(|digest| self.restore(digest))?;
        unwanted
    }

    fn delete(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>> {
        let mut deleted = Vec::new();
        // A writer who claims after this either moves the file out first, or finds none and uploads.
        for digest in still_unwanted(digests)? {
            let Some(file) = self.unwanted(&digest, Place::Trash)? else { continue };
            deleted.extend(take(&file, Owned::remove_file)?.map(|()| digest));
        }
        Ok(deleted)
    }

    /// A damaged copy in the trash cannot come back, so it goes once a writer has stored a whole one.
    fn end_collecting(&self, _: &Ledger, still_unwanted: StillUnwanted) -> Result<()> {
        let doubled =
            self.stored_again(&Vec::from_iter(self.in_trash()?.iter().map(|found| found.blob.digest)))?;
        let unwanted = still_unwanted(&doubled)?;
        for digest in doubled.iter().filter(|digest| !unwanted.contains(digest)) {
            if self.proven(digest, Place::Stored)?.is_some()
                && self.proven(digest, Place::Trash)?.is_none()
                && let Some(file) = self.unwanted(digest, Place::Trash)?
            {
                take(&file, Owned::remove_file)?;
            }
        }
        Ok(())
    }

    fn has_unseen_writers(&self) -> bool {
        true
    }
}
