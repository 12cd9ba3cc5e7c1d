//! Ledger lines, pin lists and index values. What decodes must survive being written again.

#![no_main]
#![allow(dead_code)]

#[path = "../../ledger/src/rules.rs"]
mod rules;

use basemint_ledger::{Record, codec, pin_list};
use basemint_proto::{Digest, MintSummary};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A fuzzer cannot guess the checksum, so the members also get a right one.
    let members = bytes.trim_ascii_end();
    let summed = [format!("{{\"sum\":\"{:.8}\",", Digest::of(members)).as_bytes(), members, b"\n"].concat();
    for record in [bytes, &summed].into_iter().filter_map(Record::decode) {
        assert_eq!(Record::decode(&record.encode()), Some(record));
    }
    if let Some(blobs) = pin_list::decode(bytes, &Digest::of(bytes)) {
        let text = pin_list::encode(&blobs).into_bytes();
        assert_eq!(pin_list::decode(&text, &Digest::of(&text)), Some(blobs));
    }
    if let Some((value, _)) = codec::decode::<(rules::Holding, Vec<MintSummary>)>(bytes) {
        assert_eq!(codec::decode(&codec::encode(&value)), Some((value, &[][..])));
    }
});
