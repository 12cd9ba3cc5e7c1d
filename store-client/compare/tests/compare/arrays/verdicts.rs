//! What users are told about two NetCDF or HDF5 files.

use std::path::Path;

use basemint_compare::summary::{compare_summaries, summarise};
use basemint_compare::{Input, Rounding, Rules, compare, json};
use basemint_needs::needs;

use super::{assert_verdicts, written_by};
use crate::support::told;

#[needs("python")]
#[test]
fn only_the_data_count() {
    let folder = written_by("pairs.py");
    let folder = folder.path();
    the_same_data_are_equivalent_however_stored(folder);
    a_change_is_named(folder);
    records_pair_by_position_or_by_key(folder);
    a_summary_sees_through_the_container(folder);
}

fn the_same_data_are_equivalent_however_stored(folder: &Path) {
    let names =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let same: Vec<String> = names.filter(|name| name.starts_with("same ")).collect();
    assert_eq!(same.len(), 12);
    for name in &same {
        assert_verdicts(folder, &[("base.nc", name, "", "equivalent"), (name, "base.nc", "", "equivalent")]);
    }
    assert_verdicts(
        folder,
        &[
            ("usual.h5", "rare.h5", "", "equivalent"),
            ("fill.nc", "other fill.nc", "", "equivalent"),
            ("packed.nc", "packed finer.nc", "", "equivalent"),
        ],
    );
}

