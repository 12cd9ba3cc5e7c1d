//! The jobs of `init --ci gitlab`, against a stand-in for the API, the package registry and the runner.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use basemint_needs::needs;
use serde_json::{Value, json};

use super::{ORIGIN, hosted, runner};
use crate::stores::oidc::Service;
use crate::support::{Mock, Output, Reply, World, actionlint};

type Variables = BTreeMap<String, String>;

/// What the API holds, by path.
type Held = Arc<Mutex<BTreeMap<String, Vec<u8>>>>;

struct Gitlab {
    service: Service,
    api: Mock,
    held: Held,
    /// Of merge request 5, which is for the branch `change`: its project's id and path, and its target.
    source: (&'static str, &'static str),
    target: &'static str,
}

/// Its jobs, with `extends` resolved, as the input `mint` makes them.
fn jobs(world: &World, mint: &str) -> Value {
    let body = |path| -> Value {
        let text = world.read(path).replace("$[[ inputs.mint ]]", &json!(mint).to_string());
        serde_saphyr::from_str(text.split_once("\n---\n").unwrap().1).unwrap()
    };
    let entry = body(".gitlab-ci.yml");
    assert_eq!(entry["include"][0]["inputs"]["mint"], mint);
    let all = body(entry["include"][0]["local"].as_str().unwrap());
    let visible = all.as_object().unwrap().keys().filter(|name| !name.starts_with('.'));
    Value::from_iter(visible.map(|name| (name, extended(&all, name))))
}

fn extended(all: &Value, name: &str) -> Value {
    let Some(parent) = all[name]["extends"].as_str() else { return all[name].clone() };
    let mut job = extended(all, parent);
    for (key, value) in all[name].as_object().unwrap() {
        match (job[key].as_object_mut(), value.as_object()) {
            (Some(table), Some(more)) => table.extend(more.clone()),
            _ => job[key] = value.clone(),
        }
    }
    job
}

fn script(job: &Value) -> String {
    let lines = ["before_script", "script"].into_iter().flat_map(|key| job[key].as_array().unwrap());
    lines.fold("set -eo pipefail\n".to_owned(), |script, line| script + line.as_str().unwrap() + "\n")
}

fn value<'a>(word: &'a str, variables: &'a Variables) -> &'a str {
    match word.strip_prefix('$') {
        Some(name) => variables.get(name).map_or("", String::as_str),
        None => word.trim_matches('"'),
    }
}

fn holds(rule: &Value, variables: &Variables) -> bool {
    rule["if"].as_str().unwrap().split(" && ").all(|part| match Vec::from_iter(part.split(' '))[..] {
        [one, "==", other] => value(one, variables) == value(other, variables),
        [one, "!=", other] => value(one, variables) != value(other, variables),
        _ => panic!("unknown rule {rule}"),
    })
}

fn api(held: Held) -> Mock {
    Mock::start(move |request, _| {
        let mut held = held.lock().unwrap();
        let path = request.target.trim_start_matches("/api/v4/projects/");
        let packages = format!("{}/packages/generic/", path.split('/').next().unwrap());
        match (&*request.method, path.split_once("packages?package_name=basemint-proposal&package_version="))
        {
            _ if request.header("job-token") != Some("of-job") => Reply::new(401, "{}"),
            ("GET", Some((_, version))) => Reply::new(
                200,
                json!([{"id": 9, "name": "basemint-proposal", "version": version}]).to_string(),
            ),
            ("GET", None) if held.contains_key(path) => Reply::new(200, &held[path]),
            ("PUT", _) => {
                held.insert(path.into(), request.body.clone());
                Reply::new(201, "{}")
            }
            ("DELETE", _) if path == "42/packages/9" => {
                held.retain(|path, _| !path.starts_with(&packages));
                Reply::new(204, "")
            }
            _ => Reply::new(404, "{}"),
        }
    })
}

impl Gitlab {
    /// A project whose first baseline the jobs have minted, on the branch `change`.
    fn adopted() -> Self {
        let (service, held) = (hosted("gitlab"), Held::default());
        let gitlab =
            Self { service, api: api(held.clone()), held, source: ("42", "lab/heat"), target: "main" };
        let world = &gitlab.service.world;
        let [of_job, to_push] =
            ["gitlab-ci-token:of-job", "basemint:to-push"].map(|user| gitlab.address(user));
        // The job's token may only read.
        let root = world.root.display();
        let hosting = format!(
            "[url \"file://{root}/\"]\ninsteadOf = {of_job}\ninsteadOf = {to_push}\n[url \"file://{root}/refused/\"]\npushInsteadOf = {of_job}\n"
        );
        world.append("../gitconfig", &hosting);
        gitlab.push();
        gitlab.mints();
        world.git("push -q origin change:main");
        gitlab
    }

    fn address(&self, user: &str) -> String {
        self.api.url.replace("://", &format!("://{user}@")) + "/"
    }

