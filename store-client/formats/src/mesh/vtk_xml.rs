//! VTK's XML files, and those that list others: the pieces of a parallel run, blocks, and time steps.
//!
//! `vtkio` holds every array in memory, and is a prerelease.
//!
//! - Counts: as in a legacy file, and all the files that a list names.
//! - Does not count: the encoding, and how an unstructured mesh is numbered or shared out. A structured grid
//!   pairs by position, piece by piece.
//! - Refused: hyper trees, AMR, and a listed file that is not among the outputs.

use super::assembly::assembled;
use super::piece::{FIELD_DATA, Piece, Shape, Sites};
use super::vtk_arrays::{APPENDED, Arrays};
use super::vtk_cells::{Faces, Lists, polygonal, unstructured};
use super::{named, series};
use crate::xml::{Element, root_attribute, root_name};
use basemint_model::binary::{damaged, unsupported};
use basemint_model::rearranged::reshaped;
use basemint_model::{Array, Format, Group, Node, Probe, ReadError, ReadRules, Reference, Source};

const LISTS: [&str; 7] = ["pvd", "pvti", "pvtp", "pvtr", "pvts", "pvtu", "vtm"];
/// The types that hold their own data.
const WHOLE: [&str; 5] = ["ImageData", "PolyData", "RectilinearGrid", "StructuredGrid", "UnstructuredGrid"];
const FAMILIES: [&str; 4] = ["Verts", "Lines", "Polys", "Strips"];

pub(crate) struct VtkXml;

impl Format for VtkXml {
    fn id(&self) -> &'static str {
        "vtk-xml"
    }

    fn name(&self) -> Option<&'static str> {
        Some("VTK")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["pvd", "pvtu", "vti", "vtp", "vtr", "vts", "vtu"]
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        root_name(probe.head) == Some(b"VTKFile")
    }

    fn may_lead(&self, name: &str) -> bool {
        name.rsplit_once('.').is_some_and(|(_, extension)| LISTS.contains(&extension))
    }

    fn may_refer(&self, head: &[u8]) -> bool {
        root_attribute(head, "type").is_none_or(|kind| !WHOLE.contains(&kind.as_str()))
    }

    fn references(&self, source: &Source) -> Result<Vec<Reference>, ReadError> {
        let (root, mut references) = (Element::root(source, APPENDED)?, Vec::new());
        let mut open = vec![&root];
        while let Some(element) = open.pop() {
            references.extend(path_in(element).map(|path| Reference { path: path.into(), is_part: true }));
            open.extend(&element.children);
        }
        Ok(references)
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let file = File::open(source)?;
        let mut group = match file.kind.as_str() {
            "Collection" => file.steps()?,
            "vtkMultiBlockDataSet" => file.blocks(file.dataset()?)?,
            _ => return file.pieces().and_then(|(pieces, fields)| with_fields(assembled(pieces)?, fields)),
        };
        let fields = file.fields()?;
        group.members.extend((!fields.members.is_empty()).then(|| (FIELD_DATA.into(), fields.into())));
        Ok(group.into())
    }
}

fn with_fields(mut mesh: Group, fields: Group) -> Result<Node, ReadError> {
    mesh.add(FIELD_DATA, fields).map(|()| mesh.into())
}

fn path_in(element: &Element) -> Option<&str> {
    element.get("Source").or(element.get("file")).filter(|path| !path.is_empty())
}

struct File {
    source: Source,
    root: Element,
    kind: String,
    arrays: Arrays,
}

impl File {
    fn open(source: &Source) -> Result<Self, ReadError> {
        let root = Element::root(source, APPENDED)?;
        let kind = root
            .get("type")
            .filter(|_| root.name == "VTKFile")
            .ok_or_else(|| ReadError::new("it has no <VTKFile> with a type"))?
            .to_owned();
        root.require_only(&[&kind, APPENDED, "FieldData"])?;
        Ok(Self { source: source.clone(), arrays: Arrays::of(&root, source)?, root, kind })
    }

    fn dataset(&self) -> Result<&Element, ReadError> {
        only(&self.root, &self.kind)?.ok_or_else(|| damaged(format_args!("it lacks its <{}>", self.kind)))
    }

    /// Opens the file that `element` names, and hands it to `read`.
    fn part<T>(
        &self,
        element: &Element,
        read: impl FnOnce(&Source) -> Result<T, ReadError>,
    ) -> Result<T, ReadError> {
        element.require_only(&[])?;
        let path =
            path_in(element).ok_or_else(|| damaged(format_args!("a <{}> names no file", element.name)))?;
        if self.source.was_reached_through(&self.source.resolve(path)?) {
            return Err(damaged("it lists itself"));
        }
        read(&self.source.beside(path)?).map_err(|error| error.within(path))
    }

