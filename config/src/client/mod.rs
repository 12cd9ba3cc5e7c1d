//! `basemint.toml`. The comments on what derives `JsonSchema` are the manual's, and what editors show.

mod cost;
mod decks;
mod matrix;
mod needs;
mod patterns;
mod preset;
mod queue;
mod rel_path;
mod rewrite;
mod schema;
mod suite;
mod tables;
mod tolerances;
mod written;
mod xfail;

use basemint_compare::{Rule, RuleTable};
use basemint_proto::AccountName;
use schemars::JsonSchema;
use serde::Deserialize;

pub use cost::CostLimits;
pub use decks::{COMPRESSED, DeckGlob, DeckGlobs};
pub use matrix::{Matrix, is_variant_name};
pub use needs::{NeededOutput, Needs};
pub use patterns::Patterns;
pub use preset::Preset;
pub use queue::{QueueCommands, Resources, Scheduler, Tasks, TimeLimit};
pub use rel_path::{BadPath, RelPath, normalise};
pub use rewrite::{Placeholder, Redaction, Rename, Target};
pub use schema::schema;
pub use suite::Suite;
pub use tables::CaseTables;
pub use tolerances::ReadFile;
pub use written::{CaseSettings, Rounding, Timeout};
pub use xfail::Xfail;

use crate::ConfigError;
use written::WrittenSuite;

/// The name that is looked for, walking up from the working directory.
pub const FILE_NAME: &str = "basemint.toml";

/// The commented file that `basemint init` starts from.
pub const EXAMPLE: &str = include_str!("../../examples/basemint.toml");

/// The largest file that is read, in bytes.
pub const MAX_BYTES: usize = 4 << 20;

/// A project's settings, with presets and defaults applied.
#[derive(Clone, Debug)]
pub struct ProjectConfig {
    pub store: StoreSettings,
    pub suites: Vec<Suite>,
    /// The project's own `[[compare]]` rules. Each suite holds them too, followed by its preset's.
    pub rules: Vec<Rule>,
    /// The same, by the table that they are written in.
    pub tables: Vec<RuleTable>,
    /// The files of rules that were looked for, relative to the folder of `basemint.toml`.
    pub rule_files: Vec<String>,
}

/// Where native files are kept.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StoreSettings {
    /// A directory, a daemon's URL, `s3://BUCKET`, or any host that serves `GET <url>/<sha256>`. `--store` outranks
    /// it. Unset, the store is `~/.local/share/basemint/store`, which is yours alone.
    ///
    /// Minting to that personal store gets a warning, and is refused in CI. A pull request can edit this file, so a
    /// credential from the environment goes only to a store that `--store` or `BASEMINT_STORE` names.
    pub url: Option<String>,
    /// The account that writes are charged to.
    ///
    /// A daemon refuses a credential of another account.
    #[schemars(with = "Option<String>", regex(pattern = "^[a-z0-9][a-z0-9._-]{0,62}$"))]
    #[serde(rename = "project")]
    pub account: Option<AccountName>,
    /// The address of a bucket's service, if that is not AWS.
    pub endpoint: Option<String>,
    /// A bucket's region.
    pub region: Option<String>,
    /// Where a bucket can be read without a key.
    pub public_url: Option<String>,
}

/// The settings of a basemint project. Paths start at this file's folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "basemint.toml")]
struct Written {
    /// Where native files are kept.
    #[serde(default)]
    store: StoreSettings,
    /// Each suite is a group of cases that share their commands and settings.
    #[serde(default)]
    suite: Vec<WrittenSuite>,
    /// Rules that say how outputs are compared. For each setting, the first rule that matches and sets it wins.
    #[serde(default)]
    compare: Vec<RuleTable>,
}

