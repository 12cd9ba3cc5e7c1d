//! What the cases of a sweep come to together.

use basemint_compare::json::round;

use super::{CaseReport, Outcome};
use crate::run::Reading;

/// The worst of them. None where all were skipped, which is no pass unless the sweep `may_be_idle`.
pub fn overall(reports: &[CaseReport], may_be_idle: bool) -> Option<Outcome> {
    match reports.iter().map(|report| report.status).max() {
        None | Some(Outcome::Skipped) => may_be_idle.then_some(Outcome::Ok),
        Some(Outcome::Xfail) => Some(Outcome::Ok),
        worst => worst,
    }
}

/// How often good code fails a sweep's statistical tests.
pub struct FalseAlarms {
    pub tests: usize,
    /// In one sweep.
    pub expected: f64,
    /// The share of sweeps that have any.
    pub failing: f64,
}

impl FalseAlarms {
    /// None if no verdict was a statistical one.
    pub fn of<'a>(reports: impl IntoIterator<Item = &'a CaseReport>) -> Option<Self> {
        let chances = Vec::from_iter(reports.into_iter().flat_map(CaseReport::chances));
        Some(Self {
            tests: chances.len(),
            expected: round(chances.iter().copied().reduce(|sum, chance| sum + chance)?, 12),
            failing: round(-chances.iter().map(|chance| (-chance).ln_1p()).sum::<f64>().exp_m1(), 2),
        })
    }
}

/// The reading that came nearest to its limit or went furthest past it.
pub fn worst_cost<'a>(reports: impl IntoIterator<Item = &'a CaseReport>) -> Option<String> {
    let readings = reports
        .into_iter()
        .flat_map(|report| report.cost_readings.iter().map(move |reading| (report, reading)));
    let rank = |reading: &Reading| (reading.fails(), !reading.below_floor);
    let (report, reading) = readings.max_by(|(_, one), (_, other)| {
        rank(one).cmp(&rank(other)).then(one.ratio().total_cmp(&other.ratio()))
    })?;
    Some(format!("worst cost: {}: {reading}", report.case))
}
