//! The spread of one quantity's baseline values, from which its allowances follow.

use std::collections::HashMap;

use super::{Course, Gather};
use crate::rules::Extent;
use basemint_model::{Cell, Counted, Tree, number};

/// A bin holds the magnitudes that share their exponent and three more bits, and so spans an eighth at most.
const BIN_SHIFT: u32 = 49;

const MOST_SERIES: usize = 100_000;

fn bin(size: f64) -> usize {
    (size.to_bits() >> BIN_SHIFT) as usize
}

/// The most columns of an array, or a list of lists, that may be a table.
pub(crate) const NARROW: usize = 32;

/// The largest magnitude in each column.
#[derive(Default)]
pub(crate) struct ColumnSizes {
    largest: [f64; NARROW],
    is_wide: bool,
}

impl ColumnSizes {
    pub fn add(&mut self, column: usize, value: f64) {
        match self.largest.get_mut(column) {
            Some(largest) if Counted::ALL.includes(value) => *largest = largest.max(value.abs()),
            Some(_) => {}
            None => self.is_wide = true,
        }
    }

    pub fn faintest(&self) -> Option<f64> {
        self.largest.into_iter().filter(|largest| *largest > 0.0 && !self.is_wide).reduce(f64::min)
    }
}

/// A count for every bin of either sign, which an array's many values fill without a branch.
pub(crate) struct Counts(Vec<u64>);

impl Default for Counts {
    fn default() -> Self {
        Self(vec![0; 1 << (u64::BITS - BIN_SHIFT)])
    }
}

impl Counts {
    pub fn add(&mut self, values: &[f64], counted: &Counted) {
        // The first bin is zero's, and says nothing.
        values.iter().for_each(|&value| self.0[if counted.includes(value) { bin(value) } else { 0 }] += 1);
    }
}

/// Counts magnitudes, over only the bins that it has met.
#[derive(Clone, Default)]
struct Histogram {
    first: usize,
    counts: Vec<u64>,
}

impl Histogram {
    #[inline]
    fn add(&mut self, bin: usize, count: u64) {
        match self.counts.get_mut(bin.wrapping_sub(self.first)) {
            Some(known) => *known += count,
            None => self.grow(bin, count),
        }
    }

    #[cold]
    fn grow(&mut self, bin: usize, count: u64) {
        let below = if self.counts.is_empty() { 0 } else { self.first.saturating_sub(bin) };
        self.first = if self.counts.is_empty() { bin } else { self.first - below };
        self.counts.splice(..0, std::iter::repeat_n(0, below));
        self.counts.resize(self.counts.len().max(bin - self.first + 1), 0);
        self.counts[bin - self.first] += count;
    }

    fn bins(&self) -> impl Iterator<Item = (usize, u64)> {
        (self.first..).zip(self.counts.iter().copied())
    }

    fn merge(&mut self, other: &Self) {
        other.bins().for_each(|(bin, count)| self.add(bin, count));
    }

    fn total(&self) -> u64 {
        self.counts.iter().sum()
    }

    /// From the lower edges of the bins, so never too large. It is 0 where there are no values.
    fn median(&self) -> f64 {
        let nth = |rank: u64| {
            let mut seen = 0;
            let found = self.bins().find(|(_, count)| {
                seen += count;
                seen > rank
            });
            found.map_or(0.0, |(bin, _)| f64::from_bits((bin as u64) << BIN_SHIFT))
        };
        let total = self.total();
        nth(total.saturating_sub(1) / 2).midpoint(nth(total / 2))
    }
}

pub(crate) struct Cluster {
    pub bottom: f64,
    pub top: f64,
    pub count: u64,
}

#[derive(Clone, Default)]
pub(crate) struct Profile {
    /// Of the negative values, then of the positive.
    sizes: [Histogram; 2],
    section: Option<u64>,
    /// Its values lie under different labels, and so may be several quantities.
    pub is_labelled: bool,
    /// Where its values are narrow rows: the least of the columns' largest magnitudes, zero aside.
    pub faintest_column: Option<f64>,
    /// By section, where that is asked for, and until there are too many.
    series: Option<HashMap<u64, Course>>,
}

impl Profile {
    pub fn new(minds_series: bool) -> Self {
        Self { series: minds_series.then(HashMap::new), ..Self::default() }
    }

    /// Of each section, if they take turns. Those that come once each, as `step 1:` and `step 2:` do, are one series.
    pub fn extents(&self) -> Option<HashMap<u64, Extent>> {
        let series = self.series.as_ref()?;
        let values: u64 = series.values().map(|course| course.count).sum();
        let extent = |course: &Course| Extent { largest: course.largest(), range: course.high - course.low };
        (series.len() > 1 && values >= 2 * series.len() as u64)
            .then(|| series.iter().map(|(section, course)| (*section, extent(course))).collect())
    }

