//! `basemint diff` on a plain array: beside merely reading both files, and where every value fails.

use anyhow::Result;

use crate::harness::Harness;
use crate::measure::{run as succeed, run_expecting};
use crate::table::{Goal, Table};

const INPUTS: &str = include_str!("../scripts/arrays.py");
/// Each way to merely read both files, and how many times as long basemint may take.
const READS: [(&str, &str, Option<f64>); 2] = [
    ("`cat` of both files", "cat baseline.npy near.npy >/dev/null", Some(1.3)),
    ("The same on both cores", "cat baseline.npy >/dev/null & cat near.npy >/dev/null; wait", None),
];

pub fn run(harness: &Harness, table: &mut Table) -> Result<()> {
    let diff =
        |new, status| run_expecting(harness.binary("basemint")?.args(["diff", "baseline.npy", new]), status);
    let at_most = |times| Goal { times, peak_mb: Some(256), ..Goal::default() };
    // A field that crosses zero has an allowance, which takes further passes where values fail.
    for (field, job) in
        [("temperature", "Every value fails"), ("wind", "The same in a field that crosses zero")]
    {
        succeed(harness.python(INPUTS).arg(field))?;
        for (peer, read, times) in READS.into_iter().filter(|_| field == "temperature") {
            let race = harness.race(|| diff("near.npy", 0), || harness.shell(read))?;
            table.add("1 GiB float32 `.npy`", peer, &race, at_most(times))?;
        }
        let race = harness.race(|| diff("far.npy", 1), || diff("near.npy", 0))?;
        table.add(job, "basemint, where all pass", &race, at_most(Some(2.0)))?;
    }
    Ok(())
}
