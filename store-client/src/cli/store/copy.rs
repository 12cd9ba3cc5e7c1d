use std::path::Path;

use basemint_proto::Verb;
use serde_json::json;

use crate::cli::Context;
use crate::error::{Exit, Result};
use crate::retention::copy::{Copied, Copying, Scope};
use crate::store::Location;
use crate::terminal::{bytes, count};

/// Copy the blobs that one store has and another lacks
///
/// Your personal store and your cache hold all your projects, so only what this repository names is copied from them.
/// The same goes for a static host, and for a daemon without a credential, since neither can be listed.
///
/// Each blob is verified. If FROM lacks one that today's baselines need, the rest is copied and the exit status is 2.
/// BASEMINT_TOKEN goes to TO. It goes to FROM only if TO is not a daemon, or if --store names FROM.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint store copy https://baselines.example.org /backup/baselines")]
pub struct Args {
    /// The directory or URL to read
    from: String,
    /// The directory or URL to write
    to: String,
    /// Copy only what this repository names
    ///
    /// That is every blob in its working tree, and in the history of all its refs.
    #[arg(long)]
    referenced: bool,
    /// Copy everything, even from your personal store
    #[arg(long, conflicts_with_all = ["referenced", "force"])]
    all: bool,
    /// Go on even if git's history is incomplete
    ///
    /// It may be so in a shallow clone, with refs that are not fetched, or past an unreadable manifest.
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project_if_any()?, &context.printer);
        let locate = |store: &str| Location::parse(store, Path::new("."));
        let scope = match (self.referenced, self.all) {
            (true, _) => Scope::Referenced,
            (_, true) => Scope::All,
            _ => Scope::Usual,
        };
        let copying = Copying { printer, project: project.as_ref(), scope, force: self.force };
        let (from, to) = (locate(&self.from)?, locate(&self.to)?);
        let named = context.named_store().map(locate).transpose()?;
        let choice = |location, named_by| context.choice(location, named_by, project.as_ref(), Verb::Copy);
        let Copied { to, held, traffic } = copying.copy(from, to, named.as_ref(), choice)?;
        let copied = count(traffic.blobs_transferred, "blob");
        printer.line(&format!("copied {copied}; {to} holds all {} ({})", held.blobs, bytes(held.bytes)));
        printer.document(&json!({"status": "ok", "blobs": held.blobs, "bytes": held.bytes, "blobs_transferred": traffic.blobs_transferred, "wire_bytes": traffic.wire_bytes}));
        Ok(Exit::Good)
    }
}
