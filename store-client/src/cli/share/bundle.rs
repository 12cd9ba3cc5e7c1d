//! `bundle create` and `bundle import`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use basemint_proto::BlobInfo;
use serde_json::json;

use crate::archive::{self, Index, Unpacking};
use crate::cli::Context;
use crate::cli::options::selection::Selection;
use crate::error::{Error, Exit, Result};
use crate::project::{Case, Manifest, Natives, stored_inputs_of};
use crate::run::{Label, LockedCase, Secrets, Slot, Tools};
use crate::store::{Cache, Trust};
use crate::system::files::shown;
use crate::terminal::{bytes, count};
use crate::verdict::CaseReport;

#[derive(clap::Subcommand)]
pub enum Verb {
    Create(Create),
    Import(Import),
}

/// Pack native files into one tar archive: those that were accepted, or else those that were minted, with the stored inputs
#[derive(clap::Args)]
#[command(after_help = "Examples:
  basemint bundle create --proposed -o change.tar.gz   # after `accept`, for a maintainer to mint
  basemint bundle create 'ocean/*' -o ocean.tar        # for a machine with no network")]
pub struct Create {
    #[command(flatten)]
    cases: Selection,
    /// The archive to write. A name that ends in .gz or .tgz makes it compressed
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Only the cases that are accepted and not yet minted
    #[arg(long)]
    proposed: bool,
    /// Pack this slot of each case, whatever its manifest says
    #[arg(long, visible_alias = "label", value_name = "LABEL", conflicts_with = "proposed")]
    from_slot: Option<Label>,
}

/// Fill the cache from a bundle, so that `replay --offline` and `check` need no store
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint bundle import ocean.tar && basemint replay --offline")]
pub struct Import {
    #[arg(value_name = "FILE")]
    bundle: PathBuf,
    #[command(flatten)]
    unpacking: Unpacking,
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (index, done) = match &self {
            Self::Create(args) => (args.run(context)?, format!("wrote {}", shown(&args.output))),
            Self::Import(args) => (
                archive::unpack(&args.bundle, &args.unpacking, &Cache::open()?, &context.printer, |_| true)?,
                format!("imported {}", shown(&args.bundle)),
            ),
        };
        let blobs = index.blobs();
        let size = blobs.iter().map(|blob| blob.size).sum();
        let (cases, held) = (count(index.cases.len(), "case"), count(blobs.len(), "blob"));
        context.printer.line(&format!("{done}: {cases}, {held} ({})", bytes(size)));
        let cases = Vec::from_iter(index.cases.keys());
        context
            .printer
            .document(&json!({"status": "ok", "cases": cases, "blobs": blobs.len(), "bytes": size}));
        Ok(Exit::Good)
    }
}

/// A case's files, and where they are unless the store has them.
type Packed = (Natives, Option<BTreeMap<BlobInfo, PathBuf>>);

impl Create {
    fn run(&self, context: &Context) -> Result<Index> {
        let (project, printer) = (context.project()?, &context.printer);
        let blobs = context.blobs(&project)?;
        let (mut index, mut sources, mut minted) = (Index::default(), BTreeMap::new(), Vec::new());
        let cases = self.cases.of(&project)?;
        for case in &cases {
            let (natives, in_slot) =
                self.choose(case, &context.tools(&blobs)).map_err(|error| error.about(&case.id))?;
            if natives.is_empty() {
                continue;
            }
            match in_slot {
                Some(files) => sources.extend(files),
                None => minted.extend(natives.values().copied()),
            }
            index.cases.insert(case.id.clone(), natives);
        }
        // A proposal is for a maintainer, who has the inputs.
        for (name, input) in
            stored_inputs_of(&cases).into_iter().filter(|_| !self.proposed && self.from_slot.is_none())
        {
            let blob = blobs
                .fetch_input(input, Trust::Hash)
                .map_err(|error| error.about(format!("the input {name}")))?;
            sources.insert(blob, blobs.cache.path_of(&blob.digest));
            index.inputs.insert(name.clone(), blob);
        }
        if index.blobs().is_empty() {
            let (lack, verb) = match (&self.from_slot, self.proposed) {
                (Some(label), _) => (format!("a slot `{label}` with native files"), label.after("run")),
                (None, true) => ("proposed native files".into(), "accept".into()),
                (None, false) => ("native files".into(), "accept` or `basemint mint".into()),
            };
            return Err(Error::new(format!("there is nothing to pack: no chosen case has {lack}"))
                .hint(format!("run `basemint {verb}` first")));
        }
        blobs.fetch(minted.iter().copied(), Trust::Hash)?.refuse()?;
        sources.extend(minted.into_iter().map(|blob| (blob, blobs.cache.path_of(&blob.digest))));
        let secrets = Secrets::of_environment(&cases);
        for (case, natives) in &index.cases {
            let files =
                Vec::from_iter(natives.iter().map(|(name, blob)| (name.clone(), sources[blob].clone())));
            secrets.refuse(&secrets.find(&files)?).map_err(|error| error.about(case))?;
        }
        let bar = printer.bytes_bar("packing", Some(sources.keys().map(|blob| blob.size).sum()));
        archive::pack(&self.output, &index, &sources, &bar)?;
        Ok(index)
    }

    fn choose(&self, case: &Case, tools: &Tools) -> Result<Packed> {
        let pack = |slot: Slot| -> Result<Packed> {
            slot.secrets.refuse(&slot.record.leaks)?;
            Ok((slot.record.native.clone(), Some(slot.originals())))
        };
        if let Some(label) = &self.from_slot {
            if CaseReport::unless_slot(case, label)?.is_some() {
                return Ok(Packed::default());
            }
            return pack(LockedCase::open(tools, case, "bundle")?.as_it_is(label)?.slot);
        }
        let Some(manifest) = Manifest::load(case)? else { return Ok(Packed::default()) };
        if manifest.proposed_native.is_empty() {
            return Ok(if self.proposed { Packed::default() } else { (manifest.native, None) });
        }
        let held = LockedCase::open(tools, case, "bundle")?;
        let mut details = Vec::new();
        for label in held.slots.labels_with(&manifest.proposed_native)? {
            let slot = held.as_it_is(&label)?.slot;
            // A `redact` rule that came after the acceptance changes them too.
            let changed = manifest
                .proposed_native
                .iter()
                .find(|(name, blob)| slot.record.native.get(*name) != Some(blob));
            match changed.map(|(name, _)| name).or(slot.edited.as_ref()) {
                Some(name) => details.push(format!("{name} has changed in the slot `{label}`")),
                None => return pack(slot),
            }
        }
        Err(Error { details, ..Error::new("no slot here holds the files that were accepted") }.hint(format!(
            "pack it where it was accepted, or run {} and {} again",
            case.command("run"),
            case.command("accept")
        )))
    }
}
