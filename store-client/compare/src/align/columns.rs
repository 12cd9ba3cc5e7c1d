//! Pairs the columns of two frames: by name, and those that have none by position.

use std::collections::HashMap;

use crate::outcome::Difference;
use basemint_model::{Column, Frame, Key, ReadError};

/// Where one side lacks a column without a name, its cells count as empty.
pub(crate) struct SharedColumn {
    pub column: Column,
    pub indices: [Option<usize>; 2],
    /// The lesser of those.
    pub first: usize,
}

pub(crate) struct Columns {
    /// By their first index, so that a short row need not visit them all.
    pub shared: Vec<SharedColumn>,
    pub one_sided: Vec<(Key, Difference)>,
    /// From this index on, neither side names a column.
    pub width: usize,
}

impl Columns {
    /// `skipped` are the baseline's key columns, which are equal by construction.
    pub fn pair(frames: [&Frame; 2], skipped: &[usize]) -> Result<Self, ReadError> {
        let named =
            |side: usize| frames[side].columns.iter().enumerate().filter(|(_, column)| column.name.is_some());
        let mut unmatched =
            HashMap::<_, _>::from_iter(named(1).map(|(index, column)| ((&column.name, column.item), index)));
        let (mut shared, mut one_sided) = (Vec::new(), Vec::new());
        for (index, column) in named(0) {
            match unmatched.remove(&(&column.name, column.item)) {
                Some(other) => {
                    let column = Column {
                        is_float32: column.is_float32 || frames[1].columns[other].is_float32,
                        ..column.clone()
                    };
                    shared.push(SharedColumn {
                        column,
                        indices: [Some(index), Some(other)],
                        first: index.min(other),
                    });
                }
                None => one_sided.push((column.key.clone(), Difference::Missing)),
            }
        }
        let extra = named(1).filter(|(_, column)| unmatched.contains_key(&(&column.name, column.item)));
        one_sided.extend(extra.map(|(_, column)| (column.key.clone(), Difference::Extra)));
        if frames[0].has_doubtful_header && !shared.is_sorted_by_key(|column| column.indices[1]) {
            return Err(ReadError::new(
                "the columns changed order, and their first row may be a header or data; \
                 set `header_line` in a [[compare]] rule, to 0 if there is no header",
            ));
        }
        let declared = frames[0].columns.len().max(frames[1].columns.len());
        let width = skipped
            .iter()
            .map(|index| index.saturating_add(1))
            .fold(declared, usize::max)
            .min(declared.max(basemint_model::limits::TABLE_COLUMNS));
        for index in 0..width {
            let is_unnamed =
                |frame: &Frame| frame.columns.get(index).is_none_or(|column| column.name.is_none());
            let indices = frames.map(|frame| is_unnamed(frame).then_some(index));
            shared.extend(
                (indices != [None; 2]).then(|| SharedColumn { indices, ..SharedColumn::unnamed(index) }),
            );
        }
        shared.retain(|column| column.indices[0].is_none_or(|index| !skipped.contains(&index)));
        shared.sort_by_key(|column| column.first);
        Ok(Self { shared, one_sided, width })
    }
}

impl SharedColumn {
    pub fn unnamed(index: usize) -> Self {
        Self {
            column: Column { key: Key::of_column(index), ..Column::default() },
            indices: [Some(index); 2],
            first: index,
        }
    }
}
