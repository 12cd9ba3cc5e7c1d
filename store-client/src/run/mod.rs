//! Runs a case into a slot, and derives its bundle.

mod adopt;
mod bundling;
mod closest;
pub mod command;
mod cost;
mod environment;
mod execution;
mod fresh;
mod handed_in;
pub mod inputs;
mod lanes;
mod last_check;
mod likeness;
mod locked_case;
mod members;
mod output_folder;
mod queued;
mod redact;
mod secrets;
mod slot;
mod staging;
mod unused;
mod variants;

pub use bundling::{READ_WITH, redacted};
pub use closest::closest_variant;
pub use cost::{Cost, Costs, Reading};
pub use fresh::{FreshRuns, waits};
pub use lanes::Lanes;
pub use last_check::{LastCheck, Standing};
pub use locked_case::{Built, ExtractFrom, LockedCase, Tools, recover_all};
pub use members::Runs;
pub use redact::Placeholders;
pub use secrets::Secrets;
pub use slot::{Label, Slot, Slots, files_of_slot, runs_of};
pub use unused::Unused;
pub use variants::{Fit, Running};
