//! Each preset, against its harness's real files or its description.

mod asynch;
mod bloc;
mod casa;
pub mod climate_ref;
mod roboci;
