//! The projects in `examples/`.

mod calculix;
mod heat;
