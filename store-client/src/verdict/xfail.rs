//! What `xfail` excuses: the mismatch that was known.

use basemint_compare::{Aspect, Difference, FileReport, Status};
use basemint_config::client::Xfail;

use super::compare::compare_runs;
use super::criteria::Criteria;
use super::losses::Losses;
use super::side::Side;
use crate::error::{Error, Result};

/// Why `xfail` does not cover `files`, which are what `criteria` make of `sides`.
pub fn shortfall(
    xfail: &Xfail,
    files: &[FileReport],
    losses: &Losses,
    sides: [&Side; 2],
    criteria: &Criteria,
) -> Result<Option<String>> {
    let non_finite = losses.non_finite.first().map(|line| format!("a new NaN or infinity, as in {line}"));
    let vanished = || losses.vanished.first().map(|line| format!("a lost key, as in {line}"));
    if let Some(loss) = non_finite.or_else(|| files.iter().find_map(loss_in)).or_else(vanished) {
        return Ok(Some(format!("`xfail` never excuses {loss}")));
    }
    let Some(case) = criteria.case().filter(|_| !xfail.places.is_empty()) else { return Ok(None) };
    let rules = criteria
        .rules
        .replaced(xfail.places.iter().chain(criteria.rules.applying()))
        .map_err(|error| Error::caused_by(&error))?;
    let rest =
        compare_runs(sides[0], sides[1], &Criteria { rules: rules.for_case(&case.id), ..criteria.clone() })?;
    let other = rest.files.into_iter().find(|file| !file.status.passes());
    Ok(other.map(|file| {
        let key = file
            .findings
            .first()
            .filter(|finding| !finding.label().is_empty())
            .map(|finding| format!(": {}", finding.label()));
        format!("`xfail` does not name {}{}", file.path, key.unwrap_or_default())
    }))
}

fn loss_in(file: &FileReport) -> Option<String> {
    let of_finding = file.findings.iter().find_map(|finding| match &finding.difference {
        Difference::Missing => Some("a lost key"),
        Difference::Structure { aspect: Aspect::Size, new, .. } if new == "0 bytes" => {
            Some("an emptied file")
        }
        _ => None,
    });
    let loss = if file.status == Status::Missing { Some("a lost file") } else { of_finding };
    loss.map(|loss| format!("{loss}, as in {}", file.path))
}
