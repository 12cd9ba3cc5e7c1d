//! Requests to one host: credentials, pacing, and the watch for stalls.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use basemint_blobs::{ByteStream, Source, StoreError};
use basemint_proto::{AccountName, Digest, RepositoryId, Verb, headers};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE, DATE, HeaderMap, RETRY_AFTER};
use reqwest::{Body, Client, Method, RequestBuilder, Response, StatusCode};
use serde::{Serialize, de::DeserializeOwned};
use tokio::time::{Instant, timeout};
use url::Url;

use super::{Redirects, client, refusal};
use crate::store::{Credential, Meter};

const READ_STALL: Duration = Duration::from_secs(30);
/// A write is answered only after a sync.
const WRITE_STALL: Duration = Duration::from_secs(600);
/// A collection is answered only after a pass over the whole store.
const COLLECTION_STALL: Duration = Duration::from_secs(7 * 24 * 3600);
const LONGEST_PAUSE: u64 = 60;
const MAX_MESSAGE_BYTES: usize = 128 << 20;

/// What writes are for, as the daemon's audit log records it.
#[derive(Clone, Default)]
pub struct Attribution {
    pub account: Option<AccountName>,
    pub repository: RepositoryId,
    pub verb: Verb,
    pub commit: Option<String>,
    pub run: Option<String>,
}

pub struct Connection {
    /// Without a final `/`.
    pub base: String,
    anonymous: Client,
    credentialed: Client,
    credential: Credential,
    attribution: Attribution,
    /// Reads stay anonymous until the host asks for more, so that a stale token cannot break them.
    private_reads: AtomicBool,
    /// The end of the pause that the host last asked for. It holds for all parallel requests.
    not_before: Mutex<Instant>,
    meter: Meter,
}

impl Connection {
    pub fn new(
        url: &Url,
        credential: Credential,
        attribution: Attribution,
        meter: Meter,
    ) -> Result<Self, StoreError> {
        Ok(Self {
            base: url.as_str().trim_end_matches('/').to_owned(),
            anonymous: client(url, Redirects::Follow)?,
            credentialed: client(url, Redirects::Refuse)?,
            credential,
            attribution,
            private_reads: AtomicBool::new(false),
            not_before: Mutex::new(Instant::now()),
            meter,
        })
    }

    /// A request that needs no credential, unless the host's reads are private.
    pub async fn read(
        &self,
        method: Method,
        route: &str,
        body: Option<&[u8]>,
    ) -> Result<Response, StoreError> {
        self.read_with(method, route, |request| self.with_json(request, body)).await
    }

    /// The same, for a request that `complete` finishes.
    pub async fn read_with(
        &self,
        method: Method,
        route: &str,
        complete: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Response, StoreError> {
        if !self.private_reads.load(Relaxed) {
            let request = self.anonymous.request(method.clone(), format!("{}{route}", self.base));
            let response = self.send(complete(request), READ_STALL, None).await?;
            if response.status() != StatusCode::UNAUTHORIZED {
                return Ok(response);
            }
            self.private_reads.store(true, Relaxed);
        }
        self.send(complete(self.authorised(method, route).await?), READ_STALL, None).await
    }

    /// A request with the credential, and its JSON answer.
    pub async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        route: &str,
        body: Option<&[u8]>,
    ) -> Result<T, StoreError> {
        let request = self.with_json(self.authorised(method, route).await?, body);
        let stall = if route == basemint_proto::routes::GC { COLLECTION_STALL } else { WRITE_STALL };
        self.decode(self.send(request, stall, None).await?).await
    }

    pub async fn upload(
        &self,
        method: Method,
        route: &str,
        size: u64,
        source: &Source,
    ) -> Result<Response, StoreError> {
        let sent = Arc::new(AtomicU64::new(0));
        let (meter, progress) = (self.meter.clone(), sent.clone());
        let body = source.open().await?.inspect_ok(move |chunk| {
            meter.add(chunk.len() as u64);
            progress.fetch_add(chunk.len() as u64, Relaxed);
        });
        let request = self.authorised(method, route).await?.header(CONTENT_LENGTH, size);
        self.send(request.body(Body::wrap_stream(body)), WRITE_STALL, Some(&sent)).await
    }

