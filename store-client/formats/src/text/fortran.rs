//! Fortran's list-directed output, whose commas, repeat counts and line ends are the compiler's choice.
//!
//! Each number becomes a line of text of its own, after the words that lead up to it.

use super::lines::Lines;
use super::outline::outlined;
use basemint_model::limits::repeated_values;
use basemint_model::{
    Batch, Format, Frame, Line, Node, ReadError, ReadRules, RowKind, Rows, Scan, Source, number,
};

const BATCH_ROWS: usize = 64 << 10;
/// Words that no number follows make a line once they are this long.
const WORD_BYTES: usize = 1 << 10;
/// Stands for a value that was left out, as in `1,,2` or `3*`.
const NULL: &[u8] = b"null";

pub(crate) struct ListDirected;

impl Format for ListDirected {
    fn id(&self) -> &'static str {
        "fortran-list"
    }

    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError> {
        let (mut items, mut count, limit) = (Items::new(source, rules), 0_u64, repeated_values(source.len()));
        while items.advance()? {
            count = count.saturating_add(items.repeats.saturating_mul(1 + items.value.len() as u64 / 32));
            if count > limit {
                return Err(ReadError::new(format!(
                    "line {}: its repeat counts make more than {limit} values, the limit for a file of its size; write it as an array",
                    items.number
                )));
            }
        }
        Ok(Node::Frame(Frame::new(RowKind::Prose, Vec::new(), List(source.clone(), rules.clone()))))
    }
}

struct List(Source, ReadRules);

impl Rows for List {
    fn scan(&self) -> Box<dyn Scan + '_> {
        outlined(Box::new(Items::new(&self.0, &self.1)), &self.1)
    }
}

struct Items {
    lines: Lines,
    /// The line in hand, and how much of it has been read.
    number: u64,
    text: Vec<u8>,
    at: usize,
    follows_comma: bool,
    /// The item in hand, and how many times it is still to come.
    value: Vec<u8>,
    repeats: u64,
    batch: Batch,
}

impl Items {
    fn new(source: &Source, rules: &ReadRules) -> Self {
        let (text, value, batch) = Default::default();
        Self {
            lines: Lines::new(source, rules),
            number: 0,
            text,
            at: 0,
            follows_comma: false,
            value,
            repeats: 0,
            batch,
        }
    }

    /// Moves on to the next item, if there is one.
    fn advance(&mut self) -> Result<bool, ReadError> {
        loop {
            let rest = self.text[self.at..].trim_ascii_start();
            let is_mark = |byte: &u8| b",()=".contains(byte);
            let length = match rest.first() {
                Some(byte) if is_mark(byte) => 1,
                Some(_) => {
                    rest.iter().take_while(|byte| !byte.is_ascii_whitespace() && !is_mark(byte)).count()
                }
                None => {
                    let Some(line) = self.lines.next()? else { return Ok(false) };
                    (self.number, self.text, self.at) = (line.number, line.text.into(), 0);
                    continue;
                }
            };
            self.at = self.text.len() - rest.len() + length;
            let (item, follows_comma) =
                (&rest[..length], std::mem::replace(&mut self.follows_comma, rest[0] == b','));
            let (repeats, value) = match repeated(item) {
                _ if item == b"," && follows_comma => (1, NULL),
                _ if item == b"," => continue,
                Some((count, [])) if rest.get(length) == Some(&b'(') => {
                    // A repeated complex number.
                    let end =
                        rest.iter().position(|byte| *byte == b')').map_or(rest.len(), |close| close + 1);
                    self.at += end - length;
                    let parts = rest[length + 1..end]
                        .split(|byte| b",)".contains(byte))
                        .take(2)
                        .map(<[u8]>::trim_ascii);
                    (self.repeats, self.value) =
                        (count, [&b"("[..], &Vec::from_iter(parts).join(&b' '), b")"].join(&b' '));
                    return Ok(true);
                }
                Some((count, [])) => (count, NULL),
                Some(repeated) => repeated,
                None => (1, item),
            };
            (self.repeats, self.value) = (repeats, value.into());
            return Ok(true);
        }
    }
}

/// The count and the value of `3*1.5`.
fn repeated(item: &[u8]) -> Option<(u64, &[u8])> {
    let star = item.iter().position(|byte| *byte == b'*')?;
    let count =
        str::from_utf8(&item[..star]).ok()?.parse().ok().filter(|count| *count > 0 && item[0] != b'+')?;
    Some((count, &item[star + 1..]))
}

impl Scan for Items {
    fn fill(&mut self) -> Result<&mut Batch, ReadError> {
        if !self.batch.is_empty() {
            return Ok(&mut self.batch);
        }
        self.batch.clear();
        let mut row = Vec::new();
        while (self.batch.len() < BATCH_ROWS || !row.is_empty()) && (self.repeats > 0 || self.advance()?) {
            self.repeats -= 1;
            for word in self.value.split(|byte| *byte == b' ') {
                row.extend((!row.is_empty()).then_some(b' '));
                row.extend_from_slice(word);
                if number::parse(word).is_some() || row.len() > WORD_BYTES {
                    self.batch.push(Line::new(self.number, &row));
                    row.clear();
                }
            }
        }
        if !row.is_empty() {
            self.batch.push(Line::new(self.number, &row));
        }
        Ok(&mut self.batch)
    }

    fn ignored_any(&self) -> bool {
        self.lines.ignored_any()
    }
}
