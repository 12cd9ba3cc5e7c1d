//! Each setting that loosens: what it is for passes, a real change still fails, and the gate knows of it.

use basemint_compare::summary::{compare_summaries, summarise};
use basemint_compare::{Input, Status, check_bounds, loosened};

use crate::support::{diff, npy, rules, told};

/// A table, given as lines that `;` parts, in each format that can hold one.
fn files(table: &str) -> Vec<(&'static str, Vec<u8>)> {
    let lines = Vec::from_iter(table.split(';').map(|line| Vec::from_iter(line.split_whitespace())));
    let (names, rows) = (&lines[0], &lines[1..]);
    let joined = |mark| String::from_iter(lines.iter().map(|line| line.join(mark) + "\n"));
    let object = |members: &mut dyn Iterator<Item = String>| {
        format!(
            "{{{}}}",
            Vec::from_iter(names.iter().zip(members).map(|(name, value)| format!("\"{name}\": {value}")))
                .join(", ")
        )
    };
    let objects = Vec::from_iter(rows.iter().map(|row| object(&mut row.iter().map(ToString::to_string))));
    let list = |column: usize| format!("[{}]", Vec::from_iter(rows.iter().map(|row| row[column])).join(", "));
    let fields = Vec::from_iter(names.iter().map(|name| format!("('{name}', '<f8')"))).join(", ");
    let values =
        Vec::from_iter(rows.iter().flatten().flat_map(|cell| cell.parse().unwrap_or(f64::NAN).to_le_bytes()));
    vec![
        ("table.csv", joined(",").into()),
        ("run.log", format!("A solver, version two\n\n{}That is all.\n", joined("   ")).into()),
        ("lines.jsonl", objects.join("\n").into()),
        ("items.json", format!("[{}]", objects.join(", ")).into()),
        ("lists.json", object(&mut (0..names.len()).map(list)).into()),
        ("records.npy", npy(&format!("[{fields}]"), &format!("{},", rows.len()), &values)),
    ]
}

/// The settings; the formats that they are not for; a baseline; what may differ from it; and real changes.
type Row = (&'static str, &'static str, &'static str, &'static str, &'static [&'static str]);

