//! The daemons, what befalls them, and the ways to reach them and their bucket.

use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use basemint_proto::{Digest, headers};
use fastrand::Rng;
use reqwest::blocking::{Client, RequestBuilder};
use rustix::process::Signal;
use serde_json::Value;

use super::Progress;
use crate::support::{Bucket, Daemon, World};

const SETTINGS: &str = "retention = { grace = '0s', trash = '0s', lease = '2s' }";
/// Some pauses outlast the lease.
const LONGEST_PAUSE_IN_MS: u64 = 3000;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Fleet {
    world: World,
    bucket: Bucket,
    daemons: [Mutex<Option<Daemon>>; 3],
    /// Apart from the daemons, so that no caller waits for a restart.
    urls: Mutex<[String; 3]>,
    client: Client,
}

impl Fleet {
    pub fn start(bucket: Bucket, world: World) -> Self {
        bucket.publish();
        let tls = basemint_blobs::trust::tls_config().unwrap();
        let client =
            Client::builder().no_proxy().timeout(PATIENCE).tls_backend_preconfigured(tls).build().unwrap();
        let fleet = Self { world, bucket, daemons: Default::default(), urls: Mutex::default(), client };
        (0..3).for_each(|number| fleet.restart(number, false));
        fleet
    }

    pub fn new_token(&self, options: &str) -> String {
        self.daemons[0].lock().unwrap().as_ref().unwrap().new_token(options)
    }

    /// After a SIGKILL.
    pub fn restart(&self, number: usize, wipe: bool) {
        let (name, mut daemon) = (format!("daemon-{number}"), self.daemons[number].lock().unwrap());
        // Its port may soon be another test's.
        self.urls.lock().unwrap()[number].clear();
        *daemon = None;
        if wipe {
            self.world.remove(&self.world.beside(&name));
        }
        let started = daemon.insert(self.bucket.daemon(&name, SETTINGS));
        self.urls.lock().unwrap()[number] = started.url.clone();
    }

    pub fn disturb(&self, kind: u8, progress: &Progress, rng: &mut Rng) {
        sleep(Duration::from_millis(rng.u64(200..1500)));
        let number = rng.usize(..3);
        if kind == 0 {
            let daemon = self.daemons[number].lock().unwrap();
            daemon.as_ref().unwrap().signal(Signal::STOP);
            sleep(Duration::from_millis(rng.u64(..LONGEST_PAUSE_IN_MS)));
            daemon.as_ref().unwrap().signal(Signal::CONT);
        } else {
            self.restart(number, kind == 2);
        }
        progress.add(["pauses", "kills", "wiped disks"][usize::from(kind)], 1);
    }

    /// The answer of any daemon, unless it is down or says 503. Nothing else may go wrong.
    pub fn call(
        &self,
        rng: &mut Rng,
        token: &str,
        request: impl FnOnce(&Client, &str) -> RequestBuilder,
    ) -> Option<Value> {
        let url = self.urls.lock().unwrap()[rng.usize(..3)].clone();
        let request = request(&self.client, &url).bearer_auth(token).header(headers::REPOSITORY, "ours");
        match request.send().and_then(|answer| Ok((answer.status().as_u16(), answer.text()?))) {
            Ok((200 | 201, body)) => return Some(serde_json::from_str(&body).unwrap()),
            Ok((status, body)) => assert_eq!(status, 503, "{body}"),
            Err(error) => assert!(!error.is_timeout(), "{error:?}"),
        }
        sleep(Duration::from_millis(20));
        None
    }

    pub fn post(&self, rng: &mut Rng, token: &str, route: &str, message: &Value) -> Option<Value> {
        self.call(rng, token, |client, url| client.post(format!("{url}/v1/{route}")).json(message))
    }

    pub fn insist(&self, rng: &mut Rng, token: &str, route: &str, message: &Value) -> Value {
        patiently(route, || self.post(rng, token, route, message))
    }

    /// What the bucket itself has under that name.
    pub fn object(&self, digest: Digest) -> Option<Vec<u8>> {
        let url = format!("{}/{}/{digest}", self.bucket.url, self.bucket.name);
        patiently(&url, || {
            let answer = self.client.get(&url).send().ok()?;
            match answer.status().as_u16() {
                200 => Some(Some(answer.bytes().ok()?.into())),
                404 => Some(None),
                _ => None,
            }
        })
    }
}

fn patiently<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    let mut attempts = std::iter::repeat_with(&mut attempt).take_while(|_| start.elapsed() < PATIENCE);
    attempts.find_map(|answer| answer).unwrap_or_else(|| panic!("{what} had no answer in {PATIENCE:?}"))
}
