//! The routes that carry frames.

use basemint_blobs::wire::pack;
use basemint_proto::frames::{Coding, Frame, Piece, Window};

use crate::harness::*;

fn rejections(report: UploadReport) -> Vec<Rejection> {
    report.rejected.iter().map(|rejected| rejected.reason).collect()
}

fn offsets(writer: &Caller, blob: &Blob) -> Vec<u64> {
    let Unfinished { uploads } = writer.ask(routes::UNFINISHED, &[blob]).json();
    uploads.iter().map(|received| received.offset).collect()
}

fn joined(frames: &[(Frame, Vec<u8>)]) -> Vec<u8> {
    frames.iter().map(|(_, bytes)| &bytes[..]).collect::<Vec<_>>().concat()
}

#[test]
fn a_batch_shares_its_syncs_claims_each_blob_and_goes_on_past_a_wrong_one() {
    let (site, daemon, writer) = serving("");
    let mut blobs: Vec<_> = (0..200).map(|seed| Blob::random(seed, 10 * seed as usize)).collect();
    blobs.push(Blob::random(1, 3 * MIB));
    let wrong = Blob { bytes: "sent".into(), ..Blob::of("promised") };
    let sent = [&wrong, &blobs[1]].into_iter().chain(&blobs).flat_map(Blob::pieces);
    let report: UploadReport = writer.minting().upload(sent).json();

    assert_eq!(report.rejected, [Rejected { digest: wrong.digest, reason: Rejection::Mismatch }]);
    assert!(blobs.iter().all(|blob| report.stored.contains(&blob.digest) && daemon.serves(blob)));
    assert_eq!(
        (site.count("blobs"), site.count("staging"), site.ledger().matches("\"mint\"").count()),
        (201, 0, 201)
    );
    assert!(daemon.metric("ledger_syncs_total") <= 3.0);
}

#[test]
fn an_upload_resumes_for_its_own_writer_and_is_nothing_to_others_until_it_is_whole() {
    let ((site, daemon, writer), blob) = (serving(""), Blob::random(1, 1000));
    let other = daemon.bearing(&site.token("other"));
    assert_eq!(writer.upload([blob.piece(0..400)]).json::<UploadReport>(), UploadReport::default());
    assert_eq!((offsets(&writer, &blob), offsets(&other, &blob)), (vec![400], vec![]));
    assert_eq!(
        (writer.confirm(&[&blob]), &*site.ledger(), daemon.serves(&blob)),
        (vec![blob.digest], "", false)
    );

    assert_eq!(rejections(other.upload([blob.piece(400..1000)]).json()), [Rejection::Gap]);
    assert_eq!(rejections(writer.upload([blob.piece(401..1000)]).json()), [Rejection::Gap]);
    let report: UploadReport =
        writer.upload([0..100, 300..700, 700..1000].map(|range| blob.piece(range))).json();
    assert_eq!(
        (report.stored, offsets(&writer, &blob), site.count("staging")),
        (vec![blob.digest], vec![], 0)
    );
    assert!(daemon.serves(&blob));
}

#[test]
fn abandoned_uploads_expire_and_only_so_many_are_kept() {
    let first_halves = |count| (0..count).map(|seed| Blob::random(seed, 10).piece(0..5));
    let (site, daemon, writer) = serving("");
    let (other, theirs) = (daemon.bearing(&site.token("other")), Blob::random(0, 10));
    other.upload(first_halves(1)).json::<UploadReport>();
    writer.upload(first_halves(600)).json::<UploadReport>();
    let blobs = Vec::from_iter((0..600).map(|seed| Blob::random(seed, 10)));
    let Unfinished { uploads } = writer.ask(routes::UNFINISHED, &Vec::from_iter(&blobs)).json();
    assert_eq!(
        (uploads.len(), offsets(&writer, &blobs[87]), offsets(&writer, &blobs[88])),
        (512, vec![], vec![5])
    );
    assert_eq!(other.upload([theirs.piece(5..10)]).json::<UploadReport>().stored, [theirs.digest]);
    assert!(daemon.serves(&theirs));

    let (site, _daemon, writer) = serving("limits.upload_expiry = '1s'");
    writer.upload(first_halves(1)).json::<UploadReport>();
    eventually("the upload expired", || site.count("staging") == 0);
}

#[test]
fn deltas_go_both_ways_and_a_base_that_does_not_fit_is_reported() {
    let ((_site, daemon, writer), old) = (serving(""), Blob::random(1, 200 * KIB));
    let new = Blob::of([b"new", &old.bytes[..]].concat());
    let (raw, bytes) = new.pieces().remove(0);
    let window = Window::facing(&raw, old.digest, old.bytes.len() as u64).unwrap();
    let (delta, payload) = pack(raw, bytes.into(), Some((window, &old.bytes)));
    let send =
        |window| writer.upload([(Piece { coding: Coding::Delta(window), ..delta }, payload.to_vec())]).json();

    assert_eq!(rejections(send(window)), [Rejection::NoBase]);
    writer.store(&[&old]);
    assert_eq!(rejections(send(Window { offset: 1, ..window })), [Rejection::NoBase]);
    assert_eq!(send(window).stored, [new.digest]);
    for (base, most) in [(old.digest, 200), (Digest::of(b"absent"), u32::MAX)] {
        let frames = daemon.fetch(json!({"blobs": [{"digest": new.digest, "base": base}]}), &old.bytes);
        assert!(
            joined(&frames) == new.bytes
                && matches!(frames[0].0, Frame::Piece(piece) if piece.payload < most)
        );
    }
}

