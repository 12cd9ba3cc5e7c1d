//! Pairs two sets of points, so that each pair is within tolerance if that can be done.
//!
//! Sorting both sides is not enough, since noise changes the order. So the points are split, column by
//! column, where a gap is wider than the tolerance. Few stay together, and those are searched.

use std::cmp::Ordering;

use super::neighbours;
use crate::rules::{Extent, Tolerance};

/// So many points without a partner each get the one that is most like them.
const FEW: usize = 64;

/// What one column's values may differ by.
pub(super) struct Scale {
    pub column: usize,
    pub tolerance: Tolerance,
    pub extent: Extent,
    /// The most that `rtol` may give, and what passes in any case.
    pub most: f64,
    pub least: f64,
}

impl Scale {
    /// In units of the tolerance.
    #[inline]
    pub fn apart(&self, baseline: f64, new: f64) -> f64 {
        if baseline == new || (baseline.is_nan() && new.is_nan()) {
            return 0.0;
        }
        let allowed = self.tolerance.allowed_on_axis(baseline, new, self.extent, self.most).max(self.least);
        let units = self.tolerance.shortened((baseline - new).abs()) / allowed;
        if units.is_nan() { f64::INFINITY } else { units }
    }

    /// Whether values that lie further apart are also less alike.
    pub fn is_straight(&self) -> bool {
        self.tolerance.period == 0.0
    }
}

pub(super) struct Points<'p> {
    /// Of the columns that count, the most telling first.
    pub scales: Vec<Scale>,
    /// Row by row.
    pub values: [&'p [f64]; 2],
    pub counts: [usize; 2],
    pub width: usize,
}

#[derive(Clone, Copy)]
struct Member {
    value: f64,
    side: u8,
    index: usize,
}

impl Points<'_> {
    #[inline]
    pub fn value(&self, side: usize, index: usize, scale: &Scale) -> f64 {
        self.values[side][index * self.width + scale.column]
    }

    fn distances(&self, [old, fresh]: [usize; 2]) -> impl Iterator<Item = f64> {
        self.scales
            .iter()
            .map(move |scale| scale.apart(self.value(0, old, scale), self.value(1, fresh, scale)))
    }

    /// A pair is within tolerance up to 1.
    pub fn apart(&self, pair: [usize; 2]) -> f64 {
        self.distances(pair).fold(0.0, f64::max)
    }

    /// With `takes_misfits`, points that have no partner within tolerance get one all the same.
    pub fn pairs(&self, takes_misfits: bool) -> Vec<[usize; 2]> {
        let of_side = |side: u8| {
            (0..self.counts[usize::from(side)]).map(move |index| Member { value: 0.0, side, index })
        };
        let mut members = Vec::from_iter(of_side(0).chain(of_side(1)));
        let (mut pairs, mut open) = (Vec::new(), vec![(0..members.len(), 0)]);
        while let Some((range, nth)) = open.pop() {
            let cluster = &mut members[range.clone()];
            match (&*cluster, self.scales.get(nth)) {
                _ if cluster.iter().all(|member| member.side == cluster[0].side) => {}
                (&[one, other], _) => {
                    let pair =
                        if one.side == 0 { [one.index, other.index] } else { [other.index, one.index] };
                    pairs.extend((takes_misfits || self.apart(pair) <= 1.0).then_some(pair));
                }
                (_, None) => pairs.extend(self.search(cluster)),
                (_, Some(scale)) => {
                    cluster.iter_mut().for_each(|member| {
                        member.value = self.value(member.side.into(), member.index, scale)
                    });
                    cluster.sort_unstable_by(|one, other| one.value.total_cmp(&other.value));
                    let are_near = |one: &Member, next: &Member| {
                        !scale.is_straight()
                            || scale.apart(one.value, next.value) <= 1.0
                            || scale.apart(next.value, one.value) <= 1.0
                    };
                    let mut start = range.start;
                    for part in cluster.chunk_by(are_near) {
                        open.push((start..start + part.len(), nth + 1));
                        start += part.len();
                    }
                }
            }
        }
        if takes_misfits {
            pairs.extend(self.misfits(super::unpaired::ranks(&pairs, self.counts)));
        }
        pairs
    }

    /// Equal points keep their order.
    fn sorted(&self, mut indices: [Vec<usize>; 2]) -> [Vec<usize>; 2] {
        for (side, indices) in indices.iter_mut().enumerate() {
            indices.sort_unstable_by(|&one, &other| {
                let by_column =
                    |scale| self.value(side, one, scale).total_cmp(&self.value(side, other, scale));
                self.scales
                    .iter()
                    .map(by_column)
                    .find(|order| *order != Ordering::Equal)
                    .unwrap_or(one.cmp(&other))
            });
        }
        indices
    }

    fn search(&self, cluster: &[Member]) -> Vec<[usize; 2]> {
        let of_side =
            |side| cluster.iter().filter(|member| member.side == side).map(|member| member.index).collect();
        let [old, fresh] = self.sorted([0, 1].map(of_side));
        let in_order = Vec::from_iter(old.iter().zip(&fresh).map(|(&old, &fresh)| [old, fresh]));
        if old.len() == fresh.len() && in_order.iter().all(|&pair| self.apart(pair) <= 1.0) {
            return in_order;
        }
        neighbours::pairs(self, old, fresh)
    }

    fn misfits(&self, indices: [Vec<usize>; 2]) -> Vec<[usize; 2]> {
        let [old, fresh] = self.sorted(indices);
        let is_turned = old.len() > fresh.len();
        let (fewer, mut more) = if is_turned { (fresh, old) } else { (old, fresh) };
        let pair = |one, other| if is_turned { [other, one] } else { [one, other] };
        if fewer.len() > FEW {
            return fewer.into_iter().zip(more).map(|(one, other)| pair(one, other)).collect();
        }
        let likest = |one| {
            let failing =
                |nth: &usize| self.distances(pair(one, more[*nth])).filter(|units| *units > 1.0).count();
            let nth = (0..more.len()).min_by_key(failing)?;
            Some(pair(one, more.remove(nth)))
        };
        fewer.into_iter().filter_map(likest).collect()
    }
}
