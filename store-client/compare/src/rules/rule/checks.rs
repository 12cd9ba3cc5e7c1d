//! What a rule may not say.

use basemint_formats as formats;
use basemint_model::ReadError;

use super::{Rule, Strings};
use crate::rules::ensemble::{BAD_ALPHA, is_alpha};
use crate::rules::groups::INLINE;
use crate::rules::{Norm, split_address};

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
    pub(in crate::rules) fn check_settings(&self) -> Result<(), RuleError> {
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
