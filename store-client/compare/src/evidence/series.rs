//! A series of any length, in a bounded number of points.

use super::{Axis, Pair, Verdict};
use basemint_model::Key;

const BUCKETS: usize = 256;
/// Fewer values make no curve.
const SHORTEST: u64 = 3;

pub struct Series {
    /// In order. Of each stretch: the worst pair, the largest failing difference, and the baseline's extremes.
    pub points: Vec<Point>,
    /// How many values they stand for.
    pub count: u64,
    pub axis: Axis,
    pub units: Option<String>,
    /// Which part of the key this is, if not all.
    pub part: String,
}

#[derive(Clone, Copy, Debug)]
pub struct Point {
    pub index: u64,
    pub x: f64,
    pub pair: Pair,
}

/// Takes points in any order. Its buckets widen as the indices grow.
#[derive(Default)]
pub(crate) struct Trace {
    buckets: Vec<Option<Bucket>>,
    /// A bucket spans two to this power of indices.
    shift: u32,
    pushed: u64,
    pub count: u64,
}

#[derive(Clone, Copy)]
struct Bucket {
    worst: Point,
    /// The worst that has a distance.
    widest: Point,
    low: Point,
    high: Point,
}

impl Bucket {
    fn add(&mut self, point: Point) {
        let pair = &point.pair;
        if pair.is_worse_than(&self.worst.pair) {
            self.worst = point;
        }
        let has_distance = |pair: &Pair| pair.verdict != Verdict::Mismatch;
        if has_distance(pair) && (!has_distance(&self.widest.pair) || pair.is_worse_than(&self.widest.pair)) {
            self.widest = point;
        }
        if pair.baseline < self.low.pair.baseline || self.low.pair.baseline.is_nan() {
            self.low = point;
        }
        if pair.baseline > self.high.pair.baseline || self.high.pair.baseline.is_nan() {
            self.high = point;
        }
    }

    fn points(self) -> [Point; 4] {
        [self.worst, self.widest, self.low, self.high]
    }
}

impl Trace {
    /// Adds the next value.
    pub fn push(&mut self, x: Option<f64>, pair: Pair) {
        self.put(None, x, pair);
    }

    /// The same, unless it has an `index` of its own.
    pub fn put(&mut self, index: Option<u64>, x: Option<f64>, pair: Pair) {
        let index = index.unwrap_or(self.pushed);
        self.add(Point { index, x: x.unwrap_or(index as f64), pair });
        self.pushed += 1;
        self.count = self.pushed;
    }

    pub fn add(&mut self, point: Point) {
        self.count = self.count.max(point.index + 1);
        while point.index >> self.shift >= BUCKETS as u64 {
            self.shift += 1;
            let kept = std::mem::take(&mut self.buckets);
            kept.into_iter().flatten().flat_map(Bucket::points).for_each(|point| self.place(point));
        }
        self.place(point);
    }

    fn place(&mut self, point: Point) {
        let slot = (point.index >> self.shift) as usize;
        if slot >= self.buckets.len() {
            self.buckets.resize(slot + 1, None);
        }
        let alone = Bucket { worst: point, widest: point, low: point, high: point };
        self.buckets[slot].get_or_insert(alone).add(point);
    }

    /// One point of each bucket.
    pub fn worst_points(&self) -> impl Iterator<Item = Point> {
        self.buckets.iter().flatten().map(|bucket| bucket.worst)
    }

    pub fn worst(&self) -> Pair {
        let pairs = self.worst_points().map(|point| point.pair);
        pairs.fold(Pair::BLANK, |worst, pair| if pair.is_worse_than(&worst) { pair } else { worst })
    }

    /// None where there is no curve to draw.
    pub fn series(self, axis: Axis) -> Option<Series> {
        let mut points: Vec<_> = self.buckets.into_iter().flatten().flat_map(Bucket::points).collect();
        points.sort_by_key(|point| point.index);
        points.dedup_by_key(|point| point.index);
        let has_numbers =
            points.iter().any(|point| point.pair.baseline.is_finite() || point.pair.new.is_finite());
        let series = Series { points, count: self.count, axis, units: None, part: String::new() };
        (has_numbers && self.count >= SHORTEST).then_some(series)
    }
}

/// The curves that one key may be drawn as.
#[derive(Default)]
pub(crate) struct Curves {
    /// The values that are in no long list.
    pub loose: Trace,
    /// The list with the worst difference, and its place.
    list: Option<(Trace, String)>,
}

impl Curves {
    pub fn add_list(&mut self, fill: impl FnOnce(&mut Trace), place: impl FnOnce() -> String) {
        // A shorter list is a point or a vector, and no curve of its own.
        const SHORTEST_LIST: u64 = 4;
        let mut trace = Trace::default();
        fill(&mut trace);
        if trace.count < SHORTEST_LIST {
            trace.worst_points().for_each(|point| self.loose.push(None, point.pair));
        } else if self.list.as_ref().is_none_or(|(kept, _)| trace.worst().is_worse_than(&kept.worst())) {
            self.list = Some((trace, place()));
        }
    }

    pub fn series(self, key: &Key, axis: Axis) -> Option<Series> {
        let (trace, part) = match self.list {
            Some((list, place)) if !self.loose.worst().is_worse_than(&list.worst()) => (list, place),
            _ => (self.loose, String::new()),
        };
        Some(Series { part: if part == key.shown() { String::new() } else { part }, ..trace.series(axis)? })
    }
}
