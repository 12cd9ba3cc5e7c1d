//! `PUT` and confirmations, and invariant 2: a name is absent or holds the whole, right blob.

use std::{fs, os::unix::fs::PermissionsExt, process::Stdio, thread};

use basemint_needs::needs;

use crate::harness::*;

#[needs("curl")]
#[test]
fn curl_writes_and_reads() {
    let site = Site::new();
    let (daemon, bearer) = (site.serve(""), format!("Authorization: Bearer {}", site.token("ci")));
    // Above 1 MiB curl waits for `100 Continue`, and from a pipe it sends no length.
    for (seed, protocol, source) in
        [(1, "--http1.1", "file"), (2, "--http1.1", "-"), (3, "--http2-prior-knowledge", "file")]
    {
        let blob = Blob::random(seed, 2 * MIB);
        let url = format!("{}{}", daemon.url, blob.path());
        fs::write(site.file("file"), &blob.bytes).unwrap();
        for status in ["201", "200"] {
            let mut put = curl();
            put.current_dir(site.scratch.path())
                .stdin(Stdio::from(fs::File::open(site.file("file")).unwrap()));
            put.args([protocol, "-H", &bearer, "-T", source, "-o", "answer", "-w", "%{http_code}", &url]);
            assert_eq!(succeed(&mut put).stdout, status.as_bytes());
        }
        assert!(succeed(curl().args([protocol, &url])).stdout == blob.bytes);
        assert_eq!(succeed(curl().args([protocol, "-r", "10-19", &url])).stdout, blob.bytes[10..20]);
    }
}

#[test]
fn the_same_bytes_are_one_read_only_file_whoever_sends_them_at_once() {
    let (site, blob) = (Site::new(), Blob::random(1, 300 * KIB));
    let daemon = site.serve("");
    let writers = ["a --project heat", "b --project ocean"].map(|words| daemon.bearing(&site.token(words)));
    let mut statuses = thread::scope(|scope| {
        let uploads: Vec<_> =
            writers.iter().cycle().take(6).map(|one| scope.spawn(|| one.put(&blob))).collect();
        uploads.into_iter().map(|upload| upload.join().unwrap().status).collect::<Vec<_>>()
    });
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 200, 200, 200, 200, 201]);
    assert_eq!(files_in(&site.data.join("blobs")), [site.stored(&blob)]);
    assert!(fs::read(site.stored(&blob)).unwrap() == blob.bytes);
    assert_eq!(fs::metadata(site.stored(&blob)).unwrap().permissions().mode() & 0o222, 0);
    let usage: Vec<_> = writers[0].status().accounts.iter().map(|account| account.usage.bytes).collect();
    assert_eq!(usage, [300 * 1024; 2]);
}

#[test]
fn wrong_bytes_are_refused_and_claim_nothing_even_if_the_blob_is_there() {
    let (site, stored, absent) = (Site::new(), Blob::of("stored"), Blob::of("absent"));
    let daemon = site.serve("");
    let writer = daemon.bearing(&site.token("ci"));
    writer.store(&[&stored]);
    let ledger = site.ledger();
    for (blob, bytes) in [(&stored, &b"other"[..]), (&absent, b"absen"), (&absent, b""), (&absent, &[0; MIB])]
    {
        assert_eq!(writer.call("PUT", &blob.path(), bytes).refusal(), "400 digest_mismatch");
    }
    assert_eq!(writer.call("PUT", "/results.nc", b"x").refusal(), "400 bad_request");
    assert!(daemon.serves(&stored) && !daemon.serves(&absent));
    assert_eq!((site.count("blobs"), site.count("staging"), site.ledger()), (1, 0, ledger));
}

#[test]
fn a_stalled_upload_has_no_name_and_dropping_it_spares_the_one_that_finished() {
    let (site, blob) = (Site::new(), Blob::random(1, 3 * MIB));
    let (daemon, token) = (site.serve(""), site.token("ci"));
    let stalled = Raw::put(&daemon, &token, &blob, 2 * MIB);
    eventually("the upload was staged", || site.count("staging") == 1);
    assert!(!site.stored(&blob).exists() && !daemon.serves(&blob));

    assert_eq!(daemon.bearing(&token).put(&blob).status, 201);
    drop(stalled);
    eventually("the dropped upload was cleared away", || site.count("staging") == 0);
    assert!(daemon.serves(&blob));
}