    #[inline]
    pub fn add_number(&mut self, value: f64) {
        if bin(value.abs()) > 0 {
            self.sizes[usize::from(value > 0.0)].add(bin(value.abs()), 1);
        }
    }

    pub fn add_counts(&mut self, counts: &Counts) {
        let (positive, negative) = counts.0.split_at(counts.0.len() / 2);
        for (own, theirs) in self.sizes.iter_mut().zip([negative, positive]) {
            theirs
                .iter()
                .enumerate()
                .skip(1)
                .filter(|(_, count)| **count > 0)
                .for_each(|(bin, count)| own.add(bin, *count));
        }
    }

    /// Of the scalars in a list, or in lists of lists.
    pub fn of_list(list: Tree) -> Self {
        let mut profile = Self::default();
        list.each_leaf(&mut |item| match item.cell() {
            Cell::Text(_) => profile.is_labelled = true,
            cell => profile.add(cell, 0),
        });
        let mut columns = ColumnSizes::default();
        for (index, item) in list.items().filter(|row| row.is_list()).flat_map(|row| row.items().enumerate())
        {
            item.cell().number().into_iter().for_each(|number| columns.add(index, number.to_f64()));
        }
        Self { faintest_column: columns.faintest(), ..profile }
    }

    /// The smaller of the median negative and the median positive magnitude: 0 unless it crosses zero.
    pub fn crossing_size(&self) -> f64 {
        self.sizes[0].median().min(self.sizes[1].median())
    }

    fn nonzero(&self) -> Histogram {
        let mut both = self.sizes[0].clone();
        both.merge(&self.sizes[1]);
        both
    }

    /// Of the magnitudes that are not zero.
    pub fn median(&self) -> f64 {
        self.nonzero().median()
    }

    /// Its magnitudes in ascending groups, which gaps of a factor of 100 part. Left out are those that are noise, and
    /// `largest` if that is all nines, as a value that marks a gap is.
    pub fn clusters(&self, largest: f64, is_noise: impl Fn(f64) -> bool) -> Vec<Cluster> {
        let edge = |bin: usize| f64::from_bits((bin as u64) << BIN_SHIFT);
        let is_marker = largest >= 99.0 && (largest.floor() + 1.0).log10().fract() == 0.0;
        let is_data = |&(at, count): &(usize, u64)| {
            count > 0 && !is_noise(edge(at)) && !(is_marker && at >= bin(largest))
        };
        let mut clusters = Vec::<Cluster>::new();
        for (at, count) in self.nonzero().bins().filter(is_data) {
            let (bottom, top) = (edge(at), edge(at + 1).min(largest));
            match clusters.last_mut().filter(|last| bottom < 100.0 * last.top) {
                Some(last) => (last.top, last.count) = (top, last.count + count),
                None => clusters.push(Cluster { bottom, top, count }),
            }
        }
        clusters
    }

    /// Whether its negative and its positive values reach into each other's range. A marker's do not.
    pub fn crosses_zero(&self, is_noise: impl Fn(f64) -> bool) -> bool {
        let spans = self.sizes.each_ref().map(|sizes| {
            let mut edges = sizes
                .bins()
                .filter(|(_, count)| *count > 0)
                .map(|(at, _)| f64::from_bits((at as u64) << BIN_SHIFT))
                .filter(|edge| !is_noise(*edge));
            edges.next().map(|least| [least, edges.last().unwrap_or(least)])
        });
        matches!(spans, [Some(below), Some(above)] if below[0] <= 100.0 * above[1] && above[0] <= 100.0 * below[1])
    }

    /// The share of those that lie between these two.
    pub fn share_between(&self, low: f64, high: f64) -> f64 {
        let both = self.nonzero();
        let within = both.bins().filter(|(at, _)| (bin(low)..=bin(high)).contains(at));
        within.map(|(_, count)| count).sum::<u64>() as f64 / both.total() as f64
    }
}

impl Gather for Profile {
    const HAS_SECTIONS: bool = true;

    fn add(&mut self, cell: Cell, section: u64) {
        let parts = match cell {
            Cell::Complex(text) => number::complex(text),
            _ => cell.number().map(|number| [number.to_f64(), f64::NAN]),
        };
        for value in parts.into_iter().flatten().filter(|value| Counted::ALL.includes(*value)) {
            self.is_labelled |= *self.section.get_or_insert(section) != section;
            self.add_number(value);
            self.series.iter_mut().for_each(|series| series.entry(section).or_default().add(value));
            self.series.take_if(|series| series.len() > MOST_SERIES);
        }
    }

    /// Each list is a quantity of its own.
    fn add_list(&mut self, _: Tree) {}
}
