//! A finding, cut into the cells of a table.

use basemint_compare::json::Value;
use basemint_compare::{Change, Datum, Difference, FileReport, Finding, Sample, Status, ValueDifferences};

use crate::terminal::numbers::{apart, brief, share, signed};

#[derive(Default)]
pub struct FindingRow {
    pub key: String,
    /// Says it all, where there are no two values to show. The cells below are then empty, but for `relative`.
    pub sentence: String,
    /// As in "3 of 40".
    pub differing: String,
    pub at: String,
    pub baseline: String,
    pub new: String,
    pub difference: String,
    /// Its change, as a share of its quantity's scale or in a word.
    pub relative: String,
    /// The tolerance, and the extremes that the cells do not show.
    pub notes: Vec<String>,
}

impl FindingRow {
    /// A row for each finding, or one for a file that has none because it could not be compared.
    pub fn all(file: &FileReport) -> impl Iterator<Item = Self> {
        let whole = match file.status {
            Status::Missing => Some("only the baseline has this file".to_owned()),
            Status::Extra => Some("the baseline has no such file".to_owned()),
            Status::Unreadable | Status::NotCompared => {
                Some(format!("{}: {}", file.status, file.cause.as_deref().unwrap_or_default()))
            }
            _ => None,
        };
        whole
            .map(|sentence| Self { sentence, ..Self::default() })
            .into_iter()
            .chain(file.findings.iter().map(Self::of))
    }

    fn of(finding: &Finding) -> Self {
        let row = match &finding.difference {
            Difference::Values(values) => Self::of_values(values, finding.change),
            _ => None,
        };
        let mut row = row.unwrap_or_else(|| Self { sentence: finding.sentence(), ..Self::default() });
        let suggestion = finding.suggestion.as_ref();
        row.notes.extend(
            suggestion.map(|it| format!("{}: {}", it.condition, it.rule.trim_end().replace('\n', " "))),
        );
        Self { key: finding.label(), relative: finding.change.to_string(), ..row }
    }

    fn of_values(values: &ValueDifferences, change: Change) -> Option<Self> {
        let absolute = values.largest_absolute.as_ref();
        let sample = values.telling(change)?;
        let [baseline, new] = spelled(sample);
        let differing = format!("{} of {}", values.differing, values.total);
        let mut row = Self { differing, at: sample.place(), baseline, new, ..Self::default() };
        row.notes.extend(row.at.starts_with('[').then(|| "places are indices, from 0".into()));
        let Some((absolute, relative)) = absolute.zip(values.largest_relative.as_ref()) else {
            return Some(row);
        };
        row.notes.push(format!("{}, from {}", values.tolerance, values.rule));
        row.notes.push(values.overview().join(", "));
        row.notes
            .extend(values.axis_limit.map(|most| format!("an axis may move by {} at most", brief(most, 3))));
        match numbers(sample).filter(|_| values.first_mismatch.is_none()) {
            Some([baseline, new]) if *sample == absolute.sample => {
                row.difference =
                    signed(if new < baseline { -absolute.difference } else { absolute.difference });
            }
            _ => row.notes.push(format!(
                "largest difference {} {}",
                brief(absolute.difference, 3),
                told(&absolute.sample)
            )),
        }
        if *sample != relative.sample {
            row.notes.push(format!(
                "largest relative {} {}",
                share(relative.difference),
                told(&relative.sample)
            ));
        }
        Some(row)
    }
}

fn numbers(sample: &Sample) -> Option<[f64; 2]> {
    let [Datum::Value(baseline), Datum::Value(new)] = [&sample.baseline, &sample.new] else { return None };
    Some([baseline.as_f64()?, new.as_f64()?])
}

fn spelled(sample: &Sample) -> [String; 2] {
    match (&sample.baseline, &sample.new) {
        (Datum::Value(Value::Float(baseline)), Datum::Value(Value::Float(new))) => {
            apart([*baseline, *new], 7)
        }
        (baseline, new) => [baseline.to_string(), new.to_string()],
    }
}

fn told(sample: &Sample) -> String {
    let [baseline, new] = spelled(sample);
    format!("at {}: {baseline} → {new}", sample.place())
}
