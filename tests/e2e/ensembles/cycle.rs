use crate::support::World;

#[test]
fn a_mint_that_was_cut_off_goes_on_unless_the_code_has_changed() {
    let world = World::ensemble();
    let halt = "echo $BASEMINT_MEMBER >> run.log\nif [ \"$BASEMINT_MEMBER\" = \"$HALT\" ]; then kill -9 $(cat ../pid); sleep 5; fi\n";
    world.append("sim.sh", halt).replace("basemint.toml", "sh sim.sh", "sh sim.sh && ../solver");
    world.write("../solver", "#!/bin/sh\n").shell("chmod +x ../solver").exits(0);
    let cut_off = || {
        let output =
            world.with("HALT", "12").shell("echo $$ > ../pid; exec basemint mint --bump-version -j 1");
        assert_eq!((output.code, world.ran()), (None, Vec::from_iter(1..=12)));
    };
    cut_off();
    world.run("mint").exits(0).says("with 11 of 30 members done");
    assert_eq!(world.ran(), Vec::from_iter(12..=30));
    assert!(!world.has("cases/a/output/latest.member-2"));
    world.run("mint").exits(0).says("unchanged");
    assert_eq!(world.ran().len(), 30);
    for source in ["model.awk", "../solver"] {
        cut_off();
        world.append(source, "# changed\n").run("mint").exits(0).says("unchanged");
        assert_eq!(world.ran().len(), 30, "{source}");
    }
    // Nothing on disk shows this change.
    world.change("#values", "z += ENVIRON[\"SHIFT\"]");
    cut_off();
    world.with("SHIFT", "4").run("mint --bump-version").exits(0).says("unlike the new ones");
    world.with("SHIFT", "4").run("check").exits(0);
    world.run("check").exits(1);
}

#[test]
fn a_source_that_changes_among_the_members_stops_the_mint() {
    let world = World::ensemble();
    world.append("sim.sh", "if [ $BASEMINT_MEMBER = 9 ]; then echo '# edited' >> model.awk; fi\n").commit();
    world.run("mint -j 1").exits(2).says("model.awk changed while its members ran");
    world.run("mint --from-slot latest --force").exits(0);
}

#[test]
fn members_run_at_once() {
    let world = World::ensemble();
    // Each of the first three waits for the others.
    world.append("sim.sh", "until [ $(wc -l < ../ran) -ge 3 ]; do sleep 0.05; done\n").set("timeout = 60");
    world.run("mint -j 3").exits(0);
}

#[test]
fn the_gate_knows_what_loosens_an_ensemble() {
    let world = World::ensemble();
    world.run("mint").exits(0);
    world.branch_off();
    world.change("#derived", "# harmless").cloned("other", "").run("check").exits(0);
    world.run("ci-gate").exits(0).says("3 runs against 30 members");
    world.change("#values", "z += 5").run("ci-gate").exits(1).says("z: value is");
    world.git("checkout -q .");
    let settings = world.read("basemint.toml");
    for (written, action) in [
        ("members = 30, check = 4, alpha = 0.05", "execute"),
        ("members = 30, check = 2", "fail"),
        ("members = 20, check = 3", "fail"),
        ("members = 30, check = 3, alpha = 0.001", "fail"),
    ] {
        world.write("basemint.toml", settings.replace("members = 30, check = 3", written)).gate_says(action);
    }
    world.run("mint --bump-version --from-replay").exits(0);
    world.run("ci-gate").exits(0).says("`alpha` fell from 0.01 to 0.001");
    world.git("checkout -q .");

    // Other runs of the same code leave the baseline alone.
    world.change("#member", "member += 500").replace("model.awk", "1000 + member", "500 + member");
    world.run("mint").exits(0).says("unchanged");

    world.change("#values", "z = 10 + 5 * (z - 10)").run("mint").exits(1).says("takes version 2");
    world.run("mint --bump-version --from-slot latest").exits(0);
    world.run("ci-gate").exits(0).says("rules loosened: the spread of z");
    world.run("report").exits(0).says("z: value scatters");

    // The wider figures, under the version and the overview of the narrow ones.
    let wide = world.manifest()["native"].clone();
    world.git("checkout -q cases");
    world.edit_manifest(|manifest| manifest["native"] = wide);
    world.run("ci-gate").exits(2).says("is of other members");
}

#[test]
fn a_fork_hands_over_an_ensemble_with_derived_quantities() {
    let world = World::ensemble();
    world.set("extract = \"sh extract.sh\"\ncommitted = [\"metrics.json\"]");
    let extract = "cd $BASEMINT_OUTPUT_DIR\nawk -F, 'NR == 3 { print \"{\\\"second\\\": \" $2 + 0 \"}\" }' profile.csv > metrics.json\n";
    world.write("extract.sh", extract).run("mint").exits(0);
    assert!(world.read("cases/a/regression/ensemble.json").contains("\"second\""));
    world.branch_off();
    world.run("replay").exits(0);

    // The ensemble cannot tell so small a change, but a replay can.
    world.write("extract.sh", extract.replace("+ 0", "+ 0.01")).run("mint").exits(1).says("takes version 2");
    world.write("extract.sh", extract.replace("+ 0", "+ 7"));
    world.run("replay").exits(1).says("second");
    world.run("mint --bump-version --from-replay").exits(2).says("cannot give an ensemble new figures");
    world.run("check").exits(1).says("second: value is").says("`basemint run a` and `basemint accept a`");
    world.run("run").exits(0);
    world.run("accept").exits(0).says("version 2");
    world.run("check").exits(0);
    world.run("run").exits(0);
    world.run("bundle create --proposed -o ../change.tar.gz").exits(0);
    let maintainer = world.commit().cloned("maintainer", "");
    maintainer.run("mint --from-bundle ../change.tar.gz --base origin/main").exits(0);
    maintainer.run("ci-gate --base origin/main").exits(0);
}
