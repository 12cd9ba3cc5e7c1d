use super::{executions, scale, suite, verdicts};

#[test]
fn failed_and_exclude_narrow_every_verb() {
    let world = suite(&["a", "b", "c"]);
    assert_eq!(verdicts(&world), "a null, b null, c null");
    world.run("check --failed").exits(2).says("none of these cases failed");
    scale(&world, "b", 1.1);
    scale(&world, "c", 1.2);
    world.run("check").exits(1);
    world.run("list").says("failed (20%)");
    for verb in ["list", "sync", "replay", "run --label other", "check", "audit", "ci-gate --plan", "report"]
    {
        let output = world.run(&format!("{verb} --failed --exclude c --json"));
        assert!(
            output.code != Some(2) && !["\"a\"", "\"c\""].iter().any(|id| output.stdout.contains(id)),
            "{output}"
        );
    }
    world.run("mint --failed --exclude cc --bump-version").exits(2).says("--exclude: no case matches `cc`");
    world.run("check --exclude *").exits(2).says("leaves no case");
    world.run("check --bounds-only a");
    world.run("check a").exits(0);

    let before = executions(&world);
    world.run("mint --failed --exclude c --bump-version").exits(0);
    assert_eq!((verdicts(&world).as_str(), executions(&world)), ("a ok, b recorded, c failed", before));
    assert!(!world.git("status --porcelain --untracked-files=all").contains("output"));
    world.git("checkout cases/b");
    assert_eq!(verdicts(&world), "a ok, b failed, c failed");

    // The slot no longer shows what the code gives.
    scale(&world, "c", 1.3);
    world.run("mint --failed c --bump-version").exits(2).says("is stale");
    world.run("run c").exits(0);
    for verb in ["mint --bump-version", "accept"] {
        world.run(&format!("{verb} --failed c")).exits(2).says("executed again since its last check");
    }
    world.run("check a c").exits(1).says("`basemint mint --failed --bump-version c` accepts them all");
}

#[test]
fn below_takes_only_numbers_that_moved_less() {
    let world = suite(&["crash", "large", "lost", "nan", "new", "same", "slight"]);
    for name in ["crash", "lost", "nan", "new", "slight"] {
        scale(&world, name, 1.0001);
    }
    scale(&world, "large", 1.002);
    world.replace("model/nan.csv", "-9.4e-15", "nan").replace("model/lost.csv", "0,-9.4e-15\n", "");
    world
        .write("model/new.csv", world.read("model/new.csv").replace('\n', ",1\n").replacen(",1", ",more", 1));
    world.append(
        "basemint.toml",
        "[suite.case.crash]\nexecute = 'cp \"$BASEMINT_INPUT\" \"$BASEMINT_OUTPUT_DIR/out.csv\"; exit 1'\n",
    );
    world.run("check").exits(1);

    let before = executions(&world);
    world.run("mint --below 1e-3").exits(1).says("not minted");
    world.run("mint --below 1e-5 --bump-version").exits(2).says("it moved by 0.01%");
    world.run("mint --below 0 --bump-version").exits(2).says("above zero");
    world.run("mint --below 1e-3 --from-replay").exits(2);
    world
        .run("mint --failed --below 0.1% --bump-version")
        .exits(0)
        .says("1 ok, 5 skipped")
        .says("there are new fields");
    assert_eq!(
        verdicts(&world),
        "crash failed, large failed, lost failed, nan failed, new failed, same ok, slight recorded"
    );
    world.run("accept --below 1e-2").exits(0).says("large: accepted at version 2").says("1 ok, 4 skipped");
    assert_eq!(executions(&world), before);
}

#[test]
fn below_judges_the_files_and_not_the_record() {
    let world = suite(&["a"]);
    scale(&world, "a", 1.0001);
    world.run("check").exits(1);
    scale(&world, "a", 1.5);
    world.run("mint --below 1e-3 --bump-version").exits(2).says("is stale");
    world.run("run").exits(0);
    world.run("mint --below 1e-3 --bump-version").exits(2).says("it moved by 50%");
    world.write("cases/a/output/.last-check.json", "{");
    assert_eq!(verdicts(&world), "a error");
}

#[test]
fn below_sees_a_finding_that_the_report_has_no_room_for() {
    let world = suite(&["a"]);
    let table = |factor: f64, more: &str| {
        let (names, values): (Vec<_>, Vec<_>) =
            (1..300).map(|nth| (format!("v{nth}"), format!("{:?}", f64::from(nth) * factor))).unzip();
        format!("{}{more}\n{}{more}\n", names.join(","), values.join(","))
    };
    world.write("model/a.csv", table(1.0, "")).run("mint --bump-version").exits(0);
    world.write("model/a.csv", table(1.0001, ",more")).run("check").exits(1);
    world.run("mint --below 1e-3 --bump-version").exits(2);
    world.write("model/a.csv", table(1.0001, "")).run("check").exits(1);
    world.run("mint --below 1e-3 --bump-version").exits(0);
}

#[test]
fn an_unknown_tag_is_an_error() {
    let world = suite(&["a"]);
    world
        .shell("basemint check -m 'not slwo'")
        .exits(2)
        .says("no case has the tag `slwo`")
        .says("did you mean `slow`");
    world.shell("basemint list -m 'not gpu'").exits(2).says("no case has the tag `gpu`");
    world.shell("basemint check -m 'not slow'").exits(0);
}

#[test]
fn below_leaves_a_large_change_that_the_scale_would_hide() {
    let world = suite(&["a"]);
    for (baseline, new, cause) in [
        ("f\n100.0\n9000.0\n3e5\n2e6\n", "f\n200.0\n9000.0\n3e5\n2e6\n", "a small value moved"),
        ("v\n-999.0\n-888.0\n-888.0\n0.02\n", "v\n-999.0\n-888.0\n-888.0\n0.04\n", "a small value moved"),
        ("atoms,e\n32000,1.5\n", "atoms,e\n31995,1.5\n", "integers differ"),
    ] {
        world.write("model/a.csv", baseline).run("mint --bump-version").exits(0);
        world.write("model/a.csv", new).run("check").exits(1);
        world.run("mint --below 1e-3 --bump-version").exits(2).says(cause);
    }
}
