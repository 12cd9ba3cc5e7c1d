//! The first line is a list of types, parted by semicolons.
#![no_main]

use basemint_compare::model::ReadRules;
use basemint_compare_fuzz::{exercise_source, split};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (types, file) = split(data, b'\n');
    let dtype = Some(String::from_utf8_lossy(types).split(';').map(String::from).collect());
    exercise_source("x.bin", &file.to_vec().into(), &ReadRules { dtype, ..ReadRules::default() });
});
