//! The search for the first commit that moved a case's result.

use std::collections::HashMap;

use basemint_compare::{Aspect, Change, Difference, Finding, Status};
use serde::Serialize;

use super::trial::{Baseline, Trial};
use crate::error::{Error, Result};
use crate::git::{Commit, Repo};
use crate::project::Case;
use crate::verdict::{CaseReport, Outcome};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Holds,
    Moved,
    /// It does not build or run, or its outputs cannot be read.
    Skipped,
}

#[derive(Serialize)]
pub struct Tried {
    #[serde(flatten)]
    pub commit: Commit,
    pub verdict: Mark,
    /// Its change, or why it was skipped.
    pub message: String,
}

#[derive(Serialize)]
pub struct Found {
    /// The first that is known to have moved the result.
    #[serde(flatten)]
    pub commit: Commit,
    /// Those just before it that were skipped. Any of them may be the first.
    pub suspects: Vec<Commit>,
    pub case: CaseReport,
}

#[derive(Serialize)]
pub struct Findings {
    #[serde(flatten)]
    pub first: Found,
    /// Where the first moved it far less than the last has: the one that brought most of that.
    pub larger: Option<Found>,
    pub tried: Vec<Tried>,
}

pub struct Search<'a> {
    repo: &'a Repo,
    trial: Trial<'a>,
    /// A change of numbers by less than this is none.
    above: Option<f64>,
    tell: &'a dyn Fn(&Tried),
    tried: Vec<Tried>,
    judged: HashMap<String, Result<CaseReport>>,
    /// Whether the bad commit, which is tried first, wrote nothing.
    seeks_blank: Option<bool>,
}

fn has_no_output(report: &CaseReport) -> bool {
    let is_emptied = |finding: &Finding| matches!(&finding.difference, Difference::Structure { aspect: Aspect::Size, new, .. } if new == "0 bytes");
    let mut compared =
        report.files.iter().filter(|file| file.compared && file.status != Status::Extra).peekable();
    compared.peek().is_some()
        && compared.all(|file| file.status == Status::Missing || file.findings.iter().any(is_emptied))
}

/// Of `open` commits, best first. Broken ones come in runs, so each that was skipped in a row doubles the step aside.
fn next_to_try(open: usize, skipped_in_a_row: u32) -> usize {
    (2_usize.saturating_pow(skipped_in_a_row) - 1).min(open / 2)
}

impl<'a> Search<'a> {
    pub fn new(repo: &'a Repo, trial: Trial<'a>, above: Option<f64>, tell: &'a dyn Fn(&Tried)) -> Self {
        Self { repo, trial, above, tell, tried: Vec::new(), judged: HashMap::new(), seeks_blank: None }
    }

    /// `good` is an ancestor of `bad`.
    pub fn between(mut self, good: &str, bad: &str) -> Result<Findings> {
        let baseline = self.baseline_at(good)?;
        let case = self.trial.case;
        let at_bad = match self.try_commit(bad, &baseline)? {
            Ok(report) if self.has_moved(&report) => report,
            Ok(_) => {
                return Err(Error::new(format!(
                    "{} holds at {bad:.10} too, so no commit up to it moved the result",
                    case.id
                ))
                .hint("if `check` fails here, the cause is not committed, or lies outside git"));
            }
            Err(error) => {
                return Err(error
                    .about(format!("{bad:.10} cannot be judged"))
                    .hint("name another with --bad"));
            }
        };
        let first = self.narrow(good, bad, at_bad.clone(), &baseline)?;
        let whole = match at_bad.change() {
            Change::Moved(size) => size,
            _ => f64::INFINITY,
        };
        let slight =
            first.case.measured().ok().filter(|size| 10.0 * size < whole && first.commit.commit != bad);
        self.above = slight.map(|size| if whole.is_finite() { whole / 2.0 } else { 10.0 * size });
        let larger = slight.map(|_| self.narrow(&first.commit.commit, bad, at_bad, &baseline)).transpose()?;
        Ok(Findings { first, larger, tried: self.tried })
    }

    /// `report` is that of `bad`.
    fn narrow(
        &mut self,
        good: &str,
        bad: &str,
        mut report: CaseReport,
        baseline: &Baseline,
    ) -> Result<Found> {
        let (mut good, mut bad, mut skipped, mut in_a_row) =
            (vec![good.to_owned()], bad.to_owned(), Vec::new(), 0);
        loop {
            let suspects = self.repo.suspects(&bad, &good)?.into_iter().filter(|commit| *commit != bad);
            let (suspects, mut open): (Vec<_>, Vec<_>) =
                suspects.partition(|commit| skipped.contains(commit));
            if open.is_empty() {
                let suspects =
                    suspects.iter().map(|commit| self.repo.describe(commit)).collect::<Result<_>>()?;
                return Ok(Found { commit: self.repo.describe(&bad)?, suspects, case: report });
            }
            let commit = open.swap_remove(next_to_try(open.len(), in_a_row));
            let judged = self.try_commit(&commit, baseline)?;
            in_a_row = if judged.is_err() { in_a_row + 1 } else { 0 };
            match judged {
                Ok(moved) if self.has_moved(&moved) => (bad, report) = (commit, moved),
                Ok(_) => good.push(commit),
                Err(_) => skipped.push(commit),
            }
        }
    }

