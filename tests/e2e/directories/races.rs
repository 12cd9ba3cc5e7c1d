//! Collections beside writers.

use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::*;
use crate::support::program;

fn spawn(world: &World, args: &str) -> Child {
    let mut command = world.command(program("basemint"));
    command.args(args.split(' ')).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

/// Stops a collector that has begun to move blobs, if it can be caught before it ends.
fn caught_in_the_act(world: &World) -> Option<Child> {
    let mut collector = spawn(world, "store gc --confirm --empty-trash");
    let trash = world.root.join("store/.basemint/trash");
    while !std::fs::read_dir(&trash).is_ok_and(|mut files| files.next().is_some()) {
        if collector.try_wait().unwrap().is_some() {
            return None;
        }
    }
    kill_process(Pid::from_child(&collector), Signal::STOP).unwrap();
    if world.run("store gc --confirm").stderr.contains("already running") {
        return Some(collector);
    }
    collector.kill().and_then(|()| collector.wait()).unwrap();
    None
}

#[test]
fn what_is_claimed_amid_a_collection_stays_whether_that_goes_on_or_is_killed() {
    let world = repository();
    let contents = Vec::from_iter((0..40).map(|number| format!("{number:03}").repeat(100_000)));
    contents.iter().for_each(|content| _ = world.write(&format!("../files/{}", &content[..3]), content));
    let release = format!("store release {}", Vec::from_iter(contents.iter().map(digest)).join(" "));
    for signal in [Signal::CONT, Signal::KILL] {
        let caught = (0..20).find_map(|_| {
            world.run("put ../files").exits(0);
            world.run(&release).exits(0);
            caught_in_the_act(&world)
        });
        let mut collector = caught.expect("a second collector was never kept out");
        let put = world.run("put ../files");
        kill_process(Pid::from_child(&collector), signal).unwrap();
        assert_eq!(collector.wait().unwrap().success(), signal == Signal::CONT);
        put.exits(0);
        assert!(contents.iter().all(|content| stored(&world, content).exists()));
    }
    // As a collector leaves it that is killed before it has put a blob back.
    std::fs::rename(stored(&world, &contents[0]), trashed(&world, &contents[0])).unwrap();
    assert_eq!(collect(&world, "--confirm --empty-trash")["deleted"]["blobs"], 0);
    assert!(stored(&world, &contents[0]).exists());
}

#[test]
fn mints_of_two_repositories_lose_nothing_beside_collections_and_kills() {
    mint_beside_collections(8);
}

#[test]
#[ignore = "it takes minutes"]
fn soak_of_mints_beside_collections() {
    mint_beside_collections(150);
}

/// Until each repository has minted so often, and half as many blobs were deleted.
fn mint_beside_collections(rounds: usize) {
    let ours = repository();
    let (repositories, deleted, start) =
        ([ours.clone(), neighbour(&ours)], AtomicUsize::new(0), Instant::now());
    // A kill comes at any point of a run, however fast the machine is.
    let kill = |world: &World, args: &str, usual: Duration| {
        let mut process = spawn(world, args);
        std::thread::sleep(usual.mul_f32(fastrand::f32()));
        process.kill().and_then(|()| process.wait()).unwrap();
    };
    let write = |world: &World| {
        let (mut round, mut usual) = (0, Duration::ZERO);
        while round < rounds || deleted.load(Relaxed) < rounds / 2 {
            assert!(
                start.elapsed().as_secs() < 120 + 2 * rounds as u64,
                "{round} mints, {deleted:?} deletions"
            );
            // Few, so that all meet. They change, since a blob that is met just as it goes may stay for good.
            let flux = format!("{}.5", start.elapsed().as_secs() / 10 + fastrand::u64(..4));
            if round % 3 == 2 {
                kill(world, "store pin", usual);
                kill(world.set_flux(&flux), "mint --bump-version", usual);
            }
            let began = Instant::now();
            mint(world, &flux);
            usual = began.elapsed();
            let get = format!("get {}", digest(field(&flux)));
            world.run(&get).exits(0);
            world.run("store pin").exits(0).never_says("lacks");
            round += 1;
        }
    };
    std::thread::scope(|scope| {
        let writers = repositories.each_ref().map(|world| scope.spawn(|| write(world)));
        while !writers.iter().all(|writer| writer.is_finished()) {
            let began = Instant::now();
            let report = collect(&ours, "--confirm --empty-trash");
            deleted.fetch_add(report["deleted"]["blobs"].as_u64().unwrap() as usize, Relaxed);
            kill(&ours, "store gc --confirm --empty-trash", began.elapsed());
        }
    });
    eprintln!("{deleted:?} deletions, and then {}", collect(&ours, "--confirm --empty-trash"));
    repositories.iter().for_each(|world| _ = world.run("store status").exits(0).says("the store lacks 0"));
}
