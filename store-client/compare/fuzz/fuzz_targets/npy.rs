#![no_main]

use basemint_compare::Rules;
use basemint_compare_fuzz::exercise_with_edit;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let name = if data.starts_with(b"PK") { "x.npz" } else { "x.npy" };
    exercise_with_edit(name, data, &Rules::default());
});
