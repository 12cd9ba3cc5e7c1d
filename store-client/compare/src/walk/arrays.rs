//! The values of two arrays of one shape, tile by tile, on all threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;

use super::judges::{Judges, Source};
use super::structure::shape_change;
use super::uncertain::Numbers;
use super::{Walk, maps, narrow, places, surface, trees};
use crate::align::{self, Standing};
use crate::judge::tile::Tile;
use crate::judge::{AxisKind, Judge, Quantity, Role, Setting};
use crate::outcome::Outcome;
use crate::rules::KeyRules;
use crate::select::Ask;
use crate::stats::{Counts, Course, NARROW, Profile};
use basemint_model::conventions::{has_origin, names_a_coordinate};
use basemint_model::{
    Array, Block, Counted, Decoder, Document, ElementType, Group, Key, Node, ReadError, Region, Tiling,
};

/// How many values are widened at once.
const STRIP: usize = 4096;
/// A scale needs no more. One that misses the largest values is only too small.
const SAMPLED_TILES: u64 = 64;

/// The baseline's and the new array of each part: one, or the real and the imaginary.
pub(super) struct ArrayPair<'a> {
    key: &'a Key,
    parts: Vec<([&'a Array; 2], [Decoder; 2])>,
    pub tiling: Tiling,
}

/// `parts` are one pair of arrays, or the real and the imaginary. `waiting` gets those that a `sigma` bears on.
pub(super) fn numbers(
    walk: &mut Walk,
    key: &Key,
    mut rules: Arc<KeyRules>,
    parts: &[[&Array; 2]],
    scopes: &[&Group],
    waiting: Option<&mut Option<Numbers>>,
) -> Result<Outcome, ReadError> {
    let (group, mut findings, mut grid) = (scopes.last().copied(), Vec::new(), Group::default());
    let mut arranged = Vec::from_iter(parts.iter().map(|sides| sides.map(Array::clone)));
    let own = rules
        .coordinate()
        .map(|name| align::arrays::own_timeline(key, name, parts[0]))
        .transpose()?
        .flatten();
    let shared = walk
        .timeline
        .clone()
        .filter(|timeline| timeline.key == *key || rules.coordinate() == Some(&timeline.name));
    if let Some(timeline) = own.as_ref().or(shared.as_deref()) {
        walk.met.note(Ask::Interpolate);
        findings.extend(timeline.other_range.clone().filter(|_| own.is_some() || timeline.key == *key));
        if timeline.key == *key {
            return Ok(Outcome::SAME.with(findings));
        }
        for sides in &mut arranged {
            align::arrays::resampled(sides.each_ref(), timeline)
                .into_iter()
                .for_each(|resampled| *sides = resampled);
        }
        if parts[0].iter().all(|side| Decoder::new(side).is_integer) {
            rules = rules.for_blended_integers().into();
        }
        grid.members.insert(timeline.name.clone(), Node::Array(align::arrays::points(timeline)));
    }
    if arranged[0][0].shape != arranged[0][1].shape {
        return Ok(shape_change(key, parts[0]).into());
    }
    let axis = axis_kind(key, parts[0][0], group);
    let standing = Standing::of(&rules, parts[0][0].shape.len() == 1 && names_a_coordinate(key.name()));
    if let Some(vectors) =
        rules.free_sign().filter(|_| axis == AxisKind::Unknown || rules.align.free_sign.by_key().is_some())
        && align::arrays::flip(&mut arranged, vectors, standing).map_err(|error| error.in_key(key))?
    {
        walk.met.note(Ask::FreeSign);
    }
    let parts = Vec::from_iter(arranged.iter().map(<[Array; 2]>::each_ref));
    let pair = ArrayPair::new(key, &parts);
    let on_mesh = walk.on_mesh.remove(key);
    let role = Role::of(walk.rules.sigma_of(key, &rules), walk.rules.may_hold_errors(key));
    if let Some((waiting, role @ (Role::Values | Role::Errors))) =
        waiting.zip(role).filter(|_| !pair.is_complex())
    {
        *waiting = Some(Numbers::Arrays(role, arranged[0].clone().into()));
        if role == Role::Values {
            return Ok(Outcome::SAME.with(findings));
        }
    }
    let spacing = on_mesh
        .as_ref()
        .map_or_else(|| super::on_mesh::spacing_of_grid(key, parts[0][0]), |own| Ok(own.spacing))?;
    let judge = pair.judge(rules, axis, group, spacing)?;
    if walk.watches(key) && !pair.is_complex() {
        let drawn =
            on_mesh.map(|on_mesh| surface::figure(parts[0], &judge, &on_mesh, scopes)).transpose()?.flatten();
        let figure = drawn.map_or_else(
            || maps::figure(parts[0], &judge, &[&[&grid], scopes].concat()),
            |figure| Ok(Some(figure)),
        )?;
        walk.plot(key, figure);
    }
    let setting = Setting {
        place: &|position| parts[0][0].index_text(position),
        coordinates: &|position| places::in_array(key, parts[0][0], &[&[&grid], scopes].concat(), position),
        ..Setting::plain(walk.rules.name)
    };
    Ok(judge.finish(key, &setting).with(findings))
}

fn axis_kind(key: &Key, array: &Array, group: Option<&Group>) -> AxisKind {
    let counts_from_origin = |array: &Array| array.units.as_deref().is_some_and(has_origin);
    // CF gives the edges of a time's cells no units of their own.
    let is_bounded = |time: &Array| {
        let mut named =
            ["bounds", "climatology"].into_iter().filter_map(|name| time.attributes.get(name)?.as_str());
        named.any(|name| name == key.name()) && counts_from_origin(time)
    };
    let coordinate = array.dimensions.first().and_then(|name| group?.members.get(name));
    match &array.dimensions[..] {
        _ if counts_from_origin(array)
            || matches!(coordinate, Some(Node::Array(time)) if is_bounded(time)) =>
        {
            AxisKind::Origin
        }
        [only] if only == key.name() => AxisKind::Coordinate,
        _ => AxisKind::of_name(key),
    }
}

/// Whether strings beside it name its rows.
fn is_labelled(array: &Array, group: &Group) -> bool {
    let first_axis = |array: &Array| (array.shape.first().copied(), array.dimensions.first().cloned());
    let names_rows = |other: &Array| {
        other.element == ElementType::Text && other.shape.len() == 1 && first_axis(other) == first_axis(array)
    };
    group.members.values().any(|member| matches!(member, Node::Array(other) if names_rows(other)))
}

/// Strings and ragged elements. The keys within those get outcomes of their own.
pub(super) fn values(walk: &mut Walk, key: &Key, sides: [&Array; 2]) -> Result<Outcome, ReadError> {
    let (pair, mut blocks) = (ArrayPair::new(key, &[sides]), <[Block; 2]>::default());
    let quantity = Quantity { is_lone: true, axis: AxisKind::Settled, ..Quantity::default() };
    let mut judges = Judges::new(Source::new(walk, quantity), false);
    let slot = judges.of_key(key.clone());
    for tile in 0..pair.tiling.count() {
        let region = pair.read(0, tile, &mut blocks)?;
        let [Block::Values(baseline), Block::Values(new)] = &blocks else {
            return Err(ReadError::truncated());
        };
        for (offset, (old, fresh)) in (0..).zip(baseline.iter().zip(new)) {
            if old == fresh && old.as_str().is_some() {
                judges.slots[slot].total += 1;
                continue;
            }
            let (documents, position) =
                ([old, fresh].map(Document::from), region.position(offset, &sides[0].shape));
            let origin = || format!("{}{}", key.shown(), sides[0].index_text(position));
            trees::pair(&mut judges, slot, documents.each_ref().map(Document::root), position, &origin);
        }
    }
    judges.slots.all.iter_mut().for_each(|(_, judge)| judge.close(None));
    let (_, own) = judges.slots.all.remove(slot);
    trees::record(walk, judges.slots);
    Ok(own.finish(key, &Setting::plain(walk.rules.name)))
}

impl<'a> ArrayPair<'a> {
    pub fn new(key: &'a Key, parts: &[[&'a Array; 2]]) -> Self {
        let tiling = Tiling::new(&parts[0][0].shape, parts.as_flattened());
        Self { key, parts: parts.iter().map(|&sides| (sides, Decoder::pair(sides))).collect(), tiling }
    }

    fn baseline(&self) -> &Array {
        self.parts[0].0[0]
    }

    fn is_complex(&self) -> bool {
        self.parts.len() > 1 || self.parts[0].0.iter().all(|side| side.is_complex)
    }

    /// It may be a table, whose columns are quantities of their own.
    fn is_narrow(&self) -> bool {
        matches!(self.baseline().shape[..], [rows, columns] if rows > 1 && (2..=NARROW as u64).contains(&columns))
            && !self.is_complex()
    }

    pub fn read(&self, part: usize, tile: u64, blocks: &mut [Block; 2]) -> Result<Region, ReadError> {
        let region = self.tiling.region(tile);
        let mut read = |side: usize| {
            self.parts[part].0[side]
                .read(&region, &mut blocks[side])
                .map_err(|error| error.in_key(self.key).in_side(side))
        };
        // Threads that share one large chunk on each side then decompress both at once.
        let early = (tile % 2 == 1).then(|| read(1));
        read(0)?;
        early.unwrap_or_else(|| read(1))?;
        Ok(region)
    }

    /// A mesh's coordinates come with their largest, and their mean spacing.
    fn judge(
        &self,
        rules: Arc<KeyRules>,
        axis: AxisKind,
        group: Option<&Group>,
        spacing: Option<[f64; 2]>,
    ) -> Result<Judge, ReadError> {
        let is_float32 = self.parts[0].0.iter().any(|side| side.element == ElementType::F32);
        let (counted, is_unordered) = (self.parts[0].1[0].counted, true);
        let mut blank = Judge::new(
            rules,
            Quantity { is_float32, counted, is_unordered, axis: AxisKind::Settled, ..Quantity::default() },
        );
        blank.limits.axis = match spacing {
            Some([largest, step]) => {
                let mut course = Course::default();
                [largest - step, largest].into_iter().for_each(|value| course.add(value));
                Quantity { axis: AxisKind::Coordinate, ..blank.quantity }.axis_limit(&blank.rules, &course)
            }
            None => self.axis_limit(&blank, axis)?,
        };
        if blank.rules.floats.range_rtol > 0.0 {
            let Course { low, high, .. } = self.range(u64::MAX)?;
            blank.limits.extent.range = (high - low).max(0.0);
        }
        let (mut judge, failed) = self.sweep(&blank, self.tiling.count(), |nth| nth)?;
        let is_labelled =
            judge.differing() > 0 && group.is_some_and(|group| is_labelled(self.baseline(), group));
        let profile = (judge.may_be_excused() && !is_labelled).then(|| self.profile(u64::MAX)).transpose()?;
        if let Some(again) = judge.settle(profile.as_ref()) {
            judge.revise(self.sweep(&again, failed.len() as u64, |nth| failed[nth as usize])?.0);
        }
        if self.is_narrow() && judge.differing() == 0 {
            judge = narrow::first_column(self.parts[0].0, &judge)?.unwrap_or(judge);
        }
        judge.close(None);
        judge.quantity.is_labelled = is_labelled;
        let is_axis = matches!(axis, AxisKind::Time | AxisKind::Coordinate | AxisKind::Origin);
        match spacing {
            Some([largest, step]) if step > 0.0 && step < 1e-4 * largest => judge.measure_in_steps(step),
            None if is_axis && judge.differing() > 0 => judge.run_along(self.range(u64::MAX)?),
            None if judge.differing() > 0 && !self.is_narrow() => {
                judge.doubt_offset(self.range(SAMPLED_TILES)?)
            }
            _ => {}
        }
        self.measure(&mut judge, profile)?;
        Ok(judge)
    }

    /// Finds how large the failures are.
    fn measure(&self, judge: &mut Judge, known: Option<Profile>) -> Result<(), ReadError> {
        let wants_profile = judge.wants_profile();
        if self.is_narrow() && judge.differing() > 0 {
            judge.measure(None);
            let (size, doubt) = narrow::change(self.parts[0].0)?;
            judge.limit_size(if wants_profile { size } else { f64::INFINITY }, doubt);
        } else if !wants_profile {
            judge.measure(None);
        } else {
            judge.measure(Some(&known.map_or_else(|| self.profile(SAMPLED_TILES), Ok)?));
        }
        Ok(())
    }

    /// Reads the baseline for as long as it may be an axis.
    fn axis_limit(&self, judge: &Judge, axis: AxisKind) -> Result<f64, ReadError> {
        let (array, mut course) = (self.baseline(), Course::default());
        let needs_order = !matches!(axis, AxisKind::Time | AxisKind::Origin)
            && (axis != AxisKind::TimeIfLarge || array.shape.len() > 1);
        let is_series = array.shape.iter().filter(|side| **side > 1).count() == 1;
        if self.is_complex()
            || (needs_order && !is_series)
            || (self.parts[0].1[0].is_integer && judge.rules.integers.rtol == 0.0)
        {
            return Ok(f64::INFINITY);
        }
        let mut block = Block::default();
        for tile in 0..self.tiling.count() {
            self.each_strip(0, tile, &mut block, |values, counted| {
                values.iter().filter(|value| counted.includes(**value)).for_each(|value| course.add(*value))
            })?;
            if needs_order && course.turns_back() {
                break;
            }
        }
        Ok(Quantity { axis, ..judge.quantity }.axis_limit(&judge.rules, &course))
    }

    /// Visits the baseline's values in one tile, with what tells those that say something of their size.
    fn each_strip(
        &self,
        part: usize,
        tile: u64,
        block: &mut Block,
        mut visit: impl FnMut(&[f64], &Counted),
    ) -> Result<(), ReadError> {
        let ([array, _], [decoder, _]) = &self.parts[part];
        array.read(&self.tiling.region(tile), block).map_err(|error| error.in_key(self.key).in_baseline())?;
        for start in (0..block.len()).step_by(STRIP) {
            visit(&decoder.widen(block, start..block.len().min(start + STRIP)), &decoder.counted);
        }
        Ok(())
    }

    /// The baseline's minimum and maximum, in the `most` tiles that lie evenly among all.
    fn range(&self, most: u64) -> Result<Course, ReadError> {
        let stride = self.tiling.count().div_ceil(most).max(1);
        let shares = self.on_workers(
            self.tiling.count().div_ceil(stride),
            <(Course, Block)>::default,
            |(course, block), nth| {
                (0..self.parts.len()).try_for_each(|part| {
                    self.each_strip(part, nth * stride, block, |values, counted| {
                        values
                            .iter()
                            .filter(|value| counted.includes(**value))
                            .for_each(|&value| course.widen([value; 2]))
                    })
                })
            },
        )?;
        let mut all = Course::default();
        shares.iter().for_each(|(course, _)| all.append(course));
        Ok(all)
    }

    /// Of the `most` tiles that lie evenly among all.
    fn profile(&self, most: u64) -> Result<Profile, ReadError> {
        let stride = self.tiling.count().div_ceil(most).max(1);
        let shares = self.on_workers(
            self.tiling.count().div_ceil(stride),
            <(Counts, Block)>::default,
            |(counts, block), nth| {
                let tile = nth * stride;
                (0..self.parts.len()).try_for_each(|part| {
                    self.each_strip(part, tile, block, |values, counted| counts.add(values, counted))
                })
            },
        )?;
        let mut profile = Profile::default();
        shares.iter().for_each(|(counts, _)| profile.add_counts(counts));
        if self.is_narrow() {
            profile.faintest_column = narrow::sizes(self.baseline())?.faintest();
        }
        Ok(profile)
    }

    /// Judges `count` tiles, and lists those in which a value failed.
    fn sweep(
        &self,
        blank: &Judge,
        count: u64,
        tile_at: impl Fn(u64) -> u64 + Sync,
    ) -> Result<(Judge, Vec<u64>), ReadError> {
        let start = || (blank.restarted(), Vec::new(), <[[Block; 2]; 2]>::default());
        let shares = self.on_workers(count, start, |(judge, failed, blocks), nth| {
            let (differing, region) = (judge.differing(), self.read(0, tile_at(nth), &mut blocks[0])?);
            let position = &|offset: usize| region.position(offset as u64, &self.baseline().shape);
            let tile = |part: usize, blocks| Tile { decoders: &self.parts[part].1, blocks, position };
            let [first, second] = blocks;
            match self.parts.len() {
                1 if self.is_complex() => tile(0, first).judge_complex(judge, None),
                1 => tile(0, first).judge(judge),
                _ => {
                    self.read(1, tile_at(nth), second)?;
                    tile(0, first).judge_complex(judge, Some(&tile(1, second)));
                }
            }
            failed.extend((judge.differing() > differing).then(|| tile_at(nth)));
            Ok(())
        })?;
        let (mut judge, mut failed) = (blank.restarted(), Vec::new());
        for (share, tiles, _) in shares {
            judge.append(share);
            failed.extend(tiles);
        }
        Ok((judge, failed))
    }

    /// Shares out the numbers below `count`, and gives each thread's state.
    fn on_workers<S: Send>(
        &self,
        count: u64,
        start: impl Fn() -> S + Sync,
        work: impl Fn(&mut S, u64) -> Result<(), ReadError> + Sync,
    ) -> Result<Vec<S>, ReadError> {
        let next = AtomicU64::new(0);
        let worker = |_| {
            let mut state = start();
            while let Some(nth) = Some(next.fetch_add(1, Relaxed)).filter(|nth| *nth < count) {
                work(&mut state, nth).inspect_err(|_| next.store(count, Relaxed))?;
            }
            Ok(state)
        };
        (0..self.tiling.workers()).into_par_iter().map(worker).collect()
    }
}
