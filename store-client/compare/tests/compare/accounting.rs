//! Every key, metric and rule is accounted for.

use basemint_compare::json::parse;
use basemint_compare::metrics::score;
use basemint_compare::summary::{compare_summaries, summarise};
use basemint_compare::usage::Usage;
use basemint_compare::{FileReport, Input, KeyCounts, Rounding, Status, require_reachable, round_for_commit};

use crate::support::{diff, npy_of, rules, told, try_written};

fn files<'a>(texts: &[(&'a str, &'a str)]) -> Vec<(&'a str, Input<'a>)> {
    texts.iter().map(|(name, text)| (*name, Input::Bytes(text.as_bytes()))).collect()
}

fn by_summary(name: &str, baseline: &str, new: &str, tables: &str) -> FileReport {
    let [old, fresh] = [baseline, new].map(|text| summarise(files(&[(name, text)]), &rules(tables), 7).value);
    compare_summaries(&old, &fresh, &rules(tables), |_| false).expect("both are summaries").remove(0)
}

#[test]
fn each_key_of_either_side_has_one_outcome() {
    let tables = "{ key = 'host', ignore = true }, { key = 'error', better = 'lower' }";
    for (name, baseline, new) in [
        (
            "t.csv",
            "same,moved,lost,host,error\n1.5,1.5,1.5,a,0.5\n2.5,2.5,2.5,a,0.5\n",
            "same,moved,found,host,error\n1.5,1.6,1.5,b,0.4\n2.5,2.6,2.5,b,0.4\n",
        ),
        (
            "m.json",
            r#"{"same": [1, 2], "moved": [1, 2], "lost": 1, "host": "a", "error": 0.5}"#,
            r#"{"same": [1, 2], "moved": [3, 4], "found": 1, "host": "b", "error": 0.4}"#,
        ),
        (
            "m.jsonl",
            &"{\"same\": 1, \"moved\": 1, \"lost\": 1, \"host\": 1, \"error\": 0.5}\n".repeat(2),
            &"{\"same\": 1, \"moved\": 2, \"found\": 1, \"host\": 2, \"error\": 0.4}\n".repeat(2),
        ),
    ] {
        let expected = KeyCounts { within: 1, improved: 1, differing: 3, ignored: 1, ..KeyCounts::default() };
        assert_eq!(diff(name, baseline, new, tables).keys, expected, "{name}");
    }
}

