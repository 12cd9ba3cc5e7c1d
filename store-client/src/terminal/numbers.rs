//! Numbers, as short as a reader can take in.

use basemint_compare::json::{float_text, round};

/// To `figures` significant figures, with an exponent where that is shorter to read.
pub fn brief(value: f64, figures: u32) -> String {
    let value = round(value, figures);
    match value.abs() {
        0.0 => "0".into(),
        size if !size.is_finite() => float_text(value),
        size if (1e-3..1e7).contains(&size) => value.to_string(),
        _ => format!("{value:e}"),
    }
}

pub fn signed(value: f64) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, brief(value, 3))
}

/// A relative difference: in percent, unless it is of a tolerance's size.
pub fn share(relative: f64) -> String {
    if relative.is_finite() && relative.abs() >= 1e-4 {
        format!("{}%", brief(relative * 100.0, 3))
    } else {
        brief(relative, 2)
    }
}

/// Enough figures, and at least `least`, to show steps of `step` in numbers of about `size`.
pub fn figures_for(size: f64, step: f64, least: u32) -> u32 {
    let needed = size.abs().log10().floor() - step.abs().log10().floor() + 2.0;
    if needed.is_finite() { needed.clamp(least.into(), 17.0) as u32 } else { least }
}

/// Two numbers, with enough figures to tell them apart.
pub fn apart(pair: [f64; 2], least: u32) -> [String; 2] {
    let figures = figures_for(pair[0].abs().max(pair[1].abs()), pair[1] - pair[0], least);
    pair.map(|value| brief(value, figures))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn close_numbers_stay_apart() {
        assert_eq!(apart([290.123_456_789, 290.123_456_989], 4), ["290.12345679", "290.12345699"]);
        assert_eq!(apart([1.0, 1.0 + f64::EPSILON], 4), ["1", "1.0000000000000002"]);
        assert_eq!(apart([2e-13, 4.000_001e-13], 4), ["2e-13", "4e-13"]);
        assert_eq!(apart([f64::NAN, -0.0], 4), ["NaN", "0"]);
        assert_eq!([0.081, 3.21e-6, f64::INFINITY].map(share), ["8.1%", "3.2e-6", "Infinity"]);
    }
}
