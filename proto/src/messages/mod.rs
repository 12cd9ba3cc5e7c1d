//! The JSON bodies of the routes under `/v1/`.

mod retention;
mod status;
mod transfer;

pub use retention::*;
pub use status::*;
pub use transfer::*;
