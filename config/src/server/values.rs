//! Settings that are written as text and checked as they are read.

use std::{path::PathBuf, str::FromStr, time::Duration};

use serde::Deserialize;
use url::Url;

/// Short enough that adding it to a date cannot overflow.
const LONGEST_PERIOD: Duration = Duration::from_secs(100 * 366 * 24 * 3600);

/// A length of time, such as `90d` or `1h 30min`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Period(pub Duration);

impl FromStr for Period {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match humantime::parse_duration(text) {
            Ok(duration) if duration <= LONGEST_PERIOD => Ok(Self(duration)),
            Ok(_) => Err(format!("{text:?} is longer than 100 years")),
            Err(_) => Err(format!("{text:?} is not a length of time, such as \"45s\", \"12h\" or \"90d\"")),
        }
    }
}

impl TryFrom<String> for Period {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// An address that paths can be added to, and that is fit to be shown.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct HttpUrl(pub Url);

impl TryFrom<String> for HttpUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, &'static str> {
        let url = Url::parse(&text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or("must be a URL that starts with https:// or http://")?;
        if !url.username().is_empty() || url.password().or(url.query()).or(url.fragment()).is_some() {
            return Err("must hold no user name, password, query or fragment");
        }
        Ok(Self(url))
    }
}

/// Where damaged blobs are fetched from.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum SecondStore {
    Directory(PathBuf),
    Http(Url),
}

impl TryFrom<String> for SecondStore {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if !text.contains("://") {
            return Ok(Self::Directory(text.into()));
        }
        let url = Url::parse(&text).map_err(|error| format!("not a URL: {error}"))?;
        match url.scheme() {
            _ if url.password().is_some() || !url.username().is_empty() => {
                Err("the URL must hold no credential: use `repair_token_file`".into())
            }
            "http" | "https" => Ok(Self::Http(url)),
            "file" => url.to_file_path().map(Self::Directory).map_err(|()| "not a local path".into()),
            _ => Err("must be a directory, or an http, https or file URL".into()),
        }
    }
}
