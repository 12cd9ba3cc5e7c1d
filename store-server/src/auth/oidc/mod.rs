//! Identity tokens from CI systems, so that a job can write with no stored secret.

mod keys;
mod ring_provider;
mod rules;

use std::collections::HashMap;

use basemint_config::server::OidcRule;
use basemint_proto::{AccountName, ErrorCode};
use jsonwebtoken::{Validation, errors::ErrorKind};

use self::{keys::Issuer, rules::Claims};
use super::Identity;
use crate::fault::{Fault, Result};

/// Seconds by which the issuer's clock may differ from ours.
const CLOCK_SKEW: u64 = 60;

pub struct Oidc {
    rules: Vec<OidcRule>,
    issuers: HashMap<String, Issuer>,
}

impl Oidc {
    pub fn new(rules: &[OidcRule]) -> anyhow::Result<Self> {
        ring_provider::install();
        let client = keys::client()?;
        let issuer = |rule: &OidcRule| (rule.issuer.clone(), Issuer::new(&rule.issuer, client.clone()));
        Ok(Self { rules: rules.to_vec(), issuers: rules.iter().map(issuer).collect() })
    }

    pub async fn identify(&self, jwt: &str, wanted: Option<&AccountName>) -> Result<Identity> {
        // Unverified so far. It only selects among the issuers that the operator named.
        let unverified =
            jsonwebtoken::dangerous::insecure_decode::<Claims>(jwt).map_err(|error| invalid(&error))?;
        let (name, issuer) = (unverified.claims.get("iss").and_then(|name| name.as_str()))
            .and_then(|name| self.issuers.get_key_value(name))
            .ok_or_else(|| rejected("its issuer is in no [[oidc]] rule"))?;
        let key = issuer.key(unverified.header.kid.as_deref().unwrap_or_default()).await?;

        // The key decides the algorithm. The token has no say in it.
        let mut validation = Validation::new(key.algorithm);
        let rules = self.rules.iter().filter(|rule| rule.issuer == *name);
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[name]);
        validation.set_audience(&rules.clone().map(|rule| &rule.audience).collect::<Vec<_>>());
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW);
        let verified =
            jsonwebtoken::decode::<Claims>(jwt, &key.key, &validation).map_err(|error| invalid(&error))?;
        rules::identify(rules, &verified.claims, wanted)
    }
}

fn rejected(cause: &str) -> Fault {
    Fault::new(ErrorCode::Unauthenticated, format!("the OIDC token is refused: {cause}"))
        .with_hint("compare the job's token with the [[oidc]] rules in basemintd.toml")
}

fn invalid(error: &jsonwebtoken::errors::Error) -> Fault {
    match error.kind() {
        ErrorKind::ExpiredSignature => {
            rejected("it has expired").with_hint("get a fresh token from the runner")
        }
        ErrorKind::ImmatureSignature => rejected("it is not valid yet").with_hint("check the daemon's clock"),
        ErrorKind::InvalidAudience => rejected("it is meant for another audience"),
        ErrorKind::InvalidSignature | ErrorKind::InvalidAlgorithm => rejected("its signature is wrong"),
        ErrorKind::MissingRequiredClaim(claim) => rejected(&format!("it has no `{claim}`")),
        _ => rejected("it is malformed"),
    }
}
