//! The view, saved in the bucket, so that a new daemon reads only the entries that follow it.
//!
//! A snapshot is derived. One that is damaged, unfinished or of another layout is passed over.

use basemint_proto::Digest;
use serde::{Deserialize, Serialize};

use super::{Service, first_release};
use crate::{
    Batch, Journal, KEYS, Ledger, Listed, Mark, Rows,
    codec::{decode, encode},
    fault::Result,
    view::{LAYOUT, Progress, progress_key},
};

const FOLDER: &str = "snapshots";
/// Written last, so that a snapshot that has one is complete.
const CONTENTS: &str = "contents.json";
const PART_SIZE: usize = 4 << 20;
/// Fetching an object takes about as long as replaying so many lines.
const COST_OF_AN_OBJECT: u64 = 64;
const LEAST_COST_TO_SPARE: u64 = 50_000;
/// Seconds without a new part, after which an unfinished snapshot counts as abandoned.
const ABANDONED_AFTER: i64 = 300;
const KEPT: usize = 2;

#[derive(Serialize, Deserialize)]
struct Contents {
    /// Each part's sha256. A part is rows: the lengths of a key and a value, and then those two.
    parts: Vec<Digest>,
    /// How far they reach. The view's own row that says so is in the last part.
    mark: Mark,
}

/// The newest snapshot that this daemon knows of.
#[derive(Clone, Copy, Default)]
pub struct Saved {
    reach: u64,
    bytes: u64,
}

/// What reading the journal up to `mark` costs, in lines. It grows with the journal, and so orders snapshots.
pub fn reach(mark: &Mark, lines: u64) -> u64 {
    lines + if first_release::has(mark) { 0 } else { mark.piece * COST_OF_AN_OBJECT }
}

/// Due when the entries that follow cost a quarter of what the snapshot does, so that saving stays a constant share
/// of the work. A row takes about 100 bytes.
fn is_due(saved: Saved, reach: u64) -> bool {
    reach.saturating_sub(saved.reach) >= LEAST_COST_TO_SPARE.max(saved.bytes / 100 / 4)
}

struct Snapshot {
    folder: String,
    reach: u64,
    objects: Vec<Listed>,
}

impl Snapshot {
    fn is_usable(&self) -> bool {
        self.folder.split('-').nth(1) == Some(LAYOUT)
            && self.objects.iter().any(|object| object.name.ends_with(CONTENTS))
    }
}

/// Newest first.
fn snapshots(service: &dyn Service) -> Result<Vec<Snapshot>> {
    let folder_of = |object: &Listed| object.name.split('/').next().unwrap_or_default().to_owned();
    let snapshot = |objects: &[Listed]| {
        let folder = folder_of(&objects[0]);
        Some(Snapshot { reach: folder.split('-').next()?.parse().ok()?, folder, objects: objects.to_vec() })
    };
    Ok(service
        .list(FOLDER, "")?
        .chunk_by(|a, b| folder_of(a) == folder_of(b))
        .rev()
        .filter_map(snapshot)
        .collect())
}

fn part_key(folder: &str, number: usize) -> String {
    format!("{FOLDER}/{folder}/{number:06}")
}

pub fn save_if_due(
    service: &dyn Service,
    ledger: &Ledger,
    name: &str,
    reach: u64,
    saved: &mut Saved,
) -> Result<()> {
    if !is_due(*saved, reach) {
        return Ok(());
    }
    let snapshots = snapshots(service)?;
    // One that reaches beyond the journal is of a history that a restore undid.
    if let Some(newest) = snapshots.iter().find(|snapshot| snapshot.is_usable() && snapshot.reach <= reach) {
        *saved = Saved { reach: newest.reach, bytes: newest.objects.iter().map(|object| object.size).sum() };
    }
    let newer = snapshots
        .iter()
        .filter(|snapshot| snapshot.reach > saved.reach)
        .flat_map(|snapshot| &snapshot.objects);
    let another_is_at_it = match newer.map(|object| object.modified).max() {
        Some(modified) => service.now()? - modified < ABANDONED_AFTER,
        None => false,
    };
    if is_due(*saved, reach)
        && !another_is_at_it
        && let Some(new) = save(service, ledger, name)?
    {
        *saved = new;
    }
    Ok(())
}

