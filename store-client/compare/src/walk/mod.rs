//! Takes two versions of a file through [alignment](crate::align) to the [judges](crate::judge), and gives
//! each key of either side one outcome.

mod arrays;
mod forgotten;
mod frames;
mod images;
mod judges;
mod leftovers;
mod lines;
mod lists;
mod maps;
mod meshes;
mod narrow;
mod nodes;
mod on_mesh;
mod places;
mod records;
mod rows;
mod structure;
mod surface;
mod trail;
mod trees;
mod uncertain;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crate::align::Timeline;
use crate::evidence::{Figure, Plot};
use crate::outcome::{FileReport, Ledger, Outcome};
use crate::rules::{FileRules, Rounding};
use crate::select::Met;
use basemint_model::{Array, Key, Node};

/// One file's comparison under way.
struct Walk<'a> {
    rules: &'a FileRules<'a>,
    ledger: Ledger<'a>,
    rounding: Rounding,
    met: &'a Met,
    /// The coordinate of the group in hand, or of one around it.
    timeline: Option<Rc<Timeline>>,
    /// One format names every axis and the other need not, so a name on one side only says nothing.
    forgives_unnamed_axes: bool,
    /// The keys to gather figures for, if any are wanted.
    watched: Option<&'a [&'a str]>,
    plots: Vec<Plot>,
    /// By their lengths: the arrays of the group in hand whose rows may come in any order.
    rows: BTreeMap<[u64; 2], Vec<(Key, [Array; 2])>>,
    /// By its key: where the values of a mesh's array lie.
    on_mesh: HashMap<Key, on_mesh::OnMesh>,
    /// The keys that a `sigma` bears on. Values and errors may stand anywhere in a file.
    waiting: Vec<uncertain::Waiting>,
}

/// With `watched`, it also gathers figures: of the file as a whole, and of those keys.
pub(crate) fn compare(
    nodes: [&Node; 2],
    rules: &FileRules,
    rounding: Rounding,
    watched: Option<&[&str]>,
) -> (FileReport, Vec<Plot>) {
    let names_axes = nodes.map(|node| matches!(node, Node::Group(group) if group.always_names_axes));
    let met = &Met::default();
    let mut walk = Walk {
        rules,
        met,
        timeline: None,
        ledger: Ledger::new(rules),
        rounding,
        forgives_unnamed_axes: names_axes[0] != names_axes[1],
        watched,
        plots: Vec::new(),
        on_mesh: HashMap::new(),
        rows: BTreeMap::new(),
        waiting: Vec::new(),
    };
    nodes::compare(&mut walk, &Key::default(), nodes, &[]);
    uncertain::settle(&mut walk);
    if let (None, Err(cause)) = (rules.left_out, met.require_all(nodes[0], rules)) {
        walk.ledger.record(&Key::default(), Outcome::NotCompared(cause));
    }
    (walk.ledger.finish(), walk.plots)
}

impl Walk<'_> {
    /// Records a key's outcome, unless that waits for other `numbers`. What is no data vouches for no file.
    fn conclude(&mut self, key: &Key, outcome: Outcome, numbers: Option<uncertain::Numbers>, is_data: bool) {
        match numbers {
            Some(numbers) => {
                self.waiting.push(uncertain::Waiting { key: key.clone(), outcome, numbers, is_data })
            }
            None if is_data => self.ledger.record(key, outcome),
            None => self.ledger.record_description(key, outcome),
        }
    }

    fn watches(&self, key: &Key) -> bool {
        self.watched.is_some_and(|keys| keys.contains(&key.shown()))
    }

    fn plot(&mut self, key: &Key, figure: Option<Figure>) {
        self.plots.extend(figure.map(|figure| Plot { key: key.shown().into(), figure }));
    }
}
