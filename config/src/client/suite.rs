//! A suite, with its preset and the defaults applied.

use std::collections::BTreeMap;

use basemint_compare::{Ensemble, Rule, Rules};

use super::written::{MANIFEST_SCHEMA, SIGNIFICANT_FIGURES, WrittenSuite};
use super::{
    CaseTables, CostLimits, DeckGlobs, Matrix, Patterns, Placeholder, QueueCommands, ReadFile, Redaction,
    RelPath, Rename, Resources, Rounding, Scheduler, Timeout, normalise,
};
use crate::ConfigError;

#[derive(Clone, Debug)]
pub struct Suite {
    /// Relative to the folder of `basemint.toml`, normalised. Empty for that folder itself.
    pub root: String,
    pub name: Option<RelPath>,
    /// The files and folders that are a case each.
    pub cases: Option<DeckGlobs>,
    pub execute: Option<String>,
    /// The output that holds what `execute` prints.
    pub stdout: Option<RelPath>,
    pub extract: Option<String>,
    pub env: BTreeMap<String, String>,
    pub timeout: Option<Timeout>,
    /// The folder that `execute` gets a copy of to run in.
    pub inputs: Option<String>,
    pub tags: Vec<String>,
    /// Each folder above a case is one of its tags.
    pub folder_tags: bool,
    pub frozen: bool,
    pub matrix: Matrix,
    pub ensemble: Option<Ensemble>,
    /// Prints the platform or the version that chooses among a case's baselines.
    pub variant_command: Option<String>,
    pub cost: CostLimits,
    pub scheduler: Scheduler,
    pub resources: Resources,
    pub queue: Option<QueueCommands>,
    pub native: Patterns,
    pub committed: Option<Patterns>,
    pub extraction_paths: Patterns,
    pub execution_paths: Option<Patterns>,
    pub significant_figures: u8,
    pub rounding: Rounding,
    pub manifest_schema: u8,
    pub placeholders: BTreeMap<String, Placeholder>,
    /// Where placeholders apply, provided that the file is text.
    pub text_files: Patterns,
    pub redact: Vec<Redaction>,
    pub rename: Vec<Rename>,
    pub tables: CaseTables,
    /// Compiled once, for all its cases.
    pub rules: Rules,
}

impl WrittenSuite {
    pub(super) fn resolve(
        self,
        place: &str,
        project_rules: &[Rule],
        read: ReadFile,
    ) -> Result<Suite, ConfigError> {
        let Some(root) = self.root else {
            return Err(ConfigError::new(place, "`root` is missing")
                .with_hint("name the folder that holds the cases: root = \"tests/baselines\""));
        };
        if root.starts_with('/') {
            return Err(ConfigError::new(place, "`root` must be relative to the folder of basemint.toml"));
        }
        let queue = QueueCommands::of([self.submit, self.cancel, self.list_jobs]);
        let queue = queue.map_err(|cause| ConfigError::new(place, cause))?;
        let preset = self.preset.unwrap_or_default();
        let prefix = self.name.as_ref().map(|name| format!("{name}/")).unwrap_or_default();
        let of_file = preset.tolerances(self.tolerances.as_deref(), &prefix, read)?;
        let (rules, preset) = (preset.behind(&[project_rules, &of_file].concat()), preset.suite);
        let suite = Suite {
            root: normalise(&root.replace('\\', "/")),
            name: self.name,
            cases: self.cases,
            execute: self.execute.or(preset.execute),
            stdout: self.stdout.or(preset.stdout),
            extract: self.extract.or(preset.extract),
            env: preset.env.into_iter().chain(self.env).collect(),
            timeout: self.timeout.or(preset.timeout),
            inputs: self.inputs.or(preset.inputs),
            tags: [self.tags, preset.tags].concat(),
            folder_tags: self.folder_tags.or(preset.folder_tags).unwrap_or_default(),
            frozen: self.frozen.or(preset.frozen).unwrap_or_default(),
            matrix: self.matrix.or(preset.matrix).unwrap_or_default(),
            ensemble: self.ensemble.or(preset.ensemble),
            variant_command: self.variant_command.or(preset.variant_command),
            cost: self.cost.or(preset.cost),
            scheduler: self.scheduler.or(queue.as_ref().map(|_| Scheduler::Commands)).unwrap_or_default(),
            resources: self.resources,
            queue,
            native: self.native.or(preset.native).unwrap_or_else(Patterns::everything),
            committed: self.committed.or(preset.committed),
            extraction_paths: self
                .extraction_paths
                .or(preset.extraction_paths)
                .unwrap_or_else(Patterns::nothing),
            execution_paths: self.execution_paths.or(preset.execution_paths),
            significant_figures: self
                .significant_figures
                .or(preset.significant_figures)
                .unwrap_or(SIGNIFICANT_FIGURES),
            rounding: self.rounding.or(preset.rounding).unwrap_or_default(),
            manifest_schema: self.manifest_schema.or(preset.manifest_schema).unwrap_or(MANIFEST_SCHEMA),
            placeholders: preset.placeholders.into_iter().chain(self.placeholders).collect(),
            text_files: self.text_files.or(preset.text_files).unwrap_or_else(Patterns::everything),
            redact: [self.redact, preset.redact].concat(),
            rename: [self.rename, preset.rename].concat(),
            tables: self.case,
            rules: Rules::new(&rules).map_err(|error| ConfigError::new(place, error.to_string()))?,
        };
        suite.validate().map_err(|cause| ConfigError::new(place, cause))?;
        Ok(suite)
    }
}

