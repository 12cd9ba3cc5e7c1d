//! Verdicts as a page, as Markdown or as JUnit.

mod finding_row;
pub mod html;
pub mod junit;
pub mod markdown;
mod review;
mod runs;
mod trend;

pub use crate::terminal::numbers;
pub use review::{Review, Subject};
pub use runs::Run;
pub use trend::Trend;
