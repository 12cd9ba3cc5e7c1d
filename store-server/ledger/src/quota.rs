//! Whether an account may claim more.

use std::collections::HashMap;

use basemint_proto::{AccountName, BlobInfo, Digest, ErrorCode};
use bytesize::ByteSize;

use crate::{
    Event, Journal, Outline, Owner, PinEvent, Record, View,
    fault::{Fault, Result},
};

/// Distinct blobs that an account with a quota wants to claim.
pub struct Charge {
    pub account: AccountName,
    pub quota: ByteSize,
    pub blobs: Vec<BlobInfo>,
}

/// Blobs admitted in the same group of appends, which the view does not show yet.
pub type Admitted = HashMap<AccountName, HashMap<Digest, u64>>;

/// The inner result is the verdict. What an account already holds is free, even when it is over its quota.
pub fn check_quota(view: &View, charge: &Charge, admitted: &mut Admitted) -> Result<Result<()>> {
    let Charge { account, quota, blobs } = charge;
    let admitted = admitted.entry(account.clone()).or_default();
    let mut added = HashMap::new();
    for blob in blobs.iter().filter(|blob| !admitted.contains_key(&blob.digest)) {
        let holding = view.holding(account, &blob.digest)?;
        // A blob that was pinned before it was stored has been charged nothing so far.
        let charged = if holding.is_held() { holding.size } else { 0 };
        added.insert(blob.digest, blob.size.saturating_sub(charged));
    }
    let used = view.account(account)?.usage.bytes + admitted.values().sum::<u64>();
    let wanted: u64 = added.values().sum();
    if wanted > 0 && used.saturating_add(wanted) > quota.as_u64() {
        let (used, wanted) = (ByteSize(used), ByteSize(wanted));
        let message =
            format!("account `{account}` uses {used} of its quota of {quota}, and this needs {wanted}");
        return Ok(Err(Fault::new(ErrorCode::QuotaExceeded, message)
            .with_hint("give up old blobs with `basemint store pin` or `store release`, or ask for more")));
    }
    admitted.extend(added);
    Ok(Ok(()))
}

/// Brings `outline` to the journal's end, as if every blob named on the way were new to its account. So an
/// account uses no more than the outline says. False if the journal does not go on from there.
pub fn advance(outline: &mut Outline, journal: &dyn Journal) -> Result<bool> {
    let Some(lines) = journal.read(Some(&outline.mark))? else { return Ok(false) };
    for line in lines {
        let line = line?;
        let added = match Record::decode(&line.text).map(|record| record.event) {
            Some(Event::Claim { account, size, .. } | Event::Found { account, size, .. }) => {
                Some((account, size))
            }
            Some(Event::Pin(PinEvent { account, repository, list, .. })) => {
                let blobs = journal.read_list(&Owner { account: account.clone(), repository }, &list)?;
                Some((account, blobs.iter().flatten().map(|blob| blob.size).sum()))
            }
            _ => None,
        };
        if let Some((account, size)) = added {
            let used = outline.usage.entry(account).or_default();
            *used = used.saturating_add(size);
        }
        outline.mark = line.mark;
    }
    Ok(true)
}

/// Whether the charge fits even if all of it is new. It then counts in `outline`.
pub fn surely_fits(outline: &mut Outline, charge: &Charge) -> bool {
    let used = outline.usage.entry(charge.account.clone()).or_default();
    let after = charge.blobs.iter().fold(*used, |sum, blob| sum.saturating_add(blob.size));
    let fits = after <= charge.quota.as_u64();
    if fits {
        *used = after;
    }
    fits
}