impl Suite {
    pub fn matrix_of(&self, case: &str) -> &Matrix {
        self.tables
            .of(&[case])
            .into_iter()
            .rev()
            .find_map(|table| table.matrix.as_ref())
            .unwrap_or(&self.matrix)
    }

    fn validate(&self) -> Result<(), String> {
        self.cost.validate()?;
        self.tables
            .all()
            .map(|case| &case.resources)
            .chain([&self.resources])
            .try_for_each(Resources::validate)?;
        if self.scheduler == Scheduler::Commands && self.queue.is_none() {
            return Err("the scheduler `commands` takes both `submit` and `cancel`".into());
        }
        if let Some(name) = self.stdout.as_ref().filter(|name| {
            !self.native.matches(name.as_str())
                && !self.committed.as_ref().is_some_and(|patterns| patterns.matches(name.as_str()))
        }) {
            return Err(format!("`stdout` is `{name}`, which would never be compared; add it to `native`"));
        }
        let is_word = |tag: &&String| {
            !tag.is_empty() && !tag.contains([' ', '(', ')']) && !["and", "or", "not"].contains(&tag.as_str())
        };
        if let Some(tag) =
            self.tags.iter().chain(self.tables.all().flat_map(|case| &case.tags)).find(|tag| !is_word(tag))
        {
            return Err(format!("the tag `{tag}` must be one word, and not `and`, `or` or `not`"));
        }
        if !(1..=17).contains(&self.significant_figures) {
            return Err("`significant_figures` must be from 1 to 17".into());
        }
        if !(1..=2).contains(&self.manifest_schema) {
            return Err("`manifest_schema` must be 1 or 2".into());
        }
        if self.committed.as_ref().is_some_and(Patterns::is_empty) {
            return Err("`committed` is empty; name the outputs that go to git, or leave it out".into());
        }
        let of_cases = self.tables.all().map(|case| ("native", case.native.as_ref()));
        for (key, patterns) in [("native", Some(&self.native)), ("committed", self.committed.as_ref())]
            .into_iter()
            .chain(of_cases)
        {
            if patterns.is_some_and(Patterns::leaves_folder) {
                return Err(format!("`{key}` must stay inside the output folder, and so cannot hold `..`"));
            }
        }
        let of_cases =
            self.tables.all().flat_map(|case| [("execute", &case.execute), ("inputs", &case.inputs)]);
        for (key, text) in [
            ("execute", &self.execute),
            ("extract", &self.extract),
            ("inputs", &self.inputs),
            ("variant_command", &self.variant_command),
        ]
        .into_iter()
        .chain(of_cases)
        {
            if text.as_ref().is_some_and(|text| text.trim().is_empty()) {
                return Err(format!("`{key}` is empty; fill it in, or leave it out"));
            }
        }
        for name in self.env.keys().chain(self.tables.all().flat_map(|case| case.env.keys())) {
            if name.is_empty() || name.contains(['=', '\0']) {
                return Err(format!("`{name}` cannot be set in `env`: it is not a variable's name"));
            }
        }
        for name in self.placeholders.keys() {
            if name == "OUTPUT_DIR" || name == "TEST_DATA_DIR" {
                return Err(format!("the placeholder `{name}` is built in, and cannot be set"));
            }
            if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
                return Err(format!(
                    "the placeholder `{name}` must be letters, digits and `_`, without `<>`"
                ));
            }
        }
        Ok(())
    }
}
