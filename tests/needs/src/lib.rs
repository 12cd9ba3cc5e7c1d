//! Rust's test harness cannot skip a test as it runs, so that is decided as the test is compiled.

use std::path::Path;
use std::process::Command;

use proc_macro::{TokenStream, TokenTree};

/// `option_env!` makes cargo compile this again when one of them changes.
const VARIABLES: [(&str, &str, Option<&str>); 5] = [
    ("data", "BASEMINT_TEST_DATA", option_env!("BASEMINT_TEST_DATA")),
    ("python", "BASEMINT_PYTHON", option_env!("BASEMINT_PYTHON")),
    ("minio", "BASEMINT_MINIO", option_env!("BASEMINT_MINIO")),
    ("seaweedfs", "BASEMINT_SEAWEEDFS", option_env!("BASEMINT_SEAWEEDFS")),
    ("actionlint", "BASEMINT_ACTIONLINT", option_env!("BASEMINT_ACTIONLINT")),
];
const IN_CI: bool = option_env!("CI").is_some();

/// `#[needs("python", "rclone")]` ignores a test unless each is there: one of [`VARIABLES`], a program on the
/// `PATH`, or `loop-mount`. In CI the test runs, and fails, without any but the last, which is a right and not
/// a package.
#[proc_macro_attribute]
pub fn needs(list: TokenStream, test: TokenStream) -> TokenStream {
    let list = list.to_string();
    // A second `#[ignore]` would be a warning.
    let is_ignored = test.clone().into_iter().any(
        |token| matches!(token, TokenTree::Group(attribute) if attribute.stream().to_string().starts_with("ignore")),
    );
    let lack =
        list.split(',').find_map(|need| lack_of(need.trim().trim_matches('"'))).filter(|_| !is_ignored);
    let ignore = lack.map(|lack| format!("#[ignore = \"it needs {lack}\"]")).unwrap_or_default();
    TokenStream::from_iter([ignore.parse().expect("an attribute, or nothing"), test])
}

fn lack_of(need: &str) -> Option<&str> {
    match VARIABLES.iter().find(|(name, ..)| *name == need) {
        _ if need == "loop-mount" => (!may_loop_mount()).then_some("the right to loop-mount"),
        _ if IN_CI => None,
        Some((_, variable, path)) => (!path.is_some_and(|path| Path::new(path).exists())).then_some(variable),
        None => {
            let folders = std::env::var_os("PATH").unwrap_or_default();
            (!std::env::split_paths(&folders).any(|folder| folder.join(need).exists())).then_some(need)
        }
    }
}

fn may_loop_mount() -> bool {
    let script = "losetup --find && unshare --mount true && command -v mkfs.ext4";
    Command::new("sh").args(["-c", script]).output().is_ok_and(|output| output.status.success())
}
