//! CGNS, which is HDF5 with conventions. Each node becomes its array or its text, and an unstructured zone a mesh.
//!
//! - Counts: every node, by its name.
//! - Does not count: how a zone is numbered. The library's versions count only if a rule asks.
//! - Refused: the ADF format.

use std::sync::{Arc, OnceLock};

use super::{indices, on_cells, set_of_points};
use basemint_model::binary::characters::Padding;
use basemint_model::binary::netcdf::values;
use basemint_model::binary::{damaged, unsupported};
use basemint_model::derived::{computed, transposed};
use basemint_model::json::Value;
use basemint_model::limits::MESH_SIZE;
use basemint_model::mesh::{Cells, FACE_END, Geometry, POINT, kind};
use basemint_model::rearranged::{joined, reshaped};
use basemint_model::{Array, ElementType, Group, Node, ReadError};

const PROVENANCE: &[&str] = &[" format", " hdf5version", "CGNSLibraryVersion"];
/// A node's own array, where it has children too.
const DATA: &str = " data";
const LABEL: &str = "label";

const MIXED: u32 = 20;
const NGON: u32 = 22;
const NFACE: u32 = 23;

/// By the number of each type: the points of an element, and its kind.
fn element(code: u32) -> Option<(usize, u16)> {
    use kind::{HEXAHEDRON as HEX, LINE, PYRAMID as PYRA, QUAD, TETRA, TRIANGLE as TRI, VERTEX, WEDGE};
    const KNOWN: [(usize, u16); 40] = [
        (0, 0),
        (0, 0),
        (1, VERTEX),
        (2, LINE),
        (3, LINE),
        (3, TRI),
        (6, TRI),
        (4, QUAD),
        (8, QUAD),
        (9, QUAD),
        (4, TETRA),
        (10, TETRA),
        (5, PYRA),
        (14, PYRA),
        (6, WEDGE),
        (15, WEDGE),
        (18, WEDGE),
        (8, HEX),
        (20, HEX),
        (27, HEX),
        (0, 0),
        (13, PYRA),
        (0, 0),
        (0, 0),
        (4, LINE),
        (9, TRI),
        (10, TRI),
        (12, QUAD),
        (16, QUAD),
        (16, TETRA),
        (20, TETRA),
        (21, PYRA),
        (29, PYRA),
        (30, PYRA),
        (24, WEDGE),
        (38, WEDGE),
        (40, WEDGE),
        (32, HEX),
        (56, HEX),
        (64, HEX),
    ];
    KNOWN.get(code as usize).copied().filter(|(width, _)| *width > 0)
}

pub(crate) fn is_cgns(root: &Group) -> bool {
    root.attributes.get(LABEL).and_then(Value::as_str) == Some("Root Node of HDF5 File")
}

pub(crate) fn read(root: Group) -> Result<Group, ReadError> {
    Ok(Group { provenance: PROVENANCE, ..plain(root)? })
}

fn label(node: &Node) -> &str {
    let attributes = match node {
        Node::Group(group) => &group.attributes,
        Node::Array(array) => &array.attributes,
        _ => return "",
    };
    attributes.get(LABEL).and_then(Value::as_str).unwrap_or_default()
}

fn plain(mut group: Group) -> Result<Group, ReadError> {
    let is_text = group.attributes.get("type").and_then(Value::as_str) == Some("C1");
    // The rest repeat its name and its array's type.
    group.attributes.retain(|name, _| !["flags", "name", "type"].contains(&name.as_str()));
    for (name, member) in &mut group.members {
        *member = match std::mem::replace(member, Node::Bytes) {
            Node::Group(child) => node(child).map_err(|error| error.within(name)).into(),
            Node::Array(bytes) if is_text && name == DATA => text(&bytes).into(),
            other => other,
        };
    }
    Ok(group)
}

fn node(group: Group) -> Result<Node, ReadError> {
    let mut group = plain(group)?;
    if group.members.len() == 1
        && let Some(Node::Array(array)) = group.members.get(DATA)
    {
        return Ok(Array { attributes: group.attributes, ..array.clone() }.into());
    }
    if word(&group, "ZoneType")?.as_deref() == Some("Unstructured") {
        zone(&mut group)?;
    }
    Ok(group.into())
}

/// A string for each row of characters.
fn text(bytes: &Array) -> Result<Array, ReadError> {
    let (width, block) = (bytes.shape.last().map_or(1, |width| *width as usize).max(1), bytes.load()?);
    let rows = Vec::from_iter(
        block.bytes().chunks(width).map(|row| Value::from(Padding::Terminated.text(row).trim_end())),
    );
    Ok(Array::in_memory(
        ElementType::Text,
        if rows.len() == 1 { Vec::new() } else { vec![rows.len() as u64] },
        rows.into(),
    ))
}

/// That of the child `name`, whether or not that has children.
fn array<'g>(group: &'g Group, name: &str) -> Option<&'g Array> {
    match group.members.get(name)? {
        Node::Array(array) => Some(array),
        Node::Group(inner) => array(inner, DATA),
        _ => None,
    }
}

