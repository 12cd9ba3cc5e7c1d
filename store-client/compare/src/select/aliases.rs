//! Gives variables, dimensions, columns and members the names that `aliases` asks for. Where a file has
//! both names, each keeps its own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::rules::FileRules;
use basemint_model::json::{self, Value};
use basemint_model::{
    Batch, Cell, Frame, Group, Key, Line, Mapped, Node, ReadError, RowKind, Rows, Scan, Tree, list_text,
    object_text,
};

type Aliases = BTreeMap<String, String>;

/// The reader of text has already renamed its words.
pub(crate) fn renamed(mut node: Node, rules: &FileRules) -> Node {
    let aliases = &rules.read.naming.aliases;
    match node {
        _ if aliases.is_empty() || rules.read.format.as_deref() == Some("keyvalue") => {}
        Node::Frame(frame) if frame.kind == RowKind::Trees => {
            node = Node::Frame(Frame { rows: Arc::new(RenamedTrees(frame.rows, aliases.clone())), ..frame });
        }
        _ => rename(&mut node, aliases),
    }
    node
}

fn new_names<'n>(names: impl Iterator<Item = &'n str> + Clone, aliases: &'n Aliases) -> Vec<String> {
    let mut taken = BTreeSet::from_iter(names.clone());
    names
        .map(|name| {
            aliases.get(name).map(String::as_str).filter(|alias| taken.insert(alias)).unwrap_or(name).into()
        })
        .collect()
}

fn rekeyed<T>(map: &mut BTreeMap<String, T>, aliases: &Aliases) {
    let names = new_names(map.keys().map(String::as_str), aliases);
    *map = names.into_iter().zip(std::mem::take(map).into_values()).collect();
}

fn rename(node: &mut Node, aliases: &Aliases) {
    match node {
        Node::Group(Group { members, dimensions, .. }) | Node::Records(Group { members, dimensions, .. }) => {
            rekeyed(members, aliases);
            rekeyed(dimensions, aliases);
            members.values_mut().for_each(|member| rename(member, aliases));
        }
        Node::Array(array) => {
            array.dimensions = new_names(array.dimensions.iter().map(String::as_str), aliases);
            // CF has these attributes name other variables.
            for name in ["coordinates", "bounds", "ancillary_variables"] {
                if let Some(Value::String(names)) = array.attributes.get_mut(name) {
                    *names = new_names(names.split(' '), aliases).join(" ");
                }
            }
        }
        Node::Document(document) => document.replace(tree(document.root(), aliases)),
        Node::Frame(frame) if frame.kind == RowKind::Table => {
            let names = new_names(frame.columns.iter().filter_map(|column| column.name.as_deref()), aliases);
            for (column, name) in frame.columns.iter_mut().filter(|column| column.name.is_some()).zip(names) {
                (column.key, column.name) = (Key::default().member(&name), Some(name));
            }
        }
        _ => {}
    }
}

fn tree(within: Tree, aliases: &Aliases) -> Vec<u8> {
    if within.is_list() {
        return list_text(within.items().map(|item| tree(item, aliases)));
    }
    if within.is_scalar() {
        return within.text().into();
    }
    let members = within.members();
    let names = new_names(members.iter().map(|(name, _)| &**name), aliases);
    object_text(names.into_iter().zip(members.iter().map(|(_, member)| tree(*member, aliases))))
}

struct RenamedTrees(Arc<dyn Rows>, Aliases);

impl Rows for RenamedTrees {
    fn scan(&self) -> Box<dyn Scan + '_> {
        Box::new(Mapped::new(self.0.scan(), |line: Line, lines: &mut Batch| match json::check(line.text) {
            Ok(()) => lines.push(Line { text: &tree(Tree::of_valid(line.text), &self.1), ..line }),
            // It is refused when it is split.
            Err(_) => lines.push(line),
        }))
    }

    fn split<'r>(&self, row: Line<'r>, cells: &mut Vec<Cell<'r>>) -> Result<(), ReadError> {
        self.0.split(row, cells)
    }
}
