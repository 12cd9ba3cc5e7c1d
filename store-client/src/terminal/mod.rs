//! All that is printed: data to stdout, and progress, diagnostics and CI annotations to stderr.

mod annotation;
pub mod layout;
pub mod numbers;
mod printer;
mod prompt;
mod text;
mod words;

pub use annotation::Level;
pub use printer::{BAD, GOOD, Line, NOTABLE, PLAIN, Printer};
pub use text::{clipped, escaped};
pub use words::{abridged, blobs, bytes, count};
