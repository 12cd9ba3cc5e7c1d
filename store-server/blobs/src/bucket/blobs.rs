//! A bucket as a [`Store`].

use std::{ops::Range, time::SystemTime};

use async_trait::async_trait;
use basemint_proto::{BlobInfo, BlobPage, Digest, MAX_DIGESTS_PER_REQUEST};
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::{
    Attribute, GetOptions, GetResult, ObjectStore, ObjectStoreExt, multipart::MultipartStore,
};

use super::{
    Bucket, PARALLEL, locked,
    transport::{Refusal, explain},
};
use crate::{Condition, Download, Source, Store, StoreError, Stored};

/// An object's metadata has its digest under this name if we hashed it on its way in. Whoever replaces the
/// object replaces that too.
pub(super) const HASHED_AS: &str = "sha256";
const HASHES_REMEMBERED: usize = 100_000;
const KEYS_PER_PAGE: usize = 1000;
/// A page of a listing costs about as much as so many questions about single keys.
const COST_OF_A_PAGE: usize = 4 * PARALLEL;

/// basemintd keeps no metadata, and gives the sha256 as the ETag.
fn is_vouched_for(object: &GetResult, digest: &Digest) -> bool {
    let claimed = object.attributes.get(&Attribute::Metadata(HASHED_AS.into())).map(AsRef::as_ref);
    let tag = object.meta.e_tag.as_deref().map(|tag| tag.trim_matches('"'));
    [claimed, tag].contains(&Some(&digest.to_string()))
}

impl Bucket {
    /// The size and date of the object under that name, unverified.
    pub async fn stat(&self, digest: &Digest) -> Result<Option<(u64, SystemTime)>, StoreError> {
        let object = self.head(&digest.to_string()).await?;
        Ok(object.map(|object| (object.meta.size, object.meta.last_modified.into())))
    }

    /// The same for many, in their order. Where they are a good share of the bucket, a listing answers.
    pub async fn stat_all(&self, digests: &[Digest]) -> Result<Vec<Option<(u64, SystemTime)>>, StoreError> {
        let mut sorted = digests.to_vec();
        sorted.sort_unstable();
        sorted.dedup();
        let mut found = Vec::new();
        while sorted.len() - found.len() >= 2 * COST_OF_A_PAGE {
            let page =
                match self.page(found.len().checked_sub(1).map(|last| &sorted[last]), KEYS_PER_PAGE).await {
                    Err(StoreError::Denied(_) | StoreError::Unsupported(_)) => break,
                    page => page?,
                };
            let rest = &sorted[found.len()..];
            let last = page.last().filter(|_| page.len() == KEYS_PER_PAGE);
            let covered =
                last.map_or(rest.len(), |(last, _)| rest.partition_point(|digest| *digest <= last.digest));
            found.extend(rest[..covered].iter().map(|digest| {
                let (blob, modified) =
                    page[page.binary_search_by_key(digest, |(blob, _)| blob.digest).ok()?];
                Some((blob.size, modified))
            }));
            if covered < COST_OF_A_PAGE {
                break;
            }
        }
        let asked = stream::iter(sorted[found.len()..].to_vec())
            .map(|digest| async move { self.stat(&digest).await });
        found.extend(asked.buffered(PARALLEL).try_collect::<Vec<_>>().await?);
        Ok(digests.iter().map(|digest| found[sorted.partition_point(|known| known < digest)]).collect())
    }

    /// The object's bytes, unverified.
    pub async fn fetch(&self, digest: &Digest) -> Result<Option<Download>, StoreError> {
        let answer = self.s3.get(&self.path(&digest.to_string())).await;
        if let Err(error) = &answer
            && Refusal::of(error).is_some_and(|refusal| refusal.code == "AccessDenied")
        {
            return Err(StoreError::Withheld(*digest, self.explain(error).to_string()));
        }
        Ok(self.if_exists(answer)?.map(|object| self.download(object)))
    }

    /// The bytes of any object, or as much of a range as it has. The size is that of the whole.
    pub async fn fetch_key(
        &self,
        key: &str,
        range: Option<Range<u64>>,
    ) -> Result<Option<Download>, StoreError> {
        let answer = self.s3.get_opts(&self.path(key), GetOptions::new().with_range(range)).await;
        Ok(self.if_exists(answer)?.map(|object| self.download(object)))
    }

    fn download(&self, object: GetResult) -> Download {
        let (store, size) = (self.description.clone(), Some(object.meta.size));
        Download { size, bytes: object.into_stream().map_err(move |error| explain(&store, &error)).boxed() }
    }

