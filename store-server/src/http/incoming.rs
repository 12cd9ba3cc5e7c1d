//! Request bodies, read under limits on size, memory and time without progress.

use std::{sync::Arc, time::Duration};

use basemint_proto::ErrorCode;
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::{
    body::{Body, Incoming},
    header::EXPECT,
    http::request::Parts,
};
use serde::de::DeserializeOwned;
use tokio::{sync::Semaphore, time::timeout};

use super::reply::{Reply, close_after};
use crate::{
    fault::{Fault, Result},
    off_thread,
};

/// How long a refused client may go on sending before its connection is closed.
const LINGER: Duration = Duration::from_secs(5);

/// Bytes of JSON that all requests together may hold. Strangers cannot use up those of writers.
pub struct JsonMemory {
    pub anonymous: Arc<Semaphore>,
    pub credentialed: Arc<Semaphore>,
}

impl Default for JsonMemory {
    fn default() -> Self {
        Self {
            anonymous: Arc::new(Semaphore::new(32 << 20)),
            credentialed: Arc::new(Semaphore::new(96 << 20)),
        }
    }
}

pub struct RequestBody {
    body: Incoming,
    patience: Duration,
    /// Whether the client sends nothing until it gets `100 Continue`, which the first read causes.
    awaits_permission: bool,
    /// Whether it has ended, broken or stalled.
    over: bool,
}

impl RequestBody {
    pub fn new(request: &Parts, body: Incoming, patience: Duration) -> Self {
        Self {
            over: body.is_end_stream(),
            body,
            patience,
            awaits_permission: request.headers.contains_key(EXPECT),
        }
    }

    pub fn announced_size(&self) -> Option<u64> {
        self.body.size_hint().exact()
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        self.awaits_permission = false;
        let last = loop {
            match timeout(self.patience, self.body.frame()).await {
                Ok(Some(Ok(frame))) => match frame.into_data() {
                    Ok(bytes) => return Ok(Some(bytes)),
                    Err(_trailers) => {}
                },
                Ok(None) => break Ok(None),
                Ok(Some(Err(error))) => {
                    break Err(
                        Fault::new(ErrorCode::BadRequest, "the request's body was cut short").because(error)
                    );
                }
                Err(_) => {
                    let message = format!("no byte of the request's body came for {:?}", self.patience);
                    break Err(Fault::new(ErrorCode::Stalled, message));
                }
            }
        };
        self.over = true;
        last
    }

    /// A message that holds up to `digests` digests.
    pub async fn json<T: DeserializeOwned + Send + 'static>(
        &mut self,
        digests: usize,
        memory: &Arc<Semaphore>,
    ) -> Result<T> {
        // Room for each digest on an indented line of its own.
        let limit = 4096 + 80 * digests;
        let too_large =
            || Fault::new(ErrorCode::TooLarge, format!("this route takes up to {limit} bytes of JSON"));
        if self.announced_size().is_some_and(|size| size > limit as u64) {
            return Err(too_large());
        }
        let share = |bytes: usize| {
            let permit = memory.clone().try_acquire_many_owned(bytes as u32);
            permit.map_err(|_| Fault::unavailable("too many large requests are in flight"))
        };
        let (mut text, mut held) = (Vec::new(), share(0)?);
        while let Some(bytes) = self.next().await? {
            if text.len() + bytes.len() > limit {
                return Err(too_large());
            }
            held.merge(share(bytes.len())?);
            text.extend_from_slice(&bytes);
        }
        off_thread(move || {
            let _held = held;
            serde_json::from_slice(&text).map_err(|error| {
                let cause: String = error.to_string().chars().take(300).collect();
                Fault::new(
                    ErrorCode::BadRequest,
                    format!("the body is not the JSON that this route takes: {cause}"),
                )
            })
        })
        .await
    }

    /// Deals with what `reply` leaves unread.
    pub fn discard(mut self, request: &Parts, reply: &mut Reply) {
        if self.over {
            return;
        }
        if !self.awaits_permission {
            // Closing on unread bytes would reset the connection, and the client would see that instead of
            // the refusal.
            tokio::spawn(timeout(LINGER, async move { while let Some(Ok(_)) = self.body.frame().await {} }));
        } else {
            // hyper will close the connection without saying so, and the client might send its next request on it.
            close_after(reply, request.version);
        }
    }
}

pub fn too_many_digests(limit: usize) -> Fault {
    Fault::new(
        ErrorCode::TooLarge,
        format!("the request is too large: this route takes up to {limit} digests"),
    )
}
