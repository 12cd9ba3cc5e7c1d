//! Reports on what is stored, and for whom.

use std::cmp::Reverse;

use basemint_proto::{BlobRecord, Claim, Digest, ProjectStatus, RepositoryStatus, ScrubStatus, Status};

use super::{
    Event, Record, View,
    pin_file::PinFiles,
    rules::Holding,
    view::{ProjectState, Projects, lost_pin},
};
use crate::{
    data_dir::{LEDGER, PINS},
    fault::Result,
    retention::Retention,
};

const MINTS_SHOWN: usize = 20;

impl Retention {
    pub fn status(&self, scrub: ScrubStatus) -> Result<Status> {
        let known = self.view(|view| {
            let projects = view.projects()?;
            Ok((view.doubts(&projects)?, projects))
        });
        // A report is needed most when something is wrong.
        let (mut warnings, projects) = known.unwrap_or_else(|fault| {
            (vec![format!("usage by project is not known, because {}", fault.message)], Vec::new())
        });
        if self.local.space.check_room_for(0).is_err() {
            warnings.push("free disk is below the reserve, so uploads are refused".into());
        }
        if !scrub.damaged.is_empty() {
            warnings.push(format!("damaged blobs that wait for repair: {}", scrub.damaged.len()));
        }
        let failure = scrub.last.as_ref().and_then(|pass| pass.failure.as_ref());
        warnings.extend(failure.map(|failure| format!("the last scrub failed: {failure}")));

        let mut recent_mints: Vec<_> =
            projects.iter().flat_map(|(_, state)| state.recent_mints.iter().rev().cloned()).collect();
        recent_mints.sort_by_key(|mint| Reverse(mint.at));
        recent_mints.truncate(MINTS_SHOWN);
        let projects = projects.into_iter().map(|(project, state)| ProjectStatus {
            quota_bytes: self.config.quota_of(&project).map(|quota| quota.as_u64()),
            project,
            usage: state.usage,
            pin: state.pins().map(|(_, pin)| &pin.summary).max_by_key(|pin| pin.at).cloned(),
            repositories: repositories(state),
        });
        Ok(Status {
            version: env!("CARGO_PKG_VERSION").into(),
            read_only: self.config.read_only,
            is_cache: self.backend.fetches().is_some(),
            stored: self.local.index.totals()?,
            trash: self.backend.trash()?,
            free_bytes: self.local.space.free()?,
            projects: projects.collect(),
            recent_mints,
            scrub,
            warnings,
        })
    }

    pub fn lookup(&self, digests: &[Digest]) -> Result<Vec<BlobRecord>> {
        self.catch_up()?;
        let projects = self.view(|view| view.projects())?;
        let describe = |(digest, (state, size)): (&Digest, _)| {
            self.view(|view| {
                let holdings = view.holdings_of_blob(&projects, digest)?;
                let those_that = |test: fn(&Holding) -> bool| {
                    let passing = projects.iter().zip(&holdings).filter(|(_, holding)| test(holding));
                    passing.map(|((project, _), _)| project.clone()).collect()
                };
                let (pinned_by, claimed_by) =
                    (those_that(Holding::is_pinned), those_that(Holding::is_claimed));
                Ok(BlobRecord {
                    digest: *digest,
                    state,
                    size,
                    pinned_by,
                    claimed_by,
                    claims: claims(view, &holdings)?,
                })
            })
        };
        digests.iter().zip(self.peek_all(digests)?).map(describe).collect()
    }

    /// Blobs that a project claims or pins, and that have no file.
    pub fn held_but_absent(&self) -> Result<Vec<Digest>> {
        let mut absent = Vec::new();
        for (project, _) in self.view(|view| view.projects())? {
            let mut after = None;
            while let rows @ [.., (last, _)] =
                &self.view(|view| view.holdings_after(&project, after.as_ref()))?[..]
            {
                let held = Vec::from_iter(
                    rows.iter().filter_map(|(digest, holding)| holding.is_held().then_some(*digest)),
                );
                let sizes = held.iter().zip(self.peek_all(&held)?);
                absent.extend(sizes.filter_map(|(digest, (_, size))| size.is_none().then_some(*digest)));
                after = Some(*last);
            }
        }
        absent.sort_unstable();
        absent.dedup();
        Ok(absent)
    }

    /// Rereads the ledger and the pins. The view hides damage to them until the day that it is lost.
    pub fn damage_to_records(&self) -> Result<Option<String>> {
        if let Some(line) = self.ledger.first_damaged_line(&self.local.index)? {
            return Ok(Some(format!("line {line} of {LEDGER} is damaged")));
        }
        let _pinning = self.pinning.lock();
        let projects: Projects = self.view(|view| view.projects())?;
        for (project, state) in projects {
            for (repository, pin) in state.pins() {
                if PinFiles::of(&self.local.dir.join(PINS), &project, repository).read(&pin.list)?.is_none() {
                    return Ok(Some(lost_pin(&project, repository)));
                }
            }
        }
        Ok(None)
    }
}

fn repositories(project: ProjectState) -> Vec<RepositoryStatus> {
    let holding = project.repositories.into_iter().filter(|(_, state)| state.usage.blobs > 0);
    holding
        .map(|(repository, state)| RepositoryStatus {
            repository,
            usage: state.usage,
            pin: state.pin.map(|pin| pin.summary),
        })
        .collect()
}

fn claims(view: &View, holdings: &[Holding]) -> Result<Vec<Claim>> {
    let mut offsets: Vec<u64> = holdings.iter().flat_map(Holding::notable_claims).collect();
    offsets.sort_unstable();
    offsets.dedup();
    let mut claims = Vec::new();
    for offset in offsets {
        if let Some(Record { at, who, event: Event::Claim { project, repository, verb, commit, run, .. } }) =
            view.record_at(offset)?
        {
            claims.push(Claim { at, project, who, verb, repository, commit, run });
        }
    }
    Ok(claims)
}
