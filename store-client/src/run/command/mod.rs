//! A suite's commands: any failing step fails one, and no process outlives it.

mod convert;
mod script;
mod shell;
mod step;
pub mod supervisor;

pub use convert::Conversion;
pub use step::{Step, ask, end_survivors, run};
pub use supervisor::Usage;
