//! What helps a person judge baselines and their tolerances. None of it changes a file.

pub mod changes;
pub mod drift;
pub mod noise;
pub mod repeats;
