use std::path::Path;

use basemint_blobs::StoreError;
use basemint_proto::{Digest, Verb};
use serde_json::json;

use super::status::absent_and_trashed;
use super::weigh;
use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::project::Project;
use crate::retention::{Needs, Reach};
use crate::store::{Cache, Lacking, Location, NamedBy, Remote};
use crate::terminal::{Printer, abridged, bytes, count};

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

/// What is to be copied.
enum Cargo<'a> {
    Listed(Vec<(Digest, Option<u64>)>),
    Named(Needs<'a>),
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project_if_any()?, &context.printer);
        let locate = |store: &str| Location::parse(store, Path::new("."));
        let (from, to) = (locate(&self.from)?, locate(&self.to)?);
        if from.is_same_store(&to) {
            return Err(Error::new("FROM and TO are the same store"));
        }
        let is_personal = from.is_personal();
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

        let cargo = self.choose(printer, project.as_ref(), &from, is_personal)?;
        let mut blobs = match &cargo {
            Cargo::Listed(blobs) => blobs.clone(),
            Cargo::Named(needs) => {
                needs.blobs.iter().map(|(digest, mention)| (*digest, mention.size)).collect()
            }
        };
        let mut lacking = from.copy_to(printer, &to, &blobs, &Cache::open()?.scratch()?)?;
        blobs.retain(|(digest, _)| !lacking.contains(digest));
        if let Cargo::Named(needs) = &cargo {
            excuse_the_past(printer, needs, &from, &mut lacking);
        }
        lacking.refuse()?;

        let (copied, wire_bytes) =
            (to.traffic().blobs_transferred, from.traffic().wire_bytes + to.traffic().wire_bytes);
        let size = blobs.iter().filter_map(|(_, size)| *size).fold(0, u64::saturating_add);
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

    fn choose<'a>(
        &self,
        printer: &Printer,
        project: Option<&'a Project>,
        from: &Remote,
        is_personal: bool,
    ) -> Result<Cargo<'a>> {
        let needs = |reason: &str, otherwise: &str| {
            let project = project.ok_or_else(|| {
                Error::new(format!("{reason}, and there is no basemint.toml in this folder or above it"))
                    .hint(format!("run this in a project, to copy what its repository names; or {otherwise}"))
            })?;
            let _busy = printer.busy("reading the manifests in git");
            Needs::of_repository(project, Reach::AllHistory)
        };
        let whole = |needs: Needs<'a>| {
            weigh(printer, &needs.doubts, self.force, ("copy", "copied")).map(|()| Cargo::Named(needs))
        };
        if self.referenced {
            return whole(needs("--referenced takes a project", "name its file with --config")?);
        }
        if is_personal && !self.all {
            let reason = format!("{} holds the files of all your projects", from.location());
            let cargo = whole(needs(&reason, "pass --all to copy every one")?)?;
            printer.note(&format!("copying only what this repository names, since {reason}"));
            return Ok(cargo);
        }
        match from.list() {
            Err(error @ (StoreError::Denied(_) | StoreError::Unsupported(_))) => {
                let reason = format!("{} cannot be listed: {error}", from.location());
                if self.all {
                    return Err(
                        Error::new(reason).hint("without --all, it copies what this repository names")
                    );
                }
                let needs = needs(&reason, "name a store that can be listed")?;
                printer.warn(&format!("copying only what the manifests name, since {reason}"));
                // Nobody asked for a whole history here, so a part of one will do.
                needs.doubts.iter().for_each(|doubt| printer.warn(&format!("some may be left out: {doubt}")));
                Ok(Cargo::Named(needs))
            }
            listed => {
                let mut blobs = Vec::from_iter(listed?.iter().map(|blob| (blob.digest, Some(blob.size))));
                blobs.extend(named_in_the_trash(printer, project, from, &blobs));
                Ok(Cargo::Listed(blobs))
            }
        }
    }
}

/// A listing leaves out the trash, where a blob may lie that git still names.
fn named_in_the_trash(
    printer: &Printer,
    project: Option<&Project>,
    from: &Remote,
    listed: &[(Digest, Option<u64>)],
) -> Vec<(Digest, Option<u64>)> {
    let find = |project| -> Result<Vec<_>> {
        let mut named = Needs::of_clone(project)?.blobs;
        listed.iter().for_each(|(digest, _)| _ = named.remove(digest));
        let (_, trashed) = absent_and_trashed(from, &Vec::from_iter(named.keys().copied()))?;
        Ok(trashed.into_iter().filter_map(|digest| Some((digest, named.get(&digest)?.size))).collect())
    };
    let in_trash = from.folder_keeper().map(|folder| folder.usage().1.blobs);
    let named =
        project.filter(|_| in_trash != Some(0)).map_or(Ok(Vec::new()), find).unwrap_or_else(|error| {
            printer.warn(&format!("what git names is not looked for in the trash: {error}"));
            Vec::new()
        });
    if !named.is_empty() {
        let named = count(named.len(), "blob");
        printer.warn(&format!("git names {named} in the trash, copied too; `basemint store pin` keeps them"));
    }
    if let Some(rest @ 1..) = in_trash.map(|all| all.saturating_sub(named.len() as u64)) {
        printer.note(&format!("left out: {} in the trash", count(rest, "blob")));
    }
    named
}

/// An earlier baseline may have been collected, or minted to another store. Only today's must be there.
fn excuse_the_past(printer: &Printer, needs: &Needs, from: &Remote, lacking: &mut Lacking) {
    let is_past = |digest: &Digest| needs.blobs.get(digest).is_some_and(|mention| !mention.in_working_tree);
    let absent = needs.describe(&lacking.take_absent(is_past));
    if !absent.is_empty() {
        printer.warn(&format!("{} lacks {} that git names:", from.location(), count(absent.len(), "blob")));
        abridged(absent.into_iter()).iter().for_each(|line| printer.note(&format!("  {line}")));
    }
}