    /// Commits, and updates the merge request.
    fn push(&self) {
        let world = self.service.world.commit();
        world.git(&format!("push -q ../{}.git change", self.source.1));
        world.git("push -q origin change:refs/merge-requests/5/head");
        let request = json!({
            "state": "opened", "sha": world.git("rev-parse HEAD").trim(), "source_branch": "change",
            "source_project_id": self.source.0.parse::<u32>().unwrap(), "target_branch": self.target,
        });
        self.held.lock().unwrap().insert("42/merge_requests/5".into(), request.to_string().into());
    }

    /// Runs the job in a pipeline for `branch`, unless its rules leave it out. It also returns its checkout.
    fn job(&self, name: &str, source: &str, branch: &str, more: &[(&str, &str)]) -> Option<(Output, World)> {
        let world = &self.service.world;
        let job = &jobs(world, if source == "web" { "5" } else { "" })[name];
        let for_request = source == "merge_request_event";
        let (id, path) = if for_request { self.source } else { ("42", "lab/heat") };
        let commit = world.git(&format!("-C ../{path}.git rev-parse {branch}"));
        let repository = format!("{}{path}.git", self.address("gitlab-ci-token:of-job"));
        let (api, project) = (format!("{}/api/v4", self.api.url), format!("{}/{path}", self.api.url));
        let mut predefined = vec![
            ("GITLAB_CI", "true"),
            ("GITLAB_USER_NAME", "Test"),
            ("GITLAB_USER_EMAIL", "test@example.org"),
            ("CI_API_V4_URL", &api),
            ("CI_COMMIT_SHA", commit.trim()),
            ("CI_DEFAULT_BRANCH", "main"),
            ("CI_JOB_TOKEN", "of-job"),
            ("CI_PIPELINE_SOURCE", source),
            ("CI_PROJECT_ID", id),
            ("CI_PROJECT_PATH", path),
            ("CI_PROJECT_URL", &project),
            ("CI_REPOSITORY_URL", &repository),
        ];
        predefined.extend(match for_request {
            true => vec![
                ("CI_MERGE_REQUEST_IID", "5"),
                ("CI_MERGE_REQUEST_PROJECT_ID", "42"),
                ("CI_MERGE_REQUEST_PROJECT_PATH", "lab/heat"),
                ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", id),
                ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", self.target),
            ],
            false => vec![("CI_COMMIT_BRANCH", branch)],
        });
        let own = job["variables"]
            .as_object()
            .unwrap()
            .iter()
            .map(|(name, text)| (&**name, text.as_str().unwrap()));
        let mut variables = Variables::from_iter(
            predefined
                .into_iter()
                .chain(own)
                .chain(more.iter().copied())
                .map(|(name, text)| (name.into(), text.into())),
        );
        job["rules"].as_array().unwrap().iter().find(|rule| holds(rule, &variables))?;
        if let Some(audience) = job["id_tokens"]["BASEMINT_OIDC_TOKEN"]["aud"].as_str() {
            let claims = json!({
                "project_id": id, "ref_protected": (branch == "main").to_string(), "pipeline_source": source,
                "environment": job["environment"]["name"], "environment_protected": "false",
            });
            let token = self.service.id_token(value(audience, &variables), &claims);
            variables.insert("BASEMINT_OIDC_TOKEN".into(), token);
        }

        let folder = world.beside(&format!("job{}", std::fs::read_dir(&world.root).unwrap().count()));
        let machine = runner(world, &folder, "python3", "-I -m pip install");
        let machine = variables.iter().fold(machine, |machine, (name, value)| machine.with(name, value));
        machine.git(&format!("clone -q --single-branch -b {branch} {repository} ."));
        machine.git("checkout -q --detach");
        machine.write("../script.sh", script(job));
        Some((Output::of(machine.command("bash").arg("../script.sh")), machine))
    }

    fn in_request(&self, name: &str) -> Output {
        self.job(name, "merge_request_event", "change", &[("BASEMINT_PART_SIZE", "2K")]).unwrap().0
    }

    fn mint(&self, token: &str) -> (Output, World) {
        self.job("basemint-mint", "web", "main", &[("BASEMINT_PUSH_TOKEN", token)]).unwrap()
    }

    fn mints(&self) -> Output {
        self.in_request("basemint-propose").exits(0).says("mint = 5");
        let output = self.mint("to-push").0.exits(0).never_says("to-push");
        self.service.world.git("pull -q origin change");
        output
    }

    /// As the merge request's author does.
    fn take_the_patch(&self, (output, checkout): (Output, World)) {
        output.exits(0).says("git am --keep-cr basemint-minted.patch");
        self.service.world.git(&format!("am --keep-cr {}/basemint-minted.patch", checkout.dir.display()));
        self.push();
    }

    fn parts_held(&self) -> usize {
        self.held.lock().unwrap().keys().filter(|path| path.contains("/part-")).count()
    }
}

