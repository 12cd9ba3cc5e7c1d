//! Inputs that are too large for git.

use crate::support::{Daemon, Mock, Reply, World, digest};

const MESH: &str = "1.5 2.5 3.5\n";

/// The case `wing` reads `meshes/wing.msh` where it lies. `tail` runs in a copy of `in/`, which holds `tail.msh`.
fn project() -> World {
    let world = World::empty();
    world.write(
        "basemint.toml",
        r#"[store]
url = "../store"
[[suite]]
root = "cases"
[suite.case.wing]
execute = 'cd "$BASEMINT_OUTPUT_DIR"; cp "$BASEMINT_PROJECT_DIR/meshes/wing.msh" .; tac wing.msh > out.txt'
[suite.case.tail]
inputs = "in"
execute = "touch tail.msh; tac tail.msh > out.txt"
"#,
    );
    world.write("meshes/wing.msh", MESH).write("in/tail.msh", "7.5\n").write("in/notes", "").git("init -q");
    world
}

fn recorded() -> World {
    let world = project();
    world.run("input add meshes/wing.msh --case wing").exits(0);
    world.run("input add in/tail.msh").exits(0).says("tail");
    world.run("mint").exits(0);
    world.branch_off();
    world
}

#[test]
fn a_fresh_clone_fetches_what_each_case_reads_and_takes_none_for_an_output() {
    let world = recorded();
    assert!(
        !world.git("ls-files").contains(".msh") && !world.read("cases/wing/manifest.json").contains("msh")
    );
    assert!(!world.read("cases/tail/manifest.json").contains("msh"));
    let clone = world.cloned("clone", "");
    clone.run("check tail").exits(0);
    assert!(!clone.has("meshes/wing.msh"));
    clone.run("check").exits(0);
    assert_eq!(
        (clone.read("meshes/wing.msh").as_str(), clone.git("status --porcelain").as_str()),
        (MESH, "")
    );
    clone.run("mint --from-slot latest").exits(0).says("unchanged");
}

#[test]
fn a_file_that_was_edited_is_neither_run_nor_replaced() {
    let world = recorded();
    world.write("meshes/wing.msh", "1.5 2.5 9.5\n");
    world
        .run("check")
        .exits(2)
        .says("is not the file that basemint-inputs.toml names")
        .says("basemint input add meshes/wing.msh");
    world.run("input fetch").exits(2);
    assert_eq!(world.read("meshes/wing.msh"), "1.5 2.5 9.5\n");

    world.run("input add meshes/wing.msh").exits(0);
    let plan = world.run("ci-gate --plan --json").exits(0).json();
    assert_eq!([&plan[0]["action"], &plan[1]["action"]], ["skip", "execute"]);
    world.run("ci-gate").exits(1).says("the stored input meshes/wing.msh has changed");
    world.run("check wing").exits(1);

    world.commit().git("checkout -q origin/main");
    world.run("mint wing --from-slot latest --bump-version").exits(2).says("stale");
    world.run("check").exits(0);
    assert_eq!(world.read("meshes/wing.msh"), MESH);
}

#[test]
fn a_damaged_copy_is_never_run() {
    let world = recorded();
    let clone = world.cloned("clone", "");
    clone.run("sync").exits(0);
    clone.shell(&format!("chmod u+w {0}; echo '1.5 2.5 3.6' > {0}", clone.cached(MESH).display())).exits(0);
    clone.run("check wing --offline").exits(2).says("the input meshes/wing.msh");
    clone.run("check wing").exits(0);
    clone.remove("meshes").remove("../clone-home").remove("../store");
    clone.run("check wing").exits(2).says("the input meshes/wing.msh");
    assert!(!clone.has("meshes/wing.msh"));
}

#[test]
fn sync_bundles_and_copies_carry_them() {
    let world = recorded();
    world.run("bundle create -o ../all.tar").exits(0);
    world.run("store copy --referenced ../store ../copy").exits(0);
    let [synced, imported, copied] = ["synced", "imported", "copied"].map(|name| world.cloned(name, ""));
    synced.run("sync").exits(0);
    world.remove("../store");
    imported.run("bundle import ../all.tar").exits(0);
    synced.run("check --offline").exits(0);
    imported.run("check --offline").exits(0);
    copied.run("check --store ../copy").exits(0);
}

#[test]
fn a_pin_keeps_every_version_that_git_names() {
    let world = project();
    let daemon = Daemon::start(&world);
    daemon.reader(&world).run("input add meshes/wing.msh").exits(2).says("credential");
    assert!(!world.has("basemint-inputs.toml"));
    let writer = daemon.writer(&world);
    writer.run("input add meshes/wing.msh").exits(0);
    world.commit().write("meshes/wing.msh", "4.5\n");
    writer.run("input add meshes/wing.msh").exits(0);
    assert!(daemon.holds(MESH) && daemon.holds("4.5\n"));
    writer.run("store pin").exits(0).says("2 blobs");

    // Only the index now names the second.
    world.git("add -A");
    writer.write("meshes/wing.msh", "5.5\n").run("input add meshes/wing.msh").exits(0);
    writer.run("store pin").exits(0).says("pinned 3 blobs");
}

