//! `bundle create` and `bundle import`.

use std::path::PathBuf;

use serde_json::json;

use crate::archive::{self, Contents, Index};
use crate::cli::Context;
use crate::cli::options::selection::Selection;
use crate::cli::options::unpacking::Unpacking;
use crate::error::{Exit, Result};
use crate::run::Label;
use crate::store::Cache;
use crate::system::files::shown;
use crate::terminal::{bytes, count};

#[derive(clap::Subcommand)]
pub enum Verb {
    Create(Create),
    Import(Import),
}

/// Pack the native files and stored inputs into a tar archive
///
/// It takes each case's proposed files if it has any, and otherwise its minted ones. Stored inputs go along with
/// minted files only.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  basemint bundle create --proposed -o change.tar.gz   # after `accept`, for a maintainer to mint
  basemint bundle create 'ocean/*' -o ocean.tar        # for a machine with no network")]
pub struct Create {
    #[command(flatten)]
    cases: Selection,
    /// Write the bundle here
    ///
    /// A name that ends in .gz or .tgz makes it compressed.
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Pack only the proposals
    ///
    /// These are the cases that are accepted and not yet minted.
    #[arg(long)]
    proposed: bool,
    /// Pack the files of this slot instead
    #[arg(long, visible_alias = "label", value_name = "LABEL", conflicts_with = "proposed")]
    from_slot: Option<Label>,
}

/// Fill the cache from a bundle, for working offline
///
/// Each blob is verified. A bundle that holds a link or a foreign file is refused.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint bundle import ocean.tar && basemint replay --offline")]
pub struct Import {
    /// The archive that `bundle create` wrote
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
                archive::unpack(
                    &args.bundle,
                    args.unpacking.max_bundle_size.as_u64(),
                    &Cache::open()?,
                    &context.printer,
                    |_| true,
                )?,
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

impl Create {
    fn run(&self, context: &Context) -> Result<Index> {
        let project = context.project()?;
        let contents = match &self.from_slot {
            Some(label) => Contents::Slot(label),
            None if self.proposed => Contents::Proposed,
            None => Contents::Baselines,
        };
        let blobs = context.blobs(&project)?;
        archive::create(&self.output, &context.tools(&blobs), &self.cases.of(&project)?, contents)
    }
}
