//! The configurable limits, and invariant 6: memory that does not grow with a blob.

use std::{
    io::{self, Read, Write},
    thread::sleep,
    time::Duration,
};

use crate::harness::*;

const IMPATIENT: &str = "limits.progress_timeout = '1s'";

#[test]
fn an_oversized_blob_is_refused_before_it_is_sent_or_as_soon_as_it_shows() {
    let (site, fits, too_large) = (Site::new(), Blob::random(1, MIB), Blob::random(2, MIB + 1));
    let (daemon, token) = (site.serve("limits.max_blob_size = '1 MiB'"), site.token("ci"));
    let writer = daemon.bearing(&token);
    assert_eq!(Raw::put(&daemon, &token, &too_large, 0).status(), 413);
    assert!(writer.put(&too_large).text().contains("takes blobs of up to 1.0 MiB"));
    let unannounced = reqwest::blocking::Body::new(io::Cursor::new(too_large.bytes.clone()));
    assert_eq!(writer.request("PUT", &too_large.path()).body(unannounced).send().unwrap().status(), 413);
    assert_eq!((site.count("blobs"), site.count("staging")), (0, 0));
    assert_eq!(writer.put(&fits).status, 201);
}

#[test]
fn oversized_lists_and_headers_are_refused() {
    let site = Site::new();
    let daemon = site.serve("");
    let list = |length| DigestList { digests: vec![Digest::of(b""); length] };
    assert_eq!(daemon.post(routes::MISSING, list(MAX_DIGESTS_PER_REQUEST)).status, 200);
    assert_eq!(daemon.post(routes::MISSING, list(MAX_DIGESTS_PER_REQUEST + 1)).refusal(), "413 too_large");
    let announced = "POST /v1/missing HTTP/1.1\r\nhost: t\r\ncontent-length: 99999999999\r\n\r\n";
    assert_eq!(Raw::sending(&daemon, announced).status(), 413);
    let padded = |size| format!("GET /healthz HTTP/1.1\r\nhost: t\r\npad: {}\r\n\r\n", "a".repeat(size));
    assert_eq!(Raw::sending(&daemon, &padded(30 * KIB)).status(), 200);
    assert_eq!(Raw::sending(&daemon, &padded(70 * KIB)).status(), 431);
}

#[test]
fn a_connection_over_the_limit_is_told_so() {
    let site = Site::new();
    let daemon = site.serve("limits.max_connections = 2");
    let held = [Raw::connect(&daemon), Raw::connect(&daemon)];
    let answer = daemon.get(routes::HEALTH);
    assert!(answer.refusal() == "503 unavailable" && answer.text().contains("limits.max_connections"));
    drop(held);
    eventually("a place was free again", || daemon.get(routes::HEALTH).status == 200);
}

#[test]
fn clients_that_stop_sending_or_reading_are_dropped() {
    let (site, blob) = (Site::new(), Blob::random(1, 16 * MIB));
    let (daemon, token) = (site.serve(IMPATIENT), site.token("ci"));
    daemon.bearing(&token).store(&[&blob]);
    let (mut silent, mut download) = (Raw::connect(&daemon), Raw::get(&daemon, &blob));
    let mut upload = Raw::put(&daemon, &token, &blob, 2 * MIB);
    let mut trickle = Raw::sending(&daemon, "GET / HTTP/1.1\r\npad: ");
    eventually("endless headers were cut off", || trickle.0.write_all(b"a").is_err());
    assert_eq!((upload.status(), silent.rest()), (408, vec![]));
    eventually("only this connection was left", || daemon.metric("connections") == 1.0);
    assert!(download.rest().len() < blob.bytes.len());
    assert_eq!(site.count("staging"), 0);
}

