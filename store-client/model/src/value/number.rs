//! A number, and numbers as Fortran, C and Python print them.

use num_traits::ToPrimitive;

use crate::json::Value;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    Int(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Int(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// None for a float with a fraction.
    pub fn to_i128(self) -> Option<i128> {
        match self {
            Self::Int(integer) => Some(integer),
            Self::Float(float) => float.to_i128().filter(|_| float.fract() == 0.0),
        }
    }

    /// None for any other value, and for an integer beyond 128 bits.
    pub fn of(value: &Value) -> Option<Self> {
        match value {
            Value::Int(integer) => integer.to_i128().map(Self::Int),
            Value::Float(float) => Some(Self::Float(*float)),
            _ => None,
        }
    }

    /// The numbers of an attribute that is one number, or a list of nothing else.
    pub(crate) fn all_in(value: &Value) -> Option<Vec<Self>> {
        value.as_array().unwrap_or(std::slice::from_ref(value)).iter().map(Self::of).collect()
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(integer) => integer.into(),
            Number::Float(float) => float.into(),
        }
    }
}

/// The number that `text` starts with, and its length. One that no `f64` or `i128` holds is no number,
/// so that it is compared as text and not as an infinity or a zero.
#[inline]
pub fn scan(text: &[u8]) -> Option<(Number, usize)> {
    let sign = usize::from(matches!(text.first()?, b'+' | b'-'));
    let whole_end = sign + digits(&text[sign..]);
    match text.get(whole_end) {
        Some(b'x' | b'X') if &text[sign..whole_end] == b"0" => return hexadecimal(text, whole_end + 1),
        Some(b'.') => {}
        _ if whole_end == sign => return named(text, sign),
        Some(b'e' | b'E') if exponent_length(&text[whole_end + 1..]) > 0 => {}
        _ if whole_end <= 18 => {
            let size =
                text[sign..whole_end].iter().fold(0, |size, digit| size * 10 + i64::from(digit - b'0'));
            return Some((Number::Int(if text[0] == b'-' { -size } else { size }.into()), whole_end));
        }
        _ => return Some((Number::Int(str::from_utf8(&text[..whole_end]).ok()?.parse().ok()?), whole_end)),
    }
    let (mut value, mut length) = fast_float2::parse_partial::<f64, _>(text).ok()?;
    let has_exponent = || text[..length].iter().any(|byte| byte | 0x20 == b'e');
    // The range `0.5-100` is not how Fortran prints a mantissa.
    let is_scaled = whole_end - sign <= 1 && length - whole_end > 3;
    if let Some(exponent) = fortran_exponent(&text[length..], is_scaled).filter(|_| !has_exponent()) {
        value =
            fast_float2::parse([&text[..length], b"e", &text[length..][exponent.clone()]].concat()).ok()?;
        length += exponent.end;
    }
    let mut mantissa = text[sign..length].iter().take_while(|byte| matches!(byte, b'0'..=b'9' | b'.'));
    let is_lost = value.is_infinite() || (value == 0.0 && mantissa.any(|byte| matches!(byte, b'1'..=b'9')));
    (!is_lost).then_some((Number::Float(value), length))
}

/// The number that is all of `text`.
pub fn parse(text: &[u8]) -> Option<Number> {
    scan(text).filter(|(_, length)| *length == text.len()).map(|(number, _)| number)
}

/// The unit of the last digit of a decimal number, whose mark is a point or a comma. A comma is taken for
/// a mark even where it groups digits, which only makes the unit smaller.
pub fn last_digit(text: &[u8]) -> Option<f64> {
    let text = str::from_utf8(text).ok()?.trim_start_matches(['+', '-', '\u{2212}']);
    let (mantissa, exponent) =
        text.split_at(text.find(['e', 'E', 'd', 'D', 'q', 'Q', '+', '-']).unwrap_or(text.len()));
    let power: i32 = if exponent.is_empty() {
        0
    } else {
        exponent.trim_start_matches(char::is_alphabetic).parse().ok()?
    };
    let decimals = mantissa.rsplit_once(['.', ',']).map_or(0, |(_, decimals)| decimals.len());
    format!("1e{}", i64::from(power) - decimals as i64).parse().ok().filter(|_| !text.contains(['x', 'X']))
}

