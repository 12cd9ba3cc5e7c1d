//! `basemint store …`

mod copy;
mod gc;
mod pin;
mod release;
mod scrub;
mod status;

use serde::Serialize;

use super::Context;
use crate::error::{Exit, Result};

#[derive(clap::Subcommand)]
pub enum Verb {
    Copy(copy::Args),
    Pin(pin::Args),
    Release(release::Args),
    Gc(gc::Args),
    Scrub(scrub::Args),
    Status(status::Args),
}

impl Verb {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Copy(args) => args.run(context),
            Self::Pin(args) => args.run(context),
            Self::Release(args) => args.run(context),
            Self::Gc(args) => args.run(context),
            Self::Scrub(args) => args.run(context),
            Self::Status(args) => args.run(context),
        }
    }
}

/// A report as the document of `--json`.
#[derive(Serialize)]
struct Document<T> {
    status: &'static str,
    #[serde(flatten)]
    report: T,
}
