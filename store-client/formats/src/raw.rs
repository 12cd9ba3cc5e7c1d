//! Binary files that do not describe themselves, and are read as a rule's `dtype` says.
//!
//! - Counts: every value. In a list of types each is that of one record, and the last holds for the rest.
//! - Does not count: the marks around Fortran's sequential records, of 4 or 8 bytes in either order.
//! - Refused: a size that the type does not fit.

use super::dtype::Dtype;
use basemint_model::binary::damaged;
use basemint_model::binary::elements::Spaced;
use basemint_model::budget::Budget;
use basemint_model::json::Value;
use basemint_model::limits::MIB;
use basemint_model::{Format, Group, Node, ReadError, ReadRules, Source, lossless_text};

/// About what a record takes in memory, for each of its fields.
const FIELD_BYTES: u64 = 384;

pub(super) struct Plain;

impl Format for Plain {
    fn id(&self) -> &'static str {
        "raw"
    }

    fn name(&self) -> Option<&'static str> {
        Some("plain binary data")
    }

    /// Each type but the last is that of one item.
    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
        let (types, mut group, mut at) = (types(rules)?, Group::default(), 0);
        if let [only] = &types[..] {
            return items(source.clone(), only);
        }
        for (nth, spelled) in (1..).zip(&types) {
            let len = if nth == types.len() { source.len() - at } else { item_bytes(spelled) };
            group.add(format!("record {nth}"), items(source.slice(at, len)?, spelled)?)?;
            at += len;
        }
        Ok(group.into())
    }
}

/// Fortran's sequential files, in which each record stands between two copies of its length.
pub(super) struct Unformatted;

impl Format for Unformatted {
    fn id(&self) -> &'static str {
        "fortran-unformatted"
    }

    fn name(&self) -> Option<&'static str> {
        Some("Fortran records")
    }

    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
        let (types, budget) = (types(rules)?, Budget::for_metadata(source.len()));
        let marks = Marks::of(source).ok_or_else(|| {
            ReadError::new("its first record is not complete; check that the program finished writing it")
        })?;
        let (mut group, mut at, scratch) = (Group::default(), 0, source.scratch());
        while at < source.len() {
            let name = format!("record {}", group.members.len() + 1);
            let (rest, record) = (source.slice(at, source.len() - at)?, marks.record(source, &mut at));
            if record.is_err()
                && let Some(text) = closing_text(&rest)
            {
                group.add("text", Value::from(text))?;
                break;
            }
            let mut parts = record.map_err(|error| {
                ReadError::new(format!("{name}: {error}, or set `format = \"raw\"` if it has no records"))
            })?;
            let len = parts.iter().map(Source::len).sum();
            let record = match parts.len() {
                1 => parts.remove(0),
                _ => scratch.store(len, |output| {
                    Ok(parts
                        .iter()
                        .try_for_each(|part| std::io::copy(&mut part.buffered(), output).map(drop))?)
                })?,
            };
            let node = items(record, &types[group.members.len().min(types.len() - 1)])
                .map_err(|error| error.within(&name))?;
            budget.spend(
                FIELD_BYTES
                    * if let Node::Records(fields) = &node { 1 + fields.members.len() as u64 } else { 1 },
            )?;
            group.add(name, node)?;
        }
        Ok(group.into())
    }
}

/// Some programs append a note to their records. No record that was cut short looks like one.
fn closing_text(rest: &Source) -> Option<String> {
    let bytes = rest.read_whole(MIB).ok().filter(|bytes| bytes.len() > 8)?;
    bytes
        .iter()
        .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
        .then(|| lossless_text(&bytes))
}

pub(super) fn has_records(source: &Source) -> bool {
    Marks::of(source).is_some()
}

/// How a record's length is written.
#[derive(Clone, Copy)]
struct Marks {
    bytes: u64,
    big_endian: bool,
}

impl Marks {
    /// By the first record that is not empty: zeros alone look like any number of empty ones.
    fn of(source: &Source) -> Option<Self> {
        const MOST_EMPTY: usize = 2;
        let fits = |marks: &Self| {
            let mut at = 0;
            let records = (0..=MOST_EMPTY).map_while(|_| marks.record(source, &mut at).ok());
            records.flatten().any(|part| !part.is_empty())
        };
        [(4, false), (4, true), (8, false), (8, true)]
            .map(|(bytes, big_endian)| Self { bytes, big_endian })
            .into_iter()
            .find(fits)
    }

    /// A long record comes in parts, whose lengths are negative while more follow.
    fn record(self, source: &Source, at: &mut u64) -> Result<Vec<Source>, ReadError> {
        let length = |offset| {
            let mut bytes = source.read_vec(offset, self.bytes)?;
            if !self.big_endian {
                bytes.reverse();
            }
            Ok::<_, ReadError>(
                bytes[1..]
                    .iter()
                    .fold(i64::from(bytes[0].cast_signed()), |word, byte| word << 8 | i64::from(*byte)),
            )
        };
        let mut parts = Vec::new();
        loop {
            let signed = length(*at)?;
            let part = source.slice(*at + self.bytes, signed.unsigned_abs())?;
            if length(*at + self.bytes + part.len())?.unsigned_abs() != part.len() {
                return Err(damaged("its two lengths differ"));
            }
            *at += 2 * self.bytes + part.len();
            parts.push(part);
            if signed >= 0 {
                return Ok(parts);
            }
        }
    }
}

type Spelled = (Dtype, Vec<u64>);

fn types(rules: &ReadRules) -> Result<Vec<Spelled>, ReadError> {
    let spelled = rules.dtype.as_ref().filter(|types| !types.is_empty());
    spelled
        .ok_or_else(|| ReadError::new("no rule gives it a `dtype`"))?
        .iter()
        .map(|text| Dtype::spelled(text))
        .collect()
}

fn item_bytes((dtype, shape): &Spelled) -> u64 {
    shape.iter().copied().fold(dtype.size, u64::saturating_mul)
}

fn items(bytes: Source, spelled: &Spelled) -> Result<Node, ReadError> {
    let ((dtype, shape), size) = (spelled, item_bytes(spelled));
    if !bytes.len().is_multiple_of(size) {
        return Err(ReadError::new(format!(
            "its {} bytes are no whole number of items of {size}; check `dtype`, and that the file is complete",
            bytes.len()
        )));
    }
    let shape = [&[bytes.len() / size], &shape[..]].concat();
    dtype.node(&Spaced::row_major(bytes, &shape, dtype.size)?.into())
}
