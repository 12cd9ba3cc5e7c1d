//! A plain download that goes on, with a range, where it was cut.

use std::sync::Arc;

use basemint_blobs::ByteStream;
use basemint_proto::{Digest, routes};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::{CONTENT_RANGE, RANGE};
use reqwest::{Method, Response, StatusCode};

use super::Connection;

/// A response that brought less than this is a failed try, which the caller counts and pauses after.
const WORTH_RESUMING: u64 = 64 << 10;

pub fn resuming(connection: Arc<Connection>, digest: Digest, response: Response) -> ByteStream {
    let start = (connection.body(response), connection, 0, 0);
    let chunks =
        stream::try_unfold(start, move |(mut body, connection, mut began_at, received)| async move {
            loop {
                match body.try_next().await {
                    Ok(None) => return Ok(None),
                    Ok(Some(chunk)) => {
                        let received = received + chunk.len() as u64;
                        return Ok(Some((chunk, (body, connection, began_at, received))));
                    }
                    Err(error) if !error.is_transient() || received - began_at < WORTH_RESUMING => {
                        return Err(error);
                    }
                    Err(error) => {
                        (body, began_at) =
                            (rest(&connection, &digest, received).await.ok_or(error)?, received)
                    }
                }
            }
        });
    chunks.boxed()
}

/// `None` unless the host sends just that range.
async fn rest(connection: &Connection, digest: &Digest, offset: u64) -> Option<ByteStream> {
    let with_range = |request: reqwest::RequestBuilder| request.header(RANGE, format!("bytes={offset}-"));
    let response = connection.read_with(Method::GET, &routes::blob(digest), with_range).await.ok()?;
    let starts_there =
        response.headers().get(CONTENT_RANGE)?.to_str().ok()?.starts_with(&format!("bytes {offset}-"));
    (response.status() == StatusCode::PARTIAL_CONTENT && starts_there).then(|| connection.body(response))
}
