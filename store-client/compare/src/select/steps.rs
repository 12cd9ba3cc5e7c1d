//! `first` and `last` in arrays and lists.
//!
//! A rule with a `key` cuts what it names. Any other cuts only what runs along a time or a step, or all
//! series if they are of one length: a grid's coordinates must stay whole.

use std::collections::{BTreeMap, BTreeSet};

use super::{is_kept, ranks};
use crate::rules::{FileRules, KeyRules};
use basemint_model::conventions::{has_origin, names_steps};
use basemint_model::mesh::{CELL, POINT};
use basemint_model::rearranged::picked;
use basemint_model::{Array, Group, Key, Node, Tree, derived, list_text, object_text};

/// Says whether there was anything to cut.
pub(super) fn cut(node: &mut Node, rules: &FileRules) -> bool {
    let mut cutter = Cutter { rules, found_any: false };
    cutter.node(&Key::default(), node, true, &BTreeSet::new());
    cutter.found_any
}

struct Cutter<'r> {
    rules: &'r FileRules<'r>,
    found_any: bool,
}

/// The axis that is named as steps, or else the first. A mesh's points and cells are none.
fn axis_of(array: &Array) -> Option<usize> {
    let axis = array.dimensions.iter().position(|name| names_steps(name)).unwrap_or(0);
    (axis < array.shape.len() && ![array.axis(POINT), array.axis(CELL)].contains(&Some(axis))).then_some(axis)
}

/// That axis of an array, or a list: its name if it has one, and its length.
type Run = (Option<String>, u64);

fn run_of(node: &Node) -> Option<Run> {
    match node {
        Node::Array(array) => axis_of(array).map(|axis| {
            (array.dimensions.get(axis).filter(|name| !name.is_empty()).cloned(), array.shape[axis])
        }),
        Node::Records(fields) => fields.members.values().find_map(run_of),
        _ => None,
    }
}

/// Of the runs of some siblings, those that are steps. Each comes with whether its own name says so.
fn steps(runs: Vec<(Run, bool)>) -> BTreeSet<Run> {
    let named =
        BTreeSet::from_iter(runs.iter().filter(|(_, is_named)| *is_named).map(|(run, _)| run.clone()));
    let all = BTreeSet::from_iter(runs.into_iter().map(|(run, _)| run));
    if named.is_empty() && all.len() == 1 { all } else { named }
}

impl Cutter<'_> {
    fn ends(&mut self, rules: &KeyRules, is_steps: bool) -> Option<[u64; 2]> {
        let is_named = rules.select.first.by_key().or(rules.select.last.by_key()).is_some();
        let ends = rules.ends().filter(|_| is_steps || is_named);
        self.found_any |= ends.is_some();
        ends
    }

    /// `outer` are the steps of the groups around it.
    fn node(&mut self, key: &Key, node: &mut Node, is_steps: bool, outer: &BTreeSet<Run>) {
        match node {
            Node::Array(array) if let Some(axis) = axis_of(array) => {
                if let Some(ends) = self.ends(&self.rules.of(key), is_steps) {
                    let kept = || ranks(ends, array.shape[axis]);
                    *array = match axis {
                        0 => derived::steps(array, kept().collect()),
                        _ => Array {
                            marks: Some((axis, kept().map(|rank| rank as f64).collect())),
                            ..picked(array, axis, kept().map(|rank| rank as u32).collect())
                        },
                    };
                }
            }
            Node::Records(fields) => {
                fields
                    .members
                    .iter_mut()
                    .for_each(|(name, field)| self.node(&key.variable(name), field, is_steps, outer));
            }
            Node::Group(group) => self.group(key, group, outer),
            Node::Document(document) => document.replace(self.tree(key, document.root(), true)),
            _ => {}
        }
    }

    fn group(&mut self, key: &Key, group: &mut Group, outer: &BTreeSet<Run>) {
        let described = |(name, member): (&String, &Node)| {
            let run = run_of(member)?;
            let is_time = |array: &Array| {
                array.shape.len() == 1
                    && (array.units.as_deref().is_some_and(has_origin)
                        || (run.0.is_none() && names_steps(name)))
            };
            let is_named = outer.contains(&run)
                || run.0.as_deref().is_some_and(names_steps)
                || matches!(member, Node::Array(array) if is_time(array));
            Some((run, is_named))
        };
        let mut steps = steps(group.members.iter().filter_map(described).collect());
        // Below the root, a group of one length may as well be a mesh. So is one with named axes beside each other.
        let is_grid = group.members.values().any(|member| matches!(member, Node::Array(array) if array.dimensions.iter().filter(|name| !name.is_empty()).count() > 1));
        steps.retain(|run| {
            (*key == Key::default() && !is_grid)
                || group.members.iter().filter_map(described).any(|(own, is_named)| is_named && own == *run)
        });
        let inherited = steps.iter().chain(outer).filter(|(name, _)| name.is_some()).cloned().collect();
        let mut cut = BTreeMap::new();
        for (name, member) in &mut group.members {
            let before = run_of(member);
            self.node(
                &key.variable(name),
                member,
                before.as_ref().is_some_and(|run| steps.contains(run)),
                &inherited,
            );
            cut.extend(
                run_of(member)
                    .filter(|after| Some(after) != before.as_ref())
                    .and_then(|(name, length)| Some((name?, length))),
            );
        }
        // Any variable that keeps all its steps still shows their number in its shape.
        group.dimensions.extend(
            cut.into_iter().filter(|(name, _)| group.dimensions.contains_key(name)).collect::<Vec<_>>(),
        );
    }

    /// Only an outermost list is cut.
    fn tree(&mut self, key: &Key, tree: Tree, is_steps: bool) -> Vec<u8> {
        if tree.is_list()
            && let Some(ends) = self.ends(&self.rules.of(key), is_steps)
        {
            let count = tree.items().count() as u64;
            return list_text(
                (0..)
                    .zip(tree.items())
                    .filter(|(rank, _)| is_kept(ends, *rank, count))
                    .map(|(_, item)| item.text()),
            );
        }
        if tree.is_list() {
            return list_text(tree.items().map(|item| self.tree(key, item, false)));
        }
        if tree.is_scalar() {
            return tree.text().into();
        }
        let (members, run) = (tree.members(), |list: Tree| (None, list.items().count() as u64));
        let has_time = |list: Tree| {
            list.items().next().is_some_and(|item| {
                item.is_object() && item.members().iter().any(|(name, _)| names_steps(name))
            })
        };
        let lists = members.iter().filter(|(_, member)| member.is_list());
        let mut runs =
            Vec::from_iter(lists.map(|(name, list)| (run(*list), names_steps(name) || has_time(*list))));
        runs.retain(|(_, is_named)| *is_named || *key == Key::default());
        let steps = steps(runs);
        let member = |(name, member): &(std::borrow::Cow<str>, Tree)| {
            (
                name.to_string(),
                self.tree(&key.member(name), *member, member.is_list() && steps.contains(&run(*member))),
            )
        };
        object_text(members.iter().map(member))
    }
}
