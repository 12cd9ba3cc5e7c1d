//! Lays out the curves of a series, for SVG.

use askama::Template;
use basemint_compare::evidence::{Axis, Distribution, Pair, Point, Series, Verdict};
use bincode::{Decode, Encode};

use super::scale::Scale;
use super::text;
use crate::terminal::numbers::{apart, brief};

const HEIGHT: f64 = 220.0;
const TOP: f64 = 10.0;
const BOTTOM: f64 = HEIGHT - 38.0;
/// About the width of a digit of a label.
const DIGIT: f64 = 6.6;
/// Up to this many points each get a dot.
const DOTTED: usize = 60;

#[derive(Clone, Template, Encode, Decode)]
#[template(path = "report/chart.svg", escape = "html")]
pub struct Chart {
    width: f64,
    left: f64,
    right: f64,
    scales: [Scale; 2],
    /// Of x and of y. A tick is its place on the chart and its text.
    ticks: [Vec<(f64, String)>; 2],
    labels: [String; 2],
    /// Each one's class and outline, from the back to the front.
    paths: Vec<(String, String)>,
    dots: Vec<Dot>,
}

#[derive(Clone, Encode, Decode)]
struct Dot {
    class: String,
    x: f64,
    y: f64,
    title: String,
}

pub fn axis_label(axis: &Axis) -> String {
    with_units(&axis.name, axis.units.as_deref())
}

pub fn with_units(name: &str, units: Option<&str>) -> String {
    units
        .filter(|units| !units.is_empty())
        .map_or_else(|| name.to_owned(), |units| format!("{name} ({units})"))
}

/// The end of a name that is too long for the side of a chart.
fn shortened(name: &str) -> String {
    const LONGEST: usize = 18;
    let start = name.char_indices().rev().nth(LONGEST - 1).map_or(0, |(start, _)| start);
    format!("{}{}", if start > 0 { "…" } else { "" }, &name[start..])
}

/// NaN where the pair has no distance.
fn gap(pair: &Pair) -> f64 {
    if pair.baseline.is_finite() && pair.new.is_finite() { pair.difference() } else { f64::NAN }
}

impl Chart {
    /// Both curves, over the band in which the new one would pass.
    pub fn overlay(series: &Series, name: &str, width: f64) -> Self {
        let values = series.points.iter().flat_map(|point| [point.pair.baseline, point.pair.new]);
        let mut chart = Self::new(series, name, width, Scale::fitting(values));
        chart.band(series, |pair| pair.baseline);
        chart.curve("baseline", series, |pair| pair.baseline);
        chart.curve("new", series, |pair| pair.new);
        chart
    }

    /// New minus baseline, over the same band.
    pub fn difference(series: &Series, width: f64) -> Self {
        let gaps = || series.points.iter().map(|point| gap(&point.pair)).chain([0.0]);
        let beyond = || series.points.iter().filter(|point| point.pair.verdict == Verdict::Beyond);
        // Noise that passes earns no decades.
        let kind = Scale::fitting(beyond().map(|point| gap(&point.pair)).chain([0.0]));
        // A band far wider than any difference would flatten them all.
        let widest = series.points.iter().map(|point| point.pair.allowed).fold(0.0, f64::max);
        let Scale { low, high, .. } = Scale::around(gaps());
        let reach = if kind.is_logarithmic() { 0.0 } else { widest.min(2.0 * (high - low)) };
        let mut chart = Self::new(series, "difference", width, kind.holding([low, high, -reach, reach]));
        chart.band(series, |pair| pair.baseline * 0.0);
        chart.curve("gap", series, gap);
        let marks =
            beyond().map(|point| format!("M{} {}h0", chart.x_at(point.x), chart.y_at(gap(&point.pair))));
        let class = if series.points.len() > DOTTED { "beyond" } else { "beyond sparse" };
        chart.paths.push((class.into(), marks.collect()));
        let worst = beyond().max_by(|one, other| gap(&one.pair).abs().total_cmp(&gap(&other.pair).abs()));
        chart.dots.extend(worst.map(|point| chart.dot("worst", point, gap)));
        chart
    }

    /// A histogram of the members, with a line for each new run and a ring at their mean.
    pub fn distribution(Distribution { name, members, runs, band }: &Distribution, width: f64) -> Self {
        let (own, bins) =
            (Scale::around(members.iter().copied()), (members.len() as f64).sqrt().ceil().min(30.0));
        let x = Scale::around(members.iter().chain(runs).chain(band.iter().flatten()).copied()).padded();
        // Where the runs lie far off, the members would be too narrow to see.
        let step = ((own.high - own.low) / bins).max((x.high - x.low) / 120.0);
        let mut counts = vec![0.0; bins as usize];
        members.iter().for_each(|value| counts[((value - own.low) / step).min(bins - 1.0) as usize] += 1.0);
        let y = Scale::linear(0.0, 1.1 * counts.iter().copied().fold(1.0, f64::max));
        let mut chart = Self::framed(width, [x, y], [0.0, 1.0], [name.clone(), "members".into()]);
        let bar = |[from, to]: [f64; 2], top| {
            format!("M{} {BOTTOM}V{top}H{}V{BOTTOM}Z", chart.x_at(from), chart.x_at(to))
        };
        let bars = (0..).zip(&counts).filter(|(_, count)| **count > 0.0).map(|(nth, count)| {
            bar([nth, nth + 1].map(|edge| own.low + f64::from(edge) * step), chart.y_at(*count))
        });
        let lines =
            runs.iter().map(|run| format!("M{} {BOTTOM}v-{}", chart.x_at(*run), 0.6 * (BOTTOM - TOP)));
        let paths = [
            ("band", band.iter().map(|band| bar(*band, TOP)).collect()),
            ("members", bars.collect()),
            ("new", lines.collect()),
        ];
        let mean = runs.iter().map(|run| run / runs.len() as f64).sum();
        let dot = |class: &str, what: &str, value: f64| Dot {
            class: class.into(),
            x: chart.x_at(value),
            y: tenths(TOP + 0.4 * (BOTTOM - TOP)),
            title: format!("{what}: {}", brief(value, 12)),
        };
        let dots = runs.iter().take(DOTTED).map(|run| dot("new", "a new run", *run));
        chart.dots = dots.chain([dot("worst", "the mean of the new runs", mean)]).collect();
        chart.paths.extend(paths.map(|(class, outline)| (class.into(), outline)));
        chart
    }

