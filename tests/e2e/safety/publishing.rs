//! Nothing reaches git or the store by accident.

use basemint_needs::needs;

use crate::support::World;

const SECRET: &str = "madeUp-Pass-42";

/// Whether the store, or a file that git would take, holds `text`.
fn is_published(world: &World, text: &str) -> bool {
    let files = "{ git ls-files -co --exclude-standard cases; find ../store -type f ! -name ballast; }";
    world.shell(&format!("{files} | xargs gzip -cdf")).stdout.contains(text)
}

#[test]
fn ci_credentials_reach_a_command_only_if_it_asks() {
    let world =
        World::plain().with("GITHUB_TOKEN", "one").with("CI_JOB_TOKEN", "two").with("GITHUB_SHA", "sha");
    let world = world.with("CI_REPOSITORY_URL", "three").with("BASEMINT_TOKEN", "four");
    world.append(
        "sim.sh",
        "echo \"$GITHUB_TOKEN,$CI_JOB_TOKEN,$CI_REPOSITORY_URL,$GITHUB_SHA,$STORE\" > ../seen\n",
    );
    world.run("run").exits(0);
    assert_eq!(world.read("../seen"), ",,,sha,\n");
    world.set("env = { GITHUB_TOKEN = '$GITHUB_TOKEN', STORE = '$BASEMINT_TOKEN' }").run("run").exits(0);
    assert_eq!(world.read("../seen"), "one,,,sha,$BASEMINT_TOKEN\n");
}

#[test]
fn a_secret_in_an_output_is_refused_and_never_printed() {
    for (script, file) in [
        ("echo \"login $DB_PASSWORD\" > run.log", "run.log"),
        ("echo \"login $DB_PASSWORD\" | gzip > run.log.gz", "run.log.gz"),
        ("echo \"login $DB_PASSWORD\" | xz > run.log.xz", "run.log.xz"),
        ("echo \"login $DB_PASSWORD\" | gzip > run.gz; tar cJf all.txz run.gz; rm run.gz", "all.txz"),
        (
            "echo \"login $DB_PASSWORD\" > run.log; python3 -m zipfile -c all.zip run.log; rm run.log",
            "all.zip",
        ),
        ("printf '\\0%s\\0' \"$DB_PASSWORD\" > state.bin", "state.bin"),
        ("echo 1 > \"$DB_PASSWORD.txt\"", "the name of $DB_PASSWORD.txt"),
    ] {
        let world = World::plain();
        world.append("sim.sh", &format!("cd \"$BASEMINT_OUTPUT_DIR\"; {script}\n"));
        let refuses = |world: &World, verb| {
            _ = world.run(verb).exits(2).says(file).says("of DB_PASSWORD").never_says(SECRET)
        };
        ["run", "mint --force"]
            .into_iter()
            .for_each(|verb| refuses(&world.with("DB_PASSWORD", SECRET), verb));
        // A later step of the job no longer has the variable.
        for verb in [
            "accept",
            "mint --from-slot latest",
            "mint --from-dir cases/a/output/latest --label other",
            "bundle create --from-slot latest -o ../b.tar",
        ] {
            refuses(&world, verb);
        }
        assert!(!is_published(&world, SECRET) && !world.has("../b.tar"));
    }
}

#[needs("python")]
#[test]
fn a_secret_is_found_however_a_format_packs_its_strings() {
    const PACK: &str = r#"
import gzip, os, h5py, numpy as np, scipy.io
os.chdir(os.environ["BASEMINT_OUTPUT_DIR"])
text = f"login {os.environ['DB_PASSWORD']} " + "ab" * 200
np.savez_compressed("a.npz", env=text)
scipy.io.savemat("b.mat", {"env": text}, do_compression=True)
with h5py.File("c.h5", "w") as file:
    file.create_dataset("deep/env", data=np.array([text.encode()]), compression="gzip")
open("d.gz.gz", "wb").write(gzip.compress(gzip.compress(text.encode("utf-16-be"))))
"#;
    let world = World::plain().with_python();
    world.write("pack.py", PACK).append("sim.sh", "python pack.py\n");
    let output = world.with("DB_PASSWORD", SECRET).run("mint").exits(2).never_says(SECRET);
    ["a.npz", "b.mat", "c.h5", "d.gz.gz"]
        .into_iter()
        .fold(output, |output, file| output.says(&format!("{file} holds the value of DB_PASSWORD")));
}

#[test]
fn a_secret_that_extract_writes_is_refused_and_a_crash_does_not_print_one() {
    let world = World::project().with("API_KEY", SECRET);
    world.write("extract.sh", "echo \"{\\\"$API_KEY\\\": 1}\" | tee \"$BASEMINT_OUTPUT_DIR/metrics.json\"\n");
    world.run("mint").exits(2).says("regression/metrics.json holds the value of API_KEY");
    world.append("extract.sh", "exit 1\n").run("mint").exits(1).says("$API_KEY").never_says(SECRET);
}

