//! MATLAB's files of versions 4 to 7. Those of 7.3 are HDF5.
//!
//! `matfile` leaves cells and structures out without a word, and `matrw` holds every array in memory.
//!
//! - Counts: arrays, text, cells, structures and sparse matrices.
//! - Does not count: the text that heads the file.
//! - Refused: any other class.

use std::io::Read;

use super::dtype::{self, Untyped, size_of};
use basemint_codecs::Codec;
use basemint_model::binary::characters::Padding;
use basemint_model::binary::elements::{Part, Spaced};
use basemint_model::binary::{damaged, unsupported};
use basemint_model::budget::Budget;
use basemint_model::derived::mapped;
use basemint_model::json::Value;
use basemint_model::limits::{AXES, LINE_BYTES, NESTING, declared_bytes};
use basemint_model::rearranged::slice;
use basemint_model::scratch::Scratch;
use basemint_model::{
    Array, ElementType, Format, Group, Node, Probe, ReadError, ReadRules, Source, lossless_text,
};

use ElementType::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};

const HEADER_BYTES: u64 = 128;
const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
const UTF8: u32 = 16;
/// About what a variable takes in memory.
const VARIABLE_BYTES: u64 = 512;

pub(super) struct Matlab;

impl Format for Matlab {
    fn id(&self) -> &'static str {
        "matlab"
    }

    fn name(&self) -> Option<&'static str> {
        Some("MATLAB")
    }

    fn has_signature(&self, probe: &Probe) -> bool {
        probe.head.starts_with(b"MATLAB 5.0 MAT-file")
            || matches!(probe.head.get(124..128), Some(b"\0\x01IM" | b"\x01\0MI"))
            || (probe.extension == "mat" && old_header(probe.source, 0).is_ok())
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        let (mut root, budget) = (Group::default(), Budget::for_metadata(source.len()));
        if source.read_vec(0, 4)?.contains(&0) {
            return version_4(source, &budget).map(Node::from);
        }
        let unpacked = Budget::new("the unpacked variables", declared_bytes(source.len()));
        let reader = Reader {
            big_endian: source.read_vec(126, 2)? == b"MI",
            budget,
            unpacked,
            scratch: source.scratch(),
        };
        let mut at = HEADER_BYTES;
        while at < source.len() {
            let (name, node) = reader.matrix(source, &mut at, 0)?;
            root.add(if name.is_empty() { "__function_workspace__".into() } else { name }, node)?;
        }
        Ok(root.into())
    }
}

struct Reader {
    big_endian: bool,
    budget: Budget,
    unpacked: Budget,
    scratch: Scratch,
}

impl Reader {
    fn word(&self, bytes: &[u8]) -> u32 {
        let word = bytes.iter().take(4).fold(0, |word, byte| word << 8 | u32::from(*byte));
        if self.big_endian { word } else { word.swap_bytes() }
    }

    /// The type and the bytes of the element at `at`, which moves past it.
    fn element(&self, source: &Source, at: &mut u64) -> Result<(u32, Source), ReadError> {
        let tag = source.read_vec(*at, 8)?;
        let (kind, len, start) = (self.word(&tag), u64::from(self.word(&tag[4..])), *at);
        // A small one shares its tag's eight bytes.
        if kind >> 16 != 0 {
            *at += 8;
            return Ok((kind & 0xffff, source.slice(start + 4, u64::from(kind >> 16).min(4))?));
        }
        *at += 8 + if kind == COMPRESSED { len } else { len.next_multiple_of(8) };
        Ok((kind, source.slice(start + 8, len)?))
    }

    fn numbers(&self, source: &Source, at: &mut u64, shape: Option<&[u64]>) -> Result<Array, ReadError> {
        let (kind, bytes) = self.element(source, at)?;
        let known = [
            (1, I8),
            (2, U8),
            (3, I16),
            (4, U16),
            (5, I32),
            (6, U32),
            (7, F32),
            (9, F64),
            (12, I64),
            (13, U64),
            (UTF8, U8),
            (17, U16),
            (18, U32),
        ];
        let (_, element) =
            known.into_iter().find(|(known, _)| *known == kind).ok_or_else(|| damaged("an unknown type"))?;
        let flat = [bytes.len() / size_of(element)];
        by_columns(bytes, shape.unwrap_or(&flat), element, self.big_endian)
    }

    fn text(&self, source: &Source, at: &mut u64) -> Result<Vec<u8>, ReadError> {
        let bytes = self.element(source, at)?.1;
        self.budget.spend(bytes.len()).and_then(|()| bytes.read_whole(LINE_BYTES))
    }

