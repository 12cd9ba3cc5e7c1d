//! `basemint store …`

mod copy;
mod gc;
mod pin;
mod release;
mod scrub;
mod status;

use basemint_proto::{Digest, DigestList, MAX_DIGESTS_PER_REQUEST};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Context;
use crate::error::{Error, Exit, Result};
use crate::store::{HttpStore, Remote};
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

/// A store that keeps claims and pins.
struct Daemon<'a> {
    remote: &'a Remote,
    http: &'a HttpStore,
}

impl<'a> Daemon<'a> {
    fn behind(remote: &'a Remote) -> Result<Self> {
        let http = remote.daemon()?.ok_or_else(|| {
            Error::new(format!("{} is not a basemintd, so it keeps no pins or claims, and nothing in it is ever collected", remote.location()))
                .hint("name a daemon with --store; or fill a new store with `basemint store copy --referenced OLD NEW` in every repository that uses this one, which leaves out what `put` stored")
        })?;
        Ok(Self { remote, http })
    }

    fn ask<T: DeserializeOwned>(&self, route: &str) -> Result<T> {
        Ok(self.remote.call(async || self.http.ask(route).await)?)
    }

    fn tell<T: DeserializeOwned>(&self, route: &str, message: &impl Serialize) -> Result<T> {
        self.remote.call(async || self.http.tell(route, message).await).map_err(|error| {
            let error = Error::from(error);
            // A daemon refuses what it does not understand.
            let is_older = ["unknown field", "nor a route"].iter().any(|words| error.message.contains(words));
            if is_older { error.hint("the daemon is older than this client: upgrade it") } else { error }
        })
    }

    /// An answer for each batch of `digests`.
    fn tell_of<T: DeserializeOwned>(&self, route: &str, digests: &[Digest]) -> Result<Vec<T>> {
        digests
            .chunks(MAX_DIGESTS_PER_REQUEST)
            .map(|batch| self.tell(route, &DigestList { digests: batch.to_vec() }))
            .collect()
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

/// A daemon's report as the document of `--json`.
#[derive(Serialize)]
struct Document<T> {
    status: &'static str,
    #[serde(flatten)]
    report: T,
}
