//! The one error type: a kind, a cause and the next step.

use std::fmt::Display;

use basemint_config::ConfigError;
use basemint_config::client::BadPath;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The process's exit status. A later one outranks an earlier one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Good = 0,
    /// Outputs differ, a case failed, or the gate says fail.
    Failed = 1,
    /// The job could not be done.
    Unable = 2,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub exit: Exit,
    pub message: String,
    /// Lines that back the message up, such as the end of a command's output.
    pub details: Vec<String>,
    pub hint: Option<String>,
}

impl Error {
    /// The job could not be done.
    pub fn new(message: impl Into<String>) -> Self {
        Self { exit: Exit::Unable, message: message.into(), details: Vec::new(), hint: None }
    }

    /// The job was done, and the case is at fault.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { exit: Exit::Failed, ..Self::new(message) }
    }

    /// `error`, followed by those of its causes that it does not already spell out.
    pub fn caused_by(error: &dyn std::error::Error) -> Self {
        Self::new(chain(error))
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    #[must_use]
    pub fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

pub fn chain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string);
    causes.fold(
        error.to_string(),
        |text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") },
    )
}

macro_rules! from_plain_errors {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::caused_by(&error)
            }
        }
    )*};
}
from_plain_errors!(std::io::Error, walkdir::Error, BadPath);

impl From<ConfigError> for Error {
    fn from(error: ConfigError) -> Self {
        Self { hint: error.hint.clone(), ..Self::new(error.to_string()) }
    }
}
