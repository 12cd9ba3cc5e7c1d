//! Types as people give them to `numpy.dtype`.

use super::{Dtype, NATIVE, literal};
use basemint_model::ReadError;
use basemint_model::json::Value;

const NAMES: [(&str, &str); 28] = [
    ("bool", "b1"),
    ("?", "b1"),
    ("b", "i1"),
    ("B", "u1"),
    ("h", "i2"),
    ("H", "u2"),
    ("i", "i4"),
    ("I", "u4"),
    ("l", "i8"),
    ("L", "u8"),
    ("q", "i8"),
    ("Q", "u8"),
    ("e", "f2"),
    ("f", "f4"),
    ("d", "f8"),
    ("F", "c8"),
    ("D", "c16"),
    ("byte", "i1"),
    ("ubyte", "u1"),
    ("short", "i2"),
    ("intc", "i4"),
    ("int", "i8"),
    ("uint", "u8"),
    ("half", "f2"),
    ("single", "f4"),
    ("double", "f8"),
    ("float", "f8"),
    ("complex", "c16"),
];

impl Dtype {
    /// Such as `float64`, `>f4`, `i4,(3,3)f8` or `[('id', '<i4'), ('x', 'f8', (3,))]`. Also gives the shape
    /// that a lone type has before it.
    pub fn spelled(text: &str) -> Result<(Self, Vec<u64>), ReadError> {
        let read = || {
            let (descr, shape) = if text.trim_start().starts_with('[') {
                (fields(&literal::parse(text)?)?, Vec::new())
            } else {
                listed(text)?
            };
            Some((Self::new(&descr).ok().filter(|dtype| dtype.size > 0 && !shape.contains(&0))?, shape))
        };
        read().ok_or_else(|| {
            ReadError::new(format!(
                "`{text}` is no type that can be read; spell it as NumPy does, such as \"<f8\" or \"i4,3f8\""
            ))
        })
    }
}

fn listed(text: &str) -> Option<(Value, Vec<u64>)> {
    let mut depth = 0;
    let parts_fields = |mark| {
        depth += i32::from(mark == '(') - i32::from(mark == ')');
        mark == ',' && depth == 0
    };
    let mut items =
        text.trim().trim_end_matches(',').split(parts_fields).map(shaped).collect::<Option<Vec<_>>>()?;
    if items.len() == 1 {
        return items.pop();
    }
    let field = |(nth, (code, shape)): (usize, (Value, Vec<u64>))| {
        Value::Array(vec![
            format!("f{nth}").into(),
            code,
            Value::Array(shape.into_iter().map(Value::from).collect()),
        ])
    };
    Some((Value::Array(items.into_iter().enumerate().map(field).collect()), Vec::new()))
}

/// One type, perhaps after a shape. The byte order may come before or after that.
fn shaped(text: &str) -> Option<(Value, Vec<u64>)> {
    const ORDERS: [char; 4] = ['<', '>', '=', '|'];
    let is_big = text.contains('>') || (NATIVE && !text.contains('<'));
    let text = text.trim().trim_start_matches(ORDERS);
    let (shape, name) =
        text.split_at(text.find(|mark: char| !mark.is_ascii_digit() && !"(), ".contains(mark))?);
    let shape = shape
        .split(['(', ')', ',', ' '])
        .filter(|side| !side.is_empty())
        .map(|side| side.parse().ok())
        .collect::<Option<_>>()?;
    let name = name.trim_start_matches(ORDERS);
    let by_bits = [("int", 'i'), ("uint", 'u'), ("float", 'f'), ("complex", 'c')].into_iter().find_map(
        |(word, letter)| {
            let bits: u32 = name.strip_prefix(word)?.parse().ok()?;
            bits.is_multiple_of(8).then(|| format!("{letter}{}", bits / 8))
        },
    );
    let code = NAMES
        .iter()
        .find(|(known, _)| *known == name)
        .map(|(_, code)| *code)
        .or(by_bits.as_deref())
        .unwrap_or(name);
    Some((format!("{}{code}", if is_big { '>' } else { '<' }).into(), shape))
}

/// A list of fields, with each type spelled as a `.npy` header would.
fn fields(list: &Value) -> Option<Value> {
    let field = |entry: &Value| {
        let [name, inner, given @ ..] = entry.as_array()? else { return None };
        let (inner, own) = inner.as_str().map_or_else(|| Some((fields(inner)?, Vec::new())), listed)?;
        let given =
            given.iter().flat_map(|sides| sides.as_array().unwrap_or(std::slice::from_ref(sides))).cloned();
        Some(Value::Array(vec![
            name.clone(),
            inner,
            Value::Array(given.chain(own.into_iter().map(Value::from)).collect()),
        ]))
    };
    list.as_array()?.iter().map(field).collect::<Option<_>>().map(Value::Array)
}
