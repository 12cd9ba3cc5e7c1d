//! The append-only file of claims, pins, releases and collections.

use std::{
    io::{self, BufRead, BufReader, Read, Seek},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::{
        Arc, OnceLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use anyhow::bail;
use basemint_proto::ErrorCode;
use fs_err::os::unix::fs::FileExt;
use parking_lot::Mutex;

use super::{
    Charge, Record, Shared, View, check_quota,
    record::MAX_LINE,
    replay,
    shared::{Replica, Segment},
};
use crate::{
    data_dir::{DataDir, LEDGER, PINS},
    failpoint::failpoint,
    fault::{Fault, Result},
    index::Index,
};

/// Writers without a quota leave the view this many bytes behind at most, and so feed it in bulk.
const MAX_LAG: u64 = 64 * 1024;

pub struct Ledger {
    queue: Mutex<Vec<Arc<Append>>>,
    file: Mutex<LedgerFile>,
    /// Where the file is a copy of a bucket's ledger. It is locked after the file.
    replica: Option<Mutex<Replica>>,
    /// Their ratio is how many writers share a sync.
    pub appends: AtomicU64,
    pub syncs: AtomicU64,
}

struct Append {
    lines: Vec<u8>,
    charge: Option<Charge>,
    outcome: OnceLock<Result<()>>,
}

/// Appends that share a sync. None waits for ever, even if their writer panics.
struct Group(Vec<Arc<Append>>);

impl Drop for Group {
    fn drop(&mut self) {
        for append in &self.0 {
            append.outcome.get_or_init(|| Err(Fault::new(ErrorCode::Internal, "the claim was not recorded")));
        }
    }
}

pub(super) struct LedgerFile {
    file: fs_err::File,
    /// Where the durable records end. Nothing beyond is ever read.
    pub end: u64,
    /// What `end` was when the view last caught up.
    viewed: u64,
    /// Whether a failed append may have left bytes beyond `end`.
    has_debris: bool,
    /// Whether the view is known to come from this file, and not from one that a restore replaced.
    pub view_checked: bool,
    pub pins: PathBuf,
    pub is_copy: bool,
}

impl Ledger {
    pub fn open(dir: &DataDir, shared: Option<Arc<Shared>>) -> anyhow::Result<Self> {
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
        let file = LedgerFile {
            file,
            end,
            viewed: end,
            has_debris: false,
            view_checked: false,
            pins: dir.join(PINS),
            is_copy: shared.is_some(),
        };
        let replica = shared.map(|shared| Replica::open(dir, shared, end)).transpose()?.map(Mutex::new);
        Ok(Self {
            queue: Mutex::default(),
            file: Mutex::new(file),
            replica,
            appends: 0.into(),
            syncs: 0.into(),
        })
    }

    /// After `Ok` the records survive a power cut. The first in the queue writes for all who have joined it by
    /// the time that the file is free, so concurrent writers share one sync.
    pub fn append(
        &self,
        index: &Index,
        records: impl IntoIterator<Item = Record>,
        charge: Option<Charge>,
    ) -> Result<()> {
        let lines: Vec<u8> = records.into_iter().flat_map(|record| record.encode()).collect();
        if lines.is_empty() {
            return Ok(());
        }
        let append = Arc::new(Append { lines, charge, outcome: OnceLock::new() });
        let mut queue = self.queue.lock();
        let is_first = queue.is_empty();
        queue.push(append.clone());
        drop(queue);
        if is_first {
            let mut file = self.file.lock();
            let group = Group(std::mem::take(&mut *self.queue.lock()));
            self.commit(&mut file, index, &group.0);
        }
        append.outcome.wait().clone()
    }

    fn commit(&self, file: &mut LedgerFile, index: &Index, group: &[Arc<Append>]) {
        let mut replica = self.replica.as_ref().map(Mutex::lock);
        let ready = file
            .require_in_place()
            .and_then(|()| replica.as_mut().map(|replica| replica.catch_up(file, index)).transpose());
        if let Err(fault) = ready {
            return group.iter().for_each(|append| _ = append.outcome.set(Err(fault.clone())));
        }
        // Under the file's lock, so that writers cannot each take the last of a quota.
        let judge_all = |view: &View| {
            let mut admitted = Default::default();
            let mut judge = |charge| check_quota(view, charge, &mut admitted);
            group.iter().map(|append| append.charge.as_ref().map_or(Ok(Ok(())), &mut judge)).collect()
        };
        let needs_view =
            group.iter().any(|append| append.charge.is_some()) || file.end - file.viewed > MAX_LAG;
        let verdicts: Vec<Result<()>> = match needs_view.then(|| file.view(index, judge_all)) {
            Some(Ok(verdicts)) => verdicts,
            Some(Err(fault)) => group
                .iter()
                .map(|append| append.charge.as_ref().map_or(Ok(()), |_| Err(fault.clone())))
                .collect(),
            None => vec![Ok(()); group.len()],
        };
        let admitted = group.iter().zip(&verdicts).filter(|(_, verdict)| verdict.is_ok());
        let lines: Vec<&[u8]> = admitted.map(|(append, _)| &append.lines[..]).collect();
        let mut written = Ok(());
        if !lines.is_empty() {
            written = match &mut replica {
                Some(replica) => replica.append(file, index, lines.concat()),
                // Again afterwards, since only then is it known which file has the lines.
                None => {
                    file.write(&lines.concat()).map_err(Fault::from).and_then(|()| file.require_in_place())
                }
            };
            self.appends.fetch_add(lines.len() as u64, Relaxed);
            self.syncs.fetch_add(1, Relaxed);
        }
        for (append, verdict) in group.iter().zip(verdicts) {
            append.outcome.get_or_init(|| verdict.and(written.clone()));
        }
    }

    pub fn view<T>(&self, index: &Index, query: impl FnMut(&View) -> Result<T>) -> Result<T> {
        self.file.lock().view(index, query)
    }

    pub(super) fn horizon(&self) -> u64 {
        self.replica.as_ref().map_or(0, |replica| replica.lock().horizon())
    }

    pub(super) fn copied_segments(&self) -> Vec<Segment> {
        self.replica.iter().flat_map(|replica| replica.lock().copied().to_vec()).collect()
    }

    pub(super) fn copy_segments(&self, index: &Index, listed: &[Segment]) -> Result<()> {
        let mut file = self.file.lock();
        self.replica.iter().try_for_each(|replica| replica.lock().copy(&mut file, index, listed, None))
    }

    /// The number of the first damaged line in the file as it is now. Holds up no writer.
    pub fn first_damaged_line(&self, index: &Index) -> Result<Option<u64>> {
        let mut lines = self.file.lock().lines_from(0)?;
        for number in 1.. {
            index.check_open()?;
            match lines.next().transpose()? {
                Some(line) if Record::decode(&line).is_none() => return Ok(Some(number)),
                Some(_) => {}
                None => break,
            }
        }
        Ok(None)
    }

    #[cfg(test)]
    pub fn waiting(&self) -> usize {
        self.queue.lock().len()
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

    fn view<T>(&mut self, index: &Index, mut query: impl FnMut(&View) -> Result<T>) -> Result<T> {
        self.require_in_place()?;
        index.run(|db| {
            replay::catch_up(index, db, self)?;
            self.viewed = self.end;
            query(&View::new(db, self))
        })
    }

    /// Drops all from `length` on, which only a copy may. The view goes first, as it may rest on those lines.
    pub fn cut_back(&mut self, index: &Index, length: u64) -> Result<()> {
        if length < self.end {
            index.run(replay::clear)?;
            (self.end, self.viewed, self.has_debris) = (length, 0, true);
            self.clear_debris()?;
        }
        Ok(())
    }

    pub fn write(&mut self, lines: &[u8]) -> io::Result<()> {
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

    pub fn lines_from(&self, offset: u64) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>> + use<>> {
        failpoint("read the ledger")?;
        lines_between(self.file.path(), offset, self.end)
    }
}

/// Each with its newline. One that is too long comes in pieces.
fn lines_between(
    path: &Path,
    start: u64,
    end: u64,
) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>> + use<>> {
    let mut file = fs_err::File::open(path)?;
    file.seek(io::SeekFrom::Start(start))?;
    let mut reader = BufReader::new(file.take(end.saturating_sub(start)));
    Ok(std::iter::from_fn(move || {
        let mut line = Vec::new();
        match (&mut reader).take(MAX_LINE as u64).read_until(b'\n', &mut line) {
            // A file cut short behind the daemon's back must not pass for one with fewer claims.
            Ok(0) if reader.get_ref().limit() > 0 => Some(Err(io::Error::other("the ledger has shrunk"))),
            Ok(0) => None,
            read => Some(read.map(|_| line)),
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
