use crate::support::World;

/// `sim` is built from `sim.src`, and git ignores it.
fn built() -> World {
    let world = World::empty();
    world.write(
        "basemint.toml",
        "[store]\nurl = '../store'\n[[suite]]\nroot = 'cases'\nexecute = './sim > \"$BASEMINT_OUTPUT_DIR/out.csv\"'\n[suite.case.a]\n",
    );
    world
        .write(".gitignore", "sim\n")
        .write("build.sh", "sh -n sim.src && cp sim.src sim && chmod +x sim\n")
        .git("init -q");
    world.write("sim.src", gives("1.5")).shell("sh build.sh; basemint mint").exits(0);
    world.branch_off();
    world
}

fn gives(flux: &str) -> String {
    format!("echo flux; echo {flux}\n")
}

fn commit(world: &World, subject: &str, source: &str) {
    world.write("sim.src", source).git("add --all");
    world.git(&format!("commit -q --allow-empty -m {subject}"));
}

const BISECT: &str = "basemint bisect a --good origin/main --build 'sh build.sh'";

#[test]
fn it_names_the_commit_and_skips_those_that_do_not_build_or_run() {
    let world = built();
    for (subject, source) in [
        ("harmless", gives("1.5000000001")),
        ("blank", "true".into()),
        ("unbuildable", "if".into()),
        ("crash", "echo flux; echo 9.5; exit 3".into()),
        ("silent", "kill -SEGV $$".into()),
        ("mended", gives("1.5")),
        ("culprit", gives("1.65")),
        ("later", gives("2.5")),
    ] {
        commit(&world, subject, &source);
    }
    world.write("sim.src", "unfinished work").write("notes", "mine");
    world
        .write(".git/hooks/post-checkout", "#!/bin/sh\ntouch \"$HOME/hooked\"")
        .shell("chmod +x .git/hooks/*");
    let before = world.snapshot(".");
    let output =
        world.shell(BISECT).exits(0).says("the first commit that moved a:").says("skip   ").says("10%");
    assert!(output.stdout.contains(" culprit (Test, "), "{output}");
    assert!(world.snapshot(".") == before && !world.has("../home/hooked"));
    world.shell("ls -A ~/.cache/basemint").never_says("bisect");

    world.run("bisect a --good origin/main").exits(2).says("give --build");
    world.shell(&format!("{BISECT} --bad HEAD~2")).exits(2).says("holds at");
    world.shell(&format!("{BISECT} --bad HEAD~4")).exits(2).says("cannot be judged").says("exit status: 3");
    world.shell(&BISECT.replace("origin/main", "HEAD~")).exits(2).says("already differs");
    world.shell(&format!("{BISECT} --bad HEAD~6")).exits(0).says(" blank (Test, ");
    world.run("bisect a --good HEAD").exits(2).says("does not come before");
    world.run("bisect a --good nowhere").exits(2).says("no commit `nowhere`");
    assert_eq!(world.shell(&format!("{BISECT} --above 20% --json")).exits(0).json()["subject"], "later");
}

#[test]
fn a_broken_commit_just_before_is_a_suspect() {
    let world = built();
    commit(&world, "crash", "exit 1");
    commit(&world, "moved", &gives("2.5"));
    let found = world.shell(&format!("{BISECT} --json")).exits(2).says("may have moved it").json();
    assert_eq!(
        [&found["status"], &found["subject"], &found["suspects"][0]["subject"]],
        ["ambiguous", "moved", "crash"]
    );
}

#[test]
fn a_commit_hides_behind_neither_its_own_baseline_nor_its_own_rules() {
    for hide in
        ["sh build.sh; basemint mint --bump-version", "printf '[[compare]]\\nrtol = 0.9\\n' >> basemint.toml"]
    {
        let world = built();
        commit(&world, "first", &gives("1.5"));
        world.write("sim.src", gives("2.5")).shell(hide).exits(0);
        commit(&world, "culprit", &gives("2.5"));
        commit(&world, "second", &gives("2.5"));
        world.git("checkout origin/main basemint.toml");
        commit(&world, "third", &gives("2.5"));
        assert_eq!(world.shell(&format!("{BISECT} --json")).exits(0).json()["subject"], "culprit", "{hide}");
    }
}

#[test]
fn the_cause_may_lie_in_a_merged_branch_in_the_settings_or_in_a_submodule() {
    let world = built();
    let setup =
        "git init -q ../library; cd ../library; echo 1.5 > flux; git add .; git commit -qm one; cd ../project
                 git -c protocol.file.allow=always submodule -q add ../library library";
    world.shell(setup).exits(0);
    commit(&world, "library", &gives("${FLUX:-$(cat library/flux)}"));
    let step = "step() { git add --all; git commit -q --allow-empty -m $1; }";
    world
        .shell(&format!(
            "{step}; git checkout -qb side; step one; echo \"env.FLUX = '3.5'\" >> basemint.toml; step settings; step two
             git checkout -q change; step three; git checkout -qb merged; git merge -q side -m merge; git checkout -q change
             (cd library; echo 2.5 > flux; step two); step submodule; step four; rm -rf ../library"
        ))
        .exits(0);
    let before = world.read(".git/config");
    for (bad, subject) in [("merged", "settings"), ("change", "submodule")] {
        assert_eq!(world.shell(&format!("{BISECT} --bad {bad} --json")).exits(0).json()["subject"], subject);
    }
    assert_eq!(world.read(".git/config"), before);
    assert_eq!(world.git("status --porcelain"), "");
}

#[test]
fn a_commit_that_is_older_than_the_project_is_run_by_todays_settings() {
    let world = built();
    world.shell("git rm -rq basemint.toml cases; git commit -qm before; git tag before").exits(0);
    commit(&world, "culprit", &gives("2.5"));
    world.git("checkout origin/main basemint.toml cases");
    commit(&world, "adopt", &gives("2.5"));
    assert_eq!(
        world.shell(&(BISECT.replace("origin/main", "before") + " --json")).exits(0).json()["subject"],
        "culprit"
    );
}

#[test]
fn an_interrupted_search_leaves_no_worktree() {
    let world = built();
    commit(&world, "moved", &gives("2.5"));
    let script = "basemint bisect a --good HEAD~ --build 'touch \"$BASEMINT_CHECKOUT/../begun\"; sleep 60' &
                  while [ ! -e ../begun ]; do sleep 0.05; done; kill $!; wait; git worktree list; ls -A ~/.cache/basemint";
    world.shell(script).never_says("bisect-");
}

#[test]
fn a_slight_change_does_not_hide_the_commit_that_brought_the_large_one() {
    let world = built();
    for (subject, flux) in [("slight", "1.50015"), ("same", "1.50015"), ("bug", "1.65"), ("later", "1.65")] {
        commit(&world, subject, &gives(flux));
    }
    let found = world.shell(&format!("{BISECT} --json")).exits(0).json();
    assert_eq!([&found["subject"], &found["larger"]["subject"]], ["slight", "bug"]);
}

#[test]
fn a_commit_that_writes_nothing_and_exits_0_did_not_run() {
    let world = built();
    commit(&world, "blank", "true");
    commit(&world, "moved", &gives("2.5"));
    world.shell(BISECT).exits(2).says("all its outputs are empty").says(" moved (Test, ");
}
