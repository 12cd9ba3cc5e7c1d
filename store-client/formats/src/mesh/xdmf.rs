//! XDMF 2 and 3, together with the HDF5 files that hold its arrays.
//!
//! - Counts: grids, sets and times. What no grid uses stands under `unnamed` and `unused`.
//! - Does not count: where an array is stored, and how an unstructured mesh is numbered.
//! - Refused: a named file that is not among the outputs.

use std::sync::Arc;

use super::assembly::assembled;
use super::piece::{FIELD_DATA, Piece, Shape, Sites};
use super::xdmf_items::{ITEM, Items, references};
use super::xdmf_notes::notes;
use super::{indices, named, on_cells, series, set_of_cells, set_of_points};
use crate::xml::{Element, root_name, worded};
use basemint_model::binary::{damaged, unsupported};
use basemint_model::json::Value;
use basemint_model::limits::NESTING;
use basemint_model::mesh::{Cells, FACE_END, kind};
use basemint_model::rearranged::{joined, reshaped};
use basemint_model::{Array, Format, Group, Node, Probe, ReadError, ReadRules, Reference, Source, derived};

/// Each topology's name, its number among mixed cells, its kind, and its points unless those vary.
const TOPOLOGIES: [(&str, u32, u16, usize); 19] = [
    ("polyvertex", 1, kind::VERTEX, 0),
    ("polyline", 2, kind::POLYLINE, 0),
    ("polygon", 3, kind::POLYGON, 0),
    ("triangle", 4, kind::TRIANGLE, 3),
    ("quadrilateral", 5, kind::QUAD, 4),
    ("tetrahedron", 6, kind::TETRA, 4),
    ("pyramid", 7, kind::PYRAMID, 5),
    ("wedge", 8, kind::WEDGE, 6),
    ("hexahedron", 9, kind::HEXAHEDRON, 8),
    ("edge", 34, kind::LINE, 3),
    ("quad", 35, kind::QUAD, 9),
    ("tri", 36, kind::TRIANGLE, 6),
    ("quad", 37, kind::QUAD, 8),
    ("tet", 38, kind::TETRA, 10),
    ("pyramid", 39, kind::PYRAMID, 13),
    ("wedge", 40, kind::WEDGE, 15),
    ("wedge", 41, kind::WEDGE, 18),
    ("hex", 48, kind::HEXAHEDRON, 20),
    ("hex", 50, kind::HEXAHEDRON, 27),
];
const POLYHEDRON: u32 = 16;

pub(crate) struct Xdmf;

fn document(source: &Source) -> Result<Element, ReadError> {
    let mut document = Element::default();
    document.children.push(Element::root(source, "")?);
    Ok(document)
}

impl Format for Xdmf {
    fn id(&self) -> &'static str {
        "xdmf"
    }

    fn name(&self) -> Option<&'static str> {
        Some("XDMF")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["xdmf", "xmf"]
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        root_name(probe.head) == Some(b"Xdmf")
    }

    fn may_lead(&self, name: &str) -> bool {
        [".xdmf", ".xmf", ".xmf2", ".xmf3"].iter().any(|extension| name.ends_with(extension))
    }

    fn may_refer(&self, _: &[u8]) -> bool {
        true
    }

    fn references(&self, source: &Source) -> Result<Vec<Reference>, ReadError> {
        Ok(references(&document(source)?))
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let document = document(source)?;
        let items = Items::new(source, &document);
        let mut root = match collection(&items, &document.children[0], 0)? {
            Node::Group(group) => group,
            other => Group::of([("grid", other)]),
        };
        items.unused()?.map(|rest| root.add("unused", rest)).transpose()?;
        root.attributes.extend(notes(&document.children[0])?);
        items.unnamed()?.map(|rest| root.add("unnamed", rest)).transpose()?;
        Ok(root.into())
    }
}

/// The first of these attributes that it has, or `usual`, in lower case.
fn said(element: &Element, attributes: &[&str], usual: &str) -> String {
    attributes.iter().find_map(|name| element.get(name)).unwrap_or(usual).to_lowercase()
}

fn only<'d>(children: &[&'d Element], name: &str) -> Result<Option<&'d Element>, ReadError> {
    match Vec::from_iter(children.iter().filter(|child| child.name == name))[..] {
        [_, _, ..] => Err(damaged(format_args!("a grid has <{name}> twice"))),
        ref found => Ok(found.first().map(|only| **only)),
    }
}

