//! The ledger of format 1: segments below `ledger/`, named `<number>-<hash>.<kind>`, in the order of their names.
//!
//! They stay where they are. The first daemon to read them lists their names once and for all, and the log follows
//! those. A segment that comes later is taken into the log before any collection.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use basemint_proto::{Digest, ErrorCode};

use super::{Service, probe::unless_refused};
use crate::{
    Event, Ledger, Lines, Mark, Record,
    fault::{Fault, Result},
    log::{lines_of, read_in_turn, resume_at},
};

const SEGMENTS: &str = "ledger";
/// A name and a size on each line.
const NAMES: &str = "format-1-ledger";
const PRESENCE: &str = "daemons";
/// Seconds for which a daemon of format 1 counts as there, after it last said so.
const PRESENT_FOR: i64 = 300;
/// Such a daemon takes this for damage, and so collects nothing by a ledger that it sees only in part.
const SEAL: &str = "This ledger goes on in ../log/, which takes a later basemintd.\n";
/// The number of the segments that this version writes, where it cannot rely on the log.
const LATE: u64 = 999_999_999_999;
/// Segments are numbered from here in marks, far from the log's entries.
const FIRST_PIECE: u64 = 1 << 62;

pub fn has(mark: &Mark) -> bool {
    mark.piece >= FIRST_PIECE
}

#[derive(Clone)]
struct Segment {
    name: String,
    number: u64,
    size: u64,
}

impl Segment {
    fn parse(name: &str, size: u64) -> Option<Self> {
        let (number, rest) = name.split_once('-').filter(|(number, _)| number.len() == 12)?;
        let (sum, kind) = rest.split_once('.')?;
        let is_one = sum.len() == 16 && ["claims", "changes", "pins"].contains(&kind);
        Some(Self {
            name: name.into(),
            number: number.parse().ok().filter(|number| is_one && *number > 0)?,
            size,
        })
    }

    fn key(&self) -> String {
        format!("{SEGMENTS}/{}", self.name)
    }

    fn names(&self, sum: Digest) -> bool {
        self.name.contains(&format!("-{sum:.16}."))
    }
}

fn key_for(number: u64, lines: &[u8]) -> String {
    format!("{SEGMENTS}/{number:012}-{:.16}.pins", Digest::of(lines))
}

/// Before each run of lost numbers, it puts a segment that is missing.
fn with_gaps(segments: Vec<Segment>) -> Vec<Segment> {
    let (mut all, mut next) = (Vec::new(), 1);
    for segment in segments {
        all.extend((segment.number > next).then(|| Segment {
            name: format!("{next:012}-…"),
            number: next,
            size: 0,
        }));
        next = segment.number + 1;
        all.push(segment);
    }
    all
}

pub struct OldLedger {
    service: Arc<dyn Service>,
    segments: OnceLock<Vec<Segment>>,
}

impl OldLedger {
    pub fn new(service: Arc<dyn Service>) -> Self {
        Self { service, segments: OnceLock::new() }
    }

    /// Before this version first writes. A collection of format 1 either reads the seal, or is seen here.
    pub fn seal(&self) -> Result<()> {
        self.service.write(&key_for(0, SEAL.as_bytes()), SEAL.into())?;
        match self.present(".collecting")? {
            Some(name) => {
                Err(Fault::unavailable("a daemon of the first release is collecting the bucket")
                    .because(name))
            }
            None => Ok(()),
        }
    }

    /// Such a daemon knows of no lease.
    pub fn require_no_writer(&self) -> Result<()> {
        let Some(name) = self.present(".writing")? else { return Ok(()) };
        Err(Fault::new(
            ErrorCode::Unsafe,
            format!("nothing is collected while `{name}`, a daemon of the first release, takes writes"),
        )
        .with_hint("upgrade or stop it; one that was killed counts for 5 minutes"))
    }

    fn present(&self, doing: &str) -> Result<Option<String>> {
        let listed = self.service.list(PRESENCE, "")?;
        let newest = listed
            .iter()
            .filter_map(|object| Some((object.modified, object.name.strip_suffix(doing)?)))
            .max();
        let Some((modified, name)) = newest else { return Ok(None) };
        Ok((self.service.now()? < modified + PRESENT_FOR).then(|| name.into()))
    }

    fn listed(&self) -> Result<Vec<Segment>> {
        Ok(self
            .service
            .list(SEGMENTS, "")?
            .iter()
            .filter_map(|object| Segment::parse(&object.name, object.size))
            .collect())
    }

