//! What `init` writes, and what it says is left to do.

use basemint_needs::needs;

use super::PACKAGE;
use crate::support::World;

const WORKFLOWS: [(&str, &str); 2] =
    [("github", ".github/workflows/basemint-mint.yml"), ("gitlab", ".gitlab/basemint.yml")];

#[test]
fn it_names_what_is_missing_and_a_later_run_fills_that_in() {
    for (service, file) in WORKFLOWS {
        let world = World::project();
        let init = |options: &str| world.run(&format!("init --ci {service} {options}")).exits(0);
        init("").says(&format!("`basemint init --ci {service} --store URL --package URL`")).says("STORE_URL");
        init(&format!("--package {PACKAGE}")).says(&format!("`basemint init --ci {service} --store URL`"));
        init("--store https://store.example.org")
            .never_says("basemint init")
            .says(r#"audience = "https://store.example.org""#);
        let text = world.read(file);
        assert!(text.contains(PACKAGE) && text.contains(r#"BASEMINT_STORE: "https://store.example.org""#));
        init("").never_says("wrote");

        world.append(file, "# mine\n");
        world
            .run(&format!("init --ci {service} --store https://other.example.org"))
            .exits(2)
            .says("already exists");
        assert_eq!(world.read(file), text + "# mine\n");
    }
}

#[test]
fn the_store_and_the_project_come_from_the_settings() {
    let world = World::project();
    world.replace("basemint.toml", r#""../store""#, "'https://store.example.org/blobs'\nproject = 'heat'");
    let output = world.run("init --ci github").exits(0).says("`basemint init --ci github --package URL`");
    output.says(r#"audience = "https://store.example.org""#).says(r#"project = "heat""#);
    assert!(world.read(WORKFLOWS[0].1).contains(r#"BASEMINT_STORE: "https://store.example.org/blobs""#));
    world.run("init --ci github --store s3://bucket").exits(0).says("bucket's keys").never_says("[[oidc]]");
}

#[test]
fn a_project_that_names_no_store_gets_that_of_its_jobs() {
    let (url, suite) = ("url = \"https://store.example.org\"", "[[suite]]\nroot = 'cases'\n");
    for (before, after) in [
        (suite.to_owned(), format!("{suite}\n[store]\n{url}\n")),
        (format!("{suite}[store]"), format!("{suite}[store]\n{url}\n")),
        (
            format!("[store] # ours\r\n# url = 'x'\r\n{suite}"),
            format!("[store] # ours\r\n{url}\r\n# url = 'x'\r\n{suite}"),
        ),
        (format!("[store]\nurl = '../own'\n{suite}"), format!("[store]\nurl = '../own'\n{suite}")),
    ] {
        let world = World::project();
        world.write("basemint.toml", &before).run("init --ci github --store ../relative").exits(0);
        assert_eq!(world.read("basemint.toml"), before);
        let output = world.run("init --ci github --store https://store.example.org").exits(0);
        assert_eq!(output.stdout.contains("wrote basemint.toml"), before != after);
        assert_eq!(world.read("basemint.toml"), after);
    }
    let (world, inline) = (World::project(), format!("store = {{ project = 'heat' }}\n{suite}"));
    world.write("basemint.toml", &inline);
    world.run("init --ci github --store https://store.example.org").exits(0).says("set the store's `url`");
    assert_eq!(world.read("basemint.toml"), inline);
}

#[test]
fn users_text_stays_text_and_no_password_is_written() {
    let world = World::empty();
    world.git("init -q");
    for (service, package, cause) in [
        ("github", "https://example.org/${{secrets.A}}.whl", "expression"),
        ("gitlab", "https://example.org/$[[inputs.a]].whl", "expression"),
        ("github", "git+https://me:hunter2@example.org/basemint", "password"),
        ("gitlab", "git+https://hunter2@example.org/basemint", "password"),
        ("github", "basemint@https://me:hunter2@example.org/b.whl", "password"),
        ("github", "https://example.org/b.whl?private_token=hunter2", "token"),
        ("gitlab", "https://example.org/b.whl?job=build&sig=hunter2", "token"),
        ("github", "https://example.org/b.whl --store https://example.org/?token=hunter2", "query"),
        ("github", "dist/basemint.whl", "folder"),
    ] {
        world
            .run(&format!("init --ci {service} --package {package}"))
            .exits(2)
            .says(cause)
            .never_says("hunter2");
        assert_eq!(world.git("status --short"), "");
    }
    world.run("init --ci gitlab --package git+ssh://git@example.org/$HOME\"#").exits(0);
    world.run("init --ci gitlab --store https://store.example.org").exits(0);
    assert!(world.read(WORKFLOWS[1].1).contains(r##"PACKAGE: "git+ssh://git@example.org/$$HOME\"#""##));
}

#[test]
fn a_gitlab_pipeline_that_is_there_is_left_alone() {
    let (world, mine) = (World::project(), "build:\n  script: make\n");
    world
        .write(".gitlab-ci.yml", mine)
        .run("init --ci gitlab")
        .exits(0)
        .says("- local: .gitlab/basemint.yml");
    assert_eq!(world.read(".gitlab-ci.yml"), mine);
    world.append(".gitlab-ci.yml", "include: .gitlab/basemint.yml\n");
    world.run("init --ci gitlab").exits(0).never_says(".gitlab-ci.yml");
}

#[needs("git-lfs")]
#[test]
fn git_lfs_is_kept_off_the_baselines() {
    let world = World::empty();
    world.write("tests/baselines/.gitattributes", "*.yaml filter=lfs");
    world.write("tests/baselines/default/catalog.yaml", "size: 1\n");
    world.shell("git init -q && git lfs install --local && git lfs track '*.json'").exits(0);
    world.write("sim.json", "[1.5]");
    world.shell("basemint init --execute 'cp sim.json \"$BASEMINT_OUTPUT_DIR\"' && basemint mint").exits(0);
    let in_lfs = world.write("tests/baselines/deck.yaml", "a: 1\n").commit().git("lfs ls-files --name-only");
    assert_eq!(in_lfs, ".basemint.schema.json\nsim.json\ntests/baselines/deck.yaml\n");
    assert!(world.git("ls-files").contains("default/regression/summary.json"));
}
