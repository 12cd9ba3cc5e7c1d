//! The summaries of an ensemble's runs, and the file that they are stored as: a line of JSON for each.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

use super::{Entry, Figures};
use basemint_model::json::{self, Object, Value};
use basemint_model::limits::ENSEMBLE_VARIABLES;
use basemint_model::{Key, ReadError};

pub struct Members {
    /// That of the first run, where they were executed with numbers that follow each other.
    pub(crate) first_number: Option<u64>,
    /// Each one's files. There is one at least.
    pub(crate) runs: Vec<BTreeMap<String, Entry>>,
}

impl Members {
    /// What the file holds for one run. `summary` has all its digits.
    pub fn line(number: Option<u64>, summary: &Value) -> String {
        let files = summary.get("files").cloned().unwrap_or(Value::Null);
        let line = Object::from([
            ("member".into(), number.map_or(Value::Null, Value::from)),
            ("files".into(), files),
        ]);
        format!("{}\n", Value::Object(line))
    }

    /// Refuses at the first run what would be too many at the last.
    pub fn require_room(summary: &Value, members: usize) -> Result<(), ReadError> {
        let files = summary.get("files").and_then(Value::as_object).into_iter().flatten();
        let variables: usize = files
            .map(|(_, file)| file.get("variables").and_then(Value::as_object).map_or(1, Object::len))
            .sum();
        if variables * members <= ENSEMBLE_VARIABLES {
            return Ok(());
        }
        Err(ReadError::new(format!(
            "{members} members of {variables} variables are over the limit of {ENSEMBLE_VARIABLES} in all; \
             `ignore` some variables, or take fewer `members`"
        )))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, ReadError> {
        let damaged = || ReadError::new("the members' figures are damaged; mint the case again");
        let mut members = Self { first_number: None, runs: Vec::new() };
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let run = json::parse(line).map_err(|_| damaged())?;
            Self::require_room(&run, members.runs.len() + 1)?;
            let (number, before) = (run.get("member").and_then(Value::as_u64), members.runs.len() as u64);
            let first = number.and_then(|number| number.checked_sub(before));
            members.first_number = first.filter(|_| before == 0 || first == members.first_number);
            let files = run.get("files").and_then(Value::as_object).ok_or_else(damaged)?;
            members.runs.push(files.iter().map(|(name, file)| (name.clone(), entry(file))).collect());
        }
        if members.runs.is_empty() { Err(damaged()) } else { Ok(members) }
    }

    pub fn count(&self) -> usize {
        self.runs.len()
    }

    /// None unless every run has it.
    pub(crate) fn values(&self, file: &str, variable: &str, statistic: Statistic) -> Option<Vec<f64>> {
        self.runs.iter().map(|run| statistic.of(run.get(file)?.variables.get(variable)?)).collect()
    }

    /// The same for the mean of one of its lanes.
    pub(crate) fn in_lane(&self, file: &str, variable: &str, lane: usize) -> Option<Vec<f64>> {
        let of_run = |run: &BTreeMap<String, Entry>| {
            run.get(file)?.variables.get(variable)?.lanes.get(lane).copied().filter(|mean| mean.is_finite())
        };
        self.runs.iter().map(of_run).collect()
    }

    /// Whether its large values would hide the small ones, none of which is on its way through zero.
    fn spans_decades(&self, file: &str, variable: &str) -> bool {
        let mut all = self.runs.iter().map(|run| run.get(file)?.variables.get(variable));
        let Some((largest, first)) =
            all.next().flatten().and_then(|figures| figures.largest().zip(figures.of_member))
        else {
            return false;
        };
        let has_its_signs =
            |figures: &Figures| figures.of_member.is_some_and(|own| own.not_positive == first.not_positive);
        largest > 10.0 * first.magnitude && all.all(|figures| figures.is_some_and(has_its_signs))
    }

    /// The numbers that every run has: their file, their variable, and each run's value.
    pub(crate) fn quantities(&self) -> impl Iterator<Item = (&str, &str, Statistic, Vec<f64>)> {
        let variables = self.runs[0].iter().flat_map(|(file, entry)| {
            entry.variables.iter().map(move |(name, figures)| (file, name, figures))
        });
        variables.flat_map(|(file, name, figures)| {
            let is_lone = self.values(file, name, Statistic::Value).is_some();
            let by_size = self.spans_decades(file, name).then_some(Statistic::Magnitude);
            let statistics = Statistic::all(figures, is_lone).into_iter().chain(by_size);
            statistics
                .filter_map(|own| Some((file.as_str(), name.as_str(), own, self.values(file, name, own)?)))
        })
    }
}

