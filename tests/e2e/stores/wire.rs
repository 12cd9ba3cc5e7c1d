//! What crosses the wire: batches, compression, deltas, and transfers that resume.

use std::sync::atomic::Ordering::Relaxed;

use crate::support::{Daemon, Fault, Mock, Relay, Reply, World, digest};

const MB: usize = 1_000_000;

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut bytes);
    bytes
}

/// A file, and the same with a longer timestamp at its start.
fn two_versions() -> (Vec<u8>, Vec<u8>) {
    let values = noise(1, 3 * MB);
    ([&b"\0day 9"[..], &values].concat(), [&b"\0day 10"[..], &values].concat())
}

#[track_caller]
fn wire_bytes(world: &World, args: &str) -> usize {
    world.run(&format!("{args} --json")).exits(0).json()["wire_bytes"].as_u64().unwrap() as usize
}

fn bytes_of(world: &World, path: &str) -> Vec<u8> {
    std::fs::read(world.dir.join(path)).unwrap()
}

fn through(daemon: &Daemon, world: &World, fault: Fault) -> (World, Relay) {
    let relay = Relay::to(&daemon.url, fault);
    (daemon.writer(world).with("BASEMINT_STORE", &relay.url), relay)
}

#[test]
fn requests_do_not_grow_with_the_number_of_blobs() {
    let world = World::empty();
    let daemon = Daemon::start(&world);
    let (world, relay) = through(&daemon, &world, Fault::None);
    (0..500).for_each(|number| _ = world.write(&format!("data/{number}"), noise(number, number as usize)));
    assert_eq!(world.run("put data --json").exits(0).json()["blobs_transferred"], 500);
    assert!(relay.counts.requests.swap(0, Relaxed) < 10);
    world.run(&format!("store copy {} ../copy", relay.url)).exits(0).says("copied 500 blobs");
    assert!(relay.counts.requests.load(Relaxed) < 15);
}

#[test]
fn text_is_compressed_both_ways_and_noise_is_not_inflated() {
    let world = World::empty();
    let daemon = Daemon::start(&world);
    let world = daemon.writer(&world);
    let table: String = (0..100_000).map(|row| format!("{row},0.{:03}\n", row % 7)).collect();
    for (bytes, share) in [(table.into_bytes(), 0.0..0.4), (noise(1, 2 * MB), 1.0..1.001)] {
        world.write("file", &bytes);
        for args in ["put file".into(), format!("get {} -o copy", digest(&bytes))] {
            assert!(share.contains(&(wire_bytes(&world, &args) as f64 / bytes.len() as f64)), "{args}");
        }
        assert!(bytes_of(&world, "copy") == bytes);
    }
}

#[test]
fn put_and_get_send_a_delta_against_a_base_from_the_cache_or_a_file() {
    let (world, (old, new)) = (World::empty(), two_versions());
    let daemon = Daemon::start(&world);
    let (writer, base) = (daemon.writer(&world), digest(&old));
    writer.write("field", &old).run("put field").exits(0);
    assert!(wire_bytes(writer.write("field", &new), &format!("put field --base {base}")) < new.len() / 500);

    let reader = |cache| daemon.reader(&world).with("BASEMINT_CACHE_DIR", &world.beside(cache));
    reader("one").run(&format!("get {base} -o old")).exits(0);
    world.write("in-place", &old);
    for (cache, base, output) in [("one", &*base, "a"), ("two", "old", "b"), ("three", &base, "in-place")] {
        let get = format!("get {} -o {output} --base {base}", digest(&new));
        assert!(
            wire_bytes(&reader(cache), &get) < new.len() / 500 && bytes_of(&world, output) == new,
            "{get}"
        );
    }
    reader("four")
        .run(&format!("get {} -o c --base {base}", digest(&new)))
        .exits(0)
        .says("the cache lacks the base");
    writer.run("put field --base nowhere").exits(2).says("neither a sha256 nor a file");
}

#[test]
fn a_base_that_is_damaged_here_or_absent_there_costs_only_the_saving() {
    let (world, (old, new)) = (World::empty(), two_versions());
    let daemon = Daemon::start(&world);
    let (world, base) = (daemon.writer(&world), digest(&old));
    world.write("old", &old).write("new", &new).run("put new --base old").exits(0);
    world.run("put old").exits(0);

    // The cached base differs from the daemon's in one byte, and so does the next version.
    let (cached, mut rotten) =
        (world.cached("").ancestors().nth(2).unwrap().join(&base[..2]).join(&base), old);
    rotten[MB] ^= 1;
    std::fs::remove_file(&cached).and_then(|()| std::fs::write(&cached, &rotten)).unwrap();
    world.run(&format!("get {} -o fetched --base {base}", digest(&new))).exits(0);
    rotten.push(0);
    world.write("next", &rotten).run(&format!("put next --base {base}")).exits(0);
    world.run(&format!("get {} -o fetched-next", digest(&rotten))).exits(0);
    assert!(bytes_of(&world, "fetched") == new && bytes_of(&world, "fetched-next") == rotten);
}

