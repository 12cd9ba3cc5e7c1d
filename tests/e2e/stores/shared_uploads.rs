//! Uploads whose requests each reach another daemon of one real bucket.

use std::io::{BufRead, BufReader, Write, copy};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use basemint_needs::needs;

use super::s3_door::boto3;
use super::wire::noise;
use crate::support::{Bucket, Daemon, Fault, Relay, S3, World, digest};

const MB: usize = 1_000_000;

/// A proxy that asks `route` where each request goes, given its first line. Returns its own address.
fn proxy(route: impl Fn(&str) -> String + Send + Sync + 'static) -> String {
    let (listener, route) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(route));
    let url = format!("http://{}", listener.local_addr().unwrap());
    spawn(move || {
        for client in listener.incoming().flatten() {
            let route = route.clone();
            spawn(move || {
                let (mut request, mut line) = (BufReader::new(client.try_clone()?), String::new());
                if request.read_line(&mut line)? == 0 {
                    return Ok(());
                }
                let server = TcpStream::connect(&route(&line)["http://".len()..])?;
                write!(&server, "{line}connection: close\r\n")?;
                let mut upward = server.try_clone()?;
                spawn(move || copy(&mut request, &mut upward).and(upward.shutdown(Shutdown::Both)));
                copy(&mut &server, &mut &client).and(client.shutdown(Shutdown::Write))
            });
        }
    });
    url
}

fn round_robin(daemons: &[&Daemon]) -> String {
    let (urls, turn) = (Vec::from_iter(daemons.iter().map(|daemon| daemon.url.clone())), AtomicUsize::new(0));
    proxy(move |_| urls[turn.fetch_add(1, Relaxed) % urls.len()].clone())
}

struct Site {
    world: World,
    minio: Bucket,
    /// Between the daemons and the bucket.
    relay: Relay,
}

impl Site {
    fn new() -> Self {
        let world = World::empty();
        let minio = S3::Minio.bucket(&world);
        Self { relay: Relay::to(&minio.url, Fault::None), world, minio }
    }

    fn daemon(&self, name: &str, settings: &str) -> Daemon {
        self.daemon_at(&self.relay.url, name, settings)
    }

    fn daemon_at(&self, endpoint: &str, name: &str, settings: &str) -> Daemon {
        let user = self.minio.user(&self.world).with("AWS_ENDPOINT_URL", endpoint);
        Daemon::tokenless(&user, name, &format!("bucket.url = '{}'\n{settings}", self.minio.address()))
    }

    fn writer(&self, url: &str, token: &str) -> World {
        self.world.with("BASEMINT_STORE", url).with("BASEMINT_TOKEN", token)
    }

    /// Stores `bytes`, and returns how many the client sent and how many the daemons read from the bucket.
    #[track_caller]
    fn put(&self, url: &str, token: &str, bytes: &[u8]) -> (usize, usize) {
        let before = self.relay.counts.down.load(Relaxed);
        let report = self.writer(url, token).write("large", bytes).run("put large --json").exits(0).json();
        let read = self.relay.counts.down.load(Relaxed) - before;
        self.minio.request(&format!("/{}", digest(bytes)), "-o copy").exits(0);
        self.world.shell("cmp large copy").exits(0);
        (report["wire_bytes"].as_u64().unwrap() as usize, read)
    }

    /// Gets one request of the upload through.
    fn abandon(&self, daemon: &Daemon, token: &str, bytes: &[u8]) {
        let relay = Relay::to(&daemon.url, Fault::CloseAfter(MB));
        self.writer(&relay.url, token).write("large", bytes).run("put large").exits(2);
        assert!(self.waiting().contains(&digest(bytes)));
    }

    /// The listing of all unfinished uploads.
    fn waiting(&self) -> String {
        self.minio.request("?list-type=2&prefix=.basemint%2Fuploads%2F", "").exits(0).stdout
    }
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(60), "{what}");
        sleep(Duration::from_millis(100));
    }
}

