//! Arrow's arrays as blocks. All integers become 64 bits wide, which leaves room for a mark for null.

use arrow_array::cast::AsArray;
use arrow_array::{Array as ArrowArray, OffsetSizeTrait};
use arrow_schema::{DataType, TimeUnit};
use num_traits::{AsPrimitive, ToPrimitive};

use basemint_model::binary::{characters, netcdf};
use basemint_model::binary::{damaged, unsupported};
use basemint_model::json::{Object, Value};
use basemint_model::{Array, Block, ElementType, Number, ReadError};

/// Numbers that no one has a use for. A column that holds one is refused.
const NULL_I64: i64 = i64::MIN + 0x05ee_d5ee;
const NULL_U64: u64 = u64::MAX - 0x05ee_d5ee;
const NULL_F32: f32 = -3.141_527e38;
const NULL_F64: f64 = -1.414_213_579_135e308;

pub(super) struct Kind {
    pub element: ElementType,
    name: Option<&'static str>,
    units: Option<String>,
}

impl Kind {
    pub fn of(data_type: &DataType) -> Result<Self, ReadError> {
        use DataType as Arrow;
        use ElementType::{F32, F64, I64, Ragged, Text, U64};
        let unit = |unit: &TimeUnit| match unit {
            TimeUnit::Second => "s",
            TimeUnit::Millisecond => "ms",
            TimeUnit::Microsecond => "us",
            TimeUnit::Nanosecond => "ns",
        };
        let units = match data_type {
            Arrow::Timestamp(own, zone) => Some(format!(
                "datetime64[{}]{}",
                unit(own),
                zone.as_ref().map(|zone| format!(" {zone}")).unwrap_or_default()
            )),
            Arrow::Date32 => Some("datetime64[D]".into()),
            Arrow::Date64 => Some("datetime64[ms]".into()),
            Arrow::Time32(own) | Arrow::Time64(own) => Some(format!("time[{}]", unit(own))),
            Arrow::Duration(own) => Some(format!("timedelta64[{}]", unit(own))),
            _ => None,
        };
        let (element, name) = match data_type {
            Arrow::Dictionary(_, values) => return Self::of(values),
            Arrow::Boolean => (I64, Some("bool")),
            Arrow::Int8 => (I64, Some("int8")),
            Arrow::Int16 => (I64, Some("int16")),
            Arrow::Int32 => (I64, Some("int32")),
            Arrow::UInt8 => (I64, Some("uint8")),
            Arrow::UInt16 => (I64, Some("uint16")),
            Arrow::UInt32 => (I64, Some("uint32")),
            Arrow::UInt64 => (U64, None),
            Arrow::Float16 => (F32, Some("float16")),
            Arrow::Float32 => (F32, None),
            Arrow::Float64 => (F64, None),
            _ if *data_type == Arrow::Int64 || units.is_some() => (I64, None),
            Arrow::Decimal32(..) | Arrow::Decimal64(..) | Arrow::Decimal128(..) => (Ragged, Some("decimal")),
            Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View | Arrow::Null => (Text, None),
            Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView | Arrow::FixedSizeBinary(_) => {
                (Text, None)
            }
            Arrow::List(_)
            | Arrow::LargeList(_)
            | Arrow::FixedSizeList(..)
            | Arrow::Struct(_)
            | Arrow::Map(..) => (Ragged, None),
            other => return Err(unsupported(format_args!("a column of type {other}"))),
        };
        Ok(Self { element, name, units })
    }

    pub fn spelled(&self) -> String {
        Vec::from_iter([self.name.unwrap_or(self.element.name())].into_iter().chain(self.units.as_deref()))
            .join(" in ")
    }

    pub fn describe(self, array: Array) -> Array {
        let fill = match self.element {
            ElementType::I64 => Some(Number::Int(NULL_I64.into())),
            ElementType::U64 => Some(Number::Int(NULL_U64.into())),
            ElementType::F32 => Some(Number::Float(NULL_F32.into())),
            ElementType::F64 => Some(Number::Float(NULL_F64)),
            _ => None,
        };
        let value_bytes = (self.element == ElementType::Ragged).then_some(1024);
        Array { fills: Vec::from_iter(fill), stored_as: self.name, units: self.units, value_bytes, ..array }
    }
}

