//! `s3://` in the client, with no daemon.

use crate::support::{Daemon, Mock, Reply, S3, World, digest, on_each_s3};

on_each_s3!(a_project_mints_to_a_bucket_and_strangers_replay_from_its_public_address);
fn a_project_mints_to_a_bucket_and_strangers_replay_from_its_public_address(server: S3) {
    let world = World::project();
    let bucket = server.bucket(&world);
    let store = format!("'s3://{1}'\nendpoint = '{0}'\npublic_url = '{0}/{1}'", bucket.url, bucket.name);
    world.replace("basemint.toml", "\"../store\"", &store);
    let runner = bucket.user(&world).with("BASEMINT_STORE", &bucket.address());
    runner.run("check-store").exits(0);
    assert!(!bucket.request("", "").stdout.contains("<Key>"));
    runner.run("mint").exits(0);
    assert!(bucket.holds("1.0 2.0 3.0\n"));

    let stranger = world.commit().cloned("stranger", "");
    stranger.run("sync").exits(2).says("no key was sent");
    bucket.publish();
    stranger.run("replay").exits(0).says("1 identical");
    stranger.set_flux("2.5").run("mint --bump-version").exits(2).says("takes keys");
}

#[test]
fn keys_go_only_where_the_user_said() {
    let world = World::project();
    let mock = Mock::start(|_, _| Reply::new(403, ""));
    world.replace("basemint.toml", "\"../store\"", &format!("'s3://store'\nendpoint = '{}'", mock.url));
    let user = world.with("AWS_ACCESS_KEY_ID", "id").with("AWS_SECRET_ACCESS_KEY", "secret");
    user.run("mint").exits(2).says("only if BASEMINT_STORE or --store names it");
    user.run("mint --store s3://store").exits(2).says("only if AWS_ENDPOINT_URL names it");
    user.run(&format!("get {}", digest("a"))).exits(2);
    assert!(!mock.requests().is_empty() && !mock.saw_a_credential());
}

on_each_s3!(a_bucket_that_is_gone_or_refuses_is_not_an_empty_one);
fn a_bucket_that_is_gone_or_refuses_is_not_an_empty_one(server: S3) {
    let world = World::empty();
    let bucket = server.bucket(&world);
    let (user, get) = (bucket.user(&world), format!("get {}", digest("a")));
    user.run(&format!("{get} --store s3://other")).exits(2).says("NoSuchBucket");
    let wrong = user.with("AWS_SECRET_ACCESS_KEY", "a-wrong-secret");
    wrong
        .run(&format!("{get} --store {}", bucket.address()))
        .exits(2)
        .says("SignatureDoesNotMatch")
        .never_says("a-wrong-secret");
}

on_each_s3!(store_copy_goes_through_a_bucket_in_pages_and_a_scrub_finds_damage);
fn store_copy_goes_through_a_bucket_in_pages_and_a_scrub_finds_damage(server: S3) {
    let world = World::empty();
    let bucket = server.bucket(&world);
    let (user, daemon) = (bucket.user(&world), Daemon::start(&world));
    (0..1100).for_each(|number| _ = world.write(&format!("numbers/{number}"), number.to_string()));
    daemon.writer(&world).run("put numbers").exits(0);
    bucket.overwrite("a-note.txt", b"no blob");
    let copy = format!("store copy {} {}", daemon.url, bucket.address());
    daemon.writer(&user).run(&copy).exits(0).says("copied 1100 blobs");
    user.run(&format!("store copy {} back", bucket.address())).exits(0).says("copied 1100 blobs");

    bucket.overwrite(digest("7"), b"8");
    user.run(&format!("store scrub --store {}", bucket.address())).exits(1).says(&digest("7"));
    daemon.writer(&user).run(&copy).exits(0).says("copied 1 blob;");
    assert!(bucket.holds("7"));
}

