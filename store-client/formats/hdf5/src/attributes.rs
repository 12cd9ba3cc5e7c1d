//! An object's attributes, from its header and from dense storage.

use std::sync::atomic::Ordering::Relaxed;

use crate::cursor::{Cursor, fault};
use hdf5_reader::messages::attribute_info;
use hdf5_reader::messages::dataspace::{self, DataspaceType};

use super::btree::BTree;
use super::datatype::{Class, Datatype};
use super::dense::Heap;
use super::file::{File, damaged};
use super::header::{self, Header, IS_SHARED, kind};
use super::values::Decoder;
use basemint_model::ReadError;
use basemint_model::binary::characters::Padding;
use basemint_model::binary::insert_new;
use basemint_model::binary::netcdf::attribute_value;
use basemint_model::json::{Object, Value};
use basemint_model::limits::AXES;

/// A dimension scale's list of its users. It repeats what they say, and goes stale when one is deleted.
const BACK_REFERENCES: &str = "REFERENCE_LIST";
/// The attribute under which an object's comment is compared.
const COMMENT: &str = "_Comment";

pub(super) struct Dataspace {
    /// A null dataspace has the shape `[0]`.
    pub shape: Vec<u64>,
    /// How far each axis may grow: none is without limit.
    pub limits: Vec<Option<u64>>,
}

impl Dataspace {
    pub fn parse(file: &File, message: &[u8]) -> Result<Self, ReadError> {
        let space = dataspace::parse(
            &mut Cursor::new(message).0,
            file.address_bytes,
            file.length_bytes,
            message.len(),
        )
        .map_err(fault)?;
        let shape = if space.dataspace_type == DataspaceType::Null { vec![0] } else { space.dims };
        let limit =
            |side| (!hdf5_reader::io::Cursor::is_undefined_offset(side, file.length_bytes)).then_some(side);
        let limits: Vec<_> = match space.max_dims {
            Some(sides) if sides.len() == shape.len() => sides.into_iter().map(limit).collect(),
            _ => shape.iter().copied().map(Some).collect(),
        };
        if shape.len() > AXES
            || shape.iter().zip(&limits).any(|(side, limit)| limit.is_some_and(|most| *side > most))
        {
            return Err(damaged("an impossible shape"));
        }
        Ok(Self { shape, limits })
    }
}

pub(super) fn read(file: &File, header: &Header) -> Result<Object, ReadError> {
    let mut attributes = Object::new();
    for message in header.all(kind::ATTRIBUTE) {
        add(file, message, &mut attributes)?;
    }
    if let Some(comment) = header.find(kind::COMMENT) {
        insert_new(&mut attributes, COMMENT.into(), Padding::Terminated.text(comment).into())?;
    }
    let Some(info) = header.find(kind::ATTRIBUTE_INFO) else { return Ok(attributes) };
    let info =
        attribute_info::parse(&mut Cursor::new(info).0, file.address_bytes, file.length_bytes, info.len())
            .map_err(fault)?;
    if let Some(address) = file.defined(info.fractal_heap_address) {
        let mut heap = Heap::open(file, address)?;
        for record in BTree::open(file, info.btree_name_index_address)?.records(file)? {
            let mut cursor = Cursor::new(&record);
            let (id, is_shared) = (cursor.read_bytes(8)?, cursor.read_u8()? & IS_SHARED != 0);
            let message =
                if is_shared { header::from_table(file, kind::ATTRIBUTE, id)? } else { heap.get(id)? };
            add(file, &message, &mut attributes)?;
        }
    }
    Ok(attributes)
}

fn add(file: &File, message: &[u8], attributes: &mut Object) -> Result<(), ReadError> {
    let mut cursor = Cursor::new(message);
    let (version, flags) = (cursor.read_u8()?, cursor.read_u8()?);
    let sizes = [cursor.read_u16_le()?, cursor.read_u16_le()?, cursor.read_u16_le()?].map(usize::from);
    let (alignment, flags, encoding_bytes) = match version {
        1 => (8, 0, 0),
        2 => (1, flags, 0),
        3 => (1, flags, 1),
        _ => return Err(damaged("an attribute has an unknown version")),
    };
    cursor.skip(encoding_bytes)?;
    let [name, datatype, dataspace] =
        sizes.map(|size| cursor.read_bytes(size.next_multiple_of(alignment)).map(|padded| &padded[..size]));
    let name = Padding::Terminated.text(name?);
    let resolve = |part: &[u8], shared_bit: u8, kind| {
        if flags & shared_bit == 0 { Ok(part.to_vec()) } else { header::shared(file, kind, part) }
    };
    let decode = || {
        let datatype = Datatype::parse(&resolve(datatype?, 1, kind::DATATYPE)?)?;
        if name == BACK_REFERENCES && matches!(datatype.class, Class::Compound(_)) {
            return Ok(None);
        }
        let shape = Dataspace::parse(file, &resolve(dataspace?, 2, kind::DATASPACE)?)?.shape;
        value(file, datatype, &shape, &message[cursor.position() as usize..]).map(Some)
    };
    let value = decode().map_err(|error: ReadError| error.within(format_args!("attribute `{name}`")))?;
    value.map_or(Ok(()), |value| insert_new(attributes, name, value))
}

fn value(file: &File, mut datatype: Datatype, shape: &[u64], rest: &[u8]) -> Result<Value, ReadError> {
    let len = shape.iter().copied().fold(datatype.bytes, u64::saturating_mul);
    let stored = rest.get(..len as usize).ok_or_else(|| damaged("its value is cut short"))?;
    match &mut datatype.class {
        // NetCDF-4 writes empty text as no value at all.
        Class::Text(_) if stored.is_empty() => return Ok("".into()),
        Class::Text(padding @ Padding::Terminated) if file.keeps_tails => {
            let has_tail = |text: &[u8]| text.iter().skip_while(|byte| **byte != 0).any(|byte| *byte != 0);
            file.has_tails.fetch_or(stored.chunks(datatype.bytes as usize).any(has_tail), Relaxed);
            *padding = Padding::Zeros;
        }
        _ => {}
    }
    let decoder = Decoder { file, budget: &file.metadata };
    if len <= datatype.bytes {
        decoder.list(&datatype, stored).map(attribute_value)
    } else {
        decoder.nested(&datatype, shape, stored)
    }
}
