//! How a repository says what it needs. It moves no blob out of the store.

use std::collections::BTreeMap;

use basemint_proto::{
    BlobInfo, Digest, ErrorCode, PinReport, PinRequest, ProjectName, RepositoryId, RetireRequest, Tally,
};
use jiff::Timestamp;

use super::{Event, Record, View, pin_file::PinFiles};
use crate::{
    data_dir::PINS,
    fault::{Fault, Result},
    retention::Retention,
};

/// What a pin does to what its repository held before.
#[derive(Clone, Copy)]
enum Earlier {
    Stays,
    /// The last pin goes, and so do the mint claims up to this time.
    GoesUntil(Timestamp),
}

impl Earlier {
    fn goes_until(self) -> Option<Timestamp> {
        match self {
            Self::Stays => None,
            Self::GoesUntil(time) => Some(time),
        }
    }
}

/// What a new pin would do to a project's holdings.
#[derive(Default)]
struct Effect {
    released: Tally,
    of_unknown_origin: Tally,
    /// How many blobs of the repository's last pin are listed again, and the others with their sizes.
    pinned_again: usize,
    left_out: BTreeMap<Digest, u64>,
}

impl Retention {
    pub fn pin(
        &self,
        project: &ProjectName,
        who: &str,
        request: PinRequest,
        now: Timestamp,
    ) -> Result<PinReport> {
        // Whoever names no repository cannot know what the others who name none still need.
        let earlier = if request.repository.is_unknown() { Earlier::Stays } else { self.past_grace(now) };
        self.set_pin(project, who, request, earlier, now)
    }

    /// Pins nothing on the repository's behalf, be it the unknown one.
    pub fn retire(
        &self,
        project: &ProjectName,
        who: &str,
        request: RetireRequest,
        now: Timestamp,
    ) -> Result<PinReport> {
        let RetireRequest { repository, dry_run } = request;
        self.catch_up()?;
        let recorded = self.view(|view| view.project(project))?.repositories.contains_key(&repository);
        // A list that the ledger does not name stops collection, and goes this way too.
        let has_list = PinFiles::of(&self.local.dir.join(PINS), project, &repository).has_any()?;
        if !(recorded || has_list || repository.is_unknown()) {
            let message = format!("project `{project}` has no repository `{repository}`");
            return Err(
                Fault::new(ErrorCode::BadRequest, message).with_hint("`basemint store status` lists them")
            );
        }
        let nothing = PinRequest { repository, dry_run, force: true, ..PinRequest::default() };
        self.set_pin(project, who, nothing, self.past_grace(now), now)
    }

    fn past_grace(&self, now: Timestamp) -> Earlier {
        Earlier::GoesUntil(now.checked_sub(self.config.retention.grace.0).unwrap_or(Timestamp::UNIX_EPOCH))
    }

    fn set_pin(
        &self,
        project: &ProjectName,
        who: &str,
        request: PinRequest,
        earlier: Earlier,
        now: Timestamp,
    ) -> Result<PinReport> {
        let PinRequest { mut digests, repository, policy, force, dry_run } = request;
        digests.sort_unstable();
        digests.dedup();
        let _pinning = self.pinning.lock();
        self.catch_up()?;
        if !dry_run {
            self.local.space.make_room()?;
        }
        let effect = self.view(|view| effect_of(view, project, &repository, &digests, earlier))?;
        if let Some(risk) = risk(digests.len(), &effect, earlier).filter(|_| !force) {
            let message = format!("the pin of repository `{repository}` in project `{project}` {risk}");
            return Err(Fault::new(ErrorCode::Unsafe, message).with_hint("if the pin is right, force it"));
        }

        let mut list = if matches!(earlier, Earlier::Stays) { effect.left_out } else { BTreeMap::new() };
        let (mut pinned, mut sizes) = (Tally::default(), self.peeked_sizes(&digests)?);
        for (digest, size) in digests.iter().zip(&sizes) {
            pinned.add(size.unwrap_or(0));
            list.insert(*digest, size.unwrap_or(0));
        }
        if !dry_run {
            let blobs = Vec::from_iter(list.into_iter().map(|(digest, size)| BlobInfo { digest, size }));
            // List, record, then remove the old list: after any crash, the ledger names a list that exists.
            let files = PinFiles::of(&self.local.dir.join(PINS), project, &repository);
            let list = match self.shared.as_ref() {
                Some(shared) => shared.write_pin(project, &repository, &blobs)?,
                None => files.write(&blobs)?,
            };
            let event = Event::Pin {
                project: project.clone(),
                repository: repository.clone(),
                list,
                blobs: blobs.len() as u64,
                releases_own_mints_until: earlier.goes_until(),
                releases_mints_until: None,
                policy,
            };
            self.ledger.append(&self.local.index, [Record { at: now, who: who.into(), event }], None)?;
            if self.shared.is_none() {
                files.remove_all_but(&list)?;
            }
            // After the record, so that what a collection took meanwhile comes back from the trash.
            sizes = match self.shared.as_ref() {
                Some(_) => self.peeked_sizes(&digests)?,
                None => self.backend.whole_sizes(&digests)?,
            };
        }
        let missing =
            digests.iter().zip(sizes).filter_map(|(digest, size)| size.is_none().then_some(*digest));
        Ok(PinReport {
            project: project.clone(),
            repository,
            dry_run,
            pinned,
            released: effect.released,
            of_unknown_origin: effect.of_unknown_origin,
            missing: missing.collect(),
        })
    }

    fn peeked_sizes(&self, digests: &[Digest]) -> Result<Vec<Option<u64>>> {
        Ok(self.peek_all(digests)?.into_iter().map(|(_, size)| size).collect())
    }
}

fn effect_of(
    view: &View,
    project: &ProjectName,
    repository: &RepositoryId,
    digests: &[Digest],
    earlier: Earlier,
) -> Result<Effect> {
    let mut effect = Effect::default();
    view.for_each_holding(project, |digest, mut holding| {
        let (was_held, was_pinned) = (holding.is_held(), holding.is_pinned_by(repository));
        let listed = digests.binary_search(&digest).is_ok();
        effect.pinned_again += usize::from(was_pinned && listed);
        effect.left_out.extend((was_pinned && !listed).then_some((digest, holding.size)));
        let stays = listed || (was_pinned && matches!(earlier, Earlier::Stays));
        holding.repin(repository, stays.then_some(0), earlier.goes_until().map(Timestamp::as_second));
        if was_held && !holding.is_held() {
            effect.released.add(holding.size);
        }
        if holding.is_only_of_unknown_origin() {
            effect.of_unknown_origin.add(holding.size);
        }
        Ok(())
    })?;
    Ok(effect)
}

/// Why a pin looks like a mistake.
fn risk(listed: usize, effect: &Effect, earlier: Earlier) -> Option<String> {
    if listed == 0 {
        return Some("is empty".into());
    }
    let drops_all = earlier.goes_until().is_some() && effect.pinned_again == 0 && !effect.left_out.is_empty();
    drops_all.then(|| format!("keeps none of the {} blobs in its last pin", effect.left_out.len()))
}
