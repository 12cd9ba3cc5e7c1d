//! What only another harness needs. Its presets are settings, and so are in `basemint-config`.

pub mod roboci;
