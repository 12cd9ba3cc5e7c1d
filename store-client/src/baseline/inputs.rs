//! Stored inputs: a file is stored, and only then does the record name it.

use std::collections::BTreeSet;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use basemint_blobs::hash_file;
use basemint_config::client::{RelPath, normalise};
use basemint_proto::Digest;

use crate::error::{Error, Result};
use crate::git::Repo;
use crate::project::{Case, Mentions, Project, StoredInput, StoredInputs, select};
use crate::run::{Secrets, is_bookkeeping, looks_secret};
use crate::store::{Bases, Blobs};
use crate::system::files::{self, LFS_POINTER, if_exists, shown};

/// Where a file comes from, if the store is not to hold it.
pub struct Address<'a> {
    pub url: &'a str,
    pub sha256: Option<Digest>,
}

/// Takes files off the record. They stay on disk, and in the store.
pub fn remove_inputs(project: &Project, paths: &[PathBuf]) -> Result<()> {
    let mut record = project.stored.clone();
    for path in paths {
        record.0.remove(&input_name(project, path)?).ok_or_else(|| {
            Error::new(format!("{} is no stored input", shown(path))).hint("`basemint input list` shows them")
        })?;
    }
    record.save(&project.dir)
}

/// A path that the user typed, as the record has it. Links in it stay, but for those that lead to the project.
fn input_name(project: &Project, path: &Path) -> Result<RelPath> {
    let path = Path::new("/").join(normalise(&std::path::absolute(path)?.to_string_lossy()));
    let top = path
        .ancestors()
        .filter(|folder| folder.canonicalize().is_ok_and(|folder| folder == project.dir))
        .last();
    let name = top.and_then(|top| path.strip_prefix(top).ok()).ok_or_else(|| {
        Error::new(format!("{} lies outside the project's folder", shown(&path)))
            .hint("move it in, or name it with --url file://…")
    })?;
    Ok(RelPath::try_from(name)?)
}

/// With no `cases`, one that is recorded already keeps its own.
pub fn add_inputs(
    project: &Project,
    blobs: &Blobs,
    paths: &[PathBuf],
    address: Option<Address>,
    cases: &[String],
) -> Result<Vec<RelPath>> {
    if let Some(key) = address.as_ref().and_then(|address| token_in(address.url)) {
        return Err(Error::new(format!("the address's `{key}` may be a token, which git would publish"))
            .hint("name an address that anyone may read, or drop --url to put the file in the store"));
    }
    let all = project.cases()?;
    let cases = cases.iter().map(|typed| glob_of(typed, &all)).collect::<Result<Vec<_>>>()?.concat();
    let (secrets, mut added) = (Secrets::of_environment(&all), Vec::new());
    for path in paths {
        let name = input_name(project, path)?;
        let cases = project
            .stored
            .0
            .get(&name)
            .filter(|_| cases.is_empty())
            .map_or(&cases, |known| &known.cases)
            .clone();
        let input = record_of(project, &all, &name, address.as_ref(), cases, blobs)
            .map_err(|error| error.about(shown(path)))?;
        added.push((name, input));
    }
    if let Some(address) = address {
        if secrets.masked(address.url) != address.url {
            return Err(Error::new("the address holds a secret of the environment, which git would publish"));
        }
    } else {
        let named = Vec::from_iter(added.iter().map(|(name, _)| (name.clone(), project.dir.join(name))));
        secrets.refuse(&secrets.find(&named)?)?;
        let files = added.iter().zip(named).filter_map(|((_, input), (_, path))| Some((input.blob()?, path)));
        let remote = blobs.remote()?;
        remote.preflight()?;
        remote.upload(blobs.printer, &Vec::from_iter(files), &Bases::new())?;
    }
    // An upload takes long enough for the record to have changed.
    let mut record = StoredInputs::load(&project.dir)?;
    let names = Vec::from_iter(added.iter().map(|(name, _)| name.clone()));
    record.0.extend(added);
    keep_out_of_git(project, &names, blobs)?;
    record.save(&project.dir).map(|()| names)
}

/// What the record takes for a selector: a glob or an id as it is, and for a folder the ids of its cases.
fn glob_of(typed: &str, all: &[Case]) -> Result<Vec<String>> {
    let chosen = select(all.to_vec(), &[typed.to_owned()])?;
    Ok(if typed.contains(['*', '?', '[', '{']) {
        vec![typed.into()]
    } else {
        chosen.into_iter().map(|case| case.stem).collect()
    })
}

