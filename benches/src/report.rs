//! The HTML report of 2,000 failed cases, in Chromium.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::harness::Harness;
use crate::measure::{Sample, output, run as succeed, run_expecting};
use crate::table::{Figures, MB, verdict};

const SCRIPT: &str = include_str!("../scripts/report.py");
const CASES: usize = 2000;
const GOAL_SECONDS: f64 = 2.0;

pub fn run(harness: &Harness) -> Result<()> {
    succeed(harness.python(SCRIPT).args(["make", &CASES.to_string()]))?;
    succeed(
        harness
            .binary("basemint")?
            .args(["mint", "-j4", "--from-dir", "before/$BASEMINT_CASE"])
            .env_remove("CI"),
    )?;
    let check = ["check", "-j4", "--from-dir", "after/$BASEMINT_CASE", "--html", "r.html"];
    run_expecting(harness.binary("basemint")?.args(check), 1)?;
    let mut rounds = Vec::new();
    let open = harness.median(|| {
        let seconds: BTreeMap<String, f64> = serde_json::from_str(&output(&mut harness.python(SCRIPT))?)?;
        ensure!(seconds["ticked"] == CASES as f64, "the page offers only {} cases", seconds["ticked"]);
        rounds.push(seconds.clone());
        Ok(Sample { seconds: seconds["open"], peak_bytes: 0 })
    })?;
    let (figures, size) = (Figures::begin()?, harness.folder().join("r.html").metadata()?.len());
    figures.add(
        &format!("Open a page of {CASES} failed cases, {:.1} MB", size as f64 / MB as f64),
        &format!("{:.2} s", open.seconds),
        &format!("under {GOAL_SECONDS} s: {}", verdict(open.seconds < GOAL_SECONDS)),
    )?;
    for (step, job) in
        [("filter", "Filter them"), ("clear", "Show all again"), ("sort", "Sort them"), ("tick", "Tick all")]
    {
        let slowest = rounds.iter().map(|seconds| seconds[step]).fold(0.0, f64::max);
        figures.add(job, &format!("{slowest:.2} s at most"), "")?;
    }
    Ok(())
}
