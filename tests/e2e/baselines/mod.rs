//! Recording baselines, carrying them, and opening old ones.

mod bumping;
mod bundles;
mod first_release;
mod minting;
