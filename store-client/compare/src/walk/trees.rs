//! Trees of lists and objects. All the values that share a key, through any lists, have one outcome.

use std::fmt::Write;

use super::Walk;
use super::judges::{self, Judges, Source};
use crate::align::{Paired, by_name};
use crate::evidence::{Axis, Figure, Trace};
use crate::judge::{Judge, Limits, Quantity};
use crate::outcome::{Aspect, Difference, Finding, Outcome};
use crate::rules::FileRules;
use crate::stats::{Course, NARROW, Profile};
use basemint_model::{Cell, Key, ReadError, Slots, Tree};

#[derive(Clone, Copy)]
enum Step<'t> {
    Origin(&'t dyn Fn() -> String),
    Member(&'t str),
    Index(u64),
}

/// The way to the current value.
#[derive(Clone, Copy)]
struct Trail<'t> {
    step: Step<'t>,
    before: Option<&'t Trail<'t>>,
    /// Of the row, or the item of the outermost list, that the value lies in.
    rank: u64,
}

impl<'t> Trail<'t> {
    fn then(&'t self, step: Step<'t>) -> Self {
        Self { step, before: Some(self), rank: self.rank }
    }

    /// Such as `series[3].flux`.
    fn spell(&self) -> String {
        let mut place = self.before.map(Self::spell).unwrap_or_default();
        let _ = match self.step {
            Step::Origin(origin) => write!(place, "{}", origin()),
            Step::Member(name) if place.is_empty() => write!(place, "{name}"),
            Step::Member(name) => write!(place, ".{name}"),
            Step::Index(index) => write!(place, "[{index}]"),
        };
        place
    }
}

/// Compares two documents, or two parts of them that no list holds.
pub(super) fn compare(walk: &mut Walk, key: &Key, trees: [Tree; 2], own_rtol: Option<f64>) {
    // Such a member is the only one with its key, and so needs no judge that outlasts it.
    if trees.iter().all(|tree| tree.is_object()) && complex(key, trees).is_none() {
        for (name, paired) in by_name(trees[0].members(), trees[1].members()) {
            match paired {
                Paired::Both(members) => compare(walk, &key.member(&name), members, own_rtol),
                Paired::One(member, difference) => one_sided(walk, &key.member(&name), member, difference),
            }
        }
        return;
    }
    let mut source =
        Source::new(walk.rules, Quantity { is_lone: true, rounding: walk.rounding, ..Quantity::default() });
    source.own_rtol = own_rtol;
    let pass = |judges: &mut Judges| {
        let slot = judges.of_key(key.clone());
        pair(judges, slot, trees, 0, &|| key.shown().into());
        Ok(())
    };
    let conclude = |walk: &mut Walk| -> Result<(), ReadError> {
        let mut first = Judges::new(source, false);
        pass(&mut first)?;
        let gather = |gatherer: &mut crate::stats::Gatherer<Profile>| {
            gatherer.document(key, trees[0]);
            Ok(())
        };
        judges::settle(source, &mut first.slots, gather, pass)?;
        if first.slots.all.iter().any(|(key, _)| walk.watches(key)) {
            for (key, curves) in judges::watch(walk, source, &first.slots, pass)? {
                walk.plot(&key, curves.series(&key, Axis::counting("index")).map(Figure::Series));
            }
        }
        record(walk, first.slots);
        Ok(())
    };
    conclude(walk).unwrap_or_else(|cause| walk.ledger.record(key, Outcome::NotCompared(cause)));
}

/// A key that only leads to others has no outcome of its own.
pub(super) fn record(walk: &mut Walk, judges: Slots<Judge>) {
    for (key, judge) in judges.all.into_iter().filter(|(_, judge)| judge.has_outcome()) {
        let outcome = judge.finish(walk.rules.name, &key, &|_| String::new());
        walk.ledger.record(&key, outcome);
    }
}

pub(super) fn one_sided(walk: &mut Walk, key: &Key, tree: Tree, difference: Difference) {
    if is_ignored(walk.rules, key, tree) {
        walk.ledger.record(key, Outcome::Ignored);
    } else {
        walk.ledger.record_one_sided(key, difference);
    }
}

/// With all that it holds.
pub(super) fn is_ignored(rules: &FileRules, key: &Key, tree: Tree) -> bool {
    rules.ignores(key)
        && match tree.is_object() {
            true => {
                tree.members().into_iter().all(|(name, member)| is_ignored(rules, &key.member(&name), member))
            }
            false => tree.items().all(|item| item.is_scalar() || is_ignored(rules, key, item)),
        }
}

/// Judges two trees under the key of `slot`. `origin` words their place.
pub(super) fn pair(
    judges: &mut Judges,
    slot: usize,
    trees: [Tree; 2],
    rank: u64,
    origin: &dyn Fn() -> String,
) {
    values(judges, slot, trees, &Trail { step: Step::Origin(origin), before: None, rank });
}