/// `numbers` are the array's, whatever stands at its nulls.
fn marked<T: Copy + PartialEq>(
    array: &dyn ArrowArray,
    mut numbers: Vec<T>,
    null: T,
) -> Result<Block, ReadError>
where
    Block: From<Vec<T>>,
{
    let marks = numbers.iter().filter(|number| **number == null).count();
    if marks > 0 && (0..numbers.len()).any(|row| numbers[row] == null && array.is_valid(row)) {
        return Err(ReadError::new(
            "it holds the number that stands for null here; set `format = \"bytes\"`",
        ));
    }
    if let Some(nulls) = array.nulls() {
        numbers
            .iter_mut()
            .zip(nulls)
            .filter(|(_, is_valid)| !is_valid)
            .for_each(|(number, _)| *number = null);
    }
    Ok(numbers.into())
}

pub(super) fn block(array: &dyn ArrowArray) -> Result<Block, ReadError> {
    use DataType as Arrow;
    let (data, len) = (array.to_data(), array.len());
    macro_rules! stored {
        ($stored:ty, $null:expr) => {
            marked(array, data.buffer::<$stored>(0)[..len].iter().map(|number| number.as_()).collect(), $null)
        };
    }
    match array.data_type() {
        Arrow::Boolean => {
            marked(array, array.as_boolean().values().iter().map(i64::from).collect(), NULL_I64)
        }
        Arrow::Int8 => stored!(i8, NULL_I64),
        Arrow::Int16 => stored!(i16, NULL_I64),
        Arrow::Int32 | Arrow::Date32 | Arrow::Time32(_) => stored!(i32, NULL_I64),
        Arrow::Int64 | Arrow::Date64 | Arrow::Time64(_) | Arrow::Timestamp(..) | Arrow::Duration(_) => {
            stored!(i64, NULL_I64)
        }
        Arrow::UInt8 => stored!(u8, NULL_I64),
        Arrow::UInt16 => stored!(u16, NULL_I64),
        Arrow::UInt32 => stored!(u32, NULL_I64),
        Arrow::UInt64 => stored!(u64, NULL_U64),
        Arrow::Float16 => marked(
            array,
            data.buffer::<half::f16>(0)[..len].iter().map(|half| f32::from(*half)).collect(),
            NULL_F32,
        ),
        Arrow::Float32 => stored!(f32, NULL_F32),
        Arrow::Float64 => stored!(f64, NULL_F64),
        Arrow::Dictionary(_, kind) => {
            // One more entry stands for null.
            let dictionary = array.as_any_dictionary();
            let entries =
                block(dictionary.values())?.followed_by(block(&arrow_array::new_null_array(kind, 1))?);
            let null = entries.len() as u64 - 1;
            let keys = if null == 0 { vec![0; len] } else { dictionary.normalized_keys() };
            let places = keys
                .into_iter()
                .enumerate()
                .map(|(row, key)| if array.is_null(row) { null } else { key as u64 });
            entries
                .select(places.map(|place| place..place + 1))
                .ok_or_else(|| damaged("a key is not in its dictionary"))
        }
        _ => others(array).map(Block::Values),
    }
}

/// Of any type, with null for null.
fn values(array: &dyn ArrowArray) -> Result<Vec<Value>, ReadError> {
    let (mut values, nulls) = (netcdf::values(block(array)?), array.logical_nulls());
    values
        .iter_mut()
        .zip(nulls.iter().flatten())
        .filter(|(_, is_valid)| !is_valid)
        .for_each(|(value, _)| *value = Value::Null);
    Ok(values)
}

