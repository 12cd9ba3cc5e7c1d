//! The structure of two files: groups, attributes, and what describes an array.

use std::sync::Arc;

use super::{Walk, arrays, frames, images, records, trees};
use crate::align::{Paired, by_name};
use crate::json::{Object, float_text};
use crate::model::conventions::{is_provenance, list_the_same, same_units};
use crate::model::{Array, Document, Group, Key, Node, ReadError};
use crate::outcome::{Aspect, Difference, Finding, Outcome};

/// `scopes` are the baseline's groups around the nodes, from the outermost.
pub(super) fn compare(walk: &mut Walk, key: &Key, nodes: [&Node; 2], scopes: &[&Group]) {
    let outcome = match nodes {
        [Node::Document(old), Node::Document(fresh)] => return documents(walk, key, [old, fresh]),
        [Node::Frame(old), Node::Frame(fresh)] if old.kind == fresh.kind => {
            match frames::compare(walk, key, [old, fresh]) {
                Ok(()) => return,
                Err(cause) => Err(cause),
            }
        }
        [Node::Records(old), Node::Records(fresh)]
            if !walk.rules.of(key).key_columns().is_empty() && !walk.rules.ignores(key) =>
        {
            match records::compare(walk, key, [old, fresh]) {
                Ok(()) => return,
                Err(cause) => Err(cause.in_key(key)),
            }
        }
        [Node::Group(old), Node::Group(fresh)] | [Node::Records(old), Node::Records(fresh)] => {
            return groups(walk, key, [old, fresh], scopes);
        }
        [Node::Array(old), Node::Array(fresh)] => return array(walk, key, [old, fresh], scopes),
        _ if nodes.iter().all(|node| is_ignored(walk, key, node)) => Ok(Outcome::Ignored),
        [Node::Image(old), Node::Image(fresh)] => {
            attributes(walk, key, [&old.attributes, &fresh.attributes]);
            images::compare(walk, key, [old, fresh])
        }
        [Node::Unreadable(cause), _] => Err(cause.refusing(key).in_baseline()),
        [_, Node::Unreadable(cause)] => Err(cause.refusing(key).in_new()),
        [Node::Bytes, Node::Bytes] => Err(ReadError::new("no format reads it").in_key(key)),
        [old, fresh] => Ok(Finding::change(key.shown(), Aspect::Type, old.kind(), fresh.kind()).into()),
    };
    walk.ledger.record(key, outcome.unwrap_or_else(Outcome::NotCompared));
}

fn groups(walk: &mut Walk, key: &Key, [baseline, new]: [&Group; 2], scopes: &[&Group]) {
    attributes(walk, key, [&baseline.attributes, &new.attributes]);
    // A dimension on one side only shows in the variables that use it.
    for (name, paired) in by_name(&baseline.dimensions, &new.dimensions) {
        let key = key.variable(name);
        if let Paired::Both([old, fresh]) = paired
            && old != fresh
            && !walk.rules.ignores(&key)
        {
            walk.ledger.record(
                &key,
                Finding::change(&format!("dimension {}", key.shown()), Aspect::Size, old, fresh).into(),
            );
        }
    }
    let judged = complex_fields(walk, key, [baseline, new]);
    let scopes = [scopes, &[baseline]].concat();
    for (name, paired) in
        by_name(&baseline.members, &new.members).filter(|(name, _)| !judged.contains(&name.as_str()))
    {
        match paired {
            Paired::Both(nodes) => compare(walk, &key.variable(name), nodes, &scopes),
            Paired::One(node, difference) => one_sided(walk, &key.variable(name), node, difference),
        }
    }
}

