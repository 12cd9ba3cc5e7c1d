//! Excel workbooks. Each sheet becomes a table of its own, whose lines are the sheet's rows.
//!
//! - Counts: each cell. A formula counts by its saved result, or by its text if it has none. A cell of text
//!   is never a number.
//! - Does not count: styles, charts and names of ranges.
//! - Refused: cells out of order.

use std::io::{BufReader, Write};

use calamine::{DataRef, Reader, SheetType};

use super::archive::{self, Members};
use super::table;
use basemint_model::binary::{damaged, guarded};
use basemint_model::json::float_text;
use basemint_model::{Container, Format, Node, Probe, ReadError, ReadRules, Source};

/// Those that have a date: from 1900 to 9999.
const DAYS: std::ops::Range<f64> = 0.0..2_958_466.0;

pub(super) struct Xlsx;

impl Format for Xlsx {
    fn id(&self) -> &'static str {
        "xlsx"
    }

    fn name(&self) -> Option<&'static str> {
        Some("an Excel workbook")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        probe.head.starts_with(b"PK\x03\x04") && ["xlsx", "xlsm"].contains(&probe.extension)
    }

    fn read(&self, _: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        Ok(Node::Bytes)
    }

    fn is_archive(&self) -> bool {
        true
    }

    fn members(&self, source: &Source) -> Result<Container, ReadError> {
        // The library has no limit on what it unpacks.
        archive::zip(source).and_then(|_| guarded(|| sheets(source)))
    }
}

fn sheets(source: &Source) -> Result<Container, ReadError> {
    let mut workbook = calamine::Xlsx::new(BufReader::new(source.stream())).map_err(ReadError::new)?;
    let (mut members, sheets) = (Members::of(source)?, workbook.sheets_metadata().to_vec());
    for sheet in sheets.iter().filter(|sheet| sheet.typ != SheetType::ChartSheet) {
        let mut cells = workbook.worksheet_cells_reader(&sheet.name).map_err(ReadError::new)?;
        let text = members.spool.store(|output| {
            let mut last = (0, 0);
            while let Some(cell) = cells.next_cell_with_formula().map_err(ReadError::new)? {
                let Some(text) = spelled(cell.value, cell.formula) else { continue };
                let (row, column) = cell.pos;
                if cell.pos < last || row >> 20 != 0 || column >> 14 != 0 {
                    return Err(damaged("its cells are out of order"));
                }
                let gap = [
                    "\n".repeat((row - last.0) as usize),
                    "\t".repeat((column - if row == last.0 { last.1 } else { 0 }) as usize),
                ];
                write!(output, "{}{}{text}", gap[0], gap[1])?;
                last = cell.pos;
            }
            Ok(writeln!(output)?)
        });
        members.add(&sheet.name, text.map_err(|error| error.within(&sheet.name))?)?;
    }
    let mut container = members.finish();
    container.format = Some(table::Csv.id());
    Ok(container)
}

/// A formula counts only where its result was not saved.
fn spelled(value: DataRef, formula: Option<String>) -> Option<String> {
    Some(match value {
        DataRef::Empty => table::quoted(&format!("={}", formula?)),
        DataRef::Int(integer) => integer.to_string(),
        // Excel keeps 15 digits, so no larger number is a count.
        DataRef::Float(float) if float.abs() >= 1e15 => format!("{float:e}"),
        DataRef::Float(float) => float_text(float).trim_end_matches(".0").into(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(time) if time.is_datetime() && DAYS.contains(&time.as_f64()) => {
            let (year, month, day, hour, minute, second, milli) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{milli:03}")
        }
        DataRef::DateTime(time) if time.is_datetime() => {
            format!("day_{}", float_text(time.as_f64()).replace('-', "minus_"))
        }
        DataRef::DateTime(duration) => float_text(duration.as_f64()),
        DataRef::SharedString(text) => table::as_text(text),
        DataRef::String(text) if text.is_empty() && formula.is_some() => {
            return spelled(DataRef::Empty, formula);
        }
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            table::as_text(&text)
        }
        DataRef::Error(error) => table::quoted(&error.to_string()),
    })
}
