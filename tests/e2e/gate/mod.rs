//! `ci-gate`.

mod changes;
mod model;
mod rules;
mod table;
mod warnings;
