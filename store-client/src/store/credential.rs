//! Which credential a store may be given.

use basemint_config::is_confidential;
use url::Url;

use super::location::{NamedBy, origin};
use super::logins;
use super::oidc::TokenService;
use crate::error::Result;
use crate::system::ci::variable;

pub enum Credential {
    Token(String),
    /// Short-lived tokens, which the CI runner issues on request.
    Runner(TokenService),
    /// There is none, or none that this store may have, and this is why.
    Withheld(String),
}

impl Credential {
    pub fn for_store(url: &Url, named_by: NamedBy, allow_http: bool) -> Result<Self> {
        let origin = origin(url);
        let (token, id_token) = (variable("BASEMINT_TOKEN"), variable("BASEMINT_OIDC_TOKEN"));
        let service = TokenService::of_runner(&origin);
        let offered = token.is_some() || id_token.is_some() || service.is_some();
        let trusted = named_by == NamedBy::User;
        let found = match token.filter(|_| trusted) {
            Some(token) => Some(Self::Token(token)),
            None => logins::token_for(&origin)?.or(id_token.filter(|_| trusted)).map(Self::Token),
        };
        Ok(match found.or(service.filter(|_| trusted).map(Self::Runner)) {
            Some(found) => found.guarded(url, allow_http),
            None if offered => Self::Withheld(format!(
                "no credential was sent to {origin}, since a pull request could have named it: BASEMINT_TOKEN and \
                 the runner's tokens go only to a store named by BASEMINT_STORE or --store"
            )),
            None => Self::Withheld(format!(
                "{origin} needs a credential: run `basemint login {origin}`, or set BASEMINT_TOKEN and BASEMINT_STORE"
            )),
        })
    }

    /// Withholds the credential where it could be overheard.
    pub fn guarded(self, url: &Url, allow_http: bool) -> Self {
        if is_confidential(url) || allow_http {
            return self;
        }
        Self::Withheld(format!(
            "no credential is sent over plain HTTP to {}: use https://, or pass --allow-http on a network that you trust",
            origin(url)
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_beyond_loopback_takes_the_flag() {
        let sent = |url: &str, allow_http| {
            matches!(
                Credential::Token("t".into()).guarded(&url.parse().unwrap(), allow_http),
                Credential::Token(_)
            )
        };
        assert!(!sent("http://store.example.org", false));
        assert!(sent("http://store.example.org", true));
        assert!(sent("https://store.example.org", false));
    }
}
