//! What the statistical judges find, and how it reads.

use std::fmt::{self, Display, Formatter};

use bincode::{Decode, Encode};
use serde::Serialize;

use super::strict_float;
use basemint_model::json::{Value, float_text, round};

/// Of a key that `sigma` judged.
#[derive(Clone, Debug, PartialEq, Encode, Decode)]
pub struct Sensitivity {
    pub key: String,
    pub alpha: f64,
    /// Its largest magnitude, and the move of that value that is caught 19 times in 20.
    pub largest: f64,
    pub caught: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Encode, Decode)]
#[serde(rename_all = "lowercase")]
pub enum Excess {
    /// Single values are too many standard errors apart.
    Value,
    /// None is, but their root mean square is.
    Together,
    /// Errors have grown by too large a factor.
    Error,
}

/// Values that their errors do not account for. The worst stands for them.
#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Uncertain {
    pub excess: Excess,
    pub differing: u64,
    pub total: u64,
    pub at: String,
    #[serde(serialize_with = "strict_float")]
    pub baseline: f64,
    #[serde(serialize_with = "strict_float")]
    pub new: f64,
    #[serde(serialize_with = "strict_float")]
    pub baseline_error: f64,
    #[serde(serialize_with = "strict_float")]
    pub new_error: f64,
    #[serde(serialize_with = "strict_float")]
    pub distance: f64,
    pub allowed: f64,
    pub alpha: f64,
    pub rule: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Encode, Decode)]
#[serde(rename_all = "lowercase")]
pub enum Test {
    /// The t-test of one quantity.
    Mean,
    /// Hotelling's, of all.
    Joint,
    /// Every member obeys a linear law, and a run does not.
    Relation,
    /// The runs lie far wider apart than members do, or are equal.
    Scatter,
    /// In one place of a list or an array, every run lies far from all members.
    Place,
}

/// A quantity in which new runs do not look like an ensemble's members. For a joint test or a relation, its
/// values are what is left of it once the other quantities are known.
#[derive(Clone, Debug, PartialEq, Serialize, Encode, Decode)]
pub struct Shift {
    pub test: Test,
    pub statistic: String,
    #[serde(skip)]
    pub members: Vec<f64>,
    #[serde(serialize_with = "strict_float")]
    pub mean: f64,
    #[serde(serialize_with = "strict_float")]
    pub spread: f64,
    #[serde(serialize_with = "strict_floats")]
    pub runs: Vec<f64>,
    /// How far the runs' mean may lie from the members', or the runs from each other.
    #[serde(serialize_with = "strict_float")]
    pub allowed: f64,
    /// How often the same code gives as much, where that is known.
    pub p_value: Option<f64>,
    /// The next quantities that are out of line, in a joint test.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub beside: Vec<String>,
}

fn strict_floats<S: serde::Serializer>(floats: &[f64], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(floats.iter().copied().map(Value::Float))
}

fn brief(value: f64, figures: u32) -> String {
    float_text(round(value, figures))
}

/// `value`, to the digits that a spread or an error leaves it.
pub(crate) fn to_place_of(value: f64, error: f64) -> f64 {
    let figures = value.abs().log10().floor() - error.log10().floor() + 3.0;
    round(value, if figures.is_finite() { figures.clamp(1.0, 17.0) as u32 } else { 17 })
}

impl Display for Uncertain {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { differing, total, alpha, rule, .. } = self;
        let measured =
            |value, error| format!("{} +/- {}", float_text(to_place_of(value, error)), brief(error, 3));
        let at = if self.at.is_empty() { String::new() } else { format!("at {}: ", self.at) };
        let worst = format!(
            "{at}baseline {}, new {}",
            measured(self.baseline, self.baseline_error),
            measured(self.new, self.new_error)
        );
        let (distance, allowed) = (brief(self.distance, 3), brief(self.allowed, 3));
        let some =
            |what: &str| if *total > 1 { format!("{differing} of {total} {what}; ") } else { String::new() };
        match self.excess {
            Excess::Value if self.distance.is_infinite() => {
                write!(out, "{}{worst}, which no error accounts for (from {rule})", some("values differ"))
            }
            Excess::Value => write!(
                out,
                "{}{worst}: {distance} standard errors apart, where {allowed} may pass (alpha {alpha}, from {rule})",
                some("values differ")
            ),
            Excess::Together => write!(
                out,
                "its {differing} values are {distance} standard errors apart on average, where {allowed} may pass \
                 (alpha {alpha}, from {rule}); furthest {worst}"
            ),
            Excess::Error => write!(
                out,
                "{}{worst}: the error has more than doubled or is gone, so a change would pass more easily (from {rule})",
                some("errors differ")
            ),
        }
    }
}

impl Shift {
    fn mean_of_runs(&self) -> f64 {
        self.runs.iter().map(|run| run / self.runs.len() as f64).sum()
    }
}

impl Display for Shift {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let Self { statistic, mean, spread, .. } = self;
        let (new, members) = (self.mean_of_runs(), self.members.len());
        let runs = if self.runs.len() == 1 { "the run".into() } else { format!("{} runs", self.runs.len()) };
        let distance = format!(
            "{} spreads {}",
            brief((new - mean).abs() / spread, 3),
            if new < *mean { "low" } else { "high" }
        );
        let chance = match self.p_value {
            Some(chance) if chance < 1e-15 => " (p < 1e-15)".into(),
            chance => chance.map(|chance| format!(" (p = {})", brief(chance, 2))).unwrap_or_default(),
        };
        let placed = |value: f64| float_text(to_place_of(value, *spread));
        let [low, high] =
            [f64::min, f64::max].map(|end| self.runs.iter().copied().reduce(end).unwrap_or(new));
        match self.test {
            Test::Mean => write!(
                out,
                "{statistic} is {distance}: {} in {runs}, {} +/- {} in {members} members{chance}",
                placed(new),
                placed(*mean),
                brief(*spread, 3)
            ),
            Test::Place => write!(
                out,
                "{statistic} is {} in {runs}, but {} +/- {} in {members} members",
                brief(new, 7),
                brief(*mean, 7),
                brief(*spread, 3)
            ),
            Test::Joint => {
                write!(out, "{statistic} is {distance} for what the other quantities are{chance}")?;
                if self.beside.is_empty() {
                    Ok(())
                } else {
                    write!(out, "; next come {}", self.beside.join(", "))
                }
            }
            Test::Relation => write!(
                out,
                "{statistic} depends linearly on others in all {members} members, but is off by {} in a run, where {} may pass",
                brief(if high > -low { high } else { low }, 3),
                brief(self.allowed, 3)
            ),
            Test::Scatter if low == high => write!(
                out,
                "{statistic} is {} in all {runs}, but has a spread of {} in {members} members",
                placed(new),
                brief(*spread, 3)
            ),
            Test::Scatter => write!(
                out,
                "{statistic} scatters from {} to {} in {runs}, but is {} +/- {} in {members} members",
                placed(low),
                placed(high),
                placed(*mean),
                brief(*spread, 3)
            ),
        }
    }
}
