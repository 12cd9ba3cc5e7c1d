//! Ends the uploads that nobody goes on with. Every daemon sweeps, and by the stash's dates alone.

use std::{
    collections::{HashMap, HashSet},
    thread,
    time::{Duration, Instant, SystemTime},
};

use super::{
    Uploads,
    names::{MARKS, Owner, SLICES, UploadId},
};
use crate::fault::Result;

/// How long this disk may keep the start of an upload that another daemon has ended.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

impl Uploads {
    pub(super) fn keep_sweeping(&self) {
        let expiry = self.vault.config().limits.upload_expiry.0;
        let mut swept = None::<Instant>;
        loop {
            thread::sleep(LONGEST_PAUSE.min(expiry / 4));
            if self.vault.check_open().is_err() {
                return;
            }
            let mut outcome = self.forget_ended();
            if swept.is_none_or(|at| at.elapsed() >= expiry / 4) {
                swept = Some(Instant::now());
                outcome = outcome.and(self.expire(expiry));
            }
            if let Err(error) = outcome {
                tracing::warn!(%error, "cannot sweep the unfinished uploads");
            }
        }
    }

    fn forget_ended(&self) -> Result<()> {
        let mut ended = HashSet::<_>::from_iter(self.memos.idle());
        if !ended.is_empty() {
            self.stash.list(MARKS, "", &mut |mark| _ = ended.remove(&UploadId(mark.name)))?;
        }
        ended.iter().for_each(|id| self.memos.forget(id));
        Ok(())
    }

    fn expire(&self, after: Duration) -> Result<()> {
        if self.last_uses("")?.is_empty() {
            return Ok(());
        }
        // The time is taken first, so that a slow listing makes nothing look older than it is.
        let now = self.stash.now()?;
        for (id, used) in self.last_uses("")? {
            if now.duration_since(used).is_ok_and(|idle| idle > after) && !self.memos.is_in_use(&id) {
                self.discard(&id)?;
                tracing::info!(upload = id.0, "an abandoned upload expired");
            }
        }
        Ok(())
    }

    /// Leaves `owner` with the `count` uploads that it has used last.
    pub(super) fn keep_latest(&self, owner: &Owner, count: usize) -> Result<()> {
        let mut uploads = Vec::from_iter(self.last_uses(&format!("{}/", owner.0))?);
        uploads.sort_by_key(|(_, used)| *used);
        uploads.iter().rev().skip(count).try_for_each(|(id, _)| self.discard(id))
    }

    /// When each upload last grew. Slices count without a mark too, since a crash can leave them so.
    /// `within` is empty, or a folder with its final `/`.
    fn last_uses(&self, within: &str) -> Result<HashMap<UploadId, SystemTime>> {
        let mut uses = HashMap::new();
        for top in [MARKS, SLICES] {
            self.stash.list(format!("{top}/{within}").trim_end_matches('/'), "", &mut |listed| {
                let used =
                    uses.entry(UploadId::of(&format!("{within}{}", listed.name))).or_insert(listed.modified);
                *used = listed.modified.max(*used);
            })?;
        }
        Ok(uses)
    }
}
