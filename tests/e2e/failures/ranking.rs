use basemint_needs::needs;

use super::{scale, suite, table};
use crate::support::World;

/// The kind and the size of the worst finding.
fn change(name: &str, baseline: &str, new: &str) -> (String, f64) {
    let world = World::empty();
    world.write(&format!("a/{name}"), baseline).write(&format!("b/{name}"), new);
    let finding = world.run("diff a b --json").exits(1).json()["files"][0]["findings"][0].clone();
    (finding["change"].as_str().unwrap().into(), finding["size"].as_f64().unwrap_or(0.0))
}

#[test]
fn a_change_is_a_share_of_its_own_quantity() {
    let column = |values: &str| format!("v\n{}\n", values.replace(' ', "\n"));
    for (what, baseline, new, size) in [
        ("noise near zero", "4.0 -2.0 1e-10", "4.0 -2.0 -9e-10", 2.5e-10),
        ("a value near a crossing", "4.0 -2.0 0.001", "4.0 -2.0 0.002", 2.5e-4),
        ("a field that is mostly noise", "1e-15 4.0 -2e-15 3e-16", "-1e-15 4.0 2e-15 3e-16", 1e-15),
        ("a quantity that is small all over", "2e-20 4e-20 3e-20", "2e-20 4.4e-20 3e-20", 0.1),
        ("beside a dense cell", "10.0 1e12 8.0 9.0", "15.0 1e12 8.0 9.0", 0.5),
        ("beside a dense cell that moved a little", "10.0 1e12 8.0 9.0", "15.0 1.0001e12 8.0 9.0", 0.5),
        ("among sentinels", "-9999.0 300.0 -9999.0 -9999.0", "-9999.0 303.0 -9999.0 -9999.0", 0.01),
        ("from nothing", "0.0 0.0", "0.0 0.5", 1.0),
        ("a blow-up", "10.0 8.0", "5000.0 8.0", 499.0),
    ] {
        let list = |values: &str| format!("{{\"v\": [{}]}}", values.replace(' ', ", "));
        for (name, spell) in [("out.csv", &column as &dyn Fn(&str) -> String), ("out.json", &list)] {
            let (kind, found) = change(name, &spell(baseline), &spell(new));
            assert!(kind == "moved" && (found / size - 1.0).abs() < 0.13, "{what} in {name}: {kind} {found}");
        }
    }
}