fn others(array: &dyn ArrowArray) -> Result<Vec<Value>, ReadError> {
    use DataType as Arrow;
    fn texts<'a>(cells: impl Iterator<Item = Option<&'a str>>) -> Vec<Value> {
        cells.map(|cell| cell.map_or(Value::Null, Value::from)).collect()
    }
    fn escaped<'a>(cells: impl Iterator<Item = Option<&'a [u8]>>) -> Vec<Value> {
        cells.map(|cell| cell.map_or(Value::Null, |bytes| characters::text(bytes).into())).collect()
    }
    fn lists<O: OffsetSizeTrait>(items: &dyn ArrowArray, offsets: &[O]) -> Result<Vec<Value>, ReadError> {
        let (first, last) = (offsets[0].as_usize(), offsets[offsets.len() - 1].as_usize());
        let mut items = values(&items.slice(first, last - first))?.into_iter();
        Ok(offsets
            .windows(2)
            .map(|ends| Value::Array(items.by_ref().take((ends[1] - ends[0]).as_usize()).collect()))
            .collect())
    }
    let (data, len) = (array.to_data(), array.len());
    let decimals =
        |digits: Vec<i128>, scale: i8| digits.into_iter().map(|digits| decimal(digits, scale)).collect();
    let mut all = match array.data_type() {
        Arrow::Null => vec![Value::Null; len],
        Arrow::Utf8 => texts(array.as_string::<i32>().iter()),
        Arrow::LargeUtf8 => texts(array.as_string::<i64>().iter()),
        Arrow::Utf8View => texts(array.as_string_view().iter()),
        Arrow::Binary => escaped(array.as_binary::<i32>().iter()),
        Arrow::LargeBinary => escaped(array.as_binary::<i64>().iter()),
        Arrow::BinaryView => escaped(array.as_binary_view().iter()),
        Arrow::FixedSizeBinary(_) => escaped(array.as_fixed_size_binary().iter()),
        Arrow::Decimal32(_, scale) => {
            decimals(data.buffer::<i32>(0)[..len].iter().map(|digits| i128::from(*digits)).collect(), *scale)
        }
        Arrow::Decimal64(_, scale) => {
            decimals(data.buffer::<i64>(0)[..len].iter().map(|digits| i128::from(*digits)).collect(), *scale)
        }
        Arrow::Decimal128(_, scale) => decimals(data.buffer::<i128>(0)[..len].to_vec(), *scale),
        Arrow::List(_) => lists(array.as_list::<i32>().values(), array.as_list::<i32>().value_offsets())?,
        Arrow::LargeList(_) => {
            lists(array.as_list::<i64>().values(), array.as_list::<i64>().value_offsets())?
        }
        Arrow::FixedSizeList(_, width) => lists(
            array.as_fixed_size_list().values(),
            &Vec::from_iter((0..=len as i64).map(|row| row * i64::from(*width))),
        )?,
        Arrow::Map(..) => {
            let (mut maps, key) = (
                lists(array.as_map().entries(), array.as_map().value_offsets())?,
                array.as_map().entries().column_names()[0],
            );
            for map in &mut maps {
                if let Value::Array(entries) = map {
                    entries.sort_by_cached_key(|entry| entry.get(key).map(Value::to_string));
                }
            }
            maps
        }
        Arrow::Struct(fields) => {
            let mut objects = vec![Object::new(); len];
            for (field, column) in fields.iter().zip(array.as_struct().columns()) {
                for (object, value) in objects.iter_mut().zip(values(column)?) {
                    basemint_model::binary::insert_new(object, field.name().clone(), value)?;
                }
            }
            objects.into_iter().map(Value::from).collect()
        }
        other => return Err(unsupported(format_args!("a value of type {other}"))),
    };
    all.iter_mut()
        .enumerate()
        .filter(|(row, _)| array.is_null(*row))
        .for_each(|(_, value)| *value = Value::Null);
    Ok(all)
}

/// One with more digits than a float holds is text, so that none is lost.
fn decimal(digits: i128, scale: i8) -> Value {
    let float = format!("{digits}e{}", -i32::from(scale)).parse().unwrap_or(f64::NAN);
    match digits.unsigned_abs().to_u64().filter(|size| *size < 10_u64.pow(15)) {
        _ if scale == 0 => digits.into(),
        Some(_) => float.into(),
        None => format!("{digits}e{}", -i32::from(scale)).into(),
    }
}