#[test]
fn a_writer_looks_at_the_file_and_not_only_at_the_index() {
    let site = Site::new();
    let [deleted, edited, touched, rotten] = ["deleted", "edited", "touched", "rotten"].map(Blob::of);
    let daemon = site.serve("");
    let writer = daemon.bearing(&site.token("ci"));
    writer.store(&[&deleted, &edited, &touched, &rotten]);
    fs::remove_file(site.stored(&deleted)).unwrap();
    rot(&site.stored(&edited), |bytes| bytes[0] ^= 1);
    rot(&site.stored(&rotten), |bytes| bytes[0] ^= 1);
    for blob in [&edited, &touched] {
        fs::File::open(site.stored(blob)).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    assert_eq!(writer.confirm(&[&deleted, &edited, &touched]), digests(&[&deleted, &edited]));
    assert_eq!(writer.put(&rotten).status, 201);
    assert!(daemon.serves(&rotten) && daemon.serves(&touched));
}

#[test]
fn uploads_and_confirmations_are_on_record_and_a_readers_question_is_not() {
    let (site, blob) = (Site::new(), Blob::of("baseline"));
    let daemon = site.serve("");
    let heat = daemon.bearing(&site.token("heat-ci --project heat"));
    let ocean = daemon.bearing(&site.token("ocean-ci --project ocean"));
    assert_eq!(ocean.ask(routes::MISSING, &[&blob]).json::<Missing>().missing, [blob.digest]);
    heat.minting().with(headers::COMMIT, "4b825dc").with(headers::RUN, "17 \"x\"").store(&[&blob]);
    assert_eq!(ocean.ask(routes::MISSING, &[&blob]).json::<Missing>().missing, []);
    assert_eq!(site.ledger().lines().count(), 1);
    assert_eq!(ocean.confirm(&[&blob, &blob]), []);

    let describe = |Claim { account, who, verb, commit, run, .. }| {
        format!("{account} {who} {verb:?} {commit:?} {run:?}")
    };
    assert_eq!(
        heat.lookup(&blob).claims.into_iter().map(describe).collect::<Vec<_>>(),
        [r#"heat token:heat-ci Mint Some("4b825dc") Some("17 \"x\"")"#, "ocean token:ocean-ci Put None None"]
    );
    for (name, value) in
        [(headers::VERB, "steal"), (headers::COMMIT, &"a".repeat(257)), (headers::ACCOUNT, "..")]
    {
        assert_eq!(heat.with(name, value).put(&blob).refusal(), "400 bad_request", "{name}");
    }
    assert_eq!(site.ledger().lines().count(), 2);
}

#[test]
fn a_malformed_message_is_refused_with_its_cause() {
    let site = Site::new();
    let daemon = site.serve("");
    let admin = daemon.bearing(&site.token("root --admin"));
    for (path, body, cause) in [
        (routes::MISSING, "", "EOF"),
        (routes::CONFIRM, r#"{"digests":["../FORMAT"]}"#, "not a sha256 digest"),
        (routes::RELEASE, &"[".repeat(5000), "invalid type"),
        (routes::PIN, r#"{"digests":[],"dryrun":true}"#, "unknown field `dryrun`"),
        (routes::PIN, r#"{"digests":[],"policy":"a\nb"}"#, "printable"),
        (routes::GC, r#"{"confirm":"yes"}"#, "expected a boolean"),
    ] {
        let answer = admin.call("POST", path, body.as_bytes());
        assert!(answer.refusal() == "400 bad_request" && answer.text().contains(cause), "{}", answer.text());
    }
}

#[test]
fn an_answer_in_place_of_100_continue_says_that_the_connection_ends() {
    let site = Site::new();
    let (daemon, blob) = (site.serve(""), Blob::of("unsent"));
    for path in [blob.path(), format!("/heat{}", blob.path()), format!("/lfs/heat/objects{}", blob.path())] {
        let request =
            format!("PUT {path} HTTP/1.1\r\nhost: t\r\nexpect: 100-continue\r\ncontent-length: 6\r\n\r\n");
        let answer = String::from_utf8(Raw::sending(&daemon, &request).rest()).unwrap();
        assert!(answer.starts_with("HTTP/1.1 4") && answer.contains("connection: close\r\n"), "{answer}");
    }
}
