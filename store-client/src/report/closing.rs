//! How a sweep ends: its failed cases as a table, worst first, and the next command.

use basemint_compare::Change;

use super::{Review, Subject};
use crate::terminal::layout::{GAP, WIDTH, aligned, elided, widths, wrapped};
use crate::verdict::{CaseReport, Outcome, worst_values};

/// A longer id gives up its middle.
const ID_ROOM: usize = 50;
/// With less for the worst quantity's name, its values give way.
const NAME_ROOM: usize = 24;

/// No line if all is well, or if a lone case has just said it all.
/// `are_all`: no other case has failed in its last check.
pub fn closing<'a>(reports: impl IntoIterator<Item = &'a CaseReport>, are_all: bool) -> Vec<String> {
    let mut failed = Review::new(Subject::Run, reports.into_iter().collect(), None).cases;
    let is_alone = failed.len() == 1;
    failed.retain(|report| report.status >= Outcome::Failed);
    if failed.is_empty() || is_alone {
        return Vec::new();
    }
    let row = |report: &&CaseReport| {
        let change = match report.change() {
            _ if report.status == Outcome::Error => "error".into(),
            Change::NotCompared => "failed".into(),
            change => change.to_string(),
        };
        let [baseline, new] = worst_values(&report.files).unwrap_or_default();
        [elided(&report.case, ID_ROOM), change, baseline, new, report.culprit()]
    };
    let mut rows = Vec::from_iter(failed.iter().map(row));
    let [baseline, new] = if widths(&rows)[2] > 0 { ["BASELINE", "NEW"] } else { [""; 2] };
    rows.insert(0, ["CASE", "CHANGE", baseline, new, "WORST"].map(String::from));

    let mut widths = widths(&rows);
    let room = |widths: &[usize]| {
        WIDTH.saturating_sub(widths[..4].iter().filter(|width| **width > 0).map(|width| width + GAP).sum())
    };
    if room(&widths) < NAME_ROOM {
        widths[2..4].fill(0);
    }
    let table = rows.into_iter().map(|mut row| {
        row[4] = elided(&row[4], room(&widths));
        aligned(&row, &widths)
    });
    [String::new()].into_iter().chain(table).chain([String::new()]).chain(next(&failed, are_all)).collect()
}

/// The hint of `first`, with its commands for each of `failed` that has the same one.
fn shared_hint(first: &CaseReport, failed: &[&CaseReport]) -> Option<String> {
    const MOST_NAMED: usize = 20;
    let for_cases = |report: &CaseReport, ids: &str| {
        Some(report.hint.as_ref()?.replace(&format!(" {}`", report.case), &format!(" {ids}`")))
    };
    let shape = for_cases(first, "")?;
    let alike = failed.iter().filter(|report| for_cases(report, "").as_ref() == Some(&shape));
    let ids = Vec::from_iter(
        alike.map(|report| report.case.as_str()).filter(|id| !id.starts_with('-')).take(MOST_NAMED),
    );
    Some(match shlex::try_join(ids.iter().copied()) {
        Ok(all) if ids.len() > 1 => format!("next: for {} of them, {}", ids.len(), for_cases(first, &all)?),
        _ => format!("next: for {}, {}", first.case, first.hint.as_ref()?),
    })
}

fn next(failed: &[&CaseReport], are_all: bool) -> Vec<String> {
    if !failed.iter().any(|report| report.is_reviewable()) {
        let hint = failed.iter().find_map(|report| shared_hint(report, failed));
        return wrapped(
            &hint.unwrap_or("next: fix what the errors above name, and run the same command again".into()),
            WIDTH,
        );
    }
    let sizes = Vec::from_iter(
        failed.iter().filter(|report| report.is_reviewable()).filter_map(|report| report.measured().ok()),
    );
    let ids = shlex::try_join(failed.iter().map(|report| report.case.as_str())).unwrap_or_default();
    let separator = if failed.iter().any(|report| report.case.starts_with('-')) { " --" } else { "" };
    let these = if are_all { String::new() } else { format!("{separator} {ids}") };
    let mint = match limit_within(&sizes, sizes.len() < failed.len()) {
        Some(limit) => {
            let below = sizes.iter().filter(|size| **size < limit).count();
            format!(
                "`basemint mint --failed --below {limit:e} --bump-version{these}` accepts the {below} that moved least"
            )
        }
        None if failed.iter().all(|report| report.is_reviewable()) => {
            format!("`basemint mint --failed --bump-version{these}` accepts them all")
        }
        None => format!("`basemint check --failed{these}` runs them again"),
    };
    vec![format!("next: `basemint review{these}` shows them one by one"), format!("  or: {mint}")]
}

/// A power of ten that parts slight changes from the rest: from much larger ones, or from those that have no size.
fn limit_within(descending: &[f64], has_others: bool) -> Option<f64> {
    let gap = descending.windows(2).find(|pair| pair[0] >= 30.0 * pair[1]).map(|pair| pair[1]);
    let largest = gap.or(descending.first().copied().filter(|_| has_others))?;
    format!("1e{}", (1.5 * largest).log10().ceil()).parse().ok().filter(|limit| *limit <= 0.01)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_limit_is_offered_only_where_slight_changes_stand_apart() {
        for (sizes, has_others, limit) in [
            (&[0.091, 1.1e-4, 9.9e-5, 5e-5][..], false, Some(1e-3)),
            (&[0.091, 9.9e-5], false, Some(1e-3)),
            (&[1e-4, 2e-5], false, None),
            (&[1e-5, 2e-6], true, Some(1e-4)),
            (&[9.0, 0.1], false, None),
            (&[], true, None),
        ] {
            assert_eq!(super::limit_within(sizes, has_others), limit, "{sizes:?}");
        }
    }
}
