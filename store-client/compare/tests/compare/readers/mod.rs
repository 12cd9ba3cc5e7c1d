//! What each format's reader makes of a file.

mod asynch;
mod formats;
mod guesses;
mod json;
mod logs;
mod numpy;
mod strided;
mod table;
mod text;
