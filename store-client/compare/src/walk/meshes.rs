//! Two meshes: brings their points and cells into one order, and walks what belongs to those as plain arrays.

use std::sync::Arc;

use super::Walk;
use super::on_mesh::{OnMesh, site_in, spacing};
use crate::align::mesh::{Mesh, Pairing, Pairs, pair};
use crate::align::on_both;
use crate::align::places::Bounds;
use crate::outcome::{Aspect, Difference, Finding, Outcome, Suggestion};
use crate::rules::DEFAULT_RTOL;
use basemint_model::mesh::{CELL, CELLS, Geometry, ORIENTATION, POINT, POINTS, sites};
use basemint_model::rearranged::picked;
use basemint_model::{Array, Block, Group, Key, Node, ReadError, derived, site_text};

/// Coordinates that differ by no more than this share of the mesh's size are the same, however small they are.
const ROUNDING: f64 = 1e-14;

/// The lists of cells that both sides have, each with its key.
fn lists<'g>(key: &Key, groups: [&'g Group; 2], found: &mut Vec<(Key, [&'g Geometry; 2])>) {
    if let [Some(old @ Geometry::Cells(..)), Some(fresh @ Geometry::Cells(..))] =
        groups.map(|group| group.geometry.as_ref())
    {
        found.push((key.clone(), [old, fresh]));
    }
    for (name, member) in &groups[0].members {
        if let (Node::Group(old), Some(Node::Group(fresh))) = (member, groups[1].members.get(name))
            && !is_mesh(old)
        {
            lists(&groups[0].key_of(key, name), [old, fresh], found);
        }
    }
}

fn is_mesh(group: &Group) -> bool {
    matches!(group.geometry, Some(Geometry::Points { .. }))
}

/// `plain` walks the two groups once they are in one order.
pub(super) fn compare(
    walk: &mut Walk,
    key: &Key,
    groups: [&Group; 2],
    plain: impl FnOnce(&mut Walk, [&Group; 2]),
) -> Result<(), ReadError> {
    if !groups.into_iter().all(is_mesh) {
        let [from, to] = groups.map(|group| match group.geometry {
            Some(Geometry::Points { .. }) => "a mesh",
            Some(Geometry::Cells(..)) => "a list of cells",
            None => "a plain group",
        });
        let change = Finding::change(key.shown(), Aspect::Type, from, to);
        walk.ledger.record(
            key,
            if from == to {
                Outcome::NotCompared(ReadError::new("its cells have no points").in_key(key))
            } else {
                change.into()
            },
        );
        return Ok(());
    }
    let mut shared = Vec::new();
    lists(key, groups, &mut shared);
    let meshes = on_both([0, 1], |side| load(groups[side], shared.iter().map(|(_, sides)| sides[side])))?
        .map(Arc::new);
    let pairing = pair([&meshes[0], &meshes[1]]);
    let (failed, keys) = (walk.ledger.differing(), Vec::from_iter(shared.into_iter().map(|(key, _)| key)));
    record_unpaired(walk, key, &keys, &meshes, &pairing);
    let arranged = [0, 1].map(|side| {
        let mut group = Group { geometry: None, ..groups[side].clone() };
        Arranger { walk, side, root: key, meshes: &meshes, pairing: &pairing, keys: &keys }
            .group(key, &mut group, None);
        group
    });
    let arranged = without_rounding(walk, key, arranged, &meshes[0]);
    plain(walk, arranged.each_ref());
    match pairing.guessed_at.filter(|_| walk.ledger.differing() > failed) {
        Some(site) => Err(ReadError::new(format!(
            "it differs, but points or cells coincide at {} that nothing tells apart, so they may be paired wrongly; write both sides in one order",
            site_text(site)
        ))),
        None => Ok(()),
    }
}

fn load<'g>(group: &Group, lists: impl Iterator<Item = &'g Geometry>) -> Result<Mesh, ReadError> {
    let Some(Geometry::Points { coordinates, piece_ends }) = &group.geometry else {
        return Err(ReadError::new("it has no points"));
    };
    let sites = sites(coordinates)?;
    let cells = |list: &Geometry| match list {
        Geometry::Cells(count, load) => load()?.checked(*count, sites.len() as u64),
        Geometry::Points { .. } => Ok(Default::default()),
    };
    Ok(Mesh { lists: lists.map(cells).collect::<Result<_, _>>()?, sites, piece_ends: piece_ends.clone() })
}

