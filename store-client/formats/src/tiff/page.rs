//! A page's samples, from its strips or tiles.

use std::io::{Read, Write};

use tiff::tags::Tag;

use super::tags::{Tags, name_of};
use crate::dtype::{Dtype, Untyped};
use basemint_codecs::Codec;
use basemint_model::binary::chunked::{Chunked, cropped};
use basemint_model::binary::elements::Spaced;
use basemint_model::binary::{damaged, unsupported};
use basemint_model::limits::LINE_BYTES;
use basemint_model::rearranged::slice;
use basemint_model::{Array, Number, ReadError, Source, number};

const PROVENANCE: &[&str] = &["DateTime", "HostComputer", "Software"];
const IMAGE_DEPTH: Tag = Tag::Unknown(32997);
const TILE_DEPTH: Tag = Tag::Unknown(32998);

/// How the rows of a strip or a tile are stored.
#[derive(Clone, Copy)]
struct Rows {
    bits: u64,
    /// To a row, and to a pixel.
    samples: [u64; 2],
    predictor: u64,
    big_endian: bool,
}

fn codec(compression: u64) -> Result<Option<Codec>, ReadError> {
    Ok(match compression {
        1 => None,
        5 => Some(Codec::Lzw),
        8 | 32946 => Some(Codec::Zlib),
        32773 => Some(Codec::PackBits),
        34925 => Some(Codec::Xz),
        50000 | 34926 => Some(Codec::Zstd),
        other => {
            return Err(ReadError::new(format!(
                "compression {other} cannot be read; write it with deflate, LZW or zstd"
            )));
        }
    })
}

fn sample_type(tags: &mut Tags, bits: u64, big_endian: bool) -> Result<Dtype, ReadError> {
    let letter = ["u", "i", "f", "u", "", "c"]
        .get(tags.one(Tag::SampleFormat, 1)?.wrapping_sub(1) as usize)
        .filter(|letter| bits.is_multiple_of(8) || (bits < 8 && **letter == "u"));
    let dtype = letter.and_then(|letter| {
        Dtype::simple(&format!("{}{letter}{}", if big_endian { '>' } else { '<' }, bits.div_ceil(8)))
    });
    dtype
        .filter(|_| tags.one(Tag::FillOrder, 1) == Ok(1))
        .ok_or_else(|| unsupported(format_args!("samples of {bits} bits in this layout")))
}

