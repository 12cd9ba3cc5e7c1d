//! Differences as lines of text.

use std::cmp::Reverse;
use std::fmt::{self, Display, Formatter};

use basemint_compare::{FileReport, ONLY_NEW, Status, Suggestion};
use serde::Serialize;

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
        if self.different > 0
            && self.only_new == self.different
            && self.unreadable + self.not_compared + self.unseen == 0
        {
            write!(out, "; {ONLY_NEW}")?;
        }
        match self.passed_by_allowance {
            0 => Ok(()),
            1 => out.write_str("; 1 value passed only as noise near zero"),
            count => write!(out, "; {count} values passed only as noise near zero"),
        }
    }
}

/// The `top` worst differences across `files`, or all for 0, and then how many are left out.
pub fn worst_first(files: &[FileReport], top: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for file in files.iter().filter(|file| !file.status.passes()) {
        let whole_file = match file.status {
            Status::Missing => Some("missing: only the baseline has this file".to_owned()),
            Status::Extra => Some("extra: the baseline has no such file".to_owned()),
            Status::Unreadable | Status::NotCompared => {
                Some(format!("{}: {}", file.status, file.cause.as_deref().unwrap_or_default()))
            }
            _ => None,
        };
        lines.extend(whole_file.map(|text| (file.severity(), format!("{}: {text}", file.path))));
        lines.extend(
            file.findings.iter().map(|finding| (finding.severity, format!("{}: {finding}", file.path))),
        );
    }
    lines.sort_by_key(|(severity, _)| Reverse(*severity));
    let shown = if top == 0 { lines.len() } else { top.min(lines.len()) };
    let hidden = (lines.len() - shown) as u64;
    let more = hidden + files.iter().map(|file| file.omitted_findings).sum::<u64>();
    let rest = (more > 0)
        .then(|| format!("and {more} more{}", if hidden > 0 { "; --top 0 lists them" } else { "" }));
    lines.into_iter().take(shown).map(|(_, line)| line).chain(rest).collect()
}

/// The same, and then the rule that would pass each of those that may be harmless.
pub fn explained(files: &[FileReport], top: usize) -> Vec<String> {
    let mut findings = Vec::from_iter(files.iter().flat_map(|file| &file.findings));
    findings.sort_by_key(|finding| Reverse(finding.severity));
    let shown = findings.into_iter().take(if top == 0 { usize::MAX } else { top });
    let (mut lines, mut said) = (worst_first(files, top), Vec::<&Suggestion>::new());
    for suggestion in shown.filter_map(|finding| finding.suggestion.as_ref()) {
        if said.iter().any(|known| known.rule == suggestion.rule) {
            continue;
        }
        if said.last().is_none_or(|last| last.condition != suggestion.condition) {
            lines.push(format!("{}, put this above the other rules in basemint.toml:", suggestion.condition));
        }
        lines.extend(suggestion.rule.lines().map(|line| format!("    {line}")));
        said.push(suggestion);
    }
    lines
}
