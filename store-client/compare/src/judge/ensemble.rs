//! Could these runs have come from the code that made an ensemble's members?

use super::relations::{Relations, dot};
use crate::outcome::{Shift, Test};
use crate::stats::Sample;
use crate::stats::chance::{Law, SURELY, at_least};

/// The guards beside the two tests ask for this many times their limit, so they add no false alarms to speak of.
const GUARD: f64 = 2.0;

/// One that varies among the members.
#[derive(Clone, Copy)]
pub(crate) struct Quantity<'q> {
    pub sample: &'q Sample,
    pub rounding: f64,
    /// What it could move by if it did not vary.
    pub tolerance: f64,
}

pub(crate) struct Model<'q> {
    quantities: Vec<Quantity<'q>>,
    relations: Relations,
    members: usize,
    alpha: f64,
}

pub(crate) struct Culprit {
    pub quantity: usize,
    pub shift: Shift,
    /// The next that are out of line.
    pub beside: Vec<usize>,
    /// How many times its limit it has reached.
    pub excess: f64,
}

/// How the members fare when they are left out, and set against the rest.
pub(crate) struct Rehearsal {
    pub share_failing: f64,
    /// Chance does not explain that share.
    pub is_unfit: bool,
    /// The quantities that failed by themselves, most often first.
    pub culprits: Vec<usize>,
    /// A member, a quantity, and how many spreads lie between it and the rest, whose test it would blunt.
    pub outlier: Option<(usize, usize, f64)>,
}

/// Of the mean of `runs` less that of `members`, in spreads.
fn standard_error(members: usize, runs: usize) -> f64 {
    (1.0 / members as f64 + 1.0 / runs as f64).sqrt()
}

impl<'q> Model<'q> {
    pub fn new(quantities: Vec<Quantity<'q>>, members: usize, alpha: f64) -> Self {
        let relations = Relations::of(quantities.iter().map(|quantity| (quantity.sample, quantity.rounding)));
        Self { quantities, relations, members, alpha }
    }

    pub fn dependent(&self) -> impl Iterator<Item = usize> {
        self.relations.dependent.iter().map(|column| column.quantity)
    }

    /// How many quantities the joint test takes, if there is one.
    pub fn joint_count(&self) -> Option<usize> {
        Some(self.relations.independent.len()).filter(|count| self.relations.is_whole && *count > 1)
    }

    /// The chance that each quantity's test has, where none has failed yet.
    fn level(&self) -> f64 {
        self.alpha / 2.0 / self.quantities.len().max(1) as f64
    }

    /// How far the mean of `runs` may lie from that of `members`, in spreads.
    fn limit(&self, members: usize, runs: usize) -> f64 {
        Law::Student(members as f64 - 1.0).limit(self.level()) * standard_error(members, runs)
    }

    /// The shift that a quantity's own test catches 19 times in 20, in spreads.
    pub fn caught(&self, runs: usize) -> f64 {
        // The spread is an estimate too, which few members make a poor one.
        let limit = self.limit(self.members, runs);
        limit
            + SURELY
                * standard_error(self.members, runs).hypot(limit / (2.0 * self.members as f64 - 2.0).sqrt())
    }

    /// Hotelling's, for a squared Mahalanobis distance.
    fn joint_chance(&self, distance: f64, members: usize, runs: usize) -> Option<f64> {
        let (count, all) = (self.joint_count().filter(|count| *count < members)? as f64, members as f64);
        let squared = distance / standard_error(members, runs).powi(2);
        Some(Law::Fisher(count, all - count).beyond(squared * (all - count) / (count * (all - 1.0))))
    }

    /// `new` has each quantity's values in the new runs.
    pub fn culprits(&self, new: &[Sample]) -> Vec<Culprit> {
        let mut culprits = self.by_means(new);
        if culprits.is_empty() {
            culprits.extend(self.jointly(new));
            culprits.extend(self.by_relations(new));
        }
        if culprits.is_empty() { self.by_scatter(new) } else { culprits }
    }

