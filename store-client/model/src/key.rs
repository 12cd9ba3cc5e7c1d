//! The name of a variable, column or value within a file.

use std::borrow::Cow;

/// Stands for a slash within a name, so that the column `m/s` stays one name.
pub const SLASH_IN_NAME: &str = "\u{2215}";

/// Positions in lists and arrays are no part of a key.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// What rules match: the names joined by slashes.
    path: String,
    /// What users read: `group/variable`, `object.member`, `variable@attribute`.
    shown: String,
    is_provenance: bool,
    /// An attribute, or something within one.
    is_attribute: bool,
    /// A later number after a label in text, which is no part of the first.
    follows_label: bool,
    in_text: Option<Box<InText>>,
}

/// What else a rule may select a number in text by.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InText {
    /// The path that its own line gives it, such as `column 5`.
    pub position: String,
    /// Its first name is the heading of its table.
    pub has_heading: bool,
    /// The `line` patterns that its line matches.
    pub lines: Vec<String>,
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

    /// Of the column that `name`, such as `column 3`, stands for.
    pub fn column_index(name: &str) -> Option<usize> {
        name.strip_prefix("column ")?.parse::<usize>().ok()?.checked_sub(1)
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
        let (label, _) = self.position().rsplit_once('/').filter(|_| self.follows_label)?;
        Some(Self::from_path(label))
    }

    pub fn with_text(self, in_text: InText) -> Self {
        Self { follows_label: in_text.position.contains('/'), in_text: Some(in_text.into()), ..self }
    }

    pub fn in_text(&self) -> Option<&InText> {
        self.in_text.as_deref()
    }

    pub fn is_in_text(&self) -> bool {
        self.in_text.is_some()
    }

    /// Its path, were it in no table of a log.
    pub fn position(&self) -> &str {
        self.in_text().map_or(&self.path, |text| &text.position)
    }

    pub fn lines(&self) -> &[String] {
        self.in_text().map_or(&[], |text| &text.lines)
    }

    pub fn below_heading(&self) -> Option<&str> {
        Some(self.path.split_once('/').filter(|_| self.in_text().is_some_and(|text| text.has_heading))?.1)
    }

    /// All that a rule may call it: its path, its position, and its path under a heading that is not numbered.
    pub fn paths(&self) -> Vec<Cow<'_, str>> {
        let unnumbered = self.below_heading().and_then(|rest| {
            let (heading, _) =
                self.path[..self.path.len() - rest.len()].strip_suffix(")/")?.rsplit_once(" (")?;
            Some(format!("{heading}/{rest}").into())
        });
        let position = self.is_in_text().then(|| self.position().into());
        [Some(self.path.as_str().into()), position, unnumbered].into_iter().flatten().collect()
    }

    /// None unless one of its names is `from`.
    pub fn renamed(&self, from: &str, to: &str) -> Option<Self> {
        let [from, to] = [from, to].map(|name| name.replace('/', SLASH_IN_NAME));
        self.path.split('/').find(|name| *name == from)?;
        let names = self.path.split('/').map(|name| if name == from { &to } else { name });
        Some(Self { path: Vec::from_iter(names).join("/"), ..self.clone() })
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
            in_text: None,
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
