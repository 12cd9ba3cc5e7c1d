//! NumPy's element types, and the arrays that they describe.

use crate::formats::strided::{Strided, row_major};
use crate::json::Value;
use crate::limits::LINE_BYTES;
use crate::model::{
    Array, ArrayData, Block, ElementType, Group, Node, ReadError, Region, Source, lossless_text,
};

/// NumPy's own limit.
const MOST_AXES: usize = 64;

pub(super) struct Dtype {
    pub size: u64,
    kind: Kind,
    big_endian: bool,
}

enum Kind {
    Number(ElementType),
    /// Two floats, which become a last axis of length 2.
    Complex(ElementType),
    /// A count of some unit of time, which the text names.
    Time(String),
    Decoded(Decoding),
    Record(Vec<Field>),
    Padding,
}

#[derive(Clone, Copy)]
enum Decoding {
    Half,
    Bytes,
    Unicode,
}

struct Field {
    name: String,
    offset: u64,
    shape: Vec<u64>,
    dtype: Dtype,
}

/// Where the elements lie in the file.
#[derive(Clone)]
pub(super) struct Placement {
    pub offset: u64,
    pub shape: Vec<u64>,
    pub strides: Vec<u64>,
}

pub(super) fn shape(tuple: &Value) -> Option<Vec<u64>> {
    tuple.as_array().filter(|sides| sides.len() <= MOST_AXES)?.iter().map(Value::as_u64).collect()
}

impl Dtype {
    pub fn new(descr: &Value) -> Result<Self, ReadError> {
        match descr {
            Value::String(code) => Self::simple(code).ok_or_else(|| unsupported(descr)),
            Value::Array(fields) => Self::record(fields),
            _ => Err(unsupported(descr)),
        }
    }

    fn simple(code: &str) -> Option<Self> {
        use ElementType::*;
        let big_endian = code.starts_with('>');
        let (letter, rest) = code.strip_prefix(['<', '>', '|'])?.split_at_checked(1)?;
        let (count, unit) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
        let count = u64::from(count.parse::<u32>().ok().filter(|&count| count > 0)?);
        let kind = match (letter, count) {
            ("b" | "u", 1) => Kind::Number(U8),
            ("u", 2) => Kind::Number(U16),
            ("u", 4) => Kind::Number(U32),
            ("u", 8) => Kind::Number(U64),
            ("i", 1) => Kind::Number(I8),
            ("i", 2) => Kind::Number(I16),
            ("i", 4) => Kind::Number(I32),
            ("i", 8) => Kind::Number(I64),
            ("f", 2) => Kind::Decoded(Decoding::Half),
            ("f", 4) => Kind::Number(F32),
            ("f", 8) => Kind::Number(F64),
            ("c", 8) => Kind::Complex(F32),
            ("c", 16) => Kind::Complex(F64),
            ("M", 8) => Kind::Time(format!("datetime64{unit}")),
            ("m", 8) => Kind::Time(format!("timedelta64{unit}")),
            ("S", _) => Kind::Decoded(Decoding::Bytes),
            ("U", _) => Kind::Decoded(Decoding::Unicode),
            ("V", _) => Kind::Padding,
            _ => return None,
        };
        Some(Self { size: if letter == "U" { 4 * count } else { count }, kind, big_endian })
    }

    fn record(descr: &[Value]) -> Result<Self, ReadError> {
        let (mut fields, mut size) = (Vec::new(), 0_u64);
        for entry in descr {
            let (name, descr, sides) = match entry.as_array() {
                Some([name, descr]) => (name, descr, Some(Vec::new())),
                Some([name, descr, sides]) => (name, descr, shape(sides)),
                _ => return Err(unsupported(entry)),
            };
            // A field with a title is named `(title, name)`.
            let name = name.as_array().and_then(<[Value]>::last).unwrap_or(name).as_str();
            let (name, shape) = name.zip(sides).ok_or_else(|| unsupported(entry))?;
            let (dtype, offset) = (Self::new(descr)?, size);
            size = size.saturating_add(shape.iter().copied().fold(dtype.size, u64::saturating_mul));
            if !(name.is_empty() && matches!(dtype.kind, Kind::Padding)) {
                fields.push(Field { name: name.into(), offset, shape, dtype });
            }
        }
        Ok(Self { size, kind: Kind::Record(fields), big_endian: false })
    }

