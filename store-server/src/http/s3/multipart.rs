//! The requests of a multipart upload.

use std::{
    io::{Read, Write},
    sync::Arc,
    time::Duration,
};

use basemint_proto::{BlobInfo, Digest, Hasher, ProjectName};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::{StatusCode, body::Frame, http::request::Parts};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::time::timeout;

use super::{
    content::{Content, receive, received},
    error::{Code, Refusal, Result},
    etag,
    object::refuse_if_unwanted,
    parts::{MAX_PARTS, Multipart, Part},
    payload::Payload,
    query::Query,
    xml,
};
use crate::{
    http::{
        App,
        incoming::RequestBody,
        receive::{IncomingBlob, Parked, Sink},
        reply::{Reply, reply, whole},
    },
    now,
    vault::{Claimant, Vault},
};

/// Room for every part, each with a checksum.
const MAX_LIST_SIZE: usize = 400 * MAX_PARTS as usize;
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const CHUNK_SIZE: u64 = 512 * 1024;

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct InitiateMultipartUploadResult {
    #[serde(rename = "@xmlns")]
    namespace: &'static str,
    bucket: ProjectName,
    key: Digest,
    upload_id: String,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct CompleteMultipartUploadResult {
    #[serde(rename = "@xmlns")]
    namespace: &'static str,
    location: String,
    bucket: ProjectName,
    key: Digest,
    e_tag: String,
}

#[derive(Deserialize)]
struct CompleteMultipartUpload {
    #[serde(rename = "Part")]
    parts: Vec<NamedPart>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct NamedPart {
    part_number: u16,
    e_tag: String,
}

pub fn create(app: &App, bucket: ProjectName, key: Digest) -> Result<Reply> {
    let upload_id = app.multiparts.begin(bucket.clone(), key)?;
    Ok(xml::reply(&InitiateMultipartUploadResult { namespace: xml::NAMESPACE, bucket, key, upload_id }))
}

pub fn abort(app: &App, upload: Arc<Multipart>) -> Reply {
    app.multiparts.end(&upload);
    drop(Parked::new(upload));
    reply(StatusCode::NO_CONTENT, "text/plain", whole(""))
}

pub async fn put_part(
    app: &App,
    query: &Query,
    body: &mut RequestBody,
    payload: Payload,
    upload: Arc<Multipart>,
) -> Result<Reply> {
    let number = query.number("partNumber")?.filter(|number| (1..=MAX_PARTS).contains(number));
    let number = number
        .ok_or_else(|| Code::InvalidArgument.because(format!("`partNumber` must be 1 to {MAX_PARTS}")))?;
    let announced = payload.size.unwrap_or(0);
    let part = app.write(move |vault| {
        let others = upload.size_without(number);
        vault.check_announced(
            &upload.project,
            BlobInfo { digest: upload.digest, size: others.saturating_add(announced) },
        )?;
        let file = NamedTempFile::new_in(vault.staging().path())?;
        Ok(IncomingPart { upload, number, others, file, hasher: Hasher::new() })
    });
    let part = part.await?;
    receive(app, body, payload, part).await.map(|(sha256, checksums)| received(etag(&sha256), checksums))
}

struct IncomingPart {
    upload: Arc<Multipart>,
    number: u16,
    others: u64,
    file: NamedTempFile,
    hasher: Hasher,
}

impl Content for IncomingPart {
    fn sha256(&self) -> Digest {
        self.hasher.clone().finish()
    }
}

impl Sink for IncomingPart {
    type Done = Digest;
    type Error = Refusal;

    fn write(&mut self, vault: &Vault, bytes: &[u8]) -> Result<()> {
        self.hasher.update(bytes);
        vault.staging().check_size(self.others + self.hasher.size())?;
        vault.staging().check_room_for(bytes.len() as u64)?;
        Ok(self.file.write_all(bytes)?)
    }

    fn finish(self, _: &Vault) -> Result<Self::Done> {
        let (size, sha256) = (self.hasher.size(), self.hasher.finish());
        self.upload
            .add(self.number, Part { file: self.file.into_temp_path(), sha256, size, received: now() });
        Ok(sha256)
    }
}

struct PartList(Vec<u8>);

impl Content for PartList {
    fn sha256(&self) -> Digest {
        Digest::of(&self.0)
    }
}

impl Sink for PartList {
    type Done = Vec<NamedPart>;
    type Error = Refusal;

    fn write(&mut self, _: &Vault, bytes: &[u8]) -> Result<()> {
        if self.0.len() + bytes.len() > MAX_LIST_SIZE {
            return Err(
                Code::EntityTooLarge.because(format!("the list of parts is over {MAX_LIST_SIZE} bytes"))
            );
        }
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finish(self, _: &Vault) -> Result<Self::Done> {
        let list: CompleteMultipartUpload = quick_xml::de::from_reader(&self.0[..]).map_err(|_| {
            Code::MalformedXML.because("the body is not a list of parts, each with a number and an ETag")
        })?;
        if !list.parts.is_sorted_by(|a, b| a.part_number < b.part_number) {
            return Err(Code::InvalidPartOrder.because("the parts must be listed by ascending number"));
        }
        Ok(list.parts)
    }
}

pub async fn complete(
    app: &Arc<App>,
    request: &Parts,
    body: &mut RequestBody,
    (claimant, payload): (Claimant, Payload),
    upload: Result<Arc<Multipart>>,
    key: Digest,
) -> Result<Reply> {
    let (named, _) = receive(app, body, payload.without_checksums(), PartList(Vec::new())).await?;
    refuse_if_unwanted(app, request, &claimant, key).await?;
    let bucket = claimant.project.clone();
    let location = format!("/{bucket}/{key}");
    let result =
        CompleteMultipartUploadResult { namespace: xml::NAMESPACE, location, bucket, key, e_tag: etag(&key) };
    let shared = app.clone();
    let join = move |vault: &Vault, app: &App| match upload {
        Ok(upload) => {
            let outcome = assemble(vault, &upload, &named, claimant);
            // After any other failure the same parts may yet succeed.
            if outcome.as_ref().err().is_none_or(|refusal| refusal.code == Code::BadDigest) {
                app.multiparts.end(&upload);
            }
            outcome
        }
        // The client did not hear the first answer, and asks again.
        Err(_) if vault.confirm(&[key], &claimant, now())?.is_empty() => Ok(()),
        Err(unknown) => Err(unknown),
    };
    let work = async move {
        let app = shared.clone();
        shared.write(move |vault| Ok(join(vault, &app))).await?.map(|()| result)
    };
    answer_in_time(work, LONGEST_SILENCE.min(app.config().limits.progress_timeout.0 / 4)).await
}

fn assemble(vault: &Vault, upload: &Multipart, named: &[NamedPart], claimant: Claimant) -> Result<()> {
    let received = upload.parts();
    let find = |NamedPart { part_number, e_tag }: &NamedPart| {
        let part =
            received.get(part_number).filter(|part| e_tag.trim_matches('"').parse() == Ok(part.sha256));
        part.ok_or_else(|| {
            Code::InvalidPart.because(format!("part {part_number} did not come, or has another ETag"))
        })
    };
    let parts = named.iter().map(find).collect::<Result<Vec<_>>>()?;
    let size = parts.iter().map(|part| part.size).sum();
    vault.check_announced(&upload.project, BlobInfo { digest: upload.digest, size })?;
    let mut object = IncomingBlob::new(claimant, upload.digest);
    let mut chunk = Vec::new();
    for part in parts {
        let mut file = fs_err::File::open(part.file.to_path_buf())?;
        while (&mut file).take(CHUNK_SIZE).read_to_end(&mut chunk)? > 0 {
            vault.check_open()?;
            object.write(vault, &chunk)?;
            chunk.clear();
        }
    }
    object.finish(vault)?;
    Ok(())
}

/// Joining large parts can outlast a client's patience. S3's way is then to answer 200 at once, send blanks
/// meanwhile, and end with either the result or an error.
async fn answer_in_time<T: Serialize>(
    work: impl Future<Output = Result<T>> + Send + 'static,
    silence: Duration,
) -> Result<Reply> {
    let mut work = Box::pin(work);
    if let Ok(outcome) = timeout(silence, &mut work).await {
        return Ok(xml::reply(&outcome?));
    }
    let rest = stream::unfold(Some(work), move |work| async move {
        let mut work = work?;
        Some(match timeout(silence, &mut work).await {
            // Enough of them to count as progress on this side too.
            Err(_) => (" ".repeat(128), Some(work)),
            Ok(Ok(result)) => (xml::element(&result), None),
            Ok(Err(refusal)) => {
                tracing::warn!(error = refusal.to_string(), "could not complete a multipart upload");
                (xml::element(&refusal), None)
            }
        })
    });
    let text = stream::iter([xml::DECLARATION.to_owned()]).chain(rest);
    let frames = text.map(|text| Ok(Frame::data(Bytes::from(text))));
    Ok(reply(StatusCode::OK, xml::CONTENT_TYPE, StreamBody::new(frames).boxed_unsync()))
}
