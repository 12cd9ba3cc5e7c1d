//! The name under which a project's mints and pins are kept apart from those of others.

use basemint_proto::{Digest, RepositoryId};

use crate::error::Result;
use crate::git::Repo;
use crate::project::Project;

/// Two checkouts have one id only if a pin in either sees what both need. So besides the root commit it takes the
/// remotes, which tell a fork from its upstream, and the path of `basemint.toml`, which tells neighbours apart.
/// Those are hashed, since a daemon shows ids to anyone.
///
/// When any of them changes, so does the id, and what the old one holds stays held.
pub fn repository_of(project: &Project) -> Result<RepositoryId> {
    let Some(repo) = Repo::around(&project.dir)? else { return Ok(RepositoryId::unknown()) };
    let (Some(root), Ok(file)) = (repo.root_commit()?, repo.name_of(&project.file)) else {
        return Ok(RepositoryId::unknown());
    };
    let place = Vec::from_iter([file].into_iter().chain(repo.homes()?)).join("\0");
    Ok(format!("{root:.12}-{:.12}", Digest::of(place.as_bytes())).parse().unwrap_or_default())
}