fn time_of(children: &[&Element]) -> Result<Option<f64>, ReadError> {
    Ok(only(children, "Time")?
        .map(|time| time.numbers("Value"))
        .transpose()?
        .flatten()
        .and_then(|times| times.first().copied()))
}

/// The root, a domain, or a grid of any type.
fn collection<'d>(items: &Items<'d>, element: &'d Element, depth: usize) -> Result<Node, ReadError> {
    let children = items.children(element)?;
    if depth > NESTING {
        return Err(damaged("its grids lead in a circle"));
    }
    let grids = Vec::from_iter(
        children.iter().copied().filter(|child| ["Grid", "Domain"].contains(&child.name.as_str())),
    );
    let is_series = said(element, &["CollectionType"], "") == "temporal";
    let mut fields = Group::default();
    let mut group =
        if element.name == "Grid" && grids.is_empty() && said(element, &["GridType"], "uniform") == "uniform"
        {
            let piece = piece(items, &children, &mut fields)?;
            let sets = sets(items, &children, &piece)?;
            let mut mesh = assembled(vec![piece])?;
            mesh.members.extend((!sets.members.is_empty()).then(|| ("sets".into(), sets.into())));
            mesh
        } else if let Some(pieces) = (said(element, &["CollectionType"], "") == "spatial")
            .then(|| partitions(items, &grids))
            .transpose()?
            .flatten()
        {
            assembled(pieces)?
        } else {
            let mut parts =
                grids.iter().map(|grid| collection(items, grid, depth + 1)).collect::<Result<Vec<_>, _>>()?;
            match parts.pop_if(|_| grids.len() == 1 && !is_series) {
                Some(Node::Group(only)) if children.len() == 1 => only,
                last if is_series => series(
                    grids
                        .iter()
                        .map(|grid| time_of(&items.children(grid)?))
                        .zip(parts.into_iter().chain(last))
                        .map(|(time, step)| Ok((time?, step)))
                        .collect::<Result<_, ReadError>>()?,
                ),
                last => named(
                    "grid",
                    grids.iter().map(|grid| grid.get("Name")).zip(parts.into_iter().chain(last)).collect(),
                )?,
            }
        };
    let is_mesh = grids.is_empty() && !group.members.is_empty();
    for (nth, child) in (1..).zip(&children) {
        let name = child.get("Name").map_or_else(|| format!("{} {nth}", child.name), String::from);
        match child.name.as_str() {
            "Grid" | "Domain" => {}
            "Topology" | "Geometry" | "Attribute" | "Set" if is_mesh => {}
            // The grids that use these compare them, and the rest are compared as unused.
            "Topology" | "Geometry" | ITEM if element.name != "Grid" => {}
            "Information" => fields.add(
                name,
                worded(format!("{} {}", child.get("Value").unwrap_or_default(), child.text()?).as_bytes()),
            )?,
            "Time" if let Some(times) = child.numbers::<f64>("Value")? => match times[..] {
                [only] => fields.add("time", Value::from(only))?,
                _ => fields.add("time", Array::of_floats(vec![times.len() as u64], times))?,
            },
            "Time" | "Attribute" => {
                add_all(name, items.arrays(child, 0), |name, array| fields.add(name, array))?
            }
            other => {
                return Err(ReadError::new(format!(
                    "<{other}> within <{}> cannot be read; set `format = \"xml\"`",
                    element.name
                )));
            }
        }
    }
    if !fields.members.is_empty() {
        group.add(FIELD_DATA, fields)?;
    }
    Ok(group.into())
}

/// The grids of a spatial collection, if they are alike and so the shares of one mesh.
fn partitions<'d>(items: &Items<'d>, grids: &[&'d Element]) -> Result<Option<Vec<Piece>>, ReadError> {
    let (mut pieces, mut fields) = (Vec::<Piece>::new(), Group::default());
    for grid in grids {
        let children = items.children(grid)?;
        if children.is_empty()
            || !children
                .iter()
                .all(|child| ["Topology", "Geometry", "Attribute"].contains(&child.name.as_str()))
        {
            return Ok(None);
        }
        let next = piece(items, &children, &mut fields)?;
        let is_alike = |first: &Piece| {
            first.point_data.keys().eq(next.point_data.keys())
                && first.cell_data.keys().eq(next.cell_data.keys())
        };
        if !fields.members.is_empty() || !pieces.first().is_none_or(is_alike) {
            return Ok(None);
        }
        pieces.push(next);
    }
    Ok(Some(pieces))
}