/// `None` if the view is empty or in doubt, which a snapshot would make lasting.
pub fn save(service: &dyn Service, ledger: &Ledger, name: &str) -> Result<Option<Saved>> {
    let saved = ledger.with_view(true, |view, viewing| {
        let progress = view.progress()?;
        let (Some(mark), []) = (progress.mark, &view.doubts(&view.accounts()?)?[..]) else { return Ok(None) };
        let mut saved = Saved { reach: reach(&mark, progress.lines), bytes: 0 };
        let (folder, last_key) = (format!("{:020}-{LAYOUT}-{name}", saved.reach), progress_key());
        let (mut parts, mut part) = (Vec::new(), Vec::new());
        let mut send = |part: Vec<u8>| {
            ledger.table.check_open()?;
            saved.bytes += part.len() as u64;
            parts.push(Digest::of(&part));
            service.write(&part_key(&folder, parts.len()), part.into())
        };
        view.rows.visit(KEYS.start, &mut |key, value| {
            // The rows to come are those of this moment, so the view may move on.
            viewing.take();
            if part.len() >= PART_SIZE {
                send(std::mem::take(&mut part))?;
            }
            if key < KEYS.end && key != last_key {
                pack(&mut part, key, value);
            }
            Ok(key < KEYS.end)
        })?;
        pack(&mut part, &last_key, &encode(&progress));
        send(part)?;
        let contents = serde_json::to_vec(&Contents { parts, mark }).expect("its keys are strings");
        service.write(&format!("{FOLDER}/{folder}/{CONTENTS}"), contents.into())?;
        tracing::info!(lines = progress.lines, bytes = saved.bytes, "saved a snapshot of the ledger");
        Ok(Some(saved))
    })?;
    if saved.is_some() {
        drop_old(service)?;
    }
    Ok(saved)
}

/// The one before the newest stays, for a daemon that is reading it.
fn drop_old(service: &dyn Service) -> Result<()> {
    let mut newer = 0;
    for snapshot in snapshots(service)? {
        let is_usable = snapshot.is_usable();
        if newer >= KEPT || (newer > 0 && !is_usable) {
            // The contents first, so that nobody begins on what is half gone.
            snapshot
                .objects
                .iter()
                .rev()
                .try_for_each(|object| service.delete(&format!("{FOLDER}/{}", object.name)))?;
        }
        newer += usize::from(is_usable);
    }
    Ok(())
}

/// Fills empty rows from the newest snapshot that is whole, and from which `journal` goes on.
pub fn restore(service: &dyn Service, rows: &dyn Rows, journal: &dyn Journal) -> Result<()> {
    for Snapshot { folder, .. } in snapshots(service)?.into_iter().filter(Snapshot::is_usable) {
        if load(service, rows, journal, &folder)? {
            tracing::info!(snapshot = folder, "read a snapshot of the ledger");
            break;
        }
        tracing::warn!(snapshot = folder, "passed over a snapshot that is damaged, or of another history");
        rows.clear(KEYS)?;
    }
    Ok(())
}

fn load(service: &dyn Service, rows: &dyn Rows, journal: &dyn Journal, folder: &str) -> Result<bool> {
    let contents = service.read(&format!("{FOLDER}/{folder}/{CONTENTS}"))?;
    let Some(Contents { parts, mark }) =
        contents.and_then(|object| serde_json::from_slice(&object.bytes).ok())
    else {
        return Ok(false);
    };
    if journal.read(Some(&mark))?.is_none() {
        return Ok(false);
    }
    for (number, sum) in (1..).zip(&parts) {
        let part = service.read(&part_key(folder, number))?.filter(|part| Digest::of(&part.bytes) == *sum);
        let Some(batch) = part.and_then(|part| unpack(&part.bytes)) else { return Ok(false) };
        rows.apply(batch)?;
    }
    // Without that row, a snapshot whose contents were cut short would pass for all.
    let progress = rows.row(&progress_key())?.and_then(|value| Some(decode::<Progress>(&value)?.0));
    Ok(progress.is_some_and(|progress| progress.mark == Some(mark)))
}

fn pack(part: &mut Vec<u8>, key: &[u8], value: &[u8]) {
    [&encode(&(key.len(), value.len()))[..], key, value]
        .iter()
        .for_each(|bytes| part.extend_from_slice(bytes));
}

fn unpack(mut part: &[u8]) -> Option<Batch> {
    let mut rows = Vec::new();
    while !part.is_empty() {
        let ((key_length, value_length), rest) = decode(part)?;
        let (key, rest) = rest.split_at_checked(key_length).filter(|(key, _)| KEYS.contains(key))?;
        let (value, rest) = rest.split_at_checked(value_length)?;
        rows.push((key.to_vec(), Some(value.to_vec())));
        part = rest;
    }
    Some(rows.into_iter().collect())
}
