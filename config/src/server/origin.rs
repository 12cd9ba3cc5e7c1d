//! The store that a daemon's disk is a cache of.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The keys of `[bucket]` and of `[mirror]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Origin {
    pub url: String,
    pub endpoint: Option<String>,
    pub region: Option<String>,
    /// A bucket's keys as lines of `NAME=value`, or a daemon's token.
    pub credentials_file: Option<PathBuf>,
    #[serde(default)]
    pub allow_http: bool,
}

impl Origin {
    pub fn is_bucket(&self) -> bool {
        self.url.starts_with("s3://")
    }
}
