//! The branch that this one is to be merged into.

use super::Repo;
use crate::error::{Error, Result};
use crate::system::ci::variable;

const PULL_REQUEST_TARGETS: [&str; 3] =
    ["GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"];

/// The pull request's target, or else the remote's default branch. This clone may lack it.
pub fn usual_base(repo: &Repo) -> Result<String> {
    match PULL_REQUEST_TARGETS.into_iter().find_map(variable) {
        Some(target) => Ok(format!("{}/{target}", main_remote(repo)?)),
        None => default_branch(repo),
    }
}

pub fn default_branch(repo: &Repo) -> Result<String> {
    let remote = main_remote(repo)?;
    let is_there =
        |branch: &&str| repo.commit(&format!("{remote}/{branch}")).is_ok_and(|commit| commit.is_some());
    let usual = ["main", "master"].into_iter().find(is_there);
    // A working tree's HEAD is just the branch that is being worked on.
    let url = repo.answer(&["config", &format!("remote.{remote}.url")])?.unwrap_or_default();
    let folder = repo.top.join(url.trim_start_matches("file://").trim_end_matches("/.git"));
    if let Some(usual) = usual.filter(|_| !url.is_empty() && folder.join(".git").exists()) {
        return Ok(format!("{remote}/{usual}"));
    }
    let head = format!("refs/remotes/{remote}/HEAD");
    let recorded = repo.answer(&["symbolic-ref", "--quiet", &head])?;
    let recorded = recorded.and_then(|name| Some(name.strip_prefix("refs/remotes/")?.to_owned()));
    if let Some(name) = recorded.filter(|name| repo.commit(name).is_ok_and(|commit| commit.is_some())) {
        return Ok(name);
    }
    // Only `git clone` records it, so a CI job's checkout has to ask.
    let branch = variable("CI_DEFAULT_BRANCH").or_else(|| asked_of(repo, &remote));
    Ok(format!("{remote}/{}", branch.as_deref().or(usual).unwrap_or("main")))
}

fn asked_of(repo: &Repo, remote: &str) -> Option<String> {
    repo.remotes().ok()?.iter().find(|known| *known == remote)?;
    let listing = repo.text(&["ls-remote", "--symref", "--", remote, "HEAD"]).ok()?;
    let (branch, _) = listing.strip_prefix("ref: refs/heads/")?.split_once('\t')?;
    Some(branch.to_owned())
}

/// `origin`, unless the clone's one remote has another name.
fn main_remote(repo: &Repo) -> Result<String> {
    Ok(<[String; 1]>::try_from(repo.remotes()?).map_or_else(|_| "origin".into(), |[only]| only))
}

pub fn missing_base(repo: &Repo, name: &str) -> Result<Error> {
    let remote = main_remote(repo)?;
    let refspec = match name.strip_prefix(&format!("{remote}/")) {
        Some(branch) => format!("{branch}:refs/remotes/{name}"),
        None => format!("{name}:{name}"),
    };
    let error = Error::new(format!("the base `{name}` does not exist in this clone"));
    if repo.remotes()?.is_empty() {
        return Ok(error.hint("it has no remote, so name one of its own branches, as in --base main"));
    }
    Ok(error.hint(format!("fetch it with `git fetch {remote} {refspec}`, or name another with --base")))
}
