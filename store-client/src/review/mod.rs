//! What helps a person judge baselines and their tolerances. None of it changes a file.

pub mod audit;
pub mod bisect;
pub mod changes;
pub mod drift;
pub mod noise;
pub mod plot;
pub mod repeats;
pub mod trial;
