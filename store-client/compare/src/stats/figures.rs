//! What a summary says of a file and of each of its variables, and the JSON that it is stored as.

use std::collections::BTreeMap;

use super::Sheet;
use basemint_model::json::{Object, Value};
use basemint_model::{InText, Key, SENTINEL};

/// Follows the path in the name of a variable, where other numbers of its text may have that path too.
pub(super) const APART: &str = " \u{223c} ";

/// Why a file's entry says less than usual.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unseen {
    Unreadable,
    Opaque,
    TooMany,
}

impl Unseen {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Unreadable => "it could not be read",
            Self::Opaque => "it has no numbers that a summary can hold",
            Self::TooMany => "it has more variables than a summary lists",
        }
    }
}

#[derive(Default)]
pub(crate) struct Entry {
    pub is_empty: bool,
    /// Its members have entries of their own.
    pub is_archive: bool,
    pub unseen: Option<Unseen>,
    /// By the path of their key, and what sets it [apart](APART).
    pub variables: BTreeMap<String, Figures>,
    /// Of the variables that sort after those.
    pub omitted_values: u64,
    /// Of a text file's words.
    pub text_checksum: Option<String>,
    /// For a file of metrics, in place of all the above.
    pub sheet: Option<Sheet>,
}

#[derive(Clone, Default)]
pub(crate) struct Figures {
    pub shape: Option<Vec<u64>>,
    pub element: Option<String>,
    pub units: Option<String>,
    /// The tolerance that the file itself gives it.
    pub rtol: Option<f64>,
    /// Where a rule needs more than the summary's own.
    pub figures: Option<u32>,
    pub in_text: Option<InText>,
    /// The unit of its largest number's last digit, where a rule counts in such units.
    pub last_digit: Option<f64>,

    /// Written even as 0, where there are several numbers.
    pub nan_count: Option<u64>,
    pub negative_infinity_count: u64,
    pub infinity_count: u64,
    pub fill_count: u64,
    /// Strings, booleans and nulls.
    pub text_count: u64,
    /// The only value, if it is one of those.
    pub text: Option<Value>,
    pub text_checksum: Option<String>,

    /// The only finite number.
    pub value: Option<Value>,
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub mean: Option<f64>,
    pub norm: Option<f64>,
    /// The largest magnitude that is no sentinel, where there is one.
    pub floor_scale: Option<f64>,
    /// The largest of the complex numbers whose parts it holds.
    pub modulus: Option<f64>,
    pub of_member: Option<OfMember>,
    /// For a run of an ensemble: the means of its [lanes](super::lanes), and how deeply its lists are nested.
    pub lanes: Vec<f64>,
    pub depth: Option<u64>,

    /// How many lists of a document share its key. It is not stored.
    pub lists: u64,
    /// The least of their largest magnitudes, zero aside, and the number of that list. Nor is this.
    pub faintest: Option<(f64, u64)>,
    /// How many values it stands for. Nor this.
    pub count: u64,
    /// Empty cells, and numbers printed as stars. Nor this.
    pub gaps: u64,
    /// Among a table's complex cells, which count as strings. Nor this.
    pub non_finite_complex: u64,
}

/// What only an ensemble keeps of a variable, since nothing else would see its values one by one.
#[derive(Clone, Copy)]
pub(crate) struct OfMember {
    /// Near the geometric mean of its magnitudes, zero aside.
    pub magnitude: f64,
    /// How many values are negative, and how many zero.
    pub not_positive: [u64; 2],
    /// The real and the imaginary mean of a table's complex cells.
    pub parts: [f64; 2],
}

impl OfMember {
    fn into_json(self) -> Value {
        let Self { magnitude, not_positive: [negatives, zeros], parts: [real, imaginary] } = self;
        object([
            ("magnitude", Some(magnitude.into())),
            ("negative_count", Some(negatives.into())),
            ("zero_count", Some(zeros.into())),
            ("real", (real != 0.0).then(|| real.into())),
            ("imaginary", (imaginary != 0.0).then(|| imaginary.into())),
        ])
    }

