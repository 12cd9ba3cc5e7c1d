use std::path::{Path, PathBuf};

use basemint_config::client::{EXAMPLE, FILE_NAME, ProjectConfig};
use basemint_proto::Digest;
use serde_json::json;

use crate::cli::Context;
use crate::cli::manual::Schema;
use crate::error::{Error, Exit, Result};
use crate::project::{Project, likely_decks};
use crate::setup::workflows::{Request, Service, Step};
use crate::store::Location;
use crate::system::files::{self, shown};
use crate::system::owned::{Owned, create_whole};

/// Manifests name files by digest and are read from history, so git must hold each as it is: with its own line
/// ends, and not as a pointer of Git LFS.
const ATTRIBUTES: [&str; 3] =
    ["**/regression/** -text -filter", "catalog.yaml -text -filter", "manifest.json -filter"];

/// Beside `basemint.toml`, since editors on a cluster could fetch it from nowhere.
const SCHEMA_FILE: &str = ".basemint.schema.json";

/// Start a project by writing a commented basemint.toml
///
/// It also writes .basemint.schema.json for editors, and adds lines to the .gitattributes of the root folder, so that
/// git keeps the baselines byte for byte. Where it sees input files that look like cases, it offers a glob for them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  basemint init --execute 'python sim.py \"$BASEMINT_OUTPUT_DIR\"'
  basemint init --cases 'test/*.inp' --execute 'solver \"$BASEMINT_INPUT\" -o \"$BASEMINT_OUTPUT_DIR\"'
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
        let only_workflows =
            self.ci.is_some() && [&self.execute, &self.preset, &self.cases].iter().all(|flag| flag.is_none());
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
        let mut written = Vec::new();
        if existing.is_none() {
            let folder = std::path::absolute(&file)?.with_file_name("");
            let likely = self.cases.is_none().then(|| likely_decks(&folder)).flatten();
            written = self.start(context, &file, likely.as_ref().map(|(glob, _)| glob.as_str()))?;
            let first = if self.execute.is_some() { "" } else { "set `execute` in basemint.toml, then " };
            plan.steps.insert(0, Step::plain(format!("{first}record a baseline with `basemint mint`")));
            plan.steps.splice(..0, likely.map(|(glob, number)| {
                Step::plain(format!(
                    "to make a case of each of the {number} files {glob}, uncomment `cases` in basemint.toml, and remove any [suite.case.default]"
                ))
            }));
        }
        if let Some((project, url)) = existing.as_ref().zip(plan.store.as_deref()) {
            match project.name_store(url) {
                Ok(()) => written.push(shown(&project.file)),
                Err(error) => plan.steps.push(Step::plain(format!("set the store's `url` to {url} yourself: {error}"))),
            }
        }
        for (file, text) in &plan.files {
            file.replace(text.as_bytes())?;
            written.push(shown(file));
        }

        let printer = &context.printer;
        written.iter().for_each(|name| printer.line(&format!("wrote {name}")));
        plan.steps.iter().for_each(|step| step.print(printer));
        printer.document(&json!({"status": "ok", "written": written, "next": plan.steps}));
        Ok(Exit::Good)
    }

    /// Writes a new project's files, and names them. `offered` is a glob for the `cases` that is commented out.
    fn start(&self, context: &Context, file: &Path, offered: Option<&str>) -> Result<Vec<String>> {
        // Its checks keep a password out of the project's files.
        context.named_store().map(|store| Location::parse(store, file)).transpose()?;
        let root = file.with_file_name(&self.root);
        let settings = [
            ("url", context.named_store()),
            ("root", Some(&*self.root)),
            ("cases", self.cases.as_deref().or(offered)),
            ("execute", self.execute.as_deref()),
            ("preset", self.preset.as_deref()),
        ];
        // Tombi takes the line only with a blank one after it.
        let mut text = format!("#:schema ./{SCHEMA_FILE}\n\n");
        text.extend(EXAMPLE.lines().map(|line| filled_in(line, &settings) + "\n"));
        if offered.is_some() {
            text = text.replace("\ncases = ", "\n# cases = ");
        }
        if self.cases.is_some() || files::list(&root)?.iter().any(|entry| entry.depth() > 1) {
            text = text.replace("\n[suite.case.default]", "\n# [suite.case.default]");
        }
        ProjectConfig::parse("the new basemint.toml", text.as_bytes(), &|_| Ok(None))?;

        let attributes = root.join(".gitattributes");
        let mut written = vec![shown(file)];
        if add_attributes(&attributes)? {
            written.push(shown(&attributes));
        }
        let schema = file.with_file_name(SCHEMA_FILE);
        if schema.symlink_metadata().is_err() {
            create_whole(&schema, Schema::text().as_bytes())?;
            written.push(shown(&schema));
        } else if !fs_err::read(&schema).is_ok_and(|found| found == Schema::text().as_bytes()) {
            let name = shown(&schema);
            context
                .printer
                .warn(&format!("kept {name}, which is not the schema that `basemint schema` prints"));
        }
        create_whole(file, text.as_bytes())?;
        Ok(written)
    }
}

/// Adds those of [`ATTRIBUTES`] that the file lacks, last so that they win. Whether there were any.
fn add_attributes(path: &Path) -> Result<bool> {
    let present = files::if_exists(fs_err::read(path))?.unwrap_or_default();
    let text = String::from_utf8_lossy(&present);
    let lacking = ATTRIBUTES.iter().filter(|line| !text.lines().any(|known| known == **line));
    let lacking = String::from_iter(lacking.flat_map(|line| [line, "\n"]));
    if lacking.is_empty() {
        return Ok(false);
    }
    let gap = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    // The new file holds every byte of the old.
    let file = Owned::by_digest(path.to_owned(), &[Digest::of(&present)])?.ok_or_else(|| {
        Error::new(format!("{} is not a plain file", shown(path)))
            .hint("git follows no link there: replace it")
    })?;
    file.replace(&[&present, gap.as_bytes(), lacking.as_bytes()].concat())?;
    Ok(true)
}

/// A line of the example, with the user's value if it is the line of one of `settings`.
fn filled_in(line: &str, settings: &[(&str, Option<&str>)]) -> String {
    let key = line.trim_start_matches("# ").split(" = ").next();
    match settings.iter().find(|(name, _)| Some(*name) == key) {
        Some((name, Some(value))) => format!("{name} = {}", toml::Value::from(*value)),
        _ => line.to_owned(),
    }
}
