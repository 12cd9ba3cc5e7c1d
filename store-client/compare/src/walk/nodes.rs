//! Pairs the nodes of two files by name, and hands each pair to the walk for its kind.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::structure::{attributes, described, is_ignored, one_sided, shape_change};
use super::{Walk, arrays, frames, images, meshes, records, trees};
use crate::align::{self, Paired, by_name};
use crate::outcome::{Aspect, Finding, Outcome};
use crate::select::Ask;
use basemint_model::json::float_text;
use basemint_model::{Array, Document, Group, Key, Node, ReadError};

/// `scopes` are the baseline's groups around the nodes, from the outermost.
pub(super) fn compare(walk: &mut Walk, key: &Key, nodes: [&Node; 2], scopes: &[&Group]) {
    let has_rows = |node: &&Node| match node {
        Node::Group(group) => group.geometry.is_some(),
        other => matches!(other, Node::Frame(_) | Node::Records(_)),
    };
    let outcome = match nodes {
        _ if walk.rules.has_free_lengths() && nodes.iter().all(has_rows) => Ok(Outcome::Ignored),
        [Node::Document(old), Node::Document(fresh)] => return documents(walk, key, [old, fresh]),
        [Node::Frame(old), Node::Frame(fresh)] if old.kind == fresh.kind => {
            match frames::compare(walk, key, [old, fresh], &walk.rules.general) {
                Ok(()) => return,
                Err(cause) => Err(cause),
            }
        }
        [Node::Records(old), Node::Records(fresh)] if is_table(walk, key, old) => {
            match records::compare(walk, key, [old, fresh]) {
                Ok(others) => {
                    return others.into_iter().for_each(|(key, nodes)| compare(walk, &key, nodes, &[]));
                }
                Err(cause) => Err(cause.in_key(key)),
            }
        }
        [Node::Group(old), Node::Group(fresh)]
            if (old.geometry.is_some() || fresh.geometry.is_some())
                && !nodes.iter().all(|node| is_ignored(walk, key, node)) =>
        {
            match meshes::compare(walk, key, [old, fresh], |walk, sides| groups(walk, key, sides, scopes)) {
                Ok(()) => return,
                Err(cause) => Err(cause.in_key(key)),
            }
        }
        [Node::Group(old), Node::Group(fresh)] | [Node::Records(old), Node::Records(fresh)] => {
            return groups(walk, key, [old, fresh], scopes);
        }
        [Node::Array(old), Node::Array(fresh)]
            if records::are_rows([old, fresh], key, &walk.rules.of(key)) =>
        {
            match records::arrays(walk, key, &[("", key.clone(), [old, fresh])]) {
                Ok(()) => return,
                Err(cause) => Err(cause.in_key(key)),
            }
        }
        [Node::Array(old), Node::Array(fresh)] => return array(walk, key, [old, fresh], scopes),
        _ if nodes.iter().all(|node| is_ignored(walk, key, node)) => Ok(Outcome::Ignored),
        [Node::Image(old), Node::Image(fresh)] => {
            attributes(walk, key, [&old.attributes, &fresh.attributes], &[]);
            images::compare(walk, key, [old, fresh])
        }
        [Node::Unreadable(cause), _] => Err(cause.refusing(key).in_baseline()),
        [_, Node::Unreadable(cause)] => Err(cause.refusing(key).in_new()),
        [Node::Bytes, Node::Bytes] => Err(ReadError::new("no format reads it").in_key(key)),
        [old, fresh] => Ok(Finding::change(key.shown(), Aspect::Type, old.kind(), fresh.kind()).into()),
    };
    walk.ledger.record(key, outcome.unwrap_or_else(Outcome::NotCompared));
}

/// Whether a compound's records pair otherwise than by position.
fn is_table(walk: &Walk, key: &Key, fields: &Group) -> bool {
    let rules = walk.rules.of(key);
    let has_coordinate = rules.coordinate().is_some_and(|name| fields.members.contains_key(name));
    !rules.ignores(key) && (!rules.key_columns().is_empty() || rules.takes_any_order() || has_coordinate)
}

fn groups(walk: &mut Walk, key: &Key, sides: [&Group; 2], scopes: &[&Group]) {
    let outer = walk.timeline.clone();
    match align::arrays::timeline(key, sides, walk.rules) {
        Ok(own) => walk.timeline = own.map(Into::into).or(outer.clone()),
        Err(cause) => walk.ledger.record(key, Outcome::NotCompared(cause.in_key(key))),
    }
    members(walk, key, sides, scopes);
    walk.timeline = outer;
}

