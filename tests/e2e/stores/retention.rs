//! Pins from git, collection, and knowing what the store lacks.

use basemint_needs::needs;
use serde_json::json;

use crate::support::{Daemon, World, digest, test_data};

const LONG_AGO: &str = "2020-01-01T00:00:00Z";

fn field(flux: &str) -> String {
    format!("{{\"flux\": {flux}}}")
}

/// With no grace period, so that a pin releases at once.
fn store() -> (World, Daemon) {
    let world = World::project();
    let daemon = Daemon::configured(world.commit(), "daemon", "[retention]\ngrace = '0s'");
    (daemon.writer(&world), daemon)
}

fn mint(world: &World, flux: &str) {
    world.set_flux(flux).run("mint --bump-version").exits(0);
}

/// Another repository that uses the same token. The same files could give it the same root commit.
fn stranger(daemon: &Daemon) -> World {
    let world = daemon.writer(&World::project());
    world.write("README", "another");
    world
}

/// Returns the repository's id.
#[track_caller]
fn pin(world: &World) -> String {
    world.run("store pin --json").exits(0).json()["repository"].as_str().unwrap().to_owned()
}

#[track_caller]
fn assert_collection_leaves(world: &World, daemon: &Daemon, kept: &[&str], gone: &[&str]) {
    collect(world, daemon);
    let held = kept.iter().chain(gone).copied().filter(|flux| daemon.holds(&field(flux)));
    assert_eq!(Vec::from_iter(held), kept);
}

fn collect(world: &World, daemon: &Daemon) {
    let admin = daemon.new_token(&format!("admin{} --admin", world.snapshot("../daemon/tokens").len()));
    world.with("BASEMINT_TOKEN", &admin).run("store gc --confirm").exits(0);
}

#[test]
fn a_pin_keeps_what_older_stashes_and_other_working_trees_name() {
    let (world, daemon) = store();
    mint(&world, "1.5");
    world.commit();
    for flux in ["2.5", "3.5"] {
        mint(&world, flux);
        world.git("stash -q");
    }
    world.git("worktree add -q ../other");
    world.shell("cd ../other && sed -i s/1.5/4.5/ model/field.json && basemint mint --bump-version").exits(0);
    pin(&world);
    assert_collection_leaves(&world, &daemon, &["1.5", "2.5", "3.5", "4.5"], &[]);
}

