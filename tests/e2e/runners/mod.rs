//! Cases as the tests of another runner.

mod ctest;
mod pytest;
