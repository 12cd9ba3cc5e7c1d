//! Where a file can be read in two ways, no reader takes the one that passes.

use basemint_compare::Status;

use crate::support::{assert_reports, diff, suggested, told};

const TABLE: &str = "id,u\n1,1.5\n2,2.5\n3,3.5\n";

#[test]
fn a_row_that_may_be_no_data_is_one_finding_and_its_rule_leaves_it_out() {
    for (saved, what) in [
        ("id,u\n1,1.5\n,\n,\n2,2.5\n3,3.5\n", "rows of empty cells: 2 @ rows, the first: line 3"),
        ("id;u\n1;1,5\n2;2,5\n3;3,5\n\"\";\"\"\n", "rows of empty cells: 1 @ row: line 5"),
        ("id\tu\n1\t1.5\n\t\n2\t2.5\n3\t3.5\n", "rows of empty cells: 1 @ row: line 3"),
        (
            "ERROR: solver diverged (step 12)\nid,u\n1,1.5\n2,2.5\n3,3.5\n",
            "above the header: 1 @ row: line 1",
        ),
        (
            "Flows;\n\"by site, in m/s\";\n;\nid;u\n1;1,5\n2;2,5\n3;3,5\n",
            "above the header: 2 @ rows, the first: line 1",
        ),
        ("# mass = 12.75\nid,u\n1,1.5\n2,2.5\n3,3.5\n", "above the header: 1 @ row: line 1"),
        ("id,u\n1,1.5\n# restarted\n2,2.5\n3,3.5\n", "comments: 1 @ row: line 3"),
    ] {
        for tables in ["{ rtol = 1e-6 }", "{ key_columns = ['id'] }"] {
            for (baseline, new, side) in [(TABLE, saved, "extra"), (saved, TABLE, "missing")] {
                let report = diff("t.csv", baseline, new, tables);
                assert!(
                    report.findings.len() == 1 && told(&report).starts_with(&what.replace('@', side)),
                    "{}",
                    told(&report)
                );
                let excused = format!("{}, {tables}", suggested(&report));
                assert_eq!(told(&diff("t.csv", baseline, new, &excused)), "equivalent", "{saved} {excused}");
            }
            // The rest are still compared in step.
            let report = told(&diff("t.csv", TABLE.replace("3.5", "3.6"), saved, tables));
            assert!(report.lines().count() == 2 && report.contains("\nu: 1 of 3 values differ"), "{report}");
        }
    }
}

#[test]
fn one_rule_leaves_out_all_such_rows_and_keeps_what_was_ignored() {
    let (saved, known) = (format!("Flows\n{TABLE},\n# end\nDone\n"), "{ ignore_lines = ['^Done'] }");
    let report = diff("t.csv", TABLE, &saved, known);
    assert_eq!(report.findings.len(), 3);
    assert_eq!(
        told(&diff("t.csv", TABLE, &saved, &format!("{}, {known}", suggested(&report)))),
        "equivalent"
    );
}

#[test]
fn what_both_sides_have_beside_their_data_is_compared() {
    let with = |footer: &str| format!("{TABLE}{footer}\n");
    assert_reports(
        "t.csv",
        &[
            (&with("# total = 2.500000"), &with("# total = 2.500001"), "", "equivalent"),
            (&with("# total = 2.5"), &with("# total = 2.6"), "", "total: at line 5"),
            (&with("# converged"), &with("# diverged"), "{ key_columns = ['id'] }", "text: at line 5"),
            (&with(","), &with(",").replace('\n', "\r\n"), "", "equivalent"),
            ("u\n\"\"\n1.5\n2.5\n", "u\n1.5\n2.5\n\"\"\n", "", "u: 3 of 3 values differ"),
            (
                "u,v\n1.5,1\n2.5,2\n3.5,3\n",
                "u,v\n,\n2.5,2\n3.5,3\n",
                "",
                "u: 1 of 3 values differ; at line 2",
            ),
            ("u\n1.5\n\n2.5\n", "u\n1.5\n2.5\n", "", "rows of empty cells: 1 missing row: line 3"),
            ("u\n1.5\n2.5", "u\r\n1.5\r\n2.5\r\n", "", "equivalent"),
            ("u\n#N/A\n1.5\n2.5\n", "u\n1.5\n#N/A\n2.5\n", "", "comments: "),
            ("u\n0.5\n#N/A\n1.5\n", "u\n0.5\n1.5\n#N/A\n", "", "comments: "),
        ],
    );
}

