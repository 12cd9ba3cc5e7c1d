#![no_main]

use basemint_compare::{Rule, Rules};
use basemint_compare_fuzz::exercise_with_edit;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let named = Rule { key: Some("flux".into()), sigma: Some("std".into()), ..Rule::default() };
    let inline = Rule { sigma: Some("inline".into()), ..Rule::default() };
    exercise_with_edit("x.txt", data, &Rules::new([&named, &inline]).expect("the rules are valid"));
});
