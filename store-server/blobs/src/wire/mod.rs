//! Both ends of a batch transfer: reading frames, and packing and unpacking their pieces.

mod coding;
mod reader;

pub use coding::{looks_compressible, pack, unpack};
pub use reader::FrameReader;
