use basemint_compare::Change;
use rayon::prelude::*;
use serde::Serialize;

use crate::cli::Context;
use crate::cli::options::selection::{Selection, ThisMachine};
use crate::error::{Error, Exit, Result};
use crate::project::{Case, Manifest, state_of};
use crate::run::{Fit, LastCheck, Standing};
use crate::store::Cache;
use crate::system::files::shown;
use crate::terminal::bytes;

/// Show each case, the state of its baseline, and its last verdict
#[derive(clap::Args)]
#[command(after_help = "\
States:
  new        It has no baseline.
  committed  It has committed files, but no native files in the store.
  proposed   It is accepted, and awaits its mint.
  minted     Its baseline is whole.
  stale      Its catalog has changed.
  edited     Its committed files differ from the manifest.
  invalid    It has an error, which is printed too.
  same_as    It is compared with another case.
  orphaned   Its deck has gone.

Example:
  basemint list 'ocean/*'")]
pub struct Args {
    #[command(flatten)]
    cases: Selection,
    /// Show only this platform's variants
    ///
    /// These are the baselines that `check` would use on this machine.
    #[arg(long)]
    here: bool,
    #[command(flatten)]
    machine: ThisMachine,
}

#[derive(Default, Serialize)]
struct Row<'a> {
    case: &'a str,
    /// Its folder, from the working directory.
    path: String,
    state: &'static str,
    test_case_version: Option<u64>,
    committed_files: usize,
    native_files: usize,
    native_bytes: u64,
    cached_files: usize,
    tags: &'a [String],
    xfail: Option<&'a str>,
    frozen: bool,
    /// The file or folder that `cases` made it of.
    input: Option<String>,
    /// The cases whose runs it takes, for `needs` or `same_as`.
    needs: std::collections::BTreeSet<&'a str>,
    same_as: Option<&'a str>,
    /// Of its last check.
    last_verdict: Option<Standing>,
    last_change: Option<Change>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, cache) = (context.project()?, Cache::open()?);
        let cases = if self.here || self.machine.variant.is_some() {
            self.machine.cases(&self.cases, &project, Fit::Closest)?
        } else {
            self.cases.of(&project)?
        };
        let (rows, errors): (Vec<_>, Vec<Option<Error>>) = cases
            .par_iter()
            .map(|case| {
                let last = LastCheck::of(case);
                let mut row = Row {
                    last_verdict: last.as_ref().map(|last| last.verdict),
                    last_change: last.map(|last| last.change),
                    case: &case.id,
                    path: shown(&case.dir),
                    tags: &case.tags,
                    xfail: case.xfail.map(|xfail| xfail.reason.as_str()),
                    frozen: case.frozen,
                    input: case.deck.as_deref().map(shown),
                    needs: case.needed().map(|needed| needed.id.as_str()).collect(),
                    same_as: case.ties.same_as.as_ref().map(|twin| twin.id.as_str()),
                    ..Row::default()
                };
                let state = inspect(case, &cache, &mut row);
                (Row { state: state.as_ref().unwrap_or(&"invalid"), ..row }, state.err())
            })
            .unzip();
        let header =
            ["CASE", "STATE", "VERSION", "COMMITTED", "NATIVE", "CACHED", "SIZE", "LAST CHECK", "TAGS"]
                .map(str::to_owned);
        context.printer.table([header.to_vec()].into_iter().chain(rows.iter().map(cells)));
        context.printer.document(&rows);
        errors.iter().flatten().for_each(|error| context.printer.error(error));
        Ok(if errors.iter().any(Option::is_some) { Exit::Unable } else { Exit::Good })
    }
}

fn inspect(case: &Case, cache: &Cache, row: &mut Row) -> Result<&'static str> {
    let manifest = Manifest::load(case)?;
    let Some(manifest) = manifest else { return state_of(case, None) };
    row.test_case_version = Some(manifest.version);
    (row.committed_files, row.native_files) = (manifest.committed.len(), manifest.native.len());
    row.native_bytes = manifest.native.values().map(|blob| blob.size).fold(0, u64::saturating_add);
    row.cached_files = manifest.native.values().filter(|blob| cache.path_of(&blob.digest).exists()).count();
    state_of(case, Some(&manifest))
}

fn cells(row: &Row) -> Vec<String> {
    let marks = [(row.xfail.is_some(), "(xfail)"), (row.frozen, "(frozen)")]
        .into_iter()
        .filter_map(|(set, mark)| set.then_some(mark));
    vec![
        row.case.to_owned(),
        row.state.to_owned(),
        row.test_case_version.map_or("-".into(), |version| version.to_string()),
        row.committed_files.to_string(),
        row.native_files.to_string(),
        row.cached_files.to_string(),
        bytes(row.native_bytes),
        match (row.last_verdict, row.last_change) {
            (Some(Standing::Failed), Some(change)) if change != Change::NotCompared => {
                format!("failed ({change})")
            }
            (Some(verdict), _) => format!("{verdict:?}").to_lowercase(),
            (None, _) => "-".into(),
        },
        Vec::from_iter(row.tags.iter().map(String::as_str).chain(marks)).join(" "),
    ]
}
