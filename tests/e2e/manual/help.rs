//! `--help`, the man pages and the completions.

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

#[test]
fn every_verb_has_an_example_and_a_man_page() {
    let world = World::empty();
    world.shell("basemint man pages && basemintd man pages").exits(0);
    for (command, help) in ["basemint", "basemintd"].iter().flat_map(|program| helps(&world, program)) {
        assert!(help.contains("Commands:") || help.contains("Example"), "{command} has no example");
        assert!(world.has(&format!("pages/{}.1", command.replace(' ', "-"))), "{command} has no man page");
    }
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
