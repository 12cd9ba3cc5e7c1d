//! A run of an array's values, in their stored type.

use std::ops::Range;

use crate::json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementType {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// Each element is a [`Value::String`].
    Text,
    /// Each element is any [`Value`], such as a list of its own length.
    Ragged,
}

impl ElementType {
    pub fn name(self) -> &'static str {
        match self {
            Self::I8 => "int8",
            Self::U8 => "uint8",
            Self::I16 => "int16",
            Self::U16 => "uint16",
            Self::I32 => "int32",
            Self::U32 => "uint32",
            Self::I64 => "int64",
            Self::U64 => "uint64",
            Self::F32 => "float32",
            Self::F64 => "float64",
            Self::Text => "string",
            Self::Ragged => "ragged",
        }
    }

    /// Bytes per value, for the numeric types.
    pub fn size(self) -> Option<usize> {
        match self {
            Self::I8 | Self::U8 => Some(1),
            Self::I16 | Self::U16 => Some(2),
            Self::I32 | Self::U32 | Self::F32 => Some(4),
            Self::I64 | Self::U64 | Self::F64 => Some(8),
            Self::Text | Self::Ragged => None,
        }
    }

    pub fn is_integer(self) -> bool {
        self.size().is_some() && !self.is_float()
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Block {
    I8(Vec<i8>),
    U8(Vec<u8>),
    I16(Vec<i16>),
    U16(Vec<u16>),
    I32(Vec<i32>),
    U32(Vec<u32>),
    I64(Vec<i64>),
    U64(Vec<u64>),
    F32(Vec<f32>),
    F64(Vec<f64>),
    /// For [`ElementType::Text`] and [`ElementType::Ragged`].
    Values(Vec<Value>),
}

pub trait Numeric: num_traits::NumCast + Copy {}

impl<T: num_traits::NumCast + Copy> Numeric for T {}

/// Evaluates `$body` with the block's vector of numbers, whatever their type.
#[macro_export]
macro_rules! with_numbers {
    ($block:expr, $numbers:ident => $body:expr, $values:pat => $otherwise:expr) => {
        match $block {
            $crate::Block::I8($numbers) => $body,
            $crate::Block::U8($numbers) => $body,
            $crate::Block::I16($numbers) => $body,
            $crate::Block::U16($numbers) => $body,
            $crate::Block::I32($numbers) => $body,
            $crate::Block::U32($numbers) => $body,
            $crate::Block::I64($numbers) => $body,
            $crate::Block::U64($numbers) => $body,
            $crate::Block::F32($numbers) => $body,
            $crate::Block::F64($numbers) => $body,
            $crate::Block::Values($values) => $otherwise,
        }
    };
}

macro_rules! block_from {
    ($($variant:ident: $element:ty),+) => {$(
        impl From<Vec<$element>> for Block {
            fn from(values: Vec<$element>) -> Self {
                Self::$variant(values)
            }
        }
    )+};
}
block_from!(I8: i8, U8: u8, I16: i16, U16: u16, I32: i32, U32: u32, I64: i64, U64: u64);
block_from!(F32: f32, F64: f64, Values: Value);

impl Default for Block {
    fn default() -> Self {
        Self::Values(Vec::new())
    }
}

impl Block {
    fn empty(element: ElementType) -> Self {
        match element {
            ElementType::I8 => Self::I8(Vec::new()),
            ElementType::U8 => Self::U8(Vec::new()),
            ElementType::I16 => Self::I16(Vec::new()),
            ElementType::U16 => Self::U16(Vec::new()),
            ElementType::I32 => Self::I32(Vec::new()),
            ElementType::U32 => Self::U32(Vec::new()),
            ElementType::I64 => Self::I64(Vec::new()),
            ElementType::U64 => Self::U64(Vec::new()),
            ElementType::F32 => Self::F32(Vec::new()),
            ElementType::F64 => Self::F64(Vec::new()),
            ElementType::Text | ElementType::Ragged => Self::default(),
        }
    }

    pub fn len(&self) -> usize {
        with_numbers!(self, numbers => numbers.len(), values => values.len())
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn holds(&self, element: ElementType) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(&Self::empty(element))
    }

    /// Makes this `len` numbers of a type, and lends their bytes, all of which the caller must
    /// overwrite. A type that is not numeric has no bytes.
    pub fn bytes_mut(&mut self, element: ElementType, len: usize) -> &mut [u8] {
        if !self.holds(element) {
            *self = Self::empty(element);
        }
        with_numbers!(self, numbers => {
            numbers.resize(len, Default::default());
            bytemuck::cast_slice_mut(numbers)
        }, _ => &mut [])
    }

    /// Turns numbers that were stored in the given byte order into native ones.
    pub fn make_native(&mut self, big_endian: bool) {
        fn swap<T: bytemuck::Pod + num_traits::PrimInt>(bytes: &mut [u8]) {
            bytemuck::cast_slice_mut::<u8, T>(bytes).iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        if big_endian == cfg!(target_endian = "big") || self.is_empty() {
            return;
        }
        let len = self.len();
        let bytes: &mut [u8] =
            with_numbers!(self, numbers => bytemuck::cast_slice_mut(numbers), _ => &mut []);
        match bytes.len() / len {
            2 => swap::<u16>(bytes),
            4 => swap::<u32>(bytes),
            8 => swap::<u64>(bytes),
            _ => {}
        }
    }

    /// Its numbers as another type. None if that cannot hold one of them.
    pub fn cast<T: Numeric>(&self) -> Option<Vec<T>> {
        with_numbers!(self, numbers => {
            let mut cast = Vec::with_capacity(numbers.len());
            for number in numbers {
                cast.push(T::from(*number)?);
            }
            Some(cast)
        }, _ => None)
    }

    /// The same for a type that is chosen at run time.
    pub fn converted(&self, element: ElementType) -> Option<Self> {
        let mut block = Self::empty(element);
        with_numbers!(&mut block, numbers => *numbers = self.cast()?, _ => return None);
        Some(block)
    }

    /// Those of its numbers, in native order.
    pub fn bytes(&self) -> &[u8] {
        with_numbers!(self, numbers => bytemuck::cast_slice(numbers), _ => &[])
    }

    /// Both hold one type.
    #[must_use]
    pub fn followed_by(mut self, later: Self) -> Self {
        match (&mut self, later) {
            (Self::Values(own), Self::Values(later)) => own.extend(later),
            (own, later) => {
                with_numbers!(own, numbers => numbers.extend_from_slice(bytemuck::cast_slice(later.bytes())), _ => {});
            }
        }
        self
    }

    /// Changes the sign of each number that `picked` says true for, if its type has signs.
    pub(crate) fn negate(&mut self, picked: impl Iterator<Item = bool>) {
        fn each<T: Copy>(numbers: &mut [T], picked: impl Iterator<Item = bool>, negated: fn(T) -> T) {
            numbers
                .iter_mut()
                .zip(picked)
                .filter(|(_, is_picked)| *is_picked)
                .for_each(|(number, _)| *number = negated(*number));
        }
        match self {
            Self::I8(numbers) => each(numbers, picked, i8::saturating_neg),
            Self::I16(numbers) => each(numbers, picked, i16::saturating_neg),
            Self::I32(numbers) => each(numbers, picked, i32::saturating_neg),
            Self::I64(numbers) => each(numbers, picked, i64::saturating_neg),
            Self::F32(numbers) => each(numbers, picked, |number| -number),
            Self::F64(numbers) => each(numbers, picked, |number| -number),
            _ => {}
        }
    }

    /// The given ranges, joined. None if one lies outside the block.
    pub fn select(&self, ranges: impl Iterator<Item = Range<u64>>) -> Option<Self> {
        fn pick<T: Clone>(all: &[T], ranges: impl Iterator<Item = Range<u64>>) -> Option<Vec<T>> {
            let mut picked = Vec::new();
            for range in ranges {
                match all.get(range.start as usize..range.end as usize)? {
                    [only] => picked.push(only.clone()),
                    several => picked.extend_from_slice(several),
                }
            }
            Some(picked)
        }
        Some(with_numbers!(self, all => pick(all, ranges)?.into(), all => pick(all, ranges)?.into()))
    }
}
