//! Columns in text that is laid out with blanks or tabs, where an empty cell shows only as a gap.

use std::collections::HashSet;
use std::ops::Range;

/// Where a line's words lie, with a tab stop at every eighth place.
pub fn spans(line: &[u8]) -> Vec<Range<usize>> {
    let (mut spans, mut place) = (Vec::<Range<usize>>::new(), 0);
    for &byte in line {
        match spans.last_mut() {
            _ if byte == b'\t' => place += 7 - place % 8,
            _ if byte.is_ascii_whitespace() => {}
            // The later bytes of a character take no room.
            Some(last) if last.end == place && byte & 0xc0 == 0x80 => continue,
            Some(last) if last.end == place => last.end += 1,
            _ => spans.push(place..place + 1),
        }
        place += 1;
    }
    spans
}

/// For each word of a line, the word of a fuller line that it stands under. None unless each has its own.
pub fn columns(words: &[Range<usize>], ruler: &[Range<usize>]) -> Option<Vec<usize>> {
    let under = |word: &Range<usize>| {
        // Names are often set to the left of their column, and numbers to the right.
        let begun = ruler.partition_point(|other| other.start < word.end);
        let ended = ruler.partition_point(|other| other.end <= word.start);
        (begun <= ended + 1).then(|| begun.saturating_sub(1))
    };
    let columns: Vec<usize> = words.iter().map(under).collect::<Option<_>>()?;
    columns.is_sorted_by(|one, next| one < next).then_some(columns)
}

/// For each word of a line, how many tabs stand before it.
pub fn tab_columns(line: &[u8]) -> Vec<usize> {
    let fields = line.split(|byte| *byte == b'\t').enumerate();
    fields.flat_map(|(tabs, field)| super::prose::words(field).map(move |_| tabs)).collect()
}

/// Whether a word of one line stands so far from its counterpart that it may be in another column.
#[inline]
pub fn may_have_moved([baseline, new]: [&[u8]; 2]) -> bool {
    // With no branch and no early exit, these loops are vectorised.
    let has_gap = |line: &[u8]| {
        let pairs = line.iter().zip(line.iter().skip(1));
        pairs.fold(line.first() <= Some(&b' '), |found, (one, next)| {
            found | ((*one <= b' ') & (*next <= b' '))
        })
    };
    let differ = |found, (old, fresh): (&u8, &u8)| found | ((*old.min(fresh) <= b' ') & (old != fresh));
    if (baseline.len() == new.len() && !baseline.iter().zip(new).fold(false, differ))
        || !(has_gap(baseline) || has_gap(new))
    {
        return false;
    }
    let ([old, fresh], mut ends) = ([baseline, new].map(spans), [0; 2]);
    let jumps = |(old, fresh): (&Range<usize>, &Range<usize>)| {
        let growth = (old.start - ends[0]).abs_diff(fresh.start - ends[1]);
        ends = [old.end, fresh.end];
        growth >= old.len().min(fresh.len()) && (old.end <= fresh.start || fresh.end <= old.start)
    };
    old.iter().zip(&fresh).any(jumps)
        || (baseline.contains(&b'\t') && tab_columns(baseline) != tab_columns(new))
}

/// The last line that was as full as those below it, such as a header.
#[derive(Default)]
pub struct Ruler {
    spans: Vec<Range<usize>>,
    has_tabs: bool,
}

impl Ruler {
    /// The columns of a line that leaves some empty. Any other line becomes the ruler.
    pub fn place(&mut self, line: &[u8]) -> Option<Vec<usize>> {
        let (spans, tabs) = (spans(line), tab_columns(line));
        let placed = match self.has_tabs {
            _ if spans.len() >= self.spans.len() => None,
            true => Some(tabs.clone()).filter(|tabs| tabs.last() < Some(&self.spans.len())),
            false => columns(&spans, &self.spans),
        };
        // A line of dashes under a header does not end its table.
        if placed.is_none() && line.iter().any(u8::is_ascii_alphanumeric) {
            *self = Self { has_tabs: tabs.len() > 1 && tabs.iter().copied().eq(0..tabs.len()), spans };
        }
        placed
    }
}

/// Where the words of a whole file start and end.
#[derive(Default)]
pub struct Edges([HashSet<usize>; 2]);

impl Edges {
    pub fn add(&mut self, line: &[u8]) {
        for span in spans(line) {
            self.0[0].insert(span.start);
            self.0[1].insert(span.end);
        }
    }

    /// Where a word stood and stands, if it alone left its place, and both files have a column in both places.
    /// That needs no header.
    pub fn jump(files: &[Self; 2], lines: [&[u8]; 2]) -> Option<[usize; 2]> {
        let [old, fresh] = lines.map(spans);
        let (old, fresh) =
            old.iter().zip(&fresh).find(|(old, fresh)| old.start != fresh.start && old.end != fresh.end)?;
        let are_columns = |edge: usize, [from, to]: [usize; 2]| {
            files[1].0[edge].contains(&from) && files[0].0[edge].contains(&to)
        };
        let are_apart = old.end <= fresh.start || fresh.end <= old.start;
        (are_apart && (are_columns(0, [old.start, fresh.start]) || are_columns(1, [old.end, fresh.end])))
            .then_some([old.start, fresh.start])
    }
}
