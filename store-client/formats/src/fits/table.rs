//! FITS tables, binary and ASCII.

use super::header::Header;
use super::scaled;
use crate::dtype::{self, Untyped, size_of};
use basemint_model::binary::characters::{self, Padding};
use basemint_model::binary::elements::{Part, Spaced};
use basemint_model::binary::netcdf::values;
use basemint_model::binary::{damaged, unsupported};
use basemint_model::budget::Budget;
use basemint_model::derived::{computed, mapped, read};
use basemint_model::json::Value;
use basemint_model::limits::{RAGGED_BYTES, STRING_BYTES};
use basemint_model::{
    Array, Block, ElementType, Group, Node, Number, ReadError, Region, Source, WIDE_FILL, number,
};

/// A column of a binary table, as it is stored.
pub(super) struct Column {
    pub name: Option<String>,
    letter: u8,
    repeat: u64,
    /// Of the items in the heap, where it has those.
    pub heap_letter: Option<u8>,
    offset: u64,
}

pub(super) struct Table {
    pub columns: Vec<Column>,
    rows: Untyped,
    width: u64,
    heap: Source,
}

/// The type of a letter's numbers, and how many make an item.
pub(super) fn stored(letter: u8) -> Result<(ElementType, u64), ReadError> {
    use ElementType::{F32, F64, I16, I32, I64, U8, U32, U64};
    Ok(match letter {
        b'L' | b'X' | b'B' | b'A' => (U8, 1),
        b'I' => (I16, 1),
        b'J' => (I32, 1),
        b'K' => (I64, 1),
        b'E' => (F32, 1),
        b'D' => (F64, 1),
        b'C' => (F32, 2),
        b'M' => (F64, 2),
        b'P' => (U32, 2),
        b'Q' => (U64, 2),
        other => return Err(unsupported(format_args!("a column of type {}", other.escape_ascii()))),
    })
}

fn bytes_of(letter: u8, count: u64) -> Result<u64, ReadError> {
    let (element, parts) = stored(letter)?;
    Ok(if letter == b'X' { count.div_ceil(8) } else { count.saturating_mul(parts * size_of(element)) })
}

fn rows(data: &Source, shape: &[u64]) -> Result<(Untyped, [u64; 2]), ReadError> {
    let &[count, width] = shape else { return Err(damaged("a table does not have two axes")) };
    Ok((
        Spaced::row_major(data.slice(0, count.saturating_mul(width))?, &[count], width)?.into(),
        [count, width],
    ))
}

fn form(header: &mut Header, nth: u64) -> Result<String, ReadError> {
    header
        .text(&format!("TFORM{nth}"))
        .map(|form| form.trim().to_uppercase())
        .ok_or_else(|| damaged(format_args!("it lacks TFORM{nth}")))
}

impl Table {
    pub fn new(header: &mut Header, data: &Source, shape: &[u64]) -> Result<Self, ReadError> {
        let ((rows, [count, width]), mut columns, mut offset) = (rows(data, shape)?, Vec::new(), 0_u64);
        for nth in 1..=header.count("TFIELDS")? {
            let form = form(header, nth)?;
            let (repeat, letters) = form.split_at(form.bytes().take_while(u8::is_ascii_digit).count());
            let (repeat, letter) = (
                if repeat.is_empty() { 1 } else { repeat.parse().map_err(damaged)? },
                letters.bytes().next().unwrap_or(b'?'),
            );
            let heap_letter = matches!(letter, b'P' | b'Q')
                .then(|| letters.as_bytes().get(1).copied().unwrap_or(b'?'))
                .filter(|_| repeat == 1);
            columns.push(Column {
                name: header.text(&format!("TTYPE{nth}")),
                letter,
                repeat,
                heap_letter,
                offset,
            });
            offset = offset.saturating_add(bytes_of(letter, repeat)?);
        }
        if offset != width {
            return Err(damaged("its columns do not fill its rows"));
        }
        let start = header.count("THEAP").unwrap_or(count * width);
        Ok(Self { columns, rows, width, heap: data.slice(start, data.len().saturating_sub(start))? })
    }

