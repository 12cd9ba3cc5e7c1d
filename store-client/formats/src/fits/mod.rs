//! FITS: images, tables and compressed images, each unit under its name.
//!
//! The crates for it hold an image whole, or take a truncated extension for the end of the file.
//!
//! - Counts: images, ASCII and binary tables and random groups, as scaled; and each card's value, with a
//!   `[unit]` that its comment starts with.
//! - Does not count: the rest of a card's comment, and tiling. `DATE` and the checksums count only if a rule
//!   asks.
//! - Refused: tiles in other codecs than Rice, gzip, HCOMPRESS and PLIO.

mod header;
mod table;
mod tiles;

use super::dtype::{self, Untyped, size_of};
use basemint_model::binary::elements::{Part, Spaced};
use basemint_model::binary::{damaged, unsupported};
use basemint_model::budget::Budget;
use basemint_model::derived::mapped;
use basemint_model::json::Value;
use basemint_model::limits::AXES;
use basemint_model::{
    Array, Block, ElementType, Format, Group, Node, Number, Packing, Probe, ReadError, ReadRules, Source,
};
use header::{BLOCK_BYTES, Header};

const PROVENANCE: &[&str] = &["CHECKSUM", "DATASUM", "DATE", "DATE unit", "ZDATASUM", "ZHECKSUM"];

pub(super) struct Fits;

impl Format for Fits {
    fn id(&self) -> &'static str {
        "fits"
    }

    fn name(&self) -> Option<&'static str> {
        Some("FITS")
    }

    /// A header that was saved as text has line ends.
    fn has_signature(&self, probe: &Probe) -> bool {
        probe.head.starts_with(b"SIMPLE  =") && !probe.head.iter().take(160).any(|byte| *byte == b'\n')
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let (mut root, mut at, budget) = (Group::default(), 0, Budget::for_metadata(source.len()));
        while at < source.len() {
            let nth = root.members.len();
            if nth > 0 && source.read_vec(at, 8)? != b"XTENSION" {
                return match std::io::Read::bytes(source.slice(at, source.len() - at)?.buffered())
                    .all(|byte| matches!(byte, Ok(0)))
                {
                    true => Ok(root.into()),
                    false => Err(damaged("what follows its last unit is no extension")),
                };
            }
            let mut header = Header::read(source, &mut at, &budget)?;
            let name = name(&mut header, nth);
            let name = if root.members.contains_key(&name) { format!("{name} (HDU {nth})") } else { name };
            let unit = unit(source, &mut at, header).map_err(|error| error.within(&name))?;
            root.add(name, unit)?;
        }
        Ok(root.into())
    }
}

fn name(header: &mut Header, nth: usize) -> String {
    let Some(name) = header.text("EXTNAME").filter(|name| !name.is_empty()) else {
        return if nth == 0 { "PRIMARY".into() } else { format!("HDU {nth}") };
    };
    header
        .integer("EXTVER")
        .filter(|version| *version != 1)
        .map_or(name.clone(), |version| format!("{name} {version}"))
}

/// Moves `at` past its data. Only a fault of the layout fails the file.
fn unit(source: &Source, at: &mut u64, mut header: Header) -> Result<Node, ReadError> {
    let (element, mut shape) = (element(header.integer("BITPIX"))?, header.shape("NAXIS")?);
    let has_groups =
        header.take("GROUPS") == Some(Value::Bool(true)) && shape.pop_if(|side| *side == 0).is_some();
    let [parameters, groups] =
        [("PCOUNT", 0), ("GCOUNT", 1)].map(|(keyword, usual)| header.count(keyword).unwrap_or(usual));
    let values = shape.iter().copied().reduce(u64::saturating_mul).unwrap_or(0);
    let data = source.slice(
        *at,
        values.saturating_add(parameters).saturating_mul(groups).saturating_mul(size_of(element)),
    )?;
    *at += data.len().next_multiple_of(BLOCK_BYTES);
    source.require(0, *at)?;
    ["SIMPLE", "EXTEND"].into_iter().for_each(|keyword| _ = header.take(keyword));
    let read = match header.text("XTENSION").as_deref() {
        _ if shape.len() > AXES => Err(unsupported(format_args!("an image of {} axes", shape.len()))),
        None | Some("IMAGE") if data.is_empty() && shape.is_empty() => Ok(Group::default().into()),
        None if has_groups => random_groups(&mut header, data, &shape, element, [parameters, groups]),
        None | Some("IMAGE") => {
            dtype::numbers(data, &shape, element, true).map(|pixels| image(pixels, &mut header).into())
        }
        Some("BINTABLE") if header.0.get("ZIMAGE") == Some(&Value::Bool(true)) => {
            tiles::read(&mut header, &data, &shape, source.scratch())
                .map(|pixels| image(pixels, &mut header).into())
        }
        Some("BINTABLE" | "A3DTABLE") => table::binary(&mut header, &data, &shape).map(Node::Records),
        Some("TABLE") => table::ascii(&mut header, data, &shape).map(Node::Records),
        Some(other) => Err(unsupported(format_args!("an extension of type {other}"))),
    };
    Ok(match Node::from(read) {
        Node::Array(array) => Array { attributes: header.0, provenance: PROVENANCE, ..array }.into(),
        Node::Group(group) => Group { attributes: header.0, provenance: PROVENANCE, ..group }.into(),
        Node::Records(fields) => {
            Node::Records(Group { attributes: header.0, provenance: PROVENANCE, ..fields })
        }
        refused => refused,
    })
}

