//! The verbs that record, fetch and end a baseline.

mod accept;
mod bump;
mod checked;
mod cost;
mod current;
mod fitness;
mod inputs;
mod kept;
mod mint;
mod named;
mod permission;
mod publish;
mod retire;
mod seed;
mod shown;
mod soundness;
mod sync;

pub use bump::References;
pub use checked::{Pick, accept_picked, mint_picked, mint_unless_frozen};
pub use cost::record_cost;
pub use inputs::{Address, add_inputs, remove_inputs};
pub use mint::{MintOptions, Origin};
pub use named::Named;
pub use permission::{Allowed, preflight};
pub use publish::{mint_from_bundle, unpack_proposed};
pub use retire::retire;
pub use seed::seed;
pub use shown::Shown;
pub use sync::sync;
