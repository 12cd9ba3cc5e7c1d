//! `ci-gate --verify`: carries out a ruling.

use super::{Action, Ruling};
use crate::baseline::judge::Standard;
use crate::baseline::verify::Trial;
use crate::baseline::{Label, Tools};
use crate::error::Result;
use crate::git::Past;
use crate::report::{CaseReport, Outcome};

/// `None` where the ruling asks for nothing.
pub fn verify(tools: &Tools, past: &Past, ruling: &Ruling) -> Result<Option<CaseReport>> {
    let (Some(case), Some(head), Action::Replay | Action::Execute) =
        (&past.head, &ruling.manifest, ruling.action)
    else {
        return Ok(None);
    };
    // Without a bump, a pull request cannot pass by loosening the rules that judge it.
    let unbumped_base = past.valid_base_manifest().filter(|base| head.version <= base.version);
    let standard = Standard::of(if unbumped_base.is_some() { &past.base } else { case })?;
    let trial = |label| Trial { tools, case, standard: &standard, label };
    let labels = (Label::own("gate"), Label::own("gate-replay"));

    let mut steps = Vec::new();
    if ruling.action == Action::Execute {
        steps.push(("executed", trial(&labels.0).check(false)?));
    }
    if !head.native.is_empty() {
        steps.push(("replayed", trial(&labels.1).replay()?));
    }
    if let Some(base) = unbumped_base
        .filter(|base| !base.native.is_empty() && !head.native.is_empty() && base.native != head.native)
    {
        let mut report =
            CaseReport::compared(&case.id, standard.natives(tools.blobs, &base.native, &head.native, None)?);
        if report.status == Outcome::Failed {
            report.hint = Some(format!(
                "such a change takes a new version: run {}",
                case.command("mint --bump-version --from-replay")
            ));
        }
        steps.push(("native files against the base's", report));
    }
    Ok(CaseReport::of_steps(steps))
}
