//! Everything in a file that may be text: its bytes, its members, and the strings that its format packs.

use std::io::{self, Read};
use std::path::Path;

use basemint_compare::Source;
use basemint_compare::formats::{self, Wrapping};
use basemint_compare::json::{Object, Value};
use basemint_compare::limits::ARCHIVE_NESTING;
use basemint_compare::model::{Array, Block, Node, ReadRules, Tiling};
use basemint_config::client::RelPath;

use crate::system::files::Content;

const HEAD_BYTES: u64 = 8192;

type Visit<'v> = &'v mut dyn FnMut(&mut dyn Read) -> io::Result<()>;

/// What is damaged is for the comparison to report, so only its bytes are visited.
pub fn each_content(name: &RelPath, path: &Path, visit: Visit) -> io::Result<()> {
    let source = Source::from_file(fs_err::File::open(path)?.into_file()).map_err(io::Error::other)?;
    within(name.as_str(), &source, 0, visit)
}

/// `wrappings` have been taken off `source` already.
fn within(name: &str, source: &Source, wrappings: usize, visit: Visit) -> io::Result<()> {
    let (content, rules, mut head) = (|| Content::of(source.buffered()), ReadRules::default(), Vec::new());
    visit(&mut content()?.bytes)?;
    // As a plain zip, a workbook shows all of its parts.
    if let Ok(Some(members)) =
        formats::members(if name.ends_with(".tar") { name } else { "" }, source, &rules)
    {
        return members
            .names("")
            .try_for_each(|name| within(name, &members.open(name).map_err(io::Error::other)?, 0, visit));
    }
    _ = content()?.bytes.take(HEAD_BYTES).read_to_end(&mut head);
    let is_wrapped_again = Wrapping::of(&head).is_some();
    if !is_wrapped_again && !head.contains(&0) {
        return Ok(());
    }
    let Ok(inner) = formats::unwrapped(source) else { return Ok(()) };
    let source = inner.as_ref().unwrap_or(source);
    if is_wrapped_again && wrappings < ARCHIVE_NESTING {
        return within(Wrapping::stem(name), source, wrappings + 1, visit);
    }
    // Read as a mesh, a file would not show all that it holds.
    let read = match head.starts_with(b"\x89HDF") {
        true => formats::open_as("hdf5", source, &rules),
        false => formats::read(name, source),
    };
    read.map_or(Ok(()), |node| in_node(&node, visit))
}

fn in_node(node: &Node, visit: Visit) -> io::Result<()> {
    match node {
        Node::Document(document) => visit(&mut document.root().text()),
        Node::Array(array) | Node::Image(array) => in_array(array, visit),
        Node::Group(group) | Node::Records(group) => {
            in_object(&group.attributes, visit)?;
            group.members.iter().try_for_each(|(name, member)| {
                visit(&mut name.as_bytes())?;
                in_node(member, visit)
            })
        }
        Node::Frame(_) | Node::Bytes | Node::Unreadable(_) => Ok(()),
    }
}

/// An array of numbers is not read.
fn in_array(array: &Array, visit: Visit) -> io::Result<()> {
    in_object(&array.attributes, visit)?;
    if array.element.size().is_some() {
        return Ok(());
    }
    let (tiling, mut block) = (Tiling::new(&array.shape, &[array]), Block::default());
    for tile in 0..tiling.count() {
        if array.read(&tiling.region(tile), &mut block).is_ok()
            && let Block::Values(values) = &block
        {
            values.iter().try_for_each(|value| in_value(value, visit))?;
        }
    }
    Ok(())
}

fn in_object(object: &Object, visit: Visit) -> io::Result<()> {
    object.values().try_for_each(|value| in_value(value, visit))
}

fn in_value(value: &Value, visit: Visit) -> io::Result<()> {
    match value {
        Value::String(text) => visit(&mut text.as_bytes()),
        Value::Array(items) => items.iter().try_for_each(|item| in_value(item, visit)),
        Value::Object(object) => in_object(object, visit),
        _ => Ok(()),
    }
}
