//! Turns a dataset into arrays: one, or one for each field of a compound.

pub(crate) mod assembled;
mod storage;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::assembled::Mappings;
use self::storage::Storage;
use super::attributes::Dataspace;
use super::datatype::{Class, Datatype};
use super::file::File;
use super::header::{Header, kind};
use super::number::Number;
use super::values::Decoder;
use basemint_model::binary::characters::{Padding, strings};
use basemint_model::binary::elements::{Elements, Part};
use basemint_model::binary::insert_new;
use basemint_model::binary::netcdf::{apply_unsigned, default_fill, values};
use basemint_model::budget::{Budget, VALUE_BYTES};
use basemint_model::json::{Object, Value};
use basemint_model::limits::RAGGED_BYTES;
use basemint_model::{Array, ArrayData, Block, ElementType, Group, Node, ReadError, Region};

/// The attribute under which an enum's names and numbers are compared.
const ENUM_MEMBERS: &str = "_EnumMembers";
/// Guesses at the memory of one element whose length is not known before it is read.
const STRING_GUESS_BYTES: u64 = 4 << 10;
const SEQUENCE_GUESS_BYTES: u64 = 64 << 10;
/// Reading a value that is no number costs about as much as reading this many bytes of numbers.
const VALUE_WORK_BYTES: u64 = 256;

pub(super) struct Dataset {
    pub space: Dataspace,
    pub attributes: Object,
    pub header: Header,
    mappings: Option<Mappings>,
}

/// The shape that a dataset is read in, and the names of its axes.
pub(super) struct Axes {
    pub shape: Vec<u64>,
    /// One for each axis, or none at all.
    pub names: Vec<String>,
}

/// A part of each element that is neither a compound nor an array.
struct Leaf<'a> {
    name: String,
    part: Part,
    class: &'a Class,
}

impl Leaf<'_> {
    /// What its items cost to read, beyond their size.
    fn work_bytes(&self) -> u64 {
        match self.class {
            Class::Number(_) | Class::Enum(..) => 0,
            // These join into strings.
            Class::Text(_) if self.part.item_bytes == 1 => VALUE_WORK_BYTES / 16,
            _ => self.part.shape.iter().product::<u64>() * VALUE_WORK_BYTES,
        }
    }
}

impl Dataset {
    /// `depth` counts the virtual datasets that it is opened for.
    pub fn new(
        file: &Arc<File>,
        header: Header,
        attributes: Object,
        depth: usize,
    ) -> Result<Self, ReadError> {
        let mut space = Dataspace::parse(file, header.require(kind::DATASPACE)?)?;
        let mappings = Mappings::parse(file, &header, depth)?;
        mappings.iter().try_for_each(|mappings| mappings.extend(file, &mut space.shape))?;
        Ok(Self { space, attributes, header, mappings })
    }

    pub fn storage(
        &self,
        file: &Arc<File>,
        element_bytes: u64,
        used_bytes: u64,
    ) -> Result<Storage, ReadError> {
        Storage::open(file, &self.header, &self.space, element_bytes, used_bytes, self.mappings.as_ref())
    }

    pub fn into_node(self, file: &Arc<File>, axes: &Axes, is_netcdf: bool) -> Result<Node, ReadError> {
        let datatype = Datatype::parse(self.header.require(kind::DATATYPE)?)?;
        let mut leaves = Vec::new();
        collect_leaves(&datatype, Part::whole(datatype.bytes), String::new(), &mut leaves, &file.metadata)?;
        let work = leaves.iter().map(Leaf::work_bytes).fold(datatype.bytes, u64::saturating_add);
        if self.mappings.is_none() {
            file.datasets.spend(axes.shape.iter().copied().fold(work, u64::saturating_mul))?;
        }
        let used_bytes = leaves.iter().map(|leaf| leaf.part.bytes_per_element()).sum();
        let storage = Arc::new(self.storage(file, datatype.bytes, used_bytes)?);
        let builder = Builder { file, storage, axes };
        if let [only] = &leaves[..]
            && only.name.is_empty()
        {
            return builder.array(only, self.attributes, is_netcdf).map(Node::Array);
        }
        let mut members = BTreeMap::new();
        for leaf in &leaves {
            let field = builder.array(leaf, Object::new(), false).map_or_else(Node::Unreadable, Node::Array);
            insert_new(&mut members, leaf.name.clone(), field)?;
        }
        let fields = Group { members, attributes: self.attributes, ..Group::default() };
        Ok(if axes.shape.is_empty() { Node::Group(fields) } else { Node::Records(fields) })
    }
}

fn collect_leaves<'a>(
    datatype: &'a Datatype,
    part: Part,
    name: String,
    leaves: &mut Vec<Leaf<'a>>,
    budget: &Budget,
) -> Result<(), ReadError> {
    budget.spend(name.len() as u64 + (1 + part.shape.len() as u64) * VALUE_BYTES)?;
    match &datatype.class {
        Class::Compound(fields) => fields.iter().try_for_each(|field| {
            let name = if name.is_empty() { field.name.clone() } else { format!("{name}.{}", field.name) };
            collect_leaves(
                &field.datatype,
                part.field(field.offset, field.datatype.bytes),
                name,
                leaves,
                budget,
            )
        }),
        Class::Array(shape, item) => {
            collect_leaves(item, part.split(shape, item.bytes), name, leaves, budget)
        }
        class => {
            leaves.push(Leaf { name, part, class });
            Ok(())
        }
    }
}

