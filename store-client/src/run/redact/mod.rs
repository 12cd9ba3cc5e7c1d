//! Takes what differs between machines and days out of outputs.

mod archive;
mod json;
mod layers;
pub mod placeholders;
mod redactor;
pub mod rename;
mod rewrite;
mod substitute;

pub use placeholders::{Folders, OUTPUT_DIR, Placeholders};
pub use redactor::{Redactor, is_json};
pub use rewrite::Rewrite;
