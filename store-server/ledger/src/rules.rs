//! What keeps a blob. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use basemint_proto::{RepositoryId, Verb};
use serde::{Deserialize, Serialize};

/// One account's hold on one blob. Times are in Unix seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holding {
    pub size: u64,
    /// None is empty.
    stakes: BTreeMap<RepositoryId, Stake>,
    /// Those with a claim that is neither a mint's nor a copy's. Only an explicit release ends it.
    kept_by: BTreeSet<RepositoryId>,
    /// Whether there is a copy's claim, which is for no repository. The same goes for it.
    copied: bool,
    /// Whether a collection has deleted the blob since its last claim.
    deleted: bool,
    /// These three number claims in the view, and outlive a release.
    first_claim: Option<u64>,
    first_mint: Option<u64>,
    last_claim: Option<u64>,
}

/// One repository's part in a holding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Stake {
    mint: Option<Mint>,
    pinned: bool,
}

/// The latest mint claim that is not released.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Mint {
    at: i64,
    /// A pin gave it up that may have been another repository's.
    disputed: bool,
}

impl Holding {
    pub fn claim(&mut self, repository: &RepositoryId, verb: Verb, at: i64, size: u64, number: u64) {
        (self.size, self.deleted) = (size, false);
        self.first_claim.get_or_insert(number);
        self.last_claim = Some(number);
        if verb == Verb::Mint {
            self.first_mint.get_or_insert(number);
            self.edit(repository, |stake| {
                // The maximum, so that a clock that steps back cannot shorten the grace period.
                let at = stake.mint.map_or(at, |mint| mint.at.max(at));
                stake.mint = Some(Mint { at, disputed: false });
            });
        } else if verb == Verb::Copy {
            self.copied = true;
        } else {
            self.kept_by.insert(repository.clone());
        }
    }

    /// Ends every claim but those of other known repositories.
    pub fn release(&mut self, repository: &RepositoryId) {
        self.copied = false;
        for owner in [repository, &RepositoryId::unknown()] {
            self.kept_by.remove(owner);
            self.edit(owner, |stake| stake.mint = None);
        }
    }

    /// `repository` has pinned. `listed` is this blob's size in the pin (0 if unknown), if it is in there.
    pub fn repin(&mut self, repository: &RepositoryId, listed: Option<u64>, releases_until: Option<i64>) {
        if self.size == 0 {
            self.size = listed.unwrap_or(0);
        }
        self.edit(repository, |stake| {
            stake.pinned = listed.is_some();
            stake.mint.take_if(|mint| Some(mint.at) <= releases_until);
        });
    }

    /// A pin for the whole account gave up the mints until then. They stand, as it spoke for one repository.
    pub fn dispute(&mut self, until: i64) {
        self.edit(&RepositoryId::unknown(), |stake| {
            stake.mint.iter_mut().for_each(|mint| mint.disputed |= mint.at <= until);
        });
    }

    /// A collection took the blob, which is too late for a disputed claim. Any other came as it ran, and stands.
    pub fn note_collected(&mut self) {
        self.edit(&RepositoryId::unknown(), |stake| _ = stake.mint.take_if(|mint| mint.disputed));
    }

    /// A claim that came as the collection ran has put the blob back.
    pub fn note_deleted(&mut self) {
        self.deleted = self.was_ever_claimed() && !self.is_claimed();
    }

    fn edit(&mut self, repository: &RepositoryId, edit: impl FnOnce(&mut Stake)) {
        let mut stake = self.stakes.remove(repository).unwrap_or_default();
        edit(&mut stake);
        if stake != Stake::default() {
            self.stakes.insert(repository.clone(), stake);
        }
    }

    /// Those that pin or have minted it.
    pub fn repositories(&self) -> impl Iterator<Item = &RepositoryId> {
        self.stakes.keys()
    }

