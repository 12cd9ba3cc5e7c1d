//! A FITS header: cards of 80 characters, in blocks of 36.

use basemint_model::binary::damaged;
use basemint_model::budget::Budget;
use basemint_model::json::{Object, Value};
use basemint_model::{ReadError, Source, lossless_text, number};

pub(super) const BLOCK_BYTES: u64 = 2880;

/// What is taken from it describes the layout. What is left is compared as attributes.
pub(super) struct Header(pub Object);

impl Header {
    /// Moves `at` past it.
    pub fn read(source: &Source, at: &mut u64, budget: &Budget) -> Result<Self, ReadError> {
        let mut cards = Vec::<(String, Value)>::new();
        loop {
            let block = source.read_vec(*at, BLOCK_BYTES)?;
            *at += BLOCK_BYTES;
            budget.spend(2 * BLOCK_BYTES)?;
            for card in block.chunks(80).filter(|card| !card.trim_ascii().is_empty()) {
                let keyword = lossless_text(card[..8].trim_ascii());
                let equals = card.iter().position(|byte| *byte == b'=');
                let (keyword, rest) = match (keyword.as_str(), equals) {
                    ("END", _) => return Ok(Self::of(cards)),
                    ("CONTINUE", _)
                        if let Some((_, Value::String(start))) = cards.last_mut()
                            && start.ends_with('&')
                            && let (Value::String(more), _) = value(&card[8..]) =>
                    {
                        start.pop();
                        start.push_str(&more);
                        continue;
                    }
                    ("HIERARCH", Some(equals @ 8..)) => {
                        (lossless_text(card[8..equals].trim_ascii()), &card[equals + 1..])
                    }
                    (name, Some(8)) if !["", "COMMENT", "HISTORY"].contains(&name) => (keyword, &card[9..]),
                    (name, _) => {
                        cards.push((
                            if name.is_empty() { "COMMENT".into() } else { keyword },
                            lossless_text(card[8..].trim_ascii_end()).into(),
                        ));
                        continue;
                    }
                };
                let (value, comment) = value(rest);
                // A comment is no data, but for the unit that it may start with.
                let unit = comment
                    .strip_prefix(b"[")
                    .and_then(|rest| Some(&rest[..rest.iter().position(|byte| *byte == b']')?]));
                cards.extend(unit.map(|unit| (format!("{keyword} unit"), lossless_text(unit).into())));
                cards.push((keyword, value));
            }
        }
    }

    /// A keyword that comes several times has a list.
    fn of(cards: Vec<(String, Value)>) -> Self {
        let mut lists = std::collections::BTreeMap::<_, Vec<_>>::new();
        cards.into_iter().for_each(|(keyword, value)| lists.entry(keyword).or_default().push(value));
        Self(
            lists
                .into_iter()
                .map(|(keyword, values)| (keyword, basemint_model::binary::netcdf::attribute_value(values)))
                .collect(),
        )
    }

    pub fn take(&mut self, keyword: &str) -> Option<Value> {
        self.0.remove(&format!("{keyword} unit"));
        self.0.remove(keyword)
    }

    /// These three leave a card of another type where it is.
    pub fn text(&mut self, keyword: &str) -> Option<String> {
        let text = self.0.get(keyword)?.as_str()?.to_owned();
        self.take(keyword).and(Some(text))
    }

    pub fn float(&mut self, keyword: &str) -> Option<f64> {
        let float = self.0.get(keyword)?.as_f64()?;
        self.take(keyword).and(Some(float))
    }

    pub fn integer(&mut self, keyword: &str) -> Option<i64> {
        let Value::Int(integer) = self.0.get(keyword)? else { return None };
        let integer = integer.try_into().ok()?;
        self.take(keyword).and(Some(integer))
    }

    pub fn count(&mut self, keyword: &str) -> Result<u64, ReadError> {
        self.integer(keyword)
            .and_then(|count| count.try_into().ok())
            .ok_or_else(|| damaged(format_args!("it lacks a valid {keyword}")))
    }

    /// From `NAXIS` or the like, in row-major order.
    pub fn shape(&mut self, keyword: &str) -> Result<Vec<u64>, ReadError> {
        (1..=self.count(keyword)?).rev().map(|axis| self.count(&format!("{keyword}{axis}"))).collect()
    }
}

/// And the comment after it.
fn value(field: &[u8]) -> (Value, &[u8]) {
    let field = field.trim_ascii();
    let comment = |rest: &'_ [u8]| rest.iter().position(|byte| *byte == b'/').unwrap_or(rest.len());
    if let Some(mut rest) = field.strip_prefix(b"'") {
        let mut text = Vec::new();
        while let Some(&byte) = rest.split_off_first() {
            if byte == b'\'' && rest.strip_prefix(b"'").map(|after| rest = after).is_none() {
                break;
            }
            text.push(byte);
        }
        return (
            lossless_text(text.trim_ascii_end()).into(),
            rest.get(comment(rest) + 1..).unwrap_or_default().trim_ascii(),
        );
    }
    let (text, rest) = field.split_at(comment(field));
    let number = |text: &[u8]| number::parse(text.trim_ascii()).map(Value::from);
    let value = match text.trim_ascii() {
        b"" => Some(Value::Null),
        b"T" => Some(true.into()),
        b"F" => Some(false.into()),
        [b'(', parts @ .., b')'] => {
            parts.split(|byte| *byte == b',').map(number).collect::<Option<_>>().map(Value::Array)
        }
        other => number(other),
    };
    (
        value.unwrap_or_else(|| lossless_text(text.trim_ascii()).into()),
        rest.get(1..).unwrap_or_default().trim_ascii(),
    )
}
