//! Sets an ensemble's members against each other.

use super::{GUARD, Model, Quantity, standard_error};
use crate::stats::Sample;
use crate::stats::chance::{Law, at_least};

/// How the members fare when they are left out, and set against the rest.
pub(crate) struct Rehearsal {
    pub share_failing: f64,
    /// Chance does not explain that share.
    pub is_unfit: bool,
    /// The quantities that failed by themselves, most often first.
    pub culprits: Vec<usize>,
}

impl Model<'_> {
    /// How many spreads of the other members lie between their mean and that of those `left` out.
    fn distance_left_out(sample: &Sample, left: &[usize]) -> f64 {
        let (count, rest) = (left.len() as f64, sample.count() - left.len() as f64);
        let own = || left.iter().map(|member| sample.standard(sample.values[*member]));
        let sum: f64 = own().sum();
        let squares = sample.squares() - own().map(|value| value * value).sum::<f64>() - sum * sum / rest;
        let variance = squares.max(0.0) / (rest - 1.0) + (sample.grain / sample.spread).powi(2);
        (sum / count + sum / rest).abs() / variance.sqrt().max(f64::MIN_POSITIVE)
    }

    pub fn rehearse(&self, runs: usize) -> Rehearsal {
        const TRIALS: usize = 500;
        let (members, runs) = (self.members, runs.min(self.members / 4).clamp(1, 10));
        let (limit, mut blamed) = (self.limit(members - runs, runs), vec![0; self.quantities.len()]);
        // Each member is left out equally often, with other companions each time.
        let strides = 1..=((members - 1) / runs).min(TRIALS.div_ceil(members));
        let trials = Vec::from_iter(strides.flat_map(|stride| {
            (0..members)
                .map(move |first| Vec::from_iter((0..runs).map(|nth| (first + nth * stride) % members)))
        }));
        let failures = trials.iter().filter(|left| {
            let mut fails = false;
            for (quantity, blamed) in self.quantities.iter().zip(&mut blamed) {
                let is_culprit = Self::distance_left_out(quantity.sample, left) > limit;
                (*blamed, fails) = (*blamed + u32::from(is_culprit), fails || is_culprit);
            }
            let chance =
                || self.joint_chance(self.relations.distance_left_out(left, members), members - runs, runs);
            fails
                || self.joint_count().and_then(|_| chance()).is_some_and(|chance| chance <= self.alpha / 2.0)
        });
        let share_failing = failures.count() as f64 / trials.len() as f64;
        // The trials overlap, and so say about as much as this many that do not.
        let apart = members / runs;
        let chance = at_least((share_failing * apart as f64).round() as u64, apart as u64, self.alpha);
        let mut culprits = Vec::from_iter((0..blamed.len()).filter(|nth| blamed[*nth] > 0));
        culprits.sort_by_key(|nth| std::cmp::Reverse(blamed[*nth]));
        let is_unfit = share_failing > 3.0 * self.alpha && chance < 0.002;
        Rehearsal { share_failing, is_unfit, culprits }
    }

    /// A member, a quantity, and how many spreads lie between it and the rest, whose test it would blunt.
    pub fn outlier(&self) -> Option<(usize, usize, f64)> {
        let each = self.quantities.iter().enumerate().flat_map(|(nth, quantity)| {
            (0..self.members)
                .map(move |member| (member, nth, Self::distance_left_out(quantity.sample, &[member])))
        });
        // Among a handful, some two will be equal by chance.
        let furthest = each.max_by(|one, other| one.2.total_cmp(&other.2)).filter(|_| self.members > 4)?;
        Some(furthest).filter(|(.., distance)| *distance > GUARD * GUARD * self.limit(self.members - 1, 1))
    }

    /// A member and a quantity that steps there, further than a steady drift would explain. The code has then
    /// changed between two members, and the spread holds both versions.
    pub fn jump(&self) -> Option<(usize, usize)> {
        const SPREADS: f64 = 4.0;
        let all = self.members as f64;
        let least = Law::Student(all - 2.0).limit(1e-3 / all / self.quantities.len().max(1) as f64);
        let mut steps = Vec::new();
        for (nth, Quantity { sample, .. }) in self.quantities.iter().enumerate() {
            let (squares, mut sum) = (sample.squares(), 0.0);
            for member in 1..self.members - 1 {
                sum += sample.standard(sample.values[member - 1]);
                let error = standard_error(member, self.members - member);
                let within = (squares - (sum * error).powi(2)).max(0.0) / (all - 2.0);
                let step = sum.abs() * error * error / within.sqrt().hypot(sample.grain / sample.spread);
                steps.extend((member > 1 && step > SPREADS.max(least * error)).then_some((
                    step / error,
                    member,
                    nth,
                )));
            }
        }
        steps.into_iter().max_by(|one, other| one.0.total_cmp(&other.0)).map(|(_, member, nth)| (member, nth))
    }
}
