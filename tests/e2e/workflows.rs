//! The workflows of `init --ci github`, whose shell steps run here as a runner would run them.

use std::collections::BTreeMap;

use basemint_needs::needs;
use serde_json::Value;

use crate::oidc::{Service, service};
use crate::support::{Output, World, actionlint};

/// One run of one workflow. `context` holds the value of each expression that it may use.
struct Run<'a> {
    service: &'a Service,
    workflow: Value,
    name: String,
    branch: &'a str,
    context: BTreeMap<String, String>,
}

impl<'a> Run<'a> {
    fn of(service: &'a Service, workflow: &str, branch: &'a str) -> Self {
        let text = service.world.read(&format!(".github/workflows/basemint-{workflow}.yml"));
        let context = [
            ("vars.BASEMINT_STORE", &*service.daemon.url),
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
        }
    }

    fn input(mut self, name: &str, value: &str) -> Self {
        self.context.insert(format!("inputs.{name}"), value.into());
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
        let value = |name: &str| self.context.get(name).map_or("", String::as_str);
        match Vec::from_iter(condition.as_str().unwrap_or_default().split_whitespace())[..] {
            [] => true,
            ["failure()"] => false,
            ["${{", "!inputs.dry_run", "}}"] => value("inputs.dry_run") == "false",
            [name, "==", text] => value(name) == text.trim_matches('\''),
            [name, "!=", text] => value(name) != text.trim_matches('\''),
            _ => panic!("unknown condition {condition}"),
        }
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
        let mut runner = origin
            .with("HOME", &format!("{temp}/home"))
            .with("CI", "true")
            .with("GITHUB_ACTIONS", "true")
            .with("GITHUB_REPOSITORY", "lab/heat")
            .with("GITHUB_REF", &format!("refs/heads/{}", self.branch))
            .with("GITHUB_REF_NAME", self.branch)
            .with("GITHUB_STEP_SUMMARY", &format!("{temp}/summary"))
            .with("GITHUB_OUTPUT", &format!("{temp}/outputs"))
            .with("RUNNER_TEMP", &temp);
        runner.dir = format!("{temp}/checkout").into();
        std::fs::create_dir_all(&runner.dir).unwrap();
        if job["permissions"]["id-token"] == "write" {
            runner = self.service.offering_tokens(&runner, "42");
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
                        "git clone -q {depth} -b {} file://{}/origin .; git checkout -q {commit}",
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
            let output =
                self.with_env(&self.with_env(&runner, &self.workflow), step).shell("bash -e ../step.sh");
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

    /// All three jobs of the mint.
    fn mints(mut self) -> Output {
        self.job("execute").unwrap().exits(0);
        self.job("mint").unwrap().exits(0);
        self.service.world.git(&format!("pull -q origin {}", self.branch));
        self.job("verify").unwrap().exits(0)
    }
}

/// A project whose first baseline the workflow has minted, on the branch `change`.
fn adopted() -> Service {
    let service = service(300);
    let world = &service.world;
    world.run("init --ci github").exits(0).says("basemint-mint.yml");
    world.append("sim.sh", "test -z \"$ACTIONS_ID_TOKEN_REQUEST_URL\"\n").commit();
    world.shell("git init -q --bare ../origin && git remote add origin ../origin").exits(0);
    world.shell("git checkout -q -b change && git push -q origin main change").exits(0);
    Run::of(&service, "mint", "change").mints().says("replayed");
    world.git("push -q origin change:main");
    service
}

fn push(world: &World) {
    world.commit().git("push -q origin change");
}

#[test]
fn the_workflows_gate_mint_and_replay() {
    let service = adopted();
    let (world, daemon) = (&service.world, &service.daemon);
    let mut idle = Run::of(&service, "mint", "change");
    idle.job("execute").unwrap().exits(0);
    assert!(idle.job("mint").is_none() && idle.summary("execute").contains("nothing to mint"));

    push(world.set_flux("2.5"));
    let mut gate = Run::of(&service, "gate", "change");
    gate.job("gate").unwrap().exits(1).says("::error");
    assert!(gate.summary("gate").contains("flux"));

    let mut dry = Run::of(&service, "mint", "change").input("dry_run", "true");
    dry.job("execute").unwrap().exits(0);
    dry.job("mint").unwrap().exits(0).says("would upload 1 blob");
    assert!(dry.job("verify").is_none() && !daemon.holds(r#"{"flux": 2.5}"#));

    Run::of(&service, "mint", "change").input("cases", "a*").mints().says("executed").says("replayed");
    assert!(world.manifest()["test_case_version"] == 2 && daemon.holds(r#"{"flux": 2.5}"#));
    Run::of(&service, "gate", "change").job("gate").unwrap().exits(0);

    Run::of(&service, "nightly", "main").job("replay").unwrap().exits(0).says("0 different");
    std::fs::remove_file(daemon.path_of(r#"{"flux": 1.5}"#)).unwrap();
    Run::of(&service, "nightly", "main").job("replay").unwrap().exits(2).says("lacks 1 blob");
}

#[test]
fn the_project_cannot_steer_the_job_that_writes() {
    let service = adopted();
    let world = &service.world;
    Run::of(&service, "mint", "main").job("execute").unwrap().exits(1).says("pull request's branch");
    Run::of(&service, "mint", "change").input("cases", "a;touch ../ran").job("execute").unwrap().exits(2);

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

#[test]
fn the_gitlab_pipeline_of_the_manual_gates_and_mints() {
    let service = adopted();
    let world = &service.world;
    let page = include_str!("../../docs/ci.md");
    let pipeline: Value =
        serde_saphyr::from_str(page.split("```yaml").nth(1).unwrap().split("```").next().unwrap()).unwrap();
    push(world.set_flux("2.5").write("ci/setup.sh", "true\n"));

    let job = |id: &str| {
        world.git(&format!("clone -q -b change ../origin ../{id}"));
        let mut runner = service.daemon.reader(world).with("HOME", &world.beside(&format!("{id}-home")));
        runner.dir = world.root.join(id);
        let variables = "GITLAB_CI=true CI_DEFAULT_BRANCH=main CI_COMMIT_BRANCH=change BASE=origin/main GITLAB_USER_NAME=Test GITLAB_USER_EMAIL=test@example.org";
        for (name, value) in variables.split(' ').filter_map(|pair| pair.split_once('=')) {
            runner = runner.with(name, value);
        }
        if pipeline[id]["id_tokens"].is_object() {
            runner = runner.with("BASEMINT_OIDC_TOKEN", &service.id_token());
            runner.shell("cp ../execute/bundle.tar ../execute/accepted.patch .").exits(0);
        }
        let steps = [&pipeline["default"]["before_script"], &pipeline[id]["script"]];
        let lines = steps.iter().flat_map(|list| list.as_array().unwrap()).map(|line| line.as_str().unwrap());
        runner.shell(&lines.fold("set -e".to_owned(), |script, line| script + "\n" + line))
    };
    job("gate").exits(1).says("flux");
    job("execute").exits(0);
    job("mint").exits(0).says("minted version 2");
    job("verify").exits(0).says("replayed");
    job("nightly").exits(0).says("0 different");
}
