//! Invariant 5: pins, releases, collection, the trash and quotas.

use std::fs;

use crate::harness::*;

const NO_GRACE: &str = "retention.grace = '0s'";

/// With an admin of account `heat`.
fn serving_heat(settings: &str) -> (Site, Daemon, Caller) {
    let site = Site::new();
    let daemon = site.serve(settings);
    let heat = daemon.bearing(&site.token("heat --project heat --admin"));
    (site, daemon, heat)
}

fn trashed(report: &GcReport) -> Vec<Digest> {
    report.trashed_blobs.iter().map(|blob| blob.digest).collect()
}

#[test]
fn collection_takes_only_what_every_holder_has_given_up_and_only_when_confirmed() {
    let (site, daemon, heat) = serving_heat(NO_GRACE);
    let ocean = daemon.bearing(&site.token("ocean --project ocean"));
    let [pinned, dropped, shared, theirs, put, copied_in] =
        ["pinned", "dropped", "shared", "theirs", "put", "copied in"].map(Blob::of);
    heat.minting().store(&[&pinned, &dropped, &shared]);
    heat.store(&[&put]);
    ocean.minting().store(&[&theirs]);
    assert_eq!(ocean.minting().confirm(&[&shared]), []);
    fs::create_dir_all(site.stored(&copied_in).parent().unwrap()).unwrap();
    fs::write(site.stored(&copied_in), &copied_in.bytes).unwrap();
    assert_eq!(heat.collect_for_good().trashed.blobs, 0);

    assert_eq!(heat.pin(&[&pinned]).released, Tally { blobs: 2, bytes: 13 });
    assert_eq!(heat.release(&[&theirs]).not_claimed, [theirs.digest]);
    let ledger = site.ledger();
    let dry_run: GcReport = heat.post(routes::GC, json!({"empty_trash": true})).json();
    assert_eq!((dry_run.dry_run, trashed(&dry_run)), (true, vec![dropped.digest]));
    assert_eq!((site.count("blobs"), site.ledger()), (6, ledger));

    let report = heat.collect_for_good();
    assert_eq!(report, GcReport { dry_run: false, ..dry_run });
    assert_eq!((report.held.blobs, report.never_claimed.blobs, report.deleted.blobs), (4, 1, 1));
    assert!(!daemon.serves(&dropped));
    assert!([&pinned, &shared, &theirs, &put, &copied_in].iter().all(|blob| daemon.serves(blob)));

    assert_eq!(heat.release(&[&put, &pinned]).still_pinned, [pinned.digest]);
    assert_eq!(trashed(&heat.collect_for_good()), [put.digest]);
    assert!(daemon.serves(&pinned));
}

#[test]
fn a_pin_and_a_collection_between_a_mint_and_its_commit_spare_its_blobs() {
    let (_site, daemon, heat) = serving_heat("");
    let [committed, uploaded, already_there] = ["committed", "uploaded", "already there"].map(Blob::of);
    heat.store(&[&committed, &already_there]);
    heat.release(&[&already_there]);
    heat.minting().store(&[&uploaded]);
    assert_eq!(heat.minting().confirm(&[&already_there]), []);

    assert_eq!(heat.pin(&[&committed]).released.blobs, 0);
    assert_eq!(heat.collect_for_good().trashed.blobs, 0);
    assert!(daemon.serves(&uploaded) && daemon.serves(&already_there));
}

#[test]
fn a_read_a_confirmation_a_pin_or_an_upload_restores_from_the_trash() {
    let (site, daemon, heat) = serving_heat("");
    let wishes: [&dyn Fn(&Blob); 4] = [
        &|blob| assert!(daemon.serves(blob)),
        &|blob| assert_eq!(heat.confirm(&[blob]), []),
        &|blob| assert_eq!(heat.pin(&[blob]).missing, []),
        &|blob| assert_eq!(heat.put(blob).status, 200),
    ];
    for (seed, wish) in (0..).zip(wishes) {
        let blob = Blob::random(seed, 100);
        heat.store(&[&blob]);
        assert!(daemon.serves(&blob));
        heat.release(&[&blob]);
        heat.collect();
        assert_eq!((heat.lookup(&blob).state, site.stored(&blob).exists()), (BlobState::Trashed, false));
        wish(&blob);
        assert_eq!(heat.lookup(&blob).state, BlobState::Stored, "wish {seed}");
    }
}

