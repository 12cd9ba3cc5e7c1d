#![no_main]

use basemint_compare::Rules;
use basemint_compare_fuzz::exercise_with_edit;

libfuzzer_sys::fuzz_target!(|data: &[u8]| exercise_with_edit("x.xml", data, &Rules::default()));
