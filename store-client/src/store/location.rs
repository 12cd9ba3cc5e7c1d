//! Where a store is, and who said so.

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
        if text.is_empty() || has_port || ["http:", "https:", "s3:"].contains(&first_part) {
            return Err(Error::new(format!("the store `{text}` is neither a directory nor a URL"))
                .hint("start an address with https:// or http://, and a directory with ./"));
        }
        Ok(Self::Directory(match (text.strip_prefix("~/"), std::env::home_dir()) {
            (Some(rest), Some(home)) => home.join(rest),
            _ => std::path::absolute(base.join(text))?,
        }))
    }
}

pub fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directories() {
        for (text, want) in
            [("store", "/project/store"), ("/srv/s", "/srv/s"), ("file:///srv/a%20b", "/srv/a b")]
        {
            assert_eq!(
                Location::parse(text, Path::new("/project")).unwrap(),
                Location::Directory(want.into())
            );
        }
    }

    #[test]
    fn a_mistyped_address_does_not_become_a_directory() {
        for text in ["", "localhost:8470", "https:/example.org", "ftp://example.org", "file://store"] {
            assert!(Location::parse(text, Path::new("/project")).is_err(), "{text}");
        }
    }

    #[test]
    fn a_password_is_refused_without_being_repeated() {
        let error = Location::parse("https://me:hunter2@example.org", Path::new("/")).unwrap_err();
        assert!(!error.message.contains("hunter2"));
    }
}
