//! Renames and cuts one side's data, as its rules say, before anything else sees them.

mod aliases;
mod rows;
mod steps;
mod unmet;

pub(crate) use aliases::renamed;
use unmet::require_met;
pub(crate) use unmet::{Ask, Met};

use crate::rules::FileRules;
use basemint_model::{Node, ReadError};

/// What `first` and `last` leave of a file.
pub(crate) fn kept(node: Node, rules: &FileRules) -> Result<Node, ReadError> {
    unmet::require_suited(&node, rules)?;
    if !Ask::Ends.may_be_in(rules) {
        return Ok(node);
    }
    let (node, was_cut) = match (node, rules.general.ends()) {
        (Node::Frame(frame), Some(ends)) => (Node::Frame(rows::cut(frame, ends)?), true),
        (mut node, _) => {
            let was_cut = steps::cut(&mut node, rules);
            (node, was_cut)
        }
    };
    if !was_cut {
        require_met(Ask::Ends, &node, rules)?;
    }
    Ok(node)
}

/// The ranks that are kept, of `count`.
fn ranks([first, last]: [u64; 2], count: u64) -> impl Iterator<Item = u64> {
    (0..first.min(count)).chain(count.saturating_sub(last).max(first)..count)
}

fn is_kept([first, last]: [u64; 2], rank: u64, count: u64) -> bool {
    rank < first || rank.saturating_add(last) >= count
}
