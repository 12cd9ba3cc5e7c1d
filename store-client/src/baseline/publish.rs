//! `mint --from-bundle`: store exactly what `accept` proposed. No command runs.

use std::collections::BTreeSet;

use super::mint::describe;
use super::secrets::Secrets;
use super::{Manifest, MintOptions, Natives, References, Workshop, catalog, integrity};
use crate::error::{Error, Result};
use crate::report::{CaseReport, abridged};

pub enum Publication {
    /// There is no manifest to write.
    Settled(CaseReport),
    /// The store holds all that this manifest names.
    Stored(Manifest),
}

impl Workshop<'_> {
    /// `packed` is what the bundle lists for this case. Those of its blobs that were proposed are in the cache.
    pub fn publish(
        &self,
        packed: &Natives,
        options: &MintOptions,
        references: &References,
    ) -> Result<Publication> {
        let mut next = self.next_manifest();
        if next.proposed_native.is_empty() && next.native == *packed {
            return Ok(Publication::Settled(CaseReport::done(self.case, "unchanged".into(), false)));
        }
        self.require_proposed(&next, packed)?;
        next.native = std::mem::take(&mut next.proposed_native);
        match self.bump_for(references, &next, packed, None)? {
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
        let blobs = self.tools.blobs;
        let files: Vec<_> = packed.values().map(|blob| (*blob, blobs.cache.path_of(&blob.digest))).collect();
        let secrets = Secrets::of_environment();
        let named = packed.keys().cloned().zip(files.iter().map(|(_, path)| path.clone()));
        // The cache lacks what the bundle did not hold, which the upload reports.
        secrets.refuse(&secrets.find(&Vec::from_iter(named.filter(|(_, path)| path.exists())))?)?;
        if options.dry_run {
            return self.preview(&next, &files).map(Publication::Settled);
        }
        blobs.upload_natives(
            &self.case.id,
            references.natives_of(self.case).unwrap_or(&Natives::new()),
            packed,
            &files,
        )?;
        Ok(Publication::Stored(next))
    }

    pub fn promote_published(&self, manifest: &Manifest) -> Result<CaseReport> {
        Ok(CaseReport::done(
            self.case,
            format!("minted {}", describe(manifest)),
            self.promote(manifest, None)?,
        ))
    }

    fn require_proposed(&self, manifest: &Manifest, packed: &Natives) -> Result<()> {
        let again = format!("have its author run {} again, and pack that", self.case.command("accept"));
        let proposed = &manifest.proposed_native;
        if proposed.is_empty() {
            return Err(Error::new(
                "the bundle holds files for it, but its manifest has no `proposed_native`",
            )
            .hint("check out the commit in which it was accepted"));
        }
        let names: BTreeSet<_> = proposed.keys().chain(packed.keys()).collect();
        let differing =
            Vec::from_iter(names.into_iter().filter(|name| proposed.get(*name) != packed.get(*name)));
        let details = abridged(differing.iter().map(|name| format!("{name} differs")));
        if !details.is_empty() {
            return Err(Error {
                details,
                ..Error::new("the bundle is of another run than the one that was accepted")
            }
            .hint(again));
        }
        let mut details = integrity::drift(self.case, manifest)?;
        details.extend(catalog::mismatch(manifest.catalog_hash.as_deref(), self.case)?);
        if !details.is_empty() {
            return Err(Error { details, ..Error::new("it has changed since it was accepted") }.hint(again));
        }
        Ok(())
    }
}
