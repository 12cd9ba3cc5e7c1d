//! The workflows of `init --ci github`, whose shell steps run here as a runner would run them.

use std::collections::BTreeMap;

use basemint_needs::needs;
use serde_json::{Value, json};

use super::{MAINTAINER, ORIGIN, hosted, runner};
use crate::stores::oidc::Service;
use crate::support::{Mock, Output, Reply, World, actionlint};

/// One run of one workflow. `context` holds the value of each expression that it may use, and no
/// `vars`, as for a fork.
struct Run<'a> {
    service: &'a Service,
    workflow: Value,
    name: String,
    branch: &'a str,
    context: BTreeMap<String, String>,
    /// The targets of the branch's pull requests.
    targets: &'static [&'static str],
}

impl<'a> Run<'a> {
    fn of(service: &'a Service, workflow: &str, branch: &'a str) -> Self {
        let text = service.world.read(&format!(".github/workflows/basemint-{workflow}.yml"));
        let context = [
            ("github.event_name", "workflow_dispatch"),
            ("github.actor_id", MAINTAINER),
            ("github.ref_name", branch),
            ("github.event.repository.default_branch", "main"),
            ("inputs.dry_run", "false"),
        ];
        let runs = std::fs::read_dir(&service.world.root).unwrap().count();
        let context = context.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        Self {
            service,
            workflow: serde_saphyr::from_str(&text).unwrap(),
            name: format!("run{runs}"),
            branch,
            context,
            targets: &["main"],
        }
    }

    fn given(mut self, name: &str, value: &str) -> Self {
        self.context.insert(name.into(), value.into());
        self
    }

    fn expand(&self, text: &Value) -> String {
        let mut parts = text.as_str().unwrap().split("${{ ");
        let start = parts.next().unwrap().to_owned();
        parts.fold(start, |text, part| {
            let (name, rest) = part.split_once(" }}").unwrap();
            text + self.context.get(name).map_or("", String::as_str) + rest
        })
    }

    fn holds(&self, condition: &Value) -> bool {
        let value = |word: &str| match word.strip_prefix('\'') {
            Some(text) => text.trim_end_matches('\'').to_owned(),
            None => self.context.get(word).cloned().unwrap_or_default(),
        };
        let mut alternatives = condition.as_str().unwrap_or_default().split(" || ");
        alternatives.any(|part| match Vec::from_iter(part.split_whitespace())[..] {
            [] => true,
            ["failure()"] => false,
            ["${{", "!inputs.dry_run", "}}"] => value("inputs.dry_run") == "false",
            [one, "==", other] => value(one) == value(other),
            [one, "!=", other] => value(one) != value(other),
            _ => panic!("unknown condition {condition}"),
        })
    }

    fn api(&self) -> Mock {
        let asked = format!("/repos/lab/heat/pulls?head=lab%3a{}", self.branch);
        let pulls = Value::from_iter(self.targets.iter().map(|name| json!({"base": {"ref": name}})));
        Mock::start(move |request, _| match request.target.eq_ignore_ascii_case(&asked) {
            true => Reply::new(200, pulls.to_string()),
            false => Reply::new(404, "{}"),
        })
    }

    fn with_env(&self, world: &World, table: &Value) -> World {
        let settings = table["env"].as_object().into_iter().flatten();
        settings.fold(world.clone(), |world, (name, value)| world.with(name, &self.expand(value)))
    }