#[test]
fn no_other_quantity_lends_its_scale() {
    let days = |first: i32| {
        format!("time,v\n{}", String::from_iter((0..3).map(|day| format!("{}.5,1\n", 730_000 + first + day))))
    };
    for (name, baseline, new, least) in [
        (
            "out.csv",
            "name,value\npressure,100000.0\nwind,10.0\n",
            "name,value\npressure,100000.0\nwind,15.0\n",
            0.5,
        ),
        ("out.csv", "p,ozone\n1e5,1e-8\n2e5,3e-8\n", "p,ozone\n1.0001e5,2e-8\n2e5,6e-8\n", 1.0),
        ("out.json", r#"{"p": 1e5, "x": 1e-8}"#, r#"{"p": 1e5, "x": 2e-8}"#, 1.0),
        (
            "out.json",
            "[[0.0, 0.5], [500.0, 0.4], [1000.0, 0.5]]",
            "[[0.0, 0.5], [500.0, 0.5], [1000.0, 0.5]]",
            0.19,
        ),
        (
            "run.log",
            "tally 1:\n mean 1.0e5\ntally 2:\n mean 1.0e-3\n",
            "tally 1:\n mean 1.0e5\ntally 2:\n mean 2.0e-3\n",
            0.9,
        ),
        ("out.csv", &days(0), &days(1), 1.0),
    ] {
        let (kind, size) = change(name, baseline, new);
        assert!(kind == "moved" && size >= least, "{new}: {kind} {size}");
    }
}

#[test]
fn what_moved_no_number_is_marked() {
    for (name, baseline, new, kind) in [
        ("run.log", "the energy is 1.5\n", "its energy is 1.5\n", "wording"),
        ("run.log", "a 1.5\nb 2.5\n", "a 1.5\nstarting up\nb 2.5\n", "wording"),
        ("run.log", "the energy is 1.5\n", "its energy is 2.5\n", "mismatch"),
        ("run.log", "the energy is 1.5\n", "the energy is *****\n", "mismatch"),
        ("run.log", "a 1.5\nc 7.5\nb 2.5\n", "a 1.5\nb 2.5\n", "structure"),
        ("out.json", r#"{"a": 1}"#, r#"{"a": 1, "b": 2}"#, "new_fields"),
        ("out.json", r#"{"state": "converged"}"#, r#"{"state": "diverged"}"#, "mismatch"),
        ("out.json", r#"{"drag": 1.5, "side": 1e-9}"#, r#"{"drag": 1.5, "side": -2e-9}"#, "near_zero"),
        ("out.json", r#"{"residual": 1e-15}"#, r#"{"residual": -9e-15}"#, "near_zero"),
    ] {
        assert_eq!(change(name, baseline, new).0, kind, "{new}");
    }
}

#[test]
fn a_sweep_ends_with_its_failures_worst_first_and_the_next_command() {
    let world = suite(&["bug", "columns", "crash", "fine", "noise", "slight"]);
    scale(&world, "bug", 1.1);
    scale(&world, "slight", 1.0001);
    scale(&world, "noise", 1.0 + 1e-9);
    world.replace("model/noise.csv", "-9.4e-15", "-9e-9");
    world.write(
        "model/columns.csv",
        world.read("model/columns.csv").replace('\n', ",1\n").replacen(",1", ",more", 1),
    );
    world.append("basemint.toml", "[suite.case.crash]\nexecute = 'exit 3'\n");
    let check = world.run("check").exits(1);
    let rows = Vec::from_iter(table(&check).iter().map(|row| row[..2].join(" ")));
    assert_eq!(rows, ["crash failed", "bug 10%", "slight 0.01%", "noise 1.8e-9", "columns new"], "{check}");
    assert!(
        check.stdout.ends_with("--below 1e-3 --bump-version` accepts the 2 that moved least\n"),
        "{check}"
    );
    let cases = world.run("check bug --json").exits(1).json()["cases"].clone();
    assert_eq!((&cases[0]["change"], cases[0]["size"].as_f64().unwrap().round()), (&"moved".into(), 0.0));

    let one = world.run("check slight").exits(1);
    one.says("QUANTITY       CHANGE  BASELINE  NEW      DIFFER    AT\n")
        .says("out.csv: flow  0.01%   4.98747   4.98797  19 of 20  t=3000 s, line 7\n");
}

#[test]
fn long_names_and_texts_still_fit_a_terminal() {
    let (world, name) = (World::empty(), "long_name_".repeat(14));
    for (side, value, word) in [("a", "0.1234567890123456", "good"), ("b", "0.1234567890123499", "poor")] {
        world.write(&format!("{side}/{name}.json"), format!(r#"{{"{name}": {value}, "b": {value}}}"#));
        world.write(&format!("{side}/run.log"), format!("{} {word} end\n", "word ".repeat(22)));
    }
    let diff =
        world.run("diff a b --rtol 0").exits(1).says("0.1234567890123456").says("good end").says("poor end");
    let mut lines = diff.stdout.lines().take_while(|line| !line.starts_with("if that"));
    assert!(lines.all(|line| line.chars().count() <= 100), "{diff}");
}

#[needs("python")]
#[test]
fn places_in_arrays_are_coordinates_and_json_keeps_the_indices() {
    let world = World::empty().with_python();
    world.write(
        "write.py",
        r#"
import netCDF4, numpy
for name, step in ("a.nc", 0), ("b.nc", 1):
    with netCDF4.Dataset(name, "w") as file:
        for axis, size in ("t", 2), ("lat", 30), ("member", 700):
            file.createDimension(axis, size)
        file.createVariable("t", "f8", "t")[:] = [0, 3600]
        file.createVariable("lat", "f4", "lat")[:] = 42.1 + numpy.arange(30)
        file["t"].units, file["lat"].units = "s", "degrees_north"
        values = numpy.sin(numpy.arange(42000.0)).reshape(2, 30, 700)
        values[0, 0, :] = 1e-9 * (1 - 3 * step)
        values[1, 2, 5] += 0.25 * step
        file.createVariable("u", "f8", ("t", "lat", "member"))[:] = values
"#,
    );
    world.shell("python write.py").exits(0);
    let later = "import netCDF4; file = netCDF4.Dataset('c.nc', 'a'); file['t'][:] += 1.7e9; file['t'].units = 'seconds since 1970-01-01'; file.close()";
    world
        .shell(&format!(
            "cp a.nc c.nc; python -c \"{later}\"; mv c.nc d.nc; cp a.nc c.nc; python -c \"{}\"",
            later.replace("1.7e9", "1.7e9 + 3600")
        ))
        .exits(0);
    world.run("diff d.nc c.nc").exits(1).says("  100%  ");
    world.run("diff a.nc b.nc").exits(1).says("t=3600 s, lat=44.1, member[5]").says("  25%  ");
    let finding = world.run("diff a.nc b.nc --json").json()["files"][0]["findings"][0].clone();
    assert_eq!(finding["largest_absolute"]["at"], "[t=1, lat=2, member=5]");
}

#[test]
fn help_lists_the_everyday_verbs_first() {
    let help = World::empty().run("--help").exits(0);
    let verbs = help.stdout.lines().skip_while(|line| *line != "Every day:").skip(1).take(3);
    assert!(
        verbs.map(|line| line.split_whitespace().next().unwrap()).eq(["check", "review", "mint"]),
        "{help}"
    );
    help.says("Find a cause:\n  bisect").says("--store");
}
