//! What the user reads: on the terminal, as a page, as Markdown, JSON or JUnit, and in CI annotations.

mod annotation;
mod case_report;
mod differences;
mod finding_row;
pub mod html;
pub mod junit;
pub mod markdown;
pub mod numbers;
mod printer;
mod review;
mod runs;
mod text;
mod trend;
mod words;

pub use annotation::Level;
pub use case_report::{CaseReport, Outcome};
pub use differences::{Tally, worst_first};
pub use printer::{BAD, NOTABLE, PLAIN, Printer};
pub use review::{Review, Subject};
pub use runs::Run;
pub use trend::Trend;
pub use words::{abridged, blobs, bytes, count};
