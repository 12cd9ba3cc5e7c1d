//! `cases`: a case of each file or folder that is there.

use crate::support::World;

const SETTINGS: &str = r#"[store]
url = "../store"
[[suite]]
root = "baselines"
cases = "test/*.inp"
execute = 'cp "$BASEMINT_INPUT" "$BASEMINT_OUTPUT_DIR/u.txt"'
#suite
"#;

fn with_decks() -> World {
    let world = World::empty();
    world.write("basemint.toml", SETTINGS).git("init -q");
    for (name, value) in [("beam", "1.5"), ("beam 2", "2.5"), ("shell", "3.5")] {
        world.write(&format!("test/{name}.inp"), format!("u {value}\n"));
    }
    world
}

fn ids(world: &World) -> Vec<String> {
    let rows = world.run("list --json").exits(0).json();
    rows.as_array().unwrap().iter().map(|row| row["case"].as_str().unwrap().to_owned()).collect()
}

/// The cases that the gate would not skip.
fn gated(world: &World) -> Vec<String> {
    let rulings = world.run("ci-gate --plan --json").json();
    let acted = rulings.as_array().unwrap().iter().filter(|ruling| ruling["action"] != "skip");
    acted.map(|ruling| format!("{} {}", ruling["action"], ruling["case"]).replace('"', "")).collect()
}

#[test]
fn the_gate_executes_the_changed_decks_and_sees_new_and_removed_ones() {
    let world = with_decks();
    world.write("test/._beam.inp", "").write("test/notes.txt", "").run("mint").exits(0);
    assert_eq!(ids(&world), ["beam", "beam 2", "shell"]);
    world.run("check test/shell.inp").exits(0).never_says("beam");
    world.branch_off();
    assert!(gated(&world).is_empty());

    assert_eq!(gated(world.write("test/shell.inp", "u 9.5\n")), ["execute shell"]);
    world.run("ci-gate").exits(1).says("test/shell.inp has changed").says("9.5");
    world.git("checkout -q .");
    assert_eq!(gated(world.write("test/notes.txt", "any other file may be read by all")).len(), 3);
    world.git("checkout -q .");

    assert_eq!(gated(world.write("test/new.inp", "u 4.5\n").commit()), ["fail new"]);
    world.run("mint new").exits(0);
    assert_eq!(gated(world.remove("test/beam.inp").commit()), ["fail beam", "execute new"]);
    world.run("check beam").exits(2).says("no file in `cases` gives it").says("basemint retire");
    world.run("retire beam --reason gone").exits(0);
    world.run("ci-gate").exits(0);

    // Where the decks are not installed, the baselines can still be fetched, but nothing passes.
    world.remove("test").run("sync").exits(0);
    world.run("check").exits(2).says("3 could not be done");
}

#[test]
fn a_deck_that_is_included_or_linked_counts_for_those_that_read_it() {
    let world = with_decks();
    world
        .write("test/top.inp", "*INCLUDE, INPUT=part.inc\n")
        .write("test/part.inc", "include \"beam 2.inp\"\n");
    world.write("test/module.inp", "import shell\n").write("test/prose.inp", "** no shell\n");
    world.write("meshes/far.txt", "u 1\n").set("execution_paths = ['basemint.toml']");
    world
        .shell("ln -s shell.inp test/alias.inp; ln -s ../meshes/far.txt test/far.inp; basemint mint")
        .exits(0);
    world.branch_off();
    for (file, want) in [
        ("test/beam 2.inp", &["execute beam 2", "execute top"][..]),
        ("test/shell.inp", &["execute alias", "execute module", "execute shell"]),
        ("meshes/far.txt", &["execute far"]),
    ] {
        assert_eq!(gated(world.append(file, "\n")), want);
        world.git("checkout -q .");
    }
}

#[test]
fn a_slot_is_stale_by_its_own_deck_alone() {
    let world = with_decks();
    for in_git in [false, true] {
        if in_git {
            world.commit();
        }
        world.run("run").exits(0);
        world.append("test/shell.inp", "v 1.5\n");
        world.run("mint --bump-version --from-slot latest beam").exits(0);
        world.run("mint --bump-version --from-slot latest shell").exits(2).says("test/shell.inp has changed");
    }
}

#[test]
fn a_working_copy_holds_the_deck_and_what_is_shared_but_no_other_deck() {
    let world = with_decks();
    world
        .unset("execute")
        .set("inputs = 'test'\nexecute = 'files=$(ls); echo \"$files\" > \"$BASEMINT_INPUT.out\"'");
    world.write("test/mesh.msh", "").append("test/beam.inp", "include shell.inp\n").run("mint").exits(0);
    assert_eq!(world.read("baselines/shell/output/latest/shell.inp.out"), "mesh.msh\nshell.inp\n");
    assert_eq!(world.read("baselines/beam/output/latest/beam.inp.out"), "beam.inp\nmesh.msh\nshell.inp\n");
    assert!(!world.has("test/shell.inp.out"));
    world.branch_off();
    assert_eq!(gated(world.append("test/beam.inp", "\n")), ["execute beam"]);

    world.replace("basemint.toml", "'test'", "'$BASEMINT_INPUT'").run("run shell").exits(0);
    assert_eq!(world.read("baselines/shell/output/latest/shell.inp.out"), "shell.inp\n");
}

