//! The lesser listings: of buckets, of unfinished uploads, and of their parts.

use std::{collections::BTreeMap, time::SystemTime};

use basemint_proto::{AccountName, Digest};
use jiff::Timestamp;
use serde::Serialize;

use super::{error::Result, etag, query::Query, xml};
use crate::{
    http::{App, reply::Reply},
    uploads::Multipart,
    vault::Claimant,
};

const PARTS_PER_PAGE: usize = 1000;

pub fn buckets(name: AccountName) -> Reply {
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct ListAllMyBucketsResult {
        #[serde(rename = "@xmlns")]
        namespace: &'static str,
        buckets: Buckets,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Buckets {
        bucket: Bucket,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Bucket {
        name: AccountName,
        creation_date: String,
    }
    let bucket = Bucket { name, creation_date: xml::time(Timestamp::UNIX_EPOCH) };
    xml::reply(&ListAllMyBucketsResult { namespace: xml::NAMESPACE, buckets: Buckets { bucket } })
}

/// Empty, which means the default region. Any other works too.
pub fn location() -> Reply {
    #[derive(Serialize)]
    struct LocationConstraint {
        #[serde(rename = "@xmlns")]
        namespace: &'static str,
    }
    xml::reply(&LocationConstraint { namespace: xml::NAMESPACE })
}

/// One page holds as many as an account may have.
pub async fn uploads(app: &App, query: &Query, claimant: Claimant) -> Result<Reply> {
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct ListMultipartUploadsResult {
        #[serde(rename = "@xmlns")]
        namespace: &'static str,
        bucket: AccountName,
        is_truncated: bool,
        upload: Vec<Upload>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Upload {
        key: Digest,
        upload_id: Digest,
        initiated: String,
    }
    let prefix = query.get("prefix").unwrap_or_default();
    let bucket = claimant.account.clone();
    let upload = (app.with_uploads(move |uploads| uploads.multiparts(&claimant)).await?.into_iter())
        .filter(|(key, ..)| key.to_string().starts_with(prefix))
        .map(|(key, started, upload_id)| Upload { key, upload_id, initiated: time(started) })
        .collect();
    Ok(xml::reply(&ListMultipartUploadsResult {
        namespace: xml::NAMESPACE,
        bucket,
        is_truncated: false,
        upload,
    }))
}

fn time(time: SystemTime) -> String {
    xml::time(time.try_into().unwrap_or_default())
}

pub async fn parts(app: &App, query: &Query, upload: Multipart) -> Result<Reply> {
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct ListPartsResult<'a> {
        #[serde(rename = "@xmlns")]
        namespace: &'static str,
        bucket: &'a AccountName,
        key: Digest,
        upload_id: &'a str,
        is_truncated: bool,
        next_part_number_marker: u16,
        part: Vec<Part>,
    }
    #[derive(Serialize)]
    #[serde(rename_all = "PascalCase")]
    struct Part {
        part_number: u16,
        last_modified: String,
        e_tag: String,
        size: u64,
    }
    let after = query.number("part-number-marker")?.unwrap_or(0);
    let limit = query.number("max-parts")?.unwrap_or(PARTS_PER_PAGE).clamp(1, PARTS_PER_PAGE);
    let (bucket, key) = (upload.claimant.account.clone(), upload.digest);
    let parts = app.write(move |_| upload.parts()).await?;
    // Of those with one number, the latest.
    let parts = BTreeMap::from_iter(parts.into_iter().map(|part| (part.number, part)));
    let mut rest = parts.into_iter().filter(|(number, _)| *number > after).map(|(part_number, part)| Part {
        part_number,
        last_modified: time(part.received),
        e_tag: etag(&part.sha256),
        size: part.size,
    });
    let part: Vec<_> = rest.by_ref().take(limit).collect();
    Ok(xml::reply(&ListPartsResult {
        namespace: xml::NAMESPACE,
        bucket: &bucket,
        key,
        upload_id: query.get("uploadId").unwrap_or_default(),
        is_truncated: rest.next().is_some(),
        next_part_number_marker: part.last().map_or(after, |last| last.part_number),
        part,
    }))
}
