//! `mint`: store the native files, and only then let the manifest name them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use basemint_compare::Status;
use basemint_config::client::RelPath;
use basemint_proto::BlobInfo;

use super::bump::Bump;
use super::judge::{Standard, all_stand};
use super::{Built, Bundle, Label, Manifest, Naming, Natives, References, Sight, Workshop, bounds};
use crate::error::{Error, Exit, Result};
use crate::report::{CaseReport, Outcome, bytes, count};
use crate::store::{BlobFile, Trust};

#[derive(Clone, PartialEq)]
pub enum Origin {
    Execute,
    Replay,
    Slot,
    /// A folder of results, whose path may hold `$BASEMINT_CASE_DIR`.
    Folder(String),
}

pub struct MintOptions {
    pub origin: Origin,
    pub label: Label,
    pub bump_version: bool,
    pub dry_run: bool,
    /// Store this run's files even where the stored ones are equivalent.
    pub exact: bool,
    /// Make it a named baseline.
    pub naming: Option<Naming>,
}

impl Workshop<'_> {
    pub fn mint(&self, options: &MintOptions, references: &References) -> Result<CaseReport> {
        let current = self.next_manifest();
        let built = match &options.origin {
            Origin::Folder(path) => self.adopt(self.case.expand(path).as_ref(), &options.label)?,
            Origin::Execute => self.execute(&options.label, Sight::NativesAlone)?,
            Origin::Slot => self.rebuild(&options.label)?,
            Origin::Replay if current.native.is_empty() => {
                return CaseReport::skipped_unless_named(
                    self.case,
                    "it has no native files to replay",
                    "mint",
                );
            }
            Origin::Replay => self.replay(&options.label, &current)?,
        };
        // A named baseline is a record of the past, which outlives the inputs that made it.
        let naming = options.naming.clone().or(current.naming.clone());
        if naming.is_none() {
            self.require_current(&built.slot)?;
            bounds::require(self.case, &built.slot)?;
        }
        if built.slot.record.native.is_empty() {
            return Err(Error::failed("no output matches `native`, so there is nothing to store").hint(
                format!("widen `native`, or record the bundle alone with {}", self.case.command("accept")),
            ));
        }
        let kept = if options.exact { None } else { self.keeping_stored_blobs(&current, &built)? };
        let (native, bundle) = kept
            .as_ref()
            .map_or((&built.slot.record.native, &built.bundle), |(native, bundle)| (native, bundle));

        // The last digits of an extraction differ between machines, which is no reason to rewrite it.
        let wants_rederived = options.exact || options.bump_version && options.origin == Origin::Replay;
        let same_data = current.native.is_empty() || current.native == *native;
        let bundle =
            (wants_rederived || !same_data || !self.bundle_stands(&current, bundle)?).then_some(bundle);

        let mut next = current.clone();
        next.committed = bundle.map_or(next.committed, Bundle::digests);
        (next.native, next.proposed_native) = (native.clone(), Natives::new());
        next.catalog_hash = built.slot.record.catalog_hash.clone().filter(|_| naming.is_none());
        next.naming = naming;
        match self.bump_for(references, &next, native, Some(&built.slot))? {
            Some(bump) if !options.bump_version => return self.refusal(bump, &current, &built),
            Some(bump) => next.version = bump.version,
            None => {}
        }

        let files: Vec<_> =
            native.iter().map(|(name, blob)| (*blob, self.source_of(&built, name, blob))).collect();
        if options.dry_run {
            return self.preview(&next, &files);
        }
        self.tools.blobs.upload_natives(&self.case.id, &current.native, native, &files)?;
        let changed = self.promote(&next, bundle)?;
        let message = if changed { format!("minted {}", describe(&next)) } else { "unchanged".into() };
        Ok(CaseReport { cost: built.cost(), ..CaseReport::done(self.case, message, changed) })
    }

    /// The native set with each stored blob kept that is equivalent to the new file, and the bundle
    /// derived from exactly that set. Drift cannot add up, since the comparison is always with the kept one.
    fn keeping_stored_blobs(&self, current: &Manifest, fresh: &Built) -> Result<Option<(Natives, Bundle)>> {
        let (standard, blobs) = (Standard::of(self.case)?, self.tools.blobs);
        let mut chosen = fresh.slot.record.native.clone();
        let reports = standard.natives(blobs, &current.native, &chosen, Some(&fresh.slot))?;
        let equivalent = reports.iter().filter(|report| report.status == Status::Equivalent && !report.moved);
        let mut kept: Vec<_> =
            equivalent.filter_map(|report| current.native.get_key_value(report.path.as_str())).collect();
        kept.retain(|(name, blob)| chosen.get(*name).is_some_and(|fresh| fresh != *blob));
        // Files that the rules ignore were not fetched to be compared.
        let ignored = kept.iter().filter(|(name, _)| standard.rules.ignores_file(name.as_str()));
        let lacking = blobs.fetch(ignored.map(|(_, blob)| **blob), Trust::Hash)?;
        kept.retain(|(_, blob)| !lacking.contains(&blob.digest));
        if kept.is_empty() {
            return Ok(None);
        }
        chosen.extend(kept.into_iter().map(|(name, blob)| (name.clone(), *blob)));

        let label = Label::own(".kept");
        let rederived =
            self.materialise(&label, &chosen, None, &|name| self.source_of(fresh, name, &chosen[name]));
        let bundle = rederived.map(|built| built.bundle);
        self.slots.discard(&label)?;
        match bundle {
            Ok(bundle) => {
                Ok(all_stand(&standard.between(&bundle, &fresh.bundle)).then_some((chosen, bundle)))
            }
            // The extractor may need something that only the new files have.
            Err(error) if error.exit == Exit::Failed => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn source_of(&self, built: &Built, name: &RelPath, blob: &BlobInfo) -> PathBuf {
        built.slot.holding(name, blob).unwrap_or_else(|| self.tools.blobs.cache.path_of(&blob.digest))
    }

    fn refusal(&self, bump: Bump, current: &Manifest, built: &Built) -> Result<CaseReport> {
        let mut files = Standard::of(self.case)?.against_committed(self.case, current, &built.bundle)?;
        if built.bundle.is_summary && !current.native.is_empty() {
            files = Standard::of(self.case)?.natives(
                self.tools.blobs,
                &current.native,
                &built.slot.record.native,
                Some(&built.slot),
            )?;
        } else {
            files.extend(bump.natives);
        }
        let again = self.case.command(&format!("mint --bump-version --from-slot {}", built.slot.label));
        Ok(CaseReport {
            status: Outcome::Failed,
            message: format!("not minted: {}, which takes version {}", bump.cause, bump.version),
            hint: Some(format!("if that is intended, run {again}")),
            ..CaseReport::compared(&self.case.id, files)
        })
    }

    pub(super) fn preview(&self, next: &Manifest, files: &[BlobFile]) -> Result<CaseReport> {
        let sizes: BTreeMap<_, _> = files.iter().map(|(blob, _)| (blob.digest, blob.size)).collect();
        let missing = self.tools.blobs.remote()?.missing(&Vec::from_iter(sizes.keys().copied()))?;
        let upload = format!(
            "{} ({})",
            count(missing.len(), "blob"),
            bytes(missing.iter().filter_map(|digest| sizes.get(digest)).sum())
        );
        let change = if self.would_change(next)? {
            format!("mint {}", describe(next))
        } else {
            "change no file".into()
        };
        Ok(CaseReport::done(self.case, format!("would upload {upload}, and {change}"), false))
    }
}

pub(super) fn describe(manifest: &Manifest) -> String {
    let size = bytes(manifest.native.values().map(|blob| blob.size).sum());
    let (native, committed) = (count(manifest.native.len(), "native file"), manifest.committed.len());
    format!("version {}: {native} ({size}), {committed} committed", manifest.version)
}
