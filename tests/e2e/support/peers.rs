//! What the tests need from outside. Each test that calls one of these says so with `#[needs]`.

use std::path::PathBuf;

fn from_variable(name: &str) -> PathBuf {
    let path = std::env::var_os(name).map(PathBuf::from).filter(|path| path.exists());
    path.unwrap_or_else(|| panic!("set {name} to something that exists"))
}

pub fn test_data() -> PathBuf {
    from_variable("BASEMINT_TEST_DATA")
}

/// One with the packages that `make test` installs.
pub fn python() -> PathBuf {
    from_variable("BASEMINT_PYTHON")
}

/// With shellcheck beside it.
pub fn actionlint() -> PathBuf {
    from_variable("BASEMINT_ACTIONLINT")
}

pub fn minio() -> PathBuf {
    from_variable("BASEMINT_MINIO")
}

pub fn seaweedfs() -> PathBuf {
    from_variable("BASEMINT_SEAWEEDFS")
}
