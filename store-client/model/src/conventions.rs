//! What the CF conventions say of attributes: which spellings mean the same.

use crate::json::Value;

/// Attributes that say when, where or by what a file was written.
const PROVENANCE: &[&str] = &[
    "_NCProperties",
    "CDI",
    "CDO",
    "created",
    "creation_date",
    "creation_time",
    "date_created",
    "date_issued",
    "date_metadata_modified",
    "date_modified",
    "history",
    "history_of_appended_files",
    "host",
    "hostname",
    "NCO",
    "tracking_id",
    "uuid",
];

/// In FITS: on the sky, and in time. In GeoTIFF: on a map.
const POSITIONS: [&str; 24] = [
    "CRVAL*",
    "TCRVL*",
    "RA",
    "RA_*",
    "DEC",
    "DEC_*",
    "OBSGEO-*",
    "BJD*",
    "HJD*",
    "JD",
    "JD-*",
    "JD_*",
    "JDREF*",
    "MJD*",
    "EXPSTART",
    "EXPMID",
    "EXPEND",
    "TIMEZERO",
    "TSTART*",
    "TSTOP*",
    "RESTFRQ",
    "RESTFREQ",
    "ModelTiepointTag",
    "ModelTransformationTag",
];

/// A number under one of these names is a result: `history` may as well hold residuals.
pub fn is_provenance(name: &str, value: &Value) -> bool {
    let items = value.as_array().unwrap_or(std::slice::from_ref(value));
    name == "nco_openmp_thread_number"
        || (PROVENANCE.contains(&name) && items.iter().all(|item| item.as_str().is_some()))
}

/// Whether an attribute says where on the sky, on a map or in time something lies, so that its size says
/// nothing of how far it may move.
pub fn is_position(name: &str) -> bool {
    is_listed(&POSITIONS, name)
}

/// An entry that ends in `*` stands for all names that start so.
pub fn is_listed(list: &[&str], name: &str) -> bool {
    list.iter().any(|entry| entry.strip_suffix('*').map_or(*entry == name, |start| name.starts_with(start)))
}

/// Whether two values of an attribute list the same variables, in whatever order.
pub fn list_the_same(name: &str, values: [&Value; 2]) -> bool {
    let words_each = match name {
        "coordinates" | "ancillary_variables" | "external_variables" => 1,
        "cell_measures" | "formula_terms" => 2,
        _ => return false,
    };
    let [baseline, new] = values.map(|value| {
        let words = Vec::from_iter(value.as_str()?.split_whitespace());
        let mut entries = Vec::from_iter(words.chunks(words_each).map(<[&str]>::to_vec));
        entries.sort_unstable();
        Some(entries)
    });
    baseline.is_some() && baseline == new
}

/// Whether the values count from an origin that someone chose, so that their size says nothing.
pub fn has_origin(units: &str) -> bool {
    units.split_whitespace().nth(1).is_some_and(|word| ["since", "as"].contains(&&*word.to_lowercase()))
}

fn has_word(name: &str, known: &[&str]) -> bool {
    let mut words = name.split(|character: char| !character.is_ascii_alphabetic());
    words.any(|word| known.iter().any(|known| word.eq_ignore_ascii_case(known)))
}

pub fn names_a_time(name: &str) -> bool {
    has_word(name, &["time", "times", "timestamp", "date", "datetime", "epoch", "jd", "mjd", "utc"])
}

/// Of a place in space, perhaps with its unit in brackets.
pub fn names_a_coordinate(name: &str) -> bool {
    let name = name.split(['(', '[']).next().unwrap_or(name).trim().to_lowercase();
    ["x", "y", "z", "r", "lat", "lon", "latitude", "longitude", "depth", "radius"].contains(&name.as_str())
}

/// Whether a dimension or a coordinate of this name follows a run's progress.
pub fn names_steps(name: &str) -> bool {
    let counters = ["step", "steps", "timestep", "iter", "iteration", "iterations", "cycle", "frame"];
    name == "t" || names_a_time(name) || has_word(name, &counters)
}

pub fn same_units(baseline: Option<&str>, new: Option<&str>) -> bool {
    let [from, to] = [baseline, new].map(|units| time_units(units?));
    baseline == new || (from.is_some() && from == to)
}

/// `days since 2000-1-1` as its step, its moment from the year down, and its zone in minutes.
fn time_units(units: &str) -> Option<(&'static str, [f64; 6], f64)> {
    let units = units.trim().to_lowercase();
    let (step, origin) = units.split_once(" since ")?;
    let step = match step.trim() {
        "days" | "day" | "d" => "day",
        "hours" | "hour" | "hrs" | "hr" | "h" => "hour",
        "minutes" | "minute" | "mins" | "min" => "minute",
        "seconds" | "second" | "secs" | "sec" | "s" => "second",
        other => ["year", "month", "millisecond", "microsecond", "nanosecond"]
            .into_iter()
            .find(|known| other.strip_suffix('s').unwrap_or(other) == *known)?,
    };
    let origin = origin.trim();
    let origin = ["utc", "gmt", "z"].iter().find_map(|zone| origin.strip_suffix(zone)).unwrap_or(origin);
    let (date, rest) = origin.split_once([' ', 't']).unwrap_or((origin, ""));
    let rest = rest.trim();
    let (time, zone) = rest.split_at(rest.find(['+', '-', ' ']).unwrap_or(rest.len()));
    let numbers = |text: &str, mark: char| -> Option<Vec<f64>> {
        let is_plain = |part: &&str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
        text.split_terminator(mark).map(|part| Some(part).filter(is_plain)?.parse().ok()).collect()
    };
    let mut moment = [0.0; 6];
    let (date, time) = (numbers(date, '-')?, numbers(time, ':')?);
    moment[..3].copy_from_slice(&<[f64; 3]>::try_from(date).ok()?);
    moment.get_mut(3..3 + time.len())?.copy_from_slice(&time);
    let (sign, digits) = (if zone.contains('-') { -1.0 } else { 1.0 }, zone.trim_matches([' ', '+', '-']));
    let minutes = match numbers(digits, ':')?[..] {
        [] => 0.0,
        [packed] if digits.len() > 2 => (packed / 100.0).floor() * 60.0 + packed % 100.0,
        [hours] => hours * 60.0,
        [hours, minutes] => hours * 60.0 + minutes,
        _ => return None,
    };
    Some((step, moment, sign * minutes))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_spelling_of_a_time_origin_is_the_same() {
        for (units, is_same) in [
            ("days since 2000-1-1", true),
            ("day since 2000-01-01T00:00:00Z", true),
            ("days since 2000-01-01 0:0:0.0 +00:00", true),
            ("days since 2000-01-01 00:00 UTC", true),
            ("days since 2000-01-01 00:00:00 -6", false),
            ("days since 2000-01-01 12:00", false),
            ("days since 2000-01-02", false),
            ("days since -2000-01-01", false),
            ("hours since 2000-01-01", false),
            ("days since the start", false),
        ] {
            assert_eq!(same_units(Some("days since 2000-01-01"), Some(units)), is_same, "{units}");
        }
    }
}
