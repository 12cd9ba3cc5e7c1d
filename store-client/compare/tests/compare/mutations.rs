//! The promise itself: change any value that no rule ignores, beyond its tolerance, and no format passes.

use std::io::Write;

use basemint_compare::json::float_text;
use basemint_compare::{Status, formats};
use basemint_needs::needs;
use flate2::{Compression, write::GzEncoder};
use proptest::prelude::*;

use crate::support::{diff, npy, npy_of, python, seeded, told};

/// Each holds the values once. The rules are those that it needs to be read.
fn files(values: &[f64]) -> Vec<(&'static str, &'static str, &'static str, Vec<u8>)> {
    let each = |spell: &dyn Fn(usize, String) -> String| {
        String::from_iter(values.iter().enumerate().map(|(n, value)| spell(n, float_text(*value))))
    };
    let list = each(&|n, value| format!("{}{value}", if n == 0 { "" } else { ", " }));
    let rows = format!("id,x\n{}", each(&|n, value| format!("{n},{value}\n")));
    let lower = list.to_lowercase().replace("infinity", "inf");
    let records = Vec::from_iter(
        (0_i64..).zip(values).flat_map(|(n, value)| [n.to_le_bytes(), value.to_le_bytes()].concat()),
    );
    let records = npy("[('id', '<i8'), ('x', '<f8')]", &format!("{},", values.len()), &records);
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(rows.as_bytes()).expect("memory takes any write");
    let plain = Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes()));
    let mark = (plain.len() as u32).to_le_bytes();
    let keyed = "{ key_columns = ['id'] },";
    vec![
        ("bytes", "x.bin", "", [&[0], &npy_of(values)[..]].concat()),
        ("text", "x.txt", "", each(&|_, value| format!("{value}\n")).into()),
        ("text", "x.log", "", each(&|n, value| format!("step {n}: x = {value} m\n")).into()),
        ("text", "x.out", "", each(&|_, value| format!("{value:>30}")).into()),
        ("fortran-list", "x.txt", "{ format = 'fortran-list' },", list.clone().into()),
        ("csv", "x.csv", "", rows.clone().into()),
        ("csv", "x.csv", "{ order = 'any' },", rows.clone().into()),
        ("csv", "x.csv", "{ interpolate = 'id' },", rows.clone().into()),
        ("csv", "x.csv", keyed, rows.clone().into()),
        ("csv", "x.csv", "", format!("x,y\n1,2\n{}", each(&|_, value| format!("# x = {value}\n"))).into()),
        (
            "csv",
            "x.csv",
            "{ name_column = ['n'] },",
            format!("n,x\n{}", each(&|n, value| format!("q{},{value}\n", n % 3))).into(),
        ),
        ("csv", "x.tsv", "", rows.replace(',', "\t").into()),
        ("csv", "x.csv.gz", "", gzip.finish().expect("memory takes any write")),
        ("json", "x.json", "", format!("{{\"x\": [{list}]}}").into()),
        ("json", "x.json", "", format!("[{}{{}}]", each(&|_, value| format!("{{\"x\": {value}}},"))).into()),
        ("jsonl", "x.jsonl", "", each(&|_, value| format!("{{\"x\": [{value}]}}\n")).into()),
        (
            "yaml",
            "x.yaml",
            "",
            format!("x: [{}]", lower.replace("inf", ".inf").replace("nan", ".nan")).into(),
        ),
        ("toml", "x.toml", "", format!("x = [{lower}]").into()),
        ("keyvalue", "x.txt", "{ format = 'keyvalue' },", each(&|n, value| format!("x{n}={value}\n")).into()),
        ("xml", "x.xml", "", format!("<x>{list}</x>").into()),
        ("xml", "x.xml", "", format!("<x>{}</x>", each(&|_, value| format!("<v at='{value}'/>"))).into()),
        ("raw", "x.bin", "{ format = 'raw', dtype = '<f8' },", plain.clone()),
        ("fortran-unformatted", "x.dat", "{ dtype = '<f8' },", [&mark[..], &plain, &mark].concat()),
        ("npy", "x.npy", "", npy_of(values)),
        ("npy", "x.npy", "", records.clone()),
        ("npy", "x.npy", keyed, records),
    ]
}

