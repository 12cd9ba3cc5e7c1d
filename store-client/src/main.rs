use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(basemint::cli::main())
}
