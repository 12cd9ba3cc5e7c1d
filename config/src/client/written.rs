//! The `[[suite]]` and `[suite.case.NAME]` tables, as they are written.

use std::collections::BTreeMap;
use std::time::Duration;

use basemint_compare::Ensemble;
use schemars::JsonSchema;
use serde::Deserialize;

use super::schema::EnsembleKeys;
use super::{
    CaseTables, CostLimits, DeckGlobs, Matrix, Needs, Patterns, Placeholder, Preset, Redaction, RelPath,
    Rename, Resources, Scheduler, Xfail,
};

pub(super) const SIGNIFICANT_FIGURES: u8 = 7;
pub(super) const MANIFEST_SCHEMA: u8 = 1;

/// The settings of one case, or of all that a pattern matches.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CaseSettings {
    /// Words by which `-m` chooses cases, beside the suite's.
    pub tags: Vec<String>,
    /// The command that writes the outputs, in place of the suite's.
    pub execute: Option<String>,
    /// Variables for both commands, beside the suite's.
    pub env: BTreeMap<String, String>,
    /// How long each command may run, in place of the suite's limit.
    pub timeout: Option<Timeout>,
    /// The folder in a copy of which `execute` runs, in place of the suite's.
    pub inputs: Option<String>,
    /// The outputs that go to the store, in place of the suite's list.
    pub native: Option<Patterns>,
    /// The variables whose combinations are the variants, in place of the suite's.
    pub matrix: Option<Matrix>,
    /// Builds the baseline from many runs, in place of the suite's setting.
    #[schemars(with = "Option<EnsembleKeys>")]
    pub ensemble: Option<Ensemble>,
    /// Copies other cases' outputs, by `"NAME" = "CASE:OUTPUT"`, to where `execute` writes. Those cases run first.
    ///
    /// `CASE` is a case of this suite, another suite's whole id, or `@VARIANT`. `OUTPUT` is a file or a folder. The
    /// copy is compared and stored only if the command writes to it. If the other case crashes or lacks the output,
    /// this one fails without running. An ensemble gives the output of its first member.
    pub needs: Option<Needs>,
    /// The case, or `@VARIANT`, whose run takes the place of this one's baseline.
    ///
    /// Nothing is recorded for this case, and it must have no manifest. Neither case can be an ensemble. The other
    /// case's run is judged by this case's rules, `native` and `xfail`. `replay` skips such a case.
    pub same_as: Option<String>,
    /// Where `execute` runs, in place of the suite's choice.
    pub scheduler: Option<Scheduler>,
    /// What the job asks of the scheduler. These keys replace the suite's, and `flags` follow the suite's.
    pub resources: Resources,
    /// Says why the case is known to differ, so that it exits 0. A crash or lost output still fails.
    ///
    /// So do a timeout, a new NaN or infinity, a broken bound, and an unreadable file. A pass gets a warning. As a
    /// table, it excuses only some files or keys.
    pub xfail: Option<Xfail>,
    /// No verb rewrites the minted baseline, and the gate fails any change to it.
    pub frozen: Option<bool>,
}

/// Which side is rounded when a new value meets a committed one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Rounding {
    #[default]
    Baseline,
    Both,
}

/// Seconds as a number, or text such as `90s`, `10m` or `2h`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Timeout(pub Duration);

impl TryFrom<toml::Value> for Timeout {
    type Error = &'static str;

    fn try_from(written: toml::Value) -> Result<Self, Self::Error> {
        let seconds = match written {
            toml::Value::Integer(seconds) => Some(seconds as f64),
            toml::Value::Float(seconds) => Some(seconds),
            toml::Value::String(text) => {
                text.parse().ok().map(|span: jiff::SignedDuration| span.as_secs_f64())
            }
            _ => None,
        };
        let duration = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        duration
            .filter(|duration| !duration.is_zero())
            .map(Self)
            .ok_or("`timeout` must be a time above zero: seconds, or text such as \"10m\" or \"2h\"")
    }
}

