//! `report --merge`.

use std::path::PathBuf;

use crate::cli::Context;
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::Selection;
use crate::cli::totals::sum_up;
use crate::error::{Exit, Result};
use crate::report::{Subject, closing};
use crate::shard::{Results, join};
use crate::store::Traffic;
use crate::verdict::Outcome;

pub fn merge(
    context: &Context,
    paths: &[PathBuf],
    selection: &Selection,
    mut reporting: Reporting,
) -> Result<Exit> {
    let (printer, project) = (&context.printer, context.project_if_any()?);
    let mut joined = join(Results::load_all(paths)?)?;
    project.as_ref().map(|project| joined.require_commit_of(project)).transpose()?;
    // Shards know what all of them were given. Other results do not.
    if !joined.is_of_shards() || !selection.wanted().is_all() {
        let project = project.ok_or_else(|| joined.lacks_project())?;
        joined.require(&selection.of(&project)?, &project.cases()?);
    }
    let (is_gate, reports) = (joined.is_of_gate(), Vec::from_iter(joined.reports.into_values()));
    for report in &reports {
        match report.status {
            Outcome::Skipped if is_gate => {
                report
                    .warnings
                    .iter()
                    .for_each(|warning| printer.warn(&format!("{}: {warning}", report.case)));
            }
            _ => reporting.print(printer, report, reports.len()),
        }
    }
    reporting.drawn = Some(joined.drawings);
    let subject = if is_gate { Subject::Gate { pending: 0 } } else { Subject::Run };
    let exit = sum_up(printer, subject, &reports, &[], Traffic::default(), &reporting)?;
    closing(&reports, false).iter().for_each(|line| printer.line(line));
    Ok(exit)
}