fn record_of(
    project: &Project,
    all: &[Case],
    name: &RelPath,
    address: Option<&Address>,
    cases: Vec<String>,
    blobs: &Blobs,
) -> Result<StoredInput> {
    let path = project.dir.join(name);
    let mut input = StoredInput {
        sha256: Digest::of(b""),
        size: Some(0),
        url: address.map(|address| address.url.into()),
        cases,
        names: None,
    };
    input.validate(name)?;
    path.ancestors().take_while(|folder| *folder != project.dir).try_for_each(files::refuse_symlink)?;
    if path.ancestors().take_while(|folder| *folder != project.dir).any(is_bookkeeping) {
        return Err(Error::new("it belongs to a baseline or a slot").hint("copy it to a folder of your own"));
    }
    if let Some(case) = all.iter().find(|case| case.deck.as_ref() == Some(&path)) {
        return Err(Error::new(format!(
            "`cases` makes the case {} of it, which a fresh clone would then lack",
            case.id
        ))
        .hint("keep the deck in git and store what it includes, or take this file out of `cases` with `!`"));
    }
    let blob = match address {
        Some(Address { url, sha256 }) => {
            let (fetched, present) = (blobs.download(url, *sha256, None)?, if_exists(hash_file(&path))?);
            let known = project.stored.0.get(name).map(|known| known.sha256);
            if present.is_some_and(|present| present != fetched && Some(present.digest) != known) {
                return Err(Error::new("it is not the file at that address")
                    .hint("move it away, or store it without --url"));
            }
            fetched
        }
        None if project.stored.0.get(name).is_some_and(|known| known.url.is_some()) => {
            return Err(Error::new("it comes from an address, and may not be yours to publish")
                .hint("give --url again, or first take it off the record with `basemint input remove`"));
        }
        None if !fs_err::metadata(&path)?.is_file() => return Err(Error::new("it is not a regular file")),
        None => {
            let mut start = Vec::new();
            fs_err::File::open(&path)?.take(LFS_POINTER.len() as u64).read_to_end(&mut start)?;
            if start == LFS_POINTER {
                return Err(Error::new("it is a Git LFS pointer, not the file that it stands for")
                    .hint("fetch that with `git lfs pull`"));
            }
            hash_file(&path)?
        }
    };
    let content = if address.is_some() { blobs.cache.path_of(&blob.digest) } else { path.clone() };
    input.names = Some(
        Mentions::of(project)
            .names_of_input(&path, &content)
            .or_else(|error| if files::is_bad_compression(&error) { Ok(Vec::new()) } else { Err(error) })?,
    );
    (input.sha256, input.size) = (blob.digest, Some(blob.size));
    Ok(input)
}

/// Adds each to the `.gitignore` beside the record, unless git passes over it already.
fn keep_out_of_git(project: &Project, names: &[RelPath], blobs: &Blobs) -> Result<()> {
    let Some(repo) = Repo::around(&project.dir)? else { return Ok(()) };
    let paths = Vec::from_iter(names.iter().map(|name| project.dir.join(name)));
    let (ignored, ignore) = (BTreeSet::from_iter(repo.ignored(&paths)?), project.dir.join(".gitignore"));
    files::refuse_symlink(&ignore)?;
    let before = if_exists(fs_err::read(&ignore))?.unwrap_or_default();
    let known = String::from_utf8_lossy(&before);
    let literal = |name: &RelPath| {
        String::from_iter(
            name.as_str().chars().flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c])),
        )
    };
    let lines = names
        .iter()
        .zip(&paths)
        .filter(|(_, path)| !ignored.contains(*path))
        .map(|(name, _)| format!("/{}", literal(name)));
    let lines = String::from_iter(
        lines.filter(|line| !known.lines().any(|known| known == line)).map(|line| line + "\n"),
    );
    if !lines.is_empty() {
        let parting = if before.is_empty() || before.ends_with(b"\n") { "" } else { "\n" };
        let mut file = fs_err::File::options().create(true).append(true).open(&ignore)?;
        file.write_all(format!("{parting}{lines}").as_bytes())?;
    }
    let ignored = BTreeSet::from_iter(repo.ignored(&paths)?);
    if let Some(path) = paths.iter().find(|path| !ignored.contains(*path)) {
        let name = shlex::try_quote(&shown(path)).unwrap_or_default().into_owned();
        blobs
            .printer
            .warn(&format!("git still takes {name}; if it is tracked, run `git rm --cached {name}`"));
    }
    Ok(())
}

/// The name of a part of the query that signs or authorises it.
fn token_in(address: &str) -> Option<String> {
    let is_token =
        |key: &String| looks_secret(key) || key == "sig" || key.to_lowercase().ends_with("signature");
    url::Url::parse(address).ok()?.query_pairs().map(|(key, _)| key.into_owned()).find(is_token)
}
