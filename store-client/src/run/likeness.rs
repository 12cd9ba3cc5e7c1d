//! What a job was submitted with, beside its sources. It is picked up again only if all of that is as it was.

use std::collections::BTreeMap;
use std::fmt::Debug;

use basemint_proto::Digest;
use serde::{Deserialize, Serialize};

use super::environment::{is_withheld, looks_secret};
use crate::project::Case;

/// Variables that differ from one login to the next, and say nothing of how a program computes. A `*` at the end
/// stands for any rest.
const OF_A_LOGIN: &str = "_ __* BASEMINT_FILE_DELAY BASEMINT_MAX_QUEUED BASEMINT_SCHEDULER CLICOLOR* COLORTERM COLUMNS \
    DBUS_* DISPLAY GPG_* HIST* HOST HOSTNAME INVOCATION_ID ITERM_* JOURNAL_STREAM KITTY_* KRB5CCNAME LC_TERMINAL* LINES \
    LS_COLORS _ModuleTable* MOSH_* MOTD_SHOWN NO_COLOR OLDPWD PS1 PWD REMOTEHOST SESSION_MANAGER SHLVL SSH_* STY \
    SYSTEMD_EXEC_PID TERM TERM_* TERMCAP TMPDIR TMUX* VSCODE_* VTE_* WAYLAND_* WINDOW WINDOWID XAUTHORITY XDG_RUNTIME_DIR \
    XDG_SESSION_* ZELLIJ*";

/// A digest of each part, under the words for it.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Likeness(BTreeMap<String, Digest>);

impl Likeness {
    /// With the variables that its commands inherit, such as those which `module load` sets.
    pub fn of_environment(case: &Case) -> Self {
        let inherited = std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
        let counting = inherited.filter(|(name, _)| counts(name) && !case.env.contains_key(name.as_str()));
        counting.fold(Self::default(), |likeness, (name, value)| {
            likeness.with(&format!("the variable {name}"), value)
        })
    }

    #[must_use]
    pub fn with(mut self, part: &str, value: impl Debug) -> Self {
        self.0.insert(part.to_owned(), Digest::of(format!("{value:?}").as_bytes()));
        self
    }

    pub fn change_to(&self, now: &Self) -> Option<String> {
        let part = self.0.keys().chain(now.0.keys()).find(|part| self.0.get(*part) != now.0.get(*part))?;
        Some(format!("{part} has changed"))
    }
}

fn counts(variable: &str) -> bool {
    let is_it =
        |name: &str| name.strip_suffix('*').map_or(variable == name, |start| variable.starts_with(start));
    // Not even a digest of a secret is kept.
    !(OF_A_LOGIN.split_whitespace().any(is_it) || looks_secret(variable) || is_withheld(variable))
}
