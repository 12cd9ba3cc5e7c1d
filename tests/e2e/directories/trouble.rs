//! A damaged ledger, and a directory that is read-only, full or another user's.

use basemint_needs::needs;

use super::*;
use crate::support::{Output, program};

#[test]
fn a_damaged_ledger_stops_collection_and_no_mint() {
    let ours = repository();
    mint(&ours, "1.5");
    move_on(&ours, "2.5");
    // The last entry is all that holds this blob.
    mint(&neighbour(&ours), "1.5");
    ours.write("../blob", "elsewhere").run("put ../blob --store ../other").exits(0);
    ours.shell("cp -a ../store ../backup").exits(0);
    for (number, damage) in [
        "rm log/*/*/*/002",
        "rm $(ls log/*/*/*/* | tail -1)",
        "chmod -R u+w log && truncate -s -9 log/*/*/*/003",
        "rm -r log/marks log/*/*/*/002",
        "rm -r pins",
        "cp -Rf ../../other/.basemint/log .",
    ]
    .iter()
    .enumerate()
    {
        ours.shell(&format!(
            "rm -rf ../store && cp -a ../backup ../store && cd ../store/.basemint && {damage}"
        ))
        .exits(0);
        mint(&ours, &format!("{number}.25"));
        ours.run("store gc --confirm --empty-trash").exits(2).says("nothing is collected while");
        assert!(stored(&ours, &field("1.5")).exists(), "{damage}");
    }
    ours.run("store status").exits(0).says("another store's");
    ours.remove("../store/.basemint/log");
    move_on(&ours, "9.5");
    assert_collection_leaves(&ours, &["1.5", "2.5", "9.5"], &[]);
}

#[test]
fn an_entry_that_is_given_up_as_lost_takes_no_other_with_it() {
    let ours = repository();
    mint(&neighbour(&ours), "7.5");
    mint(&ours, "1.5");
    ours.write("../blob", "last").run("put ../blob").exits(0);
    let last = ours.shell("ls ../store/.basemint/log/*/*/*/* | tail -1").stdout;
    ours.remove(last.trim()).run("store gc").exits(2).says("`lost`");
    move_on(ours.write(last.trim(), "lost\n"), "2.5");
    assert_collection_leaves(&ours, &["2.5", "7.5"], &["1.5"]);
    ours.run("store release --all --repository unknown").exits(2).says("never pinned");
}

#[test]
fn scrub_misses_what_is_held_and_damage_keeps_no_unwanted_blob() {
    let world = repository();
    let damage = |path: PathBuf| _ = world.remove(path.to_str().unwrap()).write(path.to_str().unwrap(), "x");
    for content in ["unwanted", "wanted again"] {
        put_in_the_trash(&world, content);
        damage(trashed(&world, content));
    }
    world.run("put ../blob").exits(0);
    mint(&world, "1.5");
    move_on(&world, "2.5");
    damage(stored(&world, &field("1.5")));
    assert_collection_leaves(&world, &["2.5"], &["1.5"]);
    assert_eq!(world.run(&format!("get {}", digest("wanted again"))).exits(0).stdout, "wanted again");
    world.run("store scrub").exits(0);
    world.remove(stored(&world, &field("2.5")).to_str().unwrap());
    world.run("store scrub").exits(1).says("1 needed but absent").says(&digest(field("2.5")));
}

#[test]
fn nothing_is_minted_to_a_file_system_that_is_not_mounted_or_to_a_bare_host_name() {
    let world = World::project();
    world.shell("mkdir ../mnt ../home").exits(0);
    for verb in ["mint", "put sim.sh", "input add sim.sh", "check-store"] {
        world.run(&format!("{verb} --store ../mnt/group/store")).exits(2).says("is mounted");
        world.run(&format!("{verb} --store baselines.example.org")).exits(2).says("https://");
    }
    assert!(!world.has("../mnt/group") && !world.has("baselines.example.org"));
    assert!(!world.has("cases/a/manifest.json"));

    world.shell("mkdir baselines.example.org").exits(0);
    for store in ["../mnt/store", "../new/store", "build/new/store", "~/new/store", "baselines.example.org"] {
        world.run(&format!("put sim.sh --store {store}")).exits(0);
    }
    world.run("store copy ../mnt/store ../mnt/backups/monday").exits(0).says("copied 1 blob");
}

