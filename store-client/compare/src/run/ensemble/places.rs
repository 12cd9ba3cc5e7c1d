//! Holds each place in the variables that the comparison of the files leaves out to [its guard](PlaceGuard).

use super::ROUNDING;
use crate::judge::ensemble::PlaceGuard;
use crate::outcome::{Change, Difference, Finding, Shift};
use crate::rules::{Extent, FileRules};
use crate::stats::{Members, Sample, WIDTH};

/// The worst place of each variable that has one. `variables` come with the rules for their files.
pub(super) fn strays<'m>(
    [members, new]: [&Members; 2],
    variables: &[(&FileRules<'m>, &str)],
    alpha: f64,
) -> Vec<(&'m str, Finding)> {
    let lanes = |(rules, name): &(&FileRules, &str)| members.runs[0][rules.name].variables[*name].lanes.len();
    let guard = PlaceGuard::new(members.count(), new.count(), variables.iter().map(lanes).sum(), alpha);
    let stray = |&(rules, name): &(&FileRules<'m>, &str)| {
        let entry = &members.runs[0][rules.name];
        let (key, figures) = (entry.key(name), &entry.variables[name]);
        let (own, [low, high], largest) = (rules.of(&key), figures.range()?, figures.scale()?);
        // These let a value stand in another place, or with another sign.
        let is_free = rules.reorders
            || rules.interpolates
            || rules.any(|rules| !rules.key_columns().is_empty())
            || own.free_sign().is_some();
        if is_free || own.ignores(&key) {
            return None;
        }
        let of_lane = |lane| {
            let sample = Sample::of(members.in_lane(rules.name, name, lane)?);
            let tolerance =
                own.floats.allowed(sample.mean, sample.mean, Extent { largest, range: high - low });
            let runs = new.in_lane(rules.name, name, lane)?;
            Some((lane, guard.shift(sample, runs, tolerance.max(ROUNDING * largest))?))
        };
        let (lane, (shift, excess)) = (0..figures.lanes.len())
            .filter_map(of_lane)
            .max_by(|one, other| one.1.1.total_cmp(&other.1.1))?;
        let (count, step) = (
            figures.shape.iter().flatten().map(|side| *side as f64).product::<f64>(),
            figures.lanes.len().min(WIDTH as usize),
        );
        let statistic = match count > (lane + step) as f64 {
            _ if lane >= step => format!("the mean of scattered sample {} of its values", lane - step + 1),
            true => format!("the mean of the values at {lane}, {} and so on", lane + step),
            false => format!("the value at {lane}"),
        };
        let difference = Difference::Ensemble(Shift { statistic, ..shift }.into());
        Some((rules.name, Finding::new(key.shown(), Change::Unlikely(excess.min(f64::MAX)), difference)))
    };
    variables.iter().filter_map(stray).collect()
}
