//! What can be said of one side's values alone.

pub(crate) mod chance;
mod checksum;
mod collect;
mod course;
mod figures;
mod gather;
mod keys;
mod labels;
mod lanes;
mod members;
mod pieces;
mod pooled;
mod profile;
mod sample;
mod sheet;
mod statistics;

pub(crate) use collect::{Scope, collect};
pub(crate) use course::Course;
pub(crate) use figures::{Entry, Figures, Unseen};
pub(crate) use gather::{Gather, Gatherer, series_of};
pub(crate) use keys::each_key;
pub(crate) use labels::{Labels, RowLabels};
pub(crate) use lanes::WIDTH;
pub use members::Members;
pub(crate) use members::Statistic;
pub(crate) use profile::{ColumnSizes, Counts, NARROW, Profile};
pub(crate) use sample::Sample;
pub(crate) use sheet::{Run, Scenario, Sheet, plain};
