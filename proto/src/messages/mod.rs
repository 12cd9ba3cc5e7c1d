//! The JSON bodies of the routes under `/v1/`.

mod batch;
mod retention;
mod status;
mod transfer;

pub use batch::*;
pub use retention::*;
pub use status::*;
pub use transfer::*;
