//! Where a bucket is, and the keys that open it. No I/O.

use std::{fmt, str::FromStr};

use reqwest::Url;

/// `s3://bucket`, or `s3://bucket/prefix`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BucketUrl {
    pub(super) name: String,
    /// Empty, or with a final `/`.
    pub(super) prefix: String,
}

impl FromStr for BucketUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str =
            "a bucket is written s3://NAME or s3://NAME/PREFIX, in letters, digits, `-`, `_` and `.`";
        let path = text.strip_prefix("s3://").ok_or(FORM)?.trim_end_matches('/');
        if !path.split('/').all(is_plain) {
            return Err(FORM);
        }
        let (name, prefix) =
            path.split_once('/').map_or((path, String::new()), |(name, rest)| (name, format!("{rest}/")));
        Ok(Self { name: name.into(), prefix })
    }
}

impl fmt::Display for BucketUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("s3://{}/{}", self.name, self.prefix).trim_end_matches('/'))
    }
}

fn is_plain(part: &str) -> bool {
    (1..=255).contains(&part.len())
        && !part.starts_with('.')
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

/// The server that has a bucket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    pub endpoint: Url,
    pub region: String,
}

impl Service {
    /// Without an endpoint, it is AWS.
    pub fn new(endpoint: Option<&str>, region: Option<&str>) -> Result<Self, &'static str> {
        let region = region.map_or("us-east-1", str::trim);
        if !is_plain(region) || region.contains('.') {
            return Err("the S3 region must be a name such as eu-west-1, or auto");
        }
        let endpoint = endpoint.map_or_else(|| format!("https://s3.{region}.amazonaws.com"), String::from);
        let is_fit = |url: &Url| {
            ["http", "https"].contains(&url.scheme())
                && url.username().is_empty()
                && url.password().or(url.query()).or(url.fragment()).is_none()
                && url.as_str().parse::<http::Uri>().is_ok()
        };
        let endpoint = Url::parse(&endpoint).ok().filter(is_fit);
        let endpoint = endpoint
            .ok_or("the S3 endpoint must be an https:// or http:// URL, with no password or query")?;
        Ok(Self { endpoint, region: region.into() })
    }

    /// The endpoint and the region, from the variables that AWS's own tools read.
    pub fn variables(variable: impl Fn(&str) -> Option<String>) -> [Option<String>; 2] {
        [["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"], ["AWS_REGION", "AWS_DEFAULT_REGION"]]
            .map(|names| names.into_iter().find_map(&variable))
    }
}

/// It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Keys {
    pub(super) id: String,
    pub(super) secret: String,
    pub(super) session: Option<String>,
}

impl Keys {
    /// A secret that all holders of these keys share, and that does not give the keys away.
    pub fn shared_secret(&self) -> String {
        basemint_proto::Digest::of(format!("basemintd S3 keys\n{}\n{}", self.id, self.secret).as_bytes())
            .to_string()
    }

    /// From `AWS_ACCESS_KEY_ID`, `AWS_SECRET_ACCESS_KEY` and `AWS_SESSION_TOKEN`. No other source is ever asked.
    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, &'static str> {
        let values = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map(|name| {
            variable(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
        });
        if !values.iter().flatten().all(|value| value.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err("an AWS key holds a space or a character that no key has; copy it again");
        }
        match values {
            [Some(id), Some(secret), session] => Ok(Some(Self { id, secret, session })),
            [None, None, _] => Ok(None),
            _ => Err("only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bucket_has_one_spelling_and_stays_within_its_path() {
        for (text, want) in [
            ("s3://ref", Some("s3://ref")),
            ("s3://ref/", Some("s3://ref")),
            ("s3://ref.example/a/b_1/", Some("s3://ref.example/a/b_1")),
            ("s3://", None),
            ("s3://ref//a", None),
            ("s3://ref/../other", None),
            ("s3://ref/a b", None),
            ("s3://localhost:9000/ref", None),
            ("s3://id:secret@ref", None),
        ] {
            assert_eq!(text.parse::<BucketUrl>().ok().map(|url| url.to_string()).as_deref(), want, "{text}");
        }
    }

    #[test]
    fn a_region_cannot_change_the_host() {
        let aws = Service::new(None, Some("eu-west-1")).unwrap();
        assert_eq!(aws.endpoint.as_str(), "https://s3.eu-west-1.amazonaws.com/");
        for region in ["example.org/", "a.b", "", "a\nb"] {
            assert!(Service::new(None, Some(region)).is_err(), "{region}");
        }
        for endpoint in ["localhost:9000", "https://id:secret@example.org", "ftp://example.org"] {
            assert!(Service::new(Some(endpoint), None).is_err(), "{endpoint}");
        }
    }
}
