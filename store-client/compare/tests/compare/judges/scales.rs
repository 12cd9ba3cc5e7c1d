//! A large value must not stand in for the scale of a small signal, nor a coordinate for a vector.

use basemint_compare::{Doubt, Status};

use crate::support::{diff, in_each_format, npy};

fn series(value: impl Fn(f64) -> f64) -> Vec<f64> {
    (0..200).map(|nth| value(f64::from(nth))).collect()
}

#[test]
fn a_size_that_hides_a_signal_comes_with_a_doubt() {
    let wave = |at: f64| if at == 50.0 { 1e-4 } else { (0.3 * at + 0.1).sin() };
    let eastings = |at: f64| 505_000.0 + 5000.0 * at.sin();
    for (what, baseline, new, doubt) in [
        (
            "a wave vanishes",
            series(|at| 101_325.0 + 20.0 * at.sin()),
            series(|_| 101_325.0),
            Some(Doubt::Offset),
        ),
        (
            "a gradient reverses",
            series(|at| 288.0 + 0.001 * (at % 10.0)),
            series(|at| 288.009 - 0.001 * (at % 10.0)),
            Some(Doubt::Offset),
        ),
        ("eastings move", series(eastings), series(|at| eastings(at) + 300.0), Some(Doubt::Offset)),
        ("noise on an offset", series(eastings), series(|at| eastings(at) + 3.0), None),
        (
            "a small value doubles",
            series(wave),
            series(|at| if at == 50.0 { 2e-4 } else { wave(at) }),
            Some(Doubt::SmallValue),
        ),
        ("noise moves it as far as the rest", series(wave), series(|at| wave(at) + 1e-4), None),
    ] {
        let narrow = |values: &[f64]| {
            let data =
                Vec::from_iter(values.iter().flat_map(|value| [1.0, *value]).flat_map(f64::to_le_bytes));
            ("rows.npy", npy("'<f8'", "200, 2", &data))
        };
        let files = |values| in_each_format(values).into_iter().chain([narrow(values)]);
        for ((name, baseline), (_, new)) in files(&baseline).zip(files(&new)) {
            let finding = &diff(name, baseline, new, "").findings[0];
            // A column's scale is that of the values that moved, which hides no lone one.
            if (name, doubt) == ("rows.npy", Some(Doubt::SmallValue)) {
                assert!(finding.change.size() >= Some(0.5), "{what}: {finding}");
            } else {
                assert_eq!(finding.doubt(), doubt, "{what}, in {name}");
            }
        }
    }
    for (new, doubt) in [("(10000-1j)", Some(Doubt::SmallValue)), ("(10001+1.0001j)", None)] {
        let report = diff("z.csv", "z\n(10000+1j)\n", format!("z\n{new}\n"), "");
        assert_eq!(report.findings[0].doubt(), doubt, "{new}");
    }
}

#[test]
fn series_that_take_turns_under_one_label_share_no_range() {
    let log = |large: f64, small: f64| {
        format!("tally 1: 1000000.0\ntally 2: 1.0\ntally 1: {large:?}\ntally 2: {small:?}\n")
    };
    for rule in ["{ range_rtol = 1e-3 }", "{ floor = 1e-3 }"] {
        let status = |new| diff("a.log", log(2e6, 2.0), new, rule).status;
        assert_eq!(status(log(2.0005e6, 2.0005)), Status::Equivalent, "{rule}");
        assert_eq!(status(log(2e6, 3.0)), Status::Different, "{rule}");
    }
    let steps = |last| format!("step 1: 100.0\nstep 2: 10.0\nstep 3: 1.0\nstep 4: {last}\n");
    assert!(diff("a.log", steps("0.1"), steps("0.11"), "{ range_rtol = 1e-3 }").status.passes());
}

#[test]
fn a_coordinate_keeps_its_sign_unless_the_rule_names_it() {
    let (even, stretched) = ([0.0, 0.25, 0.5, 0.75, 1.0], [0.0, 0.1, 0.3, 0.6, 1.0]);
    for (name, places, is_coordinate) in [("s", even, true), ("x", stretched, true), ("s", stretched, false)]
    {
        let table = |sign: f64| {
            let rows =
                places.map(|place: f64| format!("{:?},{:?}\n", sign * place, -sign * (3.0 * place).sin()));
            format!("{name},mode\n{}", rows.concat())
        };
        let object = |sign: f64| format!("{{\"{name}\": {:?}}}", places.map(|place| sign * place));
        for (file, [old, new]) in [("m.csv", [1.0, -1.0].map(table)), ("m.json", [1.0, -1.0].map(object))] {
            let passes = |rule: &str| diff(file, &old, &new, rule).status.passes();
            assert_eq!(passes("{ free_sign = 'columns' }"), !is_coordinate, "{new}");
            assert!(passes(&format!("{{ key = ['{name}', 'mode'], free_sign = 'columns' }}")), "{new}");
        }
    }
}
