//! Strings of fixed width, which NetCDF and HDF5 store as padded bytes.

use crate::array::{Array, ArrayData, Block, ElementType, Region};
use crate::budget::VALUE_BYTES;
use crate::error::ReadError;
use crate::json::Value;
use crate::limits::STRING_BYTES;

/// Escapes what is not UTF-8, so that two different strings never become the same text.
pub fn text(bytes: &[u8]) -> String {
    stfu8::encode_u8_pretty(bytes)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    /// What follows the first zero byte is left over from the writer's memory.
    Terminated,
    Zeros,
    Spaces,
}

impl Padding {
    pub fn text(self, bytes: &[u8]) -> String {
        let before = |pad: u8| bytes.iter().rposition(|&byte| byte != pad).map_or(0, |last| last + 1);
        let len = match self {
            Self::Terminated => bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()),
            Self::Zeros => before(0),
            Self::Spaces => before(b' '),
        };
        text(&bytes[..len])
    }
}

/// Makes one string of each row along the last axis. Rows that are empty or too wide stay bytes.
pub fn strings(mut bytes: Array, padding: Padding) -> Array {
    let Some(width) = bytes.shape.pop_if(|width| (1..=STRING_BYTES).contains(width)) else { return bytes };
    bytes.dimensions.truncate(bytes.shape.len());
    let data = Strings { bytes: bytes.data, width, padding };
    Array {
        dimensions: bytes.dimensions,
        value_bytes: Some(width + VALUE_BYTES),
        ..Array::new(ElementType::Text, bytes.shape, data)
    }
}

struct Strings {
    bytes: std::sync::Arc<dyn ArrayData>,
    width: u64,
    padding: Padding,
}

impl ArrayData for Strings {
    fn read(&self, region: &Region, into: &mut Block) -> Result<(), ReadError> {
        let mut rows = region.clone();
        rows.start.push(0);
        rows.count.push(self.width);
        let mut block = Block::default();
        self.bytes.read(&rows, &mut block)?;
        let rows = block.bytes_mut(ElementType::U8, block.len()).chunks_exact(self.width as usize);
        *into = Block::Values(rows.map(|row| Value::String(self.padding.text(row))).collect());
        Ok(())
    }
}
