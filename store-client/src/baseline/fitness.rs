//! Whether a run is fit to become a baseline. Every verb that records one asks here.

use std::io::Read;
use std::path::Path;

use basemint_compare::json::Value;
use basemint_compare::summary::summarise;
use basemint_compare::{Input, Rounding, Rules, compare};
use basemint_config::client::RelPath;

use crate::error::{Error, Result};
use crate::files::{self, Content, LFS_POINTER, shown};
use crate::project::{Bundle, Manifest, REGRESSION, catalog, is_extracted, output_name};
use crate::run::{Built, LockedCase, Slot};
use crate::store::Trust;
use crate::terminal::abridged;
use crate::verdict::bounds;

const FORCE: &str = "--force records it all the same";

/// With `force`, the user vouches for a run that looks stale or broken. Nobody can for a secret.
pub(super) fn require_fit(held: &LockedCase, built: &Built, is_named: bool, force: bool) -> Result<()> {
    let slot = &built.slot;
    slot.secrets.refuse(&slot.record.leaks)?;
    // A named baseline is a record of the past, which outlives the inputs that made it.
    if !is_named {
        require_same_catalog(held, slot)?;
        bounds::require(held.case, slot)?;
    }
    if force {
        return Ok(());
    }
    // A run that this very process made is the one that was asked for.
    if built.cost().is_none() && !is_named {
        require_fresh(held, built)?;
    }
    let (rules, current) = (held.case.rules(), held.next_manifest());
    if slot.record.native != current.native {
        require_substance(built, &rules)?;
    }
    require_finite(held, built, &current, &rules)
}

fn require_same_catalog(held: &LockedCase, slot: &Slot) -> Result<()> {
    match catalog::mismatch(slot.record.catalog_hash.as_deref(), held.case)? {
        Some(cause) => Err(Error::new(format!("{cause} since these outputs were made")).hint(again(held))),
        None => Ok(()),
    }
}

fn require_fresh(held: &LockedCase, built: &Built) -> Result<()> {
    let slot = &built.slot;
    let cause = match (&slot.edited, built.staleness(held.case)?) {
        (Some(name), _) => {
            format!(
                "{} has changed since the run that wrote it",
                shown(&held.slots.path_of(&slot.label).join(name))
            )
        }
        (None, Some(staleness)) => staleness,
        (None, None) => return Ok(()),
    };
    Err(Error::new(cause).hint(format!("{}; {FORCE}", again(held))))
}

fn again(held: &LockedCase) -> String {
    format!("execute the case again, with {} or {}", held.case.command("run"), held.case.command("mint"))
}

/// Looks at each file that differs from the baseline's: by its own numbers, or else by the summary's.
fn require_finite(
    held: &LockedCase,
    Built { slot, bundle }: &Built,
    current: &Manifest,
    rules: &Rules,
) -> Result<()> {
    let (blobs, committed) = (held.tools.blobs, Bundle::on_disk(held.case, current)?);
    let summary = committed.summary().ok().flatten();
    let is_changed = |name: &&RelPath| current.outputs().get(*name) != slot.record.native.get(*name);
    let mut losses = Vec::new();
    for name in slot
        .record
        .native
        .keys()
        .filter(is_changed)
        .filter(|name| !rules.ignores_file(output_name(name.as_str())))
    {
        let new = figures(name, Input::Path(&slot.original(name)), rules);
        if !has_non_finite(&new) {
            continue;
        }
        let old = match current.outputs().get(name) {
            Some(blob)
                if blobs.fetch([*blob], Trust::Hash).is_ok_and(|lacking| !lacking.contains(&blob.digest)) =>
            {
                let (stored, fresh) = (blobs.cache.path_of(&blob.digest), slot.original(name));
                losses.extend(lost_in_place(name.as_str(), Input::Path(&stored), Input::Path(&fresh), rules));
                Some(figures(name, Input::Path(&stored), rules))
            }
            _ => summary
                .as_ref()
                .and_then(|summary| summary.get("files")?.get(output_name(name.as_str())).cloned()),
        };
        losses.extend(old.iter().flat_map(|old| lost(name.as_str(), old, &new)));
    }
    for (name, file) in bundle.files.iter().filter(|_| !bundle.is_summary) {
        if let Some(old) = committed.files.get(name).filter(|old| old.bytes != file.bytes) {
            let [old, new] = [old, file].map(|file| figures(name, Input::Bytes(&file.bytes), rules));
            losses.extend(lost(&format!("{REGRESSION}/{name}"), &old, &new));
        }
    }
    if losses.is_empty() {
        return Ok(());
    }
    let error = Error::failed("values that are finite in the baseline have become NaN or infinite");
    Err(Error { details: abridged(losses.into_iter()), ..error }.hint(format!("mend the code; {FORCE}")))
}

fn require_substance(Built { slot, .. }: &Built, rules: &Rules) -> Result<()> {
    let names = Vec::from_iter(slot.record.native.keys().filter(|name| !is_extracted(name)));
    let starts = names.iter().map(|name| start_of(&slot.original(name))).collect::<Result<Vec<_>>>()?;
    if let Some((name, _)) = names.iter().zip(&starts).find(|(_, start)| start.starts_with(LFS_POINTER)) {
        return Err(Error::failed(format!("{name} is a Git LFS pointer, not the file that it stands for"))
            .hint(format!("fetch the files with `git lfs pull`; {FORCE}")));
    }
    let mut compared = names
        .iter()
        .zip(&starts)
        .filter(|(name, _)| !rules.ignores_file(output_name(name.as_str())))
        .peekable();
    if compared.peek().is_some() && compared.all(|(_, start)| start.is_empty()) {
        return Err(Error::failed("every output that would be compared is empty")
            .hint(format!("see why in {}; {FORCE}", shown(&slot.log))));
    }
    Ok(())
}

/// A file's first bytes, after any white space.
fn start_of(path: &Path) -> Result<Vec<u8>> {
    let bytes = std::io::BufReader::new(Content::open(path)?.bytes).bytes();
    let start =
        bytes.skip_while(|byte| byte.as_ref().is_ok_and(u8::is_ascii_whitespace)).take(LFS_POINTER.len());
    match start.collect() {
        Err(error) if files::is_bad_gzip(&error) => Ok(vec![0]),
        start => Ok(start?),
    }
}

/// A file's entry in a summary.
fn figures(name: &RelPath, input: Input, rules: &Rules) -> Value {
    let summary = summarise([(name.as_str(), input)], rules, 7).value;
    summary.get("files").and_then(|files| files.get(name.as_str())).cloned().unwrap_or(Value::Null)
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

fn has_non_finite(file: &Value) -> bool {
    variables(file).any(|(_, variable)| non_finite(variable) > 0)
}

/// A line for each variable in which a finite value has given way, whatever became finite elsewhere.
fn lost_in_place(name: &str, old: Input, new: Input, rules: &Rules) -> Vec<String> {
    let findings = compare(name, old, new, rules, Rounding::None).findings;
    findings
        .iter()
        .filter(|finding| finding.has_new_non_finite())
        .map(|finding| format!("{name}: {finding}"))
        .collect()
}

/// A line for each variable that has more values that are not finite.
fn lost(name: &str, old: &Value, new: &Value) -> Vec<String> {
    let line = |(key, variable): (&String, &Value)| {
        let before = old.get("variables").and_then(|variables| variables.get(key)).map_or(0, non_finite);
        let now = non_finite(variable);
        (now > before).then(|| format!("{name}: {key}: {now} not finite, where the baseline has {before}"))
    };
    variables(new).filter_map(line).collect()
}
