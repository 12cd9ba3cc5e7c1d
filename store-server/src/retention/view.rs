//! The ledger's summary, as rows of the index.

use std::collections::BTreeMap;

use basemint_proto::{Digest, MintSummary, PinSummary, ProjectName, RepositoryId, Tally};
use serde::{Deserialize, Serialize};

use super::{Record, ledger::LedgerFile, pin_file, rules::Holding};
use crate::{
    data_dir::{LEDGER, PINS},
    fault::Result,
    index::Db,
};

/// Every key of the view lies in this range.
pub(super) const KEYS: std::ops::Range<&[u8]> = b"v"..b"w";
pub(super) const PROGRESS: &[u8] = b"vo";
const PROJECTS: &[u8] = b"vp";
const ROWS_PER_SCAN: usize = 4096;

pub(super) fn project_key(project: &ProjectName) -> Vec<u8> {
    [PROJECTS, project.as_str().as_bytes()].concat()
}

fn holdings_prefix(project: &ProjectName) -> Vec<u8> {
    [b"vh", project.as_str().as_bytes(), b"/"].concat()
}

pub(super) fn holding_key(project: &ProjectName, digest: &Digest) -> Vec<u8> {
    [&holdings_prefix(project)[..], digest.as_bytes()].concat()
}

pub(super) fn trash_key(digest: &Digest) -> Vec<u8> {
    [&b"vt"[..], digest.as_bytes()].concat()
}

/// How much of the ledger the view reflects. It is written in one batch with the rows.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    pub offset: u64,
    pub lines: u64,
    /// The last line's offset and sha256, by which the same file is recognised.
    pub last_line: Option<(u64, [u8; 32])>,
    pub first_damaged_line: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ProjectState {
    pub usage: Tally,
    pub repositories: BTreeMap<RepositoryId, RepositoryState>,
    /// Oldest first.
    pub recent_mints: Vec<MintSummary>,
}