    pub fn claimed_by(&self) -> impl Iterator<Item = &RepositoryId> {
        let minters = self.stakes.iter().filter_map(|(repository, stake)| stake.mint.map(|_| repository));
        minters.filter(|repository| !self.kept_by.contains(repository)).chain(&self.kept_by)
    }

    /// Whether a release for no repository would end a copy's claim, and no other.
    pub fn is_a_mere_copy(&self) -> bool {
        self.copied && !self.claimed_by().any(RepositoryId::is_unknown)
    }

    fn is_kept(&self) -> bool {
        self.copied || !self.kept_by.is_empty()
    }

    pub fn is_pinned_by(&self, repository: &RepositoryId) -> bool {
        self.stakes.get(repository).is_some_and(|stake| stake.pinned)
    }

    pub fn is_pinned(&self) -> bool {
        self.stakes.values().any(|stake| stake.pinned)
    }

    pub fn is_claimed(&self) -> bool {
        self.copied || self.claimed_by().next().is_some()
    }

    pub fn is_held(&self) -> bool {
        self.is_kept() || !self.stakes.is_empty()
    }

    pub fn is_only_of_unknown_origin(&self) -> bool {
        self.is_held() && !self.is_kept() && self.repositories().all(RepositoryId::is_unknown)
    }

    pub fn was_ever_claimed(&self) -> bool {
        self.first_claim.is_some()
    }

    /// Whether a claim explains why the store has the blob.
    pub fn explains_it(&self) -> bool {
        self.was_ever_claimed() && !self.deleted
    }

    pub fn notable_claims(&self) -> impl Iterator<Item = u64> {
        [self.first_claim, self.first_mint, self.last_claim].into_iter().flatten()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Held,
    /// Nobody can have given up what nobody is known to have stored.
    NeverClaimed,
    Collectable,
}

/// From every account's holding of one blob. Where writers can go round the ledger, a blob that is back after
/// its deletion is one of theirs. Elsewhere it came from a backup.
pub fn fate(holdings: &[Holding], has_unseen_writers: bool) -> Fate {
    let explains = if has_unseen_writers { Holding::explains_it } else { Holding::was_ever_claimed };
    if holdings.iter().any(Holding::is_held) {
        Fate::Held
    } else if holdings.iter().any(explains) {
        Fate::Collectable
    } else {
        Fate::NeverClaimed
    }
}

#[cfg(test)]
mod tests {
    use super::{Fate::*, *};

