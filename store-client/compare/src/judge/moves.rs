//! How large a key's failures are, as a share of their quantity's scale. It ranks them, and passes none.
//!
//! A scale that is too large would let `mint --below` take a real change. So each doubt makes it smaller.
//!
//! The scale is the largest magnitude of the baseline's array, column or list, so that noise near zero ranks
//! last. A marker such as -9999, or a minority far above the rest, is left out. Lone numbers and labelled
//! rows are each their own scale, and an axis far from its origin has its step. Where the scale may still
//! hide a signal, the finding gets a [`Doubt`], and `--below` leaves it.

use crate::outcome::Doubt;
use crate::rules::DEFAULT_RTOL;
use crate::stats::Profile;

/// The share of itself by which no value moves without a cause.
pub(crate) const LARGE: f64 = 0.1;

/// Values whose range is below this share of them say more of their origin than of their size.
pub(super) const OFFSET: f64 = 0.05;

/// Failing values of about one magnitude.
#[derive(Clone, Copy)]
struct Move {
    bin: u64,
    /// The largest of their magnitudes on either side, of their distances, and of those as shares of the baseline's value.
    reach: f64,
    widest: f64,
    relative: f64,
}

#[derive(Clone, Default)]
pub(super) struct Moves {
    /// Those that have yet to be set against the whole of their quantity, by bin.
    open: Vec<Move>,
    /// A value changed its sign, as what rounding leaves does half of the time.
    flips: bool,
    /// Whether a value shrank by a tenth, and whether one grew by that.
    ways: [bool; 2],
    /// The largest magnitude of the quantity, on either side, and the widest of its moves.
    largest: f64,
    widest: f64,
    /// Of complex numbers: the largest magnitude of either part, and its widest move.
    parts: [[f64; 2]; 2],
    size: Size,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub moved: f64,
    /// Of the values that may be rounding, or a small quantity of their own.
    pub near_zero: f64,
    pub doubt: Option<Doubt>,
}

