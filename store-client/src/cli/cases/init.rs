use std::path::PathBuf;

use basemint_config::client::FILE_NAME;
use serde_json::json;

use crate::cli::Context;
use crate::error::{Error, Exit, Result};
use crate::project::Project;
use crate::setup::project::NewProject;
use crate::setup::workflows::{Request, Service, Step};
use crate::system::files::shown;

/// Start a project by writing a commented basemint.toml
///
/// It also writes .basemint.schema.json for editors, and adds lines to the .gitattributes of the root folder, so that
/// git keeps the baselines byte for byte. Where it sees input files that look like cases, it offers a glob for them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  basemint init --execute 'python sim.py \"$BASEMINT_OUTPUT_DIR\"'
  basemint init --cases 'test/*.inp' --inputs test --stdout run.log --execute 'solver \"$BASEMINT_INPUT\"'
  basemint init --ci github --store https://baselines.example.org --package \"git+$REPOSITORY\"")]
pub struct Args {
    /// Keep the baselines in this folder
    #[arg(long, value_name = "DIR", default_value = "tests/baselines")]
    root: String,
    /// Make a case of each file that matches, as in `test/*.inp`
    #[arg(long, value_name = "GLOB")]
    cases: Option<String>,
    /// Set the shell command that writes a case's outputs into $BASEMINT_OUTPUT_DIR
    #[arg(long, value_name = "COMMAND")]
    execute: Option<String>,
    /// Run the command in a copy of this folder, and take what it writes there as outputs
    #[arg(long, value_name = "DIR")]
    inputs: Option<String>,
    /// Compare what the command prints too, as an output of this name
    #[arg(long, value_name = "NAME")]
    stdout: Option<String>,
    /// Start from the settings of another harness
    ///
    /// The presets are asynch, bloc, casa, climate-ref and roboci.
    #[arg(long)]
    preset: Option<String>,
    /// Write the workflows for this CI service
    ///
    /// They gate pull requests, mint, and check nightly. In a project that exists already, only the workflows are
    /// written, and --store becomes its `url` if it has none.
    #[arg(long, value_name = "SERVICE")]
    ci: Option<Service>,
    /// Have the workflows install basemint from this wheel's URL, or git+URL
    #[arg(long, value_name = "URL", requires = "ci")]
    package: Option<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let file = context.globals.config.clone().unwrap_or_else(|| PathBuf::from(FILE_NAME));
        let settings = [&self.execute, &self.preset, &self.cases, &self.inputs, &self.stdout];
        let only_workflows = self.ci.is_some() && settings.iter().all(|flag| flag.is_none());
        let existing = match file.symlink_metadata() {
            Ok(_) if only_workflows => Project::find(Some(&file))?,
            Ok(_) => {
                return Err(Error::new(format!("{} already exists", shown(&file)))
                    .hint("edit it; `basemint list` shows its cases"));
            }
            Err(_) if only_workflows && context.globals.config.is_none() => context.project_if_any()?,
            Err(_) => None,
        };
        let request = self.ci.map(|service| Request {
            service,
            config: existing.as_ref().map_or(&file, |project| &project.file),
            project: existing.as_ref(),
            store: context.named_store(),
            package: self.package.as_deref(),
        });
        let mut plan = request.map(|request| request.plan()).transpose()?.unwrap_or_default();
        let (printer, mut written) = (&context.printer, Vec::new());
        if existing.is_none() {
            let new = NewProject {
                file: &file,
                store: context.named_store(),
                root: &self.root,
                cases: self.cases.as_deref(),
                execute: self.execute.as_deref(),
                inputs: self.inputs.as_deref(),
                stdout: self.stdout.as_deref(),
                preset: self.preset.as_deref(),
            };
            let steps;
            (written, steps) = new.start(printer)?;
            plan.steps.splice(..0, steps);
        }
        if let Some((project, url)) = existing.as_ref().zip(plan.store.as_deref()) {
            match project.name_store(url) {
                Ok(()) => written.push(shown(&project.file)),
                Err(error) => {
                    plan.steps.push(Step::plain(format!("set the store's `url` to {url} yourself: {error}")))
                }
            }
        }
        for (file, text) in &plan.files {
            file.replace(text.as_bytes())?;
            written.push(shown(file));
        }

        written.iter().for_each(|name| printer.line(&format!("wrote {name}")));
        plan.steps.iter().for_each(|step| step.print(printer));
        printer.document(&json!({"status": "ok", "written": written, "next": plan.steps}));
        Ok(Exit::Good)
    }
}
