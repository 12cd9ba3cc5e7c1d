use basemint_compare::json::parse;
use basemint_compare::model::{Array, Block, ElementType, Group, Node};
use basemint_compare::{Difference, FileReport, ReadError, Rounding, compare_nodes};
use proptest::prelude::*;

use crate::support::{diff, in_each_format, on_threads, rules, seeded, told};

fn array(element: ElementType, shape: &[u64], values: impl Into<Block>, attributes: &str) -> Array {
    let attributes = parse(attributes.as_bytes()).ok().and_then(|value| value.as_object().cloned());
    Array::in_memory(element, shape.into(), values.into()).with_attributes(attributes.unwrap_or_default())
}

fn floats(values: &[f32], attributes: &str) -> Array {
    array(ElementType::F32, &[values.len() as u64], values.to_vec(), attributes)
}

fn group<const N: usize>(variables: [(&str, Array); N]) -> Node {
    let members = variables.map(|(name, array)| (name.into(), Node::Array(array))).into();
    Node::Group(Group { members, ..Group::default() })
}

fn report(baseline: &Node, new: &Node, tables: &str) -> FileReport {
    compare_nodes("x.nc", baseline, new, &rules(tables), Rounding::None)
}

fn differing(report: &FileReport) -> u64 {
    match &report.findings[..] {
        [] if report.status.passes() => 0,
        [only] if let Difference::Values(values) = &only.difference => values.differing,
        _ => panic!("{}", told(report)),
    }
}