#[test]
fn a_pin_keeps_all_history_of_all_refs_and_gc_takes_the_rest() {
    let (world, daemon) = store();
    mint(&world, "1.5");
    mint(world.commit(), "2.5");
    world.commit().git("checkout -q -b side");
    // The suite moves, and git first meets this manifest's content under another name.
    world.git("mv cases moved");
    mint(world.replace("basemint.toml", "\"cases\"", "\"moved\""), "3.5");
    world
        .write("a-copy.json", world.read("moved/a/manifest.json"))
        .write("web/manifest.json", r#"{"icons": []}"#)
        .commit();
    world.git("checkout -q main");
    mint(&world, "4.5");
    mint(&world, "5.5");

    world.run("store pin --dry-run").exits(0).says("would pin 5 blobs");
    collect(&world, &daemon);
    assert!(daemon.holds(&field("4.5")));
    assert_eq!(world.run("store pin --json").exits(0).json()["released"]["blobs"], 1);
    world.run("store gc --confirm").exits(2).says("403");
    let admin = world.with("BASEMINT_TOKEN", &daemon.new_token("root --admin"));
    admin.run("store gc").exits(0).says("would move 1 blob").says(&digest(field("4.5")));
    assert!(daemon.holds(&field("4.5")));
    collect(&world, &daemon);
    assert_eq!(
        ["1.5", "2.5", "3.5", "4.5", "5.5"].map(|flux| daemon.holds(&field(flux))),
        [true, true, true, false, true]
    );
    // From the trash.
    assert_eq!(world.run(&format!("get {}", digest(field("4.5")))).exits(0).stdout, field("4.5"));
}

#[test]
fn a_policy_keeps_heads_tags_and_recent_commits() {
    let (world, daemon) = store();
    let long_ago = world.with("GIT_COMMITTER_DATE", LONG_AGO);
    for (flux, mark) in [
        ("1.5", "status"),
        ("2.5", "tag -a -m release v1"),
        ("3.5", "branch stale"),
        ("4.5", "status"),
        ("5.5", "status"),
    ] {
        mint(&world, flux);
        long_ago.commit().git(mark);
    }
    // A recent commit needs the old manifest that it still holds.
    mint(world.write("README", "").commit(), "6.5");
    world.commit().run("store pin --since 90d").exits(0).says("the last 90 days");
    collect(&world, &daemon);
    let held = ["1.5", "2.5", "3.5", "4.5", "5.5", "6.5"].map(|flux| daemon.holds(&field(flux)));
    assert_eq!(held, [false, true, true, false, true, true]);
}

#[test]
fn a_pin_that_could_leave_something_out_is_refused_unless_forced() {
    let (world, daemon) = store();
    world.commit().run("store pin").exits(2).says("would be empty");
    mint(&world, "1.5");
    mint(world.commit(), "2.5");
    world.commit();
    let (shallow, full) = (world.cloned("shallow", "--depth 1"), world.cloned("full", ""));
    shallow.run("store pin").exits(2).says("git fetch --unshallow");

    world.git("checkout -q -b newer");
    mint(&world, "3.5");
    world.commit();
    full.run("store pin").exits(2).says("refs/heads/newer");
    full.git("remote set-url origin ../nowhere");
    full.run("store pin").exits(2).says("cannot ask the remote `origin`");
    collect(&world, &daemon);
    assert!(["1.5", "2.5", "3.5"].iter().all(|flux| daemon.holds(&field(flux))));

    mint(&world, "4.5");
    world.append("cases/a/manifest.json", ">>>>>>> theirs\n").commit().git("checkout -q HEAD~1 -- .");
    world.commit().run("store pin").exits(2).says("an earlier cases/a/manifest.json").says("--force");
    world.run("store pin --force").exits(0).says("forced");
    collect(&world, &daemon);
    assert!(daemon.holds(&field("4.5")));
}

#[test]
fn a_neighbours_blob_and_a_plain_put_outlive_a_pin() {
    let (world, daemon) = store();
    mint(&world.with("BASEMINT_TOKEN", &daemon.new_token("theirs --project ocean")), "1.5");
    mint(&world, "1.5");
    mint(&world, "2.5");
    world.write("plain", "plain").commit().run("put plain").exits(0);
    world.run("store pin").exits(0);
    collect(&world, &daemon);
    assert!(daemon.holds(&field("1.5")) && daemon.holds("plain"));

    let release = format!("store release {} {}", digest("plain"), digest(field("2.5")));
    world.run(&release).exits(0).says("pin still holds");
    collect(&world, &daemon);
    assert!(!daemon.holds("plain") && daemon.holds(&field("2.5")));
}

#[test]
fn two_repositories_in_one_project_each_pin_and_release_only_their_own() {
    let (ours, daemon) = store();
    let theirs = stranger(&daemon);
    mint(theirs.commit(), "7.5");
    mint(&theirs, "8.5");
    // This one would share no blob with theirs.
    mint(ours.write("model/grid.txt", "4.0\n"), "1.5");
    mint(&ours, "2.5");
    let id = pin(ours.commit());
    assert_collection_leaves(&ours, &daemon, &["2.5", "7.5", "8.5"], &["1.5"]);
    let their_id = pin(theirs.commit());
    assert_eq!(pin(&ours), id);
    assert_collection_leaves(&ours, &daemon, &["2.5", "8.5"], &["7.5"]);
    ours.run("store status").exits(0).says(&id).says(&their_id);

    mint(&theirs, "9.5");
    let release = format!("store release {}", digest(field("9.5")));
    ours.run(&release).exits(0).says(&format!("--repository {their_id}"));
    assert_collection_leaves(&ours, &daemon, &["9.5"], &[]);
    theirs.run(&release).exits(0).says("released 1 blob");
    assert_collection_leaves(&ours, &daemon, &[], &["9.5"]);
}

#[test]
fn clones_are_one_repository_and_a_fork_is_another() {
    let (world, daemon) = store();
    let clone_of = |hub: &str, name: &str| {
        world.git(&format!("clone -q ../{hub} ../{name}"));
        let mut clone = world.clone();
        clone.dir = world.root.join(name);
        clone
    };
    world.git("clone -q --bare . ../upstream.git");
    world.git("clone -q --bare ../upstream.git ../fork.git");
    let (laptop, fork) = (clone_of("upstream.git", "laptop"), clone_of("fork.git", "fork"));
    mint(&laptop, "1.5");
    mint(&laptop, "2.5");
    laptop.commit().git("push -q");
    mint(&fork, "7.5");
    pin(fork.commit());
    mint(&fork, "8.5");
    // It pushes to the fork, so upstream's pin would not see its branch.
    let both = clone_of("upstream.git", "both");
    both.git("remote add mine ../fork.git");
    mint(&both, "9.5");

    let id = pin(&clone_of("upstream.git/", "runner"));
    assert_collection_leaves(&world, &daemon, &["2.5", "7.5", "8.5", "9.5"], &["1.5"]);
    laptop.git("worktree add -q ../second");
    assert_eq!(laptop.run("store pin --json --config ../second").exits(0).json()["repository"], id);
    pin(&fork);
    assert_collection_leaves(&world, &daemon, &["2.5", "7.5", "8.5"], &[]);
}

#[test]
fn a_merged_history_keeps_the_id_and_a_rewritten_one_keeps_its_blobs_until_they_are_released() {
    let (world, daemon) = store();
    mint(&world, "1.5");
    let id = pin(world.commit());
    world.git("checkout -q --orphan pages");
    world.git("rm -qrf .");
    world.write("index.html", "").with("GIT_COMMITTER_DATE", LONG_AGO).git("add index.html");
    world.with("GIT_COMMITTER_DATE", LONG_AGO).git("commit -q -m pages");
    world.git("checkout -q main");
    assert_eq!(pin(&world), id);
    world.git("merge -q --allow-unrelated-histories -m merge pages");
    assert_eq!(pin(&world), id);

    mint(&world, "2.5");
    world.git("checkout -q --orphan squashed");
    world.commit().git("branch -q -D main pages");
    assert_ne!(pin(&world), id);
    assert_collection_leaves(&world, &daemon, &["1.5", "2.5"], &[]);
    world.run("store release --all").exits(2).says("--repository");
    world.run(&format!("store release --repository {id}")).exits(2).says("DIGEST");
    world.run("store release --all --repository 0123").exits(2).says("store status");
    world
        .run(&format!("store release --all --repository {id} --dry-run"))
        .exits(0)
        .says("would release 1 blob");
    assert_collection_leaves(&world, &daemon, &["1.5"], &[]);
    world.run(&format!("store release --all --repository {id}")).exits(0);
    assert_collection_leaves(&world, &daemon, &["2.5"], &["1.5"]);
}

#[test]
fn a_neighbouring_project_in_the_repository_keeps_its_uncommitted_mints_and_its_own_policy() {
    let (world, daemon) = store();
    world.shell("mkdir next && cp -R basemint.toml *.sh model next").exits(0);
    let (long_ago, mut next) = (world.with("GIT_COMMITTER_DATE", LONG_AGO), world.clone());
    next.dir.push("next");
    for flux in ["7.5", "8.5"] {
        mint(&next, flux);
        long_ago.commit();
    }
    pin(&next);
    mint(&world, "1.5");
    long_ago.commit();
    mint(&next, "9.5");
    next.git("checkout -q .");
    world.run("store pin --since 1d").exits(0);
    assert_collection_leaves(&world, &daemon, &["1.5", "7.5", "8.5", "9.5"], &[]);
    pin(&next);
    assert_collection_leaves(&world, &daemon, &["7.5"], &["9.5"]);
}

#[test]
fn a_checkout_with_no_history_has_an_id_that_a_full_one_takes_over() {
    let (world, daemon) = store();
    mint(&world, "1.5");
    world.commit();
    let (shallow, loose) = (world.cloned("shallow", "--depth 1"), stranger(&daemon));
    mint(&shallow, "5.5");
    mint(&shallow, "6.5");
    mint(&loose, "7.5");
    mint(loose.remove(".git"), "8.5");
    shallow.run("store pin --force").exits(0).says("`clone-").says("released 0 blobs");
    assert!(pin(&loose).starts_with("folder-"));
    assert_collection_leaves(&world, &daemon, &["1.5", "5.5", "6.5", "8.5"], &["7.5"]);
    world.run("store status").exits(0).says("shallow-").never_says("unknown");

    loose.git("init -q");
    mint(&loose, "9.5");
    pin(loose.commit());
    pin(&world.cloned("full", ""));
    assert_collection_leaves(&world, &daemon, &["1.5", "6.5", "9.5"], &["5.5", "8.5"]);
    world.run("store status").exits(0).never_says("shallow-").never_says("folder-");
}

#[test]
fn no_clones_pin_releases_what_another_has_pinned_and_not_pushed() {
    let (world, daemon) = store();
    mint(&world, "1.5");
    world.commit();
    let (one, two) = (world.cloned("one", ""), world.cloned("two", ""));
    two.git("checkout -q -b paper");
    mint(&two, "2.5");
    mint(two.commit(), "3.5");
    two.git("stash -q");
    mint(&two, "4.5");
    two.git("add -A");
    mint(&two, "5.5");
    mint(&world, "6.5");
    assert_eq!([pin(&two), pin(&world)], [pin(&one), pin(&one)]);
    assert_collection_leaves(&world, &daemon, &["1.5", "2.5", "3.5", "4.5", "5.5", "6.5"], &[]);
    let clones = || world.run("store status").exits(0).stdout.matches("clone-").count();
    assert_eq!(clones(), 2);

    ["reset -q --hard", "stash drop -q", "push -q origin paper"].iter().for_each(|words| _ = two.git(words));
    pin(&two);
    assert_collection_leaves(&world, &daemon, &["1.5", "2.5", "6.5"], &["3.5", "4.5", "5.5"]);
    assert_eq!(clones(), 1);
}

#[test]
fn a_suite_whose_history_is_another_repositorys_stops_a_pin() {
    let (world, _daemon) = store();
    mint(&world, "1.5");
    world.git("init -q cases");
    world.run("store pin").exits(2).says("not part of the git repository");
}

#[test]
fn within_the_grace_period_a_mint_that_is_not_yet_committed_survives() {
    let world = World::project();
    let daemon = Daemon::start(world.commit());
    let world = daemon.writer(&world);
    mint(&world, "1.5");
    let other = world.commit().cloned("other", "");
    mint(&world, "2.5");
    other.run("store pin").exits(0);
    collect(&world, &daemon);
    assert!(daemon.holds(&field("2.5")));
}

#[test]
fn status_names_what_git_refers_to_and_the_store_lacks() {
    let (world, daemon) = store();
    mint(&world, "1.5");
    mint(world.commit(), "2.5");
    world.commit().run("store status").exits(0).says("holds 3 blobs").says("token:runner").says("lacks 0");
    std::fs::remove_file(daemon.path_of(&field("1.5"))).unwrap();
    world
        .run("store status")
        .exits(0)
        .says(&format!("{}  field.json in an earlier cases/a/manifest.json", digest(field("1.5"))));
    std::fs::remove_file(daemon.path_of(&field("2.5"))).unwrap();
    assert_eq!(world.run("store status --json").exits(2).json()["missing"].as_array().unwrap().len(), 2);
    world
        .with("BASEMINT_TOKEN", "")
        .run("store status")
        .says("figures are left out")
        .says("git names 3 blobs");
}

#[test]
fn scrub_reports_damage_and_repairs_it_from_a_backup() {
    let world = World::project();
    let daemon = Daemon::configured(&world, "daemon", "[scrub]\nbackground = false\nrepair_from = 'backup'");
    let admin = daemon.reader(&world).with("BASEMINT_TOKEN", &daemon.new_token("root --admin"));
    mint(&admin, "1.5");
    admin.run(&format!("store copy {} ../backup", daemon.url)).exits(0);
    mint(&admin, "2.5");
    let damage = |path: &std::path::Path| {
        world.remove(path.to_str().unwrap()).write(path.to_str().unwrap(), field("9.9"))
    };
    damage(&daemon.path_of(&field("1.5")));
    admin.run("store scrub").exits(0).says("1 damaged, 1 repaired");
    assert_eq!(std::fs::read_to_string(daemon.path_of(&field("1.5"))).unwrap(), field("1.5"));
    damage(&daemon.path_of(&field("2.5")));
    assert_eq!(admin.run("store scrub --json").exits(1).json()["damaged"], json!([digest(field("2.5"))]));

    world.run("store scrub --store ../backup").exits(0).says("checked 2 blobs");
    damage(world.blobs_in("../backup").keys().next().unwrap());
    world.run("store scrub --store ../backup").exits(1).says("1 damaged");
}

#[test]
fn a_full_quota_stops_a_mint_and_leaves_the_case_untouched() {
    let world = World::project();
    let daemon = Daemon::configured(&world, "daemon", "[limits]\nproject_quota = '20 B'");
    daemon.writer(&world).run("mint").exits(2).says("quota");
    assert!(world.snapshot("cases").is_empty());
}

#[needs("data")]
#[test]
fn every_blob_of_climate_refs_history_is_found() {
    let data = test_data();
    let world = crate::presets::climate_ref::history(&data);
    let mut expected = std::collections::BTreeSet::new();
    for tag in world.git("tag").lines() {
        world.git(&format!("checkout -q {tag}"));
        let listed = world.shell("find cases -name manifest.json -exec grep -h '\"sha256\"' {} +").stdout;
        expected.extend(listed.lines().map(|line| line.split('"').nth(3).unwrap().to_owned()));
    }
    let daemon = Daemon::start(&world);
    let pinned = daemon.writer(&world).run("store pin --json").exits(0).json();
    assert!(expected.len() > 1986 && pinned["missing"] == json!(expected));
}
