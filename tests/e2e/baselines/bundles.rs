//! Native files that travel in an archive.

use crate::support::{Daemon, World, digest};

const NEW_FIELD: &str = r#"{"flux": 2.5}"#;

/// An accepted change, committed and packed as `../change.tar`, and a maintainer's clone of it.
fn proposed() -> (World, World) {
    let fork = World::minted();
    fork.set_flux("2.5").run("run").exits(0);
    fork.run("accept").exits(0);
    fork.commit().run("bundle create -o ../change.tar").exits(0).says("1 case, 2 blobs");
    let maintainer = fork.cloned("maintainer", "");
    (fork, maintainer)
}

fn stored(world: &World, content: &str) -> bool {
    let digest = digest(content);
    world.has(&format!("../store/{}/{digest}", &digest[..2]))
}

#[test]
fn a_fork_changes_the_physics_and_a_maintainer_mints_its_bundle() {
    let upstream = World::project();
    let daemon = Daemon::start(&upstream);
    upstream.replace("basemint.toml", "../store", &daemon.url);
    daemon.writer(&upstream).run("mint").exits(0);
    upstream.commit();

    let fork = upstream.cloned("fork", "");
    fork.git("checkout -q -b physics");
    fork.set_flux("2.5").commit();
    fork.run("check --html ../report.html").exits(1).says("flux");
    assert!(fork.read("../report.html").contains("flux"));
    fork.run("ci-gate --verify").exits(1);
    fork.run("mint --bump-version").exits(2);
    fork.run("accept").exits(0).says("version 2");
    fork.commit().gate_says("fail");
    fork.run("bundle create --proposed -o ../physics.tar.gz").exits(0);
    assert!(!daemon.holds(NEW_FIELD));

    let maintainer = daemon.writer(&upstream.cloned("maintainer", ""));
    maintainer.git("fetch -q ../fork physics");
    maintainer.git("checkout -q FETCH_HEAD");
    maintainer.run("mint --from-bundle ../physics.tar.gz --patch ../mint.patch").exits(0).says("git apply");
    assert!(daemon.holds(NEW_FIELD) && maintainer.git("status --porcelain").is_empty());

    let proposed = fork.manifest()["proposed_native"].clone();
    fork.git("apply ../mint.patch");
    assert!(fork.manifest()["native"] == proposed && fork.manifest().get("proposed_native").is_none());
    fork.commit().gate_says("execute");
    fork.run("ci-gate --verify --strict").exits(0).says("executed: ").says("replayed: ");
}

#[test]
fn minting_a_bundle_runs_no_command_and_can_be_repeated() {
    let (_fork, maintainer) = proposed();
    let trap = "touch ../ran\n";
    maintainer
        .write("sim.sh", trap)
        .write("extract.sh", trap)
        .set("variant_command = 'touch ../ran; echo x'");
    let before = maintainer.manifest();
    maintainer.run("mint --from-bundle ../change.tar --dry-run").exits(0).says("would upload 1 blob");
    assert!(maintainer.manifest() == before && !stored(&maintainer, NEW_FIELD));

    maintainer.run("mint --from-bundle ../change.tar --base origin/main").exits(0).says("minted version 2");
    assert!(maintainer.manifest()["native"] == before["proposed_native"] && stored(&maintainer, NEW_FIELD));
    maintainer.run("mint --from-bundle ../change.tar").exits(0).says("unchanged");
    assert!(!maintainer.has("../ran"));
}

#[test]
fn a_bundle_keeps_no_stored_blob_for_an_equivalent_one() {
    let fork = World::minted();
    let noisy = "1.0 2.0 3.0000000001\n";
    fork.set_flux("2.5").write("model/grid.txt", noisy).shell("basemint run && basemint accept").exits(0);
    fork.shell("basemint bundle create -o ../b.tar && basemint mint --from-bundle ../b.tar").exits(0);
    assert_eq!(fork.manifest()["native"]["grid.txt"]["sha256"], digest(noisy));
}