#[test]
fn an_address_is_verified_and_its_file_is_never_stored() {
    let host = Mock::start(|request, _| match request.target.as_str() {
        "/wing" => Reply::new(200, MESH),
        "/other" => Reply::new(200, "1.5 2.5 9.5\n"),
        _ => Reply::new(404, ""),
    });
    let world = project().with("BASEMINT_TOKEN", "a-token-of-some-length");
    world.remove("meshes");
    let add = |path: &str, more: &str| {
        world.run(&format!("input add meshes/wing.msh --url {}/{path} {more}", host.url))
    };
    add("absent", "").exits(2).says("404");
    add("other", &format!("--sha256 {}", digest(MESH))).exits(2).says("not what was recorded");
    assert!(!world.has("meshes") && !world.has("basemint-inputs.toml"));
    add("wing", "").exits(0);
    world.run("mint").exits(0);
    world.run("input add meshes/wing.msh").exits(2).says("may not be yours to publish");

    // As it is typed by hand on Windows.
    let typed = |path: &str| {
        format!(
            "\u{feff}['meshes/wing.msh']\r\nurl = '{}/{path}'\r\nsha256 = '{}'\r\n",
            host.url,
            digest(MESH).to_uppercase()
        )
    };
    world.write("basemint-inputs.toml", typed("other")).commit();
    let clone = world.cloned("clone", "");
    clone.run("check wing").exits(2).says("not what was recorded");
    clone.write("basemint-inputs.toml", typed("wing")).run("check wing").exits(0);
    assert!(!host.saw_a_credential());
}

#[test]
fn what_must_not_be_stored_or_written_is_refused() {
    let world = project();
    world
        .write("../outside", "x")
        .write("key", "a-token-of-some-length")
        .write("pointer", "version https://git-lfs.github.com/spec/v1\n");
    world.shell("ln -s ../outside linked").exits(0);
    for (args, cause) in [
        ("../outside", "outside the project"),
        ("absent", "No such file"),
        ("linked", "symlink"),
        (".gitignore", "keeps that name"),
        ("meshes", "not a regular file"),
        (".git/config", "keeps that name"),
        ("pointer", "Git LFS pointer"),
        ("key", "BASEMINT_TOKEN"),
        ("meshes/wing.msh --case wnig", "did you mean `wing`"),
        ("x --url https://me:word@127.0.0.1/x", "password"),
        ("x --url file:///absent?private_token=word", "may be a token"),
    ] {
        world
            .with("BASEMINT_TOKEN", "a-token-of-some-length")
            .run(&format!("input add {args}"))
            .exits(2)
            .says(cause);
    }
    assert!(!world.has("basemint-inputs.toml") && !world.has("../store"));

    world.run("input add meshes/wing.msh").exits(0);
    let record = world.read("basemint-inputs.toml");
    world.shell("mkdir ../elsewhere; ln -s ../elsewhere link").exits(0);
    for name in ["../elsewhere/x", "link/x", ".git/hooks/pre-commit"] {
        world
            .write("basemint-inputs.toml", record.replace("meshes/wing.msh", name))
            .run("input fetch")
            .exits(2);
        assert!(!world.has(name));
    }
}

#[test]
fn a_case_that_links_to_anothers_input_or_names_it_reads_it_too() {
    for setup in [
        "ln -s ../../in/tail.msh cases/wing/mesh",
        "echo '*INCLUDE, INPUT=../../in/tail.msh' > cases/wing/deck",
        "mkdir common; echo 'include ../../common/a.inc' > cases/wing/deck; echo 'read ../in/tail.msh' > common/a.inc",
        "mkdir cases/wing/parts; echo 'read /elsewhere/in/tail.msh' > cases/wing/parts/deck",
    ] {
        let world = recorded();
        world.shell(setup).exits(0);
        world.branch_off();
        world.write("in/tail.msh", "8.5\n").run("check wing").exits(2).says("the input in/tail.msh");
        world.run("input add in/tail.msh").exits(0);
        assert_eq!(world.run("ci-gate --plan --json").json()[1]["action"], "execute");
    }
}

#[test]
fn a_fresh_clone_follows_what_a_stored_input_includes_without_fetching_it() {
    let padding =
        "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30\n".repeat(220_000);
    for (included, padding, has_names) in [
        ("test/b.inp", "", true),
        ("test/b.inp", "", false),
        ("steel.txt", &*padding, true),
        ("mesh/leaf.msh", "", true),
        ("mesh/leaf.msh", "", false),
    ] {
        let world = World::empty();
        let suite = "root = 'base'\ncases = 'test/*.inp'\nexecution_paths = ['src/**']\nexecute = 'echo 1 > $BASEMINT_OUTPUT_DIR/out'";
        world.write("basemint.toml", format!("store.url = '../store'\n[[suite]]\n{suite}")).git("init -q");
        world
            .write("test/a.inp", "include mesh/mid.msh")
            .write("mesh/mid.msh", format!("{padding}*INCLUDE {included}"));
        world
            .write("test/b.inp", "1")
            .write("steel.txt", "1")
            .write("mesh/leaf.msh", "1")
            .write("notes", "1");
        world.run("input add mesh/mid.msh --case a").exits(0);
        world.run("input add mesh/leaf.msh --case b").exits(0);
        if !has_names {
            world.shell("sed -i /^names/d basemint-inputs.toml").exits(0);
        }
        world.run("mint").exits(0);
        world.branch_off();
        let action_for_a = || {
            world.commit().shell("rm -rf mesh").exits(0);
            let plan = world.run("ci-gate --plan --json").json();
            plan.as_array().unwrap().iter().find(|case| case["case"] == "a").unwrap()["action"].clone()
        };
        if has_names {
            world.write("notes", "2");
            assert_eq!(action_for_a(), "skip", "{included}");
        }
        world.write(included, "2");
        if included.starts_with("mesh") {
            world.run("input add mesh/leaf.msh").exits(0);
        }
        assert_eq!(action_for_a(), "execute", "{included} {has_names}");
    }
}
