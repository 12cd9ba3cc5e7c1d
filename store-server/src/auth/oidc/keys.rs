//! An issuer's signing keys: discovered, cached, and fetched again when it rotates them.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use anyhow::{Context, ensure};
use basemint_config::is_confidential;
use jsonwebtoken::{Algorithm, DecodingKey};
use parking_lot::Mutex;
use serde::{Deserialize, de::DeserializeOwned};

use super::rejected;
use crate::fault::{Fault, Result};

/// After this, a key that the issuer has withdrawn stops working.
const FRESH_FOR: Duration = Duration::from_secs(10 * 60);
/// While the issuer is down, its last keys serve for this long.
const USABLE_FOR: Duration = Duration::from_secs(60 * 60);
/// Anyone can send a token with an unknown key, and must not be able to make us flood the issuer.
const BETWEEN_FETCHES: Duration = Duration::from_secs(2);
const MAX_DOCUMENT: usize = 1 << 20;

#[derive(Clone)]
pub struct Key {
    pub algorithm: Algorithm,
    pub key: DecodingKey,
}

pub struct Issuer {
    url: String,
    client: reqwest::Client,
    keys: Mutex<Option<(Instant, HashMap<String, Key>)>>,
    /// When the last fetch ended, and whether it worked. Locked during one, so that requests share it.
    last_fetch: tokio::sync::Mutex<Option<(Instant, bool)>>,
}

pub fn client() -> anyhow::Result<reqwest::Client> {
    let builder = reqwest::Client::builder().redirect(reqwest::redirect::Policy::none());
    let builder = builder.timeout(Duration::from_secs(10)).user_agent("basemintd");
    builder
        .tls_backend_preconfigured(basemint_blobs::trust::tls_config()?)
        .build()
        .context("cannot set up requests to the OIDC issuers")
}

impl Issuer {
    pub fn new(url: &str, client: reqwest::Client) -> Self {
        Self { url: url.into(), client, keys: Mutex::default(), last_fetch: Default::default() }
    }

    pub async fn key(&self, id: &str) -> Result<Key> {
        if let Some(key) = self.cached(id, FRESH_FOR) {
            return Ok(key);
        }
        let asked = Instant::now();
        let mut last_fetch = self.last_fetch.lock().await;
        let reachable = match *last_fetch {
            Some((ended, worked)) if ended > asked => worked,
            previous => {
                // Wait and not refuse: this may be the first token that a new key has signed.
                if let Some((ended, _)) = previous {
                    tokio::time::sleep_until((ended + BETWEEN_FETCHES).into()).await;
                }
                // Set beforehand too, so that hanging up in mid-fetch does not get round the pause.
                *last_fetch = Some((Instant::now(), false));
                let worked = self.refresh().await;
                *last_fetch = Some((Instant::now(), worked));
                worked
            }
        };
        self.cached(id, USABLE_FOR).ok_or_else(|| match reachable {
            true => rejected("its key is not among the issuer's RS256 and ES256 keys"),
            false => Fault::unavailable("the daemon cannot fetch the OIDC issuer's keys"),
        })
    }

    fn cached(&self, id: &str, max_age: Duration) -> Option<Key> {
        self.keys.lock().as_ref().filter(|(fetched, _)| fetched.elapsed() < max_age)?.1.get(id).cloned()
    }

    async fn refresh(&self) -> bool {
        match self.fetch().await {
            Ok(keys) => *self.keys.lock() = Some((Instant::now(), keys)),
            Err(error) => {
                tracing::warn!(
                    issuer = self.url,
                    error = format!("{error:#}"),
                    "cannot fetch the issuer's keys"
                );
                return false;
            }
        }
        true
    }

    async fn fetch(&self) -> anyhow::Result<HashMap<String, Key>> {
        #[derive(Deserialize)]
        struct Discovery {
            issuer: String,
            jwks_uri: String,
        }
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<serde_json::Value>,
        }
        let discovery: Discovery =
            self.get(&format!("{}/.well-known/openid-configuration", self.url.trim_end_matches('/'))).await?;
        ensure!(discovery.issuer == self.url, "it calls itself {:?}", discovery.issuer);
        ensure!(is_confidential(&discovery.jwks_uri.parse()?), "its jwks_uri is not https");
        Ok(self.get::<KeySet>(&discovery.jwks_uri).await?.keys.iter().filter_map(usable_key).collect())
    }

    async fn get<T: DeserializeOwned>(&self, url: &str) -> anyhow::Result<T> {
        let mut response = self.client.get(url).send().await?.error_for_status()?;
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            body.extend_from_slice(&chunk);
            ensure!(body.len() <= MAX_DOCUMENT, "{url} is too large");
        }
        serde_json::from_slice(&body).with_context(|| format!("{url} is not what OIDC discovery prescribes"))
    }
}

/// Keys of other kinds are passed over one by one, so that an issuer can add them without locking us out.
fn usable_key(jwk: &serde_json::Value) -> Option<(String, Key)> {
    let member = |name: &str| jwk.get(name).and_then(|value| value.as_str());
    if member("use").is_some_and(|purpose| purpose != "sig") {
        return None;
    }
    let (algorithm, key) = match (member("kty")?, member("crv"), member("alg")) {
        ("RSA", _, None | Some("RS256")) => {
            (Algorithm::RS256, DecodingKey::from_rsa_components(member("n")?, member("e")?))
        }
        ("EC", Some("P-256"), None | Some("ES256")) => {
            (Algorithm::ES256, DecodingKey::from_ec_components(member("x")?, member("y")?))
        }
        _ => return None,
    };
    Some((member("kid").unwrap_or_default().into(), Key { algorithm, key: key.ok()? }))
}
