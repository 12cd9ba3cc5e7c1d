//! The points at which two series on different grids are compared: all those of either.
//!
//! Each side is interpolated linearly to the other's points, so a spike in either shows. The coordinate must
//! run one way, and a point that is given twice is a jump. Both must span the same range, but for one last
//! step that may overhang by 1% of it.

use std::sync::Arc;

use crate::outcome::{Aspect, Finding};
use crate::rules::FileRules;
use crate::select::Ask;
use basemint_model::derived::Stencil;
use basemint_model::json::float_text;
use basemint_model::{Key, ReadError};

/// An adaptive solver's last step overshoots its end. One step of up to this share of the range may lie
/// beyond the other side's, and is compared with where that side was heading.
const OVERSHOOT: f64 = 0.01;
/// Points this near, as a share of the range, are one.
const ROUNDING: f64 = 1e-12;

pub(crate) struct Timeline {
    /// The coordinate's.
    pub key: Key,
    pub name: String,
    /// The dimension that it runs along, if that has a name.
    pub dimension: Option<String>,
    /// How many points each side has of its own.
    pub lengths: [usize; 2],
    pub points: Arc<[f64]>,
    pub stencils: [Arc<[Stencil]>; 2],
    /// Where the sides span other ranges, only the part that they share has points.
    pub other_range: Option<Finding>,
}

impl Timeline {
    /// The coordinate that the rules give any of these siblings, if it is one of them.
    pub fn asked_among<'n>(siblings: &[(&'n str, Key)], rules: &FileRules) -> Option<&'n str> {
        siblings.iter().find_map(|(_, key)| {
            let rules = rules.of(key);
            let name = rules.coordinate()?;
            siblings.iter().map(|(sibling, _)| *sibling).find(|sibling| *sibling == name)
        })
    }

    pub fn new(key: Key, name: &str, mut sides: [Vec<f64>; 2]) -> Result<Self, ReadError> {
        let ends = |side: &Vec<f64>| side.first().copied().zip(side.last().copied());
        let ranges = sides.each_ref().map(|side| match ends(side) {
            Some((first, last)) => format!("{} .. {}", float_text(first), float_text(last)),
            None => "nothing".into(),
        });
        let falls = |side: &Vec<f64>| ends(side).is_some_and(|(first, last)| last < first);
        let (are_opposed, way) =
            (falls(&sides[0]) != falls(&sides[1]), if falls(&sides[0]) { -1.0 } else { 1.0 });
        for (nth, side) in sides.iter_mut().enumerate() {
            let own_way = if falls(side) { -1.0 } else { 1.0 };
            let turn = side.windows(2).find(|step| (step[1] - step[0]) * own_way < 0.0);
            let why = match (side.iter().any(|point| !point.is_finite()), turn) {
                (true, _) => format!("`{name}` is not a finite number in every row"),
                (_, Some(step)) => {
                    format!("`{name}` turns back, from {} to {}", float_text(step[0]), float_text(step[1]))
                }
                _ => {
                    side.iter_mut().for_each(|point| *point *= way);
                    continue;
                }
            };
            return Err(Ask::Interpolate.refusal(&why).in_side(nth));
        }
        let lengths = sides.each_ref().map(Vec::len);
        let (merged, is_whole) =
            if are_opposed || lengths.contains(&0) { (Vec::new(), lengths == [0; 2]) } else { merge(&sides) };
        let [from, to] = ranges;
        Ok(Self {
            other_range: (!is_whole).then(|| Finding::change(key.shown(), Aspect::Range, from, to)),
            key,
            name: name.into(),
            dimension: None,
            lengths,
            points: merged.iter().map(|(point, _)| point * way).collect(),
            stencils: [0, 1].map(|side| merged.iter().map(|(_, stencils)| stencils[side]).collect()),
        })
    }
}

/// Of two rising series. Also says whether each point of theirs could be given both values.
fn merge(sides: &[Vec<f64>; 2]) -> (Vec<(f64, [Stencil; 2])>, bool) {
    let span = sides.iter().map(|side| side[side.len() - 1] - side[0]).fold(f64::INFINITY, f64::min);
    let (mut merged, mut next, mut is_whole) = (Vec::new(), [0; 2], true);
    let own = |left| Stencil { left, weight: 0.0 };
    loop {
        let heads = [0, 1].map(|side| sides[side].get(next[side]).copied());
        let side = match heads {
            [None, None] => return (merged, is_whole),
            [Some(old), Some(fresh)] if (old - fresh).abs() <= ROUNDING * span => {
                merged.push((old, next.map(own)));
                next = next.map(|rank| rank + 1);
                continue;
            }
            [old, fresh] => usize::from(old.unwrap_or(f64::INFINITY) > fresh.unwrap_or(f64::INFINITY)),
        };
        let (point, other, after) = (sides[side][next[side]], &sides[1 - side], next[1 - side]);
        let beyond = (other[0] - point).max(point - other[other.len() - 1]);
        let is_last_step = next[side] == if after == 0 { 0 } else { sides[side].len() - 1 };
        let left = after.saturating_sub(1).min(other.len().saturating_sub(2));
        let width = other.get(left + 1).map_or(0.0, |right| right - other[left]);
        let theirs = match after.checked_sub(1) {
            // A point that is given twice, as at a jump.
            Some(last) if point - other[last] <= ROUNDING * span => Some(own(last)),
            _ if beyond > 0.0 && !(is_last_step && beyond <= OVERSHOOT * span) => None,
            _ if width == 0.0 => Some(own(after.saturating_sub(1))),
            _ => Some(Stencil { left, weight: (point - other[left]) / width }),
        };
        let mine = own(next[side]);
        is_whole &= theirs.is_some();
        merged.extend(theirs.map(|theirs| (point, if side == 0 { [mine, theirs] } else { [theirs, mine] })));
        next[side] += 1;
    }
}
