//! Decides whether what has been paired agrees. Nothing here reads a file.

pub(crate) mod bounds;
pub(crate) mod ensemble;
mod failures;
mod gap;
mod limits;
mod moves;
pub(crate) mod pixels;
mod printed;
mod readings;
mod screen;
pub(crate) mod sigma;
mod sizes;
mod strip;
pub(crate) mod summary;
pub(crate) mod tile;
mod values;
mod verdict;

pub(crate) use limits::{AxisKind, Limits, Quantity};
pub(crate) use moves::{Beside, LARGE, hides_in_offset, is_rounding};
pub(crate) use readings::{Readings, Role};
pub(crate) use values::Judge;
pub(crate) use verdict::Setting;
