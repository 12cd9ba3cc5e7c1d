//! The requests of a multipart upload.

use std::sync::Arc;

use basemint_proto::{AccountName, Digest};
use hyper::{StatusCode, http::request::Parts};
use serde::{Deserialize, Serialize};

use super::{
    content::{Content, receive, received},
    error::{Code, Refusal, Result},
    etag,
    object::refuse_if_unwanted,
    payload::Payload,
    query::Query,
    xml,
};
use crate::{
    fault::{self, Fault},
    http::{
        App,
        incoming::RequestBody,
        late::in_time,
        receive::Sink,
        reply::{Reply, reply, whole},
    },
    now,
    uploads::{Completion, IncomingPart, Multipart},
    vault::{Claimant, Vault},
};

const MAX_PARTS: u16 = 10_000;
/// Room for every part, each with a checksum.
const MAX_LIST_SIZE: usize = 400 * MAX_PARTS as usize;

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct InitiateMultipartUploadResult {
    #[serde(rename = "@xmlns")]
    namespace: &'static str,
    bucket: AccountName,
    key: Digest,
    upload_id: Digest,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct CompleteMultipartUploadResult {
    #[serde(rename = "@xmlns")]
    namespace: &'static str,
    location: String,
    bucket: AccountName,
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

pub async fn create(app: &App, claimant: Claimant, key: Digest) -> Result<Reply> {
    let bucket = claimant.account.clone();
    let upload_id = app.with_uploads(move |uploads| uploads.begin_multipart(&claimant, &key)).await?;
    Ok(xml::reply(&InitiateMultipartUploadResult { namespace: xml::NAMESPACE, bucket, key, upload_id }))
}

pub async fn find(app: &App, claimant: &Claimant, key: Digest, id: &str) -> Result<Option<Multipart>> {
    let (claimant, Ok(tag)) = (claimant.clone(), id.parse()) else { return Ok(None) };
    Ok(app.with_uploads(move |uploads| uploads.multipart(&claimant, key, &tag)).await?)
}

pub fn no_such_upload() -> Refusal {
    Code::NoSuchUpload.because("the upload has ended or expired, or another key began it: start again")
}

pub async fn abort(app: &App, upload: Multipart) -> Result<Reply> {
    app.write(move |_| upload.abort()).await?;
    Ok(reply(StatusCode::NO_CONTENT, "text/plain", whole("")))
}

pub async fn put_part(
    app: &App,
    query: &Query,
    body: &mut RequestBody,
    payload: Payload,
    upload: Multipart,
) -> Result<Reply> {
    let number = query.number("partNumber")?.filter(|number| (1..=MAX_PARTS).contains(number));
    let number = number
        .ok_or_else(|| Code::InvalidArgument.because(format!("`partNumber` must be 1 to {MAX_PARTS}")))?;
    let announced = payload.size.unwrap_or(0);
    let part = app.write(move |_| upload.begin_part(number, announced)).await?;
    receive(app, body, payload, part).await.map(|(sha256, checksums)| received(etag(&sha256), checksums))
}

impl Content for IncomingPart {
    fn sha256(&self) -> Digest {
        self.hashed()
    }
}

impl Sink for IncomingPart {
    type Done = Digest;
    type Error = Fault;

    fn write(&mut self, _: &Vault, bytes: &[u8]) -> fault::Result<()> {
        self.append(bytes)
    }

    fn finish(self, _: &Vault) -> fault::Result<Digest> {
        self.stash()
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
    upload: Option<Multipart>,
    key: Digest,
) -> Result<Reply> {
    let (named, _) = receive(app, body, payload.without_checksums(), PartList(Vec::new())).await?;
    refuse_if_unwanted(app, request, &claimant, key).await?;
    let bucket = claimant.account.clone();
    let location = format!("/{bucket}/{key}");
    let result =
        CompleteMultipartUploadResult { namespace: xml::NAMESPACE, location, bucket, key, e_tag: etag(&key) };
    let named = Vec::from_iter(
        named.iter().map(|part| (part.part_number, part.e_tag.trim_matches('"').parse().ok())),
    );
    let join =
        move |vault: &Vault| match upload.map_or(Ok(Completion::Ended), |upload| upload.complete(&named))? {
            Completion::Stored => Ok(result),
            Completion::Lacks(number) => {
                Err(Code::InvalidPart.because(format!("part {number} did not come, or has another ETag")))
            }
            // The client did not hear the first answer, and asks again.
            Completion::Ended if vault.confirm(&[key], &claimant, now())?.is_empty() => Ok(result),
            Completion::Ended => Err(no_such_upload()),
        };
    let shared = app.clone();
    match in_time(app, async move { shared.write(move |vault| Ok(join(vault))).await? }).await {
        Ok(outcome) => Ok(xml::reply(&outcome?)),
        // S3's clients look for an error in the body of this 200.
        Err(late) => Ok(late.reply(xml::CONTENT_TYPE, xml::DECLARATION, |outcome| {
            let outcome = outcome.inspect_err(|error| tracing::warn!(%error, "refused in a late answer"));
            Ok(outcome.map_or_else(|refusal| xml::element(&refusal), |result| xml::element(&result)).into())
        })),
    }
}
