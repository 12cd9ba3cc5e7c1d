//! Could these runs have come from the code that made an ensemble's members?
//!
//! Two tests share `alpha`:
//!
//! - A prediction t-test of each quantity's mean in the new runs, with Holm's correction. It names the
//!   culprits.
//! - Hotelling's T² of all, which sees a broken relation. It needs twice as many members as independent
//!   quantities.
//!
//! Three guards see what those cannot, with limits so wide that they add few false alarms. A quantity that
//! depends linearly on others must keep that relation. The runs must neither scatter wildly nor freeze. And
//! no [single place](places) may stray.

mod places;
mod rehearsal;
mod relations;

use crate::outcome::{Shift, Test};
use crate::stats::Sample;
use crate::stats::chance::{Law, SURELY};
pub(crate) use places::PlaceGuard;
use relations::{Relations, dot};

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

    /// Wild runs may cancel in their mean, and a quantity may have lost its noise.
    fn by_scatter(&self, new: &[Sample]) -> Vec<Culprit> {
        let Some(runs @ 2..) = new.first().map(|sample| sample.values.len()) else { return Vec::new() };
        let limit = GUARD * self.widest_ratio(runs, self.members);
        let culprit = |nth: usize, excess| {
            let sample = self.quantities[nth].sample;
            Self::culprit(nth, Test::Scatter, [sample, &new[nth]], limit * sample.spread, excess)
        };
        // How often runs agree by chance in a quantity, of which no two members do.
        let chance = (10.0 / (self.members as f64).powi(2)).powf(runs as f64 - 1.0);
        let tries = if new.iter().all(|sample| sample.range == 0.0) { 1.0 } else { new.len() as f64 };
        let is_frozen = |nth: &usize| new[*nth].range == 0.0 && self.quantities[*nth].sample.are_distinct;
        let frozen = Vec::from_iter((0..new.len()).filter(is_frozen).map(|nth| culprit(nth, 1.0)));
        if !frozen.is_empty() && chance * tries <= self.alpha / 5.0 {
            return frozen;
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
}
