//! An earlier run, read back from what `--json` printed.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::error::{Error, Result};
use crate::system::files;
use crate::verdict::CaseReport;

const MAX_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub struct Run {
    pub name: String,
    pub(super) cases: BTreeMap<String, RunCase>,
}

#[derive(Clone, Deserialize)]
pub(super) struct RunCase {
    case: String,
    pub status: RunStatus,
    #[serde(default)]
    pub summary_only: bool,
    pub files: Vec<RunFile>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum RunStatus {
    Ok,
    Failed,
    Error,
    #[serde(alias = "xfail")]
    Skipped,
}

#[derive(Clone, Deserialize)]
pub(super) struct RunFile {
    pub path: String,
    pub status: String,
    pub compared: bool,
    pub findings: Vec<RunFinding>,
    pub omitted_findings: u64,
}

#[derive(Clone, Deserialize)]
pub(super) struct RunFinding {
    pub key: String,
    pub severity: f64,
}

impl Run {
    /// The run is named as its file was, without `.json`.
    pub fn load(typed: &str) -> Result<Self> {
        let bytes = files::read_limited(Path::new(typed), MAX_BYTES)?;
        let bytes = bytes.ok_or_else(|| Error::new(format!("{typed} does not exist")))?;
        Self::parse(typed.strip_suffix(".json").unwrap_or(typed), &bytes).map_err(|cause| {
            Error::new(format!(
                "{typed} is not what `check`, `replay`, `diff` or `ci-gate` prints with --json: {cause}"
            ))
        })
    }

    pub fn of(name: &str, reports: &[&CaseReport]) -> Result<Self> {
        let cases = serde_json::to_value(reports).and_then(|cases| Self::of_cases(name, cases));
        cases.map_err(|error| Error::caused_by(&error))
    }

    fn parse(name: &str, bytes: &[u8]) -> serde_json::Result<Self> {
        // Some shells redirect output with a byte order mark, or as UTF-16.
        let mut document: Value = serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0)?;
        let cases = match &mut document {
            Value::Array(rulings) => rulings.iter_mut().map(of_ruling).collect(),
            Value::Object(members) if members.contains_key("cases") => members["cases"].take(),
            Value::Object(members) if members.contains_key("files") => {
                let status = match members.get("status").and_then(Value::as_str) {
                    Some("identical" | "equivalent") => "ok",
                    Some("different") => "failed",
                    _ => "error",
                };
                serde_json::json!([{"case": "diff", "status": status, "files": members["files"].take()}])
            }
            // The run could not start.
            Value::Object(members) if members.get("status").is_some_and(|status| status == "error") => {
                Value::Array(Vec::new())
            }
            _ => return Err(serde::de::Error::custom("it has no `cases`")),
        };
        Self::of_cases(name, cases)
    }

    pub(super) fn of_cases(name: &str, cases: Value) -> serde_json::Result<Self> {
        let cases: Vec<RunCase> = serde_json::from_value(cases)?;
        Ok(Self {
            name: name.into(),
            cases: cases.into_iter().map(|case| (case.case.clone(), case)).collect(),
        })
    }
}

fn of_ruling(ruling: &mut Value) -> Value {
    ruling.get_mut("verification").map(Value::take).unwrap_or_else(|| {
        let status =
            ruling["action"].as_str().map(|action| if action == "fail" { "failed" } else { "skipped" });
        serde_json::json!({"case": ruling["case"], "status": status, "files": []})
    })
}
