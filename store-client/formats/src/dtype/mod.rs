//! NumPy's element types, and the arrays that they describe.

pub(crate) mod literal;
mod spelling;

use std::sync::Arc;

use half::f16;

use basemint_model::binary::chunked::Chunked;
use basemint_model::binary::elements::{Elements, Part, Spaced};
use basemint_model::derived::computed;
use basemint_model::json::Value;
use basemint_model::limits::LINE_BYTES;
use basemint_model::{
    Array, ArrayData, Block, ElementType, Group, Node, ReadError, Region, Source, lossless_text,
};

/// As `big_endian`, it stands for this machine's order.
pub(crate) const NATIVE: bool = cfg!(target_endian = "big");

/// NumPy's own limit.
const MOST_AXES: usize = 64;

pub(crate) struct Dtype {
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

/// An array's elements, whose type is not yet known.
#[derive(Clone)]
pub(crate) struct Untyped {
    elements: Arc<dyn Elements>,
    shape: Vec<u64>,
    chunk: Option<Vec<u64>>,
}

impl From<Spaced> for Untyped {
    /// In Fortran order, a piece is long along the first axes, which are the ones stored together.
    fn from(spaced: Spaced) -> Self {
        let mut room = 1 << 16;
        let side = |&length: &u64| {
            let side = length.clamp(1, room);
            room /= side;
            side
        };
        let is_turned = matches!(spaced.strides[..], [first, second, ..] if first < second);
        Self {
            chunk: is_turned.then(|| spaced.shape.iter().map(side).collect()),
            shape: spaced.shape.clone(),
            elements: Arc::new(spaced),
        }
    }
}

impl Untyped {
    pub fn chunked(shape: Vec<u64>, chunked: Chunked) -> Self {
        Self {
            shape,
            chunk: (chunked.used_bytes > 0).then(|| chunked.chunk.clone()),
            elements: Arc::new(chunked),
        }
    }

    /// `part` of each element holds such numbers.
    pub fn numbers(&self, part: Part, element: ElementType, big_endian: bool) -> Array {
        let (shape, chunk) = (
            [&self.shape[..], &part.shape].concat(),
            self.chunk.as_ref().map(|chunk| [&chunk[..], &part.shape].concat()),
        );
        Array {
            chunk,
            ..Array::new(
                element,
                shape,
                Numbers { elements: self.elements.clone(), part, element, big_endian },
            )
        }
    }
}

pub(crate) fn size_of(element: ElementType) -> u64 {
    element.size().unwrap_or(1) as u64
}

/// All of `source`, in row-major order.
pub(crate) fn numbers(
    source: Source,
    shape: &[u64],
    element: ElementType,
    big_endian: bool,
) -> Result<Array, ReadError> {
    let size = size_of(element);
    Ok(Untyped::from(Spaced::row_major(source, shape, size)?).numbers(Part::whole(size), element, big_endian))
}

struct Numbers {
    elements: Arc<dyn Elements>,
    part: Part,
    element: ElementType,
    big_endian: bool,
}

impl ArrayData for Numbers {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        self.elements.read(&self.part, region, into.bytes_mut(self.element, region.len()))?;
        into.make_native(self.big_endian);
        Ok(())
    }
}

