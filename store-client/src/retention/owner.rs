//! The names under which a project's mints and pins are kept apart from those of others.

use std::path::Path;

use basemint_proto::{Digest, RepositoryId};

use crate::error::Result;
use crate::git::Repo;
use crate::project::Project;
use crate::system::owned::identity;

/// Two checkouts have one id only if a pin in either sees what both have pushed. So besides the root commit it takes
/// the remotes, which tell a fork from its upstream, and the path of `basemint.toml`, which tells neighbours apart.
/// Those are hashed, since a daemon shows ids to anyone.
///
/// A rebase keeps the id, and so does fetching by SSH in place of HTTPS. Shallow clones of the same remotes share
/// `shallow-…`, and a project with no commit is `folder-…`.
///
/// When the root commit, a remote or the path changes, so does the id, and what the old one holds stays held.
pub struct Owner {
    /// Whose its claims are.
    pub id: RepositoryId,
    /// Whose its pin is. That is not `id` where it cannot see what the others of that id need.
    pub pins_as: RepositoryId,
    /// Holds what no other clone of `pins_as` can see.
    pub clone: Option<RepositoryId>,
    /// Those for which its pin speaks too.
    pub takes_over: Vec<RepositoryId>,
}

impl Owner {
    pub fn of(project: &Project) -> Result<Self> {
        let alone = |id, pins_as| Self { id, pins_as, clone: None, takes_over: Vec::new() };
        let name = project.file.file_name().unwrap_or_default().to_string_lossy();
        let folder = id_of("folder", [name.into_owned(), this_very(&project.dir)]);
        let in_git =
            Repo::around(&project.dir)?.and_then(|repo| Some((repo.name_of(&project.file).ok()?, repo)));
        let Some((file, repo)) = in_git else { return Ok(alone(folder.clone(), folder)) };
        let place = Vec::from_iter([file.clone()].into_iter().chain(repo.homes()?));
        let clone = id_of("clone", [file, this_very(&repo.common_folder()?)]);
        let shallow = id_of("shallow", place.clone());
        Ok(match repo.root_commit()? {
            Some(root) => {
                let id = id_of(&format!("{root:.12}"), place);
                Self { pins_as: id.clone(), id, clone: Some(clone), takes_over: vec![folder, shallow] }
            }
            None if repo.is_shallow()? => alone(shallow, clone),
            None => alone(folder.clone(), folder),
        })
    }
}

fn id_of(kind: &str, parts: impl IntoIterator<Item = String>) -> RepositoryId {
    let hash = Digest::of(Vec::from_iter(parts).join("\0").as_bytes());
    format!("{kind}-{hash:.12}").parse().expect("a word or a commit, and hexadecimal digits")
}

/// Not a copy of the folder, nor a later one of its name, nor one at that path on another machine.
fn this_very(folder: &Path) -> String {
    let folder = std::fs::canonicalize(folder).unwrap_or_else(|_| folder.into());
    format!("{}\0{}", folder.display(), identity(&folder).unwrap_or_default())
}
