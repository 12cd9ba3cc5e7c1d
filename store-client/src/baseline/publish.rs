//! `mint --from-bundle`: store exactly what `accept` proposed. No command runs.

use std::collections::BTreeSet;

use super::bump::{References, bump_for};
use super::mint::{MintOptions, describe, preview};
use crate::error::{Error, Result};
use crate::project::{Manifest, Natives, catalog, integrity};
use crate::run::{LockedCase, Secrets};
use crate::terminal::abridged;
use crate::verdict::CaseReport;

pub enum Publication {
    /// There is no manifest to write.
    Settled(CaseReport),
    /// The store holds all that this manifest names.
    Stored(Manifest),
}

/// `packed` is what the bundle lists for this case. Those of its blobs that were proposed are in the cache.
pub fn publish(
    held: &LockedCase,
    packed: &Natives,
    options: &MintOptions,
    references: &References,
) -> Result<Publication> {
    let mut next = held.next_manifest();
    if next.proposed_native.is_empty() && next.native == *packed {
        return Ok(Publication::Settled(CaseReport::done(held.case, "unchanged".into(), false)));
    }
    require_proposed(held, &next, packed)?;
    next.native = std::mem::take(&mut next.proposed_native);
    match bump_for(held, references, &next, None)? {
        Some(bump) if !options.bump_version => {
            return Err(Error::failed(format!(
                "not minted: {}, which takes version {}",
                bump.cause, bump.version
            ))
            .hint("if that is intended, add --bump-version"));
        }
        Some(bump) => next.version = bump.version,
        None => {}
    }
    let blobs = held.tools.blobs;
    let files: Vec<_> = packed.values().map(|blob| (*blob, blobs.cache.path_of(&blob.digest))).collect();
    let secrets = Secrets::of_environment([held.case]);
    let named = packed.keys().cloned().zip(files.iter().map(|(_, path)| path.clone()));
    // The cache lacks what the bundle did not hold, which the upload reports.
    secrets.refuse(&secrets.find(&Vec::from_iter(named.filter(|(_, path)| path.exists())))?)?;
    if options.dry_run {
        return preview(held, &next, &files).map(Publication::Settled);
    }
    blobs.upload_natives(
        &held.case.id,
        references.natives_of(held.case).unwrap_or(&Natives::new()),
        packed,
        &files,
    )?;
    Ok(Publication::Stored(next))
}

pub fn promote_published(held: &LockedCase, manifest: &Manifest) -> Result<CaseReport> {
    Ok(CaseReport::done(held.case, format!("minted {}", describe(manifest)), held.promote(manifest, None)?))
}

fn require_proposed(held: &LockedCase, manifest: &Manifest, packed: &Natives) -> Result<()> {
    let again = format!("have its author run {} again, and pack that", held.case.command("accept"));
    let proposed = &manifest.proposed_native;
    if proposed.is_empty() {
        return Err(Error::new("the bundle holds files for it, but its manifest has no `proposed_native`")
            .hint("check out the commit in which it was accepted"));
    }
    let names: BTreeSet<_> = proposed.keys().chain(packed.keys()).collect();
    let differing = Vec::from_iter(names.into_iter().filter(|name| proposed.get(*name) != packed.get(*name)));
    let details = abridged(differing.iter().map(|name| format!("{name} differs")));
    if !details.is_empty() {
        return Err(Error {
            details,
            ..Error::new("the bundle is of another run than the one that was accepted")
        }
        .hint(again));
    }
    let mut details = integrity::drift(held.case, manifest)?;
    details.extend(catalog::mismatch(manifest.catalog_hash.as_deref(), held.case)?);
    if !details.is_empty() {
        return Err(Error { details, ..Error::new("it has changed since it was accepted") }.hint(again));
    }
    Ok(())
}
