//! Exodus II, which is NetCDF with conventions. Variables get their names, and blocks and sets their ids.
//! Whatever is not known here stays as NetCDF has it.
//!
//! - Counts: points, blocks, sets, times, and the variables on those.
//! - Does not count: how the mesh is numbered. The title, the QA and info records, the library's version and
//!   word sizes, and the number maps count only if a rule asks.
//!
//! A run in one file for each process pairs file by file, unless `epu` has joined it.

use std::sync::Arc;

use super::piece::POINT_DATA;
use super::{indices, set_of_points};
use basemint_model::binary::damaged;
use basemint_model::binary::netcdf::values;
use basemint_model::derived::{mapped, transposed};
use basemint_model::mesh::{CELL, Cells, Geometry, LoadCells, POINT, kind};
use basemint_model::rearranged::{joined, picked, reshaped, running_sums, slice};
use basemint_model::{Array, Block, ElementType, Group, Node, ReadError};

/// When and by what it was written, and how its nodes and elements were numbered.
const PROVENANCE: &[&str] = &[
    "api_version",
    "elem_map",
    "elem_num_map",
    "file_size",
    "floating_point_word_size",
    "info_records",
    "int64_status",
    "maximum_name_length",
    "node_num_map",
    "qa_records",
    "title",
    "version",
];
const STEP: &str = "time_step";

pub(crate) fn is_exodus(root: &Group) -> bool {
    let has = |name: &str| root.members.contains_key(name);
    root.dimensions.contains_key("num_nodes")
        && (has("name_nod_var") || has("eb_prop1") || (has("time_whole") && (has("coord") || has("coordx"))))
}

/// The variables that have not been taken yet.
struct File(Group);

pub(crate) fn read(root: Group) -> Result<Group, ReadError> {
    let nodes = root.dimensions["num_nodes"];
    let mut file = File(root);
    let axes = ["coordx", "coordy", "coordz"]
        .map(|name| file.take(name))
        .into_iter()
        .flatten()
        .map(|axis| reshaped(&axis, vec![1, nodes]));
    let axes = file.take("coord").map(Ok).into_iter().chain(axes).collect::<Result<Vec<_>, _>>()?;
    let mut mesh = match axes.is_empty() {
        true => Group::default(),
        false => Group::mesh(
            transposed(
                &reshaped(&joined(axes.clone())?, vec![axes.iter().map(|axis| axis.shape[0]).sum(), nodes])?
                    .along(&[]),
                vec![1, 0],
            ),
            vec![nodes],
        )?,
    };
    file.take("time_whole").map(|times| mesh.add("time", times)).transpose()?;
    let (mut nodal, mut global) = (Group::default(), Group::default());
    let (together, globals) = (file.take("vals_nod_var"), file.take("vals_glo_var"));
    for (nth, name) in file.names("name_nod_var", together.as_ref())? {
        let array = together
            .as_ref()
            .map(|all| slice(all, 1, nth - 1))
            .or_else(|| file.take(&format!("vals_nod_var{nth}")).map(Ok));
        array.map(|array| nodal.add(name, array.map(|array| array.along(&[STEP, POINT])))).transpose()?;
    }
    for (nth, name) in file.names("name_glo_var", globals.as_ref())? {
        globals
            .as_ref()
            .map(|all| global.add(name, slice(all, 1, nth - 1).map(|array| array.along(&[STEP]))))
            .transpose()?;
    }
    let mut parts = vec![(POINT_DATA, nodal), ("global", global)];
    if mesh.geometry.is_some() {
        let (blocks, elements) = file.blocks()?;
        parts.extend([
            ("blocks", blocks),
            ("node_sets", file.node_sets()?),
            ("side_sets", file.side_sets(&elements)?),
        ]);
    }
    file.0
        .members
        .iter_mut()
        .filter_map(|(_, member)| if let Node::Array(array) = member { Some(array) } else { None })
        .for_each(cut_at_zeros);
    for (name, member) in
        file.0.members.into_iter().chain(parts.into_iter().map(|(name, group)| (name.into(), group.into())))
    {
        mesh.add(name, member)?;
    }
    Ok(Group { attributes: file.0.attributes, provenance: PROVENANCE, always_names_axes: true, ..mesh })
}

/// What follows a name's terminator is left over from the writer's memory.
fn cut_at_zeros(array: &mut Array) {
    let cut = |block: Block| {
        Ok(Block::Values(
            values(block)
                .iter()
                .map(|text| {
                    text.as_str()
                        .and_then(|text| text.split("\\x00").next())
                        .unwrap_or_default()
                        .trim_end()
                        .into()
                })
                .collect(),
        ))
    };
    if array.element == ElementType::Text {
        *array = mapped(array, array.element, cut);
    }
}