/// Its axes are the depth, the rows, the columns and the samples of a pixel, where it has several of the outer two.
pub(super) fn read(
    source: &Source,
    mut tags: Tags,
    big_endian: bool,
    is_alone: bool,
) -> Result<Array, ReadError> {
    let extent = [
        tags.one(IMAGE_DEPTH, 1)?,
        tags.one(Tag::ImageLength, 0)?,
        tags.one(Tag::ImageWidth, 0)?,
        tags.one(Tag::SamplesPerPixel, 1)?,
    ];
    let (bits, is_planar) = (tags.one(Tag::BitsPerSample, 1)?, tags.one(Tag::PlanarConfiguration, 1)? == 2);
    let (dtype, codec) = (sample_type(&mut tags, bits, big_endian)?, codec(tags.one(Tag::Compression, 1)?)?);
    let strip = tags.one(Tag::RowsPerStrip, extent[1])?.min(extent[1]);
    let chunk = vec![
        tags.one(TILE_DEPTH, 1)?,
        tags.one(Tag::TileLength, strip)?,
        tags.one(Tag::TileWidth, extent[2])?,
        if is_planar { 1 } else { extent[3] },
    ];
    let [offsets, lengths] =
        [[Tag::StripOffsets, Tag::TileOffsets], [Tag::StripByteCounts, Tag::TileByteCounts]].map(|either| {
            either.map(|tag| tags.take(tag)).into_iter().flatten().next_back().unwrap_or_default()
        });
    let rows = Rows {
        bits,
        samples: [chunk[2].saturating_mul(chunk[3]), chunk[3]],
        predictor: tags.one(Tag::Predictor, 1)?,
        big_endian,
    };
    if chunk.contains(&0)
        || rows.samples[0].saturating_mul(dtype.size) > LINE_BYTES
        || chunk[0].saturating_mul(chunk[1]) > u32::MAX.into()
        || !(1..=3).contains(&rows.predictor)
    {
        return Err(damaged("impossible sizes"));
    }
    let planes = tags.planes(extent.iter().copied().fold(1, u64::saturating_mul), is_alone);
    if planes > 1 && (codec.is_some() || extent[0] != 1 || chunk[0] != 1) {
        return Err(unsupported("a compressed stack of images in one page"));
    }
    if offsets.len() != lengths.len()
        || offsets.len() as u64
            != extent.iter().zip(&chunk).map(|(side, own)| side.div_ceil(*own)).fold(1, u64::saturating_mul)
    {
        return Err(damaged("its strips or tiles are not as many as it needs"));
    }
    let plane_bytes = lengths.iter().copied().fold(0, u64::saturating_add);
    let to_last = plane_bytes.saturating_mul(planes - 1);
    offsets
        .iter()
        .zip(&lengths)
        .try_for_each(|(offset, len)| source.require(offset.saturating_add(to_last), *len))?;
    let fill = tags
        .0
        .get(&name_of(Tag::GdalNodata))
        .and_then(|text| number::parse(text.as_str()?.trim().as_bytes()));
    let blank = fill
        .and_then(|fill| dtype.encode(&fill.into()))
        .map_or_else(|| Source::zeros(dtype.size), Source::from);
    let shape = [&[extent[0] * planes], &extent[1..]].concat();
    let (whole, own, size, source, scratch) =
        (shape.clone(), chunk.clone(), dtype.size, source.clone(), source.scratch());
    let mut chunked = Chunked::new(shape.clone(), chunk, blank, move |position| {
        let (plane, depth) = if planes > 1 { (position[0], 0) } else { (0, position[0]) };
        let nth = [depth, position[1], position[2]]
            .into_iter()
            .enumerate()
            .fold(position[3], |nth, (axis, index)| {
                nth.saturating_mul(extent[axis].div_ceil(own[axis])).saturating_add(index)
            }) as usize;
        let (offset, len) = offsets
            .get(nth)
            .zip(lengths.get(nth))
            .ok_or_else(|| damaged("it lacks some of its strips or tiles"))?;
        if *len == 0 {
            return Ok(None);
        }
        let mut sides = own.clone();
        let outermost = usize::from(own[0] == 1);
        sides[outermost] = cropped(&whole, &own, position)[outermost];
        let (stored, height) = (source.slice(offset + plane * plane_bytes, *len)?, sides[0] * sides[1]);
        let mut stored = codec.map_or(Ok(stored.clone()), |codec| {
            codec.undo(stored, own[0] * own[1] * rows.samples[0] * size + 1024, &scratch)
        })?;
        if rows.predictor != 1 || bits < 8 {
            stored = scratch.store(height * rows.samples[0] * size, |output| {
                rows.decode(stored.buffered(), height, output)
            })?;
        }
        Spaced::row_major(stored.slice(0, height * rows.samples[0] * size)?, &sides, size).map(Some)
    });
    chunked.used_bytes *= u64::from(codec.is_some() || rows.predictor != 1 || bits < 8);
    let (mut array, mut axes) =
        (dtype.node(&Untyped::chunked(shape.clone(), chunked))?.into_array()?, vec!["z", "y", "x", "sample"]);
    for axis in [3, 0].into_iter().filter(|axis| shape[*axis] == 1) {
        array = slice(&array, axis, 0)?;
        axes.remove(axis);
    }
    Ok(Array {
        attributes: tags.into_attributes(),
        provenance: PROVENANCE,
        fills: Vec::<Number>::from_iter(fill),
        ..array.along(&axes)
    })
}

impl Rows {
    /// Gives each sample whole bytes, and undoes the predictor.
    fn decode(self, mut stored: impl Read, height: u64, output: &mut dyn Write) -> Result<(), ReadError> {
        let ([count, step], bits) = (self.samples.map(|count| count as usize), self.bits as usize);
        let (size, mut row) = (bits.div_ceil(8), vec![0; (count * bits).div_ceil(8)]);
        // The bytes of a sample, from the least significant.
        let byte_at =
            |sample: usize, nth: usize| sample * size + if self.big_endian { size - 1 - nth } else { nth };
        for _ in 0..height {
            stored.read_exact(&mut row)?;
            let mut decoded = row.clone();
            match self.predictor {
                1 => {
                    let bit = |at: usize| row[at / 8] >> (7 - at % 8) & 1;
                    decoded = (0..count)
                        .map(|sample| (0..bits).fold(0, |value, nth| value << 1 | bit(sample * bits + nth)))
                        .collect();
                }
                _ if bits < 8 => return Err(unsupported("a predictor for so few bits")),
                2 => (step..count).for_each(|sample| {
                    (0..size).fold(0, |carry, nth| {
                        let sum = u16::from(decoded[byte_at(sample, nth)])
                            + u16::from(decoded[byte_at(sample - step, nth)])
                            + carry;
                        decoded[byte_at(sample, nth)] = sum as u8;
                        sum >> 8
                    });
                }),
                _ => {
                    (step..row.len()).for_each(|at| row[at] = row[at].wrapping_add(row[at - step]));
                    (0..row.len())
                        .for_each(|at| decoded[byte_at(at % count, size - 1 - at / count)] = row[at]);
                }
            }
            output.write_all(&decoded)?;
        }
        Ok(())
    }
}
