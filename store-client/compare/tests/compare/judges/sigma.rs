//! Values that are judged by their standard errors.

use basemint_compare::{Status, loosened};
use basemint_needs::needs;

use crate::support::{assert_reports, diff, python, rules, told, try_written};

const FLUX: &str = r#"{ key = "flux", sigma = "flux_std" }"#;
const INLINE: &str = r#"{ sigma = "inline" }"#;

/// Values and errors in each layout that holds them, by file name.
fn layouts(bins: &[[f64; 2]]) -> [(&'static str, String); 6] {
    let each =
        |spell: fn(&[f64; 2]) -> String, separator| Vec::from_iter(bins.iter().map(spell)).join(separator);
    let rows = each(|[value, error]| format!("{value:?},{error:?}"), "\n");
    let object = |[value, error]: &[f64; 2]| format!(r#"{{"flux_std": {error:?}, "flux": {value:?}}}"#);
    let lists = [each(|bin| format!("{:?}", bin[0]), ","), each(|bin| format!("{:?}", bin[1]), ",")];
    [
        ("a.csv", format!("flux,flux_std\n{rows}\n")),
        ("a.json", format!(r#"{{"t": {{"flux": [{}], "flux_std": [{}]}}}}"#, lists[0], lists[1])),
        ("b.json", format!("[{}]", each(object, ","))),
        ("a.jsonl", each(object, "\n")),
        ("a.log", each(|[value, error]| format!("flux = {value:?}\nflux_std = {error:?}"), "\n")),
        ("b.log", format!("Tally\n\n flux flux_std\n{}\n", rows.replace(',', " "))),
    ]
}

#[test]
fn every_layout_gets_the_same_verdict() {
    let baseline = [[10.0, 0.1], [20.0, 0.1], [0.0, 0.0], [40.0, 0.2]];
    for (bin, now, want) in [
        (0, [10.3, 0.12], "equivalent"),
        (0, [10.5, 0.1], "3.54 standard errors apart"),
        (3, [40.0, 0.4], "equivalent"),
        (3, [40.0, 0.41], "more than doubled"),
        (1, [25.0, 100.0], "more than doubled"),
        (1, [20.0, -0.1], "is gone"),
        (1, [20.0, 0.01], "equivalent"),
        (2, [1e-9, 0.0], "which no error accounts for"),
    ] {
        let mut new = baseline;
        new[bin] = now;
        for ((name, old), (_, new)) in layouts(&baseline).into_iter().zip(layouts(&new)) {
            let report = told(&diff(name, old, new, FLUX));
            assert!(report.contains(want), "{name}, {now:?}: {report}");
        }
    }
}

#[test]
fn what_errors_cannot_judge_does_not_pass() {
    let table = |row: &str| format!("x,flux,flux_std\n1.5,10.0,0.1\n{row}\n");
    let (baseline, ignored) =
        (table("2.5,20.0,0.1"), format!(r#"{FLUX}, {{ key = "flux_std", ignore = true }}"#));
    let wide = format!("{FLUX}, {{ rtol = 0.5 }}");
    assert_reports(
        "a.csv",
        &[
            (&baseline, &table("2.5,nan,0.1"), FLUX, "flux: 1 of 2 values differ"),
            (&baseline, &table("2.5,,0.1"), FLUX, "flux: 1 of 2 values differ"),
            (&baseline, &table("2.5,20.0,nan"), FLUX, "flux_std: 1 of 2 values differ"),
            (&baseline, &table("2.5,20.0,inf"), &ignored, "flux: 1 of 2 errors differ"),
            (&baseline, &table("2.6,20.0,0.1"), FLUX, "x: 1 of 2 values differ"),
            (&baseline, &table("2.5,20.1,0.15"), &ignored, "equivalent"),
            (&baseline, &table("2.5,20.1,9.0"), &ignored, "flux: 1 of 2 errors differ"),
            (&baseline, &table("2.5,21.0,0.1"), &wide, "flux: 1 of 2 values differ"),
            (
                &baseline,
                &table("2.5,21.0,0.1"),
                r#"{ key = "flux", sigma = "flux_std", atol = 1.5 }"#,
                "equivalent",
            ),
            (
                &baseline,
                &table("2.5,20.1,0.1"),
                r#"{ key = "flux", sigma = "std" }"#,
                "unreadable: `flux`: `sigma` names `std`",
            ),
            (&baseline, "x,flux,flux_std\n1.5,10.0,0\n2.5,20.0,0\n", FLUX, "flux: 2 of 2 errors differ"),
            (&table("2.5,20.0,nan"), &table("2.5,20.0,ERROR"), FLUX, "flux_std: 1 of 2 values differ"),
            (&table("2.5,20.0,-1"), &table("2.5,20.0,-2"), FLUX, "flux: 1 of 2 errors differ"),
            (&table("2.5,nan,0.1"), &table("2.5,nan,1e3"), FLUX, "flux: 1 of 2 errors differ"),
            // The default tolerance would pass this.
            (&table("2.5,76.4386,1e-6"), &table("2.5,76.43861,1e-6"), FLUX, "flux: 1 of 2 values differ"),
        ],
    );
    let lone = |flux: &str| format!(r#"{{"flux": [1.0, {flux}], "flux_std": 0.1}}"#);
    assert_reports(
        "a.json",
        &[(&lone("2.0"), &lone("2.1"), FLUX, "unreadable: `flux`: `flux_std` does not hold one error")],
    );
    let nested = |flux: &str| format!(r#"{{"a": {{"flux": {flux}}}, "flux": 100.0, "flux_std": 5.0}}"#);
    assert_reports("a.json", &[(&nested("1.0"), &nested("9.0"), FLUX, "unreadable: `a.flux`")]);
    let bent = |height: f64| {
        let row = |bin: u32| {
            format!("{:.3},1\n", 100.0 + height * (f64::from(bin) * std::f64::consts::PI / 1e3).sin())
        };
        format!("flux,flux_std\n{}", String::from_iter((0..1000).map(row)))
    };
    assert_reports(
        "a.csv",
        &[(&bent(0.0), &bent(4.6), FLUX, "flux: its 1000 values are 2.3 standard errors apart")],
    );
    let other =
        |error: &str| format!(r#"{{"a": {{"flux": 1.0, "flux_std": 0.1}}, "b": {{"flux_std": {error}}}}}"#);
    assert_reports("a.json", &[(&other("1.0"), &other("1.1"), FLUX, "b.flux_std: baseline 1.0")]);
}

#[test]
fn inline_errors() {
    let baseline = "k-effective = 1.0042 +/- 0.0003 after 500 batches\n";
    let line = |measured: &str, batches: u32| format!("k-effective = {measured} after {batches} batches\n");
    assert_reports(
        "a.log",
        &[
            (baseline, &line("1.0049 +/- 0.0004", 500), INLINE, "equivalent"),
            (baseline, &line("1.0049 ± 0.0004", 500), INLINE, "equivalent"),
            (
                baseline,
                &line("1.0049 +/- 0.0004", 500),
                r#"{ key = "k-effective", sigma = "inline" }"#,
                "equivalent",
            ),
            (
                baseline,
                &line("1.0049 +/- 0.0004", 500),
                r#"{ sigma = "inline", alpha = 0.2 }"#,
                "k-effective: at line 1",
            ),
            (
                baseline,
                &line("1.0056 +/- 0.0003", 500),
                INLINE,
                "k-effective: at line 1: baseline 1.0042 +/- 0.0003",
            ),
            (baseline, &line("1.0042 +/- 0.0007", 500), INLINE, "k-effective: at line 1"),
            (baseline, &line("1.0042 +/- nan", 500), INLINE, "k-effective: at line 1"),
            (baseline, &line("nan +/- 0.0003", 500), INLINE, "k-effective: at line 1"),
            (baseline, &line("1.0042 +/- 0.0003", 501), INLINE, "after: at line 1"),
            ("k 1.0042(3) 7.5\n", "k 1.0049(4) 7.5\n", INLINE, "equivalent"),
            ("k 1.0042(3) 7.5\n", "k 1.0049(4) 7.6\n", INLINE, "k.column 3"),
            ("k 1.0042(3)\n", "k 1.0062(3)\n", INLINE, "k: at line 1"),
            ("k 1.0042(3)e5\n", "k 1.0042(3)e6\n", INLINE, "k: at line 1"),
        ],
    );
    assert_reports(
        "a.csv",
        &[
            ("n,k\n1,1.0042(3)\n", "n,k\n1,1.0049(4)\n", INLINE, "equivalent"),
            ("n,k\n1,1.0042(3)\n", "n,k\n1,1.0062(3)\n", INLINE, "k: at line 2"),
        ],
    );
    let document = |text: &str| format!(r#"{{"k": "{text}"}}"#);
    assert_reports(
        "a.json",
        &[(&document("1.00 \\u00b1 0.03"), &document("1.04 \\u00b1 0.03"), INLINE, "equivalent")],
    );
}

/// Normal numbers, the same every time.
fn normals() -> impl FnMut() -> f64 {
    let mut state = 1_u64;
    let mut uniform = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        ((state >> 11) + 1) as f64 / (1_u64 << 53) as f64
    };
    move || (-2.0 * uniform().ln()).sqrt() * (std::f64::consts::TAU * uniform()).cos()
}

#[test]
fn good_runs_fail_as_often_as_alpha_says_and_a_shift_of_all_bins_is_caught() {
    let mut normal = normals();
    // `memory` is the correlation of neighbours, and `shift` is in standard errors.
    let mut failures = |trials: u32, memory: f64, shift: f64| {
        let mut run = |shift: f64| {
            let mut noise = normal();
            let rows = (0..100).map(|_| {
                noise = memory * noise + (1.0 - memory * memory).sqrt() * normal();
                format!("{:.3},{:.3}\n", 50.0 + noise + shift, 1.0 + 0.05 * normal())
            });
            format!("flux,flux_std\n{}", String::from_iter(rows))
        };
        (0..trials).filter(|_| diff("a.csv", run(0.0), run(shift), FLUX).status == Status::Different).count()
    };
    assert!((4..=20).contains(&failures(1000, 0.0, 0.0)));
    assert!(failures(500, 0.8, 0.0) <= 12);
    assert_eq!(failures(100, 0.0, 2.0), 100);
}

#[needs("python")]
#[test]
fn arrays_find_their_errors_in_the_same_group() {
    let folder = tempfile::tempdir().unwrap();
    let script = "
import h5py, numpy as np
for name, seed in [('old', 1), ('good', 2), ('moved', 2), ('noisy', 2), ('lost', 2), ('turned', 2)]:
    flux, std = np.random.default_rng(seed).normal(50, 1, (300, 400)), np.ones((300, 400), 'f4')
    flux[299, 7] += {'moved': 12, 'lost': np.nan}.get(name, 0)
    std[5, 5] *= 3 if name == 'noisy' else 1
    with h5py.File(name, 'w') as file:
        file.create_dataset('tally/flux', data=flux, chunks=(50, 50))
        file['tally/flux_std'] = std.T if name == 'turned' else std
";
    let in_percent = "
for name in ['old', 'good']:
    with h5py.File(name) as source, h5py.File(name + '%', 'w') as file:
        source.copy('tally', file)
        file['tally/flux_std'].attrs['units'] = '%'
";
    python(&[script, in_percent].concat(), folder.path());
    let read = |name: &str| std::fs::read(folder.path().join(name)).unwrap();
    assert!(told(&diff("a.h5", read("old%"), read("good%"), FLUX)).contains("in their units"));
    for (name, want) in [
        ("good", "equivalent"),
        ("moved", "tally/flux: 1 of 120000 values differ; at [299, 7]"),
        ("lost", "tally/flux: 1 of 120000 values differ; at [299, 7]"),
        ("noisy", "tally/flux: 1 of 120000 errors differ; at [5, 5]"),
        ("turned", "unreadable"),
    ] {
        let report = diff("a.h5", read("old"), read(name), FLUX);
        assert!(told(&report).starts_with(want), "{name}: {}", told(&report));
        assert_eq!(report.plots().unwrap().len(), usize::from(report.status == Status::Different), "{name}");
    }
}

#[test]
fn settings() {
    for (bad, want) in [
        (r#"{ sigma = "std" }"#, "takes that variable's `key`"),
        (r#"{ key = "a", sigma = "a" }"#, "names the errors"),
        (r#"{ sigma = "inline", alpha = 0.0 }"#, "`alpha` is the chance"),
        (r#"{ sigma = "inline", alpha = 5 }"#, "`alpha` is the chance"),
        (r#"{ sigma = "inline", norm = "l2" }"#, "does not go with"),
    ] {
        let error = try_written(bad).map(drop).unwrap_err().to_string();
        assert!(error.contains(want), "{bad}: {error}");
    }
    let with = |more: &str| FLUX.replace(" }", &format!(", {more} }}"));
    for (base, head, is_looser) in [
        ("", FLUX, true),
        (FLUX, &with("alpha = 0.001"), true),
        (FLUX, &with("alpha = 0.05"), false),
        (FLUX, &FLUX.replace("flux_std", "other"), true),
        (&format!("{FLUX}, {{ atol = 0.5 }}"), &format!("{}, {{ atol = 0.5 }}", with("atol = 0.5")), true),
    ] {
        assert_eq!(
            !loosened(&rules(base), &rules(head), ["a.csv"]).is_empty(),
            is_looser,
            "{base} to {head}"
        );
    }
}

#[test]
fn an_error_belongs_to_the_value_in_its_own_object() {
    let objects = |flux| [format!(r#"{{"flux": {flux}}}"#), r#"{"flux_std": 100.0}"#.into()];
    let list = |flux| format!("[{}]", objects(flux).join(","));
    assert_eq!(diff("a.json", list("1.0"), list("50.0"), FLUX).status, Status::Unreadable);
    assert_eq!(
        diff("a.jsonl", objects("1.0").join("\n"), objects("50.0").join("\n"), FLUX).status,
        Status::Unreadable
    );
}
