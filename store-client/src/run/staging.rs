//! Files that are put where `execute` runs. As with `inputs`, one is an output only if the command writes to it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use basemint_blobs::hash_file;
use basemint_config::client::RelPath;
use basemint_config::closest;
use basemint_proto::Digest;

use super::fresh::with_run_of;
use super::locked_case::LockedCase;
use super::placed::Placed;
use super::redact::OUTPUT_DIR;
use super::slot::{Label, Record, Slot};
use crate::error::{Error, Result};
use crate::project::{Case, is_reserved};
use crate::system::files;
use crate::system::owned::Owned;

/// Where a staged file or folder comes from.
enum Source<'c> {
    Output { case: &'c Case<'c>, output: &'c RelPath },
}

/// All that is staged for `case`, by name.
fn wanted<'c>(case: &'c Case<'c>) -> Vec<(&'c RelPath, Source<'c>)> {
    let outputs = case.ties.needs.iter();
    outputs.map(|need| (need.name, Source::Output { case: &need.case, output: need.output })).collect()
}

pub fn staged_names<'c>(case: &'c Case<'c>) -> Vec<&'c RelPath> {
    wanted(case).into_iter().map(|(name, _)| name).collect()
}

pub struct Staging {
    /// The working copy, or else the output folder.
    dir: Owned,
    /// By their paths in `dir`.
    pub files: BTreeMap<PathBuf, Placed>,
}

/// Fills `staging` for the run in `slot`. What it placed before an error is still on its list.
pub(super) fn stage(held: &LockedCase, slot: &mut Slot, staging: &mut Staging) -> Result<()> {
    let names = staged_names(held.case);
    require_apart(&names)?;
    // Each takes the place of a file of that name among the `inputs`.
    names.iter().try_for_each(|name| staging.dir.join(name).remove())?;
    each_to_stage(held, &slot.label, &mut slot.record, |name, file| staging.add(name, file))
}

/// What [`Staging::digests`] would give, were the slot `label` staged now.
pub(super) fn digests_to_stage(held: &LockedCase, label: &Label) -> Result<BTreeMap<PathBuf, Digest>> {
    let mut digests = BTreeMap::new();
    each_to_stage(held, label, &mut Record::default(), |name, file| {
        digests.insert(name, hash_file(file)?.digest);
        Ok(())
    })?;
    Ok(digests)
}

/// Gives `take` each file's name, and where it lies.
fn each_to_stage(
    held: &LockedCase,
    label: &Label,
    record: &mut Record,
    mut take: impl FnMut(PathBuf, &Path) -> Result<()>,
) -> Result<()> {
    for (name, source) in wanted(held.case) {
        match source {
            Source::Output { case, output } => {
                with_run_of(held, case, label, |_, run| {
                    // The outputs may repeat where the staged file was written, which differs from verb to verb.
                    record
                        .folders
                        .extend(run.record.folders.iter().filter(|(name, _)| name == OUTPUT_DIR).cloned());
                    record.needed.extend(run.record.needed.clone());
                    record.needed.insert(case.id.clone(), run.record.sources.clone());
                    let mut files = files_of(&run, output, &case.id)?.into_iter();
                    files.try_for_each(|(below, file)| {
                        take(Path::new(name.as_str()).iter().chain(&below).collect(), &file)
                    })
                })?
            }
        }
    }
    Ok(())
}

fn require_apart(names: &[&RelPath]) -> Result<()> {
    let mut paths = Vec::from_iter(names.iter().map(|name| Path::new(name.as_str())));
    paths.sort();
    let reserved = paths.iter().find(|path| is_reserved(path));
    let cause = match (reserved, paths.array_windows().find(|[one, other]| other.starts_with(one))) {
        (Some(name), _) => format!("{} is a name that a slot keeps for itself", name.display()),
        (_, Some([one, other])) => format!("{} would be staged over {}", other.display(), one.display()),
        _ => return Ok(()),
    };
    Err(Error::new(cause).hint("stage it under another name"))
}

/// The file `output` of a run, or each file in that folder: its path below `output`, and where it lies.
fn files_of(run: &Slot, output: &RelPath, writer: &str) -> Result<Vec<(PathBuf, PathBuf)>> {
    let outputs = run.outputs()?;
    let found = outputs.iter().filter_map(|name| {
        let below = Path::new(name.as_str()).strip_prefix(output).ok()?;
        Some(run.regular_file(name).map(|file| (below.to_owned(), file)))
    });
    let found =
        found.collect::<Result<Vec<_>>>().map_err(|error| error.about(format!("it needs {writer}")))?;
    if found.is_empty() {
        let meant = closest(output.as_str(), outputs.iter().map(RelPath::as_str));
        let meant = meant.map(|name| format!("did you mean `{name}`? ")).unwrap_or_default();
        return Err(Error::failed(format!("it needs {output} of {writer}, which wrote none"))
            .hint(format!("{meant}That run's outputs are in {}", files::shown(&run.dir))));
    }
    Ok(found)
}

impl Staging {
    pub fn new(dir: Owned, files: BTreeMap<PathBuf, Placed>) -> Self {
        Self { dir, files }
    }

    pub fn digests(&self) -> Result<BTreeMap<PathBuf, Digest>> {
        self.files.keys().map(|name| Ok((name.clone(), hash_file(&self.dir.join(name))?.digest))).collect()
    }

    /// Always a copy, since the command may write to it.
    fn add(&mut self, name: PathBuf, source: &Path) -> Result<()> {
        let placed = Placed::copy(source, &self.dir.join(&name), SystemTime::now())?;
        self.files.insert(name, placed);
        Ok(())
    }

    /// Whether `name` was staged, and nothing has written to it since.
    pub fn is_untouched(&self, name: &Path) -> bool {
        self.files.get(name).is_some_and(|file| file.is_untouched_at(&self.dir.join(name)))
    }

    pub fn remove_untouched(&self) -> Result<()> {
        for name in self.files.keys() {
            let path = self.dir.join(name);
            // The command may have put a link to the user's files in a folder's place.
            let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.dir));
            folders.try_for_each(files::refuse_symlink)?;
            if self.is_untouched(name) {
                path.remove()?;
            }
            path.remove_empty_parents(&self.dir);
        }
        Ok(())
    }
}
