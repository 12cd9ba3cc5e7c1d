//! Compressed images: a table with a row for each tile.

use std::sync::LazyLock;

use super::element;
use super::header::Header;
use super::table::Table;
use crate::dtype::{self, NATIVE, Untyped, size_of};
use basemint_codecs::Codec;
use basemint_model::binary::chunked::{Chunked, cropped, rank};
use basemint_model::binary::elements::{Part, Spaced};
use basemint_model::binary::{damaged, guarded, unsupported};
use basemint_model::json::Value;
use basemint_model::limits::{AXES, PIECE_BYTES};
use basemint_model::scratch::Scratch;
use basemint_model::{Array, Block, ElementType, ReadError, Source};

/// The standard's sequence, from which each pixel's dither is taken.
static RANDOM: LazyLock<Vec<f32>> = LazyLock::new(|| {
    const MODULUS: u64 = (1 << 31) - 1;
    std::iter::successors(Some(16807), |seed| Some(seed * 16807 % MODULUS))
        .take(10_000)
        .map(|seed| (seed as f64 / MODULUS as f64) as f32)
        .collect()
});

type InHeap = Box<dyn Fn(u64) -> Result<(Source, u64), ReadError> + Send + Sync>;

struct Tiles {
    algorithm: String,
    /// Rice's pixels to a block and bytes to a pixel, and whether HCOMPRESS smooths.
    parameters: [i64; 3],
    element: ElementType,
    compressed: InHeap,
    /// For tiles that could not be quantised: the bytes, and whether they are gzipped.
    lossless: Option<(InHeap, bool)>,
    quantised: Option<Quantised>,
    scratch: Scratch,
}

/// Floats that were stored as integers. Each list has one entry, or one for each tile.
struct Quantised {
    scales: Vec<f64>,
    zeros: Vec<f64>,
    blanks: Vec<f64>,
    /// Where the dither starts, and whether exact zeros were kept.
    dither: Option<(u64, bool)>,
}

pub(super) fn read(
    header: &mut Header,
    data: &Source,
    table_shape: &[u64],
    scratch: Scratch,
) -> Result<Array, ReadError> {
    let (table, element, shape) = (
        Table::new(header, data, table_shape)?,
        element(header.integer("ZBITPIX"))?,
        header.shape("ZNAXIS")?,
    );
    let side = |axis: usize| {
        header
            .count(&format!("ZTILE{}", shape.len() - axis))
            .unwrap_or(if axis + 1 == shape.len() { shape[axis] } else { 1 })
            .max(1)
    };
    let (tile, size) = (Vec::from_iter((0..shape.len()).map(side)), size_of(element));
    let count = shape.iter().zip(&tile).map(|(side, tile)| side.div_ceil(*tile)).fold(1, u64::saturating_mul);
    if !(1..=AXES).contains(&shape.len())
        || count != table_shape[0]
        || tile.iter().zip(&shape).map(|(tile, side)| *tile.min(side)).fold(8, u64::saturating_mul)
            > PIECE_BYTES
    {
        return Err(unsupported("an image with such tiles"));
    }
    let tiles = Tiles::new(header, &table, element, scratch)?;
    ["ZIMAGE", "ZSIMPLE", "ZEXTEND", "ZTENSION", "ZPCOUNT", "ZGCOUNT", "ZBLOCKED"]
        .into_iter()
        .for_each(|keyword| _ = header.take(keyword));
    let (extent, chunk) = (shape.clone(), tile.clone());
    let chunked = Chunked::new(shape.clone(), tile, Source::zeros(size), move |position| {
        let (row, own) = (rank(&extent, &chunk, position), cropped(&extent, &chunk, position));
        let pixels = guarded(|| tiles.pixels(row, own.iter().product()))
            .map_err(|error| error.within(format_args!("tile {}", row + 1)))?;
        Spaced::row_major(pixels.bytes().to_vec().into(), &own, size).map(Some)
    });
    Ok(Untyped::chunked(shape, chunked).numbers(Part::whole(size), element, NATIVE))
}