fn a_change_is_named(folder: &Path) {
    let one = |rest: &str| format!("tas: 1 of 120 values differ; at [time=2, lat=3, lon=1]: {rest}");
    assert_verdicts(
        folder,
        &[
            ("base.nc", "doubled.nc", "", "pr: 120 of 120 values differ; …"),
            ("base.nc", "nan.nc", "", &one("baseline 269.0, new NaN")),
            ("nan.nc", "base.nc", "", &one("baseline NaN, new 269.0")),
            ("base.nc", "fill.nc", "{ rtol = 100 }", &one("baseline 269.0, new fill value")),
            ("fill.nc", "nan.nc", "", &one("baseline fill value, new NaN")),
            ("base.nc", "one percent.nc", "", &one("baseline 269.0, new 272.1…")),
            ("base.nc", "one percent.nc", "{ key = 'tas', rtol = 0.02 }", "equivalent"),
            ("same zlib.nc.gz", "flipped.nc", "", "tas: 120 of 120 values differ; …"),
            ("base.nc", "celsius.nc", "", r#"tas: units changed from "K" to "degC""#),
            ("base.nc", "retitled.nc", "", r#"@title: baseline "a run", new "another run""#),
            ("base.nc", "same provenance.nc", "{ key = 'history', ignore = false }", "@history: …"),
            ("base.nc", "extra.nc", "", "psl: extra: not in the baseline; only new fields, no value moved"),
            ("extra.nc", "base.nc", "", "psl: missing from the new file"),
            ("base.nc", "double.nc", "", "tas: type changed from float32 to float64"),
            (
                "base.nc",
                "longer.nc",
                "",
                "dimension time: size changed from 4 to 5\n\
                 pr: shape changed from [4, 6, 5] to [5, 6, 5]\n\
                 tas: shape changed from [4, 6, 5] to [5, 6, 5]",
            ),
            (
                "base.nc",
                "renamed.nc",
                "{ key = 'pr', ignore = true }",
                "tas: dimensions changed from (time, lat, lon) to (time, y, lon)",
            ),
            ("packed.nc", "packed wrongly.nc", "", "tas: 119 of 120 values differ; …"),
            ("e acute.nc", "e grave.nc", "", r#"@place: baseline "caf\\xE9", new "caf\\xE8""#),
            ("hidden.h5", "header.h5", "", r#"@_UserBlock: baseline "one", new "two""#),
            ("hidden.h5", "comment.h5", "", r#"data@_Comment: baseline "one", new "two""#),
            ("hidden.h5", "relinked.h5", "", r#"latest: baseline "link to /one", new "link to /two""#),
        ],
    );
}

fn records_pair_by_position_or_by_key(folder: &Path) {
    let by_id = "{ key = 'run/snapshot', key_columns = ['id'] }";
    assert_verdicts(
        folder,
        &[
            ("links.h5", "reversed.h5", "", "run/snapshot/state: 2 of 3 values differ; …\n…\n…"),
            ("links.h5", "reversed.h5", by_id, "equivalent"),
            (
                "links.h5",
                "flooded.h5",
                by_id,
                "run/snapshot/q: 1 of 3 values differ; at [id=3]: baseline 2.5, new 5.0…",
            ),
            ("links.h5", "fewer.h5", by_id, "run/snapshot: 1 missing row: id=9"),
        ],
    );
}

fn a_summary_sees_through_the_container(folder: &Path) {
    let rules = Rules::default();
    let summary = |name: &str| summarise([("out.nc", Input::Path(&folder.join(name)))], &rules, 7).value;
    let expected = br#"{"shape": [4, 6, 5], "type": "float32", "units": "K", "nan_count": 0, "fill_count": 1,
        "min": 250.0, "max": 279.75, "mean": 264.8403, "norm": 2890.621}"#;
    let filled = summary("fill.nc");
    let tas = ["files", "out.nc", "variables", "tas"].iter().try_fold(&filled, |value, key| value.get(key));
    assert_eq!(tas, Some(&json::parse(expected).unwrap()));
    assert_eq!(summary("other fill.nc"), filled);
    assert_eq!(summary("same zlib.nc.gz"), summary("base.nc"));
    for (name, expected) in
        [("same but noise.nc", "equivalent"), ("one percent.nc", "tas: "), ("celsius.nc", "tas: units")]
    {
        let reports = compare_summaries(&summary("base.nc"), &summary(name), &rules, |_| false).unwrap();
        assert!(told(&reports[0]).starts_with(expected), "{name}: {}", told(&reports[0]));
    }
}

/// `hdf5-reader` 0.13.0 gives wrong values for this file, and no error.
#[needs("data", "python")]
#[test]
fn an_array_with_room_to_grow_is_read_rightly() {
    let data = crate::support::required("BASEMINT_TEST_DATA");
    let roomy = data.join("netcdf-generated/h_fixedarray_maxshape.h5");
    let folder = tempfile::TempDir::new().unwrap();
    let copy = format!(
        "import h5py\nwith h5py.File('plain.h5', 'w') as plain:\n  \
         for name, data in h5py.File({roomy:?}).items(): plain[name] = data[...]"
    );
    crate::support::python(&copy, folder.path());
    let plain = folder.path().join("plain.h5");
    let report = compare("a.h5", Input::Path(&roomy), Input::Path(&plain), &Rules::default(), Rounding::None);
    assert_eq!((told(&report).as_str(), report.compared), ("equivalent", true));
}

#[needs("python")]
#[test]
fn what_a_file_says_of_its_values_decides_which_of_them_are_noise() {
    let folder = written_by("conventions.py");
    let rows = [
        ("complex.h5", "complex noise.h5", "equivalent"),
        ("complex.h5", "complex turned.h5", "z: 1 of 3 values differ; at [1]: …"),
        ("orbit.h5", "orbit tilted.h5", "orbit/i: 1 of 2 values differ; …"),
        ("unwritten.h5", "unwritten warmer.h5", "t: 1 of 12 values differ; at [1]: …"),
        ("invalid.nc", "invalid warmer.nc", "t: 1 of 6 values differ; at [n=1]: …"),
        ("scales.h5", "scales detached.h5", "v: dimensions changed from (x) to none"),
        ("drag.h5", "drag CDi.h5", "@CDi: …"),
        ("drag.h5", "drag history.h5", "@history: 1 of 2 values differ; …"),
        ("drag.h5", "drag host.h5", "equivalent"),
        ("edges.nc", "edges later.nc", "edges: 4 of 4 values differ; …"),
        ("time.nc", "time respelled.nc", "equivalent"),
        ("time.nc", "time later.nc", "time: 3 of 3 values differ; … an axis may move by"),
        ("time.nc", "time other origin.nc", "time: units changed …"),
        ("time.nc", "time other names.nc", "tas@coordinates: …"),
        ("time.nc", "time unclosed.nc", "unreadable: new file: …data follow the last of the records"),
    ];
    assert_verdicts(folder.path(), &rows.map(|(baseline, new, expected)| (baseline, new, "", expected)));
    let later = |tables, expected| ("time.nc", "time later.nc", tables, expected);
    assert_verdicts(
        folder.path(),
        &[
            later("{ rtol = 1e-3 }", "time: …"),
            later("{ key = 'time', rtol = 1e-3 }", "equivalent"),
            later("{ atol = 60 }", "equivalent"),
        ],
    );
}
