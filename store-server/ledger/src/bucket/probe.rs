//! Finds out what a bucket really does. Many accept a condition or an expiry, and then ignore it.

use basemint_proto::ErrorCode;

use super::{Service, Target, Window};
use crate::fault::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Support {
    /// It honours `If-None-Match: *`.
    pub creates_once: bool,
    /// What it lacks for a collection, as in "the bucket does not …".
    pub lack: Option<&'static str>,
}

pub fn probe(service: &dyn Service, name: &str) -> Result<Support> {
    let key = format!("probes/{name}");
    let support = try_on(service, &key);
    service.delete(&key).and(support)
}

/// `None` if the bucket said that it does no such thing.
pub fn unless_refused<T>(answer: Result<T>) -> Result<Option<T>> {
    match answer {
        Err(fault) if fault.code == ErrorCode::Unsafe => Ok(None),
        other => other.map(Some),
    }
}

fn try_on(service: &dyn Service, key: &str) -> Result<Support> {
    // Only what is read back counts.
    let version_if = |text: &str| {
        service
            .read(key)
            .map(|found| found.filter(|object| object.bytes == text).map(|object| object.version))
    };
    let lacking = |creates_once, lack| Ok(Support { creates_once, lack: Some(lack) });

    service.delete(key)?;
    unless_refused(service.create(key, "first".into()))?;
    let second = unless_refused(service.create(key, "second".into()))?;
    let Some(first) = version_if("first")?.filter(|_| second == Some(false)) else {
        return lacking(false, "honour `If-None-Match` on a write");
    };

    unless_refused(service.replace(key, &first, "third".into()))?;
    unless_refused(service.replace(key, &first, "fourth".into()))?;
    if version_if("third")?.is_none() {
        return lacking(true, "honour `If-Match` on a write");
    }

    let now = service.now()?;
    let deletes = |window| {
        unless_refused(service.delete_within(&[Target::Record(key)], window))?;
        service.read(key).map(|left| left.is_none())
    };
    if deletes(Window { opens: now - 2, lasts: 1 })? {
        return lacking(true, "refuse a presigned request once it has expired");
    }
    let lack = (!deletes(Window { opens: now, lasts: 300 })?).then_some("take a presigned `DELETE`");
    Ok(Support { creates_once: true, lack })
}
