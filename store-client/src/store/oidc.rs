//! OIDC tokens from a GitHub Actions runner. They last minutes, so a long mint needs several.

use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use basemint_blobs::StoreError;
use basemint_config::is_confidential;
use serde::Deserialize;
use tokio::sync::Mutex;
use url::Url;

use super::http::{Redirects, client};
use crate::error::chain;
use crate::system::ci::variable;

pub struct TokenService {
    url: String,
    secret: String,
    audience: String,
    /// A token, and when to replace it.
    current: Mutex<Option<(String, Instant)>>,
}

impl TokenService {
    pub fn of_runner(audience: &str) -> Option<Self> {
        Some(Self {
            url: variable("ACTIONS_ID_TOKEN_REQUEST_URL")?,
            secret: variable("ACTIONS_ID_TOKEN_REQUEST_TOKEN")?,
            audience: audience.to_owned(),
            current: Mutex::default(),
        })
    }

    pub async fn token(&self) -> Result<String, StoreError> {
        let mut current = self.current.lock().await;
        if let Some((token, _)) = current.as_ref().filter(|(_, renew_at)| Instant::now() < *renew_at) {
            return Ok(token.clone());
        }
        let token = self.request().await?;
        let life_left = life_left(&token, jiff::Timestamp::now().as_second());
        *current = Some((token.clone(), Instant::now() + life_left / 2));
        Ok(token)
    }

    async fn request(&self) -> Result<String, StoreError> {
        #[derive(Deserialize)]
        struct Answer {
            value: String,
        }
        let Some(mut url) = Url::parse(&self.url).ok().filter(is_confidential) else {
            return Err(StoreError::Denied("ACTIONS_ID_TOKEN_REQUEST_URL is not an https:// address".into()));
        };
        url.query_pairs_mut().append_pair("audience", &self.audience);
        let request = client(&url, Redirects::Refuse)?.get(url).bearer_auth(&self.secret);
        let answer = async {
            request.timeout(Duration::from_secs(30)).send().await?.error_for_status()?.json::<Answer>().await
        };
        answer.await.map(|answer| answer.value).map_err(|error| {
            let refused = error.status().is_some_and(|status| status.is_client_error() && status != 429);
            let cause = format!("the runner gave no OIDC token: {}", chain(&error.without_url()));
            if refused {
                StoreError::Denied(format!("{cause}; the job needs `permissions: id-token: write`"))
            } else {
                StoreError::Transient(cause)
            }
        })
    }
}

/// By the token's own word, which is good enough to plan its renewal. The daemon does the verifying.
fn life_left(token: &str, now: i64) -> Duration {
    #[derive(Deserialize)]
    struct Claims {
        exp: i64,
    }
    let payload = token.split('.').nth(1).and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload).ok());
    let claims = payload.and_then(|payload| serde_json::from_slice::<Claims>(&payload).ok());
    Duration::from_secs(
        claims.map_or(0, |claims| claims.exp.saturating_sub(now).clamp(0, 600).unsigned_abs()),
    )
}