    /// Whether a writer may rely on the object. One that another program wrote is downloaded to find out.
    pub async fn condition(&self, digest: &Digest) -> Result<Condition, StoreError> {
        let Some(object) = self.head(&digest.to_string()).await? else { return Ok(Condition::Absent) };
        let tag = object.meta.e_tag.clone();
        if is_vouched_for(&object, digest)
            || (tag.is_some() && locked(&self.hashed).get(digest) == tag.as_ref())
        {
            return Ok(Condition::Whole { size: object.meta.size });
        }
        let condition = self.verify(digest).await?;
        if let (Condition::Whole { .. }, Some(tag)) = (condition, tag) {
            let mut hashed = locked(&self.hashed);
            if hashed.len() >= HASHES_REMEMBERED {
                hashed.clear();
            }
            hashed.insert(*digest, tag);
        }
        Ok(condition)
    }

    /// Downloads and hashes the whole object.
    pub async fn verify(&self, digest: &Digest) -> Result<Condition, StoreError> {
        let add = async |size, chunk: bytes::Bytes| Ok(size + chunk.len() as u64);
        match async { self.get(digest).await?.bytes.try_fold(0, add).await }.await {
            Ok(size) => Ok(Condition::Whole { size }),
            Err(StoreError::Absent(_)) => Ok(Condition::Absent),
            Err(StoreError::Damaged(_)) => Ok(Condition::Damaged),
            Err(error) => Err(error),
        }
    }

    /// The next `limit` blobs, ascending. Other objects are passed over.
    async fn page(
        &self,
        after: Option<&Digest>,
        limit: usize,
    ) -> Result<Vec<(BlobInfo, SystemTime)>, StoreError> {
        // Every digest comes after `0`, and a daemon's records before it.
        let mut previous = after.map_or("0".into(), Digest::to_string);
        let (mut objects, mut page) = (self.objects("", &previous), Vec::new());
        while page.len() < limit
            && let Some(object) = objects.try_next().await?
        {
            if let Ok(digest) = object.name.parse() {
                if object.name <= previous {
                    return Err(StoreError::Unsupported(format!(
                        "{} does not list its keys in order",
                        self.description
                    )));
                }
                page.push((BlobInfo { digest, size: object.size }, object.modified));
                previous = object.name;
            }
        }
        Ok(page)
    }
}

#[async_trait]
impl Store for Bucket {
    fn location(&self) -> String {
        self.url.to_string()
    }

    async fn get(&self, digest: &Digest) -> Result<Download, StoreError> {
        let Download { size, bytes } = self.fetch(digest).await?.ok_or(StoreError::Absent(*digest))?;
        Ok(Download::verified(*digest, size, bytes))
    }

    /// It replaces any copy, since that is the only way to mend one that decayed under its metadata.
    async fn put(&self, digest: &Digest, size: u64, source: &Source) -> Result<Stored, StoreError> {
        let earlier = self.head(&digest.to_string()).await?;
        let had_it = earlier.is_some_and(|object| is_vouched_for(&object, digest));
        self.upload(&digest.to_string(), BlobInfo { digest: *digest, size }, source).await?;
        Ok(if had_it { Stored::AlreadyThere } else { Stored::New })
    }

    async fn missing(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        let lacks = |digest| async move {
            match self.fetch(&digest).await {
                Ok(None) | Err(StoreError::Withheld(..)) => Ok(Some(digest)),
                found => found.map(|_| None),
            }
        };
        match self.stat_all(digests).await {
            Err(StoreError::Denied(_)) => {
                let answers = stream::iter(digests.to_vec()).map(lacks).buffered(PARALLEL);
                Ok(answers.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
            }
            found => Ok(digests
                .iter()
                .zip(found?)
                .filter_map(|(digest, found)| found.is_none().then_some(*digest))
                .collect()),
        }
    }

    async fn confirm(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        let lacking = stream::iter(digests.to_vec()).map(|digest| async move {
            Ok((!matches!(self.condition(&digest).await?, Condition::Whole { .. })).then_some(digest))
        });
        lacking.buffered(PARALLEL).try_filter_map(|digest| std::future::ready(Ok(digest))).try_collect().await
    }

    async fn list(&self, after: Option<&Digest>) -> Result<BlobPage, StoreError> {
        let page = self.page(after, MAX_DIGESTS_PER_REQUEST).await?;
        let blobs = Vec::from_iter(page.into_iter().map(|(blob, _)| blob));
        let next = blobs.last().filter(|_| blobs.len() == MAX_DIGESTS_PER_REQUEST).map(|last| last.digest);
        Ok(BlobPage { blobs, next })
    }

    /// An upload that is begun and aborted takes the right to write, and leaves nothing.
    async fn preflight(&self) -> Result<(), StoreError> {
        let path = self.path(&Digest::of(b"").to_string());
        let id = self.s3.create_multipart(&path).await.map_err(|error| self.explain(&error))?;
        // Some keys may write and not abort. An upload with no parts takes no space.
        let _ = self.s3.abort_multipart(&path, &id).await;
        Ok(())
    }
}
