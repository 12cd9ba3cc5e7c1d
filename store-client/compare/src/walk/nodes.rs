//! Pairs the nodes of two files by name, and hands each pair to the walk for its kind.

use std::sync::Arc;

use super::structure::{attributes, described, is_ignored, one_sided, shape_change};
use super::{Walk, arrays, frames, images, records, trees};
use crate::align::{Paired, by_name};
use crate::outcome::{Aspect, Finding, Outcome};
use basemint_model::json::float_text;
use basemint_model::{Array, Document, Group, Key, Node, ReadError};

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
                Ok(others) => {
                    return others.into_iter().for_each(|(key, nodes)| compare(walk, &key, nodes, &[]));
                }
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
