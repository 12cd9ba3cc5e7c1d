//! `input add`, `fetch`, `list` and `remove`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use basemint_config::client::RelPath;
use basemint_proto::Digest;
use serde_json::json;

use crate::baseline::{Address, add_inputs, remove_inputs};
use crate::cli::Context;
use crate::cli::options::selection::Selection;
use crate::error::{Error, Exit, Result};
use crate::project::{Case, Project, StoredInput, StoredInputs, stored_inputs_of};
use crate::run::place;
use crate::store::{Blobs, NamedBy};
use crate::system::files::shown;
use crate::terminal::{Printer, bytes, count};

#[derive(clap::Subcommand)]
pub enum Verb {
    Add(Add),
    /// Put the stored inputs in place, without executing
    ///
    /// Every verb that executes a case does this first. A file that is already there is replaced only if git's
    /// history shows it to be another recorded version.
    #[command(after_help = "Example:\n  basemint input fetch 'wing*'")]
    Fetch(Selection),
    /// Show the stored inputs
    #[command(after_help = "Example:\n  basemint input list")]
    List(Selection),
    /// Stop tracking inputs. They stay on disk and in the store
    #[command(after_help = "Example:\n  basemint input remove meshes/wing.msh")]
    Remove {
        /// The input files
        #[arg(required = true, value_name = "FILE")]
        paths: Vec<PathBuf>,
    },
}

/// Keep input files in the store, in place of git
///
/// Each file is added to .gitignore and recorded in basemint-inputs.toml, which you commit. Add it again after you
/// have changed it. This takes a credential, and anyone who can read the store can then read the file.
///
/// An input must lie below the project's folder, behind no link. It cannot be a deck that `cases` matches, so keep
/// the deck in git and store what it includes.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  basemint input add meshes/wing.msh --case 'wing*'
  basemint input add forcing.nc --url https://data.example.org/forcing.nc")]
pub struct Add {
    /// The input files
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Fetch the file from this address, and store nothing
    ///
    /// The address may be https://, http:// or file://. It is sent no credential.
    #[arg(long)]
    url: Option<String>,
    /// Expect the file at --url to have this digest
    ///
    /// The default is the digest that the file has now.
    #[arg(long, requires = "url", value_name = "DIGEST", value_parser = |typed: &str| typed.to_ascii_lowercase().parse::<Digest>())]
    sha256: Option<Digest>,
    /// Name the cases that read the files
    ///
    /// The default is the cases in whose folder, deck or `inputs` it lies, or else all. A case that names the file,
    /// in a command or through includes, always gets it.
    #[arg(long = "case", value_name = "CASE")]
    cases: Vec<String>,
}

/// Each input of `cases`, with the ids of those that read it.
fn inputs_of<'c>(cases: &'c [Case]) -> BTreeMap<&'c RelPath, (&'c StoredInput, Vec<&'c str>)> {
    let mut inputs = BTreeMap::<_, (_, Vec<_>)>::new();
    for case in cases {
        for (name, input) in &case.stored {
            inputs.entry(*name).or_insert((*input, Vec::new())).1.push(case.id.as_str());
        }
    }
    inputs
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        match self {
            Self::Add(add) => add.run(context, &project)?,
            Self::List(cases) => list(printer, &project, &cases.of(&project)?, |_| true),
            Self::Fetch(cases) => {
                let (blobs, cases) = (context.blobs(&project)?, cases.of(&project)?);
                let inputs = stored_inputs_of(&cases);
                let placed = inputs.iter().map(|(name, input)| place(&project, name, input, &blobs));
                let written = placed
                    .collect::<Result<Vec<_>>>()?
                    .into_iter()
                    .filter(|was_written| *was_written)
                    .count();
                printer
                    .line(&format!("wrote {written} of {}; all are verified", count(inputs.len(), "input")));
                printer.document(&json!({"status": "ok", "inputs": inputs.len(), "written": written}));
            }
            Self::Remove { paths } => {
                remove_inputs(&project, &paths)?;
                printer.line(&format!(
                    "took {} off the record; .gitignore is as it was",
                    count(paths.len(), "input")
                ));
                printer.document(&json!({"status": "ok"}));
            }
        }
        Ok(Exit::Good)
    }
}

impl Add {
    fn run(&self, context: &Context, project: &Project) -> Result<()> {
        if self.url.is_some() && self.paths.len() > 1 {
            return Err(Error::new("--url is the address of one file").hint("add them one by one"));
        }
        let (printer, choice) =
            (&context.printer, context.choose(Some(project), basemint_proto::Verb::Mint)?);
        if self.url.is_none() && choice.named_by == NamedBy::Default {
            printer.warn("nobody else can fetch from your own store; to share inputs, set `url` under [store] in basemint.toml");
        }
        let blobs = Blobs::new(printer, Ok(choice))?;
        let address = self.url.as_deref().map(|url| Address { url, sha256: self.sha256 });
        let added = add_inputs(project, &blobs, &self.paths, address, &self.cases)?;

        let project = context.project()?;
        added.iter().try_for_each(|name| place(&project, name, &project.stored.0[name], &blobs).map(drop))?;
        list(printer, &project, &project.cases()?, |name| added.contains(name));
        printer.line(&format!(
            "commit {}, and .gitignore if it has changed",
            shown(&StoredInputs::path(&project.dir))
        ));
        Ok(())
    }
}

fn list(printer: &Printer, project: &Project, cases: &[Case], is_asked: impl Fn(&RelPath) -> bool) {
    let mut inputs = inputs_of(cases);
    inputs.retain(|name, _| is_asked(name));
    let rows = inputs.iter().map(|(name, (input, readers))| {
        let readers = if readers.len() <= 3 { readers.join(", ") } else { count(readers.len(), "case") };
        let (size, source) =
            (input.size.map_or("-".into(), bytes), input.url.as_deref().unwrap_or("the store"));
        vec![
            shown(&project.dir.join(name)),
            size,
            format!("{:.12}", input.sha256.to_string()),
            readers,
            source.into(),
        ]
    });
    printer.table(
        [["INPUT", "SIZE", "SHA256", "READ BY", "FROM"].map(String::from).into()].into_iter().chain(rows),
    );
    let entries = inputs.iter().map(|(name, (input, readers))| {
        json!({"path": name, "sha256": input.sha256, "size": input.size, "url": input.url, "cases": readers})
    });
    printer.document(&json!({"status": "ok", "inputs": Vec::from_iter(entries)}));
}
