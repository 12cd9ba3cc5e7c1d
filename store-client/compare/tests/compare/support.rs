//! What the tests share.
#![allow(clippy::unwrap_used)]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use basemint_compare::model::{Container, Stored};
use basemint_compare::{FileReport, Input, Rounding, RuleTable, Rules, Source, compare};
use proptest::test_runner::{Config as ProptestConfig, RngSeed};

/// Rules from the inside of a TOML array, such as `{ key = "flux", rtol = 0.1 }, { atol = 1 }`.
pub fn try_written(tables: &str) -> Result<Vec<RuleTable>, toml::de::Error> {
    #[derive(serde::Deserialize)]
    struct Config {
        compare: Vec<RuleTable>,
    }
    toml::from_str(&format!("compare = [{tables}]")).map(|config: Config| config.compare)
}

pub fn try_rules(tables: &str) -> Result<Rules, toml::de::Error> {
    try_written(tables).map(|written| Rules::new(&RuleTable::flatten(&written)).unwrap())
}

/// The rules that a report suggests, as [`rules`] takes them.
pub fn suggested(report: &FileReport) -> String {
    let tables = report.findings.iter().filter_map(|finding| finding.suggestion.as_ref());
    let inline = |rule: &str| rule.parse::<toml::Table>().unwrap()["compare"][0].to_string();
    Vec::from_iter(tables.map(|suggestion| inline(&suggestion.rule))).join(", ")
}

pub fn rules(tables: &str) -> Rules {
    try_rules(tables).unwrap()
}

pub fn diff(name: &str, baseline: impl AsRef<[u8]>, new: impl AsRef<[u8]>, tables: &str) -> FileReport {
    compare(name, Input::Bytes(baseline.as_ref()), Input::Bytes(new.as_ref()), &rules(tables), Rounding::None)
}

/// The report as users read it: the cause or the findings, one a line, or else the status.
pub fn told(report: &FileReport) -> String {
    let findings: Vec<String> = report.findings.iter().map(ToString::to_string).collect();
    match &report.cause {
        Some(cause) => format!("unreadable: {cause}"),
        None if findings.is_empty() => report.status.to_string(),
        None => findings.join("\n"),
    }
}

/// The path in an environment variable, which the test names with `#[needs]`.
pub fn required(variable: &str) -> PathBuf {
    std::env::var_os(variable).unwrap_or_else(|| panic!("set {variable}")).into()
}

/// Runs a Python script in `folder`, and gives what it printed.
pub fn python(script: &str, folder: &Path) -> String {
    printed(["-c", script], folder)
}

/// The same for a script beside these tests.
pub fn script(name: &str, folder: &Path, arguments: &[PathBuf]) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compare").join(name);
    printed([&script].into_iter().chain(arguments), folder)
}

fn printed(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>, folder: &Path) -> String {
    let mut python = Command::new(required("BASEMINT_PYTHON"));
    let output = python.arg("-B").args(arguments).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Runs a property on the same inputs every time.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

/// Checks rows of baseline, new file, rules, and how the report must start. All failures are listed.
#[track_caller]
pub fn assert_reports(name: &str, rows: &[(&str, &str, &str, &str)]) {
    let wrong = |&(baseline, new, tables, expected): &(&str, &str, &str, &str)| {
        let report = told(&diff(name, baseline, new, tables));
        (!report.starts_with(expected))
            .then(|| format!("{baseline:?} and {new:?}\n  expected {expected}\n       got {report}"))
    };
    let failures: Vec<String> = rows.iter().filter_map(wrong).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// A `.npy` file with the given header fields.
pub fn npy(descr: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': {descr}, 'fortran_order': False, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x02\x00", &(header.len() as u32).to_le_bytes()[..], header.as_bytes(), data].concat()
}

pub fn npy_of(values: &[f64]) -> Vec<u8> {
    let data: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    npy("'<f8'", &format!("{},", values.len()), &data)
}

/// The same column of numbers in each format that has columns, by file name.
pub fn in_each_format(values: &[f64]) -> [(&'static str, Vec<u8>); 4] {
    let spelled = || values.iter().map(|&value| basemint_compare::json::float_text(value));
    [
        ("x.npy", npy_of(values)),
        ("x.json", format!("[{}]", spelled().collect::<Vec<_>>().join(",")).into()),
        ("x.csv", format!("x\n{}", spelled().map(|value| value + "\n").collect::<String>()).into()),
        ("x.txt", spelled().map(|value| value + "\n").collect::<String>().into()),
    ]
}

pub fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// The file, as one of the outputs in its folder.
pub fn among_siblings(file: &Path) -> Source {
    let folder = file.parent().unwrap();
    let name = |path: &Path| path.strip_prefix(folder).unwrap().to_str().unwrap().to_owned();
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let files = paths.filter(|path| path.is_file()).map(|path| (name(&path), Stored::At(path)));
    Container::new(files.collect()).open(&name(file)).unwrap()
}