    /// `least_steps` are those between ticks.
    fn framed(width: f64, [x, y]: [Scale; 2], least_steps: [f64; 2], mut labels: [String; 2]) -> Self {
        let y_ticks = y.ticks(4.0, least_steps[1]);
        let left =
            28.0 + DIGIT * y_ticks.iter().map(|(_, label)| label.len()).max().unwrap_or(0).max(3) as f64;
        let x_ticks = x.ticks((width - left) / 85.0, least_steps[0]);
        let right = width - 8.0 - DIGIT / 2.0 * x_ticks.last().map_or(0, |(_, label)| label.len()) as f64;
        for (label, _) in labels.iter_mut().zip([x, y]).filter(|(_, scale)| scale.is_logarithmic()) {
            *label += ", log scale";
        }
        let (ticks, paths, dots) = Default::default();
        let chart = Self { width, left, right, scales: [x, y], ticks, labels, paths, dots };
        let ticks = [
            x_ticks.into_iter().map(|(value, label)| (chart.x_at(value), label)).collect(),
            y_ticks.into_iter().map(|(value, label)| (chart.y_at(value), label)).collect(),
        ];
        Self { ticks, ..chart }
    }

    fn new(series: &Series, name: &str, width: f64, y: Scale) -> Self {
        let places = series.points.iter().map(|point| point.x);
        let (x, step) = if series.axis.is_coordinate {
            (Scale::fitting(places), 0.0)
        } else {
            (Scale::around(places), 1.0)
        };
        let labels = [axis_label(&series.axis), with_units(&shortened(name), series.units.as_deref())];
        let mut chart = Self::framed(width, [x, y.padded()], [step, 0.0], labels);
        let mismatches = series.points.iter().filter(|point| point.pair.verdict == Verdict::Mismatch);
        let lines = mismatches.map(|point| format!("M{} {TOP}V{BOTTOM}", chart.x_at(point.x))).collect();
        chart.paths.push(("mismatch".into(), lines));
        chart
    }

    fn x_at(&self, x: f64) -> f64 {
        tenths(self.left + self.scales[0].share(x) * (self.right - self.left))
    }

    fn y_at(&self, y: f64) -> f64 {
        tenths(BOTTOM - self.scales[1].share(y) * (BOTTOM - TOP))
    }

    fn outline<'a>(&self, points: impl Iterator<Item = &'a Point>, y: impl Fn(&Pair) -> f64) -> String {
        points.map(|point| format!("{} {} ", self.x_at(point.x), self.y_at(y(&point.pair)))).collect()
    }

    fn band(&mut self, series: &Series, middle: fn(&Pair) -> f64) {
        let shape = |stretch: &[Point]| {
            let upper = self.outline(stretch.iter(), |pair| middle(pair) + pair.allowed);
            format!("M{upper}{}Z", self.outline(stretch.iter().rev(), |pair| middle(pair) - pair.allowed))
        };
        self.paths.push(("band".into(), stretches(series, middle).map(shape).collect()));
    }

    fn curve(&mut self, class: &'static str, series: &Series, y: fn(&Pair) -> f64) {
        // The last step of no length shows a lone point.
        let path = stretches(series, y).map(|stretch| format!("M{}h0", self.outline(stretch.iter(), y)));
        self.paths.push((class.into(), path.collect()));
        if series.points.len() <= DOTTED {
            let dots = Vec::from_iter(stretches(series, y).flatten().map(|point| self.dot(class, point, y)));
            self.dots.extend(dots);
        }
    }

    fn dot(&self, class: &'static str, point: &Point, y: fn(&Pair) -> f64) -> Dot {
        let [baseline, new] = apart([point.pair.baseline, point.pair.new], 7);
        let title = format!("at {}: {baseline} → {new}", brief(point.x, 12));
        Dot { class: class.into(), x: self.x_at(point.x), y: self.y_at(y(&point.pair)), title }
    }
}

/// The runs of points at which `y` is a number.
fn stretches(series: &Series, y: fn(&Pair) -> f64) -> impl Iterator<Item = &[Point]> {
    series.points.split(move |point| !y(&point.pair).is_finite()).filter(|stretch| !stretch.is_empty())
}

fn tenths(place: f64) -> f64 {
    (place * 10.0).round() / 10.0
}
