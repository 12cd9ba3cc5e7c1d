use basemint_compare::json::{Charset, Value, parse, write};
use basemint_compare::summary::{blind_spots, compare_summaries, summarise};
use basemint_compare::{FileReport, Input, Status};
use proptest::prelude::*;

use crate::support::{diff, in_each_format, npy_of, on_threads, rules, seeded, told};

/// As it comes back from a committed file.
fn summary(name: &str, bytes: impl AsRef<[u8]>, tables: &str) -> Value {
    let value = summarise([(name, Input::Bytes(bytes.as_ref()))], &rules(tables), 7).value;
    parse(write(&value, Charset::Utf8).as_bytes()).expect("a summary is JSON")
}

fn variables(name: &str, bytes: impl AsRef<[u8]>, tables: &str) -> String {
    let summary = summary(name, bytes, tables);
    summary
        .get("files")
        .and_then(|files| files.get(name)?.get("variables"))
        .map(Value::to_string)
        .unwrap_or_default()
}

fn verdict(name: &str, baseline: impl AsRef<[u8]>, new: impl AsRef<[u8]>, tables: &str) -> FileReport {
    let reports = compare_summaries(
        &summary(name, baseline, tables),
        &summary(name, new, tables),
        &rules(tables),
        |_| false,
    );
    reports.expect("both are summaries").remove(0)
}

#[test]
fn each_variable_gets_its_figures() {
    assert_eq!(
        variables("x.npy", npy_of(&[3.0, f64::NAN, -4.0]), ""),
        r#"{"": {"max": 3.0, "mean": -0.5, "min": -4.0, "nan_count": 1, "norm": 5.0, "shape": [3], "type": "float64"}}"#
    );
    assert_eq!(
        variables(
            "m.json",
            r#"{"runs": [{"n": 3}, {"n": 4}], "dt": 0.123456789, "ok": true, "host": "a"}"#,
            "{ key = 'host', ignore = true }"
        ),
        r#"{"dt": {"value": 0.1234568}, "ok": {"text": true, "text_count": 1}, "runs/n": {"max": 4, "mean": 3.5, "min": 3, "nan_count": 0, "norm": 5.0, "shape": [2]}}"#
    );
    assert_eq!(
        variables("run.log", "on 5 May\nmass = 2.5\n", "{ ignore_lines = ['^on'] }"),
        r#"{"mass": {"value": 2.5}}"#
    );
    for power in ["e-300", "e+300"] {
        assert!(
            variables("t.csv", format!("x\n3{power}\n4{power}\n"), "")
                .contains(&format!("\"norm\": 5{power}"))
        );
    }
}

#[test]
fn noise_near_zero_does_not_churn_it() {
    let [first, second] = [1e-17, -3e-17]
        .map(|noise| variables("t.csv", format!("a,b\n1.0,1.0\n-1.0,2.0\n{noise:e},{noise:e}\n"), ""));
    assert_eq!(first, second);
}

#[test]
fn real_changes_fail_under_the_variables_rule() {
    let baseline = "t,u [m/s]\n1,1.0\n2,2.0\n3,4.0\n";
    for (new, tables, expected) in [
        (
            "t,u [m/s]\n1,1.0\n2,2.001\n3,4.0\n",
            "",
            "u [m/s]: norm changed from 4.582576 to 4.583012, by more than",
        ),
        ("t,u [m/s]\n1,1.0\n2,2.001\n3,4.0\n", "{ key = 'u [m/s]', rtol = 1e-3 }", "equivalent"),
        ("t,u [m/s]\n1,1.0\n2,nan\n3,4.0\n", "", "u [m/s]: nan_count changed from 0 to 1"),
        ("t,u [m/s]\n1,1.0\n2,2.0\n4,4.0\n", "{ rtol = 0.5 }", "t: max changed from 3 to 4"),
        ("t,u [m/s]\n1,1.0\n2,2.0\n", "", "t: shape changed from [3] to [2]"),
        ("t\n1\n2\n3\n", "", "u [m/s]: missing"),
        ("", "", "size changed from not empty to empty"),
    ] {
        let report = told(&verdict("t.csv", baseline, new, tables));
        assert!(report.starts_with(expected), "{report}");
    }
    assert!(
        told(&verdict("x.txt", "-1.0\n1.0\n0.5", "-1.0\n1.0\n-0.5", ""))
            .starts_with("column 1: mean changed")
    );
    for (name, baseline, new, expected) in [
        ("run.log", "3 steps: converged", "3 steps: diverged", "text_checksum changed"),
        ("run.log", "converged in 3 steps", " converged  in 3 steps\r\n", "equivalent"),
        ("t.csv", "id,x\na1,1\nb2,2\n", "id,x\na2,1\nb1,2\n", "id: text_checksum changed"),
        ("t.csv", "id,x\na1,1\nb2,2\n", "id,x\nb2,2\na1,1\n", "equivalent"),
    ] {
        let report = told(&verdict(name, baseline, new, ""));
        assert!(report.starts_with(expected), "{report}");
    }
    assert_eq!(verdict("m.json", "[1]", "[1", "").status, Status::Unreadable);
}

