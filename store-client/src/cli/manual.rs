//! Shell completions and man pages, made from the command line's own definition.

use std::path::PathBuf;

use clap::CommandFactory;
use serde_json::json;

use super::{Cli, Context};
use crate::error::{Exit, Result};
use crate::system::files::shown;

/// Print a script that completes verbs and flags in a shell
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint completions bash > ~/.local/share/bash-completion/completions/basemint"
)]
pub struct Completions {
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
