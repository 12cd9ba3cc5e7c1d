//! What a repository has in common with its clones, and not with others.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Repo;
use crate::error::Result;

impl Repo {
    /// Where this branch began. Following first parents, it stays the same when another history is merged in.
    /// `None` before the first commit, and in a shallow clone.
    pub fn root_commit(&self) -> Result<Option<String>> {
        if self.commit("HEAD")?.is_none() || self.is_shallow()? {
            return Ok(None);
        }
        self.text(&["--no-replace-objects", "rev-list", "--first-parent", "--max-parents=0", "HEAD", "--"])
            .map(Some)
    }

    /// Where its commits can go: to its remotes, or with none, only to itself.
    pub fn homes(&self) -> Result<BTreeSet<String>> {
        let listing = self.text(&["remote", "--verbose"])?;
        let mut homes: BTreeSet<_> =
            listing.lines().filter_map(url_in).map(|url| self.place_of(url)).collect();
        if homes.is_empty() {
            homes.insert(self.folder_of(&self.text(&["rev-parse", "--git-common-dir"])?));
        }
        Ok(homes)
    }

    /// The `.git` that all its working trees share.
    pub fn common_folder(&self) -> Result<PathBuf> {
        Ok(self.top.join(self.text(&["rev-parse", "--git-common-dir"])?))
    }

    fn place_of(&self, url: &str) -> String {
        hosted(url).unwrap_or_else(|| self.folder_of(url.strip_prefix("file://").unwrap_or(url)))
    }

    fn folder_of(&self, path: &str) -> String {
        let path = self.top.join(path);
        let path = std::fs::canonicalize(&path).unwrap_or(path);
        let work_tree = path.parent().filter(|_| path.ends_with(Path::new(".git")));
        work_tree.unwrap_or(&path).to_string_lossy().into_owned()
    }
}

/// In a line of `git remote --verbose`, which a partial clone ends with its filter.
fn url_in(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once('\t')?;
    Some(rest.rsplit_once(" (fetch)").or(rest.rsplit_once(" (push)"))?.0)
}

/// The host and the path, whatever the protocol, port and user. `None` for a folder on this machine.
fn hosted(url: &str) -> Option<String> {
    let (authority, path) = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => url.split_once(':').filter(|(host, _)| !host.contains('/'))?,
    };
    let host = authority.rsplit_once('@').map_or(authority, |(_, host)| host);
    let host =
        host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(host, _)| host);
    let path = path.trim_matches('/');
    Some(format!("{}/{}", host.to_lowercase(), path.strip_suffix(".git").unwrap_or(path)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_laptop_and_a_runner_name_one_place() {
        for url in [
            "git@example.org:lab/heat.git",
            "ssh://git@example.org:2222/lab/heat",
            "https://Example.org/lab/heat/",
            "https://gitlab-ci-token:secret@example.org/lab/heat.git",
        ] {
            assert_eq!(hosted(url).as_deref(), Some("example.org/lab/heat"), "{url}");
        }
        for url in ["../heat", "/srv/git/a:b.git", "file:///srv/git/heat.git"] {
            assert_eq!(hosted(url), None, "{url}");
        }
    }

    #[test]
    fn a_remotes_line_gives_its_url() {
        for line in ["origin\t/a b (fetch)", "origin\t/a b (push)", "origin\t/a b (fetch) [blob:none]"] {
            assert_eq!(url_in(line), Some("/a b"), "{line}");
        }
    }
}
