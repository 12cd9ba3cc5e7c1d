//! What describes a node: its attributes, units, dimensions, type and shape, and that it is there at all.

use super::{Walk, trees};
use crate::align::{Paired, by_name};
use crate::outcome::{Aspect, Difference, Finding, Outcome};
use basemint_model::conventions::{is_listed, is_provenance, list_the_same, same_units};
use basemint_model::json::Object;
use basemint_model::{Array, Document, Key, Node};

pub(super) fn one_sided(walk: &mut Walk, key: &Key, node: &Node, difference: Difference) {
    if is_ignored(walk, key, node) {
        walk.ledger.record(key, Outcome::Ignored);
    } else {
        walk.ledger.record_one_sided(key, difference);
    }
}

pub(super) fn attributes(walk: &mut Walk, owner: &Key, [baseline, new]: [&Object; 2], provenance: &[&str]) {
    for (name, paired) in by_name(baseline, new) {
        let values = match paired {
            Paired::Both(values) => values,
            Paired::One(value, _) => [value; 2],
        };
        let key = owner
            .attribute(name)
            .provenance(is_listed(provenance, name) || values.iter().all(|value| is_provenance(name, value)));
        let documents = values.map(Document::from);
        match paired {
            _ if key.is_provenance() && walk.rules.ignores(&key) => {
                walk.ledger.record(&key, Outcome::Ignored)
            }
            Paired::Both(_) if list_the_same(name, values) => walk.ledger.record(&key, Outcome::SAME),
            Paired::Both(_) => trees::compare(walk, &key, documents.each_ref().map(Document::root), None),
            Paired::One(_, difference) => trees::one_sided(walk, &key, documents[0].root(), difference),
        }
    }
}

pub(super) fn shape_change(key: &Key, sides: [&Array; 2]) -> Finding {
    let [from, to] = sides.map(|side| format!("{:?}", side.shape));
    Finding::change(key.shown(), Aspect::Shape, from, to)
}

/// How two arrays' units, dimensions and types differ.
pub(super) fn described(walk: &Walk, key: &Key, sides: [&Array; 2]) -> Vec<Finding> {
    let [baseline, new] = sides;
    let change = |differs: bool, aspect, spell: fn(&Array) -> String| {
        differs.then(|| Finding::change(key.shown(), aspect, spell(baseline), spell(new)))
    };
    let has_other_units = !same_units(baseline.units.as_deref(), new.units.as_deref());
    let is_forgiven = walk.forgives_unnamed_axes && sides.iter().any(|side| side.dimensions.is_empty());
    let may_differ = sides.iter().all(|side| side.element.size().is_some())
        && baseline.element.is_float() == new.element.is_float()
        && walk.rules.of(key).takes_any_type();
    let changes = [
        change(has_other_units && !walk.rules.ignores(&key.attribute("units")), Aspect::Units, |array| {
            array.units.as_ref().map_or("none".into(), |units| format!("{units:?}"))
        }),
        change(
            baseline.dimensions != new.dimensions && !is_forgiven,
            Aspect::Dimensions,
            |array| match &array.dimensions[..] {
                [] => "none".into(),
                names => format!("({})", names.join(", ")),
            },
        ),
        change(
            baseline.is_complex != new.is_complex
                || ((baseline.element, baseline.stored_as) != (new.element, new.stored_as) && !may_differ),
            Aspect::Type,
            |array| format!("{}{}", if array.is_complex { "complex " } else { "" }, array.type_name()),
        ),
    ];
    changes.into_iter().flatten().collect()
}

/// With all that it holds.
pub(super) fn is_ignored(walk: &Walk, key: &Key, node: &Node) -> bool {
    match node {
        Node::Document(document) => trees::is_ignored(walk.rules, key, document.root()),
        Node::Group(group) | Node::Records(group) => {
            walk.rules.ignores(key)
                && group.members.iter().all(|(name, member)| is_ignored(walk, &key.variable(name), member))
        }
        _ => walk.rules.ignores(key),
    }
}
