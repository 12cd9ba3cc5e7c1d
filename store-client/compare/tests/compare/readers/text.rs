use basemint_compare::Status;

use crate::support::{assert_reports, diff, on_threads, told};

#[test]
fn every_spelling_of_a_number_has_its_value() {
    for (spelling, plain) in [
        ("0.1234D+03", "123.4"),
        ("1.5q-2", "0.015"),
        ("0.1234-100", "1.234e-101"),
        ("-.500+200", "-5e199"),
        ("+5.", "5.0"),
        ("1E3", "1000.0"),
        ("1.0E+00-2.0E+00", "1.0 -2.0"),
        ("-0x1.8p+1", "-3.0"),
        ("-nan(ind)", "NaN"),
        ("+Infinity", "inf"),
        ("(1.e0+2.50j)", "(1.0+2.5j)"),
        ("t=2.50ms", "t= 2.5ms"),
    ] {
        assert_eq!(told(&diff("out", spelling, plain, "{ rtol = 0 }")), "equivalent", "{spelling}");
    }
}

#[test]
fn what_only_looks_like_a_number_is_compared_as_words() {
    for (baseline, new) in [
        ("v1.10", "v1.1"),
        ("1.2.10", "1.2.1"),
        ("commit 3e5f1a", "commit 30e4f1a"),
        ("x_1.50", "x_1.5"),
        ("1e999", "2e999"),
        ("1e-999", "0.0"),
        ("info", "INFo"),
        ("1.0 ******", "1.0 2.0"),
        ("1.0 2.0", "1.0"),
        ("a b", "ab"),
        ("0,05", "0,5"),
        ("-0,5", "0,5"),
        ("dec -00 30 00", "dec +00 30 00"),
        ("-0:30:00", "0:30:00"),
        ("-0°30", "0°30"),
        ("123456789012345678901234567890123456789012", "123456789012345678901234567890123456789013"),
    ] {
        let report = told(&diff("out", baseline, new, "{ rtol = 0.9 }"));
        assert_eq!(report, format!("text: at line 1: baseline {baseline:?}, new {new:?}"));
    }
}

#[test]
fn findings_name_the_label_and_the_line() {
    assert_reports(
        "run.log",
        &[
            ("a  b\t1.0\n\nc 2\n", "\u{feff} a b 1.0000001 \r\nc   2", "", "equivalent"),
            ("1.0\r2.0\r", "1.0\n2.0\n", "", "equivalent"),
            (
                "\nt = 1 s, total  energy = 2.0\n",
                "\r\nt = 1 s, total energy = 2.5\r\n",
                "",
                "total energy: at line 2: baseline 2.0, new 2.5",
            ),
            (
                "1 1.0\n2 2.0\n",
                "1 1.0\n2 2.1\n",
                "",
                "column 2: 1 of 2 values differ; at line 2: baseline 2.0, new 2.1",
            ),
            ("u: 1.0 2.0\n", "u: 1.0 2.1\n", "", "u.column 2: at line 1"),
            ("u: 1.0 2.0\n", "u: 1.0 2.1\n", "{ key = 'u', rtol = 0.1 }", "u.column 2: at line 1"),
            ("u: 1.0 2.0\n", "u: 1.0 2.1\n", "{ key = 'u.*', rtol = 0.1 }", "equivalent"),
            ("u: 1.0 2.0\n", "u: 1.0 2.0000001\n", "{ key = 'u', rtol = 0 }", "u.column 2: at line 1"),
            ("steps 10000000\n", "steps 10000001\n", "", "steps: at line 1"),
            ("mass 1.0\nresidual 2e-13\n", "mass 1.0\nresidual 4e-13\n", "", "residual: "),
            ("range 0.5-100\n", "range 0.7-200\n", "{ atol = 1e-8 }", "range"),
            ("1,000E+05\n", "1,000E+06\n", "", "E: at line 1: baseline 5, new 6"),
            ("é\u{a0}a\n", "e\u{301} a\n", "", r#"text: at line 1: baseline "é\u{a0}a", new "e\u{301} a""#),
            ("steps.....12\n", "steps.....120\n", "", "steps: at line 1: baseline 12, new 120"),
            ("rows 1..12\n", "rows 1..120\n", "", "rows 1: at line 1: baseline 12, new 120"),
            ("mass.....1.0\n", "mass.....1.0000001\n", "", "equivalent"),
            ("x nan\n", "x 1.0\n", "", "x: at line 1: baseline NaN, new 1.0"),
            ("1.0\n2.0\n3.0\n", "1.0\n", "", "2 lines removed at line 2; no number moved (\"2.0\")"),
            ("1.0\n", "\n", "", "1 line removed"),
            (
                "Run on Monday\nx 1.0\n",
                "Run on Friday\nRun on 2 cores\nx 1.0\n",
                "{ ignore_lines = ['^Run on'] }",
                "equivalent",
            ),
            (
                "x 1.0 elapsed 3.2\n",
                "x 1.0 elapsed 7.1\n",
                "{ key = 'elapsed', ignore = true }",
                "equivalent",
            ),
        ],
    );
}

#[test]
fn utf16_is_read_and_other_bytes_are_kept_apart() {
    let utf16: Vec<u8> = "\u{feff}é 1.0\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(diff("out.txt", "é 1.0\n", utf16, "").status, Status::Equivalent);
    assert_eq!(diff("out.txt", b"\xb5 1.0", b"\xb5 1.00", "").status, Status::Equivalent);
    assert_eq!(diff("out.txt", b"\xb5 1.0", b"\xb0 1.0", "").status, Status::Different);
}

#[test]
fn a_long_file_gives_one_report_on_any_number_of_threads() {
    // The large last value sets the floor for the lines before it, in earlier batches.
    let file = |noise: &str, wrong: &str, end: &str| {
        let line = |n| format!("{n} {}{end}", if n % 30_000 == 7 { wrong } else { noise });
        (0..70_000).map(line).collect::<String>() + "0 1e3"
    };
    let (baseline, new) = (file("1e-11", "1.0", "\n"), file("3e-11", "2.0", "\r\n"));
    let [one, several] =
        [1, 3].map(|threads| on_threads(threads, || diff("big.dat", &baseline, &new, "{ floor = 1e-12 }")));
    assert!(told(&one).starts_with("column 2: 3 of 70001 values differ; worst at line 8:"), "{}", told(&one));
    assert_eq!(one, several);
}

#[test]
fn more_labels_than_are_tracked_are_all_judged() {
    let file = |value: &str| (0..25_000).map(|n| format!("site{n} {value}\n")).collect::<String>();
    let report = diff("sites.txt", file("1.0"), file("2.0"), "");
    assert_eq!(report.findings.len() as u64 + report.omitted_findings, 25_000);
}

#[test]
fn binary_data_after_a_long_header_are_compared_by_bytes() {
    let file = |data: &[u8]| ["COMMENT of any length\n".repeat(10_000).as_bytes(), data].concat();
    let (baseline, new) = (file(b"\0\x20\x3f"), file(b"\0\x09\x3f"));
    assert!(told(&diff("x.vtk", &baseline, &new, "")).starts_with("bytes differ from offset 220001"));
    assert_eq!(diff("x.vtk", &baseline, &new, "{ format = 'text' }").status, Status::Equivalent);
}