    fn matrix(&self, source: &Source, at: &mut u64, depth: usize) -> Result<(String, Node), ReadError> {
        self.budget.spend(VARIABLE_BYTES)?;
        match self.element(source, at)? {
            _ if depth > NESTING => Err(ReadError::new(format!("it is nested more than {NESTING} deep"))),
            (COMPRESSED, packed) => {
                let mut tag = [0; 8];
                Codec::Zlib.reader(&packed)?.map(|mut reader| reader.read_exact(&mut tag)).transpose()?;
                let len = 16 + u64::from(self.word(&tag[4..]));
                self.unpacked.spend(len)?;
                self.matrix(&Codec::Zlib.undo(packed, len, &self.scratch)?, &mut 0, depth + 1)
            }
            (MATRIX, body) if body.is_empty() => {
                Ok((String::new(), Array::of_floats(vec![0, 0], Vec::new()).into()))
            }
            (MATRIX, body) => self.variable(&body, depth),
            _ => Err(damaged("something else stands where a variable belongs")),
        }
    }

    fn variable(&self, body: &Source, depth: usize) -> Result<(String, Node), ReadError> {
        const OPAQUE: u32 = 17;
        const IS_LOGICAL: u32 = 0x200;
        const IS_COMPLEX: u32 = 0x800;
        let at = &mut 0;
        let flags = self.word(&self.text(body, at)?);
        let shape: Vec<u64> =
            if flags & 0xff == OPAQUE { Vec::new() } else { self.numbers(body, at, None)?.numbers()? };
        let name = lossless_text(&self.text(body, at)?);
        let values = |at: &mut u64, element, shape| {
            let mut part = || {
                Ok::<_, ReadError>(Array {
                    stored_as: (flags & IS_LOGICAL != 0).then_some("bool"),
                    ..widened(self.numbers(body, at, shape)?, element)
                })
            };
            complex(part()?, (flags & IS_COMPLEX != 0).then(part).transpose()?)
        };
        let node = match flags & 0xff {
            _ if shape.len() > AXES => return Err(damaged("too many axes")),
            1 => self.elements(&shape, ['{', '}'], || Ok(self.matrix(body, at, depth + 1)?.1))?,
            class @ (2 | 3) => self.structure(body, at, &shape, class == 3, depth)?,
            4 => {
                let is_utf8 = self.element(body, &mut at.clone())?.0 == UTF8;
                let units = self.numbers(body, at, None)?;
                self.budget.spend(4 * units.len())?;
                let units = if is_utf8 {
                    lossless_text(units.load()?.bytes()).chars().map(u32::from).collect()
                } else {
                    units.numbers()?
                };
                lines(&units, &shape)
            }
            5 => {
                let (rows, starts) = (self.numbers(body, at, None)?, self.numbers(body, at, None)?);
                let members = [
                    ("rows", rows.into()),
                    ("column starts", starts.into()),
                    ("values", values(at, F64, None)?),
                ];
                Group { attributes: [("shape".into(), sides(&shape))].into(), ..Group::of(members) }.into()
            }
            class @ 6..=15 => values(
                at,
                [F64, F32, I8, U8, I16, U16, I32, U32, I64, U64][class as usize - 6],
                Some(&shape),
            )?,
            _ => Node::Unreadable(ReadError::new(
                "it is an object or a function, which only MATLAB reads; save arrays, cells or structures",
            )),
        };
        Ok((name, node))
    }

    /// Each element under its number, between `marks`.
    fn elements(
        &self,
        shape: &[u64],
        marks: [char; 2],
        mut next: impl FnMut() -> Result<Node, ReadError>,
    ) -> Result<Node, ReadError> {
        let mut group = Group { attributes: [("shape".into(), sides(shape))].into(), ..Group::default() };
        for nth in 1..=shape.iter().copied().fold(1, u64::saturating_mul) {
            self.budget.spend(VARIABLE_BYTES)?;
            group.add(format!("{}{nth}{}", marks[0], marks[1]), next()?)?;
        }
        Ok(group.into())
    }

    fn structure(
        &self,
        body: &Source,
        at: &mut u64,
        shape: &[u64],
        has_class: bool,
        depth: usize,
    ) -> Result<Node, ReadError> {
        let class = has_class.then(|| self.text(body, at)).transpose()?;
        let width = self.word(&self.text(body, at)?).max(1) as usize;
        let names =
            Vec::from_iter(self.text(body, at)?.chunks(width).map(|name| Padding::Terminated.text(name)));
        let mut one = || {
            let mut fields = Group::default();
            fields
                .attributes
                .extend(class.as_ref().map(|class| ("class".into(), lossless_text(class).into())));
            names.iter().try_for_each(|name| fields.add(name, self.matrix(body, at, depth + 1)?.1))?;
            Ok(fields.into())
        };
        if shape.iter().all(|side| *side == 1) { one() } else { self.elements(shape, ['(', ')'], one) }
    }
}

