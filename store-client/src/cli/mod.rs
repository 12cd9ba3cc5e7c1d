//! The command line: one file a verb, in folders by task.

mod cases;
mod compare;
mod context;
mod explain;
pub mod help;
mod manual;
mod options;
mod record;
mod share;
mod store;
mod sweep;
mod totals;

use clap::{FromArgMatches, Parser, Subcommand};

use crate::error::{Exit, Result};
use crate::run::command;
use crate::system::interrupt;
use crate::system::owned;
use crate::terminal::Printer;
use cases::{cmake, init, input, list, retire};
use compare::{check, ci_gate, diff, replay};
use context::{Context, Globals};
use explain::{audit, bisect, calibrate, history, report};
use record::{accept, baseline, build, mint, review, run};
use share::{bundle, cache, check_store, get, login, put, sync};

/// Records the outputs of numerical software as baselines, and checks that new runs still match them.
#[derive(Parser)]
#[command(
    name = "basemint",
    version,
    max_term_width = 110,
    after_help = "\
Exit status:
  0  Everything passed.
  1  Outputs differ, a case failed, or the gate fails.
  2  The job could not be done, or something was not compared.

Example:
  basemint init --execute 'python sim.py \"$BASEMINT_OUTPUT_DIR\"'
  basemint mint     # record the baselines
  basemint check    # after a change: do the results still match?"
)]
pub struct Cli {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Verb {
    Init(init::Args),
    List(list::Args),
    Run(run::Args),
    Build(build::Args),
    Mint(mint::Args),
    Sync(sync::Args),
    Replay(replay::Args),
    Check(check::Args),
    Review(review::Args),
    Bisect(bisect::Args),
    Diff(diff::Args),
    Accept(accept::Args),
    Retire(retire::Args),
    /// Keep results under a name, to compare with later
    #[command(subcommand)]
    Baseline(baseline::Verb),
    /// Carry native files in one archive, from a fork or across an air gap
    #[command(subcommand)]
    Bundle(bundle::Verb),
    /// Keep inputs that are too large for git in the store
    #[command(subcommand)]
    Input(input::Verb),
    CiGate(ci_gate::Args),
    Report(report::Args),
    History(history::Args),
    Audit(audit::Args),
    Calibrate(calibrate::Args),
    CheckStore(check_store::Args),
    Login(login::Args),
    Put(put::Args),
    Get(get::Args),
    /// Copy, check and clean up a store
    #[command(subcommand)]
    Store(store::Verb),
    Cache(cache::Args),
    Completions(manual::Completions),
    Man(manual::Man),
    Schema(manual::Schema),
    Cmake(cmake::Args),
}

/// The whole program. It returns the exit status.
pub fn main() -> u8 {
    match command::serve() {
        None => {
            let matches = help::command().get_matches();
            Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()).run() as u8
        }
        Some(Ok(true)) => Exit::Good as u8,
        Some(Ok(false)) => Exit::Failed as u8,
        Some(Err(error)) => {
            Printer::new(false).error(&error.into());
            Exit::Unable as u8
        }
    }
}

impl Cli {
    fn run(self) -> Exit {
        crate::system::os::allow_more_files();
        let context = Context {
            fresh: Default::default(),
            printer: Printer::new(self.globals.json),
            runs_commands: self.verb.runs_commands(),
            globals: self.globals,
        };
        let done = interrupt::install(owned::discard_partial)
            .map_err(Into::into)
            .and_then(|()| self.verb.run(&context));
        command::conclude();
        done.and_then(|exit| context.printer.finish().map(|()| exit)).unwrap_or_else(|error| {
            context.printer.error(&error);
            let (message, details, hint) = (error.message, error.details, error.hint);
            context.printer.document(
                &serde_json::json!({"status": "error", "message": message, "details": details, "hint": hint}),
            );
            error.exit
        })
    }
}

impl Verb {
    fn runs_commands(&self) -> bool {
        use Verb::{Accept, Baseline, Bisect, Build, Calibrate, Check, CiGate, Mint, Replay, Review, Run};
        matches!(
            self,
            Run(_)
                | Build(_)
                | Mint(_)
                | Replay(_)
                | Check(_)
                | Accept(_)
                | Baseline(_)
                | CiGate(_)
                | Calibrate(_)
                | Review(_)
                | Bisect(_)
        )
    }

    fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Init(args) => args.run(context),
            Self::List(args) => args.run(context),
            Self::Run(args) => args.run(context),
            Self::Build(args) => args.run(context),
            Self::Mint(args) => args.run(context),
            Self::Sync(args) => args.run(context),
            Self::Replay(args) => args.run(context),
            Self::Check(args) => args.run(context),
            Self::Review(args) => args.run(context),
            Self::Bisect(args) => args.run(context),
            Self::Diff(args) => args.run(context),
            Self::Accept(args) => args.run(context),
            Self::Retire(args) => args.run(context),
            Self::Baseline(verb) => verb.run(context),
            Self::Bundle(verb) => verb.run(context),
            Self::Input(verb) => verb.run(context),
            Self::CiGate(args) => args.run(context),
            Self::Report(args) => args.run(context),
            Self::History(args) => args.run(context),
            Self::Audit(args) => args.run(context),
            Self::Calibrate(args) => args.run(context),
            Self::CheckStore(args) => args.run(context),
            Self::Login(args) => args.run(context),
            Self::Put(args) => args.run(context),
            Self::Get(args) => args.run(context),
            Self::Store(verb) => verb.run(context),
            Self::Cache(args) => args.run(context),
            Self::Completions(args) => args.run(context),
            Self::Man(args) => args.run(context),
            Self::Schema(args) => args.run(context),
            Self::Cmake(args) => args.run(context),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_verb_has_an_example() {
        fn visit(command: &clap::Command) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(command.has_subcommands() || help.contains("  basemint "), "{}", command.get_name());
            command.get_subcommands().for_each(visit);
        }
        super::Cli::command().debug_assert();
        visit(&super::Cli::command());
    }
}
