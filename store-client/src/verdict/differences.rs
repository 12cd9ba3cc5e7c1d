//! Differences as lines of text.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use basemint_compare::{Change, FileReport, Finding, ONLY_NEW, Status, Suggestion};
use serde::Serialize;

use super::columns::{self, Entry};
use crate::terminal::layout::wrapped;

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Tally {
    pub identical: usize,
    pub equivalent: usize,
    /// Missing and extra files too.
    pub different: usize,
    pub unreadable: usize,
    /// A side of them is not at hand.
    pub not_compared: usize,
    /// The rules left nothing in them to compare.
    pub ignored: usize,
    /// Only the new side has them, and `allow_extra` lets them pass.
    pub added: usize,
    /// Of those that are different, the ones that only hold more than the baseline.
    #[serde(skip)]
    only_new: usize,
    /// The same for those in which words differ, and no number.
    #[serde(skip)]
    only_wording: usize,
    /// A summary stood in for them, and holds nothing of them.
    pub unseen: usize,
    /// Values, not files.
    pub passed_by_allowance: u64,
}

impl Tally {
    pub fn of<'a>(files: impl IntoIterator<Item = &'a FileReport>) -> Self {
        let mut tally = Self::default();
        for file in files {
            *match file.status {
                Status::Unreadable => &mut tally.unreadable,
                Status::NotCompared => &mut tally.not_compared,
                Status::Different | Status::Missing | Status::Extra => &mut tally.different,
                _ if !file.compared && !file.added.is_empty() => &mut tally.added,
                _ if !file.compared && file.cause.is_some() => &mut tally.unseen,
                _ if !file.compared => &mut tally.ignored,
                Status::Identical => &mut tally.identical,
                Status::Equivalent => &mut tally.equivalent,
            } += 1;
            tally.only_new += usize::from(file.has_only_new());
            tally.only_wording += usize::from(file.change() == Change::Wording);
            tally.passed_by_allowance += file.passed_by_allowance;
        }
        tally
    }
}

impl Display for Tally {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        for (number, kind) in [
            (self.unreadable, "unreadable"),
            (self.not_compared + self.unseen, "not compared"),
            (self.ignored, "ignored"),
            (self.added, "new"),
        ] {
            if number > 0 {
                write!(out, "{number} {kind}, ")?;
            }
        }
        write!(
            out,
            "{} identical, {} within tolerance, {} different",
            self.identical, self.equivalent, self.different
        )?;
        let is_all = |files| {
            files > 0 && files == self.different && self.unreadable + self.not_compared + self.unseen == 0
        };
        if is_all(self.only_new) {
            write!(out, "; {ONLY_NEW}")?;
        } else if is_all(self.only_wording) {
            write!(out, "; {}", Change::Wording)?;
        }
        match self.passed_by_allowance {
            0 => Ok(()),
            1 => out.write_str("; 1 value passed only as noise near zero"),
            count => write!(out, "; {count} values passed only as noise near zero"),
        }
    }
}

/// The `top` worst differences across `files`, or all for 0, and a line for how many are left out.
fn worst(files: &[FileReport], top: usize) -> (Vec<Entry<'_>>, Option<String>) {
    let mut entries = Vec::new();
    for file in files.iter().filter(|file| !file.status.passes()) {
        let whole_file = match file.status {
            Status::Missing => Some("missing: only the baseline has this file".to_owned()),
            Status::Extra => Some("extra: the baseline has no such file".to_owned()),
            Status::Unreadable | Status::NotCompared => {
                Some(format!("{}: {}", file.status, file.cause.as_deref().unwrap_or_default()))
            }
            _ => None,
        };
        entries.extend(
            whole_file.map(|text| (file.change(), Entry::Sentence(format!("{}: {text}", file.path)))),
        );
        entries.extend(
            file.findings.iter().map(|finding| (finding.change, Entry::Finding(&file.path, finding))),
        );
    }
    entries.sort_by_key(|(change, _)| Reverse(*change));

    let shown = if top == 0 { entries.len() } else { top.min(entries.len()) };
    let hidden = (entries.len() - shown) as u64;
    let more = hidden + files.iter().map(|file| file.omitted_findings).sum::<u64>();
    let rest = (more > 0)
        .then(|| format!("and {more} more{}", if hidden > 0 { "; --top 0 lists them" } else { "" }));
    (entries.into_iter().take(shown).map(|(_, entry)| entry).collect(), rest)
}

fn sentence(entry: &Entry) -> String {
    match entry {
        Entry::Finding(path, finding) => format!("{path}: {finding}"),
        Entry::Sentence(sentence) => sentence.clone(),
    }
}

/// Those differences as a sentence each, for where columns would not line up.
pub fn worst_first(files: &[FileReport], top: usize) -> Vec<String> {
    let (entries, rest) = worst(files, top);
    entries.iter().map(sentence).chain(rest).collect()
}

/// The file and the key of the very worst, or what became of that file.
pub fn worst_quantity(files: &[FileReport]) -> Option<String> {
    Some(match worst(files, 1).0.first()? {
        Entry::Finding(path, finding) => columns::label(path, finding),
        entry => sentence(entry),
    })
}

/// Its baseline and its new value, if those are short.
pub fn worst_values(files: &[FileReport]) -> Option<[String; 2]> {
    let Entry::Finding(path, finding) = worst(files, 1).0.pop()? else { return None };
    columns::values(path, finding)
}

/// The rules that would pass those of the `top` worst that may be harmless, each once.
pub fn suggestions(files: &[FileReport], top: usize) -> Vec<&Suggestion> {
    let mut suggestions = Vec::<&Suggestion>::new();
    for entry in worst(files, top).0 {
        if let Entry::Finding(_, Finding { suggestion: Some(suggestion), .. }) = entry
            && suggestions.iter().all(|known| known.rule != suggestion.rule)
        {
            suggestions.push(suggestion);
        }
    }
    suggestions
}

/// Those rules, as lines.
pub fn suggested(files: &[FileReport], top: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for alike in suggestions(files, top).chunk_by(|one, next| one.condition == next.condition) {
        lines.push(format!("{}, put this above the other rules in basemint.toml:", alike[0].condition));
        lines.extend(alike.iter().flat_map(|one| one.rule.lines()).map(|line| format!("    {line}")));
    }
    lines
}

/// The `top` worst differences as columns that fit `room`, their tolerances, and the suggested rules.
pub fn explained(files: &[FileReport], top: usize, room: usize) -> Vec<String> {
    let (entries, rest) = worst(files, top);
    let limits = columns::limits(&entries).into_iter().map(|limit| format!("tolerance: {limit}"));
    let notes = rest.into_iter().chain(limits).flat_map(|note| wrapped(&note, room));
    columns::table(&entries, room).into_iter().chain(notes).chain(suggested(files, top)).collect()
}
