//! Rows in another order, on another grid or with another sign.

use basemint_compare::Status;
use basemint_compare::evidence::Figure;
use proptest::prelude::*;

use crate::support::{assert_reports, diff, seeded, told};

fn table(rows: &[[f64; 3]]) -> String {
    format!("x,y,z\n{}", String::from_iter(rows.iter().map(|[x, y, z]| format!("{x:?},{y:?},{z:?}\n"))))
}

/// By trying every pairing.
fn can_pair(baseline: &[[f64; 3]], new: &[[f64; 3]]) -> bool {
    let Some((first, rest)) = baseline.split_first() else { return true };
    let fits = |nth: &usize| first.iter().zip(new[*nth]).all(|(old, fresh)| (old - fresh).abs() <= 1.0);
    (0..new.len()).filter(fits).any(|nth| can_pair(rest, &[&new[..nth], &new[nth + 1..]].concat()))
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn rows_in_any_order_pass_exactly_when_some_pairing_does(
        rows in prop::collection::vec([[0..5_u8, 0..4, 0..3], [0..5_u8, 0..4, 0..3]], 1..9),
    ) {
        let [baseline, new] = [0, 1].map(|side| Vec::from_iter(rows.iter().map(|pair| pair[side].map(|n| 0.5 * f64::from(n)))));
        let report = diff("t.csv", table(&baseline), table(&new), "{ order = 'any', rtol = 0, atol = 1 }");
        prop_assert_eq!(report.status.passes(), can_pair(&baseline, &new), "{}", told(&report));
    }

    #[test]
    fn a_line_through_the_same_corners_passes_on_any_grid_and_a_spike_does_not(
        grids in [prop::collection::btree_set(1..400_u32, 0..30), prop::collection::btree_set(1..400_u32, 0..30)],
        spike in prop::option::of((0..2_usize, any::<prop::sample::Index>())),
    ) {
        let mut sides = grids.map(|mut grid| {
            grid.extend([0, 100, 400]);
            Vec::from_iter(grid.into_iter().map(f64::from).map(|t| [t, 1.0 + (t - 100.0).abs(), 7.0]))
        });
        spike.iter().for_each(|(side, index)| index.get_mut(&mut sides[*side])[1] *= 1.001);
        let report = diff("t.csv", table(&sides[0]), table(&sides[1]), "{ interpolate = 'x' }");
        prop_assert_eq!(report.status.passes(), spike.is_none(), "{}", told(&report));
    }
}

#[test]
fn thousands_of_points_that_lie_closer_than_their_tolerance_pair() {
    let spread = |n: u32, step: f64| (f64::from(n) * step).fract();
    let point = |n| [0.819_172_513, 0.671_043_607, 0.549_700_478].map(|step| spread(n, step));
    let baseline = Vec::from_iter((0..4000).map(point));
    let mut new = Vec::from_iter(
        (0..4000).rev().map(|n| [0, 1, 2].map(|axis| point(n)[axis] + 0.09 * (point(n * 7)[2 - axis] - 0.5))),
    );
    let status =
        |new: &[_]| diff("t.csv", table(&baseline), table(new), "{ order = 'any', atol = 0.05 }").status;
    assert_eq!(status(&new), Status::Equivalent);
    new[77][1] = 1.2;
    assert_eq!(status(&new), Status::Different);
}

#[test]
fn a_row_that_changed_is_told_as_its_value() {
    let any = "{ order = 'any' }";
    assert_reports(
        "t.csv",
        &[
            (
                "id,u\n1,0.5\n2,0.6\n3,0.7\n",
                "id,u\n3,0.7\n1,0.9\n2,0.6\n",
                any,
                "u: 1 of 3 values differ; at line 3: baseline 0.5, new 0.9",
            ),
            ("u,id\n0.5,1\n0.6,2\n", "u,id\n0.5,2\n0.6,1\n", any, "u: 2 of 2 values differ"),
            ("id,u\n1,0.5\n2,0.6\n", "id,u\n2,0.6\n", any, "1 missing row: line 2, \"1, 0.5\""),
            (
                "n,u\na,0.5\nb,0.6\n",
                "n,u\nb,0.6\nc,0.5\n",
                any,
                "1 missing row: line 2, \"a, 0.5\"\n1 extra row",
            ),
            ("id,u\n1,0.5\n# a\n2,0.6\n", "id,u\n2,0.6\n# b\n1,0.5\n", any, "text: "),
            (
                "u,t\n0.5,1.0\n0.6,2.0\n",
                "u,t\n0.6,1.0\n0.5,2.0\n",
                "{ order = 'any' }, { key = 't', ignore = true }",
                "equivalent",
            ),
        ],
    );
}