fn word(group: &Group, name: &str) -> Result<Option<String>, ReadError> {
    let text = array(group, name).map(Array::load).transpose()?.map(values);
    Ok(text.and_then(|text| Some(text.first()?.as_str()?.to_owned())))
}

/// Takes the child's array out, and leaves its own children.
fn take(group: &mut Group, name: &str) -> Option<Array> {
    let found = array(group, name)?.clone();
    match group.members.get_mut(name) {
        Some(Node::Group(inner)) => inner.members.remove(DATA),
        _ => group.members.remove(name),
    };
    Some(found)
}

/// The elements of a zone, which one series of numbers runs through.
struct Section {
    first: u32,
    count: u32,
    code: u32,
    corners: Array,
    starts: Option<Array>,
    loaded: OnceLock<Result<Cells, ReadError>>,
}

fn zone(zone: &mut Group) -> Result<(), ReadError> {
    let Some(Node::Group(grid)) = zone.members.get("GridCoordinates") else { return Ok(()) };
    let names = Vec::from_iter(
        ["CoordinateX", "CoordinateY", "CoordinateZ"].into_iter().filter(|name| array(grid, name).is_some()),
    );
    if names.is_empty() || grid.members.contains_key("Rind") {
        return Ok(());
    }
    let mut grid = grid.clone();
    let axes = names.iter().filter_map(|name| take(&mut grid, name)).map(|axis| {
        reshaped(&axis, vec![1, axis.len()]).map(|axis| Array { attributes: Default::default(), ..axis })
    });
    let coordinates = transposed(&joined(axes.collect::<Result<_, _>>()?)?.along(&[]), vec![1, 0]);
    let points = coordinates.shape[0];
    let mesh = Group::mesh(coordinates, vec![points])?;
    zone.members.insert("GridCoordinates".into(), grid.into());
    mesh.members.into_iter().try_for_each(|(name, member)| zone.add(name, member))?;
    zone.geometry = mesh.geometry;

    let mut sections = Vec::new();
    for (name, member) in zone.members.iter_mut().filter(|(_, member)| label(member) == "Elements_t") {
        let Node::Group(group) = member else { continue };
        let code =
            array(group, DATA).map(Array::numbers::<u32>).transpose()?.and_then(|data| data.first().copied());
        let range = take(group, "ElementRange").map(|range| range.numbers::<u32>()).transpose()?;
        let (Some(code), Some(&[first, last]), Some(corners)) =
            (code, range.as_deref(), take(group, "ElementConnectivity"))
        else {
            return Err(damaged(format_args!("the section {name} is incomplete")));
        };
        let (count, starts) =
            (last.saturating_add(1).saturating_sub(first), take(group, "ElementStartOffset"));
        // They follow from the elements.
        ["ParentData", "ParentElements", "ParentElementsPosition"]
            .into_iter()
            .for_each(|name| drop(take(group, name)));
        sections
            .push((name.clone(), Section { first, count, code, corners, starts, loaded: OnceLock::new() }));
    }
    sections.sort_by_key(|(_, section)| section.first);
    let (names, sections): (Vec<_>, Vec<_>) = sections.into_iter().unzip();
    let sections: Arc<[Section]> = sections.into();
    for (name, section) in names.iter().zip(&*sections) {
        let (first, count) = (section.first, section.count);
        if let Some(Node::Group(group)) = zone.members.get_mut(name) {
            group.geometry =
                listed(&sections, count.into(), move |_| Ok((first..first + count).collect())).geometry;
        }
    }
    let cells = array(zone, DATA)
        .map(Array::numbers::<u64>)
        .transpose()?
        .and_then(|sizes| sizes.get(1).copied())
        .unwrap_or(0);
    zone.members.values_mut().try_for_each(|member| located(member, &sections, [points, cells]))
}

/// Gives solutions and boundaries their points or their elements.
fn located(node: &mut Node, sections: &Arc<[Section]>, [points, cells]: [u64; 2]) -> Result<(), ReadError> {
    let is_field = ["FlowSolution_t", "DiscreteData_t", "GridCoordinates_t"].contains(&label(node));
    let (is_boundary, Node::Group(group)) = (["BC_t", "ZoneSubRegion_t"].contains(&label(node)), node) else {
        return Ok(());
    };
    if !(is_field || is_boundary) || group.members.contains_key("Rind") {
        return group.members.values_mut().try_for_each(|member| located(member, sections, [points, cells]));
    }
    let location = word(group, "GridLocation")?.unwrap_or("Vertex".into());
    let lists = ["PointList", "ElementList", "PointRange", "ElementRange"];
    let found = lists.into_iter().find_map(|name| Some((name, take(group, name)?)));
    let set = match found {
        Some((name, mut list)) => {
            if let (true, &[first, last]) = (name.ends_with("Range"), &list.numbers::<u32>()?[..]) {
                let count = u64::from(last.saturating_sub(first)) + 1;
                list = computed(ElementType::U32, vec![count], move |region| {
                    Ok(Vec::from_iter((0..region.count[0]).map(|nth| first + (region.start[0] + nth) as u32))
                        .into())
                });
            }
            let most = points + sections.iter().map(|section| section.corners.len()).sum::<u64>();
            match location == "Vertex" && name.starts_with("Point") {
                _ if list.len() > most => return Err(damaged("a range is longer than its zone")),
                true => set_of_points(list, 1),
                false => listed(sections, list.len(), move |_| list.numbers()),
            }
        }
        None if is_field && location == "CellCenter" => listed(sections, cells, of_most_dimensions),
        None => {
            let arrays = group.members.values_mut().filter_map(|member| match member {
                Node::Group(inner) => inner.members.get_mut(DATA),
                other => Some(other),
            });
            for member in arrays.filter(|_| is_field && location == "Vertex") {
                if let Node::Array(array) = member
                    && array.shape == [points]
                {
                    *array = array.clone().along(&[POINT]);
                }
            }
            return Ok(());
        }
    };
    if let Some(Geometry::Cells(count, _)) = set.geometry {
        group.members.values_mut().for_each(|member| on_cells(member, count));
    }
    group.geometry = set.geometry;
    Ok(())
}

