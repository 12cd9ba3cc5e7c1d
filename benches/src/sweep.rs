//! What basemint adds to each case, where the cases themselves take next to no time.

use std::io::{Write, stdout};

use anyhow::Result;

use crate::harness::Harness;
use crate::measure::{Sample, run as succeed};
use crate::table::{Goal, Table, verdict};

const EXECUTE: &str = r#"cp "$BASEMINT_INPUT" "$BASEMINT_OUTPUT_DIR/result.txt""#;
const GIT: &str =
    "git -c user.name=bench -c user.email=bench@example.org -c commit.gpgSign=false -c gc.auto=0";
const GOAL: Goal = Goal { times: Some(2.0), ratio: None, peak_mb: None, seconds_more: None };
const PLAN_SECONDS: f64 = 1.0;
const GROWTH: f64 = 12.0;

pub fn run(harness: &Harness, table: &mut Table, cases: usize) -> Result<()> {
    let [check, plan] = measure(harness, table, cases)?;
    let tenfold = measure(harness, table, 10 * cases)?;
    let is_met = verdict(plan.seconds < PLAN_SECONDS);
    writeln!(
        stdout(),
        "\n`ci-gate --plan`, {cases} cases: {:.2} s; under {PLAN_SECONDS} s: {is_met}",
        plan.seconds
    )?;
    for ((verb, usual), large) in [("check", check), ("ci-gate --plan", plan)].into_iter().zip(tenfold) {
        let (time, memory) =
            (large.seconds / usual.seconds, large.peak_bytes as f64 / usual.peak_bytes as f64);
        let is_met = verdict(time.max(memory) <= GROWTH);
        writeln!(
            stdout(),
            "`{verb}` of ten times as many: {time:.1}x the time, {memory:.1}x the memory; {GROWTH}x: {is_met}"
        )?;
    }
    Ok(())
}

/// `check`, and `ci-gate --plan` on a branch that changes one deck.
fn measure(harness: &Harness, table: &mut Table, cases: usize) -> Result<[Sample; 2]> {
    let (name, cores) = (cases.to_string(), std::thread::available_parallelism()?.to_string());
    let project = harness.folder().join(&name);
    std::fs::create_dir_all(project.join("decks"))?;
    for case in 0..cases {
        std::fs::write(project.join(format!("decks/c{case}.txt")), format!("{case}.5 2.5 3.25\n"))?;
        std::fs::create_dir_all(harness.folder().join(format!("outputs/c{case}.txt")))?;
    }
    let suite = format!("root = 'cases'\ncases = 'decks/*.txt'\nexecute = '{EXECUTE}'\n");
    std::fs::write(project.join("basemint.toml"), format!("[store]\nurl = '../store'\n[[suite]]\n{suite}"))?;
    let basemint = |args: &[&str]| succeed(harness.binary("basemint")?.current_dir(&project).args(args));
    let shell = |line: &str| harness.shell(&format!("cd {name} && {line}"));
    shell("git init -q -b main")?;
    basemint(&["mint", "-j", &cores])?;
    shell(&format!("git add --all && {GIT} commit -qm baselines && git checkout -qb change"))?;

    let each = format!("BASEMINT_INPUT=decks/$0 BASEMINT_OUTPUT_DIR=../outputs/$0; {EXECUTE}");
    let xargs = || shell(&format!("ls decks | xargs -P {cores} -n 1 sh -c '{each}'"));
    let race = harness.race(|| basemint(&["check", "-j", &cores]), xargs)?;
    table.add(&format!("`check`, {cases} cases"), "`xargs -P`", &race, GOAL)?;

    shell(&format!("echo 1 > decks/c0.txt && {GIT} commit -qam change"))?;
    Ok([race.ours, harness.median(|| basemint(&["ci-gate", "--plan", "--base", "main"]))?])
}