#[test]
fn a_bucket_that_may_not_be_listed_gives_what_it_has_and_names_the_rest() {
    let world = World::plain();
    (0..12).for_each(|number| _ = world.write(&format!("model/{number}.txt"), format!("{number}.5")));
    world.run("mint").exits(0);
    let host = Mock::start(|request, _| match request.target.ends_with(&digest("3.5")) {
        true => Reply::with_header(200, "Last-Modified: Sun, 06 Nov 1994 08:49:37 GMT\r\nETag: \"1\"", "3.5"),
        false => Reply::new(403, "<Error><Code>AccessDenied</Code></Error>"),
    });
    let settings = world.read("basemint.toml");
    for (name, store) in
        [("bucket", format!("'s3://open'\nendpoint = '{}'", host.url)), ("host", format!("'{}'", host.url))]
    {
        let reader = world.with("HOME", &world.beside(name));
        reader.write("basemint.toml", settings.replace("\"../store\"", &store));
        reader.run("sync").exits(2).says("lacks 13 blobs").says("is absent or forbidden");
        assert!(reader.cached("3.5").exists());
        let status = reader.run("store status").exits(2).says("lacks or forbids 13").says("and 3 more");
        assert!(status.stdout.lines().count() < 15);
    }
}

#[test]
fn the_projects_region_outranks_the_shells() {
    let (world, host) =
        (World::project(), Mock::start(|_, _| Reply::new(404, "<Error><Code>NoSuchKey</Code></Error>")));
    world.replace(
        "basemint.toml",
        "\"../store\"",
        &format!("'s3://ours'\nregion = 'eu-north-1'\nendpoint = '{}'", host.url),
    );
    let keys = [
        ("AWS_ACCESS_KEY_ID", "an-id"),
        ("AWS_SECRET_ACCESS_KEY", "a-secret"),
        ("AWS_ENDPOINT_URL", &host.url),
    ];
    let shell =
        [("AWS_DEFAULT_REGION", "us-west-2"), ("AWS_REGION", "us-west-2"), ("BASEMINT_STORE", "s3://ours")];
    let user = keys.into_iter().chain(shell).fold(world, |world, (name, value)| world.with(name, value));
    user.run(&format!("get {}", digest("a"))).exits(2);
    assert!(host.requests()[0].header("authorization").unwrap().contains("/eu-north-1/s3/"));
}

on_each_s3!(a_writer_claims_in_a_bucket_that_daemons_keep);
fn a_writer_claims_in_a_bucket_that_daemons_keep(server: S3) {
    let world = World::empty();
    let bucket = server.bucket(&world);
    let direct = bucket.user(&world).with("BASEMINT_STORE", &bucket.address());
    direct.write("early", "early").run("put early").exits(0);
    assert!(!bucket.request("", "").stdout.contains(".basemint"));

    let daemon = bucket.daemon("daemon", "");
    let admin =
        daemon.reader(&world).with("BASEMINT_TOKEN", &daemon.new_token("root --admin --project heat"));
    admin.write("shared", "shared").write("dropped", "dropped").run("put shared dropped").exits(0);
    direct.run("put shared").exits(0);
    admin.run(&format!("store release {} {}", digest("shared"), digest("dropped"))).exits(0);
    admin.run("store gc --confirm --empty-trash").exits(0);
    assert_eq!(["early", "shared", "dropped"].map(|content| bucket.holds(content)), [true, true, false]);

    let lease = serde_json::json!({"holder": "a collector", "ends": i64::MAX, "blobs": [digest("dropped")]});
    bucket.overwrite(".basemint/lease.json", lease.to_string().as_bytes());
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| direct.run("put dropped"));
        let is_claimed =
            || admin.run(&format!("store status {}", digest("dropped"))).stdout.contains("by default");
        while !is_claimed() && !writer.is_finished() {}
        std::thread::sleep(std::time::Duration::from_millis(300));
        let has_waited = !writer.is_finished() && !bucket.holds("dropped");
        bucket.overwrite(".basemint/lease.json", br#"{"holder": "", "ends": 0, "blobs": []}"#);
        writer.join().unwrap().exits(0);
        assert!(has_waited && bucket.holds("dropped"));
    });
}

#[test]
fn a_key_that_is_shut_out_of_the_records_relies_on_no_blob() {
    let refusal = |code: &str| format!("<Error><Code>{code}</Code></Error>");
    let host = Mock::start(move |request, _| match request.target.contains(".basemint") {
        true => Reply::new(403, refusal("AccessDenied")),
        false if request.target.contains("?upload") => Reply::new(
            200,
            "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>",
        ),
        false => Reply::new(404, refusal("NoSuchKey")),
    });
    let world = World::empty().with_s3(&host.url, "id", "secret").with("BASEMINT_STORE", "s3://store");
    world.write("blob", "blob").run("put blob").exits(2).says("whether daemons collect");
}
