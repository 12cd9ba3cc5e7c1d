//! Compares two tables: their titles, and their columns by name.

use std::collections::HashMap;

use super::Comparison;
use super::join::Unpaired;
use super::table_rows::{Shared, TablePair};
use super::text::line_text;
use crate::key::Key;
use crate::readers::table::{Labels, Table};
use crate::{Difference, ReadError};

impl Comparison<'_> {
    pub fn tables(&mut self, baseline: &Table, new: &Table) -> Result<(), ReadError> {
        self.titles(baseline, new);
        let rules = self.rules.clone();
        let by = rules.get(|rule| rule.key_columns.as_deref()).unwrap_or_default();
        let named = self.named_columns(baseline, new);
        if baseline.has_doubtful_header && !named.is_sorted_by_key(|shared| shared.indices[1]) {
            return Err(ReadError::new(
                "the columns changed order, and their first row may be a header or data; \
                 set `header_line` in a [[compare]] rule, to 0 if there is no header",
            ));
        }
        if let Some(labels) = Labels::of(&[baseline, new], &rules)? {
            return self.labelled_rows([baseline, new], named, &labels);
        }
        let mut pair = TablePair::new([baseline, new], &rules, named);
        let mut unpaired = pair.rows(by)?;
        if pair.columns().any(|column| column.needs_second_pass()) {
            pair.columns().for_each(|column| *column = column.restarted());
            unpaired = pair.rows(by)?;
        }
        self.ignored_any |= pair.ignored_lines;
        self.add_unpaired("", unpaired);
        for Shared { key, column, .. } in pair.shared {
            match column {
                // Key columns are equal by construction, and must not vouch for the others.
                Some(column) if !column.has_failed() && by.iter().any(|name| name == key.shown()) => {}
                Some(mut column) => {
                    // The rest are cells that neither row reached.
                    column.pass(pair.paired_rows - column.total());
                    self.add_column(&key, column, line_text);
                }
                None => self.ignored_any = true,
            }
        }
        Ok(())
    }

    /// Rows above the header are compared as text, but a table without any may gain captions, or lose all.
    fn titles(&mut self, baseline: &Table, new: &Table) {
        let is_one_sided = baseline.titles.is_empty() || new.titles.is_empty();
        let paired = baseline.titles.len().min(new.titles.len());
        self.few_lines(
            baseline.titles.iter().zip(&new.titles).map(|(old, fresh)| (old.line(), fresh.line())),
        );
        let mut unpaired = Unpaired::default();
        for (table, count) in [(baseline, &mut unpaired.missing), (new, &mut unpaired.extra)] {
            let counted = table.titles[paired..].iter().filter(|title| !(is_one_sided && title.is_caption));
            counted.for_each(|title| count.add(|| title.line().quoted()));
        }
        self.add_unpaired("above the header", unpaired);
    }

    fn named_columns(&mut self, baseline: &Table, new: &Table) -> Vec<Shared> {
        fn named(table: &Table) -> impl Iterator<Item = (&str, usize)> {
            table.names.iter().enumerate().filter_map(|(index, name)| Some((name.as_deref()?, index)))
        }
        let mut unmatched: HashMap<&str, usize> = named(new).collect();
        let mut shared = Vec::new();
        for (name, index) in named(baseline) {
            let key = Key::default().member(name);
            match unmatched.remove(name) {
                Some(other) => shared.push(Shared::new(key, [Some(index), Some(other)], &self.rules)),
                None if self.skips(&key) => {}
                None => self.add_one_sided(&key, name, Difference::Missing),
            }
        }
        for (name, _) in named(new).filter(|(name, _)| unmatched.contains_key(name)) {
            let key = Key::default().member(name);
            if !self.skips(&key) {
                self.add_one_sided(&key, name, Difference::Extra);
            }
        }
        shared
    }
}
