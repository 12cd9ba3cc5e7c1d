//! One process's share of a mesh, as VTK and XDMF describe it.

use std::collections::BTreeMap;

use basemint_model::binary::insert_new;
use basemint_model::mesh::LoadCells;
use basemint_model::rearranged::reshaped;
use basemint_model::{Array, ReadError};

const MOST_SIDE: u64 = 1 << 24;
pub(super) const POINT_DATA: &str = "point_data";
pub(super) const CELL_DATA: &str = "cell_data";
pub(super) const FIELD_DATA: &str = "field_data";

/// Each array has a row for each point or cell.
pub(super) type Fields = BTreeMap<String, Result<Array, ReadError>>;

pub(super) struct Piece {
    pub shape: Shape,
    pub point_data: Fields,
    pub cell_data: Fields,
}

pub(super) enum Shape {
    Cells {
        points: Array,
        count: u64,
        load: LoadCells,
    },
    /// With the number of points along x, y and z.
    Lattice([u64; 3], Sites),
}

#[expect(clippy::large_enum_variant, reason = "a mesh has one for each piece")]
pub(super) enum Sites {
    /// The coordinates along x, y and z, and a matrix that turns them.
    Axes(Box<[Array; 3]>, Option<Vec<f64>>),
    Curved(Array),
}

impl Sites {
    pub fn uniform(
        counts: [u64; 3],
        origin: [f64; 3],
        spacing: [f64; 3],
        direction: Option<Vec<f64>>,
    ) -> Result<Self, ReadError> {
        if counts.iter().any(|count| *count > MOST_SIDE) {
            return Err(ReadError::new(format!(
                "a side has more than the limit of {MOST_SIDE} points; check that the file is not damaged"
            )));
        }
        let axis = |axis: usize| {
            Array::of_floats(
                vec![counts[axis]],
                (0..counts[axis]).map(|nth| origin[axis] + nth as f64 * spacing[axis]).collect(),
            )
        };
        Ok(Self::Axes(
            [0, 1, 2].map(axis).into(),
            direction.filter(|matrix| matrix[..] != [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]),
        ))
    }
}

impl Shape {
    /// Of its points, and of its cells.
    pub fn counts(&self) -> [u64; 2] {
        match self {
            Self::Cells { points, count, .. } => [points.shape.first().copied().unwrap_or(0), *count],
            Self::Lattice(counts, _) => {
                [*counts, counts.map(between)].map(|sides| sides.into_iter().fold(1, u64::saturating_mul))
            }
        }
    }
}

/// How many cells lie along a side of so many points.
pub(super) fn between(points: u64) -> u64 {
    if points > 1 { points - 1 } else { points }
}

/// As a list of `count` rows, each of one value or of several.
pub(super) fn rows(array: &Array, count: u64) -> Result<Array, ReadError> {
    match array.len().checked_div(count) {
        None if array.is_empty() && array.shape.first() == Some(&0) => Ok(array.clone()),
        Some(width @ 2..) => reshaped(array, vec![count, width]),
        _ => reshaped(array, vec![count]),
    }
}

impl Piece {
    pub fn new(shape: Shape) -> Self {
        Self { shape, point_data: Fields::new(), cell_data: Fields::new() }
    }

    pub fn add(
        &mut self,
        is_on_cells: bool,
        name: String,
        array: Result<Array, ReadError>,
    ) -> Result<(), ReadError> {
        let array = array.and_then(|array| rows(&array, self.shape.counts()[usize::from(is_on_cells)]));
        insert_new(if is_on_cells { &mut self.cell_data } else { &mut self.point_data }, name, array)
    }
}
