//! The short form of the report, for a pull request or a job summary.

use std::cmp::Reverse;

use super::Trend;
use super::finding_row::FindingRow;
use super::review::{Review, Subject, Tone, failing};
use crate::terminal::{clipped, count};
use crate::verdict::CaseReport;

/// GitHub refuses a comment of more than 65,536 characters. A report has four parts of this size at most.
const PART_BYTES: usize = 15_000;
/// Of each case's details, and of its warnings.
const NOTES: usize = 5;

/// Anyone's text, as a code span: only there do links, mentions, emoji and HTML all stay text.
fn code(text: &str) -> String {
    let text = clipped(text);
    if text.trim().is_empty() {
        return String::new();
    }
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0) + 1);
    let pad = if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// The same in a table. Renderers disagree on a bar after a backslash, so a space parts the two.
fn cell(text: &str) -> String {
    code(&text.replace("\\|", "\\ |")).replace('|', "\\|")
}

fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

/// As many `items` as fit in `room`, and how many of `total` are left out.
fn part(head: &str, items: impl Iterator<Item = String>, total: usize, room: usize) -> String {
    let (mut text, mut shown) = (format!("\n{head}"), 0);
    for item in items {
        if text.len() + item.len() > room {
            break;
        }
        text += &item;
        shown += 1;
    }
    match total - shown {
        _ if total == 0 => String::new(),
        0 => text,
        more => format!("{text}\nAnd {more} more.\n"),
    }
}

/// `top` is how many differences to list, or 0 for all that fit.
pub fn render(review: &Review, top: usize) -> String {
    let (tone, verdict) = review.verdict();
    let mark = match tone {
        Tone::Good => "✅",
        Tone::Bad => "❌",
        Tone::Notable | Tone::Plain => "⚠️",
    };
    let mut text = format!("### {mark} basemint: {verdict}\n");
    let sides = review.sides().into_iter().map(|(role, name)| format!("{role} {}.", code(name)));
    let facts = Vec::from_iter(sides.chain(review.tally().map(|tally| format!("Files: {tally}."))));
    if !facts.is_empty() {
        text += &format!("\n{}\n", facts.join(" "));
    }
    let (notable, quiet) = review.split();
    let has_cases = !matches!(review.subject, Subject::Diff { .. });
    if has_cases || review.cases.iter().all(|case| failing(case).is_empty()) {
        text += &part("", notable.iter().map(|case| case_item(review, case)), notable.len(), PART_BYTES);
    }
    text += &differences(review, top, has_cases);
    text.extend(review.trend.as_ref().map(trend));
    if has_cases && !quiet.is_empty() {
        let list = part("", quiet.iter().map(|case| case_item(review, case)), quiet.len(), PART_BYTES);
        text += &format!(
            "\n<details><summary>{} with nothing to review</summary>\n{list}\n</details>\n",
            count(quiet.len(), "case")
        );
    }
    text
}

fn case_item(review: &Review, case: &CaseReport) -> String {
    let mut item = format!("- **{}** {}: {}\n", review.status(case).1, code(&case.case), code(&case.message));
    let mut notes = |lead: &str, lines: &[String], more: usize| {
        item.extend(
            lines
                .iter()
                .filter(|line| !line.trim().is_empty())
                .map(|line| format!("  - {lead}{}\n", code(line))),
        );
        item.extend((more > 0).then(|| format!("  - and {more} more\n")));
    };
    // A command's output ends with its cause.
    let skipped = case.details.len().saturating_sub(NOTES);
    notes("", &case.details[skipped..], skipped);
    notes(
        "**warning** ",
        &case.warnings[..case.warnings.len().min(NOTES)],
        case.warnings.len().saturating_sub(NOTES),
    );
    notes("hint: ", case.hint.as_slice(), 0);
    item
}

fn differences(review: &Review, top: usize, has_cases: bool) -> String {
    let (mut found, mut omitted) = (Vec::new(), 0);
    for (case, file) in
        review.cases.iter().flat_map(|case| failing(case).into_iter().map(move |file| (case, file)))
    {
        let changes = file.findings.iter().map(|finding| finding.change);
        let changes = file.findings.is_empty().then(|| file.change()).into_iter().chain(changes);
        found.extend(changes.enumerate().map(|(nth, change)| (change, case, file, nth)));
        omitted += file.omitted_findings as usize;
    }
    found.sort_by_key(|(change, ..)| Reverse(*change));
    let rows =
        found.iter().take(if top == 0 { usize::MAX } else { top }).filter_map(|(_, case, file, nth)| {
            let found = FindingRow::all(file).nth(*nth)?;
            let change = match found.sentence.is_empty() {
                true if found.at.is_empty() => format!("{} → {}", cell(&found.baseline), cell(&found.new)),
                true => format!("{} → {} at {}", cell(&found.baseline), cell(&found.new), cell(&found.at)),
                false => cell(&found.sentence),
            };
            let cells = [
                cell(&case.case),
                cell(&file.path),
                cell(&found.key),
                change,
                found.relative,
                found.differing,
            ];
            Some(row(&cells[usize::from(!has_cases)..]))
        });
    let (case, rule) = if has_cases { ("| Case ", "|---") } else { ("", "") };
    let head =
        format!("{case}| File | Quantity | Worst values | Change | Differ |\n{rule}|---|---|---|--:|--:|\n");
    part(&head, rows, found.len() + omitted, PART_BYTES)
}

fn trend(trend: &Trend) -> String {
    const ROOM: usize = PART_BYTES / 6;
    let mut text = format!("\n#### Across {}\n", count(trend.runs.len(), "run"));
    for (title, group) in trend.groups() {
        let head = format!(
            "**{title}**\n\n| Case | File | Quantity | Broke in | Fixed in |\n|---|---|---|---|---|\n"
        );
        let rows = group.iter().map(|found| {
            let fixed_in = found.fixed_in.as_deref().unwrap_or_default();
            row(&[&found.case, &found.file, &found.key, &found.broke_in, fixed_in].map(cell))
        });
        text += &part(&head, rows, group.len(), ROOM);
    }
    for (title, moves) in trend.rankings() {
        let head = format!("**{title}**\n\n| Case | Before | Now |\n|---|---|---|\n");
        let rows =
            moves.iter().map(|case| row(&[cell(&case.case), case.before.to_string(), case.now.to_string()]));
        text += &part(&head, rows, moves.len(), ROOM);
    }
    text
}
