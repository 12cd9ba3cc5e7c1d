//! `claims.jsonl`: the append-only file of claims, pins, releases and collections.

use std::{
    io::{self, BufRead, BufReader, Read, Seek},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use anyhow::bail;
use basemint_ledger::{Journal, Line, Lines, MAX_LINE, Mark, Owner, Record};
use basemint_proto::{BlobInfo, Digest};
use fs_err::os::unix::fs::FileExt;
use parking_lot::Mutex;

use super::pin_files::{self, PinFiles};
use crate::{
    data_dir::{DataDir, LEDGER, PINS},
    failpoint::failpoint,
    fault::{Fault, Result},
};

/// A line's mark has its offset and its length.
pub struct FileJournal {
    file: Mutex<LedgerFile>,
    pins: PathBuf,
    /// Whether marks are known to come from this file, and not from one that a restore replaced.
    knows_the_marks: AtomicBool,
}

struct LedgerFile {
    file: fs_err::File,
    /// Where the durable records end. Nothing beyond is ever read.
    end: u64,
    /// Whether a failed append may have left bytes beyond `end`.
    has_debris: bool,
}

impl FileJournal {
    pub fn open(dir: &DataDir) -> anyhow::Result<Self> {
        let path = dir.join(LEDGER);
        if !path.try_exists()? {
            bail!(
                "`{}` is missing, and with it the record of who needs which blob\n\
                 hint: restore it from a backup, or create it empty to go on without that record",
                path.display()
            );
        }
        let file = fs_err::OpenOptions::new().read(true).write(true).open(&path)?;
        let end = mend_tail(&file)?;
        // A killed daemon's last lines may be in memory only, and are about to be relied on.
        file.sync_data()?;
        let file = Mutex::new(LedgerFile { file, end, has_debris: false });
        Ok(Self { file, pins: dir.join(PINS), knows_the_marks: AtomicBool::new(false) })
    }
}

impl Journal for FileJournal {
    fn append(&self, lines: &[u8]) -> Result<()> {
        let mut file = self.file.lock();
        file.require_in_place()?;
        file.write(lines)?;
        // Again, since only now is it known which file has the lines.
        file.require_in_place()
    }

    fn read(&self, after: Option<&Mark>) -> Result<Option<Lines<'_>>> {
        let (path, end) = {
            let file = self.file.lock();
            file.require_in_place()?;
            (file.file.path().to_owned(), file.end)
        };
        if let Some(mark) = after.filter(|_| !self.knows_the_marks.load(Relaxed)) {
            if lines_between(&path, mark.piece, end)?
                .next()
                .transpose()?
                .is_none_or(|line| line.mark != *mark)
            {
                return Ok(None);
            }
            self.knows_the_marks.store(true, Relaxed);
        }
        Ok(Some(match after.map_or(0, |mark| mark.piece + mark.within) {
            start if start == end => Box::new(std::iter::empty()),
            start => Box::new(lines_between(&path, start, end)?.map(|line| Ok(line?))),
        }))
    }

    fn describe_damage(&self, _: &Line, number: u64) -> String {
        format!("line {number} of {LEDGER} is damaged")
    }

    fn write_list(&self, owner: &Owner, blobs: &[BlobInfo]) -> Result<Digest> {
        Ok(PinFiles::of(&self.pins, owner).write(blobs)?)
    }

    fn read_list(&self, owner: &Owner, list: &Digest) -> Result<Option<Vec<BlobInfo>>> {
        Ok(PinFiles::of(&self.pins, owner).read(list)?)
    }

    fn supersede_lists(&self, owner: &Owner, list: &Digest) -> Result<()> {
        Ok(PinFiles::of(&self.pins, owner).remove_all_but(list)?)
    }

    fn owners_of_lists(&self) -> Result<Vec<Owner>> {
        Ok(pin_files::owners(&self.pins)?)
    }
}

impl LedgerFile {
    /// A restore beside a running daemon leaves it a file that no later start will read.
    fn require_in_place(&self) -> Result<()> {
        let open = self.file.metadata()?;
        match fs_err::metadata(self.file.path()) {
            Ok(named) if (named.dev(), named.ino()) == (open.dev(), open.ino()) && open.len() >= self.end => {
                Ok(())
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
            _ => Err(Fault::unavailable("the daemon's ledger was replaced or removed while it ran")
                .with_hint("the operator must restart the daemon")),
        }
    }

    fn write(&mut self, lines: &[u8]) -> io::Result<()> {
        self.clear_debris()?;
        self.has_debris = true;
        let written = failpoint("write the ledger")
            .and_then(|()| self.file.write_all_at(lines, self.end))
            .and_then(|()| failpoint("sync the ledger"))
            .and_then(|()| self.file.sync_data());
        match written {
            Ok(()) => (self.end, self.has_debris) = (self.end + lines.len() as u64, false),
            // After a failed sync the kernel may have dropped the pages, so nothing may be built on them.
            // If this fails too, the next write tries again.
            Err(_) => drop(self.clear_debris()),
        }
        written
    }

    fn clear_debris(&mut self) -> io::Result<()> {
        if self.has_debris {
            self.file.set_len(self.end)?;
            self.has_debris = false;
        }
        Ok(())
    }
}

/// One that is too long comes in pieces.
fn lines_between(
    path: &Path,
    start: u64,
    end: u64,
) -> io::Result<impl Iterator<Item = io::Result<Line>> + use<>> {
    failpoint("read the ledger")?;
    let mut file = fs_err::File::open(path)?;
    file.seek(io::SeekFrom::Start(start))?;
    let (mut reader, mut offset) = (BufReader::new(file.take(end.saturating_sub(start))), start);
    Ok(std::iter::from_fn(move || {
        let mut text = Vec::new();
        match (&mut reader).take(MAX_LINE as u64).read_until(b'\n', &mut text) {
            // A file cut short behind the daemon's back must not pass for one with fewer claims.
            Ok(0) if reader.get_ref().limit() > 0 => Some(Err(io::Error::other("the ledger has shrunk"))),
            Ok(0) => None,
            read => Some(read.map(|length| {
                let mark = Mark { piece: offset, within: length as u64, sum: Digest::of(&text) };
                offset += mark.within;
                Line { text: text.into(), mark }
            })),
        }
    }))
}

/// Drops an unfinished last line, which a crash left and nobody was told of. Returns the new length.
fn mend_tail(file: &fs_err::File) -> io::Result<u64> {
    let length = file.metadata()?.len();
    let mut tail = vec![0; length.min(MAX_LINE as u64) as usize];
    let tail_start = length - tail.len() as u64;
    file.read_exact_at(&mut tail, tail_start)?;
    let unfinished = tail.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    if unfinished.is_empty() {
        return Ok(length);
    }
    // A whole record lacks only its newline. What is longer than any record stays, and counts as damage.
    if unfinished.len() == MAX_LINE || Record::decode(&[unfinished, b"\n"].concat()).is_some() {
        file.write_all_at(b"\n", length)?;
        return Ok(length + 1);
    }
    tracing::warn!(bytes = unfinished.len(), "dropped the ledger's unfinished last line");
    file.set_len(length - unfinished.len() as u64)?;
    Ok(length - unfinished.len() as u64)
}
