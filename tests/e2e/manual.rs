//! The manual, held against the programs.

use std::collections::BTreeSet;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use basemint_needs::needs;

use crate::support::{REPOSITORY, World};

fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(Path::new(REPOSITORY).join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(format!("{REPOSITORY}/docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.chain([Path::new(REPOSITORY).join("README.md")]).collect()
}

fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// Runs the blocks as one script. A line that ends in `# exits N` must do so, and every other must succeed.
fn follow<'a>(world: &World, blocks: impl Iterator<Item = &'a str>) -> crate::support::Output {
    let checked = |line: &str| match line.split_once("# exits ") {
        Some((command, rest)) => format!("status=0; {command} || status=$?; test $status = {}\n", &rest[..1]),
        None => format!("{line}\n"),
    };
    let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let script =
        String::from_iter(blocks.flat_map(str::lines).map(checked)).replace(":8470", &format!(":{free}"));
    world.write("../script", format!("set -ex\ntrap 'kill $(jobs -p) || true' EXIT\n{script}"));
    world.shell("bash ../script").exits(0)
}

/// Its commands must print each line of its `text` blocks.
pub fn follow_page(world: &World, page: &str) {
    let shown = blocks(page, "text").flat_map(str::lines);
    shown.fold(follow(world, blocks(page, "sh")), |output, line| output.says(line));
}

#[needs("python")]
#[test]
fn the_tutorial_runs_and_prints_what_it_shows() {
    let world = World::empty().with_python();
    follow_page(&world, &read("docs/tutorial.md"));
}

#[needs("python")]
#[test]
fn each_harness_has_an_example_that_runs_as_its_readme_says() {
    for name in ["asynch", "bloc", "casa", "roboci"] {
        let world = World::empty().with_python();
        world
            .with("EXAMPLE", &format!("{REPOSITORY}/examples/{name}"))
            .shell("cp -R \"$EXAMPLE\"/. .")
            .exits(0);
        follow_page(&world, &world.read("README.md"));
    }
}

#[needs("python")]
#[test]
fn the_readmes_first_steps_run() {
    let world = World::empty().with_python();
    world.write("sim.py", "import sys\nprint(0.1 + 0.2, file=open(sys.argv[1] + '/sum.txt', 'w'))\n");
    let page = read("README.md");
    follow(&world, blocks(&page, "sh").filter(|block| block.starts_with("basemint"))).says("1 identical");
}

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
    let (world, manual) = (World::empty(), String::from_iter(pages().iter().map(read)));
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

#[test]
fn the_manual_names_every_setting_and_its_examples_are_valid() {
    let (world, manual) = (World::empty(), String::from_iter(pages().iter().map(read)));
    for table in
        ["[store]", "[[suite]]", "[[suite]]\n[suite.case.a]", "[[suite]]\n[suite.cost]", "[[compare]]"]
    {
        // The refusal of an unknown key lists the known ones.
        let refusal = world.write("basemint.toml", format!("{table}\nzzz = 1")).run("list").exits(2).stderr;
        let keys = refusal.split_once("expected").unwrap().1.split('`').skip(1).step_by(2);
        let lacking = Vec::from_iter(keys.filter(|key| !words(&manual).contains(key)));
        assert!(lacking.is_empty(), "no page names {lacking:?} of {table}");
    }
    let examples = Vec::from_iter(
        blocks(&manual, "toml").filter(|text| text.contains("[[suite]]") || text.contains("[[compare]]")),
    );
    assert!(examples.len() > 3);
    world.write("test/beam.inp", "");
    for example in examples {
        let whole = format!("{example}\n[[suite]]\nroot = 'more'\n[suite.case.one]\n");
        world.write("basemint.toml", whole).run("list").exits(0);
    }
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| {
        let kept = heading
            .trim_start_matches(['#', ' '])
            .chars()
            .filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        String::from_iter(kept).to_lowercase().replace(' ', "-")
    };
    let readme = read("README.md");
    for page in pages() {
        assert!(
            page.ends_with("README.md") || readme.contains(page.file_name().unwrap().to_str().unwrap()),
            "{page:?}"
        );
        for link in read(&page)
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next())
            .filter(|link| !link.contains(':'))
        {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_section =
                || read(&target).lines().any(|line| line.starts_with('#') && anchor(line) == section);
            assert!(target.exists() && (section.is_empty() || has_section()), "{page:?} links to {link}");
        }
    }
}
