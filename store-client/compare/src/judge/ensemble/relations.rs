//! How an ensemble's quantities go together: a QR factorisation of its members, in spreads from their means.

use crate::stats::Sample;

/// A quantity depends on others if they leave no more of its spread than this.
const DEPENDENT: f64 = 1e-6;

/// A quantity as a sum of the directions before it, and what is left of its spread.
pub(super) struct Column {
    pub quantity: usize,
    weights: Vec<f64>,
    pub rest: f64,
}

pub(super) struct Relations {
    /// Orthonormal, with a row for each member. A further row for each holds its quantity's grain.
    directions: Vec<Vec<f64>>,
    pub independent: Vec<Column>,
    pub dependent: Vec<Column>,
    /// There are twice as many members as independent quantities. If not, the later ones are in neither list.
    pub is_whole: bool,
}

pub(super) fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

impl Relations {
    /// Each comes with the size of its rounding.
    pub fn of<'s>(samples: impl Iterator<Item = (&'s Sample, f64)>) -> Self {
        let mut all =
            Self { directions: Vec::new(), independent: Vec::new(), dependent: Vec::new(), is_whole: true };
        for (quantity, (sample, rounding)) in samples.enumerate() {
            let (members, scale) = (sample.values.len(), (sample.count() - 1.0).sqrt());
            let mut vector =
                Vec::from_iter(sample.values.iter().map(|value| sample.standard(*value) / scale));
            vector.resize(members + all.directions.len(), 0.0);
            vector.push(sample.grain / sample.spread);
            let mut weights = vec![0.0; all.directions.len()];
            // The second round takes out what the first has left by rounding.
            for _ in 0..2 {
                for (direction, weight) in all.directions.iter().zip(&mut weights) {
                    let share = dot(direction, &vector);
                    vector.iter_mut().zip(direction).for_each(|(own, along)| *own -= share * along);
                    *weight += share;
                }
            }
            let column = Column { quantity, weights, rest: dot(&vector, &vector).sqrt() };
            if column.rest <= DEPENDENT.max((rounding / sample.spread).min(0.01)) {
                all.dependent.push(column);
            } else if 2 * all.independent.len() + 2 > members {
                all.is_whole = false;
                break;
            } else {
                all.directions.push(vector.iter().map(|own| own / column.rest).collect());
                all.independent.push(column);
            }
        }
        all
    }

    /// A point's coordinates along the directions. The square of their norm is its Mahalanobis distance.
    pub fn whitened(&self, point: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut along = Vec::with_capacity(self.independent.len());
        for column in &self.independent {
            along.push(column.residual(point(column.quantity), &along) / column.rest);
        }
        along
    }

    /// That of the mean of some members from the others, by the others' covariance alone. It follows from their
    /// block of the hat matrix, with no second factorisation.
    pub fn distance_left_out(&self, left: &[usize], members: usize) -> f64 {
        let hat = |one: usize, other: usize| {
            1.0 / members as f64 + self.directions.iter().map(|along| along[one] * along[other]).sum::<f64>()
        };
        let row = |one: &usize| {
            left.iter().map(|other| f64::from(one == other) - hat(*one, *other)).chain([1.0]).collect()
        };
        let (mut rows, count, mut sum): (Vec<Vec<f64>>, _, _) =
            (left.iter().map(row).collect(), left.len(), 0.0);
        for nth in 0..count {
            let pivot = rows[nth].clone();
            if pivot[nth] <= 1e-12 {
                return f64::INFINITY;
            }
            sum += pivot[count].powi(2) / pivot[nth];
            for row in &mut rows[nth + 1..] {
                let share = row[nth] / pivot[nth];
                row.iter_mut().zip(&pivot).for_each(|(own, above)| *own -= share * above);
            }
        }
        let (count, rest) = (count as f64, (members - count) as f64);
        ((rest - 1.0) * ((sum - count) / (count * count) - 1.0 / rest)).max(0.0)
    }
}

impl Column {
    /// What the directions before it do not account for of its `value`, at a point that lies `along` them.
    pub fn residual(&self, value: f64, along: &[f64]) -> f64 {
        value - dot(&self.weights, along)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaving_members_out_is_as_fitting_without_them() {
        let value = |quantity: usize, member: usize| {
            ((member * member * (quantity + 3)) as f64).sin() + member as f64 / 9.0
        };
        let fit = |members: std::ops::Range<usize>| {
            let samples = [0, 1, 2]
                .map(|quantity| Sample::of(members.clone().map(|nth| value(quantity, nth)).collect()));
            (Relations::of(samples.iter().map(|sample| (sample, 0.0))), samples)
        };
        let ((all, _), (rest, samples)) = (fit(0..20), fit(3..20));
        let along = rest.whitened(|quantity| {
            samples[quantity].standard((0..3).map(|nth| value(quantity, nth) / 3.0).sum())
        });
        assert!((all.distance_left_out(&[0, 1, 2], 20) / dot(&along, &along) - 1.0).abs() < 1e-10);
    }
}
