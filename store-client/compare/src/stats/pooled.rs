//! Sets a summary of text against one that names its numbers by their position alone.

use std::collections::BTreeMap;

use super::{Entry, Figures};
use basemint_model::json::Value;

impl Entry {
    pub fn names_tables(&self) -> bool {
        self.variables.values().any(|figures| figures.in_text.is_some())
    }

    /// Joins the variables that share a position.
    pub fn pool_by_position(&mut self) {
        let mut pooled = BTreeMap::<String, Figures>::new();
        for (name, mut figures) in std::mem::take(&mut self.variables) {
            let name = figures.in_text.take().map_or(name, |text| text.position);
            let joined = match pooled.remove(&name) {
                Some(known) => joined([known, figures]),
                None => figures,
            };
            pooled.insert(name, joined);
        }
        self.variables = pooled;
    }
}

fn joined(parts: [Figures; 2]) -> Figures {
    let sum = |count: fn(&Figures) -> u64| count(&parts[0]).saturating_add(count(&parts[1]));
    fn total(part: &Figures) -> u64 {
        part.shape.as_ref().and_then(|shape| shape.first().copied()).unwrap_or(1)
    }
    fn finite(part: &Figures) -> u64 {
        let others = [part.nan_count.unwrap_or(0), part.infinity_count, part.negative_infinity_count];
        others.into_iter().fold(total(part), u64::saturating_sub)
    }
    let floats = |get: fn(&Figures) -> Option<f64>| {
        parts
            .iter()
            .filter_map(move |part| Some((part, get(part).or_else(|| part.value.as_ref()?.as_f64())?)))
    };
    let are_integers = parts.iter().all(|part| part.is_integer() || part.range().is_none());
    let extreme = |side: usize, outward: f64| {
        let size = |value: &Value| value.as_f64().unwrap_or_default();
        let most = parts
            .iter()
            .filter_map(|part| part.extremes()[side])
            .max_by(|one, other| (outward * size(one)).total_cmp(&(outward * size(other))));
        most.map(|value| if are_integers { value.clone() } else { size(value).into() })
    };
    let count = sum(finite);
    let counts = Figures {
        shape: Some(vec![sum(total)]),
        nan_count: Some(sum(|part| part.nan_count.unwrap_or(0))),
        infinity_count: sum(|part| part.infinity_count),
        negative_infinity_count: sum(|part| part.negative_infinity_count),
        modulus: parts.iter().filter_map(|part| part.modulus).reduce(f64::max),
        ..Figures::default()
    };
    if count < 2 {
        return Figures { value: extreme(0, -1.0), ..counts };
    }
    Figures {
        min: extreme(0, -1.0),
        max: extreme(1, 1.0),
        mean: Some(
            floats(|part| part.mean).map(|(part, mean)| mean * (finite(part) as f64 / count as f64)).sum(),
        ),
        norm: Some(floats(|part| part.norm).fold(0.0, |all, (_, norm)| all.hypot(norm))),
        ..counts
    }
}
