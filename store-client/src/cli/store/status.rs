use basemint_blobs::StoreError;
use basemint_ledger::report::Usage;
use basemint_proto::{
    AccountName, AccountStatus, BlobRecord, BlobState, Digest, MintSummary, PinSummary, Status, Tally, routes,
};
use serde_json::json;

use super::scrub;
use crate::cli::Context;
use crate::cli::options::base;
use crate::error::{Error, Exit, Result};
use crate::retention::Presence;
use crate::store::{Keeper, Remote};
use crate::terminal::{Printer, abridged, blobs, bytes, count};

/// Show what the store holds and lacks, or who stored these blobs
///
/// It counts the blobs that git refers to and the store lacks, and lists ten of them, or all with --json. It exits 2
/// if the working tree needs one. A daemon gives its usage and recent mints only to the holder of a token.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint store status\n  basemint store status $(sha256sum field.nc | cut -c1-64)"
)]
pub struct Args {
    /// The sha256 of each blob to ask about
    #[arg(value_name = "DIGEST", value_parser = base::digest)]
    digests: Vec<Digest>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (remote, printer) = (context.remote()?, &context.printer);
        if !self.digests.is_empty() {
            let records = Keeper::of(&remote)?.look_up(&self.digests)?;
            records.iter().for_each(|record| print_record(printer, record));
            printer.document(&json!({"status": "ok", "blobs": records}));
            return Ok(Exit::Good);
        }
        let project = context.project_if_any()?;
        let mut document = match figures(printer, &remote) {
            Err(error @ (StoreError::Denied(_) | StoreError::Unsupported(_))) if project.is_some() => {
                printer.warn(&format!("the store's figures are left out: {error}"));
                json!({})
            }
            figures => figures?,
        };
        let presence = project.as_ref().map(|project| Presence::of(project, &remote)).transpose()?;
        if let Some(presence) = &presence {
            print_presence(printer, presence);
            document["in_trash"] = json!(presence.trashed);
        }
        let broken = presence.as_ref().is_some_and(Presence::breaks_a_baseline);
        let lacked = presence.as_ref().map(Presence::lacked);
        if broken {
            let error = Error::new(format!(
                "the store {} lacks blobs that today's baselines need",
                remote.location()
            ));
            printer.error(&error.hint("bring them from a backup or a cache with `basemint store copy --referenced FROM TO`, or mint those cases again"));
        }
        document["status"] = json!(if broken { "error" } else { "ok" });
        (document["store"], document["missing"]) = (json!(remote.location()), json!(lacked));
        printer.document(&document);
        Ok(if broken { Exit::Unable } else { Exit::Good })
    }
}

fn figures(printer: &Printer, remote: &Remote) -> Result<serde_json::Value, StoreError> {
    let Some(daemon) = remote.daemon().map_err(|error| StoreError::Failed(error.message))? else {
        let stored = Tally::from_iter(remote.list()?);
        printer.line(&format!("{} holds {}", remote.location(), blobs(stored)));
        let Some(folder) = remote.folder_keeper() else { return Ok(json!({"stored": stored})) };
        let (Usage { accounts, recent_mints, warnings }, trash) = folder.usage();
        printer.line(&format!("trash: {}", blobs(trash)));
        print_holders(printer, &accounts, &recent_mints, &warnings);
        return Ok(
            json!({"stored": stored, "trash": trash, "projects": accounts, "recent_mints": recent_mints, "warnings": warnings}),
        );
    };
    let status: Status = remote.call(async || daemon.ask(routes::STATUS).await)?;
    print_status(printer, &remote.location(), &status);
    Ok(json!(status))
}

fn print_presence(printer: &Printer, Presence { needs, missing, trashed, may_be_forbidden }: &Presence) {
    needs.doubts.iter().for_each(|doubt| printer.warn(&format!("not every blob can be looked for: {doubt}")));
    let lacks = if *may_be_forbidden { "lacks or forbids" } else { "lacks" };
    printer.line(&format!(
        "git names {}, of which the store {lacks} {}",
        count(needs.blobs.len(), "blob"),
        missing.len()
    ));
    abridged(needs.describe(missing).into_iter()).iter().for_each(|line| printer.line(&format!("  {line}")));
    if !trashed.is_empty() {
        let trashed_blobs = count(trashed.len(), "blob");
        printer.warn(&format!(
            "the trash holds {trashed_blobs} that git names, and `store gc` will delete from it:"
        ));
        abridged(needs.describe(trashed).into_iter())
            .iter()
            .for_each(|line| printer.note(&format!("  {line}")));
        printer.note("hint: `basemint store pin` brings them back, and keeps them");
    }
}

