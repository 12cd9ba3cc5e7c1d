//! How VTK lists cells, in either of its formats.

use std::sync::Arc;

use super::piece::Shape;
use basemint_model::binary::damaged;
use basemint_model::mesh::{Cells, FACE_END, kind};
use basemint_model::{Array, ReadError};

/// Lists of indices, one after the other.
#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a mesh has a few for each piece")]
pub(super) enum Lists {
    /// With where each ends, perhaps after a zero for where the first starts.
    Ended { items: Array, ends: Array, skipped: usize },
    /// So many, each after its length.
    Counted(Array, u64),
}

/// The faces of the polyhedra among some cells.
#[derive(Clone)]
pub(super) enum Faces {
    None,
    /// A polyhedron's own list has their number, and then each after its length.
    InPlace,
    /// The same for all polyhedra, and where each cell's part of that ends.
    Apart(Box<[Array; 2]>),
    /// All faces, and each cell's.
    Shared(Box<[Lists; 2]>),
}

impl Lists {
    pub fn len(&self) -> u64 {
        match self {
            Self::Ended { ends, skipped, .. } => ends.len().saturating_sub(*skipped as u64),
            Self::Counted(_, count) => *count,
        }
    }

    fn load(&self) -> Result<Cells, ReadError> {
        match self {
            Self::Ended { items, ends, skipped } => {
                let mut ends = ends.numbers()?;
                ends.drain(..ends.len().min(*skipped));
                Cells::new(vec![0; ends.len()], ends, items.numbers()?)
            }
            Self::Counted(items, _) => {
                let (items, mut cells) = (items.numbers()?, Cells::default());
                counted(&items, |list| cells.push(0, list.iter().copied())).map(|()| cells)
            }
        }
    }
}

pub(super) fn counted(mut items: &[u32], mut visit: impl FnMut(&[u32])) -> Result<(), ReadError> {
    while let Some(&len) = items.split_off_first() {
        visit(items.split_off(..len as usize).ok_or_else(misfit)?);
    }
    Ok(())
}

fn misfit() -> ReadError {
    damaged("its cells, their types and their offsets do not fit together")
}

pub(super) fn unstructured(points: Array, lists: Lists, types: Array, faces: Faces) -> Shape {
    let count = lists.len();
    let load = move || {
        let (mut cells, kinds) = (lists.load()?, types.numbers::<u16>()?);
        if kinds.len() != cells.len() {
            return Err(misfit());
        }
        cells.kinds = kinds;
        if cells.kinds.contains(&kind::POLYHEDRON) { with_faces(&cells, &faces) } else { Ok(cells) }
    };
    Shape::Cells { points, count, load: Arc::new(load) }
}

fn with_faces(plain: &Cells, faces: &Faces) -> Result<Cells, ReadError> {
    let apart = if let Faces::Apart(both) = faces {
        (both[0].numbers::<u32>()?, both[1].numbers::<i64>()?)
    } else {
        Default::default()
    };
    let shared =
        if let Faces::Shared(both) = faces { [both[0].load()?, both[1].load()?] } else { Default::default() };
    let (mut cells, mut start) = (Cells::default(), 0);
    for (cell, &own) in plain.kinds.iter().enumerate() {
        let mut corners = Vec::new();
        let mut add = |face: &[u32]| corners.extend(face.iter().chain([&FACE_END]));
        match faces {
            _ if own != kind::POLYHEDRON => corners.extend(plain.corners(cell)),
            Faces::None => return Err(damaged("a polyhedron has no faces")),
            Faces::InPlace => {
                counted(plain.get(cell).and_then(|list| list.get(1..)).ok_or_else(misfit)?, add)?
            }
            Faces::Apart(_) => {
                let end = apart.1.get(cell).map_or(0, |end| *end as usize);
                counted(apart.0.get(std::mem::replace(&mut start, end) + 1..end).ok_or_else(misfit)?, add)?;
            }
            Faces::Shared(_) => shared[1]
                .corners(cell)
                .try_for_each(|face| shared[0].get(face as usize).map(&mut add).ok_or_else(misfit))?,
        }
        cells.push(own, corners);
    }
    Ok(cells)
}

/// `lists` are the vertices, the lines, the polygons and the strips, which is the order of their cell data.
pub(super) fn polygonal(points: Array, lists: [Option<Lists>; 4]) -> Shape {
    let count = lists.iter().flatten().map(Lists::len).fold(0, u64::saturating_add);
    let load = move || {
        let mut cells = Cells::default();
        for (family, lists) in
            lists.iter().enumerate().filter_map(|(family, lists)| Some((family, lists.as_ref()?)))
        {
            let own = lists.load()?;
            for cell in 0..own.len() {
                let kind = match (family, own.corners(cell).count()) {
                    (0, 1) => kind::VERTEX,
                    (1, 2) => kind::LINE,
                    (2, 3) => kind::TRIANGLE,
                    (2, 4) => kind::QUAD,
                    _ => [kind::VERTICES, kind::POLYLINE, kind::POLYGON, kind::STRIP][family],
                };
                cells.push(kind, own.corners(cell));
            }
        }
        Ok(cells)
    };
    Shape::Cells { points, count, load: Arc::new(load) }
}