#[test]
fn the_first_mint_makes_the_personal_store_outside_the_home_folder() {
    let world = World::empty();
    world.shell("basemint init --execute 'echo 1 >$BASEMINT_OUTPUT_DIR/x'").exits(0);
    let scratch = tempfile::tempdir().unwrap();
    world.with("XDG_DATA_HOME", scratch.path().to_str().unwrap()).run("mint").exits(0);
    assert!(scratch.path().join("basemint/store").is_dir());
}

/// Without root's right to ignore a file's mode.
fn bound_by_modes(world: &World, args: &str) -> Output {
    let is_root = rustix::process::getuid().is_root();
    world.shell(&format!(
        "{} basemint {args}",
        if is_root { "setpriv --bounding-set=-all --inh-caps=-all" } else { "" }
    ))
}

#[test]
fn reading_takes_no_right_to_write_and_a_dry_run_creates_nothing() {
    let world = World::minted();
    put_in_the_trash(&world, "in the trash");
    let reads = ["replay", "store status", "store gc", "store pin --dry-run", "mint --dry-run"];
    let reads = reads.into_iter().chain(["store release --all --repository unknown --dry-run"]);
    world.shell("chmod -R a-w ../store").exits(0);
    let read = bound_by_modes(&world, &format!("get {}", digest("in the trash")));
    let (writes, others) = (
        ["put ../blob", "store pin", "store gc --confirm --empty-trash"]
            .map(|args| bound_by_modes(&world, args)),
        Vec::from_iter(reads.clone().map(|args| bound_by_modes(&world, args))),
    );
    world.shell("chmod -R u+w ../store").exits(0);
    assert!(read.exits(0).stdout == "in the trash" && trashed(&world, "in the trash").exists());
    others.into_iter().for_each(|output| _ = output.exits(0));
    writes.into_iter().for_each(|output| _ = output.exits(2).says("ermission denied"));

    world.remove("../store/.basemint");
    reads.for_each(|args| _ = world.run(args).exits(0));
    assert!(!world.has("../store/.basemint"));
}

#[needs("loop-mount")]
#[test]
fn a_full_directory_refuses_a_mint_and_can_still_be_collected() {
    let world = World::project();
    world.commit().write("../large", "x".repeat(500_000));
    let script = format!(
        "mkdir ../store && mount -t tmpfs -o size=4m store ../store
         basemint put ../large
         cat /dev/zero > ../store/filler || true
         if basemint mint; then exit 9; fi
         test ! -e cases/a/manifest.json
         basemint store release {}
         basemint store gc --confirm --empty-trash
         basemint mint",
        digest(world.read("../large"))
    );
    world
        .write("../script", script)
        .shell("unshare --mount sh -e ../script")
        .exits(0)
        .says("No space left")
        .says("deleted 1 blob");
}

#[needs("loop-mount")]
#[test]
fn neither_root_nor_a_umask_shuts_a_user_out_of_a_directory() {
    let world = World::empty();
    std::fs::copy(program("basemint"), world.beside("basemint")).unwrap();
    world.write("one", "one").write("two", "two").write("three", "three");
    let stores =
        "mkdir -m 775 store && chgrp 4000 store && mkdir own && chown 4001 own && mkdir -m 1777 sticky";
    world.shell(&format!("cd .. && chmod 755 . && {stores}")).exits(0);
    let run_in = |store: &str, user: u32, args: &str| {
        let umask = if user == 4001 { "022" } else { "077" };
        let user = format!("setpriv --reuid {user} --regid {user} --groups 4000");
        world.shell(&format!("umask {umask} && {user} ../basemint {args} --store ../{store}")).exits(0)
    };
    let run = |user, args: &str| run_in("store", user, args);
    run(4002, "put two");
    run(4002, "store gc --confirm");
    run(4001, "put one");
    run(4001, "store gc --confirm");
    run(4002, &format!("store release {}", digest("one")));
    run(4002, "store gc --confirm --empty-trash").says("deleted 1 blob");
    run(4001, &format!("store status {}", digest("two"))).says("put by uid:4002");

    for store in ["own", "sticky"] {
        run_in(store, 0, "store gc --confirm");
        run_in(store, 0, "put one");
        run_in(store, 4001, "put three");
        run_in(store, 4001, &format!("store release {}", digest("three")));
        run_in(store, 4001, "store gc --confirm --empty-trash").says("deleted 1 blob");
    }
    world.shell("test -k ../sticky/.basemint && test -k ../sticky/.basemint/log").exits(0);
}