    fn segments(&self) -> Result<&[Segment]> {
        if let Some(segments) = self.segments.get() {
            return Ok(segments);
        }
        let mut names = self.service.read(NAMES)?;
        if names.is_none() {
            let listed = self.listed()?.into_iter().filter(|segment| segment.number != LATE);
            let text = String::from_iter(listed.map(|Segment { name, size, .. }| format!("{name} {size}\n")));
            if unless_refused(self.service.create(NAMES, text.clone().into()))?.is_none() {
                self.service.write(NAMES, text.into())?;
            }
            names = self.service.read(NAMES)?;
        }
        let parse = |line: &str| {
            line.split_once(' ').and_then(|(name, size)| Segment::parse(name, size.parse().ok()?))
        };
        let segments =
            names.and_then(|names| str::from_utf8(&names.bytes).ok()?.lines().map(parse).collect());
        let segments = segments.ok_or_else(|| {
            Fault::new(ErrorCode::Unsafe, format!("the bucket's `.basemint/{NAMES}` is damaged"))
                .with_hint("the operator can delete it, and it is made again")
        })?;
        Ok(self.segments.get_or_init(|| with_gaps(segments)))
    }

    /// `None` if `after` is of other segments.
    pub fn read(&self, after: Option<&Mark>) -> Result<Option<Lines<'_>>> {
        let segments = self.segments()?;
        let is_ours = |mark: &Mark| at(segments, mark).is_some_and(|segment| segment.names(mark.sum));
        if after.is_some_and(|mark| mark.sum != Digest::of(b"") && !is_ours(mark)) {
            return Ok(None);
        }
        let (start, after) = (after.map_or(FIRST_PIECE, resume_at), after.copied());
        let wanted = (FIRST_PIECE..).zip(segments).skip((start - FIRST_PIECE) as usize);
        let wanted = wanted.map(|(piece, segment)| ((piece, segment), segment.key(), segment.size));
        Ok(Some(read_in_turn(&*self.service, wanted, move |(piece, segment), text, _| {
            let is_whole = segment.names(Digest::of(&text));
            lines_of(piece, Digest::of(if is_whole { &text } else { b"" }), &text, is_whole, after.as_ref())
        })))
    }

    pub fn describe_damage(&self, mark: &Mark) -> String {
        let key = self.segments.get().and_then(|segments| at(segments, mark)).map(Segment::key);
        format!("`.basemint/{}` is missing or damaged", key.as_deref().unwrap_or(SEGMENTS))
    }

    /// Under a name that only the same lines can have.
    pub fn append(&self, lines: &[u8]) -> Result<()> {
        self.service.write(&key_for(LATE, lines), lines.to_vec().into())
    }

    /// Their order among the log's entries is not known. So only what keeps blobs is taken: every claim, and a pin
    /// that is newer than its repository's.
    pub fn take_in_latecomers(&self, ledger: &Ledger) -> Result<()> {
        let known: HashSet<_> = self.segments()?.iter().map(|segment| &segment.name).collect();
        for segment in self.listed()?.into_iter().filter(|segment| !known.contains(&segment.name)) {
            let Some(object) = self.service.read(&segment.key())? else { continue };
            let lines = object.bytes.split_inclusive(|byte| *byte == b'\n');
            let records = lines
                .map(Record::decode)
                .collect::<Option<Vec<_>>>()
                .filter(|_| segment.names(Digest::of(&object.bytes)));
            let records = records.ok_or_else(|| {
                Fault::new(
                    ErrorCode::Unsafe,
                    format!("nothing is collected while `.basemint/{}` is damaged", segment.key()),
                )
            })?;
            let mut keeping = Vec::new();
            for record in records {
                let keeps = match &record.event {
                    Event::Claim { .. } | Event::Found { .. } => true,
                    Event::Pin { project, repository, .. } => ledger
                        .view(|view| view.project(project))?
                        .pin_of(repository)
                        .is_none_or(|pin| pin.summary.at < record.at),
                    _ => false,
                };
                keeping.extend(keeps.then_some(record));
            }
            ledger.append(keeping)?;
            self.service.delete(&segment.key())?;
        }
        Ok(())
    }
}

fn at<'a>(segments: &'a [Segment], mark: &Mark) -> Option<&'a Segment> {
    segments.get(usize::try_from(mark.piece - FIRST_PIECE).ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_vouches_for_its_lines() {
        let segment = Segment::parse("000000000007-e3b0c44298fc1c14.claims", 0).unwrap();
        assert!(segment.names(Digest::of(b"")) && !segment.names(Digest::of(b"\n")));
        assert!(Segment::parse("7-e3b0c44298fc1c14.claims", 0).is_none());
    }

    #[test]
    fn a_lost_number_is_noticed() {
        for (numbers, want) in [(&[][..], &[][..]), (&[1, 1, 2], &[]), (&[2], &[1]), (&[1, 2, 2, 5], &[3])] {
            let segment = |number: &u64| Segment { name: String::new(), number: *number, size: 0 };
            let gaps = with_gaps(numbers.iter().map(segment).collect())
                .into_iter()
                .filter(|segment| !segment.name.is_empty());
            assert_eq!(Vec::from_iter(gaps.map(|segment| segment.number)), want);
        }
    }
}