    /// The output of the job's last shell step, or of the first that failed. `None` if it was skipped.
    fn job(&mut self, id: &str) -> Option<Output> {
        let (job, origin) = (self.workflow["jobs"][id].clone(), &self.service.world);
        if !self.holds(&job["if"]) {
            return None;
        }
        let [temp, artifacts] =
            [id, "artifacts"].map(|folder| origin.beside(&format!("{}/{folder}", self.name)));
        let mut runner = runner(origin, &temp, "pipx", "install")
            .with("GITHUB_ACTIONS", "true")
            .with("GITHUB_REPOSITORY", "lab/heat")
            .with("GITHUB_REPOSITORY_OWNER", "lab")
            .with("GITHUB_REF", &format!("refs/heads/{}", self.branch))
            .with("GITHUB_REF_NAME", self.branch)
            .with("GITHUB_STEP_SUMMARY", &format!("{temp}/summary"))
            .with("GITHUB_OUTPUT", &format!("{temp}/outputs"))
            .with("RUNNER_TEMP", &temp);
        if job["permissions"]["pull-requests"] == "read" {
            runner = runner.with("GITHUB_API_URL", &self.api().url);
        }
        if self.context["github.event_name"] == "pull_request" {
            runner = runner.with("GITHUB_BASE_REF", self.targets[0]);
        }
        if job["permissions"]["id-token"] == "write" {
            let claims = json!({
                "repository_id": "42", "repository_owner_id": "7", "environment": job["environment"],
                "actor_id": self.context["github.actor_id"], "event_name": self.context["github.event_name"],
            });
            runner = self.service.offering_tokens(&runner, &claims);
        }
        // A job sees the outputs of those that it needs, and of no others.
        let uses = job.to_string();
        for needed in uses.split("needs.").skip(1).filter_map(|rest| rest.split('.').next()) {
            assert!(job["needs"].to_string().contains(needed), "{id} does not need {needed}");
        }
        self.context.insert("runner.temp".into(), temp.clone());

        let mut last = None;
        for step in job["steps"].as_array().unwrap() {
            if !self.holds(&step["if"]) {
                continue;
            }
            let option = |name: &str| self.expand(&step["with"][name]);
            let script = match step["uses"].as_str().map(|action| action.split_once('@').unwrap().0) {
                None => step["run"].as_str().unwrap().to_owned(),
                Some("actions/checkout") => {
                    let depth = if step["with"]["fetch-depth"] == 0 { "" } else { "--depth 1" };
                    let commit = if step["with"]["ref"].is_null() { "HEAD".into() } else { option("ref") };
                    format!(
                        "git clone -q {depth} -b {} file://{}/{ORIGIN} .; git checkout -q {commit}",
                        self.branch,
                        origin.root.display()
                    )
                }
                Some("actions/upload-artifact") => format!("cp -R {} {artifacts}", option("path")),
                Some("actions/download-artifact") => format!("cp -R {artifacts} {}", option("path")),
                Some(action) => panic!("unknown action {action}"),
            };
            assert!(!script.contains("${{"), "an expression is pasted into a script:\n{script}");
            runner.write("../step.sh", script).write("../outputs", "");
            let shell = [&self.workflow, &job, step]
                .iter()
                .fold(runner.clone(), |world, table| self.with_env(&world, table));
            let output = Output::of(shell.command("bash").args(["-e", "../step.sh"]));
            if output.code != Some(0) {
                return Some(output);
            }
            for (name, value) in runner.read("../outputs").lines().filter_map(|line| line.split_once('=')) {
                self.context
                    .insert(format!("steps.{}.outputs.{name}", step["id"].as_str().unwrap()), value.into());
            }
            last = step["run"].is_string().then_some(output).or(last);
        }
        for (name, value) in job["outputs"].as_object().into_iter().flatten() {
            self.context.insert(format!("needs.{id}.outputs.{name}"), self.expand(value));
        }
        last
    }

    fn summary(&self, job: &str) -> String {
        self.service.world.read(&format!("../{}/{job}/summary", self.name))
    }

    /// The mint's jobs before the one that writes.
    fn executed(mut self) -> Self {
        self.job("base").unwrap().exits(0);
        self.job("execute").unwrap().exits(0);
        self
    }

    fn mints(self) -> Output {
        let mut run = self.executed();
        run.job("mint").unwrap().exits(0);
        assert!(run.summary("mint").contains("Approve workflows to run"));
        run.service.world.git(&format!("pull -q origin {}", run.branch));
        run.job("verify").unwrap().exits(0)
    }
}

/// A project whose first baseline the workflow has minted, on the branch `change`.
fn adopted() -> Service {
    let service = hosted("github");
    Run::of(&service, "mint", "change").mints().says("0 different");
    service.world.git("push -q origin change:main");
    service
}

fn gate(service: &Service) -> Run<'_> {
    Run::of(service, "gate", "change").given("github.event_name", "pull_request")
}

fn push(world: &World) {
    world.commit().git("push -q origin change");
}

