//! Credentials, ranges and conditions. The input is one header a line.

#![no_main]
#![allow(dead_code)]

#[path = "../../src/http/conditions.rs"]
mod conditions;
#[path = "../../src/auth/credential.rs"]
mod credential;

use conditions::{Answer, answer};
use credential::Credential;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let pairs = text.lines().filter_map(|line| line.split_once(": "));
    let headers: hyper::HeaderMap =
        pairs.filter_map(|(name, value)| name.parse().ok().zip(value.parse().ok())).collect();
    for value in headers.values() {
        if let Some(Credential::Token { name, .. }) = Credential::parse(value.as_bytes(), true) {
            // It becomes a file name.
            assert!(!name.to_string().contains('/') && !name.to_string().starts_with('.'));
        }
    }
    for size in [0, 1, 1000, u64::MAX] {
        if let Answer::Part(range) = answer(&headers, "\"e\"", std::time::UNIX_EPOCH, size) {
            assert!(range.start < range.end && range.end <= size);
        }
    }
});
