//! One rule, as it is written. The comments on its fields are the manual's, and what editors show.

mod checks;
mod schema;

use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};
use std::num::{NonZeroU64, NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ensemble::DEFAULT_ALPHA;
use super::{Better, DEFAULT_RTOL, Formula, Norm, Scenarios};
use basemint_formats as formats;
use basemint_model::Decimal;
pub use checks::RuleError;
use schema::{ScenariosKeys, Word};

/// A rule selects cases, files and keys, and sets how they are compared. For each setting, the first rule that
/// matches and sets it wins, so put narrow rules first.
///
/// An absent selector matches everything, and a list matches what any of its entries does. A selector also matches
/// all that lies below what it names. A rule that earlier ones shadow wholly is an error.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule<Selector = String> {
    /// What reports call this rule.
    pub name: Option<String>,
    /// Why the rule is looser than on the base branch. This spares its cases a new version.
    ///
    /// The results must still pass the base's rules. A reason covers one change, so loosening the rule again takes
    /// another.
    pub reason: Option<String>,
    /// A glob for case ids, in which `*` crosses slashes. It takes their variants along.
    pub case: Option<Selector>,
    /// A glob for outputs. As in `.gitignore`, it matches at any depth unless it holds a slash.
    ///
    /// It also matches the name with `.gz`, `.xz`, `.bz2` or `.zst` added. A member of an archive is named like a
    /// file in a folder, as in `run.zip/*.csv`.
    pub file: Option<Selector>,
    /// A glob for variables, columns and members, at any depth unless it starts with a slash.
    ///
    /// Examples are `ocean/temperature`, the attribute `temperature@units`, `runs.flux` in JSON, and `column 3`.
    /// Positions in lists and arrays are no part of a key.
    ///
    /// A rule for one part of a complex number has its parts judged apart. In a log, `elapsed` is only the first
    /// number after that word, and `elapsed.*` those that follow.
    pub key: Option<Selector>,
    /// A regular expression that selects the numbers on a log's matching lines.
    pub line: Option<Selector>,

    /// The relative difference that passes.
    ///
    /// `rtol = 0` with `atol = 0` is exact.
    #[schemars(range(min = 0), extend("default" = DEFAULT_RTOL))]
    pub rtol: Option<f64>,
    /// The absolute difference that passes.
    ///
    /// It is in the values' own units, and hides any change of a quantity that is smaller. `basemint audit` finds
    /// those. A difference of exactly `atol`, as the numbers are printed, passes.
    #[schemars(range(min = 0), extend("default" = 0))]
    pub atol: Option<f64>,
    /// A difference passes up to this share of the quantity's largest magnitude in the baseline.
    ///
    /// One large value then hides changes in all the small ones. It replaces the default allowances for noise near
    /// zero. Fill values, values outside `valid_range`, and magnitudes from 1e19 up never count as the largest.
    #[schemars(range(min = 0))]
    pub floor: Option<f64>,
    /// Whether `rtol` applies to the larger value, the baseline's, or the new one.
    ///
    /// `symmetric` is Python's `math.isclose`, `baseline` is NumPy's `isclose`, and `actual` is the CASA
    /// pipeline's.
    #[schemars(with = "Option<Word<Formula>>", extend("default" = Formula::default()))]
    pub formula: Option<Formula>,
    /// Whether two integers take the tolerance. Unset, they take only that of a rule with a `key`.
    ///
    /// Set `tolerant` where `%g` prints large floats as whole numbers.
    #[schemars(with = "Option<Word<Integers>>")]
    pub integers: Option<Integers>,
    /// A difference passes up to this share of the baseline's maximum less its minimum.
    #[schemars(range(min = 0))]
    pub range_rtol: Option<f64>,
    /// How many units of its last printed digit a number may move.
    ///
    /// Binary numbers, YAML, TOML, committed JSON and interpolated values have no such digit, which is an error.
    #[schemars(range(min = 0))]
    pub last_digit: Option<f64>,
    /// Values wrap around at this number, as angles do at 360.
    #[schemars(range(min = 0))]
    pub period: Option<f64>,
    /// Applies the tolerance to this norm of all the differences, in place of each value.
    ///
    /// `rtol` is then a share of the baseline's norm. NaNs must still be in the same places. It does not go with
    /// `floor`, `range_rtol`, `last_digit` or `outlier_share`.
    #[schemars(with = "Option<Word<Norm>>", extend("default" = Norm::None))]
    pub norm: Option<Norm>,
    /// The share of a quantity's values that may fail.
    ///
    /// None of them may be NaN or infinite.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    pub outlier_share: Option<f64>,
    /// With `any`, float32 may be compared with float64, and int32 with int64.
    ///
    /// An integer still differs from a float.
    #[schemars(with = "Option<Word<Likeness>>", extend("default" = Likeness::Same))]
    pub types: Option<Likeness>,
    /// The key that holds the values' standard errors, or `"inline"` for `1.004 +/- 0.003`. They replace the
    /// tolerance.
    ///
    /// `inline` also reads `+-`, `±`, `± 3%` and `1.0042(3)`. An error that has more than doubled fails. An empty
    /// string undoes a later rule's.
    ///
    /// The key may be a column, an array or a member beside the rule's `key`, or a path such as `errors/flux`. A file
    /// that lacks it, or has it in other units, exits 2. A value with no error, or with zero on both sides, takes the
    /// ordinary tolerance. An `rtol` or `atol` in a rule with a `key` also passes what lies within it, as nearly
    /// empty bins need.
    pub sigma: Option<String>,
    /// The chance that good code fails the test of `sigma`.
    ///
    /// It holds for a variable as a whole, by Šidák's correction. At 0.01, one value may move by 2.58 combined
    /// errors, and each of 100 values by 3.88.
    #[schemars(range(min = 1e-12, max = 0.5), extend("default" = DEFAULT_ALPHA))]
    pub alpha: Option<f64>,
    /// Leaves the key or file out, even if it is missing.
    ///
    /// An earlier rule with `false` keeps a part of it.
    pub ignore: Option<bool>,
    /// How many of 255 levels a channel may move before its pixel counts as changed.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 255, "default" = 0))]
    pub pixel_threshold: Option<f64>,
    /// The share of an image's pixels that may change.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1, "default" = 0))]
    pub pixel_share: Option<f64>,
    /// Rows or list items pair by these columns. `["*"]` means all that hold no number.
    ///
    /// Integers and words must be equal, and floats pair within their tolerance, but no further than 1% of their
    /// step. Two rows of a table with one key are an error. Two such items of a list pair in their order. In a rule
    /// with a `file`, this makes a text file a table.
    pub key_columns: Option<Vec<String>>,
    /// With `any`, rows, lines, list items or named dimensions may be reordered.
    ///
    /// Both sides are then held in memory. `key_columns` is faster, and names the row that changed.
    ///
    /// In a log, a table's rows stay below their heading. In a document, the list that `key` names may move, or else
    /// the outermost. In arrays with no named dimensions, the entries along the first axis move, together in a
    /// group's arrays of that length.
    #[schemars(with = "Option<Word<Likeness>>", extend("default" = Likeness::Same))]
    pub order: Option<Likeness>,
    /// The coordinate, such as `"t"`, along which both sides are interpolated to each other's points.
    ///
    /// It must rise or fall throughout, and span the same range on both sides. The interpolation is linear, and its
    /// error is part of the difference. An empty string undoes a later rule's.
    ///
    /// It may be a column, a key of a log, a list or a variable, or `column N` of an array with two axes. A point
    /// that is given twice is a jump, and one last step may overhang by 1% of the range. Tables are then held in
    /// memory, and their rule takes no `key`.
    pub interpolate: Option<String>,
    /// Which vectors may flip their sign as a whole.
    ///
    /// An array's last two axes are its rows and columns. An array with one axis is one vector. Lone numbers keep
    /// their sign, and so do ids, times and coordinates unless the rule names them. A complex vector may change its
    /// sign, but not its phase.
    #[schemars(with = "Option<Word<FreeSign>>", extend("default" = FreeSign::None))]
    pub free_sign: Option<FreeSign>,
    /// Only this many rows or steps count, from the start.
    ///
    /// It may be set together with `last`. Bounds still hold for every row.
    ///
    /// Arrays and lists are cut along the axis that is named as a time or a step, or with a `key` and no such axis,
    /// along the first. For a table, the rule takes no `key`.
    pub first: Option<NonZeroU64>,
    /// Only this many rows or steps count, from the end.
    ///
    /// It may be set together with `first`. Bounds still hold for every row.
    ///
    /// Arrays and lists are cut as by `first`.
    pub last: Option<NonZeroU64>,

    /// New variables, named columns and files pass.
    ///
    /// Lost ones still fail, and so do new rows, and new lines or columns of a log.
    pub allow_extra: Option<bool>,
    /// One side may lack the key.
    pub optional: Option<bool>,
    /// The key is a schema's version. If it differs, nothing is compared, and basemint exits 2.
    pub must_match: Option<bool>,

    /// Which direction is an improvement. Only a move the other way fails.
    ///
    /// One that turns NaN, null or infinite fails. `mint` records a better value as a change, and keeps the
    /// baseline while a value is only a little worse, so that small losses cannot add up.
    #[schemars(with = "Option<Word<Better>>", extend("default" = Better::Neither))]
    pub better: Option<Better>,
    /// With `better`, the percentage by which a value may get worse.
    #[schemars(range(min = 0))]
    pub percent: Option<f64>,
    /// With `better`, the factor by which a value may get worse.
    #[schemars(range(min = 1))]
    pub ratio: Option<f64>,
    /// With `better`, the least change that counts from a baseline of zero.
    #[schemars(range(min = 0))]
    pub zero_step: Option<f64>,
    /// With `better`, nothing fails against a baseline of smaller magnitude than this.
    #[schemars(range(min = 0))]
    pub judge_from: Option<f64>,
    /// The least that a new value may be, whatever the baseline.
    ///
    /// It takes a `key` or a `file`. A NaN or an empty cell fails, and so does a key that no output has, unless it
    /// is `optional`. `xfail` does not excuse a broken bound, and no verb records one.
    pub min: Option<f64>,
    /// The most that a new value may be, whatever the baseline.
    ///
    /// It takes a `key` or a `file`. A NaN or an empty cell fails, and so does a key that no output has, unless it
    /// is `optional`. `xfail` does not excuse a broken bound, and no verb records one.
    pub max: Option<f64>,
    /// Any NaN or infinity fails, even one that the baseline has.
    pub finite: Option<bool>,

    /// Regular expressions for whole lines that do not count.
    ///
    /// They apply to text, tables and JSON Lines, on either side.
    pub ignore_lines: Option<Vec<String>>,
    /// Regular expressions for parts of lines that do not count: their groups, or else the whole match.
    ///
    /// The rest of the line counts, and so does the line's being there. The lists of all matching rules add up.
    pub ignore_text: Option<Vec<String>>,
    /// Two regular expressions. Only the lines from a match of the first until a match of the second count.
    ///
    /// A file with no such block is an error, and a last block that has lost its end differs.
    pub between: Option<[String; 2]>,
    /// The width of each of a table's fields, in characters.
    pub widths: Option<Vec<NonZeroUsize>>,
    /// The reader, whatever the file's name and signature.
    ///
    /// `keyvalue` pairs `key=value` lines by key. A baseline's line may there end in `:::` and an `rtol`, which
    /// outranks the rules. `fortran-list` reads list-directed output, with repeat counts such as `3*1.5`.
    #[schemars(extend("enum" = Vec::from_iter(formats::ids()), "default" = "auto"))]
    pub format: Option<String>,
    /// What a plain binary file holds, as NumPy spells it: `"<f8"`. A list gives each Fortran record's type.
    ///
    /// The last type holds for all further records, whose keys are `record N`. The marks of Fortran's sequential
    /// records are recognised, with 4 or 8 bytes in either order.
    pub dtype: Option<Strings>,
    /// A command that prints the file, its last argument, in a format that basemint reads.
    ///
    /// It runs in the project's folder, with no credential. It gets the file as `$1` if it names that, and on its
    /// standard input too. If it fails or prints nothing, the file is unreadable. The store keeps the original. An
    /// empty string undoes a later rule's.
    ///
    /// Verbs that run no other command, such as `report` and `diff`, refuse to run it while a store's credential is
    /// set.
    pub convert: Option<String>,
    /// A table's delimiter. `" "` stands for any run of blanks.
    pub delimiter: Option<char>,
    /// A table's decimal mark.
    #[schemars(with = "Option<Word<Decimal>>")]
    pub decimal: Option<Decimal>,
    /// The line of a table's header, from 1, or 0 for none.
    ///
    /// It is found by itself unless a title has as many cells as the header, and no blank line below it.
    pub header_line: Option<u64>,
    /// Names for a table's columns.
    ///
    /// They are for a table without a header. With `header_line`, they replace the header's names.
    pub column_names: Option<Vec<String>>,
    /// How many rows, ending with the header, make up the columns' names.
    pub header_rows: Option<NonZeroUsize>,
    /// A regular expression for the lines by which reports name a place in a log.
    ///
    /// Its named groups are shown.
    pub heading: Option<String>,
    /// The first of these columns that a table has names each row's quantity. Keys become `NAME.COLUMN`.
    pub name_column: Option<Vec<String>>,
    /// A regular expression for the start of a row's name that does not count.
    pub strip_prefix: Option<String>,
    /// Renames variables, dimensions, columns and rows on both sides.
    ///
    /// A file that has both names keeps each. The tables of all matching rules add up. Where several rows get one
    /// name, each is compared with the other side's.
    #[schemars(extend("examples" = [{"old": "new"}]))]
    pub aliases: Option<BTreeMap<String, String>>,
    /// Rows with these names do not count.
    ///
    /// The lists of all matching rules add up.
    pub ignore_rows: Option<Vec<String>>,
    /// Rows whose numbers are all of smaller magnitude than this do not count.
    ///
    /// They do count if the other side's are not so small.
    #[schemars(range(min = 0))]
    pub drop_below: Option<f64>,

    /// The objects that hold a run's metrics, as `"FILE"` or `"FILE#PATH"`. Only metrics with `better` can fail.
    ///
    /// A later object wins. The files are judged together, and nothing else in them counts. The rule takes no `file`
    /// or `key`. A file of metrics that vanishes fails, unless a rule sets `optional` for it.
    pub metrics: Option<Vec<String>>,
    /// Where a run's scenarios are. One that no longer succeeds, or is gone, fails.
    #[schemars(with = "Option<ScenariosKeys>")]
    pub scenarios: Option<Scenarios>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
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
