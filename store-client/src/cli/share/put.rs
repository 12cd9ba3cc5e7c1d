use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use basemint_blobs::hash_file;
use basemint_proto::Digest;
use rayon::prelude::*;
use serde_json::json;
use walkdir::WalkDir;

use crate::cli::Context;
use crate::cli::options::base;
use crate::error::{Error, Exit, Result};
use crate::store::Remote;
use crate::store::{BlobFile, Traffic};
use crate::system::files::shown;
use crate::terminal::{bytes, count};

/// Store files or folders, and print their digests as sha256sum does
#[derive(clap::Args)]
#[command(after_help = "Example:\n  basemint put results/ > results.sha256")]
pub struct Args {
    /// Files, or folders to store all the files of
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    earlier: base::Earlier,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (paths, printer) = (self.files()?, &context.printer);
        let remote = Remote::open(&context.choose_as_owner(context.project_if_any()?.as_ref())?)?;
        let base = self.earlier.find(context, None)?;
        remote.preflight()?;
        let busy = printer.busy(&format!("hashing {}", count(paths.len(), "file")));
        let files: Vec<BlobFile> =
            paths.into_par_iter().map(|path| Ok((hash_file(&path)?, path))).collect::<Result<_>>()?;
        drop(busy);
        let bases = files.iter().filter_map(|(blob, _)| Some((blob.digest, base.clone()?)));
        remote.upload(printer, &files, &bases.collect())?;
        if let [(blob, path)] = &files[..] {
            base::keep(&remote, blob, path);
        }

        let Traffic { blobs_transferred, wire_bytes } = remote.traffic();
        printer.note(&format!(
            "uploaded {} ({}) to {}",
            count(blobs_transferred, "blob"),
            bytes(wire_bytes),
            remote.location()
        ));
        if printer.json {
            let entry = |(blob, path): &BlobFile| json!({"path": path.to_string_lossy(), "sha256": blob.digest, "size": blob.size});
            let files: Vec<_> = files.iter().map(entry).collect();
            printer.document(&json!({"status": "ok", "files": files, "blobs_transferred": blobs_transferred, "wire_bytes": wire_bytes}));
        } else {
            printer.data(
                Vec::from_iter(files.iter().flat_map(|(blob, path)| checksum_line(&blob.digest, path)))
                    .as_slice(),
            );
        }
        Ok(Exit::Good)
    }

    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in
            self.paths.iter().flat_map(|path| WalkDir::new(path).follow_links(true).sort_by_file_name())
        {
            let entry = entry?;
            if entry.file_type().is_file() {
                files.push(entry.into_path());
            } else if !entry.file_type().is_dir() {
                return Err(Error::new(format!("{} is not a regular file", shown(entry.path())))
                    .hint("save its content to one first"));
            }
        }
        if files.is_empty() {
            Err(Error::new("there are no files to store: the directories are empty"))
        } else {
            Ok(files)
        }
    }
}

/// A name that needs escapes is marked by a backslash at the start of its line.
fn checksum_line(digest: &Digest, path: &Path) -> Vec<u8> {
    let plain = path.as_os_str().as_bytes();
    let escape = |byte: &u8| match byte {
        b'\\' | b'\n' | b'\r' => byte.escape_ascii().collect(),
        _ => vec![*byte],
    };
    let name: Vec<u8> = plain.iter().flat_map(escape).collect();
    let mark = if name == plain { "" } else { "\\" };
    [format!("{mark}{digest}  ").as_bytes(), &name, b"\n"].concat()
}
