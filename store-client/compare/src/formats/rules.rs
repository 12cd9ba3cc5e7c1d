//! The settings that say how a file is read.

use std::num::NonZeroUsize;

use regex::bytes::{Regex, RegexSet};
use serde::{Deserialize, Serialize};

use crate::model::Naming;

/// A table's decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Decimal {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

/// Each is described at the setting of the same name in [`Rule`](crate::Rule).
#[derive(Clone, Debug, Default)]
pub(crate) struct ReadRules {
    pub format: Option<String>,
    pub ignore_lines: Option<RegexSet>,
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
