use std::process::ExitCode;

use basemint::cli::Cli;
use clap::Parser;

fn main() -> ExitCode {
    ExitCode::from(Cli::parse().run() as u8)
}
