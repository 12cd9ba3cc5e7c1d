//! One Zarr array: its type, its fill value, and where its chunks are.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;

use super::Folder;
use super::chain::{Chain, name_of, setting};
use crate::dtype::{self, Dtype, Untyped};
use basemint_model::binary::chunked::{Chunked, rank};
use basemint_model::binary::elements::Spaced;
use basemint_model::binary::{damaged, unsupported};
use basemint_model::json::{Object, Value};
use basemint_model::limits::{LINE_BYTES, MIB, PIECE_BYTES};
use basemint_model::scratch::Scratch;
use basemint_model::{Array, ElementType, Node, Number, ReadError, Region, Source, indices, lossless_text};

/// xarray's names for the axes, in version 2.
const DIMENSIONS: &str = "_ARRAY_DIMENSIONS";
const MOST_CHUNK_BYTES: u64 = 1 << 36;
const MOST_STRINGS: u64 = 1 << 24;

struct Chunks {
    folder: Folder,
    /// What precedes a chunk's indices in its name, and what parts them.
    naming: (Option<&'static str>, String),
    chunk: Vec<u64>,
    chain: Chain,
    shards: Option<Shards>,
    scratch: Scratch,
}

/// Files that hold several chunks, and an index of them.
struct Shards {
    /// Along each axis.
    counts: Vec<u64>,
    index: Chain,
    index_is_first: bool,
    /// The last one opened: its position, its bytes and its index.
    open: Mutex<Option<(Vec<u64>, Source, Source)>>,
}

fn list(value: Option<&Value>) -> &[Value] {
    value.and_then(Value::as_array).unwrap_or_default()
}

pub(super) fn read(
    folder: &Folder,
    root: &Source,
    metadata: &Value,
    mut attributes: Object,
) -> Result<Node, ReadError> {
    let shape = metadata.get("shape").and_then(dtype::shape).ok_or_else(|| damaged("it has no shape"))?;
    let chunks = Chunks::of(folder, metadata, shape.len(), root.scratch())?;
    if let Some(name) = folder.chunks().find(|name| !chunks.is_one(name, &shape)) {
        return Err(folder.stray(name));
    }
    let values = chunks
        .chunk
        .iter()
        .chain(chunks.shards.iter().flat_map(|shards| &shards.counts))
        .copied()
        .fold(1, u64::saturating_mul);
    root.reach((folder.chunks().count() as u64).saturating_mul(values.min(PIECE_BYTES)).div_ceil(1024));
    let fill = metadata.get("fill_value").unwrap_or(&Value::Null);
    let mut node = if chunks.chain.is_text {
        strings(&chunks, shape, fill)?.into()
    } else {
        typed(chunks, shape, metadata, fill)?
    };
    match &mut node {
        Node::Array(array) => {
            let by_xarray = attributes.remove(DIMENSIONS);
            let names = Vec::from_iter(
                list(by_xarray.as_ref().or(metadata.get("dimension_names")))
                    .iter()
                    .map(|name| name.as_str().unwrap_or_default()),
            );
            array.unwritten = number(fill).as_f64().filter(|fill| *fill != 0.0);
            // xarray keeps `_FillValue` in the array's own fill value, or in version 3 as the bytes of a double.
            array.fills.extend(Number::of(&number(fill)).filter(|_| by_xarray.is_some()));
            if let Some(marker) = attributes.get_mut("_FillValue")
                && let Some(bytes) =
                    marker.as_str().and_then(|text| STANDARD.decode(text).ok()?.try_into().ok())
            {
                *marker = f64::from_le_bytes(bytes).into();
            }
            let named = if names.iter().all(|name| name.is_empty()) {
                array.clone()
            } else {
                array.clone().along(&names)
            };
            *array = named.with_attributes(attributes);
        }
        Node::Records(fields) => fields.attributes = attributes,
        _ => {}
    }
    Ok(node)
}

/// JSON has no words for some floats, so Zarr gives them as strings.
fn number(value: &Value) -> Value {
    match value {
        Value::String(word) if ["NaN", "Infinity", "-Infinity"].contains(&word.as_str()) => {
            word.parse().unwrap_or(f64::NAN).into()
        }
        Value::String(word) if word == "NaT" => i64::MIN.into(),
        Value::Array(parts) => Value::Array(parts.iter().map(number).collect()),
        other => other.clone(),
    }
}

fn typed(chunks: Chunks, shape: Vec<u64>, metadata: &Value, fill: &Value) -> Result<Node, ReadError> {
    let dtype = match metadata.get("data_type") {
        Some(named) => named_type(named, chunks.chain.big_endian)
            .ok_or_else(|| unsupported(format_args!("the type {named}")))?,
        None => Dtype::new(metadata.get("dtype").unwrap_or(&Value::Null))?,
    };
    let (size, is_plain) = (dtype.size, chunks.chain.is_plain());
    let bytes = chunks.chunk.iter().copied().fold(size, u64::saturating_mul);
    if !(1..=LINE_BYTES).contains(&size) || bytes > MOST_CHUNK_BYTES {
        return Err(unsupported("chunks of this size"));
    }
    let as_written = |text: &str| match text.strip_prefix("0x").zip(dtype.number()) {
        Some((digits, (_, big_endian))) => {
            let bytes = u64::from_str_radix(digits, 16).ok()?.to_le_bytes().into_iter().take(size as usize);
            Some(if big_endian { bytes.rev().collect() } else { bytes.collect() })
        }
        None => STANDARD.decode(text).ok(),
    };
    let fill = if *fill == Value::Null {
        Some(Vec::new())
    } else {
        dtype.encode(&number(fill)).or_else(|| as_written(fill.as_str()?))
    };
    let mut fill = fill.ok_or_else(|| damaged("its fill value does not suit its type"))?;
    fill.resize(size as usize, 0);
    let chunk = chunks.chunk.clone();
    let order = chunks.chain.order.clone().unwrap_or_else(|| (0..chunk.len()).collect());
    let stored_shape = Vec::from_iter(order.iter().map(|&axis| chunk[axis]));
    let mut chunked = Chunked::new(shape.clone(), chunk, fill.into(), move |position| {
        let laid_out = |stored| Ok(Spaced::row_major(stored, &stored_shape, size)?.transposed(&order));
        chunks
            .load(position, bytes)
            .and_then(|stored| stored.map(laid_out).transpose())
            .map_err(|error| error.within(format_args!("chunk {position:?}")))
    });
    if is_plain && bytes > 16 * MIB {
        chunked.used_bytes = 0;
    }
    dtype.node(&Untyped::chunked(shape, chunked))
}

fn named_type(named: &Value, big_endian: bool) -> Option<Dtype> {
    let (order, count) = (if big_endian { '>' } else { '<' }, |name| setting(named, name)?.as_u64());
    let unit = || {
        Some(format!(
            "{}{}",
            count("scale_factor")
                .filter(|factor| *factor != 1)
                .map(|factor| factor.to_string())
                .unwrap_or_default(),
            setting(named, "unit")?.as_str()?
        ))
    };
    let code = match name_of(named) {
        "fixed_length_utf32" => format!("U{}", count("length_bytes")? / 4),
        "null_terminated_bytes" => format!("S{}", count("length_bytes")?),
        "numpy.datetime64" => format!("M8[{}]", unit()?),
        "numpy.timedelta64" => format!("m8[{}]", unit()?),
        name => name.into(),
    };
    Dtype::spelled(&format!("{order}{code}"))
        .ok()
        .filter(|(_, shape)| shape.is_empty())
        .map(|(dtype, _)| dtype)
}

/// Strings of any length, which are held in memory.
fn strings(chunks: &Chunks, shape: Vec<u64>, fill: &Value) -> Result<Array, ReadError> {
    let count = shape.iter().copied().fold(1, u64::saturating_mul);
    if count > MOST_STRINGS || (shape.len() > 1 && chunks.chain.order.is_some()) {
        return Err(unsupported(format_args!(
            "more than {MOST_STRINGS} strings, or strings in another order,"
        )));
    }
    let (mut all, whole) =
        (vec![Value::from(fill.as_str().unwrap_or_default()); count as usize], Region::whole(&shape));
    for (position, inside) in whole.pieces(&chunks.chunk) {
        let Some(stored) = chunks.load(&position, PIECE_BYTES)? else { continue };
        let bytes = stored.read_whole(PIECE_BYTES)?;
        let mut rest = bytes.get(4..).unwrap_or_default();
        for nth in 0..chunks.chunk.iter().copied().fold(1, u64::saturating_mul) {
            let len = rest.split_off(..4).and_then(|len| len.try_into().ok()).map(u32::from_le_bytes);
            let text = len.and_then(|len| rest.split_off(..len as usize)).ok_or_else(ReadError::truncated)?;
            let within = indices(nth, &chunks.chunk);
            if within.iter().zip(&inside.count).all(|(index, count)| index < count) {
                let place = Vec::from_iter(
                    (0..shape.len()).map(|axis| position[axis] * chunks.chunk[axis] + within[axis]),
                );
                all[rank(&shape, &vec![1; shape.len()], &place) as usize] = lossless_text(text).into();
            }
        }
    }
    Ok(Array::in_memory(ElementType::Text, shape, all.into()))
}

impl Chunks {
    fn of(folder: &Folder, metadata: &Value, rank: usize, scratch: Scratch) -> Result<Self, ReadError> {
        let sides = |value: Option<&Value>| {
            let sides = value.and_then(dtype::shape).filter(|sides| sides.len() == rank);
            sides
                .map(|sides| Vec::from_iter(sides.into_iter().map(|side| side.max(1))))
                .ok_or_else(|| unsupported("its grid of chunks"))
        };
        let mark =
            |value: Option<&Value>, usual: &str| value.and_then(Value::as_str).unwrap_or(usual).to_owned();
        let (folder, get) = (folder.clone(), |name| metadata.get(name).unwrap_or(&Value::Null));
        if !folder.is_v3 {
            let mut chain =
                Chain::of(list(metadata.get("filters")).iter().chain(setting(metadata, "compressor")), rank)?;
            chain.order = (get("order").as_str() == Some("F")).then(|| (0..rank).rev().collect());
            let naming = (None, mark(metadata.get("dimension_separator"), "."));
            return Ok(Self {
                folder,
                naming,
                chunk: sides(metadata.get("chunks"))?,
                chain,
                shards: None,
                scratch,
            });
        }
        let separator = setting(get("chunk_key_encoding"), "separator");
        let naming = match name_of(get("chunk_key_encoding")) {
            "default" if list(metadata.get("storage_transformers")).is_empty() => {
                (Some("c"), mark(separator, "/"))
            }
            "v2" => (None, mark(separator, ".")),
            _ => return Err(unsupported("the way it names its chunks")),
        };
        let outer = sides(setting(get("chunk_grid"), "chunk_shape"))?;
        let (chunk, codecs, shards) = match list(metadata.get("codecs")) {
            [only] if name_of(only) == "sharding_indexed" => {
                let inner = sides(setting(only, "chunk_shape"))?;
                let shards = Shards {
                    counts: outer.iter().zip(&inner).map(|(outer, inner)| outer.div_ceil(*inner)).collect(),
                    index: Chain::of(list(setting(only, "index_codecs")), rank)?,
                    index_is_first: mark(setting(only, "index_location"), "end") == "start",
                    open: Mutex::default(),
                };
                (inner, list(setting(only, "codecs")), Some(shards))
            }
            codecs => (outer, codecs, None),
        };
        Ok(Self { folder, naming, chunk, chain: Chain::of(codecs, rank)?, shards, scratch })
    }

