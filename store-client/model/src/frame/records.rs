//! The fields of a compound array as a frame, so that its records pair as a table's rows do.

use super::{Batch, Column, Frame, Line, RowKind, Rows, Scan};
use crate::array::{Array, Block, Decoder, ElementType, Region};
use crate::error::ReadError;
use crate::key::Key;
use crate::limits::{LINE_BYTES, MIB};
use crate::value::{Cell, Number, Tree};

/// How many values are read at once, unless one record has more.
const BATCH_VALUES: u64 = 1 << 17;

/// What precedes each value in a row's bytes.
const FILL: u8 = 0;
const INTEGER: u8 = 1;
const FLOAT: u8 = 2;
const JSON: u8 = 3;

pub struct Field<'a> {
    pub name: String,
    pub key: Key,
    pub array: &'a Array,
    pub decoder: Decoder,
}

impl Field<'_> {
    fn items(&self) -> u64 {
        self.array.shape.iter().skip(1).copied().fold(1, u64::saturating_mul)
    }
}

pub fn frame(fields: Vec<Field<'_>>) -> Result<Frame<'_>, ReadError> {
    let width = fields.iter().map(Field::items).fold(0, u64::saturating_add);
    if width > LINE_BYTES / size_of::<Column>() as u64 {
        let limit = LINE_BYTES / MIB;
        return Err(ReadError::new(format!(
            "one record takes more than the limit of {limit} MiB; sort the records, and drop `key_columns` or `order`"
        )));
    }
    let mut columns = Vec::new();
    for field in &fields {
        columns.extend((0..field.items()).map(|item| Column {
            name: Some(field.name.clone()),
            key: field.key.clone(),
            item: (field.items() > 1).then_some(item),
            is_float32: field.array.element == ElementType::F32,
        }));
    }
    let count = fields.iter().filter_map(|field| field.array.shape.first().copied()).min().unwrap_or(0);
    let step = (BATCH_VALUES / width.max(1)).max(1);
    Ok(Frame::new(RowKind::Records, columns, Records { fields, count, step }))
}

struct Records<'a> {
    fields: Vec<Field<'a>>,
    count: u64,
    /// How many make a batch.
    step: u64,
}

impl Rows for Records<'_> {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(Cursor { records: self, next: 0, batch: Batch::default() })
    }

    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        let mut rest = row.text;
        while !rest.is_empty() {
            cells.push(decode(&mut rest).ok_or_else(ReadError::truncated)?);
        }
        Ok(())
    }
}

struct Cursor<'r, 'a> {
    records: &'r Records<'a>,
    next: u64,
    batch: Batch,
}

impl Scan for Cursor<'_, '_> {
    fn fill(&mut self) -> Result<&mut Batch, ReadError> {
        let count = self.records.step.min(self.records.count - self.next);
        if !self.batch.is_empty() || count == 0 {
            return Ok(&mut self.batch);
        }
        let (mut rows, mut block) = (vec![Vec::new(); count as usize], Block::default());
        for field in self.records.fields.iter().filter(|field| field.items() > 0) {
            let mut region = Region::whole(&field.array.shape);
            (region.start[0], region.count[0]) = (self.next, count);
            field.array.read(&region, &mut block).map_err(|error| error.in_key(&field.key))?;
            let row_of = |offset: usize| offset / field.items() as usize;
            for (offset, cell) in field.decoder.cells(&block, 0..block.len()).into_iter().enumerate() {
                encode(cell.number(), &mut rows[row_of(offset)]);
            }
            let Block::Values(values) = &block else { continue };
            for (offset, json) in values.iter().map(ToString::to_string).enumerate() {
                rows[row_of(offset)]
                    .extend([&[JSON][..], &json.len().to_ne_bytes(), json.as_bytes()].concat());
            }
        }
        self.batch.clear();
        (self.next..).zip(&rows).for_each(|(number, text)| self.batch.push(Line::new(number, text)));
        self.next += count;
        Ok(&mut self.batch)
    }
}

fn encode(number: Option<Number>, row: &mut Vec<u8>) {
    match number {
        Some(Number::Int(integer)) => row.extend([INTEGER].into_iter().chain(integer.to_ne_bytes())),
        Some(Number::Float(float)) => row.extend([FLOAT].into_iter().chain(float.to_ne_bytes())),
        None => row.push(FILL),
    }
}

fn decode<'r>(rest: &mut &'r [u8]) -> Option<Cell<'r>> {
    fn take<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
        rest.split_off(..N)?.try_into().ok()
    }
    Some(match *rest.split_off_first()? {
        INTEGER => Cell::Number(Number::Int(i128::from_ne_bytes(take(rest)?))),
        FLOAT => Cell::Number(Number::Float(f64::from_ne_bytes(take(rest)?))),
        JSON => {
            let length = usize::from_ne_bytes(take(rest)?);
            Tree::of_valid(rest.split_off(..length)?).cell()
        }
        _ => Cell::Fill,
    })
}
