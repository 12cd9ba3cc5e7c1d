//! `basemintd serve`: start-up and shutdown.

use std::{
    io::{self, Write},
    net::{SocketAddr, TcpListener},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, anyhow, ensure};
use basemint_config::server::{LogFormat, ServerConfig, Tls};
use bytesize::ByteSize;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use sd_notify::NotifyState;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    auth::{Authenticator, Tokens},
    data_dir::DataDir,
    http::{self, App, Certificates},
    upkeep::{Repairer, Upkeep},
    uploads::Uploads,
    vault::Vault,
};

/// Room for a whole CI fleet to connect at once. The kernel may allow less.
const BACKLOG: i32 = 4096;

#[derive(clap::Args)]
pub struct Serve {
    /// Keep everything in this folder
    ///
    /// The folder is created if need be.
    #[arg(long, value_name = "DIR", env = "BASEMINTD_DATA_DIR")]
    data_dir: Option<PathBuf>,
    /// Listen on this address [default: 127.0.0.1:8470]
    ///
    /// Port 0 takes a free one.
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<SocketAddr>,
    /// Read settings from this basemintd.toml
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Serve HTTPS with this certificate chain
    #[arg(long, value_name = "PEM", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Use this private key for the certificate
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Refuse every write
    #[arg(long)]
    read_only: bool,
    /// Keep the store in the bucket s3://NAME
    ///
    /// The data directory is then a cache.
    #[arg(long, value_name = "URL", conflicts_with = "mirror")]
    bucket: Option<String>,
    /// Be a read-only cache of another store
    ///
    /// It may be a daemon, a static host, a bucket or a directory.
    #[arg(long, value_name = "STORE")]
    mirror: Option<String>,
    /// Limit the cache of a bucket or mirror [default: 10 GiB]
    #[arg(long, value_name = "SIZE")]
    cache_size: Option<ByteSize>,
}

impl Serve {
    pub fn run(self) -> anyhow::Result<()> {
        let config = self.settings()?;
        let data_dir = config.data_dir.clone().context(
            "no data directory was given\nhint: pass --data-dir DIR, or set `data_dir` in the file of --config",
        )?;
        let inherited =
            listenfd::ListenFd::from_env().take_tcp_listener(0).context("cannot use systemd's socket")?;
        start_logging(config.log);
        raise_descriptor_limit();

        // What the settings can get wrong is tried before anything is written.
        let certificates = config.tls.clone().map(Certificates::load).transpose()?;
        let repairer = Repairer::new(&config.scrub)?;
        let dir = DataDir::open_or_create(&data_dir)?;
        let vault = Arc::new(Vault::open(dir, config.clone())?);
        let outcome = (|| {
            let tokens =
                Tokens::for_daemon(vault.dir(), vault.backend().bucket(), config.s3_secret_file.clone())?;
            let authenticator = Authenticator::new(tokens, &config.oidc)?;
            let listener = inherited.map_or_else(|| bind(config.listen), Ok)?;
            let upkeep = Upkeep::start(vault.clone(), repairer)?;
            let app =
                Arc::new(App::new(vault.clone(), authenticator, upkeep, Uploads::start(vault.clone())?));
            // These only move bytes between sockets and the threads that hash and use the disk.
            let runtime = tokio::runtime::Builder::new_multi_thread()
                .worker_threads(http::half_the_cores())
                .enable_all()
                .build()?;
            let outcome = runtime.block_on(serve_until_signal(listener, certificates, app));
            // Work that is cut off here was never acknowledged, and every step of it is safe to cut.
            runtime.shutdown_timeout(Duration::from_secs(1));
            outcome
        })();
        vault.close();
        outcome
    }

    fn settings(self) -> anyhow::Result<ServerConfig> {
        let mut config = match &self.config {
            None => ServerConfig::default(),
            Some(path) => ServerConfig::from_toml(path, &fs_err::read_to_string(path)?).map_err(|error| {
                let hint = error.hint.as_deref().unwrap_or("`basemintd example-config` shows every key");
                anyhow!("{error}\nhint: {hint}")
            })?,
        };
        config.data_dir = self.data_dir.or(config.data_dir);
        config.listen = self.listen.unwrap_or(config.listen);
        config.tls = self.tls_cert.zip(self.tls_key).map(|(cert, key)| Tls { cert, key }).or(config.tls);
        config.cache_size = self.cache_size.unwrap_or(config.cache_size);
        for (origin, url) in [(&mut config.bucket, self.bucket), (&mut config.mirror, self.mirror)] {
            url.into_iter().for_each(|url| origin.get_or_insert_default().url = url);
        }
        ensure!(
            config.bucket.is_none() || config.mirror.is_none(),
            "both a bucket and a mirror are set\nhint: keep one"
        );
        config.read_only |= self.read_only || config.mirror.is_some();
        Ok(config)
    }
}

async fn serve_until_signal(
    listener: TcpListener,
    certificates: Option<Arc<Certificates>>,
    app: Arc<App>,
) -> anyhow::Result<()> {
    // Before the announcement, after which a signal may come at any moment.
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let hangup = signal(SignalKind::hangup())?;
    let acceptor = certificates.as_ref().map(Certificates::acceptor);
    if let Some(certificates) = certificates {
        tokio::spawn(certificates.keep_fresh(hangup));
    }
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let listener = tokio::net::TcpListener::from_std(listener)?;
    if acceptor.is_none() && !address.ip().is_loopback() {
        tracing::warn!("serving plain HTTP beyond loopback: tokens are exposed unless a proxy adds TLS");
    }
    let scheme = if acceptor.is_some() { "https" } else { "http" };
    tracing::info!(%address, scheme, version = env!("CARGO_PKG_VERSION"), "serving");
    writeln!(io::stdout(), "listening on {scheme}://{address}")?;
    sd_notify::notify(&[NotifyState::Ready])?;

    let stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::info!("stopping: requests in flight may finish");
        let _ = sd_notify::notify(&[NotifyState::Stopping]);
    };
    http::serve(listener, acceptor, app, stop).await;
    Ok(())
}

fn bind(address: SocketAddr) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).map_err(|error| {
        anyhow!("cannot listen on {address}: {error}\nhint: choose another with --listen")
    })?;
    socket2::SockRef::from(&listener).listen(BACKLOG)?;
    Ok(listener)
}

fn start_logging(format: LogFormat) {
    // A log that cannot be written, as on a full disk, must not become a panic.
    let logger =
        tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    match format {
        LogFormat::Text => logger.init(),
        LogFormat::Json => logger.json().flatten_event(true).init(),
    }
}

/// The usual soft limit of 1,024 is below the default number of connections.
fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit }) {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
