//! The ledger of format 1: segments below `ledger/`, named `<number>-<hash>.<kind>`, in the order of their names.
//!
//! They stay where they are. The first daemon to read them lists their names once and for all, and the log follows
//! those. A segment that comes later is [loose](super::loose), and its claims and pins are taken in, so that
//! daemons can be upgraded one by one with no loss.

use std::{
    collections::HashSet,
    sync::{Arc, OnceLock},
};

use basemint_proto::{Digest, ErrorCode};
use bytes::Bytes;

use super::{Service, probe::unless_refused};
use crate::{
    Lines, Mark,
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
/// A slow write lands behind so many later ones at most, as a rule.
const LOOK_BACK: u64 = 64;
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
    segments: OnceLock<Arc<[Segment]>>,
}

impl OldLedger {
    pub fn new(service: Arc<dyn Service>) -> Self {
        Self { service, segments: OnceLock::new() }
    }

    /// Before this version first writes. A collection of format 1 either reads the seal, or is seen here.
    pub fn seal(&self) -> Result<()> {
        self.service.write(
            &format!("{SEGMENTS}/{:012}-{:.16}.changes", 0, Digest::of(SEAL.as_bytes())),
            SEAL.into(),
        )?;
        match self.present(".collecting")? {
            Some(name) => {
                Err(Fault::unavailable("a daemon of the first release is collecting the bucket")
                    .because(name))
            }
            None => Ok(()),
        }
    }

    /// A daemon of format 1 that starts meanwhile acknowledges no write, as it knows of no lease.
    pub fn keep_out<T>(&self, name: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let key = format!("{PRESENCE}/{name}.collecting");
        self.service.write(&key, Bytes::new())?;
        let outcome = work()?;
        self.service.delete(&key).map(|()| outcome)
    }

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

    fn listed(&self, from: u64) -> Result<Vec<Segment>> {
        let listed =
            self.service.list(SEGMENTS, &if from > 0 { format!("{from:012}") } else { String::new() })?;
        Ok(listed.iter().filter_map(|object| Segment::parse(&object.name, object.size)).collect())
    }

    /// Until someone who `may_write` has made the list, they are what the bucket has just now.
    fn segments(&self, may_write: bool) -> Result<Arc<[Segment]>> {
        if let Some(segments) = self.segments.get() {
            return Ok(segments.clone());
        }
        let mut names = self.service.read(NAMES)?;
        if names.is_none() {
            let listed = self.listed(0)?;
            if !may_write {
                return Ok(with_gaps(listed).into());
            }
            let text =
                String::from_iter(listed.iter().map(|Segment { name, size, .. }| format!("{name} {size}\n")));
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
        Ok(self.segments.get_or_init(|| with_gaps(segments).into()).clone())
    }

    /// With whether their list is made, so that the log follows them. `None` if `after` is of other segments.
    pub fn read(&self, after: Option<&Mark>, may_write: bool) -> Result<Option<(Lines<'_>, bool)>> {
        let segments = self.segments(may_write)?;
        let is_closed = self.segments.get().is_some_and(|listed| Arc::ptr_eq(listed, &segments));
        let is_ours = |mark: &Mark| at(&segments, mark).is_some_and(|segment| segment.names(mark.sum));
        if after.is_some_and(|mark| mark.sum != Digest::of(b"") && !is_ours(mark)) {
            return Ok(None);
        }
        let (start, after) = (after.map_or(FIRST_PIECE, resume_at), after.copied());
        let wanted = (start..).zip((start - FIRST_PIECE) as usize..segments.len()).map(move |(piece, at)| {
            let segment = &segments[at];
            ((piece, segment.clone()), segment.key(), segment.size)
        });
        let lines = read_in_turn(&*self.service, wanted, move |(piece, segment), text, _| {
            let is_whole = segment.names(Digest::of(&text));
            lines_of(piece, Digest::of(if is_whole { &text } else { b"" }), &text, is_whole, after.as_ref())
        });
        Ok(Some((lines, is_closed)))
    }

    pub fn describe_damage(&self, mark: &Mark) -> String {
        let key = self.segments.get().and_then(|segments| at(segments, mark)).map(Segment::key);
        format!("`.basemint/{}` is missing or damaged", key.as_deref().unwrap_or(SEGMENTS))
    }

    /// The keys of segments that came after the list was made. Those with a number far below its last are rare, and
    /// take a listing of all.
    pub fn latecomers(&self, of_any_number: bool) -> Result<Vec<String>> {
        let segments = self.segments(true)?;
        let from = segments
            .last()
            .filter(|_| !of_any_number)
            .map_or(0, |last| last.number.saturating_sub(LOOK_BACK));
        let known = HashSet::<_>::from_iter(
            segments.iter().rev().take_while(|segment| segment.number >= from).map(|segment| &segment.name),
        );
        Ok(self
            .listed(from)?
            .iter()
            .filter(|segment| !known.contains(&segment.name))
            .map(Segment::key)
            .collect())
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
