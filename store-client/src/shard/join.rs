//! Joins results, and proves that they are of one sweep and leave out nothing of it.

use std::collections::{BTreeMap, BTreeSet};

use super::plan::{edits, head_of};
use super::{Heading, Plan, Results};
use crate::error::{Error, Result};
use crate::project::{Case, Project};
use crate::report::html::Drawings;
use crate::verdict::CaseReport;

#[derive(Default)]
pub struct Joined {
    /// That of the first, if there is any.
    heading: Option<Heading>,
    /// By case. One that a missing shard had is an error.
    pub reports: BTreeMap<String, CaseReport>,
    pub drawings: Drawings,
}

/// Each part comes with the name of its file.
pub fn join(parts: Vec<(String, Results)>) -> Result<Joined> {
    let Some((first, Results { heading, .. })) = parts.first() else { return Ok(Joined::default()) };
    let mut shards = BTreeMap::new();
    for (name, part) in &parts {
        if let Some(cause) = disagreement(heading, &part.heading) {
            return Err(Error::new(format!("{first} and {name} are not of one sweep: {cause}"))
                .hint("run every shard on the same files, with the same options but for its own number"));
        }
        if let Some(Plan { shard, .. }) = &part.heading.plan
            && let Some(other) = shards.insert(shard.number, name)
        {
            return Err(
                Error::new(format!("{other} and {name} are both shard {shard}")).hint("give each shard once")
            );
        }
    }
    let shards = BTreeSet::from_iter(shards.into_keys());
    let (mut joined, mut owners) =
        (Joined { heading: Some(heading.clone()), ..Joined::default() }, BTreeMap::new());
    for (name, part) in parts {
        for report in part.reports {
            if let Some(other) = owners.insert(report.case.clone(), name.clone()) {
                return Err(Error::new(format!("{other} and {name} both hold the case {}", report.case))
                    .hint("give one result for each case"));
            }
            joined.reports.insert(report.case.clone(), report);
        }
        joined.drawings.append(part.drawings);
    }
    let Some(plan) = joined.heading.as_ref().and_then(|heading| heading.plan.as_ref()) else {
        return Ok(joined);
    };
    let with_cases = BTreeSet::from_iter(plan.cases.values());
    if let Some(number) =
        (1..=plan.shard.count).find(|number| !shards.contains(number) && !with_cases.contains(number))
    {
        return Err(Error::new(format!("shard {number}/{} is missing", plan.shard.count))
            .hint("merge its results too"));
    }
    for (case, number) in &plan.cases {
        let shard = format!("{number}/{}", plan.shard.count);
        let error = match shards.contains(number) {
            true => Error::new(format!("it was not compared: shard {shard} has no result for it")),
            false => Error::new(format!("it was not compared: shard {shard} is missing")),
        };
        let hint = format!("run --shard {shard}, and merge its results too");
        joined.reports.entry(case.clone()).or_insert_with(|| CaseReport::of_error(case, error.hint(hint)));
    }
    Ok(joined)
}

fn disagreement(one: &Heading, other: &Heading) -> Option<String> {
    let commits = |what: &str, pair: [&Option<String>; 2]| {
        let [one, other] = pair.map(|commit| commit.as_deref().unwrap_or("none"));
        (one != other).then(|| format!("their {what} are {one:.10} and {other:.10}"))
    };
    let (tasks, plans) = ([&one.task, &other.task], [&one.plan, &other.plan]);
    (tasks[0].words != tasks[1].words)
        .then(|| format!("they come from `{}` and `{}`", tasks[0].words, tasks[1].words))
        .or_else(|| commits("commits", [&one.commit, &other.commit]))
        .or_else(|| commits("bases", tasks.map(|task| &task.base)))
        .or_else(|| (one.settings != other.settings).then(|| "their basemint.toml differ".into()))
        .or_else(|| match plans {
            [None, None] => None,
            [Some(one), Some(other)] => of_plans(one, other),
            _ => Some("only one of them is a shard".into()),
        })
}

fn of_plans(one: &Plan, other: &Plan) -> Option<String> {
    let mut all = one.cases.keys().chain(other.cases.keys());
    Some(if one.shard.count != other.shard.count {
        format!("they are shards {} and {}", one.shard, other.shard)
    } else if let Some(case) =
        all.find(|case| one.cases.contains_key(*case) != other.cases.contains_key(*case))
    {
        format!("only one of them selected {case}")
    } else if one.edits != other.edits {
        "their tracked files had other uncommitted changes".into()
    } else {
        (one.cases != other.cases).then_some("they split the cases by other costs")?.into()
    })
}

impl Joined {
    pub fn is_of_shards(&self) -> bool {
        self.heading.as_ref().is_some_and(|heading| heading.plan.is_some())
    }

    pub fn is_of_gate(&self) -> bool {
        self.heading.as_ref().is_some_and(|heading| heading.task.base.is_some())
    }

    /// Why they cannot be judged outside a project.
    pub fn lacks_project(&self) -> Error {
        let cause = match &self.heading {
            None => "there are no results to merge",
            Some(Heading { plan: None, .. }) => {
                "these results are of no shards, so only the project can say what they lack"
            }
            Some(_) => "only the project can say which cases are selected",
        };
        Error::new(cause).hint("merge in the project's folder, or name its file with --config")
    }

    /// Results that all lie about from an earlier commit agree with each other.
    pub fn require_commit_of(&self, project: &Project) -> Result<()> {
        let (Some(heading), Some((repo, ours))) = (&self.heading, head_of(project)?) else { return Ok(()) };
        let cause = match (&heading.commit, heading.plan.as_ref().filter(|_| !heading.task.records)) {
            (Some(theirs), _) if *theirs != ours => {
                format!("the results are of commit {theirs:.10}, and this checkout is at {ours:.10}")
            }
            (Some(_), Some(plan)) if plan.edits != edits(&repo, &ours)? => {
                "this checkout has other uncommitted changes than the shards had".into()
            }
            _ => return Ok(()),
        };
        Err(Error::new(cause).hint("run the sweeps again, or merge outside the project"))
    }

    /// Adds an error for each of `wanted` that has no result. `all` are the project's cases.
    pub fn require(&mut self, wanted: &[Case], all: &[Case]) {
        let stems = BTreeMap::from_iter(all.iter().map(|case| (&case.id, case.stem.as_str())));
        // A machine checks the one variant that fits it, which may have no baseline yet.
        let stem = |id: &String| {
            stems.get(id).copied().or(id.rsplit_once('@').map(|(stem, _)| stem)).map(str::to_owned)
        };
        let covered = BTreeSet::from_iter(self.reports.keys().filter_map(stem));
        for case in wanted {
            let takes_its_own = self.is_of_gate() || case.exact && case.variant.is_some();
            if takes_its_own || !covered.contains(&case.stem) {
                let error = Error::new("it was not compared: none of the results holds it")
                    .hint("merge its results too, or name the cases that you mean");
                self.reports.entry(case.id.clone()).or_insert_with(|| CaseReport::of_error(&case.id, error));
            }
        }
    }
}
