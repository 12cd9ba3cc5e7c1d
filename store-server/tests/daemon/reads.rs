//! `GET` and `HEAD`, and invariants 3 and 4: no wrong byte, and 404 only for what is absent.

use std::fs;

use crate::harness::*;

fn storing(blobs: &[&Blob]) -> (Site, Daemon, Caller) {
    let (site, daemon, writer) = serving("");
    writer.store(blobs);
    (site, daemon, writer)
}

fn both_protocols(daemon: &Daemon) -> [Caller; 2] {
    [daemon.through(http_client().http1_only()), daemon.through(http_client().http2_prior_knowledge())]
}

#[test]
fn a_blob_is_immutable_and_inert_even_if_it_is_a_page_with_a_script() {
    let page = Blob::of("<!doctype html><script>alert(1)</script>");
    let (_site, daemon, _) = storing(&[&page]);
    for reader in both_protocols(&daemon) {
        for (method, body) in [("GET", &page.bytes[..]), ("HEAD", b"")] {
            let answer = reader.with("accept", "text/html").call(method, &page.path(), b"");
            assert_eq!((answer.status, &answer.body[..]), (200, body));
            for (name, value) in [
                ("content-type", "application/octet-stream"),
                ("content-length", "40"),
                ("x-content-type-options", "nosniff"),
                ("content-security-policy", "sandbox; default-src 'none'"),
                ("cache-control", "public, max-age=31536000, immutable"),
                ("accept-ranges", "bytes"),
                ("etag", &format!("\"{}\"", page.digest)),
            ] {
                assert_eq!(answer.header(name), value, "{method} {name}");
            }
        }
    }
}

#[test]
fn absence_is_a_404_that_nothing_may_cache() {
    let (_site, daemon, _) = storing(&[]);
    let absent = Blob::of("absent");
    for reader in both_protocols(&daemon) {
        assert_eq!(reader.get(&absent.path()).refusal(), "404 blob_not_found");
        for method in ["GET", "HEAD"] {
            let answer = reader.call(method, &absent.path(), b"");
            assert_eq!((answer.status, answer.header("cache-control")), (404, "no-store"));
        }
    }
    for path in ["/v1/nothing", "/claims.jsonl", "/%2e%2e/FORMAT", &absent.path().to_uppercase()] {
        assert_eq!(daemon.get(path).refusal(), "404 no_such_route", "{path}");
    }
    let delete = daemon.call("DELETE", &absent.path(), b"");
    assert_eq!((&*delete.refusal(), delete.header("allow")), ("405 method_not_allowed", "GET, HEAD, PUT"));
}

#[test]
fn ranges_are_exact_across_blocks_and_pages_of_checksums() {
    let (blob, empty) = (Blob::random(1, 17 * MIB + 5), Blob::of(""));
    let size = blob.bytes.len();
    let (_site, daemon, _) = storing(&[&blob, &empty]);
    for reader in both_protocols(&daemon) {
        assert!(reader.serves(&empty));
        for (asked, range) in [
            ("0-0".into(), 0..1),
            ("65535-65536".into(), 65535..65537),
            ("100-2000000".into(), 100..2_000_001),
            (format!("{}-", 16 * MIB - 1), 16 * MIB - 1..size),
            ("-7".into(), size - 7..size),
        ] {
            let answer = reader.with("range", &format!("bytes={asked}")).get(&blob.path());
            let stated = format!("bytes {}-{}/{size}", range.start, range.end - 1);
            assert_eq!((answer.status, answer.header("content-range")), (206, &*stated));
            assert!(answer.body == blob.bytes[range], "{asked}");
        }
        let beyond = reader.with("range", &format!("bytes={size}-")).get(&blob.path());
        assert_eq!(beyond.refusal(), "416 range_not_satisfiable");
        assert_eq!(beyond.header("content-range"), format!("bytes */{size}"));
    }
}