    fn has_moved(&self, report: &CaseReport) -> bool {
        let is_slight = |above| report.measured().is_ok_and(|size| size < above);
        report.status != Outcome::Ok && !self.above.is_some_and(is_slight)
    }

    /// Today's, if `good` holds against it. Or else its own, since a later commit may have recorded the move.
    fn baseline_at(&mut self, good: &str) -> Result<Baseline> {
        let (case, printer) = (self.trial.case, self.trial.tools.printer);
        let unjudged = |error: Error| {
            error.about(format!("{good:.10} cannot be judged")).hint(match self.trial.build {
                Some(_) => "name a later commit with --good",
                None => "each commit is checked out clean: if the program must be built, give --build",
            })
        };
        let today = Baseline::of(case)?;
        let mut run = {
            let _busy = printer.busy(&format!("trying {good:.10}"));
            self.trial.worktree.check_out(good)?;
            self.trial.run().map_err(unjudged)?
        };
        let mut first = None;
        for (baseline, is_its_own) in [(today, false), (run.recorded.take(), true)] {
            let Some(baseline) = baseline else { continue };
            match self.trial.judge(&run, &baseline) {
                Ok(report) if !self.has_moved(&report) => {
                    if is_its_own {
                        printer.note(&format!(
                            "every commit is held to the baseline that {good:.10} has, which is not today's"
                        ));
                    }
                    self.note(good, &Ok(report))?;
                    return Ok(baseline);
                }
                judged => first = first.or(Some(judged)),
            }
        }
        Err(match first {
            Some(Ok(report)) => Error {
                details: report.explanation(3),
                ..Error::new(format!("{} already differs from its baseline at {good:.10}", case.id))
            }
            .hint("name an earlier commit with --good; and `execute` must run the program of the commit, not one from elsewhere"),
            Some(Err(error)) => error.about(format!("{good:.10} cannot be judged")),
            None => Error::new(format!("{} has no baseline to hold the commits to", case.id)),
        })
    }

    /// The inner error is the commit's own fault.
    fn try_commit(&mut self, commit: &str, baseline: &Baseline) -> Result<Result<CaseReport>> {
        if let Some(judged) = self.judged.get(commit) {
            return Ok(judged.clone());
        }
        let _busy = self.trial.tools.printer.busy(&format!("trying {commit:.10}"));
        let ran = self.trial.worktree.check_out(commit).and_then(|()| self.trial.run());
        let mut judged = ran.and_then(|run| self.trial.judge(&run, baseline));
        // Some solvers refuse their input and exit 0. Only where `--bad` does so too is that what is sought.
        let is_blank = judged.as_ref().is_ok_and(has_no_output);
        if !*self.seeks_blank.get_or_insert(is_blank) && is_blank {
            judged = Err(Error::new("all its outputs are empty or missing"));
        }
        self.judged.insert(commit.into(), judged.clone());
        self.note(commit, &judged).map(|()| judged)
    }

    fn note(&mut self, commit: &str, judged: &Result<CaseReport>) -> Result<()> {
        let (verdict, message) = match judged {
            Ok(report) if report.status == Outcome::Ok => (Mark::Holds, String::new()),
            Ok(report) => {
                (if self.has_moved(report) { Mark::Moved } else { Mark::Holds }, report.change().to_string())
            }
            Err(error) => (Mark::Skipped, error.message.clone()),
        };
        let tried = Tried { commit: self.repo.describe(commit)?, verdict, message };
        (self.tell)(&tried);
        self.tried.push(tried);
        Ok(())
    }
}

/// The good and the bad commit. Where the good one lies on another branch, the search starts where that began.
pub fn ends(repo: &Repo, names: [&str; 2]) -> Result<[String; 2]> {
    let [good, bad] = names.map(|name| {
        let hint = "`git log --oneline` shows the commits; a shallow clone needs `git fetch --unshallow`";
        repo.commit(name)?.ok_or_else(|| Error::new(format!("there is no commit `{name}`")).hint(hint))
    });
    let (good, bad) = (good?, bad?);
    match repo.merge_base([&good, &bad])?.filter(|start| *start != bad) {
        Some(start) => Ok([start, bad]),
        None => Err(Error::new(format!("`{}` does not come before `{}`", names[0], names[1]))
            .hint("give --good an earlier commit")),
    }
}

pub fn require_deterministic(case: &Case) -> Result<()> {
    if case.ensemble.is_some() {
        return Err(Error::new(format!(
            "{} is an ensemble, and one verdict of chance would lead the search astray",
            case.id
        ))
        .hint("bisect a short, deterministic case of the same code"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_run_of_broken_commits_is_left_in_few_steps() {
        assert_eq!([0, 1, 2, 3, 9, 99].map(|skipped| super::next_to_try(40, skipped)), [0, 1, 3, 7, 20, 20]);
        assert_eq!(super::next_to_try(1, 5), 0);
    }
}
