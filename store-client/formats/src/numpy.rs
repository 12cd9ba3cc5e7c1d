//! NumPy's `.npy` files, and `.npz` archives of them.
//!
//! - Counts: booleans, integers, floats of 16 to 64 bits, complex numbers, strings, times and records.
//! - Does not count: byte order and memory order.
//! - Refused: pickled objects, and `longdouble`.

use super::archive;
use super::dtype::{self, Dtype, literal};
use basemint_model::binary::elements::Spaced;
use basemint_model::json::Value;
use basemint_model::limits::MIB;
use basemint_model::{Format, Group, Node, Probe, ReadError, ReadRules, Source};

const MAGIC: &[u8] = b"\x93NUMPY";

pub(super) struct Npy;

impl Format for Npy {
    fn id(&self) -> &'static str {
        "npy"
    }

    fn name(&self) -> Option<&'static str> {
        Some("NumPy")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["npy"]
    }

    fn has_signature(&self, Probe { head, .. }: &Probe) -> bool {
        head.starts_with(MAGIC)
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let (header, offset) = header(source)?;
        let malformed = || ReadError::new("the header lacks a valid `descr`, `shape` or `fortran_order`");
        let dtype = Dtype::new(header.get("descr").ok_or_else(malformed)?)?;
        let shape = header.get("shape").and_then(dtype::shape).ok_or_else(malformed)?;
        let laid_out = match header.get("fortran_order") {
            Some(Value::Bool(false)) => Spaced::row_major,
            Some(Value::Bool(true)) => Spaced::column_major,
            _ => return Err(malformed()),
        };
        let data_bytes = shape.iter().copied().fold(dtype.size, u64::saturating_mul);
        source.require(offset, data_bytes)?;
        if offset + data_bytes < source.len() {
            return Err(ReadError::new(
                "more data follow the array; save one array a file, or use `numpy.savez`",
            ));
        }
        dtype.node(&laid_out(source.slice(offset, data_bytes)?, &shape, dtype.size)?.into())
    }
}

/// The header's dictionary, and where the data start.
fn header(source: &Source) -> Result<(Value, u64), ReadError> {
    let start = source.read_vec(0, 12)?;
    let (offset, len) = match start.strip_prefix(MAGIC) {
        Some(&[1, _, low, high, ..]) => (10, u64::from(u16::from_le_bytes([low, high]))),
        Some(&[2 | 3, _, a, b, c, d]) => (12, u64::from(u32::from_le_bytes([a, b, c, d]))),
        Some(_) => return Err(ReadError::new("its version is not 1, 2 or 3")),
        None => return Err(ReadError::new("it does not start as a .npy file does")),
    };
    if len > MIB {
        return Err(ReadError::new("the header is longer than the limit of 1 MiB"));
    }
    let bytes = source.read_vec(offset, len)?;
    // Version 3 is UTF-8, and the others are Latin-1.
    let text = match start[MAGIC.len()] {
        3 => String::from_utf8(bytes).map_err(ReadError::new)?,
        _ => bytes.into_iter().map(char::from).collect(),
    };
    let header =
        literal::parse(&text).ok_or_else(|| ReadError::new("the header is not a Python dictionary"))?;
    Ok((header, offset + len))
}

pub(super) struct Npz;

impl Format for Npz {
    fn id(&self) -> &'static str {
        "npz"
    }

    fn name(&self) -> Option<&'static str> {
        Some("a NumPy archive")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["npz"]
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let (members, mut group) = (archive::zip(source)?, Group::default());
        for name in members.names("") {
            let node = Node::from(Npy.read(&members.open(name)?, &ReadRules::default()));
            if group.members.insert(name.strip_suffix(".npy").unwrap_or(name).into(), node).is_some() {
                return Err(ReadError::new(format!("two of its members are named {name}")));
            }
        }
        Ok(Node::Group(group))
    }
}
