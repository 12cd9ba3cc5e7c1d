//! Pins, releases and collection in a directory that repositories share.

mod origins;
mod races;
mod trouble;

use std::path::PathBuf;

use basemint_proto::Digest;
use serde_json::Value;

use crate::support::{Daemon, World, digest};

const SETTINGS: &str = "../store/.basemint/settings.toml";

fn field(flux: &str) -> String {
    format!("{{\"flux\": {flux}}}")
}

/// A repository with a first commit, whose store has no grace period.
fn repository() -> World {
    let world = World::project();
    world.commit().write(SETTINGS, "retention.grace = '0s'");
    world
}

/// Another repository on the same store.
fn neighbour(world: &World) -> World {
    let other = World::project().with("BASEMINT_STORE", &world.beside("store"));
    other.write("README", other.root.to_str().unwrap()).commit();
    other
}

fn mint(world: &World, flux: &str) {
    world.set_flux(flux).run("mint --bump-version").exits(0);
}

/// Mints another version and pins. No commit names the last one, so that is given up.
fn move_on(world: &World, flux: &str) {
    mint(world, flux);
    world.run("store pin").exits(0);
}

fn collect(world: &World, flags: &str) -> Value {
    world.run(&format!("store gc --json {flags}")).exits(0).json()
}

fn stored(world: &World, content: &str) -> PathBuf {
    world.root.join("store").join(Digest::of(content.as_bytes()).relative_path())
}

fn trashed(world: &World, content: &str) -> PathBuf {
    world.root.join("store/.basemint/trash").join(digest(content))
}

#[track_caller]
fn assert_collection_leaves(world: &World, kept: &[&str], gone: &[&str]) {
    collect(world, "--confirm --empty-trash");
    let is_there = |flux: &&str| stored(world, &field(flux)).exists();
    assert_eq!(Vec::from_iter(kept.iter().chain(gone).copied().filter(is_there)), kept);
    assert!(world.snapshot("../store/.basemint/trash").is_empty());
}

/// Stores `content`, gives it up, and collects.
fn put_in_the_trash(world: &World, content: &str) {
    world.write("../blob", content).run("put ../blob").exits(0);
    world.run(&format!("store release {}", digest(content))).exits(0);
    collect(world, "--confirm");
    assert!(trashed(world, content).exists() && !stored(world, content).exists());
}

#[test]
fn only_what_every_repository_and_project_has_given_up_is_collected() {
    let ours = repository();
    let (theirs, ocean) = (neighbour(&ours), neighbour(&ours));
    ocean.replace("basemint.toml", "[store]", "[store]\nproject = 'ocean'");
    mint(&ours, "1.5");
    ours.commit();
    ["2.5", "3.5", "4.5", "5.5"].iter().for_each(|flux| mint(&ours, flux));
    mint(&theirs, "2.5");
    mint(&ocean, "3.5");
    theirs.write("../blob", field("4.5")).run("put ../blob").exits(0);
    move_on(&ours, "6.5");
    assert_collection_leaves(&ours, &["1.5", "2.5", "3.5", "4.5", "6.5"], &["5.5"]);

    let status = ours.run("store status --json").exits(0).json();
    assert_eq!(
        status["projects"][0]["repositories"].as_array().unwrap().len(),
        3,
        "two, and a clone: {status}"
    );
    let shared = ours.run(&format!("store status {}", digest(field("3.5")))).exits(0);
    shared.says("claimed by ocean").says("mint by uid:");

    move_on(&theirs, "7.5");
    move_on(&ocean, "7.5");
    let release = format!("store release {}", digest(field("4.5")));
    ours.run(&release).exits(0).says("released 0 blobs").says("another repository's claim");
    theirs.run(&release).exits(0).says("released 1 blob");
    assert_collection_leaves(&ours, &["1.5", "6.5", "7.5"], &["2.5", "3.5", "4.5"]);
    ours.run("replay").exits(0);
}