impl File {
    fn take(&mut self, name: &str) -> Option<Array> {
        let Some(Node::Array(array)) = self.0.members.get(name).cloned() else { return None };
        self.0.members.remove(name).and(Some(array))
    }

    fn texts(&mut self, name: &str) -> Result<Vec<String>, ReadError> {
        let Some(mut array) = self.take(name) else { return Ok(Vec::new()) };
        cut_at_zeros(&mut array);
        Ok(values(array.load()?)
            .iter()
            .map(|text| text.as_str().map_or_else(|| text.to_string(), String::from))
            .collect())
    }

    /// Each with its number, from 1. `together` has them along its second axis, also those without a name.
    fn names(&mut self, list: &str, together: Option<&Array>) -> Result<Vec<(u64, String)>, ReadError> {
        let mut names = self.texts(list)?;
        let count =
            together.and_then(|all| all.shape.get(1)).map_or(0, |count| (*count as usize).min(1 << 20));
        names.resize(names.len().max(count), String::new());
        Ok((1..)
            .zip(names)
            .map(|(nth, name)| (nth, if name.is_empty() { format!("variable {nth}") } else { name }))
            .collect())
    }

    /// The blocks or sets whose names start with `short`, each as `make` has it, with its variables.
    fn lists(
        &mut self,
        short: &str,
        long: &str,
        mut make: impl FnMut(&mut Self, u64) -> Result<Group, ReadError>,
    ) -> Result<Group, ReadError> {
        let (ids, labels) = (self.texts(&format!("{short}_prop1"))?, self.texts(&format!("{short}_names"))?);
        let (variables, mut lists) = (self.names(&format!("name_{long}_var"), None)?, Group::default());
        // These only say which of the rest are there.
        [format!("{short}_status"), format!("{long}_var_tab")].iter().for_each(|name| drop(self.take(name)));
        for (nth, id) in (1..).zip(ids) {
            let mut list = make(self, nth)?;
            let label = labels.get(nth as usize - 1).filter(|label| !label.is_empty());
            list.attributes.extend(label.map(|label| ("name".into(), label.as_str().into())));
            for (variable, name) in &variables {
                self.take(&format!("vals_{long}_var{variable}{short}{nth}"))
                    .map(|array| list.add(name, array.along(&[STEP, CELL])))
                    .transpose()?;
            }
            lists.add(if lists.members.contains_key(&id) { format!("{id} ({nth})") } else { id }, list)?;
        }
        Ok(lists)
    }

    /// And all their elements, in the order of their numbers.
    fn blocks(&mut self) -> Result<(Group, Vec<LoadCells>), ReadError> {
        let mut loads = Vec::new();
        let blocks = self.lists("eb", "elem", |file, nth| {
            let Some(corners) = file.take(&format!("connect{nth}")) else { return Ok(Group::default()) };
            let (lengths, attributes) = (file.take(&format!("ebepecnt{nth}")), corners.attributes.clone());
            let kind =
                kind_of(attributes.get("elem_type").and_then(|name| name.as_str()).unwrap_or_default());
            let count = lengths.as_ref().unwrap_or(&corners).shape.first().copied().unwrap_or(0);
            let mut block = Group::cells(count, move || match &lengths {
                Some(lengths) => {
                    let ends = Vec::from_iter(
                        running_sums(lengths.numbers()?.into_iter()).into_iter().map(|end| end as usize),
                    );
                    Cells::new(vec![kind::POLYGON; ends.len()], ends, indices(&corners, 1)?)
                }
                None => Cells::uniform(
                    kind,
                    corners.shape.get(1).map_or(1, |width| *width as usize),
                    indices(&corners, 1)?,
                ),
            });
            if let Some(Geometry::Cells(_, load)) = &block.geometry {
                loads.push(load.clone());
            }
            block.attributes = attributes;
            let all = file.take(&format!("attrib{nth}"));
            for (column, name) in file.names(&format!("attrib_name{nth}"), all.as_ref())? {
                all.as_ref()
                    .map(|all| {
                        block.add(
                            format!("attribute {name}"),
                            slice(all, 1, column - 1).map(|array| array.along(&[CELL])),
                        )
                    })
                    .transpose()?;
            }
            Ok(block)
        })?;
        Ok((blocks, loads))
    }

