//! An `s3://` store, and which requests may carry the user's keys.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use basemint_blobs::bucket::{Bucket, BucketUrl, Keys, RECORDS, Service};
use basemint_blobs::{Download, Source, Store, StoreError, Stored};
use basemint_config::client::StoreSettings;
use basemint_config::is_confidential;
use basemint_ledger::bucket::{S3, SharedBucket};
use basemint_proto::{BlobPage, Digest};

use super::claims::Claims;
use super::http::{Connection, HttpStore, Redirects, client};
use super::location::origin;
use super::{Attribution, Choice, Credential, Location, Meter, NamedBy, Remote};
use crate::error::{Error, Result};

const PATIENCE: Duration = Duration::from_secs(30);

/// Looks an environment variable up.
pub type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// A store, with the bucket itself where it has keys.
type Opened = (Arc<dyn Store>, Option<Arc<Bucket>>);

pub fn open(url: &BucketUrl, choice: &Choice, variable: Variables) -> Result<Opened> {
    // What the project says is about its own bucket, and no other.
    let is_projects = choice.settings.url.as_ref().is_some_and(|own| own.trim().parse().as_ref() == Ok(url));
    let project = if is_projects { &choice.settings } else { &StoreSettings::default() };
    let [endpoint, region] = Service::variables(variable);
    let keys = Keys::from_variables(variable).map_err(Error::new);
    let why = match (choice.named_by, &keys) {
        (NamedBy::User, Ok(None)) => Some("set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"),
        (NamedBy::User, _) if endpoint.is_none() && project.endpoint.is_some() => Some(
            "a pull request can edit `endpoint` in basemint.toml, so S3 keys go there only if AWS_ENDPOINT_URL names it",
        ),
        (NamedBy::User, _) => None,
        _ => Some(
            "a pull request could have named this bucket, so S3 keys go to it only if BASEMINT_STORE or --store names it",
        ),
    };
    let endpoint = match choice.named_by {
        NamedBy::User => endpoint.or(project.endpoint.clone()),
        _ => project.endpoint.clone().or(endpoint),
    };
    // A shell's region is for the user's other buckets, unless it comes with an endpoint of its own.
    let is_as_project_says = endpoint == project.endpoint;
    let region = if is_as_project_says {
        project.region.clone().or(region)
    } else {
        region.or(project.region.clone())
    };
    let service = Service::new(endpoint.as_deref(), region.as_deref()).map_err(Error::new)?;
    let bucket = |keys| -> Result<Arc<Bucket>> {
        Ok(Arc::new(Bucket::new(
            url,
            &service,
            keys,
            client(&service.endpoint, Redirects::Refuse)?,
            PATIENCE,
        )?))
    };
    let Some(why) = why else {
        if !is_confidential(&service.endpoint) && !choice.allow_http {
            return Err(Error::new(format!(
                "no S3 key is used over plain HTTP to {}",
                origin(&service.endpoint)
            ))
            .hint("use https://, or pass --allow-http on a network that you trust"));
        }
        let bucket = bucket(keys?)?;
        return Ok((bucket.clone(), Some(bucket)));
    };
    let reader = match &project.public_url {
        Some(address) => {
            public_host(address).map_err(|error| error.about("basemint.toml, `public_url` in [store]"))?
        }
        None => bucket(None)?,
    };
    Ok((Arc::new(Keyless { reader, location: url.to_string(), why }), None))
}

/// A bucket that daemons keep may be collected at any time, so a writer claims there as they do.
pub fn claims(
    remote: &Remote,
    bucket: &Arc<Bucket>,
    attribution: &Attribution,
) -> Result<Option<Arc<Claims>>> {
    match remote.call(async || bucket.read(&format!("{RECORDS}format")).await) {
        Ok(Some(_)) => {}
        Ok(None) => return Ok(None),
        Err(StoreError::Denied(cause)) => {
            // A key that may not list is told this of any missing object. Any other is shut out of the folder.
            let absent = Digest::of(&fastrand::u128(..).to_le_bytes());
            if remote.call(async || bucket.stat(&absent).await).is_err() {
                return Ok(None);
            }
            return Err(Error::new(format!("cannot tell whether daemons collect this bucket: {cause}"))
                .hint("let the key read and write below `.basemint/`, or write through a daemon"));
        }
        Err(error) => return Err(error.into()),
    }
    let service = Arc::new(S3::new(bucket.clone(), remote.runtime.handle().clone()));
    let shared = Arc::new(SharedBucket::guest(service));
    Ok(Some(Arc::new(Claims::new(shared.clone(), shared, attribution))))
}

fn public_host(address: &str) -> Result<Arc<dyn Store>> {
    let Location::Http(url) = Location::parse(address, "/".as_ref())? else {
        return Err(Error::new("it must start with https:// or http://"));
    };
    let credential = Credential::Withheld(format!("{url} is not public"));
    Ok(Arc::new(HttpStore::new(Connection::new(&url, credential, Default::default(), Meter::default())?)))
}

/// A bucket that is read anonymously. Its refusals say how to send keys.
struct Keyless {
    reader: Arc<dyn Store>,
    location: String,
    why: &'static str,
}

impl Keyless {
    fn explain(&self, error: StoreError) -> StoreError {
        match error {
            StoreError::Denied(text) | StoreError::Unsupported(text) => {
                StoreError::Denied(format!("{text}; no key was sent: {}", self.why))
            }
            StoreError::Withheld(digest, text) => {
                StoreError::Withheld(digest, format!("{text}; no key was sent: {}", self.why))
            }
            other => other,
        }
    }

    fn refuse<T>(&self) -> Result<T, StoreError> {
        Err(StoreError::Denied(format!("writing to {} takes keys: {}", self.location, self.why)))
    }
}

#[async_trait]
impl Store for Keyless {
    fn location(&self) -> String {
        self.location.clone()
    }

    async fn get(&self, digest: &Digest) -> Result<Download, StoreError> {
        self.reader.get(digest).await.map_err(|error| self.explain(error))
    }

    async fn put(&self, _: &Digest, _: u64, _: &Source) -> Result<Stored, StoreError> {
        self.refuse()
    }

    async fn missing(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        self.reader.missing(digests).await.map_err(|error| self.explain(error))
    }

    async fn confirm(&self, _: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        self.refuse()
    }

    async fn list(&self, after: Option<&Digest>) -> Result<BlobPage, StoreError> {
        self.reader.list(after).await.map_err(|error| self.explain(error))
    }

    async fn preflight(&self) -> Result<(), StoreError> {
        self.refuse()
    }
}
