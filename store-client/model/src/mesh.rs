//! What makes a group a mesh: its points, and in the groups below it, lists of cells over those points.
//!
//! A block of elements, a boundary and a set of nodes are all such lists. An array's values belong to points
//! or to its list's cells by the name of an axis.

use std::sync::Arc;

use crate::array::Array;
pub use crate::array::{CELL, POINT};
use crate::error::{ReadError, damaged};
use crate::limits::MESH_SIZE;

/// The member that holds the coordinates, and what a finding calls a list's cells.
pub const POINTS: &str = "points";
pub const CELLS: &str = "cells";
/// Below [`CELLS`]: the way that they turn.
pub const ORIENTATION: &str = "orientation";

/// Ends each face of a polyhedron.
pub const FACE_END: u32 = u32::MAX;

/// The kinds of cells, as VTK numbers them.
pub mod kind {
    pub const VERTEX: u16 = 1;
    pub const VERTICES: u16 = 2;
    pub const LINE: u16 = 3;
    pub const POLYLINE: u16 = 4;
    pub const TRIANGLE: u16 = 5;
    pub const STRIP: u16 = 6;
    pub const POLYGON: u16 = 7;
    pub const PIXEL: u16 = 8;
    pub const QUAD: u16 = 9;
    pub const TETRA: u16 = 10;
    pub const VOXEL: u16 = 11;
    pub const HEXAHEDRON: u16 = 12;
    pub const WEDGE: u16 = 13;
    pub const PYRAMID: u16 = 14;
    pub const POLYHEDRON: u16 = 42;
    /// Of these nothing is known but their points, in their order.
    pub const OTHER: u16 = 999;
    /// Their points count in any order. A format may add to it, to tell its own apart.
    pub const SET: u16 = 1000;

    /// The kind that the first points of a cell of higher order make.
    pub fn linear(kind: u16) -> u16 {
        match kind {
            21 | 35 | 68 | 75 => LINE,
            22 | 34 | 69 | 76 => TRIANGLE,
            23 | 28 | 30 | 70 | 77 => QUAD,
            24 | 71 | 78 => TETRA,
            25 | 29 | 33 | 72 | 79 => HEXAHEDRON,
            26 | 31 | 32 | 73 | 80 => WEDGE,
            27 | 37 | 74 | 81 => PYRAMID,
            other => other,
        }
    }
}

#[derive(Clone)]
pub enum Geometry {
    /// With the coordinates, a row for each point, and where each piece's points end. Pieces repeat the points
    /// that they share.
    Points { coordinates: Box<Array>, piece_ends: Vec<u64> },
    /// With their number. They are loaded when they are paired.
    Cells(u64, LoadCells),
}

pub type LoadCells = Arc<dyn Fn() -> Result<Cells, ReadError> + Send + Sync>;

#[derive(Clone, Default, PartialEq)]
pub struct Cells {
    pub kinds: Vec<u16>,
    ends: Vec<usize>,
    corners: Vec<u32>,
}

impl Cells {
    /// `ends` say where each cell's corners end.
    pub fn new(kinds: Vec<u16>, ends: Vec<usize>, corners: Vec<u32>) -> Result<Self, ReadError> {
        if kinds.len() != ends.len()
            || !ends.is_sorted()
            || ends.last().copied().unwrap_or(0) != corners.len()
        {
            return Err(damaged("its cells, their types and their offsets do not fit together"));
        }
        Ok(Self { kinds, ends, corners })
    }

    /// All with `width` corners.
    pub fn uniform(kind: u16, width: usize, corners: Vec<u32>) -> Result<Self, ReadError> {
        let count = corners.len().checked_div(width).unwrap_or(0);
        Self::new(vec![kind; count], (1..=count).map(|nth| nth * width).collect(), corners)
    }

    pub fn len(&self) -> usize {
        self.kinds.len()
    }

    pub fn is_empty(&self) -> bool {
        self.kinds.is_empty()
    }