#[test]
fn folders_are_cases_too_and_baselines_may_lie_among_the_decks() {
    for (root, cases, want) in [
        ("test/baselines", "test/*", ["a", "v1.2"]),
        ("test", "test/*", ["a", "v1.2"]),
        ("test", "test/*/deck.in", ["a", "v1.2"]),
        ("test", "test/**/*.in", ["a/deck", "v1.2/deck"]),
    ] {
        let world = World::empty();
        let execute =
            "find \"$BASEMINT_INPUT\" -maxdepth 1 -name deck.in -exec cp {} \"$BASEMINT_OUTPUT_DIR\" \\;";
        let settings =
            format!("root = '{root}'\ncases = '{cases}'\ncommitted = ['*.in']\nexecute = '{execute}'");
        world.write("basemint.toml", format!("[[suite]]\n{settings}")).git("init -q");
        world.write("test/a/deck.in", "u 1.5\n").write("test/v1.2/deck.in", "u 2.5\n").run("mint").exits(0);
        assert_eq!(ids(&world), want, "{root} {cases}");
        world.branch_off();
        assert_eq!(
            gated(world.append("test/a/deck.in", "\n")),
            [format!("execute {}", want[0])],
            "{root} {cases}"
        );
    }
}

#[test]
fn patterns_tune_all_that_they_match() {
    let world = with_decks();
    world.unset("execute").set("execute = 'echo $A $B > \"$BASEMINT_OUTPUT_DIR/env.txt\"'");
    world.append(
        "basemint.toml",
        "[suite.case.'b*']\nenv = { A = 'first' }\n[suite.case.beam]\nenv = { B = 'own' }\n",
    );
    world.append("basemint.toml", "[suite.case.'*']\nenv = { A = 'all', B = 'all' }\n").run("run").exits(0);
    let seen = ["beam", "beam 2", "shell"]
        .map(|case| world.read(&format!("baselines/{case}/output/latest/env.txt")));
    assert_eq!(seen, ["first own\n", "first all\n", "all all\n"]);
    assert_eq!(ids(&world).len(), 3);
}

#[test]
fn slips_and_collisions_are_refused() {
    for (cases, more, file, want) in [
        ("'test/*.ipn'", "", "x", "`test/*.ipn` in `cases` matches nothing"),
        ("['test/*.inp', 'more/*']", "", "x", "`more/*` in `cases` matches nothing"),
        ("'test/*.inp'", "[suite.case.'plate*']", "x", "[suite.case.\"plate*\"] matches no case"),
        ("'test/*.inp'", "[suite.case.shel]", "x", "did you mean `shell`?"),
        (
            "'test/*.inp*'",
            "",
            "test/beam.inp.gz",
            "test/beam.inp.gz: it and test/beam.inp would both be the case `beam`",
        ),
        ("'test/*.inp'", "", "test/beam@2.inp", "a variant of `beam`"),
        ("'test/**/*.inp'", "", "test/beam/output.inp", "among another's outputs"),
    ] {
        let world = with_decks();
        world.replace("basemint.toml", "\"test/*.inp\"", cases).append("basemint.toml", more);
        world.write(file, "").run("check").exits(2).says(want);
    }
    let world = with_decks();
    world.replace("basemint.toml", "\"test/*.inp\"", "['test/*', '!*.gz', '!test/shell.inp']");
    world.write("test/beam.inp.gz", "").append("basemint.toml", "[suite.case.unit]\nexecute = 'true'");
    assert_eq!(ids(&world), ["beam", "beam 2", "unit"]);
}

#[test]
fn init_offers_the_decks_that_it_sees() {
    let world = with_decks();
    world
        .remove("basemint.toml")
        .write("Makefile.in", "")
        .run("init")
        .exits(0)
        .says("each of the 3 files test/*.inp");
    world.replace("basemint.toml", "# cases = ", "cases = ").replace(
        "basemint.toml",
        "[suite.case.default]",
        "",
    );
    assert_eq!(ids(&world).len(), 3);
    world.remove("basemint.toml").run("init --cases test/b*.inp").exits(0).never_says("uncomment");
    assert_eq!(ids(&world), ["beam", "beam 2"]);
}

/// With this many, git is asked for listings in place of single paths.
#[test]
fn the_gate_tells_each_of_many_cases_from_the_others() {
    let world = with_decks();
    world.run("mint").exits(0);
    let copy = |from: &str, names: &str| {
        let line = format!(
            "cp test/{from}.inp test/$n.inp; mkdir baselines/$n; cp -R baselines/{from}/[mr]* baselines/$n"
        );
        world.shell(&format!("for n in {names}; do {line}; done")).exits(0);
    };
    copy("beam", "$(seq 1 2 80)");
    copy("shell", "$(seq 2 2 80)");
    world.branch_off();
    copy("beam", "40a");
    world.write(".git/info/exclude", "manifest.json\n").remove("baselines/7").append("test/60.inp", "\n");
    assert_eq!(gated(&world), ["execute 40a", "execute 60", "fail 7"]);
    let said = world.run("ci-gate --plan").says("git ignores baselines/40a/manifest.json").stderr;
    assert_eq!(said.matches("git ignores").count(), 1);
}

