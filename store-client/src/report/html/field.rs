//! Lays out a field's maps, their sides, and the sliders that step through them.

use basemint_compare::evidence::{Field, Side, Slice, Steps, Verdict};
use bincode::{Decode, Encode};

use super::chart::{Chart, axis_label};
use super::figures::Spot;
use super::maps::{self, Map};
use crate::error::Result;
use crate::terminal::numbers::{brief, figures_for, signed};

const PROFILE_WIDTH: f64 = 1100.0;

#[derive(Clone, Encode, Decode)]
pub struct FieldView {
    /// The one that holds the worst difference.
    pub first: SliceView,
    /// All, in the order of `sliders`, the last of which runs fastest. None if there was no room.
    pub slices: Vec<SliceView>,
    pub sliders: Vec<Slider>,
    /// Width over height.
    pub aspect: f64,
    /// Of the rows and of the columns: the name, and the marks in percent from the top or the left.
    pub sides: [(String, Vec<(f64, String)>); 2],
    pub profile: Option<Chart>,
}

#[derive(Clone, Encode, Decode, serde::Serialize)]
pub struct SliceView {
    pub maps: [Map; 3],
    /// None if all of it passes.
    pub worst: Option<Spot>,
    pub note: String,
}

#[derive(Clone, Encode, Decode)]
pub struct Slider {
    pub name: String,
    /// As in `depth=50 m`.
    pub places: Vec<String>,
    pub worst: usize,
    /// How many steps the axis has.
    pub count: u64,
}

impl FieldView {
    /// The other slices are left out unless they fit in `room` bytes.
    pub fn of(field: &Field, mut room: usize) -> Result<Self> {
        // Coordinates rise upward and to the right.
        let rises =
            |side: &Side| side.marks.first().map(|mark| mark.1) < side.marks.last().map(|mark| mark.1);
        let [rows, columns] = &field.sides;
        let flips = [rows.axis.is_coordinate && rises(rows), !rises(columns)];
        let cells = field.slices.iter().flat_map(|slice| &slice.cells);
        let beyond = cells.filter(|pair| pair.verdict == Verdict::Beyond);
        let largest = beyond.map(|pair| pair.difference().abs()).fold(0.0, f64::max);
        let mut slices = Vec::new();
        for slice in field.slices.iter().filter(|_| field.slices.len() > 1) {
            let view = SliceView::of(slice, flips, largest)?;
            let Some(left) = room.checked_sub(view.bytes()) else {
                slices.clear();
                break;
            };
            room = left;
            slices.push(view);
        }
        let mut rest = field.worst;
        let mut sliders = Vec::from_iter(field.steps.iter().rev().map(|steps| {
            let worst = rest % steps.places.len();
            rest /= steps.places.len();
            Slider::of(steps, worst)
        }));
        sliders.reverse();
        Ok(Self {
            first: SliceView::of(&field.slices[field.worst], flips, largest)?,
            slices,
            sliders,
            aspect: (field.shape[1] as f64 / field.shape[0] as f64).clamp(0.8, 2.0),
            sides: [side(rows, flips[0]), side(columns, flips[1])],
            profile: field.profile.as_ref().map(|series| Chart::difference(series, PROFILE_WIDTH)),
        })
    }

    /// Where the first slice lies.
    pub fn part(&self) -> Vec<&str> {
        self.sliders.iter().map(Slider::place).collect()
    }
}

impl SliceView {
    fn of(slice: &Slice, flips: [bool; 2], largest: f64) -> Result<Self> {
        let (pair, cell) = slice.worst;
        let note = match pair.verdict {
            Verdict::Passes => "within tolerance".into(),
            Verdict::Beyond => format!("off by up to {}", signed(pair.difference())),
            Verdict::Mismatch => "no number on one side".into(),
        };
        let worst = (pair.verdict != Verdict::Passes).then(|| Spot::of(cell, slice.size, flips));
        Ok(Self { maps: maps::of_slice(slice, flips, largest)?, worst, note })
    }

    fn bytes(&self) -> usize {
        self.maps.iter().map(|map| map.uri.len()).sum()
    }

    /// For the page's script.
    pub fn json(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

impl Slider {
    fn of(steps: &Steps, worst: usize) -> Self {
        let places = labels(&steps.places, 6).iter().map(|place| steps.axis.spelled(place)).collect();
        Self { name: steps.axis.name.clone(), places, worst, count: steps.count }
    }

    pub fn place(&self) -> &str {
        self.places.get(self.worst).map_or("", String::as_str)
    }
}

fn side(side: &Side, is_flipped: bool) -> (String, Vec<(f64, String)>) {
    let places = Vec::from_iter(side.marks.iter().map(|(_, place)| *place));
    let labels = labels(&places, if side.axis.is_coordinate { 3 } else { 17 });
    // Long labels would run into each other.
    let stride = if labels.len() == 5 && labels.iter().any(|label| label.len() > 7) { 2 } else { 1 };
    let percent = |share: f64| (1e3 * if is_flipped { 1.0 - share } else { share }).round() / 10.0;
    let marks =
        side.marks.iter().zip(labels).step_by(stride).map(|((share, _), label)| (percent(*share), label));
    (axis_label(&side.axis), marks.collect())
}

/// With figures enough to tell neighbours apart, and at least `least`.
fn labels(places: &[f64], least: u32) -> Vec<String> {
    let step = places.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(f64::INFINITY, f64::min);
    let label = |place: &f64| match place.abs() {
        size if size < 1e-12 * step && step.is_finite() => "0".into(),
        size => brief(*place, figures_for(size, step, least)),
    };
    places.iter().map(label).collect()
}
