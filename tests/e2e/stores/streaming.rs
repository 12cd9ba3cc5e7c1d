//! Large blobs that a daemon has not cached, with a relay between it and a real bucket.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use basemint_proto::Digest;

use crate::support::{Bucket, Daemon, Fault, Relay, S3, World, digest, on_each_s3};

const MIB: usize = 1 << 20;
/// It has two pages of sums.
const SIZE: usize = 17 * MIB + 5;
/// For a page of sums, the heads of answers, and what a daemon asks unbidden.
const OVERHEAD: usize = 30_000;
const BUCKET: &str = "bucket.url = 'ADDRESS'";
const MIRROR: &str = "mirror.url = 'ADDRESS'";
const NO_ROOM: &str = "bucket.url = 'ADDRESS'\nlimits.disk_reserve = '900 TiB'";

struct Store {
    writer: Daemon,
    bucket: Bucket,
    world: World,
    text: String,
    digest: String,
    started: AtomicUsize,
}

/// A daemon with an empty cache.
struct Cold<'a> {
    daemon: Daemon,
    relay: Relay,
    store: &'a Store,
}

struct Answer {
    status: u16,
    body: BufReader<TcpStream>,
}

impl Store {
    fn new(s3: S3) -> Self {
        let world = World::empty();
        let bucket = s3.bucket(&world);
        let mut writer = bucket.daemon("writer", "");
        writer.token = writer.new_token("root --admin");
        let text: String = (0..SIZE.div_ceil(1000)).map(|line| format!("{line:<999}\n")).collect();
        let text = text[..SIZE].to_owned();
        world.write("blob", &text);
        Self { writer, bucket, world, digest: digest(&text), text, started: 0.into() }
    }

    fn run(&self, args: &str) {
        self.writer.writer(&self.world).run(args).exits(0);
    }

    fn cold(&self, settings: &str, fault: Fault) -> Cold<'_> {
        let settings = &settings.replace("ADDRESS", &self.bucket.address());
        let relay = Relay::to(&self.bucket.url, fault);
        let user = self.bucket.user(&self.world).with("AWS_ENDPOINT_URL", &relay.url);
        let daemon =
            Daemon::tokenless(&user, &format!("cold-{}", self.started.fetch_add(1, Relaxed)), settings);
        Cold { daemon, relay, store: self }
    }

    fn sums_key(&self) -> String {
        format!(".basemint/sums/{}", self.digest)
    }

    fn sums(&self) -> Option<Vec<u8>> {
        let found = self.bucket.request(&format!("/{}", self.sums_key()), "-o ../sums").code == Some(0);
        found.then(|| std::fs::read(self.world.beside("sums")).unwrap())
    }

    fn delete_sums(&self) {
        self.bucket.request(&format!("/{}", self.sums_key()), "-X DELETE").exits(0);
    }
}

impl Cold<'_> {
    /// Returns once the head has come. `range` is empty for the whole blob.
    fn get(&self, range: &str) -> Answer {
        let mut socket = TcpStream::connect(&self.daemon.url["http://".len()..]).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let range = if range.is_empty() { String::new() } else { format!("range: bytes={range}\r\n") };
        let request =
            format!("GET /{} HTTP/1.1\r\nhost: x\r\nconnection: close\r\n{range}\r\n", self.store.digest);
        socket.write_all(request.as_bytes()).unwrap();
        let mut body = BufReader::new(socket);
        let head: Vec<_> =
            (&mut body).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        Answer { status: head[0][9..12].parse().unwrap(), body }
    }

    /// How many bytes came from the bucket during `work`.
    fn cost(&self, work: impl FnOnce()) -> usize {
        let before = self.relay.counts.down.load(Relaxed);
        work();
        self.relay.counts.down.load(Relaxed) - before
    }

    /// Checks the bytes, and returns their cost.
    fn read(&self, start: usize, end: usize) -> usize {
        self.cost(|| assert!(self.get(&format!("{start}-{}", end - 1)).rest() == self.store.text[start..end]))
    }

    fn has_cached(&self) -> bool {
        self.daemon.holds(&self.store.text)
    }
}