    pub fn push(&mut self, kind: u16, corners: impl IntoIterator<Item = u32>) {
        self.corners.extend(corners);
        self.kinds.push(kind);
        self.ends.push(self.corners.len());
    }

    /// As they are stored, with any [`FACE_END`].
    #[inline]
    pub fn get(&self, cell: usize) -> Option<&[u32]> {
        let end = *self.ends.get(cell)?;
        Some(&self.corners[cell.checked_sub(1).map_or(0, |before| self.ends[before])..end])
    }

    #[inline]
    pub fn corners(&self, cell: usize) -> impl Iterator<Item = u32> + Clone {
        self.get(cell).unwrap_or_default().iter().copied().filter(|corner| *corner != FACE_END)
    }

    /// Adds a cell of `other`, with its points numbered anew.
    pub fn copy(
        &mut self,
        other: &Self,
        cell: usize,
        renumbered: impl Fn(u32) -> u32,
    ) -> Result<(), ReadError> {
        let corners = other.get(cell).ok_or_else(|| damaged("it names a cell that it lacks"))?;
        self.push(
            other.kinds[cell],
            corners.iter().map(|&corner| if corner == FACE_END { corner } else { renumbered(corner) }),
        );
        Ok(())
    }

    /// Fails unless they are `count`, and name only that many `points`.
    pub fn checked(self, count: u64, points: u64) -> Result<Self, ReadError> {
        if count.max(points) > MESH_SIZE {
            return Err(ReadError::new(format!(
                "it has more than the limit of {MESH_SIZE} points or cells; write it in parts"
            )));
        }
        let has_faces = self.kinds.contains(&kind::POLYHEDRON);
        let is_point = |corner: &u32| u64::from(*corner) < points || (has_faces && *corner == FACE_END);
        if self.len() as u64 != count || !self.corners.iter().all(is_point) {
            return Err(damaged("its cells are not as many as it says, or name points that it lacks"));
        }
        Ok(self)
    }

    /// The pairs of points that say how a cell is put together, where its points alone do not.
    pub fn each_edge(&self, cell: usize, mut visit: impl FnMut(u32, u32)) {
        const RING: &[[usize; 2]] = &[[0, 1], [1, 2], [2, 3], [3, 0]];
        const TETRA: &[[usize; 2]] = &[[0, 1], [1, 2], [2, 0], [0, 3], [1, 3], [2, 3]];
        let points = self.get(cell).unwrap_or_default();
        let mut along = |paths: &[&[usize]]| {
            paths
                .iter()
                .flat_map(|path| path.windows(2))
                .for_each(|ends| visit(points[ends[0]], points[ends[1]]))
        };
        // All formats agree on where these quadratic cells have the middles of their edges.
        let (corners, halved) = match (kind::linear(self.kinds[cell]), points.len()) {
            (_, 0..=2)
            | (kind::TRIANGLE, 3)
            | (kind::TETRA, 4)
            | (kind::VERTEX | kind::VERTICES | kind::SET.., _) => return,
            (kind::QUAD, 4) => return along(&[&[0, 1, 2, 3, 0]]),
            (kind::PIXEL, 4) => return along(&[&[0, 1, 3, 2, 0]]),
            (kind::HEXAHEDRON, 8) => {
                return along(&[&[0, 1, 2, 3, 0, 4, 5, 6, 7, 4], &[1, 5], &[2, 6], &[3, 7]]);
            }
            (kind::VOXEL, 8) => return along(&[&[0, 1, 3, 2, 0, 4, 5, 7, 6, 4], &[1, 5], &[2, 6], &[3, 7]]),
            (kind::WEDGE, 6) => return along(&[&[0, 1, 2, 0, 3, 4, 5, 3], &[1, 4], &[2, 5]]),
            (kind::PYRAMID, 5) => return along(&[&[0, 1, 2, 3, 0, 4, 1], &[2, 4, 3]]),
            (kind::POLYLINE | kind::STRIP, _) => {
                return points.windows(2).for_each(|ends| visit(ends[0], ends[1]));
            }
            (kind::POLYGON | kind::POLYHEDRON, _) => {
                for ring in points.split(|corner| *corner == FACE_END) {
                    ring.iter().zip(ring.iter().cycle().skip(1)).for_each(|(from, to)| visit(*from, *to));
                }
                return;
            }
            (kind::LINE, 3) => (2, &RING[..1]),
            (kind::TRIANGLE, 6 | 7) => (3, &TETRA[..3]),
            (kind::QUAD, 8 | 9) => (4, RING),
            (kind::TETRA, 10) => (4, TETRA),
            // A path through all its points, whose start is marked.
            _ => {
                return points[..1].iter().chain(points).zip(points).for_each(|(from, to)| visit(*from, *to));
            }
        };
        (corners..).zip(halved).for_each(|(middle, [from, to])| along(&[&[*from, middle, middle, *to]]));
    }

