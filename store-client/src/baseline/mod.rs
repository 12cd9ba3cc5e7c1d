//! Baselines: manifests, slots, and the steps from a run to a recorded result.

mod accept;
mod adopt;
pub mod bounds;
mod bump;
mod bundle;
mod capture;
pub mod catalog;
pub mod command;
pub mod cost;
pub mod inputs;
pub mod integrity;
pub mod judge;
mod manifest;
pub mod meter;
mod mint;
mod placeholders;
mod produce;
mod promote;
mod publish;
mod record;
mod redact;
mod rename;
mod rival;
mod seed;
mod slot;
mod substitute;
mod summary;
pub mod verify;

pub use bump::References;
pub use bundle::Bundle;
pub use manifest::{Digests, Manifest, Naming, Natives, natives, natives_value};
pub use mint::{MintOptions, Origin};
pub use produce::{Built, Sight, Tools, Workshop};
pub use publish::Publication;
pub use slot::{Label, Slots, files_of_slot};