    fn culprit(
        quantity: usize,
        test: Test,
        [members, new]: [&Sample; 2],
        allowed: f64,
        excess: f64,
    ) -> Culprit {
        let shift = Shift {
            test,
            statistic: String::new(),
            members: members.values.clone(),
            mean: members.mean,
            spread: members.spread,
            runs: new.values.clone(),
            allowed,
            p_value: None,
            beside: Vec::new(),
        };
        Culprit { quantity, shift, beside: Vec::new(), excess }
    }

    /// A prediction t-test for each, with Holm's correction.
    fn by_means(&self, new: &[Sample]) -> Vec<Culprit> {
        let Some(runs) = new.first().map(|sample| sample.values.len()) else { return Vec::new() };
        let (law, error) = (Law::Student(self.members as f64 - 1.0), standard_error(self.members, runs));
        let distance = |nth: usize| self.quantities[nth].sample.standard(new[nth].mean).abs();
        let mut order = Vec::from_iter(0..new.len());
        order.sort_by(|one, other| distance(*other).total_cmp(&distance(*one)));
        let step = |(rank, nth): (usize, usize)| {
            let (chance, level) =
                (law.beyond(distance(nth) / error), self.alpha / 2.0 / (new.len() - rank) as f64);
            (chance <= level).then(|| {
                let (sample, limit) = (self.quantities[nth].sample, law.limit(level) * error);
                let mut culprit = Self::culprit(
                    nth,
                    Test::Mean,
                    [sample, &new[nth]],
                    limit * sample.spread,
                    distance(nth) / limit,
                );
                culprit.shift.p_value = Some(chance);
                culprit
            })
        };
        order.into_iter().enumerate().map_while(step).collect()
    }

