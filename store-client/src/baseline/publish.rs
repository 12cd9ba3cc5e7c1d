//! `mint --from-bundle`: store exactly what `accept` proposed. No command runs.

use std::collections::BTreeSet;
use std::path::Path;

use super::bump::{References, bump_for};
use super::mint::{MintOptions, describe, preview};
use super::seed::unless_frozen;
use crate::archive::{self, Index};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::project::{Case, MANIFEST, Manifest, Natives, catalog, integrity};
use crate::run::{LockedCase, Secrets, Tools};
use crate::terminal::abridged;
use crate::verdict::CaseReport;

enum Publication {
    /// There is no manifest to write.
    Settled(CaseReport),
    /// The store holds all that this manifest names.
    Stored(Manifest),
}

/// Puts the bundle's proposed blobs into the cache. It gives those of `cases` that the bundle concerns.
pub fn unpack_proposed<'a>(
    bundle: &Path,
    most_bytes: u64,
    tools: &Tools,
    cases: &[Case<'a>],
) -> Result<(Index, Vec<Case<'a>>)> {
    // A manifest that cannot be read is reported with its case, later.
    let proposal = |case| Some(Manifest::load(case).ok()??.proposed_native);
    let proposals = Vec::from_iter(cases.iter().map(|case| proposal(case).unwrap_or_default()));
    let proposed = BTreeSet::from_iter(proposals.iter().flat_map(Natives::values));
    let index = archive::unpack(bundle, most_bytes, &tools.blobs.cache, tools.printer, |blob| {
        proposed.contains(blob)
    })?;
    let concerns = |(case, proposal): &(&Case, &Natives)| {
        case.exact || index.cases.contains_key(&case.id) || !proposal.is_empty()
    };
    let cases = Vec::from_iter(cases.iter().zip(&proposals).filter(concerns).map(|(case, _)| case.clone()));
    for id in index.cases.keys().filter(|id| cases.iter().all(|case| case.id != **id)) {
        tools.printer.warn(&format!("the bundle also holds {id}, which is not among the chosen cases"));
    }
    Ok((index, cases))
}

/// With `as_patch`, the manifest stays as it is, and its change is given for `git apply`.
pub fn mint_from_bundle(
    tools: &Tools,
    case: &Case,
    index: &Index,
    options: &MintOptions,
    references: &References,
    as_patch: bool,
) -> Result<(CaseReport, Option<String>)> {
    let Some(packed) = index.cases.get(&case.id) else {
        let cause = "the bundle does not hold it";
        return Ok((CaseReport::skipped_unless_named(case, cause, "bundle create -o FILE")?, None));
    };
    let held = LockedCase::open(tools, case, "mint")?;
    if let Some(report) = unless_frozen(&held)? {
        return Ok((report, None));
    }
    Ok(match publish(&held, packed, options, references)? {
        Publication::Settled(report) => (report, None),
        Publication::Stored(manifest) if as_patch => {
            let message = "stored its native files; the patch makes its manifest name them";
            (CaseReport::done(case, message.into(), false), Some(patch_to(case, &manifest)?))
        }
        Publication::Stored(manifest) => {
            let changed = held.promote(&manifest, None)?;
            (CaseReport::done(case, format!("minted {}", describe(&manifest)), changed), None)
        }
    })
}

/// `packed` is what the bundle lists for this case. Those of its blobs that were proposed are in the cache.
fn publish(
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

fn patch_to(case: &Case, manifest: &Manifest) -> Result<String> {
    let path = case.dir.join(MANIFEST);
    let repo = Repo::around(&case.dir)?.ok_or_else(|| Error::new("--patch takes a git repository"))?;
    let name = repo.name_of(&path)?;
    let (old, new) =
        (fs_err::read_to_string(&path)?, String::from_utf8_lossy(&manifest.to_bytes()).into_owned());
    // Quoted, so that git reads any name as one.
    let [from, to] =
        ["a", "b"].map(|side| format!("\"{side}/{}\"", name.replace('\\', r"\\").replace('"', "\\\"")));
    let hunks = similar::TextDiff::from_lines(&old, &new).unified_diff().header(&from, &to).to_string();
    Ok(format!("diff --git {from} {to}\n{hunks}"))
}
