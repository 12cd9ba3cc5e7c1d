//! Compares tables whose rows the rules name, merge or drop. Both are held in memory.

use std::collections::{BTreeMap, HashSet};

use super::join::{Unpaired, duplicate, no_such_column, require_room, row_name};
use super::table_rows::Shared;
use super::text::line_text;
use super::{Comparison, Paired, pair_up};
use crate::ReadError;
use crate::key::Key;
use crate::readers::table::{HeldRows, Labels, Row, Table, cell, cell_text};
use crate::rules::FileRules;

/// One table's rows, by what they are called.
#[derive(Default)]
struct Side {
    rows: HeldRows,
    groups: BTreeMap<String, Group>,
    width: usize,
    ignored_any: bool,
}

#[derive(Default)]
struct Group {
    /// What the name column holds.
    quantity: String,
    members: Vec<Member>,
}

struct Member {
    rank: usize,
    /// Its name before prefixes and aliases.
    written: String,
    /// All its numbers are below `drop_below`.
    is_small: bool,
}

impl Comparison<'_> {
    /// `columns` are those with a name that both tables have.
    pub(super) fn labelled_rows(
        &mut self,
        tables: [&Table; 2],
        mut columns: Vec<Shared>,
        labels: &Labels,
    ) -> Result<(), ReadError> {
        let rules = self.rules.clone();
        let baseline = Side::read(tables[0], labels, &rules).map_err(ReadError::in_baseline)?;
        let new = Side::read(tables[1], labels, &rules).map_err(ReadError::in_new)?;
        self.ignored_any |= baseline.ignored_any || new.ignored_any;
        columns
            .extend((0..baseline.width.max(new.width)).filter_map(|at| Shared::unnamed(tables, at, &rules)));
        columns.retain(|column| !labels.keys.iter().any(|key| key == column.key.shown()));

        let mut quantities = BTreeMap::<&str, (Vec<_>, Unpaired)>::new();
        for (name, paired) in pair_up(&baseline.groups, &new.groups) {
            let (group, old, fresh) = match paired {
                Paired::Both(old, fresh) => (old, &old.members[..], &fresh.members[..]),
                Paired::One(old, crate::Difference::Missing) => (old, &old.members[..], &[][..]),
                Paired::One(fresh, _) => (fresh, &[][..], &fresh.members[..]),
            };
            let (pairs, unpaired) = quantities.entry(&group.quantity).or_default();
            self.ignored_any |= old.iter().chain(fresh).any(|member| member.is_small);
            pairs.extend(pair_members(name, old, fresh, unpaired).into_iter().map(|ranks| (name, ranks)));
        }
        for (quantity, (pairs, unpaired)) in quantities {
            let key = Key::default().member(quantity);
            if !quantity.is_empty() && self.skips(&key) {
                continue;
            }
            unpaired.differences().for_each(|difference| self.add_one_sided(&key, quantity, difference));
            self.compared_any |= columns.is_empty() && !pairs.is_empty();
            for column in &columns {
                let shared = Shared::new(key.member(column.key.shown()), column.indices, &rules);
                self.paired_cells(shared, [&baseline.rows, &new.rows], tables, &pairs)?;
            }
        }
        Ok(())
    }

    fn paired_cells(
        &mut self,
        mut shared: Shared,
        held: [&HeldRows; 2],
        tables: [&Table; 2],
        pairs: &[(&str, [usize; 2])],
    ) -> Result<(), ReadError> {
        let mut rows = [Row::default(), Row::default()];
        let mut sweep = |shared: &mut Shared| {
            pairs.iter().try_for_each(|(name, ranks)| {
                (0..2).for_each(|side| held[side].copy(ranks[side], &mut rows[side]));
                shared.judge(rows.each_ref(), tables.map(|table| table.decimal), name)
            })
        };
        sweep(&mut shared)?;
        if let Some(column) = shared.column.as_mut().filter(|column| column.needs_second_pass()) {
            *column = column.restarted();
            sweep(&mut shared)?;
        }
        match shared.column {
            Some(column) => self.add_column(&shared.key, column, line_text),
            None => self.ignored_any = true,
        }
        Ok(())
    }
}

/// Rows of one name pair in order. Where several names became one, each of their rows meets the other side's.
fn pair_members(name: &str, baseline: &[Member], new: &[Member], unpaired: &mut Unpaired) -> Vec<[usize; 2]> {
    let is_merged = |many: &[Member], one: &[Member]| {
        one.len() == 1
            && !many.is_empty()
            && many.len() == HashSet::<_>::from_iter(many.iter().map(|member| &member.written)).len()
    };
    let pairs: Vec<_> = if is_merged(baseline, new) || is_merged(new, baseline) {
        baseline.iter().flat_map(|old| new.iter().map(move |fresh| (old, fresh))).collect()
    } else {
        let are_even = baseline.len() == new.len();
        let [old, fresh] = [baseline, new]
            .map(|members| Vec::from_iter(members.iter().filter(|member| are_even || !member.is_small)));
        let describe = || if name.is_empty() { "the last".into() } else { name.to_owned() };
        old.iter().skip(fresh.len()).for_each(|_| unpaired.missing.add(describe));
        fresh.iter().skip(old.len()).for_each(|_| unpaired.extra.add(describe));
        old.into_iter().zip(fresh).collect()
    };
    let counted = pairs.into_iter().filter(|(old, fresh)| !(old.is_small && fresh.is_small));
    counted.map(|(old, fresh)| [old.rank, fresh.rank]).collect()
}

impl Side {
    fn read(table: &Table, labels: &Labels, rules: &FileRules) -> Result<Self, ReadError> {
        let index_of = |name: &String| {
            table
                .index_of(name)
                .ok_or_else(|| no_such_column(name, table.names.iter().flatten().map(String::as_str)))
        };
        let keys: Vec<usize> = labels.keys.iter().map(index_of).collect::<Result<_, _>>()?;
        let name_index = labels.name.as_ref().map(index_of).transpose()?;
        let (naming, least) = (rules.naming(), rules.get(|rule| rule.drop_below).unwrap_or(0.0));
        let spell = |texts: &mut dyn Iterator<Item = &str>| {
            row_name(
                &labels.keys,
                texts.map(|text| cell(text.as_bytes(), table.decimal).value(text.as_bytes())),
            )
        };
        let (mut side, mut rows, mut row) = (Self::default(), table.rows(rules), Row::default());
        let (mut rank, mut bytes, mut seen) = (0, 0, HashSet::new());
        while rows.read(&mut row)? {
            let texts = Vec::from_iter(keys.iter().map(|&index| cell_text(row.cell(index))));
            if keys.iter().zip(&texts).any(|(&index, text)| Some(index) != name_index && naming.ignores(text))
            {
                side.ignored_any = true;
                continue;
            }
            let written = spell(&mut texts.iter().map(String::as_str));
            if labels.are_listed && !seen.insert(written.clone()) {
                return Err(duplicate(&written).within(line_text(row.line)));
            }
            const ENTRY_BYTES: usize = 320;
            bytes += (side.rows.push(&row) + 3 * written.len() + ENTRY_BYTES) as u64;
            require_room(bytes)?;
            side.width = side.width.max(row.extent());
            let group =
                side.groups.entry(spell(&mut texts.iter().map(|text| naming.canonical(text)))).or_default();
            if let Some(index) = name_index {
                group.quantity = naming.canonical(&cell_text(row.cell(index))).into();
            }
            group.members.push(Member { rank, written, is_small: table.is_below(&row, &keys, least) });
            rank += 1;
        }
        side.ignored_any |= rows.ignored_any();
        Ok(side)
    }
}