fn element(bits: Option<i64>) -> Result<ElementType, ReadError> {
    use ElementType::{F32, F64, I16, I32, I64, U8};
    let known = [(8, U8), (16, I16), (32, I32), (64, I64), (-32, F32), (-64, F64)];
    known
        .into_iter()
        .find(|(known, _)| Some(*known) == bits)
        .map(|(_, element)| element)
        .ok_or_else(|| damaged("it lacks a valid BITPIX"))
}

fn image(pixels: Array, header: &mut Header) -> Array {
    scaled(pixels, header, ["BSCALE", "BZERO", "BLANK", "BUNIT"].map(String::from))
}

/// With what the header says under the keywords for its scale, zero, null and unit.
fn scaled(mut array: Array, header: &mut Header, [scale, zero, null, unit]: [String; 4]) -> Array {
    array.units = header.text(&unit);
    if array.element.size().is_none() {
        return array;
    }
    let packing =
        Packing { scale: header.float(&scale).unwrap_or(1.0), offset: header.float(&zero).unwrap_or(0.0) };
    let null = array.element.is_integer().then(|| header.integer(&null)).flatten().map(i128::from);
    // This is how FITS spells the integers of the other signedness, which must stay exact.
    let (other, shift): (_, i128) = match array.element {
        ElementType::U8 => (ElementType::I8, -128),
        ElementType::I16 => (ElementType::U16, 1 << 15),
        ElementType::I32 => (ElementType::U32, 1 << 31),
        ElementType::I64 => (ElementType::U64, 1 << 63),
        same => (same, 0),
    };
    if shift == 0 || packing != (Packing { scale: 1.0, offset: shift as f64 }) {
        array.fills.extend(null.map(Number::Int));
        return Array {
            packing: Some(packing).filter(|packing| (packing.scale, packing.offset) != (1.0, 0.0)),
            ..array
        };
    }
    array.fills.extend(null.map(|null| Number::Int(null + shift)));
    mapped(&array, other, move |stored| {
        let (mut block, size) = (Block::default(), size_of(other) as usize);
        let bytes = block.bytes_mut(other, stored.len());
        bytes.copy_from_slice(stored.bytes());
        bytes
            .iter_mut()
            .skip(if dtype::NATIVE { 0 } else { size - 1 })
            .step_by(size)
            .for_each(|top| *top ^= 0x80);
        Ok(block)
    })
}

/// Interferometry's rows of parameters, each with an array.
fn random_groups(
    header: &mut Header,
    data: Source,
    shape: &[u64],
    element: ElementType,
    [parameters, count]: [u64; 2],
) -> Result<Node, ReadError> {
    let (size, width) = (
        size_of(element),
        data.len()
            .checked_div(count)
            .filter(|_| parameters < 1000)
            .ok_or_else(|| unsupported("groups of this size"))?,
    );
    let (rows, mut fields) = (Untyped::from(Spaced::row_major(data, &[count], width)?), Group::default());
    let field = |nth: u64, shape| {
        rows.numbers(Part::whole(width).field(nth * size, 0).split(shape, size), element, true)
    };
    for nth in 1..=parameters {
        let array = scaled(
            field(nth - 1, &[]),
            header,
            ["PSCAL", "PZERO", "PNULL", "PUNIT"].map(|keyword| format!("{keyword}{nth}")),
        );
        table::add(&mut fields, header.text(&format!("PTYPE{nth}")), nth, array.into())?;
    }
    table::add(&mut fields, Some("DATA".into()), 0, image(field(parameters, shape), header).into())?;
    Ok(Node::Records(fields))
}
