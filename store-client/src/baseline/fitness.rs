//! Whether a run is fit to become a baseline. Every verb that records one asks here.

use std::io::Read;
use std::path::Path;

use basemint_compare::Rules;

use super::soundness::require_sound;
use crate::error::{Error, Result};
use crate::project::{catalog, is_extracted, output_name};
use crate::run::{Built, LockedCase, Slot};
use crate::system::files::{self, Content, LFS_POINTER, shown};
use crate::terminal::abridged;
use crate::verdict::{bounds, losses};

const FORCE: &str = "--force records it all the same";

/// With `force`, the user vouches for a run that looks stale or broken. Nobody can for a secret.
pub(super) fn require_fit(held: &LockedCase, built: &Built, is_named: bool, force: bool) -> Result<()> {
    let slot = &built.slot;
    slot.secrets.refuse(&slot.record.leaks)?;
    // A named baseline is a record of the past, which outlives the inputs that made it.
    if !is_named {
        built.slots().try_for_each(|slot| require_same_catalog(held, slot))?;
        bounds::require(held.case, built)?;
    }
    if !force {
        require_plausible(held, built, is_named)?;
    }
    held.case.ensemble.map_or(Ok(()), |settings| require_sound(held, built, settings, force))
}

fn require_plausible(held: &LockedCase, built: &Built, is_named: bool) -> Result<()> {
    let slot = &built.slot;
    // A run that this very process made is the one that was asked for.
    if !built.is_of_this_process && !is_named {
        require_fresh(held, built)?;
    }
    if let Some(name) = built.edited_meanwhile(held.case)? {
        let hint = format!("if that has no bearing on them, add `--from-slot {} --force`", slot.label);
        return Err(Error::new(format!("{name} changed while its members ran"))
            .hint(format!("{}; {hint}", again(held))));
    }
    let (rules, current) = (held.case.rules(), held.next_manifest());
    if slot.record.native != current.native {
        require_substance(built, &rules)?;
    }
    let lost = losses(held.case, held.tools.blobs, &current, built, 1)?.non_finite;
    if lost.is_empty() {
        return Ok(());
    }
    let error = Error::failed("values that are finite in the baseline have become NaN or infinite");
    Err(Error { details: abridged(lost.into_iter()), ..error }.hint(format!("mend the code; {FORCE}")))
}

fn require_same_catalog(held: &LockedCase, slot: &Slot) -> Result<()> {
    match catalog::mismatch(slot.record.catalog_hash.as_deref(), held.case)? {
        Some(cause) => Err(Error::new(format!("{cause} since these outputs were made")).hint(again(held))),
        None => Ok(()),
    }
}

fn require_fresh(held: &LockedCase, built: &Built) -> Result<()> {
    let slot = built.slots().find(|slot| slot.edited.is_some()).unwrap_or(&built.slot);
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
        Err(error) if files::is_bad_compression(&error) => Ok(vec![0]),
        start => Ok(start?),
    }
}
