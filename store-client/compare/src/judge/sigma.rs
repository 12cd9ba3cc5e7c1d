//! Judges the values of one key against both runs' standard errors.
//!
//! - Each difference, over the root sum of squares of both errors, must be within the limit for `alpha`. That
//!   limit is for the key as a whole, by Šidák's correction.
//! - The mean square of those ratios must be within a quarter above the χ² limit for a tenth of `alpha`.
//! - No error may more than double or vanish, since a noisier run would pass more easily.
//!
//! A value whose errors are both zero takes the ordinary tolerance. The ratios' mean has no test of its own:
//! a file does not say how its bins are correlated, and a common factor, such as a normalisation, moves them
//! all by chance. So a shift of all bins by less than about one error shows only in a total that has an error
//! of its own. Errors from fewer than 30 batches are too small more often than a normal law says.

use crate::evidence::{Pair, Trace, Verdict};
use crate::outcome::{Change, Difference, Excess, Finding, Sensitivity, Uncertain};
use crate::rules::{Extent, KeyRules};
use crate::stats::chance::{Law, SURELY};
use basemint_model::{Key, ReadError, WIDE_FILL};

/// How far an error may grow.
const GROWTH: f64 = 2.0;
/// Errors are estimates. With many bins, a sum of squares would tell even a slight bias in them.
const SLACK_OF_SQUARES: f64 = 1.25;

/// Neighbours that are more alike than this show a bias, and no noise.
const MOST_ALIKE: f64 = 0.9;

/// The baseline's, and the new one.
#[derive(Clone, Copy)]
pub(crate) struct Bin {
    pub position: u64,
    pub values: [f64; 2],
    pub errors: [f64; 2],
}

/// Visits a key's bins in order, as often as it is asked.
pub(crate) type Bins<'b> = &'b dyn Fn(&mut dyn FnMut(Bin)) -> Result<(), ReadError>;

enum Kind {
    /// So many standard errors apart.
    Apart(f64),
    /// Chance has no part in it, and it passes or fails.
    Certain(bool),
}

fn is_number(value: f64) -> bool {
    value.is_finite() && value != WIDE_FILL
}

impl Bin {
    /// An error that the baseline lacks counts as none. One that has gone is infinite.
    fn error(&self, side: usize) -> f64 {
        match self.errors.map(|error| is_number(error) && error >= 0.0) {
            known if known[side] => self.errors[side],
            [false, _] if self.errors[side] != f64::INFINITY || self.errors[0] == self.errors[1] => 0.0,
            _ if side == 0 => 0.0,
            _ => f64::INFINITY,
        }
    }

    fn combined_error(&self) -> f64 {
        self.error(0).hypot(self.error(1))
    }

    fn is_noisier(&self, rules: &KeyRules) -> bool {
        let most = (GROWTH * self.error(0)).max(rules.negligible(self.values[0]));
        self.error(1) > most * (1.0 + 1e-12) || self.errors[1] < 0.0 && self.errors[1] != self.errors[0]
    }

    fn kind(&self, rules: &KeyRules) -> Kind {
        let ([old, fresh], error) = (self.values, self.combined_error());
        match (fresh - old).abs() {
            _ if !self.values.into_iter().all(is_number) => {
                Kind::Certain(old == fresh || old.is_nan() && fresh.is_nan())
            }
            distance if error == 0.0 => {
                Kind::Certain(distance <= rules.floats.allowed(old, fresh, Extent::default()))
            }
            distance if distance > 0.0 && distance <= rules.negligible(old) => Kind::Certain(true),
            _ => Kind::Apart((fresh - old) / error),
        }
    }
}

/// Of the bins that chance has a part in.
#[derive(Default)]
struct Sums {
    count: f64,
    sum: f64,
    squares: f64,
    /// Of each with the one before it.
    products: f64,
    last: f64,
}

impl Sums {
    fn add(&mut self, distance: f64) {
        self.count += 1.0;
        self.sum += distance;
        self.squares += distance * distance;
        self.products += distance * std::mem::replace(&mut self.last, distance);
    }

    /// The root mean square of the distances, and its limit. One particle scores in many bins, so neighbours
    /// that move together count as fewer. A shift of all of them does not.
    fn together(&self, alpha: f64) -> [f64; 2] {
        let (mean, mean_square) = (self.sum / self.count, self.squares / self.count);
        let covariance = self.products / (self.count - 1.0) - mean * mean;
        let likeness = (covariance / (mean_square - mean * mean)).clamp(0.0, MOST_ALIKE).powi(2);
        let likeness = if mean_square - mean * mean > 1e-9 * mean_square { likeness } else { 0.0 };
        let freedom = (self.count * (1.0 - likeness) / (1.0 + likeness)).max(1.0);
        [mean_square, SLACK_OF_SQUARES * Law::ChiSquared(freedom).limit(alpha) / freedom].map(f64::sqrt)
    }
}