    fn name(&self, position: &[u64]) -> String {
        let parts = Vec::from_iter(
            self.naming.0.map(String::from).into_iter().chain(position.iter().map(u64::to_string)),
        );
        if parts.is_empty() { "0".into() } else { parts.join(&self.naming.1) }
    }

    /// Whether an array of this shape reads the file `name`.
    fn is_one(&self, name: &str, shape: &[u64]) -> bool {
        let position = Vec::from_iter(name.split(['.', '/']).flat_map(str::parse::<u64>).take(shape.len()));
        let side = |axis: usize| {
            self.chunk[axis].saturating_mul(self.shards.as_ref().map_or(1, |shards| shards.counts[axis]))
        };
        let is_within =
            |axis: usize| position.get(axis).is_some_and(|nth| *nth < shape[axis].div_ceil(side(axis)));
        (0..shape.len()).all(is_within) && self.name(&position) == name
    }

    fn file(&self, position: &[u64]) -> Result<Option<Source>, ReadError> {
        let name = self.name(position);
        self.folder
            .has(&name)
            .then(|| self.folder.files.open(&format!("{}{name}", self.folder.path)))
            .transpose()
    }

    /// It stands for about `bytes`.
    fn load(&self, position: &[u64], bytes: u64) -> Result<Option<Source>, ReadError> {
        let stored = self
            .shards
            .as_ref()
            .map_or_else(|| self.file(position), |shards| self.in_shard(shards, position))?;
        stored.map(|stored| self.chain.undo(stored, bytes, &self.scratch)).transpose()
    }

