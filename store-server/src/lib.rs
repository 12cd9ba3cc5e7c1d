//! A content-addressed blob store with anonymous reads and credentialed writes.
//!
//! A `backend` keeps the blobs and `retention` the claims. `vault` joins them, through blocking calls, and `http` is
//! the front door.

mod auth;
mod backend;
pub mod cli;
mod data_dir;
mod failpoint;
mod http;
mod index;
mod remote;
mod retention;
mod signal;
#[cfg(test)]
mod tests;
mod upkeep;
mod uploads;
mod vault;

use basemint_ledger::fault;

/// The time in whole seconds, as records and reports give it.
fn now() -> jiff::Timestamp {
    let now = jiff::Timestamp::now();
    jiff::Timestamp::from_second(now.as_second()).unwrap_or(now)
}

/// 256 random bits, which print as hex digits.
fn random() -> std::io::Result<basemint_proto::Digest> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes)
        .map_err(|error| std::io::Error::other(format!("cannot get random bytes: {error}")))?;
    Ok(basemint_proto::Digest::from_bytes(bytes))
}

/// The same bytes. `permit` is dropped when the last of them is.
fn holding(bytes: bytes::Bytes, permit: impl Send + 'static) -> bytes::Bytes {
    struct Holder<P>(bytes::Bytes, P);
    impl<P> AsRef<[u8]> for Holder<P> {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    bytes::Bytes::from_owner(Holder(bytes, permit))
}

/// Keeps hashing, disk and RocksDB calls off the async workers. `work` starts at once, and finishes even if its
/// caller goes away.
fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> fault::Result<T> + Send + 'static,
) -> impl Future<Output = fault::Result<T>> {
    let running = tokio::task::spawn_blocking(work);
    async {
        running.await.map_err(|panic| {
            fault::Fault::new(basemint_proto::ErrorCode::Internal, "the daemon hit a bug").because(panic)
        })?
    }
}
