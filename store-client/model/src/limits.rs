//! What the readers refuse, so that a damaged or hostile file fails quickly.

pub const MIB: u64 = 1 << 20;

/// Levels of nested lists, objects or groups.
pub const NESTING: usize = 128;

/// Length of the names that lead to an object in a document. Each of its members repeats them.
pub(crate) const KEY_BYTES: usize = 4096;

/// Size of a JSON document, which is held as its text.
pub const JSON_BYTES: u64 = 1024 * MIB;

/// Size of a document of another format, which is parsed whole.
pub const DOCUMENT_BYTES: u64 = 128 * MIB;

/// Findings that one file's report keeps. The rest are counted.
pub const FINDINGS: usize = 200;

/// The most array values that a file of this size may declare. Sparse formats can declare any number.
pub fn declared_values(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(4096).max(1 << 30)
}

/// Length of one line of text, or of one row of a table.
pub const LINE_BYTES: u64 = 64 * MIB;

/// Columns of a table.
pub const TABLE_COLUMNS: usize = 100_000;

/// Memory for the rows that are paired by key, on one side. More go to a temporary file.
pub const KEYED_BYTES: u64 = 32 * MIB;

/// Memory for what the aliases of a YAML file expand to.
pub const YAML_ALIAS_BYTES: u64 = 64 * MIB;

/// Variables that a summary lists for one file. The values of the rest are counted.
pub const SUMMARY_VARIABLES: usize = 1000;

/// Variables that a summary lists for all its files.
pub const CASE_VARIABLES: usize = 2000;

/// The most that a compressed file or an archive of this size may unpack to.
pub fn unpacked_bytes(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(200).max(256 * MIB)
}

/// The most values that the repeat counts in a file of this size may stand for.
pub fn repeated_values(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(200).max(1 << 26)
}

/// Axes of one array.
pub const AXES: usize = 32;

/// Levels of HDF5 types within types.
pub const TYPE_NESTING: usize = 16;

/// One HDF5 header, heap or block of an index.
pub const BLOCK_BYTES: u64 = 64 * MIB;

/// One string of fixed width. A wider one is compared as bytes.
pub const STRING_BYTES: u64 = 4 * MIB;

/// The elements of variable length that are decoded at once.
pub const RAGGED_BYTES: u64 = 64 * MIB;

/// A chunk under a filter that needs all of it in memory: szip, nbit or scaleoffset.
pub const UNSTREAMED_CHUNK_BYTES: u64 = 16 * MIB;

/// Decompressed data that one file keeps in memory. More goes to a temporary file.
pub(crate) const SCRATCH_BYTES: u64 = 24 * MIB;

/// Pixels of one image.
pub const PIXELS: u64 = 1 << 27;

/// An interlaced image, which is decoded in memory.
pub const INTERLACED_IMAGE_BYTES: u64 = 64 * MIB;

/// What the names, links and attributes of a file of this size may take, once decoded.
pub(crate) fn metadata_bytes(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(32).clamp(16 * MIB, 512 * MIB)
}

/// What the datasets of an HDF5 file of this size may take once decompressed, and so may their chunks.
pub fn declared_bytes(file_bytes: u64) -> u64 {
    declared_values(file_bytes).saturating_mul(4)
}

/// What its values of variable length may add up to. Each is stored once, uncompressed.
pub fn heap_bytes(file_bytes: u64) -> u64 {
    file_bytes.saturating_mul(64).max(256 * MIB)
}

/// Files in a row, each of which refers to the next.
pub const LINKED_FILES: usize = 8;

/// Archives within archives.
pub const ARCHIVE_NESTING: usize = 4;

/// What a library or a codec must hold in memory whole: a block, a tile or a batch of rows.
pub const PIECE_BYTES: u64 = 1024 * MIB;

/// Points, or cells, of one mesh.
pub const MESH_SIZE: u64 = 1 << 30;

/// The values of one key of a text file that `sigma` holds until it has read their errors.
pub const UNCERTAIN_VALUES: usize = 16_000_000;

/// An ensemble's members, times the variables of each.
pub const ENSEMBLE_VARIABLES: usize = 500_000;
