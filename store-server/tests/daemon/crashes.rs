//! Invariants 1 and 2 under SIGKILL and power cuts.

use std::{
    collections::HashSet,
    fs,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
    time::Duration,
};

use basemint_needs::needs;

use crate::harness::*;

const WRITERS: u64 = 8;
/// The daemon's advice to start writing an upload would hide the lack of its sync. A kernel may ignore advice.
const WITHOUT_ADVICE: [&str; 7] = [
    "strace",
    "-DDf",
    "--seccomp-bpf",
    "-o/dev/null",
    "-qq",
    "-etrace=fadvise64",
    "-einject=fadvise64:retval=0",
];

/// Uploads until the daemon is gone, or `count` requests are done. Returns the blobs that it acknowledged.
fn upload(writer: &Caller, random: &mut fastrand::Rng, count: usize, done: &AtomicUsize) -> Vec<Digest> {
    let mut acknowledged = Vec::new();
    for _ in 0..count {
        let batch_size = [1, 1, 1, 4][random.usize(..4)];
        let blob = |_| {
            // One in eight is a blob that the other writers send too.
            let seed = if random.u8(..8) == 0 { random.u64(..200) } else { random.u64(..) };
            Blob::random(seed, [0, 100, 5000, 30_000, 70_000, 300_000][seed as usize % 6])
        };
        let blobs: Vec<_> = (0..batch_size).map(blob).collect();
        let Ok(answer) = (match &blobs[..] {
            [blob] => writer.try_call("PUT", &blob.path(), &blob.bytes),
            _ => writer.try_call("POST", routes::UPLOAD, &upload_body(blobs.iter().flat_map(Blob::pieces))),
        }) else {
            break;
        };
        assert!(matches!(answer.status, 200 | 201), "{}", answer.text());
        acknowledged.extend(blobs.iter().map(|blob| blob.digest));
        done.fetch_add(1, Relaxed);
    }
    acknowledged
}

fn assert_nothing_lost(site: &Site, reader: &Caller, all: &HashSet<Digest>, latest: &[Digest]) {
    let mut on_disk = HashSet::new();
    for path in files_in(&site.data.join("blobs")) {
        let digest = Digest::of(&fs::read(&path).unwrap());
        assert!(path.ends_with(digest.relative_path()), "{} holds other bytes", path.display());
        on_disk.insert(digest);
    }
    assert_eq!(all.difference(&on_disk).count(), 0, "acknowledged blobs are gone");
    for digest in latest {
        assert_eq!(Digest::of(&reader.get(&routes::blob(digest)).body), *digest);
    }
    let lookup: Lookup = reader.post(routes::LOOKUP, DigestList { digests: latest.into() }).json();
    assert!(lookup.blobs.iter().all(|blob| !blob.claimed_by.is_empty()), "acknowledged claims are gone");
    assert_eq!((reader.status().warnings, site.count("staging")), (vec![], 0));
}

/// Crashes one store `rounds` times amid uploads. Returns how many uploads were acknowledged.
fn survive(site: &Site, seed: u64, rounds: u64, start: fn(&Site) -> Daemon, crash: impl Fn(Daemon)) -> usize {
    let (token, mut random) = (site.token("ci"), fastrand::Rng::with_seed(seed));
    let (mut all, mut total) = (HashSet::new(), 0);
    let mut daemon = start(site);
    for round in 0..rounds {
        let (writer, done) = (daemon.bearing(&token), AtomicUsize::new(0));
        let latest: Vec<Digest> = thread::scope(|scope| {
            // Under load, one writer's sync can hide the lack of another's. So every other round has one
            // writer, and the crash comes right after its last answer.
            let (writers, count) = if round % 2 == 0 { (WRITERS, usize::MAX) } else { (1, 4) };
            let (writer, done) = (&writer, &done);
            let mut begin = |mut random| scope.spawn(move || upload(writer, &mut random, count, done));
            let writers: Vec<_> = (0..writers).map(|_| random.fork()).map(&mut begin).collect();
            let enough = count.min(random.usize(10..60));
            eventually("uploads were acknowledged", || done.load(Relaxed) >= enough);
            thread::sleep(Duration::from_micros(random.u64(..5000)));
            crash(daemon);
            writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
        });
        all.extend(&latest);
        total += latest.len();
        daemon = start(site);
        assert_nothing_lost(site, &daemon.bearing(&token), &all, &latest);
    }
    total
}