#[test]
fn mint_and_sync_find_their_bases_by_path() {
    let (world, (old, new)) = (World::empty(), two_versions());
    let daemon = Daemon::start(&world);
    let suite =
        "[[suite]]\nroot = 'cases'\nexecute = 'cp input $BASEMINT_OUTPUT_DIR/field.bin'\n[suite.case.a]\n";
    let minter = daemon.writer(world.write("basemint.toml", suite));
    let syncer = daemon.reader(&world).with("BASEMINT_CACHE_DIR", &world.beside("other-cache"));
    assert!(wire_bytes(minter.write("input", &old), "mint") > old.len());
    assert!(wire_bytes(&syncer, "sync") > old.len());
    assert!(wire_bytes(minter.write("input", &new), "mint --bump-version") < new.len() / 200);
    assert!(wire_bytes(&syncer, "sync") < new.len() / 200);
    assert_eq!(wire_bytes(&syncer, "sync --verify"), 0);
}

#[test]
fn a_large_blob_passes_a_proxy_that_caps_bodies() {
    for (cap, size, refused) in [(32 * MB, 40 * MB, false), (MB, 6 * MB, true)] {
        let (world, bytes) = (World::empty(), noise(1, size));
        let daemon = Daemon::start(&world);
        let (world, relay) = through(&daemon, &world, Fault::CapBodies(cap));
        world.write("large", &bytes).run("put large").exits(0);
        assert_eq!(relay.counts.faults.load(Relaxed) > 0, refused);
        world.run(&format!("get {} -o copy", digest(&bytes))).exits(0);
        assert!(bytes_of(&world, "copy") == bytes);
    }
}

#[test]
fn over_a_link_that_keeps_breaking_transfers_resume_instead_of_starting_again() {
    let (world, bytes) = (World::empty(), noise(1, 24 * MB));
    let daemon = Daemon::start(&world);
    let (up, relay) = through(&daemon, &world, Fault::CutAfter(2 * MB));
    up.write("large", &bytes).run("put large").exits(0);
    let (cuts, sent) = (relay.counts.faults.load(Relaxed), relay.counts.up.load(Relaxed));
    // More cuts than there are tries. Their number varies with the connections that the client keeps.
    assert!(cuts >= 8 && sent < 2 * bytes.len(), "{cuts} cuts, {sent} bytes");

    // Shorter than one piece.
    let (down, relay) = through(&daemon, &world, Fault::CutAfter(MB / 2));
    down.run(&format!("get {} -o copy", digest(&bytes))).exits(0);
    assert!(relay.counts.faults.load(Relaxed) >= 48 && bytes_of(&world, "copy") == bytes);
}

#[test]
fn a_new_run_goes_on_with_an_upload_that_an_earlier_one_left() {
    let (world, bytes) = (World::empty(), noise(1, 20 * MB));
    let daemon = Daemon::start(&world);
    through(&daemon, world.write("large", &bytes), Fault::CloseAfter(MB)).0.run("put large").exits(2);
    assert!(daemon.is_empty());
    assert!(wire_bytes(&daemon.writer(&world), "put large") < 5 * MB);
    daemon.reader(&world).run(&format!("get {} -o copy", digest(&bytes))).exits(0);
}

#[test]
fn a_download_from_a_static_host_resumes_with_a_range() {
    let (world, bytes) = (World::empty(), noise(1, MB));
    let (served, target) = (bytes.clone(), format!("/{}", digest(&bytes)));
    let host = Mock::start(move |request, _| match request.header("range") {
        _ if request.target != target => Reply::new(404, ""),
        None => Reply::new(200, &served).cut_short(),
        Some(range) => {
            let start: usize = range.trim_start_matches("bytes=").trim_end_matches('-').parse().unwrap();
            Reply::with_header(
                206,
                &format!("Content-Range: bytes {start}-{}/{MB}", MB - 1),
                &served[start..],
            )
        }
    });
    assert_eq!(wire_bytes(&world, &format!("get {} -o copy --store {}", digest(&bytes), host.url)), MB);
    assert!(bytes_of(&world, "copy") == bytes);
}

#[test]
fn frames_with_wrong_bytes_and_reports_that_omit_a_blob_are_never_success() {
    use basemint_proto::frames::{CONTENT_TYPE, Frame, Piece};
    let (world, name) = (World::empty(), digest("right"));
    let header = Frame::Piece(Piece::raw(name.parse().unwrap(), 5, 0, 5)).encode();
    let missing = format!(r#"{{"missing":["{name}"]}}"#);
    let liar = Mock::start(move |request, _| match &*request.target {
        "/v1/info" => Reply::new(
            200,
            r#"{"service":"basemintd","version":"9","read_only":false,"private_reads":false,"oidc":false,
                "max_blob_size":99,"max_batch":4096,"frames":true}"#,
        ),
        "/v1/whoami" => Reply::new(200, r#"{"who":"w","project":"default","role":"write","expires":null}"#),
        "/v1/confirm" => Reply::new(200, &missing),
        "/v1/upload" => Reply::new(200, r#"{"stored":[],"rejected":[]}"#),
        _ => Reply::with_header(
            200,
            &format!("Content-Type: {CONTENT_TYPE}"),
            [&header[..], b"wrong", &Frame::End.encode()].concat(),
        ),
    });
    let world = world.with("BASEMINT_STORE", &liar.url).with("BASEMINT_TOKEN", "token");
    world.run(&format!("get {name} -o copy")).exits(2).says("damaged");
    assert!(world.snapshot(".").is_empty());
    world.write("file", "right").run("put file").exits(2).says("did not say that it stored");
}
