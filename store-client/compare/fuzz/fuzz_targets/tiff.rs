#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| basemint_compare_fuzz::exercise_arrays("x.tif", data));