/// Several arrays under one name are numbered.
fn add_all(
    name: String,
    arrays: Result<Vec<Array>, ReadError>,
    mut add: impl FnMut(String, Result<Array, ReadError>) -> Result<(), ReadError>,
) -> Result<(), ReadError> {
    match arrays {
        Ok(several) if several.len() > 1 => {
            (1..).zip(several).try_for_each(|(nth, array)| add(format!("{name} {nth}"), Ok(array)))
        }
        one => add(name, one.and_then(|mut one| one.pop().ok_or_else(|| damaged("it has no values")))),
    }
}

/// What belongs to neither its points nor its cells goes to `fields`.
fn piece<'d>(items: &Items<'d>, children: &[&'d Element], fields: &mut Group) -> Result<Piece, ReadError> {
    let [topology, geometry] = ["Topology", "Geometry"]
        .map(|name| only(children, name)?.ok_or_else(|| damaged(format_args!("a grid lacks its <{name}>"))));
    let mut piece = Piece::new(shape(items, topology?, geometry?)?);
    for attribute in children.iter().filter(|child| child.name == "Attribute") {
        let (name, arrays) = (attribute.get("Name").unwrap_or_default().into(), items.arrays(attribute, 0));
        match said(attribute, &["Center"], "node").as_str() {
            centre @ ("node" | "cell") if attribute.get("ElementFamily").is_none() => {
                add_all(name, arrays, |name, array| piece.add(centre == "cell", name, array))?
            }
            _ => add_all(name, arrays, |name, array| fields.add(name, array))?,
        }
    }
    Ok(piece)
}

fn sets<'d>(items: &Items<'d>, children: &[&'d Element], piece: &Piece) -> Result<Group, ReadError> {
    let read = |set: &'d Element| {
        let mut listed = items.arrays(set, 0)?;
        let count = listed.first().map_or(0, Array::len);
        let mut group = match (said(set, &["SetType", "Type"], "node").as_str(), &piece.shape, listed.len()) {
            ("node", Shape::Cells { .. }, 1) => set_of_points(listed.remove(0), 0),
            ("cell", Shape::Cells { load, .. }, 1) => set_of_cells(listed.remove(0), 0, load.clone()),
            _ => Group::of((1..).zip(listed).map(|(nth, array)| (format!("members {nth}"), array.into()))),
        };
        for attribute in items.children(set)?.into_iter().filter(|child| child.name != ITEM) {
            add_all(
                attribute.get("Name").unwrap_or_default().into(),
                items.arrays(attribute, 0),
                |name, array| group.add(name, array),
            )?;
        }
        group
            .members
            .values_mut()
            .filter(|_| group.geometry.is_some())
            .for_each(|member| on_cells(member, count));
        Ok(group)
    };
    named(
        "set",
        children
            .iter()
            .filter(|child| child.name == "Set")
            .map(|set| (set.get("Name"), Node::from(read(set))))
            .collect(),
    )
}