fn survive_kills(seed: u64, rounds: u64) -> usize {
    survive(&Site::new(), seed, rounds, |site| site.serve(""), drop)
}

fn survive_power_cuts(seed: u64, rounds: u64) -> usize {
    let disk = Disk::new(192);
    let start = |site: &Site| site.serve_under(&WITHOUT_ADVICE, "");
    survive(&Site::with_data_in(&disk.root), seed, rounds, start, |daemon| disk.cut_power(daemon))
}

#[test]
fn sigkill_amid_concurrent_uploads_loses_nothing_acknowledged() {
    survive_kills(1, 6);
}

#[needs("loop-mount", "strace")]
#[test]
fn power_cuts_lose_nothing_acknowledged() {
    survive_power_cuts(1, 4);
}

#[needs("loop-mount")]
#[test]
fn pins_revocations_and_confirmations_of_copied_files_survive_a_power_cut() {
    let disk = Disk::new(64);
    let (site, pinned, copied) = (Site::with_data_in(&disk.root), Blob::of("pinned"), Blob::of("copied"));
    let (token, leaked) = (site.token("ci"), site.token("leaked"));
    let daemon = site.serve("");
    daemon.bearing(&token).pin(&[&pinned]);
    disk.cut_power(daemon);

    let daemon = site.serve("");
    succeed(&mut site.command("token revoke leaked"));
    disk.cut_power(daemon);

    let daemon = site.serve("");
    fs::create_dir(site.stored(&copied).parent().unwrap()).unwrap();
    fs::write(site.stored(&copied), &copied.bytes).unwrap();
    assert_eq!(daemon.bearing(&token).confirm(&[&copied]), []);
    disk.cut_power(daemon);

    let daemon = site.serve("");
    assert_eq!(daemon.bearing(&token).lookup(&pinned).pinned_by, [AccountName::default()]);
    assert_eq!(daemon.bearing(&leaked).get(routes::WHOAMI).status, 401);
    assert!(daemon.serves(&copied));
}

/// The counterpart of a power cut that needs no root: what the kernel was asked to do, in order.
#[needs("strace")]
#[test]
fn the_kernel_sees_each_sync_before_the_answer() {
    let (site, blob) = (Site::new(), Blob::of("traced"));
    let (token, trace) = (site.token("ci"), site.file("trace"));
    let calls = "trace=fsync,fdatasync,rename,renameat,renameat2,write,writev,sendto,sendmsg";
    let daemon =
        site.serve_under(&["strace", "-DD", "-f", "-y", "-e", calls, "-o", trace.to_str().unwrap()], "");
    daemon.bearing(&token).store(&[&blob]);
    eventually("the answer was traced", || fs::read_to_string(&trace).unwrap().contains("201 Created"));

    let trace = fs::read_to_string(trace).unwrap();
    let mut lines = trace.lines();
    for (call, target) in [
        ("sync(", "/staging/"),
        ("sync(", "/claims.jsonl>"),
        ("sync(", "/blobs>"),
        ("rename", &blob.digest.to_string()),
        ("sync(", &format!("/blobs/{:.2}>", blob.digest)),
        ("", "201 Created"),
    ] {
        assert!(
            lines.any(|line| line.contains(call) && line.contains(target)),
            "no {call}{target} in its turn"
        );
    }
}

#[test]
#[ignore = "the soak: takes minutes, and needs root"]
fn soak() {
    let killed: usize = (0..4).map(|seed| survive_kills(seed, 50)).sum();
    eprintln!("200 SIGKILLs: {killed} acknowledged uploads, none lost");
    let cut: usize = (0..5).map(|seed| survive_power_cuts(seed, 10)).sum();
    eprintln!("50 power cuts: {cut} acknowledged uploads, none lost");
}
