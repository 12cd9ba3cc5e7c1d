use basemint_compare::json::{Charset, parse, write};
use basemint_compare::{Input, Rounding, Status, compare};
use basemint_needs::needs;

use crate::support::{diff, python, rules, told};

#[needs("python")]
#[test]
fn writes_and_rounds_as_python_does() {
    let folder = tempfile::tempdir().unwrap();
    let script = r#"
import json, random, struct
random.seed(1)
floats = [struct.unpack("d", random.randbytes(8))[0] for _ in range(3000)]
floats += [sign * m * 10.0**e for e in range(-9, 24) for m in (1, 1.5, 9.9999995, random.random()) for sign in (1, -1)]
floats += [2.0**50 + n / 4 for n in range(40)] + [2.0**-n for n in range(80)] + [1234567.5, 1234568.5]
floats += [0.0, -0.0, 5e-324, float("inf"), float("-inf"), float("nan")]
rest = {"big": [10**40, -2**63, 0], "é\U0001f600": "\x7f\x00\b\f\n\r\t\"\\/\u2028", "\uffff": [], "\U00010000": {}, "Z": [None, True]}
for name, values, escaped in [("ascii", floats, True), ("utf8", floats, False), ("rounded", [float(f"{x:.7g}") for x in floats], True)]:
    text = json.dumps({"floats": values, **rest}, indent=2, sort_keys=True, ensure_ascii=escaped)
    open(name, "wb").write((text + "\n").encode())
"#;
    python(script, folder.path());
    let assert_written = |text: String, name: &str| {
        let expected = std::fs::read_to_string(folder.path().join(name)).unwrap();
        text.lines().zip(expected.lines()).for_each(|(ours, theirs)| assert_eq!(ours, theirs, "{name}"));
        assert_eq!(text.len(), expected.len(), "{name}");
    };
    let mut value = parse(&std::fs::read(folder.path().join("ascii")).unwrap()).unwrap();
    assert_written(write(&value, Charset::Ascii), "ascii");
    assert_written(write(&value, Charset::Utf8), "utf8");
    value.round(7);
    assert_written(write(&value, Charset::Ascii), "rounded");
}

#[test]
fn bad_documents_are_refused_with_their_place() {
    let deep = "[".repeat(100_000);
    for (text, expected) in [
        ("{\"a\": 1,\n \"a\": 2}", "line 2, column 6: duplicate key \"a\""),
        ("[1, 2", "line 1, column 5: EOF while parsing a list"),
        ("[1e999]", "line 1, column 2: number too large for a 64-bit float"),
        ("{} {}", "line 1, column 4: trailing characters"),
        (&deep, "line 1, column 129: nested deeper than the limit of 128 levels"),
    ] {
        assert_eq!(parse(text.as_bytes()).unwrap_err().to_string(), expected);
    }
    assert_eq!(parse("\u{feff}[1]".as_bytes()), parse(b"[1]"));
}

