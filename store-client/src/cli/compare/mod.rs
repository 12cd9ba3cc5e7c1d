//! The verbs that give a verdict.

pub mod check;
pub mod ci_gate;
pub mod diff;
pub mod replay;
