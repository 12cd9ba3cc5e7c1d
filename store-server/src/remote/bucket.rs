//! A bucket, through blocking calls.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use anyhow::{Context, anyhow, bail};
use basemint_blobs::{
    Store, StoreError,
    bucket::{Bucket, BucketUrl, Keys, Listed, RECORDS, Service},
};
use basemint_config::{is_confidential, server::Origin};
use basemint_ledger::bucket::S3;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{Client, redirect};
use tokio::runtime::Runtime;

use super::PARALLEL;
use crate::fault::Result;

pub struct BlockingBucket {
    pub bucket: Arc<Bucket>,
    /// What S3 keys derive from. There is none without keys to the bucket.
    pub shared_secret: Option<String>,
    runtime: &'static Runtime,
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// It only drives sockets. It is never dropped, which a thread of another runtime could not do.
fn runtime() -> std::io::Result<&'static Runtime> {
    static RUNTIME: OnceLock<Runtime> = OnceLock::new();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    if let Err(spare) = RUNTIME.set(runtime) {
        spare.shutdown_background();
    }
    Ok(RUNTIME.wait())
}

fn keys(settings: &Origin) -> anyhow::Result<Option<Keys>> {
    let Some(path) = &settings.credentials_file else {
        return Keys::from_variables(variable).map_err(|why| anyhow!(why));
    };
    let text = fs_err::read_to_string(path)?;
    // As a shell, systemd or ~/.aws/credentials has them.
    let setting = |wanted: &str| {
        let mut pairs = text.trim_start_matches('\u{feff}').lines().filter_map(|line| line.split_once('='));
        let is_wanted = |name: &str| name.trim().trim_start_matches("export ").eq_ignore_ascii_case(wanted);
        pairs
            .find(|(name, _)| is_wanted(name))
            .map(|(_, value)| value.trim().trim_matches(['"', '\'']).to_owned())
    };
    let keys =
        Keys::from_variables(setting).and_then(|keys| keys.ok_or("it has no line AWS_ACCESS_KEY_ID=…"));
    keys.map(Some).map_err(|why| anyhow!("`{}`: {why}", path.display()))
}

impl BlockingBucket {
    pub fn new(settings: &Origin, patience: Duration) -> anyhow::Result<Self> {
        let url: BucketUrl = settings.url.parse().map_err(|why: &str| anyhow!(why))?;
        let service = Service::new(settings.endpoint.as_deref(), settings.region.as_deref())
            .map_err(|why| anyhow!(why))?;
        let keys = keys(settings)?;
        let (has_keys, shared_secret) = (keys.is_some(), keys.as_ref().map(Keys::shared_secret));
        if has_keys && !is_confidential(&service.endpoint) && !settings.allow_http {
            bail!(
                "no S3 key is used over plain HTTP to {}\nhint: use https://, or set `allow_http` on a network that you trust",
                service.endpoint
            );
        }
        let mut tls = basemint_blobs::trust::tls_config()?;
        tls.alpn_protocols = vec![b"http/1.1".to_vec()];
        let mut client =
            Client::builder().tls_backend_preconfigured(tls).redirect(redirect::Policy::none()).http1_only();
        if has_keys && service.endpoint.scheme() == "http" {
            // A proxy would carry them further than was meant, in the clear.
            client = client.no_proxy();
        }
        let client = client.build().context("cannot set up requests to the bucket")?;
        Ok(Self {
            bucket: Bucket::new(&url, &service, keys, client, patience)?.into(),
            shared_secret,
            runtime: runtime()?,
        })
    }

    pub fn require_keys(&self) -> anyhow::Result<()> {
        if self.shared_secret.is_none() {
            bail!(
                "there are no keys for {}\nhint: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or `credentials_file` in [bucket]",
                self.bucket.location()
            );
        }
        Ok(())
    }

    /// The same bucket, for its ledger.
    pub fn service(&self) -> S3 {
        S3::new(self.bucket.clone(), self.runtime.handle().clone())
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub fn call<T>(&self, work: impl Future<Output = Result<T, StoreError>>) -> Result<T> {
        Ok(self.wait(work)?)
    }

    /// Several at a time. The answers keep the order of `items`.
    pub fn call_each<I, T, F: Future<Output = Result<T, StoreError>>>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl FnMut(I) -> F,
    ) -> Result<Vec<T>> {
        self.call(stream::iter(items).map(work).buffered(PARALLEL).try_collect())
    }

    pub fn read(&self, key: &str) -> Result<Option<Bytes>> {
        Ok(self.read_all([key.to_owned()])?.pop().flatten())
    }

    pub fn read_all(&self, keys: impl IntoIterator<Item = String>) -> Result<Vec<Option<Bytes>>> {
        self.call_each(keys, |key| async move { self.bucket.read(&format!("{RECORDS}{key}")).await })
    }

    pub fn write(&self, key: &str, bytes: impl Into<Bytes>) -> Result<()> {
        self.call(self.bucket.write(&format!("{RECORDS}{key}"), bytes.into()))
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.call(self.bucket.delete(&format!("{RECORDS}{key}")))
    }

    /// The records in `folder` whose names come after `after`.
    pub fn list(&self, folder: &str, after: &str) -> Result<Vec<Listed>> {
        Ok(self.try_list(folder, after)?)
    }

    pub fn try_list(&self, folder: &str, after: &str) -> Result<Vec<Listed>, StoreError> {
        self.wait(self.bucket.objects(&format!("{RECORDS}{folder}/"), after).try_collect())
    }
}
