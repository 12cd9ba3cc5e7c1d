//! The datatype message. Once parsed, every member is known to lie within its parent.

use crate::cursor::Cursor;

use super::file::{damaged, unsupported};
use super::number::Number;
use basemint_model::binary::characters::Padding;
use basemint_model::binary::netcdf::values;
use basemint_model::json::Value;
use basemint_model::limits::{AXES, TYPE_NESTING};
use basemint_model::{Block, ReadError};

#[derive(Clone)]
pub(super) struct Datatype {
    /// Never zero.
    pub bytes: u64,
    pub class: Class,
}

#[derive(Clone)]
pub(super) enum Class {
    Number(Number),
    Enum(Number, Vec<(String, Value)>),
    Text(Padding),
    /// With the writer's description of the bytes.
    Opaque(String),
    Compound(Vec<Field>),
    Array(Vec<u64>, Box<Datatype>),
    VariableText,
    Sequence(Box<Datatype>),
    Reference(Referent),
    /// The other fields of a compound can still be read.
    Refused(ReadError),
}

#[derive(Clone, Copy)]
pub(super) enum Referent {
    Object,
    Region,
    /// Since HDF5 1.12, each reference says what it is for.
    Any,
}

#[derive(Clone)]
pub(super) struct Field {
    pub name: String,
    pub offset: u64,
    pub datatype: Datatype,
}

/// What starts every description.
#[derive(Clone, Copy)]
struct Prefix {
    version: u32,
    flags: u32,
    bytes: u64,
    depth: usize,
}

impl Datatype {
    pub fn parse(message: &[u8]) -> Result<Self, ReadError> {
        parse(&mut Cursor::new(message), 0)
    }

    fn array(shape: Vec<u64>, item: Self) -> Result<Self, ReadError> {
        let bytes = shape.iter().copied().fold(item.bytes, u64::saturating_mul);
        if !(1..=u32::MAX.into()).contains(&bytes) || shape.len() > AXES {
            return Err(damaged("an array type has an impossible shape"));
        }
        Ok(Self { bytes, class: Class::Array(shape, Box::new(item)) })
    }
}

fn parse(cursor: &mut Cursor, depth: usize) -> Result<Datatype, ReadError> {
    const IS_SIGNED: u32 = 0x08;
    if depth > TYPE_NESTING {
        return Err(unsupported(format_args!("a type nested more than {TYPE_NESTING} deep")));
    }
    let (word, bytes) = (cursor.read_u32_le()?, u64::from(cursor.read_u32_le()?));
    let (version, flags) = (word >> 4 & 0xf, word >> 8);
    if bytes == 0 || !(1..=5).contains(&version) {
        return Err(damaged("a type has no size or an unknown version"));
    }
    let prefix = Prefix { version, flags, bytes, depth: depth + 1 };
    let number = |parsed: Result<Number, ReadError>| parsed.map_or_else(Class::Refused, Class::Number);
    let class = match word & 0xf {
        0 => number(Number::integer(flags, bytes, cursor.read_bytes(4)?, flags & IS_SIGNED != 0)),
        1 => number(Number::float(flags, bytes, cursor.read_bytes(12)?)),
        3 => Class::Text(match flags & 0xf {
            // One character leaves no room for a terminator: these are NetCDF's `char`.
            0 if bytes > 1 => Padding::Terminated,
            2 => Padding::Spaces,
            _ => Padding::Zeros,
        }),
        4 => number(Number::integer(flags, bytes, cursor.read_bytes(4)?, false)),
        5 => Class::Opaque(Padding::Zeros.text(cursor.read_bytes((flags & 0xff) as usize)?)),
        6 => compound(cursor, prefix)?,
        7 => Class::Reference(match flags & 0xf {
            0 => Referent::Object,
            1 => Referent::Region,
            _ => Referent::Any,
        }),
        8 => enumeration(cursor, prefix)?,
        9 => match (flags & 0xf, parse(cursor, prefix.depth)?) {
            (1, _) => Class::VariableText,
            (_, item) => Class::Sequence(Box::new(item)),
        },
        10 => array(cursor, prefix)?,
        11 => complex(cursor, prefix)?,
        class => return Err(unsupported(format_args!("a type of class {class}"))),
    };
    Ok(Datatype { bytes, class })
}