impl ProjectState {
    pub fn pins(&self) -> impl Iterator<Item = (&RepositoryId, &Pin)> {
        self.repositories.iter().filter_map(|(repository, state)| Some((repository, state.pin.as_ref()?)))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RepositoryState {
    pub usage: Tally,
    pub pin: Option<Pin>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pin {
    pub summary: PinSummary,
    pub list: Digest,
    /// False if the list could not be read, so that the view does not know what is pinned.
    pub applied: bool,
}

pub type Projects = Vec<(ProjectName, ProjectState)>;

pub struct View<'a> {
    pub(super) db: &'a Db,
    pub(super) ledger: &'a LedgerFile,
}

impl<'a> View<'a> {
    pub(super) fn new(db: &'a Db, ledger: &'a LedgerFile) -> Self {
        Self { db, ledger }
    }

    pub(super) fn progress(&self) -> Result<Progress> {
        Ok(self.db.get(PROGRESS)?.unwrap_or_default())
    }

    pub fn project(&self, project: &ProjectName) -> Result<ProjectState> {
        Ok(self.db.get(&project_key(project))?.unwrap_or_default())
    }

    pub fn projects(&self) -> Result<Projects> {
        let named = |(name, state)| {
            let name = String::from_utf8(name).ok().and_then(|name| name.try_into().ok());
            Ok((name.ok_or_else(|| self.db.condemn("a project's key is no name"))?, state))
        };
        self.db.scan(PROJECTS, b"", usize::MAX)?.into_iter().map(named).collect()
    }

    pub fn holding(&self, project: &ProjectName, digest: &Digest) -> Result<Holding> {
        Ok(self.db.get(&holding_key(project, digest))?.unwrap_or_default())
    }

    /// One for each of `projects`.
    pub fn holdings_of_blob(&self, projects: &Projects, digest: &Digest) -> Result<Vec<Holding>> {
        projects.iter().map(|(project, _)| self.holding(project, digest)).collect()
    }

    /// The next few of a project's holdings, ascending. Empty at the end.
    pub fn holdings_after(
        &self,
        project: &ProjectName,
        after: Option<&Digest>,
    ) -> Result<Vec<(Digest, Holding)>> {
        let from = after.map(|digest| [&digest.as_bytes()[..], &[0]].concat()).unwrap_or_default();
        let keyed = |(key, holding): (Vec<u8>, Holding)| {
            let bytes = key.try_into().map_err(|_| self.db.condemn("a holding's key is no digest"))?;
            Ok((Digest::from_bytes(bytes), holding))
        };
        self.db.scan(&holdings_prefix(project), &from, ROWS_PER_SCAN)?.into_iter().map(keyed).collect()
    }

    pub fn for_each_holding(
        &self,
        project: &ProjectName,
        mut visit: impl FnMut(Digest, Holding) -> Result<()>,
    ) -> Result<()> {
        let mut after = None;
        loop {
            let rows = self.holdings_after(project, after.as_ref())?;
            let Some((last, _)) = rows.last() else { return Ok(()) };
            after = Some(*last);
            rows.into_iter().try_for_each(|(digest, holding)| visit(digest, holding))?;
        }
    }

    /// When the blob was last moved to the trash, in Unix seconds.
    pub fn trashed_at(&self, digest: &Digest) -> Result<Option<i64>> {
        self.db.get(&trash_key(digest))
    }

    pub fn record_at(&self, offset: u64) -> Result<Option<Record>> {
        Ok(self.ledger.lines_from(offset)?.next().transpose()?.and_then(|line| Record::decode(&line)))
    }

    /// Reasons to think that someone holds more than the view shows. Any of them stops collection.
    pub fn doubts(&self, projects: &Projects) -> Result<Vec<String>> {
        let mut doubts = Vec::new();
        if let Some(line) = self.progress()?.first_damaged_line {
            doubts.push(format!("line {line} of {LEDGER} is damaged, so a claim may be lost"));
        }
        for (project, state) in projects {
            for (repository, _) in state.pins().filter(|(_, pin)| !pin.applied) {
                doubts.push(format!("{}: {}", lost_pin(project, repository), remedy(repository)));
            }
        }
        for (project, repository) in pin_file::owners(&self.ledger.pins)? {
            let mut recorded =
                projects.iter().filter(|(name, _)| *name == project).flat_map(|(_, state)| state.pins());
            if !recorded.any(|(owner, _)| *owner == repository) {
                let (folder, remedy) = (pin_file::folder_of(&project, &repository), remedy(&repository));
                doubts.push(format!("{PINS}/{folder} holds a pin that {LEDGER} does not name: {remedy}"));
            }
        }
        Ok(doubts)
    }
}

pub(super) fn lost_pin(project: &ProjectName, repository: &RepositoryId) -> String {
    format!("the pin of repository `{repository}` in project `{project}` is missing or damaged")
}

fn remedy(repository: &RepositoryId) -> String {
    let retire = format!("`basemint store release --all --repository {repository}`");
    match repository.is_unknown() {
        true => format!("pin in each of the project's repositories, and then run {retire}"),
        false => format!("pin it again, or give it up with {retire}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::encode;

    /// If this fails, change the index's `LAYOUT` too.
    #[test]
    fn the_layout_is_unchanged() {
        let progress =
            Progress { offset: 9, lines: 2, last_line: Some((4, [7; 32])), first_damaged_line: None };
        assert_eq!(encode(&progress), [&[9, 2, 1, 4][..], &[7; 32], &[0]].concat());

        let (at, who, usage) = (jiff::Timestamp::UNIX_EPOCH, String::from("w"), Tally { blobs: 1, bytes: 2 });
        let summary = PinSummary { at, who: who.clone(), blobs: 3, policy: None };
        let mint =
            MintSummary { at, project: ProjectName::default(), who, commit: None, run: None, added: usage };
        let pin = Some(Pin { summary, list: Digest::from_bytes([0; 32]), applied: true });
        let (time, list) = ("\x141970-01-01T00:00:00Z", "0".repeat(64));
        let expected = format!(
            "\x01\x02\x01\x07unknown\x01\x02\x01{time}\x01w\x03\0\x40{list}\x01\x01{time}\x07default\x01w\0\0\x01\x02"
        );
        let repositories = [(RepositoryId::unknown(), RepositoryState { usage, pin })].into();
        assert_eq!(
            encode(&ProjectState { usage, repositories, recent_mints: vec![mint] }),
            expected.as_bytes()
        );
    }
}