/// The worst of some bins, by a size.
#[derive(Default)]
struct Worst {
    count: u64,
    bin: Option<(f64, Bin)>,
}

impl Worst {
    fn offer(&mut self, size: f64, bin: Bin) {
        self.count += 1;
        if self.bin.is_none_or(|(worst, _)| size > worst) {
            self.bin = Some((size, bin));
        }
    }
}

pub(crate) struct Judged {
    pub findings: Vec<Finding>,
    /// None if chance has no part in any bin.
    pub sensitivity: Option<Sensitivity>,
}

/// `place` words a bin's position.
pub(crate) fn judge(
    key: &Key,
    rules: &KeyRules,
    bins: Bins,
    place: &dyn Fn(u64) -> String,
    mut trace: Option<&mut Trace>,
) -> Result<Judged, ReadError> {
    let (mut sums, mut total) = (Sums::default(), 0);
    let [mut furthest, mut noisier, mut largest, mut beyond] = <[Worst; 4]>::default();
    let (mut has_certain_failure, mut had_errors, mut has_errors) = (false, Worst::default(), false);
    bins(&mut |bin| {
        total += 1;
        has_errors |= bin.error(1) > 0.0;
        if bin.error(0) > rules.negligible(bin.values[0]) {
            had_errors.offer(0.0, bin);
        }
        if bin.is_noisier(rules) {
            noisier.offer(bin.error(1) / bin.error(0), bin);
        }
        match bin.kind(rules) {
            Kind::Apart(distance) => {
                sums.add(distance);
                furthest.offer(distance.abs(), bin);
                largest.offer(bin.values[0].abs(), bin);
            }
            Kind::Certain(passes) => has_certain_failure |= !passes,
        }
    })?;
    // Šidák's correction, which holds however the bins are correlated.
    let alpha = rules.alpha();
    let limit = Law::Normal.limit(-((-alpha).ln_1p() / sums.count.max(1.0)).exp_m1());
    if has_certain_failure || trace.is_some() || furthest.bin.is_some_and(|(distance, _)| distance > limit) {
        bins(&mut |bin| {
            let distance = match bin.kind(rules) {
                Kind::Apart(distance) => distance.abs().min(f64::MAX),
                Kind::Certain(passes) => {
                    if passes {
                        0.0
                    } else {
                        f64::INFINITY
                    }
                }
            };
            let verdict = match distance <= limit {
                true => Verdict::Passes,
                false if bin.values.into_iter().all(is_number) => Verdict::Beyond,
                false => Verdict::Mismatch,
            };
            if verdict != Verdict::Passes {
                beyond.offer(distance, bin);
            }
            let [baseline, new] = bin.values.map(|value| if is_number(value) { value } else { f64::NAN });
            let allowed =
                Some(limit * bin.combined_error()).filter(|allowed| allowed.is_finite()).unwrap_or(0.0);
            trace.iter_mut().for_each(|trace| {
                trace.put(Some(bin.position), None, Pair { baseline, new, allowed, verdict })
            });
        })?;
    }
    let finding = |excess, worst: &Worst, distance: Option<f64>, allowed: f64| {
        let (own, bin) = worst.bin?;
        let [baseline, new] = bin.values.map(|value| if value == WIDE_FILL { f64::NAN } else { value });
        let uncertain = Uncertain {
            excess,
            differing: worst.count,
            total,
            at: place(bin.position),
            baseline,
            new,
            baseline_error: bin.errors[0],
            new_error: bin.errors[1],
            distance: distance.unwrap_or(own),
            allowed,
            alpha,
            rule: rules.judge.sigma_origin(),
        };
        let change = match (new - baseline).abs() / baseline.abs().max(new.abs()).max(f64::MIN_POSITIVE) {
            relative if relative.is_finite() => Change::Uncertain(relative),
            _ => Change::Mismatch,
        };
        Some(Finding::new(key.shown(), change, Difference::Uncertain(uncertain.into())))
    };
    let together = || {
        let [distance, allowed] = (sums.count > 1.0).then(|| sums.together(alpha / 10.0))?;
        finding(Excess::Together, &furthest, Some(distance), allowed).filter(|_| distance > allowed)
    };
    let moved = finding(Excess::Value, &beyond, None, limit).or_else(together);
    let sensitivity = largest.bin.map(|(largest, bin)| Sensitivity {
        key: key.shown().into(),
        alpha,
        largest,
        caught: ((limit + SURELY) * bin.combined_error()).max(rules.negligible(largest)),
    });
    let findings = moved
        .into_iter()
        .chain(finding(Excess::Error, if has_errors { &noisier } else { &had_errors }, None, GROWTH))
        .collect();
    Ok(Judged { findings, sensitivity })
}