#[test]
fn the_trash_is_deleted_only_after_its_time_and_only_by_a_collection() {
    let (site, blob) = (Site::new(), Blob::of("unwanted"));
    let token = site.token("root --admin");
    let daemon = site.serve("");
    let admin = daemon.bearing(&token);
    admin.store(&[&blob]);
    admin.release(&[&blob]);
    assert_eq!((admin.collect().trashed.blobs, admin.collect().deleted.blobs), (1, 0));
    drop(daemon);

    let daemon = site.serve("retention.trash = '0s'");
    let admin = daemon.bearing(&token);
    assert_eq!(admin.status().trash, Tally { blobs: 1, bytes: 8 });
    assert_eq!(admin.collect().deleted, Tally { blobs: 1, bytes: 8 });
    assert!(!daemon.serves(&blob) && admin.status().trash == Tally::default());
}

#[test]
fn a_pin_that_looks_like_a_mistake_needs_force_and_a_dry_run_changes_nothing() {
    let (site, _daemon, heat) = serving_heat(NO_GRACE);
    let (ours, elsewhere) = (Blob::of("ours"), Blob::of("something else"));
    heat.minting().store(&[&ours]);
    assert_eq!(heat.try_pin(&[], json!({})).refusal(), "409 unsafe");
    heat.try_pin(&[&ours], json!({})).json::<PinReport>();
    let ledger = site.ledger();
    assert_eq!(heat.try_pin(&[&elsewhere], json!({})).refusal(), "409 unsafe");
    let trial: PinReport = heat.try_pin(&[&elsewhere], json!({"force": true, "dry_run": true})).json();
    assert_eq!((trial.released.blobs, trial.missing, site.ledger()), (1, vec![elsewhere.digest], ledger));
    assert_eq!(heat.collect().trashed.blobs, 0);
}

#[test]
fn a_repositorys_pin_and_release_leave_what_others_hold_with_or_without_the_index() {
    let (site, daemon, ours) = serving_heat(NO_GRACE);
    let (theirs, nobody) = (ours.in_repository("theirs"), ours.in_repository("unknown"));
    let [kept, dropped, shared, pinned, stray] =
        ["kept", "dropped", "shared", "pinned", "stray"].map(Blob::of);
    ours.minting().store(&[&kept, &dropped, &shared]);
    theirs.minting().store(&[&pinned]);
    theirs.try_pin(&[&pinned], json!({})).json::<PinReport>();
    theirs.minting().store(&[&shared]);
    nobody.minting().store(&[&stray]);

    let report: PinReport = ours.try_pin(&[&kept], json!({})).json();
    assert_eq!(
        (report.released, report.of_unknown_origin),
        (Tally { blobs: 1, bytes: 7 }, Tally { blobs: 1, bytes: 5 })
    );
    let foreign = ForeignClaim { digest: shared.digest, repository: "theirs".parse().unwrap() };
    assert_eq!(ours.release(&[&shared]).still_claimed, [foreign]);
    let accounts = ours.status().accounts;
    let usage = accounts[0].repositories.iter().map(|held| (held.repository.as_str(), held.usage.blobs));
    assert_eq!(Vec::from_iter(usage), [("ours", 1), ("theirs", 2), ("unknown", 1)]);
    daemon.stop();

    fs::remove_dir_all(site.data.join("index")).unwrap();
    let daemon = site.serve(NO_GRACE);
    let admin = daemon.bearing(&site.token("root --project heat --admin"));
    assert_eq!(
        (admin.status().accounts, trashed(&admin.collect_for_good())),
        (accounts, vec![dropped.digest])
    );
    assert_eq!(admin.post(routes::RETIRE, json!({"repository": "thiers"})).refusal(), "400 bad_request");
    assert_eq!((admin.retire("theirs").released.blobs, admin.retire("unknown").released.blobs), (2, 1));
    assert_eq!(
        (admin.collect_for_good().trashed.blobs, admin.status().accounts[0].repositories.len()),
        (3, 1)
    );
    assert!(daemon.serves(&kept));
}