fn unpaired(key: &Key, meshes: &[Arc<Mesh>; 2], list: Option<usize>, pairs: &Pairs) -> Vec<Finding> {
    Vec::from_iter([0, 1].into_iter().filter_map(|side| {
        let site = site_text(site_in(&meshes[side], list, *pairs.unpaired[side].first()? as usize));
        let (count, first) = (
            pairs.unpaired[side].len() as u64,
            format!("the {} at {site}", if list.is_some() { CELL } else { POINT }),
        );
        Some(Finding::structural(
            key.shown(),
            if side == 0 {
                Difference::MissingRows { count, first, edit: None }
            } else {
                Difference::ExtraRows { count, first, edit: None }
            },
        ))
    }))
}

fn record_unpaired(walk: &mut Walk, key: &Key, keys: &[Key], meshes: &[Arc<Mesh>; 2], pairing: &Pairing) {
    let of_points = key.variable(POINTS);
    let parted = [0, 1].into_iter().filter_map(|side| {
        let site = site_text(meshes[side].sites[*pairing.parted[side].first()? as usize]);
        let counts = ["one point", "several"];
        Some(Finding::change(
            of_points.shown(),
            Aspect::Connections,
            format!("{} at {site}", counts[side]),
            counts[1 - side],
        ))
    });
    let found = Vec::from_iter(unpaired(&of_points, meshes, None, &pairing.points).into_iter().chain(parted));
    if !found.is_empty() && !walk.rules.ignores(&of_points) {
        walk.ledger.record(&of_points, Outcome::SAME.with(found));
    }
    for (list, (key, pairs)) in keys.iter().map(|key| key.variable(CELLS)).zip(&pairing.lists).enumerate() {
        let outcome = if walk.rules.ignores(&key) {
            Outcome::Ignored
        } else {
            Outcome::SAME.with(unpaired(&key, meshes, Some(list), pairs))
        };
        walk.ledger.record_description(&key, outcome);
        record_inverted(walk, &key.variable(ORIENTATION), &meshes[0], list, &pairs.inverted);
    }
}

fn record_inverted(walk: &mut Walk, key: &Key, mesh: &Mesh, list: usize, cells: &[u32]) {
    let Some(&first) = cells.iter().min() else { return };
    if walk.rules.ignores(key) {
        return walk.ledger.record_description(key, Outcome::Ignored);
    }
    let site = site_text(site_in(mesh, Some(list), first as usize));
    let more = if cells.len() > 1 { format!(", as did {} more", cells.len() - 1) } else { String::new() };
    let change = Finding::change(
        key.shown(),
        Aspect::Orientation,
        format!("the cell at {site}"),
        format!("its mirror image{more}"),
    );
    let suggestion = Some(Suggestion::of_orientation(walk.rules.name));
    walk.ledger.record_description(key, Finding { suggestion, ..change }.into());
}

/// Puts one side's arrays into the order of the pairs.
struct Arranger<'a, 'w> {
    walk: &'a mut Walk<'w>,
    side: usize,
    root: &'a Key,
    meshes: &'a [Arc<Mesh>; 2],
    pairing: &'a Pairing,
    /// Of the lists of cells.
    keys: &'a [Key],
}

