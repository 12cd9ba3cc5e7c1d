//! One module for each format, and the registry that chooses between them.
//!
//! In every format, names, shapes, types, units, attributes and values count. Byte order, chunks, compression
//! and the order of variables do not. What is truncated, or uses a feature that its reader does not know, is
//! refused and never skipped. Each module opens with what is particular to it.

mod archive;
mod columnar;
mod documents;
mod dtype;
mod fits;
mod matlab;
mod mesh;
mod netcdf;
mod numpy;
mod png;
mod raw;
mod reach;
mod registry;
mod table;
mod text;
mod tiff;
mod unpack;
mod xlsx;
mod xml;
mod zarr;

pub use basemint_codecs::Wrapping;
pub use reach::{Reach, may_lead, output_name, possible_leads};
pub use registry::{
    check_dtype, extension, has_records, ids, is_archive, is_unicode, labels, may_be_archive, may_be_text,
    members, open, open_as, read, repack,
};
pub use table::{as_table, with_times};
pub use unpack::unwrapped;