    fn in_shard(&self, shards: &Shards, position: &[u64]) -> Result<Option<Source>, ReadError> {
        let (outer, inner): (Vec<_>, Vec<_>) =
            position.iter().zip(&shards.counts).map(|(index, count)| (index / count, index % count)).unzip();
        let mut open = shards.open.lock();
        let (_, shard, index) = match &mut *open {
            Some(known) if known.0 == outer => known,
            other => {
                let Some(shard) = self.file(&outer)? else { return Ok(None) };
                let bytes = shards.counts.iter().copied().fold(16, u64::saturating_mul);
                let stored = bytes.saturating_add(if shards.index.is_plain() { 0 } else { 4 });
                let index = shard.slice(
                    if shards.index_is_first { 0 } else { shard.len().saturating_sub(stored) },
                    stored,
                )?;
                other.insert((outer, shard, shards.index.undo(index, bytes, &self.scratch)?))
            }
        };
        let entry = index.slice(16 * rank(&shards.counts, &vec![1; inner.len()], &inner), 16)?;
        match dtype::numbers(entry, &[2], ElementType::U64, shards.index.big_endian)?.numbers()?[..] {
            [offset, len] if offset != u64::MAX => shard.slice(offset, len).map(Some),
            _ => Ok(None),
        }
    }
}
