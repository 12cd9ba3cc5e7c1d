//! Verdicts as a page, as Markdown or as JUnit.

mod closing;
mod finding_row;
pub mod html;
pub mod junit;
pub mod markdown;
mod review;
mod runs;
mod trend;

pub use closing::closing;
pub use review::{Review, Subject, failing};
pub use runs::Run;
pub use trend::Trend;
