#![no_main]

use basemint_compare::{Rule, Rules};
use basemint_compare_fuzz::exercise_with_edit;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let keyed = Rule { key_columns: Some(vec!["column 1".into()]), ..Rule::default() };
    for rules in [Rules::default(), Rules::new([&keyed]).expect("the rule is valid")] {
        exercise_with_edit("x.csv", data, &rules);
    }
});
