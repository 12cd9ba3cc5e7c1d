//! The archives of `basemint bundle`: a tar file of `bundle.json` and `blobs/ab/<sha256>`.

mod read;
mod write;

use std::collections::BTreeMap;

use basemint_compare::json::{self, Charset, Object, Value};

pub use read::{Unpacking, unpack};
pub use write::pack;

use crate::error::{Error, Result};
use crate::project::{Natives, natives, natives_value};

const INDEX: &str = "bundle.json";
const BLOBS: &str = "blobs";
const FORMAT: u64 = 1;

/// The native files of each case, by its id.
pub type Index = BTreeMap<String, Natives>;

fn index_to_bytes(index: &Index) -> Vec<u8> {
    let cases = index.iter().map(|(id, natives)| {
        (id.clone(), natives_value(natives.iter().map(|(name, blob)| (name.as_str(), blob)), None))
    });
    let members = [("format".into(), FORMAT.into()), ("cases".into(), Value::Object(cases.collect()))];
    json::write(&Object::from(members).into(), Charset::Ascii).into_bytes()
}

fn parse_index(bytes: &[u8]) -> Result<Index> {
    let value = json::parse(bytes).map_err(|error| Error::new(format!("not valid JSON: {error}")))?;
    if value.get("format").and_then(Value::as_u64) != Some(FORMAT) {
        return Err(Error::new(format!("`format` is not {FORMAT}"))
            .hint("upgrade basemint, if a newer release packed it"));
    }
    let cases = value.get("cases").and_then(Value::as_object);
    let cases = cases.ok_or_else(|| Error::new("`cases` must be an object"))?;
    cases.iter().map(|(id, files)| Ok((id.clone(), natives(id, files)?))).collect()
}
