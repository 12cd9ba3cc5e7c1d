//! `basemint ci-gate` on 91 cases, beside the least that any gate must do.

use std::io::{Write, stdout};

use anyhow::Result;

use crate::harness::Harness;
use crate::measure::run as succeed;
use crate::table::{Goal, Table};

const PROJECT: &str = include_str!("../scripts/gate.py");
const FLOOR: &str = "git diff --name-only main && find cases -type f -exec sha256sum {} +";
const GOAL_SECONDS: f64 = 0.3;

pub fn run(harness: &Harness, table: &mut Table) -> Result<()> {
    succeed(&mut harness.python(PROJECT))?;
    let race = harness.race(
        || succeed(harness.binary("basemint")?.args(["ci-gate", "--plan", "--base", "main"])),
        || succeed(harness.peer("sh").args(["-c", FLOOR])),
    )?;
    table.add("`ci-gate`, 91 cases", "`git diff` and `sha256sum`", &race, Goal::default())?;
    let verdict = if race.ours.seconds < GOAL_SECONDS { "met" } else { "MISSED" };
    Ok(writeln!(stdout(), "\nUnder {GOAL_SECONDS} s: {verdict}")?)
}
