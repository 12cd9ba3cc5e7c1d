//! The archives of `basemint bundle`: a tar file of `bundle.json` and `blobs/ab/<sha256>`.

mod contents;
mod read;
mod write;

use std::collections::{BTreeMap, BTreeSet};

use basemint_compare::json::{self, Charset, Object, Value};
use basemint_proto::BlobInfo;
pub use contents::{Contents, create};
pub use read::unpack;

use crate::error::{Error, Result};
use crate::project::{Natives, natives, natives_value};

const INDEX: &str = "bundle.json";
const BLOBS: &str = "blobs";
const FORMAT: u64 = 1;

#[derive(Default)]
pub struct Index {
    /// The native files of each case, by its id.
    pub cases: BTreeMap<String, Natives>,
    /// The stored inputs, by their paths.
    pub inputs: Natives,
}

impl Index {
    pub fn blobs(&self) -> BTreeSet<&BlobInfo> {
        self.cases.values().chain([&self.inputs]).flat_map(Natives::values).collect()
    }
}

fn index_to_bytes(index: &Index) -> Vec<u8> {
    let value = |files: &Natives| natives_value(files.iter().map(|(name, blob)| (name.as_str(), blob)), None);
    let cases = index.cases.iter().map(|(id, natives)| (id.clone(), value(natives)));
    let members = [("format".into(), FORMAT.into()), ("cases".into(), Value::Object(cases.collect()))];
    let inputs = (!index.inputs.is_empty()).then(|| ("inputs".into(), value(&index.inputs)));
    json::write(&Object::from_iter(members.into_iter().chain(inputs)).into(), Charset::Ascii).into_bytes()
}

fn parse_index(bytes: &[u8]) -> Result<Index> {
    let value = json::parse(bytes).map_err(|error| Error::new(format!("not valid JSON: {error}")))?;
    if value.get("format").and_then(Value::as_u64) != Some(FORMAT) {
        return Err(Error::new(format!("`format` is not {FORMAT}"))
            .hint("upgrade basemint, if a newer release packed it"));
    }
    let cases = value.get("cases").and_then(Value::as_object);
    let cases = cases.ok_or_else(|| Error::new("`cases` must be an object"))?;
    Ok(Index {
        cases: cases
            .iter()
            .map(|(id, files)| Ok((id.clone(), natives(id, files)?)))
            .collect::<Result<_>>()?,
        inputs: value.get("inputs").map(|files| natives("inputs", files)).transpose()?.unwrap_or_default(),
    })
}
