//! What the tests share.
#![allow(clippy::unwrap_used, clippy::print_stderr)]

use std::path::Path;
use std::process::Command;

use basemint_compare::{FileReport, Input, Rounding, Rule, Rules, compare};
use proptest::test_runner::{Config as ProptestConfig, RngSeed};

/// Rules from the inside of a TOML array, such as `{ key = "flux", rtol = 0.1 }, { atol = 1 }`.
pub fn try_rules(tables: &str) -> Result<Rules, toml::de::Error> {
    #[derive(serde::Deserialize)]
    struct Config {
        compare: Vec<Rule>,
    }
    toml::from_str(&format!("compare = [{tables}]"))
        .map(|config: Config| Rules::new(&config.compare).unwrap())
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

/// The path in an environment variable. Without it the test is skipped, which CI does not allow.
pub fn required(variable: &str) -> Option<std::path::PathBuf> {
    let path = std::env::var_os(variable);
    if path.is_none() {
        assert!(std::env::var_os("CI").is_none(), "{variable} must be set in CI");
        eprintln!("skipped: {variable} is not set");
    }
    path.map(Into::into)
}

/// Runs a Python script in `folder`, and gives what it printed.
pub fn python(script: &str, folder: &Path) -> Option<String> {
    let output =
        Command::new(required("BASEMINT_PYTHON")?).args(["-c", script]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Some(String::from_utf8(output.stdout).unwrap())
}

/// Runs a property on the same inputs every time.
pub fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}
