//! Several daemons on one real bucket.

use basemint_needs::needs;

use crate::s3_door::boto3;
use crate::support::{Daemon, Minio, World, digest};

struct Fleet {
    world: World,
    minio: Minio,
}

impl Fleet {
    fn new(world: World) -> Self {
        Self { minio: Minio::start(&world), world }
    }

    fn daemon(&self, name: &str, settings: &str) -> Daemon {
        Daemon::tokenless(
            &self.minio.user(&self.world),
            name,
            &format!("bucket.url = 's3://store'\n{settings}"),
        )
    }

    fn holder(&self, daemon: &Daemon, token: &str) -> World {
        daemon.reader(&self.world).with("BASEMINT_TOKEN", token)
    }

    fn put(&self, daemon: &Daemon, token: &str, content: &str) {
        self.holder(daemon, token).write("../blob", content).run("put ../blob").exits(0);
    }
}

/// The status, and for a 200 the body.
pub fn curl(world: &World, daemon: &Daemon, content: &str, options: &str) -> String {
    let url = format!("{}/{}", daemon.url, digest(content));
    world.shell(&format!("curl -sf -w ' %{{http_code}}' {options} {url}")).stdout.trim().to_owned()
}

#[needs("minio")]
#[test]
fn three_daemons_are_one_store_and_a_wiped_one_loses_nothing() {
    let fleet = Fleet::new(World::empty());
    let ([one, two, three], world) =
        (["one", "two", "three"].map(|name| fleet.daemon(name, "")), &fleet.world);
    let token = one.new_token("runner --project heat");
    for (daemon, content) in [(&one, "first"), (&two, "second"), (&three, "third")] {
        fleet.put(daemon, &token, content);
    }
    drop(one);
    world.remove("../one");
    let one = fleet.daemon("one", "");
    for (daemon, content) in
        [&one, &two, &three].iter().flat_map(|daemon| ["first", "second", "third"].map(|text| (daemon, text)))
    {
        assert_eq!(curl(world, daemon, content, ""), format!("{content} 200"));
    }
    assert_eq!(curl(world, &one, "absent", ""), "404");
    let status = fleet.holder(&one, &token).run(&format!("store status {}", digest("first"))).exits(0);
    status.says("token:runner").says("heat");

    fleet.minio.user(world).shell("basemintd token revoke runner --data-dir ../three").exits(0);
    fleet.holder(&two, &token).run("check-store").exits(2).says("revoked");
}

#[needs("minio", "python")]
#[test]
fn an_s3_key_made_on_one_daemon_works_on_another() {
    let fleet = Fleet::new(World::empty());
    let (one, two) = (fleet.daemon("one", ""), fleet.daemon("two", ""));
    let user = one.s3_user(&fleet.world, "ref --project heat");
    boto3(&user.with("AWS_ENDPOINT_URL", &two.url), "put shared").exits(0);
    boto3(&user, "head shared").says("200");
    assert!(fleet.minio.holds("shared"));
}

#[needs("minio")]
#[test]
fn while_the_bucket_is_down_the_answer_is_503_and_never_404() {
    let mut fleet = Fleet::new(World::empty());
    let (one, two) = (fleet.daemon("one", ""), fleet.daemon("two", ""));
    let token = one.new_token("runner");
    fleet.put(&one, &token, "stored");
    fleet.minio.kill();
    let world = fleet.world.write("new", "new").clone();
    let upload = format!("-T new --oauth2-bearer {token}");
    assert_eq!(curl(&world, &one, "stored", ""), "stored 200");
    for (content, options) in
        [("stored", ""), ("stored", "-I -o /dev/null"), ("absent", ""), ("new", &upload)]
    {
        assert_eq!(curl(&world, &two, content, options), "503", "{content} {options}");
    }
    assert_eq!(curl(&world, &one, "new", &upload), "503");
    let three = fleet.daemon("three", "");

    fleet.minio.resume();
    assert!(curl(&world, &three, "new", &upload).ends_with("201"));
    assert_eq!(curl(&world, &two, "new", ""), "new 200");
}

#[needs("minio")]
#[test]
fn a_bucket_is_collected_only_while_every_daemon_is_read_only() {
    let fleet = Fleet::new(World::project());
    let settings = "retention.grace = '0s'";
    let (one, two) = (fleet.daemon("one", settings), fleet.daemon("two", settings));
    let (token, admin) = (one.new_token("runner"), one.new_token("root --admin"));
    let (dropped, pinned) = ("{\"flux\": 1.5}", "{\"flux\": 2.5}");
    let (other, theirs) = (two.reader(&World::project()).with("BASEMINT_TOKEN", &token), "{\"flux\": 7.5}");
    other.set_flux("7.5").commit().run("mint").exits(0);
    other.commit().run("store pin").exits(0);
    fleet.holder(&one, &token).commit().run("mint").exits(0);
    fleet.holder(&two, &token).set_flux("2.5").run("mint --bump-version").exits(0);
    fleet.put(&two, &token, "plainly put");
    fleet.minio.overwrite(digest("never claimed"), b"never claimed");
    fleet.holder(&one, &token).commit().run("store pin").exits(0);

    let collect =
        |daemon: &Daemon, flags: &str| fleet.holder(daemon, &admin).run(&format!("store gc {flags}"));
    assert_eq!(collect(&two, "--json").exits(0).json()["trashed"]["blobs"], 1);
    collect(&two, "--confirm").exits(2).says("this one is not");
    // It has an empty disk, so all that it knows of pins and claims comes from the bucket.
    let collector = fleet.daemon("collector", "read_only = true");
    one.stop();
    collect(&collector, "--confirm").exits(2).says("every daemon is read-only");
    two.stop();
    collect(&collector, "--confirm").exits(0);
    assert!(fleet.minio.holds(dropped));
    collect(&collector, "--confirm --empty-trash").exits(0);
    assert!(!fleet.minio.holds(dropped));
    assert!(
        [pinned, theirs, "plainly put", "never claimed"].iter().all(|content| fleet.minio.holds(content))
    );
    // The collection has also spared both repositories' lists.
    let late = fleet.daemon("late", "read_only = true");
    assert_eq!(collect(&late, "--json").exits(0).json()["held"]["blobs"], 4);

    // Its cache still has the blob, which must not pass for the bucket's copy.
    fleet.put(&fleet.daemon("one", ""), &token, dropped);
    assert!(fleet.minio.holds(dropped));
}

