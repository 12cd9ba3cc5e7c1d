//! What the readers refuse, so that a damaged or hostile file fails quickly.

pub const MIB: u64 = 1 << 20;

/// Levels of nested lists, objects or groups.
pub const NESTING: usize = 128;

/// Size of a document that is parsed whole.
pub const DOCUMENT_BYTES: u64 = 128 * MIB;

/// Findings that one file's report keeps. The rest are counted.
pub const FINDINGS: usize = 200;

/// The most array values that a file of this size may declare. Sparse formats can declare any number.
pub fn declared_values(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(4096).max(1 << 30)
}
