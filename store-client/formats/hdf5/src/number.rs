//! HDF5's integers and floats, whose width, precision and bit layout are the writer's choice.

use crate::cursor::Cursor;
use half::{bf16, f16};

use super::file::{damaged, unsupported};
use basemint_model::{Block, ElementType, ReadError};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub element: ElementType,
    pub big_endian: bool,
    pub bytes: usize,
    coding: Coding,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Coding {
    /// As `element` is in memory, but for the byte order.
    Plain,
    /// An integer in some of the bits.
    Bits {
        offset: u32,
        precision: u32,
        is_signed: bool,
    },
    Half,
    Brain,
    /// x87's 80 bits, or IEEE's 128, by the bits of their fractions. They are rounded to 64.
    Wide {
        fraction: u32,
    },
}

const BIG_ENDIAN: u32 = 1;

impl Number {
    pub const BYTE: Self =
        Self { element: ElementType::U8, big_endian: false, bytes: 1, coding: Coding::Plain };

    /// From the four bytes that describe an integer or a bit field.
    pub fn integer(flags: u32, bytes: u64, properties: &[u8], is_signed: bool) -> Result<Self, ReadError> {
        use ElementType::{I8, I16, I32, I64, U8, U16, U32, U64};
        let mut cursor = Cursor::new(properties);
        let (offset, precision) = (u32::from(cursor.read_u16_le()?), u32::from(cursor.read_u16_le()?));
        if bytes > 8 {
            return Err(unsupported(format_args!("an integer of {bytes} bytes")));
        }
        if precision == 0 || u64::from(offset + precision) > 8 * bytes {
            return Err(damaged("an integer has more bits than its size"));
        }
        let width = bytes.next_power_of_two();
        let element =
            if is_signed { [I8, I16, I32, I64] } else { [U8, U16, U32, U64] }[width.ilog2() as usize];
        let is_plain = u64::from(precision) == 8 * width;
        let coding = if is_plain { Coding::Plain } else { Coding::Bits { offset, precision, is_signed } };
        Ok(Self { element, big_endian: flags & BIG_ENDIAN != 0, bytes: bytes as usize, coding })
    }

    /// From the twelve bytes that describe a float.
    pub fn float(flags: u32, bytes: u64, properties: &[u8]) -> Result<Self, ReadError> {
        const PADDING_BITS: u32 = 0b1110;
        const IMPLIED_LEADING_ONE: u32 = 0x20;
        let is_ieee = |exponent: u8, mantissa: u8| {
            let [bias_low, bias_high] = ((1_u16 << (exponent - 1)) - 1).to_le_bytes();
            let bits = 1 + exponent + mantissa;
            8 * bytes == u64::from(bits)
                && flags & !(BIG_ENDIAN | PADDING_BITS) == u32::from(bits - 1) << 8 | IMPLIED_LEADING_ONE
                && properties == [0, 0, bits, 0, mantissa, exponent, 0, mantissa, bias_low, bias_high, 0, 0]
        };
        for (fraction, mantissa, bits) in [(63, 64, 80), (112, 112, 128)] {
            if (u64::from(bits) / 8..=16).contains(&bytes)
                && properties == [0, 0, bits, 0, mantissa, 15, 0, mantissa, 0xff, 0x3f, 0, 0]
            {
                let coding = Coding::Wide { fraction };
                return Ok(Self {
                    element: ElementType::F64,
                    big_endian: flags & BIG_ENDIAN != 0,
                    bytes: bytes as usize,
                    coding,
                });
            }
        }
        let known = [
            (8, 23, ElementType::F32, Coding::Plain),
            (11, 52, ElementType::F64, Coding::Plain),
            (5, 10, ElementType::F32, Coding::Half),
            (8, 7, ElementType::F32, Coding::Brain),
        ];
        let (.., element, coding) = known
            .into_iter()
            .find(|&(exponent, mantissa, ..)| is_ieee(exponent, mantissa))
            .ok_or_else(|| unsupported(format_args!("a float of {bytes} bytes in this layout")))?;
        Ok(Self { element, big_endian: flags & BIG_ENDIAN != 0, bytes: bytes as usize, coding })
    }

    pub fn is_plain(self) -> bool {
        self.coding == Coding::Plain
    }

    pub fn is_wide(self) -> bool {
        matches!(self.coding, Coding::Wide { .. })
    }

    /// Replaces `into` with the numbers in `stored`.
    pub fn decode(self, stored: &[u8], into: &mut Block) -> Result<(), ReadError> {
        let width = self.element.size().unwrap_or(1);
        let output = into.bytes_mut(self.element, stored.len() / self.bytes);
        for (number, output) in stored.chunks_exact(self.bytes).zip(output.chunks_exact_mut(width)) {
            output.copy_from_slice(&self.bits(number)?.to_le_bytes()[..width]);
        }
        into.make_native(false);
        Ok(())
    }

    /// The bits of one number as `element`.
    fn bits(self, stored: &[u8]) -> Result<u64, ReadError> {
        let append = |word: u128, &byte: &u8| word << 8 | u128::from(byte);
        let wide =
            if self.big_endian { stored.iter().fold(0, append) } else { stored.iter().rfold(0, append) };
        let word = wide as u64;
        Ok(match self.coding {
            Coding::Plain => word,
            Coding::Bits { offset, precision, is_signed } => {
                let (top, spare) = (word << (64 - offset - precision), 64 - precision);
                if is_signed { (top.cast_signed() >> spare).cast_unsigned() } else { top >> spare }
            }
            Coding::Half => f16::from_bits(word as u16).to_f32().to_bits().into(),
            Coding::Brain => bf16::from_bits(word as u16).to_f32().to_bits().into(),
            Coding::Wide { fraction } => narrowed(wide, fraction)?.to_bits(),
        })
    }
}

fn narrowed(bits: u128, fraction_bits: u32) -> Result<f64, ReadError> {
    const BIAS: i32 = 16383;
    // x87 stores the leading one.
    let top = (bits >> fraction_bits.max(64)) as u16;
    let (fraction, exponent) = (bits & ((1 << fraction_bits) - 1), i32::from(top & 0x7fff) - BIAS);
    let size = match exponent {
        16384 => {
            if fraction == 0 {
                f64::INFINITY
            } else {
                f64::NAN
            }
        }
        -16383 if fraction == 0 => 0.0,
        -1022..=1022 => {
            (fraction | 1 << fraction_bits) as f64 / 2_f64.powi(fraction_bits as i32) * 2_f64.powi(exponent)
        }
        // These lose nothing if they began as doubles.
        -1074..=1023
            if fraction.trailing_zeros() as i32 >= fraction_bits as i32 - (exponent + 1074).min(52) =>
        {
            (fraction | 1 << fraction_bits) as f64 / 2_f64.powi(fraction_bits as i32)
                * 2_f64.powi(exponent / 2)
                * 2_f64.powi(exponent - exponent / 2)
        }
        _ => return Err(unsupported("a long double beyond the range of a double")),
    };
    Ok(if top >> 15 == 1 { -size } else { size })
}
