//! Pairs two meshes: points by their places, cells by their points, and points that share a place by their cells.
//!
//! A point has several partners where the other side's pieces each repeat it.
//!
//! A cell pairs by its kind, its points and its edges, whichever corner it starts with. Its mirror image
//! pairs too, so that its fields are compared, and is reported where [that counts](turning_counts).
//! Beyond quadratic lines, triangles, quadrilaterals and tetrahedra, a cell of higher order must list its
//! points alike. Points that nothing tells apart pair in their order, and a file that then differs is not
//! compared.

use std::sync::Arc;

use rayon::prelude::*;

use super::orientation::turning_counts;
use super::places::{Bounds, Site, mixed, places};
use basemint_model::mesh::Cells;

const NONE: u32 = u32::MAX;

pub(crate) struct Mesh {
    pub sites: Vec<Site>,
    pub piece_ends: Vec<u64>,
    /// Those that the other side has too, in one order.
    pub lists: Vec<Cells>,
}

/// Of points, or of one list's cells.
#[derive(Default)]
pub(crate) struct Pairs {
    /// Each side's index in each pair. None if they pair by position.
    pub order: Option<[Arc<[u32]>; 2]>,
    pub unpaired: [Vec<u32>; 2],
    /// The baseline's cells whose partners are their mirror images.
    pub inverted: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct Pairing {
    pub points: Pairs,
    pub lists: Vec<Pairs>,
    /// Each side's points that the other has several of, within one piece.
    pub parted: [Vec<u32>; 2],
    /// Some points or cells could not be told apart, and pair in their order.
    pub guessed_at: Option<Site>,
}

impl Pairing {
    fn misfits(&self) -> usize {
        self.lists
            .iter()
            .chain([&self.points])
            .flat_map(|pairs| &pairs.unpaired)
            .chain(&self.parted)
            .map(Vec::len)
            .sum()
    }
}

pub(crate) fn pair(meshes: [&Mesh; 2]) -> Pairing {
    let [old, fresh] = meshes;
    let by_position =
        || Pairing { lists: old.lists.iter().map(|_| Pairs::default()).collect(), ..Pairing::default() };
    let is_numbered_alike = old.sites.len() == fresh.sites.len() && old.lists == fresh.lists;
    let near = 1e-3 * Bounds::of(&old.sites).spacing(old.sites.len());
    let is_near = |(one, other): (&Site, &Site)| {
        (0..3).all(|axis| {
            (one[axis] - other[axis]).abs() <= near || one[axis].to_bits() == other[axis].to_bits()
        })
    };
    if is_numbered_alike && old.sites.iter().zip(&fresh.sites).all(is_near) {
        return by_position();
    }
    // The second grid keeps together the points that coincide but for more than rounding.
    let mut best = Linker::new(meshes, 1e-10).link();
    if best.misfits() > 0 {
        best = std::cmp::min_by_key(best, Linker::new(meshes, 3e-6).link(), Pairing::misfits);
    }
    // It has the same cells, and so has only moved.
    if is_numbered_alike && best.misfits() > 0 { by_position() } else { best }
}

struct Linker<'m> {
    meshes: [&'m Mesh; 2],
    places: [Vec<u32>; 2],
    /// Each point's first partner, and the pairs beyond those.
    partners: [Vec<u32>; 2],
    more: Vec<[u32; 2]>,
    /// For each list.
    inverted: Vec<Vec<u32>>,
    guessed_at: Option<Site>,
}

/// What tells points apart in one pass over the cells.
#[derive(Clone, Copy, PartialEq)]
enum By {
    Place,
    /// And by the partners that they have been given so far.
    Partner,
}

impl<'m> Linker<'m> {
    fn new(meshes: [&'m Mesh; 2], finest: f64) -> Self {
        let partners = meshes.map(|mesh| vec![NONE; mesh.sites.len()]);
        Self {
            meshes,
            places: places(meshes.map(|mesh| &mesh.sites[..]), finest),
            partners,
            more: Vec::new(),
            inverted: vec![Vec::new(); meshes[0].lists.len()],
            guessed_at: None,
        }
    }

    fn link(mut self) -> Pairing {
        let of_list = |list: usize| self.meshes.map(|mesh| Vec::from_iter(0..mesh.lists[list].len() as u32));
        let mut left = Vec::from_iter((0..self.meshes[0].lists.len()).map(of_list));
        let mut partners = Vec::from_iter(left.iter().map(|[old, _]| vec![NONE; old.len()]));
        for (by, may_guess) in [
            (By::Place, false),
            (By::Partner, false),
            (By::Partner, false),
            (By::Partner, true),
            (By::Place, true),
        ] {
            for (list, left) in
                left.iter_mut().enumerate().filter(|(_, left)| left.iter().all(|cells| !cells.is_empty()))
            {
                *left = self.cells(list, left, by, may_guess, &mut partners[list]);
            }
        }
        self.loose_points();
        let first = (0..)
            .zip(&self.partners[0])
            .filter(|(_, partner)| **partner != NONE)
            .map(|(point, partner)| [point, *partner]);
        let mut pairs = Vec::from_iter(first.chain(self.more.iter().copied()));
        if !self.more.is_empty() {
            pairs.par_sort_unstable();
            pairs.dedup();
        }
        let lonely = self.partners.each_ref().map(|partners| {
            (0..).zip(partners).filter(|(_, partner)| **partner == NONE).map(|(point, _)| point).collect()
        });
        let of_cells = |list: usize| {
            let (partners, mut unpaired) = (&partners[list], std::mem::take(&mut left[list]));
            unpaired.iter_mut().for_each(|cells| cells.sort_unstable());
            let pairs = Pairs::of(
                &Vec::from_iter(
                    (0..)
                        .zip(partners.iter().copied())
                        .filter(|(_, partner)| *partner != NONE)
                        .map(<[u32; 2]>::from),
                ),
                unpaired,
            );
            let inverted = &self.inverted[list];
            let counts =
                !inverted.is_empty() && turning_counts([0, 1].map(|side| &self.meshes[side].lists[list]));
            Pairs { inverted: if counts { inverted.clone() } else { Vec::new() }, ..pairs }
        };
        Pairing {
            parted: [0, 1].map(|side| self.parted(&pairs, side)),
            points: Pairs::of(&pairs, lonely),
            lists: (0..partners.len()).map(of_cells).collect(),
            guessed_at: self.guessed_at,
        }
    }

    #[inline]
    fn label(&self, by: By, side: usize, point: u32) -> u64 {
        let in_baseline = if side == 0 || by == By::Place { point } else { self.partners[1][point as usize] };
        match self.partners[0]
            .get(in_baseline as usize)
            .filter(|partner| by == By::Partner && **partner != NONE)
        {
            Some(&partner) => 1 << 32 | u64::from(self.partners[1][partner as usize]),
            None => self.places[side][point as usize].into(),
        }
    }

    /// It does not depend on the corner that the cell starts with.
    fn key(&self, by: By, side: usize, cells: &Cells, cell: usize) -> u64 {
        let of = |point| mixed(self.label(by, side, point));
        let mut key =
            cells.corners(cell).map(of).fold(mixed(!u64::from(cells.kinds[cell])), u64::wrapping_add);
        cells.each_edge(cell, |from, to| key = key.wrapping_add(mixed(of(from).wrapping_add(of(to)))));
        key
    }

    /// Tells a cell from its mirror image, which has the same key.
    fn handedness(&self, by: By, side: usize, cells: &Cells, cell: usize) -> u64 {
        let mut sum = 0_u64;
        cells.each_turn(cell, |turn| {
            let key = turn.into_iter().fold(1, |key, point| mixed(mixed(key) ^ self.label(by, side, point)));
            sum = sum.wrapping_add(key);
        });
        sum
    }

    /// Pairs what it can of these cells of one list, and gives the rest.
    fn cells(
        &mut self,
        list: usize,
        left: &[Vec<u32>; 2],
        by: By,
        may_guess: bool,
        partners: &mut [u32],
    ) -> [Vec<u32>; 2] {
        let lists = self.meshes.map(|mesh| &mesh.lists[list]);
        let keyed = |side: usize| left[side].par_iter().map(move |&cell| (side, cell));
        let mut all: Vec<_> = keyed(0)
            .chain(keyed(1))
            .map(|(side, cell)| (self.key(by, side, lists[side], cell as usize), side as u32, cell))
            .collect();
        all.par_sort_unstable();
        let (mut rest, mut pairs) = (<[Vec<u32>; 2]>::default(), vec![NONE; lists[0].len()]);
        for alike in all.chunk_by(|one, next| one.0 == next.0) {
            let (old, fresh) = alike.split_at(alike.partition_point(|(_, side, _)| *side == 0));
            let count = if alike.len() == 2 || may_guess { old.len().min(fresh.len()) } else { 0 };
            old.iter().zip(fresh).take(count).for_each(|(old, fresh)| pairs[old.2 as usize] = fresh.2);
            old[count..]
                .iter()
                .chain(&fresh[count..])
                .for_each(|(_, side, cell)| rest[*side as usize].push(*cell));
            if count > 0 && alike.len() > 2 {
                self.guess(lists[0].corners(old[0].2 as usize).next());
            }
        }
        // In the baseline's order, which keeps half of the reading local.
        let mut corners = <[Vec<(u64, u32)>; 2]>::default();
        for pair in (0..).zip(pairs).filter(|(_, partner)| *partner != NONE).map(<[u32; 2]>::from) {
            for (side, corners) in corners.iter_mut().enumerate() {
                corners.clear();
                corners.extend(
                    lists[side]
                        .corners(pair[side] as usize)
                        .map(|point| (self.label(by, side, point), point)),
                );
            }
            let are_listed_alike = have_same_labels(&corners);
            corners.iter_mut().for_each(|corners| corners.sort_by_key(|(label, _)| *label));
            let doubt = corners[0]
                .windows(2)
                .chain(corners[1].windows(2))
                .any(|next| next[0].0 == next[1].0 && next[0].1 != next[1].1);
            if !have_same_labels(&corners) || (doubt && !may_guess) {
                (0..2).for_each(|side| rest[side].push(pair[side]));
                continue;
            }
            let handedness = |side: usize| self.handedness(by, side, lists[side], pair[side] as usize);
            if !are_listed_alike && handedness(0) != handedness(1) {
                self.inverted[list].push(pair[0]);
            }
            self.guess(corners[0].first().map(|corner| corner.1).filter(|_| doubt));
            corners[0].iter().zip(&corners[1]).for_each(|(old, fresh)| self.join([old.1, fresh.1]));
            partners[pair[0] as usize] = pair[1];
        }
        rest
    }

    fn guess(&mut self, point: Option<u32>) {
        self.guessed_at = self.guessed_at.or(point.map(|point| self.meshes[0].sites[point as usize]));
    }

    #[inline]
    fn join(&mut self, pair: [u32; 2]) {
        for side in 0..2 {
            match &mut self.partners[side][pair[side] as usize] {
                first @ &mut NONE => *first = pair[1 - side],
                first if *first != pair[1 - side] => self.more.push(pair),
                _ => {}
            }
        }
    }

    /// Pairs the points that no cell has, by their places alone.
    fn loose_points(&mut self) {
        let is_loose =
            |partners: &[Vec<u32>; 2], side: usize, point: u32| partners[side][point as usize] == NONE;
        let mut wanted = vec![false; self.places[0].len() + self.places[1].len()];
        let all =
            |side: usize| (0..).zip(&self.places[side]).map(move |(point, place)| (*place, side, point));
        all(0)
            .chain(all(1))
            .filter(|(_, side, point)| is_loose(&self.partners, *side, *point))
            .for_each(|(place, ..)| wanted[place as usize] = true);
        let mut points = Vec::from_iter(all(0).chain(all(1)).filter(|(place, ..)| wanted[*place as usize]));
        points.par_sort_unstable();
        for together in points.chunk_by(|one, next| one.0 == next.0) {
            let sides =
                <[_; 2]>::from(together.split_at(together.partition_point(|(_, side, _)| *side == 0)));
            let loose = sides.map(|side| {
                Vec::from_iter(
                    side.iter()
                        .filter(|(_, side, point)| is_loose(&self.partners, *side, *point))
                        .map(|(.., point)| *point),
                )
            });
            let (Some(old), Some(fresh)) = (sides[0].first(), sides[1].first()) else { continue };
            self.guess(Some(old.2).filter(|_| loose.iter().all(|points| points.len() > 1)));
            let nth_of = |side: usize, nth, first| {
                loose[side].get(nth).or(loose[side].first()).copied().unwrap_or(first)
            };
            (0..loose[0].len().max(loose[1].len()))
                .for_each(|nth| self.join([nth_of(0, nth, old.2), nth_of(1, nth, fresh.2)]));
        }
    }

    fn parted(&self, pairs: &[[u32; 2]], side: usize) -> Vec<u32> {
        let piece =
            |point: u32| self.meshes[1 - side].piece_ends.partition_point(|end| *end <= u64::from(point));
        let mut uses = Vec::from_iter(
            pairs.iter().filter(|_| !self.more.is_empty()).map(|pair| (pair[side], piece(pair[1 - side]))),
        );
        uses.par_sort_unstable();
        let mut points =
            Vec::from_iter(uses.windows(2).filter(|next| next[0] == next[1]).map(|next| next[0].0));
        points.dedup();
        points
    }
}

fn have_same_labels([old, fresh]: &[Vec<(u64, u32)>; 2]) -> bool {
    old.iter().map(|corner| corner.0).eq(fresh.iter().map(|corner| corner.0))
}

impl Pairs {
    fn of(pairs: &[[u32; 2]], unpaired: [Vec<u32>; 2]) -> Self {
        Self {
            order: Some([0, 1].map(|side| pairs.iter().map(|pair| pair[side]).collect())),
            unpaired,
            inverted: Vec::new(),
        }
    }
}
