//! Benchmarks against peers, one subcommand a file. docs/internals/benchmarks.md gives the method.

mod arrays;
mod claims;
mod daemon;
mod delay;
mod delta;
mod formats;
mod gate;
mod growth;
mod harness;
mod large;
mod measure;
mod netcdf;
mod peers;
mod report;
mod scale;
mod serve;
mod shared;
mod sweep;
mod table;
mod text;
mod transfer;

use std::io::{Write, stdout};

use clap::Parser;

use harness::Harness;
use table::Table;

/// Runs basemint's release binaries side by side with their peers, and prints a Markdown table
#[derive(Parser)]
struct Cli {
    #[command(flatten)]
    settings: harness::Settings,
    /// With none, those from `sync` to `million` run in turn
    #[command(subcommand)]
    benchmark: Option<Benchmark>,
}

#[derive(Clone, Copy, Debug, clap::Subcommand)]
enum Benchmark {
    /// `basemint ci-gate` on 91 cases
    Gate,
    /// `basemint check` of many trivial cases against `xargs -P`, and `ci-gate --plan` on them
    Sweep {
        /// It runs ten times as many too
        #[arg(long, default_value = "2000")]
        cases: usize,
    },
    /// The memory of both programs while a 5 GiB blob goes up and down
    Large,
    /// `basemint diff` against nccmp
    Netcdf,
    /// `basemint diff` against NumPy and Polars
    Text,
    /// `basemint diff` of a plain array against merely reading it, and where every value fails
    Arrays,
    /// `basemint diff` against fieldcompare, fitsdiff and Polars
    Formats,
    /// Many JSON records, keyed rows, rules and tables
    Growth,
    /// The HTML report of 2,000 failed cases, in Chromium
    Report,
    /// `basemint sync` against curl with nginx, and Git LFS
    Sync,
    /// `basemint sync` against Climate REF's own client
    ClimateRef,
    /// `basemint put` against boto3 with MinIO
    Put,
    /// GET and PUT under load, against nginx and MinIO
    Serve,
    /// Two `sync`s through two daemons on one MinIO bucket, against the bucket alone
    Shared,
    /// The bytes that the next version of a NetCDF file takes
    Delta,
    /// `put` and `sync` of ten times the workload
    Tenfold,
    /// The daemon's start with a million blobs
    Million,
    /// A new daemon's first write to a bucket with ten million claims
    Claims {
        #[arg(long, default_value = "10000")]
        thousands: u64,
    },
}

fn main() -> anyhow::Result<()> {
    use Benchmark::*;
    let Cli { settings, benchmark } = Cli::parse();
    if let Some(benchmark) = benchmark {
        return run(benchmark, settings);
    }
    [Sync, ClimateRef, Put, Serve, Shared, Delta, Tenfold, Million].into_iter().try_for_each(|benchmark| {
        writeln!(stdout(), "\n## {benchmark:?}\n")?;
        run(benchmark, settings.clone())
    })
}

fn run(benchmark: Benchmark, settings: harness::Settings) -> anyhow::Result<()> {
    let (harness, mut table) = (Harness::new(settings)?, Table::default());
    match benchmark {
        Benchmark::Gate => gate::run(&harness, &mut table),
        Benchmark::Sweep { cases } => sweep::run(&harness, &mut table, cases),
        Benchmark::Large => large::run(&harness),
        Benchmark::Netcdf => netcdf::run(&harness, &mut table),
        Benchmark::Text => text::run(&harness, &mut table),
        Benchmark::Arrays => arrays::run(&harness, &mut table),
        Benchmark::Formats => formats::run(&harness, &mut table),
        Benchmark::Growth => growth::run(&harness),
        Benchmark::Report => report::run(&harness),
        Benchmark::Sync => transfer::sync(&harness, &mut table),
        Benchmark::ClimateRef => transfer::climate_ref(&harness, &mut table),
        Benchmark::Put => transfer::put(&harness, &mut table),
        Benchmark::Serve => serve::run(&harness, &mut table),
        Benchmark::Shared => shared::run(&harness, &mut table),
        Benchmark::Delta => delta::run(&harness),
        Benchmark::Tenfold => scale::tenfold(&harness),
        Benchmark::Claims { thousands } => claims::run(&harness, thousands),
        Benchmark::Million => scale::million(&harness),
    }
}
