//! `basemintd.toml`.

mod oidc;
mod origin;
mod values;

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};

use basemint_proto::{AccountName, MAX_DIGESTS_PER_REQUEST};
use bytesize::ByteSize;
use serde::Deserialize;

pub use self::{
    oidc::{Accepted, OidcRule},
    origin::Origin,
    values::{HttpUrl, Period, SecondStore},
};
use crate::{ConfigError, parse};

/// Every key, with its default and a comment.
pub const EXAMPLE: &str = include_str!("basemintd.example.toml");

const MONTH: Period = Period(Duration::from_secs(30 * 24 * 3600));

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerConfig {
    pub data_dir: Option<PathBuf>,
    pub listen: SocketAddr,
    pub public_url: Option<HttpUrl>,
    pub read_only: bool,
    /// Ask [`Self::has_private_reads`], which knows the default.
    pub private_reads: Option<bool>,
    pub closed: Vec<Page>,
    pub log: LogFormat,
    pub cache_size: ByteSize,
    pub s3_secret_file: Option<PathBuf>,
    pub bucket: Option<Origin>,
    pub mirror: Option<Origin>,
    pub tls: Option<Tls>,
    pub limits: Limits,
    #[serde(rename = "project")]
    pub accounts: BTreeMap<AccountName, Account>,
    pub retention: Retention,
    pub scrub: Scrub,
    pub oidc: Vec<OidcRule>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Page {
    StatusPage,
    Metrics,
    Healthz,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub max_blob_size: ByteSize,
    pub max_batch: usize,
    pub max_header_size: ByteSize,
    pub max_connections: usize,
    pub progress_timeout: Period,
    pub shutdown_timeout: Period,
    pub upload_expiry: Period,
    pub disk_reserve: ByteSize,
    #[serde(rename = "project_quota")]
    pub account_quota: Option<ByteSize>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    pub quota: ByteSize,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub grace: Period,
    pub trash: Period,
    pub lease: Period,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Scrub {
    pub background: bool,
    pub every: Period,
    /// Per second.
    pub rate: ByteSize,
    pub repair_from: Option<SecondStore>,
    pub repair_token_file: Option<PathBuf>,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            data_dir: None,
            listen: (Ipv4Addr::LOCALHOST, 8470).into(),
            public_url: None,
            read_only: false,
            private_reads: None,
            closed: Vec::new(),
            log: LogFormat::Text,
            cache_size: ByteSize::gib(10),
            s3_secret_file: None,
            bucket: None,
            mirror: None,
            tls: None,
            limits: Limits::default(),
            accounts: BTreeMap::new(),
            retention: Retention::default(),
            scrub: Scrub::default(),
            oidc: Vec::new(),
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_blob_size: ByteSize::tib(1),
            max_batch: MAX_DIGESTS_PER_REQUEST,
            max_header_size: ByteSize::kib(32),
            max_connections: 2048,
            progress_timeout: Period(Duration::from_secs(60)),
            shutdown_timeout: Period(Duration::from_secs(30)),
            upload_expiry: Period(Duration::from_secs(24 * 3600)),
            disk_reserve: ByteSize::mib(256),
            account_quota: None,
        }
    }
}

impl Default for Retention {
    fn default() -> Self {
        Self { grace: MONTH, trash: MONTH, lease: Period(Duration::from_secs(30)) }
    }
}

impl Default for Scrub {
    fn default() -> Self {
        Self {
            background: true,
            every: MONTH,
            rate: ByteSize::mib(20),
            repair_from: None,
            repair_token_file: None,
        }
    }
}

impl ServerConfig {
    /// `path` is where `text` came from. It is named in errors, and relative paths start beside it.
    pub fn from_toml(path: &Path, text: &str) -> Result<Self, ConfigError> {
        let file = path.display().to_string();
        let mut config: Self = parse(&file, text)?;
        if let Some((key, requirement)) = config.broken_bound() {
            return Err(ConfigError::new(format!("{file}, `{key}`"), format!("must be {requirement}")));
        }
        for (number, rule) in (1..).zip(&config.oidc) {
            rule.check(&format!("{file}, [[oidc]] number {number}"))?;
        }
        let folder = path.parent().unwrap_or(Path::new(""));
        config.paths().for_each(|path| *path = folder.join(&*path));
        if let Some(mirror) = config.mirror.as_mut().filter(|mirror| !mirror.url.contains("://")) {
            mirror.url = folder.join(&mirror.url).display().to_string();
        }
        Ok(config)
    }

    /// A mirror that takes a token to read its origin must not pass that store on to anyone, unless told to.
    pub fn has_private_reads(&self) -> bool {
        let reads_with_a_token = |origin: &Origin| origin.credentials_file.is_some() && !origin.is_bucket();
        self.private_reads.unwrap_or_else(|| self.mirror.as_ref().is_some_and(reads_with_a_token))
    }

    pub fn quota_of(&self, account: &AccountName) -> Option<ByteSize> {
        self.accounts.get(account).map(|own| own.quota).or(self.limits.account_quota)
    }

    fn broken_bound(&self) -> Option<(&'static str, &'static str)> {
        let Self { limits, retention, scrub, .. } = self;
        let header_sizes = ByteSize::kib(8)..=ByteSize::mib(1);
        let token_is_safe = scrub.repair_token_file.is_none()
            || matches!(&scrub.repair_from, Some(SecondStore::Http(url)) if crate::is_confidential(url));
        [
            (
                "limits.max_batch",
                (MAX_DIGESTS_PER_REQUEST..=100_000).contains(&limits.max_batch),
                "4096 to 100000",
            ),
            ("limits.max_header_size", header_sizes.contains(&limits.max_header_size), "8 KiB to 1 MiB"),
            ("limits.max_connections", (1..=1_000_000).contains(&limits.max_connections), "1 to 1000000"),
            ("limits.progress_timeout", limits.progress_timeout.0.as_millis() >= 100, "at least 100ms"),
            ("limits.upload_expiry", limits.upload_expiry.0.as_secs() >= 1, "at least 1s"),
            (
                "scrub.every",
                scrub.every.0.as_secs() >= 1,
                "at least 1s; to stop scrubs, set `background = false`",
            ),
            ("retention.lease", (2..=3600).contains(&retention.lease.0.as_secs()), "2s to 1h"),
            ("scrub.rate", scrub.rate >= ByteSize::kib(1), "at least 1 KiB"),
            (
                "scrub.repair_token_file",
                token_is_safe,
                "used with a `repair_from` that is https, or on loopback",
            ),
        ]
        .into_iter()
        .find_map(|(key, holds, requirement)| (!holds).then_some((key, requirement)))
    }

    fn paths(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let second_store = match &mut self.scrub.repair_from {
            Some(SecondStore::Directory(path)) => Some(path),
            _ => None,
        };
        let tls = self.tls.iter_mut().flat_map(|tls| [&mut tls.cert, &mut tls.key]);
        let origins = self.bucket.iter_mut().chain(&mut self.mirror);
        let secrets = origins.flat_map(|origin| &mut origin.credentials_file).chain(&mut self.s3_secret_file);
        tls.chain(secrets)
            .chain(&mut self.data_dir)
            .chain(&mut self.scrub.repair_token_file)
            .chain(second_store)
    }
}

#[cfg(test)]
mod tests;