#[test]
fn an_http2_client_that_stops_reading_cannot_stay_by_pinging() {
    let (site, blob) = (Site::new(), Blob::random(1, 4 * MIB));
    let daemon = site.serve(IMPATIENT);
    daemon.bearing(&site.token("ci")).store(&[&blob]);
    let frame = |kind: u8, flags: u8, stream: u8, payload: &[u8]| {
        [&[0, 0, payload.len() as u8, kind, flags, 0, 0, 0, stream], payload].concat()
    };
    let mut client = Raw::sending(&daemon, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n");
    // Empty settings, then `GET` and `http` from HPACK's static table, and the path. No window is ever opened.
    client.send(&frame(4, 0, 0, b""));
    client.send(&frame(1, 5, 1, &[&[0x82, 0x86, 0x04, 65], blob.path().as_bytes()].concat()));
    eventually("the download began", || daemon.metric("sent_bytes_total") > 0.0);
    let mut ping = || client.0.write_all(&frame(6, 0, 0, &[0; 8]));
    eventually("the client was dropped", || {
        sleep(Duration::from_millis(100));
        ping().is_err()
    });
}

#[test]
fn slow_but_live_clients_finish() {
    let (site, large, small) = (Site::new(), Blob::random(1, 8 * MIB), Blob::random(2, 16));
    let (daemon, token) = (site.serve(IMPATIENT), site.token("ci"));
    daemon.bearing(&token).store(&[&large]);
    let (mut upload, mut download) = (Raw::put(&daemon, &token, &small, 0), Raw::get(&daemon, &large));
    assert_eq!(download.status(), 200);
    let mut received = vec![0; large.bytes.len()];
    for (byte, piece) in small.bytes.iter().zip(received.chunks_mut(MIB / 2)) {
        sleep(Duration::from_millis(150));
        upload.send(&[*byte]);
        download.0.read_exact(piece).unwrap();
    }
    assert!(upload.status() == 201 && received == large.bytes);
}

#[test]
fn a_thousand_stalled_connections_leave_room_for_others_within_256_mb() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: limit.maximum, ..limit },
    )
    .unwrap();
    let (large, other) = (Blob::random(1, 16 * MIB), Blob::random(2, 3 * MIB));
    type Stall<'a> = &'a dyn Fn(&Daemon, &str) -> Raw;
    let stalls: [(&str, Stall); 4] = [
        ("batch fetches", &|daemon, _| {
            let body = json!({"blobs": [{"digest": large.digest}]}).to_string();
            let length = body.len();
            let request =
                format!("POST /v1/fetch HTTP/1.1\r\nhost: t\r\ncontent-length: {length}\r\n\r\n{body}");
            Raw::sending(daemon, &request)
        }),
        ("headers", &|daemon, _| {
            Raw::sending(daemon, &format!("GET / HTTP/1.1\r\npad: {}", "a".repeat(30 * KIB)))
        }),
        ("uploads", &|daemon, token| Raw::put(daemon, token, &other, 127 * KIB)),
        ("downloads", &|daemon, _| {
            let mut download = Raw::get(daemon, &large);
            assert_eq!(download.status(), 200);
            download
        }),
    ];
    for (kind, stall) in stalls {
        let site = Site::new();
        let (daemon, token) = (site.serve("limits.progress_timeout = '1h'"), site.token("ci"));
        daemon.bearing(&token).store(&[&large]);
        let _stalled: Vec<_> = (0..1000).map(|_| stall(&daemon, &token)).collect();
        let mut moved = -1.0;
        eventually("every connection stood still", || {
            sleep(Duration::from_millis(200));
            let now = daemon.metric("sent_bytes_total") + daemon.metric("received_bytes_total");
            std::mem::replace(&mut moved, now) == now && daemon.metric("connections") > 1000.0
        });
        daemon.bearing(&token).store(&[&other]);
        assert!(daemon.serves(&other));
        eprintln!("1000 stalled {kind}: {} MB", daemon.peak_megabytes());
        assert!(daemon.peak_megabytes() < 256, "{kind}");
    }
}

#[test]
fn memory_does_not_grow_with_a_blob_going_up_being_indexed_or_coming_down() {
    const SIZE: u64 = 300 << 20;
    let bytes = || io::repeat(7).take(SIZE);
    let mut hasher = Hasher::new();
    io::copy(&mut bytes(), &mut hasher).unwrap();
    let (site, digest) = (Site::new(), hasher.finish());
    let daemon = site.serve("");
    let put = daemon.bearing(&site.token("ci")).request("PUT", &routes::blob(&digest));
    assert_eq!(put.body(reqwest::blocking::Body::sized(bytes(), SIZE)).send().unwrap().status(), 201);
    assert!(daemon.peak_megabytes() < 100);
    drop(daemon);

    std::fs::remove_dir_all(site.data.join("index")).unwrap();
    let (daemon, mut hasher) = (site.serve(""), Hasher::new());
    daemon.request("GET", &routes::blob(&digest)).send().unwrap().copy_to(&mut hasher).unwrap();
    assert!(hasher.finish() == digest && daemon.peak_megabytes() < 100);
}
