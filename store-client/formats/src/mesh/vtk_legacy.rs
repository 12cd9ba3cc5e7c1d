//! VTK's legacy files, in text or binary, up to version 5.1.
//!
//! - Counts: points, cells and the way that they turn, and point, cell and field data.
//! - Does not count: the encoding, and how an unstructured mesh is numbered. VTK's own ids count only if a
//!   rule asks.
//! - Refused: a section that is not known here.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Seek};

use percent_encoding::percent_decode;

use super::assembly::assembled;
use super::piece::{FIELD_DATA, Piece, Shape, Sites};
use super::printed::{self, next_word};
use super::vtk_arrays::is_derived;
use super::vtk_cells::{Faces, Lists, polygonal, unstructured};
use crate::dtype::{self, size_of};
use crate::xml::worded;
use basemint_model::binary::{damaged, insert_new, unsupported};
use basemint_model::budget::Budget;
use basemint_model::derived::mapped;
use basemint_model::json::Value;
use basemint_model::limits::LINE_BYTES;
use basemint_model::rearranged::reshaped;
use basemint_model::scratch::Scratch;
use basemint_model::{
    Array, Block, ElementType, Format, Group, Node, Probe, ReadError, ReadRules, Source, lossless_text,
};

const FAMILIES: [&str; 4] = ["vertices", "lines", "polygons", "triangle_strips"];

pub(crate) struct Legacy;

impl Format for Legacy {
    fn id(&self) -> &'static str {
        "vtk"
    }

    fn name(&self) -> Option<&'static str> {
        Some("legacy VTK")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        probe.head.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"# vtk DataFile"))
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let budget = Budget::for_metadata(source.len());
        let mut reader = Reader {
            text: source.buffered(),
            source: source.clone(),
            is_binary: false,
            scratch: source.scratch(),
            budget,
        };
        let (_, title) = (reader.line()?, reader.line()?);
        reader.is_binary = reader.word()?.eq_ignore_ascii_case("binary");
        let mut parts = Parts::default();
        while let Some(keyword) = reader.next()? {
            parts
                .read(&mut reader, &keyword.to_lowercase())
                .map_err(|error| error.within(keyword.escape_debug()))?;
        }
        let mut piece = Piece::new(parts.shape()?);
        parts
            .on_sites
            .into_iter()
            .try_for_each(|(is_on_cells, name, array)| piece.add(is_on_cells, name, Ok(array)))?;
        let mut mesh = assembled(vec![piece])?;
        mesh.add(FIELD_DATA, parts.fields)?;
        // These two only name the writer. Any other may hold a result, such as the time.
        let is_own = title != "vtk output" && !title.starts_with("written by meshio");
        mesh.attributes.extend(is_own.then(|| ("title".into(), worded(title.as_bytes()))));
        Ok(mesh.into())
    }
}

/// What has been read so far.
#[derive(Default)]
struct Parts {
    dataset: String,
    /// By keyword.
    geometry: BTreeMap<String, Array>,
    lists: BTreeMap<String, Lists>,
    /// Whether the arrays that come are on cells, and their number of rows.
    section: Option<(bool, u64)>,
    on_sites: Vec<(bool, String, Array)>,
    fields: Group,
}

