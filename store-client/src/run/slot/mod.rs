//! Slots: the folders that hold runs' files.

mod among_decks;
mod capture;
mod edits;
mod folder;
mod label;
mod programs;
mod record;
mod slots;
mod sources;
mod spans;
mod survey;

pub use edits::{Edits, files_of_slot};
pub use folder::{Slot, original_in};
pub use label::Label;
pub use programs::{built_since, programs_in};
pub use record::Record;
pub use slots::{Slots, runs_of};
pub use sources::{Pending, Sources, changed_between, digest_of};
pub use spans::{Span, Spans};
pub use survey::{decks_read_by, inputs_in};