const ROWS: &[Row] = &[
    (
        "interpolate = 't'",
        "",
        "t u; 0.0 1.0; 1.0 3.0; 2.0 5.0; 4.0 1.0",
        "t u; 0.0 1.0; 0.5 2.0; 2.0 5.0; 3.0 3.0; 3.5 2.0; 4.0 1.0",
        &[
            "t u; 0.0 1.0; 0.5 9.0; 1.0 3.0; 2.0 5.0; 4.0 1.0",
            "t u; 0.0 1.0; 1.0 3.0; 4.0 1.0",
            "t u; 0.0 1.0; 1.0 3.0; 2.0 5.0; 3.0 3.0",
            "t u; 1.0 3.0; 2.0 5.0; 4.0 1.0",
            "t u; 0.0 1.0; 1.0 3.0; 1.5 NaN; 2.0 5.0; 4.0 1.0",
        ],
    ),
    (
        "order = 'any'",
        "lists.json",
        "x u; 1.0 0.5; 1.0 0.5; 1.0000001 0.75; 2.0 0.25",
        "x u; 2.0 0.25; 1.0000002 0.5; 1.0 0.75; 1.0 0.50000001",
        &[
            "x u; 1.0 0.5; 1.0 0.75; 1.0 0.75; 2.0 0.25",
            "x u; 1.0 0.5; 1.0 0.75; 2.0 0.25",
            "x u; 1.0 0.5; 1.0 0.5; 1.0 0.25; 2.0 0.75",
        ],
    ),
    (
        "key_columns = ['x', 'y']",
        "lists.json run.log",
        "x y u; 0.1 0.0 5.5; 0.3 0.2 6.5; 0.3 0.4 7.5",
        "x y u; 0.3 0.4 7.5; 0.3000000000001 0.2 6.5; 0.1 0.0 5.5",
        &[
            "x y u; 0.1 0.0 6.5; 0.3000000000001 0.2 5.5; 0.3 0.4 7.5",
            "x y u; 0.1 0.0 5.5; 0.3001 0.2 6.5; 0.3 0.4 7.5",
        ],
    ),
    (
        "first = 2",
        "",
        "step u; 1 0.5; 2 0.6; 3 0.7",
        "step u; 1 0.5; 2 0.6; 3 0.9; 4 0.1",
        &["step u; 1 0.5; 2 0.7; 3 0.7", "step u; 1 0.5"],
    ),
    (
        "last = 1",
        "",
        "t u; 0.1 0.5; 1.0 0.7",
        "t u; 0.2 0.1; 0.6 0.2; 1.0 0.7",
        &["t u; 0.1 0.5; 1.0 0.8", "t u; 0.1 0.5; 1.0 0.7; 2.0 0.9"],
    ),
    (
        "aliases = { q = 'wet' }",
        "",
        "t q; 1.0 0.5; 2.0 0.6",
        "t wet; 1.0 0.5; 2.0 0.6",
        &["t wet; 1.0 0.5; 2.0 0.7", "t dry; 1.0 0.5; 2.0 0.6"],
    ),
    (
        "allow_extra = true",
        "run.log",
        "t u; 1.0 0.5; 2.0 0.6",
        "t u v; 1.0 0.5 7.0; 2.0 0.6 8.0",
        &["t v; 1.0 0.5; 2.0 0.6", "t u v; 1.0 0.5 7.0; 2.0 0.7 8.0", "t u; 1.0 0.5; 2.0 0.6; 3.0 0.7"],
    ),
    (
        "free_sign = 'columns'",
        "",
        "a b; 0.5 0.1; -0.25 0.7; 0.0 0.3",
        "a b; -0.5 0.1; 0.25 0.7; 0.0 0.3",
        &[
            "a b; -0.5 0.1; -0.25 0.7; 0.0 0.3",
            "a b; -0.5 0.1; 0.26 0.7; 0.0 0.3",
            "a b; -0.5 -0.1; -0.25 0.7; 0.0 0.3",
        ],
    ),
    (
        "free_sign = 'rows'",
        "lists.json records.npy",
        "a b; 0.5 0.1; -0.25 0.7",
        "a b; -0.5 -0.1; -0.25 0.7",
        &["a b; -0.5 0.1; 0.25 0.7"],
    ),
    (
        "free_sign = 'all'",
        "lists.json records.npy",
        "a b; 0.5 0.1; -0.25 0.7",
        "a b; -0.5 -0.1; 0.25 -0.7",
        &["a b; -0.5 0.1; 0.25 0.7", "a b; -0.5 -0.1; -0.25 0.7"],
    ),
    (
        "range_rtol = 0.01",
        "",
        "u p; 0.0 1000000.0; 10.0 1000001.0",
        "u p; 0.09 1000000.0; 10.0 1000001.0",
        &["u p; 0.11 1000000.0; 10.0 1000001.0", "u p; 0.0 1000003.0; 10.0 1000001.0"],
    ),
    (
        "norm = 'l1', rtol = 0.1",
        "",
        "u v; 3.0 1.0; 0.0 1.0; 4.0 1.0",
        "u v; 3.0 1.0; 0.6 1.0; 4.0 1.0",
        &["u v; 3.25 1.0; 0.25 1.0; 4.25 1.0", "u v; 3.0 1.0; NaN 1.0; 4.0 1.0"],
    ),
    (
        "norm = 'l2', rtol = 0.1",
        "",
        "u v; 3.0 1.0; 0.0 1.0; 4.0 1.0",
        "u v; 3.25 1.0; 0.25 1.0; 4.25 1.0",
        &["u v; 3.0 1.0; 0.6 1.0; 4.0 1.0", "u v; 3.0 1.0; 0.0 1.2; 4.0 1.0"],
    ),
    (
        "norm = 'max', rtol = 0.1",
        "",
        "u v; 3.0 1.0; 0.0 1.0; 4.0 1.0",
        "u v; 3.35 1.0; 0.35 1.0; 4.35 1.0",
        &["u v; 3.0 1.0; 0.45 1.0; 4.0 1.0"],
    ),
    (
        "period = 360, atol = 0.1",
        "",
        "a b; 359.99 1.0; 90.0 1.0",
        "a b; 0.01 1.0; -270.0 1.0",
        &["a b; 0.2 1.0; 90.0 1.0", "a b; 359.99 1.0; 270.0 1.0"],
    ),
    (
        "last_digit = 1",
        "records.npy",
        "a b; 1.25 3.5e-3; 2.50 1.0",
        "a b; 1.26 3.4e-3; 2.49 1.0",
        &["a b; 1.27 3.5e-3; 2.50 1.0", "a b; 1.25 3.5e-3; 2.6 1.0"],
    ),
    (
        "outlier_share = 0.25",
        "",
        "a b; 1.5 1.0; 0.5 1.0; 3.5 1.0; 2.5 1.0",
        "a b; 1.5 1.0; 9.5 1.0; 3.5 1.0; 2.5 1.0",
        &[
            "a b; 9.5 1.0; 9.5 1.0; 3.5 1.0; 2.5 1.0",
            "a b; 1.5 1.0; NaN 1.0; 3.5 1.0; 2.5 1.0",
            "a b; 1.5 1.0; Infinity 1.0; 3.5 1.0; 2.5 1.0",
        ],
    ),
];

