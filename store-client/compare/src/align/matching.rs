//! Pairs two sets of points, so that each pair is within tolerance if that can be done.
//!
//! Sorting both sides is not enough, since noise changes the order. So the points are split, column by
//! column, where a gap is wider than the tolerance. Few stay together, and those are searched.

use std::cmp::Ordering;

use super::neighbours;
use super::points::Points;

/// So many points without a partner each get the one that is most like them.
const FEW: usize = 64;

#[derive(Clone, Copy)]
struct Member {
    value: f64,
    side: u8,
    index: usize,
}

/// With `takes_misfits`, points that have no partner within tolerance get one all the same.
pub(super) fn pairs(points: &Points, takes_misfits: bool) -> Vec<[usize; 2]> {
    let of_side =
        |side: u8| (0..points.counts[usize::from(side)]).map(move |index| Member { value: 0.0, side, index });
    let mut members = Vec::from_iter(of_side(0).chain(of_side(1)));
    let (mut pairs, mut open) = (Vec::new(), vec![(0..members.len(), 0)]);
    while let Some((range, nth)) = open.pop() {
        let cluster = &mut members[range.clone()];
        match (&*cluster, points.scales.get(nth)) {
            _ if cluster.iter().all(|member| member.side == cluster[0].side) => {}
            (&[one, other], _) => {
                let pair = if one.side == 0 { [one.index, other.index] } else { [other.index, one.index] };
                pairs.extend((takes_misfits || points.apart(pair) <= 1.0).then_some(pair));
            }
            (_, None) => pairs.extend(search(points, cluster)),
            (_, Some(scale)) => {
                cluster
                    .iter_mut()
                    .for_each(|member| member.value = points.value(member.side.into(), member.index, scale));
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
        pairs.extend(misfits(points, super::unpaired::ranks(&pairs, points.counts)));
    }
    pairs
}

/// Equal points keep their order.
fn sorted(points: &Points, mut indices: [Vec<usize>; 2]) -> [Vec<usize>; 2] {
    for (side, indices) in indices.iter_mut().enumerate() {
        indices.sort_unstable_by(|&one, &other| {
            let by_column =
                |scale| points.value(side, one, scale).total_cmp(&points.value(side, other, scale));
            points
                .scales
                .iter()
                .map(by_column)
                .find(|order| *order != Ordering::Equal)
                .unwrap_or(one.cmp(&other))
        });
    }
    indices
}

fn search(points: &Points, cluster: &[Member]) -> Vec<[usize; 2]> {
    let of_side =
        |side| cluster.iter().filter(|member| member.side == side).map(|member| member.index).collect();
    let [old, fresh] = sorted(points, [0, 1].map(of_side));
    let in_order = Vec::from_iter(old.iter().zip(&fresh).map(|(&old, &fresh)| [old, fresh]));
    if old.len() == fresh.len() && in_order.iter().all(|&pair| points.apart(pair) <= 1.0) {
        return in_order;
    }
    neighbours::pairs(points, old, fresh)
}

fn misfits(points: &Points, indices: [Vec<usize>; 2]) -> Vec<[usize; 2]> {
    let [old, fresh] = sorted(points, indices);
    let is_turned = old.len() > fresh.len();
    let (fewer, mut more) = if is_turned { (fresh, old) } else { (old, fresh) };
    let pair = |one, other| if is_turned { [other, one] } else { [one, other] };
    if fewer.len() > FEW {
        return fewer.into_iter().zip(more).map(|(one, other)| pair(one, other)).collect();
    }
    let likest = |one| {
        let failing =
            |nth: &usize| points.distances(pair(one, more[*nth])).filter(|units| *units > 1.0).count();
        let nth = (0..more.len()).min_by_key(failing)?;
        Some(pair(one, more.remove(nth)))
    };
    fewer.into_iter().filter_map(likest).collect()
}
