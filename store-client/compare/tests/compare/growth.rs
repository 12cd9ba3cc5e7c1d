//! No verdict depends on how large a file is.

use basemint_compare::json::{Charset, write};
use basemint_compare::limits::{CASE_VARIABLES, KEYED_BYTES};
use basemint_compare::summary::{compare_summaries, summarise};
use basemint_compare::{Input, Rules, Status};

use crate::support::{diff, told};

#[test]
fn a_column_is_judged_alike_after_any_number_of_labels() {
    for labels in [10, 25_000] {
        let log = |noise: &str| {
            let labelled = String::from_iter((0..labels).map(|n| format!("mass of cell_{n} = 1.5\n")));
            format!("{labelled}residual = 1.0\n{}", format!("residual = {noise}\n").repeat(70_000))
        };
        assert_eq!(
            diff("run.log", log("1.0e-17"), log("3.0e-17"), "{ floor = 1e-12 }").status,
            Status::Equivalent
        );
    }
}

#[test]
fn rows_that_do_not_fit_in_memory_still_pair_by_key() {
    let (note, by) = ("n".repeat(4000), "{ key_columns = ['id'] }");
    let rows = KEYED_BYTES / 4000 * 5 / 4;
    let table = |ids: &mut dyn Iterator<Item = u64>| {
        format!("id,x,note\n{}", String::from_iter(ids.map(|id| format!("{id},{id}.5,{note}\n"))))
    };
    let baseline = table(&mut (0..rows));
    let report =
        told(&diff("t.csv", &baseline, table(&mut (1..rows).rev()).replace("\n77,77.5", "\n77,78.5"), by));
    assert!(
        report.starts_with(&format!("1 missing row: id=0\nx: 1 of {} values differ; at id=77:", rows - 1)),
        "{report}"
    );
    let report = told(&diff("t.csv", &baseline, table(&mut (0..rows).chain([3])), by));
    assert!(
        report.starts_with(&format!("unreadable: new file: line {}: two rows have id=3", rows + 2)),
        "{report}"
    );
}

#[test]
fn a_summary_has_a_cap_for_the_case_and_never_passes_what_that_hides() {
    let table = |first: &str, last: &str| {
        let names = Vec::from_iter((100..400).map(|n| format!("c{n}"))).join(",");
        format!("{names}\n{first},{}{last}\n", "1.5,".repeat(298))
    };
    let names = Vec::from_iter((0..20).map(|n| format!("wide{n}.csv")));
    let summary = |count: usize, wide: &str| {
        let files = names[..count].iter().map(|name| (name.as_str(), Input::Bytes(wide.as_bytes())));
        summarise(files.chain([("narrow.csv", Input::Bytes(b"x\n1.5\n"))]), &Rules::default(), 7).value
    };
    let (capped, whole) = (summary(20, &table("1.5", "1.5")), summary(1, &table("1.5", "1.5")));
    assert!(write(&capped, Charset::Utf8).matches("\"value\"").count() <= CASE_VARIABLES);
    // A baseline that was cut elsewhere, or not at all, is judged as far as both go.
    for baseline in [&capped, &whole] {
        let verdicts = |new: &str| {
            let reports =
                compare_summaries(baseline, &summary(20, new), &Rules::default(), |_| false).unwrap();
            [0, 1].map(|nth| (reports[nth].status, reports[nth].compared))
        };
        assert_eq!(verdicts(&table("1.5", "9.5")), [(Status::Equivalent, true), (Status::Equivalent, false)]);
        assert_eq!(verdicts(&table("9.5", "1.5"))[1], (Status::Different, true));
    }
}

#[test]
fn a_key_that_comes_again_after_many_labels_is_judged_whole() {
    let log = |size: &str, time: &str| {
        let labelled = String::from_iter((0..70_000).map(|n| format!("cell_{n} = 1.5\n")));
        format!("size = 1e3\ntime = {time}\n{labelled}size = {size}\ntime = 1700000600.0\n")
    };
    let report =
        diff("run.log", log("1e-11", "1700000000.0"), log("2e-11", "1700000300.0"), "{ floor = 1e-12 }");
    assert!(told(&report).starts_with("time: 1 of 2 values differ; at line 2"), "{}", told(&report));
    // The words count as a key too.
    assert_eq!((report.keys.within, report.keys.differing), (70_002, 1));
}
