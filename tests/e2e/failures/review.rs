use basemint_needs::needs;

use super::{executions, scale, suite, verdicts};
use crate::support::{Daemon, Output, REPOSITORY, World};

/// `review` on a pseudo-terminal, where each question gets the next of `keys`.
fn review(world: &World, keys: &str) -> Output {
    let world = world.with_python().with("KEYS", keys).with("NO_COLOR", "1");
    world.shell(&format!("python {REPOSITORY}/tests/e2e/failures/terminal.py \"$KEYS\" basemint review"))
}

#[test]
fn off_a_terminal_it_names_the_flags() {
    suite(&["a"])
        .run("review")
        .exits(2)
        .says("mint --failed --bump-version")
        .says("--below")
        .says("accept --failed");
}

#[needs("python")]
#[test]
fn it_asks_about_each_failure_worst_first() {
    let world = suite(&["bug", "fine", "last", "slight"]);
    review(&world, "").exits(2).says("run `basemint check` first");
    for (name, factor) in [("bug", 1.1), ("slight", 1.001), ("last", 1.0001)] {
        scale(&world, name, factor);
    }
    world.run("check").exits(1);
    let before = executions(&world);
    world.write("../browser", "cp \"$1\" ../part; mv ../part ../opened");
    let shown = review(&world.with("BROWSER", "sh ../browser"), "osaq").exits(1);
    let order = ["FAIL   bug", "wrote ", "FAIL   slight", "slight: minted version 2", "FAIL   last"];
    assert!(order.map(|text| shown.stdout.find(text).expect(text)).is_sorted(), "{shown}");
    shown
        .says(". baseline  o new")
        .says("* difference")
        .says("t [s]")
        .says("3 failures: 1 accepted, 0 passing now, 2 left");
    assert!(world.read("../opened").contains("bug"));
    assert_eq!(verdicts(&world), "bug failed, fine ok, last failed, slight recorded");

    review(&world, "\u{4}").exits(1).says("0 accepted");
    review(&world, "aa").exits(0).says("2 accepted");
    assert_eq!(executions(&world), before);
    review(&world, "").exits(0).says("nothing to review");
    world.run("check").exits(0);
}

#[needs("python")]
#[test]
fn the_suggested_rule_goes_above_the_others() {
    let world = suite(&["a", "b"]);
    world.append("basemint.toml", "\n# For all.\n[[compare]]\nrtol = 0\n");
    world.write("basemint.toml", world.read("basemint.toml").replace('\n', "\r\n"));
    let before = world.read("basemint.toml");
    for name in ["a", "b"] {
        world.replace(&format!("model/{name}.csv"), "3e-16", "-2e-15");
    }
    world.run("check").exits(1);
    review(&world, "r").exits(0).says("0 accepted, 2 passing now");
    let rule = "[[compare]]\r\nfile = \"/out.csv\"\r\nkey = \"/flow\"\r\natol = 9e-15\r\n\r\n";
    assert_eq!(world.read("basemint.toml"), before.replace("# For all", &format!("{rule}# For all")));
    assert_eq!(verdicts(&world), "a ok, b ok");
}

#[needs("python")]
#[test]
fn it_accepts_only_what_it_has_shown() {
    let world = suite(&["a", "crash"]);
    scale(&world, "a", 1.0001);
    world.append("basemint.toml", "[suite.case.crash]\nexecute = 'exit 3'\n").run("check").exits(1);
    let meanwhile = "sed -i s/-9.4e-15/7/ model/a.csv; basemint run a";
    let shown = review(&world.with("MEANWHILE", meanwhile), "s!aq")
        .exits(1)
        .says("executed again since it was shown");
    assert!(shown.stdout.contains("\n[s] skip  [q] quit"), "{shown}");
    assert_eq!(world.git("status --porcelain cases"), "");
}

#[needs("python")]
#[test]
fn with_no_credential_it_proposes() {
    let world = suite(&["a"]);
    let daemon = Daemon::start(&world);
    daemon.writer(&world).run("mint --exact").exits(0);
    let reader = daemon.reader(&world);
    scale(&world, "a", 1.1);
    reader.run("check").exits(1);
    review(&reader, "a").exits(0).says("it is only proposed").says("accepted at version 2");
    reader.run("list").says("proposed");
}