#[test]
fn it_says_which_files_it_cannot_vouch_for() {
    let many = format!("{{{}}}", (0..5000).map(|n| format!("\"k{n}\": 1.5")).collect::<Vec<_>>().join(","));
    let files = [
        ("a.bin", "\0"),
        ("b.json", "[1"),
        ("c.json", &many),
        ("d.txt", "words"),
        ("e.txt", "1.5"),
        ("f.tmp", "1"),
    ];
    let rules = rules("{ file = '*.tmp', ignore = true }");
    let all = summarise(files.map(|(name, text)| (name, Input::Bytes(text.as_bytes()))), &rules, 7);
    assert_eq!(all.unreadable.iter().map(|(name, _)| name).collect::<Vec<_>>(), ["b.json"]);
    assert_eq!(
        blind_spots(&all.value).iter().map(|(name, _)| *name).collect::<Vec<_>>(),
        ["a.bin", "b.json", "c.json", "d.txt"]
    );
    assert!(write(&all.value, Charset::Utf8).len() < 60_000);

    let reports = compare_summaries(&all.value, &all.value, &rules, |name| name == "d.txt").unwrap();
    let compared: Vec<_> = reports.iter().map(|report| (report.path.as_str(), report.compared)).collect();
    assert_eq!(compared, [("a.bin", false), ("b.json", false), ("c.json", false), ("e.txt", true)]);

    let reports =
        compare_summaries(&summary("a", "1", ""), &summary("b", "1", ""), &rules, |_| false).unwrap();
    assert_eq!(reports, [FileReport::missing("a"), FileReport::extra("b")]);
    assert!(compare_summaries(&Value::Null, &all.value, &rules, |_| false).is_err());
}

#[test]
fn threads_do_not_change_it() {
    let bytes = npy_of(&(0..300_000).map(|n| f64::from(n).sin()).collect::<Vec<_>>());
    let [one, several] = [1, 3].map(|threads| {
        on_threads(threads, || summarise([("x.npy", Input::Bytes(&bytes))], &rules(""), 17).value)
    });
    assert_eq!(one, several);
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn data_within_tolerance_never_fail_their_summary(
        values in prop::collection::vec((-1.0..1.0_f64, -14..3, prop::sample::select(vec![-0.999, 0.0, 0.999, 0.999])), 1..12),
        unit in prop::sample::select(vec![1e-200, 1.0, 1e18, 1e200]),
        formula in prop::sample::select(vec!["symmetric", "baseline", "actual"]),
        rtol in prop::sample::select(vec![0.0, 1e-9, 1e-6, 0.3, 1.5_f64]),
        atol in prop::sample::select(vec![0.0, 1e-5_f64]),
        floor in prop::sample::select(vec![0.0, 1e-12, 1e-3]),
    ) {
        let atol = atol * unit;
        let tables = format!("{{ formula = '{formula}', rtol = {rtol:e}, atol = {atol:e}, floor = {floor:e} }}");
        let baseline: Vec<f64> = values.iter().map(|(digits, power, _)| digits * 10_f64.powi(*power) * unit).collect();
        let scale = baseline.iter().map(|value| value.abs()).filter(|size| *size < 1e19).fold(0.0, f64::max);
        let relative = |value: f64| value.abs() * if formula == "actual" { rtol / (1.0 + rtol) } else { rtol };
        let new = baseline.iter().zip(&values).map(|(&old, (.., share))| old + share * relative(old).max(atol).max(floor * scale));
        for ((name, baseline), (_, new)) in in_each_format(&baseline).into_iter().zip(in_each_format(&new.collect::<Vec<_>>())) {
            prop_assume!(diff(name, &baseline, &new, &tables).status.passes());
            prop_assert_eq!(told(&verdict(name, baseline, new, &tables)), "equivalent", "{}", name);
        }
    }
}
