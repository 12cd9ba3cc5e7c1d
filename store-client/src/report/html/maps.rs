//! Colours fields and images, as PNG files within the page.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use basemint_compare::evidence::{Field, Pair, Picture, Verdict};

use super::scale::Scale;
use crate::error::{Error, Result};
use crate::report::numbers::{apart, signed};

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

pub struct Map {
    pub title: &'static str,
    pub uri: String,
    /// The colour bar: its stops for CSS, and the labels of its ends.
    pub stops: String,
    pub ends: [String; 2],
}

/// Whether rows, and whether columns, are drawn last first: coordinates rise upward and to the right.
pub fn flips(field: &Field) -> [bool; 2] {
    let rises = |axis: usize| field.extents[axis][0] < field.extents[axis][1];
    [field.axes[0].is_coordinate && rises(0), !rises(1)]
}

/// The baseline and the new field on one scale, and their difference.
pub fn of_field(field: &Field) -> Result<[Map; 3]> {
    let ([rows, columns], flips) = (field.size, flips(field));
    let picture = |colour: &dyn Fn(&Pair) -> [u8; 4]| {
        let place = |index: usize, side: usize, is_flipped| if is_flipped { side - 1 - index } else { index };
        let cell = |at| {
            &field.cells
                [place(at / columns, rows, flips[0]) * columns + place(at % columns, columns, flips[1])]
        };
        png([columns, rows], &Vec::from_iter((0..rows * columns).map(|at| colour(cell(at)))))
    };
    let values = || field.cells.iter().flat_map(|pair| [pair.baseline, pair.new]);
    let has_plain = values().any(|value| value != 0.0 && value.abs() < SENTINEL);
    let scale = Scale::around(values().filter(|value| !has_plain || value.abs() < SENTINEL));
    let by_value = |title, value: fn(&Pair) -> f64| -> Result<Map> {
        let uri = picture(&|pair| {
            if value(pair).is_nan() { NO_DATA } else { shade(VALUES, scale.share(value(pair))) }
        })?;
        Ok(Map { title, uri, stops: stops(VALUES.iter()), ends: apart([scale.low, scale.high], 4) })
    };
    let beyond = field.cells.iter().filter(|pair| pair.verdict == Verdict::Beyond);
    let largest = beyond.map(|pair| pair.difference().abs()).fold(0.0, f64::max);
    let uri = picture(&|pair| match pair.verdict {
        Verdict::Passes if pair.baseline.is_nan() => NO_DATA,
        Verdict::Passes => PASSES,
        Verdict::Beyond => {
            shade(if pair.new < pair.baseline { LOWER } else { HIGHER }, pair.difference().abs() / largest)
        }
        Verdict::Mismatch => MISMATCH,
    })?;
    let (stops, ends) = (stops(LOWER.iter().rev().chain(HIGHER)), [-largest, largest].map(signed));
    let difference = Map { title: "New − baseline", uri, stops, ends };
    Ok([by_value("Baseline", |pair| pair.baseline)?, by_value("New", |pair| pair.new)?, difference])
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
    Ok(Map { title: "Changed pixels", uri, stops: stops(HIGHER[1..].iter()), ends })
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
    encoder.set_color(png::ColorType::Rgba);
    let written = encoder.write_header().and_then(|mut writer| {
        writer.write_image_data(pixels.as_flattened())?;
        writer.finish()
    });
    written.map_err(|error| Error::caused_by(&error))?;
    Ok(format!("data:image/png;base64,{}", STANDARD.encode(bytes)))
}
