//! Carries `object_store`'s requests over our own HTTP client.
//!
//! Its own client times a whole request out, where this gives up only on one that stops moving. And its errors
//! hide the answer's code, without which a bucket that is gone would pass for a blob that is absent.

use std::{
    error::Error,
    fmt, iter,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use async_trait::async_trait;
use futures_util::{StreamExt, TryStreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use object_store::{
    ClientOptions,
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpResponseBody,
        HttpService,
    },
};
use reqwest::{Body, Client, Response, StatusCode};
use tokio::time::timeout;

use crate::StoreError;

/// A write is answered only after the bucket's own syncs.
const WRITES_WAIT_LONGER_BY: u32 = 3;

#[derive(Clone, Debug)]
pub struct Transport {
    pub client: Client,
    pub patience: Duration,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("answered {0}")]
    Refused(Refusal),
    #[error("made no progress for {0:?}")]
    Stalled(Duration),
    #[error("cannot be reached: {0}")]
    Unreachable(String),
}

#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    /// Both are empty in the answer to a `HEAD`.
    pub code: String,
    message: String,
}

impl Refusal {
    pub fn of(error: &object_store::Error) -> Option<&Self> {
        match failure_of(error)? {
            Failure::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    fn new(status: StatusCode, body: &str) -> Self {
        let element = |name: &str| {
            let rest = body.split_once(&format!("<{name}>")).map_or("", |(_, rest)| rest);
            rest.chars().take_while(|c| *c != '<').filter(|c| !c.is_control()).take(300).collect()
        };
        Self { status, code: element("Code"), message: element("Message") }
    }

    fn is_passing(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504 | 520..=524)
            || ["RequestTimeout", "OperationAborted", "ConditionalRequestConflict"]
                .contains(&self.code.as_str())
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.status)?;
        if !self.code.is_empty() {
            write!(f, " ({}: {})", self.code, self.message)?;
        }
        if self.status.is_redirection() || self.code == "AuthorizationHeaderMalformed" {
            f.write_str("; check the region and the endpoint")?;
        }
        Ok(())
    }
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |error| (*error).source())
}

fn failure_of(error: &object_store::Error) -> Option<&Failure> {
    causes(error).find_map(|cause| cause.downcast_ref())
}

/// Never [`StoreError::Absent`]: that is decided where the key is known.
pub fn explain(store: &str, error: &object_store::Error) -> StoreError {
    let Some(failure) = failure_of(error) else {
        // Such as an error in the body of a 200, or a proxy's page in place of a listing.
        return StoreError::Transient(format!("{store} gave an answer that cannot be used: {error}"));
    };
    let variant = match failure {
        Failure::Refused(refusal) if !refusal.is_passing() => match refusal.status.as_u16() {
            401 | 403 => StoreError::Denied,
            507 => StoreError::Full,
            _ => StoreError::Failed,
        },
        Failure::Unreachable(cause) if cause.contains("invalid peer certificate") => StoreError::Failed,
        _ => StoreError::Transient,
    };
    variant(format!("{store} {failure}"))
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        Self::Unreachable(causes(&error).last().unwrap_or(&error).to_string())
    }
}

impl From<Failure> for HttpError {
    /// The kind decides whether `object_store` tries again. Each of our requests is safe to repeat.
    fn from(failure: Failure) -> Self {
        let again = match &failure {
            Failure::Refused(refusal) => refusal.is_passing(),
            Failure::Stalled(_) => false,
            Failure::Unreachable(_) => true,
        };
        Self::new(if again { HttpErrorKind::Request } else { HttpErrorKind::Unknown }, failure)
    }
}

impl Transport {
    async fn send(&self, request: HttpRequest) -> Result<Response, Failure> {
        let (head, body) = request.into_parts();
        let patience = self.patience * if head.method.is_safe() { 1 } else { WRITES_WAIT_LONGER_BY };
        let moved = Arc::new(AtomicBool::new(false));
        let mut request =
            self.client.request(head.method.clone(), head.uri.to_string()).headers(head.headers);
        if !head.method.is_safe() {
            let (moving, length) = (moved.clone(), body.content_length());
            let chunks = body.into_data_stream().inspect(move |_| moving.store(true, Relaxed));
            let length = http::HeaderMap::from_iter([(http::header::CONTENT_LENGTH, length.into())]);
            request = request.headers(length).body(Body::wrap_stream(chunks));
        }
        let mut answer = std::pin::pin!(request.send());
        loop {
            match timeout(patience, &mut answer).await {
                Ok(answer) => return Ok(answer?),
                Err(_) if moved.swap(false, Relaxed) => {}
                Err(_) => return Err(Failure::Stalled(patience)),
            }
        }
    }
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let (patience, response) = (self.patience, self.send(request).await?);
        let (status, headers) = (response.status(), response.headers().clone());
        let chunks = stream::try_unfold(response, move |mut response| async move {
            let chunk =
                timeout(patience, response.chunk()).await.map_err(|_| Failure::Stalled(patience))??;
            Ok::<_, Failure>(chunk.map(|chunk| (chunk, response)))
        });
        if !status.is_success() {
            let start: Vec<_> = chunks.take(8).try_collect().await?;
            return Err(
                Failure::Refused(Refusal::new(status, &String::from_utf8_lossy(&start.concat()))).into()
            );
        }
        let frames = chunks.map_ok(Frame::data).map_err(HttpError::from);
        let mut response = HttpResponse::new(HttpResponseBody::new(StreamBody::new(frames)));
        (*response.status_mut(), *response.headers_mut()) = (status, headers);
        Ok(response)
    }
}

impl HttpConnector for Transport {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}
