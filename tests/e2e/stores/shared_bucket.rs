//! Several daemons on one real bucket.

use basemint_needs::needs;

use super::s3_door::boto3;
use crate::support::{Bucket, Daemon, Fault, Output, Relay, S3, World, digest, on_each_s3};

struct Fleet {
    world: World,
    bucket: Bucket,
}

impl Fleet {
    fn new(server: S3, world: World) -> Self {
        Self { bucket: server.bucket(&world), world }
    }

    fn daemon(&self, name: &str, settings: &str) -> Daemon {
        self.bucket.daemon(name, settings)
    }

    fn collect(&self, daemon: &Daemon, admin: &str, flags: &str) -> Output {
        self.holder(daemon, admin).run(&format!("store gc {flags}"))
    }

    fn release(&self, daemon: &Daemon, token: &str, content: &str) {
        self.holder(daemon, token).run(&format!("store release {}", digest(content))).exits(0);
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

on_each_s3!(three_daemons_are_one_store_and_a_wiped_one_loses_nothing);
fn three_daemons_are_one_store_and_a_wiped_one_loses_nothing(server: S3) {
    let fleet = Fleet::new(server, World::empty());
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

    fleet.bucket.user(world).shell("basemintd token revoke runner --data-dir ../three").exits(0);
    fleet.holder(&two, &token).run("check-store").exits(2).says("revoked");
}

#[needs("minio", "python")]
#[test]
fn an_s3_key_made_on_one_daemon_works_on_another() {
    let fleet = Fleet::new(S3::Minio, World::empty());
    let (one, two) = (fleet.daemon("one", ""), fleet.daemon("two", ""));
    let user = one.s3_user(&fleet.world, "ref --project heat");
    boto3(&user.with("AWS_ENDPOINT_URL", &two.url), "put shared").exits(0);
    boto3(&user, "head shared").says("200");
    assert!(fleet.bucket.holds("shared"));
}

#[needs("minio")]
#[test]
fn while_the_bucket_is_down_the_answer_is_503_and_never_404() {
    let world = World::empty();
    let mut fleet = Fleet { bucket: S3::Minio.own_bucket(&world), world };
    let (one, two) = (fleet.daemon("one", ""), fleet.daemon("two", ""));
    let token = one.new_token("runner");
    fleet.put(&one, &token, "stored");
    fleet.bucket.kill();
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

    fleet.bucket.resume();
    assert!(curl(&world, &three, "new", &upload).ends_with("201"));
    assert_eq!(curl(&world, &two, "new", ""), "new 200");
}

on_each_s3!(a_bucket_is_collected_while_every_daemon_takes_writes);
fn a_bucket_is_collected_while_every_daemon_takes_writes(server: S3) {
    let fleet = Fleet::new(server, World::project());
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
    fleet.bucket.overwrite(digest("never claimed"), b"never claimed");
    fleet.holder(&one, &token).commit().run("store pin").exits(0);

    assert_eq!(fleet.collect(&two, &admin, "--json").exits(0).json()["trashed"]["blobs"], 1);
    fleet.collect(&two, &admin, "--confirm").exits(0);
    assert!(fleet.bucket.holds(dropped));
    fleet
        .holder(&one, &token)
        .run(&format!("store status {}", digest(dropped)))
        .exits(0)
        .says("in the trash");

    // It has an empty disk, so all that it knows of pins and claims comes from the bucket.
    let collector = fleet.daemon("collector", "read_only = true");
    fleet.collect(&collector, &admin, "--confirm --empty-trash").exits(0);
    assert!(!fleet.bucket.holds(dropped));
    assert!(
        [pinned, theirs, "plainly put", "never claimed"].iter().all(|content| fleet.bucket.holds(content))
    );
    // The collection has also spared both repositories' lists.
    assert_eq!(
        fleet.collect(&fleet.daemon("late", ""), &admin, "--json").exits(0).json()["held"]["blobs"],
        4
    );

    // Its cache may still have the blob, which must not pass for the bucket's copy.
    fleet.put(&one, &token, dropped);
    assert!(fleet.bucket.holds(dropped));
}

on_each_s3!(a_deletion_that_arrives_after_the_blob_was_stored_again_is_refused);
fn a_deletion_that_arrives_after_the_blob_was_stored_again_is_refused(server: S3) {
    let fleet = Fleet::new(server, World::empty());
    let relay = Relay::to(&fleet.bucket.url, Fault::WithholdDeletions);
    let collector =
        fleet.daemon("collector", &format!("bucket.endpoint = '{}'\nretention.lease = '2s'", relay.url));
    let writer = fleet.daemon("writer", "");
    let admin = writer.new_token("root --admin");
    fleet.put(&writer, &admin, "wanted again");
    fleet.release(&writer, &admin, "wanted again");

    // Not through the client, which would try again.
    let request = r#"-d '{"confirm": true, "empty_trash": true}' -o /dev/null -w '%{http_code}'"#;
    fleet
        .world
        .shell(&format!("curl -s --oauth2-bearer {admin} {request} {}/v1/gc", collector.url))
        .says("503");
    fleet.put(&writer, &admin, "wanted again");

    let late = format!("curl -s -X DELETE '{}{}'", relay.url, relay.counts.withheld.lock().unwrap().concat());
    let [from, to] = [&relay.url, &fleet.bucket.url].map(|url| url.trim_start_matches("http://"));
    fleet.world.shell(&format!("{late} --connect-to {from}:{to}")).says("expired");
    assert!(fleet.bucket.holds("wanted again"));
    assert_eq!(
        fleet.collect(&writer, &admin, "--confirm --empty-trash --json").exits(0).json()["held"]["blobs"],
        1
    );
}

#[needs("minio")]
#[test]
fn a_blob_that_is_claimed_again_starts_its_time_in_the_trash_anew() {
    let fleet = Fleet::new(S3::Minio, World::empty());
    let (collector, writer) =
        (fleet.daemon("collector", "retention.trash = '0s'"), fleet.daemon("writer", ""));
    let admin = collector.new_token("root --admin");
    let collect = || fleet.collect(&collector, &admin, "--confirm").exits(0);
    for _ in 0..2 {
        fleet.put(&writer, &admin, "wanted twice");
        fleet.release(&writer, &admin, "wanted twice");
        collect();
        assert!(fleet.bucket.holds("wanted twice"));
    }
    collect();
    assert!(!fleet.bucket.holds("wanted twice"));

    // Whoever wrote this copy made no claim, and so has given none up.
    fleet.bucket.overwrite(digest("wanted twice"), b"wanted twice");
    fleet.collect(&collector, &admin, "--confirm --empty-trash").exits(0);
    assert!(fleet.bucket.holds("wanted twice"));
}

#[needs("minio")]
#[test]
fn nothing_is_collected_while_the_bucket_has_lost_a_claim() {
    let fleet = Fleet::new(S3::Minio, World::empty());
    let writer = fleet.daemon("writer", "");
    let (admin, other) = (writer.new_token("root --admin"), writer.new_token("other --project other"));
    fleet.put(&writer, &other, "shared");
    fleet.put(&writer, &admin, "shared");
    fleet.release(&writer, &admin, "shared");

    let first = ".basemint/log/000/000/000/001";
    fleet.bucket.request(&format!("/{first}"), "-X DELETE").exits(0);
    fleet.collect(&fleet.daemon("collector", ""), &admin, "--confirm --empty-trash").exits(2).says(first);
    assert!(fleet.bucket.holds("shared"));
}

on_each_s3!(concurrent_writers_on_three_daemons_end_with_one_account);
fn concurrent_writers_on_three_daemons_end_with_one_account(server: S3) {
    let fleet = Fleet::new(server, World::empty());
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
    let fleet = Fleet::new(S3::Minio, World::empty());
    let daemon = fleet.daemon("one", "");
    let admin = daemon.new_token("root --admin");
    ["damaged", "deleted"].iter().for_each(|content| fleet.put(&daemon, &admin, content));
    fleet.bucket.overwrite(digest("damaged"), b"decayed");
    fleet.bucket.request(&format!("/{}", digest("deleted")), "-X DELETE").exits(0);
    fleet.holder(&daemon, &admin).run("store scrub").exits(0).says("1 damaged");
    assert!(fleet.bucket.holds("damaged") && fleet.bucket.holds("deleted"));
}

#[needs("minio")]
#[test]
fn a_disk_is_the_store_or_a_cache_and_never_both() {
    let fleet = Fleet::new(S3::Minio, World::empty());
    let origin = Daemon::configured(&fleet.world, "origin", "");
    fleet.put(&origin, &origin.token, "the only copy");
    origin.stop();
    fleet.daemon("cache", "").stop();
    let serve = "timeout 20 basemintd serve --listen 127.0.0.1:0 --data-dir";
    let store = fleet.bucket.address();
    for (flags, cause) in [
        ("../origin --bucket s3://store", "holds a store of its own"),
        ("../cache", "not a whole store"),
        ("../cache --bucket s3://store/elsewhere", "a cache of another store"),
        ("../new --bucket s3://absent", "NoSuchBucket"),
    ] {
        fleet
            .bucket
            .user(&fleet.world)
            .shell(&format!("{serve} {}", flags.replace("s3://store", &store)))
            .exits(2)
            .says(cause);
    }
    let keyless = fleet.world.with("AWS_ENDPOINT_URL", &fleet.bucket.url);
    keyless.shell(&format!("{serve} ../new --bucket {store}")).exits(2).says("there are no keys");
}
