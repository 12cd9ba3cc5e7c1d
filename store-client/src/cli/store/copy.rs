use std::collections::BTreeSet;
use std::path::Path;

use basemint_blobs::StoreError;
use basemint_proto::{BlobInfo, Verb};
use serde_json::json;

use crate::baseline::Manifest;
use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::project::Project;
use crate::report::{bytes, count};
use crate::store::{Cache, Location, NamedBy, Remote};

/// Copy the blobs that one store has and another lacks, verified
///
/// A static host cannot be listed, nor can a daemon without a credential. From those, it copies
/// what the project's manifests name. BASEMINT_TOKEN goes to TO; to FROM only if TO is no daemon,
/// or if --store names FROM.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint store copy https://baselines.example.org /backup/baselines")]
pub struct Args {
    from: String,
    to: String,
    /// Copy only what the project's manifests name
    #[arg(long)]
    referenced: bool,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project_if_any()?, &context.printer);
        let locate = |store: &str| Location::parse(store, Path::new("."));
        let (from, to) = (locate(&self.from)?, locate(&self.to)?);
        if from == to {
            return Err(Error::new("FROM and TO are the same store"));
        }
        // One token is for one daemon. The other gets its saved login, like a store that a project names.
        let named = context.named_store().map(locate).transpose()?;
        let token_is_for_source = !matches!(to, Location::Http(_)) || named.as_ref() == Some(&from);
        let open = |location, gets_token| {
            let named_by = if gets_token || matches!(location, Location::Bucket(_)) {
                NamedBy::User
            } else {
                NamedBy::Project
            };
            Remote::open(&context.choice(location, named_by, project.as_ref(), Verb::Copy))
        };
        let (from, to) = (open(from, token_is_for_source)?, open(to, !token_is_for_source)?);
        to.preflight()?;

        let blobs = match if self.referenced { None } else { Some(from.list()) } {
            None => referenced(&context.project()?)?,
            Some(Err(error @ (StoreError::Denied(_) | StoreError::Unsupported(_)))) => {
                let unlisted = format!("{} cannot be listed: {error}", from.location());
                let project = project.as_ref().ok_or_else(|| {
                    Error::new(&unlisted).hint("run this in a project, to copy what its manifests name")
                })?;
                printer.warn(&format!("copying only what the manifests name, since {unlisted}"));
                referenced(project)?
            }
            Some(listed) => listed?,
        };
        from.copy_to(printer, &to, &blobs, &Cache::open()?.scratch()?)?.refuse()?;
        let (copied, wire_bytes) =
            (to.traffic().blobs_transferred, from.traffic().wire_bytes + to.traffic().wire_bytes);
        let size = blobs.iter().map(|blob| blob.size).fold(0, u64::saturating_add);
        printer.line(&format!(
            "copied {}; {} holds all {} ({})",
            count(copied, "blob"),
            to.location(),
            blobs.len(),
            bytes(size)
        ));
        printer.document(&json!({"status": "ok", "blobs": blobs.len(), "bytes": size, "blobs_transferred": copied, "wire_bytes": wire_bytes}));
        Ok(Exit::Good)
    }
}

fn referenced(project: &Project) -> Result<Vec<BlobInfo>> {
    let manifests = project.cases()?.iter().map(Manifest::load).collect::<Result<Vec<_>>>()?;
    let blobs: BTreeSet<_> =
        manifests.into_iter().flatten().flat_map(|manifest| manifest.native.into_values()).collect();
    Ok(blobs.into_iter().collect())
}
