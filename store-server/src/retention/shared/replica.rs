//! Makes this daemon's ledger a copy of the bucket's.

use std::{
    collections::{BTreeMap, HashSet},
    io::Write,
    path::PathBuf,
    sync::Arc,
};

use basemint_blobs::durable::{self, if_exists};
use bytes::Bytes;

use super::{
    LEDGER_FOLDER, Shared, pin_key,
    segment::{Kind, Segment, how_many_stay, records},
};
use crate::{
    data_dir::{DataDir, SEGMENTS},
    fault::{Fault, Result},
    index::Index,
    retention::{Event, ledger::LedgerFile, pin_file::PinFiles, pin_list},
};

const SEGMENTS_PER_WRITE: usize = 128;
/// A slow write lands behind later ones, so a look for news goes back this many numbers.
const LOOK_BACK: u64 = 32;

pub struct Replica {
    shared: Arc<Shared>,
    folder: PathBuf,
    /// In the order of the ledger's file, with where each ends there. The file `segments` says the same.
    copied: Vec<Segment>,
    ends: Vec<u64>,
    known: HashSet<Segment>,
    newest: u64,
    /// Whether the two files agree with the above. After a start, or a failure, they may have more.
    is_tidy: bool,
}

impl Replica {
    pub fn open(dir: &DataDir, shared: Arc<Shared>, ledger_length: u64) -> std::io::Result<Self> {
        let text = if_exists(fs_err::read(dir.join(SEGMENTS)))?.unwrap_or_default();
        let entry = |line: &[u8]| {
            let (name, end) = str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(' ')?;
            Some((
                name.parse::<Segment>().ok()?,
                end.parse::<u64>().ok().filter(|end| *end <= ledger_length)?,
            ))
        };
        let (copied, ends): (Vec<_>, _) =
            text.split_inclusive(|byte| *byte == b'\n').map_while(entry).unzip();
        let mut replica = Self {
            shared,
            folder: dir.root().into(),
            copied,
            ends,
            known: HashSet::new(),
            newest: 0,
            is_tidy: false,
        };
        replica.keep(usize::MAX);
        Ok(replica)
    }

    /// The number from which a listing shows what may be new.
    pub fn horizon(&self) -> u64 {
        self.newest.saturating_sub(LOOK_BACK)
    }

    pub fn copied(&self) -> &[Segment] {
        &self.copied
    }

    pub(in crate::retention) fn catch_up(&mut self, ledger: &mut LedgerFile, index: &Index) -> Result<()> {
        self.copy(ledger, index, &self.shared.segments_from(self.horizon())?, None)
    }

    /// Must follow [`Self::catch_up`], so that the number is past all that was acknowledged.
    pub(in crate::retention) fn append(
        &mut self,
        ledger: &mut LedgerFile,
        index: &Index,
        lines: Vec<u8>,
    ) -> Result<()> {
        let (segment, lines) = (Segment::new(self.newest + 1, &lines), Bytes::from(lines));
        self.shared.bucket.write(&format!("{LEDGER_FOLDER}/{segment}"), lines.clone())?;
        // After the record: a collection then either reads it, or is seen here.
        self.shared.check_no_collection()?;
        self.copy(ledger, index, &[segment], Some((segment, lines)))
    }

