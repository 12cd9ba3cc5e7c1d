//! What the CI service says about the job that we run in.

use serde_json::Value;

/// The value of an environment variable. An empty one counts as unset, as CI services leave them.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

pub fn under_github_actions() -> bool {
    variable("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

#[derive(Debug, Default, PartialEq)]
pub struct Job {
    pub in_ci: bool,
    /// It runs for a pull request from another repository.
    pub for_fork: bool,
    /// The default branch's name, if the job runs on it.
    pub on_default_branch: Option<String>,
    pub commit: Option<String>,
    pub run: Option<String>,
}

impl Job {
    pub fn current() -> Self {
        let event = variable("GITHUB_EVENT_PATH").and_then(|path| std::fs::read(path).ok());
        Self::from(
            &variable,
            &event.and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default(),
        )
    }

    fn from(variable: &dyn Fn(&str) -> Option<String>, event: &Value) -> Self {
        let is_on =
            |name| variable(name).is_some_and(|value| !["false", "0"].contains(&&*value.to_lowercase()));
        if is_on("GITHUB_ACTIONS") {
            Self::github(variable, event)
        } else if is_on("GITLAB_CI") {
            Self::gitlab(variable)
        } else {
            Self { in_ci: is_on("CI"), ..Self::default() }
        }
    }

    fn github(variable: &dyn Fn(&str) -> Option<String>, event: &Value) -> Self {
        let text = |pointer| event.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        let repository = variable("GITHUB_REPOSITORY").or_else(|| text("/pull_request/base/repo/full_name"));
        let source = text("/pull_request/head/repo/full_name")
            .or_else(|| text("/workflow_run/head_repository/full_name"));
        let for_pull_request = event.get("pull_request").is_some()
            || variable("GITHUB_EVENT_NAME").is_some_and(|name| name.starts_with("pull_request"));
        let branch = match variable("GITHUB_REF") {
            Some(reference) => reference.strip_prefix("refs/heads/").map(str::to_owned),
            None => variable("GITHUB_REF_NAME"),
        };
        let is_default = |branch: &String| match text("/repository/default_branch") {
            Some(default) => *branch == default,
            None => branch == "main" || branch == "master",
        };
        let run = variable("GITHUB_RUN_ID").map(|id| match (variable("GITHUB_SERVER_URL"), &repository) {
            (Some(server), Some(repository)) => format!("{server}/{repository}/actions/runs/{id}"),
            _ => id,
        });
        Self {
            in_ci: true,
            // A pull request whose source is unknown, as when the fork was deleted, counts as a fork's.
            for_fork: source.map_or(for_pull_request, |source| Some(source) != repository),
            on_default_branch: branch.filter(is_default),
            commit: variable("GITHUB_SHA"),
            run,
        }
    }

    fn gitlab(variable: &dyn Fn(&str) -> Option<String>) -> Self {
        let differ = |source, target| variable(source).is_some_and(|source| Some(source) != variable(target));
        Self {
            in_ci: true,
            for_fork: differ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "CI_MERGE_REQUEST_PROJECT_ID")
                || differ(
                    "CI_EXTERNAL_PULL_REQUEST_SOURCE_REPOSITORY",
                    "CI_EXTERNAL_PULL_REQUEST_TARGET_REPOSITORY",
                ),
            on_default_branch: variable("CI_COMMIT_BRANCH")
                .filter(|branch| Some(branch) == variable("CI_DEFAULT_BRANCH").as_ref()),
            commit: variable("CI_COMMIT_SHA"),
            run: variable("CI_JOB_URL").or_else(|| variable("CI_PIPELINE_ID")),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn job(variables: &str, event: &Value) -> Job {
        let lookup = |name: &str| {
            variables.split(' ').find_map(|pair| Some(pair.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        Job::from(&lookup, event)
    }

    #[test]
    fn forks_and_default_branches() {
        let from = |name: Value| json!({"pull_request": {"head": {"repo": {"full_name": name}}}});
        let trunk = json!({"repository": {"default_branch": "trunk"}});
        let github = "GITHUB_ACTIONS=true GITHUB_REPOSITORY=lab/heat";
        let gitlab = "GITLAB_CI=true CI_DEFAULT_BRANCH=main CI_MERGE_REQUEST_PROJECT_ID=1";
        for (service, more, event, fork, default) in [
            (github, "GITHUB_REF=refs/pull/1/merge", from(json!("lab/heat")), false, false),
            (github, "GITHUB_REF=refs/pull/1/merge", from(json!("other/heat")), true, false),
            (github, "GITHUB_REF=refs/pull/1/merge", from(Value::Null), true, false),
            (github, "GITHUB_EVENT_NAME=pull_request_target", Value::Null, true, false),
            (
                github,
                "",
                json!({"workflow_run": {"head_repository": {"full_name": "other/heat"}}}),
                true,
                false,
            ),
            (github, "GITHUB_REF=refs/heads/trunk", trunk.clone(), false, true),
            (github, "GITHUB_REF=refs/heads/main", trunk.clone(), false, false),
            (github, "GITHUB_REF=refs/tags/trunk", trunk, false, false),
            (github, "GITHUB_REF=refs/heads/main", Value::Null, false, true),
            (gitlab, "CI_COMMIT_BRANCH=main", Value::Null, false, true),
            (gitlab, "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=1", Value::Null, false, false),
            (gitlab, "CI_MERGE_REQUEST_SOURCE_PROJECT_ID=2", Value::Null, true, false),
        ] {
            let job = job(&format!("{service} {more}"), &event);
            assert_eq!((job.for_fork, job.on_default_branch.is_some()), (fork, default), "{more} {event}");
        }
    }

    #[test]
    fn ci_can_be_switched_off() {
        assert!(job("CI=true", &Value::Null).in_ci);
        assert!(!job("CI=False", &Value::Null).in_ci);
    }
}