#[test]
fn findings_name_the_key_both_values_and_the_tolerance() {
    for (baseline, new, expected) in [
        (r#"{"a": 1.0}"#, r#"{ "a": 1.0000001 }"#, "equivalent"),
        (r#"{"a": 1}"#, r#"{"a": 1.0}"#, "equivalent"),
        ("[NaN, Infinity, -0.0]", "[NaN,Infinity,0.0]", "equivalent"),
        (
            r#"{"a": {"b": 2e-13}}"#,
            r#"{"a": {"b": 4e-13}}"#,
            "a.b: baseline 2e-13, new 4e-13, off by 2e-13, relative 0.5 (rtol 1e-06, from the defaults); 0 digits agree",
        ),
        (
            r#"{"n": 100000000000000000000001}"#,
            r#"{"n": 100000000000000000000002}"#,
            "n: baseline 100000000000000000000001, new 100000000000000000000002, off by 1.0, relative 1e-23 \
             (exact, from the rule for integers); 23 digits agree",
        ),
        (r#"{"a": NaN}"#, r#"{"a": 1}"#, "a: baseline NaN, new 1"),
        (r#"{"a": 1}"#, r#"{"a": NaN}"#, "a: baseline 1, new NaN"),
        (r#"{"a": Infinity}"#, r#"{"a": 1e308}"#, "a: baseline Infinity, new 1e+308"),
        (r#"{"a": true}"#, r#"{"a": 1}"#, "a: baseline true, new 1"),
        (r#"{"a": [1, 2]}"#, r#"{"a": [1, 2, 3]}"#, "a: shape changed from [2] to [3]"),
        (r#"{"a": []}"#, r#"{"a": {}}"#, "a: type changed from list to object"),
        (r#"{"a": 1}"#, r#"{"b\n": 1}"#, "a: missing from the new file\nb\\n: extra: not in the baseline"),
        (
            r#"[{"s": "x"}, {"s": "y"}]"#,
            r#"[{"s": "x"}, {"s": "z"}]"#,
            "s: 1 of 2 values differ; at [1].s: baseline \"y\", new \"z\"",
        ),
        ("[1]", "", "size changed from 3 bytes to 0 bytes"),
        (
            "[1]",
            "[1",
            "unreadable: new file: cannot be read as JSON: line 1, column 2: EOF while parsing a list",
        ),
    ] {
        assert_eq!(told(&diff("m.json", baseline, new, "")), expected);
    }
}

#[test]
fn the_floor_reaches_only_the_same_list() {
    let status = |baseline: &str, new: &str| diff("m.json", baseline, new, "{ floor = 1e-12 }").status;
    assert_eq!(status("[[1e-17], [1.0]]", "[[3e-17], [1.0]]"), Status::Equivalent);
    assert_eq!(status("[1e-17, 1e20]", "[3e-17, 1e20]"), Status::Different);
    for series in [r#"[{"v": [1.0]}, {"v": [@]}]"#, r#"[{"v": 1.0}, {"v": @}]"#] {
        assert_eq!(status(&series.replace('@', "1e-17"), &series.replace('@', "3e-17")), Status::Different);
    }
}

#[test]
fn rounding_is_allowed_for_unless_a_rule_asks_for_more() {
    for (new, tables, rounding, passes) in [
        ("[1.0000014]", "", Rounding::None, false),
        ("[1.0000014]", "", Rounding::Baseline(7), true),
        ("[1.0000016]", "", Rounding::Baseline(7), false),
        ("[1.0000104]", "{ rtol = 1e-5 }", Rounding::Baseline(7), true),
        ("[1.0000104]", "{ rtol = 1e-5 }", Rounding::Both(7), true),
        ("[1.0000106]", "{ rtol = 1e-5 }", Rounding::Both(7), false),
        ("[1.0000003]", "{ rtol = 1e-12 }", Rounding::Baseline(7), false),
        ("[1.0000003]", "{ rtol = 0 }", Rounding::Both(7), false),
        ("[1.0000009]", "{ rtol = 6e-7 }", Rounding::Baseline(7), false),
        ("[1.0000000000001]", "{ rtol = 1e-12 }", Rounding::Baseline(7), true),
    ] {
        let report =
            compare("m.json", Input::Bytes(b"[1.0]"), Input::Bytes(new.as_bytes()), &rules(tables), rounding);
        assert_eq!(report.status.passes(), passes, "{new} {rounding:?}");
    }
}

#[test]
fn the_worst_findings_are_kept_and_the_rest_counted() {
    let document = |value: fn(u32) -> f64| {
        format!(
            "{{{}}}",
            (1..=1000).map(|n| format!("\"k{n}\": {:?}", value(n))).collect::<Vec<_>>().join(",")
        )
    };
    let report = diff("m.json", document(|_| 1.0), document(|n| 1.0 + f64::from(n)), "");
    assert_eq!((report.findings.len(), report.omitted_findings), (200, 800));
    assert_eq!((&*report.findings[0].key, &*report.findings[199].key), ("k1000", "k801"));
}

#[test]
fn reports_are_strict_json() {
    let report = diff("m.json", r#"{"a": NaN}"#, r#"{"a": 1}"#, "");
    let json = serde_json::to_value(&report).unwrap();
    assert_eq!(json["status"], "different");
    assert_eq!(json["findings"][0]["kind"], "values");
    assert_eq!(
        json["findings"][0]["first_mismatch"],
        serde_json::json!({"at": "", "baseline": "NaN", "new": 1})
    );
}