fn print_status(printer: &Printer, location: &str, status: &Status) {
    let mode = if status.read_only { ", read-only" } else { "" };
    let holds = if status.is_cache { "has cached" } else { "holds" };
    printer.line(&format!(
        "{location} (basemintd {}{mode}) {holds} {}",
        status.version,
        blobs(status.stored)
    ));
    printer.line(&format!("trash: {}; free disk: {}", blobs(status.trash), bytes(status.free_bytes)));
    scrub::describe(&status.scrub).iter().for_each(|line| printer.line(line));
    print_holders(printer, &status.accounts, &status.recent_mints, &status.warnings);
}

fn print_holders(printer: &Printer, holders: &[AccountStatus], mints: &[MintSummary], warnings: &[String]) {
    let table = |header: &[&str], rows: Vec<Vec<String>>| {
        if !rows.is_empty() {
            printer.line("");
            printer.table([header.iter().map(|&name| name.to_owned()).collect()].into_iter().chain(rows));
        }
    };
    let last_pin = |pin: &Option<PinSummary>| {
        or_dash(pin.as_ref().map(|pin| format!("{:.0} by {}, {}", pin.at, pin.who, count(pin.blobs, "blob"))))
    };
    let accounts = holders.iter().map(|account| {
        vec![
            account.account.to_string(),
            blobs(account.usage),
            or_dash(account.quota_bytes.map(bytes)),
            last_pin(&account.pin),
        ]
    });
    table(&["ACCOUNT", "USAGE", "QUOTA", "LAST PIN"], accounts.collect());
    let repositories = holders.iter().flat_map(|account| {
        account.repositories.iter().map(|held| {
            vec![
                held.repository.to_string(),
                account.account.to_string(),
                blobs(held.usage),
                last_pin(&held.pin),
            ]
        })
    });
    table(&["REPOSITORY", "ACCOUNT", "HOLDS", "LAST PIN"], repositories.collect());
    let mints = mints.iter().map(|mint| {
        let commit = mint.commit.as_ref().map(|commit| commit.chars().take(12).collect());
        vec![
            format!("{:.0}", mint.at),
            mint.account.to_string(),
            mint.who.clone(),
            blobs(mint.added),
            or_dash(commit),
            or_dash(mint.run.clone()),
        ]
    });
    table(&["MINTED", "ACCOUNT", "BY", "ADDED", "COMMIT", "RUN"], mints.collect());
    warnings.iter().for_each(|warning| printer.warn(warning));
}

fn print_record(printer: &Printer, record: &BlobRecord) {
    let state = match record.state {
        BlobState::Stored => "stored",
        BlobState::Trashed => "in the trash",
        BlobState::Missing => "not in the store",
    };
    printer.line(&format!(
        "{}: {state}{}",
        record.digest,
        record.size.map_or(String::new(), |size| format!(", {}", bytes(size)))
    ));
    let names = |accounts: &[AccountName]| match accounts {
        [] => "no account".to_owned(),
        _ => Vec::from_iter(accounts.iter().map(AccountName::as_str)).join(", "),
    };
    printer.line(&format!(
        "  pinned by {}; claimed by {}",
        names(&record.pinned_by),
        names(&record.claimed_by)
    ));
    for claim in &record.claims {
        let repository = (!claim.repository.is_unknown()).then(|| claim.repository.to_string());
        let known = [("repository", &repository), ("commit", &claim.commit), ("run", &claim.run)]
            .map(|(name, value)| Some(format!(", {name} {}", value.as_ref()?)));
        let known = String::from_iter(known.into_iter().flatten());
        printer.line(&format!(
            "  {:.0}  {} by {} for `{}`{known}",
            claim.at,
            claim.verb.as_str(),
            claim.who,
            claim.account
        ));
    }
}

fn or_dash(text: Option<String>) -> String {
    text.unwrap_or_else(|| "-".to_owned())
}
