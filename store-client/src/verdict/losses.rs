//! What a run has lost of its baseline's numbers, however the rest of its files has changed.

use basemint_compare::json::Value;
use basemint_compare::summary::summarise;
use basemint_compare::{Input, Rounding, Rules, compare};

use super::criteria::Criteria;
use super::holdings::Holdings;
use super::side::Side;
use crate::error::Result;
use crate::project::{Case, CommittedFiles, MEMBERS, Manifest, REGRESSION, output_name};
use crate::run::{Built, Slot};
use crate::store::Blobs;

/// A line for each variable.
#[derive(Default)]
pub struct Losses {
    pub non_finite: Vec<String>,
    /// It has no value left.
    pub vanished: Vec<String>,
}

/// Looks at each file that differs from the baseline's: by its own numbers, or else by the summary's. Of an
/// ensemble it takes so many `runs`.
pub fn losses(case: &Case, blobs: &Blobs, baseline: &Manifest, built: &Built, runs: usize) -> Result<Losses> {
    let stored = |slot: &Slot| Side::of_manifest(baseline, Some(slot)).if_at_hand();
    losses_from(case, blobs, (&stored, &CommittedFiles::on_disk(case, baseline)?), built, runs)
}

/// The same, where the run `twin` stands in for a baseline.
pub fn losses_against(case: &Case, blobs: &Blobs, twin: &Built, built: &Built) -> Result<Losses> {
    let natives = |_: &Slot| Side::of_natives(&twin.slot.record.native, Some(&twin.slot));
    losses_from(case, blobs, (&natives, &twin.committed), built, 1)
}

fn losses_from(
    case: &Case,
    blobs: &Blobs,
    (natives, committed): (&dyn Fn(&Slot) -> Side<'static>, &CommittedFiles),
    built: &Built,
    runs: usize,
) -> Result<Losses> {
    let (rules, mut losses) = (case.rules(), Losses::default());
    let (summary, criteria) = (committed.summary().ok().flatten(), Criteria::of(case, blobs));
    for slot in built.slots().take(runs) {
        let sides = [natives(slot), Side::of_natives(&slot.record.native, Some(slot))];
        let held = Holdings::new(sides.each_ref(), &criteria, &|name| name != MEMBERS)?;
        for native in held.outputs[1].keys().filter(|native| !rules.ignores_file(output_name(native))) {
            let name = output_name(native);
            match (held.versions(native), summary.as_ref().zip(held.input(1, native))) {
                (Some(Ok(inputs)), _) => losses.add_files(name, name, inputs, &rules),
                (None, _) if held.outputs[0].contains_key(native) => {}
                (_, Some((old, input))) => {
                    losses.add_summaries(name, name, [old, &summary_of(name, input, &rules)])
                }
                _ => {}
            }
        }
    }
    for (name, file) in
        built.committed.files.iter().filter(|_| !built.committed.is_summary && case.ensemble.is_none())
    {
        if let Some(old) = committed.files.get(name).filter(|old| old.bytes != file.bytes) {
            let inputs = [old, file].map(|file| Input::Bytes(&file.bytes));
            losses.add_files(&format!("{REGRESSION}/{name}"), name.as_str(), inputs, &rules);
        }
    }
    Ok(losses)
}

impl Losses {
    fn add_files(&mut self, shown: &str, name: &str, inputs: [Input; 2], rules: &Rules) {
        let ([old, new], known) = (inputs.map(|input| summary_of(name, input, rules)), self.non_finite.len());
        self.add_summaries(shown, name, [&old, &new]);
        // Counts miss a NaN that has moved, and one that is also the fill value.
        let may_hide_one = |entry: &Value| {
            entry.get("unseen").is_some()
                || variables(entry)
                    .any(|(_, variable)| non_finite(variable) > 0 || variable.get("fill_count").is_some())
        };
        if self.non_finite.len() == known && entries(&new).any(|(_, entry)| may_hide_one(entry)) {
            let findings = compare(name, inputs[0], inputs[1], rules, Rounding::None).findings;
            let lost = findings.iter().filter(|finding| finding.has_new_non_finite());
            self.non_finite.extend(lost.map(|finding| format!("{shown}: {finding}")));
        }
    }

    /// `new` is of the output `name` alone, with any members.
    fn add_summaries(&mut self, shown: &str, name: &str, [old, new]: [&Value; 2]) {
        for (own, entry) in entries(new) {
            if let Some(before) = old.get("files").and_then(|files| files.get(own)) {
                self.add_entries(
                    &format!("{shown}{}", own.strip_prefix(name).unwrap_or_default()),
                    [before, entry],
                );
            }
        }
    }

    fn add_entries(&mut self, name: &str, [old, new]: [&Value; 2]) {
        let find = |file: &Value, key: &str| file.get("variables")?.get(key).map(non_finite);
        for (key, variable) in variables(new) {
            let (before, now) = (find(old, key).unwrap_or(0), non_finite(variable));
            self.non_finite.extend(
                (now > before)
                    .then(|| format!("{name}: {key}: {now} not finite, where the baseline has {before}")),
            );
        }
        let is_listed_whole = new.get("omitted_values").is_none();
        let gone = variables(old).filter(|(key, _)| is_listed_whole && find(new, key).is_none());
        self.vanished.extend(gone.map(|(key, _)| format!("{name}: {key}")));
    }
}

fn summary_of(name: &str, input: Input, rules: &Rules) -> Value {
    summarise([(name, input)], rules, 7).value
}

fn entries(summary: &Value) -> impl Iterator<Item = (&String, &Value)> {
    summary.get("files").and_then(Value::as_object).into_iter().flatten()
}

fn non_finite(variable: &Value) -> u64 {
    ["nan_count", "infinity_count", "negative_infinity_count"]
        .iter()
        .filter_map(|count| variable.get(count)?.as_u64())
        .sum()
}

fn variables(file: &Value) -> impl Iterator<Item = (&String, &Value)> {
    file.get("variables").and_then(Value::as_object).into_iter().flatten()
}