/// Each format that the settings are for, with the two versions in it.
fn versions(skipped: &str, tables: [&str; 2]) -> impl Iterator<Item = (&'static str, Vec<u8>, Vec<u8>)> {
    let pairs = files(tables[0]).into_iter().zip(files(tables[1]));
    pairs
        .filter(move |((name, _), _)| !skipped.contains(name))
        .map(|((name, old), (_, fresh))| (name, old, fresh))
}

#[test]
fn each_passes_what_it_is_for_and_no_real_change() {
    let mut wrong = Vec::new();
    for &(settings, skipped, baseline, harmless, changes) in ROWS {
        let rule = format!("{{ {settings} }}");
        let expected = [(harmless, "", Status::Different), (harmless, &rule, Status::Equivalent)];
        for (new, rule, status) in
            expected.into_iter().chain(changes.iter().map(|new| (*new, rule.as_str(), Status::Different)))
        {
            for (name, old, fresh) in versions(skipped, [baseline, new]) {
                let report = diff(name, old, fresh, rule);
                if report.status != status || !report.compared || report.plots().is_err() {
                    wrong.push(format!("{name}, {rule}, {new}: {}", told(&report)));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn no_summary_fails_what_its_files_pass() {
    let mut wrong = Vec::new();
    for &(settings, skipped, baseline, harmless, _) in ROWS {
        let rules = rules(&format!("{{ {settings} }}"));
        for (name, old, fresh) in versions(skipped, [baseline, harmless]) {
            let [old, fresh] =
                [old, fresh].map(|bytes| summarise([(name, Input::Bytes(&bytes))], &rules, 7).value);
            let report = compare_summaries(&old, &fresh, &rules, |_| false).unwrap().remove(0);
            if !matches!(report.status, Status::Equivalent | Status::NotCompared) {
                wrong.push(format!("{name}, {settings}: {}", told(&report)));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_gate_knows_each_as_looser() {
    let alone = [
        "types = 'any'",
        "between = ['a', 'b']",
        "widths = [8, 8]",
        "format = 'fortran-list'",
        "ignore_text = ['a']",
        "line = 'a', rtol = 0.1",
    ];
    let added = ROWS.iter().map(|row| row.0).chain(alone).map(|settings| ("rtol = 1e-6", settings));
    let changed = [
        ("finite = true", "rtol = 1e-6"),
        ("first = 3", "first = 2"),
        ("last_digit = 1", "last_digit = 2"),
        ("period = 360", "period = 180"),
        ("rtol = 0.1", "rtol = 0.1, norm = 'l2'"),
        ("rtol = 0.1, norm = 'l2'", "rtol = 0.1, norm = 'l1'"),
        ("free_sign = 'all'", "free_sign = 'rows'"),
    ];
    for (base, head) in added.chain(changed) {
        let [old, fresh] = [base, head].map(|settings| rules(&format!("{{ {settings} }}")));
        assert!(!loosened(&old, &fresh, ["run.log"]).is_empty(), "{base} to {head}");
        assert!(loosened(&fresh, &fresh, ["run.log"]).is_empty(), "{head}");
    }
}

#[test]
fn finite_fails_a_nan_that_the_baseline_has_too() {
    for (value, passes) in [("0.5", true), ("NaN", false), ("-Infinity", false)] {
        for (name, bytes) in files(&format!("t u; 1.0 0.25; 2.0 {value}; 3.0 0.75")) {
            let reports =
                check_bounds(&[(name, Input::Bytes(&bytes))], &rules("{ finite = true, last = 1 }"), true);
            assert_eq!(reports.iter().all(|report| report.status.passes()), passes, "{name}, {value}");
        }
    }
}

#[test]
fn a_setting_that_cannot_apply_says_why() {
    let (table, other) = ("t u; 1.0 0.5; 3.0 0.6; 2.0 0.7", "t u; 1.0 0.5; 3.0 0.6; 2.0 0.8");
    for (settings, only, why) in [
        ("interpolate = 't'", "", "`t` turns back, from 3.0 to 2.0"),
        ("interpolate = 'x'", "", "no series of numbers named `x`"),
        ("last_digit = 1", "records.npy", "binary numbers have no printed digits"),
        ("between = ['a', 'b']", "items.json records.npy", "`between` applies to lines of text"),
        ("between = ['^Step', 'b']", "run.log", "no line matches `^Step`"),
        ("widths = [4, 4]", "items.json", "`widths` applies to tables"),
        ("key = 'u', first = 1", "table.csv run.log", "it takes whole rows"),
        ("key = 'u', order = 'any'", "table.csv run.log", "it takes whole rows"),
        ("key = 'u', key_columns = ['id']", "lists.json", "not every item of this list has `id`"),
        ("file = '*', line = 'a', rtol = 1", "table.csv", "`line` selects numbers in text"),
    ] {
        for (name, old, fresh) in
            versions("", [table, other]).filter(|(name, ..)| only.is_empty() || only.contains(name))
        {
            let report = told(&diff(name, old, fresh, &format!("{{ {settings} }}")));
            assert!(report.starts_with("unreadable") && report.contains(why), "{name}, {settings}: {report}");
        }
    }
    for settings in ["order = 'any'", "first = 1", "free_sign = 'all'", "interpolate = 't'"] {
        for (name, old, fresh) in
            [("x.bin", "\0\u{1}", "\0\u{2}"), ("x.json", "{\"e\": -1.5}", "{\"e\": 1.5}")]
        {
            let report = told(&diff(name, old, fresh, &format!("{{ {settings} }}")));
            assert!(report.contains("cannot apply, as"), "{name}, {settings}: {report}");
        }
    }
}

#[test]
fn a_finding_says_how_far_the_runs_are_apart_and_from_where() {
    let tables = ["t u; 0.0 1.0; 1.0 1.0; 2.0 1.0; 3.0 1.0", "t u; 0.0 1.0; 1.0 1.0; 2.0 1.003; 3.0 1.004"];
    let places = ["line 4", "line 6", "[line 3].u", "[2].u", "u[2]", "[2]"];
    for ((name, old, fresh), place) in versions("", tables).zip(places) {
        let report = told(&diff(name, old, fresh, ""));
        assert!(
            report.ends_with(&format!("RMS difference 0.0025, 2 digits agree, first at {place}")),
            "{report}"
        );
    }
}
