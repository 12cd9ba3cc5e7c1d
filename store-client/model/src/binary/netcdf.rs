//! What NetCDF-3 and NetCDF-4 share, so that the same data read alike from both.

use num_traits::ToPrimitive;

use crate::array::{Block, ElementType};
use crate::json::{Object, Value};
use crate::value::Number;
use crate::with_numbers;

pub fn values(block: Block) -> Vec<Value> {
    with_numbers!(block, numbers => numbers.into_iter().map(Value::from).collect(), values => values)
}

/// NetCDF-3 cannot tell a single value from a list of one, so no format does.
pub fn attribute_value(values: Vec<Value>) -> Value {
    <[Value; 1]>::try_from(values).map_or_else(Value::Array, |[only]| only)
}

/// What stands in unwritten places of a variable without `_FillValue`. Bytes use their whole range.
pub fn default_fill(element: ElementType, attributes: &Object) -> Option<Number> {
    let fill = match element {
        ElementType::I16 => Number::Int(-32767),
        ElementType::U16 => Number::Int(65535),
        ElementType::I32 => Number::Int(-2_147_483_647),
        ElementType::U32 => Number::Int(4_294_967_295),
        ElementType::I64 => Number::Int(-9_223_372_036_854_775_806),
        ElementType::U64 => Number::Int(18_446_744_073_709_551_614),
        ElementType::F32 | ElementType::F64 => Number::Float(9.969_209_968_386_869e36),
        _ => return None,
    };
    (!attributes.contains_key("_FillValue")).then_some(fill)
}

/// `_Unsigned = "true"` says that signed integers, and their fill values, stand for unsigned ones.
pub fn apply_unsigned(stored: ElementType, attributes: &mut Object) -> ElementType {
    let (unsigned, bits) = match stored {
        ElementType::I8 => (ElementType::U8, 8),
        ElementType::I16 => (ElementType::U16, 16),
        ElementType::I32 => (ElementType::U32, 32),
        ElementType::I64 => (ElementType::U64, 64),
        _ => return stored,
    };
    if !matches!(attributes.get("_Unsigned"), Some(Value::String(said)) if said.eq_ignore_ascii_case("true"))
    {
        return stored;
    }
    attributes.remove("_Unsigned");
    for name in ["_FillValue", "missing_value", "valid_min", "valid_max", "valid_range"] {
        if let Some(value) = attributes.get_mut(name) {
            wrap_negatives(value, bits);
        }
    }
    unsigned
}

fn wrap_negatives(value: &mut Value, bits: u32) {
    match value {
        Value::Int(integer) if integer.to_i128().is_some_and(|it| (-(1 << (bits - 1))..0).contains(&it)) => {
            *integer += 1_i128 << bits;
        }
        Value::Array(items) => items.iter_mut().for_each(|item| wrap_negatives(item, bits)),
        _ => {}
    }
}