/// A group of cases that share their commands and settings.
///
/// A case is a match of `cases`, a `[suite.case.NAME]` table, or a folder below `root` with a `manifest.json` or a
/// `catalog.yaml`. Its id is its path below `root`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(extend("required" = ["root"]))]
pub(super) struct WrittenSuite {
    /// The folder that holds the cases' baselines.
    pub root: Option<String>,
    /// A prefix for the cases' ids.
    pub name: Option<RelPath>,
    /// Makes a case of each file or folder that these globs match. A leading `!` takes matches out.
    ///
    /// Such a deck may lie outside the repository. Its case is named by what tells it from the other matches:
    /// `test/*.inp` makes `beam` of `test/beam.inp`, `test/*/run.cfg` makes `cavity` of `test/cavity/run.cfg`, and
    /// `in.*` makes `melt` of `in.melt`.
    ///
    /// Hidden files, names that end in `~`, and basemint's own files never match. Two matches with one name are an
    /// error, as is a name with an `@`. So is a glob that matches nothing in a suite without baselines.
    pub cases: Option<DeckGlobs>,
    /// Settings and rules that stand in for another harness. Your own outrank them.
    ///
    /// Its rules come after yours. But an `atol` that it gives one key is in that key's units, so only a rule with
    /// a `key` outranks it.
    pub preset: Option<Preset>,
    /// The command that writes a case's outputs into `$BASEMINT_OUTPUT_DIR`.
    ///
    /// It runs through bash with `set -eo pipefail`, and fails if any of its steps does, a background job too.
    /// Write `STEP || true` where a failure is expected. A process that still runs five seconds after the command
    /// is ended, and fails the case.
    ///
    /// It gets `BASEMINT_CASE`, `BASEMINT_CASE_DIR`, `BASEMINT_OUTPUT_DIR`, `BASEMINT_PROJECT_DIR` and
    /// `BASEMINT_TASKS`, with `cases` also `BASEMINT_INPUT`, and in an ensemble `BASEMINT_MEMBER`.
    pub execute: Option<String>,
    /// Keeps what `execute` prints as an output of this name.
    ///
    /// `native` or `committed` must match it.
    pub stdout: Option<RelPath>,
    /// A command that derives more outputs. It reads and writes only `$BASEMINT_OUTPUT_DIR`.
    ///
    /// `basemint replay` runs it on the stored native files, without `execute`.
    pub extract: Option<String>,
    /// Variables for both commands.
    ///
    /// They get a CI system's credential only if it is named here, as in `GITHUB_TOKEN = "$GITHUB_TOKEN"`.
    #[schemars(extend("examples" = [{"OMP_NUM_THREADS": "1"}]))]
    pub env: BTreeMap<String, String>,
    /// How long each command may run. A number is seconds.
    ///
    /// There is no limit by default. Time in a queue does not count.
    #[schemars(extend("examples" = ["10m"]))]
    pub timeout: Option<Timeout>,
    /// `execute` runs in a temporary copy of this folder. What it adds or changes there is output.
    ///
    /// It may be `"$BASEMINT_CASE_DIR"`, or `"$BASEMINT_INPUT"` for a copy of the case's own deck. The copy lacks
    /// the other cases' decks. `--keep` leaves it in place.
    pub inputs: Option<String>,
    /// Words by which `-m` chooses cases. Those tagged `slow` execute only on request, and in the gate.
    pub tags: Vec<String>,
    /// Each folder above a case is a tag too.
    pub folder_tags: Option<bool>,
    /// No verb rewrites a minted baseline, and the gate fails any change to it.
    pub frozen: Option<bool>,
    /// Makes a variant, such as `CASE@np4`, of each combination of values, and sets those variables.
    ///
    /// Each variant has its own baseline. There may be 1,000.
    #[schemars(extend("examples" = [{"NP": [1, 4]}]))]
    pub matrix: Option<Matrix>,
    /// Builds each baseline from many runs, for chaotic codes.
    ///
    /// `mint` runs the members with `BASEMINT_MEMBER` set to 1, 2 and so on, and resumes if it was cut off. It needs
    /// room for all the runs until it ends. The store gets the first member's files and every member's figures.
    /// `replay` and `calibrate` take the first member alone, and `--committed-only` and `--compare-to` do not apply.
    ///
    /// `mint` refuses an ensemble in which no number varies, or whose members differ in words or file names. Without
    /// `--force`, it also refuses one that fails its own members too often, that changed partway through, or that has
    /// a far outlier. `mint --from-slot latest` then takes the same runs under new rules.
    ///
    /// A rule with a `key` and an `rtol` or `atol` takes a quantity out of the tests, if all members lie within it.
    #[schemars(with = "Option<EnsembleKeys>")]
    pub ensemble: Option<Ensemble>,
    /// Prints what runs here, such as `gcc-13.2`, so that each platform gets its own baseline.
    ///
    /// `mint` records `CASE@gcc-13.2`. `check` takes the closest baseline that is not newer: the words must be equal,
    /// and no version higher. If none fits, it takes the plain `CASE`, if that has a baseline. `--variant` answers in
    /// the command's place.
    pub variant_command: Option<String>,
    /// Fails a run that is slower or larger than what `--record-cost` recorded.
    ///
    /// Records are kept in the case's `cost.json`, under the runner's label. Where the runner has none, the case
    /// gets a warning.
    pub cost: CostLimits,
    /// Where `execute` runs. The default is `local`, or `commands` if `submit` is set.
    pub scheduler: Option<Scheduler>,
    /// What each job asks of the scheduler.
    pub resources: Resources,
    /// Queues `$BASEMINT_SCRIPT` where there is no Slurm, and prints the job's id as its last line.
    ///
    /// It also gets `BASEMINT_JOB_NAME`, `BASEMINT_JOB_LOG`, `BASEMINT_TASKS`, `BASEMINT_TIME` as `HH:MM:SS`,
    /// `BASEMINT_PARTITION`, and the `flags` of `resources` as `"$@"`. It needs `cancel` too.
    pub submit: Option<String>,
    /// Ends the job `$BASEMINT_JOB_ID`.
    pub cancel: Option<String>,
    /// Prints a line for each job that waits or runs, with its id first.
    ///
    /// Without it, a job that dies is noticed after a silence of twice `--file-delay`, and one that is deleted
    /// before it starts is not noticed.
    pub list_jobs: Option<String>,
    /// A YAML file of more rules, which come after those of this file.
    ///
    /// It has `defaults` with `rtol` and `atol`; a list of `overrides` with `model`, `scenario`, `key`, `rtol` and
    /// `atol`; and a list of `node_rules` with `model`, `scenario`, `aliases` and `ignored`. `model` and `scenario`
    /// match the case `MODEL/SCENARIO`. The first override that matches wins.
    ///
    /// Under the `bloc` preset it may also set `composition_floor`, `timing_max_ratio`, `timing_floor_s` and
    /// `memory_max_ratio`.
    pub tolerances: Option<String>,
    /// The outputs that go to the store. Those that match neither this nor `committed` are not compared.
    ///
    /// `*` stays within a folder and `**` crosses folders. A folder covers all below it, and a leading `!` takes
    /// matches out.
    #[schemars(extend("default" = ["**/*"]))]
    pub native: Option<Patterns>,
    /// The outputs that go to git. Unset, git gets a summary of the native files.
    ///
    /// Each pattern must match an output.
    pub committed: Option<Patterns>,
    /// A change to these files makes the gate replay.
    pub extraction_paths: Option<Patterns>,
    /// A change to these files makes the gate execute. Unset, any other tracked file counts. With `[]`, the gate only
    /// replays.
    ///
    /// A case's own folder, deck and `inputs` count too. The same files make a slot stale. So does a rebuilt program
    /// that `execute` names. Any other file that git ignores counts only where it is named in full.
    ///
    /// If a program opens another case's deck by a name that it computes, list that deck here.
    pub execution_paths: Option<Patterns>,
    /// Floats in committed JSON are rounded to this many figures.
    #[schemars(range(min = 1, max = 17), extend("default" = SIGNIFICANT_FIGURES))]
    pub significant_figures: Option<u8>,
    /// With `both`, a new value is rounded too before it is compared.
    #[schemars(extend("default" = "baseline"))]
    pub rounding: Option<Rounding>,
    /// The layout of new manifests. 2 adds Climate REF's `diagnostic_version`.
    #[schemars(range(min = 1, max = 2), extend("default" = MANIFEST_SCHEMA))]
    pub manifest_schema: Option<u8>,
    /// Paths, or `$VARIABLE`s that hold one, which become `<NAME>` in text outputs. The output, suite, project and
    /// repository folders always do.
    ///
    /// Those four are `<OUTPUT_DIR>`, `<TEST_DATA_DIR>`, `<PROJECT_DIR>` and `<REPOSITORY_DIR>`. The longest path
    /// wins, only whole names match, and a replay puts its own paths back.
    #[schemars(extend("examples" = [{"MESHES": "../meshes"}]))]
    pub placeholders: BTreeMap<String, Placeholder>,
    /// The outputs in which placeholders apply.
    ///
    /// A file with a NUL byte is never rewritten.
    #[schemars(extend("default" = ["**/*"]))]
    pub text_files: Option<Patterns>,
    /// Rewrites text outputs before git or the store sees them. Each entry has a `key` or a `pattern`.
    ///
    /// It applies to both sides of a comparison, so a baseline that is older than the entry still matches. It reaches
    /// the text members of zip and tar archives too, but never a binary format such as NetCDF.
    pub redact: Vec<Redaction>,
    /// Rewrites each part of an output's path, and mentions of that path in text outputs.
    ///
    /// Two outputs that end up with one name are an error. A bare word such as `step400` is no mention of a path.
    pub rename: Vec<Rename>,
    /// Each table declares a case, or tunes one that exists. A name with a wildcard tunes all cases that it
    /// matches.
    ///
    /// `tags` add up, and `env` is merged. For any other key, a variant's table outranks its case's, a name
    /// outranks a pattern, and an earlier pattern outranks a later one. A pattern that matches no case is an error.
    pub case: CaseTables,
}