impl Parts {
    fn read(&mut self, reader: &mut Reader<impl Read + Seek>, keyword: &str) -> Result<(), ReadError> {
        let geometry = match keyword {
            "dataset" if self.dataset.is_empty() => {
                return reader.word().map(|name| self.dataset = name.to_lowercase());
            }
            "point_data" | "cell_data" => {
                return reader.count().map(|count| self.section = Some((keyword == "cell_data", count)));
            }
            "dimensions" | "origin" | "spacing" | "aspect_ratio" => {
                printed::numbers(&mut reader.text, ElementType::F64, 3, &reader.scratch)?
            }
            "direction" => printed::numbers(&mut reader.text, ElementType::F64, 9, &reader.scratch)?,
            "points" | "x_coordinates" | "y_coordinates" | "z_coordinates" => {
                let (count, kind) = (reader.count()?, reader.word()?);
                reader.array(&kind, count, if keyword == "points" { 3 } else { 1 })?
            }
            "cell_types" => reader.count().and_then(|count| reader.array("int", count, 1))?,
            _ if keyword == "cells" || FAMILIES.contains(&keyword) => {
                return insert_new(&mut self.lists, keyword.into(), reader.lists()?);
            }
            "field" => {
                reader.word()?;
                for _ in 0..reader.count()? {
                    let name = reader.name()?;
                    if name != "NULL_ARRAY" {
                        let (width, count, kind) = (reader.count()?, reader.count()?, reader.word()?);
                        self.add(name, reader.array(&kind, count, width)?)?;
                    }
                }
                return Ok(());
            }
            "lookup_table" => {
                let (name, count) = (reader.name()?, reader.count()?);
                return self.fields.add(name, reader.colours(count, 4)?);
            }
            _ => return self.attribute(reader, keyword),
        };
        insert_new(&mut self.geometry, keyword.replace("aspect_ratio", "spacing"), geometry)
    }

    fn add(&mut self, name: String, array: Array) -> Result<(), ReadError> {
        match self.section {
            Some((is_on_cells, count)) if array.shape[0] == count => {
                self.on_sites.push((is_on_cells, name, array))
            }
            _ => self.fields.add(name, array)?,
        }
        Ok(())
    }

    fn attribute(&mut self, reader: &mut Reader<impl Read + Seek>, keyword: &str) -> Result<(), ReadError> {
        let known = [
            ("scalars", 1),
            ("color_scalars", 0),
            ("texture_coordinates", 0),
            ("vectors", 3),
            ("normals", 3),
            ("tensors", 9),
            ("tensors6", 6),
            ("global_ids", 1),
            ("pedigree_ids", 1),
            ("edge_flags", 1),
        ];
        let found = known.into_iter().find(|(known, _)| *known == keyword).zip(self.section);
        let ((_, width), (_, count)) = found.ok_or_else(|| {
            ReadError::new("it is no keyword that can stand here; check that the file is complete")
        })?;
        let (name, mut width) = (reader.name()?, if width == 0 { reader.count()? } else { width });
        if keyword == "color_scalars" {
            return self.add(name, reader.colours(count, width)?);
        }
        let kind = reader.word()?;
        if keyword == "scalars" {
            let next = reader.word()?;
            width = next.parse().unwrap_or(1);
            let table = if next.parse::<u64>().is_ok() { reader.word()? } else { next };
            reader
                .word()
                .ok()
                .filter(|_| table.eq_ignore_ascii_case("lookup_table"))
                .ok_or_else(|| damaged("it lacks its LOOKUP_TABLE"))?;
        }
        self.add(name, reader.array(&kind, count, width)?)
    }

