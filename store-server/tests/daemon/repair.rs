//! Scrubbing, repair from a second store, and an index that is lost.

use std::{fs, path::Path};

use crate::harness::*;

#[test]
fn a_scrub_finds_rot_and_loss_that_no_reader_has_met() {
    let site = Site::new();
    let [sound, rotten, vanished, never_sent] = ["sound", "rotten", "vanished", "never sent"].map(Blob::of);
    let token = site.token("root --admin");
    let daemon = site.serve("");
    let admin = daemon.bearing(&token);
    admin.store(&[&sound, &rotten, &vanished]);
    admin.pin(&[&never_sent]);
    rot(&site.stored(&rotten), |bytes| bytes[0] ^= 1);
    fs::remove_file(site.stored(&vanished)).unwrap();

    let pass = admin.scrub();
    assert_eq!((pass.checked.blobs, pass.damaged, pass.repaired, pass.absent), (2, 2, 0, 3));
    assert_eq!(fs::read(&files_in(&site.data.join("quarantine"))[0]).unwrap(), b"sotten");
    assert_eq!(daemon.metric("damaged_blobs"), 2.0);
    daemon.stop();

    let daemon = site.serve("");
    let admin = daemon.bearing(&token);
    assert_eq!(admin.status().scrub.last, Some(pass));
    admin.store(&[&rotten]);
    assert_eq!(admin.status().scrub.damaged, [vanished.digest]);
}

#[test]
fn damage_is_repaired_from_a_directory_or_a_private_daemon_but_never_with_wrong_bytes() {
    let [met, unmet, lost_twice] = ["met by a reader", "met by the scrub", "lost twice"].map(Blob::of);
    let backup = Site::new();
    let (second, token) = (backup.serve("private_reads = true"), backup.token("ci"));
    fs::write(backup.file("token"), format!("{token}\n")).unwrap();
    for source in [
        format!("repair_from = {:?}", backup.data.join("blobs")),
        format!("repair_from = {:?}\nrepair_token_file = {:?}", second.url, backup.file("token")),
    ] {
        let site = Site::new();
        let daemon = site.serve(&format!("[scrub]\n{source}"));
        let admin = daemon.bearing(&site.token("root --admin"));
        for writer in [&admin, &second.bearing(&token)] {
            writer.store(&[&met, &unmet, &lost_twice]);
        }
        for path in
            [site.stored(&met), site.stored(&unmet), site.stored(&lost_twice), backup.stored(&lost_twice)]
        {
            rot(&path, |bytes| bytes[0] ^= 1);
        }
        eventually("the blob that a reader met was repaired", || daemon.serves(&met));
        let pass = admin.scrub();
        assert_eq!((pass.damaged, pass.repaired, pass.absent), (2, 1, 1));
        assert!(daemon.serves(&unmet) && !daemon.serves(&lost_twice));
        assert_eq!(site.ledger().lines().count(), 3);
    }
}

#[test]
fn the_background_scrub_comes_unasked_and_keeps_to_its_rate() {
    let (site, blob) = (Site::new(), Blob::random(1, 512 * KIB));
    let token = site.token("ci");
    site.serve("").bearing(&token).store(&[&blob]);
    rot(&site.stored(&blob), |bytes| bytes[0] ^= 1);
    let started = std::time::Instant::now();
    let daemon = site.serve("[scrub]\nevery = '1s'\nrate = '512 KiB'");
    daemon.await_log("a blob is damaged");
    // One second of quiet, and one of reading.
    assert!(started.elapsed().as_secs() >= 2);
    assert_eq!(site.count("quarantine"), 1);
}

fn garble(index: &Path, suffix: &str) {
    let files: Vec<_> =
        files_in(index).into_iter().filter(|file| file.to_str().unwrap().ends_with(suffix)).collect();
    assert!(!files.is_empty(), "no {suffix}");
    files
        .iter()
        .for_each(|file| rot(file, |bytes| bytes.iter_mut().take(300).for_each(|byte| *byte ^= 0x55)));
}

#[test]
fn a_lost_or_corrupt_index_costs_no_blob_no_pin_and_no_claim() {
    let site = Site::new();
    let (heat, ocean) = (site.token("heat --project heat --admin"), site.token("ocean --project ocean"));
    let [pinned, dropped, put, theirs] =
        [(1, MIB), (2, 10), (3, 20), (4, 30)].map(|(seed, size)| Blob::random(seed, size));
    let blobs = [&pinned, &dropped, &put, &theirs];
    let daemon = site.serve("retention.grace = '0s'");
    daemon.bearing(&heat).minting().store(&[&pinned, &dropped, &theirs]);
    daemon.bearing(&heat).store(&[&put]);
    daemon.bearing(&ocean).minting().store(&[&theirs]);
    daemon.bearing(&heat).pin(&[&pinned, &dropped]);
    daemon.bearing(&heat).pin(&[&pinned]);
    let knowledge = |daemon: &Daemon| {
        let admin = daemon.bearing(&heat);
        let collection: GcReport = admin.post(routes::GC, json!({})).json();
        (collection, admin.status().accounts, blobs.map(|blob| admin.lookup(blob)))
    };
    let before = knowledge(&daemon);
    assert_eq!(before.0.trashed, Tally { blobs: 1, bytes: 10 });
    daemon.stop();

    let harms: [fn(&Path); 6] = [
        |index| garble(index, ".log"),
        |index| fs::remove_dir_all(index).unwrap(),
        |index| garble(index, ".sst"),
        |index| garble(index, ""),
        |index| garble(index, "CURRENT"),
        |index| fs::remove_file(index.join("CURRENT")).unwrap(),
    ];
    for (number, harm) in harms.into_iter().enumerate() {
        harm(&site.data.join("index"));
        let daemon = site.serve("");
        assert!(blobs.iter().all(|blob| daemon.serves(blob)), "harm {number}");
        assert_eq!(knowledge(&daemon), before, "harm {number}");
        eventually("every blob was counted", || daemon.bearing(&heat).status().stored.blobs == 4);
        daemon.stop();
        // Opening moves the log into a table.
        site.serve("").stop();
    }
    assert_eq!(site.count("quarantine"), 0);
}
