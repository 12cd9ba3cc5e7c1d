use serde_json::json;

use crate::cli::Context;
use crate::cli::options::recording::size;
use crate::cli::options::reporting::Reporting;
use crate::cli::options::selection::ThisMachine;
use crate::error::{Error, Exit, Result};
use crate::git::{Commit, Repo, Worktree};
use crate::project::select_one;
use crate::review::bisect::{Findings, Found, Mark, Search, Tried, ends, require_deterministic};
use crate::review::trial::Trial;
use crate::run::Fit;
use crate::store::Choice;
use crate::system::folders;
use crate::terminal::layout::{WIDTH, elided};
use crate::terminal::{BAD, GOOD, NOTABLE, Printer, count};

/// Find the first commit that moved a case's result
///
/// It works in a worktree of its own, so your checkout and its slots stay as they are. Submodules come from your
/// checkouts of them. Each commit's own basemint.toml says how the case is executed, or yours if it lacks the case.
///
/// Your rules and your `extract` judge every commit against your baseline, or against that of --good if --good does
/// not match yours. If the first commit explains under a tenth of the change, the commit that brought most is named
/// too.
///
/// A commit that does not build or run is skipped. The exit status is 0 once the commit is found, and 2 if a skipped
/// one may be the first. Ensembles and `same_as` cases cannot be bisected.
#[derive(clap::Args)]
#[command(after_help = "Example:
  basemint bisect coarse --good v1.4 --build 'make -j8'")]
pub struct Args {
    /// The id of a case
    case: String,
    /// Name a commit at which the result was still right
    #[arg(long, value_name = "REF")]
    good: String,
    /// Name a commit at which it is wrong
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    bad: String,
    /// Build each commit with this shell command
    ///
    /// It runs in the project's folder of a clean checkout, and `execute` must run what it builds. $BASEMINT_CHECKOUT
    /// is your own project's folder, for linking files that git does not hold.
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// Ignore changes below this size, such as 0.1%
    ///
    /// These are the changes that `mint --below` would accept.
    #[arg(long, value_name = "SIZE", value_parser = size)]
    above: Option<f64>,
    /// List the N worst differences
    ///
    /// 0 lists all.
    #[arg(long, value_name = "N", default_value_t = Reporting::TOP)]
    top: usize,
    #[command(flatten)]
    machine: ThisMachine,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (project, printer) = (context.project()?, &context.printer);
        let all = project.cases()?;
        let named = select_one(all.clone(), &self.case)?;
        let case =
            &self.machine.running().resolve(vec![named.clone()], &all, Fit::Closest)?.pop().unwrap_or(named);
        require_deterministic(case)?;
        let repo = Repo::around(&project.dir)?
            .ok_or_else(|| Error::new("the project is not in a git repository, so it has no commits"))?;
        let [good, bad] = ends(&repo, [&self.good, &self.bad])?;

        let (blobs, worktree) = (context.blobs(&project)?, Worktree::new(&repo, &folders::cache()?)?);
        let (tools, store) = (&context.tools(&blobs), blobs.choice().ok().and_then(Choice::as_flag));
        let trial = Trial { tools, case, worktree: &worktree, build: self.build.as_deref(), store };
        let tell = |tried: &Tried| tell(printer, tried);
        let search = Search::new(&repo, trial, self.above, &tell);
        let found = search.between(&good, &bad).map_err(|error| Error { exit: Exit::Unable, ..error })?;
        Ok(self.conclude(printer, &found))
    }

    fn conclude(&self, printer: &Printer, findings: &Findings) -> Exit {
        self.show(
            printer,
            &findings.first,
            &format!("the first commit that moved {}", findings.first.case.case),
        );
        findings
            .larger
            .iter()
            .for_each(|found| self.show(printer, found, "the commit that brought most of its change"));
        let all = [&findings.first].into_iter().chain(&findings.larger);
        let suspects = Vec::from_iter(all.flat_map(|found| &found.suspects).map(named));
        let mut document = json!(findings);
        document["status"] = if suspects.is_empty() { "found" } else { "ambiguous" }.into();
        printer.document(&document);
        if suspects.is_empty() {
            return Exit::Good;
        }
        let cause = format!(
            "{} just before could not be judged, and may have moved it",
            count(suspects.len(), "commit")
        );
        printer.error(&Error { details: suspects, ..Error::new(cause) });
        Exit::Unable
    }

    fn show(&self, printer: &Printer, Found { commit, suspects, case }: &Found, title: &str) {
        let title =
            format!("{title}{}:", if suspects.is_empty() { "" } else { ", of those that could be judged" });
        let commit = format!("  {} ({}, {})", named(commit), commit.author, commit.date);
        let differences = case.explanation(self.top).into_iter().map(|line| format!("  {line}"));
        [String::new(), title, commit, String::new()]
            .into_iter()
            .chain(differences)
            .for_each(|line| printer.line(&line));
    }
}

fn named(commit: &Commit) -> String {
    format!("{:.10} {}", commit.commit, commit.subject)
}

fn tell(printer: &Printer, tried: &Tried) {
    let (style, lead) = match tried.verdict {
        Mark::Holds => (GOOD, "holds  "),
        Mark::Moved => (BAD, "moved  "),
        Mark::Skipped => (NOTABLE, "skip   "),
    };
    let note =
        if tried.message.is_empty() { String::new() } else { format!("  ({})", elided(&tried.message, 50)) };
    let commit = elided(&named(&tried.commit), WIDTH - lead.len() - note.chars().count());
    printer.block(&[(style, lead.into(), commit + &note)]);
}
