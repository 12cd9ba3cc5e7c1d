//! Why a file could not be read.

use std::fmt::Display;
use std::io;

use crate::key::Key;

/// The cause, in words for the user. The report adds the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ReadError(String);

impl ReadError {
    pub fn new(cause: impl Display) -> Self {
        Self(cause.to_string())
    }

    pub fn truncated() -> Self {
        Self::new("the file ends too early; check that the program finished writing it")
    }

    /// Says where the error arose: a side of the comparison, a variable or a line.
    #[must_use]
    pub fn within(self, place: impl Display) -> Self {
        Self(format!("{place}: {}", self.0))
    }

    pub fn in_key(self, key: &Key) -> Self {
        if key.shown().is_empty() { self } else { self.within(format_args!("`{}`", key.shown())) }
    }

    /// Of a member that a format refuses.
    pub fn refusing(&self, key: &Key) -> Self {
        Self(format!("`{}`: {self}; to compare the rest, set `ignore` for that key", key.shown()))
    }

    /// Side 0 is the baseline.
    pub fn in_side(self, side: usize) -> Self {
        if side == 0 { self.in_baseline() } else { self.in_new() }
    }

    pub fn in_baseline(self) -> Self {
        self.within("baseline")
    }

    pub fn in_new(self) -> Self {
        self.within("new file")
    }
}

impl From<io::Error> for ReadError {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof { Self::truncated() } else { Self::new(error) }
    }
}

pub fn damaged(fault: impl Display) -> ReadError {
    ReadError::new(format!("the file is damaged ({fault}); write it again"))
}

pub fn unsupported(feature: impl Display) -> ReadError {
    ReadError::new(format!("{feature} cannot be read"))
}
