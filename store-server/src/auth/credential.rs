//! The `Authorization` header, taken apart. Nothing here decides whether it is valid.

use std::{fmt, str::FromStr};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;

/// Lets secret scanners, and people, tell what a token is.
const PREFIX: &str = "bmt_";

/// Safe as a file name and in a log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TokenName(String);

impl FromStr for TokenName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.');
        if text.len() <= 64
            && text.starts_with(|c: char| c.is_ascii_alphanumeric())
            && text.chars().all(allowed)
        {
            Ok(Self(text.into()))
        } else {
            Err("use 1 to 64 letters, digits, `-`, `_` or `.`, starting with a letter or a digit")
        }
    }
}

impl fmt::Display for TokenName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl TokenName {
    /// A token carries its name, so that checking it reads one small file and nothing has to be cached.
    pub fn token_with(&self, secret: impl fmt::Display) -> String {
        format!("{PREFIX}{self}_{secret}")
    }
}

/// Not `Debug`, so that it cannot reach a log.
pub enum Credential {
    Token { name: TokenName, text: String },
    Jwt(String),
}

impl Credential {
    /// Browsers replay a Basic password on any site's request, so only reads should `allow_basic`.
    pub fn parse(header: &[u8], allow_basic: bool) -> Option<Self> {
        let (scheme, value) = str::from_utf8(header).ok()?.split_once(' ')?;
        let text = if scheme.eq_ignore_ascii_case("bearer") {
            value.trim().to_owned()
        } else if allow_basic && scheme.eq_ignore_ascii_case("basic") {
            String::from_utf8(BASE64_STANDARD.decode(value.trim()).ok()?).ok()?.split_once(':')?.1.to_owned()
        } else {
            return None;
        };
        match text.strip_prefix(PREFIX) {
            Some(rest) => Some(Self::Token { name: rest.rsplit_once('_')?.0.parse().ok()?, text }),
            None => (text.split('.').count() == 3).then_some(Self::Jwt(text)),
        }
    }
}