    pub fn node(&self, source: &Source, mut at: Placement) -> Result<Node, ReadError> {
        let mut size = self.size;
        if let Kind::Complex(_) = self.kind {
            size /= 2;
            at.shape.push(2);
            at.strides.push(size);
        }
        let items = || Strided::new(source, at.offset, &at.shape, at.strides.clone(), size);
        let numbers = |element| {
            Ok::<_, ReadError>(Array::new(
                element,
                at.shape.clone(),
                items()?.numbers(element, self.big_endian),
            ))
        };
        let mut array = match &self.kind {
            Kind::Number(element) => numbers(*element)?,
            Kind::Complex(element) => Array { is_complex: true, ..numbers(*element)? },
            Kind::Time(unit) => Array { units: Some(unit.clone()), ..numbers(ElementType::I64)? },
            Kind::Decoded(decoding) => {
                let element =
                    if let Decoding::Half = decoding { ElementType::F32 } else { ElementType::Text };
                let data = Decoded {
                    items: items()?,
                    size: size as usize,
                    decoding: *decoding,
                    big_endian: self.big_endian,
                };
                Array::new(element, at.shape.clone(), data)
            }
            Kind::Record(fields) => return records(fields, source, &at),
            Kind::Padding => {
                return Ok(Node::Unreadable(ReadError::new("raw bytes (type V) have no values to compare")));
            }
        };
        array.chunk = column_major_chunk(&at);
        Ok(Node::Array(array))
    }
}

/// For Fortran order: a piece that is long along the first axes, which are the ones stored together.
fn column_major_chunk(at: &Placement) -> Option<Vec<u64>> {
    let mut room = 1 << 16;
    let side = |&length: &u64| {
        let side = length.clamp(1, room);
        room /= side;
        side
    };
    (at.strides.first()? < at.strides.get(1)?).then(|| at.shape.iter().map(side).collect())
}

fn records(fields: &[Field], source: &Source, at: &Placement) -> Result<Node, ReadError> {
    let mut group = Group::default();
    for Field { name, offset, shape, dtype } in fields {
        let mut at = at.clone();
        at.offset = at.offset.saturating_add(*offset);
        at.shape.extend(shape);
        at.strides.extend(row_major(shape, dtype.size));
        if group.members.insert(name.clone(), dtype.node(source, at)?).is_some() {
            return Err(ReadError::new(format!("two fields are named `{name}`")));
        }
    }
    Ok(Node::Records(group))
}

fn unsupported(descr: &Value) -> ReadError {
    if descr.as_str().is_some_and(|code| code.starts_with("|O")) {
        return ReadError::new(
            "it holds pickled objects; save numbers or strings, or set `format = \"bytes\"`",
        );
    }
    ReadError::new(format!(
        "the type {descr} is not supported; save it as float64, or set `format = \"bytes\"`"
    ))
}

struct Decoded {
    items: Strided,
    size: usize,
    decoding: Decoding,
    big_endian: bool,
}

impl ArrayData for Decoded {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        if region.len() as u64 * self.size as u64 > LINE_BYTES {
            return Err(ReadError::new("its strings are too long; set `format = \"bytes\"`"));
        }
        let items = self.items.read_items(region)?;
        let word = |bytes: &[u8]| {
            let push = |word: u32, byte: &u8| word << 8 | u32::from(*byte);
            if self.big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
        };
        let character = |bytes: &[u8]| {
            char::from_u32(word(bytes)).map_or_else(|| format!("\\u{{{:x}}}", word(bytes)), String::from)
        };
        let unpadded = |text: String| Value::from(text.trim_end_matches('\0'));
        let items = items.chunks_exact(self.size);
        *into = match self.decoding {
            Decoding::Half => Block::F32(items.map(|item| half(word(item))).collect()),
            Decoding::Bytes => Block::Values(items.map(|item| unpadded(lossless_text(item))).collect()),
            Decoding::Unicode => Block::Values(
                items.map(|item| unpadded(item.chunks_exact(4).map(character).collect())).collect(),
            ),
        };
        Ok(())
    }
}

/// The value of an IEEE half-precision float's bits.
fn half(bits: u32) -> f32 {
    let (exponent, fraction) = (bits >> 10 & 0x1f, (bits & 0x3ff) as f32);
    let size = match exponent {
        0 => fraction * 2_f32.powi(-24),
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        _ => (1024.0 + fraction) * 2_f32.powi(exponent as i32 - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}