fn values(judges: &mut Judges, slot: usize, trees: [Tree; 2], trail: &Trail) {
    let [old, fresh] = trees;
    if let Some(parts) = complex(&judges.slots.all[slot].0, trees) {
        judges.slots[slot].complex(parts, || (trail.rank, trail.spell()));
    } else if old.is_object() && fresh.is_object() {
        for (name, paired) in by_name(old.members(), fresh.members()) {
            let (child, trail) = (judges.of_member(slot, &name), trail.then(Step::Member(&name)));
            match paired {
                Paired::Both(members) => values(judges, child, members, &trail),
                Paired::One(..) if judges.slots[child].rules.is_optional() => judges.slots[child].leave_out(),
                Paired::One(member, difference) => {
                    unpaired(judges, child, &[member], || Finding::structural(&trail.spell(), difference))
                }
            }
        }
    } else if old.is_list() && fresh.is_list() {
        list(judges, slot, trees, trail);
    } else if old.is_scalar() && fresh.is_scalar() {
        let ((key, judge), cells) = (&mut judges.slots.all[slot], trees.map(Tree::cell));
        let verdict = judge.cells(cells, || {
            (trail.rank, Some(trail.spell()).filter(|place| place != key.shown()).unwrap_or_default())
        });
        if let Some(pair) = judges.curves.is_some().then(|| judges.slots[slot].evidence(cells, verdict)) {
            judges.curves(slot).into_iter().for_each(|curves| curves.loose.push(None, pair));
        }
    } else {
        unpaired(judges, slot, &trees, || {
            Finding::change(&trail.spell(), Aspect::Type, old.kind(), fresh.kind())
        });
    }
}

fn unpaired(judges: &mut Judges, slot: usize, trees: &[Tree], finding: impl FnOnce() -> Finding) {
    let (key, judge) = &mut judges.slots.all[slot];
    if trees.iter().all(|tree| is_ignored(judges.source.rules, key, *tree)) {
        judge.leave_out()
    } else {
        judge.structure(finding)
    }
}

/// The numbers of a list, or of lists of lists, are a quantity of their own, and are settled on the spot.
fn list(judges: &mut Judges, slot: usize, lists: [Tree; 2], trail: &Trail) {
    let mut own = judges.slots[slot].restarted();
    (own.quantity.is_lone, own.limits) = (false, Limits::default());
    each_item(lists, trail, &mut |items, trail| match items {
        Ok(items) if items.iter().all(|item| item.is_scalar()) => {
            own.cells(items.map(Tree::cell), || (trail.rank, trail.spell()));
        }
        Ok(items) => values(judges, slot, items, trail),
        Err(lists) => unpaired(judges, slot, &lists, || {
            let [from, to] = lists.map(|list| format!("[{}]", list.items().count()));
            Finding::change(&trail.spell(), Aspect::Shape, from, to)
        }),
    });
    let profile = (own.may_be_excused() || own.is_faint()).then(|| Profile::of_list(lists[0]));
    let again = |judge: &mut Judge, mut trace: Option<&mut Trace>| {
        each_item(lists, trail, &mut |items, trail| {
            if let Some(cells) = items
                .ok()
                .filter(|items| items.iter().all(|item| item.is_scalar()))
                .map(|items| items.map(Tree::cell))
            {
                let verdict = judge.cells(cells, || (trail.rank, trail.spell()));
                trace.iter_mut().for_each(|trace| trace.push(None, judge.evidence(cells, verdict)));
            }
        });
    };
    if let Some(mut second) = own.settle(profile.as_ref()) {
        again(&mut second, None);
        own.revise(second);
    }
    if own.differing() == 0
        && let Some(axis) = first_column(lists, &own, trail)
    {
        own = axis;
    }
    own.close(profile.as_ref());
    if let Some(curves) = judges.curves(slot) {
        curves.add_list(|trace| again(&mut own.restarted(), Some(trace)), || trail.spell());
    }
    judges.slots[slot].absorb(own);
}

/// As for [a narrow array](super::narrow::first_column).
fn first_column(lists: [Tree; 2], passed: &Judge, trail: &Trail) -> Option<Judge> {
    let is_narrow = |row: &Tree| row.is_list() && (2..=NARROW).contains(&row.items().count());
    lists[0].items().next().filter(is_narrow)?;
    let column = |side: usize| {
        lists[side]
            .items()
            .map(|row| row.items().next().filter(|item| item.is_scalar()).map_or(Cell::Empty, Tree::cell))
    };
    let mut course = Course::default();
    for number in column(0).filter_map(Cell::number) {
        course.add(number.to_f64());
        if course.turns_back() {
            return None;
        }
    }
    let mut judge = passed.for_axis(&course)?;
    for (index, cells) in column(0).zip(column(1)).enumerate() {
        judge.cells(cells.into(), || (trail.rank, format!("{}[{index}][0]", trail.spell())));
    }
    (judge.differing() > 0).then_some(judge)
}

/// h5py writes a complex attribute as the members `r` and `i`.
fn complex(key: &Key, trees: [Tree; 2]) -> Option<[[f64; 2]; 2]> {
    let parts = |tree: Tree| match &tree.members()[..] {
        [(i, imaginary), (r, real)] if (&**r, &**i) == ("r", "i") => {
            Some([real.cell().number()?.to_f64(), imaginary.cell().number()?.to_f64()])
        }
        _ => None,
    };
    trees
        .iter()
        .all(|tree| key.is_attribute() && tree.is_object())
        .then(|| Some([parts(trees[0])?, parts(trees[1])?]))?
}

/// Two items of nested lists, or as an error two lists of other lengths.
type Items<'d> = Result<[Tree<'d>; 2], [Tree<'d>; 2]>;

fn each_item<'d>(lists: [Tree<'d>; 2], trail: &Trail, visit: &mut dyn FnMut(Items<'d>, &Trail)) {
    if lists[0].items().count() != lists[1].items().count() {
        return visit(Err(lists), trail);
    }
    for (index, (old, fresh)) in (0..).zip(lists[0].items().zip(lists[1].items())) {
        let trail = trail.then(Step::Index(index));
        if old.is_list() && fresh.is_list() {
            each_item([old, fresh], &trail, visit)
        } else {
            visit(Ok([old, fresh]), &trail)
        }
    }
}
