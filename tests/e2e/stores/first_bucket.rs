//! A bucket that two daemons of the first release wrote. Each blob's content says what became of it.

use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::support::{Bucket, Daemon, REPOSITORY, S3, World, digest, on_each_s3};

/// When `trashed` went to the trash.
const TRASHED_AT: Duration = Duration::from_secs(1_798_770_192);
/// The first release's pins gave up `minted earlier` and heat's `shared` for a whole project. Those claims stand.
const HELD: [&str; 8] =
    ["minted", "minted earlier", "shared", "ocean's", "put", "pinned", "rescued", "through s3"];
const GIVEN_UP: [&str; 3] = ["released", "pinned earlier", "trashed"];

fn fixture(name: &str) -> String {
    format!("{REPOSITORY}/store-server/tests/fixtures/bucket-1/{name}")
}

fn load(bucket: &Bucket, world: &World) {
    let metadata: Value = serde_json::from_str(&world.read(&fixture("metadata.json"))).unwrap();
    for file in world.snapshot(fixture("objects")).keys() {
        let key = file.strip_prefix(Path::new(&fixture("objects"))).unwrap().to_str().unwrap();
        let header = metadata[key]["sha256"].as_str().map(|value| format!("-H 'x-amz-meta-sha256: {value}'"));
        bucket
            .request(&format!("/{key}"), &format!("-T '{}' {}", file.display(), header.unwrap_or_default()))
            .exits(0);
    }
}

struct Users {
    world: World,
    credentials: Value,
}

impl Users {
    fn of(&self, daemon: &Daemon, token: &str) -> World {
        daemon.reader(&self.world).with("BASEMINT_TOKEN", self.credentials[token].as_str().unwrap())
    }

    fn ask(&self, daemon: &Daemon, token: &str, route: &str, options: &str) -> Value {
        let call = format!("curl -sSf --oauth2-bearer $BASEMINT_TOKEN {options} $BASEMINT_STORE/v1/{route}");
        self.of(daemon, token).shell(&call).exits(0).json()
    }

    fn look_up(&self, daemon: &Daemon, content: &str) -> Value {
        let list = format!("--json '{}'", json!({"digests": [digest(content)]}));
        self.ask(daemon, "heat-ci", "lookup", &list)["blobs"][0].take()
    }

    fn collect(&self, daemon: &Daemon, flags: &str) -> Value {
        self.of(daemon, "root").run(&format!("store gc --json {flags}")).exits(0).json()
    }
}

on_each_s3!(it_opens_whole_and_only_what_was_given_up_is_collected);
fn it_opens_whole_and_only_what_was_given_up_is_collected(server: S3) {
    let world = World::empty();
    let bucket = server.bucket(&world);
    load(&bucket, &world);
    let users = Users {
        credentials: serde_json::from_str(&world.read(&fixture("credentials.json"))).unwrap(),
        world,
    };
    let age = (UNIX_EPOCH.elapsed().unwrap() - TRASHED_AT).as_secs();
    let with_trash =
        |name, seconds| bucket.daemon(name, &format!("retention = {{ grace = '0s', trash = '{seconds}s' }}"));

    let first = with_trash("first", age + 3600);
    has_every_holder(&users, &first);
    knows_every_credential(&users, &first);
    let report = users.collect(&first, "");
    assert_eq!(
        ["held", "never_claimed", "trashed", "deleted"].map(|kind| &report[kind]["blobs"]),
        [8, 1, 2, 0]
    );

    // This one finds the bucket as the first left it.
    let second = with_trash("second", age - 60);
    assert_eq!(users.collect(&second, "")["deleted"]["blobs"], 1, "the trash has kept its date");
    has_every_holder(&users, &second);
    assert!(GIVEN_UP.iter().all(|content| bucket.holds(content)));
    assert_eq!(users.collect(&second, "--confirm --empty-trash")["deleted"]["blobs"], 3);
    assert!(!GIVEN_UP.iter().any(|content| bucket.holds(content)));
    for content in HELD.into_iter().chain(["never claimed"]) {
        assert!(bucket.holds(content), "{content}");
        let served = users.world.shell(&format!("curl -sSf {}/{}", first.url, digest(content)));
        assert_eq!(served.exits(0).stdout, content);
    }
}

fn has_every_holder(users: &Users, daemon: &Daemon) {
    let (heat, ocean) = ("put by token:heat-ci", "put by token:ocean-ci");
    let minted = "mint by token:heat-ci of 0123abc in run-7";
    for (content, state, pinned_by, claimed_by, claims) in [
        ("minted", "stored", &["heat"][..], &["heat"][..], &[minted][..]),
        ("minted earlier", "stored", &[], &["heat"], &[minted]),
        ("shared", "stored", &[], &["heat", "ocean"], &[minted, ocean]),
        ("ocean's", "stored", &[], &["ocean"], &["mint by token:ocean-ci"]),
        ("put", "stored", &[], &["heat"], &[heat]),
        ("pinned", "stored", &["heat"], &[], &[heat]),
        ("rescued", "stored", &[], &["ocean"], &[heat, ocean]),
        ("through s3", "stored", &[], &["heat"], &["put by token:ref"]),
        ("released", "stored", &[], &[], &[heat]),
        ("pinned earlier", "stored", &[], &[], &[heat]),
        ("trashed", "trashed", &[], &[], &[heat]),
        ("never claimed", "stored", &[], &[], &[]),
    ] {
        let record = users.look_up(daemon, content);
        let told = Vec::from_iter(record["claims"].as_array().unwrap().iter().map(|claim| {
            assert!(claim["at"].as_str().unwrap().starts_with("2027-01-01T02:23:1"), "{claim}");
            let parts = [("", "verb"), (" by ", "who"), (" of ", "commit"), (" in ", "run")];
            String::from_iter(
                parts.iter().filter_map(|(word, key)| Some(format!("{word}{}", claim[key].as_str()?))),
            )
        }));
        assert_eq!(
            json!([record["state"], record["size"], record["pinned_by"], record["claimed_by"], told]),
            json!([state, content.len(), pinned_by, claimed_by, claims]),
            "{content}"
        );
    }
    assert_eq!(users.look_up(daemon, "deleted")["state"], "missing");
    let pin = &users.ask(daemon, "heat-ci", "status", "")["projects"][0]["pin"];
    assert_eq!(
        *pin,
        json!({"at": "2027-01-01T02:23:16Z", "who": "token:heat-ci", "blobs": 2, "policy": "the last 2 commits"})
    );
}

fn knows_every_credential(users: &Users, daemon: &Daemon) {
    for (token, project, role) in
        [("heat-ci", "heat", "write"), ("ocean-ci", "ocean", "write"), ("root", "default", "admin")]
    {
        let identity = users.ask(daemon, token, "whoami", "");
        assert_eq!([&identity["project"], &identity["role"]], [project, role]);
    }
    let [id, secret] = ["id", "secret"].map(|part| users.credentials["ref"][part].as_str().unwrap());
    let get = format!("get {} --store s3://heat -o got", digest("through s3"));
    users.world.with_s3(&daemon.url, id, secret).run(&get).exits(0);
}
