//! How `--help` groups the verbs and their options.
//!
//! The first paragraph of each verb's and option's comment is also its line in `docs/reference/commands.md`. The rest
//! shows only in `--help` and the man pages.

use std::fmt::Write;

use clap::{Command, CommandFactory};

use crate::terminal::layout::{WIDTH, wrapped};

// The headings of the options that several verbs share. Under one heading, an option reads the same in every verb.
pub(super) const SELECTION: &str = "Selection options";
pub(super) const EXECUTION: &str = "Execution options";
pub(super) const QUEUE: &str = "Queue options";
pub(super) const COMPARISON: &str = "Comparison options";
pub(super) const RECORDING: &str = "Recording options";
pub(super) const COST: &str = "Cost options";
pub(super) const REPORT: &str = "Report options";
pub(super) const SHARD: &str = "Shard options";

pub const TASKS: [(&str, &[&str]); 6] = [
    ("Every day", &["check", "review", "mint", "accept", "list", "diff"]),
    ("Find a cause", &["bisect", "history", "report", "calibrate", "audit"]),
    ("Look after cases", &["init", "run", "build", "input", "baseline", "retire"]),
    ("Gate pull requests", &["ci-gate", "replay"]),
    ("Share baselines", &["sync", "login", "check-store", "bundle", "put", "get", "store", "cache"]),
    ("Set up other tools", &["completions", "man", "schema", "cmake"]),
];

pub fn command() -> Command {
    by_task(super::Cli::command())
}

/// clap has one heading for all verbs.
fn by_task(command: Command) -> Command {
    const NAME: usize = 13;
    let (heading, literal) = (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let mut verbs = String::new();
    for (task, names) in TASKS {
        let _ = writeln!(verbs, "{heading}{task}:{heading:#}");
        for verb in names.iter().filter_map(|name| command.find_subcommand(name)) {
            let about = verb.get_about().map(ToString::to_string).unwrap_or_default();
            let about = wrapped(&about, WIDTH - NAME - 2).join(&format!("\n{:NAME$}", ""));
            let _ = writeln!(verbs, "  {literal}{:NAME$}{literal:#}{about}", verb.get_name());
        }
        verbs.push('\n');
    }
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{verbs}{heading}Options for every verb:{heading:#}\n{{options}}{{after-help}}"
    ))
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_verb_has_one_task() {
        let command = crate::cli::Cli::command();
        let mut verbs = Vec::from_iter(
            command.get_subcommands().filter(|verb| !verb.is_hide_set()).map(|verb| verb.get_name()),
        );
        let mut listed = super::TASKS.map(|(_, names)| names).concat();
        verbs.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, verbs);
    }
}
