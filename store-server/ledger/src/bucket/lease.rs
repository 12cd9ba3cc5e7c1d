//! The one object by which a collector keeps writers from relying on the blobs that it may be deleting.
//!
//! A writer records its claim and then reads the lease. A collector writes the lease and then reads the claims. So
//! one of them sees the other. A collector that dies or stalls cannot be waited for, so its deletions are signed to
//! expire, and the lease ends after they have. Both times are the bucket's, so no daemon's clock counts.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use basemint_proto::{Digest, ErrorCode};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Service, Target, Window, probe::unless_refused};
use crate::{
    Object, StillUnwanted,
    fault::{Fault, Result},
};

const KEY: &str = "lease.json";
/// The pauses double from this, and come to about 10 s.
const FIRST_PAUSE: Duration = Duration::from_millis(40);
const PAUSES: u32 = 8;

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Lease {
    /// With a count, so that no two leases have the same bytes.
    holder: String,
    /// The Unix second, by the bucket's clock, after which no deletion can land.
    ends: i64,
    blobs: BTreeSet<Digest>,
}

impl Lease {
    fn of(object: &Object) -> Result<Self> {
        serde_json::from_slice(&object.bytes).map_err(|error| {
            Fault::unavailable(format!("the bucket's `.basemint/{KEY}` is damaged"))
                .with_hint("the operator can delete it, two minutes after the last collection")
                .because(error)
        })
    }

    fn encode(&self) -> Bytes {
        serde_json::to_vec(self).expect("its keys are strings").into()
    }
}

pub struct Leases {
    service: Arc<dyn Service>,
    name: String,
    term: u64,
    taken: AtomicU64,
}

impl Leases {
    pub fn new(service: Arc<dyn Service>, name: String, term: Duration) -> Self {
        Self { service, name, term: term.as_secs().max(1), taken: AtomicU64::new(0) }
    }

    /// So that it exists: S3 answers 403 for a missing object to a key that may not list.
    pub fn provide(&self) -> Result<()> {
        if self.service.read(KEY)?.is_none()
            && unless_refused(self.service.create(KEY, Lease::default().encode()))?.is_none()
        {
            self.service.write(KEY, Lease::default().encode())?;
        }
        Ok(())
    }

    /// For a writer whose claim is on record. The holder of any later lease will see that claim.
    pub fn outwait(&self, digests: &[Digest]) -> Result<()> {
        let Some(first) = self.service.read(KEY)? else { return Ok(()) };
        let lease = Lease::of(&first)?;
        if !digests.iter().any(|digest| lease.blobs.contains(digest)) {
            return Ok(());
        }
        for pause in pauses() {
            self.service.pause(pause);
            if self.service.read(KEY)?.is_some_and(|now| now.bytes != first.bytes)
                || self.service.now()? > lease.ends
            {
                return Ok(());
            }
        }
        Err(Fault::unavailable("a collection may be deleting the blob just now")
            .because(format!("by `{}`", lease.holder)))
    }

    /// Deletes those of `digests` that are still unwanted once writers can see that it may.
    pub fn delete(&self, digests: &[Digest], still_unwanted: StillUnwanted) -> Result<Vec<Digest>> {
        let (version, window) = self.take(digests)?;
        let unwanted = still_unwanted(digests);
        if let Ok(unwanted) = &unwanted {
            // If this fails, a request may still be on its way, and only the lease's end says that it cannot land.
            let targets = Vec::from_iter(unwanted.iter().copied().map(Target::Blob));
            // The probe has just shown that the bucket takes a deletion that comes in time.
            self.service.delete_within(&targets, window).map_err(|fault| match fault.code {
                ErrorCode::Unsafe => {
                    Fault::unavailable("the bucket refused a deletion, as it does once the lease has run out")
                        .because(fault)
                }
                _ => fault,
            })?;
        }
        self.service.replace(KEY, &version, Lease::default().encode())?;
        unwanted
    }

    /// With the lease's version, and the time within which its deletions must reach the bucket.
    fn take(&self, digests: &[Digest]) -> Result<(String, Window)> {
        let mut holder = String::new();
        for pause in pauses() {
            let (current, now) = (self.service.read(KEY)?, self.service.now()?);
            let other = current.as_ref().map(Lease::of).transpose()?.unwrap_or_default();
            if now > other.ends {
                let mine = Lease {
                    holder: format!("{} {}", self.name, self.taken.fetch_add(1, Relaxed)),
                    // The second term is for the bucket to finish what it has accepted.
                    ends: now.saturating_add_unsigned(2 * self.term),
                    blobs: digests.iter().copied().collect(),
                };
                // Whatever the answer, since a write that was sent twice is refused the second time.
                match &current {
                    Some(current) => self.service.replace(KEY, &current.version, mine.encode())?,
                    None => self.service.create(KEY, mine.encode())?,
                };
                if let Some(held) = self.service.read(KEY)?.filter(|held| held.bytes == mine.encode()) {
                    return Ok((held.version, Window { opens: now, lasts: self.term }));
                }
            }
            holder = other.holder;
            self.service.pause(pause);
        }
        Err(Fault::unavailable("another collection has the bucket, or was killed a moment ago")
            .because(format!("by `{holder}`")))
    }
}

fn pauses() -> impl Iterator<Item = Duration> {
    (0..PAUSES).map(|doublings| FIRST_PAUSE * (1 << doublings))
}
