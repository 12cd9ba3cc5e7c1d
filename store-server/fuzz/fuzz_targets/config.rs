//! `basemintd.toml`.

#![no_main]

use basemint_config::server::ServerConfig;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Err(error) = ServerConfig::from_toml("d.toml".as_ref(), text) {
        assert!(error.place.starts_with("d.toml"));
    }
});
