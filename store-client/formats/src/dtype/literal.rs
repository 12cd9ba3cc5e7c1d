//! The Python literals of a `.npy` header. Tuples become lists.

use basemint_model::json::{Object, Value};

const NESTING: usize = 32;

pub(crate) fn parse(text: &str) -> Option<Value> {
    let mut rest = Rest(text);
    rest.value(0).filter(|_| rest.0.trim_ascii().is_empty())
}

struct Rest<'a>(&'a str);

impl Rest<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.0 = self.0.trim_ascii_start();
        self.0.strip_prefix(token).map(|rest| self.0 = rest).is_some()
    }

    fn value(&mut self, depth: usize) -> Option<Value> {
        if depth > NESTING {
            return None;
        }
        for (open, close) in [("(", ")"), ("[", "]")] {
            if self.eat(open) {
                return self.list(close, |rest| rest.value(depth + 1)).map(Value::Array);
            }
        }
        if self.eat("{") {
            let entry =
                |rest: &mut Self| Some((rest.string().filter(|_| rest.eat(":"))?, rest.value(depth + 1)?));
            return self.list("}", entry).map(|entries| Object::from_iter(entries).into());
        }
        for (word, truth) in [("True", true), ("False", false)] {
            if self.eat(word) {
                return Some(truth.into());
            }
        }
        if self.0.starts_with(['\'', '"']) {
            return self.string().map(Value::String);
        }
        let (digits, rest) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        // Python 2 marked long integers.
        self.0 = rest.strip_prefix('L').unwrap_or(rest);
        digits.parse::<u64>().ok().map(Value::from)
    }

    fn list<T>(&mut self, close: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") {
                return self.eat(close).then_some(items);
            }
        }
        Some(items)
    }

    /// Escapes stay as they are written, which keeps different names different.
    fn string(&mut self) -> Option<String> {
        let quote = ["'", "\""].into_iter().find(|quote| self.eat(quote))?;
        let mut is_escaped = false;
        let end = self.0.bytes().position(|byte| {
            let ends = !is_escaped && quote.as_bytes() == [byte];
            is_escaped = !is_escaped && byte == b'\\';
            ends
        })?;
        let text = self.0[..end].into();
        self.0 = &self.0[end + 1..];
        Some(text)
    }
}
