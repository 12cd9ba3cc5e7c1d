//! The names of the ledger's pieces in a bucket, and their order. No I/O.
//!
//! A daemon lists the segments, and names its own with the next number. So a record comes after every record
//! that was acknowledged before it began, with no clock and no conditional write. Segments that were written at
//! the same moment share a number, and their names order them.

use std::{fmt, str::FromStr};

use basemint_proto::Digest;

use crate::retention::{Event, Record};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Segment {
    pub number: u64,
    /// The start of its sha256.
    sum: u64,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// It has only claims, whose order among themselves changes nothing.
    Claims,
    Changes,
    /// It has a pin, whose list is to be fetched.
    Pins,
}

const KINDS: [(Kind, &str); 3] = [(Kind::Claims, "claims"), (Kind::Changes, "changes"), (Kind::Pins, "pins")];

pub fn records(lines: &[u8]) -> impl Iterator<Item = Record> {
    lines.split_inclusive(|byte| *byte == b'\n').filter_map(Record::decode)
}

fn sum(lines: &[u8]) -> u64 {
    Digest::of(lines).as_bytes()[..8].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte))
}

impl Segment {
    pub fn new(number: u64, lines: &[u8]) -> Self {
        let kinds = records(lines).map(|record| match record.event {
            Event::Claim { .. } => Kind::Claims,
            Event::Pin { .. } => Kind::Pins,
            _ => Kind::Changes,
        });
        Self { number, sum: sum(lines), kind: kinds.max().unwrap_or(Kind::Claims) }
    }

    pub fn names(&self, lines: &[u8]) -> bool {
        self.sum == sum(lines)
    }

    /// It sorts before every name with this number.
    pub fn start_of(number: u64) -> String {
        format!("{number:012}")
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:016x}.{}", Self::start_of(self.number), self.sum, KINDS[self.kind as usize].1)
    }
}

impl FromStr for Segment {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        let parse = || {
            let (number, rest) = name.split_once('-').filter(|(number, _)| number.len() == 12)?;
            let (sum, kind) = rest.split_once('.')?;
            let (kind, _) = KINDS.into_iter().find(|(_, known)| *known == kind)?;
            Some(Self { number: number.parse().ok()?, sum: u64::from_str_radix(sum, 16).ok()?, kind })
        };
        parse().filter(|segment| segment.to_string() == name).ok_or(())
    }
}

/// How many of the `copied` segments can stay in place, if the ascending `new` ones are to follow them. The rest
/// must be copied again, so that the outcome is that of the names' order.
pub fn how_many_stay(copied: &[Segment], new: &[Segment]) -> usize {
    let newest = copied.iter().max();
    let last_change = copied.iter().rfind(|segment| segment.kind != Kind::Claims);
    let is_late =
        |segment: &&Segment| Some(*segment) < if segment.kind == Kind::Claims { last_change } else { newest };
    let first_late = new.iter().find(is_late);
    first_late.and_then(|late| copied.iter().position(|segment| segment > late)).unwrap_or(copied.len())
}

/// The first number that none of the ascending `segments` has, though a later one is there.
pub fn first_gap(segments: &[Segment]) -> Option<u64> {
    let mut next = 1;
    segments.iter().find_map(|segment| {
        let expected = std::mem::replace(&mut next, segment.number + 1);
        (segment.number > expected).then_some(expected)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_reads_back_and_vouches_for_its_lines() {
        let segment = Segment::new(7, b"");
        assert_eq!(segment.to_string(), "000000000007-e3b0c44298fc1c14.claims");
        assert_eq!(segment.to_string().parse(), Ok(segment));
        assert!(segment.names(b"") && !segment.names(b"\n"));
        assert_eq!("7-e3b0c44298fc1c14.claims".parse::<Segment>(), Err(()));
    }

    #[test]
    fn a_lost_number_is_noticed() {
        for (numbers, want) in
            [(&[][..], None), (&[1, 1, 2], None), (&[2], Some(1)), (&[1, 2, 2, 4], Some(3))]
        {
            assert_eq!(
                first_gap(&Vec::from_iter(numbers.iter().map(|number| Segment::new(*number, b"")))),
                want
            );
        }
    }

    #[test]
    fn however_segments_arrive_only_claims_change_places() {
        for seed in 0..500 {
            let mut random = fastrand::Rng::with_seed(seed);
            let segment = |sum| Segment {
                number: random.u64(1..6),
                sum,
                kind: KINDS[random.usize(..7).saturating_sub(4)].0,
            };
            let (arriving, mut copied) = (Vec::from_iter((0..12).map(segment)), Vec::new());
            for new in arriving.chunks(random.usize(1..4)) {
                let mut new = new.to_vec();
                new.sort();
                new.extend(copied.split_off(how_many_stay(&copied, &new)));
                new.sort();
                copied.extend(new);
                for (at, later) in copied.iter().enumerate() {
                    let commutes = |earlier: &Segment| [earlier.kind, later.kind] == [Kind::Claims; 2];
                    assert!(
                        copied[..at].iter().all(|earlier| earlier < later || commutes(earlier)),
                        "seed {seed}"
                    );
                }
            }
            assert_eq!(copied.len(), arriving.len());
        }
    }
}
