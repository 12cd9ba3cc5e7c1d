//! A guard for single places in a variable, whose figures miss two values that swap, or a steady one among many
//! that vary.
//!
//! Single values are seldom normal: the bin in a histogram's tail is empty in most runs. So a place fails only if
//! every new run lies beyond all members, on one side, and beyond the limit for a single run.

use super::{GUARD, standard_error};
use crate::outcome::{Shift, Test};
use crate::stats::Sample;
use crate::stats::chance::Law;

pub(crate) struct PlaceGuard {
    /// In spreads.
    limit: f64,
}

impl PlaceGuard {
    /// For so many `places` in all.
    pub fn new(members: usize, runs: usize, places: usize, alpha: f64) -> Self {
        let law = Law::Student(members as f64 - 1.0);
        let limit = law.limit(alpha / 2.0 / places.max(1) as f64) * standard_error(members, 1);
        Self { limit: if runs > 1 { limit } else { GUARD * limit } }
    }

    /// With how many times its limit the nearest run has reached. A move of up to `tolerance` always passes.
    pub fn shift(&self, members: Sample, runs: Vec<f64>, tolerance: f64) -> Option<(Shift, f64)> {
        let Sample { values, mean, spread, .. } = members;
        let furthest = values.iter().fold(0.0, |most, value| (value - mean).abs().max(most));
        let (allowed, side) =
            (tolerance.max(furthest).max(self.limit * spread), (runs.first()? - mean).signum());
        let nearest = runs.iter().map(|run| side * (run - mean)).fold(f64::INFINITY, f64::min);
        let (test, statistic, beside) = (Test::Place, String::new(), Vec::new());
        let shift =
            Shift { test, statistic, members: values, mean, spread, runs, allowed, p_value: None, beside };
        (nearest > allowed).then_some((shift, nearest / allowed))
    }
}
