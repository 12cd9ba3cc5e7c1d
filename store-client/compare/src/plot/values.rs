//! The lists of numbers in JSON and its kin, and the numbers that share a key through lists or lines.

use std::collections::BTreeMap;

use super::series::Trace;
use super::{Axis, Figure, Pair, Plotter, Series};
use crate::engine::{Column, largest_in, pair_lines};
use crate::json::Value;
use crate::key::Key;
use crate::model::Number;
use crate::readers::json_line;
use crate::{ReadError, Source};

/// A shorter list is a point or a vector, and no curve of its own.
const SHORTEST_LIST: usize = 4;

/// What one key holds.
struct Gathered {
    column: Column,
    /// The values that are in no long list.
    loose: Trace,
    /// The list with the worst difference, and its place.
    list: Option<(Trace, String)>,
}

struct Walk<'p, 'a> {
    plotter: &'p Plotter<'a>,
    keys: BTreeMap<Key, Gathered>,
}

impl Plotter<'_> {
    pub(super) fn values(&mut self, key: &Key, sides: [&Value; 2]) {
        let mut walk = Walk { plotter: self, keys: BTreeMap::new() };
        walk.pair(key, key.shown(), sides, None);
        self.add_gathered(walk.keys);
    }

    pub(super) fn json_lines(&mut self, sources: [&Source; 2]) -> Result<(), ReadError> {
        let mut walk = Walk { plotter: self, keys: BTreeMap::new() };
        pair_lines(sources, &self.rules, |baseline, new, count| {
            for (old, fresh) in (0..count).map(|index| (baseline.line(index), new.line(index))) {
                let place = format!("[line {}]", fresh.number);
                walk.pair(&Key::default(), &place, [&json_line(old)?, &json_line(fresh)?], None);
            }
            Ok(())
        })?;
        self.add_gathered(walk.keys);
        Ok(())
    }

    fn add_gathered(&mut self, keys: BTreeMap<Key, Gathered>) {
        for (key, Gathered { column, loose, list }) in keys {
            let (trace, place) = match list {
                Some((list, place)) if !loose.worst().is_worse_than(&list.worst()) => (list, place),
                _ => (loose, String::new()),
            };
            let part = if place == key.shown() { String::new() } else { place };
            let series = trace.series(Axis::counting("index")).filter(|_| self.agrees(&key, &column));
            self.add(&key, series.map(|series| Figure::Series(Series { part, ..series })));
        }
    }
}

impl Walk<'_, '_> {
    /// `scale` is the largest magnitude in the list of numbers that the values are part of.
    fn pair(&mut self, key: &Key, place: &str, sides: [&Value; 2], scale: Option<f64>) {
        if !self.plotter.wanted.iter().any(|(wanted, _)| wanted.starts_with(key.shown())) {
            return;
        }
        match sides {
            [Value::Object(old), Value::Object(fresh)] => {
                for (name, (old, fresh)) in
                    old.iter().filter_map(|(name, old)| Some((name, (old, fresh.get(name)?))))
                {
                    let place = if place.is_empty() { name.clone() } else { format!("{place}.{name}") };
                    self.pair(&key.member(name), &place, [old, fresh], None);
                }
            }
            [Value::Array(old), Value::Array(fresh)] if old.len() == fresh.len() => {
                let scale = scale.unwrap_or_else(|| largest_in(sides[0]));
                if old.len() >= SHORTEST_LIST && old.iter().chain(fresh).all(is_scalar) {
                    return self.list(key, place, [old, fresh], scale);
                }
                for (index, (old, fresh)) in old.iter().zip(fresh).enumerate() {
                    self.pair(key, &format!("{place}[{index}]"), [old, fresh], Some(scale));
                }
            }
            _ if sides.into_iter().all(is_scalar) => {
                if let Some(Gathered { column, loose, .. }) = self.gathered(key) {
                    loose.push(None, judge(column, sides, scale.unwrap_or(0.0)));
                }
            }
            _ => {}
        }
    }

    fn list(&mut self, key: &Key, place: &str, [baseline, new]: [&[Value]; 2], scale: f64) {
        let Some(Gathered { column, list, .. }) = self.gathered(key) else { return };
        let mut trace = Trace::default();
        baseline
            .iter()
            .zip(new)
            .for_each(|(old, fresh)| trace.push(None, judge(column, [old, fresh], scale)));
        if list.as_ref().is_none_or(|(kept, _)| trace.worst().is_worse_than(&kept.worst())) {
            *list = Some((trace, place.into()));
        }
    }

    fn gathered(&mut self, key: &Key) -> Option<&mut Gathered> {
        let blank =
            || Gathered { column: self.plotter.column(key, false), loose: Trace::default(), list: None };
        self.plotter.wants(key).then(|| self.keys.entry(key.clone()).or_insert_with(blank))
    }
}

fn is_scalar(value: &Value) -> bool {
    !matches!(value, Value::Array(_) | Value::Object(_))
}

fn judge(column: &mut Column, sides: [&Value; 2], scale: f64) -> Pair {
    let before = column.differing();
    column.scale = scale;
    column.scalars(sides[0], sides[1], || (0, String::new()));
    Pair::judged(column, before, sides.map(Number::of))
}