impl ProjectConfig {
    /// Parses and validates `bytes`. `file` is only named in errors.
    pub fn parse(file: &str, bytes: &[u8], read: ReadFile) -> Result<Self, ConfigError> {
        if bytes.len() > MAX_BYTES {
            return Err(ConfigError::new(file, format!("larger than the limit of {MAX_BYTES} bytes")));
        }
        let written: Written = crate::parse(file, crate::parse::text(file, bytes)?)?;
        let rule_files = std::cell::RefCell::new(Vec::new());
        let read = &|name: &str| {
            rule_files.borrow_mut().push(name.to_owned());
            read(name)
        };
        let rules = RuleTable::flatten(&written.compare);
        let suites = (1..)
            .zip(written.suite)
            .map(|(number, suite)| suite.resolve(&format!("{file}, [[suite]] {number}"), &rules, read))
            .collect::<Result<_, _>>()?;
        Ok(Self {
            store: written.store,
            suites,
            rules,
            tables: written.compare,
            rule_files: rule_files.take(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suite(settings: &str) -> Result<Suite, ConfigError> {
        let text = format!("[[suite]]\n{settings}\n");
        ProjectConfig::parse("basemint.toml", text.as_bytes(), &|_| Ok(None))
            .map(|mut config| config.suites.remove(0))
    }

    #[test]
    fn the_example_parses_with_every_setting_switched_on() {
        assert_eq!(
            ProjectConfig::parse("example", EXAMPLE.as_bytes(), &|_| Ok(None)).unwrap().suites.len(),
            1
        );
        // Prose starts with "## ", a disabled setting with "# ".
        let enabled: Vec<_> = EXAMPLE.lines().map(|line| line.strip_prefix("# ").unwrap_or(line)).collect();
        let config = ProjectConfig::parse("example", enabled.join("\n").as_bytes(), &|_| Ok(None)).unwrap();
        assert!(config.store.url.is_some() && config.suites[0].execute.is_some());
        assert_eq!(config.rules.len(), 2);
    }

    #[test]
    fn own_settings_win_over_the_preset() {
        let plain = suite("root = 'c'\npreset = 'climate-ref'").unwrap();
        assert_eq!(plain.manifest_schema, 2);
        assert!(plain.execution_paths.unwrap().is_empty());
        assert!(plain.committed.unwrap().matches("series.json"));

        let tuned = suite("root = 'c'\npreset = 'climate-ref'\ncommitted = ['a.json']").unwrap();
        assert!(!tuned.committed.unwrap().matches("series.json"));
    }

    #[test]
    fn a_root_is_read_as_people_type_it() {
        for typed in ["tests/base", "./tests/base/", "tests//base", "tests\\base"] {
            assert_eq!(suite(&format!("root = '{typed}'")).unwrap().root, "tests/base", "{typed}");
        }
    }

    #[test]
    fn bad_settings_are_named() {
        for (settings, want) in [
            ("name = 'a'", "`root` is missing"),
            ("root = '/abs'", "`root` must be relative"),
            ("root = 'c'\nexcute = 'x'", "unknown key `excute`"),
            ("root = 'c'\npreset = 'climate'", "unknown preset `climate`"),
            ("root = 'c'\nnative = ['[']", "unclosed character class"),
            ("root = 'c'\nnative = ['../x']", "`native` must stay inside"),
            ("root = 'c'\ncommitted = []", "`committed` is empty"),
            ("root = 'c'\nexecute = ' '", "`execute` is empty"),
            ("root = 'c'\nsignificant_figures = 0", "`significant_figures` must be"),
            ("root = 'c'\nmanifest_schema = 3", "`manifest_schema` must be"),
            ("root = 'c'\ntimeout = 0", "above zero"),
            ("root = 'c'\nenv = { 'A=B' = 'x' }", "`A=B` cannot be set"),
            ("root = 'c'\nplaceholders = { OUTPUT_DIR = '.' }", "is built in"),
            ("root = 'c'\n[suite.case.'../x']", "`..`"),
            ("root = 'c'\n[suite.case.'a[']", "unclosed character class"),
            ("root = 'c'\ncases = ['!a']", "`cases` selects nothing"),
            ("root = 'c'\n[suite.case.a]\nneeds = { r.in = 'b:r' }", "with quotes on both sides"),
            ("root = 'c'\n[suite.case.a]\nneeds = { '../r' = 'b:r' }", "`..`"),
            ("root = 'c'\n[suite.case.a]\nneeds = { r = 'b:../r' }", "`..`"),
            ("root = 'c'\ncases = '.'", "names no file"),
            ("root = 'c'\ncases = 3", "`cases` takes a glob"),
            ("root = 'c'\n[[suite.redact]]\nwith = 'x'", "either `key` or `pattern`"),
        ] {
            let error = suite(settings).unwrap_err().to_string();
            assert!(error.contains(want), "{settings}: {error}");
        }
    }
}