    /// Each run's place along the directions, and each member's.
    fn whitened<'s>(&self, samples: impl Fn(usize) -> &'s Sample, count: usize) -> Vec<Vec<f64>> {
        let of_run = |run| {
            self.relations.whitened(|nth| self.quantities[nth].sample.standard(samples(nth).values[run]))
        };
        (0..count).map(of_run).collect()
    }

    /// It names the quantity that lies furthest from what the others predict.
    fn jointly(&self, new: &[Sample]) -> Option<Culprit> {
        let runs = new.first()?.values.len();
        let along = self.relations.whitened(|nth| self.quantities[nth].sample.standard(new[nth].mean));
        let chance = self.joint_chance(dot(&along, &along), self.members, runs)?;
        if chance > self.alpha / 2.0 {
            return None;
        }
        let normals = self.relations.independent.iter().map(|column| {
            let normal = self.relations.whitened(|nth| f64::from(nth == column.quantity));
            (column.quantity, dot(&normal, &along).abs() / dot(&normal, &normal).sqrt(), normal)
        });
        let mut normals = Vec::from_iter(normals);
        normals.sort_by(|one, other| other.1.total_cmp(&one.1));
        let (nth, _, normal) = &normals[0];
        let scale = self.quantities[*nth].sample.spread / dot(normal, normal);
        let residuals = |points: Vec<Vec<f64>>| {
            Sample::of(points.iter().map(|along| scale * dot(normal, along)).collect())
        };
        let members = residuals(self.whitened(|nth| self.quantities[nth].sample, self.members));
        let runs = residuals(self.whitened(|nth| &new[nth], runs));
        let mut culprit = Self::culprit(*nth, Test::Joint, [&members, &runs], 0.0, 1.0);
        culprit.shift.p_value = Some(chance);
        culprit.beside = normals[1..].iter().take(2).map(|next| next.0).collect();
        Some(culprit)
    }

    /// What is left of a dependent quantity does not vary, and so takes the ordinary tolerance.
    fn by_relations(&self, new: &[Sample]) -> Vec<Culprit> {
        const MARGIN: f64 = 100.0;
        let points = self.whitened(|nth| &new[nth], new.first().map_or(0, |sample| sample.values.len()));
        let mut of_members = None;
        let broken = self.relations.dependent.iter().filter_map(|column| {
            let Quantity { sample, rounding, tolerance } = self.quantities[column.quantity];
            let residuals = |values: &Sample, points: &[Vec<f64>]| {
                let each = values.values.iter().zip(points);
                Sample::of(
                    each.map(|(value, along)| {
                        sample.spread * column.residual(sample.standard(*value), along)
                    })
                    .collect(),
                )
            };
            let runs = residuals(&new[column.quantity], &points);
            let allowed = tolerance.max(MARGIN * rounding.max(column.rest * sample.spread));
            let excess = runs.values.iter().fold(0.0, |most, residual| residual.abs().max(most)) / allowed;
            (excess > 1.0).then(|| {
                let points = of_members
                    .get_or_insert_with(|| self.whitened(|nth| self.quantities[nth].sample, self.members));
                Self::culprit(
                    column.quantity,
                    Test::Relation,
                    [&residuals(sample, points), &runs],
                    allowed,
                    excess,
                )
            })
        });
        broken.collect()
    }

    /// By what factor one sample's spread may exceed another's.
    fn widest_ratio(&self, above: usize, below: usize) -> f64 {
        Law::Fisher(above as f64 - 1.0, below as f64 - 1.0).limit(self.level()).sqrt()
    }

    /// Wild runs may cancel in their mean, and runs that ignore their number are but one.
    fn by_scatter(&self, new: &[Sample]) -> Vec<Culprit> {
        let Some(runs @ 2..) = new.first().map(|sample| sample.values.len()) else { return Vec::new() };
        let limit = GUARD * self.widest_ratio(runs, self.members);
        let culprit = |nth: usize, excess| {
            let sample = self.quantities[nth].sample;
            Self::culprit(nth, Test::Scatter, [sample, &new[nth]], limit * sample.spread, excess)
        };
        if new.iter().all(|sample| sample.range == 0.0)
            && (self.members as f64).powi(runs.min(9) as i32 - 1) >= 50.0
        {
            let never_alike = self.quantities.iter().position(|quantity| quantity.sample.are_distinct);
            return Vec::from_iter(never_alike.map(|nth| culprit(nth, 1.0)));
        }
        let excess = |nth: usize| new[nth].scatter / self.quantities[nth].sample.spread / limit;
        (0..new.len()).filter(|nth| excess(*nth) > 1.0).map(|nth| culprit(nth, excess(nth))).collect()
    }

    /// The quantities whose spread in another ensemble is wider or narrower than chance explains.
    pub fn of_other_spread(&self, new: &[Sample]) -> Vec<usize> {
        let count = new.first().map_or(0, |sample| sample.values.len());
        if count < self.members {
            return Vec::new();
        }
        let [wider, narrower] =
            [self.widest_ratio(count, self.members), self.widest_ratio(self.members, count)];
        let ratio = |nth: &usize| new[*nth].spread / self.quantities[*nth].sample.spread;
        (0..new.len()).filter(|nth| ratio(nth) > wider || ratio(nth) * narrower < 1.0).collect()
    }

    /// How many spreads of the other members lie between their mean and that of those `left` out.
    fn distance_left_out(sample: &Sample, left: &[usize]) -> f64 {
        let (count, rest) = (left.len() as f64, sample.count() - left.len() as f64);
        let own = || left.iter().map(|member| sample.standard(sample.values[*member]));
        let sum: f64 = own().sum();
        let all = (sample.count() - 1.0) * (sample.scatter / sample.spread).powi(2);
        let squares = all - own().map(|value| value * value).sum::<f64>() - sum * sum / rest;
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
        Rehearsal { share_failing, is_unfit, culprits, outlier: self.outlier() }
    }

    fn outlier(&self) -> Option<(usize, usize, f64)> {
        let each = self.quantities.iter().enumerate().flat_map(|(nth, quantity)| {
            (0..self.members)
                .map(move |member| (member, nth, Self::distance_left_out(quantity.sample, &[member])))
        });
        // Among a handful, some two will be equal by chance.
        let furthest = each.max_by(|one, other| one.2.total_cmp(&other.2)).filter(|_| self.members > 4)?;
        Some(furthest).filter(|(.., distance)| *distance > GUARD * GUARD * self.limit(self.members - 1, 1))
    }
}
