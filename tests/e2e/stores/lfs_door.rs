//! The Git LFS front door, with git-lfs.

use basemint_needs::needs;
use serde_json::{Value, json};

use crate::support::{Daemon, Output, World, digest};

const FIELD: &str = "a field of numbers";

/// A repository with `field.nc` committed to LFS, and an empty `origin`.
fn repository(settings: &str) -> (World, Daemon) {
    let world = World::empty().with("GIT_TERMINAL_PROMPT", "0");
    let daemon = Daemon::configured(&world, "daemon", settings);
    world.write("field.nc", FIELD).write(".lfsconfig", format!("[lfs]\nurl = {}/lfs/default\n", daemon.url));
    let setup = "git init -q && git init -q --bare ../origin && git remote add origin ../origin \
                 && git lfs install && git lfs track '*.nc'";
    world.shell(setup).exits(0);
    world.commit();
    (world, daemon)
}

fn git_with(world: &World, token: &str, arguments: &str) -> Output {
    let helper = r#"!f() { echo username=token; echo "password=$BASEMINT_TOKEN"; }; f"#;
    world.with("BASEMINT_TOKEN", token).shell(&format!("git -c credential.helper='{helper}' {arguments}"))
}

#[needs("git-lfs")]
#[test]
fn a_push_needs_a_token_and_a_clone_does_not() {
    let (world, daemon) = repository("");
    world.write("large.nc", vec![7; 20 << 20]).write("empty.nc", "");
    (0..130).for_each(|number| _ = world.write(&format!("many/{number}.nc"), number.to_string()));
    world.commit();
    world.shell("git push origin main").exits(1);
    git_with(&world, "bmt_runner_0", "push origin main").exits(1).says("the token is unknown");
    git_with(&world, &daemon.new_token("reader --read-only"), "push origin main").exits(1).says("read role");
    git_with(&world, &daemon.new_token("ocean --project ocean"), "push origin main").exits(1).says("lfs.url");
    assert!(daemon.is_empty());

    git_with(&world, &daemon.token, "push origin main").exits(0);
    world.shell("git clone -q file://$PWD/../origin ../clone && diff -r -x .git . ../clone").exits(0);
    assert!(world.read("../daemon/claims.jsonl").lines().all(|line| line.contains(r#""door":"lfs""#)));
}

#[needs("git-lfs")]
#[test]
fn pushed_objects_outlive_pins_collection_and_the_trash() {
    let (world, daemon) = repository("retention = { grace = '0s', trash = '0s' }");
    // The store has it already, so git-lfs uploads nothing and only the batch request can claim it.
    let other = daemon.reader(&world).with("BASEMINT_TOKEN", &daemon.new_token("other --project other"));
    other.write("../spare", "spare").run("put field.nc ../spare").exits(0);
    world.write("new.nc", "new").commit();
    git_with(&world, &daemon.token, "push origin main").exits(0);
    other.run(&format!("store release {} {}", digest(FIELD), digest("spare"))).exits(0);

    let minter = daemon.writer(&World::project());
    minter.run("mint").exits(0);
    minter.commit().run("store pin").exits(0);
    let admin = other.with("BASEMINT_TOKEN", &daemon.new_token("root --admin"));
    for _ in 0..2 {
        admin.run("store gc --confirm").exits(0);
    }
    assert!(!daemon.holds("spare") && world.snapshot("../daemon/trash").is_empty());
    world.shell("git clone -q file://$PWD/../origin ../clone && diff -r -x .git . ../clone").exits(0);
}

#[needs("git-lfs")]
#[test]
fn private_reads_cover_this_door() {
    let (world, daemon) = repository("private_reads = true");
    git_with(&world, &daemon.token, "push origin main").exits(0);
    let clone = format!("clone -q file://{}", world.beside("origin"));
    assert_ne!(world.shell(&format!("git {clone} ../stranger")).code, Some(0));
    world
        .shell(&format!("curl -s {}/lfs/default/objects/{}", daemon.url, digest(FIELD)))
        .says("401")
        .never_says(FIELD);
    git_with(&world, &daemon.new_token("reader --read-only"), &format!("{clone} ../clone")).exits(0);
    assert_eq!(world.read("../clone/field.nc"), FIELD);
}

#[needs("git-lfs")]
#[test]
fn a_batch_answers_for_each_object() {
    let settings = "public_url = 'https://store.example.org/behind/'\nlimits.project_quota = 1000";
    let (world, daemon) = repository(settings);
    daemon.writer(&world).run("put field.nc").exits(0);
    let post = |media_type: &str, request: Value| {
        world.write("../request", request.to_string());
        let (token, url) = (&daemon.token, &daemon.url);
        let curl = format!("curl -s -u x:{token} -H 'Content-Type: {media_type}' -d @../request");
        world.shell(&format!("{curl} {url}/lfs/default/objects/batch")).json()
    };
    let batch = |request| post("application/vnd.git-lfs+json; charset=utf-8", request);
    let (held, new) = (digest(FIELD), digest("new"));
    let objects = json!([
        {"oid": "../FORMAT", "size": 1}, {"oid": held, "size": FIELD.len()}, {"oid": held, "size": 1},
        {"oid": new, "size": -1}, {"oid": new, "size": 3}, {"oid": new, "size": 5000},
    ]);
    for (operation, codes, moved) in
        [("download", [422, 0, 422, 422, 404, 404], 1), ("upload", [422, 0, 422, 422, 0, 507], 4)]
    {
        let answers =
            batch(json!({"operation": operation, "objects": objects, "ref": null}))["objects"].clone();
        for (at, code) in codes.into_iter().enumerate() {
            assert_eq!(answers[at]["error"]["code"].as_u64().unwrap_or(0), code, "{answers}");
            assert_eq!(answers[at].get("actions").is_some(), at == moved, "{answers}");
        }
        let href = format!(
            "https://store.example.org/behind/lfs/default/objects/{}",
            objects[moved]["oid"].as_str().unwrap()
        );
        assert_eq!(answers[moved]["actions"][operation]["href"], href);
    }
    let many = vec![json!({"oid": held, "size": 1}); 2049];
    assert_eq!(batch(json!({"operation": "download", "objects": many}))["code"], 413);
    assert_eq!(batch(json!({"operation": "upload", "objects": [], "hash_algo": "sha512"}))["code"], 409);
    assert_eq!(batch(json!({"operation": "upload", "objects": [], "transfers": ["ssh"]}))["code"], 400);
    assert_eq!(batch(json!({"operation": "delete", "objects": []}))["code"], 400);
    assert_eq!(post("text/plain", json!({"operation": "upload", "objects": []}))["code"], 400);
}
