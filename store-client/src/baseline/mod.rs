//! The verbs that record a baseline.

mod accept;
mod bump;
mod checked;
mod current;
mod fitness;
mod inputs;
mod kept;
mod mint;
mod publish;
mod seed;
mod shown;
mod soundness;

pub use accept::accept;
pub use bump::References;
pub use checked::{Taking, checked_label, mint_checked, require_checked, unless_below};
pub use inputs::{Address, add_inputs, input_name};
pub use mint::{MintOptions, Origin, mint};
pub use publish::{Publication, promote_published, publish};
pub use seed::{seed, unless_frozen};
pub use shown::Shown;
