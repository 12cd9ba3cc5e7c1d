//! One file's figures, as HTML.

use askama::Template;
use basemint_compare::FileReport;
use basemint_compare::evidence::{
    ChangedLines, ChangedRows, Distribution, Field, Figure, Images, Pair, Plot, Series, Verdict,
};

use super::chart::{Chart, axis_label, with_units};
use super::maps::{self, Map};
use super::text;
use crate::error::{Error, Result};
use crate::report::numbers::apart;
use crate::terminal::count;

const WIDE: f64 = 520.0;
const NARROW: f64 = 270.0;

#[derive(Template)]
#[template(path = "report/figures.html")]
struct Figures<'a> {
    views: Vec<View<'a>>,
    /// Why there are none.
    fault: Option<String>,
}

enum View<'a> {
    Series(Caption, Box<[Chart; 2]>),
    Field(Caption, Box<FieldView>),
    Images(Caption, Box<ImagesView>),
    Distribution(&'a str, &'a Distribution, Box<Chart>),
    Rows(&'a ChangedRows),
    Lines(&'a ChangedLines),
}

#[derive(Default)]
struct Caption {
    title: String,
    notes: Vec<String>,
    has_mismatch: bool,
}

struct FieldView {
    maps: [Map; 3],
    /// Width over height.
    aspect: f64,
    /// Of the rows and of the columns: the name, and the ends from the top or the left.
    axes: [(String, [String; 2]); 2],
    worst: Spot,
    profile: Option<Chart>,
}

struct ImagesView {
    uris: [String; 2],
    sizes: [[u64; 2]; 2],
    is_small: bool,
    /// None if they differ in size.
    changes: Option<(Map, Spot)>,
}

/// From the left and from the top, in percent.
struct Spot(f64, f64);

impl Spot {
    /// The middle of a cell, given as its row and column among `size`.
    fn of(cell: [usize; 2], size: [usize; 2], flips: [bool; 2]) -> Self {
        let [top, left] = [0, 1].map(|axis| {
            let share = (cell[axis] as f64 + 0.5) / size[axis] as f64;
            (1e4 * if flips[axis] { 1.0 - share } else { share }).round() / 100.0
        });
        Self(left, top)
    }
}

/// A file that cannot be read again keeps its findings, and says why it has no figures.
pub fn of(file: &FileReport) -> Result<String> {
    let plots = file.plots();
    let views = plots.iter().flatten().map(view).collect::<Result<_>>()?;
    let fault = plots.as_ref().err().map(ToString::to_string);
    Figures { views, fault }.render().map_err(|error| Error::caused_by(&error))
}

fn view(plot: &Plot) -> Result<View<'_>> {
    Ok(match &plot.figure {
        Figure::Series(series) => of_series(&plot.key, series),
        Figure::Field(field) => of_field(&plot.key, field)?,
        Figure::Images(images) => of_images(images)?,
        Figure::Distribution(own) => {
            View::Distribution(&plot.key, own, Chart::distribution(own, WIDE).into())
        }
        Figure::Rows(rows) => View::Rows(rows),
        Figure::Lines(lines) => View::Lines(lines),
    })
}

impl Caption {
    fn new<'a>(
        key: &str,
        units: Option<&str>,
        part: &str,
        mut pairs: impl Iterator<Item = &'a Pair>,
    ) -> Self {
        Self {
            title: with_units(if key.is_empty() { "values" } else { key }, units),
            notes: Vec::from_iter((!part.is_empty()).then(|| format!("at {part}, where it differs most"))),
            has_mismatch: pairs.any(|pair| pair.verdict == Verdict::Mismatch),
        }
    }
}

fn of_series<'a>(key: &str, series: &Series) -> View<'a> {
    let pairs = series.points.iter().map(|point| &point.pair);
    let mut caption = Caption::new(key, series.units.as_deref(), &series.part, pairs);
    if (series.points.len() as u64) < series.count {
        caption
            .notes
            .push(format!("{} values, thinned to the worst and the extremes of each stretch", series.count));
    }
    View::Series(caption, Box::new([Chart::overlay(series, WIDE), Chart::difference(series, WIDE)]))
}

fn of_field<'a>(key: &str, field: &Field) -> Result<View<'a>> {
    let mut caption = Caption::new(key, field.units.as_deref(), &field.part, field.cells.iter());
    let ([rows, columns], flips) = (field.shape, maps::flips(field));
    let thinned =
        if field.size == [rows as usize, columns as usize] { "" } else { ", each cell showing its worst" };
    caption.notes.push(field.mesh.map_or_else(
        || format!("{rows} × {columns} values{thinned}"),
        |(total, kind)| format!("a mesh of {}", count(total as usize, kind)),
    ));
    let axis = |axis: usize| {
        let [first, last] = field.extents[axis];
        let figures = if field.axes[axis].is_coordinate { 3 } else { 17 };
        (
            axis_label(&field.axes[axis]),
            apart(if flips[axis] { [last, first] } else { [first, last] }, figures),
        )
    };
    let view = FieldView {
        maps: maps::of_field(field)?,
        aspect: (columns as f64 / rows as f64).clamp(0.8, 2.0),
        axes: [axis(0), axis(1)],
        worst: Spot::of(field.worst, field.size, flips),
        profile: field.profile.as_ref().map(|series| Chart::difference(series, NARROW)),
    };
    Ok(View::Field(caption, view.into()))
}

fn of_images<'a>(images: &Images) -> Result<View<'a>> {
    let [baseline, new] = &images.pictures;
    let [width, height] = baseline.size;
    let changes = images.changes.as_ref().map(|changes| -> Result<_> {
        let worst = (0..changes.len()).rev().max_by_key(|&at| changes[at]).unwrap_or(0);
        Ok((
            maps::of_changes(baseline, changes)?,
            Spot::of([worst / width, worst % width], [height, width], [false; 2]),
        ))
    });
    let view = ImagesView {
        uris: [maps::png(baseline.size, &baseline.pixels)?, maps::png(new.size, &new.pixels)?],
        sizes: [baseline.original, new.original],
        is_small: width.max(height) < 300,
        changes: changes.transpose()?,
    };
    let is_scaled = images.pictures.iter().any(|picture| picture.original[0] != picture.size[0] as u64);
    let notes = Vec::from_iter(
        is_scaled.then(|| "scaled down; each changed pixel is the worst of those it covers".into()),
    );
    Ok(View::Images(Caption { notes, ..Caption::default() }, view.into()))
}
