//! `manifest.json`, which binds the committed files to the native files. It is untrusted input.

use std::collections::BTreeMap;

use basemint_compare::json::{self, Charset, Object, Value};
use basemint_config::client::RelPath;
use basemint_proto::{BlobInfo, Digest};

use super::reserved::{MEMBERS, extracted, is_extracted, is_reserved, output_name};
use super::{Case, MANIFEST, OVERVIEW};
use crate::error::{Error, Result};
use crate::system::files::{self, shown};

const MAX_BYTES: u64 = 64 << 20;
/// Every JSON reader keeps integers up to here exactly.
const MAX_NUMBER: u64 = 1 << 53;

/// The keys for what `execute` wrote, and for what `extract` did.
const MINTED: [&str; 2] = ["native", "extracted"];
const PROPOSED: [&str; 2] = ["proposed_native", "proposed_extracted"];
const CACHED: [&str; 2] = ["cached_native", "cached_extracted"];

pub type Natives = BTreeMap<RelPath, BlobInfo>;
pub type Digests = BTreeMap<RelPath, Digest>;

/// What `baseline create` records, under the key `named_baseline`.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Naming {
    pub created: Option<String>,
    pub source: Option<String>,
    pub description: Option<String>,
}

impl Naming {
    const KEY: &str = "named_baseline";

    fn of(value: &Value) -> Self {
        let text = |key| Some(value.get(key)?.as_str()?.to_owned());
        Self { created: text("created"), source: text("source"), description: text("description") }
    }

    fn to_value(&self, earlier: Option<&Value>) -> Value {
        let mut object = earlier.and_then(Value::as_object).cloned().unwrap_or_default();
        let texts =
            [("created", &self.created), ("source", &self.source), ("description", &self.description)];
        object
            .extend(texts.into_iter().filter_map(|(key, text)| Some((key.to_owned(), text.clone()?.into()))));
        object.into()
    }
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub schema: u8,
    pub version: u64,
    pub diagnostic_version: Option<u64>,
    pub catalog_hash: Option<String>,
    pub committed: Digests,
    pub native: Natives,
    /// What `accept` or `run` saw, for a maintainer to mint.
    pub proposed_native: Natives,
    /// It was `run`, which asks nobody to.
    pub is_local: bool,
    pub naming: Option<Naming>,
    /// As it was read, so that a rewrite keeps the keys that we do not know.
    original: Object,
}

impl Manifest {
    pub fn awaits_mint(&self) -> bool {
        self.native.is_empty() && !self.proposed_native.is_empty() && !self.is_local
    }

    /// The native files that it stands for: those minted, or else those that await a mint.
    pub fn outputs(&self) -> &Natives {
        if self.native.is_empty() { &self.proposed_native } else { &self.native }
    }

    pub fn is_ensemble(&self) -> bool {
        self.outputs().contains_key(MEMBERS)
    }

    pub fn new(schema: u8) -> Self {
        Self {
            schema,
            version: 1,
            diagnostic_version: (schema == 2).then_some(1),
            catalog_hash: None,
            committed: Digests::new(),
            native: Natives::new(),
            proposed_native: Natives::new(),
            is_local: false,
            naming: None,
            original: Object::from([("catalog_hash".into(), Value::Null)]),
        }
    }

    /// The case's manifest, or `None` if it has no baseline.
    pub fn load(case: &Case) -> Result<Option<Self>> {
        let path = case.dir.join(MANIFEST);
        files::refuse_symlink(&path)?;
        let parse = |bytes: Vec<u8>| {
            Self::parse(&bytes).map_err(|error| {
                let hint = error.hint.as_deref().unwrap_or("mend it, or restore it from git").to_owned();
                error.about(shown(&path)).hint(hint)
            })
        };
        files::read_limited(&path, MAX_BYTES)?.map(parse).transpose()
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let Value::Object(original) = json::parse(bytes).map_err(|error| not_json(bytes, &error))? else {
            return Err(Error::new("a manifest must be a JSON object"));
        };
        let field = |name: &str| original.get(name).ok_or_else(|| Error::new(format!("`{name}` is missing")));
        let optional = |name: &str| original.get(name).filter(|value| **value != Value::Null);
        let schema = match field("schema")?.as_u64() {
            Some(schema @ 1..=2) => schema as u8,
            _ => {
                return Err(wrong("schema", field("schema")?, "1 or 2")
                    .hint("mend it, or upgrade basemint if a newer release wrote it"));
            }
        };
        let diagnostic_version =
            if schema == 2 { Some(field("diagnostic_version")?) } else { optional("diagnostic_version") };
        let text = |value: &Value| {
            value.as_str().map(str::to_owned).ok_or_else(|| wrong("catalog_hash", value, "a string or null"))
        };
        let none = Value::from(Object::new());
        let listed = |by_execute: &Value, [key, key_of_extracted]: [&str; 2]| -> Result<Natives> {
            let mut files = natives(key, by_execute)?;
            for (name, blob) in natives(key_of_extracted, optional(key_of_extracted).unwrap_or(&none))? {
                files.insert(extracted(&name)?, blob);
            }
            Ok(files)
        };
        let unminted =
            if optional(PROPOSED[0]).is_none() && optional(CACHED[0]).is_some() { CACHED } else { PROPOSED };
        Ok(Self {
            schema,
            version: number("test_case_version", field("test_case_version")?, 1)?,
            diagnostic_version: diagnostic_version
                .map(|value| number("diagnostic_version", value, 0))
                .transpose()?,
            catalog_hash: optional("catalog_hash").map(text).transpose()?,
            committed: by_path("committed", field("committed")?, digest)?,
            native: listed(field("native")?, MINTED)?,
            proposed_native: listed(optional(unminted[0]).unwrap_or(&none), unminted)?,
            is_local: unminted == CACHED,
            naming: optional(Naming::KEY).map(Naming::of),
            original,
        })
    }

