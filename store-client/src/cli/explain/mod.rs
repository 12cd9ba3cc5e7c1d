//! The verbs that find a cause, or weigh a tolerance.

pub mod audit;
pub mod bisect;
pub mod calibrate;
pub mod history;
mod merge;
pub mod report;
