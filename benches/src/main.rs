//! Benchmarks against peers, one subcommand a file. docs/benchmarks.md gives the method.

mod arrays;
mod daemon;
mod delay;
mod delta;
mod gate;
mod growth;
mod large;
mod measure;
mod netcdf;
mod peers;
mod scale;
mod serve;
mod table;
mod text;
mod transfer;
mod workshop;

use std::io::{Write, stdout};

use clap::Parser;

use table::Table;
use workshop::Workshop;

/// Runs basemint's release binaries side by side with their peers, and prints a Markdown table
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    settings: workshop::Settings,
    /// With none, those from `sync` to `million` run in turn
    #[command(subcommand)]
    benchmark: Option<Benchmark>,
}

#[derive(Clone, Copy, Debug, clap::Subcommand)]
enum Benchmark {
    /// `basemint ci-gate` on 91 cases
    Gate,
    /// The memory of both programs while a 5 GiB blob goes up and down
    Large,
    /// `basemint diff` against nccmp
    Netcdf,
    /// `basemint diff` against NumPy and Polars
    Text,
    /// `basemint diff` of a plain array against merely reading it, and where every value fails
    Arrays,
    /// Many JSON records, keyed rows, rules and tables
    Growth,
    /// `basemint sync` against curl with nginx, and Git LFS
    Sync,
    /// `basemint sync` against Climate REF's own client
    ClimateRef,
    /// `basemint put` against boto3 with MinIO
    Put,
    /// GET and PUT under load, against nginx and MinIO
    Serve,
    /// The bytes that the next version of a NetCDF file takes
    Delta,
    /// `put` and `sync` of ten times the workload
    Tenfold,
    /// The daemon's start with a million blobs
    Million,
}

fn main() -> anyhow::Result<()> {
    use Benchmark::*;
    let Cli { settings, benchmark } = Cli::parse();
    if let Some(benchmark) = benchmark {
        return run(benchmark, settings);
    }
    [Sync, ClimateRef, Put, Serve, Delta, Tenfold, Million].into_iter().try_for_each(|benchmark| {
        writeln!(stdout(), "\n## {benchmark:?}\n")?;
        run(benchmark, settings.clone())
    })
}

fn run(benchmark: Benchmark, settings: workshop::Settings) -> anyhow::Result<()> {
    let (workshop, mut table) = (Workshop::new(settings)?, Table::default());
    match benchmark {
        Benchmark::Gate => gate::run(&workshop, &mut table),
        Benchmark::Large => large::run(&workshop),
        Benchmark::Netcdf => netcdf::run(&workshop, &mut table),
        Benchmark::Text => text::run(&workshop, &mut table),
        Benchmark::Arrays => arrays::run(&workshop, &mut table),
        Benchmark::Growth => growth::run(&workshop),
        Benchmark::Sync => transfer::sync(&workshop, &mut table),
        Benchmark::ClimateRef => transfer::climate_ref(&workshop, &mut table),
        Benchmark::Put => transfer::put(&workshop, &mut table),
        Benchmark::Serve => serve::run(&workshop, &mut table),
        Benchmark::Delta => delta::run(&workshop),
        Benchmark::Tenfold => scale::tenfold(&workshop),
        Benchmark::Million => scale::million(&workshop),
    }
}
