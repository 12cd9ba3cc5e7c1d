//! How one version of each group of settings lets more pass than another, a sentence for each way.
//!
//! Every group is destructured in full, so that a new setting does not compile until it has a line here.

use std::num::NonZeroU64;

use super::ensemble::DEFAULT_ALPHA;
use super::groups::{AlignRules, BoundRules, JudgeRules, SelectRules, Setting};
use super::{DEFAULT_RTOL, Formula, FreeSign, Integers, KeyRules, Likeness, Norm};
use basemint_model::Naming;
use basemint_model::ReadRules;
use basemint_model::json::float_text;

fn rose(name: &str, base: &Setting<f64>, head: &Setting<f64>, unset: f64) -> Option<String> {
    let [from, to] = [base, head].map(|setting| setting.get().unwrap_or(unset));
    (to > from).then(|| format!("{name} rose from {} to {}", float_text(from), float_text(to)))
}

/// For a setting whose values have no order.
fn changed<T: PartialEq>(name: &str, base: T, head: T) -> Option<String> {
    (base != head).then(|| format!("`{name}` changed"))
}

/// For a setting that is strictest when it is `off`, and whose other values have no order.
fn set<T: PartialEq>(name: &str, base: &Setting<T>, head: &Setting<T>, off: T) -> Option<String> {
    changed(name, base.as_ref(), head.as_ref()).filter(|_| head.as_ref().is_some_and(|value| *value != off))
}

fn all<const N: usize>(changes: [Option<String>; N]) -> Vec<String> {
    changes.into_iter().flatten().collect()
}

impl KeyRules {
    /// Bounds hold even where a key is ignored, and so are asked apart.
    pub(super) fn looser_than(&self, base: &Self) -> Vec<String> {
        let Self { select, align, judge, bounds: _, floats: _, integers: _, goal: _ } = self;
        [judge.looser_than(&base.judge), align.looser_than(&base.align), select.looser_than(&base.select)]
            .concat()
    }
}

impl SelectRules {
    fn looser_than(&self, base: &Self) -> Vec<String> {
        let Self {
            ignore,
            ignore_by_name,
            ignore_provenance,
            optional,
            must_match,
            allow_extra,
            first,
            last,
        } = self;
        let [from, to] = [[&base.first, &base.last], [first, last]]
            .map(|ends| ends.map(|end| end.get().map_or(0, NonZeroU64::get)));
        let keeps_fewer = to != [0; 2] && (from == [0; 2] || to[0] < from[0] || to[1] < from[1]);
        let is_on = |setting: &Setting<bool>| setting.get() == Some(true);
        let turned_on = |head, base| is_on(head) && !is_on(base);
        let is_set = turned_on(ignore, &base.ignore) || turned_on(ignore_by_name, &base.ignore_by_name);
        let drops_provenance =
            base.ignore_provenance.get() == Some(false) && ignore_provenance.get() != Some(false);
        all([
            is_set.then(|| "`ignore` was set".into()),
            (drops_provenance && !is_set).then(|| "`ignore = false` was removed".into()),
            turned_on(optional, &base.optional).then(|| "`optional` changed".into()),
            set("allow_extra", &base.allow_extra, allow_extra, false),
            keeps_fewer.then(|| "`first` or `last` leaves more rows out".into()),
            turned_on(&base.must_match, must_match).then(|| "`must_match` changed".into()),
        ])
    }
}

impl AlignRules {
    fn looser_than(&self, base: &Self) -> Vec<String> {
        let Self { key_columns, name_column, drop_below, order, interpolate, free_sign } = self;
        let is_keyed = key_columns.as_ref().is_some_and(|names| !names.is_empty());
        all([
            changed("key_columns", base.key_columns.as_ref(), key_columns.as_ref()).filter(|_| is_keyed),
            changed("name_column", base.name_column.as_ref(), name_column.as_ref()),
            rose("drop_below", &base.drop_below, drop_below, 0.0),
            set("order", &base.order, order, Likeness::Same),
            set("interpolate", &base.interpolate, interpolate, String::new()),
            set("free_sign", &base.free_sign, free_sign, FreeSign::None),
        ])
    }
}

