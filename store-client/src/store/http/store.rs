//! The store trait over HTTP. Reading a blob is the same everywhere; the rest needs the daemon.

use std::sync::Arc;

use async_trait::async_trait;
use basemint_blobs::{Download, Source, Store, StoreError, Stored};
use basemint_proto::{
    BlobPage, Digest, DigestList, Info, MAX_DIGESTS_PER_REQUEST, Missing, SERVICE, Whoami, routes,
};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::{Method, StatusCode};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::OnceCell;

use super::connection::{Connection, encode};
use super::resume::resuming;
use crate::store::transfer::PARALLEL;

pub struct HttpStore {
    pub(in crate::store) connection: Arc<Connection>,
    /// `None` for a static host.
    daemon: OnceCell<Option<Info>>,
}

impl HttpStore {
    pub fn new(connection: Connection) -> Self {
        Self { connection: Arc::new(connection), daemon: OnceCell::new() }
    }

    pub async fn daemon(&self) -> Result<Option<&Info>, StoreError> {
        let probe = || async {
            let response = self.connection.read(Method::GET, routes::INFO, None).await?;
            match self.connection.decode::<Info>(response).await {
                Err(error) if error.is_transient() => Err(error),
                answer => Ok(answer.ok().filter(|info| info.service == SERVICE)),
            }
        };
        Ok(self.daemon.get_or_try_init(probe).await?.as_ref())
    }

    async fn require_daemon(&self, otherwise: fn(String) -> StoreError) -> Result<&Info, StoreError> {
        let refusal = || {
            otherwise(format!(
                "{} is a static host, not basemintd: it only serves blobs, read-only",
                self.location()
            ))
        };
        self.daemon().await?.ok_or_else(refusal)
    }

    /// A credentialed `GET` of one of the daemon's routes.
    pub async fn ask<T: DeserializeOwned>(&self, route: &str) -> Result<T, StoreError> {
        self.require_daemon(StoreError::Unsupported).await?;
        self.connection.call(Method::GET, route, None).await
    }

    /// A credentialed `POST` to one of the daemon's routes.
    pub async fn tell<T: DeserializeOwned>(
        &self,
        route: &str,
        message: &impl Serialize,
    ) -> Result<T, StoreError> {
        self.require_daemon(StoreError::Unsupported).await?;
        self.connection.call(Method::POST, route, Some(&encode(message)?)).await
    }

    async fn lacks(&self, digest: Digest) -> Result<Option<Digest>, StoreError> {
        let response = self.connection.read(Method::HEAD, &routes::blob(&digest), None).await?;
        match self.connection.accepted(response, Some(digest)).await {
            Err(StoreError::Absent(digest) | StoreError::Withheld(digest, _)) => Ok(Some(digest)),
            answer => answer.map(|_| None),
        }
    }
}

pub fn batches(digests: &[Digest]) -> Vec<DigestList> {
    digests.chunks(MAX_DIGESTS_PER_REQUEST).map(|batch| DigestList { digests: batch.to_vec() }).collect()
}

#[async_trait]
impl Store for HttpStore {
    fn location(&self) -> String {
        self.connection.base.clone()
    }

    async fn get(&self, digest: &Digest) -> Result<Download, StoreError> {
        let response = self.connection.read(Method::GET, &routes::blob(digest), None).await?;
        let response = self.connection.accepted(response, Some(*digest)).await?;
        Ok(Download::verified(
            *digest,
            response.content_length(),
            resuming(self.connection.clone(), *digest, response),
        ))
    }

    async fn put(&self, digest: &Digest, size: u64, source: &Source) -> Result<Stored, StoreError> {
        let limit = self.require_daemon(StoreError::ReadOnly).await?.max_blob_size;
        if size > limit {
            return Err(StoreError::Failed(format!(
                "{} takes blobs of up to {limit} bytes, not {size}",
                self.location()
            )));
        }
        let response = self.connection.upload(Method::PUT, &routes::blob(digest), size, source).await?;
        let status = match self.connection.accepted(response, Some(*digest)).await {
            // A proxy has refused the write.
            Err(StoreError::Withheld(_, text)) => return Err(StoreError::Denied(text)),
            answer => answer?.status(),
        };
        match status {
            StatusCode::CREATED => Ok(Stored::New),
            StatusCode::OK => Ok(Stored::AlreadyThere),
            _ => Err(StoreError::Failed(format!(
                "{} answered {status}, which does not say that it stored the blob",
                self.location()
            ))),
        }
    }

    async fn missing(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        if self.daemon().await?.is_none() {
            let answers = stream::iter(digests.to_vec()).map(|digest| self.lacks(digest)).buffered(PARALLEL);
            return Ok(answers.try_collect::<Vec<_>>().await?.into_iter().flatten().collect());
        }
        let mut missing = Vec::new();
        for batch in batches(digests) {
            let response =
                self.connection.read(Method::POST, routes::MISSING, Some(&encode(&batch)?)).await?;
            missing.extend(self.connection.decode::<Missing>(response).await?.missing);
        }
        Ok(missing)
    }

    async fn confirm(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        self.require_daemon(StoreError::ReadOnly).await?;
        let mut missing = Vec::new();
        for batch in batches(digests) {
            missing.extend(self.tell::<Missing>(routes::CONFIRM, &batch).await?.missing);
        }
        Ok(missing)
    }

    async fn list(&self, after: Option<&Digest>) -> Result<BlobPage, StoreError> {
        self.ask(&routes::blobs_after(after)).await
    }

    async fn preflight(&self) -> Result<(), StoreError> {
        self.require_daemon(StoreError::ReadOnly).await?;
        self.ask::<Whoami>(routes::WHOAMI).await.map(drop)
    }
}
