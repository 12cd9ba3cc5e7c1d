//! Finds the vectors that point the other way, where `free_sign` allows that.
//!
//! Lone numbers keep their sign. So do ids, times and coordinates, unless the rule's `key` names them. A
//! coordinate that the file does not declare is known by its name or by its even steps. A complex vector may
//! change its sign, but not its phase.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;

use super::hash;
use crate::rules::{FreeSign, KeyRules};
use basemint_model::ReadError;

/// How much better two vectors agree once one is flipped, in the sum of their differences.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leaning {
    gain: f64,
    count: u64,
    /// Of the baseline's values, each less the first: their least, greatest, sum and sum of squares.
    first: f64,
    sums: [f64; 4],
}

/// What the rules and the file say of a vector, beside its values.
#[derive(Clone, Copy)]
pub(crate) enum Standing {
    /// A rule's `key` names it, so it may flip whatever it looks like.
    Named,
    Plain,
    /// It is one series, with a name such as `x` or `lat`.
    LikeCoordinate,
}

impl Standing {
    pub fn of(rules: &KeyRules, is_like_coordinate: bool) -> Self {
        match rules.align.free_sign.by_key() {
            Some(_) => Self::Named,
            None if is_like_coordinate => Self::LikeCoordinate,
            None => Self::Plain,
        }
    }
}

impl Leaning {
    #[inline]
    pub fn add(&mut self, baseline: f64, new: f64) {
        if self.count == 0 {
            self.first = baseline;
        }
        let ([low, high, sum, squares], offset) = (self.sums, baseline - self.first);
        self.sums = [low.min(offset), high.max(offset), sum + offset, squares + offset * offset];
        let least = baseline.abs().min(new.abs());
        if baseline.is_finite() && new.is_finite() {
            self.gain += if (baseline < 0.0) == (new < 0.0) { -least } else { least };
        }
        self.count += 1;
    }

    /// A lone number's sign is a result.
    pub fn is_vector(&self) -> bool {
        self.count > 1
    }

    /// Whether its values are evenly spaced, by their mean and variance, since they come in no fixed order.
    fn is_grid(&self) -> bool {
        let ([low, high, sum, squares], count) = (self.sums, self.count as f64);
        let (range, mean) = (high - low, sum / count);
        let variance = (squares / count - mean * mean) / (range * range);
        let misfits = [(mean - low) / range - 0.5, 12.0 * variance * (count - 1.0) / (count + 1.0) - 1.0];
        // Shorter vectors, such as (-1, 0, 1), are often so by their symmetry.
        self.count > 4 && misfits.iter().all(|misfit| misfit.abs() < 2e-4)
    }

    pub fn flips(&self, standing: Standing) -> bool {
        let is_coordinate = match standing {
            Standing::Named => false,
            Standing::Plain => self.is_grid(),
            // Three may be the components of a direction.
            Standing::LikeCoordinate => self.count > 3,
        };
        self.is_vector() && self.gain > 0.0 && !is_coordinate
    }
}

/// Where a number stands, in rows or in lists. Each field only needs to tell its kind apart.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub whole: u64,
    /// One of the matrices that the whole is a stack of.
    pub matrix: u64,
    pub row: u64,
    pub column: u64,
}

pub(crate) enum Signs {
    Learning(Mutex<HashMap<u64, (Leaning, Standing)>>),
    Flipped(HashSet<u64>),
}

impl Signs {
    /// `pass` must put each pair to [`Self::flips`]. None if that shows no vector.
    pub fn learn(pass: impl FnOnce(&Self) -> Result<(), ReadError>) -> Result<Option<Self>, ReadError> {
        let learning = Self::Learning(Mutex::default());
        pass(&learning)?;
        let Self::Learning(leanings) = learning else { return Ok(None) };
        let leanings = leanings.into_inner();
        let flipped = leanings
            .iter()
            .filter(|(_, (leaning, standing))| leaning.flips(*standing))
            .map(|(vector, _)| *vector);
        Ok(leanings
            .values()
            .any(|(leaning, _)| leaning.is_vector())
            .then(|| Self::Flipped(flipped.collect())))
    }

    pub fn flips(
        &self,
        vectors: FreeSign,
        standing: Standing,
        spot: Spot,
        [baseline, new]: [f64; 2],
    ) -> bool {
        let vector = match vectors {
            FreeSign::Columns => hash((vectors, spot.whole, spot.matrix, spot.column)),
            FreeSign::Rows => hash((vectors, spot.whole, spot.matrix, spot.row)),
            FreeSign::All | FreeSign::None => hash((vectors, spot.whole)),
        };
        match self {
            Self::Learning(leanings) => {
                leanings.lock().entry(vector).or_insert((Leaning::default(), standing)).0.add(baseline, new);
                false
            }
            Self::Flipped(flipped) => flipped.contains(&vector),
        }
    }
}