impl JudgeRules {
    fn looser_than(&self, base: &Self) -> Vec<String> {
        let Self {
            rtol,
            atol,
            floor,
            formula,
            integers,
            range_rtol,
            last_digit,
            period,
            norm,
            outlier_share,
            types,
            sigma,
            alpha,
            pixel_threshold,
            pixel_share,
            better,
            percent,
            ratio,
            zero_step,
            judge_from,
        } = self;
        // A tolerance that names a key reaches its integers, even where it is no wider for floats.
        let reaches_integers = |name: &str, base: &Setting<f64>, head: &Setting<f64>, matters_above: f64| {
            let to = head.by_key().filter(|to| *to > matters_above && base.get() >= Some(*to))?;
            (base.by_key().is_none() && integers.get().is_none())
                .then(|| format!("{name} {} now reaches integers", float_text(to)))
        };
        let formulas = [&base.formula, formula].map(|formula| formula.get().unwrap_or_default());
        let opens_integers = matches!(
            (base.integers.get(), integers.get()),
            (Some(Integers::Exact), None) | (Some(Integers::Exact) | None, Some(Integers::Tolerant))
        );
        // No default allowance is more than this share of the largest magnitude.
        let regains_allowances =
            floor.get().is_none() && base.floor.get().is_some_and(|from| from < DEFAULT_RTOL);
        // Without its norm, each value may move by all of `atol`, or by `rtol` of a larger new value.
        let norms = [&base.norm, norm].map(|norm| norm.get().unwrap_or(Norm::None));
        let norm_reaches_integers = norm.by_key().is_some_and(|norm| norm != Norm::None)
            && base.norm.by_key().is_none()
            && integers.get().is_none();
        let sigmas = [&base.sigma, sigma].map(|sigma| sigma.as_ref().filter(|name| !name.is_empty()));
        let [from, to] = [&base.alpha, alpha].map(|alpha| alpha.get().unwrap_or(DEFAULT_ALPHA));
        let outranks_sigma = |name: &str, base: &Setting<f64>, head: &Setting<f64>, matters_above: f64| {
            (sigmas[1].is_some() && head.by_key() > base.by_key().or(Some(matters_above)))
                .then(|| format!("a wider {name} outranks `sigma`"))
        };
        all([
            changed("sigma", sigmas[0], sigmas[1]),
            (sigmas[1].is_some() && to < from)
                .then(|| format!("alpha fell from {} to {}", float_text(from), float_text(to))),
            outranks_sigma("rtol", &base.rtol, rtol, DEFAULT_RTOL),
            outranks_sigma("atol", &base.atol, atol, 0.0),
            changed("norm", norms[0], norms[1])
                .or_else(|| norm_reaches_integers.then(|| "`norm` now reaches integers".into())),
            rose("range_rtol", &base.range_rtol, range_rtol, 0.0),
            rose("last_digit", &base.last_digit, last_digit, 0.0),
            rose("outlier_share", &base.outlier_share, outlier_share, 0.0),
            set("period", &base.period, period, 0.0),
            set("types", &base.types, types, Likeness::Same),
            reaches_integers("range_rtol", &base.range_rtol, range_rtol, 0.0),
            reaches_integers("last_digit", &base.last_digit, last_digit, 0.0),
            reaches_integers("period", &base.period, period, 0.0),
            rose("rtol", &base.rtol, rtol, DEFAULT_RTOL),
            rose("atol", &base.atol, atol, 0.0),
            rose("floor", &base.floor, floor, 0.0),
            regains_allowances.then(|| "`floor` was removed, so the default allowances apply".into()),
            reaches_integers("rtol", &base.rtol, rtol, DEFAULT_RTOL),
            reaches_integers("atol", &base.atol, atol, 1_f64.next_down()),
            reaches_integers("floor", &base.floor, floor, 1e-12),
            (formulas[0] != formulas[1] && formulas != [Formula::Symmetric, Formula::Actual])
                .then(|| format!("formula changed from {} to {}", formulas[0], formulas[1])),
            opens_integers.then(|| "integers are no longer exact".into()),
            rose("pixel_threshold", &base.pixel_threshold, pixel_threshold, 0.0),
            rose("pixel_share", &base.pixel_share, pixel_share, 0.0),
            // A metric with no direction never fails, while any other value fails both ways.
            changed("better", base.better.get(), better.get()),
            rose("percent", &base.percent, percent, 0.0),
            rose("ratio", &base.ratio, ratio, 1.0),
            rose("zero_step", &base.zero_step, zero_step, 0.0),
            rose("judge_from", &base.judge_from, judge_from, 0.0),
        ])
    }
}

