//! How time, memory and the summary grow with records, rows, rules and files.

use std::fs;

use anyhow::Result;

use crate::harness::Harness;
use crate::measure::{Sample, run as succeed, run_expecting};
use crate::table::{Figures, MB, verdict};

const INPUTS: &str = include_str!("../scripts/growth.py");
const COMMIT: &str =
    "git init -qb main && git add -A && git -c user.name=a -c user.email=a@example.org commit -qm0";

pub fn run(harness: &Harness) -> Result<()> {
    let figures = Figures::begin()?;
    let write = |job: &str, size: u64| succeed(harness.python(INPUTS).args([job, &size.to_string()]));
    let afresh = |job, size| harness.shell("rm -rf ./* .git").and_then(|_| write(job, size));
    let basemint = |arguments: &str| succeed(harness.binary("basemint")?.args(arguments.split(' ')));
    let bytes = |name: &str| fs::metadata(harness.folder().join(name)).map(|file| file.len());
    let cost = |sample: Sample| format!("{:.2} s, {} MB", sample.seconds, sample.peak_bytes.div_ceil(MB));

    afresh("json", 5_300_000)?;
    let (sample, size) = (basemint("diff baseline.json new.json")?, bytes("baseline.json")?);
    let goal = format!("under 4x its size: {}", verdict(sample.peak_bytes < 4 * size));
    figures.add(&format!("`diff` of {} MB of small JSON records", size / MB), &cost(sample), &goal)?;

    afresh("keyed", 4_000_000)?;
    let sample = basemint("diff baseline.csv new.csv")?;
    let goal = format!("256 MB: {}", verdict(sample.peak_bytes < 256 * MB));
    figures.add("`diff` of 4 million shuffled rows, by key", &cost(sample), &goal)?;

    for (job, file, what) in [
        ("interpolate", "csv", "on another grid"),
        ("reorder", "csv", "in another order"),
        ("reorder-crowded", "csv", "in another order, closer than their tolerance"),
        ("insert", "log", "of a log, with one in 1,000 inserted"),
    ] {
        let time = |rows| -> Result<Sample> {
            afresh(job, rows)?;
            let status = i32::from(job == "insert");
            harness.median(|| {
                run_expecting(
                    harness
                        .binary("basemint")?
                        .arg("diff")
                        .args(["baseline", "new"].map(|side| format!("{side}.{file}"))),
                    status,
                )
            })
        };
        let (some, many) = (time(200_000)?, time(2_000_000)?);
        let ratio = many.seconds / some.seconds;
        let result = format!("{}; with ten times as many, {ratio:.1}x", cost(some));
        figures.add(
            &format!("`diff` of 200,000 rows {what}"),
            &result,
            &format!("12x: {}", verdict(ratio <= 12.0)),
        )?;
    }

    let gate = |rules| -> Result<f64> {
        afresh("keys", rules)?;
        basemint("mint")?;
        harness.shell(COMMIT)?;
        Ok(harness.median(|| basemint("ci-gate --base main"))?.seconds)
    };
    let (some, many) = (gate(1_000)?, gate(10_000)?);
    let result = format!("{some:.2} s; with ten times as many, {:.1}x", many / some);
    figures.add("`ci-gate` with 1,000 rules", &result, &format!("12x: {}", verdict(many <= 12.0 * some)))?;

    afresh("cases", 300)?;
    basemint("mint")?;
    let check = |job| write(job, 300).and_then(|_| basemint("check"));
    let race = harness.race(|| check("ruled-cases"), || check("cases"))?;
    let result = format!("{:.2} s, or {:.2}x the time without", race.ours.seconds, 1.0 / race.ratio);
    figures.add(
        "`check` with a rule for each of 300 cases",
        &result,
        &format!("2x: {}", verdict(race.ratio >= 0.5)),
    )?;

    afresh("tables", 400)?;
    let (sample, size) = (basemint("mint")?, bytes("cases/c0/regression/summary.json")?);
    let result = format!("{}; a summary of {} KB", cost(sample), size / 1000);
    figures.add(
        "`mint` of 400 tables of 1,000 columns",
        &result,
        &format!("under 1 MB: {}", verdict(size < MB)),
    )
}
