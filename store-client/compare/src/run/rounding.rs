//! Rounds a JSON file for git, but never so that a tolerance which the user wrote could not apply, or that an
//! axis loses its steps.

use std::collections::HashMap;

use basemint_model::Key;
use basemint_model::json::{Value, round};

use crate::judge::{AxisKind, Quantity};
use crate::rules::{Rounding, Rules, half_unit};
use crate::stats::Course;

/// A key, and in a list of lists the place in the inner one.
type Series = (String, Option<usize>);

pub fn round_for_commit(name: &str, value: &mut Value, rounding: Rounding, rules: &Rules) {
    let (Rounding::Baseline(figures) | Rounding::Both(figures)) = rounding else { return };
    let (rules, mut courses) = (rules.for_file(name), HashMap::<Series, Course>::new());
    // Where both sides are rounded, the user has asked not to see the last digits.
    if rounding == Rounding::Baseline(figures) {
        each_float(&Key::default(), value, &[], &mut |key, column, float| {
            for column in [None].into_iter().chain(column.map(Some)) {
                courses.entry((key.path().to_owned(), column)).or_default().add(*float);
            }
        });
    }
    each_float(&Key::default(), value, &[], &mut |key, column, float| {
        let (of_key, quantity) =
            (rules.of(key), Quantity { axis: AxisKind::of_name(key), ..Quantity::default() });
        let is_fine_axis = |column| {
            let course = courses.get(&(key.path().to_owned(), column));
            course.is_some_and(|course| quantity.axis_limit(&of_key, course) < half_unit(*float, figures))
        };
        let needs_all =
            of_key.outdoes_rounding(*float, figures) || is_fine_axis(None) || is_fine_axis(column);
        if !needs_all || rules.ignores(key) {
            *float = round(*float, figures);
        }
    });
}

/// `indices` are those of the lists that hold `value` below its key.
fn each_float(
    key: &Key,
    value: &mut Value,
    indices: &[usize],
    visit: &mut dyn FnMut(&Key, Option<usize>, &mut f64),
) {
    match value {
        Value::Float(float) => visit(key, indices.get(1).copied(), float),
        Value::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                each_float(key, item, &[indices, &[index]].concat(), visit);
            }
        }
        Value::Object(members) => {
            members.iter_mut().for_each(|(name, member)| each_float(&key.member(name), member, &[], visit));
        }
        _ => {}
    }
}
