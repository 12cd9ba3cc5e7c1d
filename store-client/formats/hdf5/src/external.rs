//! External links, which stand for what they lead to among the same outputs.

use std::collections::HashMap;

use super::dataset::assembled::{Mappings, SAME_FILE};
use super::file::File;
use super::header::kind;
use super::walk::{Found, walk};
use basemint_model::json::Value;
use basemint_model::limits::NESTING;
use basemint_model::{Node, ReadError, Reference, Source};

/// What stands for a link that is not followed, before its target.
const LINK_TO: &str = "link to ";
/// No file has this name, so one that refers to it is read, and says what is wrong.
const UNKNOWN: &str = "";
/// About what a node takes in memory.
const NODE_BYTES: u64 = 512;

pub(super) fn link_to(target: &str) -> Node {
    Value::from(format!("{LINK_TO}{target}")).into()
}

/// Those of its links, and of its virtual datasets.
pub(super) fn references(source: &Source) -> Result<Vec<Reference>, ReadError> {
    let (file, mut paths) = (File::open(source)?, Vec::new());
    for (_, found) in walk(&file)? {
        match found {
            Ok(Found::External { file, .. }) => paths.push(file),
            Ok(Found::Other(header)) if header.find(kind::EXTERNAL_FILES).is_some() => {
                paths.push(UNKNOWN.into())
            }
            Ok(Found::Other(header)) => match Mappings::parse(&file, &header, 0) {
                Ok(mappings) => paths.extend(
                    mappings.into_iter().flat_map(|mappings| mappings.all).map(|mapping| mapping.file),
                ),
                Err(_) => paths.push(UNKNOWN.into()),
            },
            _ => {}
        }
    }
    Ok(paths
        .into_iter()
        .filter(|path| path != SAME_FILE)
        .map(|path| Reference { path, is_part: false })
        .collect())
}

/// The files that one file's links lead into, each read once.
#[derive(Default)]
pub(super) struct Linked(HashMap<String, Result<Node, ReadError>>);

impl Linked {
    pub fn follow(&mut self, from: &File, file: &str, path: &str) -> Result<Node, ReadError> {
        let name = from.whole.resolve(file)?;
        if from.whole.was_reached_through(&name) {
            return Ok(link_to(&format!("{path} in a file that led here")));
        }
        let root = self.0.entry(name).or_insert_with(|| super::read(&from.whole.beside(file)?));
        let root = root.as_ref().map_err(|error| error.clone().within(file))?;
        let node = find(root, path)
            .ok_or_else(|| ReadError::new(format!("it is a link to `{path}`, which {file} lacks")))?;
        from.metadata.spend(NODE_BYTES * count(node)).map(|()| node.clone())
    }
}

/// Through soft links, as their targets are compared nowhere else in this file.
pub fn find<'n>(root: &'n Node, path: &str) -> Option<&'n Node> {
    let reversed = |path: &str| {
        Vec::from_iter(path.rsplit('/').filter(|name| !["", "."].contains(name)).map(String::from))
    };
    let (mut names, mut node) = (reversed(path), root);
    for _ in 0..2 * NESTING {
        let Some(name) = names.pop() else { return Some(node) };
        let Node::Group(group) = node else { return None };
        match group.members.get(&name)? {
            Node::Document(link) => {
                let target = link.value().as_str()?.strip_prefix(LINK_TO)?.to_owned();
                node = if target.starts_with('/') { root } else { node };
                names.extend(reversed(&target));
            }
            member => node = member,
        }
    }
    None
}

fn count(node: &Node) -> u64 {
    match node {
        Node::Group(group) | Node::Records(group) => 1 + group.members.values().map(count).sum::<u64>(),
        _ => 1,
    }
}
