//! The tables, blocks and inserted lines of a log.

use proptest::prelude::*;

use crate::support::{assert_reports, diff, seeded, told};

fn thermo(energy: &str, seconds: &str) -> String {
    format!(
        "Step Temp TotEng\n0 3.0 -2.25\n50 1.75 {energy}\nLoop time of {seconds} on 1 procs\n\
         Section | avg time | %total\n-----\nPair | {seconds} | 58.9\n"
    )
}

#[test]
fn a_table_has_keys_of_its_own() {
    let (baseline, changed, slower) =
        (&thermo("-2.5", "0.5"), &thermo("-2.6", "0.5"), &thermo("-2.5", "0.7"));
    let blocks = |u| {
        format!(
            "displacements (vx) for time 1.0\n1 {u}\n2 0.02\nstresses (sxx) for time 1.0\n1 400.5\n2 380.5\n"
        )
    };
    let between = "{ between = ['^Step', '^Loop'] }";
    assert_reports(
        "run.log",
        &[
            (baseline, changed, "", "TotEng: 1 of 2 values differ; at line 3"),
            (baseline, changed, "{ key = 'TotEng', rtol = 0.1 }", "equivalent"),
            (baseline, changed, "{ key = 'column 3', rtol = 0.1 }", "equivalent"),
            (baseline, changed, "{ key = ['Temp', 'avg time', '%total'], ignore = true }", "TotEng: "),
            (baseline, slower, "{ key = ['Loop time of', 'avg time'], ignore = true }", "equivalent"),
            (baseline, slower, between, "equivalent"),
            (baseline, changed, between, "TotEng: "),
            (baseline, "Step Temp TotEng\n0 3.0 -2.25\n50 1.75 -2.5\n", between, "ending changed"),
            (&blocks("0.08"), &blocks("0.12"), "{ floor = 1e-3 }", "displacements.column 2: "),
        ],
    );
}

#[test]
fn line_and_ignore_text_reach_no_other_number() {
    let (by_line, stamp) = (
        "{ line = 'CG iterations', integers = 'tolerant', rtol = 0.1 }",
        r"{ ignore_text = ['^\[(\S+)\]'] }",
    );
    for name in ["run.log", "run.out"] {
        assert_reports(
            name,
            &[
                ("100 CG iterations\n7 cells\n", "105 CG iterations\n7 cells\n", by_line, "equivalent"),
                (
                    "100 CG iterations\n100 cells\n",
                    "100 CG iterations\n105 cells\n",
                    by_line,
                    "column 1: at line 2",
                ),
                ("[12:00:01] E = 1.5\n", "[13:41:59] E = 1.5\n", stamp, "equivalent"),
                ("[12:00:01] E = 1.5\n", "[13:41:59] E = 1.6\n", stamp, "E: "),
                ("[12:00:01] done\nE = 1.5\n", "E = 1.5\n", stamp, "1 line removed at line 1"),
            ],
        );
    }
    assert!(!diff("run.log", "a 1\n", "a 2\n", "{ ignore_text = ['.+'] }").compared);
}

#[test]
fn fields_that_touch_and_lists_that_wrap_are_read() {
    let (widths, list) = ("{ widths = [6, 6], header_line = 0, atol = 0.2 }", "{ format = 'fortran-list' }");
    assert_reports(
        "out.txt",
        &[
            ("1000.11000.2\n", "1000.21000.2\n", widths, "equivalent"),
            ("1000.11000.2\n", "1000.11000.9\n", widths, "column 2: "),
            (" u = 1.5 1.5 1.5\n 2.0\n", " u = 3*1.50, 2.\n", list, "equivalent"),
            (" u = 1.5 1.5 1.5\n 2.0\n", " u = 2*1.50, 2.\n", list, "1 line removed"),
            (" u = 1.5 1.5 1.5\n 2.0\n", " u = 3*1.50, 2.1\n", list, "after u.column 1: "),
        ],
    );
}

#[test]
fn inserted_lines_are_one_finding() {
    let rows = "1 1.5\n2 -7.5\n3 40.5\n4 0.25\n";
    assert_reports(
        "run.log",
        &[
            (
                &format!("top\n{rows}"),
                &format!("top\nS T E P 1\nINCREMENT 1\n{rows}"),
                "",
                "2 lines inserted at line 2; no number moved",
            ),
            (rows, "1 1.5\n3 40.5\n4 0.25\n", "", "1 line removed at line 2; no number moved"),
            (
                rows,
                "a\n1 1.5\n2 -7.5\nb\n3 40.5\n4 0.25\n",
                "",
                "2 lines inserted in 2 places, first at line 1",
            ),
            (rows, "a\n1 1.5\n2 -7.6\n3 40.5\n4 0.25\n", "", "column 2: 1 of 4 values differ; at line 3"),
            ("a\n1.5\nb\n", "c\n1.5\nb\n", "", "text: 1 of 3 values differ"),
        ],
    );
}

#[test]
fn rows_in_any_order_stay_in_their_step() {
    let dump = |first: &str, second: &str| format!("STEP 0\nid x\n{first}STEP 1\nid x\n{second}");
    let (early, late, any) = ("1 0.5\n2 0.6\n", "1 0.7\n2 0.8\n", "{ order = 'any' }");
    assert_reports(
        "dump.txt",
        &[
            (&dump(early, late), &dump("2 0.6\n1 0.5\n", late), any, "equivalent"),
            (&dump(early, late), &dump(late, early), any, "x: 4 of 4 values differ"),
            ("rank 0 has 1.5\nrank 1 has 2.5\n", "rank 1 has 2.5\nrank 0 has 1.5\n", any, "equivalent"),
            ("rank 0 has 1.5\nrank 1 has 2.5\n", "rank 1 has 1.5\nrank 0 has 2.5\n", any, "has: 2 of 2"),
        ],
    );
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_edit_passes_and_a_new_line_moves_no_number(
        lines in prop::collection::vec((0..4_usize, 0..6_u8), 1..40),
        place: prop::sample::Index,
        new_line in prop::sample::select(vec!["note", "step 9", "9.5 9.5"]),
    ) {
        let spell = |&(kind, n): &(usize, u8)| [format!("step {n}"), format!("{n}.5 1.0"), format!("E = {n}.25"), "done".into()][kind].clone();
        let mut lines = Vec::from_iter(lines.iter().map(spell));
        let baseline = lines.join("\n");
        lines.insert(place.index(lines.len() + 1), new_line.into());
        let reports = [diff("a.log", &baseline, lines.join("\n"), ""), diff("a.log", lines.join("\n"), &baseline, "")];
        for (report, done) in reports.iter().map(told).zip(["inserted", "removed"]) {
            prop_assert!(report.starts_with(&format!("1 line {done}")) && report.contains("no number moved"), "{}", report);
        }
    }
}
