//! The command line of `basemintd`.

mod serve;
mod token;

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::{CommandFactory, Parser};

/// A content-addressed blob store for regression baselines. Anyone may read; writing takes a credential.
#[derive(Parser)]
#[command(
    name = "basemintd",
    version,
    after_help = "Example:
  basemintd token create heat-ci --data-dir data --project heat
  basemintd serve --data-dir data"
)]
pub enum Cli {
    /// Serve a data directory over HTTP
    #[command(
        after_help = "Example:\n  basemintd serve --data-dir data --listen 0.0.0.0:8470 --tls-cert cert.pem --tls-key key.pem"
    )]
    Serve(serve::Serve),
    /// Create, list and revoke tokens. Changes take effect at once
    #[command(subcommand)]
    Token(token::Token),
    /// Print a commented basemintd.toml with every default
    #[command(after_help = "Example:\n  basemintd example-config > basemintd.toml")]
    ExampleConfig,
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  basemintd completions zsh > ~/.zfunc/_basemintd")]
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(after_help = "Example:\n  basemintd man /usr/local/share/man/man1")]
    Man { dir: PathBuf },
}

impl Cli {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Serve(serve) => serve.run(),
            Self::Token(token) => token.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "basemintd", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
            Self::Man { dir } => Ok(fs_err::create_dir_all(&dir)
                .and_then(|()| clap_mangen::generate_to(Self::command(), &dir))?),
            Self::ExampleConfig => Ok(io::stdout().write_all(basemint_config::server::EXAMPLE.as_bytes())?),
        }
    }
}