#[test]
fn a_fetch_keeps_its_order_resumes_and_tells_absence_from_a_fault() {
    let (site, daemon, writer) = serving("");
    let [text, empty, absent, unreadable] = [&"text ".repeat(1000), "", "absent", "unreadable"].map(Blob::of);
    writer.store(&[&text, &empty, &unreadable]);
    std::fs::remove_file(site.stored(&unreadable)).unwrap();
    std::os::unix::fs::symlink(site.stored(&unreadable), site.stored(&unreadable)).unwrap();
    let wanted = [(&absent, 0), (&text, 4990), (&unreadable, 0), (&empty, 7)];
    let wanted = wanted.map(|(blob, offset)| json!({"digest": blob.digest, "offset": offset}));
    let piece = |(piece, bytes)| (Frame::Piece(piece), bytes);
    assert_eq!(
        daemon.fetch(json!({"blobs": wanted}), b""),
        [
            (Frame::Absent(absent.digest), vec![]),
            piece(text.piece(4990..5000)),
            (Frame::Failed(unreadable.digest), vec![]),
            piece(empty.piece(0..0))
        ]
    );
    for (compress, coding) in [(false, Coding::Raw), (true, Coding::Zstd)] {
        let frames = daemon.fetch(json!({"blobs": [{"digest": text.digest}], "compress": compress}), b"");
        assert!(
            joined(&frames) == text.bytes
                && matches!(frames[0].0, Frame::Piece(piece) if piece.coding == coding)
        );
    }
}

#[test]
fn a_fetch_stops_before_damage_and_goes_on_with_the_next_blob() {
    let ((site, daemon, writer), large, small) = (serving(""), Blob::random(1, 3 * MIB), Blob::of("small"));
    writer.store(&[&large, &small]);
    rot(&site.stored(&large), |bytes| bytes[2 * MIB] ^= 1);
    let frames = daemon.fetch(json!({"blobs": [{"digest": large.digest}, {"digest": small.digest}]}), b"");
    assert!(joined(&frames) == [&large.bytes[..2 * MIB], &small.bytes].concat());
    assert_eq!(frames[2].0, Frame::Absent(large.digest));
}

#[test]
fn malformed_or_excessive_batches_are_refused_and_store_nothing() {
    let (site, daemon, writer) = serving("limits.max_blob_size = '2 MiB'\nproject.default.quota = '1 MiB'");
    let (blob, whole) = (Blob::of("baseline"), upload_body(Blob::of("baseline").pieces()));
    let (zeros, payload) =
        pack(Piece::raw(blob.digest, MIB as u64, 0, MIB as u32), vec![0; MIB].into(), None);
    let start_of = |size: usize| upload_body([(Piece::raw(blob.digest, size as u64, 0, 1), vec![0])]);
    for (kind, body, refusal) in [
        ("empty", vec![], "400 bad_request"),
        ("JSON", br#"{"digests":[]}"#.into(), "400 bad_request"),
        ("cut in a payload", whole[..whole.len() - 4].into(), "400 bad_request"),
        ("no last frame", whole[..whole.len() - 2].into(), "400 bad_request"),
        ("an answer's frame", Frame::Absent(blob.digest).encode(), "400 bad_request"),
        ("a bomb", upload_body([(Piece { length: 1000, ..zeros }, payload.into())]), "400 bad_request"),
        ("too large", start_of(3 * MIB), "413 too_large"),
        ("over the quota", start_of(2 * MIB), "507 quota_exceeded"),
    ] {
        assert_eq!(writer.call("POST", routes::UPLOAD, &body).refusal(), refusal, "{kind}");
    }
    let gaps = (0..=MAX_DIGESTS_PER_REQUEST as u64).map(|seed| Blob::random(seed, 8).piece(1..2));
    assert_eq!(writer.upload(gaps).refusal(), "413 too_large");
    let wanted = vec![json!({"digest": blob.digest}); MAX_DIGESTS_PER_REQUEST + 1];
    assert_eq!(daemon.post(routes::FETCH, json!({"blobs": wanted})).refusal(), "413 too_large");
    assert_eq!((site.count("blobs"), site.count("staging"), &*site.ledger()), (0, 0, ""));
}

#[test]
fn a_hot_blob_is_served_from_memory_for_a_moment_and_never_after_its_collection() {
    let ((site, daemon, admin), collected, deleted) =
        (serving(""), Blob::of("collected"), Blob::of("deleted"));
    admin.store(&[&collected, &deleted]);
    admin.release(&[&collected]);
    assert!((0..5).all(|_| daemon.serves(&collected) && daemon.serves(&deleted)));
    std::fs::remove_file(site.stored(&deleted)).unwrap();
    admin.collect_for_good();
    assert!(!daemon.serves(&collected));
    eventually("readers noticed the loss", || !daemon.serves(&deleted));
}
