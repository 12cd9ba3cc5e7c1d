//! Two lists of a document.

use super::judges::{Judges, Source};
use super::trail::{Step, Trail};
use crate::align::items::{self, Around};
use crate::evidence::Trace;
use crate::judge::{Judge, Limits};
use crate::stats::{Course, NARROW, Profile};
use basemint_model::{Cell, Tree};

/// Two items of nested lists, or as an error two lists of other lengths.
pub(super) type Items<'d> = Result<[Tree<'d>; 2], [Tree<'d>; 2]>;

/// Takes the items that are not two plain values.
type Others = fn(&mut Judges, usize, Items, &Trail);

pub(super) fn compare(judges: &mut Judges, slot: usize, lists: [Tree; 2], trail: &Trail, others: Others) {
    let (key, judge) = &mut judges.slots.all[slot];
    let rules = judge.rules.clone();
    let within = trail.within(Around { list: Some(&rules), ..Around::default() });
    match items::arrange(key, lists, judges.source.rules, &rules, trail.around) {
        Ok(Some(arranged)) => {
            judges.source.met.note(arranged.by);
            if !judges.source.rules.ignores(key) {
                arranged.findings.into_iter().for_each(|finding| judge.structure(|| finding));
            }
            let lists = arranged.lists.each_ref().map(|text| Tree::of_valid(text));
            list(judges, slot, lists, &within.marked(&arranged.marks), others);
        }
        Err(cause) if !judges.source.rules.ignores(key) => judge.refuse(cause.in_key(key)),
        _ => list(judges, slot, lists, &within, others),
    }
}

fn signed<'t>(source: Source, judge: &Judge, items: [Tree<'t>; 2], trail: &Trail) -> [Cell<'t>; 2] {
    let [old, fresh] = items.map(Tree::cell);
    [old, if source.flips(judge, [old, fresh], || trail.spot()) { fresh.negated() } else { fresh }]
}

/// The numbers of a list, or of lists of lists, are a quantity of their own, and are settled on the spot.
fn list(judges: &mut Judges, slot: usize, lists: [Tree; 2], trail: &Trail, others: Others) {
    let (mut own, source) = (judges.slots[slot].restarted(), judges.source);
    (own.quantity.is_lone, own.limits) = (false, Limits::default());
    each_item(lists, trail, &mut |items, trail| match items {
        Ok(items) if items.iter().all(|item| item.is_scalar()) => {
            own.readings.iter_mut().for_each(|readings| readings.note_holder(trail.holder()));
            own.cells(signed(source, &own, items, trail), || (trail.rank, trail.spell()));
        }
        _ => others(judges, slot, items, trail),
    });
    let profile = (own.may_be_excused() || own.is_faint()).then(|| Profile::of_list(lists[0]));
    let again = |judge: &mut Judge, mut trace: Option<&mut Trace>| {
        each_item(lists, trail, &mut |items, trail| {
            if let Some(cells) = items
                .ok()
                .filter(|items| items.iter().all(|item| item.is_scalar()))
                .map(|items| signed(source, judge, items, trail))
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
        && own.rules.free_sign().is_none()
        && let Some(axis) = first_column(lists, &own, trail)
    {
        own = axis;
    }
    own.close(profile.as_ref());
    own.measure(profile.or_else(|| own.wants_profile().then(|| Profile::of_list(lists[0]))).as_ref());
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
