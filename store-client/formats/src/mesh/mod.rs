//! The formats of meshes, which all become [one kind of group](basemint_model::mesh).

mod assembly;
pub(super) mod cgns;
pub(super) mod exodus;
mod ghosts;
mod piece;
mod printed;
mod vtk_arrays;
mod vtk_cells;
mod vtk_legacy;
mod vtk_xml;
mod xdmf;
mod xdmf_items;
mod xdmf_notes;
mod xpath;

pub(super) use vtk_legacy::Legacy;
pub(super) use vtk_xml::VtkXml;
pub(super) use xdmf::Xdmf;

use basemint_model::binary::damaged;
use basemint_model::mesh::{CELL, Cells, LoadCells, kind};
use basemint_model::{Array, Group, Node, ReadError};

/// The indices in `array`, from 0, where the file counts from `first`.
fn indices(array: &Array, first: u32) -> Result<Vec<u32>, ReadError> {
    let mut indices = array.numbers::<u32>()?;
    for index in indices.iter_mut().filter(|_| first > 0) {
        *index =
            index.checked_sub(first).ok_or_else(|| damaged("it names a point or a cell before the first"))?;
    }
    Ok(indices)
}

/// The points that `listed` names, each as a cell.
fn set_of_points(listed: Array, first: u32) -> Group {
    Group::cells(listed.len(), move || Cells::uniform(kind::VERTEX, 1, indices(&listed, first)?))
}

/// The cells of `all` that `listed` names.
fn set_of_cells(listed: Array, first: u32, all: LoadCells) -> Group {
    Group::cells(listed.len(), move || {
        let (all, mut cells) = (all()?, Cells::default());
        indices(&listed, first)?
            .into_iter()
            .try_for_each(|cell| cells.copy(&all, cell as usize, |point| point))?;
        Ok(cells)
    })
}

/// Marks the arrays below `node` that have a row for each of `count` cells.
fn on_cells(node: &mut Node, count: u64) {
    match node {
        Node::Array(array) if array.shape.first() == Some(&count) => *array = array.clone().along(&[CELL]),
        Node::Group(group) if group.geometry.is_none() => {
            group.members.values_mut().for_each(|member| on_cells(member, count))
        }
        _ => {}
    }
}

/// Each step under its number, and their times together, so that those are judged as an axis.
fn series(steps: Vec<(Option<f64>, Node)>) -> Group {
    let times = Vec::from_iter(steps.iter().map(|(time, _)| time.unwrap_or(f64::NAN)));
    let mut series = Group::of((1..).zip(steps).map(|(nth, (_, step))| (format!("step {nth}"), step)));
    series
        .members
        .insert("time".into(), Array::of_floats(vec![times.len() as u64], times).along(&["time"]).into());
    series
}

/// Each under its name, unless that is missing or taken.
fn named(word: &str, parts: Vec<(Option<&str>, Node)>) -> Result<Group, ReadError> {
    let mut group = Group::default();
    for (nth, (name, part)) in (1..).zip(parts) {
        let name = name.filter(|name| !name.is_empty()).map_or_else(|| format!("{word} {nth}"), String::from);
        group.add(if group.members.contains_key(&name) { format!("{name} ({nth})") } else { name }, part)?;
    }
    Ok(group)
}
