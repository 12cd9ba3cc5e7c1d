//! Brings values together with their standard errors, whatever holds them.

use std::collections::{HashMap, HashSet};

use super::Walk;
use crate::evidence::{Axis, Figure, Trace};
use crate::judge::sigma::{self, Bin, Judged};
use crate::judge::{Judge, Readings, Role};
use crate::outcome::Outcome;
use crate::rules::Sigma;
use basemint_model::conventions::same_units;
use basemint_model::{Array, Block, Decoder, Key, ReadError, SLASH_IN_NAME, Tiling};

/// Both sides of one key, paired.
pub(super) enum Numbers {
    /// With what their positions count.
    Held(Box<Readings>, Option<&'static str>),
    Arrays(Role, Box<[Array; 2]>),
}

pub(super) struct Waiting {
    pub key: Key,
    /// On all that its errors do not judge.
    pub outcome: Outcome,
    pub numbers: Numbers,
    pub is_data: bool,
}

impl Waiting {
    /// As many errors as values are not enough, if one object has only the value and another only the error.
    fn fits(&self, errors: &Self) -> bool {
        let holders = |one: &Self| match &one.numbers {
            Numbers::Held(readings, _) => readings.holders,
            Numbers::Arrays(..) => 0,
        };
        let ([own, theirs], depths) =
            ([self, errors].map(holders), [self, errors].map(|one| one.key.path().split('/').count()));
        self.numbers.fits(&errors.numbers)
            && (own == theirs || own == 0 || theirs == 0 || depths[0] != depths[1])
    }
}

impl Numbers {
    pub fn of(judge: &mut Judge, row: Option<&'static str>) -> Option<Self> {
        judge.readings.take().filter(|readings| !readings.pairs.is_empty()).map(|held| Self::Held(held, row))
    }

    fn role(&self) -> Role {
        match self {
            Self::Held(readings, _) => readings.role,
            Self::Arrays(role, _) => *role,
        }
    }

    fn fits(&self, errors: &Self) -> bool {
        match (self, errors) {
            (Self::Held(values, _), Self::Held(errors, _)) => values.pairs.len() == errors.pairs.len(),
            (Self::Arrays(_, values), Self::Arrays(_, errors)) => {
                let is_named = |array: &Array| array.dimensions.iter().any(|name| !name.is_empty());
                let [values, errors] = [&values[0], &errors[0]];
                values.shape == errors.shape
                    && (errors.units.is_none()
                        || same_units(values.units.as_deref(), errors.units.as_deref()))
                    && (values.dimensions == errors.dimensions || !is_named(values) || !is_named(errors))
            }
            _ => false,
        }
    }

    fn place(&self, position: u64) -> String {
        match self {
            Self::Held(readings, row) => readings.place(position as usize, *row),
            Self::Arrays(_, sides) => sides[0].index_text(position),
        }
    }

