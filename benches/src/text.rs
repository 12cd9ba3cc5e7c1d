//! `basemint diff` against NumPy and Polars, on pairs of text files in which every value is off in its last digits.

use anyhow::Result;

use crate::harness::Harness;
use crate::measure::{run as succeed, run_expecting};
use crate::table::{Goal, Table};

const SCRIPT: &str = include_str!("../scripts/text.py");
const POLARS: &str = include_str!("../scripts/frames.py");

/// The job, its files' extension, and the speed ratio to reach.
const JOBS: [(&str, &str, Option<f64>); 2] =
    [("76 MB of text, 3 million numbers", "txt", Some(8.0)), ("The same as CSV", "csv", None)];

pub fn run(harness: &Harness, table: &mut Table) -> Result<()> {
    for (job, extension, ratio) in JOBS {
        let files = ["baseline", "new"].map(|side| format!("{side}.{extension}"));
        let ours = |status| run_expecting(harness.binary("basemint")?.arg("diff").args(&files), status);
        let numpy = |status| run_expecting(harness.python(SCRIPT).arg("compare").args(&files), status);
        succeed(harness.python(SCRIPT).arg("write").args(&files))?;
        let race = harness.race(|| ours(0), || numpy(0))?;
        let polars = |status| run_expecting(harness.python(POLARS).args(&files), status);
        let with_polars = (extension == "csv").then(|| harness.race(|| ours(0), || polars(0))).transpose()?;
        // Neither may owe its time to stopping early.
        succeed(harness.python(SCRIPT).arg("spoil").args(&files))?;
        ours(1).and_then(|_| numpy(1))?;
        table.add(
            job,
            "`loadtxt` and `allclose`",
            &race,
            Goal { ratio, peak_mb: Some(256), ..Goal::default() },
        )?;
        if let Some(race) = with_polars {
            polars(1)?;
            table.add(job, "Polars", &race, Goal::speed(1.5))?;
        }
    }
    Ok(())
}
