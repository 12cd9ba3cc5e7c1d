//! Compares trees of values. All that share a key, through any lists, make one finding.

use std::collections::HashMap;
use std::fmt::Write;

use super::column::Column;
use super::{Comparison, Paired, pair_up};
use crate::json::{Object, Value};
use crate::key::Key;
use crate::tolerance::magnitude;
use crate::{Aspect, Difference};

/// All that was seen under one key.
struct Slot {
    key: Key,
    is_ignored: bool,
    column: Column,
    children: HashMap<String, usize>,
}

#[derive(Clone, Copy)]
enum Step<'v> {
    Member(&'v str),
    Index(u64),
}

/// The way from the root of a walk to the current value.
#[derive(Clone, Copy)]
struct Trail<'t, 'v> {
    step: Step<'v>,
    before: Option<&'t Trail<'t, 'v>>,
}

pub(crate) struct Walk<'c, 'a> {
    comparison: &'c mut Comparison<'a>,
    slots: Vec<Slot>,
    visited: u64,
    /// What places start with.
    pub origin: String,
}

impl Comparison<'_> {
    pub fn values(&mut self, key: &Key, baseline: &Value, new: &Value) {
        let mut walk = Walk::new(self, key);
        walk.compare(baseline, new);
        walk.finish();
    }

    /// Whether a value that one side lacks is ignored, with all that it holds.
    pub(super) fn skips_value(&mut self, key: &Key, value: &Value) -> bool {
        self.skips(key)
            && match value {
                Value::Array(items) => items.iter().all(|item| self.skips_value(key, item)),
                Value::Object(members) => {
                    members.iter().all(|(name, member)| self.skips_value(&key.member(name), member))
                }
                _ => true,
            }
    }
}

impl<'c, 'a> Walk<'c, 'a> {
    pub fn new(comparison: &'c mut Comparison<'a>, key: &Key) -> Self {
        let mut walk = Self { comparison, slots: Vec::new(), visited: 0, origin: key.shown().into() };
        walk.add_slot(key.clone());
        walk
    }

    pub fn compare(&mut self, baseline: &Value, new: &Value) {
        self.pair(0, None, baseline, new, None);
    }

    pub fn finish(self) {
        for slot in self.slots {
            self.comparison.add_column(&slot.key, slot.column, |_| String::new());
        }
    }

    fn add_slot(&mut self, key: Key) -> usize {
        let settings = self.comparison.rules.settings(&key);
        let mut column = Column::new(&settings, false);
        column.rounding = self.comparison.rounding;
        self.slots.push(Slot { key, is_ignored: settings.is_ignored(), column, children: HashMap::new() });
        self.slots.len() - 1
    }

    fn child(&mut self, parent: usize, name: &str) -> usize {
        if let Some(&known) = self.slots[parent].children.get(name) {
            return known;
        }
        let child = self.add_slot(self.slots[parent].key.member(name));
        self.slots[parent].children.insert(name.into(), child);
        child
    }

    /// `scale` is the largest magnitude in the list of numbers that the values are part of.
    fn pair(
        &mut self,
        slot: usize,
        trail: Option<&Trail>,
        baseline: &Value,
        new: &Value,
        scale: Option<f64>,
    ) {
        let is_container = |value: &Value| matches!(value, Value::Array(_) | Value::Object(_));
        match (baseline, new) {
            (Value::Object(old), Value::Object(fresh)) => self.objects(slot, trail, old, fresh),
            (Value::Array(old), Value::Array(fresh)) if old.len() == fresh.len() => {
                let scale = scale.or_else(|| Some(largest_in(baseline)));
                for (index, (old, fresh)) in (0..).zip(old.iter().zip(fresh)) {
                    self.pair(
                        slot,
                        Some(&Trail { step: Step::Index(index), before: trail }),
                        old,
                        fresh,
                        scale,
                    );
                }
            }
            _ if self.skips(slot, baseline) && self.skips(slot, new) => {}
            (Value::Array(old), Value::Array(fresh)) => {
                let place = spell(&self.origin, trail);
                self.comparison.add_change(
                    &place,
                    Aspect::Shape,
                    format!("[{}]", old.len()),
                    format!("[{}]", fresh.len()),
                );
            }
            _ if is_container(baseline) || is_container(new) => {
                self.comparison.add_change(
                    &spell(&self.origin, trail),
                    Aspect::Type,
                    baseline.kind(),
                    new.kind(),
                );
            }
            _ => {
                self.visited += 1;
                let Slot { key, column, .. } = &mut self.slots[slot];
                column.scale = scale.unwrap_or(0.0);
                column.scalars(baseline, new, || {
                    let place = spell(&self.origin, trail);
                    (self.visited, if place == key.shown() { String::new() } else { place })
                });
            }
        }
    }

    fn objects(&mut self, slot: usize, trail: Option<&Trail>, baseline: &Object, new: &Object) {
        for (name, paired) in pair_up(baseline, new) {
            let child = self.child(slot, name);
            let trail = Some(&Trail { step: Step::Member(name), before: trail });
            match paired {
                Paired::Both(old, fresh) => self.pair(child, trail, old, fresh, None),
                Paired::One(value, _) if self.skips(child, value) => {}
                Paired::One(_, difference) => self.one_sided(child, trail, difference),
            }
        }
    }

    fn one_sided(&mut self, slot: usize, trail: Option<&Trail>, difference: Difference) {
        self.comparison.add_one_sided(&self.slots[slot].key, &spell(&self.origin, trail), difference);
    }

    fn skips(&mut self, slot: usize, value: &Value) -> bool {
        let slot = &self.slots[slot];
        slot.is_ignored && self.comparison.skips_value(&slot.key, value)
    }
}

/// The largest magnitude in a list of numbers, or of such lists.
pub(crate) fn largest_in(value: &Value) -> f64 {
    match value {
        Value::Array(items) => items.iter().map(largest_in).fold(0.0, f64::max),
        _ => value.as_f64().map_or(0.0, magnitude),
    }
}

/// A place such as `series[3].flux`.
fn spell(origin: &str, trail: Option<&Trail>) -> String {
    let Some(trail) = trail else { return origin.into() };
    let mut place = spell(origin, trail.before);
    let _ = match trail.step {
        Step::Member(name) if place.is_empty() => write!(place, "{name}"),
        Step::Member(name) => write!(place, ".{name}"),
        Step::Index(index) => write!(place, "[{index}]"),
    };
    place
}
