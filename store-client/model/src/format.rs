//! What a format must do, and the settings that say how a file is read.

use std::num::NonZeroUsize;

use regex::bytes::{Regex, RegexSet};
use serde::{Deserialize, Serialize};

use crate::error::ReadError;
use crate::file::{Container, Source};
use crate::frame::Naming;
use crate::node::Node;

/// Turns one kind of file into the model.
pub trait Format: Sync {
    /// What a rule's `format` calls it.
    fn id(&self) -> &'static str;

    /// What a message calls it, if its own errors do not say what the file was read as.
    fn name(&self) -> Option<&'static str> {
        None
    }

    /// In lower case, without the dot.
    fn extensions(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether the file is surely of this format.
    fn has_signature(&self, _probe: &Probe) -> bool {
        false
    }

    /// Whether it would take binary data for its own, and so must not be given any by a guess.
    fn accepts_any_bytes(&self) -> bool {
        false
    }

    /// Reads the structure. Arrays and frames keep a clone of `source`, and read their data later.
    fn read(&self, source: &Source, rules: &ReadRules) -> Result<Node, ReadError>;

    /// Whether it holds files, each of which is read on its own.
    fn is_archive(&self) -> bool {
        false
    }

    fn members(&self, _source: &Source) -> Result<Container, ReadError> {
        Ok(Container::default())
    }

    /// Whether a file of this name may stand for others. It decides without the file's bytes.
    fn may_lead(&self, _name: &str) -> bool {
        false
    }

    /// Whether a file that starts so is worth asking for its references.
    fn may_refer(&self, _head: &[u8]) -> bool {
        false
    }

    /// The other files that reading this one opens.
    fn references(&self, _source: &Source) -> Result<Vec<Reference>, ReadError> {
        Ok(Vec::new())
    }
}

/// What a format is told by.
pub struct Probe<'p> {
    /// The file's first bytes.
    pub head: &'p [u8],
    /// In lower case, without the dot.
    pub extension: &'p str,
    pub source: &'p Source,
}

pub struct Reference {
    /// As the file spells it.
    pub path: String,
    /// All that it holds is compared through the file that names it.
    pub is_part: bool,
}

/// A table's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Decimal {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// Each is described at the setting of the same name in a `[[compare]]` rule.
#[derive(Clone, Debug, Default)]
pub struct ReadRules {
    pub format: Option<String>,
    pub dtype: Option<Vec<String>>,
    pub convert: Option<String>,
    pub ignore_lines: Option<RegexSet>,
    pub ignore_text: Vec<Regex>,
    /// The `line` of each rule for the file.
    pub selected_lines: Option<RegexSet>,
    pub between: Option<[Regex; 2]>,
    pub widths: Option<Vec<NonZeroUsize>>,
    pub delimiter: Option<char>,
    pub decimal: Option<Decimal>,
    pub header_line: Option<u64>,
    pub column_names: Option<Vec<String>>,
    pub header_rows: Option<NonZeroUsize>,
    pub heading: Option<Regex>,
    pub naming: Naming,
    /// The file is a table, whatever its extension.
    pub declares_table: bool,
}