    fn block(&self, element: &Element) -> Result<Node, ReadError> {
        match path_in(element) {
            Some(path) => {
                self.part(element, |source| crate::registry::open(path, source, &ReadRules::default()))
            }
            None => self.blocks(element).map(Node::from),
        }
    }

    fn blocks(&self, parent: &Element) -> Result<Group, ReadError> {
        parent.require_only(&["Block", "DataSet", "Piece", "FieldData"])?;
        let blocks = parent.children.iter().filter(|child| child.name != "FieldData");
        named(
            "block",
            blocks
                .map(|child| Ok((child.get("name"), self.block(child)?)))
                .collect::<Result<_, ReadError>>()?,
        )
    }

    fn steps(&self) -> Result<Group, ReadError> {
        let (collection, mut steps, mut places) =
            (self.dataset()?, Vec::new(), std::collections::HashMap::new());
        collection.require_only(&["DataSet"])?;
        for entry in &collection.children {
            let time = entry.numbers::<f64>("timestep")?.and_then(|times| times.first().copied());
            let nth = *places.entry(time.map(f64::to_bits)).or_insert(steps.len());
            steps.extend((nth == steps.len()).then_some((time, Vec::new())));
            steps[nth].1.push((entry.get("name").or(entry.get("group")), self.block(entry)?));
        }
        let step = |(time, mut parts): (_, Vec<(_, Node)>)| {
            Ok((time, if parts.len() == 1 { parts.remove(0).1 } else { named("part", parts)?.into() }))
        };
        steps.into_iter().map(step).collect::<Result<_, _>>().map(series)
    }

    fn fields(&self) -> Result<Group, ReadError> {
        let mut fields = Group::default();
        for array in [&self.root, self.dataset()?]
            .into_iter()
            .flat_map(|owner| owner.named("FieldData"))
            .flat_map(|list| &list.children)
        {
            fields.add(array.get("Name").unwrap_or_default(), self.arrays.read(array))?;
        }
        Ok(fields)
    }

    /// And the data that belong to none of them.
    fn pieces(&self) -> Result<(Vec<Piece>, Group), ReadError> {
        let (dataset, mut pieces, mut fields) = (self.dataset()?, Vec::new(), self.fields()?);
        if !self.kind.starts_with('P') || self.kind == "PolyData" {
            dataset.require_only(&["Piece", "FieldData"])?;
            return Ok((
                dataset.named("Piece").map(|piece| self.piece(dataset, piece)).collect::<Result<_, _>>()?,
                fields,
            ));
        }
        // The rest only repeats what the pieces say.
        dataset.require_only(&[
            "Piece",
            "FieldData",
            "PFieldData",
            "PPointData",
            "PCellData",
            "PPoints",
            "PCells",
            "PCoordinates",
            "PVerts",
            "PLines",
            "PPolys",
            "PStrips",
        ])?;
        for (nth, listed) in (1..).zip(dataset.named("Piece")) {
            let (own, own_fields) = self.part(listed, |source| Self::open(source)?.pieces())?;
            pieces.extend(own);
            // Mostly each piece repeats these, as it does the time.
            for (name, field) in own_fields.members {
                match fields.members.get(&name) {
                    Some(known) if are_equal([known, &field])? => {}
                    Some(_) => fields.add(format!("{name} (piece {nth})"), field)?,
                    None => fields.add(name, field)?,
                }
            }
        }
        Ok((pieces, fields))
    }

    fn piece(&self, dataset: &Element, piece: &Element) -> Result<Piece, ReadError> {
        piece.require_only(
            &[&["PointData", "CellData", "Points", "Cells", "Coordinates"], &FAMILIES[..]].concat(),
        )?;
        let mut read = Piece::new(self.shape(dataset, piece)?);
        for (is_on_cells, section) in [(false, "PointData"), (true, "CellData")] {
            for array in piece.named(section).flat_map(|list| &list.children) {
                read.add(is_on_cells, array.get("Name").unwrap_or_default().into(), self.arrays.read(array))?;
            }
        }
        Ok(read)
    }

