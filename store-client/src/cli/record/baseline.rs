use std::path::{Path, PathBuf};

use serde::Serialize;

use super::mint::Permission;
use crate::baseline::{Named, mint_unless_frozen};
use crate::cli::Context;
use crate::cli::options::recording::Forcing;
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::{Selection, variant_name};
use crate::cli::totals::conclude;
use crate::error::{Exit, Result};
use crate::project::{Case, Manifest, Naming, Project};
use crate::terminal::bytes;
use crate::verdict::CaseReport;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Store a folder of results as the named baseline CASE@NAME
    ///
    /// A named baseline is a record of the past, for `check --baseline NAME`. Verbs that execute pass over it, and a
    /// change of the catalog does not make it stale.
    #[command(
        after_help = "Example:\n  basemint baseline create smoke --from runs/latest\n  basemint check --baseline smoke"
    )]
    Create {
        /// What to call it
        #[arg(value_parser = variant_name)]
        name: String,
        /// Take this folder or slot
        #[arg(long, value_name = "DIR")]
        from: PathBuf,
        #[command(flatten)]
        options: Options,
    },
    /// Do the same as `create`, with the folder first
    #[command(after_help = "Example:\n  basemint baseline promote runs/latest smoke --overwrite")]
    Promote {
        /// Any folder of results, or a slot
        #[arg(value_name = "DIR")]
        from: PathBuf,
        /// What to call it
        #[arg(value_parser = variant_name)]
        name: String,
        #[command(flatten)]
        options: Options,
    },
    /// Show the named baselines
    #[command(after_help = "Example:\n  basemint baseline list")]
    List(Selection),
}

#[derive(clap::Args)]
pub struct Options {
    /// Say which case it belongs to
    ///
    /// The default is the slot's case, or the only one.
    #[arg(long)]
    case: Option<String>,
    /// Describe it, for `baseline list`
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Replace a baseline of the same name
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    forcing: Forcing,
    #[command(flatten)]
    permission: Permission,
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        match self {
            Self::Create { name, from, options } | Self::Promote { name, from, options } => {
                options.create(context, &project, &name, &from)
            }
            Self::List(selection) => list(context, &selection.of(&project)?),
        }
    }
}

impl Options {
    fn create(self, context: &Context, project: &Project, name: &str, from: &Path) -> Result<Exit> {
        let named = Named {
            name,
            from,
            case: self.case,
            description: self.description,
            overwrite: self.overwrite,
            force: self.forcing.force,
        };
        let (case, options) = named.plan(project)?;
        let cases = [case];
        self.permission.minting(context, project, &cases, None, false, |tools, references| {
            let report = mint_unless_frozen(tools, &cases[0], &options, references)
                .unwrap_or_else(|error| CaseReport::of_error(&cases[0].id, error));
            report.print(tools.printer, Reporting::TOP);
            conclude(tools, &[report], &[], &Reporting::PLAIN)
        })
    }
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    case: &'a str,
    native_files: usize,
    native_bytes: u64,
    #[serde(flatten)]
    naming: Naming,
}

fn list(context: &Context, cases: &[Case]) -> Result<Exit> {
    let mut rows = Vec::new();
    for (case, name) in cases.iter().filter_map(|case| Some((case, case.variant.as_deref()?))) {
        if let Some(Manifest { naming: Some(naming), native, .. }) = Manifest::load(case)? {
            let native_bytes = native.values().map(|blob| blob.size).fold(0, u64::saturating_add);
            rows.push(Row { name, case: &case.stem, native_files: native.len(), native_bytes, naming });
        }
    }
    let cells = |row: &Row| {
        let Naming { created, source, description } = row.naming.clone();
        let texts = [
            Some(row.name.into()),
            Some(row.case.into()),
            Some(bytes(row.native_bytes)),
            created,
            source,
            description,
        ];
        Vec::from(texts.map(Option::unwrap_or_default))
    };
    let header = ["NAME", "CASE", "SIZE", "CREATED", "FROM", "DESCRIPTION"].map(str::to_owned).to_vec();
    context.printer.table([header].into_iter().chain(rows.iter().map(cells)));
    context.printer.document(&rows);
    Ok(Exit::Good)
}