struct Builder<'a> {
    file: &'a Arc<File>,
    storage: Arc<Storage>,
    axes: &'a Axes,
}

impl Builder<'_> {
    fn array(&self, leaf: &Leaf, mut attributes: Object, is_netcdf: bool) -> Result<Array, ReadError> {
        let Leaf { part, class, .. } = leaf;
        // The last axis of a field counts records, unless the field has axes of its own.
        let has_row = !part.shape.is_empty() || (leaf.name.is_empty() && !self.axes.shape.is_empty());
        let array = match class {
            Class::Number(stored) => {
                let mut number = *stored;
                number.element = apply_unsigned(stored.element, &mut attributes);
                let fill =
                    default_fill(number.element, &attributes).filter(|_| is_netcdf && number == *stored);
                Array {
                    fills: Vec::from_iter(fill),
                    unwritten: self.unwritten(part, number),
                    ..self.numbers(part, number)
                }
            }
            Class::Enum(number, members) => {
                insert_new(
                    &mut attributes,
                    ENUM_MEMBERS.into(),
                    Value::Object(members.iter().cloned().collect()),
                )?;
                self.numbers(part, *number)
            }
            // Single characters along an axis are a string, as in NetCDF-3.
            Class::Text(_) if part.item_bytes == 1 && has_row => {
                strings(self.numbers(part, Number::BYTE), Padding::Zeros)
            }
            Class::Text(padding) => {
                strings(self.numbers(&part.split(&[part.item_bytes], 1), Number::BYTE), *padding)
            }
            Class::Refused(cause) => return Err(cause.clone()),
            Class::Sequence(_) => self.values(leaf, ElementType::Ragged, SEQUENCE_GUESS_BYTES),
            Class::Reference(_) => self.values(leaf, ElementType::Ragged, STRING_GUESS_BYTES),
            _ => self.values(leaf, ElementType::Text, STRING_GUESS_BYTES.max(2 * part.item_bytes)),
        };
        Ok(array.with_attributes(attributes))
    }

    /// HDF5's own fill value, unless that is the usual zero.
    fn unwritten(&self, part: &Part, number: Number) -> Option<f64> {
        let (stored, mut block) =
            (self.storage.fill.read_vec(part.offset, part.item_bytes).ok()?, Block::default());
        if number.is_plain() {
            block.bytes_mut(number.element, 1).copy_from_slice(&stored);
            block.make_native(number.big_endian);
        } else {
            number.decode(&stored, &mut block).ok()?;
        }
        values(block).first()?.as_f64().filter(|value| *value != 0.0)
    }

    fn numbers(&self, part: &Part, number: Number) -> Array {
        let data = Numbers { storage: self.storage.clone(), part: part.clone(), number };
        let chunk = self.storage.piece().map(|piece| [piece, part.shape.clone()].concat());
        let stored_as = number.is_wide().then_some("long double");
        Array { chunk, stored_as, is_rounded: number.is_wide(), ..self.shaped(part, number.element, data) }
    }

    fn values(&self, leaf: &Leaf, element: ElementType, value_bytes: u64) -> Array {
        let datatype = Datatype { bytes: leaf.part.item_bytes, class: leaf.class.clone() };
        let data = Values {
            file: self.file.clone(),
            storage: self.storage.clone(),
            part: leaf.part.clone(),
            datatype,
        };
        Array { value_bytes: Some(value_bytes), ..self.shaped(&leaf.part, element, data) }
    }

    fn shaped(&self, part: &Part, element: ElementType, data: impl ArrayData + 'static) -> Array {
        let mut array = Array::new(element, [&self.axes.shape[..], &part.shape].concat(), data);
        if !self.axes.names.is_empty() {
            array.dimensions.clone_from(&self.axes.names);
            array.dimensions.resize(array.shape.len(), String::new());
        }
        array
    }
}

struct Numbers {
    storage: Arc<Storage>,
    part: Part,
    number: Number,
}

impl ArrayData for Numbers {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        if self.number.is_plain() {
            self.storage.read(&self.part, region, into.bytes_mut(self.number.element, region.len()))?;
            into.make_native(self.number.big_endian);
        } else {
            self.number.decode(&self.storage.read_items(&self.part, region)?, into)?;
        }
        Ok(())
    }
}

struct Values {
    file: Arc<File>,
    storage: Arc<Storage>,
    part: Part,
    datatype: Datatype,
}

impl ArrayData for Values {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        *into = Block::default();
        let budget = Budget::new("a few neighbouring elements", RAGGED_BYTES);
        let stored = self.storage.read_items(&self.part, region)?;
        *into = Decoder { file: &self.file, budget: &budget }.list(&self.datatype, &stored)?.into();
        Ok(())
    }
}