    /// Each three corners that follow each other around a face, seen from one side, or along a line. They are the
    /// same whichever corner the cell starts with, and others in its mirror image. A polyhedron has none, since
    /// its faces enclose it whichever way they are listed.
    pub fn each_turn(&self, cell: usize, mut visit: impl FnMut([u32; 3])) {
        let points = self.get(cell).unwrap_or_default();
        let mut around = |face: &[usize]| {
            (0..face.len())
                .for_each(|nth| visit([0, 1, 2].map(|step| points[face[(nth + step) % face.len()]])));
        };
        let faces: &[&[usize]] = match (kind::linear(self.kinds[cell]), points.len()) {
            (kind::LINE, 2..) => return visit([points[0], points[1], points[1]]),
            (kind::POLYLINE, count) => {
                return (1..count).for_each(|to| visit([to - 1, to, to].map(|nth| points[nth])));
            }
            (kind::POLYGON, count) => return around(&Vec::from_iter(0..count)),
            (kind::STRIP, count) => {
                return (2..count).for_each(|last| around(&[last - 2 + last % 2, last - 1 - last % 2, last]));
            }
            (kind::TRIANGLE, 3..) => &[&[0, 1, 2]],
            (kind::QUAD, 4..) => &[&[0, 1, 2, 3]],
            (kind::PIXEL, 4) => &[&[0, 1, 3, 2]],
            (kind::TETRA, 4..) => &[&[0, 2, 1], &[0, 1, 3], &[1, 2, 3], &[2, 0, 3]],
            (kind::PYRAMID, 5..) => &[&[0, 3, 2, 1], &[0, 1, 4], &[1, 2, 4], &[2, 3, 4], &[3, 0, 4]],
            (kind::WEDGE, 6..) => &[&[0, 2, 1], &[3, 4, 5], &[0, 1, 4, 3], &[1, 2, 5, 4], &[2, 0, 3, 5]],
            (kind::HEXAHEDRON, 8..) => {
                &[&[0, 3, 2, 1], &[4, 5, 6, 7], &[0, 1, 5, 4], &[1, 2, 6, 5], &[2, 3, 7, 6], &[3, 0, 4, 7]]
            }
            (kind::VOXEL, 8) => {
                &[&[0, 2, 3, 1], &[4, 5, 7, 6], &[0, 1, 5, 4], &[1, 3, 7, 5], &[3, 2, 6, 7], &[2, 0, 4, 6]]
            }
            _ => &[],
        };
        faces.iter().for_each(|face| around(face));
    }
}

/// The rows of a mesh's coordinates, with zeros for those that it lacks.
pub fn sites(coordinates: &Array) -> Result<Vec<[f64; 3]>, ReadError> {
    let width = coordinates.shape.get(1).map_or(1, |width| *width as usize).max(1);
    let mut sites = Vec::with_capacity((coordinates.len() / width as u64).min(MESH_SIZE) as usize);
    let site = |row: &[f64]| std::array::from_fn(|axis| row.get(axis).copied().unwrap_or(0.0));
    coordinates.each_slab(|rows| sites.extend(rows.chunks(width).map(site)))?;
    Ok(sites)
}