#[test]
fn grace_and_trash_are_thirty_days_unless_the_store_says_otherwise() {
    let world = World::project();
    mint(world.commit(), "1.5");
    move_on(&world, "2.5");
    assert_collection_leaves(&world, &["1.5", "2.5"], &[]);
    put_in_the_trash(&world, "given up");
    assert_eq!(collect(&world, "--confirm")["deleted"]["blobs"], 0);
    world.run("store status").exits(0).says("trash: 1 blob");

    world.write(SETTINGS, "[retention]\ntrash = '0s'\ngrase = '0s'");
    world.run("store gc --confirm").exits(2).says("settings.toml").says("grace");
    mint(&world, "3.5");
    world.replace(SETTINGS, "grase = '0s'", "");
    assert_eq!(collect(&world, "--confirm")["deleted"]["blobs"], 1);
    world.append("basemint.toml", "[retention]\ngrace = '0s'").run("store pin").exits(2).says("retention");
}

#[test]
fn a_reader_a_writer_and_a_pin_get_a_blob_back_from_the_trash() {
    let world = repository();
    put_in_the_trash(&world, "read");
    assert_eq!(world.run(&format!("get {}", digest("read"))).exits(0).stdout, "read");
    assert!(stored(&world, "read").exists());

    put_in_the_trash(&world, "written");
    assert_eq!(world.run("put ../blob --json").exits(0).json()["blobs_transferred"], 0);

    mint(&world, "1.5");
    world.run(&format!("store release {}", digest(field("1.5")))).exits(0);
    assert_eq!(collect(&world, "--confirm")["trashed"]["blobs"], 1);
    world.run("store pin").exits(0).never_says("lacks");
    assert!(stored(&world, "written").exists() && stored(&world, &field("1.5")).exists());
}

#[test]
fn status_and_a_backup_see_what_git_names_in_the_trash() {
    let world = repository();
    mint(&world, "1.5");
    world.run(&format!("store release {}", digest(field("1.5")))).exits(0);
    collect(&world, "--confirm");
    world.run("store status").exits(0).says("the trash holds 1 blob that git names").says("store pin");
    world.run("store copy --all ../store ../backup").exits(0).says("copied 2 blobs");
}

#[test]
fn copies_and_stored_inputs_are_claimed() {
    let (ours, source) = (repository(), World::empty());
    let theirs = neighbour(&ours);
    ["1.5", "2.5"].iter().for_each(|flux| mint(&ours, flux));
    source.write("blob", field("1.5")).run("put blob --store ../store").exits(0);
    theirs.run(&format!("store copy {} {}", source.beside("store"), ours.beside("store"))).exits(0);
    theirs.write("mesh.json", field("2.5")).run("input add mesh.json").exits(0);
    move_on(&ours, "3.5");
    assert_collection_leaves(&ours, &["1.5", "2.5"], &[]);
}

#[test]
fn a_daemons_blobs_and_the_cache_are_never_pinned_or_collected() {
    let world = World::minted();
    let daemon = Daemon::start(&world);
    world.run("sync").exits(0);
    world.shell("cp -a ../daemon/blobs ../volume && rmdir ../daemon/blobs/.basemintd").exits(0);
    world.shell("ln -s daemon/blobs ../linked").exits(0);
    world.run("store gc --store ../daemon").exits(2).says("data directory");
    let blobs = format!("{}/blobs", daemon.data);
    for store in [blobs, "../linked".into(), "../volume".into(), world.beside("home/.cache/basemint")] {
        world.run(&format!("put sim.sh --store {store}")).exits(0);
        for verb in ["gc --confirm", "pin", "release --all --repository unknown"] {
            world.run(&format!("store {verb} --store {store}")).exits(2).says("keeps no claims of its own");
        }
    }
    assert!(!world.has("../daemon/blobs/.basemint"));
    world.run("store gc --confirm --store ../mistyped").exits(2).says("there is no store at");
    assert!(!world.has("../mistyped"));
}

#[test]
fn a_store_inside_a_repository_adds_only_its_blobs_to_git() {
    let world = World::project();
    world.run("mint --store store").exits(0);
    assert_eq!(world.commit().git("ls-files store").lines().count(), 2);
}
