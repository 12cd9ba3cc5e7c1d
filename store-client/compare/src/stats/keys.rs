//! Lists the keys of a file, without reading its arrays.

use super::{Gatherer, Labels, Profile};
use crate::rules::FileRules;
use basemint_model::json::Object;
use basemint_model::mesh::{CELLS, ORIENTATION};
use basemint_model::{Document, Frame, Key, Node, ReadError, RowKind};

pub(crate) fn each_key(
    key: &Key,
    node: &Node,
    rules: &FileRules,
    visit: &mut dyn FnMut(Key),
) -> Result<(), ReadError> {
    visit(key.clone());
    match node {
        Node::Document(document) => gathered(visit, |gatherer| gatherer.document(key, document.root())),
        Node::Frame(frame) => of_frame(frame, rules, visit)?,
        Node::Array(array) | Node::Image(array) => {
            array.units.iter().for_each(|_| visit(key.attribute("units")));
            of_attributes(key, &array.attributes, visit);
        }
        Node::Group(group) | Node::Records(group) => {
            of_attributes(key, &group.attributes, visit);
            group.geometry.iter().for_each(|_| visit(key.variable(CELLS)));
            group.geometry.iter().for_each(|_| visit(key.variable(CELLS).variable(ORIENTATION)));
            group.dimensions.keys().for_each(|name| visit(key.variable(name)));
            group
                .members
                .iter()
                .try_for_each(|(name, member)| each_key(&group.key_of(key, name), member, rules, visit))?;
        }
        Node::Bytes | Node::Unreadable(_) => {}
    }
    Ok(())
}

fn of_attributes(owner: &Key, attributes: &Object, visit: &mut dyn FnMut(Key)) {
    for (name, value) in attributes {
        gathered(visit, |gatherer| gatherer.document(&owner.attribute(name), Document::from(value).root()));
    }
}

fn of_frame(frame: &Frame, rules: &FileRules, visit: &mut dyn FnMut(Key)) -> Result<(), ReadError> {
    let (labels, titles) =
        (Labels::of(&[frame], rules)?, Frame::new(RowKind::Prose, Vec::new(), frame.titles.clone()));
    (0..frame.columns.len()).for_each(|index| visit(frame.column(index).key));
    gathered(visit, |gatherer| gatherer.frame(&titles, None, |_| true))?;
    // The rows of a table with a header add no keys, unless they name quantities.
    let has_more = frame.kind != RowKind::Table
        || frame.columns.is_empty()
        || labels.as_ref().is_some_and(|labels| labels.name.is_some());
    gathered(visit, |gatherer| gatherer.frame(frame, labels.as_ref(), |_| has_more))
}

fn gathered<T>(visit: &mut dyn FnMut(Key), gather: impl FnOnce(&mut Gatherer<Profile>) -> T) -> T {
    let mut gatherer = Gatherer::new(&|_| None);
    let result = gather(&mut gatherer);
    gatherer.slots.all.into_iter().for_each(|(key, _)| visit(key));
    result
}
