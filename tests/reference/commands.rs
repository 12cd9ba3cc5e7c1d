//! A program's verbs and options, as Markdown.

use clap::{Arg, Command};

pub struct Program {
    root: Command,
    /// The options that stand under a heading in `--help`, by that heading.
    shared: Vec<(String, Vec<Arg>)>,
}

impl Program {
    pub fn of(mut root: Command) -> Self {
        root.build();
        let mut shared: Vec<(String, Vec<Arg>)> = Vec::new();
        for option in leaves(&root).into_iter().flat_map(Command::get_arguments) {
            let Some(heading) = option.get_help_heading() else { continue };
            match shared.iter_mut().find(|(known, _)| known == heading) {
                Some((_, all)) => match all.iter().find(|known| name(known) == name(option)) {
                    Some(known) => assert_eq!(line(known), line(option), "it differs from verb to verb"),
                    None => all.push(option.clone()),
                },
                None => shared.push((heading.into(), vec![option.clone()])),
            }
        }
        Self { root, shared }
    }

    pub fn shared_options(&self) -> String {
        let group = |(heading, options): &(String, Vec<Arg>)| {
            format!("### {heading}\n\n{}\n", String::from_iter(options.iter().map(line)))
        };
        format!("{}\n", String::from_iter(self.shared.iter().map(group)).trim_end())
    }

    pub fn verbs(&self, names: &[&str]) -> String {
        let verbs = names.iter().flat_map(|name| leaves(self.root.find_subcommand(name).unwrap()));
        verbs.map(|verb| self.verb(verb)).collect()
    }

    fn verb(&self, verb: &Command) -> String {
        let title = verb.get_bin_name().unwrap();
        let mut text = format!("### {title}\n\n");
        let arguments =
            Vec::from_iter(verb.get_positionals().map(|it| it.to_string().replace(['<', '>'], "")));
        if !arguments.is_empty() {
            text += &format!("`{} {}`: ", verb.get_name(), arguments.join(" "));
        }
        text += &format!("{}.\n\n", verb.get_about().unwrap());

        let is_shown =
            |option: &&Arg| !option.is_global_set() && !option.is_hide_set() && option.get_id() != "help";
        let options = Vec::from_iter(verb.get_arguments().filter(is_shown));
        let own = options.iter().filter(|own| own.get_help_heading().is_none() && !own.is_positional());
        let mut list = String::from_iter(own.map(|own| line(own)));
        let mut also = Vec::new();
        for (heading, all) in &self.shared {
            let taken = Vec::from_iter(options.iter().filter(|own| own.get_help_heading() == Some(heading)));
            let link = |text: &str| format!("[{text}](#{})", heading.to_lowercase().replace(' ', "-"));
            if taken.len() == all.len() {
                also.push(link(heading.to_lowercase().trim_end_matches(" options")));
            } else {
                also.extend(taken.iter().map(|option| link(&format!("`{}`", name(option)))));
            }
        }
        if !also.is_empty() {
            list += &format!("- Shared: {}.\n", also.join(", "));
        }
        if list.is_empty() { text } else { format!("{text}{list}\n") }
    }
}

/// The verbs at or below `command` that do something themselves.
fn leaves(command: &Command) -> Vec<&Command> {
    let below = command.get_subcommands().filter(|verb| verb.get_name() != "help" && !verb.is_hide_set());
    let own = (!command.is_subcommand_required_set()).then_some(command);
    own.into_iter().chain(below.flat_map(leaves)).collect()
}

fn name(option: &Arg) -> String {
    option
        .get_long()
        .map_or_else(|| option.to_string().replace(['<', '>', '[', ']', '.'], ""), |long| format!("--{long}"))
}

fn line(option: &Arg) -> String {
    let short = option.get_short().map(|short| format!("-{short}/")).unwrap_or_default();
    let spelled = option.to_string().replace(['<', '>', '[', ']'], "");
    let help = option.get_help().unwrap_or_else(|| panic!("{option} has no help")).to_string();
    let (help, described) = help.split_once(" [default: ").unwrap_or((&help, ""));
    let mut notes = Vec::from_iter(option.is_required_set().then(|| "required".to_owned()));
    if option.get_action().takes_values() {
        let words =
            Vec::from_iter(option.get_possible_values().iter().map(|word| format!("`{}`", word.get_name())));
        notes.extend((!words.is_empty()).then(|| words.join(" or ")));
        notes
            .extend(option.get_default_values().iter().map(|value| format!("default `{}`", value.display())));
    }
    notes.extend(described.strip_suffix(']').map(|default| format!("default: {default}")));
    notes.extend(option.get_env().map(|variable| format!("`${}`", variable.display())));
    notes.extend(option.get_visible_aliases().into_iter().flatten().map(|alias| format!("also `--{alias}`")));
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join("; ")) };
    format!("- `{short}{spelled}`: {help}{notes}.\n")
}
