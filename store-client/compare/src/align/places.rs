//! Finds the points of two meshes that lie in one place.
//!
//! Points share a place if they fall into one box of a grid. Those that are left try another grid, shifted
//! and in time coarser. So it needs no tolerance: the coordinates of each pair are judged afterwards.

use rayon::prelude::*;

/// So few points are paired however far they have moved.
const FEW: usize = 64;
const MOST_ROUNDS: u32 = 200;

pub(crate) type Site = [f64; 3];

/// A strong and quick mix of a word's bits.
#[inline]
pub(super) fn mixed(word: u64) -> u64 {
    let word = (word ^ word >> 31).wrapping_add(0x9e37_79b9_7f4a_7c15).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ word >> 29).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ word >> 32
}

/// The box around some points.
#[derive(Clone, Copy)]
pub(crate) struct Bounds {
    pub low: Site,
    pub high: Site,
}

impl Bounds {
    pub fn of<'s>(sites: impl IntoIterator<Item = &'s Site>) -> Self {
        let mut bounds = Self { low: [f64::MAX; 3], high: [f64::MIN; 3] };
        for site in sites
            .into_iter()
            .filter(|site| site.iter().all(|coordinate| coordinate.abs() < basemint_model::SENTINEL))
        {
            bounds = Self {
                low: [0, 1, 2].map(|axis| bounds.low[axis].min(site[axis])),
                high: [0, 1, 2].map(|axis| bounds.high[axis].max(site[axis])),
            };
        }
        if bounds.low > bounds.high { Self { low: [0.0; 3], high: [0.0; 3] } } else { bounds }
    }

    pub fn sides(&self) -> Site {
        [0, 1, 2].map(|axis| self.high[axis] - self.low[axis])
    }

    /// Its longest side.
    pub fn size(&self) -> f64 {
        self.sides().into_iter().fold(0.0, f64::max)
    }

    /// How far apart `count` points are that fill it evenly.
    pub fn spacing(&self, count: usize) -> f64 {
        let real = Vec::from_iter(self.sides().into_iter().filter(|side| *side > 1e-9 * self.size()));
        self.size()
            * (real.iter().map(|side| side / self.size()).product::<f64>() / count.max(1) as f64)
                .powf(1.0 / real.len().max(1) as f64)
    }
}

/// A label for each point, which those of one place share. `finest` is the first grid's share of the mesh's size.
pub(super) fn places(sites: [&[Site]; 2], finest: f64) -> [Vec<u32>; 2] {
    let (bounds, split) = (Bounds::of(sites.into_iter().flatten()), sites[0].len());
    let site = |point: u32| {
        (point as usize).checked_sub(split).map_or_else(|| sites[0][point as usize], |own| sites[1][own])
    };
    let mut labels = Vec::from_iter(0..(split + sites[1].len()) as u32);
    let (mut left, mut side) = (
        Vec::from_iter(labels.iter().map(|point| (0, *point))),
        (finest * bounds.size()).max(f64::MIN_POSITIVE),
    );
    for round in 1..=MOST_ROUNDS {
        let has_both = |points: &[(u64, u32)]| {
            [true, false]
                .iter()
                .all(|is_old| points.iter().any(|(_, point)| ((*point as usize) < split) == *is_old))
        };
        if !has_both(&left)
            || (round > 1
                && side > if left.len() <= FEW { 8.0 * bounds.size() } else { bounds.spacing(split) })
        {
            break;
        }
        let shifts =
            [0.819_172_513_4, 0.671_043_606_7, 0.549_700_477_9].map(|step| (f64::from(round) * step).fract());
        left.par_iter_mut().for_each(|(key, point)| {
            let site = site(*point);
            *key = (0..3).fold(0, |key, axis| {
                mixed(key ^ ((site[axis] - bounds.low[axis]) / side + shifts[axis]) as u64)
            });
        });
        left.par_sort_unstable();
        let (before, mut rest) = (left.len(), Vec::new());
        for together in left.chunk_by(|one, next| one.0 == next.0) {
            if has_both(together) {
                together.iter().for_each(|(_, point)| labels[*point as usize] = together[0].1);
            } else {
                rest.extend(together);
            }
        }
        left = rest;
        // A grid that pairs many has found the size of the noise.
        side *= match (before - left.len()) * 100 / before {
            10.. => 1.0,
            _ if left.len() < before => 2.0,
            _ => 8.0,
        };
    }
    let new = labels.split_off(split);
    [labels, new]
}
