//! Compares the structure of two files: groups, attributes, and what describes an array.

use super::{Comparison, Paired, pair_up};
use crate::json::Object;
use crate::key::Key;
use crate::model::{Array, Group, Node};
use crate::{Aspect, ReadError};

impl Comparison<'_> {
    pub fn nodes(&mut self, key: &Key, baseline: &Node, new: &Node) -> Result<(), ReadError> {
        match (baseline, new) {
            (Node::Value(old), Node::Value(fresh)) => self.values(key, old, fresh),
            (Node::Group(old), Node::Group(fresh)) => self.groups(key, old, fresh)?,
            (Node::Records(old), Node::Records(fresh)) => {
                let settings = self.rules.settings(key);
                match settings.get(|rule| rule.key_columns.as_deref()).unwrap_or_default() {
                    fields if fields.is_empty() || settings.is_ignored() => self.groups(key, old, fresh)?,
                    fields => self.keyed_records(key, old, fresh, fields)?,
                }
            }
            (Node::Array(old), Node::Array(fresh)) => {
                self.attributes(key, &old.attributes, &fresh.attributes);
                if !self.skips(key) && self.are_alike(key, old, fresh) {
                    self.arrays(key, old, fresh)?;
                }
            }
            _ if self.skips_node(key, baseline) && self.skips_node(key, new) => {}
            (Node::Image(old), Node::Image(fresh)) => {
                self.attributes(key, &old.attributes, &fresh.attributes);
                self.images(key, old, fresh)?;
            }
            (Node::Unreadable(cause), _) => return Err(refused(key, cause).in_baseline()),
            (_, Node::Unreadable(cause)) => return Err(refused(key, cause).in_new()),
            _ => self.add_change(key.shown(), Aspect::Type, baseline.kind(), new.kind()),
        }
        Ok(())
    }

    fn groups(&mut self, key: &Key, baseline: &Group, new: &Group) -> Result<(), ReadError> {
        self.attributes(key, &baseline.attributes, &new.attributes);
        // A dimension on one side only shows in the variables that use it, and plain HDF5 has none.
        for (name, paired) in pair_up(&baseline.dimensions, &new.dimensions) {
            let key = key.variable(name);
            if let Paired::Both(old, fresh) = paired
                && old != fresh
                && !self.skips(&key)
            {
                self.add_change(&format!("dimension {}", key.shown()), Aspect::Size, old, fresh);
            }
        }
        for (name, paired) in pair_up(&baseline.members, &new.members) {
            let key = key.variable(name);
            match paired {
                Paired::Both(old, fresh) => self.nodes(&key, old, fresh)?,
                Paired::One(node, _) if self.skips_node(&key, node) => {}
                Paired::One(_, difference) => self.add_one_sided(&key, key.shown(), difference),
            }
        }
        Ok(())
    }

    pub(super) fn attributes(&mut self, owner: &Key, baseline: &Object, new: &Object) {
        // Equal attributes must not vouch for a file whose data are all ignored.
        let compared_before = self.compared_any;
        for (name, paired) in pair_up(baseline, new) {
            let key = owner.attribute(name);
            match paired {
                _ if key.is_provenance() && self.rules.ignores(&key) => {}
                Paired::Both(old, fresh) => self.values(&key, old, fresh),
                Paired::One(value, _) if self.skips_value(&key, value) => {}
                Paired::One(_, difference) => self.add_one_sided(&key, key.shown(), difference),
            }
        }
        self.compared_any = compared_before || !self.findings.is_empty();
    }

    /// Reports how the arrays' descriptions differ, and says whether their values can be paired.
    fn are_alike(&mut self, key: &Key, baseline: &Array, new: &Array) -> bool {
        let same_kind = self.describe_alike(key, baseline, new);
        if baseline.shape != new.shape {
            self.add_change(
                key.shown(),
                Aspect::Shape,
                format!("{:?}", baseline.shape),
                format!("{:?}", new.shape),
            );
        }
        same_kind && baseline.shape == new.shape
    }

    /// The same for all but the shape.
    pub(super) fn describe_alike(&mut self, key: &Key, baseline: &Array, new: &Array) -> bool {
        if baseline.units != new.units && !self.skips(&key.attribute("units")) {
            let spell =
                |array: &Array| array.units.as_ref().map_or("none".into(), |units| format!("{units:?}"));
            self.add_change(key.shown(), Aspect::Units, spell(baseline), spell(new));
        }
        let both_named = !baseline.dimensions.is_empty() && !new.dimensions.is_empty();
        if both_named && baseline.dimensions != new.dimensions {
            let spell = |array: &Array| format!("({})", array.dimensions.join(", "));
            self.add_change(key.shown(), Aspect::Dimensions, spell(baseline), spell(new));
        }
        if baseline.element != new.element {
            self.add_change(key.shown(), Aspect::Type, baseline.element.name(), new.element.name());
        }
        baseline.element.size().is_some() == new.element.size().is_some()
    }

    /// Whether a node is ignored, with all that it holds.
    pub(super) fn skips_node(&mut self, key: &Key, node: &Node) -> bool {
        match node {
            Node::Value(value) => self.skips_value(key, value),
            Node::Group(group) | Node::Records(group) => {
                self.skips(key)
                    && group.members.iter().all(|(name, member)| self.skips_node(&key.variable(name), member))
            }
            _ => self.skips(key),
        }
    }
}

pub(crate) fn refused(key: &Key, cause: &ReadError) -> ReadError {
    ReadError::new(format!("`{}`: {cause}; to compare the rest, set `ignore` for that key", key.shown()))
}
