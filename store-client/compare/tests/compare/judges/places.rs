//! What an ensemble sees of the single values in a list.

use basemint_compare::ensemble::{Members, Reference};
use basemint_compare::summary::summarise_member;
use basemint_compare::{Ensemble, Input, Rules};

/// Uniform between 0 and 1.
fn noise(member: u64, place: u64) -> f64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::new().hash_one((member, place)) as f64 / u64::MAX as f64
}

fn runs(name: &str, numbers: std::ops::Range<u64>, file: impl Fn(u64) -> Vec<u8>) -> Members {
    let line = |number| {
        let summary = summarise_member([(name, Input::Bytes(&file(number)))], &Rules::default());
        Members::line(Some(number), &summary.value)
    };
    Members::parse(String::from_iter(numbers.map(line)).as_bytes()).expect("they were just written")
}

fn findings(members: &Members, new: &Members) -> String {
    let (rules, settings) = (Rules::default(), toml::from_str::<Ensemble>("").expect("it has defaults"));
    let reference = Reference::new(members, &rules, settings, |_| false);
    let reports = reference.judge(new).0;
    Vec::from_iter(reports.iter().flat_map(|report| &report.findings).map(ToString::to_string)).join("\n")
}

/// What fails in each format, when new runs have the values of `changed`.
fn told(values: impl Fn(u64) -> Vec<f64>, changed: impl Fn(&mut Vec<f64>)) -> Vec<String> {
    let in_format = |nth: usize| {
        let (name, file) = (crate::support::in_each_format(&[])[nth].0, |values: &[f64]| {
            crate::support::in_each_format(values)[nth].1.clone()
        });
        let new = runs(name, 31..34, |member| {
            let mut values = values(member);
            changed(&mut values);
            file(&values)
        });
        findings(&runs(name, 1..31, |member| file(&values(member))), &new)
    };
    (0..4).map(in_format).collect()
}

#[test]
fn two_components_that_swap_fail() {
    for count in [3, 300] {
        let vectors = |member| Vec::from_iter((0..count).map(|at| (at % 3) as f64 + 0.1 * noise(member, at)));
        assert_eq!(told(vectors, |_| {}), [""; 4]);
        for told in told(vectors, |values| values.chunks_mut(3).for_each(|vector| vector.swap(0, 1))) {
            assert!(told.contains("the value") && told.contains("in 3 runs, but"), "{told}");
        }
    }
}

#[test]
fn a_steady_value_among_many_that_vary_keeps_its_tolerance() {
    let values =
        |member| Vec::from_iter((0..50).map(|at| if at == 7 { 0.0 } else { noise(member, at) - 0.5 }));
    assert_eq!(told(values, |values| values[7] = 1e-17), [""; 4]);
    for told in told(values, |values| values[7] = 0.001) {
        assert!(told.contains("the value at 7 is 0.001 in 3 runs, but 0.0 +/- 0.0 in 30 members"), "{told}");
    }
}

#[test]
fn bins_that_are_seldom_filled_raise_no_alarm() {
    let histogram = |member| {
        let count = |bin: u64| (noise(member, bin) < 0.9_f64.powi(bin as i32)).into();
        format!("{:?}", Vec::<u8>::from_iter((0..60).map(count))).into_bytes()
    };
    let members = runs("h.json", 1..101, histogram);
    for first in (101..701).step_by(3) {
        let told = findings(&members, &runs("h.json", first..first + 3, histogram));
        assert!(!told.contains("the value at"), "{told}");
    }
}

#[test]
fn a_list_of_any_length_keeps_its_nesting() {
    let list = |member| format!("{:?}", Vec::from_iter((0..20 + member % 4).map(|at| noise(member, at))));
    let members = runs("x.json", 1..31, |member| list(member).into());
    assert_eq!(findings(&members, &runs("x.json", 31..34, |member| list(member).into())), "");
    let nested = findings(&members, &runs("x.json", 31..34, |member| format!("[{}]", list(member)).into()));
    assert!(nested.contains("depth of nesting"), "{nested}");
}

#[test]
fn a_field_that_is_flipped_or_shifted_fails_though_sixty_divides_its_width() {
    let height = |at: u64| ((at / 120) as f64 / 4.0).sin() * 30.0 + ((at % 120) as f64 / 19.0).sin() * 5.0;
    let field = |member| Vec::from_iter((0..1440).map(|at| height(at) + 0.3 * noise(member, at)));
    let flip = |values: &mut Vec<f64>| *values = values.rchunks(120).flatten().copied().collect();
    let shift = |values: &mut Vec<f64>| values.chunks_mut(120).for_each(|row| row.rotate_left(60));
    assert_eq!(told(field, |_| {}), [""; 4]);
    for told in [told(field, flip), told(field, shift)].concat() {
        assert!(told.contains("scattered sample"), "{told}");
    }
    let rows = |values: Vec<f64>| format!("{:?}", Vec::from_iter(values.chunks(120))).into_bytes();
    let flipped = runs("x.json", 31..34, |member| {
        let mut values = field(member);
        flip(&mut values);
        rows(values)
    });
    assert!(
        findings(&runs("x.json", 1..31, |member| rows(field(member))), &flipped).contains("scattered sample")
    );
}
