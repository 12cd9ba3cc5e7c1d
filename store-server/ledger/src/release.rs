//! How an account gives up its claims on named blobs. It moves no blob out of the store.

use basemint_proto::{Digest, ForeignClaim, ReleaseReport};
use jiff::Timestamp;

use crate::{Claimant, Event, Ledger, Record, fault::Result};

pub fn release(ledger: &Ledger, by: &Claimant, digests: &[Digest], now: Timestamp) -> Result<ReleaseReport> {
    let Claimant { account, repository, who, .. } = by;
    let mut digests = digests.to_vec();
    digests.sort_unstable();
    digests.dedup();
    let _pinning = ledger.pinning.lock();
    ledger.gather()?;
    let holdings: Vec<_> =
        ledger.view(|view| digests.iter().map(|digest| view.holding(account, digest)).collect())?;

    let (released, not_claimed, still_pinned, still_claimed) = Default::default();
    let mut report =
        ReleaseReport { account: account.clone(), released, not_claimed, still_pinned, still_claimed };
    let mut records = Vec::new();
    for (digest, before) in digests.into_iter().zip(holdings) {
        let mut after = before.clone();
        after.release(repository);
        report.not_claimed.extend((!before.is_claimed()).then_some(digest));
        report.still_pinned.extend(after.is_pinned().then_some(digest));
        let foreign = after.claimed_by().map(|other| ForeignClaim { digest, repository: other.clone() });
        report.still_claimed.extend(foreign);
        if after != before {
            report.released.add(before.size);
            let event = Event::Release { account: account.clone(), repository: repository.clone(), digest };
            records.push(Record { at: now, who: who.into(), event });
        }
    }
    ledger.append(records)?;
    Ok(report)
}