pub(crate) fn shape(tuple: &Value) -> Option<Vec<u64>> {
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

    pub fn simple(code: &str) -> Option<Self> {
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

    pub fn node(&self, stored: &Untyped) -> Result<Node, ReadError> {
        self.node_in(stored, Part::whole(self.size))
    }

    fn node_in(&self, stored: &Untyped, part: Part) -> Result<Node, ReadError> {
        let numbers = |part, element| stored.numbers(part, element, self.big_endian);
        Ok(Node::Array(match &self.kind {
            Kind::Number(element) => numbers(part, *element),
            Kind::Complex(element) => {
                Array { is_complex: true, ..numbers(part.split(&[2], self.size / 2), *element) }
            }
            Kind::Time(unit) => Array { units: Some(unit.clone()), ..numbers(part, ElementType::I64) },
            &Kind::Decoded(decoding) => {
                let element =
                    if let Decoding::Half = decoding { ElementType::F32 } else { ElementType::Text };
                let Array { shape, chunk, .. } = numbers(part.clone(), element);
                let (elements, big_endian) = (stored.elements.clone(), self.big_endian);
                let read = move |region: &Region| decoding.read(&*elements, &part, region, big_endian);
                Array { chunk, value_bytes: Some(64 + self.size), ..computed(element, shape, read) }
            }
            Kind::Record(fields) => {
                let mut group = Group::default();
                for Field { name, offset, shape, dtype } in fields {
                    let field = dtype.node_in(stored, part.field(*offset, 0).split(shape, dtype.size))?;
                    if group.members.insert(name.clone(), field).is_some() {
                        return Err(ReadError::new(format!("two fields are named `{name}`")));
                    }
                }
                return Ok(Node::Records(group));
            }
            Kind::Padding => {
                return Ok(Node::Unreadable(ReadError::new("raw bytes (type V) have no values to compare")));
            }
        }))
    }

    /// The type of its numbers and whether they are big-endian, if it is one plain number.
    pub fn number(&self) -> Option<(ElementType, bool)> {
        if let Kind::Number(element) = self.kind { Some((element, self.big_endian)) } else { None }
    }

    /// The bytes of a number, of a complex number's two parts, or of a string.
    pub fn encode(&self, value: &Value) -> Option<Vec<u8>> {
        let ordered = |mut block: Block| {
            block.make_native(self.big_endian);
            block.bytes().to_vec()
        };
        let number = |value: &Value, element: ElementType| {
            let block = match value {
                Value::Int(integer) if element == ElementType::U64 => {
                    Block::U64(vec![integer.try_into().ok()?])
                }
                Value::Int(integer) if element.is_integer() => Block::I64(vec![integer.try_into().ok()?]),
                Value::Bool(truth) => Block::U8(vec![u8::from(*truth)]),
                other => Block::F64(vec![other.as_f64()?]),
            };
            block.converted(element).map(ordered)
        };
        let mut bytes = match (&self.kind, value) {
            (Kind::Number(element), _) => number(value, *element)?,
            (Kind::Time(_), _) => number(value, ElementType::I64)?,
            (Kind::Complex(element), Value::Array(parts)) => {
                parts.iter().map(|part| number(part, *element)).collect::<Option<Vec<_>>>()?.concat()
            }
            (Kind::Decoded(Decoding::Half), _) => {
                ordered(vec![f16::from_f64(value.as_f64()?).to_bits()].into())
            }
            (Kind::Decoded(Decoding::Unicode), Value::String(text)) => {
                ordered(Vec::from_iter(text.chars().map(u32::from)).into())
            }
            _ => return None,
        };
        bytes.resize(self.size as usize, 0);
        Some(bytes)
    }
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

impl Decoding {
    fn read(
        self,
        elements: &dyn Elements,
        part: &Part,
        region: &Region,
        big_endian: bool,
    ) -> Result<Block, ReadError> {
        if region.len() as u64 * part.item_bytes > LINE_BYTES {
            return Err(ReadError::new("its strings are too long; set `format = \"bytes\"`"));
        }
        let items = elements.read_items(part, region)?;
        let word = |bytes: &[u8]| {
            let push = |word: u32, byte: &u8| word << 8 | u32::from(*byte);
            if big_endian { bytes.iter().fold(0, push) } else { bytes.iter().rfold(0, push) }
        };
        let character = |bytes: &[u8]| {
            char::from_u32(word(bytes)).map_or_else(|| format!("\\u{{{:x}}}", word(bytes)), String::from)
        };
        let unpadded = |text: String| Value::from(text.trim_end_matches('\0'));
        let items = items.chunks_exact(part.item_bytes as usize);
        Ok(match self {
            Decoding::Half => {
                Block::F32(items.map(|item| f16::from_bits(word(item) as u16).to_f32()).collect())
            }
            Decoding::Bytes => Block::Values(items.map(|item| unpadded(lossless_text(item))).collect()),
            Decoding::Unicode => Block::Values(
                items.map(|item| unpadded(item.chunks_exact(4).map(character).collect())).collect(),
            ),
        })
    }
}
