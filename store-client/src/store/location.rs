//! Where a store is, and who said so.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use basemint_blobs::bucket::BucketUrl;
use url::Url;

use crate::error::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    Directory(PathBuf),
    Http(Url),
    Bucket(BucketUrl),
}

/// A pull request can edit `basemint.toml`, so who named a store decides which credentials it gets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NamedBy {
    /// The command line, or `BASEMINT_STORE`.
    User,
    Project,
    /// Nobody: it is the store in the user's data folder.
    Default,
}

impl Location {
    /// A relative directory is taken from `base`.
    pub fn parse(text: &str, base: &Path) -> Result<Self> {
        let text = text.trim();
        let Some((scheme, _)) = text.split_once("://") else { return Self::directory(text, base) };
        // The text is never quoted before it is known to hold no password.
        let url = Url::parse(text)
            .map_err(|error| Error::new(format!("the store's address is not a URL: {error}")))?;
        if !url.username().is_empty()
            || url.password().is_some()
            || url.query().is_some()
            || url.fragment().is_some()
        {
            return Err(Error::new(
                "the store's address must hold no user name, password, query or fragment",
            )
            .hint("pass a token in BASEMINT_TOKEN, or save one with `basemint login`"));
        }
        match url.scheme() {
            "http" | "https" => Ok(Self::Http(url)),
            "s3" => text.parse().map(Self::Bucket).map_err(Error::new),
            "file" => url.to_file_path().map(Self::Directory).map_err(|()| {
                Error::new(format!("`{text}` does not name a local directory"))
                    .hint("write file:///absolute/path, or a plain path")
            }),
            _ => Err(Error::new(format!("`{scheme}://` stores are not supported")).hint(
                "name a directory, or an address that starts with https://, http://, s3:// or file://",
            )),
        }
    }

    fn directory(text: &str, base: &Path) -> Result<Self> {
        let first_part = text.split('/').next().unwrap_or_default();
        let has_port = first_part.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let is_an_address = has_port
            || ["http:", "https:", "s3:"].contains(&first_part)
            || (looks_like_a_host(first_part) && !base.join(first_part).exists());
        if text.is_empty() || is_an_address {
            return Err(Error::new(format!("the store `{text}` is neither a directory nor a URL"))
                .hint("start an address with https:// or http://, and a directory with ./"));
        }
        Ok(Self::Directory(match (text.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => std::path::absolute(base.join(text))?,
        }))
    }
}

/// As in `baselines.example.org`, `10.0.0.5`, or the `login:` of `login:/srv/store`. Taken for a folder, it would
/// keep a CI job's mint on the runner's disk.
fn looks_like_a_host(name: &str) -> bool {
    let labels = Vec::from_iter(name.split('.'));
    let is_a_domain = labels.len() > 2
        && labels.iter().all(|label| !label.is_empty())
        && labels.last().is_some_and(|top| top.bytes().all(|byte| byte.is_ascii_alphabetic()));
    is_a_domain || name.parse::<Ipv4Addr>().is_ok() || name.ends_with(':')
}

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories() {
        for (text, want) in [
            ("store", "/project/store"),
            ("heat.store", "/project/heat.store"),
            ("v0.2.1", "/project/v0.2.1"),
            ("./a.example.org", "/project/a.example.org"),
            ("/srv/s", "/srv/s"),
            ("file:///srv/a%20b", "/srv/a b"),
        ] {
            assert_eq!(
                Location::parse(text, Path::new("/project")).unwrap(),
                Location::Directory(want.into())
            );
        }
    }

    #[test]
    fn a_mistyped_address_does_not_become_a_directory() {
        for text in [
            "",
            "localhost:8470",
            "https:/example.org",
            "ftp://example.org",
            "file://store",
            "baselines.example.org",
            "baselines.example.org/heat",
            "10.0.0.5",
            "me@login:/srv/store",
        ] {
            assert!(Location::parse(text, Path::new("/project")).is_err(), "{text}");
        }
    }

    #[test]
    fn a_password_is_refused_without_being_repeated() {
        let error = Location::parse("https://me:hunter2@example.org", Path::new("/")).unwrap_err();
        assert!(!error.message.contains("hunter2"));
    }
}
