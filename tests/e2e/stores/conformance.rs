//! One contract, for every kind of store.

use basemint::store::{Attribution, Choice, Credential, Location, NamedBy, Remote};
use basemint_blobs::{Source, StoreError, Stored};
use basemint_proto::{BlobInfo, Digest};
use futures_util::TryStreamExt;

use crate::support::{Bucket, Daemon, S3, StaticHost, World, python};

/// Replaces a blob's bytes behind the store's back. It also keeps the store's servers running.
type Overwrite = Box<dyn Fn(Digest, &[u8])>;

struct Subject {
    remote: Remote,
    overwrite: Overwrite,
    writable: bool,
}

fn open(address: &str, token: &str, endpoint: &str) -> Remote {
    let choice = Choice {
        location: Location::parse(address, "/".as_ref()).unwrap(),
        named_by: NamedBy::User,
        allow_http: false,
        attribution: Attribution::default(),
        settings: Default::default(),
    };
    let variables = [
        ("AWS_ENDPOINT_URL", endpoint),
        ("AWS_ACCESS_KEY_ID", Bucket::KEY_ID),
        ("AWS_SECRET_ACCESS_KEY", Bucket::SECRET),
    ];
    let variable =
        |name: &str| variables.iter().find(|known| known.0 == name).map(|known| known.1.to_owned());
    Remote::open_with(&choice, &variable, |_| Ok(Credential::Token(token.to_owned()))).unwrap()
}

fn replace_file(world: &World, path: &str, bytes: &[u8]) {
    let _ = std::fs::remove_file(world.beside(path));
    world.write(&world.beside(path), bytes);
}

fn in_folder(world: World, folder: &'static str, servers: impl std::any::Any) -> Overwrite {
    Box::new(move |digest, bytes| {
        let _running = &servers;
        replace_file(&world, &format!("{folder}/{}", digest.relative_path().display()), bytes);
    })
}

fn directory() -> Subject {
    let world = World::empty();
    Subject {
        remote: open(&world.beside("store"), "", ""),
        overwrite: in_folder(world, "store", ()),
        writable: true,
    }
}

fn daemon() -> Subject {
    let world = World::empty();
    let daemon = Daemon::start(&world);
    let remote = open(&daemon.url, &daemon.token, "");
    Subject { remote, overwrite: in_folder(world, "daemon/blobs", daemon), writable: true }
}

fn static_host() -> Subject {
    let world = World::empty();
    let host = StaticHost::start(&world, &python(), &world.beside("site"));
    let remote = open(&format!("{}/blobs/", host.url), "unused", "");
    let overwrite = move |digest, bytes: &[u8]| {
        let _running = &host;
        replace_file(&world, &format!("site/blobs/{digest}"), bytes);
    };
    Subject { remote, overwrite: Box::new(overwrite), writable: false }
}

fn bucket(server: S3) -> Subject {
    let bucket = server.bucket(&World::empty());
    let remote = open(&bucket.address(), "", &bucket.url);
    Subject {
        remote,
        overwrite: Box::new(move |digest, bytes| bucket.overwrite(digest, bytes)),
        writable: true,
    }
}

fn daemon_on_a_bucket(server: S3) -> Subject {
    let world = World::empty();
    let bucket = server.bucket(&world);
    let daemon = bucket.daemon("daemon", "");
    let remote = open(&daemon.url, &daemon.new_token("runner"), "");
    let in_cache = in_folder(world, "daemon/blobs", daemon);
    let overwrite = move |digest, bytes: &[u8]| {
        bucket.overwrite(digest, bytes);
        in_cache(digest, bytes);
    };
    Subject { remote, overwrite: Box::new(overwrite), writable: true }
}

fn minio() -> Subject {
    bucket(S3::Minio)
}

fn seaweedfs() -> Subject {
    bucket(S3::SeaweedFs)
}

fn daemon_on_minio() -> Subject {
    daemon_on_a_bucket(S3::Minio)
}

fn daemon_on_seaweedfs() -> Subject {
    daemon_on_a_bucket(S3::SeaweedFs)
}

impl Subject {
    fn put(&self, digest: Digest, bytes: &[u8]) -> Result<Stored, StoreError> {
        let source = Source::Memory(bytes.to_vec().into());
        self.remote.call(async || self.remote.store.put(&digest, bytes.len() as u64, &source).await)
    }

    fn get(&self, digest: Digest) -> Result<Vec<u8>, StoreError> {
        let chunks: Vec<_> =
            self.remote.call(async || self.remote.store.get(&digest).await?.bytes.try_collect().await)?;
        Ok(chunks.concat())
    }

