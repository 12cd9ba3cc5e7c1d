//! Copies between two stores: which blobs go, and which of them must be there.

use basemint_blobs::StoreError;
use basemint_proto::{Digest, Tally};

use super::presence::absent_and_trashed;
use super::{Needs, Reach};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::store::{Cache, Choice, Location, NamedBy, Remote, Traffic};
use crate::terminal::{Printer, count};

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Everything, unless the source is personal or cannot be listed.
    Usual,
    /// What the repository names.
    Referenced,
    All,
}

pub struct Copying<'a> {
    pub printer: &'a Printer,
    pub project: Option<&'a Project>,
    pub scope: Scope,
    pub force: bool,
}

pub struct Copied {
    pub to: String,
    /// Copied now, or there before.
    pub held: Tally,
    pub traffic: Traffic,
}

/// What is to be copied.
enum Cargo<'a> {
    Listed(Vec<(Digest, Option<u64>)>),
    Named(Needs<'a>),
}

impl<'a> Copying<'a> {
    /// `named` is the store of `--store` or `BASEMINT_STORE`.
    pub fn copy(
        &self,
        from: Location,
        to: Location,
        named: Option<&Location>,
        choice: impl Fn(Location, NamedBy) -> Choice,
    ) -> Result<Copied> {
        if from.is_same_store(&to) {
            return Err(Error::new("FROM and TO are the same store"));
        }
        let is_personal = from.is_personal();
        // One token is for one daemon. The other gets its saved login, like a store that a project names.
        let token_is_for_source = !matches!(to, Location::Http(_)) || named == Some(&from);
        let open = |location, gets_token| {
            let is_users = gets_token || matches!(location, Location::Bucket(_));
            Remote::open(&choice(location, if is_users { NamedBy::User } else { NamedBy::Project }))
        };
        let (from, to) = (open(from, token_is_for_source)?, open(to, !token_is_for_source)?);
        to.preflight()?;

        let held = self.carry(&self.choose(&from, is_personal)?, &from, &to)?;
        let mut traffic = to.traffic();
        traffic.wire_bytes += from.traffic().wire_bytes;
        Ok(Copied { to: to.location(), held, traffic })
    }

    fn carry(&self, cargo: &Cargo, from: &Remote, to: &Remote) -> Result<Tally> {
        let blobs = match cargo {
            Cargo::Listed(blobs) => blobs.clone(),
            Cargo::Named(needs) => {
                needs.blobs.iter().map(|(digest, mention)| (*digest, mention.size)).collect()
            }
        };
        let mut lacking = from.copy_to(self.printer, to, &blobs, &Cache::open()?.scratch()?)?;
        let mut held = Tally::default();
        blobs
            .iter()
            .filter(|(digest, _)| !lacking.contains(digest))
            .for_each(|(_, size)| held.add(size.unwrap_or(0)));
        if let Cargo::Named(needs) = cargo {
            // An earlier baseline may have been collected, or minted to another store. Only today's must be there.
            needs.warn_of(
                self.printer,
                &from.location(),
                &lacking.take_absent(|digest| !needs.is_current(digest)),
            );
        }
        lacking.refuse().map(|()| held)
    }

    fn choose(&self, from: &Remote, is_personal: bool) -> Result<Cargo<'a>> {
        let Self { printer, project, scope, force } = *self;
        let needs = |reason: &str, otherwise: &str| {
            let project = project.ok_or_else(|| {
                Error::new(format!("{reason}, and there is no basemint.toml in this folder or above it"))
                    .hint(format!("run this in a project, to copy what its repository names; or {otherwise}"))
            })?;
            let _busy = printer.busy("reading the manifests in git");
            Needs::of_repository(project, Reach::AllHistory)
        };
        let whole = |needs: Needs<'a>| {
            needs.require_all(printer, force, ("copy", "copied")).map(|()| Cargo::Named(needs))
        };
        if scope == Scope::Referenced {
            return whole(needs("--referenced takes a project", "name its file with --config")?);
        }
        if is_personal && scope != Scope::All {
            let reason = format!("{} holds the files of all your projects", from.location());
            let cargo = whole(needs(&reason, "pass --all to copy every one")?)?;
            printer.note(&format!("copying only what this repository names, since {reason}"));
            return Ok(cargo);
        }
        match from.list() {
            Err(error @ (StoreError::Denied(_) | StoreError::Unsupported(_))) => {
                let reason = format!("{} cannot be listed: {error}", from.location());
                if scope == Scope::All {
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
