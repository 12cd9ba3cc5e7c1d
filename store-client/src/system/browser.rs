//! The user's web browser.

use std::path::Path;
use std::process::{Command, Stdio};

use super::os;
use crate::error::{Error, Result};

/// With `$BROWSER`, or else the desktop's. It does not wait.
pub fn open(page: &Path) -> Result<()> {
    let browser = std::env::var("BROWSER")
        .ok()
        .and_then(|command| shlex::split(&command))
        .filter(|words| !words.is_empty());
    let browser = browser.unwrap_or_else(|| vec![os::OPENER.into()]);
    let mut command = Command::new(&browser[0]);
    command.args(&browser[1..]).arg(page).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    command.spawn().map(drop).map_err(|error| {
        Error::new(format!("cannot start `{}`: {error}", browser[0]))
            .hint("open the page yourself, or set BROWSER")
    })
}
