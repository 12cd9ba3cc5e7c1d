//! Joins the pieces of a mesh into one group. A point that several hold is compared with each of its copies.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::ghosts;
use super::piece::{CELL_DATA, Fields, POINT_DATA, Piece, Shape, Sites, between};
use basemint_model::binary::damaged;
use basemint_model::derived::read;
use basemint_model::json::Value;
use basemint_model::mesh::{CELL, Cells, POINT, POINTS};
use basemint_model::rearranged::{joined, reshaped, running_sums};
use basemint_model::{Array, Group, Locate, Node, ReadError, Region};

/// VTK's own notes of how a mesh was numbered and shared out.
const NUMBERING: &[&str] =
    &["vtkGlobalCellIds", "vtkGlobalPointIds", "vtkOriginalCellIds", "vtkOriginalPointIds", "vtkProcessId"];

/// Lattices stay apart, since their points pair by position.
pub(super) fn assembled(mut pieces: Vec<Piece>) -> Result<Group, ReadError> {
    if pieces.iter().any(|piece| piece.shape.counts() != [0, 0]) {
        pieces.retain(|piece| piece.shape.counts() != [0, 0]);
    }
    if pieces.iter().all(|piece| matches!(piece.shape, Shape::Cells { .. })) && !pieces.is_empty() {
        return unstructured(ghosts::without(pieces)?);
    }
    let one = |piece: Piece| match piece.shape {
        Shape::Lattice(counts, sites) => lattice(counts, sites, [piece.point_data, piece.cell_data]),
        Shape::Cells { .. } => assembled(vec![piece]),
    };
    let mut groups = pieces.into_iter().map(one).collect::<Result<Vec<_>, _>>()?;
    Ok(if groups.len() == 1 {
        groups.remove(0)
    } else {
        Group::of((1..).zip(groups).map(|(nth, group)| (format!("piece {nth}"), group.into())))
    })
}

fn unstructured(pieces: Vec<Piece>) -> Result<Group, ReadError> {
    let (mut all_points, mut loads, mut fields) =
        (Vec::new(), Vec::new(), <[BTreeMap<String, Vec<_>>; 2]>::default());
    let sizes = Vec::from_iter(pieces.iter().map(|piece| piece.shape.counts()));
    for (nth, Piece { shape, point_data, cell_data }) in pieces.into_iter().enumerate() {
        let Shape::Cells { points, load, .. } = shape else { continue };
        all_points.push(points);
        loads.push(load);
        for (kind, own) in [point_data, cell_data]
            .into_iter()
            .enumerate()
            .filter(|(kind, _)| sizes[nth][*kind] > 0 || sizes.len() == 1)
        {
            own.into_iter().for_each(|(name, array)| fields[kind].entry(name).or_default().push(array));
        }
    }
    let [ends, cell_ends] = [0, 1].map(|kind| running_sums(sizes.iter().map(|size| size[kind])));
    let totals = [&ends, &cell_ends].map(|ends| ends.last().copied().unwrap_or(0));
    let mut mesh = Group::mesh(joined(all_points)?, ends.clone())?;
    let cells = Group::cells(totals[1], move || {
        if let [only] = &loads[..] {
            return only();
        }
        let mut all = Cells::default();
        for ((load, [points, count]), end) in loads.iter().zip(&sizes).zip(&ends) {
            let own = load()?.checked(*count, *points)?;
            (0..own.len())
                .try_for_each(|cell| all.copy(&own, cell, |point| point + (end - points) as u32))?;
        }
        Ok(all)
    });
    for (kind, (fields, mut group)) in fields.into_iter().zip([Group::default(), cells]).enumerate() {
        for (name, parts) in fields {
            let whole = parts.into_iter().collect::<Result<_, _>>().and_then(joined).and_then(|whole| {
                match whole.shape[0] == totals[kind] {
                    true => Ok(whole.along(&[[POINT, CELL][kind]])),
                    false => Err(ReadError::new("only some of its pieces have it")),
                }
            });
            group.add(name, whole)?;
        }
        mesh.add([POINT_DATA, CELL_DATA][kind], Group { provenance: NUMBERING, ..group })?;
    }
    Ok(mesh)
}

fn value_at(array: &Array, start: Vec<u64>) -> Option<f64> {
    read(array, &Region { count: vec![1; start.len()], start }).ok()?.cast()?.pop()
}

fn lattice(counts: [u64; 3], sites: Sites, fields: [Fields; 2]) -> Result<Group, ReadError> {
    let (mut group, [x, y, z]) = (Group::default(), counts);
    let site: Locate = match sites {
        Sites::Axes(axes, direction) => {
            let axes = [0, 1, 2]
                .map(|axis| reshaped(&axes[axis], vec![counts[axis]]))
                .into_iter()
                .collect::<Result<Vec<_>, _>>()?;
            ["x", "y", "z"]
                .iter()
                .zip(&axes)
                .try_for_each(|(name, axis)| group.add(*name, axis.clone().along(&[name])))?;
            let is_turned = direction.is_some();
            group.attributes.extend(direction.map(|matrix| {
                ("direction".into(), Value::Array(matrix.into_iter().map(Value::from).collect()))
            }));
            Arc::new(move |at: &[u64]| {
                let along = |axis: usize| value_at(&axes[axis], vec![at[2 - axis]]).filter(|_| !is_turned);
                Some([along(0)?, along(1)?, along(2)?])
            })
        }
        Sites::Curved(points) => {
            let points = reshaped(
                &points,
                vec![
                    z,
                    y,
                    x,
                    points
                        .shape
                        .last()
                        .copied()
                        .filter(|width| *width <= 3)
                        .ok_or_else(|| damaged("its points have too many coordinates"))?,
                ],
            )?;
            group.add(POINTS, points.clone().along(&["z", "y", "x"]))?;
            Arc::new(move |at: &[u64]| {
                let along = |axis| {
                    if axis < points.shape[3] {
                        value_at(&points, vec![at[0], at[1], at[2], axis])
                    } else {
                        Some(0.0)
                    }
                };
                Some([along(0)?, along(1)?, along(2)?])
            })
        }
    };
    let of_point = site.clone();
    let centre: Locate = Arc::new(move |at: &[u64]| {
        let (low, high) =
            (of_point(at)?, of_point(&[0, 1, 2].map(|axis| (at[axis] + 1).min(counts[2 - axis] - 1)))?);
        Some([0, 1, 2].map(|axis| low[axis].midpoint(high[axis])))
    });
    let layouts = [
        (POINT_DATA, [z, y, x], ["z", "y", "x"], site),
        (CELL_DATA, [z, y, x].map(between), ["k", "j", "i"], centre),
    ];
    for (fields, (name, sides, axes, locate)) in fields.into_iter().zip(layouts) {
        let laid_out = |array: Array| {
            Ok(Array {
                locate: Some(locate.clone()),
                ..reshaped(&array, [&sides[..], &array.shape[1..]].concat())?.along(&axes)
            })
        };
        group.add(
            name,
            Group {
                provenance: NUMBERING,
                ..Group::of(
                    fields.into_iter().map(|(name, array)| (name, Node::from(array.and_then(laid_out)))),
                )
            },
        )?;
    }
    Ok(group)
}