    fn shape(&mut self) -> Result<Shape, ReadError> {
        let mut take = |keyword: &str| {
            self.geometry.remove(keyword).ok_or_else(|| {
                ReadError::new(format!(
                    "it lacks its {}; check that the program finished writing it",
                    keyword.to_uppercase()
                ))
            })
        };
        let three = |array: Array| <[f64; 3]>::try_from(array.numbers()?).map_err(|_| ReadError::truncated());
        let none = || Array::of_floats(vec![0], Vec::new());
        let shape = match self.dataset.as_str() {
            "unstructured_grid" => match (take("points")?, self.lists.remove("cells")) {
                (points, Some(cells)) if cells.len() > 0 => {
                    unstructured(points, cells, take("cell_types")?, Faces::InPlace)
                }
                (points, _) => unstructured(
                    points,
                    Lists::Counted(none(), 0),
                    take("cell_types").unwrap_or_else(|_| none()),
                    Faces::None,
                ),
            },
            "polydata" => polygonal(take("points")?, FAMILIES.map(|family| self.lists.remove(family))),
            "" => Shape::Lattice([0; 3], Sites::uniform([0; 3], [0.0; 3], [0.0; 3], None)?),
            lattice => {
                let counts = three(take("dimensions")?)?.map(|count| count as u64);
                Shape::Lattice(
                    counts,
                    match lattice {
                        "structured_grid" => Sites::Curved(take("points")?),
                        "rectilinear_grid" => Sites::Axes(
                            [take("x_coordinates")?, take("y_coordinates")?, take("z_coordinates")?].into(),
                            None,
                        ),
                        "structured_points" => {
                            let (origin, spacing) = (
                                take("origin").map_or(Ok([0.0; 3]), three)?,
                                take("spacing").map_or(Ok([1.0; 3]), three)?,
                            );
                            Sites::uniform(
                                counts,
                                origin,
                                spacing,
                                take("direction").ok().map(|matrix| matrix.numbers()).transpose()?,
                            )?
                        }
                        other => {
                            return Err(unsupported(format_args!(
                                "a dataset of type {}",
                                other.escape_debug()
                            )));
                        }
                    },
                )
            }
        };
        match self.geometry.keys().chain(self.lists.keys()).next() {
            Some(other) => {
                Err(damaged(format_args!("{} does not belong in its dataset", other.to_uppercase())))
            }
            None if self.dataset.is_empty() && self.fields.members.is_empty() => Err(ReadError::truncated()),
            None => Ok(shape),
        }
    }
}

struct Reader<R> {
    text: BufReader<R>,
    source: Source,
    is_binary: bool,
    scratch: Scratch,
    budget: Budget,
}

fn decoded(name: &str) -> String {
    lossless_text(&Vec::from_iter(percent_decode(name.as_bytes())))
}

impl<R: Read + Seek> Reader<R> {
    fn next(&mut self) -> Result<Option<String>, ReadError> {
        let mut word = Vec::new();
        Ok(next_word(&mut self.text, &mut word)?.then(|| lossless_text(&word)))
    }

    fn word(&mut self) -> Result<String, ReadError> {
        self.next()?.ok_or_else(ReadError::truncated)
    }

    fn name(&mut self) -> Result<String, ReadError> {
        self.word().map(|name| decoded(&name))
    }

    fn count(&mut self) -> Result<u64, ReadError> {
        self.word()?.parse().map_err(|_| damaged("a count is no number"))
    }

    /// What is left of it.
    fn line(&mut self) -> Result<String, ReadError> {
        let mut line = Vec::new();
        self.budget.spend(64 + self.text.by_ref().take(LINE_BYTES).read_until(b'\n', &mut line)? as u64)?;
        Ok(lossless_text(line.trim_ascii()))
    }

    /// Takes `keyword` if it comes next.
    fn eat(&mut self, keyword: &str) -> Result<bool, ReadError> {
        let at = self.text.stream_position()?;
        let ahead = self.source.read_vec(at, (self.source.len() - at).min(64))?;
        let is_next = ahead
            .trim_ascii_start()
            .get(..keyword.len())
            .is_some_and(|word| word.eq_ignore_ascii_case(keyword.as_bytes()));
        Ok(is_next && self.next()?.is_some())
    }

    fn lists(&mut self) -> Result<Lists, ReadError> {
        let (count, size) = (self.count()?, self.count()?);
        if !self.eat("offsets")? {
            return Ok(Lists::Counted(self.array("int", size, 1)?, count));
        }
        let ends = self.word().and_then(|kind| self.array(&kind, count, 1))?;
        let kind = self.word().and_then(|_| self.word())?;
        Ok(Lists::Ended { items: self.array(&kind, size, 1)?, ends, skipped: 1 })
    }

    /// Text gives them from 0 to 1.
    fn colours(&mut self, count: u64, width: u64) -> Result<Array, ReadError> {
        let array = self.array(if self.is_binary { "unsigned_char" } else { "float" }, count, width)?;
        let levels =
            |shares: Vec<f32>| Vec::from_iter(shares.into_iter().map(|share| (255.0 * share + 0.5) as i64));
        let as_bytes = move |block: Block| {
            block
                .cast()
                .and_then(|shares| Block::from(levels(shares)).converted(ElementType::U8))
                .ok_or_else(|| damaged("a colour is not from 0 to 1"))
        };
        Ok(if self.is_binary { array } else { mapped(&array, ElementType::U8, as_bytes) })
    }

