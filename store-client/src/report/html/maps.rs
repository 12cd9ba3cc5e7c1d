//! Colours fields and images, as PNG files within the page.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use basemint_compare::evidence::{Pair, Picture, Slice, Verdict};
use bincode::{Decode, Encode};

use super::scale::Scale;
use crate::error::{Error, Result};
use crate::terminal::numbers::{apart, signed};

/// Viridis, and the two halves of ColorBrewer's red and blue. Colour-blind readers can order all three.
const VALUES: &[u32] =
    &[0x440154, 0x472d7b, 0x3b528b, 0x2c728e, 0x21918c, 0x28ae80, 0x5ec962, 0xaddc30, 0xfde725];
const LOWER: &[u32] = &[0xd1e5f0, 0x92c5de, 0x4393c3, 0x2166ac, 0x053061];
const HIGHER: &[u32] = &[0xfddbc7, 0xf4a582, 0xd6604d, 0xb2182b, 0x67001f];
const PASSES: [u8; 4] = [255, 255, 255, 255];
const MISMATCH: [u8; 4] = [192, 38, 211, 255];
const NO_DATA: [u8; 4] = [0; 4];
/// Few enough to compress well, and too many for the eye to tell apart.
const SHADES: f64 = 127.0;
/// Magnitudes from here up are fill values that nobody declared, and would flatten a colour scale.
const SENTINEL: f64 = 1e19;

/// A picture, and the labels at the ends of its colour bar.
#[derive(Clone, Encode, Decode, serde::Serialize)]
pub struct Map {
    pub uri: String,
    pub ends: [String; 2],
    pub is_logarithmic: bool,
}

/// The stops of the colour bars, for CSS.
pub fn palettes() -> String {
    let bars = [
        ("values", stops(VALUES.iter())),
        ("differences", stops(LOWER.iter().rev().chain(HIGHER))),
        ("pixels", stops(HIGHER[1..].iter())),
    ];
    bars.map(|(name, stops)| format!(".bar.{name} i {{ background: linear-gradient(90deg,{stops}); }}\n"))
        .concat()
}

/// The baseline and the new slice on one scale, and their difference on one that reaches to `largest`.
/// `flips` say whether rows, and whether columns, are drawn last first.
pub fn of_slice(slice: &Slice, flips: [bool; 2], largest: f64) -> Result<[Map; 3]> {
    let [rows, columns] = slice.size;
    let picture = |colour: &dyn Fn(&Pair) -> [u8; 4]| {
        let place = |index: usize, side: usize, is_flipped| if is_flipped { side - 1 - index } else { index };
        let cell = |at| {
            &slice.cells
                [place(at / columns, rows, flips[0]) * columns + place(at % columns, columns, flips[1])]
        };
        png([columns, rows], &Vec::from_iter((0..rows * columns).map(|at| colour(cell(at)))))
    };
    let values = || slice.cells.iter().flat_map(|pair| [pair.baseline, pair.new]);
    let has_plain = values().any(|value| value != 0.0 && value.abs() < SENTINEL);
    let scale = Scale::fitting(values().filter(|value| !has_plain || value.abs() < SENTINEL));
    let by_value = |value: fn(&Pair) -> f64| -> Result<Map> {
        let uri = picture(&|pair| {
            if value(pair).is_nan() { NO_DATA } else { shade(VALUES, scale.share(value(pair))) }
        })?;
        Ok(Map { uri, ends: apart(scale.ends(), 4), is_logarithmic: scale.is_logarithmic() })
    };
    let uri = picture(&|pair| match pair.verdict {
        Verdict::Passes if pair.baseline.is_nan() => NO_DATA,
        Verdict::Passes => PASSES,
        Verdict::Beyond => {
            shade(if pair.new < pair.baseline { LOWER } else { HIGHER }, pair.difference().abs() / largest)
        }
        Verdict::Mismatch => MISMATCH,
    })?;
    let difference = Map { uri, ends: [-largest, largest].map(signed), is_logarithmic: false };
    Ok([by_value(|pair| pair.baseline)?, by_value(|pair| pair.new)?, difference])
}

/// The changed pixels in red, over a faint copy of the baseline.
pub fn of_changes(baseline: &Picture, changes: &[u8]) -> Result<Map> {
    let largest = changes.iter().copied().max().unwrap_or(0).max(1);
    let colour = |(&[red, green, blue, alpha], &change): (&[u8; 4], &u8)| {
        let darkness = (765 - [red, green, blue].map(u32::from).iter().sum::<u32>()) * u32::from(alpha) / 765;
        let grey = 255 - (darkness / 6) as u8;
        if change == 0 {
            [grey, grey, grey, 255]
        } else {
            shade(&HIGHER[1..], f64::from(change) / f64::from(largest))
        }
    };
    let uri = png(baseline.size, &Vec::from_iter(baseline.pixels.iter().zip(changes).map(colour)))?;
    let ends = ["0".into(), format!("{largest} of 255")];
    Ok(Map { uri, ends, is_logarithmic: false })
}

fn shade(colours: &[u32], share: f64) -> [u8; 4] {
    let place = (share * SHADES).round() / SHADES * (colours.len() - 1) as f64;
    let below = (place as usize).min(colours.len() - 2);
    let [from, to] = [below, below + 1].map(|stop| colours[stop].to_be_bytes().map(f64::from));
    let channel = |at: usize| (from[at] + (to[at] - from[at]) * (place - below as f64)).round() as u8;
    [channel(1), channel(2), channel(3), 255]
}

fn stops<'a>(colours: impl Iterator<Item = &'a u32>) -> String {
    Vec::from_iter(colours.map(|colour| format!("#{colour:06x}"))).join(",")
}

/// A `data:` address. `size` is the width and the height.
pub fn png(size: [usize; 2], pixels: &[[u8; 4]]) -> Result<String> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size[0] as u32, size[1] as u32);
    let indexed = indexed(pixels);
    encoder.set_color(if indexed.is_some() { png::ColorType::Indexed } else { png::ColorType::Rgba });
    if let Some((palette, _)) = &indexed {
        encoder.set_palette(Vec::from_iter(palette.iter().flat_map(|colour| &colour[..3]).copied()));
        encoder.set_trns(Vec::from_iter(palette.iter().map(|colour| colour[3])));
        encoder.set_filter(png::Filter::NoFilter);
    }
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(indexed.as_ref().map_or(pixels.as_flattened(), |(_, indices)| indices))?;
        writer.finish()
    });
    written.map_err(|error| Error::caused_by(&error))?;
    Ok(format!("data:image/png;base64,{}", STANDARD.encode(bytes)))
}

/// The colours, and each pixel's among them. None if they are more than a byte can count.
fn indexed(pixels: &[[u8; 4]]) -> Option<(Vec<[u8; 4]>, Vec<u8>)> {
    let (mut palette, mut known, mut indices) = (Vec::new(), HashMap::new(), Vec::new());
    for run in pixels.chunk_by(PartialEq::eq) {
        let index = *known.entry(run[0]).or_insert_with(|| {
            palette.push(run[0]);
            palette.len() - 1
        });
        indices.extend(std::iter::repeat_n(u8::try_from(index).ok()?, run.len()));
    }
    Some((palette, indices))
}
