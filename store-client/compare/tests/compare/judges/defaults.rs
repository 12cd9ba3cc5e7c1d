//! The tolerance that applies where no rule does.

use basemint_compare::Status;

use crate::support::{assert_reports, diff, in_each_format, npy, on_threads, suggested, told};

/// In every format that has columns.
#[track_caller]
fn assert_verdict(what: &str, baseline: &[f64], new: &[f64], tables: &str, passes: bool) {
    for ((name, baseline), (_, new)) in in_each_format(baseline).into_iter().zip(in_each_format(new)) {
        let report = diff(name, baseline, new, tables);
        let expected = if passes { Status::Equivalent } else { Status::Different };
        assert_eq!(report.status, expected, "{what}, in {name}: {}", told(&report));
    }
}

fn with(values: &[f64], index: usize, value: f64) -> Vec<f64> {
    let mut values = values.to_vec();
    values[index] = value;
    values
}

fn wave() -> Vec<f64> {
    (0..200).map(|n| (f64::from(n) * std::f64::consts::PI / 50.0).sin()).collect()
}

#[test]
fn a_large_value_blinds_no_other() {
    for large in [1e18, -1e10, 2.55e16, 1e30] {
        let baseline = [10.0, large, 12.0, large, large];
        for changed in [5000.0, 0.0, 10.001] {
            assert_verdict("beside a sentinel", &baseline, &with(&baseline, 0, changed), "", false);
        }
    }
    assert_verdict("a trace species", &[0.8, 1e-15, 0.2], &[0.8, 2e-15, 0.2], "", false);
    assert_verdict(
        "the first release's floor",
        &[0.8, 1e-15, 0.2],
        &[0.8, 2e-15, 0.2],
        "{ floor = 1e-12 }",
        true,
    );
}

#[test]
fn a_field_that_crosses_zero_may_be_noisy_there() {
    let wave = wave();
    for (what, value, tables, passes) in [
        ("rounding", -3e-16, "", true),
        ("under a looser rule", -3e-16, "{ rtol = 1e-3 }", true),
        ("more than rounding", 1e-11, "", false),
        ("exact", -3e-16, "{ rtol = 0, atol = 0 }", false),
        ("a tighter rule", 1e-13, "{ rtol = 1e-14 }", false),
        ("a floor replaces it", -3e-16, "{ floor = 0 }", false),
    ] {
        assert_verdict(what, &wave, &with(&wave, 50, value), tables, passes);
    }
    let fading = Vec::from_iter((0..200).map(|n| (-0.8_f64).powi(n)));
    assert_verdict("the end of a decay", &fading, &with(&fading, 199, 2.0 * fading[199] + 1e-23), "", false);
    let settling = [&wave[..], &[1e-10, -1e-10, 1e-11, -1e-11, 1e-13]].concat();
    assert_verdict("a signal near the floor", &settling, &with(&settling, 204, 2e-13), "", false);
}

#[test]
fn an_exact_zero_may_become_rounding_and_no_more() {
    for (size, value, passes) in [
        (3.0, 9e-16, true),
        (3.0, 2e-14, false),
        (1e18, 1e-13, false),
        (1e-9, 1e-20, false),
        (0.0, 1e-300, false),
    ] {
        assert_verdict("a zero", &[size, 0.0, size], &[size, value, size], "", passes);
    }
}

#[test]
fn what_passed_only_by_an_allowance_is_counted_on_any_number_of_threads() {
    let baseline = Vec::from_iter((0..100_000).map(|n| [1.5, 0.0, -2.5, 3.5][n % 4]));
    let new = with(&Vec::from_iter(baseline.iter().map(|value| value + 1e-15)), 99_998, -2.6);
    for ((name, baseline), (_, new)) in in_each_format(&baseline).into_iter().zip(in_each_format(&new)) {
        let [one, several] = [1, 3].map(|threads| on_threads(threads, || diff(name, &baseline, &new, "")));
        assert!(told(&one).contains("1 of 100000 values differ"), "{name}: {}", told(&one));
        assert_eq!(one, several, "{name}");
        let calm = diff(name, &baseline, &new, "{ rtol = 0.1 }");
        assert_eq!((calm.status, calm.passed_by_allowance), (Status::Equivalent, 25_000), "{name}");
    }
}

