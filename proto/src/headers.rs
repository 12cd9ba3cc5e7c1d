//! Optional request headers, which say what a write is for.

/// The [`AccountName`](crate::AccountName) that the client expects. Another than the credential's is a 403,
/// except for an admin, who then acts for it.
pub const ACCOUNT: &str = "basemint-project";
/// The [`RepositoryId`](crate::RepositoryId) that a mint, a put or a release is for. Absent means `unknown`.
pub const REPOSITORY: &str = "basemint-repository";
/// A [`Verb`](crate::Verb). Absent means `put`.
pub const VERB: &str = "basemint-verb";
/// The commit being worked on, for the audit log.
pub const COMMIT: &str = "basemint-commit";
/// The CI run's id or address, for the audit log.
pub const RUN: &str = "basemint-run";

/// Whether `value` may be sent as [`COMMIT`] or [`RUN`]: 1 to 256 printable ASCII characters.
pub fn is_valid_label(value: &str) -> bool {
    (1..=256).contains(&value.len()) && value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}
