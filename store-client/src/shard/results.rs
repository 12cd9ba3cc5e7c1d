//! The file in which a sweep hands its reports and figures to `report --merge`.
//!
//! It is one line that names the release, the SHA-256 of the rest, and bincode. Only that release reads it.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use basemint_proto::Digest;
use bincode::config::{self, Config};
use bincode::{Decode, Encode};

use super::Heading;
use crate::error::{Error, Result};
use crate::report::html::Drawings;
use crate::system::files::{self, shown};
use crate::system::owned::Owned;
use crate::verdict::CaseReport;

const KIND: &str = "basemint results ";
const RELEASE: &str = concat!(env!("CARGO_PKG_VERSION"), "\n");
const MAX_BYTES: usize = 1 << 30;

#[derive(Encode, Decode)]
pub struct Results {
    pub heading: Heading,
    pub reports: Vec<CaseReport>,
    pub drawings: Drawings,
}

/// The limit keeps a damaged length from becoming an allocation.
fn layout() -> impl Config {
    config::standard().with_limit::<MAX_BYTES>()
}

impl Results {
    /// Before the sweep, so that one which dies cannot leave an earlier one's results to be taken for its own.
    pub fn begin(path: &Path) -> Result<()> {
        if path.metadata().is_ok_and(|file| file.is_file() && file.len() > 0) && !Self::are_in(path) {
            return Err(Error::new(format!("{} holds something else than results", shown(path)))
                .hint("give --results a file of its own"));
        }
        Ok(Owned::by_request(path).open_in_place()?.write_all(KIND.as_bytes())?)
    }

    pub fn save(&self, path: &Path) -> Result<()> {
        let body = bincode::encode_to_vec(self, layout()).map_err(|error| Error::caused_by(&error))?;
        let parts = [KIND.as_bytes(), RELEASE.as_bytes(), Digest::of(&body).as_bytes(), &body].concat();
        Ok(Owned::by_request(path).open_in_place()?.write_all(&parts)?)
    }

    /// Each with its name. A folder stands for all such files below it, whatever else it holds.
    pub fn load_all(paths: &[PathBuf]) -> Result<Vec<(String, Self)>> {
        let mut all = Vec::new();
        for path in paths {
            let mut found = vec![path.clone()];
            if path.is_dir() {
                found = files::list(path)?.into_iter().map(|entry| entry.into_path()).collect();
                found.retain(|file| Self::are_in(file));
            }
            for file in found {
                let bytes = files::read_limited(&file, MAX_BYTES as u64)?.ok_or_else(|| {
                    Error::new(format!("{} does not exist", shown(&file)))
                        .hint("fetch it, or run its shard again")
                })?;
                all.push((shown(&file), Self::parse(&bytes).map_err(|error| error.about(shown(&file)))?));
            }
        }
        Ok(all)
    }

    pub fn are_in(file: &Path) -> bool {
        let mut start = [0; KIND.len()];
        file.is_file()
            && fs_err::File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && start == KIND.as_bytes()
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        let damaged =
            || Error::new("it is cut short or damaged").hint("fetch it again, or run its shard again");
        let Some(rest) = bytes.strip_prefix(KIND.as_bytes()) else {
            return Err(match KIND.as_bytes().starts_with(bytes) {
                true => damaged(),
                false => Error::new("it holds no results")
                    .hint("give each sweep --results FILE, and merge those files"),
            });
        };
        if rest.is_empty() {
            return Err(Error::new("its sweep never ended").hint("see that sweep's log, and run it again"));
        }
        let of_other_build = || {
            Error::new("another release of basemint wrote it")
                .hint("run the shards and the merge with the same one")
        };
        let Some(rest) = rest.strip_prefix(RELEASE.as_bytes()) else {
            return Err(if rest.contains(&b'\n') { of_other_build() } else { damaged() });
        };
        let (digest, body) = rest.split_first_chunk::<32>().ok_or_else(damaged)?;
        if Digest::of(body).as_bytes() != digest {
            return Err(damaged());
        }
        match bincode::decode_from_slice(body, layout()) {
            Ok((results, used)) if used == body.len() => Ok(results),
            _ => Err(of_other_build()),
        }
    }
}