#[needs("jq", "curl", "split")]
#[test]
fn the_jobs_gate_mint_and_check() {
    let gitlab = Gitlab::adopted();
    let (world, daemon) = (&gitlab.service.world, &gitlab.service.daemon);
    gitlab.push();
    gitlab.mint("to-push").0.exits(1).says("Run basemint-propose");
    gitlab.in_request("basemint-propose").exits(0).says("nothing to mint");
    gitlab.mint("to-push").0.exits(0).says("nothing to mint");

    world.set_flux("2.5");
    gitlab.push();
    let (gate, checkout) = gitlab.job("basemint-gate", "merge_request_event", "change", &[]).unwrap();
    gate.exits(1).says("flux");
    let kept = &jobs(world, "")["basemint-gate"]["artifacts"];
    for file in [&kept["paths"][0], &kept["reports"]["junit"]] {
        assert!(checkout.read(file.as_str().unwrap()).contains("flux"));
    }

    gitlab.in_request("basemint-propose").exits(0);
    assert!(gitlab.parts_held() > 1 && !daemon.holds(r#"{"flux": 2.5}"#));
    gitlab.mint("to-push").0.exits(0).says("minted version 2");
    assert!(gitlab.parts_held() == 0 && daemon.holds(r#"{"flux": 2.5}"#));
    gitlab.in_request("basemint-gate").exits(0).says("executed");

    let nightly =
        |source, branch| gitlab.job("basemint-nightly", source, branch, &[]).map(|(output, _)| output);
    nightly("schedule", "main").unwrap().exits(0).says("0 different");
    assert!(nightly("push", "change").is_none());
    world.git("push -q origin change:main");
    nightly("push", "main").unwrap().exits(1).says("flux");
    nightly("schedule", "main").unwrap().exits(1).says("flux");
}

#[needs("jq", "curl", "split")]
#[test]
fn a_mint_bumps_the_targets_version_and_with_no_token_leaves_a_patch() {
    let mut gitlab = Gitlab::adopted();
    let world = gitlab.service.world.clone();
    world.set_flux("2.5");
    gitlab.push();
    gitlab.mints();
    world.git("push -q origin change:release");

    gitlab.target = "release";
    world.set_flux("3.5");
    gitlab.push();
    gitlab.in_request("basemint-propose").exits(0);
    gitlab.take_the_patch(gitlab.mint(""));
    assert_eq!(world.manifest()["test_case_version"], 3);
    gitlab.in_request("basemint-gate").exits(0);
}

#[needs("jq", "curl", "split")]
#[test]
fn a_fork_is_judged_by_the_parents_branch_and_gets_a_patch() {
    let mut gitlab = Gitlab::adopted();
    let world = gitlab.service.world.clone();
    // It has no `main` of its own.
    world.git("init -q --bare ../other/heat.git");
    gitlab.source = ("43", "other/heat");
    world.set_flux("2.5");
    gitlab.push();
    gitlab.in_request("basemint-gate").exits(1).says("flux");
    gitlab.in_request("basemint-propose").exits(0);

    let before = world.git("ls-remote origin change");
    gitlab.take_the_patch(gitlab.mint("to-push"));
    assert_eq!(world.git("ls-remote origin change"), before);
    gitlab.in_request("basemint-gate").exits(0).says("executed");
}

#[needs("jq", "curl", "split")]
#[test]
fn a_merge_request_cannot_steer_the_job_that_writes() {
    let gitlab = Gitlab::adopted();
    let (world, daemon) = (&gitlab.service.world, &gitlab.service.daemon);
    let tell = "test -z \"${BASEMINT_OIDC_TOKEN:-}\" || touch ../ran\n";
    world.set_flux("2.5").append("sim.sh", "echo changed > README; git add README\n");
    world.append(".gitlab/basemint-setup.sh", tell);
    gitlab.push();
    gitlab.in_request("basemint-propose").exits(0);

    // A branch's own copy of the job may drop its rule, and still name the environment.
    assert!(gitlab.job("basemint-mint", "web", "change", &[]).is_none());
    let unruly = [("CI_COMMIT_BRANCH", "main")];
    let (refused, _) = gitlab.job("basemint-mint", "web", "change", &unruly).unwrap();
    refused.exits(2).says("differs in `ref_protected`");
    assert!(!daemon.holds(r#"{"flux": 2.5}"#));

    let (minted, checkout) = gitlab.mint("to-push");
    minted.exits(0);
    assert!(!checkout.has("../ran"));
    assert_eq!(
        world.git(&format!("-C ../{ORIGIN} show --name-only --format= change")),
        "cases/a/manifest.json\ncases/a/regression/metrics.json\n"
    );
}

#[needs("actionlint")]
#[test]
fn the_jobs_pass_shellcheck() {
    let world = World::project();
    world.run("init --ci gitlab").exits(0);
    for (name, job) in jobs(&world, "").as_object().unwrap() {
        world.write(name, script(job));
        Output::of(world.command(actionlint().with_file_name("shellcheck")).args(["--shell=bash", name]))
            .exits(0);
    }
}
