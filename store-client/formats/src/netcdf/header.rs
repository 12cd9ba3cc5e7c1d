//! The header of a NetCDF-3 file.
//!
//! `netcdf-reader` is not used for it: it turns every byte that is not UTF-8 into the same
//! character, so that a change in such an attribute would pass.

use std::collections::BTreeMap;
use std::io::{BufReader, Read};

use super::conventions::{attribute_value, values};
use super::insert_new;
use basemint_model::binary::characters::Padding;
use basemint_model::budget::{Budget, VALUE_BYTES};
use basemint_model::json::{Object, Value};
use basemint_model::limits::AXES;
use basemint_model::{Block, ElementType, ReadError, Source};

const DIMENSIONS_TAG: u64 = 10;
const VARIABLES_TAG: u64 = 11;
const ATTRIBUTES_TAG: u64 = 12;

pub(super) struct Header {
    /// None if the writer streamed the file, and so could not count them.
    pub records: Option<u64>,
    /// The unlimited dimension has length zero.
    pub dimensions: Vec<(String, u64)>,
    pub attributes: Object,
    pub variables: BTreeMap<String, Variable>,
}

pub(super) struct Variable {
    pub dimensions: Vec<String>,
    pub shape: Vec<u64>,
    pub attributes: Object,
    pub kind: Kind,
    pub offset: u64,
}

impl Variable {
    pub fn has_records(&self) -> bool {
        self.shape.first() == Some(&0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Kind {
    pub element: ElementType,
    pub is_text: bool,
}

impl Kind {
    pub fn bytes(self) -> u64 {
        self.element.size().unwrap_or(1) as u64
    }
}

impl Header {
    pub fn read(source: &Source) -> Result<Self, ReadError> {
        let mut input = BufReader::new(source.stream());
        let mut signature = [0; 4];
        input.read_exact(&mut signature)?;
        let (count_bytes, offset_bytes) = match signature[3] {
            1 => (4, 4),
            2 => (4, 8),
            _ => (8, 8),
        };
        let mut parser =
            Parser { input, count_bytes, offset_bytes, budget: Budget::for_metadata(source.len()) };
        let streaming = u64::MAX >> (64 - 8 * count_bytes);
        let records = Some(parser.count()?).filter(|&count| count != streaming);
        let mut dimensions = Vec::new();
        for _ in 0..parser.list(DIMENSIONS_TAG)? {
            dimensions.push((parser.name()?, parser.count()?));
        }
        let attributes = parser.attributes()?;
        let mut variables = BTreeMap::new();
        for _ in 0..parser.list(VARIABLES_TAG)? {
            insert_new(&mut variables, parser.name()?, parser.variable(&dimensions)?)?;
        }
        Ok(Self { records, dimensions, attributes, variables })
    }
}

pub(super) fn damaged(fault: &str) -> ReadError {
    ReadError::new(format!("the header is damaged ({fault}); write the file again"))
}

struct Parser<R> {
    input: R,
    count_bytes: usize,
    offset_bytes: usize,
    budget: Budget,
}

impl<R: Read> Parser<R> {
    fn integer(&mut self, bytes: usize) -> Result<u64, ReadError> {
        let mut word = [0; 8];
        self.input.read_exact(&mut word[8 - bytes..])?;
        Ok(u64::from_be_bytes(word))
    }

    fn count(&mut self) -> Result<u64, ReadError> {
        self.integer(self.count_bytes)
    }

    fn padded(&mut self, len: u64) -> Result<Vec<u8>, ReadError> {
        self.budget.spend(len.saturating_add(VALUE_BYTES))?;
        let mut bytes = vec![0; len.next_multiple_of(4) as usize];
        self.input.read_exact(&mut bytes)?;
        bytes.truncate(len as usize);
        Ok(bytes)
    }

    fn name(&mut self) -> Result<String, ReadError> {
        let len = self.count()?;
        // Renaming to a shorter name leaves zeros after it.
        Ok(Padding::Zeros.text(&self.padded(len)?))
    }

    /// The length of the list that starts here.
    fn list(&mut self, expected_tag: u64) -> Result<u64, ReadError> {
        match (self.integer(4)?, self.count()?) {
            (0, 0) => Ok(0),
            (tag, count) if tag == expected_tag => Ok(count),
            _ => Err(damaged("a list has the wrong tag")),
        }
    }

    fn kind(&mut self) -> Result<Kind, ReadError> {
        use ElementType::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        match self.integer(4)? as usize {
            code @ 1..=11 => {
                let element = [I8, U8, I16, I32, F32, F64, U8, U16, U32, I64, U64][code - 1];
                Ok(Kind { element, is_text: code == 2 })
            }
            _ => Err(damaged("an unknown type")),
        }
    }

    fn attributes(&mut self) -> Result<Object, ReadError> {
        let mut attributes = Object::new();
        for _ in 0..self.list(ATTRIBUTES_TAG)? {
            insert_new(&mut attributes, self.name()?, self.attribute()?)?;
        }
        Ok(attributes)
    }

    fn attribute(&mut self) -> Result<Value, ReadError> {
        let (kind, count) = (self.kind()?, self.count()?);
        let bytes = self.padded(count.saturating_mul(kind.bytes()))?;
        if kind.is_text {
            return Ok(Padding::Zeros.text(&bytes).into());
        }
        self.budget.spend(count * VALUE_BYTES)?;
        let mut block = Block::default();
        block.bytes_mut(kind.element, count as usize).copy_from_slice(&bytes);
        block.make_native(true);
        Ok(attribute_value(values(block)))
    }

    fn variable(&mut self, declared: &[(String, u64)]) -> Result<Variable, ReadError> {
        let rank = self.count()?;
        if rank > AXES as u64 {
            return Err(ReadError::new(format!(
                "a variable has over {AXES} dimensions; store it with fewer"
            )));
        }
        let (mut dimensions, mut shape) = (Vec::new(), Vec::new());
        for axis in 0..rank {
            let found = usize::try_from(self.count()?).ok().and_then(|id| declared.get(id));
            let (name, length) = found.ok_or_else(|| damaged("an unknown dimension"))?;
            if *length == 0 && axis > 0 {
                return Err(damaged("the unlimited dimension does not come first"));
            }
            self.budget.spend(name.len() as u64 + VALUE_BYTES)?;
            dimensions.push(name.clone());
            shape.push(*length);
        }
        let (attributes, kind) = (self.attributes()?, self.kind()?);
        // The stored size overflows for large variables, so the shape decides.
        self.count()?;
        Ok(Variable { dimensions, shape, attributes, kind, offset: self.integer(self.offset_bytes)? })
    }
}