#[test]
fn a_working_copy_gets_what_an_earlier_case_built_but_no_baselines_folder() {
    let world = with_decks();
    let execute =
        r#"files=$(find . | sort); echo $files > seen; touch "$BASEMINT_PROJECT_DIR/test/lib/built""#;
    world.unset("execute").set(&format!("inputs = 'test'\nexecute = '{execute}'")).write("test/lib/a", "");
    world.replace("basemint.toml", "\"baselines\"", "\"test/ref\"").run("mint").exits(0);
    assert_eq!(
        world.read("test/ref/shell/output/latest/seen"),
        ". ./lib ./lib/a ./lib/built ./ref ./shell.inp\n"
    );
}

#[test]
fn whatever_a_deck_includes_counts_for_it_however_narrow_the_path_list() {
    let world = with_decks();
    world.replace("basemint.toml", "\"test/*.inp\"", "['test/*.inp', '!common.inp', 'runs/*/run.cfg']");
    world.set("execution_paths = ['basemint.toml']");
    world
        .append("test/beam.inp", "include common.inp\ninclude ../lib/m.inc\n")
        .append("test/shell.inp", "INPUT=a=1 (b,c).inp\n");
    world.write("lib/m.inc", "include ../test/deep.inp\n");
    for file in [
        "test/common.inp",
        "test/deep.inp",
        "test/a=1 (b,c).inp",
        "runs/p/run.cfg",
        "runs/p/POSCAR",
        "runs/q/run.cfg",
    ] {
        world.write(file, "u 1.5\n");
    }
    world.run("mint").exits(0);
    world.branch_off();
    for (file, want) in [
        ("test/common.inp", &["execute beam"][..]),
        ("lib/m.inc", &["execute beam"]),
        ("test/deep.inp", &["execute beam", "execute deep"]),
        ("test/a=1 (b,c).inp", &["execute a=1 (b,c)", "execute shell"]),
        ("runs/p/POSCAR", &["execute p"]),
    ] {
        assert_eq!(gated(world.append(file, "\n")), want);
        let case = want[want.len() - 1].trim_start_matches("execute ");
        world.run(&format!("mint --from-slot latest {case}")).exits(2).says("stale");
        world.git("checkout -q .");
    }
    assert_eq!(gated(world.remove("lib/m.inc")), ["execute beam"]);
}

#[test]
fn the_gate_executes_the_decks_that_git_does_not_hold() {
    let world = with_decks();
    world
        .replace("basemint.toml", "\"test/*.inp\"", "['test/*.inp', '../outside/*']")
        .write(".gitignore", "shell.inp\n");
    world
        .write("../outside/far.inp", "u 1.5\n")
        .shell("ln -s ../../outside/far.inp test/link.inp; basemint mint")
        .exits(0);
    world.branch_off();
    assert_eq!(gated(&world), ["execute far", "execute link", "execute shell"]);
    world
        .write("test/shell.inp", "u 9.5\n")
        .run("ci-gate shell")
        .exits(1)
        .says("git does not hold test/shell.inp");
}

#[test]
fn init_offers_compressed_decks_too() {
    let world = with_decks();
    for (packed, want) in [("shell", "3 files test/*.{inp,inp.gz},"), ("b*", "3 files test/*.inp.gz,")] {
        world.shell(&format!("gzip test/{packed}.inp; rm basemint.toml; basemint init")).exits(0).says(want);
    }
}

#[test]
fn a_deck_counts_for_those_that_name_it_by_a_bare_word_or_through_a_module() {
    let all = &["execute beam", "execute beam 2", "execute shell"][..];
    for (file, text, want) in [
        ("test/beam.inp", "parent = shell\n", &["execute beam", "execute shell"][..]),
        ("test/beam.inp", "** a shell\nshell_2 = eggshell\n", &["execute shell"]),
        ("params.py", "open('test/shell.inp')\n", all),
        ("pkg/deep.py", "open(join('test', 'shell.inp'))\n", all),
        ("lib/far.py", "DEFAULT = 'shell'\n", all),
        ("unused.py", "open('test/shell.inp')\n", &["execute shell"]),
    ] {
        let world = with_decks();
        world.replace("basemint.toml", "'cp ", "'test -f sim.py; cp ").set("env = { PYTHONPATH = 'lib' }");
        world.write("sim.py", "import sys, params, far\nfrom pkg import deep\n");
        world.write(file, text).run("mint").exits(0);
        world.branch_off();
        assert_eq!(gated(world.append("test/shell.inp", "\n")), want, "{file}: {text}");
    }
}
