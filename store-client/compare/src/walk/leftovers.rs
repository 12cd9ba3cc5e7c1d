//! The rows that only one side of a frame has.

use std::collections::BTreeSet;

use basemint_model::{Aside, Frame, Key, Slots};

use super::Walk;
use crate::align::Unpaired;
use crate::judge::Judge;
use crate::outcome::{Finding, Outcome, Suggestion};

/// Rows that may be a result or may be nothing are reported as what they are, with the rule that leaves them out.
pub(super) fn record(
    walk: &mut Walk,
    owner: &Key,
    frames: [&Frame; 2],
    titles: Unpaired,
    rows: Unpaired,
    judges: &Slots<Judge>,
) {
    walk.ledger.note_ignored_lines(rows.ignored_any);
    let (mut doubtful, mut patterns) = (Vec::new(), BTreeSet::new());
    for counts in titles.rows.into_values() {
        doubtful.push(("above the header", counts));
        patterns.extend(
            frames.iter().flat_map(|frame| frame.titles.lines()).map(|title| title_pattern(title.text)),
        );
    }
    for ((quantity, aside), counts) in rows.rows {
        if let Some(aside) = aside {
            let (what, pattern) = match aside {
                Aside::Empty => ("rows of empty cells", r#"^[\s,;|"]*$"#),
                Aside::Comment => ("comments", "^#"),
            };
            doubtful.push((what, counts));
            patterns.insert(pattern.into());
            continue;
        }
        let is_named = quantity != Key::default();
        let (key, rules) = (if is_named { &quantity } else { owner }, walk.rules.of(&quantity));
        if is_named
            && rules.allows_extra()
            && !counts.has(0)
            && judges.find(key).is_none()
            && !rules.ignores(key)
        {
            walk.ledger.record(key, Outcome::Added);
            continue;
        }
        let findings = counts.findings(key.shown());
        let is_excused = is_named && (rules.ignores(key) || rules.is_optional());
        walk.ledger
            .record(key, if is_excused { Outcome::Ignored } else { Outcome::Differs(findings.collect(), 0) });
    }
    // One rule for them all, since only the first `ignore_lines` that matches a file applies.
    let known = walk.rules.read.ignore_lines.as_ref().map_or(&[][..], |set| set.patterns());
    for (what, counts) in doubtful {
        let suggestion = Suggestion::of_lines(walk.rules.name, known.iter().chain(&patterns));
        let finding = |difference| Finding {
            suggestion: Some(suggestion.clone()),
            ..Finding::structural(what, difference)
        };
        walk.ledger.record(owner, Outcome::Differs(counts.differences().map(finding).collect(), 0));
    }
}

/// A title is kept as its cells, whatever parted and quoted them.
fn title_pattern(title: &[u8]) -> String {
    let cells = Vec::from_iter(String::from_utf8_lossy(title).split(", ").map(regex::escape));
    format!(r"^\W*{}\W*$", cells.join(r"\W+"))
}
