//! NumPy's `.npy` files, and `.npz` archives of them.

mod dtype;
mod literal;

use zip::{CompressionMethod, ZipArchive};

use super::strided::row_major;
use super::unpack::Spool;
use super::{Format, ReadRules};
use crate::json::Value;
use crate::limits::MIB;
use crate::model::{Group, Node, ReadError, Source};
use dtype::{Dtype, Placement};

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

    fn has_signature(&self, head: &[u8]) -> bool {
        head.starts_with(MAGIC)
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let (header, offset) = header(source)?;
        let malformed = || ReadError::new("the header lacks a valid `descr`, `shape` or `fortran_order`");
        let dtype = Dtype::new(header.get("descr").ok_or_else(malformed)?)?;
        let shape = header.get("shape").and_then(dtype::shape).ok_or_else(malformed)?;
        let strides = match header.get("fortran_order") {
            Some(Value::Bool(false)) => row_major(&shape, dtype.size),
            Some(Value::Bool(true)) => {
                let reversed: Vec<u64> = shape.iter().rev().copied().collect();
                row_major(&reversed, dtype.size).into_iter().rev().collect()
            }
            _ => return Err(malformed()),
        };
        let data_bytes = shape.iter().copied().fold(dtype.size, u64::saturating_mul);
        source.require(offset, data_bytes)?;
        if offset + data_bytes < source.len() {
            return Err(ReadError::new(
                "more data follow the array; save one array a file, or use `numpy.savez`",
            ));
        }
        dtype.node(source, Placement { offset, shape, strides })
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
        let mut archive = ZipArchive::new(source.stream()).map_err(ReadError::new)?;
        if archive.has_duplicate_names() {
            return Err(ReadError::new("two of its members have the same name"));
        }
        let (mut spool, mut members) = (Spool::new(source)?, Vec::new());
        for index in 0..archive.len() {
            let mut member = archive.by_index(index).map_err(ReadError::new)?;
            let name = member.name().map_err(ReadError::new)?.into_owned();
            let in_place = member.data_start().filter(|_| member.compression() == CompressionMethod::Stored);
            let range = match in_place {
                Some(offset) => (offset, member.size()),
                None => spool.append(&mut member).map_err(|error| error.within(&name))?,
            };
            members.push((name, in_place.is_some(), range));
        }
        let (unpacked, mut group) = (spool.finish()?, Group::default());
        for (name, is_in_place, (offset, len)) in members {
            let bytes = if is_in_place { source } else { &unpacked }.slice(offset, len)?;
            let node = Npy.read(&bytes, &ReadRules::default()).unwrap_or_else(Node::Unreadable);
            if group.members.insert(name.strip_suffix(".npy").unwrap_or(&name).into(), node).is_some() {
                return Err(ReadError::new(format!("two of its members are named {name}")));
            }
        }
        Ok(Node::Group(group))
    }
}
