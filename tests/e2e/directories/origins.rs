//! Blobs that an older client, `rsync` or `cp` put there with no claim.

use super::*;

/// As the first release does.
fn copy_in(world: &World, flux: &str) {
    world.write(stored(world, &field(flux)).to_str().unwrap(), field(flux));
}

const GIVE_UP: &str = "store release --all --repository unknown";

#[test]
fn a_blob_that_was_there_outlives_the_mint_or_the_pin_that_met_it() {
    let world = repository();
    ["1.5", "2.5", "3.5"].iter().for_each(|flux| copy_in(&world, flux));
    mint(&world, "1.5");
    // Its manifest is made elsewhere, so that only a pin meets this one.
    world.set_flux("2.5").run("mint --bump-version --store ../elsewhere").exits(0);
    world.run("store pin").exits(0);
    move_on(&world, "4.5");
    assert_collection_leaves(&world, &["1.5", "2.5", "3.5", "4.5"], &[]);
    world.run("store gc").exits(0).says("release --all --repository unknown");

    world.run(&format!("store release {} {}", digest(field("1.5")), digest(field("3.5")))).exits(0);
    assert_collection_leaves(&world, &["2.5", "4.5"], &["1.5", "3.5"]);
    world.run(GIVE_UP).exits(0);
    assert_collection_leaves(&world, &["4.5"], &["2.5"]);
    world.run("store gc").exits(0).never_says("unknown");
}

#[test]
fn a_directory_that_has_only_grown_gets_its_space_back_once_all_have_pinned() {
    let ours = World::minted();
    let theirs = neighbour(&ours);
    theirs.replace("basemint.toml", "[store]", "[store]\nproject = 'ocean'");
    mint(&theirs, "2.5");
    copy_in(&ours, "9.5");
    ours.remove("../store/.basemint").shell("touch -d 2020-01-01 ../store/??/*").exits(0);
    ours.run("store gc").exits(0).says("release --all --repository unknown");
    ours.run("store pin").exits(0);
    ours.run(GIVE_UP).exits(0).says("released 0 blobs").says("until the grace period has passed");

    mint(theirs.commit(), "3.5");
    ours.write(SETTINGS, "retention.grace = '0s'").run(GIVE_UP).exits(2).says("--project ocean");
    let refusal = ours.run(GIVE_UP).stderr;
    let flags =
        refusal.lines().find(|line| line.ends_with("--project ocean")).unwrap().trim_matches([' ', '|']);
    ours.run(&format!("store release --all --dry-run {flags}")).exits(0).says("of the account `ocean`");
    theirs.run("store pin").exits(0);
    ours.run(&format!("{GIVE_UP} --dry-run")).exits(0).says("would release 1 blob");
    assert_collection_leaves(&ours, &["9.5"], &[]);
    ours.run(GIVE_UP).exits(0).says("released 1 blob");
    assert_collection_leaves(&ours, &["1.5", "2.5", "3.5"], &["9.5"]);
}

#[test]
fn checkouts_with_no_commit_hold_their_own_mints_and_are_known_to_the_guard() {
    let world = repository();
    let [one, two] = [(); 2].map(|()| World::project().with("BASEMINT_STORE", &world.beside("store")));
    mint(&one, "1.5");
    mint(two.remove(".git"), "2.5");
    two.run("store pin").exits(0);
    mint(&world, "1.5");
    move_on(&world, "3.5");
    copy_in(&world, "9.5");
    world.run("store gc").exits(0).says("has never pinned");
    world.run(GIVE_UP).exits(2).says("--repository folder-");
    one.commit().run("store pin").exits(0);
    world.run(GIVE_UP).exits(0).says("released 1 blob");
    assert_collection_leaves(&world, &["1.5", "2.5", "3.5"], &["9.5"]);
    let status = world.run("store status --json").exits(0).json();
    assert_eq!(status["projects"][0]["pin"]["blobs"], 2);
}

#[test]
fn what_a_copy_brought_can_be_given_up_once_it_is_pinned_there() {
    let world = repository();
    let source = world.with("BASEMINT_STORE", &world.beside("source"));
    ["1.5", "2.5"].iter().for_each(|flux| mint(&source, flux));
    world.commit().run("store copy ../source ../store").exits(0);
    world.run("store release --copies").exits(2).says("no repository has pinned");
    world.write("../blob", field("3.5")).run("put ../blob").exits(0);
    world.run("store pin").exits(0);
    world.run("store gc").exits(0).says("release --copies");
    world.run("store release --copies --dry-run").exits(0).says(&digest(field("1.5")));
    assert_collection_leaves(&world, &["1.5"], &[]);
    world.run("store release --copies").exits(0).says("released 1 blob");
    assert_collection_leaves(&world, &["2.5", "3.5"], &["1.5"]);
}

#[test]
fn a_blob_that_is_copied_in_again_after_a_collection_is_somebody_elses() {
    let world = repository();
    put_in_the_trash(&world, &field("1.5"));
    collect(&world, "--confirm --empty-trash");
    ["2.5", "3.5"].iter().for_each(|flux| put_in_the_trash(&world, &field(flux)));
    ["1.5", "2.5", "3.5"].iter().for_each(|flux| copy_in(&world, flux));
    mint(&world, "3.5");
    move_on(&world, "4.5");
    collect(&world, "--confirm");
    assert_collection_leaves(&world, &["1.5", "2.5", "3.5"], &[]);
    assert_collection_leaves(&world, &["1.5", "2.5", "3.5"], &[]);
}

#[test]
fn a_collection_takes_no_file_that_it_cannot_prove_to_be_this_stores_blob() {
    let world = repository();
    put_in_the_trash(&world, "replaced");
    world.remove(trashed(&world, "replaced").to_str().unwrap());
    let notes = [stored(&world, "never claimed"), trashed(&world, "replaced").with_file_name("notes.txt")];
    notes.iter().for_each(|path| _ = world.write(path.to_str().unwrap(), "the user's"));
    world.write("../blob", "linked").run("put ../blob").exits(0);
    let shard = stored(&world, "linked").parent().unwrap().display().to_string();
    world.shell(&format!("mv {shard} ../another-stores && ln -s ../another-stores {shard}")).exits(0);
    world.run(&format!("store release {}", digest("linked"))).exits(0);
    assert_eq!(collect(&world, "--confirm --empty-trash")["deleted"]["blobs"], 0);
    assert!(notes.iter().all(|path| path.exists()) && stored(&world, "linked").exists());

    world.shell("cd ../store/.basemint && mv trash old && ln -s ../../another-stores trash").exits(0);
    world.run("store gc --confirm --empty-trash").exits(2).says("is a symlink");
}
