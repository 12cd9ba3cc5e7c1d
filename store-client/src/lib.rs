//! Regression baselines for numerical software.
