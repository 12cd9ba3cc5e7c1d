//! Gives timestamped outputs stable names, also where other outputs mention them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use basemint_config::client::{RelPath, Rename};
use regex::NoExpand;

use super::substitute::{Boundary, Substitution};
use crate::error::{Error, Result};
use crate::files;
use crate::project::Case;

fn stable_part(part: &str, rules: &[Rename]) -> String {
    rules.iter().fold(part.to_owned(), |part, rule| {
        rule.pattern.replace_all(&part, NoExpand(&rule.with)).into_owned()
    })
}

/// The new name of each of `fresh`. None may meet another's, or one of `settled`.
fn plan(fresh: &[RelPath], settled: &[RelPath], rules: &[Rename]) -> Result<Vec<RelPath>> {
    let mut taken: BTreeMap<RelPath, &RelPath> = settled.iter().map(|path| (path.clone(), path)).collect();
    let mut names = Vec::new();
    for path in fresh {
        let parts: Vec<_> = path.as_str().split('/').map(|part| stable_part(part, rules)).collect();
        let name = RelPath::try_from(parts.join("/"))
            .map_err(|error| Error::from(error).about(format!("renaming {path}")))?;
        if let Some(other) = taken.insert(name.clone(), path) {
            return Err(Error::new(format!("the outputs {other} and {path} would both be named {name}"))
                .hint("narrow the `rename` rule, so that the names stay apart"));
        }
        names.push(name);
    }
    Ok(names)
}

/// Renames the `fresh` files of a slot. `scratch` is an unused path on the same file system.
pub fn stabilise(
    case: &Case,
    slot: &Path,
    fresh: &[RelPath],
    settled: &[RelPath],
    scratch: &Path,
) -> Result<()> {
    let names = plan(fresh, settled, &case.suite.rename)?;
    let mut mentions = BTreeSet::new();
    for (old, new) in fresh.iter().zip(&names).filter(|(old, new)| old != new) {
        let target = slot.join(new);
        if target.symlink_metadata().is_ok() {
            return Err(Error::new(format!("the output {old} would be named {new}, which is taken")));
        }
        files::move_to(&slot.join(old), &target)?;
        files::remove_empty_parents(slot, old);
        let parts = old.as_str().split('/').zip(new.as_str().split('/'));
        mentions
            .extend(parts.filter(|(old, new)| old != new).map(|(old, new)| (old.to_owned(), new.to_owned())));
    }
    if mentions.is_empty() {
        return Ok(());
    }
    let mentions = Substitution::new(mentions.into_iter().collect(), Boundary::WholeNames)?;
    for name in names.iter().filter(|name| case.suite.text_files.matches(name.as_str())) {
        let path = slot.join(name);
        if path.symlink_metadata()?.is_file() && mentions.rewrite_file(&path, scratch)? {
            fs_err::rename(scratch, path)?;
        }
    }
    Ok(())
}