/// Python's libraries write the rest, in `mutations.py`.
const BY_PYTHON: [&str; 16] = [
    "arrow", "fits", "hdf5", "matlab", "netcdf3", "npz", "parquet", "png", "tar", "tiff", "vtk", "vtk-xml",
    "xdmf", "xlsx", "zarr", "zip",
];

#[test]
fn every_format_is_covered() {
    let covered =
        Vec::from_iter(files(&[1.0]).into_iter().map(|file| file.0).chain(BY_PYTHON).chain(["auto"]));
    assert_eq!(Vec::from_iter(formats::ids().filter(|id| !covered.contains(id))), [""; 0]);
}

/// Fields of every kind that an allowance or a limit is made for, among sentinels of either sign.
fn field() -> impl Strategy<Value = Vec<f64>> {
    let ordinary = (1.0..10.0, -3..3, prop::sample::select(vec![-1.0, 1.0, 0.0]));
    let ordinary =
        ordinary.prop_map(|(digits, power, sign): (f64, i32, f64)| sign * digits * 10_f64.powi(power));
    let wide = (1.0..10.0, -30..30).prop_map(|(digits, power): (f64, i32)| digits * 10_f64.powi(power));
    let sentinel = prop::sample::select(vec![1e18, -1e10, 1e30, f64::NAN, f64::INFINITY]);
    prop_oneof![
        prop::collection::vec(ordinary.clone(), 1..30),
        prop::collection::vec(wide, 1..30),
        (prop::collection::vec(ordinary.prop_map(|value| value.abs() + 1.0), 1..9), sentinel, 1..20_usize)
            .prop_map(|(values, sentinel, count)| [values, vec![sentinel; count]].concat()),
        (2..30, 1.0..1e3_f64)
            .prop_map(|(count, step)| (0..count).map(|n| 1.7e9 + step * f64::from(n)).collect()),
    ]
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_changed_value_passes(
        baseline in field(),
        index: prop::sample::Index,
        factor in prop::sample::select(vec![1.001, 0.999, -1.0, 0.0, 3.0, f64::NAN, f64::NEG_INFINITY]),
        settings in prop::sample::select(vec!["rtol = 1e-6", "rtol = 0", "rtol = 1e-4, formula = 'baseline'", "key = 'other', ignore = true"]),
    ) {
        let mut new = baseline.clone();
        let value = index.get_mut(&mut new);
        *value = if value.is_normal() { *value * factor } else { 1e-6 };
        for ((_, name, needs, old), (.., fresh)) in files(&baseline).into_iter().zip(files(&new)) {
            let report = diff(name, &old, &fresh, &format!("{needs} {{ {settings} }}"));
            prop_assert_eq!(report.status, Status::Different, "{} {}: {}", name, needs, told(&report));
        }
    }
}

#[needs("python")]
#[test]
fn no_changed_value_passes_in_a_binary_format() {
    let folder = tempfile::tempdir().unwrap();
    let listed = python(include_str!("mutations.py"), folder.path());
    for id in BY_PYTHON {
        let stems = Vec::from_iter(listed.lines().filter(|stem| stem.starts_with(&format!("{id} "))));
        assert!(stems.len() >= 40, "{id}");
        for stem in stems {
            let [old, fresh] =
                ["a", "b"].map(|side| std::fs::read(folder.path().join(format!("{side}-{stem}"))).unwrap());
            let report = diff(stem, old, fresh, "");
            assert_eq!(report.status, Status::Different, "{stem}: {}", told(&report));
        }
    }
}
