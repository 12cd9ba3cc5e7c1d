//! A daemon as a read-only cache of another store.

use std::time::Duration;

use basemint_needs::needs;

use super::shared_bucket::curl;
use crate::support::{Daemon, Mock, Reply, S3, World, digest};

fn mirror_of(world: &World, url: &str, settings: &str) -> Daemon {
    Daemon::configured(world, "mirror", &format!("mirror.url = '{url}'\n{settings}"))
}

#[test]
fn a_mirror_serves_a_sync_keeps_to_its_size_and_takes_no_write() {
    let world = World::project();
    let origin = Daemon::start(&world);
    (0..40).for_each(|number| _ = world.write(&format!("model/{number}.txt"), format!("{number:50000}")));
    origin.writer(&world).run("mint").exits(0);
    let mirror = mirror_of(&world, &origin.url, "cache_size = '1 MB'");
    mirror.reader(&world.commit().cloned("reader", "")).run("replay").exits(0);
    let cached = || world.snapshot("../mirror/blobs").values().map(Vec::len).sum::<usize>();
    assert!((0..100).any(|_| {
        std::thread::sleep(Duration::from_millis(50));
        (500_000..=1_000_000).contains(&cached())
    }));
    mirror.writer(&world).run("put sim.sh").exits(2).says("read-only");
    assert_eq!(curl(&world, &mirror, "absent", ""), "404");
    drop(origin);
    assert_eq!(curl(&world, &mirror, "absent", ""), "503");
}

#[test]
fn concurrent_misses_make_one_fetch_and_wrong_bytes_are_never_passed_on() {
    let world = World::empty();
    let origin = Mock::start(|_, _| {
        std::thread::sleep(Duration::from_millis(500));
        Reply::new(200, "slow")
    });
    let mirror = mirror_of(&world, &origin.url, "");
    std::thread::scope(|scope| {
        (0..8).for_each(|_| _ = scope.spawn(|| assert_eq!(curl(&world, &mirror, "slow", ""), "slow 200")));
    });
    assert_eq!(origin.requests().len(), 1);
    assert_eq!(curl(&world, &mirror, "another", ""), "503");

    std::fs::remove_file(mirror.path_of("slow")).unwrap();
    world.write(mirror.path_of("slow").to_str().unwrap(), "slew");
    assert_eq!(curl(&world, &mirror, "slow", "-r 0-3"), "slow 206");
}

#[test]
fn the_mirror_of_a_private_daemon_is_private_too() {
    let world = World::empty();
    let origin = Daemon::configured(&world, "origin", "private_reads = true");
    origin.writer(&world).write("blob", "held").run("put blob").exits(0);
    world.write("../token", &origin.token);
    let mirror = mirror_of(&world, &origin.url, "mirror.credentials_file = 'token'");
    assert_eq!(curl(&world, &mirror, "held", ""), "401");
    assert_eq!(mirror.writer(&world).run(&format!("get {}", digest("held"))).exits(0).stdout, "held");
}

#[needs("minio")]
#[test]
fn a_bucket_or_a_directory_can_be_mirrored() {
    let world = World::empty();
    let minio = S3::Minio.bucket(&world);
    minio.overwrite(digest("held"), b"held");
    minio.user(&world).run(&format!("store copy {} ../folder", minio.address())).exits(0);
    for url in [&minio.address(), "folder"] {
        let mirror = mirror_of(&minio.user(&world), url, "");
        assert_eq!(
            [curl(&world, &mirror, "held", ""), curl(&world, &mirror, "absent", "")],
            ["held 200", "404"]
        );
        drop(mirror);
        world.remove("../mirror");
    }
}