    fn node_sets(&mut self) -> Result<Group, ReadError> {
        self.lists("ns", "nset", |file, nth| {
            let mut set =
                file.take(&format!("node_ns{nth}")).map(|nodes| set_of_points(nodes, 1)).unwrap_or_default();
            file.take(&format!("dist_fact_ns{nth}"))
                .map(|factors| set.add("distribution factors", factors.along(&[CELL])))
                .transpose()?;
            Ok(set)
        })
    }

    fn side_sets(&mut self, blocks: &[LoadCells]) -> Result<Group, ReadError> {
        let (blocks, all): (Arc<[_]>, _) = (blocks.into(), Arc::new(std::sync::OnceLock::new()));
        self.lists("ss", "sset", |file, nth| {
            let Some((elements, sides)) =
                file.take(&format!("elem_ss{nth}")).zip(file.take(&format!("side_ss{nth}")))
            else {
                return Ok(Group::default());
            };
            let (blocks, all, count) = (blocks.clone(), all.clone(), elements.len());
            let mut set = Group::cells(count, move || {
                let blocks: &Result<Vec<Cells>, ReadError> =
                    all.get_or_init(|| blocks.iter().map(|load| load()).collect());
                side_cells(
                    blocks.as_ref().map_err(Clone::clone)?,
                    &indices(&elements, 1)?,
                    &indices(&sides, 1)?,
                )
            });
            // There is one for each node of each side, and mostly all are the same.
            if let Some(factors) = file.take(&format!("dist_fact_ss{nth}")) {
                let are_same = factors.numbers::<f64>()?.windows(2).all(|pair| pair[0] == pair[1])
                    && factors.shape.len() == 1
                    && !factors.is_empty();
                set.add(
                    "distribution factors",
                    if are_same { picked(&factors, 0, [0].into()) } else { factors }.along(&[]),
                )?;
            }
            Ok(set)
        })
    }
}

/// The first points of an element of any order are those of the linear one. A shell numbers its sides otherwise,
/// so it takes the quadratic kind.
fn kind_of(name: &str) -> u16 {
    let known = [
        ("TRISH", 22),
        ("TRI", kind::TRIANGLE),
        ("QUA", kind::QUAD),
        ("SHELL", 23),
        ("TET", kind::TETRA),
        ("HEX", kind::HEXAHEDRON),
        ("WED", kind::WEDGE),
        ("PYR", kind::PYRAMID),
    ];
    known
        .into_iter()
        .find(|(start, _)| name.to_uppercase().starts_with(start))
        .map_or(kind::OTHER, |(_, kind)| kind)
}

/// Each side is its element's points, and its own corners once more. So it does not matter with which corner
/// the element starts. Where those corners are not known, its number is part of its kind.
fn side_cells(blocks: &[Cells], elements: &[u32], sides: &[u32]) -> Result<Cells, ReadError> {
    let (ends, mut cells) = (running_sums(blocks.iter().map(|block| block.len() as u64)), Cells::default());
    for (&element, &side) in elements.iter().zip(sides) {
        let nth = ends.partition_point(|end| *end <= element.into());
        let block = blocks.get(nth).ok_or_else(|| damaged("a side set names an element that it lacks"))?;
        let element = block.len() - (ends[nth] - u64::from(element)) as usize;
        let table: &[&[usize]] = match block.kinds[element] {
            kind::TRIANGLE => &[&[0, 1], &[1, 2], &[2, 0]],
            kind::QUAD => &[&[0, 1], &[1, 2], &[2, 3], &[3, 0]],
            kind::TETRA => &[&[0, 1, 3], &[1, 2, 3], &[0, 3, 2], &[0, 2, 1]],
            kind::HEXAHEDRON => {
                &[&[0, 1, 5, 4], &[1, 2, 6, 5], &[2, 3, 7, 6], &[0, 4, 7, 3], &[0, 3, 2, 1], &[4, 5, 6, 7]]
            }
            kind::WEDGE => &[&[0, 1, 4, 3], &[1, 2, 5, 4], &[0, 3, 5, 2], &[0, 2, 1], &[3, 4, 5]],
            kind::PYRAMID => &[&[0, 1, 4], &[1, 2, 4], &[2, 3, 4], &[0, 4, 3], &[0, 3, 2, 1]],
            _ => &[],
        };
        let (all, own) = (block.get(element).unwrap_or_default(), table.get(side as usize));
        let again = own.into_iter().flat_map(|own| own.iter().filter_map(|corner| all.get(*corner)));
        cells
            .push(kind::SET + own.map_or(1 + side.min(1000) as u16, |_| 0), all.iter().chain(again).copied());
    }
    Ok(cells)
}
