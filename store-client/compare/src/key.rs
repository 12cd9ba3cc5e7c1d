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
}

/// Attributes that say when, where or by what a file was written.
const PROVENANCE: &[&str] = &[
    "_NCProperties",
    "CDI",
    "CDO",
    "created",
    "creation_date",
    "creation_time",
    "date_created",
    "date_issued",
    "date_metadata_modified",
    "date_modified",
    "history",
    "history_of_appended_files",
    "host",
    "hostname",
    "NCO",
    "nco_openmp_thread_number",
    "tracking_id",
    "uuid",
];

impl Key {
    /// The key of a summary's variable, which is named by its path.
    pub fn from_path(path: &str) -> Self {
        Self { path: path.into(), shown: path.replace(SLASH_IN_NAME, "/"), ..Self::default() }
    }

    pub fn variable(&self, name: &str) -> Self {
        self.child("/", name)
    }

    pub fn member(&self, name: &str) -> Self {
        self.child(".", name)
    }

    pub fn attribute(&self, name: &str) -> Self {
        Self {
            shown: format!("{}@{name}", self.shown),
            is_provenance: PROVENANCE.iter().any(|known| known.eq_ignore_ascii_case(name)),
            is_attribute: true,
            ..self.child("", name)
        }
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