impl Answer {
    fn take(&mut self, length: usize) -> String {
        std::io::read_to_string((&mut self.body).take(length as u64)).unwrap()
    }

    /// Up to the end, or the cut.
    fn rest(&mut self) -> String {
        let mut bytes = Vec::new();
        let _ = self.body.read_to_end(&mut bytes);
        String::from_utf8(bytes).unwrap()
    }
}

on_each_s3!(a_large_blob_streams);
fn a_large_blob_streams(s3: S3) {
    let store = Store::new(s3);
    store.run("put blob");
    the_first_bytes_come_before_the_last_have_left_and_readers_share_one_fetch(&store);
    a_range_fetches_only_its_blocks(&store);
    a_batch_streams_and_resumes(&store);
    a_blob_that_does_not_fit_streams_all_the_same(&store);
    bad_sums_cost_a_whole_fetch_and_are_replaced(&store);
    wrong_sums_with_a_right_seal_do_not_condemn_the_blob(&store);
    a_blob_without_sums_gets_them(&store);
    a_damaged_block_cuts_the_answer_short(&store);

    store.run(&format!("store release {}", store.digest));
    store.run("store gc --confirm --empty-trash");
    assert_eq!(store.sums(), None);
}

fn the_first_bytes_come_before_the_last_have_left_and_readers_share_one_fetch(store: &Store) {
    for settings in [BUCKET, MIRROR] {
        let cold = store.cold(settings, Fault::HoldAfter(3 * MIB));
        let cost = cold.cost(|| {
            let mut readers = vec![cold.get(""), cold.get(""), cold.get("0-")];
            readers.iter_mut().for_each(|reader| assert!(reader.take(MIB) == store.text[..MIB]));
            // A reader far ahead does not wait for the others.
            cold.read(SIZE - 9, SIZE);
            // The one who began the fetch hangs up.
            readers.remove(0);
            cold.relay.counts.released.store(true, Relaxed);
            readers.iter_mut().for_each(|reader| assert!(reader.rest() == store.text[MIB..]));
        });
        assert!((SIZE..SIZE + MIB).contains(&cost), "{cost}");
        assert!(cold.has_cached() && cold.read(1, SIZE) < OVERHEAD);
    }
}

fn a_range_fetches_only_its_blocks(store: &Store) {
    let cold = store.cold(BUCKET, Fault::None);
    for (start, end, blocks) in [(5, 6, 1), (16 * MIB - 1, 16 * MIB + 1, 2), (MIB, 4 * MIB, 48)] {
        let cost = cold.read(start, end);
        assert!((blocks << 16..(blocks << 16) + OVERHEAD).contains(&cost), "{start}: {cost}");
    }
    let (user, url) = (cold.daemon.s3_user(&store.world, "reader"), &cold.daemon.url);
    let signed = "--aws-sigv4 aws:amz:us-east-1:s3 -u $AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY \
                  -H 'x-amz-content-sha256: UNSIGNED-PAYLOAD'";
    for door in [format!("{signed} {url}/default"), format!("{url}/lfs/default/objects")] {
        let curl = format!("curl -sSf -r 2000-2003 {door}/{}", store.digest);
        assert!(cold.cost(|| assert_eq!(user.shell(&curl).exits(0).stdout, "2   ")) < (1 << 16) + OVERHEAD);
    }
    assert!(!cold.has_cached());
    // Until ranges have cost as much as the whole.
    cold.read(1, SIZE);
    cold.read(1, SIZE);
    assert!(cold.has_cached());
}

