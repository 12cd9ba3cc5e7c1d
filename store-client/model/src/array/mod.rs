//! A typed n-dimensional array, and how its stored values are to be understood.

mod block;
mod decoder;
pub mod derived;
pub mod rearranged;
mod region;
mod tiling;

use std::sync::Arc;

pub use block::{Block, ElementType, Numeric};
pub use decoder::{Counted, Decoder, SENTINEL, WIDE_FILL};
pub use region::{Region, indices};
pub use tiling::Tiling;

use crate::error::ReadError;
use crate::json::{Object, Value, float_text, round};
use crate::limits::MESH_SIZE;
use crate::value::Number;

/// The names of the axes that run over a mesh's points, and over its cells.
pub const POINT: &str = "point";
pub const CELL: &str = "cell";

/// Reads parts of one array. Several threads call it at once, in no fixed order.
pub trait ArrayData: Send + Sync {
    /// Replaces `into` with the region's stored values, in row-major order and native byte order.
    /// The region lies within the array and is not empty. `into` is passed in for its allocation.
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError>;
}

#[derive(Clone)]
pub struct Array {
    pub element: ElementType,
    /// Empty for a scalar.
    pub shape: Vec<u64>,
    /// One name per axis, or none at all.
    pub dimensions: Vec<String>,
    /// The shape of the pieces that are cheapest to read whole. None for plain row-major storage.
    pub chunk: Option<Vec<u64>>,
    /// About what one string or ragged element takes in memory, where that may be much.
    pub value_bytes: Option<u64>,
    /// Stored values that mean "no data".
    pub fills: Vec<Number>,
    /// The least and the greatest value that is data.
    pub valid: [f64; 2],
    /// What stands where nothing was written, in a format that does not call that "no data".
    pub unwritten: Option<f64>,
    /// Its last axis holds the real and the imaginary part.
    pub is_complex: bool,
    pub packing: Option<Packing>,
    pub units: Option<String>,
    pub attributes: Object,
    /// An axis that was cut or resampled, and what each of its places is called.
    pub marks: Option<(usize, Arc<[f64]>)>,
    /// Its type in the file, where `element` only stands in for that.
    pub stored_as: Option<&'static str>,
    /// The file has more digits than `element` holds.
    pub is_rounded: bool,
    /// The attributes that, in its format, say only when, where or how it was written.
    pub provenance: &'static [&'static str],
    pub locate: Option<Locate>,
    pub data: Arc<dyn ArrayData>,
}

/// Where in space the value at these indices lies.
pub type Locate = Arc<dyn Fn(&[u64]) -> Option<[f64; 3]> + Send + Sync>;

/// A value is `stored * scale + offset`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packing {
    pub scale: f64,
    pub offset: f64,
}

impl Array {
    pub fn new(element: ElementType, shape: Vec<u64>, data: impl ArrayData + 'static) -> Self {
        Self {
            element,
            shape,
            dimensions: Vec::new(),
            chunk: None,
            value_bytes: None,
            fills: Vec::new(),
            valid: [f64::NEG_INFINITY, f64::INFINITY],
            unwritten: None,
            is_complex: false,
            packing: None,
            units: None,
            attributes: Object::new(),
            marks: None,
            stored_as: None,
            is_rounded: false,
            provenance: &[],
            locate: None,
            data: Arc::new(data),
        }
    }

    /// An array whose values are all in `block`.
    pub fn in_memory(element: ElementType, shape: Vec<u64>, block: Block) -> Self {
        Self::new(element, shape.clone(), InMemory { shape, block })
    }

    /// Sets the attributes, taking units, fill values and packing out of them as the CF conventions say.
    #[must_use]
    pub fn with_attributes(mut self, mut attributes: Object) -> Self {
        if let Some(Value::String(units)) = attributes.get("units") {
            self.units = Some(units.clone());
            attributes.remove("units");
        }
        for (side, name) in ["valid_min", "valid_max"].into_iter().enumerate() {
            let of_range = attributes.get("valid_range").and_then(|range| range.as_array()?.get(side));
            self.valid[side] =
                of_range.or(attributes.get(name)).and_then(Value::as_f64).unwrap_or(self.valid[side]);
        }
        if self.element.size().is_some() {
            let mut take = |name: &str, most: usize| {
                let numbers = Number::all_in(attributes.get(name)?).filter(|found| found.len() <= most)?;
                attributes.remove(name);
                Some(numbers)
            };
            for name in ["_FillValue", "missing_value"] {
                self.fills.extend(take(name, 16).unwrap_or_default());
            }
            let [scale, offset] =
                ["scale_factor", "add_offset"].map(|name| Some(take(name, 1)?.pop()?.to_f64()));
            if scale.is_some() || offset.is_some() {
                self.packing = Some(Packing { scale: scale.unwrap_or(1.0), offset: offset.unwrap_or(0.0) });
            }
        }
        self.attributes = attributes;
        self
    }

    pub fn of_floats(shape: Vec<u64>, values: Vec<f64>) -> Self {
        Self::in_memory(ElementType::F64, shape, values.into())
    }

