//! The name of a variable, column or value within a file.

/// Stands for a slash within a name, so that the column `m/s` stays one name.
pub(crate) const SLASH_IN_NAME: &str = "\u{2215}";

/// Positions in lists and arrays are no part of a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Key {
    /// What rules match: the names joined by slashes.
    path: String,
    /// What users read: `group/variable`, `object.member`, `variable@attribute`.
    shown: String,
    is_provenance: bool,
    /// An attribute, or something within one.
    is_attribute: bool,
    /// A later number after a label in text, which is no part of the first.
    follows_label: bool,
}

impl Key {
    /// The key of a summary's variable, which is named by its path.
    pub fn from_path(path: &str) -> Self {
        Self { path: path.into(), shown: path.replace(SLASH_IN_NAME, "/"), ..Self::default() }
    }

    /// Of a table's column that has no name.
    pub fn of_column(index: usize) -> Self {
        Self::default().member(&format!("column {}", index + 1))
    }

    /// Marks it as ignored, unless a rule names it.
    pub fn provenance(self, is_provenance: bool) -> Self {
        Self { is_provenance, ..self }
    }

    pub fn following_label(self) -> Self {
        Self { follows_label: true, ..self }
    }

    /// The key of the number that this one follows in text.
    pub fn label(&self) -> Option<Self> {
        let (label, _) = self.path.rsplit_once('/').filter(|_| self.follows_label)?;
        Some(Self::from_path(label))
    }

    /// What tells it from another key with the same path.
    pub(super) fn flags(&self) -> u8 {
        u8::from(self.is_attribute) | u8::from(self.follows_label) << 1
    }

    /// The last of its names.
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn variable(&self, name: &str) -> Self {
        self.child("/", name)
    }

    pub fn member(&self, name: &str) -> Self {
        self.child(".", name)
    }

    pub fn attribute(&self, name: &str) -> Self {
        Self { shown: format!("{}@{name}", self.shown), is_attribute: true, ..self.child("", name) }
    }

    fn child(&self, separator: &str, name: &str) -> Self {
        let segment = name.replace('/', SLASH_IN_NAME);
        if self.shown.is_empty() {
            return Self { path: segment, shown: name.into(), ..Self::default() };
        }
        Self {
            path: format!("{}/{segment}", self.path),
            shown: format!("{}{separator}{name}", self.shown),
            ..*self
        }
    }

    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn shown(&self) -> &str {
        &self.shown
    }

    pub fn is_attribute(&self) -> bool {
        self.is_attribute
    }

    pub fn is_provenance(&self) -> bool {
        self.is_provenance
    }
}
