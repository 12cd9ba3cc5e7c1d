//! A judge for each key of a frame or a list, and the passes that bring them to their verdicts.

use std::collections::BTreeMap;

use super::Walk;
use crate::align::{Signs, Spot, Standing};
use crate::evidence::Curves;
use crate::judge::{AxisKind, Judge, Quantity, Readings, Role};
use crate::rules::{FileRules, FreeSign};
use crate::select::{Ask, Met};
use crate::stats::{Gatherer, Profile};
use basemint_model::conventions::names_a_coordinate;
use basemint_model::{Cell, Key, Number, ReadError, Slots};

/// Where a pass gets its judges from.
#[derive(Clone, Copy)]
pub(super) struct Source<'s> {
    pub rules: &'s FileRules<'s>,
    pub met: &'s Met,
    pub quantity: Quantity,
    signs: Option<&'s Signs>,
    /// The tolerance that the baseline file itself gives.
    pub own_rtol: Option<f64>,
    /// On a later pass, the judges of the only keys that count.
    again: Option<&'s Slots<Judge>>,
}

impl<'s> Source<'s> {
    pub fn new<'w: 's>(walk: &Walk<'w>, quantity: Quantity) -> Self {
        Self { rules: walk.rules, met: walk.met, quantity, signs: None, own_rtol: None, again: None }
    }

    pub fn with_signs(self, signs: Option<&'s Signs>) -> Self {
        Self { signs, ..self }
    }

    /// Makes a pass to find the vectors that are flipped, if the rules let any be.
    pub fn learn_signs(
        self,
        pass: impl FnOnce(&mut Judges) -> Result<(), ReadError>,
    ) -> Result<Option<Signs>, ReadError> {
        if !self.rules.any(|rules| rules.free_sign().is_some()) {
            return Ok(None);
        }
        let signs =
            Signs::learn(|signs| pass(&mut Judges::new(Source { signs: Some(signs), ..self }, false)))?;
        Ok(signs.inspect(|_| self.met.note(Ask::FreeSign)))
    }

    /// Whether the new cell is a part of a flipped vector. `spot` is none for one that is in no vector.
    #[inline]
    pub fn flips(&self, judge: &Judge, cells: [Cell; 2], spot: impl FnOnce() -> Option<Spot>) -> bool {
        let Some((signs, vectors)) = self.signs.and_then(|signs| Some((signs, judge.rules.free_sign()?)))
        else {
            return false;
        };
        let counts = !judge.is_ignored
            && (judge.quantity.axis == AxisKind::Unknown || judge.rules.align.free_sign.by_key().is_some());
        match (cells.map(Cell::number), spot()) {
            ([Some(old), Some(fresh)], Some(spot)) if counts => {
                // A list of numbers is one vector, whatever the rule calls one.
                let is_series = vectors == FreeSign::Columns
                    || (spot.row, spot.column) == (0, 0) && !judge.quantity.is_lone;
                let standing = Standing::of(&judge.rules, is_series && judge.quantity.is_like_coordinate);
                signs.flips(vectors, standing, spot, [old, fresh].map(Number::to_f64))
            }
            _ => false,
        }
    }

    pub fn judge(&self, key: &Key) -> Judge {
        if let Some(known) = self.again.and_then(|again| Some(&again[again.find(key)?])) {
            return known.restarted();
        }
        let rules = self.rules.of(key).with_own_rtol(self.own_rtol);
        let is_ignored = self.again.is_some() || rules.ignores(key);
        let role = Role::of(self.rules.sigma_of(key, &rules), self.rules.may_hold_errors(key));
        let shares_label =
            self.quantity.is_free_text && !key.is_in_text() && Key::column_index(key.path()).is_none();
        let is_like_coordinate = rules.free_sign().is_some() && names_a_coordinate(key.name());
        let mut judge = Judge::new(
            rules,
            Quantity { axis: AxisKind::of_name(key), shares_label, is_like_coordinate, ..self.quantity },
        );
        judge.is_ignored = is_ignored;
        judge.readings = role.filter(|_| self.again.is_none()).map(|role| Readings::new(role).into());
        judge
    }
}

/// The judges of one pass, or of one thread's part of it.
pub(super) struct Judges<'s> {
    pub source: Source<'s>,
    pub slots: Slots<Judge>,
    /// What each slot's figure shows, on the pass that gathers evidence.
    pub curves: Option<BTreeMap<usize, Curves>>,
}

impl<'s> Judges<'s> {
    pub fn new(source: Source<'s>, watches: bool) -> Self {
        Self { source, slots: Slots::default(), curves: watches.then(BTreeMap::new) }
    }

