//! Meshes, outputs of several files, and `convert`, through every verb.

mod convert;
mod cycle;
mod verdicts;

use crate::support::{REPOSITORY, World};

/// Runs one of the scripts beside these tests, which may import the writers of meshes.
fn written_by(world: &World, script: &str) -> String {
    let writers = format!("{REPOSITORY}/store-client/compare/tests/compare/meshes");
    let line = format!("python -B {REPOSITORY}/tests/e2e/formats/{script}");
    world.with_python().with("PYTHONPATH", &writers).shell(&line).exits(0).stdout
}
