use std::process::ExitCode;

use basemint_server::cli::Cli;
use clap::Parser;

#[expect(clippy::print_stderr, reason = "the one place that reports a failure to start")]
fn main() -> ExitCode {
    match Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}
