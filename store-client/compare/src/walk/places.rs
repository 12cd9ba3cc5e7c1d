//! Words a finding's place by the coordinates that its file has there.

use std::collections::{BTreeMap, BTreeSet};

use basemint_model::conventions::{has_origin, names_steps};
use basemint_model::{
    Array, Block, Decoder, Frame, Group, Key, Node, ReadError, Region, Slots, WIDE_FILL, indices,
};

use crate::judge::Judge;

/// As `lat=42.5, time=3600 s`. Empty if no axis has a coordinate.
pub(super) fn in_array(key: &Key, array: &Array, scopes: &[&Group], position: u64) -> String {
    let at = Vec::from_iter(array.dimensions.iter().zip(indices(position, &array.shape)));
    let find = |name: &str| {
        let is_along = |other: &Array| {
            let side = |name| Some(&array.shape[array.dimensions.iter().position(|own| own == name)?]);
            !other.shape.is_empty() && other.dimensions.iter().map(side).eq(other.shape.iter().map(Some))
        };
        scopes.iter().rev().find_map(|group| match group.members.get(name)? {
            Node::Array(other) if is_along(other) => Some(other),
            _ => None,
        })
    };
    let spell = |name: &str| {
        let other = find(name).filter(|_| name != key.name())?;
        let index = |axis| Some(at.iter().find(|(own, _)| *own == axis)?.1);
        let start = other.dimensions.iter().map(index).collect::<Option<_>>()?;
        Some(format!("{name}={}", value(other, start)?))
    };
    // As CF has it, for a grid whose latitude depends on both of its axes.
    let named = array.attributes.get("coordinates").and_then(|names| names.as_str()).unwrap_or_default();
    let auxiliary = named.split_whitespace().filter(|name| !array.dimensions.iter().any(|own| own == name));
    let auxiliary = Vec::from_iter(auxiliary.take(4).filter_map(spell));
    let own = Vec::from_iter(at.iter().map(|(name, _)| spell(name)));
    if at.iter().any(|(name, _)| name.is_empty()) || auxiliary.is_empty() && own.iter().all(Option::is_none) {
        return String::new();
    }
    let axes = own
        .into_iter()
        .zip(&at)
        .map(|(own, (name, index))| own.unwrap_or_else(|| format!("{name}[{index}]")));
    Vec::from_iter(axes.chain(auxiliary)).join(", ")
}

fn value(coordinate: &Array, start: Vec<u64>) -> Option<String> {
    let mut block = Block::default();
    coordinate.read(&Region { count: vec![1; start.len()], start }, &mut block).ok()?;
    let number = match &block {
        Block::Values(values) => return Some(values.first()?.as_str()?.chars().take(40).collect()),
        Block::F32(_) => f64::from(Decoder::new(coordinate).widen(&block, 0..1)[0] as f32),
        _ => Decoder::new(coordinate).widen(&block, 0..1)[0],
    };
    let units = match coordinate.units.as_deref().unwrap_or_default() {
        units if units.starts_with("degree") || units == "1" => "",
        units if has_origin(units) => units.split_whitespace().next()?,
        units => units,
    };
    let is_whole = number.fract() == 0.0 && number.abs() < 1e15;
    let figures = if matches!(block, Block::F32(_)) { 7 } else { 12 };
    let text = if is_whole {
        number.to_string()
    } else {
        format!("{:?}", basemint_model::json::round(number, figures))
    };
    (number.is_finite() && number != WIDE_FILL).then(|| format!("{text} {units}").trim_end().into())
}

/// The same for these rows of a table, by its leading columns that are times or positions, or by a first that counts up.
pub(super) fn in_table(
    frame: &Frame,
    judges: &Slots<Judge>,
    wanted: &BTreeSet<u64>,
) -> Result<BTreeMap<u64, String>, ReadError> {
    const POSITIONS: [&str; 11] =
        ["x", "y", "z", "r", "lat", "lon", "latitude", "longitude", "depth", "level", "height"];
    let coordinate = |(index, column): (usize, &basemint_model::Column)| {
        let (name, units) = without_units(column.name.as_deref()?);
        let judge = &judges[judges.find(&column.key)?];
        let is_named = names_steps(name) || POSITIONS.contains(&&*name.to_lowercase());
        (is_named && judge.differing() == 0 || index == 0 && judge.is_steady_axis())
            .then(|| (index, name.to_owned(), units.to_owned()))
    };
    let columns = Vec::from_iter(frame.columns.iter().enumerate().take(4).map_while(coordinate));
    let mut found = BTreeMap::new();
    if columns.is_empty() || wanted.is_empty() {
        return Ok(found);
    }
    frame.each_row(|line| {
        if wanted.contains(&line.number) {
            let mut cells = Vec::new();
            frame.rows.split(line, &mut cells)?;
            let spell = |(index, name, units): &(usize, String, String)| {
                let cell = cells.get(*index)?.written();
                (cell.len() <= 40).then(|| format!("{name}={cell} {units}").trim_end().to_owned())
            };
            found.insert(line.number, Vec::from_iter(columns.iter().filter_map(spell)).join(", "));
        }
        Ok(wanted.last() > Some(&line.number))
    })?;
    Ok(found)
}

/// Parts a heading such as `t [s]` or `depth (m)`.
fn without_units(heading: &str) -> (&str, &str) {
    let parts = heading.strip_suffix([']', ')']).and_then(|rest| rest.rsplit_once(['[', '(']));
    parts.map_or((heading, ""), |(name, units)| (name.trim(), units.trim()))
}
