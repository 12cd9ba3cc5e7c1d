//! What keeps a blob. No I/O.

use basemint_proto::Verb;
use serde::{Deserialize, Serialize};

/// One project's hold on one blob. Times are in Unix seconds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holding {
    pub size: u64,
    /// The latest mint claim that is not released.
    minted_at: Option<i64>,
    /// Whether there is a claim of another verb, which only an explicit release ends.
    kept: bool,
    pub pinned: bool,
    /// These three are offsets into the ledger, and outlive a release.
    first_claim: Option<u64>,
    first_mint: Option<u64>,
    last_claim: Option<u64>,
}

impl Holding {
    pub fn claim(&mut self, verb: Verb, at: i64, size: u64, offset: u64) {
        self.size = size;
        self.first_claim.get_or_insert(offset);
        self.last_claim = Some(offset);
        if verb == Verb::Mint {
            // The maximum, so that a clock that steps back cannot shorten the grace period.
            self.minted_at = self.minted_at.max(Some(at));
            self.first_mint.get_or_insert(offset);
        } else {
            self.kept = true;
        }
    }

    pub fn release(&mut self) {
        (self.minted_at, self.kept) = (None, false);
    }

    /// The project has pinned. `listed` is this blob's size in the pin (0 if unknown), if it is in there.
    pub fn repin(&mut self, listed: Option<u64>, releases_mints_until: i64) {
        self.pinned = listed.is_some();
        if self.size == 0 {
            self.size = listed.unwrap_or(0);
        }
        self.minted_at.take_if(|at| *at <= releases_mints_until);
    }

    pub fn is_claimed(&self) -> bool {
        self.kept || self.minted_at.is_some()
    }

    pub fn is_held(&self) -> bool {
        self.pinned || self.is_claimed()
    }

    pub fn was_ever_claimed(&self) -> bool {
        self.first_claim.is_some()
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

/// From every project's holding of one blob.
pub fn fate<'a>(holdings: impl Iterator<Item = &'a Holding> + Clone) -> Fate {
    if holdings.clone().any(Holding::is_held) {
        Fate::Held
    } else if holdings.into_iter().any(Holding::was_ever_claimed) {
        Fate::Collectable
    } else {
        Fate::NeverClaimed
    }
}

#[cfg(test)]
mod tests {
    use super::{Fate::*, *};

    enum Step {
        Claim(Verb, i64),
        PinWith(i64),
        PinWithout(i64),
        Release,
    }
    use Step::*;

    fn after(steps: &[Step]) -> Holding {
        let mut holding = Holding::default();
        for step in steps {
            match *step {
                Claim(verb, at) => holding.claim(verb, at, 5, 0),
                PinWith(until) => holding.repin(Some(5), until),
                PinWithout(until) => holding.repin(None, until),
                Release => holding.release(),
            }
        }
        holding
    }

    #[test]
    fn one_projects_history() {
        const MINT: Step = Claim(Verb::Mint, 10);
        for (case, steps, want) in [
            ("nothing on record", &[][..], NeverClaimed),
            ("minted, never pinned", &[MINT], Held),
            ("a pin within the grace period", &[MINT, PinWithout(9)], Held),
            ("a pin after it", &[MINT, PinWithout(10)], Collectable),
            ("pinned", &[MINT, PinWith(10)], Held),
            ("dropped from a later pin", &[MINT, PinWith(10), PinWithout(0)], Collectable),
            ("minted again", &[MINT, Claim(Verb::Mint, 20), PinWithout(15)], Held),
            ("minted after the pin", &[PinWithout(99), MINT], Held),
            ("the clock stepped back", &[MINT, Claim(Verb::Mint, 1), PinWithout(5)], Held),
            ("put", &[Claim(Verb::Put, 10), PinWithout(99)], Held),
            ("copied, then minted", &[Claim(Verb::Copy, 1), MINT, PinWithout(99)], Held),
            ("put and released", &[Claim(Verb::Put, 10), Release], Collectable),
            ("released but pinned", &[MINT, PinWith(0), Release], Held),
            ("only ever pinned", &[PinWith(0), PinWithout(0)], NeverClaimed),
        ] {
            assert_eq!(fate([after(steps)].iter()), want, "{case}");
        }
    }

    #[test]
    fn one_holder_is_enough() {
        let released = after(&[Claim(Verb::Put, 0), Release]);
        assert_eq!(fate([released, after(&[Claim(Verb::Mint, 0)])].iter()), Held);
    }

    /// If this fails, change the index's `LAYOUT` too.
    #[test]
    fn the_layout_is_unchanged() {
        let holding = after(&[Claim(Verb::Mint, 10), PinWith(0)]);
        assert_eq!(crate::index::encode(&holding), [5, 1, 20, 0, 1, 1, 0, 1, 0, 1, 0]);
    }
}
