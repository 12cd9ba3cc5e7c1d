//! The hash that ties a baseline to the inputs that made it.

use basemint_proto::Digest;
use serde::Deserialize;

use super::{CATALOG, Case};
use crate::error::{Error, Result};
use crate::system::files::{self, shown};

const MAX_BYTES: u64 = 64 << 20;

/// `None` if the case has no catalog.
pub fn hash(case: &Case) -> Result<Option<String>> {
    let path = case.catalog();
    let bytes = files::read_limited(&path, MAX_BYTES)?;
    bytes.map(|bytes| hash_of(&bytes).map_err(|error| error.about(shown(&path)))).transpose()
}

fn hash_of(bytes: &[u8]) -> Result<String> {
    #[derive(Deserialize)]
    struct Catalog {
        #[serde(rename = "_metadata")]
        metadata: Option<Metadata>,
    }
    #[derive(Deserialize)]
    struct Metadata {
        hash: Option<String>,
    }
    // Otherwise its content is the simulation's business, and need not even be plain YAML.
    let text = String::from_utf8_lossy(bytes);
    if text.contains("_metadata") {
        let catalog: Option<Catalog> = serde_saphyr::from_str(&text).map_err(|error| {
            let cause = error.without_snippet().to_string();
            Error::new(format!("cannot read `_metadata.hash`: {cause}")).hint("mend the YAML there")
        })?;
        if let Some(hash) = catalog.and_then(|catalog| catalog.metadata?.hash) {
            return Ok(hash);
        }
    }
    Ok(Digest::of(bytes).to_string())
}

/// Says so if the catalog is no longer the one that had the hash `recorded`.
pub fn mismatch(recorded: Option<&str>, case: &Case) -> Result<Option<String>> {
    let Some(recorded) = recorded else { return Ok(None) };
    Ok(match hash(case)? {
        Some(hash) if hash == recorded => None,
        Some(_) => {
            let bytes = files::read_limited(&case.catalog(), MAX_BYTES)?.unwrap_or_default();
            let converted =
                recorded.parse().is_ok_and(|recorded| files::only_line_ends_differ(&bytes, recorded));
            Some(format!("{CATALOG} has changed{}", if converted { super::integrity::LINE_ENDS } else { "" }))
        }
        None => Some(format!("{CATALOG} is missing")),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stated_hash_is_taken_as_it_is_written() {
        for (text, want) in [
            ("_metadata:\n  hash: abc\nx: 1\n", "abc"),
            ("\u{feff}x: 1\r\n_metadata:\r\n  hash: 'abc'\r\n", "abc"),
            ("_metadata: {hash: 0012e345}\n", "0012e345"),
        ] {
            assert_eq!(hash_of(text.as_bytes()).unwrap(), want);
        }
    }

    #[test]
    fn any_other_catalog_is_hashed_whole() {
        for text in ["", "- a\n- b\n", "size: {{ template\n", "_metadata:\n  owner: me\n", "# no _metadata\n"]
        {
            assert_eq!(hash_of(text.as_bytes()).unwrap(), Digest::of(text.as_bytes()).to_string());
        }
    }

    #[test]
    fn a_hash_that_cannot_be_read_is_an_error() {
        assert!(hash_of(b"_metadata:\n  hash: [\n").unwrap_err().message.contains("_metadata.hash"));
    }
}
