//! A largest matching of points that lie closer together than their tolerance: Pothen and Fan's augmenting
//! paths, over a k-d tree from which each point is taken as it is found.

use std::ops::Range;

use super::points::Points;

/// How many points are looked at for each, on average, before the rest stay without a partner.
const VISITS_EACH: usize = 4096;
/// How long a search goes on for a nearer point, once it has one.
const PATIENCE: usize = 32;

/// The new side's points. The middle one of each range splits that range.
struct Tree<'t> {
    points: &'t Points<'t>,
    order: Vec<usize>,
    /// The scale along which each splits.
    axes: Vec<usize>,
    visits_left: usize,
}

/// The places of a tree that can still be taken.
#[derive(Clone)]
struct Pool {
    holds: Vec<bool>,
    /// In the range that each splits.
    counts: Vec<usize>,
}

struct Search {
    old: usize,
    best: Option<usize>,
    within: f64,
    patience: usize,
}

pub(super) fn pairs(points: &Points, mut waiting: Vec<usize>, order: Vec<usize>) -> Vec<[usize; 2]> {
    let count = order.len();
    let mut tree =
        Tree { points, order, axes: vec![0; count], visits_left: VISITS_EACH * (count + waiting.len()) };
    let mut all = Pool { holds: vec![true; count], counts: vec![0; count] };
    tree.build(0..count, &mut all);
    let (mut free, mut partners) = (all.clone(), vec![None; count]);
    waiting.retain(|&old| tree.take(&mut free, old).map(|place| partners[place] = Some(old)).is_none());
    while !waiting.is_empty() && free.counts[count / 2] > 0 {
        let (before, mut unvisited) = (waiting.len(), all.clone());
        waiting.retain(|&root| {
            // Each point of the baseline, and the place that it would give up.
            let mut path = vec![(root, 0)];
            while let Some(&(old, _)) = path.last() {
                if let Some(place) = tree.take(&mut free, old) {
                    path.into_iter().rfold(place, |place, (old, given_up)| {
                        partners[place] = Some(old);
                        given_up
                    });
                    return false;
                }
                match tree.take(&mut unvisited, old) {
                    Some(place) => path.extend(partners[place].map(|other| (other, place))),
                    None => drop(path.pop()),
                }
            }
            true
        });
        if waiting.len() == before {
            break;
        }
    }
    partners.into_iter().zip(tree.order).filter_map(|(old, fresh)| Some([old?, fresh])).collect()
}

fn halves(range: &Range<usize>) -> (usize, [Range<usize>; 2]) {
    let middle = range.start + range.len() / 2;
    (middle, [range.start..middle, middle + 1..range.end])
}

impl Tree<'_> {
    fn build(&mut self, range: Range<usize>, pool: &mut Pool) {
        if range.is_empty() {
            return;
        }
        let ((middle, parts), points) = (halves(&range), self.points);
        let members = &mut self.order[range.clone()];
        let spreads = points.scales.iter().map(|scale| {
            let values = || members.iter().map(|&index| points.value(1, index, scale));
            let [low, high] = [f64::min, f64::max].map(|pick| values().fold(f64::NAN, pick));
            if scale.is_straight() { scale.apart(low, high) } else { -1.0 }
        });
        if let Some((axis, _)) = spreads.enumerate().max_by(|one, other| one.1.total_cmp(&other.1)) {
            let value = |index: &usize| points.value(1, *index, &points.scales[axis]);
            members.select_nth_unstable_by(middle - range.start, |one, other| {
                value(one).total_cmp(&value(other))
            });
            self.axes[middle] = axis;
        }
        pool.counts[middle] = range.len();
        parts.into_iter().for_each(|part| self.build(part, pool));
    }

    /// Takes a point that is within tolerance of `old`, and among the nearest.
    fn take(&mut self, pool: &mut Pool, old: usize) -> Option<usize> {
        let (mut search, mut range) =
            (Search { old, best: None, within: 1.0, patience: PATIENCE }, 0..self.order.len());
        self.visit(range.clone(), pool, &mut search);
        let place = search.best?;
        pool.holds[place] = false;
        loop {
            let (middle, [lower, upper]) = halves(&range);
            pool.counts[middle] -= 1;
            if middle == place {
                return Some(place);
            }
            range = if place < middle { lower } else { upper };
        }
    }

    fn visit(&mut self, range: Range<usize>, pool: &Pool, search: &mut Search) {
        let ((middle, [lower, upper]), points) = (halves(&range), self.points);
        if range.is_empty() || pool.counts[middle] == 0 || search.patience == 0 || self.visits_left == 0 {
            return;
        }
        self.visits_left -= 1;
        let (mut parts, mut to_other_part) = ([lower, upper], 0.0);
        if let Some(scale) = points.scales.get(self.axes[middle]).filter(|scale| scale.is_straight()) {
            let (own, split) =
                (points.value(0, search.old, scale), points.value(1, self.order[middle], scale));
            parts.rotate_left(usize::from(own > split));
            to_other_part = scale.apart(own, split);
        }
        let [near, far] = parts;
        self.visit(near, pool, search);
        if to_other_part > search.within || search.patience == 0 {
            return;
        }
        search.patience -= usize::from(search.best.is_some());
        let units = pool.holds[middle].then(|| points.apart([search.old, self.order[middle]]));
        if let Some(units) = units.filter(|units| *units <= search.within) {
            (search.best, search.within) = (Some(middle), units);
            search.patience = if units == 0.0 { 0 } else { search.patience };
        }
        self.visit(far, pool, search);
    }
}
