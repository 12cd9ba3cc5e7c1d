//! A quick reading of plain floats, right to within [`ERROR`], which is enough to pass most of them.

use std::sync::LazyLock;

/// Bounds the relative error of an estimate, with room for the rounding of a few more operations.
pub const ERROR: f64 = 1e-14;

const MOST_DIGITS: usize = 32;
/// With so few digits, these powers keep clear of overflow and of subnormal numbers.
const LARGEST_POWER: i32 = 250;

static SHIFTS: [f64; 9] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8];
static POWERS_OF_TEN: LazyLock<Vec<f64>> =
    LazyLock::new(|| (-LARGEST_POWER..=LARGEST_POWER).map(|power| 10_f64.powf(power.into())).collect());

/// Reads a float such as `-1.25e-03` from the start of `text`, and gives its estimate and the rest. It is
/// that number only if the rest starts with a blank or a delimiter.
#[inline(always)]
pub fn estimate(text: &[u8]) -> Option<(f64, &[u8])> {
    // Signs are as good as random, so no branch may depend on one.
    let is_negative = *text.first()? == b'-';
    let (whole, rest) = small_integer(&text[usize::from(is_negative)..])?;
    let (mut mantissa, mut rest, mut decimals) = (f64::from(whole), rest.strip_prefix(b".")?, 0);
    let (mut count, mut value) = leading_digits(rest);
    // A constant step lets the processor load the next digits before it has counted these.
    while count == 8 && decimals < MOST_DIGITS {
        (mantissa, rest, decimals) = (mantissa * 1e8 + f64::from(value), &rest[8..], decimals + 8);
        (count, value) = leading_digits(rest);
    }
    (mantissa, rest) = (mantissa * SHIFTS[count] + f64::from(value), &rest[count..]);
    decimals += count;
    let mut power = -(decimals as i32);
    if let [b'e' | b'E' | b'd' | b'D', sign, after @ ..] = rest
        && sign.wrapping_sub(b'+') & !2 == 0
    {
        let exponent;
        (exponent, rest) = small_integer(after)?;
        // In ASCII the comma lies between the plus and the minus.
        power += exponent * (i32::from(b',') - i32::from(*sign));
    }
    let size = mantissa * POWERS_OF_TEN.get(usize::try_from(power + LARGEST_POWER).ok()?)?;
    let value = f64::from_bits(size.to_bits() | u64::from(is_negative) << 63);
    Some((value, rest))
}

/// The same for a float that has blanks before it, and a blank or nothing after it.
#[inline(always)]
pub fn between_blanks(text: &[u8]) -> Option<(f64, &[u8])> {
    estimate(text.trim_ascii_start()).filter(|(_, rest)| rest.first().is_none_or(u8::is_ascii_whitespace))
}

/// One to nine digits, and what follows them.
#[inline(always)]
fn small_integer(text: &[u8]) -> Option<(i32, &[u8])> {
    let (mut value, mut count) = (0, 0);
    while let Some(&digit @ b'0'..=b'9') = text.get(count).filter(|_| count < 9) {
        (value, count) = (value * 10 + i32::from(digit - b'0'), count + 1);
    }
    (count > 0).then(|| (value, &text[count..]))
}

/// How many of the first eight bytes are leading digits, and their value, with one byte in each lane of a word.
#[inline(always)]
fn leading_digits(text: &[u8]) -> (usize, u32) {
    const LANES: u64 = 0x0101_0101_0101_0101;
    let bytes = match text.first_chunk() {
        Some(eight) => u64::from_le_bytes(*eight),
        None => text.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte)),
    };
    let digits = bytes ^ (LANES * u64::from(b'0'));
    let above_nine = (digits.wrapping_add(LANES * (0x80 - 10)) | digits) & (LANES * 0x80);
    let count = above_nine.trailing_zeros() / 8;
    let ones = digits.unbounded_shl(64 - 8 * count);
    let twos = (ones * 10 + (ones >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (twos * 100 + (twos >> 16)) & 0x0000_ffff_0000_ffff;
    (count as usize, (fours.wrapping_mul(10_000) + (fours >> 32)) as u32)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::text::prose::Pieces;
    use crate::value::Number;

    #[test]
    fn reads_what_numpy_and_fortran_print() {
        for (text, value) in [("  -1.234567890123456789e-03 ", -1.234_567_890_123_457e-3), ("0.5D+02", 50.0)]
        {
            assert!((between_blanks(text.as_bytes()).unwrap().0 / value - 1.0).abs() < ERROR, "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn agrees_with_the_exact_reading(
            text in r" ?-?[0-9]{0,10}\.?[0-9]{0,45}([eEdD]?[-+,]?[0-9]{0,3})?[ ./:e]?[0-9]?",
        ) {
            if let Some((estimated, rest)) = between_blanks(text.as_bytes()) {
                let mut pieces = Pieces(text.as_bytes());
                let ([], Some(Number::Float(exact))) = pieces.advance() else { panic!("no float") };
                prop_assert!((estimated - exact).abs() <= exact.abs() * ERROR / 4.0);
                prop_assert_eq!(pieces.0, rest);
            }
        }
    }
}