#[test]
fn no_allowance_reaches_across_quantities() {
    for (name, file) in [
        ("t.csv", "what,x\nstress,1e18\nstrain,-1e18\nheat,@\nload,1e18\n"),
        (
            "m.json",
            r#"[{"n": "a", "x": 1e18}, {"n": "b", "x": -1e18}, {"n": "c", "x": @}, {"n": "d", "x": 1e18}]"#,
        ),
        ("m.json", r#"[{"x": [1e18, -1e18, 1e18]}, {"x": [@]}]"#),
        ("m.json", r#"[["a", 1e18], ["b", -1e18], ["c", @], ["d", 1e18]]"#),
        (
            "m.jsonl",
            "{\"n\": \"a\", \"x\": 1e18}\n{\"n\": \"b\", \"x\": -1e18}\n{\"n\": \"c\", \"x\": @}\n{\"n\": \"d\", \"x\": 1e18}",
        ),
        ("run.log", "stress\n1e18\n-1e18\n1e18\ndisplacement\n@\n"),
        ("run.log", "ice, total 1e18\nair, total -1e18\nsea, total @\nland, total 1e18\n"),
    ] {
        let report = diff(name, file.replace('@', "10.0"), file.replace('@', "5000.0"), "");
        assert_eq!((report.status, suggested(&report)), (Status::Different, String::new()), "{file}");
    }
}

#[test]
fn nor_across_keyed_rows_numbered_lines_or_the_columns_of_a_narrow_array() {
    let values = |small: f64| [1e18, -1e18, 2e18, -2e18, small];
    let rows = |small, spell: fn(usize, f64) -> String| {
        String::from_iter(values(small).into_iter().enumerate().map(|(n, x)| spell(n, x)))
    };
    let files = |small| {
        let named = Vec::from_iter(
            (b'a'..).zip(values(small)).flat_map(|(name, x)| [&[name][..], &x.to_le_bytes()].concat()),
        );
        let [array, lists] =
            in_columns(&Vec::from_iter(values(1e18).map(|large| [large, 2.0 * large, small])));
        [
            ("t.csv", format!("id,x\n{}", rows(small, |n, x| format!("{n},{x:e}\n"))).into_bytes()),
            ("run.log", rows(small, |n, x| format!("tally {n}: {x:e}\n")).into()),
            ("x.npy", npy("[('n', '|S1'), ('x', '<f8')]", "5,", &named)),
            array,
            lists,
        ]
    };
    for ((name, baseline), (_, new)) in files(10.0).into_iter().zip(files(5000.0)) {
        assert_eq!(
            diff(name, baseline, new, "{ file = '*.csv', key_columns = ['id'] }").status,
            Status::Different,
            "{name}"
        );
    }
}

fn in_columns(rows: &[[f64; 3]]) -> [(&'static str, Vec<u8>); 2] {
    let data = Vec::from_iter(rows.as_flattened().iter().flat_map(|value| value.to_le_bytes()));
    [("x.npy", npy("'<f8'", &format!("{}, 3", rows.len()), &data)), ("x.json", format!("{rows:?}").into())]
}

#[test]
fn the_first_column_of_a_narrow_array_may_be_an_axis_and_limits_no_other() {
    let files = |shift: f64, noise: f64| {
        in_columns(&Vec::from_iter((0..9).map(|n| [1.7e9 + 600.0 * f64::from(n) + shift, 1e12 + noise, 0.5])))
    };
    for (shift, passes) in [(1200.0, false), (1.0, true)] {
        for ((name, baseline), (_, new)) in files(0.0, 0.0).into_iter().zip(files(shift, 1e3)) {
            assert_eq!(diff(name, baseline, new, "").status.passes(), passes, "{name} {shift}");
        }
    }
    let restarting = |shift: u32| {
        format!(
            "t\n{}",
            String::from_iter((0..15).map(|n| format!("{}.0\n", 1_700_000_000 + 600 * (n % 5) + shift)))
        )
    };
    assert_reports("t.csv", &[(&restarting(0), &restarting(1200), "", "t: 15 of 15 values differ")]);
}

#[test]
fn an_axis_may_move_by_a_hundredth_of_its_step() {
    let times = |shift: f64| Vec::from_iter((0..6).map(|n| 1.7e9 + 600.0 * f64::from(n) + shift));
    for (shift, tables, passes) in
        [(1200.0, "", false), (7.0, "", false), (5.0, "", true), (1200.0, "{ rtol = 1e-5 }", true)]
    {
        assert_verdict("times", &times(0.0), &times(shift), tables, passes);
    }
    let falling = |shift| Vec::from_iter(times(shift).into_iter().rev());
    assert_verdict("falling", &falling(0.0), &falling(600.0), "", false);
    let drift = [-75.312_500_01, -75.312_500_02, -75.312_500_05];
    assert_verdict("a conserved quantity", &drift, &drift.map(|value| value * (1.0 + 1e-9)), "", true);
    let stations = |first: u32| {
        format!("site,time\nA,17000{first:05}.5\nA,1700003600.5\nB,17000{first:05}.5\nB,1700003600.5\n")
    };
    assert_reports("t.csv", &[(&stations(0), &stations(900), "", "time: 2 of 4 values differ")]);
}

#[test]
fn a_complex_number_is_one_value() {
    for (name, baseline, noisy, turned) in [
        ("z.txt", "(2.0+0.0j) 7.0", "(2.0-4e-16j) 7.0", "(2.0+1e-3j) 7.0"),
        ("z.txt", "z = 2.0 + 0.0im", "z = 2.0 - 4.0e-16im", "z = 2.0 - 0.1im"),
        ("z.txt", "2.0 + 1.0im", "2.0 + 1.000002im", "2.0 - 1.0im"),
        ("z.csv", "k,z\n0,(2.5+0j)\n", "k,z\n0,(2.500001+1e-9j)\n", "k,z\n0,2.5j\n"),
    ] {
        assert_eq!(diff(name, baseline, noisy, "").status, Status::Equivalent, "{noisy}");
        assert_eq!(diff(name, baseline, turned, "").status, Status::Different, "{turned}");
    }
    let array =
        |imaginary: f64| npy("'<c16'", "1,", &[2_f64.to_le_bytes(), imaginary.to_le_bytes()].concat());
    assert_eq!(diff("z.npy", array(1e-9), array(3e-9), "").status, Status::Equivalent);
    assert_eq!(diff("z.npy", array(1e-9), array(1e-5), "").status, Status::Different);
}

#[test]
fn a_difference_of_exactly_atol_passes_as_it_is_printed() {
    for (baseline, new, passes) in
        [(0.12, 0.13, true), (-1000.12, -1000.11, true), (0.12, 0.130_000_000_000_001, false)]
    {
        assert_verdict("atol", &[baseline], &[new], "{ rtol = 0, atol = 0.01 }", passes);
    }
}

#[test]
fn a_failure_as_small_as_rounding_suggests_the_rule_that_passes_it() {
    let (baseline, new) = ([1.0, 2e-17, 1e-16, 3e-17], [1.0, 4e-16, 0.0, 1e-17]);
    for ((name, old), (_, fresh)) in in_each_format(&baseline).into_iter().zip(in_each_format(&new)) {
        let rule = suggested(&diff(name, old, fresh, ""));
        assert!(rule.contains("atol"), "{name}");
        let passes = |new: &[f64]| {
            let files = [&baseline, new]
                .map(|values| in_each_format(values).into_iter().find(|file| file.0 == name).unwrap().1);
            diff(name, &files[0], &files[1], &rule).status.passes()
        };
        assert!(passes(&new) && !passes(&with(&new, 1, 1e-12)), "{name}: {rule}");
    }
    let mut report = diff("t.csv", "", "", "");
    for name in ["u [m/s], a.b", "u*", "a\\b", "u[*]", "{u,v}?"] {
        let (file, odd) = ("d [1]*/t.csv", |value: &str| format!("\"{name}\",w\n1.0,1\n{value},1\n"));
        report = diff(file, odd("1e-17"), odd("2e-17"), "");
        let rule = suggested(&report);
        assert!(
            rule.contains("key =") && diff(file, odd("1e-17"), odd("2e-17"), &rule).status.passes(),
            "{rule}"
        );
    }
    assert!(
        serde_json::to_value(&report).unwrap()["findings"][0]["suggestion"]
            .as_str()
            .unwrap()
            .starts_with("[[compare]]\n")
    );
    let nested = |value: &str| format!(r#"{{"v1.2": {{"u": [1.0, {value}], "w": [1.0, {value}]}}}}"#);
    let rules = suggested(&diff("m.json", nested("1e-17"), nested("2e-17"), ""));
    assert!(
        rules.contains("/v1.2/u") && diff("m.json", nested("1e-17"), nested("2e-17"), &rules).status.passes()
    );
    assert_eq!(suggested(&diff("t.csv", "u\n1.0\n0.5\n", "u\n1.0\n0.6\n", "")), "");
}
