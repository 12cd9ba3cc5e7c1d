//! Arrays whose rows do not pair by position: they, or a compound's fields, become the columns of two frames.

use super::{Walk, frames, structure};
use crate::align::{Paired, by_name};
use crate::outcome::Outcome;
use crate::rules::KeyRules;
use basemint_model::records::{self, Field};
use basemint_model::{Array, Decoder, Group, Key, Node, ReadError};

type Members<'g> = Vec<(Key, [&'g Node; 2])>;

/// Hands back the members that are no fields, such as those that a format refused.
pub(super) fn compare<'g>(
    walk: &mut Walk,
    key: &Key,
    groups: [&'g Group; 2],
) -> Result<Members<'g>, ReadError> {
    let (mut fields, mut others) = Default::default();
    gather(walk, key, "", groups, &mut fields, &mut others);
    let [baseline, new] = fields.map(records::frame);
    frames::compare(walk, key, [&baseline?, &new?], &walk.rules.of(key)).map(|()| others)
}

/// Whether two arrays are rows that may come in any order. With names, it is their axes that may.
pub(super) fn are_rows(sides: [&Array; 2], key: &Key, rules: &KeyRules) -> bool {
    let is_plain = |side: &&Array| {
        side.shape.len() > usize::from(side.is_complex) && side.dimensions.iter().all(String::is_empty)
    };
    rules.takes_any_order() && !rules.ignores(key) && sides.iter().all(is_plain)
}

/// Arrays of one length, whose rows stay together.
pub(super) fn arrays(
    walk: &mut Walk,
    key: &Key,
    members: &[(&str, Key, [&Array; 2])],
) -> Result<(), ReadError> {
    let mut fields = Default::default();
    members.iter().for_each(|(name, key, sides)| add_field(walk, key, name, *sides, &mut fields));
    let [baseline, new] = fields.map(records::frame);
    frames::compare(walk, key, [&baseline?, &new?], &walk.rules.of(&members[0].1))
}

fn add_field<'g>(
    walk: &mut Walk,
    key: &Key,
    name: &str,
    sides: [&'g Array; 2],
    fields: &mut [Vec<Field<'g>>; 2],
) {
    structure::attributes(walk, key, sides.map(|side| &side.attributes), sides[0].provenance);
    let (mut findings, is_alike) =
        (structure::described(walk, key, sides), sides[0].shape[1..] == sides[1].shape[1..]);
    findings.extend((!is_alike).then(|| structure::shape_change(key, sides)));
    if !findings.is_empty() && !walk.rules.ignores(key) {
        walk.ledger.record(key, Outcome::Differs(findings, 0));
    }
    for ((fields, array), decoder) in fields.iter_mut().zip(sides).zip(Decoder::pair(sides)) {
        fields.extend(is_alike.then(|| Field { name: name.into(), key: key.clone(), array, decoder }));
    }
}

/// Finds the fields that can be paired, and gives the others their outcome.
fn gather<'g>(
    walk: &mut Walk,
    key: &Key,
    prefix: &str,
    groups: [&'g Group; 2],
    fields: &mut [Vec<Field<'g>>; 2],
    others: &mut Members<'g>,
) {
    structure::attributes(walk, key, groups.map(|group| &group.attributes), groups[0].provenance);
    for (name, paired) in by_name(&groups[0].members, &groups[1].members) {
        let (key, name) = (key.variable(name), format!("{prefix}{name}"));
        match paired {
            Paired::One(node, difference) => structure::one_sided(walk, &key, node, difference),
            Paired::Both([Node::Records(old), Node::Records(fresh)]) => {
                gather(walk, &key, &format!("{name}."), [old, fresh], fields, others)
            }
            Paired::Both([Node::Array(old), Node::Array(fresh)])
                if !old.shape.is_empty() && !fresh.shape.is_empty() =>
            {
                add_field(walk, &key, &name, [old, fresh], fields)
            }
            Paired::Both(nodes) => others.push((key, nodes)),
        }
    }
}
