#![no_main]

use basemint_compare::Rules;
use basemint_compare_fuzz::exercise_with_edit;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let is_workbook = data.windows(3).any(|name| name == b"xl/");
    exercise_with_edit(if is_workbook { "x.xlsx" } else { "x.tar" }, data, &Rules::default());
});