/// Judges the fields that are the parts of a complex number as one value, and gives their names.
fn complex_fields<'g>(walk: &mut Walk, key: &Key, groups: [&'g Group; 2]) -> Vec<&'g str> {
    let (mut judged, theirs) = (Vec::new(), groups[1].complex_fields());
    for names in groups[0].complex_fields().into_iter().filter(|names| theirs.contains(names)) {
        let fields = names.map(|name| groups.map(|group| group.members.get(name)));
        let [[Some(Node::Array(a)), Some(Node::Array(b))], [Some(Node::Array(c)), Some(Node::Array(d))]] =
            fields
        else {
            continue;
        };
        let (keys, parts) = (names.map(|name| key.variable(name)), [[a, b], [c, d]]);
        // A rule for one part, or a change of what describes it, takes the parts apart.
        let are_plain = |part: usize| {
            described(walk, &keys[part], parts[part]).is_empty() && !walk.rules.ignores(&keys[part])
        };
        if Arc::ptr_eq(&walk.rules.of(&keys[0]), &walk.rules.of(&keys[1]))
            && a.shape == b.shape
            && (0..2).all(are_plain)
        {
            keys.iter()
                .zip(parts)
                .for_each(|(key, sides)| attributes(walk, key, sides.map(|side| &side.attributes)));
            let whole = names[0].rsplit_once('.').map_or(key.clone(), |(stem, _)| key.variable(stem));
            let outcome = arrays::complex(walk, &whole, walk.rules.of(&keys[0]), parts);
            walk.ledger.record(&whole, outcome.unwrap_or_else(Outcome::NotCompared));
            judged.extend(names);
        }
    }
    judged
}

pub(super) fn one_sided(walk: &mut Walk, key: &Key, node: &Node, difference: Difference) {
    if is_ignored(walk, key, node) {
        walk.ledger.record(key, Outcome::Ignored);
    } else {
        walk.ledger.record_one_sided(key, difference);
    }
}

pub(super) fn attributes(walk: &mut Walk, owner: &Key, [baseline, new]: [&Object; 2]) {
    for (name, paired) in by_name(baseline, new) {
        let values = match paired {
            Paired::Both(values) => values,
            Paired::One(value, _) => [value; 2],
        };
        let key = owner.attribute(name).provenance(values.iter().all(|value| is_provenance(name, value)));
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

fn documents(walk: &mut Walk, key: &Key, [baseline, new]: [&Document; 2]) {
    let from = walk.rules.of(key).with_own_rtol(baseline.rtol).floats.rtol;
    match new.rtol.filter(|_| !walk.rules.ignores(key)) {
        // Were this equivalent, a baseline could be swapped for a laxer one with no new version.
        Some(to) if to > from => {
            walk.ledger.record_description(
                key,
                Finding::change(key.shown(), Aspect::Tolerance, float_text(from), float_text(to)).into(),
            );
        }
        Some(_) if new.rtol != baseline.rtol => walk.ledger.record_description(key, Outcome::Improved),
        _ => {}
    }
    trees::compare(walk, key, [baseline.root(), new.root()], baseline.rtol);
}

fn array(walk: &mut Walk, key: &Key, sides: [&Array; 2], scopes: &[&Group]) {
    attributes(walk, key, sides.map(|side| &side.attributes));
    if walk.rules.ignores(key) {
        return walk.ledger.record(key, Outcome::Ignored);
    }
    let mut findings = described(walk, key, sides);
    let outcome = match sides.map(|side| side.element.size().is_some()) {
        _ if sides[0].shape != sides[1].shape => {
            findings.push(shape_change(key, sides));
            Ok(Outcome::SAME)
        }
        [true, true] => arrays::numbers(walk, key, sides, scopes),
        [false, false] => arrays::values(walk, key, sides),
        _ => Ok(Outcome::SAME),
    };
    walk.ledger.record(key, outcome.unwrap_or_else(Outcome::NotCompared).with(findings));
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
    let changes =
        [
            change(has_other_units && !walk.rules.ignores(&key.attribute("units")), Aspect::Units, |array| {
                array.units.as_ref().map_or("none".into(), |units| format!("{units:?}"))
            }),
            change(baseline.dimensions != new.dimensions && !is_forgiven, Aspect::Dimensions, |array| {
                match &array.dimensions[..] {
                    [] => "none".into(),
                    names => format!("({})", names.join(", ")),
                }
            }),
            change(
                (baseline.element, baseline.is_complex) != (new.element, new.is_complex),
                Aspect::Type,
                |array| format!("{}{}", if array.is_complex { "complex " } else { "" }, array.element.name()),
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