    /// `errors` fit, or are these very numbers where they are inline.
    fn each_bin(&self, errors: &Self, visit: &mut dyn FnMut(Bin)) -> Result<(), ReadError> {
        match (self, errors) {
            (Self::Held(own, _), Self::Held(errors, _)) => {
                let errors = if own.role == Role::Inline { &own.errors } else { &errors.pairs };
                let bins = (0..).zip(own.pairs.iter().zip(errors));
                bins.for_each(|(position, (&values, &errors))| visit(Bin { position, values, errors }));
                Ok(())
            }
            (Self::Arrays(_, values), Self::Arrays(_, errors)) => each_in_arrays([values, errors], visit),
            _ => Err(ReadError::new("its errors are of another kind")),
        }
    }
}

fn each_in_arrays(pairs: [&[Array; 2]; 2], visit: &mut dyn FnMut(Bin)) -> Result<(), ReadError> {
    let (arrays, shape) = (pairs.map(<[Array; 2]>::each_ref), &pairs[0][0].shape);
    let (tiling, decoders) = (Tiling::new(shape, arrays.as_flattened()), arrays.map(Decoder::pair));
    let mut block = Block::default();
    for region in (0..tiling.count()).map(|tile| tiling.region(tile)) {
        let mut read = |kind: usize, side: usize| {
            arrays[kind][side].read(&region, &mut block).map_err(|error| error.in_side(side))?;
            Ok::<_, ReadError>(decoders[kind][side].widen(&block, 0..block.len()))
        };
        let tiles = [[read(0, 0)?, read(0, 1)?], [read(1, 0)?, read(1, 1)?]];
        for (offset, position) in region.runs(shape).flatten().enumerate() {
            let [values, errors] = tiles.each_ref().map(|[old, fresh]| [old[offset], fresh[offset]]);
            visit(Bin { position, values, errors });
        }
    }
    Ok(())
}

/// Where the errors of `key` may be: beside it, beside what holds it, or, if `sigma` is a path, there.
fn paths_of_errors(key: &Key, sigma: &str) -> Vec<String> {
    let names = Vec::from_iter(key.path().split('/'));
    let spellings = [sigma.to_owned(), sigma.replace('/', SLASH_IN_NAME)];
    let replaced = (0..names.len()).rev().flat_map(|nth| {
        spellings.each_ref().map(|own| [&names[..nth], &[own.as_str()], &names[nth + 1..]].concat().join("/"))
    });
    replaced.chain(sigma.contains('/').then(|| sigma.trim_start_matches('/').into())).collect()
}

/// Gives each waiting key its outcome.
pub(super) fn settle(walk: &mut Walk) {
    let waiting = std::mem::take(&mut walk.waiting);
    let mut by_path = HashMap::<_, Vec<_>>::new();
    for (nth, one) in waiting.iter().enumerate().filter(|(_, one)| one.numbers.role() == Role::Errors) {
        by_path.entry(one.key.path()).or_default().push(nth);
    }
    let (mut used, mut verdicts) = (HashSet::new(), Vec::new());
    for (own, Waiting { key, numbers, .. }) in waiting.iter().enumerate() {
        let rules = walk.rules.of(key);
        let errors = match (numbers.role(), rules.sigma()) {
            (Role::Values, Some(Sigma::Named(name))) => {
                let namesakes = paths_of_errors(key, name).iter().find_map(|path| by_path.get(path.as_str()));
                let fits = |nth: &&usize| waiting[own].fits(&waiting[**nth]);
                let alike = |nth: &&usize| waiting[**nth].key.lines() == key.lines();
                let fitting = || namesakes.into_iter().flatten().filter(fits);
                Some(fitting().find(alike).or(fitting().next()).copied().ok_or_else(|| {
                    ReadError::new(match namesakes {
                        Some(_) => format!("`{name}` does not hold one error for each of its values, in their units"),
                        None => format!("`sigma` names `{name}`, and both sides must have that beside it, alike in shape and units"),
                    })
                }))
            }
            (Role::Inline, _) => Some(Ok(own)),
            _ => None,
        };
        verdicts.push(errors.map(|errors| {
            let (errors, mut trace) = (errors?, walk.watches(key).then(Trace::default));
            used.extend((errors != own).then_some(errors));
            let bins = |visit: &mut dyn FnMut(Bin)| numbers.each_bin(&waiting[errors].numbers, visit);
            let judged =
                sigma::judge(key, &rules, &bins, &|position| numbers.place(position), trace.as_mut())?;
            walk.plot(key, trace.and_then(|trace| trace.series(Axis::counting("bin"))).map(Figure::Series));
            Ok::<_, ReadError>(judged)
        }));
    }
    for (nth, (Waiting { key, outcome, is_data, .. }, verdict)) in
        waiting.into_iter().zip(verdicts).enumerate()
    {
        let outcome = match verdict {
            Some(Ok(Judged { findings, sensitivity })) => {
                sensitivity.into_iter().for_each(|sensitivity| walk.ledger.note_chance(sensitivity));
                outcome.with(findings)
            }
            Some(Err(cause)) => Outcome::NotCompared(cause.in_key(&key)),
            None if used.contains(&nth) => {
                walk.plots.retain(|plot| plot.key != key.shown());
                outcome.without_values()
            }
            None => outcome,
        };
        walk.conclude(&key, outcome, None, is_data);
    }
}