impl Arranger<'_, '_> {
    fn group(&mut self, key: &Key, group: &mut Group, mut list: Option<usize>) {
        if let Some(own) =
            group.geometry.as_ref().and_then(|_| self.keys.iter().position(|known| known == key))
        {
            (list, group.geometry) = (Some(own), None);
        }
        let keys = Vec::from_iter(group.members.keys().map(|name| group.key_of(key, name)));
        for (key, member) in keys.into_iter().zip(group.members.values_mut()) {
            match member {
                Node::Group(inner) if !is_mesh(inner) => self.group(&key, inner, list),
                Node::Array(array) => self.array(key, array, list),
                _ => {}
            }
        }
    }

    fn array(&mut self, key: Key, array: &mut Array, list: Option<usize>) {
        let mesh = &self.meshes[self.side];
        let of_points = array.axis(POINT).map(|axis| (axis, None, mesh.sites.len(), &self.pairing.points));
        let of_cells = || {
            array
                .axis(CELL)
                .zip(list)
                .map(|(axis, list)| (axis, Some(list), mesh.lists[list].len(), &self.pairing.lists[list]))
        };
        let Some((axis, list, _, pairs)) =
            of_points.or_else(of_cells).filter(|(axis, _, count, _)| array.shape[*axis] == *count as u64)
        else {
            return;
        };
        let order = pairs.order.as_ref().map(|sides| sides[self.side].clone());
        let is_in_order = |order: &Arc<[u32]>| {
            order.len() as u64 == array.shape[axis] && order.iter().copied().eq(0..order.len() as u32)
        };
        if let Some(order) = order.clone().filter(|order| !is_in_order(order)) {
            *array = picked(array, axis, order);
        }
        if self.side == 0 {
            // Where the points or the cells are ignored, nothing else says that some of its values have no partner.
            let owner =
                list.map_or_else(|| self.root.variable(POINTS), |list| self.keys[list].variable(CELLS));
            let lost = unpaired(&key, self.meshes, list, pairs);
            if !lost.is_empty() && self.walk.rules.ignores(&owner) && !self.walk.rules.ignores(&key) {
                self.walk.ledger.record(&key, Outcome::SAME.with(lost));
            }
            let on_mesh = OnMesh { mesh: mesh.clone(), list, order, spacing: None };
            self.walk.on_mesh.insert(key, on_mesh.clone());
            array.locate = Some(Arc::new(move |indices: &[u64]| Some(on_mesh.site(*indices.get(axis)?))));
        }
    }
}

/// Says what the coordinates' limit is, and takes their rounding away unless the rules are tighter than that.
fn without_rounding(walk: &mut Walk, key: &Key, mut groups: [Group; 2], mesh: &Mesh) -> [Group; 2] {
    let (key, bounds) = (key.variable(POINTS), Bounds::of(&mesh.sites));
    walk.on_mesh.entry(key.clone()).and_modify(|on_mesh| on_mesh.spacing = spacing(bounds, mesh.sites.len()));
    let (rules, [baseline, new]) = (walk.rules.of(&key), &mut groups);
    if let (Some(Node::Array(old)), Some(Node::Array(fresh))) =
        (baseline.members.get(POINTS), new.members.get_mut(POINTS))
        && rules.floats.rtol >= DEFAULT_RTOL
        && (old.element, &old.shape) == (fresh.element, &fresh.shape)
        && old.element.is_float()
    {
        let (old, noise) = (old.clone(), ROUNDING * bounds.size());
        *fresh = derived::derive(fresh, fresh.shape.clone(), move |fresh, region| {
            let (before, now) = (derived::read(&old, region)?, derived::read(fresh, region)?);
            let values =
                before.cast::<f64>().into_iter().flatten().zip(now.cast::<f64>().into_iter().flatten());
            let snapped = Vec::from_iter(
                values.map(|(before, now)| if (before - now).abs() <= noise { before } else { now }),
            );
            Ok(Block::from(snapped).converted(fresh.element).unwrap_or(now))
        });
    }
    groups
}