fn a_batch_streams_and_resumes(store: &Store) {
    let cold = store.cold(BUCKET, Fault::HoldAfter(3 * MIB));
    let fetch = |offset: usize, then: &str| {
        let request = format!(r#"{{"blobs": [{{"digest": "{}", "offset": {offset}}}]}}"#, store.digest);
        let curl = format!("curl -sf -m 60 --json '{request}' {}/v1/fetch", cold.daemon.url);
        store.world.shell(&format!("{curl} | {then} | tail -c 100")).stdout
    };
    let cost =
        cold.cost(|| assert!(fetch(17 * MIB - 20, "tr -cd ' 0-9\\n'").contains(&store.text[SIZE - 25..])));
    assert!(cost < (1 << 16) + OVERHEAD, "{cost}");
    assert_eq!(fetch(0, "head -c 500"), " ".repeat(100));
    cold.relay.counts.released.store(true, Relaxed);
    cold.daemon.reader(&store.world).run(&format!("get {} -o fetched", store.digest)).exits(0);
    assert!(store.world.read("fetched") == store.text);
}

fn a_blob_that_does_not_fit_streams_all_the_same(store: &Store) {
    for settings in [&format!("{BUCKET}\ncache_size = '1 MB'"), NO_ROOM] {
        // The bucket's connections break too.
        let cold = store.cold(settings, Fault::CutAfter(7 * MIB));
        assert!(cold.get("").rest() == store.text && !cold.has_cached());
    }
}

fn bad_sums_cost_a_whole_fetch_and_are_replaced(store: &Store) {
    let right = store.sums().unwrap();
    let mut second_page_flipped = right.clone();
    second_page_flipped[4200] ^= 1;
    for wrong in [&second_page_flipped[..], &right[4128..], b""] {
        store.bucket.overwrite(store.sums_key(), wrong);
        let cold = store.cold(BUCKET, Fault::None);
        assert!(cold.read(14 * MIB, SIZE) > SIZE);
        assert!(store.sums().as_ref() == Some(&right));
        assert!(store.world.snapshot(format!("{}/damaged", cold.daemon.data)).is_empty());
    }
}

fn wrong_sums_with_a_right_seal_do_not_condemn_the_blob(store: &Store) {
    let right = store.sums().unwrap();
    let mut page = right[..4096].to_vec();
    page[32 * 16] ^= 1;
    let (digest, size) = (store.digest.parse::<Digest>().unwrap(), (SIZE as u64).to_be_bytes());
    let seal = blake3::derive_key(
        "basemint block sums 1",
        &[&digest.as_bytes()[..], &size, &[0; 4], &page].concat(),
    );
    store.bucket.overwrite(store.sums_key(), &[&page[..], &seal, &right[4128..]].concat());
    let cold = store.cold(BUCKET, Fault::None);
    let came = cold.get("1-").rest();
    assert!(!came.is_empty() && store.text[1..2 * MIB].starts_with(&came));
    cold.read(1 + came.len(), SIZE);
    assert!(store.sums() == Some(right));
    assert!(store.world.snapshot(format!("{}/damaged", cold.daemon.data)).is_empty());
}

fn a_blob_without_sums_gets_them(store: &Store) {
    let right = store.sums();
    store.delete_sums();
    assert!(store.cold(MIRROR, Fault::None).read(5, 6) > SIZE && store.sums().is_none());
    for settings in [BUCKET, NO_ROOM] {
        assert!(store.cold(settings, Fault::None).get("").rest() == store.text && store.sums() == right);
        store.delete_sums();
    }
    store.run("store scrub");
    assert!(store.sums() == right);
}

fn a_damaged_block_cuts_the_answer_short(store: &Store) {
    let mut damaged = store.text.clone().into_bytes();
    damaged[5 * MIB] = b'!';
    store.bucket.overwrite(&store.digest, &damaged);
    for (settings, start) in [(BUCKET, 0), (BUCKET, 1), (NO_ROOM, 0)] {
        let cold = store.cold(settings, Fault::HoldAfter(3 * MIB));
        let mut answer = cold.get(&format!("{start}-"));
        cold.relay.counts.released.store(true, Relaxed);
        let came = answer.rest();
        assert!(answer.status == 206 && store.text[start..5 * MIB].starts_with(&came));
        assert!(store.world.has(&format!("{}/damaged/{}", cold.daemon.data, store.digest)));
        assert!(cold.get("").status == 404 && !cold.has_cached());
    }
    assert_eq!(store.cold(BUCKET, Fault::None).get(&format!("{0}-{0}", 5 * MIB)).status, 404);
}
