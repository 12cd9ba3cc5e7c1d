use basemint_compare::{Input, Rounding, Status, compare, loosened};

use crate::support::{assert_reports, diff, rules, try_rules};

#[test]
fn bad_rules_are_refused_by_name() {
    for (table, expected) in [
        ("{ rtol = -1 }", "`rtol` is -1, but must be a finite number"),
        ("{ atol = nan }", "`atol` is NaN"),
        ("{ floor = inf }", "`floor` is inf"),
        ("{ pixel_share = 5 }", "`pixel_share` is 5, but must be below 1"),
        ("{ file = '*.nc' }", "sets nothing"),
        ("{ rtoll = 1 }", "unknown field `rtoll`"),
        ("{ formula = 'numpy' }", "expected one of `symmetric`, `baseline`, `actual`"),
        ("{ file = '[a', rtol = 1 }", "`file` has the invalid pattern \"[a\""),
        ("{ key = '', rtol = 1 }", "leave `key` out"),
        ("{ ignore_lines = ['('] }", "`ignore_lines` has the invalid pattern \"(\""),
        ("{ ignore_lines = ['date|'] }", "it matches every line"),
        ("{ key = 'a', format = 'text' }", "`format` applies to a whole file"),
        ("{ delimiter = 'é' }", "one ASCII character"),
    ] {
        let error = try_rules(table).unwrap_err().to_string();
        assert!(error.contains(expected), "{table}: {error}");
    }
}

#[test]
fn file_patterns_match_as_in_gitignore() {
    for (pattern, name, matches) in [
        ("*.nc", "a/b/c.nc", true),
        ("*.nc", "c.nc.gz", true),
        ("*.nc", "c.ncx", false),
        ("plots", "run/plots/a.png", true),
        ("plots/", "plots/a.png", true),
        ("plots/*.png", "run/plots/a.png", false),
        ("plots/*.png", "plots/old/a.png", false),
        ("./a.txt", "a.txt", true),
        ("/a.txt", "b/a.txt", false),
    ] {
        assert_eq!(
            rules(&format!("{{ file = '{pattern}', ignore = true }}")).ignores_file(name),
            matches,
            "{pattern} {name}"
        );
    }
    assert!(!rules("{ key = '*', ignore = true }").ignores_file("a"));
    assert!(!rules("{ key = 'x', ignore = false }, { ignore = true }").ignores_file("a"));
}