#[needs("jq", "curl")]
#[test]
fn the_workflows_gate_mint_and_check() {
    let service = adopted();
    let (world, daemon) = (&service.world, &service.daemon);
    let mut idle = Run::of(&service, "mint", "change").executed();
    assert!(idle.job("mint").is_none() && idle.summary("execute").contains("nothing to mint"));

    push(world.set_flux("2.5"));
    let mut red = gate(&service);
    red.job("gate").unwrap().exits(1).says("::error");
    assert!(red.summary("gate").contains("flux"));

    let mut dry = Run::of(&service, "mint", "change").given("inputs.dry_run", "true").executed();
    dry.job("mint").unwrap().exits(0).says("would upload 1 blob");
    assert!(dry.job("verify").is_none() && !daemon.holds(r#"{"flux": 2.5}"#));

    Run::of(&service, "mint", "change").given("inputs.cases", "a*").mints().says("executed").says("replayed");
    assert!(world.manifest()["test_case_version"] == 2 && daemon.holds(r#"{"flux": 2.5}"#));
    gate(&service).job("gate").unwrap().exits(0);

    Run::of(&service, "nightly", "main").job("check").unwrap().exits(0).says("0 different");
    std::fs::remove_file(daemon.path_of(r#"{"flux": 1.5}"#)).unwrap();
    Run::of(&service, "nightly", "main").job("check").unwrap().exits(2).says("lacks 1 blob");
}

#[needs("jq", "curl")]
#[test]
fn a_broken_default_branch_fails_after_the_push_and_at_night() {
    let service = adopted();
    service.world.set_flux("2.5").commit().git("push -q origin change change:main");
    let on = |event, branch| {
        let mut run = Run::of(&service, "nightly", branch).given("github.event_name", event);
        assert!(run.workflow["on"].get(event).is_some());
        run.job("check")
    };
    on("push", "main").unwrap().exits(1).says("flux");
    on("schedule", "main").unwrap().exits(1).says("flux");
    assert!(on("push", "change").is_none());
}

#[needs("jq", "curl")]
#[test]
fn a_mint_bumps_the_version_of_the_pull_requests_target() {
    let service = adopted();
    let world = &service.world;
    let into = |targets| Run { targets, ..Run::of(&service, "mint", "change") };
    push(world.set_flux("2.5"));
    into(&[]).mints();
    world.git("push -q origin change:release");

    push(world.set_flux("3.5"));
    into(&["main", "release"]).job("base").unwrap().exits(1).says("several branches");
    into(&["release"]).mints();
    assert_eq!(world.manifest()["test_case_version"], 3);
    Run { targets: &["release"], ..gate(&service) }.job("gate").unwrap().exits(0);

    world.git("push -q origin change:next");
    push(world.set_flux("4.5"));
    into(&["main", "release"]).given("inputs.base", "next").mints();
    assert_eq!(world.manifest()["test_case_version"], 4);
}

#[needs("jq", "curl")]
#[test]
fn naming_the_environment_is_not_enough_to_write() {
    let service = hosted("github");
    for (claim, value) in [("actor_id", "1002"), ("event_name", "push")] {
        let run = Run::of(&service, "mint", "change").given(&format!("github.{claim}"), value);
        run.executed().job("mint").unwrap().exits(2).says(&format!("differs in `{claim}`"));
    }
    assert!(service.daemon.is_empty());
}

#[needs("jq", "curl")]
#[test]
fn the_project_cannot_steer_the_job_that_writes() {
    let service = adopted();
    let world = &service.world;
    Run::of(&service, "mint", "main").job("base").unwrap().exits(1).says("pull request's branch");
    let mut odd = Run::of(&service, "mint", "change").given("inputs.cases", "a;touch ../ran");
    odd.job("base").unwrap().exits(0);
    odd.job("execute").unwrap().exits(2).says("a;touch");

    push(world.set_flux("2.5").append("sim.sh", "echo changed > README; git add README\n"));
    Run::of(&service, "mint", "change").mints();
    assert_eq!(
        world.git("show --name-only --format="),
        "cases/a/manifest.json\ncases/a/regression/metrics.json\n"
    );
}

#[needs("actionlint")]
#[test]
fn the_workflows_pass_actionlint_and_find_a_project_in_a_subfolder() {
    let actionlint = actionlint();
    let world = World::empty();
    world.run("init --ci github").exits(2).says("git init");
    assert!(!world.has("basemint.toml"));
    world.shell("git init -q; mkdir 'my model'; cd 'my model'; basemint init --ci github").exits(0);
    assert!(
        world
            .read(".github/workflows/basemint-gate.yml")
            .contains(r#"BASEMINT_CONFIG: "my model/basemint.toml""#)
    );
    let listed = world.with("BASEMINT_CONFIG", "my model/basemint.toml").run("list --json").exits(0).json();
    assert_eq!(listed[0]["path"], "my model/tests/baselines/default");

    let shellcheck = actionlint.with_file_name("shellcheck");
    Output::of(world.command(&actionlint).arg("-shellcheck").arg(&shellcheck)).exits(0);
    Output::of(world.command(shellcheck).arg(".github/basemint-setup.sh")).exits(0);

    let again = "cd 'my model'; basemint init --ci github";
    world.append(".github/basemint-setup.sh", "make\n").shell(again).exits(0).never_says("wrote");
    world
        .append(".github/workflows/basemint-gate.yml", "# mine\n")
        .shell(again)
        .exits(2)
        .says("already exists");
}
