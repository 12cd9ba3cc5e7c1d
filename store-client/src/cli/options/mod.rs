//! Flags that several verbs share.

pub mod base;
pub mod costs;
pub mod pages;
pub mod recording;
pub mod reporting;
pub mod scheduling;
pub mod selection;
pub mod sharding;
pub mod unpacking;
