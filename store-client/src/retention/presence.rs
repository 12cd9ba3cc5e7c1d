//! Which of the blobs that git names a store has.

use basemint_proto::{BlobState, Digest};
use serde::Serialize;

use super::Needs;
use crate::error::Result;
use crate::project::Project;
use crate::store::{Keeper, Remote};
use crate::system::files::shown;

pub struct Presence<'a> {
    /// The project's own, and no neighbour's.
    pub needs: Needs<'a>,
    /// Those of the working tree come first.
    pub missing: Vec<Digest>,
    pub trashed: Vec<Digest>,
    /// A bucket that may not be listed does not say whether it lacks a blob or forbids it.
    pub may_be_forbidden: bool,
}

#[derive(Serialize)]
pub struct Lacked {
    digest: Digest,
    manifest: String,
    file: String,
    in_working_tree: bool,
}

impl<'a> Presence<'a> {
    pub fn of(project: &'a Project, remote: &Remote) -> Result<Self> {
        let mut needs = Needs::of_clone(project)?;
        needs.blobs.retain(|_, mention| mention.own);
        let (mut missing, trashed) =
            absent_and_trashed(remote, &Vec::from_iter(needs.blobs.keys().copied()))?;
        missing.sort_by_key(|digest| !needs.is_current(digest));
        let may_be_forbidden = remote.daemon()?.is_none()
            && !missing.is_empty()
            && remote.call(async || remote.store.list(None).await).is_err();
        Ok(Self { needs, missing, trashed, may_be_forbidden })
    }

    pub fn breaks_a_baseline(&self) -> bool {
        self.missing.iter().any(|digest| self.needs.is_current(digest))
    }

    pub fn lacked(&self) -> Vec<Lacked> {
        let mentions = self.missing.iter().filter_map(|digest| self.needs.blobs.get_key_value(digest));
        Vec::from_iter(mentions.map(|(digest, mention)| Lacked {
            digest: *digest,
            manifest: shown(&mention.manifest),
            file: mention.file.clone(),
            in_working_tree: mention.in_working_tree,
        }))
    }
}

/// With a token, a daemon looks at the files themselves. Without one, its index answers.
pub(super) fn absent_and_trashed(remote: &Remote, digests: &[Digest]) -> Result<(Vec<Digest>, Vec<Digest>)> {
    let Ok(records) = Keeper::of(remote).and_then(|keeper| keeper.look_up(digests)) else {
        return Ok((remote.missing(digests)?, Vec::new()));
    };
    let those =
        |state| records.iter().filter(|record| record.state == state).map(|record| record.digest).collect();
    Ok((those(BlobState::Missing), those(BlobState::Trashed)))
}