    enum Step {
        Claim(&'static str, Verb, i64),
        PinWith(&'static str, i64),
        PinWithout(&'static str, i64),
        Release(&'static str),
        Dispute(i64),
        Collected,
        Deleted,
    }
    use Step::*;

    const MINT: Step = Claim("a", Verb::Mint, 10);

    fn after(steps: &[Step]) -> Holding {
        let (mut holding, id) = (Holding::default(), |id: &str| id.parse().unwrap());
        for step in steps {
            match *step {
                Claim(by, verb, at) => holding.claim(&id(by), verb, at, 5, 0),
                PinWith(by, until) => holding.repin(&id(by), Some(5), Some(until)),
                PinWithout(by, until) => holding.repin(&id(by), None, Some(until)),
                Release(by) => holding.release(&id(by)),
                Dispute(until) => holding.dispute(until),
                Collected => holding.note_collected(),
                Deleted => holding.note_deleted(),
            }
        }
        holding
    }

    #[test]
    fn one_repositorys_history() {
        for (case, steps, want) in [
            ("nothing on record", &[][..], NeverClaimed),
            ("minted, never pinned", &[MINT], Held),
            ("a pin within the grace period", &[MINT, PinWithout("a", 9)], Held),
            ("a pin after it", &[MINT, PinWithout("a", 10)], Collectable),
            ("pinned", &[MINT, PinWith("a", 10)], Held),
            ("dropped from a later pin", &[MINT, PinWith("a", 10), PinWithout("a", 0)], Collectable),
            ("minted again", &[MINT, Claim("a", Verb::Mint, 20), PinWithout("a", 15)], Held),
            ("minted after the pin", &[PinWithout("a", 99), MINT], Held),
            ("the clock stepped back", &[MINT, Claim("a", Verb::Mint, 1), PinWithout("a", 5)], Held),
            ("put", &[Claim("a", Verb::Put, 10), PinWithout("a", 99)], Held),
            ("copied, then minted", &[Claim("a", Verb::Copy, 1), MINT, PinWithout("a", 99)], Held),
            ("put and released", &[Claim("a", Verb::Put, 10), Release("a")], Collectable),
            ("minted and released", &[MINT, Release("a")], Collectable),
            ("released but pinned", &[MINT, PinWith("a", 0), Release("a")], Held),
            ("only ever pinned", &[PinWith("a", 0), PinWithout("a", 0)], NeverClaimed),
            ("minted as a collection ran", &[MINT, Collected], Held),
        ] {
            assert_eq!(fate(&[after(steps)], false), want, "{case}");
        }
    }

    #[test]
    fn no_repository_speaks_for_another() {
        const THEIRS: Step = Claim("b", Verb::Mint, 10);
        const STRAY: Step = Claim("unknown", Verb::Mint, 10);
        for (case, steps, want) in [
            ("another's pin", &[MINT, PinWithout("b", 99)][..], Held),
            ("another's pin, after ours", &[MINT, PinWith("a", 99), PinWithout("b", 99)], Held),
            ("another's release", &[MINT, Release("b"), Release("unknown")], Held),
            ("another's put", &[Claim("b", Verb::Put, 1), Claim("a", Verb::Put, 1), Release("a")], Held),
            ("a put for no repository", &[Claim("unknown", Verb::Put, 1), Release("a")], Collectable),
            ("minted by both", &[MINT, THEIRS, PinWithout("a", 99)], Held),
            ("given up by both", &[MINT, THEIRS, PinWithout("a", 99), Release("b")], Collectable),
            ("of unknown origin", &[STRAY, PinWith("a", 99), PinWithout("a", 99)], Held),
            ("of unknown origin, and released", &[STRAY, Release("a")], Collectable),
            ("a pin for the whole account", &[STRAY, Dispute(99)], Held),
            ("which a collection followed", &[STRAY, Dispute(99), Collected], Collectable),
            ("within its grace period", &[STRAY, Dispute(9), Collected], Held),
            ("minted again meanwhile", &[STRAY, Dispute(99), STRAY, Collected], Held),
            ("of a known repository", &[MINT, Dispute(99), Collected], Held),
        ] {
            assert_eq!(fate(&[after(steps)], false), want, "{case}");
        }
    }

    #[test]
    fn one_holder_is_enough() {
        let released = after(&[Claim("a", Verb::Put, 0), Release("a")]);
        assert_eq!(fate(&[released, after(&[MINT])], false), Held);
    }

    #[test]
    fn a_blob_that_is_back_after_its_deletion_may_be_a_strangers() {
        for (case, steps, among_strangers, alone) in [
            ("back with no claim", &[MINT, Release("a"), Deleted][..], NeverClaimed, Collectable),
            ("claimed again", &[MINT, Release("a"), Deleted, MINT, Release("a")], Collectable, Collectable),
            ("claimed as it was deleted", &[MINT, Deleted, Release("a")], Collectable, Collectable),
        ] {
            assert_eq!(
                [true, false].map(|unseen| fate(&[after(steps)], unseen)),
                [among_strangers, alone],
                "{case}"
            );
        }
    }

    /// If this fails, change the view's `LAYOUT` too.
    #[test]
    fn the_layout_is_unchanged() {
        let holding = after(&[MINT, PinWith("a", 0)]);
        assert_eq!(crate::codec::encode(&holding), [5, 1, 1, b'a', 1, 20, 0, 1, 0, 0, 0, 1, 0, 1, 0, 1, 0]);
    }
}