fn member_name(cursor: &mut Cursor, version: u32) -> Result<String, ReadError> {
    let name = cursor.read_null_terminated_string()?;
    if version < 3 {
        cursor.skip(7 - name.len() % 8)?;
    }
    Ok(name)
}

fn sides(cursor: &mut Cursor, count: u8) -> Result<Vec<u64>, ReadError> {
    (0..count).map(|_| Ok(cursor.read_u32_le()?.into())).collect()
}

fn compound(cursor: &mut Cursor, prefix: Prefix) -> Result<Class, ReadError> {
    let offset_bytes = if prefix.version < 3 { 4 } else { prefix.bytes.ilog2() as usize / 8 + 1 };
    let mut fields = Vec::new();
    for _ in 0..prefix.flags & 0xffff {
        let (name, offset) = (member_name(cursor, prefix.version)?, cursor.read_uvar(offset_bytes)?);
        let mut shape = Vec::new();
        if prefix.version == 1 {
            let rank = cursor.read_bytes(12)?[0];
            shape = sides(cursor, 4)?;
            shape.truncate(rank.into());
        }
        let item = parse(cursor, prefix.depth)?;
        let datatype = if shape.is_empty() { item } else { Datatype::array(shape, item)? };
        fields.push(Field { name, offset, datatype });
    }
    fields.sort_by_key(|field| field.offset);
    let limits = fields.iter().skip(1).map(|next| next.offset).chain([prefix.bytes]);
    if fields.is_empty()
        || fields.iter().zip(limits).any(|(field, end)| field.offset + field.datatype.bytes > end)
    {
        return Err(damaged("the fields of a compound do not fit in it"));
    }
    Ok(Class::Compound(fields))
}

fn enumeration(cursor: &mut Cursor, prefix: Prefix) -> Result<Class, ReadError> {
    let number = match parse(cursor, prefix.depth)? {
        Datatype { bytes, class: Class::Number(number) } if bytes == prefix.bytes => number,
        _ => return Err(unsupported("an enum that is not based on a plain integer")),
    };
    let names = (0..prefix.flags & 0xffff).map(|_| member_name(cursor, prefix.version));
    let names: Vec<String> = names.collect::<Result<_, _>>()?;
    let mut numbers = Block::default();
    number.decode(cursor.read_bytes(names.len() * number.bytes)?, &mut numbers)?;
    Ok(Class::Enum(number, names.into_iter().zip(values(numbers)).collect()))
}

fn array(cursor: &mut Cursor, prefix: Prefix) -> Result<Class, ReadError> {
    let rank = cursor.read_u8()?;
    let (reserved, permutation) = if prefix.version < 3 { (3, 4 * usize::from(rank)) } else { (0, 0) };
    cursor.skip(reserved)?;
    let shape = sides(cursor, rank)?;
    cursor.skip(permutation)?;
    match Datatype::array(shape, parse(cursor, prefix.depth)?)? {
        array if array.bytes == prefix.bytes => Ok(array.class),
        _ => Err(damaged("an array type has the wrong size")),
    }
}

/// As the compound that h5py writes for complex numbers, so that the two are equivalent.
fn complex(cursor: &mut Cursor, prefix: Prefix) -> Result<Class, ReadError> {
    const RECTANGULAR_OF_ONE_TYPE: u32 = 1;
    let part = parse(cursor, prefix.depth)?;
    if prefix.flags != RECTANGULAR_OF_ONE_TYPE
        || 2 * part.bytes != prefix.bytes
        || !matches!(part.class, Class::Number(_))
    {
        return Ok(Class::Refused(unsupported("a complex number in this layout")));
    }
    let field = |name: &str, offset| Field { name: name.into(), offset, datatype: part.clone() };
    Ok(Class::Compound(vec![field("r", 0), field("i", part.bytes)]))
}
