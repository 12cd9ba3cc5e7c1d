//! What basemint writes to set a project up: its settings, its CI workflows, and its tests for CTest.

pub mod ctest;
pub mod project;
pub mod workflows;
