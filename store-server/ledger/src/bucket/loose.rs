//! Records that have no place in the log yet: a client's, which takes no part in it, or a daemon's of format 1.
//!
//! Daemons take them into the log. Until then, a collector spares whatever they name.

use std::collections::{BTreeMap, HashSet};

use basemint_proto::{Digest, ErrorCode};

use super::Service;
use crate::{
    Event, Ledger, Record,
    fault::{Fault, Result},
};

const INBOX: &str = "inbox";
const PIECES_PER_APPEND: usize = 64;

pub fn write(service: &dyn Service, lines: &[u8]) -> Result<()> {
    service.write(&format!("{INBOX}/{}", Digest::of(lines)), lines.to_vec().into())
}

pub fn in_the_inbox(service: &dyn Service) -> Result<Vec<String>> {
    let listed = service.list(INBOX, "")?.into_iter().filter(|object| object.name.parse::<Digest>().is_ok());
    Ok(listed.map(|object| format!("{INBOX}/{}", object.name)).collect())
}

/// `None` for one that is damaged. One that is gone has been taken in, and has no records.
fn read(service: &dyn Service, keys: &[String]) -> Result<Vec<Option<Vec<Record>>>> {
    let records = |key: &String, lines: &[u8]| {
        let is_whole = key.contains(&format!("{:.16}", Digest::of(lines)));
        lines
            .split_inclusive(|byte| *byte == b'\n')
            .map(Record::decode)
            .collect::<Option<_>>()
            .filter(|_| is_whole)
    };
    let objects = keys.iter().zip(service.read_all(keys)?);
    Ok(objects
        .map(|(key, object)| object.map_or(Some(Vec::new()), |object| records(key, &object.bytes)))
        .collect())
}

/// Those of `digests` that none of the pieces may hold. The log must be read after this, and not before.
pub fn unnamed(service: &dyn Service, keys: &[String], digests: &[Digest]) -> Result<Vec<Digest>> {
    let mut unnamed = HashSet::<_>::from_iter(digests);
    for keys in keys.chunks(PIECES_PER_APPEND) {
        for (key, records) in keys.iter().zip(read(service, keys)?) {
            let damaged = || {
                Fault::new(
                    ErrorCode::Unsafe,
                    format!("nothing is collected while `.basemint/{key}` is damaged"),
                )
            };
            for Record { event, .. } in records.ok_or_else(damaged)? {
                match event {
                    Event::Claim { digest, .. } | Event::Found { digest, .. } => _ = unnamed.remove(&digest),
                    Event::Pin(_) => unnamed.clear(),
                    _ => {}
                }
            }
        }
    }
    Ok(digests.iter().copied().filter(|digest| unnamed.contains(digest)).collect())
}

/// Their order among the log's entries is not known. So only what keeps blobs is taken: every claim, and each
/// repository's last pin. A damaged piece stays where it is.
pub fn take_in(service: &dyn Service, ledger: &Ledger, keys: &[String]) -> Result<()> {
    let (mut pins, mut with_a_pin) = (BTreeMap::<_, Record>::new(), Vec::new());
    for keys in keys.chunks(PIECES_PER_APPEND) {
        let (mut claims, mut done) = (Vec::new(), Vec::new());
        for (key, records) in keys.iter().zip(read(service, keys)?) {
            let Some(records) = records else { continue };
            let has_a_pin = records.iter().any(|record| matches!(record.event, Event::Pin(_)));
            if has_a_pin { &mut with_a_pin } else { &mut done }.push(key);
            for record in records {
                match &record.event {
                    Event::Claim { .. } | Event::Found { .. } => claims.push(record),
                    Event::Pin(pin) => {
                        let owner = (pin.account.clone(), pin.repository.clone());
                        if pins.get(&owner).is_none_or(|other| other.at <= record.at) {
                            pins.insert(owner, record);
                        }
                    }
                    _ => {}
                }
            }
        }
        // Before the claim of whoever met a blob comes that of whoever stored it.
        claims.sort_by_key(|record| record.at);
        ledger.append(claims)?;
        done.into_iter().try_for_each(|key| service.delete(key))?;
    }
    for mut record in pins.into_values() {
        // It cannot know of the pin before it, so that one stands beside it until the next.
        if let Event::Pin(pin) = &mut record.event {
            pin.extends = Some(Digest::of(b"no list"));
            (pin.releases_own_mints_until, pin.releases_mints_until) = (None, None);
        }
        ledger.append([record])?;
    }
    with_a_pin.into_iter().try_for_each(|key| service.delete(key))
}