/// What the values of a quantity are measured against.
#[derive(Clone, Copy)]
pub(super) enum Scale<'p> {
    /// Each is a quantity of its own.
    Own,
    /// That of its faintest column.
    Known(f64),
    /// Of an axis, whose values say nothing of its size.
    Step(f64),
    /// The top of the baseline's magnitudes, but for a sentinel and for a few that lie far above the rest.
    Bulk(&'p Profile),
    /// It may be several quantities, so magnitudes that lie far apart say nothing of each other.
    Clusters(&'p Profile),
}

/// What else a file holds that a whole key may be the rounding of.
#[derive(Clone, Copy, Default)]
pub(crate) struct Beside {
    pub largest: f64,
    /// They follow one label in a text and have no names of their own, as the components of a vector do.
    pub are_components: bool,

    /// The largest magnitude among all the keys that failed.
    pub largest_moved: f64,
}

/// Whether values up to `size` are what rounding leaves of ones up to `largest`. A trace species has one sign, and
/// such remains have both.
pub(crate) fn is_rounding(size: f64, largest: f64, has_both_signs: bool) -> bool {
    let (share, most) = if has_both_signs { (1e-7, 1e-5) } else { (1e-12, 1e-11) };
    size <= (share * largest).min(most)
}

/// Whether a move may be the whole signal of values that ride on an offset, as a wave does on the air's pressure.
/// A range within the default tolerance is no signal.
pub(crate) fn hides_in_offset(widest: f64, [low, high]: [f64; 2]) -> bool {
    let (range, largest) = (high - low, high.max(-low));
    range > DEFAULT_RTOL * largest
        && range < OFFSET * largest
        && widest > 0.01 * range
        && widest < LARGE * largest
}

impl Moves {
    #[inline]
    pub fn add(&mut self, [baseline, new]: [f64; 2], distance: f64) {
        self.flips |= baseline == 0.0 || (baseline < 0.0) != (new < 0.0);
        self.ways[usize::from(new.abs() > baseline.abs())] |= distance >= LARGE * baseline.abs();
        self.keep(baseline.abs().max(new.abs()), distance, distance / baseline.abs());
    }

    pub fn add_parts(&mut self, baseline: [f64; 2], steps: [f64; 2]) {
        self.widen_parts([0, 1].map(|part| [baseline[part].abs(), steps[part].abs()]));
    }

    fn widen_parts(&mut self, parts: [[f64; 2]; 2]) {
        let pairs = self.parts.as_flattened_mut().iter_mut().zip(parts.as_flattened());
        pairs.for_each(|(own, other)| *own = own.max(*other));
    }

    /// Of those that have yet to be measured.
    pub fn widest_open(&self) -> f64 {
        self.open.iter().map(|one| one.widest).fold(0.0, f64::max)
    }

    /// Of many values, from their widest distance and their largest as a share of either side's value.
    pub fn add_many(&mut self, widest: f64, relative: f64) {
        let of_baseline = relative / (1.0 - relative).max(0.0);
        self.keep(widest / relative.min(1.0), widest, of_baseline);
    }

    fn keep(&mut self, reach: f64, widest: f64, relative: f64) {
        // The exponent without its last two bits: magnitudes within a factor of 16.
        let bin = reach.to_bits() >> 54;
        match self.open.binary_search_by_key(&bin, |known| known.bin) {
            Ok(nth) => {
                let known = &mut self.open[nth];
                (known.reach, known.widest) = (known.reach.max(reach), known.widest.max(widest));
                known.relative = known.relative.max(relative);
            }
            Err(nth) => self.open.insert(nth, Move { bin, reach, widest, relative }),
        }
    }

    pub fn merge(&mut self, other: Self) {
        other.open.into_iter().for_each(|one| self.keep(one.reach, one.widest, one.relative));
        self.flips |= other.flips;
        self.widen_parts(other.parts);
        self.ways = [0, 1].map(|way| self.ways[way] | other.ways[way]);
        self.size.doubt = self.size.doubt.max(other.size.doubt);
        (self.largest, self.widest) = (self.largest.max(other.largest), self.widest.max(other.widest));
        self.size.moved = self.size.moved.max(other.size.moved);
        self.size.near_zero = self.size.near_zero.max(other.size.near_zero);
    }

    /// Whether the size would be another with a scale below `largest`.
    pub fn depends_on_scale(&self, largest: f64) -> bool {
        let widest = self.widest_open();
        self.open.iter().any(|one| one.relative > 1.02 * widest / largest)
    }

    /// Ends a quantity, whose baseline has this range.
    pub fn measure(&mut self, scale: Scale, [low, high]: [f64; 2]) {
        let (largest, has_both_signs) = (high.max(-low).max(0.0), self.flips || (low < 0.0 && high > 0.0));
        let is_noise = |size: f64| is_rounding(size, largest, has_both_signs);
        let clusters = match scale {
            Scale::Bulk(profile) | Scale::Clusters(profile) => profile.clusters(largest, is_noise),
            _ => Vec::new(),
        };
        let (total, mut below) = (clusters.iter().map(|cluster| cluster.count).sum::<u64>(), 0);
        let middle = clusters.iter().find(|cluster| {
            below += cluster.count;
            2 * below > total
        });
        let bulk = middle.map_or(0.0, |cluster| cluster.top);
        // Only such a quantity has values that are small by chance.
        let crosses_zero = match scale {
            Scale::Bulk(profile) | Scale::Clusters(profile) => profile.crosses_zero(is_noise),
            _ => low < 0.0 && high > 0.0,
        };
        // But noise that moves those by much of themselves moves the large ones about as far.
        let noise =
            self.open.iter().filter(|one| one.relative < LARGE).map(|one| one.widest).fold(0.0, f64::max);
        let [real, imaginary] = std::mem::take(&mut self.parts);
        let hides_part = |[own, widest]: [f64; 2], [other, _]: [f64; 2]| {
            widest > LARGE * own && widest < LARGE * other && !is_rounding(own.max(widest), largest, true)
        };
        if hides_part(real, imaginary) || hides_part(imaginary, real) {
            self.doubt(Doubt::SmallValue);
        }
        if !matches!(scale, Scale::Step(_)) && hides_in_offset(self.widest_open(), [low, high]) {
            self.doubt(Doubt::Offset);
        }
        for Move { reach, widest, relative, .. } in std::mem::take(&mut self.open) {
            (self.largest, self.widest) = (self.largest.max(largest).max(reach), self.widest.max(widest));
            let of = |scale: f64| {
                Some(relative.min(widest / scale)).filter(|size| size.is_finite()).unwrap_or(1.0)
            };
            let own = match scale {
                Scale::Own if self.flips && is_rounding(reach, largest, false) => largest,
                Scale::Own if is_rounding(reach, largest, false) => {
                    self.size.near_zero = self.size.near_zero.max(of(0.0));
                    self.doubt(Doubt::NearZero);
                    continue;
                }
                Scale::Own => 0.0,
                Scale::Known(scale) => scale,
                Scale::Step(step) => {
                    self.size.moved = self.size.moved.max((widest / step).min(f64::MAX));
                    continue;
                }
                Scale::Clusters(_) if !is_noise(reach) => {
                    let around = clusters.iter().take_while(|cluster| cluster.bottom <= reach).last();
                    let most = if crosses_zero { f64::INFINITY } else { 10.0 * reach };
                    around.map_or(0.0, |cluster| cluster.top.min(most))
                }
                Scale::Bulk(_) | Scale::Clusters(_) => bulk,
            };
            self.size.moved = self.size.moved.max(of(own));
            let is_by_chance = crosses_zero && LARGE * widest <= noise;
            if relative >= LARGE && of(own) < LARGE && !is_by_chance && !is_rounding(reach, largest, true) {
                self.doubt(Doubt::SmallValue);
            }
        }
    }

    pub fn doubt(&mut self, doubt: Doubt) {
        self.size.doubt = self.size.doubt.max(Some(doubt));
    }

    /// Takes a size that was found in another way, if that is smaller.
    pub fn limit(&mut self, size: f64) {
        self.size.moved = self.size.moved.min(size);
    }

    /// Of a key of so many values, all of which may be rounding.
    pub fn size(&self, count: u64, beside: Beside) -> Size {
        // Of more, some would have changed their sign, or gone the other way.
        let is_erratic = self.flips || self.ways == [true; 2];
        let may_be_noise = is_erratic || count < 8;
        let is_faint_component = beside.are_components && self.largest <= (1e-8 * beside.largest).min(1e-9);
        let is_noise = self.flips && is_rounding(self.largest, beside.largest, beside.are_components)
            // A solver may leave the same sign each time. But its rounding changes only if something else does.
            || is_faint_component && beside.largest_moved > 1e6 * self.largest;
        let tiny = match (is_erratic, count) {
            (false, _) => 1e-13,
            (true, 1) => 1e-8,
            (true, _) => (1e-8 * beside.largest).clamp(1e-11, 1e-8),
        };
        match self.size {
            Size { moved, .. } if is_noise && moved >= 0.01 => {
                Size { moved: self.widest / beside.largest, ..Size::default() }
            }
            Size { moved, near_zero, .. }
                if (is_faint_component || may_be_noise && self.largest < tiny) && moved >= 0.2 =>
            {
                Size { moved: 0.0, near_zero: moved.max(near_zero), doubt: Some(Doubt::NearZero) }
            }
            size => size,
        }
    }
}