fn sides(shape: &[u64]) -> Value {
    Value::Array(shape.iter().copied().map(Value::from).collect())
}

fn by_columns(
    bytes: Source,
    shape: &[u64],
    element: ElementType,
    big_endian: bool,
) -> Result<Array, ReadError> {
    let size = size_of(element);
    Ok(Untyped::from(Spaced::column_major(bytes, shape, size)?).numbers(
        Part::whole(size),
        element,
        big_endian,
    ))
}

/// MATLAB stores whole numbers in the narrowest type that holds them.
fn widened(stored: Array, element: ElementType) -> Array {
    if stored.element == element {
        return stored;
    }
    mapped(&stored, element, move |block| {
        block.converted(element).ok_or_else(|| damaged("a number does not suit its class"))
    })
}

fn complex(real: Array, imaginary: Option<Array>) -> Result<Node, ReadError> {
    Ok(imaginary.map_or(real.clone().into(), |imaginary| {
        Group::of([("real", real.into()), ("imag", imaginary.into())]).into()
    }))
}

/// A matrix of characters, as a string for each row.
fn lines(units: &[u32], shape: &[u64]) -> Node {
    let rows = shape.first().map_or(1, |rows| *rows as usize).clamp(1, units.len().max(1));
    let spelled = |unit: &u32| char::from_u32(*unit).map_or_else(|| format!("\\u{{{unit:x}}}"), String::from);
    let lines = Vec::from_iter(
        (0..rows).map(|row| Value::String(units.iter().skip(row).step_by(rows).map(spelled).collect())),
    );
    Array::in_memory(ElementType::Text, vec![rows as u64], lines.into()).into()
}

/// A variable of version 4: its type, rows, columns, whether it is complex and its name's length; and its byte order.
fn old_header(source: &Source, at: u64) -> Result<(Vec<u64>, bool), ReadError> {
    for big_endian in [false, true] {
        let words: Vec<u64> = dtype::numbers(source.slice(at, 20)?, &[5], U32, big_endian)?.numbers()?;
        if matches!(words[..], [kind, _, _, 0 | 1, 2..=4096] if kind / 100 == 10 * u64::from(big_endian) && kind % 100 < 53 && kind % 10 < 3)
            && source.read_vec(at + 19 + words[4], 1)? == [0]
        {
            return Ok((words, big_endian));
        }
    }
    Err(unsupported("a variable of this kind"))
}

fn version_4(source: &Source, budget: &Budget) -> Result<Group, ReadError> {
    let (mut root, mut at) = (Group::default(), 0);
    while at < source.len() {
        let (words, big_endian) = old_header(source, at)?;
        let (name, element) = (
            Padding::Terminated.text(&source.read_vec(at + 20, words[4])?),
            [F64, F32, I32, I16, U16, U8][(words[0] % 100 / 10) as usize],
        );
        at += 20 + words[4];
        let mut part = || {
            let bytes = source.slice(at, (words[1] * words[2]).saturating_mul(size_of(element)))?;
            at += bytes.len();
            Ok::<_, ReadError>((by_columns(bytes.clone(), &words[1..3], element, big_endian)?, bytes))
        };
        let ((real, bytes), imaginary) = (part()?, (words[3] == 1).then(part).transpose()?);
        let is_text = words[0] % 10 == 1;
        budget.spend(VARIABLE_BYTES + if is_text { 4 * real.len() } else { 0 })?;
        let node = match is_text {
            // A sparse matrix has a row for each value, which starts with its place.
            _ if words[0] % 10 == 2 && words[2] > 2 => {
                let place = |axis| Ok::<_, ReadError>(widened(slice(&real, 1, axis)?, I64));
                let values =
                    complex(slice(&real, 1, 2)?, (words[2] > 3).then(|| slice(&real, 1, 3)).transpose()?)?;
                Group::of([("rows", place(0).into()), ("columns", place(1).into()), ("values", values)])
                    .into()
            }
            true => lines(&by_columns(bytes, &[real.len()], element, big_endian)?.numbers()?, &real.shape),
            false => complex(real, imaginary.map(|(array, _)| array))?,
        };
        root.add(name, node)?;
    }
    Ok(root)
}
