use basemint_proto::{Whoami, routes};
use serde_json::json;

use crate::cli::Context;
use crate::error::{Exit, Result};

/// Test that your credential may write to the store
///
/// It stores nothing.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint check-store --store https://baselines.example.org")]
pub struct Args {}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let remote = context.remote()?;
        remote.preflight()?;
        let identity = remote
            .daemon()?
            .map(|daemon| remote.call(async || daemon.ask::<Whoami>(routes::WHOAMI).await))
            .transpose()?;
        let writer = identity.as_ref().map_or(String::new(), |identity| {
            format!(", as {} for the account `{}`", identity.who, identity.account)
        });
        context.printer.line(&format!("{} is writable{writer}", remote.location()));
        context
            .printer
            .document(&json!({"status": "ok", "store": remote.location(), "credential": identity}));
        Ok(Exit::Good)
    }
}
