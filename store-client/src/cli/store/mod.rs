//! `basemint store …`

mod copy;
mod gc;
mod keeper;
mod pin;
mod release;
mod scrub;
mod status;

use serde::Serialize;

use self::keeper::{Daemon, Keeper};
use super::Context;
use crate::error::{Error, Exit, Result};
use crate::terminal::Printer;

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

/// Refuses to act on a set of blobs that may not be all, unless forced. The act is named as a verb and its past.
fn weigh(printer: &Printer, doubts: &[Error], force: bool, (act, acted): (&str, &str)) -> Result<()> {
    if force || doubts.is_empty() {
        doubts.iter().for_each(|doubt| printer.warn(&format!("forced, although {doubt}")));
        return Ok(());
    }
    let lines = |doubt: &Error| {
        let below = doubt.details.iter().chain(&doubt.hint).map(|line| format!("  {line}"));
        Vec::from_iter([doubt.message.clone()].into_iter().chain(below))
    };
    let refusal =
        Error::new(format!("nothing was {acted}, since blobs that the project needs could be left out"));
    Err(Error { details: doubts.iter().flat_map(lines).collect(), ..refusal }
        .hint(format!("mend that, or pass --force to {act} what was found")))
}

/// A report as the document of `--json`.
#[derive(Serialize)]
struct Document<T> {
    status: &'static str,
    #[serde(flatten)]
    report: T,
}