#[test]
fn placeholders_and_redaction_see_through_compression() {
    for (packer, extension) in [("gzip", "gz"), ("xz", "xz"), ("bzip2", "bz2"), ("zstd", "zst")] {
        let (world, log) = (World::plain(), format!("run.log.{extension}"));
        world.append(
            "sim.sh",
            &format!("echo \"on $HOST in $PWD: 1.5\" | {packer} > \"$BASEMINT_OUTPUT_DIR/{log}\"\n"),
        );
        world.set("redact = [{ pattern = 'node[0-9]+' }]").with("HOST", "node1").run("mint").exits(0);
        let digest = world.manifest()["native"][&log]["sha256"].as_str().unwrap().to_owned();
        let stored = world.shell(&format!("{packer} -d < $(find ../store -name {digest})")).exits(0).stdout;
        assert_eq!(stored, "on <REDACTED> in <PROJECT_DIR>: 1.5\n");
        world.commit().cloned("other", "").with("HOST", "node2").run("check").exits(0);
    }
}

#[needs("python")]
#[test]
fn redaction_reaches_into_archives() {
    const PACK: &str = r#"
import io, os, tarfile, zipfile
os.chdir(os.environ["BASEMINT_OUTPUT_DIR"])
host = os.environ["HOST"]
inner = io.BytesIO()
with zipfile.ZipFile(inner, "w", zipfile.ZIP_LZMA) as archive:
    archive.writestr("run.log", f"on {host}: 1.5")
    archive.writestr("meta.json", f'{{"user": "at {host}!"}}')
    archive.writestr("kept.txt", "user 2.5")
members = {"a" * 120 + ".log": host.encode() * 200, "inner.zip": inner.getvalue(), "./last.txt": b"3.5"}
with tarfile.open("run.tar.gz", "w:gz") as archive:
    for name, data in members.items():
        entry = tarfile.TarInfo(name)
        entry.size = len(data)
        archive.addfile(entry, io.BytesIO(data))
if os.environ.get("CUT"):
    open("cut.zip", "wb").write(inner.getvalue()[:-30])
"#;
    let world = World::plain().with_python();
    world.write("pack.py", PACK).append("sim.sh", "python pack.py\n");
    world.set("redact = [{ file = '*.log', pattern = 'node[0-9]+' }, { key = 'user' }]");
    world.with("HOST", "node1").run("mint").exits(0);
    let digest = world.manifest()["native"]["run.tar.gz"]["sha256"].as_str().unwrap().to_owned();
    let unpack = "mkdir ../u && tar -C ../u -xzf $(find ../store -name DIGEST) && cd ../u \
                  && python -m zipfile -e inner.zip . && cat run.log meta.json kept.txt last.txt a*.log";
    let stored = world.shell(&unpack.replace("DIGEST", &digest)).exits(0).stdout;
    assert_eq!(
        stored,
        format!(r#"on <REDACTED>: 1.5{{"user": "<REDACTED>"}}user 2.53.5{}"#, "<REDACTED>".repeat(200))
    );
    world.commit().with("HOST", "node2").run("check").exits(0);
    world
        .with("HOST", "node2")
        .with("CUT", "1")
        .run("mint --bump-version")
        .says("cut.zip: cannot be redacted");
}

#[needs("python")]
#[test]
fn a_pattern_is_rewritten_under_any_layers_and_refused_in_the_labels_of_an_archive() {
    const PACK: &str = r#"
import gzip, os, tarfile, zipfile
os.chdir(os.environ["BASEMINT_OUTPUT_DIR"])
label = lambda kind: "node1" if os.environ.get("LABEL") == kind else "plain"
open("a.log.gz.gz", "wb").write(gzip.compress(gzip.compress(b"on node1: 1.5")))
with zipfile.ZipFile("b.zip", "w") as archive:
    archive.comment = label("comment").encode()
    archive.writestr(label("name") + ".log", "\u00e9 node1\r\n2.5".encode("utf-16"))
with tarfile.open("c.tar", "w") as archive:
    entry = tarfile.TarInfo("empty")
    entry.uname = label("owner")
    archive.addfile(entry)
"#;
    let world = World::plain().with_python();
    world.write("pack.py", PACK).append("sim.sh", "python pack.py\n");
    world.set("redact = [{ pattern = 'node[0-9]+' }]");
    for (label, file) in [("comment", "b.zip"), ("name", "b.zip"), ("owner", "c.tar")] {
        world
            .with("LABEL", label)
            .run("mint")
            .says(&format!("{file}: cannot be redacted: a `pattern` matches"));
    }
    world.run("mint").exits(0);
    let stored = |name: &str, unpack: &str| {
        let digest = world.manifest()["native"][name]["sha256"].as_str().unwrap().to_owned();
        world
            .shell(&format!("cp $(find ../store -name {digest}) ../{name} && cd .. && {unpack}"))
            .exits(0)
            .stdout
    };
    assert_eq!(stored("a.log.gz.gz", "gzip -dc a.log.gz.gz | gzip -d"), "on <REDACTED>: 1.5");
    let unpack = "python -m zipfile -e b.zip . && iconv -f UTF-16 -t UTF-8 plain.log";
    assert_eq!(stored("b.zip", unpack), "é <REDACTED>\r\n2.5");
}

#[test]
fn a_redact_rule_rescues_a_refused_run() {
    let world = World::plain();
    world.append("sim.sh", "echo \"login $DB_PASSWORD\" > \"$BASEMINT_OUTPUT_DIR/run.log\"\n");
    world.with("DB_PASSWORD", SECRET).run("mint").exits(2);
    world
        .set("redact = [{ pattern = 'unrelated|login' }]")
        .run("mint --from-slot latest")
        .exits(2)
        .says("DB_PASSWORD");
    world.replace("basemint.toml", "unrelated|login", r"madeUp\S+").run("mint --from-slot latest").exits(0);
    assert!(!is_published(&world, SECRET));
}

#[test]
fn redaction_reaches_the_store_and_earlier_baselines_still_compare_equal() {
    for world in [World::plain(), World::project()] {
        let on = |host: &str| {
            world
                .set_flux(&format!("1.5, \"host\": \"{host}\""))
                .write("model/run.log", format!("on {host}: 2.5\n"));
            world.shell("gzip -c model/run.log > model/old.log.gz").exits(0);
        };
        on("node-one");
        world.run("mint").exits(0);
        world.set(r"redact = [{ key = 'host' }, { file = '*.log*', pattern = 'node-\w+' }]").branch_off();
        on("node-two");
        world.run("check").exits(0);
        world.run("replay").exits(0);
        world.remove("../store").run("mint --bump-version").exits(0);
        assert!(!is_published(&world, "node-"));
        world.run("replay").exits(0);
        world.replace("model/run.log", "2.5", "3.5").run("check").exits(1);
    }
}

#[test]
fn the_projects_own_path_is_a_placeholder() {
    let world = World::plain();
    world.shell("mkdir inner && mv basemint.toml sim.sh model inner && ln -s project ../link").exits(0);
    world.replace("inner/basemint.toml", "../store", &world.beside("store"));
    world.append("inner/sim.sh", "echo \"mesh $PWD/mesh.dat, code $(dirname $PWD)/src, via $FROM/x\" > \"$BASEMINT_OUTPUT_DIR/run.log\"\n");
    world.shell("cd ../link/inner && FROM=$PWD basemint mint").exits(0);
    world.commit();
    world.shell(&format!("grep -rF {} ../store inner/cases/a/regression", world.root.display())).exits(1);
    world.cloned("other", "").shell("cd inner && FROM=$PWD basemint check && basemint replay").exits(0);
}

#[test]
fn a_baseline_that_holds_the_projects_path_still_passes_where_it_was_minted() {
    for world in [World::plain(), World::project()] {
        world.set_flux(&format!("1.5, \"mesh\": \"{}/mesh.dat\"", world.dir.display()));
        world.set("text_files = []").run("mint").exits(0);
        world.unset("text_files").run("check").exits(0);
        world.run("replay").exits(0);
    }
}

#[test]
fn a_file_that_is_taken_out_of_native_after_its_run_is_not_stored() {
    let world = World::plain();
    world.write("model/private.dat", "patient 4711\n").run("mint --dry-run").exits(0);
    world.set("native = ['**/*', '!private.dat']").run("mint --from-slot latest").exits(0);
    assert!(!is_published(&world, "patient"));
    world.run("check").exits(0);
}

#[test]
fn a_secret_is_remembered_after_its_file_was_edited() {
    let world = World::plain();
    world.append("sim.sh", "echo \"token $API_TOKEN\" > \"$BASEMINT_OUTPUT_DIR/run.log\"\n");
    world.with("API_TOKEN", SECRET).run("mint").exits(2);
    let log = "cases/a/output/latest/run.log";
    world
        .replace(log, "token", "the token")
        .run("mint --from-slot latest --force")
        .exits(2)
        .says("API_TOKEN");
    world.replace(log, SECRET, "hidden").run("mint --from-slot latest --force").exits(0);
}

#[test]
fn a_secret_from_the_suites_own_env_is_refused() {
    let world = World::plain();
    world.set(&format!("env = {{ LICENSE_KEY = '{SECRET}' }}"));
    world.append("sim.sh", "echo $LICENSE_KEY > \"$BASEMINT_OUTPUT_DIR/run.log\"\n");
    world.run("mint").exits(2).says("LICENSE_KEY").never_says(SECRET);
}