/// The imaginary part that `text` starts with, such as `+2.5j` or ` - 2.5im`, and its length.
pub fn imaginary_part(text: &[u8]) -> Option<(f64, usize)> {
    let (&sign @ (b'+' | b'-'), rest) = text.trim_ascii_start().split_first()? else { return None };
    let rest = rest.trim_ascii_start();
    let (size, length) = scan(rest).filter(|_| !matches!(rest[0], b'+' | b'-'))?;
    let unit =
        rest[length..].iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
    let value = if sign == b'-' { -size.to_f64() } else { size.to_f64() };
    matches!(&rest[length..length + unit], b"j" | b"i" | b"im")
        .then_some((value, text.len() - rest.len() + length + unit))
}

/// The complex number that is all of `text`, such as `(1+2j)` or `2j`.
pub fn complex(text: &[u8]) -> Option<[f64; 2]> {
    let text = text.strip_prefix(b"(").and_then(|rest| rest.strip_suffix(b")")).unwrap_or(text);
    let (first, length) = scan(text).filter(|_| matches!(text.last(), Some(b'j' | b'i' | b'm')))?;
    match (&text[length..], imaginary_part(&text[length..])) {
        (b"j", _) => Some([0.0, first.to_f64()]),
        (rest, Some((imaginary, length))) if length == rest.len() => Some([first.to_f64(), imaginary]),
        _ => None,
    }
}

/// Whether a number may be an id, or what follows a decimal comma. Its value would then lose something:
/// `05` is not `5`, and `000E+05` is not `000E+06`.
#[inline]
pub fn has_telling_zeros(number: &[u8]) -> bool {
    matches!(number, [b'0', b'0'..=b'9' | b'e' | b'E', ..]) && !number.contains(&b'.') && number != b"0e0"
}

#[inline]
fn digits(text: &[u8]) -> usize {
    text.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

/// The length of a signed integer, or 0.
fn exponent_length(text: &[u8]) -> usize {
    let sign = usize::from(matches!(text.first(), Some(b'+' | b'-')));
    match digits(&text[sign..]) {
        0 => 0,
        count => sign + count,
    }
}

/// The signed digits of `D+05` or `Q-3`, or of `-101`: Fortran drops the letter to fit three digits.
#[inline]
fn fortran_exponent(rest: &[u8], is_scaled: bool) -> Option<std::ops::Range<usize>> {
    match rest {
        [b'd' | b'D' | b'q' | b'Q', after @ ..] => {
            Some(1..1 + exponent_length(after)).filter(|range| !range.is_empty())
        }
        [b'+' | b'-', b'1'..=b'3', b'0'..=b'9', b'0'..=b'9', after @ ..] if is_scaled => {
            after.first().is_none_or(|next| !next.is_ascii_alphanumeric() && *next != b'.').then_some(0..4)
        }
        _ => None,
    }
}

/// `NaN`, `-Infinity`, `inf`, and C's `nan(ind)`.
fn named(text: &[u8], sign: usize) -> Option<(Number, usize)> {
    let is_word = |byte: &&u8| byte.is_ascii_alphanumeric() || **byte == b'_';
    let word = &text[sign..sign + text[sign..].iter().take(9).take_while(is_word).count()];
    let end = sign + word.len();
    if word.eq_ignore_ascii_case(b"nan") {
        let payload = [&b"(ind)"[..], b"(snan)"].into_iter().find(|payload| text[end..].starts_with(payload));
        Some((Number::Float(f64::NAN), end + payload.map_or(0, <[u8]>::len)))
    } else if word.eq_ignore_ascii_case(b"inf") || word.eq_ignore_ascii_case(b"infinity") {
        Some((Number::Float(if text[0] == b'-' { f64::NEG_INFINITY } else { f64::INFINITY }), end))
    } else {
        None
    }
}

/// C's `%a` and Python's `float.hex`, such as `0x1.8p+1`. An address such as `0x7ffd` is no number.
fn hexadecimal(text: &[u8], start: usize) -> Option<(Number, usize)> {
    let length =
        text[start..].iter().take(32).take_while(|byte| byte.is_ascii_hexdigit() || **byte == b'.').count();
    let mantissa = str::from_utf8(&text[start..start + length]).ok()?;
    let [b'p' | b'P', rest @ ..] = &text[start + length..] else { return None };
    let exponent = &rest[..exponent_length(rest)];
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let bits = u128::from_str_radix(&format!("{whole}{fraction}"), 16).ok()?;
    let power = i32::from(str::from_utf8(exponent).ok()?.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    // In two steps, since the power alone may be out of range where the product is not.
    let size = bits as f64 * 2_f64.powi(power / 2) * 2_f64.powi(power - power / 2);
    let value = if text[0] == b'-' { -size } else { size };
    (size.is_finite() && (size > 0.0 || bits == 0))
        .then_some((Number::Float(value), start + length + 1 + exponent.len()))
}
