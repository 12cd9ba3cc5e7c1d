//! One case: its folder, and its settings with the suite's filled in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use basemint_compare::Rules;
use basemint_config::client::{RelPath, Suite};

use super::Project;
use crate::error::{Error, Result};

pub const CATALOG: &str = "catalog.yaml";
pub const MANIFEST: &str = "manifest.json";
pub const REGRESSION: &str = "regression";
pub const OUTPUT: &str = "output";

#[derive(Clone)]
pub struct Case<'a> {
    pub id: String,
    pub project: &'a Project,
    pub suite: &'a Suite,
    pub root: PathBuf,
    pub dir: PathBuf,
    pub execute: Option<&'a str>,
    pub env: BTreeMap<&'a str, &'a str>,
    pub timeout: Option<Duration>,
    pub tags: &'a [String],
    pub xfail: Option<&'a str>,
    pub frozen: bool,
    /// The user asked for this case by its exact id, so passing over it would mislead.
    pub named: bool,
}

impl<'a> Case<'a> {
    pub fn new(project: &'a Project, suite: &'a Suite, root: &Path, name: &RelPath) -> Self {
        let own = suite.cases.get(name);
        let env = suite.env.iter().chain(own.iter().flat_map(|own| &own.env));
        Self {
            id: suite.name.as_ref().map_or_else(|| name.to_string(), |prefix| format!("{prefix}/{name}")),
            project,
            suite,
            root: root.to_owned(),
            dir: root.join(name),
            execute: own.and_then(|own| own.execute.as_deref()).or(suite.execute.as_deref()),
            env: env.map(|(name, value)| (name.as_str(), value.as_str())).collect(),
            timeout: own.and_then(|own| own.timeout).or(suite.timeout).map(|timeout| timeout.0),
            tags: own.map_or(&[], |own| &own.tags),
            xfail: own.and_then(|own| own.xfail.as_deref()),
            frozen: own.is_some_and(|own| own.frozen),
            named: false,
        }
    }

    pub fn rules(&self) -> Result<Rules> {
        let rules = Rules::new(&self.suite.rules).map_err(|error| Error::caused_by(&error))?;
        Ok(rules.for_case(&self.id))
    }

    pub fn is_committed(&self, path: &str) -> bool {
        self.suite.committed.as_ref().is_some_and(|patterns| patterns.matches(path))
    }

    /// The command line that applies `verb` to this case, safe to paste into a shell.
    pub fn command(&self, verb: &str) -> String {
        let id = shlex::try_quote(&self.id).unwrap_or_default();
        let separator = if id.starts_with('-') { "-- " } else { "" };
        format!("`basemint {verb} {separator}{id}`")
    }
}
