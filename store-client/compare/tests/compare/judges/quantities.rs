//! An allowance stays within one quantity, an axis keeps its steps wherever it lies, and no value escapes a
//! direction or a bound.

use basemint_compare::{Input, Status, check_bounds};
use basemint_needs::needs;

use crate::support::{diff, python, rules, told};

const SCRIPT: &str = r#"
import json, h5py, netCDF4, numpy as np
for side, value, shift, noise in ("a", 300.0, 0, 1e-17), ("b", 9000.0, 600, -1e-17):
    dense = [2e18, -3e18, 1e18, -1e18, value]
    records = np.rec.fromarrays([np.array(list("pqrsT"), "S4"), dense], names=["name", "value"])
    np.save(f"{side}-records.npy", records)
    with h5py.File(f"{side}-records.h5", "w") as file:
        file["table"] = records
    with netCDF4.Dataset(f"{side}-species.nc", "w") as file:
        file.createDimension("species", 5)
        file.createVariable("species", str, ["species"])[:] = np.array(list("pqrsT"), object)
        file.createVariable("value", "f8", ["species"])[:] = dense
    times = 1.7e9 + 60 * np.arange(10.0)
    np.save(f"{side}-rows.npy", np.c_[times + shift, np.ones(10)])
    json.dump(np.c_[times + shift, np.ones(10)].tolist(), open(f"{side}-rows.json", "w"))
    with netCDF4.Dataset(f"{side}-bounds.nc", "w") as file:
        file.createDimension("time", 10), file.createDimension("two", 2)
        time = file.createVariable("time", "f8", ["time"])
        time.units, time.bounds, time[:] = "seconds since 1970-01-01", "edges", times
        file.createVariable("edges", "f8", ["time", "two"])[:] = np.c_[times, times + 60] + shift
    np.save(f"{side}-noise.npy", np.c_[times + noise * 1e13, np.ones(10)])
    with h5py.File(f"{side}-noise.h5", "w") as file:
        file["x"] = [1.0]
        file["x"].attrs["z"] = complex(1, noise)
    with netCDF4.Dataset(f"{side}-lost.nc", "w") as file:
        file.createDimension("x", 5000)
        field = np.ones(5000)
        field[[0, 3000]] = (np.nan, 1) if side == "a" else (1, np.nan)
        file.createVariable("u", "f8", ["x"], fill_value=np.nan)[:] = field
"#;

#[needs("python")]
#[test]
fn in_arrays() {
    let folder = tempfile::tempdir().unwrap();
    python(SCRIPT, folder.path());
    let report = |name: &str| {
        let [baseline, new] =
            ["a", "b"].map(|side| std::fs::read(folder.path().join(format!("{side}-{name}"))).unwrap());
        diff(name, baseline, new, "")
    };
    for name in ["records.npy", "records.h5", "species.nc", "rows.npy", "rows.json", "bounds.nc"] {
        assert_eq!(report(name).status, Status::Different, "{name}");
    }
    for name in ["noise.npy", "noise.h5"] {
        assert_eq!(told(&report(name)), "equivalent", "{name}");
    }
    assert!(report("lost.nc").findings[0].has_new_non_finite());
}

#[test]
fn in_tables_and_logs() {
    for (name, text, from, to, tables) in [
        ("a.log", "tally 1: 2e18\ntally 2: -2e18\ntally 3: @\n", "1.02", "0.0", ""),
        ("a.csv", "id,v\n1,2e18\n2,-3e18\n3,@\n", "300.0", "9000.0", "{ key_columns = ['id'] }"),
        (
            "a.csv",
            "t,s\n1700000000.0,a\n1700000060.0,a\n1700000000.0,b\n@,b\n",
            "1700000060.0",
            "1700000120.0",
            "",
        ),
    ] {
        let report = diff(name, text.replace('@', from), text.replace('@', to), tables);
        assert_eq!(report.status, Status::Different, "{text}");
    }
    let report = diff("a.csv", "u\nnan\n1.5\n", "u\n1.5\nnan\n", "");
    assert!(report.findings[0].has_new_non_finite());
}

#[test]
fn a_direction_that_could_judge_nothing_is_refused() {
    let tables = "{ metrics = ['m.json', 'm.json#more'] }, { key = '{error,loss}', better = 'lower' }";
    for (member, status) in [
        (r#""error": [@]"#, Status::Unreadable),
        (r#""error": {"mean": @}"#, Status::Unreadable),
        (r#""test": {"error": @}"#, Status::Unreadable),
        (r#""error": "@""#, Status::Unreadable),
        (r#""more": {"error": @}"#, Status::Different),
        (r#""sizes": [@]"#, Status::Equivalent),
    ] {
        let [baseline, new] =
            ["0.1", "100"].map(|value| format!("{{\"loss\": 1, {}}}", member.replace('@', value)));
        assert_eq!(diff("m.json", baseline, new, tables).status, status, "{member}");
    }
}

#[test]
fn a_value_that_is_missing_breaks_its_bound() {
    for (name, text, passes) in [
        ("a.log", "u = 1.0\nu = *****\n", false),
        ("a.csv", "u,v\n1.5,1\n,1\n", false),
        ("a.csv", "v,u\n1.5,1\n2.5\n", false),
        ("a.csv", "u,v\n1.5,1\n2.5,\n# done\n", true),
        ("a.log", "*** u ***\nu = 1.0\n", true),
    ] {
        let reports =
            check_bounds(&[(name, Input::Bytes(text.as_bytes()))], &rules("{ key = 'u', max = 10 }"), true);
        assert_eq!(reports[0].status.passes(), passes, "{text}");
    }
}
