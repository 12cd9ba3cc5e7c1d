//! What a run has lost of its baseline's numbers, however the rest of its files has changed.

use basemint_compare::json::Value;
use basemint_compare::summary::summarise;
use basemint_compare::{Input, Rounding, Rules, compare};

use crate::error::Result;
use crate::project::{Bundle, Case, Manifest, REGRESSION, output_name};
use crate::run::Built;
use crate::store::{Blobs, Trust};

/// A line for each variable.
#[derive(Default)]
pub struct Losses {
    pub non_finite: Vec<String>,
    /// It has no value left.
    pub vanished: Vec<String>,
}

/// Looks at each file that differs from the baseline's: by its own numbers, or else by the summary's.
pub fn losses(
    case: &Case,
    blobs: &Blobs,
    baseline: &Manifest,
    Built { slot, bundle }: &Built,
) -> Result<Losses> {
    let (rules, committed, mut losses) = (case.rules(), Bundle::on_disk(case, baseline)?, Losses::default());
    let summary = committed.summary().ok().flatten();
    for (native, blob) in &slot.record.native {
        let (name, path, stored) =
            (output_name(native.as_str()), slot.original(native), baseline.outputs().get(native));
        if stored == Some(blob) || rules.ignores_file(name) {
            continue;
        }
        let is_at_hand =
            |blob: &&_| blobs.fetch([**blob], Trust::Hash).is_ok_and(|lacking| lacking.refuse().is_ok());
        match stored.filter(is_at_hand).map(|blob| blobs.cache.path_of(&blob.digest)) {
            Some(stored) => losses.add_files(name, name, [Input::Path(&stored), Input::Path(&path)], &rules),
            None if let Some(old) = summary.as_ref().and_then(|summary| summary.get("files")?.get(name)) => {
                losses.add_entries(name, [old, &entry(name, Input::Path(&path), &rules)]);
            }
            None => {}
        }
    }
    for (name, file) in bundle.files.iter().filter(|_| !bundle.is_summary) {
        if let Some(old) = committed.files.get(name).filter(|old| old.bytes != file.bytes) {
            let inputs = [old, file].map(|file| Input::Bytes(&file.bytes));
            losses.add_files(&format!("{REGRESSION}/{name}"), name.as_str(), inputs, &rules);
        }
    }
    Ok(losses)
}

impl Losses {
    fn add_files(&mut self, shown: &str, name: &str, inputs: [Input; 2], rules: &Rules) {
        let ([old, new], known) = (inputs.map(|input| entry(name, input, rules)), self.non_finite.len());
        self.add_entries(shown, [&old, &new]);
        // Counts miss a NaN that has moved, and one that is also the fill value.
        let has_gaps = variables(&new)
            .any(|(_, variable)| non_finite(variable) > 0 || variable.get("fill_count").is_some());
        if self.non_finite.len() == known && (has_gaps || new.get("unseen").is_some()) {
            let findings = compare(name, inputs[0], inputs[1], rules, Rounding::None).findings;
            let lost = findings.iter().filter(|finding| finding.has_new_non_finite());
            self.non_finite.extend(lost.map(|finding| format!("{shown}: {finding}")));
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

/// A file's entry in a summary.
fn entry(name: &str, input: Input, rules: &Rules) -> Value {
    let summary = summarise([(name, input)], rules, 7).value;
    summary.get("files").and_then(|files| files.get(name)).cloned().unwrap_or(Value::Null)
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
