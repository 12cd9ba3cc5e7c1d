//! Shell completions, man pages and the schema, made from the program's own definitions.

use std::path::PathBuf;

use basemint_config::client::schema;
use clap::CommandFactory;
use serde_json::json;

use super::{Cli, Context};
use crate::error::{Exit, Result};
use crate::setup::project::schema_text;
use crate::system::files::shown;

/// Print a script that completes verbs and options in your shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint completions bash > ~/.local/share/bash-completion/completions/basemint"
)]
pub struct Completions {
    /// The shell that you use
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "basemint", &mut script);
        if context.printer.json {
            context.printer.document(&json!({"status": "ok", "script": String::from_utf8_lossy(&script)}));
        } else {
            context.printer.data(&script[..]);
        }
        Ok(Exit::Good)
    }
}

/// Write a man page for each verb
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint man ~/.local/share/man/man1")]
pub struct Man {
    /// The folder to write them into
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Man {
    pub fn run(self, context: &Context) -> Result<Exit> {
        fs_err::create_dir_all(&self.folder)?;
        clap_mangen::generate_to(Cli::command(), &self.folder)?;
        context.printer.line(&format!("wrote the man pages to {}", shown(&self.folder)));
        context.printer.document(&json!({"status": "ok"}));
        Ok(Exit::Good)
    }
}

/// Print the JSON Schema of basemint.toml, for editors
///
/// Taplo, Even Better TOML and Tombi then complete, explain and check each key. `init` writes the schema to
/// .basemint.schema.json, and starts basemint.toml with the line `#:schema ./.basemint.schema.json` and a blank one.
/// Write it again after an upgrade. basemint itself never reads it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint schema > .basemint.schema.json")]
pub struct Schema {}

impl Schema {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if context.printer.json {
            context.printer.document(&json!({"status": "ok", "schema": schema()}));
        } else {
            context.printer.data(schema_text().as_bytes());
        }
        Ok(Exit::Good)
    }
}
