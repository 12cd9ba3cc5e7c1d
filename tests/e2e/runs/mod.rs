//! Commands, and what they leave in a slot.

mod commands;
mod cost;
mod logs;
mod outputs;
mod shards;
mod slots;
