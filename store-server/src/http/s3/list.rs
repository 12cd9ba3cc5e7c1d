//! `ListObjects`, in both versions.
//!
//! A bucket lists what its account holds, and not the whole store: a client skips the upload of what is
//! listed, and so would never claim a blob that only another account keeps.

use basemint_proto::{AccountName, Digest};
use jiff::Timestamp;
use serde::Serialize;

use super::{
    error::{Code, Result},
    etag,
    query::{Query, encode},
    xml,
};
use crate::{
    fault,
    http::{App, reply::Reply},
    index::Stamp,
    vault::Vault,
};

const MAX_KEYS: usize = 1000;

#[derive(Default, Serialize)]
#[serde(rename_all = "PascalCase")]
struct ListBucketResult {
    #[serde(rename = "@xmlns")]
    namespace: &'static str,
    name: AccountName,
    prefix: String,
    max_keys: usize,
    key_count: usize,
    is_truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding_type: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    delimiter: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    marker: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_marker: Option<Digest>,
    #[serde(skip_serializing_if = "Option::is_none")]
    start_after: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    continuation_token: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_continuation_token: Option<Digest>,
    contents: Vec<Listed>,
}

#[derive(Serialize)]
#[serde(rename_all = "PascalCase")]
struct Listed {
    key: Digest,
    last_modified: String,
    e_tag: String,
    size: u64,
    storage_class: &'static str,
}

pub async fn objects(app: &App, query: &Query, bucket: AccountName) -> Result<Reply> {
    if query
        .get("delimiter")
        .is_some_and(|text| !text.is_empty() && text.bytes().all(|c| c.is_ascii_hexdigit()))
    {
        return Err(Code::NotImplemented.because("keys cannot be grouped by hex digits"));
    }
    let second_version = query.get("list-type") == Some("2");
    let after = match second_version {
        true => query.get("continuation-token").or(query.get("start-after")),
        false => query.get("marker"),
    };
    let max_keys = query.number("max-keys")?.unwrap_or(MAX_KEYS).min(MAX_KEYS);
    let [prefix, after] = [query.get("prefix"), after].map(|text| text.unwrap_or_default().to_owned());
    let account = bucket.clone();
    let mut found = app.write(move |vault| held(vault, &account, &prefix, &after, max_keys + 1)).await?;

    let more = found.len() > max_keys;
    found.truncate(max_keys);
    let next = found.last().filter(|_| more).map(|(digest, _)| *digest);
    let encoding_type = query.has("encoding-type").then_some("url");
    let echo =
        |name| query.get(name).map(|text| if encoding_type.is_some() { encode(text) } else { text.into() });
    let listed = |(key, stamp): (Digest, Stamp)| Listed {
        key,
        last_modified: xml::time(Timestamp::from_second(stamp.modified_seconds).unwrap_or_default()),
        e_tag: etag(&key),
        size: stamp.size,
        storage_class: "STANDARD",
    };
    Ok(xml::reply(&ListBucketResult {
        namespace: xml::NAMESPACE,
        name: bucket,
        prefix: echo("prefix").unwrap_or_default(),
        max_keys,
        key_count: found.len(),
        is_truncated: next.is_some(),
        encoding_type,
        delimiter: echo("delimiter"),
        marker: echo("marker"),
        next_marker: next.filter(|_| !second_version),
        start_after: echo("start-after"),
        continuation_token: query.get("continuation-token").map(String::from),
        next_continuation_token: next.filter(|_| second_version),
        contents: found.into_iter().map(listed).collect(),
    }))
}

/// The first `limit` blobs that the account holds and the store has.
fn held(
    vault: &Vault,
    account: &AccountName,
    prefix: &str,
    after: &str,
    limit: usize,
) -> fault::Result<Vec<(Digest, Stamp)>> {
    let (mut found, mut cursor) = (Vec::new(), digest_before(prefix.max(after)));
    loop {
        let rows = vault.ledger().view(|view| view.holdings_after(account, cursor.as_ref()))?;
        let Some((last, _)) = rows.last() else { return Ok(found) };
        let wanted = |key: String| key.starts_with(prefix) && key.as_str() > after;
        let digests: Vec<_> = (rows.iter())
            .filter_map(|(digest, holding)| {
                (holding.is_held() && wanted(digest.to_string())).then_some(*digest)
            })
            .collect();
        for digests in digests.chunks(limit) {
            let stamps = digests.iter().zip(vault.backend().find_all(digests)?);
            found.extend(stamps.filter_map(|(digest, stamp)| Some((*digest, stamp?))));
            if found.len() >= limit {
                return Ok(found);
            }
        }
        let last_key = last.to_string();
        if last_key.as_str() > prefix && !last_key.starts_with(prefix) {
            return Ok(found);
        }
        cursor = Some(*last);
    }
}

/// A digest that is below every key from `text` on, and close to them.
fn digest_before(text: &str) -> Option<Digest> {
    let digits: String = text.chars().take_while(|c| matches!(c, '0'..='9' | 'a'..='f')).take(32).collect();
    let high = u128::from_str_radix(&format!("{digits:0<32}"), 16).ok()?.checked_sub(1)?;
    format!("{high:032x}{:f<32}", "").parse().ok()
}