#[test]
fn a_pin_that_names_no_repository_only_adds() {
    let (site, daemon, heat) = serving_heat(NO_GRACE);
    let nobody = heat.in_repository("unknown");
    let [first, second, minted] = ["first", "second", "minted"].map(Blob::of);
    nobody.minting().store(&[&minted]);
    heat.store(&[&first, &second]);
    for blob in [&first, &second] {
        assert_eq!(nobody.try_pin(&[blob], json!({})).json::<PinReport>().released.blobs, 0);
        heat.release(&[blob]);
    }
    assert_eq!(nobody.pin(&[]).released.blobs, 0);
    daemon.stop();

    fs::remove_dir_all(site.data.join("index")).unwrap();
    let daemon = site.serve("");
    let admin = daemon.bearing(&site.token("root --project heat --admin"));
    assert_eq!(admin.collect_for_good().held.blobs, 3);
    // The mint is now within the grace period.
    assert_eq!(admin.retire("unknown").released.blobs, 2);
    assert!(admin.collect_for_good().trashed.blobs == 2 && daemon.serves(&minted));
}

#[test]
fn one_repositorys_pin_does_not_make_up_for_the_loss_of_anothers() {
    let (site, daemon, ours) = serving_heat(NO_GRACE);
    let blob = Blob::of("theirs");
    ours.in_repository("theirs").minting().store(&[&blob]);
    ours.in_repository("theirs").pin(&[&blob]);
    daemon.stop();
    for lost in ["index", "pins/heat/theirs"] {
        fs::remove_dir_all(site.data.join(lost)).unwrap();
    }
    let daemon = site.serve(NO_GRACE);
    let admin = daemon.bearing(&site.token("root --project heat --admin"));
    admin.pin(&[&Blob::of("ours")]);
    let collection = admin.post(routes::GC, json!({"confirm": true}));
    assert!(collection.refusal() == "409 unsafe" && collection.text().contains("repository `theirs`"));
    admin.in_repository("theirs").pin(&[&blob]);
    assert_eq!(admin.collect().held.blobs, 1);
}

#[test]
fn a_quota_binds_one_account_and_never_what_it_already_holds() {
    let (site, daemon, heat) = serving_heat("project.heat.quota = 1000");
    let ocean = daemon.bearing(&site.token("ocean --project ocean"));
    let [first, second, large] = [(1, 600), (2, 600), (3, MIB)].map(|(seed, size)| Blob::random(seed, size));
    heat.store(&[&first]);
    for blob in [&second, &large] {
        assert_eq!(heat.put(blob).refusal(), "507 quota_exceeded");
        assert!(!daemon.serves(blob));
    }
    assert!(heat.put(&second).text().contains("account `heat` uses 600 B of its quota of 1000 B"));
    ocean.store(&[&second]);
    assert_eq!(heat.ask(routes::CONFIRM, &[&second]).refusal(), "507 quota_exceeded");
    assert_eq!((heat.put(&first).status, heat.confirm(&[&first])), (200, vec![]));
    heat.release(&[&first]);
    assert_eq!(heat.confirm(&[&second]), []);
}

#[test]
fn damage_to_the_ledger_or_a_pin_stops_collection_and_nothing_else() {
    let harms: [fn(&Site); 3] = [
        |site| rot(&site.data.join("claims.jsonl"), |bytes| bytes[150] ^= 1),
        |site| rot(&files_in(&site.data.join("pins"))[0], |bytes| bytes[0] ^= 1),
        |site| {
            fs::write(site.data.join("claims.jsonl"), site.ledger().split_inclusive('\n').next().unwrap())
                .unwrap()
        },
    ];
    for (harm, lose_index) in harms.into_iter().flat_map(|harm| [(harm, true), (harm, false)]) {
        let (site, blob) = (Site::new(), Blob::of("wanted"));
        let token = site.token("root --admin");
        let daemon = site.serve(NO_GRACE);
        daemon.bearing(&token).minting().store(&[&blob]);
        daemon.bearing(&token).pin(&[&blob]);
        daemon.bearing(&token).status();
        daemon.stop();
        harm(&site);
        if lose_index {
            fs::remove_dir_all(site.data.join("index")).unwrap();
        }

        let daemon = site.serve(NO_GRACE);
        let admin = daemon.bearing(&token);
        // An index that outlived the damage still knows what is held, and a scrub reports the damage.
        admin.scrub();
        assert_ne!(admin.status().warnings, [""; 0]);
        let collection = admin.post(routes::GC, json!({"confirm": true, "empty_trash": true}));
        assert!(collection.status == 409 || !lose_index, "{}", collection.text());
        admin.store(&[&Blob::of("new")]);
        assert!(daemon.serves(&blob));
    }
}
