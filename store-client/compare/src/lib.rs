//! Readers, tolerance rules and differences for numerical outputs.