#[test]
fn only_what_was_accepted_is_published() {
    let (fork, maintainer) = proposed();
    fork.set_flux("9.5").run("run --label other").exits(0);
    fork.run("bundle create --from-slot other -o ../other.tar").exits(0);
    let before = maintainer.snapshot("cases");
    maintainer.run("mint --from-bundle ../other.tar").exits(2).says("another run").says("field.json differs");
    assert!(maintainer.snapshot("cases") == before && !stored(&fork, r#"{"flux": 9.5}"#));

    maintainer.append("cases/a/regression/metrics.json", " ");
    maintainer.run("mint --from-bundle ../change.tar").exits(2).says("changed since it was accepted");
    maintainer.git("checkout -q -f origin/main");
    maintainer.run("mint --from-bundle ../change.tar").exits(2).says("no `proposed_native`");
    assert!(!stored(&fork, NEW_FIELD));
}

#[test]
fn a_proposal_whose_version_was_taken_needs_a_bump() {
    let (fork, _) = proposed();
    fork.edit_manifest(|manifest| manifest["test_case_version"] = 1.into());
    fork.run("mint --from-bundle ../change.tar").exits(1).says("--bump-version");
    fork.run("mint --from-bundle ../change.tar --bump-version").exits(0).says("minted version 2");
}

#[test]
fn a_bad_bundle_is_refused_and_changes_nothing() {
    let (_fork, maintainer) = proposed();
    let blob = format!("blobs/{}/{}", &digest(NEW_FIELD)[..2], digest(NEW_FIELD));
    let before = maintainer.snapshot("cases");
    let pack = "tar -cf ../bad *";
    for (number, (making, refusal)) in [
        (format!("printf '{{\"flux\": 7.5}}' > {blob}; {pack}"), "cut short or damaged"),
        (format!("rm {blob}; {pack}"), "lacks 1 blob"),
        (format!("echo >> {blob}; {pack}"), &digest(NEW_FIELD)),
        (format!("ln -sf ../../bundle.json {blob}; {pack}"), "not a regular file"),
        ("touch ../escaped; tar -cPf ../bad * ../escaped; rm ../escaped".into(), "no part of a bundle"),
        (format!("rm bundle.json; {pack}"), "holds no bundle.json"),
        (format!("sed -i 's/\"format\": 1/\"format\": 2/' bundle.json; {pack}"), "upgrade basemint"),
        (format!("sed -i 's,grid.txt,../grid.txt,' bundle.json; {pack}"), "holds `..`"),
        (format!("truncate -s 2M {blob}; tar -czf ../bad *"), "--max-bundle-size"),
        ("head -c 1700 ../change.tar > ../bad".into(), "cut short"),
        ("gzip < ../change.tar | head -c 200 > ../bad".into(), "cut short"),
        ("seq 1000 > ../bad".into(), "not a tar archive"),
        (": > ../bad".into(), "holds no bundle.json"),
        ("printf 'PK\\003\\004' > ../bad".into(), "unzip it"),
    ]
    .into_iter()
    .enumerate()
    {
        maintainer
            .shell(&format!("set -e; mkdir ../{number}; cd ../{number}; tar -xf ../change.tar; {making}"))
            .exits(0);
        for verb in ["mint --from-bundle", "bundle import"] {
            maintainer.run(&format!("{verb} ../bad --max-bundle-size 1MiB")).exits(2).says(refusal);
        }
    }
    assert!(maintainer.snapshot("cases") == before && !stored(&maintainer, NEW_FIELD));
    assert!(!maintainer.has("../escaped"));
}

#[test]
fn a_bundle_that_other_tools_packed_again_is_the_same() {
    let (_fork, maintainer) = proposed();
    let again = "mkdir ../again; cd ../again; tar -xf ../change.tar; touch ._bundle.json; tar --format=pax -czf ../again.tgz .";
    maintainer.shell(again).exits(0);
    maintainer.run("mint --from-bundle ../again.tgz").exits(0).says("minted version 2");
}

#[test]
fn an_imported_bundle_replays_with_no_store() {
    let world = World::minted();
    world.shell("basemint bundle create -o ../one.tar && basemint bundle create a -o ../two.tar").exits(0);
    world.shell("cmp ../one.tar ../two.tar").exits(0);
    let isolated = world.cloned("isolated", "");
    isolated.remove("../store").run("replay --offline").exits(2);
    assert_eq!(isolated.run("bundle import ../one.tar --json").exits(0).json()["blobs"], 2);
    isolated.run("replay --offline").exits(0);
    isolated.set_flux("2.5").run("check").exits(1).says("field.json");
}

#[test]
fn what_cannot_be_packed_leaves_no_file() {
    let (fork, maintainer) = proposed();
    maintainer.run("bundle create -o ../none.tar").exits(2).says("no slot here holds");
    World::minted().run("bundle create --proposed -o ../none.tar").exits(2).says("nothing to pack");
    fork.write("cases/a/output/latest/grid.txt", "1.0 2.0 4.0\n");
    fork.run("bundle create -o ../none.tar").exits(2).says("grid.txt has changed");
    assert!(!fork.has("../none.tar"));
}