#[test]
fn what_describes_an_array_counts_and_how_it_is_stored_does_not() {
    let (fill, nan_fill) = (r#"{"_FillValue": -999}"#, r#"{"_FillValue": NaN}"#);
    let packed = |values: &[i16], attributes| array(ElementType::I16, &[2], values.to_vec(), attributes);
    let field = |values: [f32; 4], names: [&str; 2]| Array {
        dimensions: names.map(String::from).into(),
        ..array(ElementType::F32, &[2, 2], values.to_vec(), "")
    };
    let words = |word: &str| array(ElementType::Text, &[2], Block::Values(vec!["a".into(), word.into()]), "");
    for (baseline, new, expected) in [
        (floats(&[2e-13], ""), floats(&[4e-13], ""), "t: at [0]: baseline 2e-13, new 4e-13"),
        (floats(&[1.0, 1e-8], ""), floats(&[1.0, 1e-7], ""), "t: 1 of 2"),
        (floats(&[1.0], ""), floats(&[f32::NAN], ""), "t: at [0]: baseline 1.0, new NaN"),
        (floats(&[f32::NAN], ""), floats(&[1.0], ""), "t: at [0]: baseline NaN, new 1.0"),
        (floats(&[1.0], fill), floats(&[-999.0], fill), "t: at [0]: baseline 1.0, new fill value"),
        (
            floats(&[-999.0], fill),
            floats(&[-999.0001], fill),
            "t: at [0]: baseline fill value, new -999.0001",
        ),
        (floats(&[-999.0], fill), floats(&[-999.0], ""), "t: at [0]: baseline fill value, new -999.0"),
        (floats(&[-999.0], fill), floats(&[f32::NAN], nan_fill), "equivalent"),
        (floats(&[-999.0], fill), floats(&[1e20], r#"{"missing_value": 1e20}"#), "equivalent"),
        (floats(&[-999.0, 1e-8], fill), floats(&[-999.0, 2e-8], fill), "t: 1 of 2"),
        (floats(&[1e20, 1.0], ""), floats(&[1e20, 2.0], ""), "t: 1 of 2"),
        (
            floats(&[1.0], r#"{"units": "K"}"#),
            floats(&[1.0], r#"{"units": "degC"}"#),
            "t: units changed from \"K\" to \"degC\"",
        ),
        (floats(&[1.0], r#"{"history": "a"}"#), floats(&[1.0], r#"{"date_created": "b"}"#), "equivalent"),
        (
            floats(&[1.0], r#"{"axis": "X"}"#),
            floats(&[1.0], r#"{"axis": "Y"}"#),
            "t@axis: baseline \"X\", new \"Y\"",
        ),
        (floats(&[1.0; 2], ""), floats(&[1.0; 3], ""), "t: shape changed from [2] to [3]"),
        (floats(&[], ""), floats(&[], ""), "equivalent"),
        (floats(&[1.0; 2], ""), packed(&[1, 1], ""), "t: type changed from float32 to int16"),
        (
            packed(&[2, -999], r#"{"scale_factor": 0.5, "_FillValue": -999}"#),
            packed(&[0, 7], r#"{"add_offset": 1, "_FillValue": 7}"#),
            "equivalent",
        ),
        (
            packed(&[2, 2], r#"{"scale_factor": 0.5}"#),
            packed(&[2, 2], r#"{"scale_factor": 0.25}"#),
            "t: 2 of 2",
        ),
        (
            packed(&[1, -999], fill),
            packed(&[1, -999], ""),
            "t: 1 of 2 values differ; at [1]: baseline fill value",
        ),
        (
            array(ElementType::I64, &[], vec![i64::MAX], ""),
            array(ElementType::I64, &[], vec![i64::MAX - 1], ""),
            "t: baseline 9223372036854775807",
        ),
        (
            field([1.0, 1.0, 2.0, 4.0], ["y", "x"]),
            field([2.0, 4.0, 1.0, 1.0], ["y", "x"]),
            "t: 4 of 4 values differ; worst at [y=0, x=1]",
        ),
        (
            field([1.0; 4], ["y", "x"]),
            field([1.0; 4], ["x", "y"]),
            "t: dimensions changed from (y, x) to (x, y)",
        ),
        (words("b"), words("c"), "t: 1 of 2 values differ; at t[1]: baseline \"b\", new \"c\""),
        (
            floats(&[1.0], ""),
            array(ElementType::F32, &[1], Vec::<f32>::new(), ""),
            "unreadable: new file: `t`",
        ),
    ] {
        let report = told(&report(&group([("t", baseline)]), &group([("t", new)]), ""));
        assert!(report.starts_with(expected), "expected {expected}, got {report}");
    }
}

#[test]
fn only_the_variable_that_moved_is_listed() {
    let baseline = group([("a", floats(&[1.0], "")), ("b", floats(&[1.0], ""))]);
    let new =
        group([("a", floats(&[1_f32.next_up()], "")), ("b", floats(&[1.01], "")), ("c", floats(&[1.0], ""))]);
    let keys: Vec<String> =
        report(&baseline, &new, "").findings.into_iter().map(|finding| finding.key).collect();
    assert_eq!(keys, ["b", "c"]);
}

#[test]
fn provenance_counts_only_when_a_rule_names_it() {
    let [baseline, new] = ["a", "b"]
        .map(|word| group([("t", floats(&[1.0], &format!(r#"{{"history": "{word}", "axis": "X"}}"#)))]));
    assert_eq!(told(&report(&baseline, &new, "{ ignore = false }")), "equivalent");
    assert!(
        told(&report(&baseline, &new, "{ key = 't@history', ignore = false }")).starts_with("t@history: ")
    );
    assert!(
        !report(&baseline, &new, "{ key = 'axis', ignore = false }, { key = 't', ignore = true }").compared
    );
}

#[test]
fn a_refused_member_is_unreadable_unless_it_is_ignored() {
    let mut file = Group::default();
    file.members.insert("odd".into(), Node::Unreadable(ReadError::new("no such filter")));
    let file = Node::Group(file);
    assert!(told(&report(&file, &file, "")).starts_with("unreadable: baseline: `odd`: no such filter"));
    assert!(!report(&file, &file, "{ key = 'odd', ignore = true }").compared);
}

#[test]
fn pixels_pass_under_both_thresholds() {
    let image = |pixels: [[u8; 4]; 4]| Node::Image(array(ElementType::U8, &[2, 2, 4], pixels.concat(), ""));
    let baseline = image([[9, 9, 9, 0], [0, 0, 0, 255], [0, 0, 0, 255], [0, 0, 0, 255]]);
    let new = image([[0, 0, 0, 0], [0, 2, 0, 255], [0, 0, 90, 255], [0, 0, 0, 255]]);
    for (tables, expected) in [
        ("", "2 of 4 pixels differ, by up to 90 levels of 255 at x=0, y=1"),
        ("{ pixel_threshold = 2 }", "1 of 4 pixels"),
        ("{ pixel_share = 0.25 }", "2 of 4 pixels"),
        ("{ pixel_threshold = 2, pixel_share = 0.25 }", "equivalent"),
    ] {
        assert!(told(&report(&baseline, &new, tables)).starts_with(expected), "{tables}");
    }
}

#[test]
fn chunking_and_threads_do_not_change_a_report() {
    // Every value is off, the floor that excuses most comes last, and three are wrong alike.
    let field = |noise: f32, wrong: f32, chunk: Option<[u64; 3]>| {
        let mut values = vec![noise; 7 * 211 * 307];
        [5, 200_000, 400_000].into_iter().for_each(|position| values[position] = wrong);
        values[7 * 211 * 307 - 1] = 1e3;
        Node::Array(Array {
            chunk: chunk.map(Vec::from),
            ..array(ElementType::F32, &[7, 211, 307], values, "")
        })
    };
    for (threads, chunks) in
        [(1, [None, None]), (3, [None, Some([7, 50, 60])]), (2, [Some([2, 300, 9]), Some([1, 1, 307])])]
    {
        let report = on_threads(threads, || {
            report(&field(1e-5, 1.0, chunks[0]), &field(2e-5, 2.0, chunks[1]), "{ floor = 2e-7 }")
        });
        assert!(
            told(&report).starts_with("3 of 453439 values differ; worst at [0, 0, 5]:"),
            "{}",
            told(&report)
        );
    }
}

/// The documented verdict, written out with no regard for speed.
fn count_failures(pairs: &[(f64, f64)], (formula, rtol, atol, floor): (&str, f64, f64, f64)) -> u64 {
    let scale = pairs.iter().map(|(old, _)| old.abs()).filter(|size| *size < 1e19).fold(0.0, f64::max);
    let passes = |&(old, new): &(f64, f64)| {
        let allowed = match formula {
            "symmetric" => atol.max(rtol * old.abs().max(new.abs())),
            "baseline" => atol + rtol * old.abs(),
            _ => atol.max(rtol * new.abs()),
        };
        let is_near = old.is_finite() && new.is_finite() && (old - new).abs() <= allowed.max(floor * scale);
        old == new || (old.is_nan() && new.is_nan()) || is_near
    };
    pairs.iter().filter(|pair| !passes(pair)).count() as u64
}

fn pair() -> impl Strategy<Value = (f64, f64)> {
    let special = || {
        prop::sample::select(vec![0.0, -0.0, 1.0, 1e20, 5e-324, f64::MAX, f64::MIN, f64::NAN, f64::INFINITY])
    };
    let near = (-1.0..1.0, -15..4, -2.0..2.0, prop::sample::select(vec![0.0, 1e-6, 1e-3, 1.0]));
    let near = near.prop_map(|(digits, power, share, noise): (f64, i32, f64, f64)| {
        (digits * 10_f64.powi(power), digits * 10_f64.powi(power) * (1.0 + share * noise))
    });
    prop_oneof![9 => near, 1 => (special(), special())]
}

#[test]
fn estimates_pass_nothing_that_is_one_step_past_the_limit() {
    // The first value sets the scale, below which numbers in text are first estimated.
    let baseline: Vec<f64> = [9.0].into_iter().chain((1..500).map(|n| f64::from(n).sin())).collect();
    let steps = [f64::next_up, f64::next_down].into_iter().cycle();
    let new: Vec<f64> = baseline.iter().zip(steps).map(|(value, step)| step(value + 1e-3)).collect();
    let pairs: Vec<(f64, f64)> = baseline.iter().copied().zip(new.iter().copied()).collect();
    let expected = count_failures(&pairs, ("symmetric", 0.0, 1e-3, 0.0));
    assert!((50..450).contains(&expected), "rounding must put values on both sides: {expected}");
    for ((name, baseline), (_, new)) in in_each_format(&baseline).into_iter().zip(in_each_format(&new)) {
        assert_eq!(differing(&diff(name, baseline, new, "{ rtol = 0, atol = 1e-3 }")), expected, "{name}");
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_format_gives_the_documented_verdict(
        pairs in prop::collection::vec(pair(), 1..20),
        formula in prop::sample::select(vec!["symmetric", "baseline", "actual"]),
        rtol in prop::sample::select(vec![0.0, 1e-6, 1e-3, 0.9]),
        atol in prop::sample::select(vec![0.0, 1e-8]),
        floor in prop::sample::select(vec![0.0, 1e-12, 1e-4]),
    ) {
        let tables = format!("{{ formula = '{formula}', rtol = {rtol:e}, atol = {atol:e}, floor = {floor:e} }}");
        let (baseline, new): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
        for ((name, baseline), (_, new)) in in_each_format(&baseline).into_iter().zip(in_each_format(&new)) {
            let found = differing(&diff(name, baseline, new, &tables));
            prop_assert_eq!(found, count_failures(&pairs, (formula, rtol, atol, floor)), "{}", name);
        }
        // Alone, no neighbour's failure sends a pair past the vectorised screen.
        for &(old, new) in &pairs {
            let (old, new) = (old as f32, new as f32);
            let found = differing(&report(&Node::Array(floats(&[old], "")), &Node::Array(floats(&[new], "")), &tables));
            prop_assert_eq!(found, count_failures(&[(old.into(), new.into())], (formula, rtol, atol, floor)));
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    /// Long arrays are counted in strips, and text pair by pair.
    #[test]
    fn an_array_and_a_table_of_the_same_values_count_the_same_failures(
        pairs in prop::collection::vec(pair(), 1..40),
        settings in prop::sample::select(vec!["rtol = 1e-6", "rtol = 1e-3, formula = 'actual'", "atol = 1e-8, formula = 'baseline'", "floor = 1e-4"]),
    ) {
        let (baseline, new): (Vec<f64>, Vec<f64>) = pairs.iter().cycle().take(2500).copied().unzip();
        let tables = format!("{{ {settings} }}");
        let counts = Vec::from_iter(in_each_format(&baseline).into_iter().zip(in_each_format(&new)).map(|((name, old), (_, fresh))| {
            let report = diff(name, old, fresh, &tables);
            (differing(&report), report.passed_by_allowance, report.findings.first().and_then(|first| match &first.difference { basemint_compare::Difference::Values(values) => Some(values.largest_relative.as_ref()?.difference), _ => None }))
        }));
        prop_assert!(counts.iter().all(|count| *count == counts[0]), "{:?}", counts);
        let single = |values: &[f64]| Vec::from_iter(values.iter().map(|value| *value as f32));
        let widened = |values: &[f64]| Vec::from_iter(single(values).into_iter().map(f64::from));
        let tables = format!("{tables}, {{ floor = 0 }}");
        let [old, fresh] = [&baseline, &new].map(|values| Node::Array(floats(&single(values), "")));
        let as_text = [&baseline, &new].map(|values| in_each_format(&widened(values))[3].1.clone());
        prop_assert_eq!(differing(&report(&old, &fresh, &tables)), differing(&diff("x.txt", &as_text[0], &as_text[1], &tables)));
    }
}
