//! `mint --from-bundle`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::archive::{self, Unpacking};
use crate::baseline::{MintOptions, Publication, References, promote_published, publish, unless_frozen};
use crate::cli::options::reporting::Reporting;
use crate::cli::sweep::Sweep;
use crate::error::{Error, Exit, Result};
use crate::git::Repo;
use crate::project::{Case, MANIFEST, Manifest};
use crate::run::{LockedCase, Tools};
use crate::system::files::{Partial, shown};
use crate::system::owned::Owned;
use crate::verdict::CaseReport;

#[derive(clap::Args)]
pub struct FromBundle {
    /// Publish the files that `accept` proposed, from this bundle. No command runs
    #[arg(long, value_name = "FILE", group = "source")]
    pub from_bundle: Option<PathBuf>,
    /// With --from-bundle: leave the manifests alone, and write their change here, for `git apply`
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
        // A manifest that cannot be read is reported with its case, below.
        let proposals: Vec<_> = cases
            .iter()
            .map(|case| {
                Manifest::load(case)
                    .ok()
                    .flatten()
                    .map(|manifest| manifest.proposed_native)
                    .unwrap_or_default()
            })
            .collect();
        let proposed: BTreeSet<_> = proposals.iter().flat_map(|natives| natives.values()).collect();
        let index = archive::unpack(bundle, &self.unpacking, &tools.blobs.cache, tools.printer, |blob| {
            proposed.contains(blob)
        })?;

        let concerns = |(case, proposal): &(&Case, &BTreeMap<_, _>)| {
            case.exact || index.cases.contains_key(&case.id) || !proposal.is_empty()
        };
        let cases: Vec<_> =
            cases.iter().zip(&proposals).filter(concerns).map(|(case, _)| case.clone()).collect();
        for id in index.cases.keys().filter(|id| cases.iter().all(|case| case.id != **id)) {
            tools.printer.warn(&format!("the bundle also holds {id}, which is not among the chosen cases"));
        }
        let patches = Mutex::new(BTreeMap::new());
        let exit = sweep.run(tools, &cases, &Reporting::PLAIN, |_, case| {
            let Some(packed) = index.cases.get(&case.id) else {
                return CaseReport::skipped_unless_named(
                    case,
                    "the bundle does not hold it",
                    "bundle create -o FILE",
                );
            };
            let held = LockedCase::open(tools, case, "mint")?;
            if let Some(report) = unless_frozen(&held)? {
                return Ok(report);
            }
            match publish(&held, packed, options, references)? {
                Publication::Settled(report) => Ok(report),
                Publication::Stored(manifest) if self.patch.is_none() => promote_published(&held, &manifest),
                Publication::Stored(manifest) => {
                    let patch = patch_to(case, &manifest)?;
                    patches.lock().expect("no holder panics").insert(case.id.clone(), patch);
                    Ok(CaseReport::done(
                        case,
                        "stored its native files; the patch makes its manifest name them".into(),
                        false,
                    ))
                }
            }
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

fn patch_to(case: &Case, manifest: &Manifest) -> Result<String> {
    let path = case.dir.join(MANIFEST);
    let repo = Repo::around(&case.dir)?.ok_or_else(|| Error::new("--patch takes a git repository"))?;
    let name = repo.name_of(&path)?;
    let (old, new) =
        (fs_err::read_to_string(&path)?, String::from_utf8_lossy(&manifest.to_bytes()).into_owned());
    // Quoted, so that git reads any name as one.
    let [from, to] =
        ["a", "b"].map(|side| format!("\"{side}/{}\"", name.replace('\\', r"\\").replace('"', "\\\"")));
    let hunks = similar::TextDiff::from_lines(&old, &new).unified_diff().header(&from, &to).to_string();
    Ok(format!("diff --git {from} {to}\n{hunks}"))
}
