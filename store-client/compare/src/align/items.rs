//! Pairs the items of two lists in a document: by their keys, in any order, or along a coordinate.

use std::collections::BTreeMap;

use super::sketch::{Purpose, Sketches};
use super::{Paired, Timeline, by_name, unpaired};
use crate::outcome::Finding;
use crate::rules::{FileRules, KeyRules};
use crate::select::Ask;
use basemint_model::derived::Stencil;
use basemint_model::json::{Value, float_text};
use basemint_model::{Key, Line, ReadError, Tree, list_text, object_text};

/// Two lists whose items now pair by position.
pub(crate) struct Arranged {
    pub lists: [Vec<u8>; 2],
    /// What each pair is called: its index in the baseline, or its coordinate.
    pub marks: Vec<String>,
    pub findings: Vec<Finding>,
    pub by: Ask,
}

/// What lies around a list.
#[derive(Clone, Copy, Default)]
pub(crate) struct Around<'a> {
    /// The rules of the nearest list, or of the rows, that it is a part of.
    pub list: Option<&'a KeyRules>,
    /// A coordinate that stands beside it.
    pub timeline: Option<&'a Timeline>,
    /// The orders that it shares with the lists beside it.
    pub orders: &'a [Order],
}

/// How the items of all sibling lists of these lengths pair.
pub(crate) type Order = ([usize; 2], Vec<[usize; 2]>);

/// None if they pair as they are. A rule that reorders a list leaves the lists within it alone.
pub(crate) fn arrange(
    key: &Key,
    lists: [Tree; 2],
    rules: &FileRules,
    own: &KeyRules,
    around: Around,
) -> Result<Option<Arranged>, ReadError> {
    let timeline =
        around.timeline.filter(|timeline| timeline.key == *key || own.coordinate() == Some(&timeline.name));
    let takes_any_order =
        own.takes_any_order() && around.list.is_none_or(|outer| !outer.align.order.is_same(&own.align.order));
    if key.is_attribute()
        || !(takes_any_order
            || timeline.is_some()
            || own.coordinate().is_some()
            || !own.key_columns().is_empty())
    {
        return Ok(None);
    }
    let items = lists.map(|list| Vec::from_iter(list.items()));
    if let Some(timeline) = timeline.filter(|timeline| timeline.lengths == items.each_ref().map(Vec::len)) {
        return Ok(Some(along(timeline, &items, timeline.key == *key, false)));
    }
    if let Some(name) = own.coordinate()
        && let [Some(old), Some(fresh)] = items
            .each_ref()
            .map(|items| items.iter().map(|item| coordinate(*item, name)).collect::<Option<Vec<_>>>())
        && !old.is_empty()
    {
        return Ok(Some(along(&Timeline::new(key.member(name), name, [old, fresh])?, &items, false, true)));
    }
    let by_keys = by_keys(key, &items, rules, own);
    let is_named = own.align.key_columns.origin().is_some_and(|origin| origin.names_key)
        && around.list.is_none_or(|outer| !outer.align.key_columns.is_same(&own.align.key_columns));
    if by_keys.is_none() && is_named && !own.key_columns().is_empty() {
        let names = own.key_columns().join("`, `");
        return Err(ReadError::new(format!(
            "`key_columns` cannot apply, as not every item of this list has `{names}`; name members that all have, or give its rule another `key`"
        )));
    }
    let shared = around.orders.iter().find(|(lengths, _)| *lengths == items.each_ref().map(Vec::len));
    let own_order = || shared.map_or_else(|| in_any_order(key, &items, rules), |(_, ranks)| ranks.clone());
    let ranks = by_keys.or_else(|| takes_any_order.then(own_order));
    Ok(ranks.map(|ranks| reordered(key, &items, &ranks)))
}

fn member<'t>(item: Tree<'t>, name: &str) -> Option<Tree<'t>> {
    if item.is_list() {
        return item.items().nth(Key::column_index(name)?);
    }
    item.members().into_iter().find(|(own, _)| own == name).map(|(_, member)| member)
}

pub(super) fn coordinate(item: Tree, name: &str) -> Option<f64> {
    Some(member(item, name)?.cell().number()?.to_f64())
}

/// None unless every item has its keys. Those that share them pair in order.
pub(super) fn by_keys(
    key: &Key,
    items: &[Vec<Tree>; 2],
    rules: &FileRules,
    own: &KeyRules,
) -> Option<Vec<[usize; 2]>> {
    let (names, mut sketches) =
        (Some(own.key_columns()).filter(|names| !names.is_empty())?, Sketches::new(rules, Purpose::Keys));
    let slots = Vec::from_iter(names.iter().map(|name| sketches.slot(key.member(name), false)));
    for (side, items) in items.iter().enumerate() {
        sketches.side = side;
        for (rank, item) in items.iter().enumerate() {
            for (name, &slot) in names.iter().zip(&slots) {
                sketches.cell(slot, member(*item, name)?.cell());
            }
            sketches.end_row(rank);
        }
    }
    Some(sketches.pairs())
}

pub(super) fn in_any_order(key: &Key, items: &[Vec<Tree>; 2], rules: &FileRules) -> Vec<[usize; 2]> {
    let mut sketches = Sketches::new(rules, Purpose::Rows);
    let slot = sketches.slot(key.clone(), false);
    for (side, items) in items.iter().enumerate() {
        sketches.side = side;
        for (rank, item) in items.iter().enumerate() {
            sketches.cell(slot, item.cell());
            sketches.end_row(rank);
        }
    }
    sketches.pairs()
}

