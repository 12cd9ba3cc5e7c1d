//! What we read in a file, in the form in which the scripts give what they read.

use basemint_compare::json::{Object, Value};
use basemint_compare::model::binary::netcdf::values;
use basemint_compare::model::mesh::{FACE_END, Geometry};
use basemint_compare::model::{Array, Container, Node, Number, ReadError, Region, lossless_text};

/// Keys are paths with slashes, and an attribute's is `path@name`.
#[derive(Default)]
pub struct Flat {
    pub values: Object,
    pub attributes: Object,
}

impl Flat {
    pub fn of(root: &Node) -> Result<Self, ReadError> {
        let mut flat = Self::default();
        flat.add("", root).map(|()| flat)
    }

    pub fn of_members(members: &Container) -> Result<Self, ReadError> {
        let text =
            |name: &str| Ok((name.into(), lossless_text(&members.open(name)?.read_whole(1 << 24)?).into()));
        Ok(Self { values: members.names("").map(text).collect::<Result<_, ReadError>>()?, ..Self::default() })
    }

    fn add(&mut self, key: &str, node: &Node) -> Result<(), ReadError> {
        let (value, attributes) = match node {
            Node::Array(array) => {
                self.attributes
                    .extend(array.units.clone().map(|units| (format!("{key}@units"), units.into())));
                (Some(array_value(array).map_err(|error| error.within(key))?), array.attributes.clone())
            }
            Node::Document(document) => (Some(document.value()), Object::new()),
            Node::Group(group) | Node::Records(group) => {
                for (name, member) in &group.members {
                    self.add(&if key.is_empty() { name.clone() } else { format!("{key}/{name}") }, member)?;
                }
                (group.geometry.as_ref().map(cells).transpose()?.flatten(), group.attributes.clone())
            }
            Node::Unreadable(cause) => return Err(cause.clone().within(key)),
            other => return Err(ReadError::new(format!("it was read as {}", other.kind()))),
        };
        self.values.extend(value.map(|value| (key.into(), value)));
        self.attributes.extend(attributes.into_iter().map(|(name, value)| (format!("{key}@{name}"), value)));
        Ok(())
    }
}

fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Value {
    Value::Array(items.into_iter().map(Into::into).collect())
}

/// Each is its kind and its corners, with -1 after each face of a polyhedron.
fn cells(geometry: &Geometry) -> Result<Option<Value>, ReadError> {
    let Geometry::Cells(_, load) = geometry else { return Ok(None) };
    let cells = load()?;
    let cell = |nth: usize| {
        let corners = cells.get(nth).unwrap_or_default().iter();
        let corners = corners.map(|&corner| if corner == FACE_END { -1 } else { i64::from(corner) });
        list([i64::from(cells.kinds[nth])].into_iter().chain(corners))
    };
    Ok(Some(list((0..cells.len()).map(cell))))
}

/// Its shape, and its values, with null for no data. A box that cuts across its chunks must read the same.
fn array_value(array: &Array) -> Result<Value, ReadError> {
    let whole = array.load()?;
    if !array.is_empty() {
        let inner = Region {
            start: array.shape.iter().map(|side| side / 3).collect(),
            count: array.shape.iter().map(|side| side.div_ceil(2)).collect(),
        };
        let [part, expected] = [
            basemint_compare::model::derived::read(array, &inner)?,
            whole.select(inner.runs(&array.shape)).unwrap_or_default(),
        ];
        assert_eq!(mismatch(&list(values(part)), &list(values(expected)), 0.0), None);
    }
    let meant = |stored: Value| match (Number::of(&stored), array.packing) {
        (Some(number), _)
            if array.fills.iter().any(|fill| mismatch(&(*fill).into(), &number.into(), 0.0).is_none()) =>
        {
            Value::Null
        }
        (Some(number), Some(packing)) => (number.to_f64() * packing.scale + packing.offset).into(),
        _ => stored,
    };
    Ok(list([list(array.shape.iter().copied()), list(values(whole).into_iter().map(meant))]))
}

/// The first place where they differ.
pub fn mismatch(ours: &Value, theirs: &Value, rtol: f64) -> Option<String> {
    let are_equal = match (ours, theirs) {
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => {
            let inner = |(nth, (ours, theirs))| Some(format!("[{nth}]{}", mismatch(ours, theirs, rtol)?));
            return ours.iter().zip(theirs).enumerate().find_map(inner);
        }
        _ if let Some(text) = theirs.get("#spelled").and_then(Value::as_str) => spells(text, ours),
        (Value::Object(ours), Value::Object(theirs))
            if named(ours).map(|(name, _)| name).eq(theirs.keys()) =>
        {
            let inner = |((name, ours), theirs)| Some(format!(".{name}{}", mismatch(ours, theirs, rtol)?));
            return named(ours).zip(theirs.values()).find_map(inner);
        }
        (Value::Float(ours), Value::Float(theirs)) => {
            ours == theirs
                || (ours.is_nan() && theirs.is_nan())
                || (ours - theirs).abs() <= rtol * theirs.abs()
        }
        (Value::Float(float), integer @ Value::Int(_)) | (integer @ Value::Int(_), Value::Float(float)) => {
            Number::Float(*float).to_i128().map(Number::Int) == Number::of(integer)
        }
        _ => ours == theirs,
    };
    (!are_equal).then(|| format!(": we read {:.200}, and they {:.200}", ours.to_string(), theirs.to_string()))
}

/// Without what we note of an XML element beside its contents.
fn named(members: &Object) -> impl Iterator<Item = (&String, &Value)> {
    members.iter().filter(|(name, _)| !["#order", "#doctype"].contains(&name.as_str()))
}

/// Whether `text` is these words and numbers, in this order, and nothing else.
fn spells(text: &str, pieces: &Value) -> bool {
    let text = Vec::from_iter(text.split_ascii_whitespace()).join(" ");
    let mut pieces = pieces.as_array().unwrap_or(std::slice::from_ref(pieces)).iter();
    let rest = pieces.try_fold(text.as_str(), |rest, piece| match piece {
        Value::String(words) => rest.trim_start().strip_prefix(words.as_str()),
        number => (1..=rest.len().min(40)).rev().find_map(|len| {
            let (start, after) = rest.split_at_checked(len)?;
            mismatch(&start.trim_start().parse::<f64>().ok()?.into(), &number.as_f64()?.into(), 0.0)
                .is_none()
                .then_some(after)
        }),
    });
    rest == Some("")
}
