//! Numbers as people read them. In binary, `0.13 - 0.12` is a little more than `0.01`.

use basemint_model::Cell;
use basemint_model::json::round;

/// The most that rounding to binary adds to a distance, as a share of the numbers.
pub(super) const ROUNDING: f64 = 4.0 * f64::EPSILON;

/// Whether the two are no more than `atol` apart in decimal, where each has few enough digits to be exact.
pub(super) fn are_within(baseline: f64, new: f64, atol: f64) -> Option<bool> {
    let [baseline, new, atol] = [decimal(baseline)?, decimal(new)?, decimal(atol)?];
    let least = baseline.1.min(new.1).min(atol.1);
    let scaled =
        |(digits, power): (i128, i32)| digits.checked_mul(10_i128.checked_pow(power.abs_diff(least))?);
    Some(scaled(baseline)?.checked_sub(scaled(new)?)?.checked_abs()? <= scaled(atol)?)
}

/// Whether only the rounding to binary may have put a pair beyond `atol`.
#[inline(always)]
pub(super) fn is_close_call(distance: f64, size: f64, atol: f64) -> bool {
    (atol > 0.0) & (distance <= atol + ROUNDING * size)
}

/// That many units of the last digit of the more finely printed number. It is 0 where their digits are unknown.
#[inline]
pub(super) fn last_digits(cells: [Cell; 2], count: f64) -> f64 {
    if count == 0.0 {
        return 0.0;
    }
    cells[0]
        .last_digit()
        .zip(cells[1].last_digit())
        .map_or(0.0, |(old, fresh)| round(count * old.min(fresh), 14))
}

/// Its digits and their power of ten.
fn decimal(value: f64) -> Option<(i128, i32)> {
    let text = format!("{value:e}");
    let (mantissa, power) = text.split_once('e')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits =
        format!("{whole}{fraction}").parse().ok().filter(|_| fraction.len() < f64::DIGITS as usize)?;
    Some((digits, power.parse::<i32>().ok()? - fraction.len() as i32))
}
