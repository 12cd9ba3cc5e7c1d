//! `mint --from-bundle`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::baseline::{MintOptions, References, mint_from_bundle, unpack_proposed};
use crate::cli::options::reporting::Reporting;
use crate::cli::options::unpacking::Unpacking;
use crate::cli::sweep::Sweep;
use crate::error::{Exit, Result};
use crate::project::Case;
use crate::run::Tools;
use crate::system::files::{Partial, shown};
use crate::system::owned::Owned;

#[derive(clap::Args)]
pub struct FromBundle {
    /// Store a proposal's files from this bundle
    ///
    /// No command runs, and only the bytes that the manifests propose are stored.
    #[arg(long, value_name = "FILE", group = "source")]
    pub from_bundle: Option<PathBuf>,
    /// With --from-bundle, write the manifests' changes to this patch file
    ///
    /// This is for a fork that you cannot push to. Its owner runs `git apply FILE`.
    #[arg(long, value_name = "FILE", requires = "from_bundle", conflicts_with = "dry_run")]
    patch: Option<PathBuf>,
    #[command(flatten)]
    unpacking: Unpacking,
}

pub struct Minting<'a> {
    pub sweep: &'a Sweep,
    pub tools: &'a Tools<'a>,
    pub options: &'a MintOptions,
    pub references: &'a References<'a>,
}

impl FromBundle {
    pub fn mint(&self, bundle: &Path, cases: &[Case], minting: &Minting) -> Result<Exit> {
        let Minting { sweep, tools, options, references } = minting;
        // Before any upload, which would be for nothing if the patch could not be written.
        self.patch.as_deref().map(|path| Partial::beside(path, 0o666)).transpose()?;
        let (index, cases) = unpack_proposed(bundle, self.unpacking.max_bundle_size.as_u64(), tools, cases)?;
        let patches = Mutex::new(BTreeMap::new());
        let exit = sweep.run(tools, &cases, &Reporting::PLAIN, |_, case| {
            let (report, patch) =
                mint_from_bundle(tools, case, &index, options, references, self.patch.is_some())?;
            patches.lock().expect("no holder panics").extend(patch.map(|patch| (case.id.clone(), patch)));
            Ok(report)
        })?;
        let patches = patches.into_inner().expect("no holder panics");
        if let Some(path) = self.patch.as_ref().filter(|_| !patches.is_empty()) {
            Owned::by_request(path).replace(String::from_iter(patches.into_values()).as_bytes())?;
            tools
                .printer
                .line(&format!("wrote {}; the fork takes it with `git apply`, and commits", shown(path)));
        }
        Ok(exit)
    }
}
