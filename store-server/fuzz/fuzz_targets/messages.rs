//! The JSON that the daemon and its clients read from each other.

#![no_main]

use basemint_proto::*;

fn check<T: serde::Serialize + serde::de::DeserializeOwned + PartialEq + std::fmt::Debug>(bytes: &[u8]) {
    if let Ok(message) = serde_json::from_slice::<T>(bytes) {
        assert_eq!(serde_json::from_value::<T>(serde_json::to_value(&message).unwrap()).unwrap(), message);
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check::<DigestList>(bytes);
    check::<FetchRequest>(bytes);
    check::<UploadReport>(bytes);
    check::<Unfinished>(bytes);
    check::<PinRequest>(bytes);
    check::<RetireRequest>(bytes);
    check::<GcRequest>(bytes);
    check::<ErrorBody>(bytes);
    check::<Whoami>(bytes);
    check::<BlobPage>(bytes);
    check::<Lookup>(bytes);
    check::<Status>(bytes);
});