    fn array(&mut self, kind: &str, count: u64, width: u64) -> Result<Array, ReadError> {
        use ElementType::{F32, F64, I8, I16, I32, I64, Text, U8, U16, U32, U64};
        let (kind, total) = (kind.to_lowercase(), count.saturating_mul(width));
        let element = match kind.trim_start_matches("vtktype") {
            "char" | "signed_char" | "int8" => I8,
            "unsigned_char" | "uint8" => U8,
            "short" | "int16" => I16,
            "unsigned_short" | "uint16" => U16,
            "int" | "vtkidtype" | "int32" => I32,
            "unsigned_int" | "uint32" => U32,
            "long" | "int64" => I64,
            "unsigned_long" | "uint64" => U64,
            "float" | "float32" => F32,
            "double" | "float64" => F64,
            "string" | "utf8_string" => Text,
            other => return Err(unsupported(format_args!("an array of type {}", other.escape_debug()))),
        };
        self.source.require(0, total)?;
        self.budget.spend(512)?;
        if self.is_binary || element == Text {
            self.line()?;
        }
        let values = if element == Text {
            Array::in_memory(
                Text,
                vec![total],
                (0..total).map(|_| self.string()).collect::<Result<Vec<_>, _>>()?.into(),
            )
        } else if self.is_binary {
            let bytes = self.source.slice(self.text.stream_position()?, total * size_of(element))?;
            self.text.seek_relative(bytes.len() as i64)?;
            dtype::numbers(bytes, &[total], element, true)?
        } else {
            Some(printed::numbers(&mut self.text, element, total, &self.scratch)?)
                .filter(|array| array.len() == total)
                .ok_or_else(ReadError::truncated)?
        };
        let mut array = reshaped(&values, if width == 1 { vec![count] } else { vec![count, width] })?;
        if self.eat("metadata")? {
            self.metadata(&mut array, width)?;
        }
        Ok(array)
    }

    /// In binary, the top two bits of its length say how long that is.
    fn string(&mut self) -> Result<Value, ReadError> {
        if !self.is_binary {
            return self.line().map(|line| decoded(&line).into());
        }
        let mut length = [0; 8];
        self.text.read_exact(&mut length[..1])?;
        let width = 8 >> (length[0] >> 6);
        length[0] &= 63;
        self.text.read_exact(&mut length[1..width])?;
        let text = self
            .source
            .read_vec(self.text.stream_position()?, u64::from_be_bytes(length) >> (64 - 8 * width))?;
        self.budget.spend(64)?;
        self.text.seek_relative(text.len() as i64)?;
        Ok(lossless_text(&text).into())
    }

    /// It ends with a blank line.
    fn metadata(&mut self, array: &mut Array, width: u64) -> Result<(), ReadError> {
        let mut key = String::new();
        self.line()?;
        loop {
            let line = self.line()?;
            match line.split_once(' ').unwrap_or((&line, "")) {
                ("", _) => return Ok(()),
                ("INFORMATION", _) => {}
                ("COMPONENT_NAMES", _) => {
                    for nth in 0..width {
                        let name = decoded(&self.line()?);
                        array
                            .attributes
                            .extend((!name.is_empty()).then(|| (format!("ComponentName{nth}"), name.into())));
                    }
                }
                ("NAME", rest) => key = rest.split(' ').next().unwrap_or_default().into(),
                _ if is_derived(&key) => {}
                (first, rest) => {
                    let name = if first == "DATA" {
                        key.clone()
                    } else {
                        format!("{key} {}", array.attributes.len())
                    };
                    array
                        .attributes
                        .insert(name, worded(decoded(if first == "DATA" { rest } else { &line }).as_bytes()));
                }
            }
        }
    }
}
