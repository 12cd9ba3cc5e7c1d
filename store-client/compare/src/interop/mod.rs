//! The reports that only another harness needs.

pub(crate) mod roboci;