    pub fn of_key(&mut self, key: Key) -> usize {
        self.slots.of_key(key, |key| self.source.judge(key))
    }

    pub fn of_member(&mut self, parent: usize, name: &str) -> usize {
        self.slots.of_member(parent, name, |key| self.source.judge(key))
    }

    pub fn curves(&mut self, slot: usize) -> Option<&mut Curves> {
        Some(self.curves.as_mut().filter(|_| !self.slots[slot].is_ignored)?.entry(slot).or_default())
    }

    /// Adds what was found in the rows that follow its own.
    pub fn append(&mut self, later: Slots<Judge>) {
        let counts = |(_, judge): &(Key, Judge)| self.source.again.is_none() || !judge.is_ignored;
        for (key, judge) in later.all.into_iter().filter(counts) {
            let mut unplaced = Some(judge);
            let slot = self.slots.of_key(key, |_| unplaced.take().expect("a slot is made once"));
            unplaced.into_iter().for_each(|judge| self.slots[slot].append(judge));
        }
    }
}

/// Brings the judges of a first pass to their verdicts. `gather` reads the baseline, and `pass` both sides
/// again; most files need neither.
pub(super) fn settle(
    source: Source,
    judges: &mut Slots<Judge>,
    gather: impl FnOnce(&mut Gatherer<Profile>) -> Result<(), ReadError>,
    pass: impl FnOnce(&mut Judges) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    let is_in_doubt = |judge: &Judge| {
        judge.may_be_excused() || judge.is_faint() || judge.wants_profile() || judge.minds_series()
    };
    let mut profiles = BTreeMap::new();
    if judges.all.iter().any(|(_, judge)| is_in_doubt(judge)) {
        let create = |key: &Key| {
            judges
                .find(key)
                .filter(|&slot| is_in_doubt(&judges[slot]))
                .map(|slot| Profile::new(judges[slot].minds_series()))
        };
        let mut gatherer = Gatherer::new(&create);
        gather(&mut gatherer).map_err(ReadError::in_baseline)?;
        profiles.extend(gatherer.take().filter_map(|(key, profile)| Some((judges.find(&key)?, profile))));
    }
    let mut again = Slots::default();
    for (slot, (key, judge)) in judges.all.iter_mut().enumerate() {
        if let Some(second) = judge.settle(profiles.get(&slot)) {
            again.of_key(key.clone(), |_| second);
        }
    }
    repeat(source, judges, &again, pass, Judge::revise)?;
    for (slot, (_, judge)) in judges.all.iter_mut().enumerate() {
        judge.close(profiles.get(&slot));
        judge.measure(profiles.get(&slot));
    }
    Ok(())
}

/// Makes a pass with the judges of `again` alone, if there are any, and has `update` take over what they found.
pub(super) fn repeat(
    source: Source,
    judges: &mut Slots<Judge>,
    again: &Slots<Judge>,
    pass: impl FnOnce(&mut Judges) -> Result<(), ReadError>,
    update: fn(&mut Judge, Judge),
) -> Result<(), ReadError> {
    if again.all.is_empty() {
        return Ok(());
    }
    let mut second = Judges::new(Source { again: Some(again), ..source }, false);
    pass(&mut second)?;
    for (key, judge) in second.slots.all.into_iter().filter(|(_, judge)| !judge.is_ignored) {
        if let Some(slot) = judges.find(&key) {
            update(&mut judges[slot], judge);
        }
    }
    Ok(())
}

/// Makes one more pass with the settled judges of the watched keys, and gives their curves.
pub(super) fn watch(
    walk: &Walk,
    source: Source,
    judges: &Slots<Judge>,
    pass: impl FnOnce(&mut Judges) -> Result<(), ReadError>,
) -> Result<Vec<(Key, Curves)>, ReadError> {
    let mut again = Slots::default();
    for (key, judge) in judges.all.iter().filter(|(key, _)| walk.watches(key)) {
        again.of_key(key.clone(), |_| judge.restarted());
    }
    let mut watchers = Judges::new(Source { again: Some(&again), ..source }, true);
    pass(&mut watchers)?;
    let curves = watchers.curves.into_iter().flatten();
    Ok(curves.map(|(slot, curves)| (watchers.slots.all[slot].0.clone(), curves)).collect())
}

/// Whether two cells may number their rows, and so be in no vector.
pub(super) fn is_id(cells: [Cell; 2]) -> bool {
    matches!(cells, [Cell::Number(Number::Int(old)), Cell::Number(Number::Int(fresh))] if old == fresh && old >= 0)
}
