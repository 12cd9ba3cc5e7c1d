//! A slot's `.source.json`: where its files came from, and what they were.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use basemint_config::client::RelPath;
use basemint_proto::{BlobInfo, Digest};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::label::Label;
use super::sources::Sources;
use super::spans::Spans;
use crate::error::{Error, Result};
use crate::project::{Case, Natives, REGRESSION, is_reserved};
use crate::run::redact::Folders;
use crate::run::secrets::Leak;
use crate::system::files::{self, shown};

const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    pub verb: String,
    /// `execute`, `materialise`, `rebuild` or `adopt`.
    pub source: String,
    #[serde(rename = "test_case_version")]
    pub version: u64,
    /// Of the catalog that the native files were made from.
    pub catalog_hash: Option<String>,
    /// Its native files came from the baseline itself.
    pub replayed: bool,
    /// `execute` failed. This goes with the folder, if that is moved or copied.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub crashed: bool,
    /// As they go to the store, which is redacted.
    #[serde(serialize_with = "as_in_manifest", deserialize_with = "from_manifest")]
    pub native: Natives,
    /// Each file that basemint left in the slot, with its digest unless no baseline would take it.
    pub on_disk: BTreeMap<RelPath, Option<Digest>>,
    /// Its committed files. Without a list, they are all of `regression/`.
    #[serde(rename = "bundle")]
    pub committed: Option<BTreeSet<RelPath>>,
    pub folders: Folders,
    pub sources: Sources,
    /// Those of each run whose outputs were staged for it, or for those in turn, by its case.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub needed: BTreeMap<String, Sources>,
    pub leaks: Vec<Leak>,
    /// The number that it was executed as, in an ensemble.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub member: Option<u64>,
    /// Stands for the programs that `execute` names, as they were after that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub programs: Option<Digest>,
    /// Once all of an ensemble's runs are there: the numbers of the slots that go with this one, its first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub others: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    sha256: Digest,
    size: u64,
}

fn as_in_manifest<S: Serializer>(natives: &Natives, to: S) -> Result<S::Ok, S::Error> {
    to.collect_map(natives.iter().map(|(name, blob)| (name, Entry { sha256: blob.digest, size: blob.size })))
}

fn from_manifest<'de, D: Deserializer<'de>>(from: D) -> Result<Natives, D::Error> {
    let entries = BTreeMap::<RelPath, Entry>::deserialize(from)?.into_iter();
    Ok(entries.map(|(name, entry)| (name, BlobInfo { digest: entry.sha256, size: entry.size })).collect())
}

impl Record {
    /// `None` if the file is absent, or is another tool's and lists no files.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = files::read_limited(path, MAX_BYTES)? else { return Ok(None) };
        let damaged = |error| {
            Error::caused_by(&error)
                .about(shown(path))
                .hint("run again; if that is refused, remove its folder")
        };
        let value: serde_json::Value = serde_json::from_slice(&bytes).map_err(damaged)?;
        value.get("native").is_some().then(|| serde_json::from_value(value).map_err(damaged)).transpose()
    }

    /// What has changed since its run, or since a run that it needed, if anything.
    pub fn change(&self, case: &Case, runs: &Spans) -> Result<Option<String>> {
        let needed =
            case.all_needed().into_iter().filter_map(|needed| Some((needed, self.needed.get(&needed.id)?)));
        let of_needed = needed.map(|(needed, sources)| {
            let change = sources.change(&case.fitted(needed)?, runs)?;
            Ok(change.map(|change| format!("it needs {}, for which {change}", needed.id)))
        });
        [self.sources.change(case, runs)].into_iter().chain(of_needed).find_map(Result::transpose).transpose()
    }

    pub fn is_committed(&self, path: &Path) -> bool {
        match &self.committed {
            Some(files) => path.to_str().is_some_and(|name| files.contains(name)),
            None => path.starts_with(REGRESSION),
        }
    }

    /// The files and links in its folder `slot` that commands wrote, sorted.
    pub fn outputs_in(&self, slot: &Path) -> Result<Vec<RelPath>> {
        let is_output = |path: &Path| !is_reserved(path) && !self.is_committed(path);
        files::list(slot)?
            .iter()
            .filter(|entry| is_output(&files::below_root(entry)))
            .map(files::rel_path)
            .collect()
    }

    pub fn to_bytes(&self, label: &Label) -> Result<Vec<u8>> {
        let mut value = serde_json::to_value(self).map_err(|error| Error::caused_by(&error))?;
        value["label"] = label.to_string().into();
        value["created"] = format!("{:.0}", jiff::Timestamp::now()).into();
        Ok(format!("{value:#}\n").into_bytes())
    }
}