    fn confirm(&self, digests: &[Digest]) -> Result<Vec<Digest>, StoreError> {
        self.remote.call(async || self.remote.store.confirm(digests).await)
    }

    fn overwrite(&self, digest: Digest, bytes: &[u8]) {
        (self.overwrite)(digest, bytes);
    }

    fn seed(&self, bytes: &[u8]) -> Digest {
        let digest = Digest::of(bytes);
        if self.writable {
            assert_eq!(self.put(digest, bytes).unwrap(), Stored::New)
        } else {
            self.overwrite(digest, bytes)
        }
        digest
    }
}

fn gives_back_the_exact_bytes(store: &Subject) {
    for size in [0, 1, 65_536, 9_000_001_u32] {
        let bytes = Vec::from_iter((0..size).map(|at| (at % 251) as u8));
        assert!(store.get(store.seed(&bytes)).unwrap() == bytes, "{size}");
    }
}

fn says_what_is_absent_in_the_order_asked(store: &Subject) {
    let (held, one, two) = (store.seed(b"held"), Digest::of(b"one"), Digest::of(b"two"));
    assert!(matches!(store.get(one), Err(StoreError::Absent(digest)) if digest == one));
    assert_eq!(store.remote.missing(&[two, held, one]).unwrap(), [two, one]);
    assert_eq!(store.remote.missing(&[]).unwrap(), []);
}

fn never_gives_wrong_bytes(store: &Subject) {
    let digest = store.seed(b"right");
    store.overwrite(digest, b"wrong");
    assert!(matches!(store.get(digest), Err(StoreError::Damaged(_) | StoreError::Absent(_))));
}

fn stores_the_same_bytes_once_or_is_read_only(store: &Subject) {
    let digest = store.seed(b"twice");
    if !store.writable {
        assert!(matches!(store.put(digest, b"twice"), Err(StoreError::ReadOnly(_))));
        assert!(matches!(store.confirm(&[digest]), Err(StoreError::ReadOnly(_))));
        assert!(matches!(store.remote.list(), Err(StoreError::Unsupported(_))));
        assert!(store.remote.preflight().is_err());
        return;
    }
    assert_eq!(store.put(digest, b"twice").unwrap(), Stored::AlreadyThere);
    store.remote.preflight().unwrap();
    assert_eq!(store.remote.list().unwrap(), [BlobInfo { digest, size: 5 }]);
}

fn a_mismatched_upload_leaves_nothing(store: &Subject) {
    let digests = [Digest::of(b"promised"), Digest::of(b"sent")];
    assert!(matches!(store.put(digests[0], b"sent"), Err(StoreError::Mismatch(_))));
    assert_eq!(store.remote.missing(&digests).unwrap(), digests);
}

fn a_writer_sees_damage_as_missing_and_repairs_it(store: &Subject) {
    let (sound, damaged) = (store.seed(b"sound"), store.seed(b"right"));
    store.overwrite(damaged, b"cut");
    assert_eq!(store.confirm(&[sound, damaged]).unwrap(), [damaged]);
    assert_eq!(store.put(damaged, b"right").unwrap(), Stored::New);
    assert_eq!(store.get(damaged).unwrap(), b"right");
}

macro_rules! conformance {
    ($(#[$needs:meta])? $store:ident: $($check:ident),*) => {
        mod $store {
            conformance!(@ [$(#[$needs])?] $store: gives_back_the_exact_bytes, says_what_is_absent_in_the_order_asked,
                never_gives_wrong_bytes, stores_the_same_bytes_once_or_is_read_only $(, $check)*);
        }
    };
    ($(#[$needs:meta])? writable $store:ident) => {
        conformance!($(#[$needs])? $store: a_mismatched_upload_leaves_nothing, a_writer_sees_damage_as_missing_and_repairs_it);
    };
    (@ $needs:tt $store:ident: $($check:ident),*) => {$(conformance!(@@ $needs $store $check);)*};
    (@@ [$($needs:tt)*] $store:ident $check:ident) => {
        $($needs)*
        #[test]
        fn $check() {
            super::$check(&super::$store());
        }
    };
}

conformance!(writable directory);
conformance!(writable daemon);
conformance!(#[basemint_needs::needs("minio")] writable minio);
conformance!(#[basemint_needs::needs("seaweedfs")] writable seaweedfs);
conformance!(#[basemint_needs::needs("minio")] writable daemon_on_minio);
conformance!(#[basemint_needs::needs("seaweedfs")] writable daemon_on_seaweedfs);
conformance!(#[basemint_needs::needs("python")] static_host:);