#[test]
fn key_patterns_match_names_at_any_depth() {
    for (pattern, document, matches) in [
        ("flux", r#"{"flux": @}"#, true),
        ("flux", r#"{"runs": [{"flux": {"mean": [[@]]}}]}"#, true),
        ("flux", r#"{"flux_error": @}"#, false),
        ("flux", r#"{"flux.error": @}"#, false),
        ("flux*", r#"{"flux_error": @}"#, true),
        ("/flux", r#"{"a": {"flux": @}}"#, false),
        ("runs.flux", r#"{"runs": [{"flux": @}]}"#, true),
        ("runs[*].flux", r#"{"runs": [{"flux": @}]}"#, true),
        ("runs/flux", r#"{"runs": {"old": {"flux": @}}}"#, false),
        ("runs/**/flux", r#"{"runs": {"old": {"flux": @}}}"#, true),
        ("ESM1.5", r#"{"ESM1.5": @}"#, true),
        ("u [m/s]", r#"{"u [m/s]": @}"#, true),
        ("s", r#"{"m/s": @}"#, false),
    ] {
        let tables = format!("{{ key = '{pattern}', rtol = 0.5 }}");
        let report = diff("a.json", document.replace('@', "1.0"), document.replace('@', "1.1"), &tables);
        assert_eq!(report.status.passes(), matches, "{pattern} in {document}");
    }
}

#[test]
fn each_setting_comes_from_the_first_rule_that_sets_it() {
    let (baseline, new) = (r#"{"a": 1.0}"#, r#"{"a": 1.5}"#);
    assert_reports(
        "m.json",
        &[
            (baseline, new, "{ key = 'a', rtol = 0 }, { rtol = 1, atol = 0.5 }", "equivalent"),
            (
                baseline,
                new,
                "{ key = 'a', rtol = 0 }, { name = 'the preset', rtol = 1, atol = 0.25, floor = 0 }",
                "a: baseline 1.0, new 1.5, off by 0.5, relative 0.333 (rtol 0.0, atol 0.25, from the rule for key `a` and the preset)",
            ),
            (baseline, new, "{ rtol = 0.4 }", "equivalent"),
            (baseline, new, "{ rtol = 0.4, formula = 'baseline' }", "a: "),
            (baseline, new, "{ rtol = 0.4, atol = 0.1, formula = 'baseline' }", "equivalent"),
            (baseline, new, "{ rtol = 0.4, formula = 'actual' }", "equivalent"),
            (new, baseline, "{ rtol = 0.4, formula = 'actual' }", "a: "),
        ],
    );
}

#[test]
fn integers_are_exact_unless_a_rule_names_them_or_says_so() {
    let (baseline, new) = (r#"{"n": 1000000000}"#, r#"{"n": 1000000003}"#);
    assert_reports(
        "m.json",
        &[
            (baseline, new, "{ rtol = 0.1 }", "n: "),
            (baseline, new, "{ key = 'n', rtol = 0.1 }", "equivalent"),
            (baseline, new, "{ key = 'n', atol = 2 }", "n: "),
            (baseline, new, "{ key = 'n', rtol = 0.1, integers = 'exact' }", "n: "),
            (baseline, new, "{ integers = 'tolerant' }", "equivalent"),
        ],
    );
}

#[test]
fn a_rule_for_a_case_applies_to_that_case_alone() {
    let all = rules("{ case = 'heat/*', rtol = 0.5 }");
    let status =
        |rules| compare("m.json", Input::Bytes(b"1.0"), Input::Bytes(b"1.1"), &rules, Rounding::None).status;
    assert_eq!(status(all.for_case("heat/fine/2")), Status::Equivalent);
    assert_eq!(status(all.for_case("wave/heat/1")), Status::Different);
    assert_eq!(status(all), Status::Different);
}

#[test]
fn ignoring_everything_is_no_comparison() {
    let all_keys = "{ key = '*', ignore = true }";
    for (name, baseline, new, tables, compared) in [
        ("m.json", r#"{"a": 1, "b": 1}"#, r#"{"a": 2, "b": 1}"#, "{ key = 'a', ignore = true }", true),
        ("m.json", r#"{"a": 1}"#, r#"{"b": 2}"#, all_keys, false),
        ("m.json", "{}", "{ }", "", true),
        ("m.json", "[1]", "[1]", "{ ignore = true }", false),
        (
            "t.csv",
            "id,x\n1,2\n",
            "id,x\n1,3\n",
            "{ key = 'x', ignore = true }, { key_columns = ['id'] }",
            false,
        ),
        ("log", "time 1\n", "time 2\n", all_keys, false),
        ("log", "time 1\n", "time 2\n", "{ ignore_lines = ['time'] }", false),
    ] {
        let report = diff(name, baseline, new, tables);
        assert_eq!((report.status.passes(), report.compared), (true, compared), "{baseline} {tables}");
    }
    let keep_version = "{ key = 'meta.version', ignore = false }, { key = 'meta', ignore = true }";
    assert_reports("m.json", &[(r#"{"meta": {"version": 1}}"#, "{}", keep_version, "meta: missing")]);
}

#[test]
fn loosening_is_reported_and_tightening_is_not() {
    for (base, head, expected) in [
        ("", "{ rtol = 1e-3 }", "rtol rose from 1e-06 to 0.001 in a.nc or 1 more"),
        ("{ file = '*.nc', atol = 1 }", "{ atol = 1 }", "atol rose from 0.0 to 1.0 in b.csv"),
        ("{ key = 'x', rtol = 1e-9 }", "", "rtol rose from 1e-09 to 1e-06 for key `x` in a.nc or 1 more"),
        (
            "{ key = 'x', rtol = 0 }, { rtol = 1 }",
            "{ rtol = 1 }, { key = 'x', rtol = 0 }",
            "rtol rose from 0.0 to 1.0 for key `x`",
        ),
        ("{ floor = 1e-9 }", "", "`floor` was removed, so the default allowances apply"),
        ("", "{ file = 'b.csv', ignore = true }", "`ignore` was set in b.csv"),
        ("", "{ key = 'x', ignore = true }", "`ignore` was set for key `x`"),
        ("{ key = 'history', ignore = false }", "", "`ignore = false` was removed"),
        ("", "{ formula = 'baseline' }", "formula changed from symmetric to baseline"),
        ("", "{ integers = 'tolerant' }", "integers are no longer exact"),
        (
            "{ rtol = 0.1 }",
            "{ key = 'n', rtol = 0.1 }, { rtol = 0.1 }",
            "rtol 0.1 now reaches integers for key `n`",
        ),
        ("{ ignore_lines = ['a'] }", "{ ignore_lines = ['a', 'b'] }", "lines that match `b` are now ignored"),
        ("", "{ key_columns = ['id'] }", "`key_columns` changed"),
        ("", "{ pixel_share = 0.1 }", "pixel_share rose"),
        ("{ format = 'bytes' }", "", "`format` changed"),
    ] {
        let warnings = loosenings(base, head);
        assert!(matches!(&warnings[..], [only] if only.starts_with(expected)), "{head}: {warnings:?}");
    }
    let several =
        "{ key = 'x', rtol = 0.1 }, { key = 'y', rtol = 1e-9 }, { key = 'z', ignore = true }, { atol = 1 }";
    for (base, head) in [
        (several, several),
        ("{ rtol = 1e-3 }", "{ rtol = 1e-4 }"),
        ("", "{ key = 'x', rtol = 1e-9 }, { floor = 0 }, { integers = 'exact' }"),
        ("{ key = 'x', ignore = true }, { ignore_lines = ['a'] }", ""),
        ("", "{ file = '*.png', rtol = 1 }, { case = 'wave', ignore = true }"),
        ("{ rtol = 1e-3 }", "{ rtol = 1e-3 }, { rtol = 1 }"),
    ] {
        assert_eq!(loosenings(base, head), [""; 0], "{head}");
    }
}

fn loosenings(base: &str, head: &str) -> Vec<String> {
    let [base, head] = [base, head].map(|tables| rules(tables).for_case("heat"));
    loosened(&base, &head, ["a.nc", "b.csv"]).iter().map(ToString::to_string).collect()
}