impl Tiles {
    fn new(
        header: &mut Header,
        table: &Table,
        element: ElementType,
        scratch: Scratch,
    ) -> Result<Self, ReadError> {
        const KNOWN: [&str; 6] =
            ["COMPRESSED_DATA", "GZIP_COMPRESSED_DATA", "UNCOMPRESSED_DATA", "ZSCALE", "ZZERO", "ZBLANK"];
        if let Some(other) =
            table.columns.iter().find(|column| !KNOWN.contains(&column.name.as_deref().unwrap_or_default()))
        {
            return Err(unsupported(format_args!(
                "the column {:?} of a compressed image",
                other.name.as_deref().unwrap_or_default()
            )));
        }
        let column = |name: &str| table.columns.iter().find(|column| column.name.as_deref() == Some(name));
        let in_heap = |name| {
            column(name)
                .map(|column| table.in_heap(column).map(|bytes| Box::new(bytes) as InHeap))
                .transpose()
        };
        let mut parameters = [32, 4, 0];
        for nth in 1.. {
            let Some(name) = header.text(&format!("ZNAME{nth}")) else { break };
            let value = header
                .take(&format!("ZVAL{nth}"))
                .and_then(|value| if value == Value::Bool(true) { Some(1.0) } else { value.as_f64() });
            let known = ["BLOCKSIZE", "BYTEPIX", "SMOOTH"].iter().position(|known| *known == name);
            known.zip(value).into_iter().for_each(|(place, value)| parameters[place] = value as i64);
        }
        let mut listed = |name| {
            column(name).map_or_else(
                || Ok(Vec::from_iter(header.float(name))),
                |column| table.numbers(column, &[])?.numbers(),
            )
        };
        let (scales, zeros, blanks) = (listed("ZSCALE")?, listed("ZZERO")?, listed("ZBLANK")?);
        let (method, seed) =
            (header.text("ZQUANTIZ").unwrap_or_default(), header.count("ZDITHER0").unwrap_or(1));
        let dither = method.strip_prefix("SUBTRACTIVE_DITHER_").map(|variant| (seed + 9_999, variant == "2"));
        if element.is_integer() {
            if !scales.is_empty() || blanks.iter().any(|blank| *blank != blanks[0]) {
                return Err(unsupported("integers that are scaled or blanked by tile"));
            }
            blanks
                .first()
                .into_iter()
                .for_each(|blank| _ = header.0.entry("BLANK".into()).or_insert((*blank as i64).into()));
        }
        Ok(Self {
            algorithm: header.text("ZCMPTYPE").unwrap_or_default(),
            parameters,
            element,
            compressed: in_heap(KNOWN[0])?.ok_or_else(|| damaged("it lacks COMPRESSED_DATA"))?,
            lossless: in_heap(KNOWN[1])?
                .map(|bytes| (bytes, true))
                .or(in_heap(KNOWN[2])?.map(|bytes| (bytes, false))),
            quantised: (!scales.is_empty()).then_some(Quantised { scales, zeros, blanks, dither }),
            scratch,
        })
    }

    fn pixels(&self, row: u64, count: u64) -> Result<Block, ReadError> {
        let (stored, _) = (self.compressed)(row)?;
        let block = match (&self.lossless, &self.quantised) {
            (Some((bytes, is_gzipped)), _) if stored.is_empty() => {
                self.plain(bytes(row)?.0, count, true, if *is_gzipped { "GZIP_1" } else { "" })?
            }
            (_, Some(quantised)) => {
                quantised.floats(row, self.decode(stored, count, false)?.cast().unwrap_or_default()).into()
            }
            (_, None) => self.decode(stored, count, self.element.is_float())?,
        };
        block.converted(self.element).ok_or_else(|| damaged("a pixel does not suit its type"))
    }

    /// Big-endian numbers, whose width shows in their length.
    fn plain(
        &self,
        mut bytes: Source,
        count: u64,
        are_floats: bool,
        algorithm: &str,
    ) -> Result<Block, ReadError> {
        if algorithm.starts_with("GZIP") {
            bytes = Codec::Gzip.undo(bytes, 8 * count, &self.scratch)?;
        }
        let item_bytes = bytes.len() / count;
        if algorithm == "GZIP_2" {
            bytes = Codec::Shuffle { item_bytes }.undo(bytes, 8 * count, &self.scratch)?;
        }
        let bits = 8 * item_bytes as i64 * if are_floats && self.element.is_float() { -1 } else { 1 };
        dtype::numbers(bytes, &[count], element(Some(bits))?, true)?.load()
    }