/// The elements with the numbers that `numbers` gives.
fn listed(
    sections: &Arc<[Section]>,
    count: u64,
    numbers: impl Fn(&[Section]) -> Result<Vec<u32>, ReadError> + Send + Sync + 'static,
) -> Group {
    let sections = sections.clone();
    Group::cells(count, move || {
        sections.iter().try_for_each(|section| section.cells(&sections).map(drop))?;
        let mut cells = Cells::default();
        for number in numbers(&sections)? {
            let section = section_of(&sections, number)?;
            cells.copy(section.cells(&sections)?, (number - section.first) as usize, |point| point)?;
        }
        Ok(cells)
    })
}

fn section_of(sections: &[Section], number: u32) -> Result<&Section, ReadError> {
    sections[..sections.partition_point(|section| section.first <= number)]
        .last()
        .ok_or_else(|| damaged("it names an element that it lacks"))
}

/// A zone's cells, as against its faces and edges.
fn of_most_dimensions(sections: &[Section]) -> Result<Vec<u32>, ReadError> {
    let mut all = Vec::new();
    for section in sections {
        let dimensions = |kind: &u16| {
            [kind::LINE, kind::TRIANGLE, kind::TETRA].iter().filter(|least| kind >= least).count()
        };
        all.extend(section.cells(sections)?.kinds.iter().map(dimensions).zip(section.first..));
    }
    let most = all.iter().map(|(dimensions, _)| *dimensions).max();
    Ok(all
        .into_iter()
        .filter(|(dimensions, _)| Some(*dimensions) == most)
        .map(|(_, number)| number)
        .collect())
}

impl Section {
    fn cells(&self, all: &[Self]) -> Result<&Cells, ReadError> {
        let load = || self.load(all)?.checked(self.count.into(), MESH_SIZE);
        self.loaded.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn load(&self, all: &[Self]) -> Result<Cells, ReadError> {
        if let Some((width, kind)) = element(self.code) {
            return Cells::uniform(kind, width, indices(&self.corners, 1)?);
        }
        // A face's sign says which way it looks.
        let numbers = Vec::from_iter(self.corners.numbers::<i32>()?.into_iter().map(i32::unsigned_abs));
        let starts = self.starts.as_ref().map(Array::numbers::<usize>).transpose()?;
        let (mut rest, mut cells, misfit) =
            (&numbers[..], Cells::default(), || damaged("its elements do not fit their offsets"));
        while !rest.is_empty() {
            let mut head = || rest.split_off_first().copied().ok_or_else(misfit);
            let (len, kind) = match (self.code, &starts) {
                (MIXED, _) => head().and_then(|code| {
                    element(code).ok_or_else(|| unsupported(format_args!("an element of type {code}")))
                })?,
                (NGON | NFACE, None) => (head()? as usize, kind::POLYGON),
                (NGON | NFACE, Some(starts)) => (
                    starts
                        .get(cells.len()..cells.len() + 2)
                        .and_then(|ends| ends[1].checked_sub(ends[0]))
                        .ok_or_else(misfit)?,
                    kind::POLYGON,
                ),
                (code, _) => return Err(unsupported(format_args!("an element of type {code}"))),
            };
            let own = rest.split_off(..len).filter(|own| !own.contains(&0)).ok_or_else(misfit)?;
            if self.code != NFACE {
                cells.push(kind, own.iter().map(|point| point - 1));
                continue;
            }
            let mut corners = Vec::new();
            for &face in own {
                let section = Some(section_of(all, face)?)
                    .filter(|section| section.code != NFACE)
                    .ok_or_else(misfit)?;
                corners.extend(
                    section
                        .cells(all)?
                        .get((face - section.first) as usize)
                        .ok_or_else(misfit)?
                        .iter()
                        .chain([&FACE_END]),
                );
            }
            cells.push(kind::POLYHEDRON, corners);
        }
        Ok(cells)
    }
}
