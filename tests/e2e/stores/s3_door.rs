//! The S3 front door, with boto3 and rclone.

use std::os::unix::fs::PermissionsExt;

use basemint_needs::needs;

use crate::support::{Daemon, Output, World, digest, python};

struct Door {
    daemon: Daemon,
    world: World,
    /// With a key for the account `heat`.
    user: World,
}

impl Door {
    fn open(world: World, settings: &str) -> Self {
        let daemon = Daemon::configured(&world, "daemon", settings);
        Self { user: daemon.s3_user(&world, "ref --project heat"), daemon, world }
    }

    fn plain(settings: &str) -> Self {
        Self::open(World::empty(), settings)
    }

    fn status_of(&self, path: &str, options: &str) -> String {
        let url = &self.daemon.url;
        self.world.shell(&format!("curl -s -o /dev/null -w '%{{http_code}}' {options} '{url}/{path}'")).stdout
    }
}

pub fn boto3(user: &World, check: &str) -> Output {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/e2e/peers/s3.py");
    Output::of(user.command(python()).arg(script).args(check.split(' ')))
}

#[needs("python")]
#[test]
fn boto3_round_trips_over_http() {
    let door = Door::plain("");
    boto3(&door.user, "round_trips").exits(0);
    assert!(door.world.read("../daemon/claims.jsonl").lines().all(|line| line.contains(r#""door":"s3""#)));
}

#[needs("python")]
#[test]
fn boto3_round_trips_over_tls() {
    let world = World::empty();
    let certificate = world.beside("cert.pem");
    world
        .shell(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
             -addext subjectAltName=IP:127.0.0.1 -keyout ../key.pem -out ../cert.pem",
        )
        .exits(0);
    let door = Door::open(world, "tls = { cert = 'cert.pem', key = 'key.pem' }");
    boto3(&door.user.with("AWS_CA_BUNDLE", &certificate).with("SSL_CERT_FILE", &certificate), "round_trips")
        .exits(0);
}

#[needs("python")]
#[test]
fn each_payload_mode_works_and_needs_the_right_secret() {
    let door = Door::plain("");
    boto3(&door.user, "payload_modes").exits(0);
}

#[needs("python")]
#[test]
fn what_is_wrong_or_unsupported_gets_its_s3_error() {
    let door = Door::plain("project.heat.quota = '1 MiB'");
    boto3(&door.user, "refusals").exits(0);
}

#[needs("python")]
#[test]
fn multipart_uploads_are_checked_whole_and_expire_when_abandoned() {
    let door = Door::plain("limits.upload_expiry = '4s'");
    boto3(&door.user, "multipart").exits(0);
    boto3(&door.user, "abandoned").exits(0);
}

#[needs("python")]
#[test]
fn a_bucket_lists_its_projects_blobs_in_pages_and_not_to_strangers() {
    let door = Door::plain("");
    let Door { daemon, world, user } = &door;
    (0..1100).for_each(|number| _ = world.write(&format!("numbers/{number}"), number.to_string()));
    daemon.writer(world).write("other", "another project's").run("put other").exits(0);
    daemon
        .reader(world)
        .with("BASEMINT_TOKEN", &daemon.new_token("heat --project heat"))
        .run("put numbers")
        .exits(0);
    boto3(user, "listing").exits(0);
    for path in ["heat?list-type=2", "heat/?list-type=2", "heat", "heat/"] {
        assert!(["403", "404"].contains(&&*door.status_of(path, "")), "{path}");
    }
}

#[needs("python")]
#[test]
fn a_writers_head_claims_the_blob_that_it_will_not_upload() {
    let door = Door::plain("");
    let Door { daemon, world, user } = &door;
    let other = daemon.writer(world);
    boto3(user, "head relied").says("404");
    other.write("a", "relied").write("b", "read").run("put a b").exits(0);
    boto3(user, "head relied").says("200");
    boto3(&daemon.s3_user(world, "reader --project heat --read-only"), "head read").says("200");

    other.run(&format!("store release {} {}", digest("relied"), digest("read"))).exits(0);
    other
        .with("BASEMINT_TOKEN", &daemon.new_token("root --admin"))
        .run("store gc --confirm --empty-trash")
        .exits(0);
    assert!(daemon.holds("relied") && !daemon.holds("read"));
}

#[needs("python")]
#[test]
fn keys_are_tokens_but_not_bearer_tokens() {
    let door = Door::plain("private_reads = true");
    let Door { daemon, world, user } = &door;
    let key = digest("private");
    boto3(user, "put private").exits(0);
    boto3(user, "head private").says("200");
    assert_eq!(door.status_of(&format!("heat/{key}"), ""), "403");
    assert_eq!(door.status_of(&format!("heat/{key}"), &format!("--oauth2-bearer {}", daemon.token)), "200");

    let secret = user.shell("printf %s $AWS_SECRET_ACCESS_KEY").stdout;
    for bearer in [secret.clone(), format!("bmt_ref_{secret}")] {
        assert_eq!(door.status_of(&key, &format!("--oauth2-bearer {bearer}")), "401");
    }
    world.shell(&format!("grep -r {secret} ../daemon ../daemon.log")).exits(1);
    assert_eq!(world.root.join("daemon/s3-secret").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    boto3(&world.with_s3(&daemon.url, "bms_runner", &daemon.token), "put a").says("InvalidAccessKeyId");
    boto3(&daemon.s3_user(world, "reader --project heat --read-only"), "put a").says("may only read");
    boto3(&daemon.s3_user(world, "old --project heat --expires 0s"), "put a").says("expired");
    world.shell("basemintd token list --data-dir ../daemon | grep ^ref").says("write (S3)");
    world.shell("basemintd token revoke ref --data-dir ../daemon").exits(0);
    boto3(user, "put a").says("InvalidAccessKeyId");
    assert!(!daemon.holds("a"));
}

#[needs("python", "rclone")]
#[test]
fn rclone_copies_blobs_in_and_out() {
    let Door { daemon, world, user } = Door::plain("");
    for content in [vec![], b"small".to_vec(), vec![7; 11 << 20]] {
        world.write(&format!("in/{}", digest(&content)), content);
    }
    let rclone = |arguments: &str| {
        user.shell(&format!(
            "rclone {arguments} --size-only --retries 1 --s3-upload-cutoff 5M --s3-provider Other \
             --s3-endpoint $AWS_ENDPOINT_URL --s3-access-key-id $AWS_ACCESS_KEY_ID --s3-secret-access-key $AWS_SECRET_ACCESS_KEY"
        ))
    };
    rclone("copy in :s3:heat").exits(0);
    rclone("copy -v in :s3:heat").exits(0).says("nothing to transfer");
    rclone("copy :s3:heat out").exits(0);
    world.shell("diff -r in out").exits(0);

    world.write(&format!("in/{}", digest("promised")), "sent");
    assert_ne!(rclone("copy in :s3:heat").says("BadDigest").code, Some(0));
    assert!(!daemon.holds("promised") && !daemon.holds("sent"));
}