    /// `shape` is that of each row's items.
    pub fn numbers(&self, column: &Column, shape: &[u64]) -> Result<Array, ReadError> {
        let (element, parts) = stored(column.letter)?;
        let shape = [shape, if parts == 2 { &[2] } else { &[] }].concat();
        let array = self.rows.numbers(
            Part::whole(self.width).field(column.offset, 0).split(&shape, size_of(element)),
            element,
            true,
        );
        Ok(Array { is_complex: matches!(column.letter, b'C' | b'M'), ..array })
    }

    /// Gives a row's bytes in the heap, and how many items they are.
    pub fn in_heap(
        &self,
        column: &Column,
    ) -> Result<impl Fn(u64) -> Result<(Source, u64), ReadError> + Send + Sync + use<>, ReadError> {
        let (places, heap) = (self.numbers(column, &[])?, self.heap.clone());
        let letter = column.heap_letter.ok_or_else(|| damaged("a column has no data in the heap"))?;
        Ok(move |row| {
            match read(&places, &Region { start: vec![row, 0], count: vec![1, 2] })?.cast::<u64>().as_deref()
            {
                Some(&[count, offset]) if count > 0 => {
                    Ok((heap.slice(offset, bytes_of(letter, count)?)?, count))
                }
                _ => Ok((Source::zeros(0), 0)),
            }
        })
    }

    fn ragged(&self, column: &Column, letter: u8, count: u64) -> Result<Array, ReadError> {
        let (in_heap, (element, _)) = (self.in_heap(column)?, stored(letter)?);
        let all =
            Budget::new("the values of variable length", basemint_model::limits::heap_bytes(self.heap.len()));
        let array = computed(ElementType::Ragged, vec![count], move |region| {
            let budget = Budget::new("a few neighbouring rows", RAGGED_BYTES);
            let row = |row| {
                let (bytes, _) = in_heap(row)?;
                budget.spend(bytes.len()).and(all.spend(bytes.len()))?;
                let block = dtype::numbers(bytes.clone(), &[bytes.len() / size_of(element)], element, true)?
                    .load()?;
                Ok(if letter == b'A' { text(block.bytes()) } else { Value::Array(values(block)) })
            };
            (region.start[0]..region.start[0] + region.count[0])
                .map(row)
                .collect::<Result<Vec<_>, _>>()
                .map(Block::from)
        });
        Ok(Array { value_bytes: Some(self.heap.len() / count.max(1) * 32 + 64), ..array })
    }

    fn column(&self, header: &mut Header, nth: u64, column: &Column, count: u64) -> Result<Array, ReadError> {
        if let Some(letter) = column.heap_letter {
            return self.ragged(column, letter, count);
        }
        let sides = |text: &str| {
            text.trim_matches(['(', ')', ' '])
                .rsplit(',')
                .map(|side| side.trim().parse().ok())
                .collect::<Option<Vec<u64>>>()
        };
        let keyword = format!("TDIM{nth}");
        let declared = header.0.get(&keyword).and_then(|text| sides(text.as_str()?));
        let shape = match declared
            .filter(|shape| shape.iter().copied().fold(1, u64::saturating_mul) == column.repeat)
        {
            _ if column.letter == b'X' => vec![column.repeat.div_ceil(8)],
            Some(shape) => header.take(&keyword).map(|_| shape).unwrap_or_default(),
            None if column.repeat == 1 && column.letter != b'A' => Vec::new(),
            None => vec![column.repeat],
        };
        let array = self.numbers(column, &shape)?;
        Ok(match column.letter {
            b'A' => cells(array, ElementType::Text, |cells| Ok(Vec::from_iter(cells.map(text)).into())),
            b'L' => {
                let truth = |block: Block| {
                    Ok(Vec::from_iter(block.bytes().iter().map(|byte| match byte {
                        b'T' => 1_u8,
                        b'F' => 0,
                        _ => 255,
                    }))
                    .into())
                };
                Array {
                    fills: vec![Number::Int(255)],
                    stored_as: Some("bool"),
                    ..mapped(&array, ElementType::U8, truth)
                }
            }
            _ => array,
        })
    }
}

fn text(bytes: &[u8]) -> Value {
    Padding::Terminated.text(bytes).trim_end_matches(' ').into()
}

