//! One file's figures. They are laid out as plain data, so that a shard can hand them to the page that joins all.

use askama::Template;
use basemint_compare::FileReport;
use basemint_compare::evidence::{
    ChangedLines, ChangedRows, Field, Figure, Images, Pair, Plot, Series, Verdict,
};
use bincode::{Decode, Encode};

use super::chart::{Chart, with_units};
use super::field::FieldView;
use super::maps::{self, Map};
use super::text;
use crate::error::Result;
use crate::terminal::count;

const WIDE: f64 = 520.0;

#[derive(Clone, Default, Template, Encode, Decode)]
#[template(path = "report/figures.html")]
pub struct Figures {
    views: Vec<View>,
    /// Why there are none.
    fault: Option<String>,
}

#[derive(Clone, Encode, Decode)]
enum View {
    Series(Caption, Box<[Chart; 2]>),
    Field(Caption, Box<FieldView>),
    Images(Caption, Box<ImagesView>),
    /// With whether it has a band in which it would pass.
    Distribution(Caption, bool, Box<Chart>),
    Rows(ChangedRows),
    Lines(ChangedLines),
}

#[derive(Clone, Default, Encode, Decode)]
struct Caption {
    title: String,
    notes: Vec<String>,
    has_mismatch: bool,
}

#[derive(Clone, Encode, Decode)]
struct ImagesView {
    uris: [String; 2],
    sizes: [[u64; 2]; 2],
    is_small: bool,
    /// None if they differ in size.
    changes: Option<(Map, Spot)>,
}

/// From the left and from the top, in percent.
#[derive(Clone, Encode, Decode, serde::Serialize)]
pub struct Spot(f64, f64);

impl Spot {
    /// The middle of a cell, given as its row and column among `size`.
    pub fn of(cell: [usize; 2], size: [usize; 2], flips: [bool; 2]) -> Self {
        let [top, left] = [0, 1].map(|axis| {
            let share = (cell[axis] as f64 + 0.5) / size[axis] as f64;
            (1e4 * if flips[axis] { 1.0 - share } else { share }).round() / 100.0
        });
        Self(left, top)
    }
}

impl Figures {
    /// A file that cannot be read again keeps its findings, and says why it has no figures. A field can be stepped
    /// through if that takes no more than half of what is left of `room` bytes.
    pub fn of(file: &FileReport, mut room: usize) -> Result<Self> {
        let plots = match file.plots() {
            Ok(plots) => plots,
            Err(fault) => return Ok(Self { views: Vec::new(), fault: Some(fault.to_string()) }),
        };
        let mut views = Vec::new();
        for plot in plots {
            let view = view(plot, room / 2)?;
            room = room.saturating_sub(view.bytes());
            views.push(view);
        }
        Ok(Self { views, fault: None })
    }

    /// About what they take of a page.
    pub fn bytes(&self) -> usize {
        self.views.iter().map(View::bytes).sum()
    }
}

impl View {
    fn bytes(&self) -> usize {
        bincode::encode_to_vec(self, bincode::config::standard()).map_or(0, |bytes| bytes.len())
    }
}

fn view(Plot { key, figure }: Plot, room: usize) -> Result<View> {
    Ok(match figure {
        Figure::Series(series) => of_series(&key, &series),
        Figure::Field(field) => of_field(&key, &field, room)?,
        Figure::Images(images) => of_images(&images)?,
        Figure::Distribution(own) => {
            let notes =
                vec![format!("{} among {} members", count(own.runs.len(), "new run"), own.members.len())];
            let caption = Caption { title: key, notes, has_mismatch: false };
            View::Distribution(caption, own.band.is_some(), Chart::distribution(&own, WIDE).into())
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

fn of_series(key: &str, series: &Series) -> View {
    let pairs = series.points.iter().map(|point| &point.pair);
    let mut caption = Caption::new(key, series.units.as_deref(), &series.part, pairs);
    if (series.points.len() as u64) < series.count {
        caption
            .notes
            .push(format!("{} values, thinned to the worst and the extremes of each stretch", series.count));
    }
    let name = if key.is_empty() { "value" } else { key };
    View::Series(caption, Box::new([Chart::overlay(series, name, WIDE), Chart::difference(series, WIDE)]))
}

fn of_field(key: &str, field: &Field, room: usize) -> Result<View> {
    let view = FieldView::of(field, room)?;
    let mut part = if view.slices.is_empty() { view.part() } else { Vec::new() };
    part.extend((!field.cut.is_empty()).then_some(field.cut.as_str()));
    let cells = field.slices.iter().flat_map(|slice| &slice.cells);
    let mut caption = Caption::new(key, field.units.as_deref(), &part.join(", "), cells);
    let [rows, columns] = field.shape;
    let is_whole = field.slices.iter().all(|slice| slice.size == [rows as usize, columns as usize]);
    caption.notes.push(field.mesh.map_or_else(
        || {
            format!(
                "{rows} × {columns} values{}",
                if is_whole { "" } else { ", each cell showing its worst" }
            )
        },
        |(total, kind)| format!("a mesh of {}", count(total as usize, kind)),
    ));
    if view.slices.is_empty() && field.slices.len() > 1 {
        caption.notes.push("the page has no room for its other steps".into());
    }
    Ok(View::Field(caption, view.into()))
}

fn of_images(images: &Images) -> Result<View> {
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
