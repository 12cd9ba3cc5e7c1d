//! Prints results as Markdown, each row as soon as it is measured.

use std::io::{Write, stdout};

use anyhow::Result;

use crate::measure::{Race, Sample};

const HEADER: &str = "| Job | Peer | Peer's time, peak | Our time, peak | Speed ratio (range) | Goal |\n\
                      |---|---|---|---|---|---|";
pub const MB: u64 = 1_000_000;

#[derive(Clone, Copy, Default)]
pub struct Goal {
    /// The least that the peer's time over ours may be.
    pub ratio: Option<f64>,
    /// The most that our time over the peer's may be.
    pub times: Option<f64>,
    /// What our peak resident memory must stay under.
    pub peak_mb: Option<u64>,
    /// By how much our time may exceed the peer's.
    pub seconds_more: Option<f64>,
}

pub fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

impl Goal {
    pub fn speed(ratio: f64) -> Self {
        Self { ratio: Some(ratio), ..Self::default() }
    }

    fn judge(self, race: &Race) -> String {
        let excess = race.ours.seconds - race.peer.seconds;
        let time = self.seconds_more.map(|most| format!("under {most} s more: {}", verdict(excess < most)));
        let speed = self.ratio.map(|least| format!("{least}x: {}", verdict(race.ratio >= least)));
        let times = self.times.map(|most| {
            format!(
                "{:.2}x the time, {most}x at most: {}",
                1.0 / race.ratio,
                verdict(race.ratio * most >= 1.0)
            )
        });
        let memory = self
            .peak_mb
            .map(|most| format!("under {most} MB: {}", verdict(race.ours.peak_bytes < most * MB)));
        speed.into_iter().chain(times).chain(time).chain(memory).collect::<Vec<_>>().join("; ")
    }
}

#[derive(Default)]
pub struct Table {
    has_header: bool,
}

impl Table {
    pub fn add(&mut self, job: &str, peer: &str, race: &Race, goal: Goal) -> Result<()> {
        if !std::mem::replace(&mut self.has_header, true) {
            writeln!(stdout(), "{HEADER}")?;
        }
        let Race { ratio, spread: [lowest, highest], .. } = race;
        let (theirs, ours, verdict) = (cell(race.peer), cell(race.ours), goal.judge(race));
        let ratios = format!("{ratio:.2}x ({lowest:.2} to {highest:.2})");
        Ok(writeln!(stdout(), "| {job} | {peer} | {theirs} | {ours} | {ratios} | {verdict} |")?)
    }
}

/// A table of results that have no peer.
pub struct Figures(());

impl Figures {
    pub fn begin() -> Result<Self> {
        Ok(Self(writeln!(stdout(), "| Job | Result | Goal |\n|---|---|---|")?))
    }

    pub fn add(&self, job: &str, result: &str, goal: &str) -> Result<()> {
        Ok(writeln!(stdout(), "| {job} | {result} | {goal} |")?)
    }
}

fn cell(Sample { seconds, peak_bytes }: Sample) -> String {
    match peak_bytes.div_ceil(MB) {
        0 => format!("{seconds:.3} s"),
        peak => format!("{seconds:.3} s, {peak} MB"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missed_goal_is_called_missed() {
        let race = Race::of(&[[1.0, 3.0].map(|seconds| Sample { seconds, peak_bytes: 256 * MB })]);
        let judge = |ratio, peak_mb| {
            Goal { ratio: Some(ratio), peak_mb: Some(peak_mb), ..Goal::default() }.judge(&race)
        };
        assert_eq!(judge(3.0, 256), "3x: met; under 256 MB: MISSED");
        assert_eq!(judge(3.1, 257), "3.1x: MISSED; under 257 MB: met");
    }
}