#[needs("minio")]
#[test]
fn any_daemon_goes_on_with_an_upload_and_each_byte_is_read_back_once_at_most() {
    let site = Site::new();
    let [one, two, three] = ["one", "two", "three"].map(|name| site.daemon(name, ""));
    let (token, other) = (one.new_token("runner"), one.new_token("other"));
    let (sent, read) = site.put(&round_robin(&[&one, &two, &three]), &token, &noise(1, 50 * MB));
    assert!(sent < 51 * MB && (40 * MB..50 * MB).contains(&read), "{sent} {read}");
    let (sent, read) = site.put(&one.url, &token, &noise(2, 17 * MB));
    assert!(sent < 18 * MB && read < MB, "{sent} {read}");

    let bytes = noise(3, 17 * MB);
    site.abandon(&one, &token, &bytes);
    drop(one);
    site.world.remove("../one");
    let ask = |token| {
        let (list, url) = (format!(r#"{{"digests": ["{}"]}}"#, digest(&bytes)), &two.url);
        site.world.shell(&format!("curl -sf --oauth2-bearer {token} -d '{list}' {url}/v1/unfinished")).json()
    };
    assert_eq!(
        (&ask(&token)["uploads"][0]["offset"], &ask(&other)["uploads"]),
        (&(15 << 20).into(), &[0; 0].into())
    );
    assert!(site.put(&round_robin(&[&two, &three]), &token, &bytes).0 < 2 * MB);
    assert!(!site.waiting().contains("<Key>"));
}

#[needs("minio")]
#[test]
fn slices_that_are_lost_or_damaged_in_the_bucket_are_sent_again_and_abandoned_ones_expire() {
    let site = Site::new();
    let (one, two) = (site.daemon("one", ""), site.daemon("two", ""));
    let token = one.new_token("runner");
    for (seed, is_lost) in [(1, true), (2, false)] {
        let bytes = noise(seed, 17 * MB);
        site.abandon(&one, &token, &bytes);
        let listing = site.waiting();
        let mut keys = listing.split(['<', '>']);
        let first = keys.find(|key| key.contains("/slices/")).unwrap();
        match is_lost {
            true => _ = site.minio.request(&format!("/{first}"), "-X DELETE").exits(0),
            false => site.minio.overwrite(first, &vec![0; 8 << 20]),
        }
        assert!(site.put(&two.url, &token, &bytes).0 > 17 * MB);
    }

    site.abandon(&one, &token, &noise(3, 17 * MB));
    let _sweeper = site.daemon("sweeper", "limits.upload_expiry = '1s'");
    eventually("the upload expires", || !site.waiting().contains("/default/"));
}

#[needs("minio")]
#[test]
fn a_client_outlasts_a_slow_join_and_the_death_of_the_daemon_that_does_it() {
    let site = Site::new();
    let (doomed, slow) = (Arc::new(Mutex::new(None::<Daemon>)), "limits.progress_timeout = '4s'");
    let (bucket, victim) = (site.minio.url.clone(), doomed.clone());
    // After a quarter of that timeout, a daemon begins its answer.
    let slow_bucket = proxy(move |line| {
        if line.starts_with("GET ") && line.contains("/.basemint/uploads/slices/") {
            sleep(Duration::from_millis(1300));
            victim.lock().unwrap().take();
        }
        bucket.clone()
    });
    let [one, two, three] = ["one", "two", "three"].map(|name| site.daemon_at(&slow_bucket, name, slow));
    let (token, bytes) = (one.new_token("runner"), noise(1, 17 * MB));
    site.abandon(&one, &token, &bytes);
    let (first, then) = (two.url.clone(), Relay::to(&three.url, Fault::None));
    let (second, watched) = (then.url.clone(), doomed.clone());
    *doomed.lock().unwrap() = Some(two);
    let balancer = proxy(move |_| if watched.lock().unwrap().is_some() { &first } else { &second }.clone());
    let (sent, _) = site.put(&balancer, &token, &bytes);
    assert!(doomed.lock().unwrap().is_none() && (2 * MB..4 * MB).contains(&sent), "{sent}");
}

#[needs("minio", "python")]
#[test]
fn boto3_sends_each_request_of_a_multipart_upload_to_another_daemon() {
    let site = Site::new();
    let [one, two, three] =
        ["one", "two", "three"].map(|name| site.daemon(name, "project.heat.quota = '40 MiB'"));
    let other = one.new_token("other --project heat --s3").replace('\n', " ");
    let user = one.s3_user(&site.world, "ref --project heat");
    let user = user.with("AWS_ENDPOINT_URL", &round_robin(&[&one, &two, &three]));
    boto3(&user, "multipart").exits(0);
    boto3(&user, &format!("large_parts {other}")).exits(0);
    assert!(!site.waiting().contains("<Key>"));
}

#[needs("minio")]
#[test]
#[ignore = "it writes 20 GiB"]
fn soak_five_gib_go_round_three_daemons_in_bounded_memory() {
    let site = Site::new();
    let daemons = ["one", "two", "three"].map(|name| site.daemon_at(&site.minio.url, name, ""));
    let writer = site.writer(&round_robin(&daemons.each_ref()), &daemons[0].new_token("runner"));
    writer.shell("head -c 5G /dev/urandom > large").exits(0);
    let sent = writer.run("put large --json").exits(0).json()["wire_bytes"].as_u64().unwrap();
    assert!(sent < (5 << 30) + (16 << 20), "{sent}");
    let peaks = daemons.each_ref().map(Daemon::peak_memory);
    eprintln!("5 GiB round three daemons: they peak at {:?} MB", peaks.map(|peak| peak / MB));
    assert!(peaks.iter().all(|peak| *peak < 256 * MB), "{peaks:?}");
}
