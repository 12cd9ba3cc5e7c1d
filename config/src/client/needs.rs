//! `needs = { "restart.rin" = "write:out.rout" }`: other cases' outputs, by the names that they are staged under.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::RelPath;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "BTreeMap<RelPath, toml::Value>")]
pub struct Needs(pub BTreeMap<RelPath, NeededOutput>);

#[derive(Clone, Debug, PartialEq)]
pub struct NeededOutput {
    /// As written: a name in the same suite, an id, or `@VARIANT`.
    pub case: String,
    /// A file or a folder.
    pub output: RelPath,
}

impl TryFrom<BTreeMap<RelPath, toml::Value>> for Needs {
    type Error = String;

    fn try_from(written: BTreeMap<RelPath, toml::Value>) -> Result<Self, String> {
        let need = |(name, value): (&RelPath, &toml::Value)| {
            // TOML reads `restart.rin = …` as a table.
            let parts =
                value.as_str().and_then(|text| text.split_once(':')).filter(|(case, _)| !case.is_empty());
            let (case, output) = parts.ok_or_else(|| {
                format!("`{name}` in `needs` must read \"NAME\" = \"CASE:OUTPUT\", with quotes on both sides")
            })?;
            let output = RelPath::try_from(output.trim_end_matches('/').to_owned())
                .map_err(|error| error.to_string())?;
            Ok((name.clone(), NeededOutput { case: case.to_owned(), output }))
        };
        written.iter().map(need).collect::<Result<_, _>>().map(Self)
    }
}
