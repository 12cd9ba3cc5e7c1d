//! Finds the vectors that point the other way, where `free_sign` allows that.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;

use super::hash;
use crate::rules::FreeSign;
use basemint_model::ReadError;

/// How much better two vectors agree once one is flipped, in the sum of their differences.
#[derive(Clone, Copy, Default)]
pub(crate) struct Leaning {
    gain: f64,
    count: u64,
}

impl Leaning {
    #[inline]
    pub fn add(&mut self, baseline: f64, new: f64) {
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

    pub fn flips(&self) -> bool {
        self.is_vector() && self.gain > 0.0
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
    Learning(Mutex<HashMap<u64, Leaning>>),
    Flipped(HashSet<u64>),
}

impl Signs {
    /// `pass` must put each pair to [`Self::flips`]. None if that shows no vector.
    pub fn learn(pass: impl FnOnce(&Self) -> Result<(), ReadError>) -> Result<Option<Self>, ReadError> {
        let learning = Self::Learning(Mutex::default());
        pass(&learning)?;
        let Self::Learning(leanings) = learning else { return Ok(None) };
        let leanings = leanings.into_inner();
        let flipped = leanings.iter().filter(|(_, leaning)| leaning.flips()).map(|(vector, _)| *vector);
        Ok(leanings.values().any(Leaning::is_vector).then(|| Self::Flipped(flipped.collect())))
    }

    pub fn flips(&self, vectors: FreeSign, spot: Spot, [baseline, new]: [f64; 2]) -> bool {
        let vector = match vectors {
            FreeSign::Columns => hash((vectors, spot.whole, spot.matrix, spot.column)),
            FreeSign::Rows => hash((vectors, spot.whole, spot.matrix, spot.row)),
            FreeSign::All | FreeSign::None => hash((vectors, spot.whole)),
        };
        match self {
            Self::Learning(leanings) => {
                leanings.lock().entry(vector).or_default().add(baseline, new);
                false
            }
            Self::Flipped(flipped) => flipped.contains(&vector),
        }
    }
}
