//! A series in a few lines of a terminal: its values, and below them the difference.

use basemint_compare::evidence::{Point, Series};

use crate::terminal::numbers::{apart, brief};

const COLUMNS: usize = 60;
const LABEL: usize = 13;

/// Each panel has a scale of its own, since a change of 0.01% hides behind the values.
pub fn lines(series: &Series) -> Vec<String> {
    let along = |point: &Point| point.x;
    let Some([from, to]) = extent(series.points.iter().map(along)) else { return Vec::new() };
    let placed = |value: fn(&Point) -> f64| {
        Vec::from_iter(
            series.points.iter().map(|point| (position(point.x, [from, to], COLUMNS), value(point))),
        )
    };
    let (baseline, new) = (placed(|point| point.pair.baseline), placed(|point| point.pair.new));
    let difference = placed(|point| point.pair.new - point.pair.baseline);
    let units =
        |units: &Option<String>| units.as_ref().map(|units| format!(" [{units}]")).unwrap_or_default();

    let sizes = extent(baseline.iter().chain(&new).map(|(_, value)| *value));
    let is_logarithmic = sizes.is_some_and(|[low, high]| low > 0.0 && high > 1e3 * low);
    let scaled = |points: Vec<(usize, f64)>| {
        Vec::from_iter(
            points
                .into_iter()
                .map(|(column, value)| (column, if is_logarithmic { value.log10() } else { value })),
        )
    };
    let (baseline, new) = (scaled(baseline), scaled(new));
    let scale = if is_logarithmic { ", log10".into() } else { units(&series.units) };

    let mut lines = panel(&[('.', &baseline), ('o', &new)], 6, false, &format!(". baseline  o new{scale}"));
    lines.extend(panel(&[('*', &difference)], 3, true, "* difference"));
    let [from, to] = apart([from, to], 3);
    let (name, room) =
        (format!("{}{}", series.axis.name, units(&series.axis.units)), COLUMNS - from.len() - to.len());
    lines.push(format!("{:LABEL$}  {from}{name:^room$}{to}", ""));
    lines
}

fn extent(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    values
        .filter(|value| value.is_finite())
        .map(|value| [value; 2])
        .reduce(|all, one| [all[0].min(one[0]), all[1].max(one[1])])
}

/// Which of so many `cells` holds `value`.
fn position(value: f64, [low, high]: [f64; 2], cells: usize) -> usize {
    // In halves, so that the widest range does not overflow.
    let share = (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0);
    ((share * (cells - 1) as f64).round() as usize).min(cells - 1)
}

/// A later curve covers an earlier one. A value that is no number is a `!` at the top.
fn panel(curves: &[(char, &[(usize, f64)])], rows: usize, has_zero: bool, legend: &str) -> Vec<String> {
    let values = curves.iter().flat_map(|(_, points)| *points).map(|(_, value)| *value);
    let range = extent(values.chain(has_zero.then_some(0.0))).unwrap_or_default();
    let mut grid = vec![[' '; COLUMNS]; rows];
    for (mark, points) in curves {
        for &(column, value) in *points {
            let (row, mark) =
                if value.is_finite() { (position(value, range, rows), *mark) } else { (rows - 1, '!') };
            grid[row][column] = mark;
        }
    }
    let ends = if has_zero { range.map(|end| brief(end, 2)) } else { apart(range, 3) };
    let line = |(row, cells): (usize, [char; COLUMNS])| {
        let (label, legend) = match row {
            0 => (&*ends[0], ""),
            _ if row == rows - 1 => (&*ends[1], legend),
            _ => ("", ""),
        };
        format!("{label:>LABEL$} |{} {legend}", String::from_iter(cells)).trim_end().to_owned()
    };
    grid.into_iter().enumerate().rev().map(line).collect()
}
