//! What a sweep was asked to do, and on what. Results join only where that is the same.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use basemint_blobs::hash_file;
use basemint_proto::Digest;
use bincode::{Decode, Encode};

use super::split::{Family, Shard, split};
use crate::error::Result;
use crate::git::Repo;
use crate::project::{COST, Case, MANIFEST, Project};
use crate::run::Costs;
use crate::system::files;

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Task {
    /// The verb, and those of its flags that change what a pass means.
    pub words: String,
    /// The gate's: the commit that it compares with.
    pub base: Option<String>,
    /// It writes baselines, so shards that take turns in one working tree each find other files.
    pub records: bool,
}

impl Task {
    pub fn new(verb: &str, flags: &[(&str, bool)]) -> Self {
        let set = flags.iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| *flag);
        Self { words: Vec::from_iter([verb].into_iter().chain(set)).join(" "), ..Self::default() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Encode, Decode)]
pub struct Heading {
    pub task: Task,
    /// None outside git.
    pub commit: Option<String>,
    /// The digest of basemint.toml.
    pub settings: String,
    pub plan: Option<Plan>,
}

#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Plan {
    pub shard: Shard,
    /// Every selected case, with the number of its shard.
    pub cases: BTreeMap<String, usize>,
    /// The digest of what tracked files hold that the commit does not.
    pub edits: String,
}

/// The repository of `project` and its HEAD, where it has both.
pub fn head_of(project: &Project) -> Result<Option<(Repo, String)>> {
    let Some(repo) = Repo::around(&project.dir)? else { return Ok(None) };
    Ok(repo.commit("HEAD")?.map(|commit| (repo, commit)))
}

impl Heading {
    /// `cases` are all that were selected.
    pub fn of(project: &Project, task: Task, shard: Option<Shard>, cases: &[&Case]) -> Result<Self> {
        let head = head_of(project)?;
        let plan = shard.map(|shard| -> Result<_> {
            let families = families(project, head.as_ref(), cases)?;
            let shards = split(&families, shard.count);
            let edits = head.as_ref().filter(|_| !task.records).map(|(repo, commit)| edits(repo, commit));
            Ok(Plan {
                shard,
                cases: cases.iter().map(|case| (case.id.clone(), shards[case.stem.as_str()] + 1)).collect(),
                edits: edits.transpose()?.unwrap_or_default(),
            })
        });
        let (plan, mut settings) = (plan.transpose()?, fs_err::read(&project.file)?);
        settings.retain(|byte| *byte != b'\r');
        Ok(Self {
            task,
            commit: head.map(|(_, commit)| commit),
            settings: Digest::of(&settings).to_string(),
            plan,
        })
    }

    /// Whether the case is this machine's to work on.
    pub fn takes(&self, case: &str) -> bool {
        self.plan.as_ref().is_none_or(|plan| plan.cases.get(case) == Some(&plan.shard.number))
    }
}

/// Costs are the commit's, since `--record-cost` rewrites those on disk, and the mean over all runners and variants,
/// since the shards' machines may be of several kinds.
fn families(
    project: &Project,
    head: Option<&(Repo, String)>,
    cases: &[&Case],
) -> Result<BTreeMap<String, Family>> {
    let mut families = BTreeMap::<_, Family>::new();
    for case in cases {
        let needs = case.needed().map(|needed| needed.stem.clone());
        let family = families.entry(case.stem.clone()).or_default();
        family.needs.extend(needs);
        // It has no manifest to show that by.
        family.is_committed |= case.ties.same_as.is_some();
    }
    let all = project.cases()?;
    let members = BTreeMap::from_iter(
        all.iter()
            .chain(cases.iter().copied())
            .filter(|case| families.contains_key(&case.stem))
            .map(|case| (&case.dir, &case.stem)),
    );
    let paths = |name| Vec::from_iter(members.keys().map(|folder| folder.join(name)));
    let (costs, committed) = match head {
        Some((repo, commit)) => {
            (repo.read(commit, &paths(COST))?, BTreeSet::from_iter(repo.files_at(commit, &repo.top)?))
        }
        None => {
            let read = |path: &PathBuf| files::read_limited(path, 1 << 20).ok().flatten();
            (paths(COST).iter().map(read).collect(), BTreeSet::new())
        }
    };
    let mut times = BTreeMap::<_, Vec<u64>>::new();
    for ((folder, stem), bytes) in members.iter().zip(costs) {
        let is_committed = bytes.is_some() || committed.contains(&folder.join(MANIFEST));
        families.entry((*stem).clone()).or_default().is_committed |= is_committed;
        // A file that cannot be read fails its own case, and not the split.
        let costs = bytes.and_then(|bytes| Costs::parse(&bytes).ok());
        times.entry(*stem).or_default().extend(costs.iter().flat_map(Costs::milliseconds));
    }
    for (stem, family) in &mut families {
        let total = times[stem].iter().copied().fold(0, u64::saturating_add);
        family.cost = total.checked_div(times[stem].len() as u64);
    }
    Ok(families)
}

pub(super) fn edits(repo: &Repo, commit: &str) -> Result<String> {
    let mut lines = String::new();
    for change in
        repo.changes_since(commit)?.iter().filter(|change| change.tracked && !change.path.ends_with(COST))
    {
        let content = change.path.is_file().then(|| hash_file(&change.path)).transpose()?;
        let name = change.path.strip_prefix(&repo.top).unwrap_or(&change.path);
        lines += &format!("{name:?} {}\n", content.map(|blob| blob.digest.to_string()).unwrap_or_default());
    }
    Ok(Digest::of(lines.as_bytes()).to_string())
}