    /// Names its first axes.
    #[must_use]
    pub fn along(mut self, names: &[&str]) -> Self {
        self.dimensions =
            (0..self.shape.len()).map(|axis| names.get(axis).copied().unwrap_or_default().into()).collect();
        self
    }

    pub fn axis(&self, name: &str) -> Option<usize> {
        self.dimensions.iter().position(|dimension| dimension == name)
    }

    pub fn type_name(&self) -> &'static str {
        self.stored_as.unwrap_or(self.element.name())
    }

    /// All its stored values, in memory.
    pub fn load(&self) -> Result<Block, ReadError> {
        self.len_in_memory()?;
        let mut block = Block::default();
        block.bytes_mut(self.element, 0);
        if !self.is_empty() {
            self.read(&Region::whole(&self.shape), &mut block)?;
        }
        Ok(block)
    }

    fn len_in_memory(&self) -> Result<usize, ReadError> {
        if self.len() > 4 * MESH_SIZE {
            return Err(ReadError::new(format!(
                "it has {} values that must be held at once; check that the file is not damaged",
                self.len()
            )));
        }
        Ok(self.len() as usize)
    }

    /// The same, as numbers of one type.
    pub fn numbers<T: Numeric>(&self) -> Result<Vec<T>, ReadError> {
        let mut all = Vec::with_capacity(self.len_in_memory()?);
        self.each_slab::<T>(|numbers| all.extend(numbers))?;
        Ok(all)
    }

    /// Gives its numbers in order, some whole entries of the first axis at a time.
    pub(crate) fn each_slab<T: Numeric>(&self, mut visit: impl FnMut(Vec<T>)) -> Result<(), ReadError> {
        const VALUES: u64 = 1 << 16;
        let (len, mut block) = (self.len_in_memory()? as u64, Block::default());
        let rows = self.shape.first().copied().unwrap_or(1);
        let of_chunk = self.chunk.iter().flatten().next().map_or(1, |side| rows.min(len).min(*side).max(1));
        let step = (VALUES.saturating_mul(rows) / len.max(1)).clamp(1, VALUES).next_multiple_of(of_chunk);
        for start in (0..rows.min(len)).step_by(step as usize) {
            let mut region = Region::whole(&self.shape);
            if !self.shape.is_empty() {
                (region.start[0], region.count[0]) = (start, step.min(rows - start));
            }
            self.read(&region, &mut block)?;
            visit(block.cast().ok_or_else(|| {
                ReadError::new("it has words, or numbers out of range, where indices or coordinates belong")
            })?);
        }
        Ok(())
    }

    /// The number of values, saturating.
    pub fn len(&self) -> u64 {
        self.shape.iter().copied().fold(1, u64::saturating_mul)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// An image's width and height.
    pub fn image_size(&self) -> Result<[u64; 2], ReadError> {
        match self.shape[..] {
            [height, width, 4] => Ok([width, height]),
            _ => Err(ReadError::new("an image must have four channels")),
        }
    }

    /// A row-major position as `[time=3, y=7]`, or `[3, 7]` where the axes have no names. A place in space
    /// comes first, and stands in for the number of a point or a cell.
    pub fn index_text(&self, position: u64) -> String {
        let indices = indices(position, &self.shape);
        let site = self.locate.as_ref().and_then(|locate| locate(&indices));
        let spell = |(axis, &index): (usize, &u64)| {
            let name = self.dimensions.get(axis).filter(|name| !name.is_empty());
            if site.is_some() && name.is_some_and(|name| [POINT, CELL].contains(&name.as_str())) {
                return None;
            }
            let marks = self.marks.as_ref().filter(|(marked, _)| *marked == axis);
            let index = marks
                .and_then(|(_, marks)| marks.get(index as usize))
                .map_or_else(|| index.to_string(), f64::to_string);
            Some(format!("{}{index}", name.map(|name| format!("{name}=")).unwrap_or_default()))
        };
        let indices = Vec::from_iter(indices.iter().enumerate().filter_map(spell));
        let indices = (!indices.is_empty()).then(|| format!("[{}]", indices.join(", ")));
        Vec::from_iter(site.map(site_text).into_iter().chain(indices)).join(" ")
    }

    /// Reads a region, and checks that the reader gave all of it: a short block must not pass.
    pub fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        self.data.read(region, into)?;
        if into.len() == region.len() && into.holds(self.element) {
            Ok(())
        } else {
            Err(ReadError::new("the data do not match the declared shape and type; the file is damaged"))
        }
    }
}

/// Such as `(0.5, 0.25, 0.0)`.
pub fn site_text(site: [f64; 3]) -> String {
    format!("({})", site.map(|coordinate| float_text(round(coordinate, 8))).join(", "))
}

struct InMemory {
    shape: Vec<u64>,
    block: Block,
}

impl ArrayData for InMemory {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        *into = self.block.select(region.runs(&self.shape)).ok_or_else(ReadError::truncated)?;
        Ok(())
    }
}
