use std::path::{Path, PathBuf};

use basemint_proto::{BlobInfo, Digest};
use serde_json::json;

use crate::cli::Context;
use crate::cli::options::base;
use crate::error::{Error, Exit, Result};
use crate::store::{Cache, Traffic};
use crate::system::files::{if_exists, shown};
use crate::system::owned::Owned;

/// Fetch and verify the blob with this sha256
///
/// Nothing is written until it is verified.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  basemint get e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855 -o field.nc"
)]
pub struct Args {
    /// The blob's sha256
    #[arg(value_parser = base::digest)]
    digest: Digest,
    /// Write it here [default: stdout]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    earlier: base::Earlier,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (remote, printer) = (context.remote()?, &context.printer);
        let output = self.output.filter(|path| path.as_os_str() != "-");
        let base = self.earlier.find(context, output.as_deref())?;
        let download = |beside: &Path| -> Result<_> {
            let partial = remote.download_one(printer, &self.digest, beside, base.clone())?;
            base::keep(
                &remote,
                &BlobInfo { digest: self.digest, size: partial.file().metadata()?.len() },
                partial.path(),
            );
            Ok(partial)
        };
        let by_way_of_cache = || -> Result<_> {
            let partial = download(&Cache::open()?.scratch()?)?;
            Ok(fs_err::File::open(partial.path())?)
        };
        match &output {
            None if printer.json => {
                return Err(
                    Error::new("with --json, stdout cannot also carry the blob").hint("name a file with -o")
                );
            }
            None => printer.data(by_way_of_cache()?),
            Some(path) if path.is_dir() => {
                return Err(Error::new(format!("{} is a directory", shown(path))).hint("name a file with -o"));
            }
            // A device or a pipe is written to, never replaced.
            Some(path) if path.exists() && !path.is_file() => {
                _ = std::io::copy(&mut by_way_of_cache()?, &mut Owned::by_request(path).open_in_place()?)?
            }
            Some(path) => {
                let path = if_exists(fs_err::canonicalize(path))?.unwrap_or_else(|| path.clone());
                Owned::by_request(&path).replace_with(download(&path)?)?;
            }
        }
        let Traffic { blobs_transferred, wire_bytes } = remote.traffic();
        let path = output.as_deref().map(shown);
        printer.document(&json!({"status": "ok", "sha256": self.digest, "path": path, "blobs_transferred": blobs_transferred, "wire_bytes": wire_bytes}));
        Ok(Exit::Good)
    }
}
