//! What the fuzz targets share.

mod arrays;

pub use arrays::{exercise_arrays, exercise_source};
use basemint_compare::summary::{compare_summaries, summarise};
use basemint_compare::{FileReport, Input, Rounding, Rules, compare};

/// Compares two versions of a file, and their summaries. Besides panics, it finds a file that passes
/// while its summary fails.
pub fn exercise(name: &str, baseline: &[u8], new: &[u8], rules: &Rules) -> FileReport {
    let report = compare(name, Input::Bytes(baseline), Input::Bytes(new), rules, Rounding::None);
    report.findings.iter().for_each(|finding| drop(finding.to_string()));
    let [old, fresh] = [baseline, new].map(|bytes| summarise([(name, Input::Bytes(bytes))], rules, 7).value);
    let summarised = compare_summaries(&old, &fresh, rules, |_| false).expect("both are summaries");
    if report.status.passes() {
        assert!(summarised.iter().all(|file| file.findings.is_empty()), "{summarised:?}");
    }
    report
}

/// Sets a file against a copy with one byte changed. The last three bytes of `data` say where and how.
pub fn exercise_with_edit(name: &str, data: &[u8], rules: &Rules) {
    let Some((file, &[low, high, byte])) = data.split_last_chunk() else { return };
    let mut edited = file.to_vec();
    if let Some(place) = usize::from(u16::from_le_bytes([low, high])).checked_rem(file.len()) {
        edited[place] = byte;
    }
    exercise(name, file, &edited, rules);
}

/// What precedes the first `mark`, and what follows it.
pub fn split(data: &[u8], mark: u8) -> (&[u8], &[u8]) {
    let mut parts = data.splitn(2, |byte| *byte == mark);
    (parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
}
