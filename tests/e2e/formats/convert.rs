//! `convert`, on real files of two codes that basemint does not know.

use basemint_needs::needs;

use crate::support::{REPOSITORY, World, digest, test_data};

const RULES: [&str; 2] = [
    "file = '*.outb'\nconvert = 'python3 tools/outb_to_csv.py'\nformat = 'csv'",
    "file = ['*.hds', '*.cbc']\nconvert = 'python3 tools/modflow_to_json.py'\nformat = 'json'",
];
/// Where the first head lies in its file.
const HEAD: usize = 52;

fn minted() -> World {
    let (world, data) = (World::plain(), test_data().join("formats"));
    let copy = format!(
        "cp -R {REPOSITORY}/examples/convert tools; cp {0}/openfast-outb/* {0}/modflow-binary/* model; chmod u+w model/*",
        data.display()
    );
    world.shell(&copy).exits(0);
    RULES.iter().for_each(|rule| _ = world.add_rule(rule));
    world.run("mint").exits(0);
    world.branch_off();
    world
}

fn edit(world: &World, file: &str, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = std::fs::read(world.dir.join(file)).unwrap();
    change(&mut bytes);
    world.write(file, bytes);
}

#[needs("data")]
#[test]
fn converted_files_compare_by_their_values_and_the_store_keeps_the_originals() {
    let world = minted();
    let original = std::fs::read(world.dir.join("model/np001_mod.hds")).unwrap();
    assert_eq!(world.manifest()["native"]["np001_mod.hds"]["sha256"], digest(original));
    assert!(world.read("cases/a/regression/summary.json").contains("GenPwr (kW)"));

    edit(&world, "model/np001_mod.hds", |bytes| bytes[HEAD] ^= 1);
    edit(&world, "model/FASTOutBin.outb", |bytes| bytes[120] ^= 1); // In the description.
    world.run("check").exits(0);
    world.run("ci-gate").exits(0);

    edit(&world, "model/np001_mod.hds", |bytes| bytes[HEAD + 5] ^= 1);
    edit(&world, "model/np001_mod.cbc", |bytes| bytes[64 + 5] ^= 1);
    edit(&world, "model/FASTOutBin.outb", |bytes| *bytes.last_mut().unwrap() ^= 1);
    world.run("check").exits(1).says("HEAD.values  ").says("STO-SS.values  ").says("GenPwr (kW)  ");
    edit(&world, "model/FASTOutBin_ID4.outb", |bytes| bytes.truncate(9000));
    world.run("check").exits(2).says("`convert` failed").says("unpack requires");
}

#[needs("data")]
#[test]
fn to_the_gate_another_conversion_is_a_looser_rule() {
    let world = minted();
    world.replace("tools/modflow_to_json.py", "json.dump(records", "json.dump([]");
    world.run("ci-gate").exits(1).says("`convert` runs tools/modflow_to_json.py, which has changed");
    world.git("checkout tools");
    world.replace("basemint.toml", "python3 tools/outb_to_csv.py", "echo 1 #");
    world.run("ci-gate").exits(1).says("convert");
}

#[needs("data")]
#[test]
fn it_never_runs_where_a_credential_is() {
    let world = minted();
    edit(&world, "model/np001_mod.hds", |bytes| bytes[HEAD + 5] ^= 1);
    world.append(
        "tools/modflow_to_json.py",
        "import os\nopen('../ran', 'a').write(os.environ.get('BASEMINT_TOKEN', 'none '))\n",
    );
    let holder = world.with("BASEMINT_TOKEN", "made-up-token");
    // This verb runs the project's code anyway, and hands the credential to none of it.
    holder.run("check").exits(1);
    assert!(world.read("../ran").split_whitespace().all(|seen| seen == "none"));

    world.run("accept").exits(0);
    world.run("bundle create --proposed -o ../b.tar").exits(0);
    world.commit().remove("../ran");
    let before = test_data().join("formats/modflow-binary/np001_mod.hds");
    holder
        .run(&format!("diff {} model/np001_mod.hds", before.display()))
        .exits(2)
        .says("BASEMINT_TOKEN is set");
    holder.run("mint --from-bundle ../b.tar").exits(0);
    holder.run("report");
    assert!(!world.has("../ran"));
    world.commit().cloned("clone", "").run("check").exits(0);
}
