//! An array's metadata, a zero byte, and its first chunk. This reaches every codec.
#![no_main]

use basemint_compare::{Container, Stored};
use basemint_compare_fuzz::{exercise_source, split};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (metadata, chunk) = split(data, 0);
    let is_v3 = metadata.windows(9).any(|word| word == b"node_type");
    let [lead, first] = if is_v3 { ["zarr.json", "c/0/0"] } else { [".zarray", "0.0"] };
    let files = [(lead, metadata), (first, chunk)]
        .map(|(name, bytes)| (name.into(), Stored::Open(bytes.to_vec().into())));
    exercise_source(lead, &Container::new(files.into()).open(lead).unwrap(), &Default::default());
});