    fn shape(&self, dataset: &Element, piece: &Element) -> Result<Shape, ReadError> {
        let within =
            |section| Ok::<_, ReadError>(only(piece, section)?.map_or(&[][..], |element| &element.children));
        let array = |section, name: &str| {
            let found = within(section)?
                .iter()
                .find(|array| array.get("Name").is_some_and(|own| own.eq_ignore_ascii_case(name)));
            found.map(|array| self.arrays.read(array).map_err(|error| error.within(name))).transpose()
        };
        let none = || Array::of_floats(vec![0], Vec::new());
        let lists = |section, items, ends| {
            Ok::<_, ReadError>(
                array(section, items)?.zip(array(section, ends)?).map(|(items, ends)| Lists::Ended {
                    items,
                    ends,
                    skipped: 0,
                }),
            )
        };
        let points = |count| {
            reshaped(
                &within("Points")?.first().map_or_else(|| Ok(none()), |array| self.arrays.read(array))?,
                vec![count, 3],
            )
        };
        let listed = || points(piece.count("NumberOfPoints")?.unwrap_or(0));
        let shape = match self.kind.as_str() {
            "UnstructuredGrid" => {
                let shared = lists("Cells", "face_connectivity", "face_offsets")?.zip(lists(
                    "Cells",
                    "polyhedron_to_faces",
                    "polyhedron_offsets",
                )?);
                let faces = match (array("Cells", "faces")?.zip(array("Cells", "faceoffsets")?), shared) {
                    (Some(apart), _) => Faces::Apart(Box::new(apart.into())),
                    (_, shared) => {
                        shared.map_or(Faces::None, |shared| Faces::Shared(Box::new(shared.into())))
                    }
                };
                let cells =
                    lists("Cells", "connectivity", "offsets")?.unwrap_or_else(|| Lists::Counted(none(), 0));
                unstructured(listed()?, cells, array("Cells", "types")?.unwrap_or_else(none), faces)
            }
            "PolyData" => {
                let [verts, lines, polys, strips] =
                    FAMILIES.map(|family| lists(family, "connectivity", "offsets"));
                polygonal(listed()?, [verts?, lines?, polys?, strips?])
            }
            "ImageData" | "RectilinearGrid" | "StructuredGrid" => {
                let extent: [i32; 6] = piece
                    .numbers("Extent")?
                    .and_then(|extent| extent.try_into().ok())
                    .ok_or_else(|| damaged("a piece has no extent"))?;
                let counts =
                    [0, 2, 4].map(|at| (i64::from(extent[at + 1]) - i64::from(extent[at]) + 1).max(0) as u64);
                let three = |name, usual| {
                    dataset
                        .numbers(name)?
                        .map_or(Ok([usual; 3]), <[f64; 3]>::try_from)
                        .map_err(|_| damaged(format_args!("an invalid {name}")))
                };
                let sites = match (self.kind.as_str(), within("Coordinates")?) {
                    ("StructuredGrid", _) => {
                        Sites::Curved(points(counts.into_iter().fold(1, u64::saturating_mul))?)
                    }
                    ("RectilinearGrid", [x, y, z]) => Sites::Axes(
                        [self.arrays.read(x)?, self.arrays.read(y)?, self.arrays.read(z)?].into(),
                        None,
                    ),
                    ("RectilinearGrid", _) => return Err(damaged("it lacks its coordinates")),
                    _ => {
                        let (origin, spacing) = (three("Origin", 0.0)?, three("Spacing", 1.0)?);
                        let start =
                            [0, 1, 2].map(|axis| origin[axis] + f64::from(extent[2 * axis]) * spacing[axis]);
                        Sites::uniform(counts, start, spacing, dataset.numbers("Direction")?)?
                    }
                };
                return Ok(Shape::Lattice(counts, sites));
            }
            other => return Err(ReadError::new(format!("{}; set `format = \"xml\"`", unsupported(other)))),
        };
        let declared = ["Cells"]
            .iter()
            .chain(&FAMILIES)
            .map(|family| Ok(piece.count(&format!("NumberOf{family}"))?.unwrap_or(0)));
        match declared.collect::<Result<Vec<_>, ReadError>>()?[..] {
            [cells, ref families @ ..]
                if [cells, families.iter().copied().fold(0, u64::saturating_add)].into_iter().max()
                    == Some(shape.counts()[1]) =>
            {
                Ok(shape)
            }
            _ => Err(damaged("its cells are not as many as it says")),
        }
    }
}

fn only<'e>(parent: &'e Element, name: &'e str) -> Result<Option<&'e Element>, ReadError> {
    let mut all = parent.named(name);
    let first = all.next();
    all.next().map_or(Ok(first), |_| Err(damaged(format_args!("it has <{name}> twice"))))
}

fn are_equal(nodes: [&Node; 2]) -> Result<bool, ReadError> {
    let [Node::Array(one), Node::Array(other)] = nodes else { return Ok(false) };
    Ok(one.shape == other.shape && one.attributes == other.attributes && one.load()? == other.load()?)
}
