//! How a repository says what it needs. It moves no blob out of the store.

use std::collections::BTreeMap;

use basemint_proto::{
    AccountName, BlobInfo, Digest, ErrorCode, PinReport, PinRequest, RepositoryId, RetireRequest, Tally,
};
use jiff::Timestamp;

use crate::{
    Claimant, Event, Keeping, Owner, PinEvent, Record, View,
    fault::{Fault, Result},
    view::newest_list,
};

/// What a pin does to what its repository held before.
#[derive(Clone, Copy)]
enum Earlier {
    Stays,
    /// The last pin goes, and so do the mint claims up to this time.
    GoesUntil(Timestamp),
}

impl Earlier {
    fn goes_until(self) -> Option<Timestamp> {
        match self {
            Self::Stays => None,
            Self::GoesUntil(time) => Some(time),
        }
    }
}

/// What a new pin would do to an account's holdings.
#[derive(Default)]
struct Effect {
    released: Tally,
    of_unknown_origin: Tally,
    /// How many blobs of the repository's last pin are listed again, and the others with their sizes.
    pinned_again: usize,
    left_out: BTreeMap<Digest, u64>,
}

/// For the account of `by`, and the repository that the request names.
pub fn pin(keeping: Keeping, by: &Claimant, request: PinRequest, now: Timestamp) -> Result<PinReport> {
    // Whoever names no repository cannot know what the others who name none still need.
    let earlier = if request.repository.is_unknown() { Earlier::Stays } else { past_grace(keeping, now) };
    set_pin(keeping, by, request, earlier, now)
}

/// Pins nothing on the repository's behalf, be it the unknown one.
pub fn retire(keeping: Keeping, by: &Claimant, request: RetireRequest, now: Timestamp) -> Result<PinReport> {
    let (RetireRequest { repository, dry_run }, ledger) = (request, keeping.ledger);
    let account = &by.account;
    let recorded = ledger.view(|view| view.account(account))?.repositories.contains_key(&repository);
    // A list that the ledger does not name stops collection, and goes this way too.
    let has_list = ledger
        .journal
        .owners_of_lists()?
        .contains(&Owner { account: account.clone(), repository: repository.clone() });
    if !(recorded || has_list || repository.is_unknown()) {
        let message = format!("account `{account}` has no repository `{repository}`");
        return Err(
            Fault::new(ErrorCode::BadRequest, message).with_hint("`basemint store status` lists them")
        );
    }
    let nothing = PinRequest { repository, dry_run, force: true, ..PinRequest::default() };
    set_pin(keeping, by, nothing, past_grace(keeping, now), now)
}

fn past_grace(keeping: Keeping, now: Timestamp) -> Earlier {
    Earlier::GoesUntil(now.checked_sub(keeping.grace).unwrap_or(Timestamp::UNIX_EPOCH))
}

fn set_pin(
    keeping: Keeping,
    by: &Claimant,
    request: PinRequest,
    earlier: Earlier,
    now: Timestamp,
) -> Result<PinReport> {
    let (Keeping { ledger, shelf, .. }, Claimant { account, who, .. }) = (keeping, by);
    let PinRequest { mut digests, repository, policy, force, dry_run } = request;
    digests.sort_unstable();
    digests.dedup();

    let _pinning = ledger.pinning.lock();
    ledger.gather()?;
    let (effect, last_list) = ledger.view(|view| {
        let last_list = newest_list(view.account(account)?.pin_of(&repository));
        Ok((effect_of(view, account, &repository, &digests, earlier)?, last_list))
    })?;
    if let Some(risk) = risk(digests.len(), &effect, earlier).filter(|_| !force) {
        let message = format!("the pin of repository `{repository}` in account `{account}` {risk}");
        return Err(Fault::new(ErrorCode::Unsafe, message).with_hint("if the pin is right, force it"));
    }

    let only_adds = matches!(earlier, Earlier::Stays);
    let (mut list, mut pinned) =
        (if only_adds { effect.left_out } else { BTreeMap::new() }, Tally::default());
    let mut sizes = Vec::from_iter(shelf.peek(&digests)?.into_iter().map(|found| Some(found?.blob.size)));
    for (digest, size) in digests.iter().zip(&sizes) {
        pinned.add(size.unwrap_or(0));
        list.insert(*digest, size.unwrap_or(0));
    }
    if !dry_run {
        let blobs = Vec::from_iter(list.into_iter().map(|(digest, size)| BlobInfo { digest, size }));
        // List, record, then remove the old list: after any crash, the ledger names a list that exists.
        let owner = Owner { account: account.clone(), repository: repository.clone() };
        let list = ledger.journal.write_list(&owner, &blobs)?;
        let event = Event::Pin(PinEvent {
            releases_own_mints_until: earlier.goes_until(),
            extends: only_adds.then_some(last_list),
            policy,
            ..PinEvent::new(account.clone(), repository.clone(), list, blobs.len() as u64)
        });
        ledger.append([Record { at: now, who: who.into(), event }])?;
        ledger.journal.supersede_lists(&owner, &list)?;
        // After the record, so that what a collection took meanwhile comes back, or is reported.
        ledger.journal.outwait_deletions(&digests)?;
        sizes = shelf.bring_back(&digests)?;
    }

    let missing = digests.iter().zip(sizes).filter_map(|(digest, size)| size.is_none().then_some(*digest));
    Ok(PinReport {
        account: account.clone(),
        repository,
        dry_run,
        pinned,
        released: effect.released,
        of_unknown_origin: effect.of_unknown_origin,
        missing: missing.collect(),
    })
}

fn effect_of(
    view: &View,
    account: &AccountName,
    repository: &RepositoryId,
    digests: &[Digest],
    earlier: Earlier,
) -> Result<Effect> {
    let mut effect = Effect::default();
    view.for_each_holding(account, |digest, mut holding| {
        let (was_held, was_pinned) = (holding.is_held(), holding.is_pinned_by(repository));
        let listed = digests.binary_search(&digest).is_ok();
        effect.pinned_again += usize::from(was_pinned && listed);
        effect.left_out.extend((was_pinned && !listed).then_some((digest, holding.size)));
        let stays = listed || (was_pinned && matches!(earlier, Earlier::Stays));
        holding.repin(repository, stays.then_some(0), earlier.goes_until().map(Timestamp::as_second));
        if was_held && !holding.is_held() {
            effect.released.add(holding.size);
        }
        if holding.is_only_of_unknown_origin() {
            effect.of_unknown_origin.add(holding.size);
        }
        Ok(())
    })?;
    Ok(effect)
}

/// Why a pin looks like a mistake.
fn risk(listed: usize, effect: &Effect, earlier: Earlier) -> Option<String> {
    if listed == 0 {
        return Some("is empty".into());
    }
    let drops_all = earlier.goes_until().is_some() && effect.pinned_again == 0 && !effect.left_out.is_empty();
    drops_all.then(|| format!("keeps none of the {} blobs in its last pin", effect.left_out.len()))
}
