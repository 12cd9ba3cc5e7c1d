//! A slot's `.source.json`: where its files came from.

use std::path::Path;

use basemint_compare::json::{self, Charset, Object, Value};

use super::slot::Label;
use super::{Natives, manifest};
use crate::error::{Error, Result};
use crate::files::{self, shown};

const MAX_BYTES: u64 = 64 << 20;

#[derive(Clone, Debug)]
pub struct Record {
    pub verb: &'static str,
    /// `execute`, `materialise`, `rebuild` or `adopt`.
    pub source: &'static str,
    pub version: u64,
    /// Of the catalog that the native files were made from.
    pub catalog_hash: Option<String>,
    /// Its native files came from the baseline itself.
    pub replayed: bool,
    pub native: Natives,
}

impl Record {
    pub fn executed() -> Self {
        Self {
            verb: "run",
            source: "execute",
            version: 1,
            catalog_hash: None,
            replayed: false,
            native: Natives::new(),
        }
    }

    /// What a rebuild carries over. `None` if the file is absent, or is another tool's and lists no files.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let Some(bytes) = files::read_limited(path, MAX_BYTES)? else { return Ok(None) };
        let damaged = |error: Error| error.about(shown(path)).hint("run the case again");
        let value = json::parse(&bytes).map_err(|error| damaged(Error::caused_by(&error)))?;
        let Some(native) = value.get("native") else { return Ok(None) };
        Ok(Some(Self {
            catalog_hash: value.get("catalog_hash").and_then(Value::as_str).map(str::to_owned),
            replayed: value.get("replayed") == Some(&Value::Bool(true)),
            native: manifest::natives("native", native).map_err(damaged)?,
            ..Self::executed()
        }))
    }

    pub fn to_bytes(&self, label: &Label) -> Vec<u8> {
        let members = [
            ("label", label.to_string().into()),
            ("verb", self.verb.into()),
            ("source", self.source.into()),
            ("test_case_version", self.version.into()),
            ("created", format!("{:.0}", jiff::Timestamp::now()).into()),
            ("catalog_hash", self.catalog_hash.clone().map_or(Value::Null, Value::from)),
            ("replayed", Value::Bool(self.replayed)),
            ("native", manifest::natives_value(&self.native, None)),
        ];
        let object = Object::from(members.map(|(key, value)| (key.to_owned(), value)));
        json::write(&object.into(), Charset::Ascii).into_bytes()
    }
}
