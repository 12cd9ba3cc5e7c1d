use std::path::{Path, PathBuf};

use serde::Serialize;

use super::mint::Permission;
use crate::baseline::{MintOptions, Origin, mint, unless_frozen};
use crate::cli::Context;
use crate::cli::options::recording::Forcing;
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::{Selection, variant_name};
use crate::cli::totals::conclude;
use crate::error::{Error, Exit, Result};
use crate::project::{Case, Manifest, Naming, OUTPUT, Project, select};
use crate::run::{Label, LockedCase};
use crate::system::files::shown;
use crate::terminal::bytes;
use crate::verdict::CaseReport;

#[derive(clap::Subcommand)]
pub enum Verb {
    /// Store a folder of results as the baseline CASE@NAME
    #[command(
        after_help = "Example:\n  basemint baseline create smoke --from runs/latest\n  basemint check --baseline smoke"
    )]
    Create {
        #[arg(value_parser = variant_name)]
        name: String,
        /// The results: any folder, or a slot
        #[arg(long, value_name = "DIR")]
        from: PathBuf,
        #[command(flatten)]
        options: Options,
    },
    /// The same as `create`, with the folder first
    #[command(after_help = "Example:\n  basemint baseline promote runs/latest smoke --overwrite")]
    Promote {
        #[arg(value_name = "DIR")]
        from: PathBuf,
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
    /// The case that it belongs to [default: the slot's, or the only one]
    #[arg(long)]
    case: Option<String>,
    /// What it is, for `baseline list`
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Replace a baseline of this name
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
        let from = fs_err::canonicalize(from)?;
        let case = Case { named: true, ..self.owner(project, &from)?.with_variant(name)? };
        if from.starts_with(&case.dir) || case.dir.starts_with(&from) {
            return Err(Error::new(format!("{} cannot be made from its own directory", case.id))
                .hint("name the folder of another run"));
        }
        let earlier = Manifest::load(&case)?;
        if case.variant.is_none() || earlier.as_ref().is_some_and(|manifest| manifest.naming.is_none()) {
            return Err(Error::new(format!("{} is a variant of its case, not a named baseline", case.id))
                .hint("choose another name"));
        }
        if earlier.is_some() && !self.overwrite {
            return Err(Error::new(format!("the baseline {} already exists", case.id))
                .hint("replace it with --overwrite"));
        }
        let source = pathdiff::diff_paths(&from, &project.dir).filter(|path| !path.starts_with(".."));
        let naming = Naming {
            description: self.description.or(earlier.and_then(|manifest| manifest.naming?.description)),
            source: source.or(from.file_name().map(PathBuf::from)).map(|path| path.display().to_string()),
            created: Some(format!("{:.0}", jiff::Timestamp::now())),
        };
        let origin = Origin::Folders(vec![from.to_string_lossy().into_owned()]);
        let options = MintOptions {
            origin,
            label: Label::own(Label::FROM_DIR),
            bump_version: true,
            dry_run: false,
            exact: true,
            force: self.forcing.force,
            naming: Some(naming),
        };
        let cases = [case];
        self.permission.minting(context, project, &cases, None, false, |tools, references| {
            let mint = || {
                let held = LockedCase::open(tools, &cases[0], "mint")?;
                unless_frozen(&held)?.map_or_else(|| mint(&held, &options, references), Ok)
            };
            let report = mint().unwrap_or_else(|error| CaseReport::of_error(&cases[0].id, error));
            report.print(tools.printer, Reporting::TOP);
            conclude(tools, &[report], &[], &Reporting::PLAIN)
        })
    }

    fn owner<'a>(&self, project: &'a Project, from: &Path) -> Result<Case<'a>> {
        let mut cases = select(project.cases()?, self.case.as_slice())?;
        if let (None, Some(case)) =
            (&self.case, cases.iter().find(|case| from.starts_with(case.dir.join(OUTPUT))))
        {
            return Ok(case.clone());
        }
        cases.sort_by(|one, other| one.stem.cmp(&other.stem));
        cases.dedup_by(|one, other| one.stem == other.stem);
        let [case] = <[Case; 1]>::try_from(cases).map_err(|cases| {
            Error::new(format!("{} could belong to any of {} cases", shown(from), cases.len()))
                .hint("name one with --case")
        })?;
        Ok(case)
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