    fn from_json(json: &Value) -> Self {
        let float = |name| json.get(name).and_then(Value::as_f64).unwrap_or(0.0);
        let not_positive = ["negative_count", "zero_count"].map(|name| float(name) as u64);
        Self { magnitude: float("magnitude"), not_positive, parts: ["real", "imaginary"].map(float) }
    }
}

impl Figures {
    pub fn has_type(&self, name: &str) -> bool {
        self.element.as_deref() == Some(name)
    }

    /// The least and the greatest of its finite numbers.
    pub fn extremes(&self) -> [Option<&Value>; 2] {
        [&self.min, &self.max].map(|extreme| extreme.as_ref().or(self.value.as_ref()))
    }

    pub fn range(&self) -> Option<[f64; 2]> {
        let [min, max] = self.extremes();
        Some([min?.as_f64()?, max?.as_f64()?])
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.extremes()[0], Some(Value::Int(_)))
    }

    pub fn largest(&self) -> Option<f64> {
        self.range().map(|[min, max]| min.abs().max(max.abs()))
    }

    /// The largest magnitude, but for undeclared fill values.
    pub fn scale(&self) -> Option<f64> {
        let largest = self.largest()?;
        Some(self.floor_scale.filter(|scale| *scale > 0.0 && largest >= SENTINEL).unwrap_or(largest))
    }

    pub fn of_metric(value: &Value) -> Self {
        match value.as_f64() {
            Some(number) if number.is_nan() => Self { nan_count: Some(1), ..Self::default() },
            Some(_) => Self { value: Some(value.clone()), ..Self::default() },
            None => Self { text_count: 1, ..Self::default() },
        }
    }

    fn into_json(self) -> Value {
        let count = |count: u64| (count > 0).then(|| count.into());
        let lane = |mean: f64| if mean.is_finite() { mean.into() } else { Value::Null };
        let InText { position, has_heading, lines } = self.in_text.unwrap_or_default();
        object([
            ("position", (!position.is_empty()).then(|| position.into())),
            ("has_heading", has_heading.then_some(true.into())),
            ("lines", (!lines.is_empty()).then(|| Vec::from_iter(lines.into_iter().map(Value::from)).into())),
            ("last_digit", self.last_digit.map(Value::from)),
            ("shape", self.shape.map(|sides| Vec::from_iter(sides.into_iter().map(Value::from)).into())),
            ("type", self.element.map(Value::from)),
            ("units", self.units.map(Value::from)),
            ("rtol", self.rtol.map(Value::from)),
            ("figures", self.figures.map(Value::from)),
            ("nan_count", self.nan_count.map(Value::from)),
            ("negative_infinity_count", count(self.negative_infinity_count)),
            ("infinity_count", count(self.infinity_count)),
            ("fill_count", count(self.fill_count)),
            ("text_count", count(self.text_count)),
            ("text", self.text),
            ("text_checksum", self.text_checksum.map(Value::from)),
            ("value", self.value),
            ("min", self.min),
            ("max", self.max),
            ("mean", self.mean.map(Value::from)),
            ("norm", self.norm.map(Value::from)),
            ("floor_scale", self.floor_scale.map(Value::from)),
            ("modulus", self.modulus.map(Value::from)),
            ("of_member", self.of_member.map(OfMember::into_json)),
            (
                "lanes",
                (!self.lanes.is_empty()).then(|| Vec::from_iter(self.lanes.into_iter().map(lane)).into()),
            ),
            ("depth", self.depth.map(Value::from)),
        ])
    }

    fn from_json(json: &Value) -> Self {
        let whole = |name| json.get(name).and_then(Value::as_u64);
        let float = |name| json.get(name).and_then(Value::as_f64);
        let text = |name| json.get(name).and_then(Value::as_str).map(str::to_owned);
        let lanes = json.get("lanes").and_then(Value::as_array).unwrap_or_default();
        let lines = json.get("lines").and_then(Value::as_array).unwrap_or_default();
        let lines = lines.iter().filter_map(Value::as_str).map(str::to_owned).collect();
        Self {
            in_text: text("position").map(|position| InText {
                position,
                has_heading: json.get("has_heading").is_some(),
                lines,
            }),
            last_digit: float("last_digit"),
            shape: json.get("shape").and_then(|sides| sides.as_array()?.iter().map(Value::as_u64).collect()),
            element: text("type"),
            units: text("units"),
            rtol: float("rtol"),
            figures: whole("figures").map(|figures| figures.clamp(1, 17) as u32),
            nan_count: whole("nan_count"),
            negative_infinity_count: whole("negative_infinity_count").unwrap_or(0),
            infinity_count: whole("infinity_count").unwrap_or(0),
            fill_count: whole("fill_count").unwrap_or(0),
            text_count: whole("text_count").unwrap_or(0),
            text: json.get("text").cloned(),
            text_checksum: text("text_checksum"),
            value: json.get("value").cloned(),
            min: json.get("min").cloned(),
            max: json.get("max").cloned(),
            mean: float("mean"),
            norm: float("norm"),
            floor_scale: float("floor_scale"),
            modulus: float("modulus"),
            of_member: json.get("of_member").map(OfMember::from_json),
            lanes: lanes.iter().map(|mean| mean.as_f64().unwrap_or(f64::NAN)).collect(),
            depth: whole("depth"),
            ..Self::default()
        }
    }
}