/// Metrics and scenarios are variables like any other.
fn entry(file: &Value) -> Entry {
    let mut entry = Entry::from_json(file);
    if let Some(sheet) = &entry.sheet {
        let metrics = sheet.metrics.iter().map(|(name, value)| (name, Figures::of_metric(value)));
        let scenarios = sheet.scenarios.iter().map(|(id, scenario)| {
            (
                id,
                Figures {
                    text: scenario.status.clone().map(Value::from),
                    text_count: 1,
                    ..Figures::default()
                },
            )
        });
        let path = |name: &String| Key::default().member(name).path().to_owned();
        entry.variables = scenarios.chain(metrics).map(|(name, figures)| (path(name), figures)).collect();
    }
    entry
}

/// A number in a variable's figures.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Statistic {
    Value,
    Min,
    Max,
    Mean,
    Norm,
    Magnitude,
    /// Of complex numbers in a table, which have no others: the largest, and the mean of either part.
    Modulus,
    Part(usize),
    Fills,
    /// Along one axis.
    Length(usize),
}

impl Statistic {
    fn all(figures: &Figures, is_lone: bool) -> Vec<Self> {
        let mut all =
            if is_lone { vec![Self::Value] } else { vec![Self::Mean, Self::Norm, Self::Min, Self::Max] };
        if figures.text_count > 0 && figures.modulus.is_some() {
            all.extend([Self::Modulus, Self::Part(0), Self::Part(1)]);
        }
        all.push(Self::Fills);
        all.extend((0..figures.shape.as_ref().map_or(1, Vec::len)).map(Self::Length));
        all
    }

    /// A list of one number is summarised as that number.
    pub fn of(self, figures: &Figures) -> Option<f64> {
        let lone = figures.value.as_ref().and_then(Value::as_f64);
        let number = match self {
            Self::Value => lone,
            Self::Min => figures.range().map(|[min, _]| min),
            Self::Max => figures.range().map(|[_, max]| max),
            Self::Mean => figures.mean.or(lone),
            Self::Norm => figures.norm.or(lone.map(f64::abs)),
            Self::Magnitude => figures.of_member.map(|own| own.magnitude),
            Self::Modulus => figures.modulus,
            Self::Part(part) => figures.of_member.map(|own| own.parts[part]),
            Self::Fills => Some(figures.fill_count as f64),
            Self::Length(axis) => Some(*figures.shape.as_deref().unwrap_or(&[1]).get(axis)? as f64),
        };
        number.filter(|number| number.is_finite())
    }

    /// Makes `figures` agree with `like` in this, if both have it.
    pub fn level(self, figures: &mut Figures, like: &Figures) {
        if self.of(figures).and(self.of(like)).is_none() {
            return;
        }
        match self {
            Self::Value => figures.value.clone_from(&like.value),
            Self::Min | Self::Max | Self::Mean | Self::Norm
                if figures.value.is_some() || like.value.is_some() =>
            {
                let Figures { value, min, max, mean, norm, .. } = like.clone();
                *figures = Figures { value, min, max, mean, norm, ..figures.clone() };
            }
            Self::Min => figures.min.clone_from(&like.min),
            Self::Max => figures.max.clone_from(&like.max),
            Self::Mean => figures.mean = like.mean,
            Self::Norm => figures.norm = like.norm,
            Self::Magnitude => {}
            Self::Part(part) => {
                if let (Some(own), Some(like)) = (&mut figures.of_member, like.of_member) {
                    own.parts[part] = like.parts[part];
                }
            }
            Self::Modulus => figures.modulus = like.modulus,
            Self::Fills => figures.fill_count = like.fill_count,
            Self::Length(axis) => match (&mut figures.shape, &like.shape) {
                (Some(own), Some(sides)) => own[axis] = sides[axis],
                (own, sides) => own.clone_from(sides),
            },
        }
    }

    pub fn is_count(self) -> bool {
        matches!(self, Self::Fills | Self::Length(_))
    }
}

impl Display for Statistic {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Value => "value",
            Self::Min => "min",
            Self::Max => "max",
            Self::Mean => "mean",
            Self::Norm => "norm",
            Self::Magnitude => "typical magnitude",
            Self::Modulus => "modulus",
            Self::Part(0) => "real mean",
            Self::Part(_) => "imaginary mean",
            Self::Fills => "fill_count",
            Self::Length(0) => "length",
            Self::Length(axis) => return write!(out, "length along axis {axis}"),
        })
    }
}
