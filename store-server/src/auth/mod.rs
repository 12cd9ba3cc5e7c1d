//! Who a request comes from: the holder of a token, or a CI job that its issuer vouches for.

mod credential;
mod oidc;
mod s3_secret;
mod shelf;
mod tokens;

use basemint_config::server::OidcRule;
use basemint_proto::{AccountName, ErrorCode, Role};
use jiff::Timestamp;

use self::oidc::Oidc;
pub use self::{
    credential::{Credential, TokenName},
    tokens::{Grant, Listed, Tokens},
};
use crate::{
    fault::{Fault, Result},
    off_thread,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub who: String,
    pub account: AccountName,
    pub role: Role,
    pub expires: Option<Timestamp>,
    /// As the job's issuer states them.
    pub commit: Option<String>,
    pub run: Option<String>,
}

impl Identity {
    /// An admin is one for the whole store, and acts for whichever account the request names.
    pub fn within(self, wanted: Option<&AccountName>) -> Self {
        match wanted {
            Some(account) if self.role == Role::Admin => Self { account: account.clone(), ..self },
            _ => self,
        }
    }
}

pub struct Authenticator {
    tokens: Tokens,
    oidc: Option<Oidc>,
}

impl Authenticator {
    pub fn new(tokens: Tokens, rules: &[OidcRule]) -> anyhow::Result<Self> {
        Ok(Self { tokens, oidc: (!rules.is_empty()).then(|| Oidc::new(rules)).transpose()? })
    }

    /// An S3 key's holder, and the secret with which to check that a request is theirs.
    pub async fn s3_key(&self, key_id: String) -> Result<Option<(Identity, String)>> {
        let tokens = self.tokens.clone();
        off_thread(move || tokens.s3_key(&key_id)).await
    }

    /// `wanted` chooses among the accounts of a job that matches several rules.
    pub async fn identify(&self, credential: Credential, wanted: Option<&AccountName>) -> Result<Identity> {
        match (credential, &self.oidc) {
            (Credential::Token { name, text }, _) => {
                if let Some(outcome) = self.tokens.identify_from_memory(&name, &text, Timestamp::now()) {
                    return outcome;
                }
                let tokens = self.tokens.clone();
                off_thread(move || tokens.identify(&name, &text, Timestamp::now())).await
            }
            (Credential::Jwt(jwt), Some(oidc)) => oidc.identify(&jwt, wanted).await,
            (Credential::Jwt(_), None) => Err(unauthenticated("this store accepts no OIDC tokens")
                .with_hint("the operator can add an [[oidc]] rule to basemintd.toml")),
        }
    }
}

pub fn unauthenticated(message: impl Into<String>) -> Fault {
    Fault::new(ErrorCode::Unauthenticated, message)
        .with_hint("send `Authorization: Bearer TOKEN`; the operator makes one with `basemintd token create`")
}
