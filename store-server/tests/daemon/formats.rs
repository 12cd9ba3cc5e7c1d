//! Data directories that came from elsewhere: the first release, a backup, a directory store.

use std::{fs, path::Path, process::Command};

use basemint_needs::needs;

use crate::harness::*;

/// It opens the fixture, and nothing else.
const FIXTURE_TOKEN: &str = "bmt_heat-ci_3ba9a4afc60d1e7f4390124c7d1397fb5d41e1519b92935958360ac664ca5063";

#[test]
fn a_directory_of_the_first_release_opens_whole_with_or_without_its_index() {
    for keep_index in [true, false] {
        let site = Site::new();
        let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
        succeed(Command::new("cp").arg("-r").arg(fixture).arg(&site.data));
        if !keep_index {
            fs::remove_dir_all(site.data.join("index")).unwrap();
        }
        let [pinned, shared, put, empty, released, trashed, deleted] =
            ["pinned\n", "shared\n", "put\n", "", "released\n", "trashed\n", "deleted\n"].map(Blob::of);
        let daemon = site.serve("");
        let admin = daemon.bearing(FIXTURE_TOKEN);

        let holders = |blob| {
            let BlobRecord { state, pinned_by, claimed_by, .. } = admin.lookup(blob);
            format!("{state:?} {} {}", json!(pinned_by), json!(claimed_by))
        };
        // The pin was for the whole account, so the mints that it gave up stand, unless they were collected.
        assert_eq!(
            [&pinned, &shared, &put, &released, &trashed, &deleted].map(holders),
            [
                r#"Stored ["heat"] ["heat"]"#,
                r#"Stored [] ["heat","ocean"]"#,
                r#"Stored [] ["heat"]"#,
                "Stored [] []",
                "Trashed [] []",
                "Missing [] []"
            ]
        );
        assert_eq!(admin.lookup(&pinned).claims[0].commit.as_deref(), Some("4b825dc"));
        let status = admin.status();
        assert_eq!((status.warnings, status.scrub.last.unwrap().checked.blobs), (vec![], 5));
        assert!([&pinned, &shared, &put, &empty, &released, &trashed].iter().all(|blob| daemon.serves(blob)));
        admin.store(&[&Blob::of("new")]);
        let collection = admin.collect();
        assert_eq!((collection.held.blobs, collection.trashed.blobs), (5, 2));
    }
}

#[test]
fn a_mint_that_a_pin_of_the_first_release_gave_up_is_not_collected() {
    let (site, lost) = (Site::new(), Blob::of("trashed\n"));
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    succeed(Command::new("cp").arg("-r").arg(fixture).arg(&site.data));
    // As it stood between that pin and the collection that followed.
    let ledger = site.ledger();
    let until_the_pin = ledger.split_inclusive('\n').take(11);
    fs::write(site.data.join("claims.jsonl"), String::from_iter(until_the_pin)).unwrap();
    let daemon = site.serve("retention.grace = '0s'");
    assert!(daemon.serves(&lost));

    let admin = daemon.bearing(FIXTURE_TOKEN);
    admin.pin(&[&Blob::of("pinned\n")]);
    assert_eq!(admin.collect_for_good().trashed.blobs, 0);
    admin.release(&[&lost]);
    assert!(admin.collect_for_good().trashed.blobs == 1 && !daemon.serves(&lost));
}

/// Runs the shell block that follows `heading` in the operator's page.
fn follow_the_manual(heading: &str, data: &Path, backup: &Path) {
    let page = include_str!("../../../docs/daemon/operations.md");
    let block = page.split_once(heading).unwrap().1.split("```").nth(1).unwrap();
    succeed(
        Command::new("sh")
            .args(["-ec", block.strip_prefix("sh").unwrap()])
            .env("DATA", data)
            .env("BACKUP", backup),
    );
}

#[needs("rsync")]
#[test]
fn the_restore_drill() {
    let (old, new) = (Site::new(), Site::new());
    let [first, second, put, too_late] = ["first", "second", "put", "too late"].map(Blob::of);
    let (token, leaked, backup) = (old.token("root --admin"), old.token("leaked"), old.file("backup"));
    let daemon = old.serve("retention.grace = '0s'");
    let admin = daemon.bearing(&token);
    admin.minting().store(&[&first]);
    admin.pin(&[&first]);
    follow_the_manual("## Back up", &old.data, &backup);
    admin.minting().store(&[&second]);
    admin.store(&[&put]);
    admin.pin(&[&first, &second]);
    succeed(&mut old.command("token revoke leaked"));
    follow_the_manual("## Back up", &old.data, &backup);
    let accounts = admin.status().accounts;
    admin.store(&[&too_late]);
    drop(daemon);
    fs::remove_dir_all(&old.data).unwrap();

    follow_the_manual("## Restore", &new.data, &backup);
    let daemon = new.serve("");
    let admin = daemon.bearing(&token);
    let pass = admin.scrub();
    assert_eq!((pass.checked.blobs, pass.damaged, pass.absent, pass.failure), (3, 0, 0, None));
    assert_eq!((admin.status().accounts, admin.collect().trashed.blobs), (accounts, 0));
    assert!([&first, &second, &put].iter().all(|blob| daemon.serves(blob)));
    assert_eq!(admin.confirm(&[&too_late]), [too_late.digest]);
    assert_eq!(daemon.bearing(&leaked).get(routes::WHOAMI).status, 401);
}

#[test]
fn a_directory_store_becomes_a_data_directory_and_is_listed_in_pages() {
    let site = Site::new();
    let mut blobs: Vec<_> =
        (0..MAX_DIGESTS_PER_REQUEST as u64 + 5).map(|seed| Blob::random(seed, 8)).collect();
    blobs.sort_by_key(|blob| blob.digest);
    for blob in &blobs {
        fs::create_dir_all(site.stored(blob).parent().unwrap()).unwrap();
        fs::write(site.stored(blob), &blob.bytes).unwrap();
    }
    let daemon = site.serve("");
    let admin = daemon.bearing(&site.token("root --admin"));
    assert!(daemon.serves(blobs.last().unwrap()));
    let first: BlobPage = admin.get(routes::BLOBS).json();
    let second: BlobPage = admin.get(&routes::blobs_after(first.next.as_ref())).json();
    assert_eq!((second.blobs.len(), second.next), (5, None));
    assert!(
        first
            .blobs
            .iter()
            .chain(&second.blobs)
            .map(|blob| blob.digest)
            .eq(blobs.iter().map(|blob| blob.digest))
    );
    assert_eq!(admin.collect_for_good().never_claimed.blobs, blobs.len() as u64);
}

#[test]
fn a_torn_last_line_of_the_ledger_is_dropped() {
    let (site, blob) = (Site::new(), Blob::of("claimed"));
    let token = site.token("root --admin");
    site.serve("").bearing(&token).store(&[&blob]);
    let whole = site.ledger();
    fs::write(site.data.join("claims.jsonl"), format!("{whole}{}", &whole[..50])).unwrap();
    let daemon = site.serve("");
    assert_eq!((site.ledger(), daemon.bearing(&token).collect().held.blobs), (whole, 1));
}
