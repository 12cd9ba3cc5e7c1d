use basemint_needs::needs;

use crate::support::World;

#[test]
fn each_kind_of_change_fails_and_is_named() {
    let world = World::ensemble();
    world.run("mint").exits(0).says("depend linearly on others: means.csv: seed, means.csv: y");
    assert_eq!(world.ran(), Vec::from_iter(1..=30));
    world.run("check").exits(0).says("3 runs against 30 members").says("expect 0.01 false alarms");
    assert_eq!(world.ran(), [31, 32, 33]);
    world
        .change("#member", "member += 500")
        .replace("model.awk", "1000 + member", "500 + member")
        .run("check")
        .exits(0);
    for (place, change, want) in [
        ("#values", "z += 5", "means.csv: z: value is"),
        ("#values", "y += 0.4", "for what the other quantities are"),
        ("#derived", "sum += 0.001", "depends linearly on others in all 30 members"),
        ("#derived", "seed += 1", "seed: value depends linearly"),
        ("#values", "z += 40 * (member - 32)", "z: value scatters"),
        ("#member", "member = 31", "in all 3 runs, but has a spread"),
        ("#values", "z = 10", "z: value is 10.0 in all 3 runs"),
        ("#values", "if (member == 33) z = \"nan\"", "z: it is NaN"),
        ("#values", "if (member == 33) z = \"inf\"", "z: infinity_count"),
        ("#derived", "if (member == 32) constant = 9.8101", "constant  "),
        ("#values", "if (member == 33) word = \"failed\"", "status.txt"),
        ("#values", "if (member == 33) first = 2", "profile.csv: place  "),
        ("#values", "rows = 5", "profile.csv"),
        ("#values", "if (member == 32) print 1 > (out \"/more.txt\")", "more.txt: extra"),
        ("#values", "if (member == 32) exit 3", "member 32: `execute` failed"),
    ] {
        world.change(place, change).run("check").exits(1).says(want);
    }
    world.change("#derived", "constant += 1e-9").run("check").exits(0);
    world.change("#values", "z += 5").run("check --html page.html").exits(1);
    assert!(world.read("page.html").contains("3 new runs among 30 members"));
    world
        .change("#values", "if (member == 33) z = 13")
        .add_rule("key = \"z\"\nmax = 12.9")
        .run("check")
        .exits(1)
        .says("`max`");
}

#[test]
fn an_ensemble_that_could_not_judge_is_refused() {
    let world = World::ensemble();
    for (place, change, want) in [
        ("#member", "member = 1", "no number varies"),
        ("#values", "if (member == 9) word = \"other\"", "no statistic can judge"),
        ("#values", "if (member == 9) z = \"nan\"", "it is NaN"),
        ("#values", "z = \"nan\"", "it is NaN"),
        ("#values", "if (member >= 12) z += 20", "z steps at member 12"),
        ("#values", "if (member == 9) z = 1000", "member 9 lies"),
    ] {
        world.change(place, change).run("mint").exits(1).says(want);
        assert!(!world.has("cases/a/manifest.json"));
    }
    world.ran();
    world.add_rule("key = \"z\"\nignore = true").run("mint --from-slot latest").exits(0);
    assert!(world.ran().is_empty());

    // Each of many quantities has a long tail.
    let tails = "for (nth = 0; nth < 40; nth++) printf \"q%d: %.9f\\n\", nth, exp(1.5 * normal()) > (out \"/tails.txt\")";
    world.change("#values", tails).run("mint --bump-version").exits(1).says("its own members fail");
    world.run("mint --bump-version --from-slot latest --force").exits(0);
}

#[test]
fn a_length_may_vary_and_a_last_digit_may_seldom_tip() {
    let world = World::ensemble();
    let model = "rows = int(60 + 3 * normal()); z = (member == 5 || member == 32) ? \"1.235\" : \"1.234\"";
    world.change("#values", model).run("mint").exits(0);
    world.run("check").exits(0);
    world.change("#values", &model.replace("60", "30")).run("check").exits(1).says("length is");
    world.change("#values", &model.replace("1.234", "1.237")).run("check").exits(1).says("z: value is");
}

#[test]
fn a_small_value_counts_beside_large_ones_and_a_log_may_have_any_length() {
    let world = World::ensemble();
    let model = r#"
        printf "name,value\nflux,%.3f\nkeff,%.6f\nleak,%.9f\n", 1e6 + 4e3 * normal(), 1 + 4e-4 * normal(), 1e-3 + 1e-6 * normal() > (out "/tallies.csv")
        for (nth = int(40 + 3 * normal()); nth > 0; nth--) printf "step %d: heat = %.6f\n", nth, 5 + normal() > (out "/steps.log")
        printf "[1e12, %.9f]", 1 + normal() / 1e3 > (out "/sizes.json")
        printf "wave\n(%.6f+%.6fj)\n", 10 + normal() / 9, 10 + normal() / 9 > (out "/wave.csv")"#;
    world.change("#values", model).run("mint").exits(0);
    world.run("check").exits(0);
    for (from, to, want) in [
        ("1 + 4e-4", "1.1 + 4e-4", "value: typical magnitude is"),
        ("heat =", "heat is", "steps.log"),
        ("int(40", "int(20", "steps.log"),
        ("+%.6fj", "-%.6fj", "wave: imaginary mean is"),
    ] {
        world.change("#values", &model.replace(from, to)).run("check").exits(1).says(want);
    }
}

