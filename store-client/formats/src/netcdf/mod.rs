//! NetCDF-3: the classic, 64-bit offset and CDF-5 formats. NetCDF-4 is HDF5.
//!
//! - Counts: variables, dimensions and attributes, as the [conventions](basemint_model::conventions) read
//!   them. Packed values are unpacked, and two places without data are equal whatever their marks.
//! - Does not count: a dimension that only one side declares and no variable uses. Attributes that say when
//!   or where the file was written count only if a rule asks.
//! - Refused: more records than the header counts.

mod header;

use basemint_model::binary::{insert_new, netcdf as conventions};
use header::{Header, Variable};

use basemint_model::binary::characters::{Padding, strings};
use basemint_model::binary::strided::{Strided, row_major};
use basemint_model::{Array, Format, Group, Node, Probe, ReadError, ReadRules, Source};

pub(super) struct Classic;

impl Format for Classic {
    fn id(&self) -> &'static str {
        "netcdf3"
    }

    fn name(&self) -> Option<&'static str> {
        Some("NetCDF-3")
    }

    fn has_signature(&self, Probe { head, .. }: &Probe) -> bool {
        matches!(head, [b'C', b'D', b'F', 1 | 2 | 5, ..])
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let header = Header::read(source)?;
        let records = Records::of(&header, source.len());
        records.require_all_counted(source)?;
        let mut group = Group { attributes: header.attributes, always_names_axes: true, ..Group::default() };
        for (name, length) in header.dimensions {
            insert_new(&mut group.dimensions, name, if length == 0 { records.count } else { length })?;
        }
        let mut stored_bytes = 0_u64;
        for (name, variable) in header.variables {
            stored_bytes = stored_bytes.saturating_add(records.bytes_of(&variable));
            let array =
                records.array(source, variable).map_err(|error| error.within(format_args!("`{name}`")))?;
            group.members.insert(name, Node::Array(array));
        }
        // Else a small file could have the same bytes read any number of times.
        if stored_bytes > source.len() {
            return Err(header::damaged("its variables overlap"));
        }
        Ok(Node::Group(group))
    }
}

/// A record holds one slice of each variable along the unlimited dimension.
struct Records {
    count: u64,
    bytes: u64,
    /// Where the first one starts.
    start: u64,
}

impl Records {
    fn of(header: &Header, file_bytes: u64) -> Self {
        let variables: Vec<_> = header.variables.values().filter(|variable| variable.has_records()).collect();
        let slice = |variable: &Variable| row_major(&variable.shape, variable.kind.bytes())[0];
        let padded = |variable: &&Variable| slice(variable).saturating_add(3) & !3;
        let bytes = match variables[..] {
            [only] => slice(only),
            _ => variables.iter().map(padded).fold(0, u64::saturating_add),
        };
        let start = variables.iter().map(|variable| variable.offset).min().unwrap_or(file_bytes);
        // Rounding up makes a partial last record a truncated file.
        let streamed = || file_bytes.saturating_sub(start).div_ceil(bytes.max(1));
        Self { count: header.records.unwrap_or_else(streamed), bytes, start }
    }

    /// A writer updates the header's count when it closes the file. Zeros may pad a file to a whole block.
    fn require_all_counted(&self, source: &Source) -> Result<(), ReadError> {
        const STEP: u64 = 64 << 10;
        let end = self.count.saturating_mul(self.bytes).saturating_add(self.start).saturating_add(3) & !3;
        for offset in (end..source.len()).step_by(STEP as usize) {
            if source.read_vec(offset, STEP.min(source.len() - offset))?.iter().any(|byte| *byte != 0) {
                return Err(ReadError::new(format!(
                    "data follow the last of the records that its header counts ({}); make the program close the file",
                    self.count
                )));
            }
        }
        Ok(())
    }

    fn bytes_of(&self, variable: &Variable) -> u64 {
        let lengths = variable.shape.iter().map(|&length| if length == 0 { self.count } else { length });
        lengths.fold(variable.kind.bytes(), u64::saturating_mul)
    }

    fn array(&self, source: &Source, variable: Variable) -> Result<Array, ReadError> {
        let has_records = variable.has_records();
        let Variable { mut shape, dimensions, mut attributes, kind, offset } = variable;
        if kind.is_text && shape.is_empty() {
            shape.push(1);
        }
        let mut strides = row_major(&shape, kind.bytes());
        if has_records {
            (shape[0], strides[0]) = (self.count, self.bytes);
        }
        let element = conventions::apply_unsigned(kind.element, &mut attributes);
        let data = Strided::new(source, offset, &shape, strides, kind.bytes())?.numbers(element, true);
        let mut array = Array { dimensions, ..Array::new(element, shape, data) };
        if kind.is_text {
            array = strings(array, Padding::Zeros);
        } else if element == kind.element {
            array.fills.extend(conventions::default_fill(element, &attributes));
        }
        Ok(array.with_attributes(attributes))
    }
}