    fn decode(&self, stored: Source, count: u64, are_floats: bool) -> Result<Block, ReadError> {
        fn filled<T: Default + Clone, R, E: std::fmt::Debug>(
            len: usize,
            fill: impl FnOnce(&mut [T]) -> Result<R, E>,
        ) -> Result<Vec<T>, ReadError> {
            let mut pixels = vec![T::default(); len];
            fill(&mut pixels).map_err(|error| damaged(format_args!("{error:?}"))).and(Ok(pixels))
        }
        let (len, [block, pixel_bytes, smooth]) = (count as usize, self.parameters);
        let (bytes, rice, block) =
            (stored.read_whole(PIECE_BYTES)?, ricecomp::read::RCDecoder::new(), block.max(1) as usize);
        Ok(match (self.algorithm.as_str(), pixel_bytes) {
            (name @ ("GZIP_1" | "GZIP_2" | "NOCOMPRESS"), _) => {
                self.plain(stored, count, are_floats, name)?
            }
            _ if are_floats => return Err(damaged("floats were not quantised")),
            ("RICE_1" | "RICE_ONE", 1) => {
                filled(len, |pixels| rice.decode_byte(&bytes, len, block, pixels))?.into()
            }
            ("RICE_1" | "RICE_ONE", 2) => filled::<i16, _, _>(len, |pixels| {
                rice.decode_short(&bytes, len, block, bytemuck::cast_slice_mut(pixels))
            })?
            .into(),
            ("RICE_1" | "RICE_ONE", 4) => filled::<i32, _, _>(len, |pixels| {
                rice.decode(&bytes, len, block, bytemuck::cast_slice_mut(pixels))
            })?
            .into(),
            ("HCOMPRESS_1", _) => {
                let sides =
                    dtype::numbers(stored.slice(2, 8)?, &[2], ElementType::U32, true)?.numbers::<u64>()?;
                if sides[0] * sides[1] != count {
                    return Err(damaged("a tile has another size"));
                }
                let wide = filled(len, |pixels| {
                    hcompress::read::HCDecoder::new().read64(&bytes, smooth as i32, pixels)
                })?;
                // A lossy tile may overshoot its type.
                let [low, high] = match self.element {
                    ElementType::U8 => [0, 255],
                    ElementType::I16 => [i16::MIN.into(), i16::MAX.into()],
                    _ => [i32::MIN, i32::MAX],
                };
                // The library works in 64 bits, and leaves pixels of 32 at the start of that room.
                let pixels = &bytemuck::cast_slice::<i64, i32>(&wide)[..len];
                Vec::from_iter(pixels.iter().map(|pixel| *pixel.clamp(&low, &high))).into()
            }
            ("PLIO_1", _) => {
                let words =
                    dtype::numbers(stored.clone(), &[stored.len() / 2], ElementType::I16, true)?.numbers()?;
                filled(len, |pixels| pliocomp::pl_l2pi(&words, 1, pixels, len).ok_or("a short list"))?.into()
            }
            (other, _) => return Err(unsupported(format_args!("the compression {other}"))),
        })
    }
}

impl Quantised {
    fn floats(&self, row: u64, integers: Vec<f64>) -> Vec<f64> {
        const KEPT_ZERO: f64 = -2_147_483_646.0;
        let own = |list: &[f64]| list.get(row as usize).or(list.first()).copied();
        let (scale, zero, blank) =
            (own(&self.scales).unwrap_or(1.0), own(&self.zeros).unwrap_or(0.0), own(&self.blanks));
        let (seed, keeps_zeros) = self.dither.unwrap_or_default();
        let from = |seed: u64| &RANDOM[(f64::from(RANDOM[(seed % 10_000) as usize]) * 500.0) as usize..];
        let dithers = (seed + row..)
            .flat_map(from)
            .map(|dither| if self.dither.is_some() { f64::from(*dither) } else { 0.5 });
        let float = |(integer, dither): (f64, f64)| match integer {
            _ if Some(integer) == blank => f64::NAN,
            KEPT_ZERO if keeps_zeros => 0.0,
            _ => (integer - dither + 0.5) * scale + zero,
        };
        integers.into_iter().zip(dithers).map(float).collect()
    }
}
