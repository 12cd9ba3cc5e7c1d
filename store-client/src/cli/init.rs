use std::path::{Path, PathBuf};

use basemint_config::client::{EXAMPLE, FILE_NAME, ProjectConfig};
use serde_json::json;

use super::Context;
use super::workflows::Service;
use crate::error::{Error, Exit, Result};
use crate::files::{self, shown};
use crate::owned::create_whole;
use crate::store::Location;

/// Manifests name these files by digest, so git must not convert their line ends.
const ATTRIBUTES: &str = "**/regression/** -text\ncatalog.yaml -text\n";

/// Start a project: write a commented basemint.toml
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint init --execute 'python sim.py \"$BASEMINT_OUTPUT_DIR\"'")]
pub struct Args {
    /// The folder that holds the cases
    #[arg(long, value_name = "DIR", default_value = "tests/baselines")]
    root: String,
    /// The shell command that writes a case's outputs into $BASEMINT_OUTPUT_DIR
    #[arg(long, value_name = "COMMAND")]
    execute: Option<String>,
    /// Start from a preset's settings
    #[arg(long)]
    preset: Option<String>,
    /// Also write the workflows that gate, mint and replay. In an existing project, write only those
    #[arg(long, value_name = "SERVICE")]
    ci: Option<Service>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let file = context.globals.config.clone().unwrap_or_else(|| PathBuf::from(FILE_NAME));
        let only_workflows = self.ci.is_some() && self.execute.is_none() && self.preset.is_none();
        let existing = match file.symlink_metadata() {
            Ok(_) if only_workflows => Some(file.clone()),
            Ok(_) => {
                return Err(Error::new(format!("{} already exists", shown(&file)))
                    .hint("edit it; `basemint list` shows its cases"));
            }
            Err(_) if only_workflows && context.globals.config.is_none() => {
                context.project_if_any()?.map(|project| project.dir.join(FILE_NAME))
            }
            Err(_) => None,
        };
        let workflows =
            self.ci.map(|service| service.files(existing.as_ref().unwrap_or(&file))).transpose()?;
        let mut written = if existing.is_none() { self.start(context, &file)? } else { Vec::new() };
        for (path, text) in workflows.iter().flatten() {
            create_whole(path, text.as_bytes())?;
            written.push(shown(path));
        }

        let printer = &context.printer;
        written.iter().for_each(|name| printer.line(&format!("wrote {name}")));
        if existing.is_none() {
            let first = if self.execute.is_some() { "" } else { "set `execute` in basemint.toml, then " };
            printer.line(&format!("next: {first}record a baseline with `basemint mint`"));
        }
        if self.ci.is_some() {
            printer.line(
                "next: on GitHub, set the variables BASEMINT_STORE and BASEMINT_PACKAGE, and add the environment `baselines`",
            );
        }
        printer.document(&json!({"status": "ok", "written": written}));
        Ok(Exit::Good)
    }

    /// Writes a new project's files, and names them.
    fn start(&self, context: &Context, file: &Path) -> Result<Vec<String>> {
        // Its checks keep a password out of the project's files.
        context.named_store().map(|store| Location::parse(store, file)).transpose()?;
        let root = file.with_file_name(&self.root);
        let settings = [
            ("url", context.named_store()),
            ("root", Some(&*self.root)),
            ("execute", self.execute.as_deref()),
            ("preset", self.preset.as_deref()),
        ];
        let mut text: String = EXAMPLE.lines().map(|line| filled_in(line, &settings) + "\n").collect();
        if files::list(&root)?.iter().any(|entry| entry.depth() > 1) {
            text = text.replace("\n[suite.case.default]", "\n# [suite.case.default]");
        }
        ProjectConfig::parse("the new basemint.toml", text.as_bytes(), &|_| Ok(None))?;

        let attributes = root.join(".gitattributes");
        let mut written = vec![shown(file)];
        if !attributes.exists() {
            create_whole(&attributes, ATTRIBUTES.as_bytes())?;
            written.push(shown(&attributes));
        }
        create_whole(file, text.as_bytes())?;
        Ok(written)
    }
}

/// A line of the example, with the user's value if it is the line of one of `settings`.
fn filled_in(line: &str, settings: &[(&str, Option<&str>)]) -> String {
    let key = line.trim_start_matches("# ").split(" = ").next();
    match settings.iter().find(|(name, _)| Some(*name) == key) {
        Some((name, Some(value))) => format!("{name} = {}", toml::Value::from(*value)),
        _ => line.to_owned(),
    }
}
