//! One rule, as it is written.

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::num::{NonZeroU64, NonZeroUsize};

use serde::{Deserialize, Serialize};

use super::ensemble::{BAD_ALPHA, is_alpha};
use super::groups::INLINE;
use super::{Better, Formula, Norm, Scenarios, split_address};
use basemint_formats as formats;
use basemint_model::{Decimal, ReadError};

/// Selects cases, files and keys, and sets how they are compared. An absent selector matches all.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Rule<Selector = String> {
    /// What reports call this rule, in place of its selectors.
    pub name: Option<String>,
    /// Why it is looser than before, which spares its cases a new version.
    pub reason: Option<String>,
    pub case: Option<Selector>,
    pub file: Option<Selector>,
    pub key: Option<Selector>,
    /// A regular expression for the lines of text whose numbers it selects.
    pub line: Option<Selector>,

    pub rtol: Option<f64>,
    pub atol: Option<f64>,
    pub floor: Option<f64>,
    pub formula: Option<Formula>,
    pub integers: Option<Integers>,
    /// A share of the baseline's maximum less its minimum.
    pub range_rtol: Option<f64>,
    /// How many units of its last printed digit a number may move.
    pub last_digit: Option<f64>,
    pub period: Option<f64>,
    /// The tolerance holds for this norm of the differences, and not for each of them.
    pub norm: Option<Norm>,
    /// The share of a key's numbers that may fail, from 0 to 1.
    pub outlier_share: Option<f64>,
    pub types: Option<Likeness>,
    /// The key that holds its standard errors, or `inline`. An empty one undoes a later rule's.
    pub sigma: Option<String>,
    /// The chance that two runs of the same code fail by `sigma`.
    pub alpha: Option<f64>,
    pub ignore: Option<bool>,
    /// How far a pixel's channel may move, in levels of 255, before the pixel counts as changed.
    pub pixel_threshold: Option<f64>,
    /// The share of an image's pixels that may change, from 0 to 1.
    pub pixel_share: Option<f64>,
    /// Columns or fields whose values pair the rows, in place of their order.
    pub key_columns: Option<Vec<String>>,
    pub order: Option<Likeness>,
    /// The coordinate whose grid may differ. An empty one undoes a later rule's.
    pub interpolate: Option<String>,
    pub free_sign: Option<FreeSign>,
    /// How many rows or steps count, from the start and from the end.
    pub first: Option<NonZeroU64>,
    pub last: Option<NonZeroU64>,

    /// The new side may have a key or a file that the baseline lacks.
    pub allow_extra: Option<bool>,
    /// One side may lack the key.
    pub optional: Option<bool>,
    /// The key is a schema's version: if it differs, the comparison is refused.
    pub must_match: Option<bool>,

    pub better: Option<Better>,
    /// How far a directed value may move for the worse: in percent of the baseline, or by this factor.
    pub percent: Option<f64>,
    pub ratio: Option<f64>,
    /// From a baseline of zero, the least change that counts.
    pub zero_step: Option<f64>,
    /// A directed value never fails against a baseline of smaller magnitude.
    pub judge_from: Option<f64>,
    /// Bounds on the new values, whatever the baseline.
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub finite: Option<bool>,

    /// Regular expressions for the lines of text, tables and JSON Lines that do not count.
    pub ignore_lines: Option<Vec<String>>,
    /// Regular expressions for the parts of a text's lines that do not count: their groups, if they have any.
    pub ignore_text: Option<Vec<String>>,
    /// Regular expressions for the first line of each block that counts, and for the line after its last.
    pub between: Option<[String; 2]>,
    /// Of a table's fields, in characters.
    pub widths: Option<Vec<NonZeroUsize>>,
    /// The reader, whatever the file's signature and extension.
    pub format: Option<String>,
    /// How NumPy would spell the items of a plain binary file, or those of each of its records.
    pub dtype: Option<Strings>,
    /// A command that prints a file in a form that can be read. An empty one undoes a later rule's.
    pub convert: Option<String>,
    /// A space stands for any run of blanks.
    pub delimiter: Option<char>,
    pub decimal: Option<Decimal>,
    /// The line of a table's header, from 1; or 0 if it has none.
    pub header_line: Option<u64>,
    /// Names for the columns of a table that has no header.
    pub column_names: Option<Vec<String>>,
    /// How many rows, ending with the header, make up the columns' names.
    pub header_rows: Option<NonZeroUsize>,
    /// A regular expression for the lines of text that reports name a place by.
    pub heading: Option<String>,
    /// The first of these columns that a table has names the quantity in each row.
    pub name_column: Option<Vec<String>>,
    /// A regular expression for the start of a row's name that does not count.
    pub strip_prefix: Option<String>,
    pub aliases: Option<BTreeMap<String, String>>,
    pub ignore_rows: Option<Vec<String>>,
    /// Rows whose numbers are all of smaller magnitude do not count.
    pub drop_below: Option<f64>,

    /// The objects whose numbers are a run's metrics, as `file` or `file#path`. A later one wins.
    pub metrics: Option<Vec<String>>,
    pub scenarios: Option<Scenarios>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
