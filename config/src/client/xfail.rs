//! A mismatch that is known.

use basemint_compare::Rule;
use schemars::JsonSchema;
use serde::Deserialize;

/// `xfail = "reason"`, or a table that also says where the mismatch is.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Xfail {
    pub reason: String,
    /// Rules that leave out what it names. With none, the mismatch may be anywhere.
    pub places: Vec<Rule>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(extend("required" = ["reason"]))]
pub(super) struct Written {
    /// Why the case differs.
    reason: String,
    /// Only these outputs may differ.
    files: Vec<String>,
    /// Only these keys may differ.
    keys: Vec<String>,
}

impl TryFrom<toml::Value> for Xfail {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let Written { reason, files, keys } = match value {
            toml::Value::String(reason) => Written { reason, ..Written::default() },
            toml::Value::Table(table) => table.try_into().map_err(|error| error.message().to_owned())?,
            _ => return Err("`xfail` is a reason, or a table of `reason`, `files` and `keys`".into()),
        };
        if reason.trim().is_empty() {
            return Err("`xfail` is empty; give the `reason` for the mismatch".into());
        }
        let each = |globs: &[String]| match globs {
            [] => vec![None],
            _ => globs.iter().cloned().map(Some).collect(),
        };
        let mut places = Vec::new();
        for file in each(&files) {
            let place = |key| Rule { file: file.clone(), key, ignore: Some(true), ..Rule::default() };
            places.extend(each(&keys).into_iter().map(place));
        }
        places.retain(|place| place.file.is_some() || place.key.is_some());
        basemint_compare::Rules::new(&places).map_err(|error| error.to_string())?;
        Ok(Self { reason, places })
    }
}

impl Xfail {
    /// Whether it certainly excuses nothing that `other` does not.
    pub fn lies_within(&self, other: &Self) -> bool {
        other.places.is_empty()
            || !self.places.is_empty() && self.places.iter().all(|place| other.places.contains(place))
    }
}
