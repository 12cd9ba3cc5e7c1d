//! Typed columns as a table of text, so that they compare with a CSV file, and take the rules for one.

use std::io::Write;
use std::sync::Arc;

use jiff::civil::{DateTime, Time};

use super::Csv;
use super::cell::{Mark, cell};
use crate::unpack::Spool;
use basemint_model::conventions::is_listed;
use basemint_model::json::{Value, float_text};
use basemint_model::records::{self, Field};
use basemint_model::{
    Array, Aside, Cell, Decimal, Decoder, Format, Frame, Group, Key, Line, Node, Number, ReadError,
    ReadRules, Rows, Scan, Source,
};

pub(crate) fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

/// Text that would read as something else starts with an apostrophe, as it is typed into a spreadsheet.
pub(crate) fn as_text(text: &str) -> String {
    match cell(text.trim().as_bytes(), Mark::Unknown) {
        Cell::Text(_) | Cell::Empty => quoted(text),
        // A spreadsheet has no other way to hold these.
        other if other.number().is_some_and(|number| !number.to_f64().is_finite()) => quoted(text),
        _ => quoted(&format!("'{text}")),
    }
}

/// Of one unit of a column of times.
fn nanoseconds(column: &Array) -> Option<i128> {
    let (kind, rest) = column.units.as_deref()?.split_once('[')?;
    let known =
        [("ns", 1), ("us", 1_000), ("ms", 1_000_000), ("s", 1_000_000_000), ("D", 86_400_000_000_000)];
    known
        .into_iter()
        .find(|(unit, _)| rest.split(']').next() == Some(unit) && kind != "timedelta64")
        .map(|(_, count)| count)
}

/// None unless all its members have one value for each row. With `is_described`, its types and attributes become titles.
pub fn as_table<'r>(
    records: &'r Group,
    source: &Source,
    rules: &ReadRules,
    is_described: bool,
) -> Option<Result<Node, ReadError>> {
    let field = |(name, member): (&String, &'r Node)| match member {
        Node::Array(array) if array.shape.len() == 1 => {
            Some(Field { name: name.clone(), key: Key::default(), array, decoder: Decoder::new(array) })
        }
        _ => None,
    };
    let fields: Vec<Field> = records.members.iter().map(field).collect::<Option<_>>()?;
    let attributes = records
        .attributes
        .iter()
        .filter(|(name, _)| !is_listed(records.provenance, name))
        .map(|(name, value)| format!("{name}: {value}"));
    let types = fields.iter().map(|Field { name, array, .. }| {
        format!("{name}: {} {:?} {}", array.type_name(), array.units, Value::from(array.attributes.clone()))
    });
    let titles = Vec::from_iter(attributes.chain(types).filter(|_| is_described));
    Some(rendered(fields, source, rules).map(|mut node| {
        if let Node::Frame(frame) = &mut node {
            titles.iter().for_each(|title| frame.titles.push(Line::new(1, title.as_bytes())));
        }
        node
    }))
}

fn rendered(fields: Vec<Field>, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
    let columns = Vec::from_iter(fields.iter().map(|field| (field.array, nanoseconds(field.array))));
    let spelled =
        |(cell, (array, nanoseconds)): (&Cell, &(&Array, Option<i128>))| match (cell.value(), nanoseconds) {
            (Value::Null, _) => "\"\"".into(),
            (Value::Int(count), Some(each)) => (count * each).to_string(),
            (Value::Int(truth), _) if array.stored_as == Some("bool") => (truth != 0.into()).to_string(),
            // A float32 is written with the fewest digits that stand for it.
            (Value::Float(float), _) if array.element.size() == Some(4) => {
                float_text((float as f32).to_string().parse().unwrap_or(float))
            }
            (number @ (Value::Int(_) | Value::Float(_)), _) => number.to_string(),
            _ => quoted(&cell.text()),
        };
    let (header, frame) =
        (Vec::from_iter(fields.iter().map(|field| quoted(&field.name))).join(","), records::frame(fields)?);
    let text = Spool::new(source)?.store(|output| {
        writeln!(output, "{header}")?;
        let write = |row: Line| {
            let mut cells = Vec::new();
            frame.rows.split(row, &mut cells)?;
            writeln!(output, "{}", Vec::from_iter(cells.iter().zip(&columns).map(spelled)).join(","))?;
            Ok(true)
        };
        frame.each_row(write).map(drop)
    })?;
    let own = ReadRules {
        delimiter: Some(','),
        decimal: Some(Decimal::Point),
        header_line: Some(1),
        naming: rules.naming.clone(),
        ..ReadRules::default()
    };
    Csv.read(&text, &own)
}

/// `table`, with the dates in the columns that hold times in `records` read as [`as_table`] writes those.
pub fn with_times(table: Frame<'static>, records: &Group) -> Frame<'static> {
    let is_time = |name: &String| matches!(records.members.get(name), Some(Node::Array(array)) if nanoseconds(array).is_some());
    let columns = table.columns.iter().map(|column| column.name.as_ref().is_some_and(is_time)).collect();
    Frame { rows: Arc::new(Timed { rows: table.rows, columns }), ..table }
}

struct Timed {
    rows: Arc<dyn Rows>,
    /// Whether each holds times.
    columns: Vec<bool>,
}

impl Rows for Timed {
    fn scan(&self) -> Box<dyn Scan + '_> {
        self.rows.scan()
    }

    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        self.rows.split(row, cells)?;
        for (cell, _) in
            cells.iter_mut().zip(&self.columns).filter(|(cell, is_time)| **is_time && cell.number().is_none())
        {
            *cell = since_origin(&cell.text()).map_or(*cell, |count| Cell::Number(Number::Int(count)));
        }
        Ok(())
    }

    fn aside(&self, row: &[u8]) -> Option<Aside> {
        self.rows.aside(row)
    }
}

/// In nanoseconds since 1970, or for a time of day since midnight.
fn since_origin(text: &str) -> Option<i128> {
    let local = || {
        Some(text.parse::<DateTime>().ok()?.duration_since(jiff::civil::date(1970, 1, 1).into()).as_nanos())
    };
    let of_day = || Some(text.parse::<Time>().ok()?.duration_since(Time::midnight()).as_nanos());
    text.parse::<jiff::Timestamp>().ok().map(|moment| moment.as_nanosecond()).or_else(local).or_else(of_day)
}
