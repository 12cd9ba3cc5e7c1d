#![no_main]

use basemint_compare::Rules;
use basemint_compare_fuzz::exercise_with_edit;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    for name in ["x.json", "x.jsonl", "x.yaml", "x.toml"] {
        exercise_with_edit(name, data, &Rules::default());
    }
});
