//! Times one run, and sums up many.

use std::io::{Read, Seek};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use wait4::Wait4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub seconds: f64,
    /// The most resident memory that the program had, or 0 where that is not measured.
    pub peak_bytes: u64,
}

/// Runs a command that must succeed.
pub fn run(command: &mut Command) -> Result<Sample> {
    run_expecting(command, 0)
}

/// Runs a command that must exit with `status`. Its output is shown only if it does not.
pub fn run_expecting(command: &mut Command, status: i32) -> Result<Sample> {
    let program = command.get_program().display().to_string();
    let mut log = tempfile::tempfile()?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    let start = Instant::now();
    let ended = command.spawn().with_context(|| format!("cannot start {program}; install it"))?.wait4()?;
    let seconds = start.elapsed().as_secs_f64();
    if ended.status.code() != Some(status) {
        let mut output = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut output))?;
        bail!("{program} ended with {}, not {status}:\n{}", ended.status, String::from_utf8_lossy(&output));
    }
    Ok(Sample { seconds, peak_bytes: ended.rusage.maxrss })
}

/// The stdout of a command that must succeed.
pub fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let ended = command.output().with_context(|| format!("cannot start {program}; install it"))?;
    if !ended.status.success() {
        bail!("{program} ended with {}:\n{}", ended.status, String::from_utf8_lossy(&ended.stderr));
    }
    Ok(String::from_utf8(ended.stdout)?)
}

/// Each side's median time and highest peak.
#[derive(Debug, PartialEq)]
pub struct Race {
    pub ours: Sample,
    pub peer: Sample,
    /// The median, over the rounds, of the peer's time over ours.
    pub ratio: f64,
    /// The lowest and highest of those ratios.
    pub spread: [f64; 2],
}

impl Race {
    /// From at least one round of our sample and the peer's.
    pub fn of(rounds: &[[Sample; 2]]) -> Self {
        let [ours, peer] = [0, 1].map(|side| Sample {
            seconds: median(&sorted(rounds.iter().map(|round| round[side].seconds))),
            peak_bytes: rounds.iter().map(|round| round[side].peak_bytes).max().unwrap_or(0),
        });
        let ratios = sorted(rounds.iter().map(|[ours, peer]| peer.seconds / ours.seconds));
        Self { ours, peer, ratio: median(&ratios), spread: [ratios[0], ratios[ratios.len() - 1]] }
    }
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ratio_is_the_median_of_each_rounds_own() {
        let sample = |seconds, peak_bytes| Sample { seconds, peak_bytes };
        let rounds = [(1.0, 8.0, 5), (2.0, 6.0, 9), (4.0, 40.0, 7)];
        let race = Race::of(&rounds.map(|(ours, peer, peak)| [sample(ours, peak), sample(peer, 1)]));
        assert_eq!(
            race,
            Race { ours: sample(2.0, 9), peer: sample(8.0, 1), ratio: 8.0, spread: [3.0, 10.0] }
        );
    }

    #[test]
    fn a_failed_run_is_no_measurement() {
        let error = run(Command::new("sh").args(["-c", "echo broken >&2; exit 3"])).unwrap_err();
        assert_eq!(error.to_string(), "sh ended with exit status: 3, not 0:\nbroken\n");
    }
}
