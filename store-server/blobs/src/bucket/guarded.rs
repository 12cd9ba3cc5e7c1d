//! Writes and deletions that the bucket itself refuses when they come too late.

use std::{iter, time::SystemTime};

use bytes::Bytes;
use jiff::Timestamp;
use object_store::{
    ObjectStore, PutMode, UpdateVersion,
    client::{HttpRequestBody, HttpService},
};
use reqwest::Url;

use super::{
    Bucket, Keys, Service, payload, plain_tag,
    transport::{Refusal, Transport},
};
use crate::StoreError;

/// Sends requests of our own signing, since `object_store` dates its own by this machine's clock, and repeats them.
pub(super) struct Presigner {
    pub transport: Transport,
    pub service: Service,
    pub keys: Option<Keys>,
}

impl Bucket {
    /// A small object that is no blob, with its ETag.
    pub async fn read_tagged(&self, key: &str) -> Result<Option<(Bytes, String)>, StoreError> {
        let Some(object) = self.open(key).await? else { return Ok(None) };
        let tag = plain_tag(&object.meta);
        object.bytes().await.map(|bytes| Some((bytes, tag))).map_err(|error| self.explain(&error))
    }

    /// When it was written, by the bucket's clock.
    pub async fn date_of(&self, key: &str) -> Result<Option<SystemTime>, StoreError> {
        Ok(self.head(key).await?.map(|object| object.meta.last_modified.into()))
    }

    /// Writes only over the object with that ETag, or with no tag only where there is none. False if it was not so.
    pub async fn write_over(&self, key: &str, tag: Option<&str>, bytes: Bytes) -> Result<bool, StoreError> {
        let update =
            |tag| PutMode::Update(UpdateVersion { e_tag: Some(format!("\"{tag}\"")), version: None });
        let mode = tag.map_or(PutMode::Create, update);
        let Err(error) = self.s3.put_opts(&self.path(key), payload(&bytes), mode.into()).await else {
            return Ok(true);
        };
        match Refusal::of(&error).map(|refusal| (refusal.status.as_u16(), refusal.code.as_str())) {
            Some((304 | 412, _)) => Ok(false),
            Some((404, "NoSuchKey")) if tag.is_some() => Ok(false),
            // The last two are what comes of a signed condition that a proxy has dropped.
            Some((501, _) | (_, "NotImplemented" | "SignatureDoesNotMatch") | (400, "AccessDenied")) => {
                Err(StoreError::Unsupported(self.explain(&error).to_string()))
            }
            _ => Err(self.explain(&error)),
        }
    }

    /// One request, which is valid for `seconds` from `date` by the bucket's clock. A refusal is `Unsupported`.
    pub async fn delete_within(&self, key: &str, date: Timestamp, seconds: u64) -> Result<(), StoreError> {
        let Presigner { transport, service, keys } = &self.presigner;
        let failed =
            |cause: &dyn std::fmt::Display| StoreError::Failed(format!("{}: {cause}", self.description));
        let Keys { id, secret, session } = keys.as_ref().ok_or_else(|| failed(&"deleting takes keys"))?;
        let url = format!(
            "{}/{}/{}",
            service.endpoint.as_str().trim_end_matches('/'),
            self.url.name,
            self.path(key)
        );
        let url = Url::parse(&url).map_err(|error| failed(&error))?;
        let (method, session, region) = (rusty_s3::Method::Delete, session.as_deref(), &service.region);
        let url = rusty_s3::signing::sign(
            &date,
            method,
            url,
            id,
            secret,
            session,
            region,
            seconds,
            iter::empty(),
            iter::empty(),
        );
        let request = http::Request::delete(url.as_str())
            .body(HttpRequestBody::empty())
            .map_err(|error| failed(&error))?;
        let answer = transport
            .call(request)
            .await
            .map_err(|error| object_store::Error::Generic { store: "S3", source: error.into() });
        match self.if_exists(answer) {
            Err(StoreError::Denied(cause) | StoreError::Failed(cause)) => Err(StoreError::Unsupported(cause)),
            other => other.map(drop),
        }
    }
}
