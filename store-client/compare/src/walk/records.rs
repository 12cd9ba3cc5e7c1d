//! Two compound arrays whose records pair by key: their fields become the columns of two frames.

use super::{Walk, frames, structure};
use crate::align::{Paired, by_name};
use crate::outcome::Outcome;
use basemint_model::records::{self, Field};
use basemint_model::{Decoder, Group, Key, Node, ReadError};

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
    frames::compare(walk, key, [&baseline?, &new?]).map(|()| others)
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
    structure::attributes(walk, key, groups.map(|group| &group.attributes));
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
                structure::attributes(walk, &key, [&old.attributes, &fresh.attributes]);
                let (mut findings, is_alike) =
                    (structure::described(walk, &key, [old, fresh]), old.shape[1..] == fresh.shape[1..]);
                findings.extend((!is_alike).then(|| structure::shape_change(&key, [old, fresh])));
                if !findings.is_empty() && !walk.rules.ignores(&key) {
                    walk.ledger.record(&key, Outcome::Differs(findings, 0));
                }
                for ((fields, array), decoder) in
                    fields.iter_mut().zip([old, fresh]).zip(Decoder::pair([old, fresh]))
                {
                    fields.extend(is_alike.then(|| Field {
                        name: name.clone(),
                        key: key.clone(),
                        array,
                        decoder,
                    }));
                }
            }
            Paired::Both(nodes) => others.push((key, nodes)),
        }
    }
}
