//! The front doors: `native`, `s3` and `lfs`. They share one body loop, in `receive`, and one way to end a
//! request, in `router`.

mod access;
mod conditions;
mod connection;
mod download;
mod incoming;
mod late;
mod lfs;
mod metrics;
mod native;
mod progress;
mod receive;
mod reply;
mod router;
mod s3;
mod tls;

use std::sync::Arc;

use basemint_config::server::ServerConfig;
use basemint_proto::Status;
use tokio::sync::Semaphore;

pub use self::{connection::serve, tls::Certificates};
use self::{download::ReadMemory, incoming::JsonMemory, metrics::Metrics, native::UploadTurns};
use crate::{
    auth::Authenticator,
    fault::{Fault, Result},
    off_thread,
    upkeep::Upkeep,
    uploads::Uploads,
    vault::Vault,
};

/// A quarter of tokio's blocking threads, so that writers who wait for the disk leave threads for readers.
const THREADS_FOR_WRITERS: usize = 128;

/// At least 1, and no more than the memory for their buffers allows.
pub fn half_the_cores() -> usize {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() / 2).clamp(1, 8)
}

pub struct App {
    vault: Arc<Vault>,
    authenticator: Authenticator,
    upkeep: Upkeep,
    uploads: Arc<Uploads>,
    metrics: Metrics,
    read_memory: ReadMemory,
    json_memory: JsonMemory,
    gatherers: Semaphore,
    upload_turns: UploadTurns,
    /// Anyone may ask for compression and deltas, so those get half of the cores at most.
    coders: Arc<Semaphore>,
    writers: Arc<Semaphore>,
    /// One at a time: anyone may ask for a report, and it waits for the ledger.
    reporters: Arc<Semaphore>,
}

impl App {
    pub fn new(
        vault: Arc<Vault>,
        authenticator: Authenticator,
        upkeep: Upkeep,
        uploads: Arc<Uploads>,
    ) -> Self {
        Self {
            read_memory: ReadMemory::new(vault.config().limits.max_connections),
            json_memory: JsonMemory::default(),
            metrics: Metrics::default(),
            gatherers: Semaphore::new(receive::GATHERERS),
            upload_turns: UploadTurns::default(),
            coders: Arc::new(Semaphore::new(half_the_cores())),
            writers: Arc::new(Semaphore::new(THREADS_FOR_WRITERS)),
            reporters: Arc::new(Semaphore::new(1)),
            vault,
            authenticator,
            upkeep,
            uploads,
        }
    }

    fn config(&self) -> &ServerConfig {
        self.vault.config()
    }

    fn read<T: Send + 'static, W: FnOnce(&Vault) -> Result<T> + Send + 'static>(
        &self,
        work: W,
    ) -> impl Future<Output = Result<T>> + use<T, W> {
        let vault = self.vault.clone();
        off_thread(move || work(&vault))
    }

    /// For credentialed work, which may wait for syncs and for the ledger.
    async fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Vault) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.in_turn(&self.writers, work).await
    }

    async fn with_uploads<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Uploads>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let uploads = self.uploads.clone();
        self.write(move |_| work(&uploads)).await
    }

    async fn status(self: &Arc<Self>) -> Result<Status> {
        let app = self.clone();
        self.in_turn(&self.reporters, move |vault| vault.retention().status(app.upkeep.scrub_status()?)).await
    }

    async fn in_turn<T: Send + 'static>(
        &self,
        turns: &Arc<Semaphore>,
        work: impl FnOnce(&Vault) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let turn = turns.clone().acquire_owned().await.map_err(|_| Fault::stopping())?;
        self.read(move |vault| {
            // Inside, since the work goes on even if the client hangs up.
            let _turn = turn;
            work(vault)
        })
        .await
    }
}
