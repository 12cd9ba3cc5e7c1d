//! How far repeated runs of a case lie apart, and the rules that would let that pass.

use std::collections::BTreeMap;

use basemint_compare::json::round;
use basemint_compare::{Datum, Difference, FileReport, Status};
use serde::Serialize;

use crate::project::REGRESSION;

/// Of one quantity, the largest differences between any two runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Noise {
    pub absolute: f64,
    pub relative: f64,
    /// The magnitude of the value that moved by `absolute`.
    #[serde(skip)]
    size: f64,
    /// For an image: the share of its pixels that moved, each by up to `absolute` levels.
    pub pixel_share: Option<f64>,
    /// A difference that no tolerance covers.
    pub mismatch: Option<String>,
}

/// By file and key.
#[derive(Default)]
pub struct Measurements(pub BTreeMap<(String, String), Noise>);

impl Measurements {
    /// Takes the reports on two runs, made with no tolerance.
    pub fn add(&mut self, reports: &[FileReport]) {
        for report in reports {
            let file = report.path.strip_prefix(&format!("{REGRESSION}/")).unwrap_or(&report.path);
            if matches!(report.status, Status::Missing | Status::Extra) {
                self.of(file, "").mismatch = Some("only some runs write it".into());
            }
            for finding in &report.findings {
                self.of(format!("{file}/{}", finding.member).trim_end_matches('/'), &finding.key)
                    .add(&finding.difference);
            }
        }
    }

    fn of(&mut self, file: &str, key: &str) -> &mut Noise {
        self.0.entry((file.into(), key.into())).or_default()
    }
}

impl Noise {
    fn add(&mut self, difference: &Difference) {
        match difference {
            Difference::Values(values) if values.first_mismatch.is_none() => {
                if let Some(worst) =
                    values.largest_absolute.as_ref().filter(|worst| worst.difference > self.absolute)
                {
                    let Datum::Value(value) = &worst.sample.baseline else { return };
                    (self.absolute, self.size) = (worst.difference, value.as_f64().map_or(0.0, f64::abs));
                }
                self.relative =
                    values.largest_relative.iter().fold(self.relative, |most, one| most.max(one.difference));
            }
            Difference::Pixels { differing, total, largest, .. } => {
                self.absolute = self.absolute.max(*largest);
                self.pixel_share =
                    Some(self.pixel_share.unwrap_or(0.0).max(*differing as f64 / *total as f64));
            }
            _ => self.mismatch = Some(difference.to_string()),
        }
    }

    /// The setting, and its value, that passes `margin` times this noise.
    pub fn setting(&self, margin: f64) -> Option<(&'static str, f64)> {
        /// Past this, the relative noise is that of values near zero, and says nothing of the others.
        const SPREAD: f64 = 100.0;
        let (rtol, atol) = (round_up(self.relative * margin), round_up(self.absolute * margin));
        match self.pixel_share.map(|share| round_up(share * margin)) {
            _ if self.mismatch.is_some() || !atol.is_finite() => None,
            Some(_) if atol < 32.0 => Some(("pixel_threshold", atol)),
            Some(share) => (share < 1.0).then_some(("pixel_share", share)),
            None if rtol < 1.0 && self.relative * self.size <= SPREAD * self.absolute => Some(("rtol", rtol)),
            None => Some(("atol", atol)),
        }
    }
}

/// To two figures. The last bits of a product are no reason to go up.
fn round_up(value: f64) -> f64 {
    let nearest = round(value, 2);
    if nearest >= round(value, 14) {
        nearest
    } else {
        round(nearest + 10_f64.powf(nearest.log10().floor() - 1.0), 2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_near_zero_gets_an_absolute_tolerance() {
        let noise = |absolute, relative, size| Noise { absolute, relative, size, ..Noise::default() };
        let pixels = |levels, share| Noise { pixel_share: Some(share), ..noise(levels, 0.0, 0.0) };
        for (case, noise, want) in [
            ("in the last digits", noise(3e-7, 1.01e-9, 300.0), Some(("rtol", 1.1e-8))),
            ("a field that crosses zero", noise(3e-7, 1e-3, 300.0), Some(("atol", 3e-6))),
            ("a residual", noise(2e-15, 0.5, 4e-15), Some(("atol", 2e-14))),
            ("a shade", pixels(1.0, 0.5), Some(("pixel_threshold", 10.0))),
            ("a moved edge", pixels(200.0, 0.001), Some(("pixel_share", 0.01))),
            ("another picture", pixels(200.0, 0.5), None),
            ("a date", Noise { mismatch: Some("text".into()), ..noise(1.0, 1e-9, 1.0) }, None),
        ] {
            assert_eq!(noise.setting(10.0), want, "{case}");
        }
    }
}
