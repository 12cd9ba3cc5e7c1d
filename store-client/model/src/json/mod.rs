//! JSON as Python reads and writes it: with NaN, infinities and integers of any size.

mod parse;
mod write;

use std::collections::BTreeMap;

use bincode::de::Decoder;
use bincode::enc::Encoder;
use bincode::error::{DecodeError, EncodeError};
pub use num_bigint::BigInt;
use num_traits::ToPrimitive;
pub use parse::{ParseError, check, parse};
use serde::{Serialize, Serializer};
pub use write::{Charset, float_text, write};

/// UTF-8 sorts by code point, as Python's strings do.
pub type Object = BTreeMap<String, Value>;

/// A JSON value. As for `f64`, a NaN does not equal itself under `==`.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Bool(bool),
    Int(BigInt),
    Float(f64),
    String(String),
    Array(Vec<Value>),
    Object(Object),
}

impl Value {
    /// A member of an object.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_object()?.get(key)
    }

    pub fn as_object(&self) -> Option<&Object> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    pub fn as_array(&self) -> Option<&[Value]> {
        if let Self::Array(items) = self { Some(items) } else { None }
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// An integer that fits. Neither `1.0` nor `true` is one.
    pub fn as_u64(&self) -> Option<u64> {
        if let Self::Int(integer) = self { integer.to_u64() } else { None }
    }

    /// Any number, as the nearest float.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Int(integer) => integer.to_f64(),
            Self::Float(float) => Some(*float),
            _ => None,
        }
    }

    /// The type's name, for messages.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Int(_) | Self::Float(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "list",
            Self::Object(_) => "object",
        }
    }

    /// Rounds every float within to `figures` significant figures. Integers are untouched.
    pub fn round(&mut self, figures: u32) {
        match self {
            Self::Float(float) => *float = round(*float, figures),
            Self::Array(items) => items.iter_mut().for_each(|item| item.round(figures)),
            Self::Object(members) => members.values_mut().for_each(|member| member.round(figures)),
            _ => {}
        }
    }
}

/// Python's `float(f"{value:.{figures}g}")`, except that a finite value never becomes infinite.
pub fn round(value: f64, figures: u32) -> f64 {
    let decimals = figures.clamp(1, 17) as usize - 1;
    format!("{value:.decimals$e}").parse().ok().filter(|rounded: &f64| rounded.is_finite()).unwrap_or(value)
}

macro_rules! value_from {
    ($variant:ident: $($source:ty),+) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}
value_from!(Bool: bool);
value_from!(Int: i8, u8, i16, u16, i32, u32, i64, u64, i128, usize);
value_from!(Float: f32, f64);
value_from!(String: &str, String);
value_from!(Array: Vec<Value>);
value_from!(Object: Object);

/// Strict JSON has no NaN or infinity, and few readers keep huge integers: those become strings.
/// As its canonical text, which keeps NaNs and integers of any size.
impl bincode::Encode for Value {
    fn encode<E: Encoder>(&self, encoder: &mut E) -> Result<(), EncodeError> {
        write(self, Charset::Utf8).encode(encoder)
    }
}

impl<Context> bincode::Decode<Context> for Value {
    fn decode<D: Decoder<Context = Context>>(decoder: &mut D) -> Result<Self, DecodeError> {
        parse(String::decode(decoder)?.as_bytes())
            .map_err(|error| DecodeError::OtherString(error.to_string()))
    }
}

bincode::impl_borrow_decode!(Value);

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(truth) => truth.serialize(serializer),
            Self::Int(integer) => match (integer.to_i64(), integer.to_u64()) {
                (Some(small), _) => small.serialize(serializer),
                (_, Some(large)) => large.serialize(serializer),
                _ => serializer.collect_str(integer),
            },
            Self::Float(float) if float.is_finite() => float.serialize(serializer),
            Self::Float(float) => float_text(*float).serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::Array(items) => items.serialize(serializer),
            Self::Object(members) => members.serialize(serializer),
        }
    }
}
