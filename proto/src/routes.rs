//! The daemon's paths. They keep their meaning in later releases, and so do fields and error codes.

use crate::Digest;

/// `GET`, `HEAD` or `PUT` one blob. Its `ETag` is its sha256 in quotes, and a request for several ranges gets all of
/// it. Damage at the start of what was asked for is a 404. Further on, it cuts the answer short before the first
/// wrong byte.
pub fn blob(digest: &Digest) -> String {
    format!("/{digest}")
}

/// `GET`: [`Info`](crate::Info). Open to anyone, even where reads are private.
pub const INFO: &str = "/v1/info";
/// `GET`: [`Whoami`](crate::Whoami). Succeeds only if the credential may write now. Stores nothing.
pub const WHOAMI: &str = "/v1/whoami";
/// `POST` a [`DigestList`](crate::DigestList): [`Missing`](crate::Missing). A read, which never claims.
/// Like a `HEAD`, it is answered from the index.
pub const MISSING: &str = "/v1/missing";
/// `POST` a [`DigestList`](crate::DigestList): [`Missing`](crate::Missing). A write: it checks the files
/// themselves, and durably claims those that are there.
pub const CONFIRM: &str = "/v1/confirm";
/// `POST` a [`FetchRequest`](crate::FetchRequest): [frames](crate::frames), in the order asked for. A read.
pub const FETCH: &str = "/v1/fetch";
/// `POST` [frames](crate::frames): [`UploadReport`](crate::UploadReport). A write. After an error, [`CONFIRM`]
/// tells which blobs were stored. If joining a large blob takes over 5 s, the answer is a 200 at once, with blanks
/// until the JSON is ready, and is cut short on a fault.
pub const UPLOAD: &str = "/v1/upload";
/// `POST` a [`DigestList`](crate::DigestList), as a writer: its own [`Unfinished`](crate::Unfinished) uploads.
pub const UNFINISHED: &str = "/v1/unfinished";
/// `GET`, with any valid credential: a [`BlobPage`](crate::BlobPage). See [`blobs_after`].
pub const BLOBS: &str = "/v1/blobs";

/// `POST` a [`PinRequest`](crate::PinRequest): [`PinReport`](crate::PinReport). A write.
pub const PIN: &str = "/v1/pin";
/// `POST` a [`DigestList`](crate::DigestList): [`ReleaseReport`](crate::ReleaseReport). A write.
pub const RELEASE: &str = "/v1/release";
/// `POST` a [`RetireRequest`](crate::RetireRequest): [`PinReport`](crate::PinReport). A write.
pub const RETIRE: &str = "/v1/retire";
/// `POST` a [`GcRequest`](crate::GcRequest), as an admin: [`GcReport`](crate::GcReport).
pub const GC: &str = "/v1/gc";
/// As an admin, `POST` starts a pass unless one is running, and `GET` follows it. Both answer at once with
/// a [`ScrubStatus`](crate::ScrubStatus); the pass is over when `running` is null.
pub const SCRUB: &str = "/v1/scrub";
/// `GET`, with any valid credential: [`Status`](crate::Status).
pub const STATUS: &str = "/v1/status";
/// `POST` a [`DigestList`](crate::DigestList), with any valid credential: [`Lookup`](crate::Lookup).
/// It looks at the files themselves, and changes nothing.
pub const LOOKUP: &str = "/v1/lookup";

pub const HEALTH: &str = "/healthz";
pub const METRICS: &str = "/metrics";
pub const STATUS_PAGE: &str = "/";

/// The page of the listing that follows `after`.
pub fn blobs_after(after: Option<&Digest>) -> String {
    after.map_or_else(|| BLOBS.to_owned(), |digest| format!("{BLOBS}?after={digest}"))
}
