//! The command line of `basemintd`.

mod serve;
mod token;

use std::io::{self, Write};

use clap::Parser;

/// A content-addressed blob store for regression baselines. Anyone may read; writing takes a credential.
#[derive(Parser)]
#[command(name = "basemintd", version)]
pub enum Cli {
    /// Serve a data directory over HTTP
    Serve(serve::Serve),
    /// Create, list and revoke tokens. Changes take effect at once
    #[command(subcommand)]
    Token(token::Token),
    /// Print a commented basemintd.toml with every default
    ExampleConfig,
}

impl Cli {
    pub fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Serve(serve) => serve.run(),
            Self::Token(token) => token.run(),
            Self::ExampleConfig => Ok(io::stdout().write_all(basemint_config::server::EXAMPLE.as_bytes())?),
        }
    }
}
