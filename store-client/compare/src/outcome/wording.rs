//! Findings as sentences.

use std::fmt::{self, Display, Formatter, Write};

use super::{Aspect, Datum, Deviation, Difference, Edit, Finding, NormExcess, Sample, ValueDifferences};
use basemint_model::json::{float_text, round};

/// One line of plain text: control characters, and others that cannot be told by eye, are escaped.
impl Display for Finding {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let separator = match self.difference {
            _ if self.key.is_empty() && self.member.is_empty() => "",
            Difference::Regressed { .. } => " ",
            _ => ": ",
        };
        for character in format!("{}{separator}{}", self.label(), self.sentence()).chars() {
            if character.is_control() || !character.is_ascii() {
                write!(out, "{}", character.escape_debug())?;
            } else {
                out.write_char(character)?;
            }
        }
        Ok(())
    }
}

impl Display for Difference {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Values(values) => values.fmt(out),
            Self::Uncertain(uncertain) => uncertain.fmt(out),
            Self::Ensemble(shift) => shift.fmt(out),
            Self::NotANumber => out.write_str("it is NaN, which never passes in an ensemble"),
            Self::Missing => out.write_str("missing from the new file"),
            Self::Extra => out.write_str("extra: not in the baseline"),
            Self::Structure { aspect: Aspect::Columns, baseline, new } => {
                write!(out, "its cells moved from {baseline} to {new}")
            }
            Self::Structure { aspect: Aspect::Orientation, baseline, new } => {
                write!(out, "{baseline} turned into {new}")
            }
            Self::Structure { aspect, baseline, new } => {
                write!(out, "{} changed from {baseline} to {new}", format!("{aspect:?}").to_lowercase())
            }
            Self::MissingRows { count, edit: Some(edit), .. } => {
                write!(out, "{}", edit.told(*count, "removed"))
            }
            Self::ExtraRows { count, edit: Some(edit), .. } => {
                write!(out, "{}", edit.told(*count, "inserted"))
            }
            Self::NotFinite { count: None, rule } => {
                write!(out, "it is missing, but `finite` is set (from {rule})")
            }
            Self::NotFinite { count: Some(1), rule } => {
                write!(out, "1 value is NaN or infinite, but `finite` is set (from {rule})")
            }
            Self::NotFinite { count: Some(count), rule } => {
                write!(out, "{count} values are NaN or infinite, but `finite` is set (from {rule})")
            }
            Self::MissingRows { count: 1, first, .. } => write!(out, "1 missing row: {first}"),
            Self::MissingRows { count, first, .. } => write!(out, "{count} missing rows, the first: {first}"),
            Self::ExtraRows { count: 1, first, .. } => write!(out, "1 extra row: {first}"),
            Self::ExtraRows { count, first, .. } => write!(out, "{count} extra rows, the first: {first}"),
            Self::Pixels { differing, total, largest, at, threshold, share, rule } => write!(
                out,
                "{differing} of {total} pixels differ, by up to {} levels of 255 at {at} \
                 (pixel_threshold {threshold}, pixel_share {share}, from {rule})",
                round(*largest, 3)
            ),
            Self::Statistic { statistic, baseline, new, allowed, tolerance, rule } => {
                write!(out, "{statistic} changed from {baseline} to {new}")?;
                if *allowed == 0.0 {
                    return Ok(());
                }
                write!(out, ", by more than {} ({tolerance}, from {rule})", float_text(round(*allowed, 3)))
            }
            Self::Regressed { how, rule: None, .. } => write!(out, "regressed {how}"),
            Self::Regressed { how, baseline, new, rule: Some(rule) } => {
                write!(out, "regressed {how}: baseline {baseline}, new {new} ({rule})")
            }
            Self::OutOfBounds { value, bound, limit, rule } => {
                let value = value
                    .as_ref()
                    .map_or("it is missing, or no number".into(), |value| format!("it reaches {value}"));
                write!(out, "{value}, but `{bound}` is {} (from {rule})", float_text(*limit))
            }
            Self::Bytes { offset, baseline_size, new_size } => {
                write!(
                    out,
                    "bytes differ from offset {offset} (baseline {baseline_size} bytes, new {new_size}); \
                     binary data have no tolerance"
                )
            }
        }
    }
}

impl Edit {
    fn told(self, count: u64, done: &str) -> String {
        let lines = if count == 1 { "line" } else { "lines" };
        let places =
            if self.places == 1 { String::new() } else { format!(" in {} places, first", self.places) };
        format!("{count} {lines} {done}{places} at line {}", self.line)
    }
}

impl ValueDifferences {
    /// How far apart the runs are overall, and from where on.
    pub fn overview(&self) -> Vec<String> {
        let norm = self.norm.map(|norm| norm.to_string());
        let rms = self
            .rms_difference
            .filter(|_| self.total > 1)
            .map(|rms| format!("RMS difference {}", float_text(round(rms, 3))));
        let digits = self
            .agreeing_digits
            .map(|digits| format!("{digits} {}", if digits == 1 { "digit agrees" } else { "digits agree" }));
        let first =
            (self.differing > 1 && !self.first_at.is_empty()).then(|| format!("first at {}", self.first_at));
        [norm, rms, digits, first].into_iter().flatten().collect()
    }
}

impl Display for ValueDifferences {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let brief = |deviation: &Deviation| float_text(round(deviation.difference, 3));
        let mut parts = Vec::new();
        if self.total > 1 {
            parts.push(format!("{} of {} values differ", self.differing, self.total));
        }
        parts.extend(self.first_mismatch.as_ref().map(Sample::to_string));
        let (Some(absolute), Some(relative)) = (&self.largest_absolute, &self.largest_relative) else {
            return out.write_str(&parts.join("; "));
        };
        if absolute.sample == relative.sample {
            let worst = if self.differing > 1 { "worst " } else { "" };
            let sample = &absolute.sample;
            parts.push(format!("{worst}{sample}, off by {}, relative {}", brief(absolute), brief(relative)));
        } else {
            parts.push(format!("largest absolute {} {}", brief(absolute), absolute.sample));
            parts.push(format!("largest relative {} {}", brief(relative), relative.sample));
        }
        write!(out, "{} ({}); {}", parts.join("; "), self.limit(), self.overview().join(", "))
    }
}

impl Display for NormExcess {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let [difference, allowed] = [self.difference, self.allowed].map(float_text);
        write!(out, "the norm of the differences is {difference}, and may be {allowed}")
    }
}

impl Display for Sample {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if !self.at.is_empty() {
            write!(out, "at {}: ", self.at)?;
        }
        write!(out, "baseline {}, new {}", self.baseline, self.new)
    }
}

impl Display for Datum {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Self::Value(value) => value.fmt(out),
            Self::Fill => out.write_str("fill value"),
        }
    }
}