    /// Adds those of `listed`, which is ascending, that the ledger lacks.
    pub(in crate::retention) fn copy(
        &mut self,
        ledger: &mut LedgerFile,
        index: &Index,
        listed: &[Segment],
        at_hand: Option<(Segment, Bytes)>,
    ) -> Result<()> {
        let mut wanted: Vec<_> =
            listed.iter().filter(|segment| !self.known.contains(segment)).copied().collect();
        if wanted.first().is_some_and(|first| first.number <= self.newest) {
            let staying = how_many_stay(&self.copied, &wanted);
            if staying < self.copied.len() {
                wanted.extend(&self.copied[staying..]);
                wanted.sort_unstable();
                self.keep(staying);
            }
        }
        self.tidy(ledger, index)?;
        let shared = self.shared.clone();
        let read = |segments: &[Segment]| match &at_hand {
            Some((segment, lines)) if segments == [*segment] => Ok(vec![lines.clone()]),
            _ => read_segments(&shared, segments),
        };

        // Lists before the records that name them. Only each repository's last matters.
        let mut pins = BTreeMap::new();
        for lines in
            read(&Vec::from_iter(wanted.iter().filter(|segment| segment.kind == Kind::Pins).copied()))?
        {
            pins.extend(records(&lines).filter_map(|record| match record.event {
                Event::Pin { project, repository, list, .. } => Some(((project, repository), list)),
                _ => None,
            }));
        }
        for ((project, repository), list) in &pins {
            // Without it, the view is in doubt and nothing is collected.
            if let Some(blobs) = shared
                .bucket
                .read(&pin_key(project, repository, list))?
                .and_then(|text| pin_list::decode(&text))
            {
                PinFiles::of(&ledger.pins, project, repository).write(&blobs)?;
            }
        }
        for segments in wanted.chunks(SEGMENTS_PER_WRITE) {
            index.check_open()?;
            self.write(ledger, segments, &read(segments)?)?;
        }
        Ok(pins.iter().try_for_each(|((project, repository), list)| {
            PinFiles::of(&ledger.pins, project, repository).remove_all_but(list)
        })?)
    }

    fn write(&mut self, ledger: &mut LedgerFile, segments: &[Segment], contents: &[Bytes]) -> Result<()> {
        let ends = contents.iter().scan(ledger.end, |end, lines| {
            *end += lines.len() as u64;
            Some(*end)
        });
        let ends: Vec<_> = ends.collect();
        self.is_tidy = false;
        ledger.write(&contents.concat())?;
        // Unsynced: what a crash takes from this file is copied again.
        let mut file = fs_err::OpenOptions::new().append(true).open(self.folder.join(SEGMENTS))?;
        file.write_all(entries(segments, &ends).as_bytes())?;
        self.copied.extend(segments);
        self.known.extend(segments);
        self.ends.extend(ends);
        self.newest = segments.iter().map(|segment| segment.number).fold(self.newest, u64::max);
        self.is_tidy = true;
        Ok(())
    }

    fn keep(&mut self, count: usize) {
        self.copied.truncate(count);
        self.ends.truncate(count);
        self.known = self.copied.iter().copied().collect();
        self.newest = self.copied.iter().map(|segment| segment.number).max().unwrap_or(0);
        self.is_tidy = false;
    }

    fn tidy(&mut self, ledger: &mut LedgerFile, index: &Index) -> Result<()> {
        if !self.is_tidy {
            // This file first, so that it never names lines that are other ones by now.
            durable::replace(&self.folder, SEGMENTS, entries(&self.copied, &self.ends).as_bytes())?;
            ledger.cut_back(index, self.ends.last().copied().unwrap_or(0))?;
            self.is_tidy = true;
        }
        Ok(())
    }
}

fn entries(segments: &[Segment], ends: &[u64]) -> String {
    segments.iter().zip(ends).map(|(segment, end)| format!("{segment} {end}\n")).collect()
}

fn read_segments(shared: &Shared, segments: &[Segment]) -> Result<Vec<Bytes>> {
    let contents =
        shared.bucket.read_all(segments.iter().map(|segment| format!("{LEDGER_FOLDER}/{segment}")))?;
    let checked = segments.iter().zip(contents).map(|(segment, lines)| match lines {
        Some(lines) if segment.names(&lines) => Ok(lines),
        // The line that is no record stops collection, as any damage to the ledger does.
        Some(lines) => Ok([format!("the bucket's segment {segment} is damaged\n").as_bytes(), &lines, b"\n"]
            .concat()
            .into()),
        None => Err(Fault::unavailable("the ledger in the bucket cannot be read")
            .because(format!("{segment} is gone"))),
    });
    checked.collect()
}