#[test]
fn conditions_are_honoured_on_the_first_read_and_on_later_ones() {
    let blob = Blob::of("0123456789");
    let (_site, daemon, _) = storing(&[&blob]);
    let head = daemon.call("HEAD", &blob.path(), b"");
    let (etag, modified) = (head.header("etag"), head.header("last-modified"));
    for reader in both_protocols(&daemon) {
        let part = reader.with("range", "bytes=8-");
        for (caller, status, body) in [
            (reader.with("if-none-match", etag), 304, ""),
            (reader.with("if-modified-since", modified), 304, ""),
            (reader.with("if-none-match", "\"other\""), 200, "0123456789"),
            (part.with("if-match", etag), 206, "89"),
            (part.with("if-range", etag), 206, "89"),
            (part.with("if-range", "\"other\""), 200, "0123456789"),
        ] {
            let answer = caller.get(&blob.path());
            assert_eq!((answer.status, &*answer.text(), answer.header("etag")), (status, body, etag));
        }
        assert_eq!(
            reader.with("if-match", "\"other\"").get(&blob.path()).refusal(),
            "412 precondition_failed"
        );
    }
}

#[test]
fn a_file_harmed_behind_the_indexs_back_is_missing_until_the_next_upload() {
    let harms: [fn(&std::path::Path); 4] = [
        |path| rot(path, |bytes| bytes[500] ^= 1),
        |path| rot(path, |bytes| bytes.truncate(10)),
        |path| rot(path, Vec::clear),
        |path| fs::remove_file(path).unwrap(),
    ];
    let (site, daemon, writer) = storing(&[]);
    for (seed, harm) in (0..).zip(harms) {
        let blob = Blob::random(seed, 1000);
        writer.store(&[&blob]);
        harm(&site.stored(&blob));
        assert!(!daemon.serves(&blob));
        assert_eq!(writer.status().scrub.damaged, [blob.digest]);
        assert_eq!(daemon.ask(routes::MISSING, &[&blob]).json::<Missing>().missing, [blob.digest]);
        assert_eq!(writer.confirm(&[&blob]), [blob.digest]);
        assert_eq!(writer.put(&blob).status, 201);
        assert!(daemon.serves(&blob) && writer.status().scrub.damaged.is_empty());
    }
    assert_eq!(site.count("quarantine"), 3);
}

#[test]
fn damage_deep_in_a_blob_cuts_the_response_before_the_wrong_byte() {
    let blob = Blob::random(1, 5 * MIB);
    let (site, daemon, _) = storing(&[&blob]);
    rot(&site.stored(&blob), |bytes| bytes[4 * MIB] ^= 1);
    let mut download = Raw::get(&daemon, &blob);
    assert_eq!(download.status(), 200);
    let received = download.rest();
    assert!(received.len() <= 4 * MIB && blob.bytes.starts_with(&received));
    assert!(!daemon.serves(&blob));
}

#[test]
fn a_range_is_verified_too() {
    let blob = Blob::random(1, 5 * MIB);
    let (site, daemon, _) = storing(&[&blob]);
    rot(&site.stored(&blob), |bytes| bytes[4 * MIB] ^= 1);
    let damaged = daemon.with("range", &format!("bytes={0}-{0}", 4 * MIB)).get(&blob.path());
    assert_eq!(damaged.refusal(), "404 blob_not_found");
}

#[test]
fn a_fault_is_never_a_404() {
    let (blob, absent) = (Blob::of("here"), Blob::of("absent"));
    let (site, daemon, writer) = storing(&[&blob]);
    // As when the volume that holds the blobs is not mounted.
    fs::rename(site.data.join("blobs"), site.file("away")).unwrap();
    assert_eq!(daemon.get(&blob.path()).refusal(), "503 unavailable");
    assert_eq!(daemon.get(&absent.path()).refusal(), "503 unavailable");
    assert_eq!(writer.ask(routes::CONFIRM, &[&blob]).refusal(), "503 unavailable");
    fs::rename(site.file("away"), site.data.join("blobs")).unwrap();

    // A name that cannot be followed gives an I/O error even to root.
    fs::rename(site.stored(&blob), site.file("away")).unwrap();
    std::os::unix::fs::symlink(site.stored(&blob), site.stored(&blob)).unwrap();
    let answer = daemon.get(&blob.path());
    assert_eq!((&*answer.refusal(), answer.header("retry-after")), ("503 unavailable", "1"));
    assert!(!answer.text().contains(site.data.to_str().unwrap()));
    fs::rename(site.file("away"), site.stored(&blob)).unwrap();
    assert!(daemon.serves(&blob));
    assert_eq!(site.count("quarantine"), 0);
}