    /// `response` if it is a success. `blob` is set where the request was for one.
    pub async fn accepted(&self, response: Response, blob: Option<Digest>) -> Result<Response, StoreError> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = self.message(response).await.ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Err(refusal::of_answer(&self.base, status, body, blob))
    }

    pub async fn decode<T: DeserializeOwned>(&self, response: Response) -> Result<T, StoreError> {
        let bytes = self.message(self.accepted(response, None).await?).await?;
        serde_json::from_slice(&bytes).map_err(|error| {
            StoreError::Failed(format!("{} gave an answer that cannot be read: {error}", self.base))
        })
    }

    pub fn body(&self, response: Response) -> ByteStream {
        let state = (response, self.base.clone(), self.meter.clone());
        let chunks = stream::try_unfold(state, |(mut response, store, meter)| async move {
            let chunk =
                timeout(READ_STALL, response.chunk()).await.map_err(|_| stalled(&store, READ_STALL))?;
            let chunk = chunk.map_err(|error| refusal::of_transport(&store, error))?;
            meter.add(chunk.as_ref().map_or(0, |chunk| chunk.len() as u64));
            Ok(chunk.map(|chunk| (chunk, (response, store, meter))))
        });
        chunks.boxed()
    }

    async fn message(&self, response: Response) -> Result<Vec<u8>, StoreError> {
        let (mut chunks, mut bytes) = (self.body(response), Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() > MAX_MESSAGE_BYTES {
                return Err(StoreError::Failed(format!("{} gave an answer that does not end", self.base)));
            }
        }
        Ok(bytes)
    }

    fn with_json(&self, request: RequestBuilder, body: Option<&[u8]>) -> RequestBuilder {
        let Some(body) = body else { return request };
        self.meter.add(body.len() as u64);
        request.header(CONTENT_TYPE, "application/json").body(body.to_vec())
    }

    async fn authorised(&self, method: Method, route: &str) -> Result<RequestBuilder, StoreError> {
        let token = match &self.credential {
            Credential::Token(token) => token.trim().to_owned(),
            Credential::Runner(service) => service.token().await?,
            Credential::Withheld(reason) => return Err(StoreError::Denied(reason.clone())),
        };
        if !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(StoreError::Denied(
                "the token holds a space or a character that no token has; copy it again".into(),
            ));
        }
        let Attribution { account, repository, verb, commit, run } = &self.attribution;
        let labels = [
            (headers::VERB, Some(verb.as_str())),
            (headers::ACCOUNT, account.as_ref().map(AccountName::as_str)),
            (headers::REPOSITORY, Some(repository.as_str()).filter(|_| !repository.is_unknown())),
            (headers::COMMIT, commit.as_deref()),
            (headers::RUN, run.as_deref()),
        ];
        let request = self.credentialed.request(method, format!("{}{route}", self.base)).bearer_auth(token);
        Ok(labels.into_iter().fold(request, |request, (name, value)| match value {
            Some(value) if headers::is_valid_label(value) => request.header(name, value),
            _ => request,
        }))
    }

    /// Gives up after `stall` without an answer, unless `sent` shows that the body is still moving.
    async fn send(
        &self,
        request: RequestBuilder,
        stall: Duration,
        sent: Option<&AtomicU64>,
    ) -> Result<Response, StoreError> {
        let not_before = || self.not_before.lock().unwrap_or_else(PoisonError::into_inner);
        let pause_ends = *not_before();
        if pause_ends > Instant::now() {
            tokio::time::sleep_until(pause_ends).await;
        }
        let progress = || sent.map(|sent| sent.load(Relaxed));
        let mut answer = std::pin::pin!(request.send());
        let response = loop {
            let before = progress();
            match timeout(stall, &mut answer).await {
                Ok(answer) => break answer.map_err(|error| refusal::of_transport(&self.base, error))?,
                Err(_) if progress() == before => return Err(stalled(&self.base, stall)),
                Err(_) => {}
            }
        };
        if let Some(pause) = asked_pause(response.headers()) {
            *not_before() = Instant::now() + pause.min(Duration::from_secs(LONGEST_PAUSE));
        }
        Ok(response)
    }
}

/// `Retry-After` is seconds, or a date by the server's own clock.
fn asked_pause(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let until = || date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or_else(SystemTime::now)).ok();
    text(RETRY_AFTER)?.parse().ok().map(Duration::from_secs).or_else(until)
}

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>, StoreError> {
    serde_json::to_vec(message).map_err(|error| StoreError::Failed(error.to_string()))
}

fn stalled(store: &str, stall: Duration) -> StoreError {
    StoreError::Transient(format!("{store} made no progress for {} s", stall.as_secs()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_seconds_or_a_date_by_the_servers_clock() {
        for (retry_after, seconds) in [
            ("7", Some(7)),
            ("Sun, 06 Nov 1994 08:49:40 GMT", Some(3)),
            ("Sun, 06 Nov 1994 08:49:00 GMT", None),
            ("soon", None),
        ] {
            let headers = [(RETRY_AFTER, retry_after), (DATE, "Sun, 06 Nov 1994 08:49:37 GMT")];
            let headers = HeaderMap::from_iter(
                headers.map(|(name, value)| (name, value.parse().expect("it is ASCII"))),
            );
            assert_eq!(asked_pause(&headers), seconds.map(Duration::from_secs), "{retry_after}");
        }
    }
}
