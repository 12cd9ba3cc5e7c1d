//! Running out of disk, and of file descriptors.

use std::{fs, io::Write, path::Path};

use basemint_needs::needs;

use crate::harness::*;

/// As another program would, with no regard for the reserve.
fn fill(disk: &Path) {
    for (number, size) in [MIB, 4 * KIB].into_iter().enumerate() {
        let mut file = fs::OpenOptions::new()
            .create(true)
            .append(true)
            .open(disk.join(format!("filler{number}")))
            .unwrap();
        while file.write_all(&vec![1; size]).is_ok() {}
        let _ = file.sync_all();
    }
}

#[test]
fn below_the_reserve_uploads_are_refused_and_all_else_goes_on() {
    let (site, kept, unwanted) = (Site::new(), Blob::of("kept"), Blob::of("unwanted"));
    let token = site.token("root --admin");
    site.serve("").bearing(&token).store(&[&kept, &unwanted]);
    let daemon = site.serve("limits.disk_reserve = '1000 PiB'");
    let admin = daemon.bearing(&token);
    for blob in [Blob::of("small"), Blob::random(1, 2 * MIB)] {
        let answer = admin.put(&blob);
        assert!(answer.refusal() == "507 disk_full" && answer.text().contains("basemint store gc"));
    }
    assert!(daemon.serves(&kept) && admin.status().warnings[0].contains("below the reserve"));
    assert_eq!(admin.confirm(&[&kept]), []);
    admin.release(&[&unwanted]);
    assert_eq!(admin.collect_for_good().deleted.blobs, 1);
}

#[needs("loop-mount")]
#[test]
fn on_a_full_disk_nothing_is_lost_reads_go_on_and_collection_frees_space() {
    const SETTINGS: &str = "limits.disk_reserve = '1 MiB'";
    for restart in [false, true] {
        let disk = Disk::new(160);
        let site = Site::with_data_in(&disk.root);
        let [kept, unwanted, refused] =
            [(1, MIB), (2, 8 * MIB), (3, MIB)].map(|(seed, size)| Blob::random(seed, size));
        let (mut daemon, token) = (site.serve(SETTINGS), site.token("root --admin"));
        daemon.bearing(&token).store(&[&kept, &unwanted]);
        let mut midway = Raw::put(&daemon, &token, &refused, MIB / 2);
        eventually("the upload was received", || {
            daemon.metric("received_bytes_total") >= (9 * MIB + MIB / 2) as f64
        });
        fill(&disk.root);

        midway.send(&refused.bytes[MIB / 2..]);
        assert_eq!(midway.status(), 507);
        fill(&disk.root);
        assert_eq!(daemon.bearing(&token).put(&refused).refusal(), "507 disk_full");
        // Claims go on until the ledger's last block is full.
        eventually("the ledger was full", || {
            daemon.bearing(&token).ask(routes::CONFIRM, &[&kept]).status == 507
        });
        assert!(daemon.serves(&kept) && !daemon.serves(&refused));
        if restart {
            drop(daemon);
            daemon = site.serve(SETTINGS);
        }

        let admin = daemon.bearing(&token);
        admin.release(&[&unwanted]);
        assert_eq!(admin.collect_for_good().deleted.bytes, 8 << 20);
        assert_eq!(admin.put(&refused).status, 201);
        let pass = admin.scrub();
        assert_eq!((pass.checked.blobs, pass.damaged, pass.absent, pass.failure), (2, 0, 0, None));
    }
}

#[needs("prlimit")]
#[test]
fn without_descriptors_a_read_is_a_503_and_the_daemon_recovers() {
    let (site, blob, new) = (Site::new(), Blob::random(1, 2 * MIB), Blob::of("new"));
    let daemon = site.serve_under(&["prlimit", "--nofile=64"], "");
    let writer = daemon.bearing(&site.token("ci"));
    writer.store(&[&blob]);
    daemon.await_log("the index is up to date");
    let hoard: Vec<_> = (0..80).map(|_| Raw::connect(&daemon)).collect();
    daemon.await_log("cannot accept");

    // These use the connection that the upload left open.
    assert_eq!(daemon.get(&blob.path()).refusal(), "503 unavailable");
    assert_eq!(writer.put(&new).refusal(), "503 unavailable");
    drop(hoard);
    eventually("uploads worked again", || writer.put(&new).status < 300);
    eventually("reads worked again", || daemon.get(&blob.path()).body == blob.bytes);
    assert_eq!(site.count("quarantine") + site.count("damaged"), 0);
}