/// Lists of one length in one object are the columns of a table, whose rows stay together.
pub(crate) fn orders(key: &Key, objects: [Tree; 2], rules: &FileRules) -> Vec<Order> {
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for (name, paired) in
        rules.reorders.then(|| by_name(objects[0].members(), objects[1].members())).into_iter().flatten()
    {
        let key = key.member(&name);
        if let Paired::Both(lists) = paired
            && lists.iter().all(|list| list.is_list())
            && rules.of(&key).takes_any_order()
            && !rules.ignores(&key)
        {
            let items = lists.map(|list| Vec::from_iter(list.items()));
            tables.entry(items.each_ref().map(Vec::len)).or_default().push((key, items));
        }
    }
    type Column<'t> = (Key, [Vec<Tree<'t>>; 2]);
    let order = |(lengths, columns): ([usize; 2], Vec<Column>)| {
        let mut sketches = Sketches::new(rules, Purpose::Rows);
        let slots = Vec::from_iter(columns.iter().map(|(key, _)| sketches.slot(key.clone(), false)));
        for (side, rank) in (0..2).flat_map(|side| (0..lengths[side]).map(move |rank| (side, rank))) {
            sketches.side = side;
            columns
                .iter()
                .zip(&slots)
                .for_each(|((_, items), slot)| sketches.cell(*slot, items[side][rank].cell()));
            sketches.end_row(rank);
        }
        (lengths, sketches.pairs())
    };
    tables.into_iter().filter(|(_, columns)| columns.len() > 1).map(order).collect()
}

fn reordered(key: &Key, items: &[Vec<Tree>; 2], ranks: &[[usize; 2]]) -> Arranged {
    let mut counts = unpaired::RowCounts::default();
    for (side, ranks) in unpaired::ranks(ranks, items.each_ref().map(Vec::len)).into_iter().enumerate() {
        let describe = |rank: usize| {
            format!(
                "item {rank}, {}",
                Line::new(0, items[side][rank].value().to_string().as_bytes()).excerpt()
            )
        };
        ranks.into_iter().for_each(|rank| counts.add(side, rank as u64, || describe(rank)));
    }
    Arranged {
        lists: [0, 1].map(|side| list_text(ranks.iter().map(|ranks| items[side][ranks[side]].text()))),
        marks: ranks.iter().map(|ranks| ranks[0].to_string()).collect(),
        findings: counts
            .differences()
            .map(|difference| Finding::structural(key.shown(), difference))
            .collect(),
        by: Ask::Order,
    }
}

/// The items are the coordinate's own values, or hold them, or neither.
fn along(timeline: &Timeline, items: &[Vec<Tree>; 2], are_points: bool, hold_points: bool) -> Arranged {
    let list = |side: usize| {
        list_text(timeline.stencils[side].iter().zip(&*timeline.points).map(
            |(&stencil, &at)| match are_points {
                true => float_text(at).into(),
                false => blended(
                    [stencil.left, stencil.right()].map(|rank| items[side][rank]),
                    stencil,
                    hold_points.then_some((&timeline.name, at)),
                ),
            },
        ))
    };
    Arranged {
        lists: [0, 1].map(list),
        marks: timeline.points.iter().map(|at| format!("{}={}", timeline.name, float_text(*at))).collect(),
        findings: timeline.other_range.iter().filter(|_| are_points || hold_points).cloned().collect(),
        by: Ask::Interpolate,
    }
}

/// What lies between two items. `point` is the member that is the coordinate, and its value there.
pub(super) fn blended(trees: [Tree; 2], stencil: Stencil, point: Option<(&str, f64)>) -> Vec<u8> {
    let part = |is_point: bool, parts| {
        point
            .filter(|_| is_point)
            .map_or_else(|| blended(parts, stencil, None), |(_, at)| float_text(at).into())
    };
    let [left, right] = trees;
    if left.is_list() && right.is_list() && left.items().count() == right.items().count() {
        let column = point.and_then(|(name, _)| Key::column_index(name));
        return list_text(
            left.items()
                .zip(right.items())
                .enumerate()
                .map(|(nth, parts)| part(column == Some(nth), parts.into())),
        );
    }
    if left.is_object() && right.is_object() {
        let (own, others) = (stencil.nearer(trees).members(), stencil.nearer([right, left]).members());
        return object_text(own.iter().map(|(name, near)| {
            let far =
                others.binary_search_by(|(other, _)| other.cmp(name)).map_or(*near, |nth| others[nth].1);
            (
                name,
                part(
                    point.is_some_and(|(coordinate, _)| coordinate == name),
                    stencil.nearer([[*near, far], [far, *near]]),
                ),
            )
        }));
    }
    match left.cell().number().zip(right.cell().number()).filter(|_| left != right) {
        Some(numbers) => Value::from(stencil.between(numbers.into())).to_string().into(),
        None => stencil.nearer(trees).text().into(),
    }
}

/// The coordinate among the members of two objects, if the rules ask for one.
pub(crate) fn timeline(
    key: &Key,
    objects: [Tree; 2],
    rules: &FileRules,
) -> Result<Option<Timeline>, ReadError> {
    if !rules.interpolates || key.is_attribute() {
        return Ok(None);
    }
    let members = objects[0].members();
    let siblings = Vec::from_iter(members.iter().map(|(name, _)| (&**name, key.member(name))));
    let Some(name) = Timeline::asked_among(&siblings, rules) else { return Ok(None) };
    let points = |object| {
        member(object, name)
            .filter(|list| list.is_list())?
            .items()
            .map(|item| Some(item.cell().number()?.to_f64()))
            .collect::<Option<Vec<_>>>()
    };
    points(objects[0])
        .zip(points(objects[1]))
        .map(|sides| Timeline::new(key.member(name), name, sides.into()))
        .transpose()
}
