//! The pairs of one key that failed: how many, and the few that its finding names.

use super::Setting;
use super::moves::Moves;
use crate::outcome::{Datum, Deviation, Finding, Sample};
use basemint_model::json::Value;
use basemint_model::limits::FINDINGS;
use basemint_model::{Cell, ReadError};

/// Where a pair is: its rank in the file, and its name if the rank does not give that.
pub(crate) type Place = (u64, String);

#[derive(Clone, Default)]
pub(super) struct Failures {
    pub count: u64,
    pub absolute: Option<Ranked>,
    pub relative: Option<Ranked>,
    pub mismatch: Option<Ranked>,
    /// Of the earliest.
    pub first: Option<Place>,
    /// One is of a kind that no norm may excuse.
    pub is_beyond_norm: bool,
    /// Of those that have yet to be set against the whole of their quantity.
    pub open: Option<Distances>,
    /// One is known to be more than rounding.
    pub is_real: bool,
    pub has_new_non_finite: bool,
    pub moves: Moves,
    pub refusal: Option<ReadError>,
    /// Places whose structure differs, and how many more there are.
    pub structure: (Vec<Finding>, u64),
}

#[derive(Clone, Copy)]
pub(super) struct Distances {
    pub least: f64,
    /// Infinite if no baseline value was zero.
    pub least_from_zero: f64,
    pub widest: f64,
}

#[derive(Clone)]
pub(super) struct Ranked {
    pub difference: f64,
    pub position: u64,
    pub are_integers: bool,
    sample: Sample,
}

impl Failures {
    pub fn add_distances(&mut self, new: Distances) {
        let known = self.open.get_or_insert(new);
        known.least = known.least.min(new.least);
        known.least_from_zero = known.least_from_zero.min(new.least_from_zero);
        known.widest = known.widest.max(new.widest);
    }

    /// Keeps a failing pair, if none is worse.
    #[inline]
    pub fn offer(
        &mut self,
        [absolute, relative]: [f64; 2],
        are_integers: bool,
        is_unordered: bool,
        cells: [Cell; 2],
        place: impl FnOnce() -> Place,
    ) {
        let in_reach = |best: &Option<Ranked>, size| best.as_ref().is_none_or(|best| size >= best.difference);
        let may_be_worst = in_reach(&self.absolute, absolute) || in_reach(&self.relative, relative);
        if !may_be_worst && !is_unordered {
            return;
        }
        let place = place();
        self.offer_first(&place);
        if may_be_worst {
            let ranked = Ranked { difference: absolute, are_integers, ..Ranked::new(cells, place) };
            keep_worse(&mut self.relative, Some(Ranked { difference: relative, ..ranked.clone() }));
            keep_worse(&mut self.absolute, Some(ranked));
        }
    }

    fn offer_first(&mut self, place: &Place) {
        if self.first.as_ref().is_none_or(|first| place.0 < first.0) {
            self.first = Some(place.clone());
        }
    }

    pub fn offer_mismatch(&mut self, cells: [Cell; 2], place: Place) {
        let [baseline, new] = cells.map(|cell| cell.number().map(|number| number.to_f64().is_finite()));
        self.has_new_non_finite |= (baseline, new) == (Some(true), Some(false));
        self.is_real = true;
        self.offer_first(&place);
        if self.mismatch.as_ref().is_none_or(|first| place.0 < first.position) {
            self.mismatch = Some(Ranked::new(cells, place));
        }
    }

    pub fn add_structure(&mut self, finding: impl FnOnce() -> Finding) {
        let (kept, omitted) = &mut self.structure;
        if kept.len() < FINDINGS { kept.push(finding()) } else { *omitted += 1 }
    }

    pub fn merge(&mut self, other: Self) {
        let Self {
            count,
            absolute,
            relative,
            mismatch,
            first,
            is_beyond_norm,
            open,
            is_real,
            has_new_non_finite,
            moves,
            refusal,
            structure,
        } = other;
        self.refusal = self.refusal.take().or(refusal);
        self.has_new_non_finite |= has_new_non_finite;
        self.is_beyond_norm |= is_beyond_norm;
        self.moves.merge(moves);
        first.iter().for_each(|place| self.offer_first(place));
        (self.count, self.is_real) = (self.count + count, self.is_real || is_real);
        keep_worse(&mut self.absolute, absolute);
        keep_worse(&mut self.relative, relative);
        keep_worse(&mut self.mismatch, mismatch);
        open.into_iter().for_each(|distances| self.add_distances(distances));
        structure.0.into_iter().for_each(|finding| self.add_structure(|| finding));
        self.structure.1 += structure.1;
    }
}

impl Ranked {
    fn new(cells: [Cell; 2], (position, at): Place) -> Self {
        let [baseline, new] = excerpts(cells);
        Self {
            difference: 0.0,
            position,
            are_integers: false,
            sample: Sample { at, coordinates: String::new(), baseline, new },
        }
    }

    pub fn deviation(self, is_float32: bool, setting: &Setting) -> Deviation {
        let Self { difference, position, mut sample, .. } = self;
        if sample.at.is_empty() {
            sample.at = (setting.place)(position);
            sample.coordinates = (setting.coordinates)(position);
        }
        // A float32 is spelled as `0.1`, and not as the `0.10000000149011612` that it widens to.
        for datum in [&mut sample.baseline, &mut sample.new].into_iter().filter(|_| is_float32) {
            if let Datum::Value(Value::Float(float)) = datum
                && f64::from(*float as f32) == *float
            {
                *float = (*float as f32).to_string().parse().unwrap_or(*float);
            }
        }
        Deviation { difference, sample }
    }
}

/// Of two equal differences the earlier stays, so that threads cannot change a report.
fn keep_worse(best: &mut Option<Ranked>, candidate: Option<Ranked>) {
    let Some(candidate) = candidate else { return };
    let beats = |best: &Ranked| (candidate.difference, best.position) > (best.difference, candidate.position);
    if best.as_ref().is_none_or(beats) {
        *best = Some(candidate);
    }
}

/// Both values for a report, with long strings cut to the part where they first differ.
fn excerpts(cells: [Cell; 2]) -> [Datum; 2] {
    const LENGTH: usize = 120;
    const LEAD: usize = 40;
    let values = cells.map(Cell::value);
    let shared = values[0].as_str().zip(values[1].as_str()).map_or(0, |(old, fresh)| {
        old.chars().zip(fresh.chars()).take_while(|(old, fresh)| old == fresh).count()
    });
    [0, 1].map(|side| match &values[side] {
        _ if matches!(cells[side], Cell::Fill) => Datum::Fill,
        Value::String(text) if text.chars().nth(LENGTH).is_some() => {
            let skipped = shared.saturating_sub(LEAD);
            let mut rest = text.chars().skip(skipped);
            let kept: String = rest.by_ref().take(LENGTH).collect();
            let dots = |cut: bool| if cut { "..." } else { "" };
            Datum::Value(format!("{}{kept}{}", dots(skipped > 0), dots(rest.next().is_some())).into())
        }
        value => Datum::Value(value.clone()),
    })
}