/// Makes one value of each row of bytes along the last axis.
fn cells(
    bytes: Array,
    element: ElementType,
    decode: impl Fn(std::slice::Chunks<u8>) -> Result<Block, ReadError> + Send + Sync + 'static,
) -> Array {
    let mut shape = bytes.shape.clone();
    let Some(width) = shape.pop_if(|width| (1..=STRING_BYTES).contains(width)) else { return bytes };
    let array = computed(element, shape, move |region| {
        let rows = Region {
            start: [&region.start[..], &[0]].concat(),
            count: [&region.count[..], &[width]].concat(),
        };
        decode(read(&bytes, &rows)?.bytes().chunks(width as usize))
    });
    Array { value_bytes: Some(width + 32), ..array }
}

/// A name may come twice, or not at all.
pub(super) fn add(fields: &mut Group, name: Option<String>, nth: u64, field: Node) -> Result<(), ReadError> {
    let name = name.filter(|name| !name.is_empty()).unwrap_or_else(|| format!("column {nth}"));
    fields.add(if fields.members.contains_key(&name) { format!("{name} ({nth})") } else { name }, field)
}

fn keywords(nth: u64) -> [String; 4] {
    ["TSCAL", "TZERO", "TNULL", "TUNIT"].map(|keyword| format!("{keyword}{nth}"))
}

pub(super) fn binary(header: &mut Header, data: &Source, shape: &[u64]) -> Result<Group, ReadError> {
    let (table, mut fields) = (Table::new(header, data, shape)?, Group::default());
    for (nth, column) in (1..).zip(&table.columns) {
        let array =
            table.column(header, nth, column, shape[0]).map(|array| scaled(array, header, keywords(nth)));
        add(&mut fields, column.name.clone(), nth, array.into())?;
    }
    Ok(fields)
}

pub(super) fn ascii(header: &mut Header, data: Source, shape: &[u64]) -> Result<Group, ReadError> {
    let ((rows, [_, width]), mut fields) = (rows(&data, shape)?, Group::default());
    for nth in 1..=header.count("TFIELDS")? {
        let (form, start) = (form(header, nth)?, header.count(&format!("TBCOL{nth}"))?.saturating_sub(1));
        let len = form
            .get(1..)
            .and_then(|rest| rest.split('.').next()?.parse().ok())
            .filter(|len| start.saturating_add(*len) <= width);
        let len = len.ok_or_else(|| damaged(format_args!("column {nth} does not fit in its rows")))?;
        let bytes = rows.numbers(Part::whole(width).field(start, 0).split(&[len], 1), ElementType::U8, true);
        let null = header.text(&format!("TNULL{nth}")).unwrap_or_default();
        let parsed = move |cell: &[u8]| match cell.trim_ascii() {
            blank if blank.is_empty() || blank == null.trim().as_bytes() => Ok(None),
            written => number::parse(written)
                .map(Some)
                .ok_or_else(|| damaged(format_args!("`{}` is no number", characters::text(written)))),
        };
        let array = match form.as_bytes()[0] {
            b'A' => cells(bytes, ElementType::Text, |cells| Ok(Vec::from_iter(cells.map(text)).into())),
            b'I' => {
                let whole = |number: Number| {
                    number
                        .to_i128()
                        .and_then(|integer| integer.try_into().ok())
                        .ok_or_else(|| damaged("a column of integers holds another number"))
                };
                let integers = move |cells: std::slice::Chunks<u8>| {
                    cells
                        .map(|cell| parsed(cell)?.map_or(Ok(i64::MIN), whole))
                        .collect::<Result<Vec<_>, _>>()
                        .map(Block::from)
                };
                Array {
                    fills: vec![Number::Int(i64::MIN.into())],
                    ..cells(bytes, ElementType::I64, integers)
                }
            }
            _ => {
                let floats = move |cells: std::slice::Chunks<u8>| {
                    cells
                        .map(|cell| Ok(parsed(cell)?.map_or(WIDE_FILL, Number::to_f64)))
                        .collect::<Result<Vec<_>, _>>()
                        .map(Block::from)
                };
                Array { fills: vec![Number::Float(WIDE_FILL)], ..cells(bytes, ElementType::F64, floats) }
            }
        };
        let array = scaled(array, header, keywords(nth));
        add(&mut fields, header.text(&format!("TTYPE{nth}")), nth, array.into())?;
    }
    Ok(fields)
}