#[needs("minio")]
#[test]
fn a_blob_that_is_claimed_again_starts_its_time_in_the_trash_anew() {
    let fleet = Fleet::new(World::empty());
    let collector = fleet.daemon("collector", "read_only = true\nretention.trash = '0s'");
    let admin = collector.new_token("root --admin");
    let collect = || fleet.holder(&collector, &admin).run("store gc --confirm").exits(0);
    for _ in 0..2 {
        let writer = fleet.daemon("writer", "");
        fleet.put(&writer, &admin, "wanted twice");
        fleet.holder(&writer, &admin).run(&format!("store release {}", digest("wanted twice"))).exits(0);
        writer.stop();
        collect();
        assert!(fleet.minio.holds("wanted twice"));
    }
    collect();
    assert!(!fleet.minio.holds("wanted twice"));
}

#[needs("minio")]
#[test]
fn nothing_is_collected_while_the_bucket_has_lost_a_claim() {
    let fleet = Fleet::new(World::empty());
    let writer = fleet.daemon("writer", "");
    let (admin, other) = (writer.new_token("root --admin"), writer.new_token("other --project other"));
    fleet.put(&writer, &other, "shared");
    fleet.put(&writer, &admin, "shared");
    fleet.holder(&writer, &admin).run(&format!("store release {}", digest("shared"))).exits(0);
    writer.stop();
    let listing = fleet.minio.request("", "").stdout;
    let first = listing.split(['<', '>']).find(|key| key.starts_with(".basemint/ledger/")).unwrap();
    fleet.minio.request(&format!("/{first}"), "-X DELETE").exits(0);
    let collector = fleet.daemon("collector", "read_only = true");
    fleet.holder(&collector, &admin).run("store gc --confirm --empty-trash").exits(2).says("lacks segment");
    assert!(fleet.minio.holds("shared"));
}

#[needs("minio")]
#[test]
fn concurrent_writers_on_three_daemons_end_with_one_account() {
    let fleet = Fleet::new(World::empty());
    let daemons = ["one", "two", "three"].map(|name| fleet.daemon(name, ""));
    let token = daemons[0].new_token("runner");
    std::thread::scope(|scope| {
        for (number, daemon) in daemons.iter().enumerate() {
            let writer = fleet.holder(daemon, &token);
            scope.spawn(move || {
                for round in 0..8 {
                    let name = format!("{number}-{round}");
                    writer.write(&name, &name).run(&format!("put {name}")).exits(0);
                    if round % 2 == 1 {
                        writer.run(&format!("store release {}", digest(&name))).exits(0);
                    }
                }
            });
        }
    });
    for daemon in daemons.iter().chain([&fleet.daemon("late", "")]) {
        let status = fleet.holder(daemon, &token).run("store status --json").exits(0).json();
        assert_eq!(status["projects"][0]["usage"]["blobs"], 12, "{status}");
    }
}

#[needs("minio")]
#[test]
fn a_scrub_mends_the_bucket_from_the_cache() {
    let fleet = Fleet::new(World::empty());
    let daemon = fleet.daemon("one", "");
    let admin = daemon.new_token("root --admin");
    ["damaged", "deleted"].iter().for_each(|content| fleet.put(&daemon, &admin, content));
    fleet.minio.overwrite(digest("damaged"), b"decayed");
    fleet.minio.request(&format!("/{}", digest("deleted")), "-X DELETE").exits(0);
    fleet.holder(&daemon, &admin).run("store scrub").exits(0).says("1 damaged");
    assert!(fleet.minio.holds("damaged") && fleet.minio.holds("deleted"));
}

#[needs("minio")]
#[test]
fn a_disk_is_the_store_or_a_cache_and_never_both() {
    let fleet = Fleet::new(World::empty());
    let origin = Daemon::configured(&fleet.world, "origin", "");
    fleet.put(&origin, &origin.token, "the only copy");
    origin.stop();
    fleet.daemon("cache", "").stop();
    let serve = "timeout 20 basemintd serve --listen 127.0.0.1:0 --data-dir";
    for (flags, cause) in [
        ("../origin --bucket s3://store", "holds a store of its own"),
        ("../cache", "not a whole store"),
        ("../cache --bucket s3://store/elsewhere", "a cache of another store"),
        ("../new --bucket s3://absent", "NoSuchBucket"),
    ] {
        fleet.minio.user(&fleet.world).shell(&format!("{serve} {flags}")).exits(2).says(cause);
    }
    let keyless = fleet.world.with("AWS_ENDPOINT_URL", &fleet.minio.url);
    keyless.shell(&format!("{serve} ../new --bucket s3://store")).exits(2).says("there are no keys");
}
