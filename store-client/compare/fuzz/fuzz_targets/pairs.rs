#![no_main]

use basemint_compare::{Rule, Rules};
use basemint_compare_fuzz::exercise_with_edit;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let rule = Rule { format: Some("keyvalue".into()), ..Rule::default() };
    exercise_with_edit("x.txt", data, &Rules::new([&rule]).expect("the rule is valid"));
});
