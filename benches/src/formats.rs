//! `basemint diff` against fieldcompare, astropy's fitsdiff and Polars.

use anyhow::Result;

use crate::harness::Harness;
use crate::measure::{run as succeed, run_expecting};
use crate::table::{Goal, Table};

const INPUTS: &str = include_str!("../scripts/formats.py");

/// A peer's name, and the Python that compares two files with basemint's default `rtol`.
type Peer = (&'static str, &'static str);

const FIELDCOMPARE: Peer = (
    "fieldcompare",
    "import sys; from fieldcompare._cli import main; sys.exit(main(['file', '-rtol', '1e-6', *sys.argv[1:]]))",
);
const FITSDIFF: Peer = (
    "fitsdiff",
    "import sys; from astropy.io.fits.scripts.fitsdiff import main; sys.exit(main(['-q', '-r', '1e-6', *sys.argv[1:]]))",
);
const POLARS: Peer = ("Polars", include_str!("../scripts/frames.py"));

/// The job, what the script calls it, its files' extension, the peer, and the speed ratio to reach.
const JOBS: [(&str, &str, &str, Peer, f64); 4] = [
    ("A VTU mesh of a million points", "mesh", "vtu", FIELDCOMPARE, 5.0),
    ("The same, renumbered", "renumbered", "vtu", FIELDCOMPARE, 5.0),
    ("A float32 FITS image of 1 GiB", "fits", "fits", FITSDIFF, 5.0),
    ("Parquet of 64 million doubles", "parquet", "parquet", POLARS, 1.0),
];

pub fn run(harness: &Harness, table: &mut Table) -> Result<()> {
    for (job, kind, extension, (peer, script), ratio) in JOBS {
        let files = ["baseline", "new"].map(|name| format!("{name}.{extension}"));
        let ours = |status| run_expecting(harness.binary("basemint")?.arg("diff").args(&files), status);
        let theirs = |status| run_expecting(harness.python(script).args(&files), status);
        succeed(harness.python(INPUTS).args(["write", kind]))?;
        let race = harness.race(|| ours(0), || theirs(0))?;
        // Neither may owe its time to stopping early.
        succeed(harness.python(INPUTS).args(["spoil", kind]))?;
        ours(1).and_then(|_| theirs(1))?;
        table.add(job, peer, &race, Goal { peak_mb: Some(256), ..Goal::speed(ratio) })?;
    }
    Ok(())
}