#[test]
fn a_float_key_is_held_to_its_step() {
    let by = "{ key_columns = ['time'] }";
    let times = |shift: f64| {
        format!(
            "time,u\n{}",
            String::from_iter((0..3).map(|n| format!("{:?},0.5\n", 1.7e9 + 600.0 * f64::from(n) + shift)))
        )
    };
    assert_reports(
        "t.csv",
        &[
            (&times(0.0), &times(1e-4), by, "equivalent"),
            (&times(0.0), &times(60.0), by, "3 missing rows"),
            ("time,u\n10000000,0.5\n", "time,u\n10000001,0.5\n", by, "1 missing row"),
            ("time,u\n0.0,0.5\n1.0,0.6\n", "time,u\n1.0,0.6\n1e-17,0.5\n", by, "equivalent"),
        ],
    );
}

#[test]
fn a_rule_reorders_the_list_that_it_names_and_none_within() {
    let (any, keyed) = ("{ order = 'any' }", "{ key = 'atoms', key_columns = ['id'] }");
    let frames =
        |one: &str, two: &str| format!(r#"{{"frames": [{{"atoms": [{one}]}}, {{"atoms": [{two}]}}]}}"#);
    let (ab, ba, cd) = (
        r#"{"id": 1, "x": 0.5}, {"id": 2, "x": 0.6}"#,
        r#"{"id": 2, "x": 0.6}, {"id": 1, "x": 0.5}"#,
        r#"{"id": 1, "x": 0.7}, {"id": 2, "x": 0.6}"#,
    );
    assert_reports(
        "m.json",
        &[
            ("[[1.0, 2.0], [3.0, 4.0]]", "[[3.0, 4.0], [1.0, 2.0]]", any, "equivalent"),
            ("[[1.0, 2.0], [3.0, 4.0]]", "[[2.0, 1.0], [3.0, 4.0]]", any, "2 of 4 values differ"),
            (r#"["a", "b", "a"]"#, r#"["b", "b", "a"]"#, any, "1 missing row: item 2"),
            (&frames(ab, cd), &frames(ba, cd), keyed, "equivalent"),
            (&frames(ab, cd), &frames(cd, ba), keyed, "frames.atoms.x: 2 of 4 values differ"),
            (&frames(ab, cd), &frames(ba, cd), "{ key = 'atoms', order = 'any' }", "equivalent"),
            // Key columns for all files are meant for the tables among them.
            ("[1.0, 2.0]", "[1.0, 2.00000001]", "{ key_columns = ['id'] }", "equivalent"),
        ],
    );
}

#[test]
fn series_must_span_one_range_but_for_a_last_small_step() {
    let by = "{ interpolate = 't' }";
    let baseline = "t,u\n0,0.0\n50,5.0\n100,10.0\n";
    assert_reports(
        "t.csv",
        &[
            (baseline, "t,u\n0,0.0\n100.5,10.05\n", by, "equivalent"),
            (baseline, "t,u\n0,0.0\n100,10.0\n100.5,99.0\n", by, "u: 1 of 4 values differ; at t=100.5"),
            (baseline, "t,u\n0,0.0\n102,10.2\n", by, "t: range changed from 0.0 .. 100.0 to 0.0 .. 102.0"),
            (baseline, "t,u\n0,0.0\n100.1,10.01\n100.2,10.02\n", by, "t: range changed"),
            (baseline, "t,u\n100,10.0\n0,0.0\n", by, "t: range changed"),
            ("t,u\n2,0.0\n0,4.0\n", "t,u\n2,0.0\n1,2.0\n0,4.0\n", by, "equivalent"),
            // A jump is a point that is given twice.
            (
                "t,u\n0,0.0\n1,0.0\n1,5.0\n2,5.0\n",
                "t,u\n0,0.0\n1,0.0\n1,5.0\n1.5,5.0\n2,5.0\n",
                by,
                "equivalent",
            ),
            ("t,u\n0,0.0\n1,0.0\n1,5.0\n2,5.0\n", "t,u\n0,0.0\n1,5.0\n2,5.0\n", by, "u: "),
        ],
    );
    assert_reports(
        "run.log",
        &[(
            "t = 0.0 E = 1.0\nt = 2.0 E = 3.0\n",
            "t = 0.0 E = 1.0\nt = 0.5 E = 1.5\nt = 2.0 E = 3.0\n",
            by,
            "equivalent",
        )],
    );
}

#[test]
fn no_setting_reaches_further_than_it_says() {
    let (any, by, wraps) = ("{ order = 'any' }", "{ interpolate = 't' }", "{ period = 360, rtol = 1e-3 }");
    let columns = r#"{"id": [1, 2, 3], "y": [0.1, 0.2, 0.3]}"#;
    assert_reports(
        "m.json",
        &[
            (columns, r#"{"id": [3, 1, 2], "y": [0.3, 0.1, 0.2]}"#, any, "equivalent"),
            (columns, r#"{"id": [1, 2, 3], "y": [0.3, 0.2, 0.1]}"#, any, "y: 2 of 3 values differ"),
        ],
    );
    assert_reports(
        "t.csv",
        &[
            (
                "t,y\n0,1.0\n50,nan\n100,1.0\n",
                "t,y\n0,1.0\n1,nan\n50,nan\n100,1.0\n",
                by,
                "y: 1 of 4 values differ",
            ),
            ("a\n10.0\n", "a\n1e30\n", wraps, "a: "),
            ("a\n10.0\n", "a\n36040.0\n", wraps, "a: "),
            (
                "t,a\n0,350.0\n2,10.0\n",
                "t,a\n0,350.0\n1,180.0\n2,10.0\n",
                "{ period = 360, interpolate = 't' }",
                "unreadable",
            ),
            (
                "time,u\n1700000000.0,1\n1700000060.0,2\n",
                "time,u\n1700000600.0,1\n1700000660.0,2\n",
                "{ last = 1 }",
                "time: ",
            ),
        ],
    );
    let regions =
        |flux| format!("Region 1\nid flux\n1 {flux}\n2 0.2\n\nRegion 2\nid flux\n1 100.0\n2 900.0\n");
    assert_reports("run.log", &[(&regions("0.1"), &regions("0.15"), "{ range_rtol = 1e-3 }", "flux: ")]);
}

#[test]
fn a_figure_shows_the_points_and_the_signs_that_were_compared() {
    let points = |baseline, new, settings| match diff("t.csv", baseline, new, settings)
        .plots()
        .unwrap()
        .pop()
        .unwrap()
        .figure
    {
        Figure::Series(series) => {
            Vec::from_iter(series.points.iter().map(|point| [point.x, point.pair.baseline, point.pair.new]))
        }
        _ => Vec::new(),
    };
    assert_eq!(
        points("u,t\n0.0,0\n4.0,2\n", "u,t\n0.0,0\n3.0,1\n4.0,2\n", "{ interpolate = 't' }"),
        [[0.0, 0.0, 0.0], [1.0, 2.0, 3.0], [2.0, 4.0, 4.0]]
    );
    assert_eq!(
        points("t,u\n0,1.0\n1,2.0\n2,3.0\n", "t,u\n0,-1.0\n1,-2.5\n2,-3.0\n", "{ free_sign = 'columns' }"),
        [[0.0, 1.0, 1.0], [1.0, 2.0, 2.5], [2.0, 3.0, 3.0]]
    );
}

#[test]
fn ids_times_and_lone_numbers_keep_their_signs() {
    let (rows, columns) = ("{ free_sign = 'rows' }", "{ free_sign = 'columns' }");
    assert_reports(
        "modes.txt",
        &[
            ("1 0.5 0.2\n2 0.1 0.3\n", "1 -0.5 -0.2\n2 0.1 0.3\n", rows, "equivalent"),
            ("time u\n1.0 0.2\n2.0 0.3\n", "time u\n-1.0 0.2\n-2.0 0.3\n", columns, "time: "),
            ("E = -7.5\n0.5 0.2\n0.1 0.3\n", "E = 7.5\n0.5 0.2\n0.1 0.3\n", columns, "E: "),
            (
                "mode 1\n1 0.5\n2 0.2\nmode 2\n1 0.1\n2 0.3\n",
                "mode 1\n1 -0.5\n2 -0.2\nmode 2\n1 0.1\n2 0.3\n",
                columns,
                "equivalent",
            ),
        ],
    );
}
