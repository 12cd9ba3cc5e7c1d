//! Cargo builds a package's program for its integration tests, so the end-to-end tests depend on this one.

use std::process::Command;

#[test]
fn it_names_its_version() {
    let output = Command::new(env!("CARGO_BIN_EXE_basemint")).arg("--version").output().unwrap();
    assert_eq!(output.stdout, format!("basemint {}\n", env!("CARGO_PKG_VERSION")).as_bytes());
}