fn shape<'d>(items: &Items<'d>, topology: &'d Element, geometry: &'d Element) -> Result<Shape, ReadError> {
    let (name, layout, arrays) = (
        said(topology, &["TopologyType", "Type"], ""),
        said(geometry, &["GeometryType", "Type"], "xyz"),
        items.arrays(geometry, 0)?,
    );
    let points = || match (layout.as_str(), &arrays[..]) {
        ("xyz" | "xy" | "x", [all]) => {
            reshaped(all, vec![all.len() / layout.len() as u64, layout.len() as u64])
        }
        ("x_y_z" | "x_y", [_, _] | [_, _, _]) => {
            let rows = joined(
                arrays.iter().map(|axis| reshaped(axis, vec![1, axis.len()])).collect::<Result<_, _>>()?,
            )?;
            Ok(derived::transposed(&rows.along(&[]), vec![1, 0]))
        }
        _ => Err(unsupported(format_args!("a geometry of type {layout} with {} items", arrays.len()))),
    };
    if !name.ends_with("mesh") {
        return cells(topology, &name, items.arrays(topology, 0)?.pop(), points()?);
    }
    // All of these come as z, y, x.
    let from_x = |mut values: Vec<f64>, usual| [(); 3].map(|()| values.pop().unwrap_or(usual));
    let sides = topology
        .numbers("Dimensions")?
        .or(topology.numbers("NumberOfElements")?)
        .filter(|sides| sides.len() <= 3);
    let counts =
        from_x(sides.ok_or_else(|| damaged("a grid lacks its dimensions"))?, 1.0).map(|count| count as u64);
    let sites = match (layout.as_str(), &arrays[..]) {
        ("origin_dxdydz" | "origin_dxdy", [origin, spacing]) if origin.len().max(spacing.len()) <= 3 => {
            Sites::uniform(counts, from_x(origin.numbers()?, 0.0), from_x(spacing.numbers()?, 1.0), None)?
        }
        ("vxvyvz" | "vxvy", [x, y, z @ ..]) => Sites::Axes(
            [
                x.clone(),
                y.clone(),
                z.first().cloned().unwrap_or_else(|| Array::of_floats(vec![1], vec![0.0])),
            ]
            .into(),
            None,
        ),
        _ => Sites::Curved(points()?),
    };
    Ok(Shape::Lattice(counts, sites))
}

fn cells(topology: &Element, name: &str, corners: Option<Array>, points: Array) -> Result<Shape, ReadError> {
    let first = topology.count("BaseOffset")?.unwrap_or(0) as u32;
    let declared = topology.count("NumberOfElements")?.or(topology.count("Dimensions")?);
    if name == "mixed" {
        let cells = mixed(&corners.ok_or_else(|| damaged("its topology has no values"))?.numbers()?, first)
            .ok_or_else(|| unsupported("its list of mixed cells"))?;
        return Ok(Shape::Cells {
            points,
            count: cells.len() as u64,
            load: Arc::new(move || Ok(cells.clone())),
        });
    }
    let (family, order) = name.split_once('_').unwrap_or((name, ""));
    let known = TOPOLOGIES.iter().find(|(known, ..)| known.starts_with(family) && !family.is_empty());
    let &(_, _, kind, usual) = known.ok_or_else(|| unsupported(format_args!("a topology of type {name}")))?;
    let by_shape = || {
        corners
            .as_ref()
            .and_then(|corners| corners.len().checked_div(declared.unwrap_or(*corners.shape.first()?)))
    };
    let width = order
        .parse()
        .ok()
        .or(Some(usual as u64).filter(|width| *width > 0))
        .or(topology.count("NodesPerElement")?)
        .or_else(by_shape)
        .unwrap_or(1)
        .max(1);
    // Without a list, the cells take the points in their order.
    let (total, width) = (corners.as_ref().map_or(points.shape[0], Array::len), width as usize);
    let load = move || {
        Cells::uniform(
            kind,
            width,
            corners
                .as_ref()
                .map_or_else(|| Ok((0..total as u32).collect()), |corners| indices(corners, first))?,
        )
    };
    Ok(Shape::Cells { points, count: total / width as u64, load: Arc::new(load) })
}

/// Each cell comes after its type, and after its length where that varies.
fn mixed(mut rest: &[u32], first: u32) -> Option<Cells> {
    let mut cells = Cells::default();
    while let Some(&code) = rest.split_off_first() {
        let mut next = |width: usize| {
            let len = if width == 0 { *rest.split_off_first()? as usize } else { width };
            rest.split_off(..len)
        };
        let from_zero =
            |list: &[u32]| list.iter().map(|point| point.checked_sub(first)).collect::<Option<Vec<_>>>();
        if code == POLYHEDRON {
            let faces = (0..next(1)?[0]).map(|_| Some([from_zero(next(0)?)?, vec![FACE_END]].concat()));
            cells.push(kind::POLYHEDRON, faces.collect::<Option<Vec<_>>>()?.concat());
        } else {
            let &(_, _, kind, width) = TOPOLOGIES.iter().find(|known| known.1 == code)?;
            cells.push(kind, from_zero(next(width)?)?);
        }
    }
    Some(cells)
}
