use basemint_needs::needs;

use crate::support::{Output, World, test_data};

/// With the real results in `ref`, and again in `new`.
fn world() -> World {
    let world = World::empty().with("DATA", test_data().join("asynch").to_str().unwrap()).with_python();
    world.shell("cp -R \"$DATA\" ref && cp -R ref new && chmod -R u+w ref new").exits(0);
    world
}

fn diff(world: &World, flags: &str) -> Output {
    world.run(&format!("diff ref new --preset asynch {flags}"))
}

fn python(world: &World, script: &str) {
    world.write("edit.py", script).shell("python edit.py").exits(0);
}

#[needs("data", "python")]
#[test]
fn all_18_files_are_read_in_any_order_of_links() {
    let world = world();
    // Every file gets other bytes, since equal ones pass unread.
    let script = r#"
import h5py, pathlib, re
for path in pathlib.Path("new").rglob("*.*"):
    if path.suffix == ".h5":
        with h5py.File(path, "r+") as file:
            rows = file["snapshot"][...][::-1]
            rows["state_0"] *= 1 + 5e-5
            file["snapshot"][...] = rows
            file.attrs["version"] = "another"
    else:
        lines = re.sub(r"\d\.\d+e[-+]\d+", lambda n: repr(float(n[0]) * (1 + 5e-5)), path.read_text()).splitlines()
        if path.suffix == ".pea":
            lines[3:] = reversed(lines[3:])
        path.write_text("\n".join(lines) + "\n\n")
"#;
    python(&world, script);
    diff(&world, "").exits(0).says("0 identical, 18 within tolerance, 0 different");
    diff(&world, "--rtol 1e-5 --atol 0").exits(1).says("0 identical, 6 within tolerance, 12 different");
}

#[needs("data", "python")]
#[test]
fn a_peak_may_be_15_minutes_late_but_not_25() {
    let world = world();
    world.replace("new/results/test.pea", "119.80559174", "134.80559174");
    diff(&world, "").exits(0);
    // The tolerance of a discharge says nothing of minutes.
    diff(&world, "--atol 1e-3").exits(0);
    world.replace("new/results/test.pea", "134.80559174", "144.80559174");
    diff(&world, "").exits(1).says("test.pea: time  21%     119.8     144.8  1 of 11  link=80");
}

#[needs("data", "python")]
#[test]
fn a_discharge_off_by_a_percent_fails_and_names_the_link() {
    let world = world();
    world.replace("new/results/test.pea", "1.93625442", "1.95561696");
    world.replace("new/results/test.dat", "3.064638414211e-02", "3.095284798353e-02");
    world.replace("new/model_192/results_benchmark/test192_hydr.csv", "2.460979e-02", "2.485589e-02");
    let script = r#"
import h5py, pathlib
with h5py.File("new/model_196/results_benchmark/test196_snap.h5", "r+") as file:
    rows = file["snapshot"][...]
    rows["state_0"][rows["link_id"] == 80] *= 1.01
    file["snapshot"][...] = rows
path = pathlib.Path("new/results/clearcreek.rec")
lines = path.read_text().splitlines()
at = lines.index("2527") + 1
first, rest = lines[at].split(" ", 1)
lines[at] = f"{float(first) * 1.01} {rest}"
path.write_text("\n".join(lines))
"#;
    python(&world, script);
    let output = diff(&world, "").exits(1).says("5 different");
    for (file, link) in [
        ("test.pea", "link=80"),
        ("test.dat", "link=80"),
        ("test192_hydr.csv", "Link 3"),
        ("test196_snap.h5", "link_id=80"),
        ("clearcreek.rec", "link=2527"),
    ] {
        // A long name has a line of its own.
        let rows = output.stdout.replace("\n ", " ");
        assert!(rows.lines().any(|line| line.contains(file) && line.contains(link)), "{file}\n{output}");
    }
}

#[needs("data", "python")]
#[test]
fn another_model_or_a_lost_link_fails() {
    let world = world();
    world.replace("new/results/test.pea", "190", "191");
    world.replace("new/results/clearcreek.pea", "\n2527 ", "\n99999 ");
    python(
        &world,
        "import h5py\nh5py.File('new/model_196/results_benchmark/test196_snap.h5', 'r+').attrs.modify('model', [190])",
    );
    diff(&world, "").exits(1).says("3 different").says("@model").says("1 missing row: link=2527");
}

#[test]
fn several_processes_get_the_wider_tolerance() {
    let world = World::project();
    world
        .unset("extract")
        .unset("committed")
        .set("preset = 'asynch'\nmatrix = { NP = [1, 2, 16] }")
        .run("mint")
        .exits(0);
    world.write("model/grid.txt", "1.0005 2.0 3.0\n");
    world.run("check").exits(1).says("FAIL   a@np1:").says("ok     a@np2:").says("ok     a@np16:");
}
