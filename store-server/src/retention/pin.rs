//! The two ways in which a project says what it needs. Neither moves a blob out of the store.

use basemint_proto::{BlobInfo, Digest, ErrorCode, PinReport, PinRequest, ProjectName, ReleaseReport, Tally};
use jiff::Timestamp;

use super::{Event, Record, View, pin_file::PinFiles};
use crate::{
    data_dir::PINS,
    fault::{Fault, Result},
    vault::Vault,
};

/// What a new pin would do to a project's holdings.
#[derive(Default)]
struct Effect {
    released: Tally,
    pinned_before: u64,
    pinned_again: u64,
}

impl Vault {
    pub fn pin(
        &self,
        project: &ProjectName,
        who: &str,
        request: PinRequest,
        now: Timestamp,
    ) -> Result<PinReport> {
        let PinRequest { mut digests, policy, force, dry_run } = request;
        digests.sort_unstable();
        digests.dedup();
        let _pinning = self.pinning.lock();
        self.catch_up()?;
        if !dry_run {
            self.space.make_room()?;
        }
        let until = now.checked_sub(self.config.retention.grace.0).unwrap_or(Timestamp::UNIX_EPOCH);
        let effect = self.view(|view| effect_of(view, project, &digests, until))?;
        if let Some(risk) = risk(digests.len(), &effect).filter(|_| !force) {
            return Err(Fault::new(ErrorCode::Unsafe, format!("the pin for project `{project}` {risk}"))
                .with_hint("each repository needs a project of its own; if the pin is right, force it"));
        }

        let (mut blobs, mut pinned, mut missing) = (Vec::new(), Tally::default(), Vec::new());
        for (&digest, (_, size)) in digests.iter().zip(self.peek_all(&digests)?) {
            missing.extend(size.is_none().then_some(digest));
            pinned.add(size.unwrap_or(0));
            blobs.push(BlobInfo { digest, size: size.unwrap_or(0) });
        }
        if !dry_run {
            // List, record, then remove the old list: after any crash, the ledger names a list that exists.
            let files = PinFiles::of(&self.dir.join(PINS), project);
            let list = match self.shared() {
                Some(shared) => shared.write_pin(project, &blobs)?,
                None => files.write(&blobs)?,
            };
            let event = Event::Pin {
                project: project.clone(),
                list,
                blobs: pinned.blobs,
                releases_mints_until: until,
                policy,
            };
            self.ledger.append(&self.index, [Record { at: now, who: who.into(), event }], None)?;
            if self.shared().is_none() {
                files.remove_all_but(&list)?;
            }
            // After the record, so that what a collection took meanwhile comes back from the trash.
            let sizes = match self.shared() {
                Some(_) => self.peek_all(&digests)?.into_iter().map(|(_, size)| size).collect(),
                None => self.whole_sizes(&digests)?,
            };
            missing = digests
                .iter()
                .zip(sizes)
                .filter_map(|(digest, size)| size.is_none().then_some(*digest))
                .collect();
        }
        Ok(PinReport { project: project.clone(), dry_run, pinned, released: effect.released, missing })
    }

    pub fn release(
        &self,
        project: &ProjectName,
        who: &str,
        digests: &[Digest],
        now: Timestamp,
    ) -> Result<ReleaseReport> {
        let mut digests = digests.to_vec();
        digests.sort_unstable();
        digests.dedup();
        let _pinning = self.pinning.lock();
        self.catch_up()?;
        self.space.make_room()?;
        let holdings: Vec<_> =
            self.view(|view| digests.iter().map(|digest| view.holding(project, digest)).collect())?;

        let (released, not_claimed, still_pinned) = Default::default();
        let mut report = ReleaseReport { project: project.clone(), released, not_claimed, still_pinned };
        let mut records = Vec::new();
        for (digest, holding) in digests.into_iter().zip(holdings) {
            report.still_pinned.extend(holding.pinned.then_some(digest));
            if holding.is_claimed() {
                report.released.add(holding.size);
                records.push(Record {
                    at: now,
                    who: who.into(),
                    event: Event::Release { project: project.clone(), digest },
                });
            } else {
                report.not_claimed.push(digest);
            }
        }
        self.ledger.append(&self.index, records, None)?;
        Ok(report)
    }
}

fn effect_of(view: &View, project: &ProjectName, digests: &[Digest], until: Timestamp) -> Result<Effect> {
    let mut effect = Effect::default();
    view.for_each_holding(project, |digest, mut holding| {
        let (was_held, listed) = (holding.is_held(), digests.binary_search(&digest).is_ok());
        effect.pinned_before += u64::from(holding.pinned);
        effect.pinned_again += u64::from(holding.pinned && listed);
        holding.repin(listed.then_some(0), until.as_second());
        if was_held && !holding.is_held() {
            effect.released.add(holding.size);
        }
        Ok(())
    })?;
    Ok(effect)
}

/// Why a pin looks like a mistake, such as one made in the wrong repository.
fn risk(listed: usize, effect: &Effect) -> Option<String> {
    if listed == 0 {
        return Some("is empty".into());
    }
    (effect.pinned_before > 0 && effect.pinned_again == 0)
        .then(|| format!("keeps none of the {} blobs in its last pin", effect.pinned_before))
}
