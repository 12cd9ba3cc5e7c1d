//! For formats in which a few bytes may declare more values than a fuzzer has time for.

use basemint_compare::model::{Block, Node, ReadRules, Region};
use basemint_compare::{Rounding, Rules, Source, Status, compare_nodes, formats};

const FEW_VALUES: u64 = 1 << 14;

pub fn exercise_arrays(name: &str, data: &[u8]) {
    exercise_source(name, &data.to_vec().into(), &ReadRules::default());
}

/// Reads a file and the corners of its arrays. If they are small, the file must not differ from itself.
pub fn exercise_source(name: &str, source: &Source, rules: &ReadRules) {
    let Ok(node) = formats::open(name, source, rules) else { return };
    if !matches!(node, Node::Bytes) && read_corners(&node) <= FEW_VALUES {
        let report = compare_nodes(name, &node, &node, &Rules::default(), Rounding::None);
        assert_ne!(report.status, Status::Different, "{report:?}");
    }
}

/// Gives about how much there is to read, in numbers.
fn read_corners(node: &Node) -> u64 {
    match node {
        Node::Group(group) | Node::Records(group) => {
            group.members.values().map(read_corners).fold(0, u64::saturating_add)
        }
        Node::Array(array) | Node::Image(array) if !array.is_empty() => {
            let count = vec![1; array.shape.len()];
            for start in [vec![0; count.len()], array.shape.iter().map(|side| side - 1).collect()] {
                drop(array.read(&Region { start, count: count.clone() }, &mut Block::default()));
            }
            array.len().saturating_mul(1 + array.value_bytes.unwrap_or(0) / 256)
        }
        _ => 0,
    }
}
