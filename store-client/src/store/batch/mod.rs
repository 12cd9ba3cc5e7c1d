//! Transfers through the daemon's frame routes, in a few lanes that each carry many blobs a request.
//!
//! A lane is a thread. It hashes, codes and uses the disk itself, and leaves the sockets to the runtime.

mod fetch;
mod part;
mod send;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use basemint_blobs::StoreError;
use basemint_proto::frames::Window;
use basemint_proto::{Digest, Info};
use fs_err::os::unix::fs::FileExt;

pub use self::fetch::{Deliver, Download};
pub use self::send::Upload;
use super::http::Connection;
use super::{Meter, Remote};
use crate::terminal::Printer;

const LANES: u64 = 4;
/// Less than this is not worth another connection.
const BYTES_PER_LANE: u64 = 4 << 20;

/// An earlier blob that both ends are thought to hold. If either does not, only the saving is lost.
#[derive(Clone, Debug)]
pub struct Base {
    pub digest: Digest,
    pub path: PathBuf,
}

impl Base {
    fn read(&self, window: &Window) -> Option<Vec<u8>> {
        let mut bytes = vec![0; window.length as usize];
        fs_err::File::open(&self.path).ok()?.read_exact_at(&mut bytes, window.offset).ok()?;
        (window.base == self.digest).then_some(bytes)
    }
}

/// What the lanes of one transfer share.
pub struct Batch<'a> {
    remote: &'a Remote,
    connection: &'a Connection,
    info: &'a Info,
    /// Bytes of blobs, before any coding.
    moved: Meter,
    /// One lane's fault would meet the others too, so they stop.
    failed: AtomicBool,
}

impl<'a> Batch<'a> {
    /// `None` where the store is no daemon. Where it will not say, plain requests find out why.
    pub fn of(remote: &'a Remote) -> Option<Self> {
        let http = remote.http.as_deref()?;
        let info = remote.runtime.block_on(http.daemon()).ok()??;
        Some(Self {
            remote,
            connection: &http.connection,
            info,
            moved: Meter::default(),
            failed: false.into(),
        })
    }

    fn in_lanes<T: Send, R: Send>(
        &self,
        printer: &Printer,
        doing: &str,
        items: Vec<T>,
        size: fn(&T) -> Option<u64>,
        lane: impl Fn(Vec<T>) -> Result<Vec<R>, StoreError> + Sync,
    ) -> Result<Vec<R>, StoreError> {
        let total = items.iter().try_fold(0, |total: u64, item| Some(total.saturating_add(size(item)?)));
        let (sender, mut outcomes) = tokio::sync::mpsc::unbounded_channel();
        std::thread::scope(|scope| {
            for share in shares(items, |item| size(item).unwrap_or(0)) {
                let (sender, lane) = (sender.clone(), &lane);
                scope.spawn(move || {
                    let outcome = lane(share);
                    self.failed.fetch_or(outcome.is_err(), Relaxed);
                    let _ = sender.send(outcome);
                });
            }
            drop(sender);
            self.remote.with_progress(printer, doing, total, &self.moved, async {
                let mut all = Vec::new();
                while let Some(outcome) = outcomes.recv().await {
                    all.extend(outcome?);
                }
                Ok(all)
            })
        })
    }

    fn has_failed(&self) -> bool {
        self.failed.load(Relaxed)
    }
}

/// Splits `items` into runs of about equal cost. Neighbours stay together, since they share a folder's sync.
fn shares<T>(items: Vec<T>, size: impl Fn(&T) -> u64) -> Vec<Vec<T>> {
    const COST_OF_A_FILE: u128 = 32 << 10;
    let cost = |item: &T| u128::from(size(item)) + COST_OF_A_FILE;
    let total: u128 = items.iter().map(cost).sum();
    let lanes = total.div_ceil(BYTES_PER_LANE.into()).min(LANES.into());
    let (mut shares, mut before): (Vec<Vec<T>>, _) = ((0..lanes).map(|_| Vec::new()).collect(), 0);
    for item in items {
        let lane = (before + cost(&item) / 2) * lanes / total;
        before += cost(&item);
        shares[lane as usize].push(item);
    }
    shares.retain(|share| !share.is_empty());
    shares
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lanes_get_even_shares_and_a_small_job_gets_one() {
        let lengths = |sizes: &[u64]| Vec::from_iter(shares(sizes.into(), |size| *size).iter().map(Vec::len));
        assert_eq!(lengths(&[]), [0; 0]);
        assert_eq!(lengths(&[100; 20]), [20]);
        assert_eq!(lengths(&[1 << 20; 40]), [10; 4]);
        assert_eq!(lengths(&[u64::MAX, u64::MAX]), [1, 1]);
    }
}
