//! The name of a slot.

use std::str::FromStr;

#[derive(Clone, Debug, PartialEq)]
pub struct Label(String);

impl FromStr for Label {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = text.starts_with(char::is_alphanumeric)
            && text.chars().all(|c| c.is_alphanumeric() || "-_.@+".contains(c));
        (plain && text.len() <= 100)
            .then(|| Self(text.to_owned()))
            .ok_or("a label is up to 100 letters, digits and `-_.@+`, and starts with a letter or a digit")
    }
}

impl std::fmt::Display for Label {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.pad(&self.0)
    }
}

impl Label {
    pub const DEFAULT: &str = "latest";
    /// A replay has a slot of its own, so that it never replaces a run.
    pub const REPLAY: &str = "replay";
    /// So has a folder that is handed in.
    pub const FROM_DIR: &str = "from-dir";
    /// And so has a case that runs only because another needs it.
    pub const NEEDED: &str = "needed";

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// For the copy in which basemint works, where the slot's files are the user's.
    pub fn of_copy(&self) -> Self {
        Self(format!(".{self}.copy"))
    }

    /// For a later run of the ensemble whose first has this one.
    pub fn of_member(&self, number: u64) -> Self {
        Self(format!("{self}.member-{number}"))
    }

    pub fn is_of_member(&self) -> bool {
        self.of_first_member() != *self
    }

    /// Itself, unless it is of a later run of an ensemble.
    pub fn of_first_member(&self) -> Self {
        let parts = self.0.rsplit_once(".member-").filter(|(_, number)| number.parse::<u64>().is_ok());
        parts.map_or_else(|| self.clone(), |(first, _)| Self::own(first))
    }

    /// `verb`, and the flag that points it at this slot where it needs one.
    pub fn after(&self, verb: &str) -> String {
        if self.0 == Self::DEFAULT { verb.to_owned() } else { format!("{verb} --label {self}") }
    }

    /// For one of several runs that no later verb reads.
    pub fn numbered(nth: usize) -> Self {
        Self(format!(".run-{nth}"))
    }

    /// One that basemint itself chooses.
    pub fn own(name: &str) -> Self {
        Self(name.to_owned())
    }
}
