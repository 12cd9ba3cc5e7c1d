//! Standard errors that are printed with their values.

use super::prose::is_letter;
use crate::value::{Cell, number};

/// A value with its error, and the length of the text that follows the value's own digits.
pub struct Measurement {
    pub value: f64,
    pub error: f64,
    pub length: usize,
}

/// Reads what follows a number: `+/- 0.03`, `± 3%`, `(3)`, `(1.2)`, `(3)e-5`, or `± 0.03)e-5`.
pub fn after(cell: Cell, text: &[u8]) -> Option<Measurement> {
    let value = cell.number()?.to_f64();
    let (error, rest) = after_sign(value, text).or_else(|| in_brackets(cell, text))?;
    let (scale, rest) = shared_power(rest).unwrap_or((1.0, rest));
    Some(Measurement { value: value * scale, error: error * scale, length: text.len() - rest.len() })
}

/// Reads the start of a string, and gives the rest, such as a unit.
pub fn parse(text: &[u8]) -> Option<(Measurement, &[u8])> {
    let text = text.trim_ascii();
    let text = text.strip_prefix(b"(").unwrap_or(text);
    let (number, length) = number::scan(text)?;
    let found = after(Cell::printed(number, &text[..length]), &text[length..])?;
    let rest = &text[length + found.length..];
    Some((found, rest.strip_prefix(b")").unwrap_or(rest)))
}

fn after_sign(value: f64, text: &[u8]) -> Option<(f64, &[u8])> {
    const SIGNS: [&[u8]; 4] = [b"+/-", b"+-", "±".as_bytes(), b"\xb1"];
    let rest = SIGNS.iter().find_map(|sign| text.trim_ascii_start().strip_prefix(*sign))?.trim_ascii_start();
    let (error, length) = number::scan(rest)?;
    let (error, rest) = (error.to_f64(), &rest[length..]);
    if let Some(rest) = rest.trim_ascii_start().strip_prefix(b"%") {
        return Some((error / 100.0 * value.abs(), rest));
    }
    let unit = rest.trim_ascii_start();
    let unit = unit.strip_prefix(b"(").unwrap_or(unit);
    let unit = unit.split(|byte| !is_letter(byte)).next().unwrap_or_default().to_ascii_lowercase();
    let share = match &unit[..] {
        // That is a complex number.
        b"j" | b"i" | b"im" if !rest.starts_with(b" ") => return None,
        b"percent" | b"pct" => 1e-2,
        b"permil" | b"permille" | b"\xe2\x80\xb0" => 1e-3,
        b"pcm" => 1e-5,
        b"ppm" => 1e-6,
        b"ppb" => 1e-9,
        b"rel" | b"relative" => 1.0,
        _ => f64::INFINITY,
    };
    // It may be the unit of both, or make the error a share. The stricter reading holds.
    Some((error * (share * value.abs()).min(1.0), rest))
}

/// The rest starts at the closing bracket.
fn in_brackets<'t>(cell: Cell, text: &'t [u8]) -> Option<(f64, &'t [u8])> {
    let inside = text.strip_prefix(b"(")?;
    let (digits, rest) = inside.split_at(inside.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b'.'))?);
    let unit = match (digits.contains(&b'.'), cell.digits().iter().any(u8::is_ascii_alphabetic)) {
        (false, _) => cell.last_digit()?,
        (true, false) => 1.0,
        (true, true) => return None,
    };
    rest.starts_with(b")").then_some((number::parse(digits)?.to_f64() * unit, rest))
}

/// The exponent after a closing bracket, which holds for both numbers.
fn shared_power(text: &[u8]) -> Option<(f64, &[u8])> {
    let [b')', b'e' | b'E' | b'd' | b'D', rest @ ..] = text else { return None };
    let sign = usize::from(matches!(rest.first()?, b'+' | b'-'));
    let (power, rest) =
        rest.split_at(sign + rest[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
    let scale = number::parse(&[b"1e", power].concat())?.to_f64();
    Some((scale, rest))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json::round;

    #[test]
    fn spellings() {
        for (text, want) in [
            ("1.0042 +/- 0.0003", Some([1.0042, 3e-4])),
            ("1.0042+/-0.0003", Some([1.0042, 3e-4])),
            ("-1.0042 +- 3.0E-04", Some([-1.0042, 3e-4])),
            ("1.0042±0.0003", Some([1.0042, 3e-4])),
            ("-2.0 ± 5 %", Some([-2.0, 0.1])),
            ("1.0042(3)", Some([1.0042, 3e-4])),
            ("1.00420(05)", Some([1.0042, 5e-5])),
            ("1234(56)", Some([1234.0, 56.0])),
            ("12.3(1.2)", Some([12.3, 1.2])),
            ("6.674(15)e-11", Some([6.674e-11, 1.5e-13])),
            ("6.674e-11(15)", Some([6.674e-11, 1.5e-13])),
            ("(1.5 +/- 0.2)e+3", Some([1500.0, 200.0])),
            ("1.0042 (3)", None),
            ("1.0042(3, 4)", None),
            ("1.0042 - 3", None),
            ("1.0042 +/- n/a", None),
            ("1.0042 +/- 0.0003 eV", Some([1.0042, 3e-4])),
            ("0.0 +/- 0.5 eV", Some([0.0, 0.5])),
            ("2.0e-9 +- 1.5 percent", Some([2e-9, 3e-11])),
            ("0.01 +/- 5 ppm", Some([0.01, 5e-8])),
            ("1.0+-2.0j", None),
        ] {
            let found =
                parse(text.as_bytes()).map(|(found, _)| [found.value, found.error].map(|one| round(one, 12)));
            assert_eq!(found, want, "{text}");
        }
    }
}