impl BoundRules {
    pub(super) fn looser_than(&self, base: &Self) -> Vec<String> {
        let Self { min, max, finite } = self;
        let widened = |name: &str, base: &Setting<f64>, head: &Setting<f64>, outward: f64| {
            let from = base.get()?;
            let Some(to) = head.get() else { return Some(format!("`{name}` was removed")) };
            (to * outward > from * outward)
                .then(|| format!("`{name}` went from {} to {}", float_text(from), float_text(to)))
        };
        all([
            widened("min", &base.min, min, -1.0),
            widened("max", &base.max, max, 1.0),
            (base.finite.get() == Some(true) && finite.get() != Some(true))
                .then(|| "`finite` was removed".into()),
        ])
    }
}

pub(super) fn reads_looser(head: &ReadRules, base: &ReadRules) -> Vec<String> {
    // A heading only words a place. Lines are selected, and a table is declared, by what is judged apart.
    let ReadRules {
        format,
        dtype,
        convert,
        ignore_lines,
        ignore_text,
        delimiter,
        decimal,
        header_line,
        column_names,
        header_rows,
        naming,
        between,
        widths,
        selected_lines: _,
        heading: _,
        declares_table: _,
    } = head;
    let [from, to] =
        [&base.between, between].map(|ends| Some(ends.as_ref()?.each_ref().map(|end| end.as_str())));
    let mut changes = all([
        changed("between", from, to).filter(|_| to.is_some()),
        changed("widths", &base.widths, widths),
        changed("format", &base.format, format).filter(|_| format.as_deref() != Some("bytes")),
        changed("dtype", &base.dtype, dtype),
        changed("convert", &base.convert, convert),
        changed("delimiter", &base.delimiter, delimiter),
        changed("decimal", &base.decimal, decimal),
        changed("header_line", &base.header_line, header_line),
        changed("column_names", &base.column_names, column_names),
        changed("header_rows", &base.header_rows, header_rows),
    ]);
    let [known, patterns] =
        [&base.ignore_lines, ignore_lines].map(|set| set.as_ref().map_or(&[][..], |set| set.patterns()));
    let added = patterns.iter().filter(|pattern| !known.contains(pattern));
    changes.extend(added.map(|pattern| format!("lines that match `{pattern}` are now ignored")));
    let added = ignore_text
        .iter()
        .filter(|pattern| base.ignore_text.iter().all(|known| known.as_str() != pattern.as_str()));
    changes.extend(added.map(|pattern| format!("text that matches `{pattern}` is now ignored")));
    [changes, names_looser(naming, &base.naming)].concat()
}

fn names_looser(head: &Naming, base: &Naming) -> Vec<String> {
    let Naming { prefix: _, aliases, ignored } = head;
    let [from, to] = [base, head].map(|naming| naming.prefix().map(|prefix| prefix.as_str()));
    let aliased = aliases.iter().filter(|(from, to)| base.aliases.get(*from) != Some(to));
    (changed("strip_prefix", from, to).filter(|_| to.is_some()).into_iter())
        .chain(aliased.map(|(from, to)| format!("`{from}` now stands for `{to}`")))
        .chain(ignored.difference(&base.ignored).map(|name| format!("rows of `{name}` are now ignored")))
        .collect()
}
