//! Seeing a failure, settling it, and finding its cause.

mod accepting;
mod bisect;
mod ranking;
mod review;

use basemint_needs::needs;

use crate::support::{Output, World};

/// A case for each of `names`, which copies `model/NAME.csv`, and counts its executions.
fn suite(names: &[&str]) -> World {
    let world = World::empty();
    let execute = r#"echo >> ../runs; cp "$BASEMINT_INPUT" "$BASEMINT_OUTPUT_DIR/out.csv""#;
    let settings = format!(
        "[store]\nurl = '../store'\n\n[[suite]]\nroot = 'cases'\ncases = 'model/*.csv'\nexecute = '{execute}'\n"
    );
    world.write("basemint.toml", settings).git("init -q");
    names.iter().for_each(|name| scale(&world, name, 1.0));
    world.run("mint").exits(0);
    world.branch_off();
    world
}

/// A wave times `factor`. It starts with what rounding leaves, which is another number for each factor.
fn scale(world: &World, name: &str, factor: f64) {
    let row = |step: i32| format!("{},{:?}\n", 600 * step, factor * 5.0 * (f64::from(step) * 0.3).sin());
    let noise = if factor == 1.0 { 3e-16 } else { -9.4e-15 };
    world.write(
        &format!("model/{name}.csv"),
        format!("t [s],flow\n0,{noise:e}\n{}", String::from_iter((1..20).map(row))),
    );
}

fn executions(world: &World) -> usize {
    world.read("../runs").len()
}

/// The rows of the closing table, as words.
fn table(output: &Output) -> Vec<Vec<&str>> {
    let rows = output.stdout.lines().skip_while(|line| !line.starts_with("CASE ")).skip(1);
    rows.take_while(|line| !line.is_empty()).map(|line| line.split_whitespace().collect()).collect()
}

fn verdicts(world: &World) -> String {
    let rows = world.run("list --json").exits(0).json();
    let verdict =
        |row: &serde_json::Value| format!("{} {}", row["case"], row["last_verdict"]).replace('"', "");
    Vec::from_iter(rows.as_array().unwrap().iter().map(verdict)).join(", ")
}

#[needs("ccx")]
#[test]
fn a_bug_among_slight_changes_of_calculix_takes_three_commands() {
    const SLIGHT: &str = "achtel2 achtel29 achtel9 achtelc achtelcas achteld achtelg achtelp axial axiplane beamdy9 beam10p beam8b \
                          beam8f beam8t beamcom beamdy1 beamf beamnld beampd";
    const SAME: &str = "beam20p beamb beamd beamd2 beamidset beammix beampfix beampset";
    let world = World::empty().with("SLIGHT", SLIGHT).with("SAME", SAME).with("OMP_NUM_THREADS", "1");
    world.write(
        "basemint.toml",
        "[store]\nurl = '../store'\n[[suite]]\nroot = 'baselines'\ncases = 'decks/*.inp'\nnative = ['job.dat']\n\
         execute = 'echo >> ../runs; cd \"$BASEMINT_OUTPUT_DIR\"; cp \"$BASEMINT_INPUT\" job.inp; ccx job'\n",
    );
    let stiffen = r#"awk -F, -v OFS=, -v by=$by 'next_one { $1 = sprintf("%.10g", $1 * by) } { next_one = /^\*ELASTIC/; print }'"#;
    world.write(
        "../stiffen",
        format!("by=$1; shift; for deck; do {stiffen} decks/$deck.inp > new; mv new decks/$deck.inp; done"),
    );
    world
        .shell(
            "git init -q; mkdir decks; for deck in $SLIGHT $SAME beam8p; do
                 zcat -f /usr/share/doc/calculix-ccx-test/examples/test/$deck.inp* > decks/$deck.inp; done",
        )
        .exits(0);
    world.run("mint -j 2").exits(0).says("29 cases: 29 ok");
    world.branch_off();
    world
        .shell(
            "step() { git add --all; git commit -q --allow-empty -m \"$1\"; }
             sh ../stiffen 1.0001 $SLIGHT; step 'Round the modulus'
             echo '*NO SUCH CARD' > decks/beam8p.inp; step 'Break a deck'
             git checkout -q HEAD~ decks; step 'Mend it'
             sh ../stiffen 1.1 beam8p; step 'Tidy a deck'
             step 'Write notes'",
        )
        .exits(0);

    let check = world.run("check -j 2").exits(1).says("29 cases: 8 ok, 21 failed");
    assert_eq!(table(&check)[0][..2], ["beam8p", "9.1%"], "{check}");
    assert!(
        table(&check).len() == 21 && check.stdout.lines().all(|line| line.chars().count() <= 100),
        "{check}"
    );
    check.says("`basemint mint --failed --below 1e-3 --bump-version` accepts the 20");

    let before = executions(&world);
    world
        .run("mint --failed --below 1e-3 --bump-version")
        .exits(0)
        .says("20 ok, 1 skipped")
        .says("it moved by 9.1%");
    assert_eq!(executions(&world), before);

    let found = world.run("bisect beam8p --good origin/main --json").exits(0).json();
    assert_eq!(found["subject"], "Tidy a deck");
    let rest = world.run("check -j 2").exits(1).says("28 ok, 1 failed");
    assert_eq!(table(&rest)[0][0], "beam8p");
}
