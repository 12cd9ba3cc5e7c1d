//! `basemint diff` against nccmp, on pairs of NetCDF files in which every value is off in its last digits.

use anyhow::Result;

use crate::harness::Harness;
use crate::measure::{run as succeed, run_expecting};
use crate::table::{Goal, Table};

const INPUTS: &str = include_str!("../scripts/netcdf.py");
const FILES: [&str; 2] = ["baseline.nc", "new.nc"];
/// nccmp's tolerance is a percentage, so this is basemint's default `rtol` of 1e-6.
const NCCMP_OPTIONS: [&str; 3] = ["-d", "-T", "1e-4"];

/// The job, its size in MiB, how it is stored, and the speed ratio to reach.
const JOBS: [(&str, &str, &str, Option<f64>); 3] = [
    ("1 GiB float32 NetCDF-4", "1024", "contiguous", Some(10.0)),
    ("256 MiB, deflated", "256", "deflated", Some(3.0)),
    ("256 MiB NetCDF-3", "256", "classic", None),
];

pub fn run(harness: &Harness, table: &mut Table) -> Result<()> {
    let ours = |status| run_expecting(harness.binary("basemint")?.arg("diff").args(FILES), status);
    let nccmp = |status| run_expecting(harness.peer("nccmp").args(NCCMP_OPTIONS).args(FILES), status);
    for (job, mebibytes, storage, ratio) in JOBS {
        succeed(harness.python(INPUTS).args(["write", mebibytes, storage]))?;
        let race = harness.race(|| ours(0), || nccmp(0))?;
        // Neither may owe its time to stopping early.
        succeed(harness.python(INPUTS).arg("spoil"))?;
        ours(1).and_then(|_| nccmp(1))?;
        table.add(job, "nccmp", &race, Goal { ratio, peak_mb: Some(256), ..Goal::default() })?;
    }
    Ok(())
}