impl Entry {
    pub fn key(&self, path: &str) -> Key {
        if let Some(in_text) = self.variables.get(path).and_then(|figures| figures.in_text.clone()) {
            return Key::from_path(path.split(APART).next().unwrap_or(path)).with_text(in_text);
        }
        let key = Key::from_path(path);
        let is_later_number = self.text_checksum.is_some() && key.name().starts_with("column");
        if is_later_number { key.following_label() } else { key }
    }

    /// Its variables, or its metrics.
    pub fn quantities(&self) -> Vec<(Key, Figures)> {
        let metrics = BTreeMap::from_iter(self.sheet.iter().flat_map(|sheet| &sheet.metrics).cloned());
        let metrics =
            metrics.iter().map(|(name, value)| (Key::default().member(name), Figures::of_metric(value)));
        self.variables
            .iter()
            .map(|(path, figures)| (self.key(path), figures.clone()))
            .chain(metrics)
            .collect()
    }

    /// Keeps the variables that sort first, and counts the values of the others.
    pub fn truncate(&mut self, most: usize) {
        while self.variables.len() > most {
            self.omitted_values += self.variables.pop_last().map_or(0, |(_, last)| last.count.max(1));
            self.unseen.get_or_insert(Unseen::TooMany);
        }
    }

    pub fn into_json(self) -> Value {
        if let Some(sheet) = self.sheet {
            return sheet.into_json();
        }
        let variables =
            Object::from_iter(self.variables.into_iter().map(|(path, one)| (path, one.into_json())));
        object([
            ("archive", self.is_archive.then_some(true.into())),
            ("empty", self.is_empty.then_some(true.into())),
            ("unseen", self.unseen.map(|unseen| unseen.reason().into())),
            ("omitted_values", (self.omitted_values > 0).then(|| self.omitted_values.into())),
            ("text_checksum", self.text_checksum.map(Value::from)),
            ("variables", (!variables.is_empty()).then(|| variables.into())),
        ])
    }

    pub fn from_json(json: &Value) -> Self {
        let text = |name| json.get(name).and_then(Value::as_str);
        let variables = json.get("variables").and_then(Value::as_object).into_iter().flatten();
        let mut reasons = [Unseen::Unreadable, Unseen::Opaque, Unseen::TooMany].into_iter();
        Self {
            is_archive: json.get("archive").is_some(),
            is_empty: json.get("empty").is_some(),
            unseen: reasons.find(|unseen| Some(unseen.reason()) == text("unseen")),
            variables: variables.map(|(path, one)| (path.clone(), Figures::from_json(one))).collect(),
            omitted_values: json.get("omitted_values").and_then(Value::as_u64).unwrap_or(0),
            text_checksum: text("text_checksum").map(str::to_owned),
            sheet: Sheet::from_json(json),
        }
    }
}

fn object<const N: usize>(members: [(&str, Option<Value>); N]) -> Value {
    Value::Object(members.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect())
}
