//! Gives timestamped outputs stable names, also where other outputs mention them.

use std::collections::{BTreeMap, BTreeSet};

use basemint_config::client::{RelPath, Rename};
use regex::NoExpand;

use super::rewrite::Rewrite;
use super::substitute::{Boundary, Substitution};
use crate::error::{Error, Result};
use crate::project::Case;
use crate::system::files;
use crate::system::owned::Owned;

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

/// Whether a part of a path, standing alone in a text, can only be a name. `400`, `1e-05`, `2024-01-31`,
/// `300K`, `step400` and `converged` could all be data. A word with a date in it cannot.
fn is_unmistakable(part: &str) -> bool {
    let starts_with_letter = |text: &str| text.starts_with(char::is_alphabetic);
    let has_extension = part.rsplit_once('.').is_some_and(|(_, extension)| starts_with_letter(extension));
    part.parse::<f64>().is_err()
        && (has_extension
            || starts_with_letter(part) && part.matches(|c: char| c.is_ascii_digit()).count() >= 8)
}

/// The texts that mention the path `old`, which lay in one of `folders`, and what each becomes.
fn mentions(old: &RelPath, new: &RelPath, folders: &[String]) -> Vec<(String, String)> {
    let [old, new] = [old, new].map(|path| Vec::from_iter(path.as_str().split('/')));
    let mut pairs = Vec::new();
    for (start, end) in (0..old.len()).flat_map(|start| (start + 1..=old.len()).map(move |end| (start, end)))
    {
        let (from, to) = (old[start..end].join("/"), new[start..end].join("/"));
        if from == to {
            continue;
        }
        let folders = folders.iter().filter(|_| start == 0).map(String::as_str).chain(["."]);
        pairs.extend(folders.map(|folder| (format!("{folder}/{from}"), format!("{folder}/{to}"))));
        // Numbers around a slash may be a fraction or a date.
        if is_unmistakable(&from) || end - start > 1 && from.contains(char::is_alphabetic) {
            pairs.push((from, to));
        }
    }
    pairs
}

/// Renames the `fresh` files of a slot. Its files were written in `folders`. `scratch` is an unused path on
/// the same file system.
pub fn stabilise(
    case: &Case,
    slot: &Owned,
    [fresh, settled]: [&[RelPath]; 2],
    folders: &[String],
    scratch: &Owned,
) -> Result<()> {
    let names = plan(fresh, settled, &case.suite.rename)?;
    let mut pairs = BTreeSet::new();
    for (old, new) in fresh.iter().zip(&names).filter(|(old, new)| old != new) {
        let (source, target) = (slot.join(old), slot.join(new));
        new.parents().try_for_each(|folder| files::refuse_symlink(&slot.join(folder)))?;
        if target.symlink_metadata().is_ok() {
            return Err(Error::new(format!("the output {old} would be named {new}, which is taken")));
        }
        source.move_to(&target)?;
        source.remove_empty_parents(slot);
        pairs.extend(mentions(old, new, folders));
    }
    if pairs.is_empty() {
        return Ok(());
    }
    let mentions = Substitution::new(pairs.into_iter().collect(), Boundary::WholeNames);
    for name in names.iter().filter(|name| case.suite.text_files.matches(name.as_str())) {
        let path = slot.join(name);
        if path.symlink_metadata()?.is_file() && mentions.rewrite_file(&path, scratch)? {
            scratch.move_to(&path)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_mentions_of_paths_are_rewritten() {
        for (old, new, text, want) in [
            ("400/p", "final/p", "cells 400, 400/2, 1/400, 400/s", None),
            ("400/p", "final/p", "400/p ./400 /out/400/U", Some("final/p ./final /out/final/U")),
            ("t/0.5/p", "t/final/p", "dt 0.5 in t/0.5", Some("dt 0.5 in t/final")),
            ("1e-05/p", "final/p", "dt 1e-05", None),
            ("2024/01/p", "2024/final/p", "on 2024/01", None),
            ("2024-01-31/p", "day/p", "until 2024-01-31", None),
            ("300K/p", "final/p", "at 300K", None),
            ("diverged/p", "final/p", "status: diverged", None),
            ("400.csv", "final.csv", "400 rows in 400.csv", Some("400 rows in final.csv")),
            ("step400/p", "final/p", "converged at step400", None),
            ("run_20240131/p", "run/p", "wrote run_20240131.", Some("wrote run.")),
        ] {
            let [old, new] = [old, new].map(|path| RelPath::try_from(path.to_owned()).unwrap());
            let mentions = Substitution::new(mentions(&old, &new, &["/out".into()]), Boundary::WholeNames);
            let rewritten = mentions.rewrite_bytes(text.as_bytes()).unwrap();
            assert_eq!(rewritten.map(|text| String::from_utf8(text).unwrap()).as_deref(), want, "{text}");
        }
    }
}
