//! `--help`, the man pages and the completions.

use std::collections::BTreeSet;

use super::manual;
use crate::support::World;

/// The help of `command`, and of each verb below it.
fn helps(world: &World, command: &str) -> Vec<(String, String)> {
    let help = world.shell(&format!("{command} --help")).exits(0).stdout;
    let start = if command == "basemint" { "Every day:\n" } else { "Commands:\n" };
    let listing =
        help.split(start).nth(1).unwrap_or_default().lines().take_while(|line| !line.starts_with("Options"));
    let verbs = listing.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let verbs = verbs.filter(|verb| !["", "help"].contains(verb));
    let below: Vec<_> = verbs.flat_map(|verb| helps(world, &format!("{command} {verb}"))).collect();
    [vec![(command.to_owned(), help)], below].concat()
}

fn words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).collect()
}

#[test]
fn every_verb_has_an_example_and_a_man_page_and_the_manual_names_its_flags() {
    let (world, manual) = (World::empty(), String::from_iter(manual().into_iter().map(|page| page.text)));
    world.shell("basemint man pages && basemintd man pages").exits(0);
    let (documented, mut lacking) = (words(&manual), BTreeSet::new());
    for (command, help) in ["basemint", "basemintd"].iter().flat_map(|program| helps(&world, program)) {
        assert!(help.contains("Commands:") || help.contains("Example"), "{command} has no example");
        assert!(world.has(&format!("pages/{}.1", command.replace(' ', "-"))), "{command} has no man page");
        let flags = words(&help)
            .into_iter()
            .filter(|word| word.starts_with("--") && !["--help", "--version"].contains(word));
        let names = flags.chain(command.split(' '));
        lacking.extend(names.filter(|name| !documented.contains(name)).map(str::to_owned));
    }
    assert!(lacking.is_empty(), "no page names {lacking:?}");
}

#[test]
fn completions_complete() {
    let world = World::empty();
    for (program, typed, whole) in [("basemint", "ci-", "ci-gate"), ("basemintd", "tok", "token")] {
        let script = format!(
            "source <({program} completions bash); COMP_WORDS=({program} {typed}); COMP_CWORD=1; _{program} {program} {typed} {program}; echo $COMPREPLY"
        );
        assert_eq!(world.write("script", script).shell("bash script").exits(0).stdout.trim(), whole);
    }
}
