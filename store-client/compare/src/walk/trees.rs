//! Trees of lists and objects. All the values that share a key, through any lists, have one outcome.

use super::judges::{self, Judges, Source, is_id};
use super::trail::{Step, Trail};
use super::uncertain::Numbers;
use super::{Walk, lists};
use crate::align::items::{self, Around};
use crate::align::{Paired, by_name};
use crate::evidence::{Axis, Figure};
use crate::judge::{Judge, Quantity, Setting};
use crate::outcome::{Aspect, Difference, Finding, Outcome};
use crate::rules::FileRules;
use crate::stats::Profile;
use basemint_model::{Key, ReadError, Slots, Tree};

/// Compares two documents, or two parts of them that no list holds.
pub(super) fn compare(walk: &mut Walk, key: &Key, trees: [Tree; 2], own_rtol: Option<f64>) {
    beside(walk, key, trees, own_rtol, Around::default());
}

fn beside(walk: &mut Walk, key: &Key, trees: [Tree; 2], own_rtol: Option<f64>, around: Around) {
    // Such a member is the only one with its key, and so needs no judge that outlasts it.
    if trees.iter().all(|tree| tree.is_object()) && complex(key, trees).is_none() {
        let own = items::timeline(key, trees, walk.rules).unwrap_or_else(|cause| {
            walk.ledger.record(key, Outcome::NotCompared(cause.in_key(key)));
            None
        });
        let orders = items::orders(key, trees, walk.rules);
        let around = Around { list: None, timeline: own.as_ref().or(around.timeline), orders: &orders };
        for (name, paired) in by_name(trees[0].members(), trees[1].members()) {
            match paired {
                Paired::Both(members) => beside(walk, &key.member(&name), members, own_rtol, around),
                Paired::One(member, difference) => one_sided(walk, &key.member(&name), member, difference),
            }
        }
        return;
    }
    let mut source =
        Source::new(walk, Quantity { is_lone: true, rounding: walk.rounding, ..Quantity::default() });
    source.own_rtol = own_rtol;
    let pass = |judges: &mut Judges| {
        let slot = judges.of_key(key.clone());
        let origin = Step::Origin { place: &|| key.shown().into(), is_row: false };
        values(judges, slot, trees, &Trail::new(origin, 0, around));
        Ok(())
    };
    let conclude = |walk: &mut Walk| -> Result<(), ReadError> {
        let signs = if trees[0].is_list() && !key.is_attribute() { source.learn_signs(pass)? } else { None };
        let source = source.with_signs(signs.as_ref());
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
    let setting = Setting::plain(walk.rules.name);
    for (key, mut judge) in judges.all.into_iter().filter(|(_, judge)| judge.has_outcome()) {
        let numbers = Numbers::of(&mut judge, None);
        let outcome = judge.finish(&key, &setting);
        walk.conclude(&key, outcome, numbers, true);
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

/// Judges the trees of two rows under the key of `slot`. `origin` words their place.
pub(super) fn pair(
    judges: &mut Judges,
    slot: usize,
    trees: [Tree; 2],
    rank: u64,
    origin: &dyn Fn() -> String,
) {
    let rules = judges.slots[slot].rules.clone();
    values(
        judges,
        slot,
        trees,
        &Trail::new(
            Step::Origin { place: origin, is_row: true },
            rank,
            Around { list: Some(&rules), ..Around::default() },
        ),
    );
}

fn values(judges: &mut Judges, slot: usize, trees: [Tree; 2], trail: &Trail) {
    let [old, fresh] = trees;
    if let Some(parts) = complex(&judges.slots.all[slot].0, trees) {
        judges.slots[slot].complex(parts, || (trail.rank, trail.spell()));
    } else if old.is_object() && fresh.is_object() {
        let (key, judge) = &mut judges.slots.all[slot];
        let timeline = items::timeline(key, trees, judges.source.rules).unwrap_or_else(|cause| {
            judge.refuse(cause.in_key(key));
            None
        });
        let orders = items::orders(key, trees, judges.source.rules);
        let trail = trail.within(Around {
            timeline: timeline.as_ref().or(trail.around.timeline),
            orders: &orders,
            ..trail.around
        });
        for (name, paired) in by_name(old.members(), fresh.members()) {
            let (child, trail) = (judges.of_member(slot, &name), trail.then(Step::Member(&name)));
            match paired {
                Paired::Both(members) => values(judges, child, members, &trail),
                Paired::One(..) if judges.slots[child].rules.is_optional() => judges.slots[child].leave_out(),
                Paired::One(_, Difference::Extra) if judges.slots[child].rules.allows_extra() => {
                    judges.slots[child].note_added()
                }
                Paired::One(member, difference) => {
                    unpaired(judges, child, &[member], || Finding::structural(&trail.spell(), difference))
                }
            }
        }
    } else if old.is_list() && fresh.is_list() {
        lists::compare(judges, slot, trees, trail, in_lists);
    } else if old.is_scalar() && fresh.is_scalar() {
        let ((key, judge), mut cells) = (&mut judges.slots.all[slot], trees.map(Tree::cell));
        if judges.source.flips(judge, cells, || trail.spot().filter(|_| !is_id(cells))) {
            cells[1] = cells[1].negated();
        }
        judge.readings.iter_mut().for_each(|readings| readings.note_holder(trail.holder()));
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

fn in_lists(judges: &mut Judges, slot: usize, items: lists::Items, trail: &Trail) {
    match items {
        Ok(items) => values(judges, slot, items, trail),
        Err(lists) => unpaired(judges, slot, &lists, || {
            let [from, to] = lists.map(|list| format!("[{}]", list.items().count()));
            Finding::change(&trail.spell(), Aspect::Shape, from, to)
        }),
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