fn members(walk: &mut Walk, key: &Key, [baseline, new]: [&Group; 2], scopes: &[&Group]) {
    attributes(
        walk,
        key,
        [&baseline.attributes, &new.attributes],
        [baseline, new]
            .map(|side| side.provenance)
            .into_iter()
            .max_by_key(|list| list.len())
            .unwrap_or_default(),
    );
    // A dimension on one side only shows in the variables that use it.
    for (name, paired) in by_name(&baseline.dimensions, &new.dimensions) {
        let key = key.variable(name);
        if let Paired::Both([old, fresh]) = paired
            && old != fresh
            && !walk.rules.has_free_lengths()
            && walk.timeline.as_ref().is_none_or(|timeline| timeline.dimension.as_ref() != Some(name))
            && !walk.rules.ignores(&key)
        {
            walk.ledger.record(
                &key,
                Finding::change(&format!("dimension {}", key.shown()), Aspect::Size, old, fresh).into(),
            );
        }
    }
    let (judged, scopes) = (complex_fields(walk, key, [baseline, new]), [scopes, &[baseline]].concat());
    let outer = std::mem::take(&mut walk.rows);
    for (name, paired) in
        by_name(&baseline.members, &new.members).filter(|(name, _)| !judged.contains(name.as_str()))
    {
        let key = baseline.key_of(key, name);
        match paired {
            Paired::Both([Node::Array(old), Node::Array(fresh)])
                if records::are_rows([old, fresh], &key, &walk.rules.of(&key)) =>
            {
                walk.rows
                    .entry([old.shape[0], fresh.shape[0]])
                    .or_default()
                    .push((key, [old.clone(), fresh.clone()]));
            }
            Paired::Both(nodes) => compare(walk, &key, nodes, &scopes),
            Paired::One(node, difference) => one_sided(walk, &key, node, difference),
        }
    }
    for (lengths, members) in std::mem::replace(&mut walk.rows, outer) {
        // One that is alone in its group, as `id/value` is, goes with those of the groups beside it.
        if members.len() == 1 && scopes.len() > 1 {
            walk.rows.entry(lengths).or_default().extend(members);
            continue;
        }
        let name = |own: &Key| own.shown()[key.shown().len()..].trim_start_matches('/').to_owned();
        let names = Vec::from_iter(members.iter().map(|(own, _)| name(own)));
        let members = Vec::from_iter(
            names
                .iter()
                .zip(&members)
                .map(|(name, (own, sides))| (name.as_str(), own.clone(), sides.each_ref())),
        );
        if let Err(cause) = records::arrays(walk, key, &members) {
            walk.ledger.record(key, Outcome::NotCompared(cause.in_key(&members[0].1)));
        }
    }
}

/// Judges the fields that are the parts of a complex number as one value, and gives their names.
fn complex_fields<'g>(walk: &mut Walk, key: &Key, groups: [&'g Group; 2]) -> BTreeSet<&'g str> {
    let (mut judged, theirs) = (BTreeSet::new(), groups[1].complex_fields());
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
            && (a.shape == b.shape || walk.timeline.is_some())
            && (0..2).all(are_plain)
        {
            keys.iter()
                .zip(parts)
                .for_each(|(key, sides)| attributes(walk, key, sides.map(|side| &side.attributes), &[]));
            let whole = names[0].rsplit_once('.').map_or(key.clone(), |(stem, _)| key.variable(stem));
            let outcome = arrays::numbers(walk, &whole, walk.rules.of(&keys[0]), &parts, &[], None);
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
    attributes(walk, key, sides.map(|side| &side.attributes), sides[0].provenance);
    if walk.rules.ignores(key) && !walk.rules.may_hold_errors(key) {
        return walk.ledger.record(key, Outcome::Ignored);
    }
    let (rules, mut waiting) = (walk.rules.of(key), None);
    let may_turn = rules.takes_any_order() && !sides[0].shape.is_empty();
    let turned =
        may_turn.then(|| align::arrays::transposed(sides)).inspect(|_| walk.met.note(Ask::Order)).flatten();
    let sides = [sides[0], turned.as_ref().unwrap_or(sides[1])];
    let findings = described(walk, key, sides);
    let is_too_fine =
        sides.iter().any(|side| side.is_rounded) && rules.floats.rtol < 1e-15 && rules.floats.atol == 0.0;
    let outcome = match sides.map(|side| side.element.size().is_some()) {
        [true, true] => arrays::numbers(walk, key, rules, &[sides], scopes, Some(&mut waiting)),
        _ if sides[0].shape != sides[1].shape => Ok(shape_change(key, sides).into()),
        [false, false] => arrays::values(walk, key, sides),
        _ => Ok(Outcome::SAME),
    };
    let outcome = match outcome {
        Ok(Outcome::Within(_)) if is_too_fine => Err(ReadError::new(
            "its values have more digits than a double, so they cannot be held to an `rtol` below 1e-15",
        )
        .in_key(key)),
        other => other,
    };
    if walk.rules.may_hold_errors(key) && !findings.is_empty() && !walk.rules.ignores(key) {
        // Errors in other units say nothing.
        waiting = None;
    }
    let outcome = outcome.unwrap_or_else(Outcome::NotCompared).with(findings);
    walk.conclude(key, if walk.rules.ignores(key) { Outcome::Ignored } else { outcome }, waiting, true);
}
