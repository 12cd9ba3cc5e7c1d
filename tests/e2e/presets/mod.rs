//! Each preset, against its harness's real files or its description.

mod asynch;
mod bloc;
mod casa;
mod roboci;