    /// Every output that it names.
    pub fn file_names(&self) -> Vec<&str> {
        self.committed
            .keys()
            .chain(self.native.keys())
            .chain(self.proposed_native.keys())
            .map(|name| output_name(name.as_str()))
            .filter(|name| !self.is_ensemble() || ![MEMBERS, OVERVIEW].contains(name))
            .collect()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut object = self.original.clone();
        let mut set = |name: &str, value: Value| object.insert(name.to_owned(), value);
        set("schema", self.schema.into());
        set("test_case_version", self.version.into());
        if let Some(version) = self.diagnostic_version {
            set("diagnostic_version", version.into());
        }
        if self.catalog_hash.is_some() || self.original.contains_key("catalog_hash") {
            set("catalog_hash", self.catalog_hash.clone().map_or(Value::Null, Value::from));
        }
        let committed =
            self.committed.iter().map(|(path, digest)| (path.to_string(), digest.to_string().into()));
        set("committed", Value::Object(committed.collect()));
        if let Some(naming) = &self.naming {
            set(Naming::KEY, naming.to_value(self.original.get(Naming::KEY)));
        }
        let (unminted, unused) = if self.is_local { (CACHED, PROPOSED) } else { (PROPOSED, CACHED) };
        for (files, keys) in
            [(&self.native, MINTED), (&self.proposed_native, unminted), (&Natives::new(), unused)]
        {
            for (key, of_extract) in keys.into_iter().zip([false, true]) {
                let files = files.iter().filter(|(name, _)| is_extracted(name) == of_extract);
                let files = Vec::from_iter(files.map(|(name, blob)| (output_name(name.as_str()), blob)));
                match files.is_empty() && key != "native" {
                    true => object.remove(key),
                    false => object.insert(key.into(), natives_value(files, self.original.get(key))),
                };
            }
        }
        json::write(&object.into(), Charset::Ascii).into_bytes()
    }
}

/// `{path: {sha256, size}}`. An entry keeps the unknown keys that it has in `earlier`.
pub fn natives_value<'a>(
    natives: impl IntoIterator<Item = (&'a str, &'a BlobInfo)>,
    earlier: Option<&Value>,
) -> Value {
    let entry = |(path, blob): (&str, &BlobInfo)| {
        let earlier = earlier.and_then(|earlier| earlier.get(path)?.as_object());
        let mut entry = earlier.cloned().unwrap_or_default();
        entry.insert("sha256".into(), blob.digest.to_string().into());
        entry.insert("size".into(), blob.size.into());
        (path.to_string(), entry.into())
    };
    Value::Object(natives.into_iter().map(entry).collect())
}

pub fn natives(name: &str, value: &Value) -> Result<Natives> {
    let natives = by_path(name, value, |name, entry| {
        let field = |key| entry.get(key).ok_or_else(|| Error::new(format!("`{name}` has no `{key}`")));
        Ok(BlobInfo {
            digest: digest(&format!("{name}.sha256"), field("sha256")?)?,
            size: number(&format!("{name}.size"), field("size")?, 0)?,
        })
    })?;
    match natives
        .keys()
        .find(|path| path.as_str() != MEMBERS && is_reserved(output_name(path.as_str()).as_ref()))
    {
        Some(path) => {
            Err(Error::new(format!("`{name}` holds the path \"{path}\", which a slot keeps for itself")))
        }
        None => Ok(natives),
    }
}

