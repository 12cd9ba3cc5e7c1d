//! Each daemon that writes or collects says so with an object in the bucket, which it renews.
//!
//! A writer records its claim and then looks for a collector. A collector announces itself and then reads the
//! claims. So one of them sees the other, even if the writer was thought dead.

use std::time::{Duration, SystemTime};

use basemint_blobs::bucket::Listed;
use basemint_proto::ErrorCode;

use super::Shared;
use crate::fault::{Fault, Result};

pub(super) const FOLDER: &str = "daemons";
pub(super) const RENEW_EVERY: Duration = Duration::from_secs(30);
const EXPIRES_AFTER: Duration = Duration::from_secs(300);
pub(super) const WRITING: &str = ".writing";
pub(super) const COLLECTING: &str = ".collecting";

/// The others who are `doing` that. Time is the bucket's, as its newest object tells it, so no clock of ours counts.
fn others<'a>(listed: &'a [Listed], me: &str, doing: &str) -> Vec<&'a str> {
    let now = listed.iter().map(|object| object.modified).max().unwrap_or(SystemTime::UNIX_EPOCH);
    let live = listed.iter().filter(|object| object.modified + EXPIRES_AFTER > now);
    live.filter_map(|object| object.name.strip_suffix(doing)).filter(|name| *name != me).collect()
}

/// Leave to delete from the bucket. Dropping it lets writers in again.
pub struct Collecting<'a> {
    shared: &'a Shared,
    /// By the wall clock, which also runs while the machine sleeps.
    renewed: SystemTime,
}

impl Shared {
    pub(super) fn announce(&self, doing: &str) -> Result<()> {
        self.bucket.write(&format!("{FOLDER}/{}{doing}", self.name), "")
    }

    pub(super) fn withdraw(&self, doing: &str) -> Result<()> {
        self.bucket.delete(&format!("{FOLDER}/{}{doing}", self.name))
    }

    pub(super) fn check_no_collection(&self) -> Result<()> {
        match others(&self.bucket.list(FOLDER, "")?, &self.name, COLLECTING).first() {
            Some(name) => {
                Err(Fault::unavailable("the bucket is being collected").because(format!("by `{name}`")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn begin_collecting(&self) -> Result<Collecting<'_>> {
        let refusal = |message: String| {
            Fault::new(ErrorCode::Unsafe, format!("a shared bucket is collected only while {message}"))
        };
        if !self.read_only {
            return Err(refusal("every daemon is read-only, and this one is not".into())
                .with_hint("restart each daemon with --read-only, collect, and restart them without it"));
        }
        let collecting = Collecting { shared: self, renewed: SystemTime::now() };
        self.announce(COLLECTING)?;
        let listed = self.bucket.list(FOLDER, "")?;
        for (doing, rule) in
            [(WRITING, "every daemon is read-only"), (COLLECTING, "no other daemon collects")]
        {
            if let names @ [_, ..] = &others(&listed, &self.name, doing)[..] {
                return Err(refusal(format!("{rule}, which is not so of {}", names.join(", "))).with_hint(
                    "stop those, or restart them with --read-only; one that was killed counts for 5 minutes",
                ));
            }
        }
        let expired = listed.iter().filter(|object| !object.name.starts_with(&self.name));
        expired
            .into_iter()
            .try_for_each(|object| self.bucket.delete(&format!("{FOLDER}/{}", object.name)))?;
        Ok(collecting)
    }
}

impl Collecting<'_> {
    /// Before each step. It fails long before a writer could take the collection for dead.
    pub fn renew(&mut self) -> Result<()> {
        let now = SystemTime::now();
        if self.age() >= RENEW_EVERY {
            self.shared.announce(COLLECTING)?;
            if self.age() >= EXPIRES_AFTER / 2 {
                return Err(Fault::unavailable("the collection was held up for too long, and has stopped"));
            }
            self.renewed = now;
        }
        Ok(())
    }

    fn age(&self) -> Duration {
        self.renewed.elapsed().unwrap_or(Duration::MAX)
    }
}

impl Drop for Collecting<'_> {
    fn drop(&mut self) {
        if let Err(error) = self.shared.withdraw(COLLECTING) {
            tracing::warn!(%error, "cannot say that the collection is over, so writers wait 5 minutes");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_daemon_counts_until_the_bucket_has_gone_five_minutes_without_it() {
        let listed = [("me.collecting", 1000), ("me.writing", 999), ("a.writing", 701), ("b.writing", 700)];
        let listed = listed.map(|(name, second)| Listed {
            name: name.into(),
            size: 0,
            tag: String::new(),
            modified: SystemTime::UNIX_EPOCH + Duration::from_secs(second),
        });
        assert_eq!(others(&listed, "me", WRITING), ["a"]);
        assert_eq!(others(&listed, "a", COLLECTING), ["me"]);
        assert_eq!(others(&listed[2..], "me", WRITING), ["a", "b"]);
    }
}