#[test]
fn a_directed_value_that_is_no_longer_a_number_fails() {
    let baseline = r#"{"error": 0.1, "loss": 0.2}"#;
    for first in ["{ metrics = ['m.json'] },", ""] {
        let tables = format!("{first} {{ key = '{{error,loss}}', better = 'lower' }}");
        for error in [
            "\"error\": null,",
            "\"error\": NaN,",
            "\"error\": Infinity,",
            "\"error\": -Infinity,",
            "\"error\": \"n/a\",",
            "",
        ] {
            let new = format!("{{{error} \"loss\": 0.2}}");
            assert_eq!(diff("m.json", baseline, &new, &tables).status, Status::Different, "{tables} {new}");
            assert_eq!(
                by_summary("m.json", baseline, &new, &tables).status,
                Status::Different,
                "{tables} {new}"
            );
        }
        let optional = format!("{tables}, {{ key = 'error', optional = true }}");
        assert!(diff("m.json", baseline, r#"{"loss": 0.2}"#, &optional).status.passes());
    }
}

#[test]
fn a_file_of_metrics_that_vanishes_or_holds_none_does_not_pass() {
    let both = [("m.json", r#"{"error": 0.1}"#), ("n.json", r#"{"steps": 5}"#)];
    let card = score(
        &files(&both),
        &files(&both[..1]),
        &rules("{ metrics = ['m.json', 'n.json'] }, { key = 'error', better = 'lower' }"),
    );
    assert_eq!(
        Vec::from_iter(card.files.iter().map(|file| file.status)),
        [Status::Identical, Status::Missing]
    );
    let mistyped = diff(
        "m.json",
        r#"{"all": {"error": 0.1}}"#,
        r#"{"all": {"error": 9}}"#,
        "{ metrics = ['m.json#al'] }",
    );
    assert!(told(&mistyped).starts_with("unreadable: neither side has an object"), "{}", told(&mistyped));
}

#[test]
fn a_summary_judges_directions() {
    let column = |values: &str| format!("error\n{}\n", values.replace(' ', "\n"));
    for (new, settings, passes) in [
        ("100.0 200.0 300.0", "better = 'lower'", false),
        ("0.1 0.29 0.3", "better = 'lower'", false),
        ("0.01 0.2 0.25", "better = 'lower'", true),
        ("0.104 0.208 0.312", "better = 'lower', percent = 5", true),
        ("0.11 0.2 0.3", "better = 'lower', percent = 5", false),
        ("0.05 0.2 0.3", "better = 'higher', ratio = 1.2", false),
        ("100.0 0.2 0.3", "better = 'lower', judge_from = 0.15", true),
    ] {
        let (baseline, new, tables) = (column("0.1 0.2 0.3"), column(new), format!("{{ {settings} }}"));
        assert_eq!(diff("t.csv", &baseline, &new, &tables).status.passes(), passes, "{new} {tables}");
        assert_eq!(by_summary("t.csv", &baseline, &new, &tables).status.passes(), passes, "{new} {tables}");
    }
}

#[test]
fn no_rounding_outranks_a_tighter_rule() {
    let (tables, text) =
        ("{ key = 'energy', rtol = 1e-12 }", r#"{"energy": [1.00000012], "mass": 1.00000012}"#);
    let mut value = parse(text.as_bytes()).unwrap();
    round_for_commit("m.json", &mut value, Rounding::Baseline(7), &rules(tables));
    assert_eq!(value.to_string(), r#"{"energy": [1.00000012], "mass": 1.0}"#);
    assert!(
        told(&by_summary("m.json", text, &text.replace("12", "13"), tables))
            .starts_with("energy: value changed")
    );
    assert!(by_summary("m.json", text, &text.replace("12", "1200001"), tables).status.passes());
}

#[test]
fn a_rule_that_can_never_apply_is_refused() {
    for (tables, is_shadowed) in [
        ("{ rtol = 0.05 }, { key = 'mass', rtol = 1e-9 }", true),
        ("{ key = 'mass', rtol = 0.05 }, { key = '/run.mass', file = 'a.csv', rtol = 1e-9 }", true),
        ("{ key = 'run', rtol = 0.05 }, { key = 'run/mass', rtol = 1e-9 }", true),
        ("{ file = '*.nc', rtol = 0.05 }, { file = 'a.nc', rtol = 1e-9 }", true),
        ("{ case = 'heat', atol = 1 }, { rtol = 1 }, { case = 'heat@np2', rtol = 0, atol = 0 }", true),
        ("{ file = '*.nc', rtol = 0.05 }, { file = 'out/t*.nc', rtol = 1e-9 }", true),
        ("{ key = 'T*', rtol = 0.05 }, { key = 'Temp_*', rtol = 1e-9 }", true),
        ("{ file = '*', rtol = 0.05 }, { key = 'mass', rtol = 1e-9 }", true),
        ("{ file = '**/*', case = '*', rtol = 0.05 }, { key = 'mass', rtol = 1e-9 }", true),
        ("{ file = '*.*', rtol = 0.05 }, { key = 'mass', rtol = 1e-9 }", false),
        ("{ key = 'Temp_*', rtol = 0.05 }, { key = 'T*', rtol = 1e-9 }", false),
        ("{ file = '*.gz', rtol = 0.05 }, { file = '*.nc', rtol = 1e-9 }", false),
        ("{ ignore = true }, { key = 'mass', ignore = false }", true),
        ("{ ignore_lines = ['a'] }, { file = 'x.log', ignore_lines = ['b'] }", true),
        ("{ key = 'mass', rtol = 1e-9 }, { rtol = 0.05 }", false),
        ("{ rtol = 0.05 }, { key = 'mass', rtol = 1e-9, atol = 1 }", false),
        ("{ key = '/mass', rtol = 0.05 }, { key = 'mass', rtol = 1e-9 }", false),
        ("{ file = 'a.nc', rtol = 0.05 }, { file = '*.nc', rtol = 1e-9 }", false),
        ("{ aliases = { a = 'b' } }, { case = 'x', aliases = { c = 'd' } }", false),
    ] {
        let verdict = require_reachable(&try_written(tables).unwrap());
        assert_eq!(verdict.is_err(), is_shadowed, "{tables}");
    }
    let error = require_reachable(&try_written("{ rtol = 0.05 }, { key = 'mass', rtol = 1e-9 }").unwrap())
        .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("[[compare]] 2 (the rule for key `mass`) can never apply, as [[compare]] 1")
    );
}

#[test]
fn a_rule_that_matched_nothing_in_a_sweep_is_named_with_the_nearest() {
    let tables = "{ key = 'u_vel', rtol = 0 }, { file = 'flow.cvs', rtol = 0 }, { case = 'haet', rtol = 0 }, \
        { case = 'wave', key = 'uvel', rtol = 0 }, { key = 'spare', optional = true }, { key = 'uvel', atol = 1 }, \
        { key = 'runs.flux', atol = 1 }, { key = 'elapsed', ignore = true }, { file = '*.npy', atol = 1 }, { atol = 2 }";
    let (usage, array) = (
        Usage::new(&basemint_compare::RuleTable::flatten(&try_written(tables).unwrap())).unwrap(),
        npy_of(&[1.0]),
    );
    usage.see(
        "heat",
        &files(&[("flow.csv", "t,uvel\n0,1.5\n"), ("run.log", "elapsed 1.5\n")]),
        &rules(tables),
    );
    usage.see(
        "wave",
        &[files(&[("m.json", r#"{"runs": [{"flux": 1}], "vvel": 2}"#)])[0], ("x.npy", Input::Bytes(&array))],
        &rules(tables),
    );
    assert_eq!(
        Vec::from_iter(usage.unmatched().iter().map(ToString::to_string)),
        [
            "the rule for key `u_vel` matched no key; the nearest is `uvel`",
            "the rule for file `flow.cvs` matched no file; the nearest is `flow.csv`",
            "the rule for case `haet` matched no case; the nearest is `heat`",
            "the rule for case `wave` and key `uvel` matched no key; the nearest is `vvel`",
        ]
    );
}
