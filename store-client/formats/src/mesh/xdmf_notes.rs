//! What an XDMF file says beside its grids, such as units. Nothing may go uncompared for being unknown.

use std::collections::BTreeMap;

use super::xdmf_items::ITEM;
use crate::xml::{Element, worded};
use basemint_model::ReadError;
use basemint_model::json::{Object, Value};

/// The attributes that reading a grid uses up, or that only say how it is written.
const USED: [&str; 24] = [
    "AttributeType",
    "BaseOffset",
    "CollectionType",
    "Compression",
    "DataType",
    "Dimensions",
    "Endian",
    "Format",
    "GeometryType",
    "GridType",
    "ItemType",
    "Name",
    "NodesPerElement",
    "NumberOfElements",
    "NumberType",
    "Precision",
    "Reference",
    "Seek",
    "SetType",
    "TopologyType",
    "Type",
    "Version",
    "href",
    "xpointer",
];
/// Their `<Information>` and `<Time>` become fields.
const HOLDERS: [&str; 3] = ["Xdmf", "Domain", "Grid"];

/// What is said in many places, as by each step or process, stands once if they all agree.
pub(super) fn notes(root: &Element) -> Result<Object, ReadError> {
    let mut all = BTreeMap::new();
    gather(root, "", false, &mut all)?;
    let value = |mut said: Vec<Value>| {
        if said.iter().all(|one| *one == said[0]) { said.swap_remove(0) } else { Value::Array(said) }
    };
    Ok(all.into_iter().map(|(name, said)| (name, value(said))).collect())
}

fn gather(
    element: &Element,
    owner: &str,
    is_held: bool,
    all: &mut BTreeMap<String, Vec<Value>>,
) -> Result<(), ReadError> {
    let is_holder = HOLDERS.contains(&element.name.as_str());
    let is_field = is_held && ["Information", "Time"].contains(&element.name.as_str());
    let path = match element.get("Name").unwrap_or(&element.name) {
        _ if is_holder => String::new(),
        _ if element.name == ITEM => owner.into(),
        name => format!("{owner}{name}."),
    };
    let is_used = |name: &str, value: &str| {
        USED.contains(&name)
            || name.starts_with("xmlns")
            || (is_field && name == "Value")
            || (name == "Center" && ["node", "cell"].contains(&value.trim().to_lowercase().as_str()))
    };
    let text = if element.name == ITEM || (is_field && element.name != "Time") {
        String::new()
    } else {
        element.text()?
    };
    let attributes = element
        .attributes
        .iter()
        .map(|(name, value)| (name.as_str(), value))
        .filter(|(name, value)| !is_used(name, value));
    for (name, value) in attributes.chain((!text.is_empty()).then_some(("#text", &text))) {
        all.entry(format!("{path}{name}")).or_default().push(worded(value.as_bytes()));
    }
    element.children.iter().try_for_each(|child| gather(child, &path, is_holder, all))
}
