//! One rule, with its patterns compiled and its settings in their groups.

use regex::bytes::{Regex, RegexSet};

use super::pattern::{KeyPattern, Pattern};
use super::{KeyRules, Rule, RuleError};
use basemint_model::Naming;
use basemint_model::{Key, ReadRules};

#[derive(Debug)]
pub(crate) struct Compiled {
    pub rule: Rule,
    /// Its place in its list.
    pub rank: usize,
    case: Option<Pattern>,
    file: Option<Pattern>,
    pub key: Option<KeyPattern>,
    pub(super) read: ReadRules,
    pub(super) settings: KeyRules,
}

impl Compiled {
    pub fn new(rule: &Rule, rank: usize) -> Result<Self, RuleError> {
        rule.check_settings()?;
        rule.line.as_ref().map(|pattern| line_patterns("line", std::slice::from_ref(pattern))).transpose()?;
        Ok(Self {
            case: rule.case.as_deref().map(Pattern::case).transpose()?,
            file: rule.file.as_deref().map(Pattern::file).transpose()?,
            key: rule.key.as_deref().map(KeyPattern::new).transpose()?,
            read: read_rules(rule)?,
            settings: KeyRules::of(rule),
            rule: rule.clone(),
            rank,
        })
    }

    pub fn selects_case(&self, id: &str) -> bool {
        self.case.as_ref().is_none_or(|pattern| pattern.matches(id))
    }

    pub fn selects_file(&self, name: &str) -> bool {
        self.file.as_ref().is_none_or(|pattern| pattern.matches(name))
    }

    pub fn selects_key(&self, key: &Key) -> bool {
        self.key.as_ref().is_none_or(|pattern| pattern.matches(key))
            && self.rule.line.as_ref().is_none_or(|line| key.lines().contains(line))
    }

    /// Whether it surely selects all that `other` does.
    pub(super) fn covers(&self, other: &Self) -> bool {
        fn covers<P>(own: &Option<P>, other: &Option<P>, test: fn(&P, &P) -> bool) -> bool {
            own.as_ref().is_none_or(|own| other.as_ref().is_some_and(|other| test(own, other)))
        }
        covers(&self.key, &other.key, KeyPattern::covers)
            && covers(&self.rule.line, &other.rule.line, String::eq)
            && [(&self.file, &other.file), (&self.case, &other.case)].into_iter().all(|(own, other)| {
                own.as_ref().is_some_and(Pattern::matches_all) || covers(own, other, Pattern::covers)
            })
    }
}

fn read_rules(rule: &Rule) -> Result<ReadRules, RuleError> {
    let regex =
        |setting, pattern: &str| Regex::new(pattern).map_err(|error| invalid(setting, pattern, error));
    let between = |[start, end]: &[String; 2]| Ok([regex("between", start)?, regex("between", end)?]);
    let part = |pattern: &String| {
        line_patterns("ignore_text", std::slice::from_ref(pattern))
            .and_then(|_| regex("ignore_text", pattern))
    };
    let prefix = |pattern: &str| {
        let anchored = regex::Regex::new(pattern).and_then(|_| regex::Regex::new(&format!("^(?:{pattern})")));
        anchored.map_err(|error| invalid("strip_prefix", pattern, error))
    };
    // Key columns that are set for all files are not meant for the logs among them.
    let keys_a_file = rule.file.is_some()
        && !rule.names_key()
        && rule.key_columns.as_ref().is_some_and(|by| !by.is_empty());
    Ok(ReadRules {
        format: rule.format.clone(),
        dtype: rule.dtype.as_ref().map(|types| types.all().to_vec()),
        convert: rule.convert.clone(),
        ignore_lines: rule
            .ignore_lines
            .as_deref()
            .map(|patterns| line_patterns("ignore_lines", patterns))
            .transpose()?,
        ignore_text: rule.ignore_text.iter().flatten().map(part).collect::<Result<_, _>>()?,
        selected_lines: None,
        between: rule.between.as_ref().map(between).transpose()?,
        widths: rule.widths.clone(),
        delimiter: rule.delimiter,
        decimal: rule.decimal,
        header_line: rule.header_line,
        column_names: rule.column_names.clone(),
        header_rows: rule.header_rows,
        heading: rule.heading.as_deref().map(|pattern| regex("heading", pattern)).transpose()?,
        naming: Naming {
            prefix: rule.strip_prefix.as_deref().map(prefix).transpose()?,
            aliases: rule.aliases.clone().unwrap_or_default(),
            ignored: rule.ignore_rows.iter().flatten().cloned().collect(),
        },
        declares_table: rule.delimiter.is_some()
            || rule.widths.is_some()
            || rule.column_names.is_some()
            || keys_a_file,
    })
}

/// Aliases, ignored rows and ignored text add up over the rules. Of two aliases for one name, the first wins.
pub(super) fn followed_by(mut first: ReadRules, later: &ReadRules) -> ReadRules {
    for (from, to) in &later.naming.aliases {
        first.naming.aliases.entry(from.clone()).or_insert_with(|| to.clone());
    }
    first.naming.ignored.extend(later.naming.ignored.iter().cloned());
    ReadRules {
        format: first.format.or_else(|| later.format.clone()),
        dtype: first.dtype.or_else(|| later.dtype.clone()),
        convert: first.convert.or_else(|| later.convert.clone()),
        ignore_lines: first.ignore_lines.or_else(|| later.ignore_lines.clone()),
        ignore_text: [&first.ignore_text[..], &later.ignore_text].concat(),
        selected_lines: None,
        between: first.between.or_else(|| later.between.clone()),
        widths: first.widths.or_else(|| later.widths.clone()),
        delimiter: first.delimiter.or(later.delimiter),
        decimal: first.decimal.or(later.decimal),
        header_line: first.header_line.or(later.header_line),
        column_names: first.column_names.or_else(|| later.column_names.clone()),
        header_rows: first.header_rows.or(later.header_rows),
        heading: first.heading.or_else(|| later.heading.clone()),
        naming: Naming {
            prefix: first.naming.prefix.or_else(|| later.naming.prefix.clone()),
            ..first.naming
        },
        declares_table: first.declares_table || later.declares_table,
    }
}

fn invalid(setting: &'static str, pattern: &str, cause: impl ToString) -> RuleError {
    RuleError::BadPattern { setting, pattern: pattern.into(), cause: cause.to_string() }
}

pub(super) fn line_patterns(setting: &'static str, patterns: &[String]) -> Result<RegexSet, RuleError> {
    for pattern in patterns {
        let regex = Regex::new(pattern).map_err(|error| invalid(setting, pattern, error))?;
        if regex.is_match(b"") && regex.is_match(b"any line") {
            return Err(invalid(setting, pattern, "it matches every line"));
        }
    }
    RegexSet::new(patterns).map_err(|error| invalid(setting, &patterns.join("|"), error))
}
