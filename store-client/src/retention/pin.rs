//! Tells a store what a repository needs.
//!
//! Clones share one pin, and the last stands. So what no remote's branch or tag names is pinned under the clone's
//! own id too, which only that clone's next pin replaces: unpushed commits, stashes, indexes and working trees.

use basemint_proto::{AccountName, Digest, PinReport, PinRequest, RetireRequest};

use super::{Needs, Owner, Reach};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::store::Keeper;
use crate::terminal::{Printer, blobs};

pub struct Pinning<'a> {
    pub printer: &'a Printer,
    pub keeper: &'a Keeper<'a>,
    pub force: bool,
    pub dry_run: bool,
}

pub struct Pinned<'a> {
    /// The repository's, with what the pins of its other ids released.
    pub report: PinReport,
    pub needs: Needs<'a>,
    /// Whether no other id took part.
    pub is_one_pin: bool,
}

impl Pinning<'_> {
    pub fn pin<'a>(&self, project: &'a Project, reach: Reach) -> Result<Pinned<'a>> {
        let Self { printer, keeper, force, dry_run } = *self;
        let busy = printer.busy("reading the manifests in git");
        let (mut needs, owner) = (Needs::of_repository(project, reach)?, Owner::of(project)?);
        drop(busy);
        if needs.blobs.is_empty() {
            needs.doubts.push(Error::new("no manifest names a native file, so the pin would be empty"));
        }
        needs.require_all(printer, force, ("pin", "pinned"))?;

        let (digests, policy) = (needs.blobs.keys().copied().collect(), Some(reach.to_string()));
        let repository = owner.pins_as.clone();
        // All of it first, so that nothing is unheld between two pins.
        let mut report = keeper.pin(PinRequest { digests, repository, policy, force, dry_run })?;
        let mut further = Vec::from_iter(self.pin_unshared(&owner, needs.unshared())?);
        further.extend(self.retire_own(owner, &needs, &report.account)?);
        further.iter().for_each(|other| report.released += other.released);
        Ok(Pinned { report, needs, is_one_pin: further.is_empty() })
    }

    fn pin_unshared(&self, owner: &Owner, digests: Vec<Digest>) -> Result<Option<PinReport>> {
        let Self { printer, keeper, dry_run, .. } = *self;
        let Some(repository) = owner.clone.clone().filter(|_| !digests.is_empty()) else { return Ok(None) };
        let policy = Some("what only this clone names".into());
        let own = keeper.pin(PinRequest { digests, repository, policy, force: true, dry_run })?;
        printer.note(&format!(
            "only this clone names {}, which `{}` pins too",
            blobs(own.pinned),
            own.repository
        ));
        Ok(Some(own))
    }

    /// Gives up the other ids that this pin speaks for, and that still hold something.
    fn retire_own(&self, owner: Owner, needs: &Needs, account: &AccountName) -> Result<Vec<PinReport>> {
        let Self { printer, keeper, dry_run, .. } = *self;
        let mut spent = if needs.doubts.is_empty() { owner.takes_over } else { Vec::new() };
        spent.extend(owner.clone.filter(|_| needs.unshared().is_empty()));
        let account = keeper.accounts()?.into_iter().find(|listed| listed.account == *account);
        let holders =
            account.into_iter().flat_map(|account| account.repositories).map(|held| held.repository);
        let retire = |repository| {
            printer.note(&format!("this pin also speaks for `{repository}`"));
            keeper.retire(RetireRequest { repository, dry_run })
        };
        holders.filter(|holder| spent.contains(holder)).map(retire).collect()
    }
}