#[test]
fn an_empty_cell_keeps_its_column() {
    let fixed = |row: &str| format!(" step   inflow  outflow\n    0     0.50     0.25\n{row}\n");
    let (left, right) = (fixed("    1     1.50"), fixed("    1              1.50"));
    assert_reports(
        "o.txt",
        &[
            (&left, &right, "", "line 3: its cells moved from columns 1, 2 to 1, 3"),
            (&left, &right, "{ delimiter = ' ' }", "inflow: "),
            (&fixed("    1       ok"), &fixed("    1                ok"), "", "line 3: its cells moved"),
            (&fixed("          1.50"), &fixed("                   1.50"), "", "line 3: its cells moved"),
            ("t\tu\tv\n0\t1.5\t\n", "t\tu\tv\n0\t\t1.5\n", "", "line 2: its cells moved"),
            ("t\tu\tv\n0\t1.5\n", "t\tu\tv\n0\t\t1.5\n", "", "line 2: its cells moved"),
            ("0\t1.5\t\n", "0\t\t1.5\n", "", "line 1: its cells moved"),
            ("1.5\t\n", "\t1.5\n", "", "line 1: its cells moved"),
            (
                "t   u   v\n=========\n0 1.5\n",
                "t   u   v\n=========\n0     1.5\n",
                "",
                "line 3: its cells moved",
            ),
            (
                "  1   1.50\n  2   2.50   3.50\n",
                "  1          1.50\n  2   2.50   3.50\n",
                "",
                "line 1: its cells moved from character 7 to character 14",
            ),
            (
                "   inflow  outflow\n0     1.5\n1              2.5\n",
                "   inflow  outflow\n0              1.5\n1     2.5\n",
                "",
                "line 2: its cells moved",
            ),
            (
                " step   in flow  out flow\n    1    1.5000\n",
                " step   in flow  out flow\n    1              1.5000\n",
                "",
                "line 2: its cells moved",
            ),
            ("u\tv\n1.5\t2.5\n", "u\tv\n1.5\t2.5\n\t\n\t\n", "", "rows of empty cells: 2 extra rows"),
            ("mass 1.0\n", "mass 1.0\n\t\n", "", "equivalent"),
            // Mere padding does not count.
            (&left, "step inflow outflow\n0    0.50   0.25\n1    1.50\n", "", "equivalent"),
            ("x = 1.0\ny = 2.0\n", "x =        1.0\ny =        2.0\n", "", "equivalent"),
            ("mass\t1.0\n", "mass\t\t1.0\n", "", "equivalent"),
        ],
    );
}

#[test]
fn a_rule_on_one_number_of_a_line_covers_that_number_alone() {
    let (baseline, ignored) = ("elapsed 0.52 | 1 | -75.3\n", "{ key = 'elapsed', ignore = true }");
    assert_reports(
        "run.log",
        &[
            (baseline, "elapsed 0.61 | 1 | -75.3\n", ignored, "equivalent"),
            (baseline, "elapsed 0.61 | 1 | NaN\n", ignored, "elapsed.column 3: "),
            (baseline, "elapsed 0.61 | 1 | -75.4\n", "{ key = 'elap*', rtol = 0.5 }", "elapsed.column 3: "),
        ],
    );
}

#[test]
fn numbers_in_a_coloured_log_are_numbers() {
    let line = |value: &str| format!("\x1b[1menergy\x1b[0m \x1b[32m{value}\x1b[0m\n");
    assert_reports(
        "run.log",
        &[
            (&line("1.234567891"), &line("1.234567892"), "", "equivalent"),
            (&line("1.2"), &line("1.3"), "", "energy: at line 1"),
        ],
    );
}

#[test]
fn binary_is_never_read_as_text() {
    let classes = |pattern: &[u8]| pattern.repeat(40);
    for (baseline, new) in [
        (classes(&[10, 12, 13]), classes(&[12, 12, 10])),
        (vec![10, 12, 13], vec![12, 12, 10]),
        (b"\n\n\n\xc8\xc8\n\xc8\n".to_vec(), b"\n\xc8\xc8\n\n\n\xc8\n".to_vec()),
        (b"\t\n\x0b\x0c".to_vec(), b"\x0c\n\t\x0b".to_vec()),
        (classes(b"A  \t"), classes(b"A\t  ")),
        (classes(&[9, 32, 32]), classes(&[32, 9, 10])),
        (b"\xff\xfe\x00\xd8AABB".to_vec(), b"\xff\xfe\x77\xd9AABB".to_vec()),
    ] {
        for name in ["o.raw", "o.csv"] {
            assert!(
                told(&diff(name, &baseline, &new, "")).starts_with("bytes differ"),
                "{name} {baseline:?}"
            );
        }
    }
}

#[test]
fn json_lines_may_be_named_json() {
    let lines = |value: &str| format!("{{\"u\": 1.5}}\n{{\"u\": {value}}}\n");
    assert_eq!(diff("o.json", lines("2.5"), lines("2.500001"), "").status, Status::Equivalent);
    assert!(
        told(&diff("o.json", lines("2.5"), lines("2.6"), ""))
            .starts_with("u: 1 of 2 values differ; at [line 2].u")
    );
}

#[test]
fn a_comma_is_no_decimal_mark_wherever_the_file_has_a_point() {
    let table = |pair: &str| format!("atoms;v\n{pair};1\n{}a;1.5\n", "a;2\n".repeat(600));
    assert_reports("t.csv", &[(&table("3,1"), &table("3,10"), "", "atoms: 1 of 602 values differ")]);
}

#[test]
fn another_encoding_is_named() {
    let unmarked = Vec::from_iter("n,x\ncafé,1.5\n".encode_utf16().flat_map(u16::to_le_bytes));
    for saved in [&b"n,x\ncaf\xe9,1.5\n"[..], &unmarked] {
        let report = diff("t.csv", "n,x\ncafé,1.5\n", saved, "");
        assert!(!report.status.passes() && report.notes[0].starts_with("only the new file is not UTF-8"));
    }
}
