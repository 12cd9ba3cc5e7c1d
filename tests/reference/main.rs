//! Makes the schema and the manual's generated pages, and fails if the repository's copies are out of date.
//!
//! `UPDATE_REFERENCE=1 cargo test --workspace --test reference` rewrites them. A page is a file of `pages/`, in which
//! each line that starts with `@` stands for what the code says.

#![allow(clippy::unwrap_used, reason = "helpers of tests are tests too")]

mod commands;
mod keys;

use std::path::Path;

use clap::CommandFactory;

const UPDATE: &str = "UPDATE_REFERENCE=1 cargo test --workspace --test reference";

fn read(path: &str) -> std::io::Result<String> {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path))
}

fn keep_current(path: &str, text: &str) {
    if std::env::var_os("UPDATE_REFERENCE").is_some() {
        let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
    }
    assert!(read(path).is_ok_and(|found| found == text), "{path} is out of date; run `{UPDATE}`");
}

/// `expand` gets the words that follow each `@`.
fn page(frame: &str, mut expand: impl FnMut(&[&str]) -> String) -> String {
    let frame = format!("tests/reference/pages/{frame}.in");
    let mut page = format!("<!-- Made from the code and {frame} by `{UPDATE}`. -->\n\n");
    for line in read(&frame).unwrap().lines() {
        page += &match line.strip_prefix('@') {
            Some(words) => expand(&Vec::from_iter(words.split(' '))),
            None => format!("{line}\n"),
        };
    }
    format!("{}\n", page.trim_end())
}

#[test]
fn the_schema_is_current() {
    let schema = basemint_config::client::schema();
    keep_current("config/basemint.schema.json", &format!("{:#}\n", schema.as_value()));
}

#[test]
fn the_page_of_keys_is_current_and_lacks_none() {
    let mut keys = keys::Keys::of(basemint_config::client::schema().as_value());
    let page = page("configuration", |words| keys.take(words));
    assert_eq!(keys.left(), [""; 0], "these keys have no place in tests/reference/pages/configuration.in");
    keep_current("docs/reference/configuration.md", &page);
}

#[test]
fn the_pages_of_commands_are_current() {
    let client = commands::Program::of(basemint::cli::help::command());
    let tasks = basemint::cli::help::TASKS;
    let text = page("basemint", |words| match words {
        ["verbs"] => {
            String::from_iter(tasks.map(|(task, verbs)| format!("## {task}\n\n{}", client.verbs(verbs))))
        }
        ["options"] => client.shared_options(),
        _ => panic!("unknown line {words:?}"),
    });
    keep_current("docs/reference/commands.md", &text);

    let daemon = basemint_server::cli::Cli::command();
    let verbs = Vec::from_iter(daemon.get_subcommands().map(clap::Command::get_name));
    let text = page("basemintd", |_| commands::Program::of(daemon.clone()).verbs(&verbs));
    keep_current("docs/daemon/commands.md", &text);
}
