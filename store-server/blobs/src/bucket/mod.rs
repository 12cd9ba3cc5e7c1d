//! An S3 bucket, with each blob under its bare digest.

mod blobs;
mod guarded;
mod settings;
mod transport;
mod upload;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use basemint_proto::Digest;
use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream::BoxStream};
use object_store::{
    BackoffConfig, GetOptions, GetResult, ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload, RetryConfig,
    StaticCredentialProvider,
    aws::{AmazonS3, AmazonS3Builder, AwsCredential},
    path::Path,
};
use reqwest::StatusCode;
use tokio::sync::Semaphore;

pub use self::settings::{BucketUrl, Keys, Service};
use self::{
    guarded::Presigner,
    transport::{Refusal, Transport},
};
use crate::{StoreError, store::CHUNK_SIZE};

/// All that is kept in a bucket, but for the blobs, is in this folder.
pub const RECORDS: &str = ".basemint/";
/// How many requests one call has in flight.
const PARALLEL: usize = 16;
/// For so long after the bucket has said that it lacks a key, it is taken to exist.
const KNOWN_TO_EXIST: Duration = Duration::from_secs(1);

/// Where daemons keep the block sums of a large blob.
pub fn sums_key(digest: &Digest) -> String {
    format!("{RECORDS}sums/{digest}")
}

pub struct Bucket {
    s3: AmazonS3,
    url: BucketUrl,
    presigner: Presigner,
    /// For messages.
    description: String,
    last_lacked_a_key: Mutex<Option<Instant>>,
    /// The ETags with which objects that others wrote were hashed.
    hashed: Mutex<HashMap<Digest, String>>,
    /// In MiB, for all uploads together.
    upload_memory: Arc<Semaphore>,
}

/// An object in a listing.
pub struct Listed {
    /// Below the folder that was listed.
    pub name: String,
    pub size: u64,
    /// Its ETag, without quotes.
    pub tag: String,
    /// By the bucket's clock.
    pub modified: SystemTime,
}

impl Bucket {
    /// Sends nothing yet. Without keys, requests are anonymous. `client` must follow no redirect, and a request
    /// fails after `patience` without progress.
    pub fn new(
        url: &BucketUrl,
        service: &Service,
        keys: Option<Keys>,
        client: reqwest::Client,
        patience: Duration,
    ) -> Result<Self, StoreError> {
        let anonymous = keys.is_none();
        let (key_id, secret_key, token) =
            keys.clone().map(|keys| (keys.id, keys.secret, keys.session)).unwrap_or_default();
        // Even empty ones: with none, `object_store` would ask the cloud's metadata address for some.
        let credentials = StaticCredentialProvider::new(AwsCredential { key_id, secret_key, token });
        // Callers have the long retries. These save a large transfer from one bad moment.
        let retry = RetryConfig {
            backoff: BackoffConfig { max_backoff: Duration::from_secs(1), ..BackoffConfig::default() },
            max_retries: 3,
            ..RetryConfig::default()
        };
        let endpoint = service.endpoint.as_str().trim_end_matches('/');
        let description = format!("{url} at {endpoint}");
        let transport = Transport { client, patience };
        let s3 = AmazonS3Builder::new()
            .with_bucket_name(&url.name)
            .with_endpoint(endpoint)
            .with_region(&service.region)
            .with_credentials(Arc::new(credentials))
            .with_skip_signature(anonymous)
            .with_retry(retry)
            .with_disable_bulk_delete(true)
            .with_http_connector(transport.clone())
            .build()
            .map_err(|error| StoreError::Failed(format!("{description}: {error}")))?;
        Ok(Self {
            s3,
            url: url.clone(),
            presigner: Presigner { transport, service: service.clone(), keys },
            description,
            last_lacked_a_key: Mutex::default(),
            hashed: Mutex::default(),
            upload_memory: Arc::new(Semaphore::new(upload::MEMORY_IN_MIB as usize)),
        })
    }

    /// A small object that is no blob.
    pub async fn read(&self, key: &str) -> Result<Option<Bytes>, StoreError> {
        Ok(self.read_tagged(key).await?.map(|(bytes, _)| bytes))
    }

    pub async fn write(&self, key: &str, bytes: Bytes) -> Result<(), StoreError> {
        self.s3.put(&self.path(key), payload(&bytes)).await.map(drop).map_err(|error| self.explain(&error))
    }

    pub async fn delete(&self, key: &str) -> Result<(), StoreError> {
        self.if_exists(self.s3.delete(&self.path(key)).await).map(drop)
    }

    /// The objects in `folder` whose names come after `after`. `folder` is empty, or has a final `/`.
    pub fn objects(&self, folder: &str, after: &str) -> BoxStream<'_, Result<Listed, StoreError>> {
        let start = self.url.prefix.len() + folder.len();
        let within = (start > 0).then(|| self.path(folder));
        let objects = match after {
            "" => self.s3.list(within.as_ref()),
            _ => self.s3.list_with_offset(within.as_ref(), &self.path(&format!("{folder}{after}"))),
        };
        let listed = objects.map_ok(move |object| Listed {
            name: object.location.as_ref().get(start..).unwrap_or_default().into(),
            size: object.size,
            tag: plain_tag(&object),
            modified: object.last_modified.into(),
        });
        listed.map_err(|error| self.explain(&error)).boxed()
    }

    async fn open(&self, key: &str) -> Result<Option<GetResult>, StoreError> {
        self.if_exists(self.s3.get(&self.path(key)).await)
    }

    async fn head(&self, key: &str) -> Result<Option<GetResult>, StoreError> {
        match self.s3.get_opts(&self.path(key), GetOptions::new().with_head(true)).await {
            Ok(object) => Ok(Some(object)),
            Err(error) => match Refusal::of(&error).map(|refusal| refusal.status.as_u16()) {
                Some(404)
                    if locked(&self.last_lacked_a_key).is_some_and(|at| at.elapsed() < KNOWN_TO_EXIST) =>
                {
                    Ok(None)
                }
                // The answer to a `HEAD` has no body to give the reason, or to say whether the key or the
                // bucket is missing.
                Some(400..=404) => self.open(key).await,
                _ => Err(self.explain(&error)),
            },
        }
    }

    fn if_exists<T>(&self, result: object_store::Result<T>) -> Result<Option<T>, StoreError> {
        let lacks_key =
            |refusal: &Refusal| refusal.status == StatusCode::NOT_FOUND && refusal.code == "NoSuchKey";
        match result {
            Err(error) if Refusal::of(&error).is_some_and(lacks_key) => {
                *locked(&self.last_lacked_a_key) = Some(Instant::now());
                Ok(None)
            }
            other => other.map(Some).map_err(|error| self.explain(&error)),
        }
    }

    fn path(&self, key: &str) -> Path {
        Path::from(format!("{}{key}", self.url.prefix))
    }

    fn explain(&self, error: &object_store::Error) -> StoreError {
        transport::explain(&self.description, error)
    }
}

fn plain_tag(object: &ObjectMeta) -> String {
    object.e_tag.as_deref().unwrap_or_default().trim_matches('"').into()
}

/// In pieces, so that a slow upload shows progress.
fn payload(bytes: &Bytes) -> PutPayload {
    bytes.chunks(CHUNK_SIZE).map(|chunk| bytes.slice_ref(chunk)).collect()
}

fn locked<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
