//! Requests, and what came back.

use reqwest::{
    blocking::{Client, ClientBuilder, RequestBuilder},
    header::HeaderMap,
};
use serde::{Serialize, de::DeserializeOwned};

use super::*;

/// It trusts no certificate until it is given one.
pub fn http_client() -> ClientBuilder {
    #[allow(deprecated, reason = "the provider that the daemon uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().no_proxy().timeout(PATIENCE).tls_certs_only([])
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Answer {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn json<T: DeserializeOwned>(&self) -> T {
        assert_eq!(self.status, 200, "{}", self.text());
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The status and the code, as they are spelled on the wire.
    #[track_caller]
    pub fn refusal(&self) -> String {
        let body: serde_json::Value = serde_json::from_slice(&self.body).unwrap_or_default();
        format!("{} {}", self.status, body["code"].as_str().unwrap_or("-"))
    }
}

#[derive(Clone)]
pub struct Caller {
    pub url: String,
    client: Client,
    headers: Vec<(String, String)>,
    repository: RepositoryId,
}

impl Caller {
    pub fn new(url: &str) -> Self {
        let (client, repository) = (http_client().build().unwrap(), "ours".parse().unwrap());
        Self { url: url.into(), client, headers: Vec::new(), repository }
    }

    pub fn through(&self, client: ClientBuilder) -> Self {
        Self { client: client.build().unwrap(), ..self.clone() }
    }

    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut caller = self.clone();
        caller.headers.push((name.into(), value.into()));
        caller
    }

    pub fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    pub fn in_repository(&self, id: &str) -> Self {
        Self { repository: id.parse().unwrap(), ..self.clone() }
    }

    pub fn minting(&self) -> Self {
        self.with(headers::VERB, "mint")
    }

    pub fn address(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        let request = match self.repository.is_unknown() {
            true => request,
            false => request.header(headers::REPOSITORY, self.repository.as_str()),
        };
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    pub fn try_call(&self, method: &str, path: &str, body: &[u8]) -> reqwest::Result<Answer> {
        let response = self.request(method, path).body(body.to_vec()).send()?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Answer { status, headers, body: response.bytes()?.into() })
    }

    #[track_caller]
    pub fn call(&self, method: &str, path: &str, body: &[u8]) -> Answer {
        self.try_call(method, path, body).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Answer {
        self.call("GET", path, b"")
    }

    #[track_caller]
    pub fn post(&self, path: &str, message: impl Serialize) -> Answer {
        self.call("POST", path, &serde_json::to_vec(&message).unwrap())
    }

    #[track_caller]
    pub fn ask(&self, path: &str, blobs: &[&Blob]) -> Answer {
        self.post(path, DigestList { digests: digests(blobs) })
    }

    #[track_caller]
    pub fn put(&self, blob: &Blob) -> Answer {
        self.call("PUT", &blob.path(), &blob.bytes)
    }

    #[track_caller]
    pub fn store(&self, blobs: &[&Blob]) {
        for blob in blobs {
            let answer = self.put(blob);
            assert!(matches!(answer.status, 200 | 201), "{}", answer.text());
        }
    }

    /// True for the exact bytes and false for a 404. Anything else fails the test.
    #[track_caller]
    pub fn serves(&self, blob: &Blob) -> bool {
        let answer = self.get(&blob.path());
        assert!(
            answer.status == 404 || (answer.status == 200 && answer.body == blob.bytes),
            "{}",
            answer.status
        );
        answer.status == 200
    }

    /// Those that the daemon wants uploaded.
    #[track_caller]
    pub fn confirm(&self, blobs: &[&Blob]) -> Vec<Digest> {
        self.ask(routes::CONFIRM, blobs).json::<Missing>().missing
    }

    #[track_caller]
    pub fn pin(&self, blobs: &[&Blob]) -> PinReport {
        self.try_pin(blobs, json!({"force": true})).json()
    }

    #[track_caller]
    pub fn try_pin(&self, blobs: &[&Blob], mut options: serde_json::Value) -> Answer {
        options["digests"] = json!(digests(blobs));
        if !self.repository.is_unknown() {
            options["repository"] = json!(self.repository);
        }
        self.post(routes::PIN, options)
    }

    #[track_caller]
    pub fn retire(&self, repository: &str) -> PinReport {
        self.post(routes::RETIRE, json!({"repository": repository})).json()
    }

    #[track_caller]
    pub fn release(&self, blobs: &[&Blob]) -> ReleaseReport {
        self.ask(routes::RELEASE, blobs).json()
    }

    #[track_caller]
    pub fn collect(&self) -> GcReport {
        self.post(routes::GC, json!({"confirm": true})).json()
    }

    #[track_caller]
    pub fn collect_for_good(&self) -> GcReport {
        self.post(routes::GC, json!({"confirm": true, "empty_trash": true})).json()
    }

    #[track_caller]
    pub fn lookup(&self, blob: &Blob) -> BlobRecord {
        self.ask(routes::LOOKUP, &[blob]).json::<Lookup>().blobs.remove(0)
    }

    #[track_caller]
    pub fn status(&self) -> Status {
        self.get(routes::STATUS).json()
    }

    /// Runs a whole pass.
    pub fn scrub(&self) -> ScrubPass {
        let mut scrub: ScrubStatus = self.call("POST", routes::SCRUB, b"").json();
        eventually("the scrub ended", || {
            scrub = self.get(routes::SCRUB).json();
            scrub.running.is_none()
        });
        scrub.last.unwrap()
    }

    pub fn metric(&self, name: &str) -> f64 {
        let text = self.get(routes::METRICS).text();
        let value = text.lines().find_map(|line| line.strip_prefix(&format!("basemintd_{name} ")));
        value.unwrap_or_else(|| panic!("no {name} in {text}")).parse().unwrap()
    }
}