#[serde(untagged, expecting = "it takes a string, or a list of strings")]
pub enum Strings {
    One(String),
    Several(Vec<String>),
}

impl Strings {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(only) => std::slice::from_ref(only),
            Self::Several(all) => all,
        }
    }
}

/// Whether two integers take the tolerance. Unset, they take only what a rule with a `key` sets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Integers {
    Exact,
    Tolerant,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Likeness {
    Same,
    Any,
}

/// What makes a vector, all of whose values may change their sign together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum FreeSign {
    None,
    Columns,
    Rows,
    All,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum RuleError {
    #[error("`{setting}` is {value}, but must be a finite number, 0 or more")]
    BadTolerance { setting: &'static str, value: f64 },
    #[error("`{setting}` is {value}, but must be below {limit}, or everything would pass")]
    TooLarge { setting: &'static str, value: f64, limit: f64 },
    #[error("`{setting}` has the invalid pattern {pattern:?}: {cause}")]
    BadPattern { setting: &'static str, pattern: String, cause: String },
    #[error("this [[compare]] rule sets nothing; give it a setting such as `rtol`, `atol` or `ignore`")]
    SetsNothing,
    #[error("`{0}` applies to a whole file; move it to a rule without `key` and `line`")]
    NotPerKey(&'static str),
    #[error("`delimiter` is {0:?}, but must be one ASCII character other than a quote or a line end")]
    BadDelimiter(char),
    #[error("`format` is `{0}`, but must be one of {known}", known = Vec::from_iter(formats::ids()).join(", "))]
    UnknownFormat(String),
    #[error(
        "{rule} can never apply, as {by} comes first and sets the same; move it above that rule, or remove it"
    )]
    Shadowed { rule: String, by: String },
    #[error("`dtype`: {0}")]
    BadDtype(ReadError),
    #[error("{0}")]
    Inconsistent(&'static str),
}

impl Rule {
    pub(super) const SELECTORS: [&str; 4] = ["case", "file", "key", "line"];

    /// In the order of [`Self::SELECTORS`].
    pub fn selectors(&self) -> [Option<&str>; 4] {
        [&self.case, &self.file, &self.key, &self.line].map(Option::as_deref)
    }

    /// Whether it selects only a part of a file.
    pub fn names_key(&self) -> bool {
        self.key.is_some() || self.line.is_some()
    }

    /// Whether it holds a run to something, whatever the baseline.
    pub fn is_bound(&self) -> bool {
        self.min.or(self.max).is_some() || self.finite == Some(true)
    }

    /// What it sets, by name.
    pub(crate) fn settings(&self) -> toml::Table {
        let mut settings = toml::Table::try_from(self).unwrap_or_default();
        settings.retain(|name, _| !["name", "reason"].contains(&name) && !Self::SELECTORS.contains(&name));
        settings
    }

    /// Its selectors and those of its settings that decide which values a file has, if there are any.
    pub fn reading(&self) -> Option<String> {
        const JUDGING: [&str; 28] = [
            "sigma",
            "alpha",
            "range_rtol",
            "period",
            "norm",
            "outlier_share",
            "types",
            "order",
            "interpolate",
            "free_sign",
            "allow_extra",
            "finite",
            "rtol",
            "atol",
            "floor",
            "formula",
            "integers",
            "pixel_threshold",
            "pixel_share",
            "optional",
            "must_match",
            "better",
            "percent",
            "ratio",
            "zero_step",
            "judge_from",
            "min",
            "max",
        ];
        let mut settings = self.settings();
        settings.retain(|name, _| !JUDGING.contains(&name));
        let [file, key] = [&self.file, &self.key].map(|selector| selector.as_deref().unwrap_or_default());
        // The numbers of the lines that it selects are variables of their own.
        let line = self.line.as_deref().unwrap_or_default();
        (!settings.is_empty() || !line.is_empty()).then(|| format!("{file}\n{key}\n{settings}{line}"))
    }

    pub(super) fn check_settings(&self) -> Result<(), RuleError> {
        if self.reason.as_ref().is_some_and(|reason| reason.trim().is_empty()) {
            return Err(RuleError::Inconsistent("`reason` is empty; say why the rule is looser"));
        }
        for (setting, value, limit) in [
            ("rtol", self.rtol, f64::INFINITY),
            ("atol", self.atol, f64::INFINITY),
            ("floor", self.floor, f64::INFINITY),
            ("range_rtol", self.range_rtol, f64::INFINITY),
            ("last_digit", self.last_digit, f64::INFINITY),
            ("period", self.period, f64::INFINITY),
            ("outlier_share", self.outlier_share, 1.0),
            ("pixel_threshold", self.pixel_threshold, 255.0),
            ("pixel_share", self.pixel_share, 1.0),
            ("percent", self.percent, f64::INFINITY),
            ("ratio", self.ratio, f64::INFINITY),
            ("zero_step", self.zero_step, f64::INFINITY),
            ("judge_from", self.judge_from, f64::INFINITY),
            ("drop_below", self.drop_below, f64::INFINITY),
        ] {
            match value {
                Some(value) if !value.is_finite() || value < 0.0 => {
                    return Err(RuleError::BadTolerance { setting, value });
                }
                Some(value) if value >= limit => return Err(RuleError::TooLarge { setting, value, limit }),
                _ => {}
            }
        }
        let whole_file = [
            ("ignore_lines", self.ignore_lines.is_some()),
            ("ignore_text", self.ignore_text.is_some()),
            ("between", self.between.is_some()),
            ("widths", self.widths.is_some()),
            ("format", self.format.is_some()),
            ("dtype", self.dtype.is_some()),
            ("convert", self.convert.is_some()),
            ("delimiter", self.delimiter.is_some()),
            ("decimal", self.decimal.is_some()),
            ("header_line", self.header_line.is_some()),
            ("column_names", self.column_names.is_some()),
            ("header_rows", self.header_rows.is_some()),
            ("heading", self.heading.is_some()),
            ("name_column", self.name_column.is_some()),
            ("strip_prefix", self.strip_prefix.is_some()),
            ("aliases", self.aliases.is_some()),
            ("ignore_rows", self.ignore_rows.is_some()),
            ("drop_below", self.drop_below.is_some()),
        ];
        if let Some((setting, _)) = whole_file.iter().find(|(_, is_set)| *is_set && self.names_key()) {
            return Err(RuleError::NotPerKey(setting));
        }
        if let Some(bad) = self.delimiter.filter(|mark| !mark.is_ascii() || matches!(mark, '"' | '\r' | '\n'))
        {
            return Err(RuleError::BadDelimiter(bad));
        }
        if let Some(unknown) = self.format.as_ref().filter(|format| !formats::ids().any(|id| id == *format)) {
            return Err(RuleError::UnknownFormat(unknown.clone()));
        }
        self.dtype
            .iter()
            .flat_map(Strings::all)
            .try_for_each(|spelled| formats::check_dtype(spelled))
            .map_err(RuleError::BadDtype)?;
        self.check_consistency()?;
        let settings = Self { name: None, case: None, file: None, key: None, line: None, ..self.clone() };
        if settings == Self::default() { Err(RuleError::SetsNothing) } else { Ok(()) }
    }

    fn check_consistency(&self) -> Result<(), RuleError> {
        let bounds = || [self.min, self.max].into_iter().flatten();
        let selects = self.file.is_some() || self.names_key();
        let addresses =
            || self.metrics.iter().flatten().chain(self.scenarios.iter().map(|layout| &layout.at));
        let is_no_path = |address: &String| {
            let (file, _) = split_address(address);
            file.is_empty() || file.contains('*')
        };
        let sigma = self.sigma.as_deref().filter(|sigma| !sigma.is_empty());
        let faults = [
            (self.alpha.is_some_and(|alpha| !is_alpha(alpha)), BAD_ALPHA),
            (
                sigma.is_some_and(|sigma| sigma != INLINE) && !self.names_key(),
                "`sigma` names the errors of one variable, so its rule takes that variable's `key`",
            ),
            (
                sigma.is_some() && sigma == self.key.as_deref(),
                "`sigma` names the errors, and `key` their values",
            ),
            (
                sigma.is_some()
                    && (self.better.is_some()
                        || self.norm.is_some()
                        || self.period.or(self.outlier_share).is_some()),
                "`sigma` does not go with `better`, `norm`, `period` or `outlier_share`",
            ),
            (self.ratio.is_some_and(|ratio| ratio < 1.0), "`ratio` must be 1 or more; 1.2 allows 20% more"),
            (
                self.norm.is_some_and(|norm| norm != Norm::None)
                    && [self.floor, self.range_rtol, self.last_digit, self.outlier_share]
                        .iter()
                        .any(|set| *set > Some(0.0)),
                "`norm` takes only `rtol` and `atol`; `floor`, `range_rtol`, `last_digit` and `outlier_share` judge single values",
            ),
            (
                self.widths.as_ref().is_some_and(Vec::is_empty),
                "`widths` is empty; give the width of each field",
            ),
            (
                self.widths.is_some() && self.delimiter.is_some(),
                "a table has either `widths` or a `delimiter`",
            ),
            (bounds().any(|bound| bound.is_nan()), "`min` and `max` must be numbers"),
            (
                self.min.zip(self.max).is_some_and(|(min, max)| min > max),
                "`min` is above `max`, so nothing would pass",
            ),
            (bounds().count() > 0 && !selects, "`min` and `max` take a `key` or a `file` to bound"),
            (self.must_match.is_some() && self.key.is_none(), "`must_match` takes the `key` of a version"),
            (
                addresses().count() > 0 && selects,
                "`metrics` and `scenarios` name their own files; move them to a rule without `file` and `key`",
            ),
            (
                addresses().any(is_no_path),
                "`metrics` and `scenarios` take an output's whole path, such as \"metrics.json\" or \"metrics.json#aggregate\"",
            ),
        ];
        faults
            .into_iter()
            .find(|(holds, _)| *holds)
            .map_or(Ok(()), |(_, fault)| Err(RuleError::Inconsistent(fault)))
    }
}

impl Display for Rule {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        if let Some(name) = &self.name {
            return out.write_str(name);
        }
        let selectors: Vec<String> = Self::SELECTORS
            .into_iter()
            .zip(self.selectors())
            .filter_map(|(selector, pattern)| Some(format!("{selector} `{}`", pattern?)))
            .collect();
        if selectors.is_empty() {
            out.write_str("the rule for all files")
        } else {
            write!(out, "the rule for {}", selectors.join(" and "))
        }
    }
}
