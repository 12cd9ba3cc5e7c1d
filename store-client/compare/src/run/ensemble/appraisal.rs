//! What an ensemble's members say of the ensemble itself.

use std::collections::BTreeSet;

use super::{Basis, Reference, Varying};
use crate::judge::ensemble::Model;
use crate::rules::{Ensemble, Rounding};
use crate::run::audit::{Margin, margins};
use crate::stats::Sample;

/// How an ensemble's own members fare when they are left out. Their places count from 1.
pub struct Rehearsal {
    pub basis: Basis,
    pub share_failing: f64,
    /// That share is far above `alpha`.
    pub is_unfit: bool,
    /// Those that fail most often come first.
    pub culprits: Vec<String>,
    /// A member that lies far from all others, in which quantity, and by how many spreads.
    pub outlier: Option<(usize, String, f64)>,
    /// The member from which on a quantity is another.
    pub jump: Option<(usize, String)>,
    /// The quantities that only number the runs, where those were handed in.
    pub counters: Vec<String>,
}

impl<'m> Reference<'m> {
    pub fn rehearse(&'m self) -> Rehearsal {
        let (numbered, tested) = self.numbered(true);
        let model = self.model(&tested);
        let found = model.rehearse(self.settings.check);
        let is_counter = |one: &&&Varying| {
            let sample = &one.sample;
            let are_whole = sample.values.iter().all(|value| value.fract() == 0.0);
            are_whole && sample.are_distinct && sample.range == sample.count() - 1.0
        };
        Rehearsal {
            basis: self.basis(&model, [&numbered, &tested], self.settings.check),
            share_failing: found.share_failing,
            is_unfit: found.is_unfit,
            culprits: found.culprits.into_iter().map(|nth| tested[nth].name()).collect(),
            outlier: model
                .outlier()
                .map(|(member, nth, distance)| (member + 1, tested[nth].name(), distance)),
            jump: model.jump().map(|(member, nth)| (member + 1, tested[nth].name())),
            counters: tested.iter().filter(is_counter).map(|one| one.name()).collect(),
        }
    }

    /// Whether the members that are `picked`, and the others, could come from one code. Three are in one of the two.
    pub fn are_alike(&'m self, picked: &[bool]) -> bool {
        let (tested, most) =
            (self.numbered(true).1, 2 * picked.iter().filter(|is_picked| **is_picked).count() > picked.len());
        let part = |one: &Varying, side: bool| {
            Sample::of(
                one.sample
                    .values
                    .iter()
                    .zip(picked)
                    .filter(|(_, own)| **own == side)
                    .map(|(value, _)| *value)
                    .collect(),
            )
        };
        let (many, few): (Vec<_>, Vec<_>) =
            tested.iter().map(|one| (part(one, most), part(one, !most))).unzip();
        let quantities = tested.iter().zip(&many).map(|(one, sample)| one.quantity(sample));
        let count = picked.iter().filter(|own| **own == most).count();
        tested.iter().zip(&many).all(|(one, sample)| sample.range > one.rounding)
            && Model::new(quantities.collect(), count, self.settings.alpha.max(0.01))
                .culprits(&few)
                .is_empty()
    }

    pub fn margins(&'m self) -> Vec<Margin> {
        let (tested, Ensemble { check, alpha, .. }) = (self.numbered(true).1, self.settings);
        let caught = self.model(&tested).caught(check);
        let test = format!("{check} runs against {} members, alpha {alpha}", self.members.count());
        let of_varying = tested.iter().map(|one| {
            Margin::caught(
                one.file,
                one.label(),
                one.sample.mean.abs(),
                caught * one.sample.spread,
                test.clone(),
            )
        });
        let varying = BTreeSet::from_iter(self.varying.iter().map(|one| (one.file, one.variable)));
        let of_steady = self.files.keys().flat_map(|name| {
            let entry = &self.members.runs[0][*name];
            let steady =
                entry.variables.iter().filter(|(variable, _)| !varying.contains(&(*name, variable.as_str())));
            let quantities =
                Vec::from_iter(steady.map(|(variable, figures)| (entry.key(variable), figures.clone())));
            margins(name, &quantities, self.rules, Rounding::None)
        });
        of_varying.chain(of_steady).collect()
    }
}