#[test]
fn the_steady_part_of_a_complex_number_counts_while_the_other_varies() {
    let (varying, steady) = ("100 + normal()", "3");
    for (parts, want) in [([varying, steady], "its imaginary mean"), ([steady, varying], "its real mean")] {
        for rows in [1, 5] {
            let model = format!(
                r#"for (nth = 0; nth <= {rows}; nth++) print (nth ? sprintf("(%.9f%+.9fj)", {}) : "wave") > (out "/wave.csv")"#,
                parts.join(", ")
            );
            let world = World::ensemble();
            world.change("#values", &model).run("mint").exits(0);
            world.change("#values", &model.replace('3', "3.00000001")).run("check").exits(0);
            world.change("#values", &model.replace('3', "3.01")).run("check").exits(1).says(want);
        }
    }
}

#[needs("python")]
#[test]
fn all_else_about_what_varies_counts_also_beside_a_list_of_any_length() {
    let world = World::ensemble().with_python();
    let script = "
import json, os, netCDF4, numpy as np
def write(folder, seed, y=(0, 1, 2), axes=('y', 'x'), hole=0, positive='up', flags=(True, False), wrap=float):
    draw = np.random.default_rng(seed)
    count = int(draw.normal(200, 9))
    os.makedirs(folder)
    with netCDF4.Dataset(folder + '/a.nc', 'w') as file:
        for name, size in [('y', 3), ('x', 3), ('p', count)]:
            file.createDimension(name, size)
        file.createVariable('y', 'f8', 'y')[:] = y
        file.createVariable('q', 'f4', 'p')[:] = draw.normal(9, 1, count)
        field = file.createVariable('T', 'f4', axes, fill_value=1e20)
        field[:], field.positive = np.ma.array(draw.normal(9, 1, (3, 3)), mask=np.arange(9) == hole), positive
    atoms = [{'v': value} for value in draw.normal(9, 1, count)]
    json.dump({'atoms': atoms, 'flags': flags, 'e': wrap(draw.normal())}, open(folder + '/a.json', 'w'))
for seed in range(30):
    write(f'../member-{seed}', seed)
changes = dict(none={}, y=dict(y=(2, 1, 0)), axes=dict(axes=('x', 'y')), hole=dict(hole=4), positive=dict(positive='down'),
               flags=dict(flags=(False, True)), wrap=dict(wrap=lambda value: [value]))
for name, change in changes.items():
    for seed in range(3):
        write(f'../{name}-{seed}', 30 + seed, **(change if seed == 2 else {}))
";
    world.write("../write.py", script).shell("python ../write.py").exits(0);
    let folders =
        |name: &str, count| String::from_iter((0..count).map(|nth| format!(" --from-dir ../{name}-{nth}")));
    world.run(&format!("mint{}", folders("member", 30))).exits(0);
    world.run(&format!("check{}", folders("none", 3))).exits(0);
    for (name, want) in [
        ("y", "a.nc: y  "),
        ("axes", "dimensions changed"),
        ("hole", "fill value"),
        ("positive", "T@positive"),
        ("flags", "flags"),
        ("wrap", "e: type"),
    ] {
        world.run(&format!("check{}", folders(name, 3))).exits(1).says(want);
    }
}

#[test]
fn xfail_excuses_no_loss_in_any_run() {
    let world = World::ensemble();
    world.set_for_case("xfail = \"known\"").run("mint").exits(0);
    world.change("#values", "z += 5").run("check").exits(0).says("xfail");
    world
        .change("#values", "z += 5; if (member == 33) z = \"nan\"")
        .run("check")
        .exits(1)
        .says("never excuses");
    let lost = "word = \"other\"; if (member == 33) word = \"\"";
    world.change("#values", lost).append(
        "sim.sh",
        "grep -q . $BASEMINT_OUTPUT_DIR/status.txt || rm $BASEMINT_OUTPUT_DIR/status.txt\n",
    );
    world.run("check").exits(1).says("never excuses a lost file");
}

#[test]
fn audit_gives_a_shift_that_is_caught() {
    let world = World::ensemble();
    world.run("mint").exits(0);
    let rows = world.run("audit --json").exits(1).json();
    let row = rows["quantities"].as_array().unwrap().iter().find(|row| row["key"] == "z").unwrap();
    let shift = row["absolute"].as_f64().unwrap();
    world.change("#values", &format!("z += {shift}")).run("check").exits(1).says("z: value is");
    world.change("#values", &format!("z += {}", shift / 4.0)).run("check").exits(0);
}

#[test]
fn bad_settings_and_too_few_runs_are_errors() {
    let world = World::ensemble();
    world.run("mint").exits(0);
    let slots = "--from-dir cases/a/output/latest.member-32 --from-dir cases/a/output/latest.member-33";
    world.run("check").exits(0);
    world.run(&format!("check {slots} --from-dir cases/a/output/latest")).exits(0);
    world.run(&format!("check {slots}")).exits(2).says("`check` asks for 3 runs");
    world.run(&format!("check {slots} {slots}")).exits(2).says("a folder twice");
    world.run("check --committed-only").exits(2).says("members' figures");
    world.run("accept").exits(2).says("holds 3 runs, of the 30");
    world.run("check --compare-only").exits(0);
    world
        .replace("cases/a/output/latest.member-33/means.csv", "9.81", "9.91")
        .run("check --compare-only")
        .exits(1);
    world.remove("cases/a/output/latest.member-33").run("check --compare-only").exits(2);
    let settings = world.read("basemint.toml");
    for (written, want) in [
        ("{ members = 40 }", "its baseline has 30 members"),
        ("{ members = 2 }", "`members` must be"),
        ("{ check = 0 }", "`check` must be"),
        ("{ alpha = 1 }", "`alpha` is the chance"),
        ("{ member = 30 }", "member"),
        ("30", "a table such as"),
    ] {
        world
            .write("basemint.toml", settings.replace("{ members = 30, check = 3 }", written))
            .run("check")
            .exits(2)
            .says(want);
    }
    world.unset("ensemble").run("check").exits(2).says("its baseline is an ensemble");
}
