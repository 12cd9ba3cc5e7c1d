//! The store trait, and durable, verified storage behind it.
