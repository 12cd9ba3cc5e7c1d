//! Which changes since the merge base bear on a case through its deck.

use std::collections::{BTreeMap, HashSet};
use std::ops::Bound::{Included, Unbounded};
use std::path::{Path, PathBuf};

use super::touched::name_in;
use crate::error::Result;
use crate::git::{Change, Past, Repo};
use crate::project::{Case, Mentions, link_targets};

pub fn through_an_unread_input(case: &Case) -> Option<String> {
    case.unread_input()
        .map(|name| format!("the record of {name} has no `names`, so it may include what has changed"))
}

#[derive(Default)]
pub struct DeckChanges<'a> {
    changes: BTreeMap<&'a Path, &'a Change>,
    /// Of the head's project, if any case has a deck.
    mentions: Option<Mentions>,
    /// The files and submodules that git tracks.
    tracked: HashSet<PathBuf>,
    /// The folders that hold them.
    folders: HashSet<PathBuf>,
}

impl<'a> DeckChanges<'a> {
    pub fn of(repo: &Repo, changes: impl Iterator<Item = &'a Change>, pasts: &[Past]) -> Result<Self> {
        let Some(case) = pasts.iter().filter_map(|past| past.head.as_ref()).find(|case| case.deck.is_some())
        else {
            return Ok(Self::default());
        };
        let changes = BTreeMap::from_iter(changes.map(|change| (&*change.path, change)));
        let gone = changes.values().filter(|change| change.deleted).map(|change| change.path.clone());
        let (tracked, mut folders) = (repo.all_tracked()?, HashSet::new());
        for file in &tracked {
            let new =
                Vec::from_iter(file.ancestors().skip(1).take_while(|folder| !folders.contains(*folder)));
            folders.extend(new.into_iter().map(Path::to_owned));
        }
        let mentions = Some(Mentions::of(case.project).with_gone(gone));
        Ok(Self { changes, mentions, tracked: tracked.into_iter().collect(), folders })
    }

    pub fn is_in_a_deck(&self, path: &Path) -> bool {
        self.mentions.as_ref().is_some_and(|mentions| mentions.deck_holding(path).is_some())
    }

    /// Why the case's deck, or a file that it names or links to, may be another than on the base.
    pub fn cause(&self, case: &Case) -> Option<String> {
        let (deck, mentions) = case.deck.as_ref().zip(self.mentions.as_ref())?;
        let change = self.changes.first_key_value().and_then(|_| {
            let itself = self.changes.get(&**deck).copied();
            itself.or_else(|| mentions.read_by(case).iter().find_map(|path| self.change_through(path)))
        });
        match change {
            Some(change) => Some(format!("{} has changed", name_in(case.project, &change.path))),
            None if self.is_held(deck) => self
                .changes
                .values()
                .find(|change| change.tracked)
                .and_then(|_| through_an_unread_input(case)),
            None => {
                Some(format!("git does not hold {}, so it may have changed", name_in(case.project, deck)))
            }
        }
    }

    /// One at or below `path` or where it leads, or of the submodule or link that it lies behind.
    fn change_through(&self, path: &Path) -> Option<&'a Change> {
        let mut places = link_targets(path).into_iter().chain(path.canonicalize()).chain([path.to_owned()]);
        places.find_map(|place| {
            let from = self.changes.range::<Path, _>((Included(&*place), Unbounded));
            let below = from.take_while(|(path, _)| path.starts_with(&place)).map(|(_, change)| *change);
            let above = place.ancestors().filter_map(|folder| self.changes.get(folder).copied());
            // What is new, and not added to git, is most often a stray output.
            below.chain(above).find(|change| change.tracked)
        })
    }

    fn is_held(&self, deck: &Path) -> bool {
        let holds = |path: &Path| {
            self.folders.contains(path) || path.ancestors().any(|path| self.tracked.contains(path))
        };
        self.tracked.contains(deck) && !deck.is_symlink()
            || deck.canonicalize().is_ok_and(|path| holds(&path))
    }
}
