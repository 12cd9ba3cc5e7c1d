//! What the tests need from outside. Without it a test is skipped, except in CI, where it fails.

use std::path::PathBuf;

fn or_skip<T>(found: Option<T>, remedy: &str) -> Option<T> {
    if found.is_none() {
        assert!(std::env::var_os("CI").is_none(), "{remedy}");
        // Straight to the stream, which the harness does not swallow.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        std::io::Write::write_all(&mut std::io::stderr(), format!("skipped {test}: {remedy}\n").as_bytes())
            .unwrap();
    }
    found
}

fn from_variable(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os(name).map(PathBuf::from).filter(|path| path.exists());
    or_skip(path, &format!("set {name} to something that exists"))
}

pub fn installed(program: &str) -> Option<()> {
    let found = std::env::split_paths(&std::env::var_os("PATH")?).any(|folder| folder.join(program).exists());
    or_skip(found.then_some(()), &format!("install {program}"))
}

pub fn test_data() -> Option<PathBuf> {
    from_variable("BASEMINT_TEST_DATA")
}

/// One with the packages that `make test` installs.
pub fn python() -> Option<PathBuf> {
    from_variable("BASEMINT_PYTHON")
}

/// With shellcheck beside it.
pub fn actionlint() -> Option<PathBuf> {
    from_variable("BASEMINT_ACTIONLINT")
}

pub fn minio() -> Option<PathBuf> {
    from_variable("BASEMINT_MINIO")
}