fn by_path<T>(
    name: &str,
    value: &Value,
    entry: impl Fn(&str, &Value) -> Result<T>,
) -> Result<BTreeMap<RelPath, T>> {
    let mut entries = BTreeMap::new();
    for (path, value) in value.as_object().ok_or_else(|| wrong(name, value, "an object"))? {
        let path =
            RelPath::try_from(path.clone()).map_err(|error| Error::from(error).about(format!("`{name}`")))?;
        // Keys come sorted, so a file comes before any path that would lie below it.
        if let Some(file) = path.parents().find(|parent| entries.contains_key(*parent)) {
            return Err(Error::new(format!("`{name}` holds \"{file}\" both as a file and as a folder")));
        }
        let entry = entry(&format!("{name}[\"{path}\"]"), value)?;
        entries.insert(path, entry);
    }
    Ok(entries)
}

fn digest(name: &str, value: &Value) -> Result<Digest> {
    let digest = value.as_str().and_then(|text| text.parse().ok());
    digest.ok_or_else(|| wrong(name, value, "a sha256 digest, 64 lowercase hex digits"))
}

fn number(name: &str, value: &Value, least: u64) -> Result<u64> {
    let number = value.as_u64().filter(|number| (least..MAX_NUMBER).contains(number));
    number.ok_or_else(|| wrong(name, value, &format!("a whole number, from {least} and below 2^53")))
}

fn wrong(name: &str, found: &Value, wanted: &str) -> Error {
    let found = match found {
        Value::Array(_) | Value::Object(_) => format!("a JSON {}", found.kind()),
        _ => json::write(found, Charset::Utf8).trim_end().chars().take(80).collect(),
    };
    Error::new(format!("`{name}` is {found}, but must be {wanted}"))
}

fn not_json(bytes: &[u8], cause: &json::ParseError) -> Error {
    let error = Error::new(format!("not valid JSON: {cause}"));
    if bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"<<<<<<<")) {
        return error
            .hint("it holds a merge conflict: take the base branch's side, and mint or accept again");
    }
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(changed: &str, to: &str) -> String {
        let digest = Digest::of(b"");
        let clean = format!(
            r#"{{"schema": 1, "test_case_version": 1, "committed": {{"m.json": "{digest}"}},
                "native": {{"a.nc": {{"sha256": "{digest}", "size": 0}}}}}}"#
        );
        assert!(clean.contains(changed), "{changed}");
        clean.replacen(changed, to, 1)
    }

    #[test]
    fn a_wrong_field_is_named() {
        for (changed, to, want) in [
            (r#""schema": 1"#, r#""schema": true"#, "`schema` is true"),
            (r#""schema": 1"#, r#""schema": 1.0"#, "`schema` is 1.0"),
            (r#""schema": 1"#, r#""schema": 3"#, "`schema` is 3"),
            (r#""schema": 1"#, r#""schema": 2"#, "`diagnostic_version` is missing"),
            (r#"version": 1"#, r#"version": 0"#, "`test_case_version` is 0"),
            (r#"version": 1"#, r#"version": "1""#, "`test_case_version` is \"1\""),
            (r#""schema": 1"#, r#""schema": 1, "catalog_hash": 5"#, "`catalog_hash` is 5"),
            ("m.json", "../m.json", "`committed`: the path \"../m.json\" holds `..`"),
            ("a.nc", "/etc/a.nc", "`native`: the path \"/etc/a.nc\" is absolute"),
            ("a.nc", ".captured/m.json", "a slot keeps for itself"),
            (r#""sha256": ""#, r#""sha256": "../"#, "`native[\"a.nc\"].sha256` is"),
            (r#""size": 0"#, r#""size": -1"#, "`native[\"a.nc\"].size` is -1"),
            (r#""size": 0}"#, r#""size": 0}, "a.nc/b": {}"#, "both as a file and as a folder"),
            (r#""native""#, r#""natives""#, "`native` is missing"),
        ] {
            let error = Manifest::parse(text(changed, to).as_bytes()).unwrap_err();
            assert!(error.message.contains(want), "{to}: {error}");
        }
    }

    #[test]
    fn a_rewrite_keeps_unknown_keys_and_adds_none() {
        let text = text(r#""size": 0}}"#, r#""size": 0, "kind": "é"}}, "owner": [1.5]"#);
        let mut manifest = Manifest::parse(text.as_bytes()).unwrap();
        manifest.version = 2;
        let written = String::from_utf8(manifest.to_bytes()).unwrap();
        assert!(written.contains(r#""kind": "\u00e9""#) && written.contains("\"owner\": [\n    1.5\n  ]"));
        assert!(written.ends_with("\"test_case_version\": 2\n}\n"));
        assert!(!written.contains("catalog_hash") && !written.contains("proposed_native"));
    }
}
