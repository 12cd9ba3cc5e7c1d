//! What the next version of a NetCDF file costs on the wire.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::daemon::Daemon;
use crate::harness::Harness;
use crate::measure::{output, run as succeed};
use crate::table::{Figures, verdict};

pub fn run(harness: &Harness) -> Result<()> {
    succeed(&mut harness.python(include_str!("../scripts/versions.py")))?;
    let (daemon, figures) = (Daemon::start(harness)?, Figures::begin()?);
    let client = |arguments: &[&str]| -> Result<Value> {
        Ok(serde_json::from_str(&output(daemon.client(harness)?.arg("--json").args(arguments))?)?)
    };
    for (name, change, goal) in [
        ("timestamp", "deflated, a new timestamp", 1.0),
        ("noise", "last-bit noise in 1% of its values", 3.0),
    ] {
        let (old, new) = (format!("{name}-old.nc"), format!("{name}-new.nc"));
        client(&["put", &old])?;
        let put = client(&["put", &new, "--base", &old])?;
        let digest = put["files"][0]["sha256"].as_str().context("no sha256")?;
        let get = client(&["get", digest, "--base", &old, "-o", "fetched"])?;
        harness.shell(&format!("cmp fetched {new}"))?;
        for (verb, report) in [("put", &put), ("get", &get)] {
            let (sent, size) =
                report["wire_bytes"].as_f64().zip(put["files"][0]["size"].as_f64()).context("no sizes")?;
            let percent = 100.0 * sent / size;
            let job = format!("`{verb} --base` of {:.0} MB: {change}", size / 1e6);
            figures.add(
                &job,
                &format!("{percent:.3}% of its bytes"),
                &format!("under {goal}%: {}", verdict(percent < goal)),
            )?;
        }
    }
    Ok(())
}
