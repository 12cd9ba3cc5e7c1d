//! The programs that a case may run. Git most often ignores one that was built, or it lies elsewhere on the PATH.

use std::collections::{BTreeSet, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use basemint_proto::Digest;
use regex::{Captures, Regex};
use walkdir::{DirEntry, WalkDir};

use crate::project::{Case, Mentions, words_of};
use crate::run::inputs::is_bookkeeping;

/// Of code that need not be executable.
const CODE: [&str; 12] = ["so", "dylib", "jar", "class", "py", "sh", "jl", "R", "m", "pl", "lua", "tcl"];
const SEARCH_PATHS: [&str; 4] = ["PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "PYTHONPATH"];

fn variable(case: &Case, name: &str) -> Option<String> {
    match name {
        "BASEMINT_PROJECT_DIR" | "PWD" => Some(case.project.dir.to_string_lossy().into_owned()),
        "BASEMINT_CASE" | "BASEMINT_CASE_DIR" | "BASEMINT_INPUT" => Some(case.expand(&format!("${name}"))),
        _ => case.env.get(name).map(|value| value.to_string()).or_else(|| std::env::var(name).ok()),
    }
}

/// The words of `execute`, with its variables filled in. A value counts whole, and as words of its own.
fn words(case: &Case) -> BTreeSet<String> {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(?:(\w+)|\{(\w+)(?::?[-=]([^}]*))?\})").expect("it is a constant"));
    let value = |found: &Captures| {
        let set = found.get(1).or(found.get(2)).and_then(|name| variable(case, name.as_str()));
        set.filter(|value| !value.is_empty())
            .or(found.get(3).map(|default| default.as_str().into()))
            .unwrap_or_default()
    };
    let script = case.execute.unwrap_or_default().replace('"', "");
    let whole = words_of(&script).map(|word| VARIABLE.replace_all(word, value).into_owned());
    let filled = VARIABLE.replace_all(&script, value);
    let parts = words_of(&filled).flat_map(|word| word.split(':')).map(str::to_owned);
    whole.chain(parts).filter(|word| !word.is_empty()).collect()
}

fn searched(case: &Case, name: &str) -> Vec<PathBuf> {
    let folders = variable(case, name).unwrap_or_default();
    std::env::split_paths(&folders).map(|folder| case.project.dir.join(folder)).collect()
}

/// Those that `execute` names. Any folder that it names may be one that it changes to, or searches.
pub fn programs(case: &Case) -> BTreeSet<PathBuf> {
    let (words, search) = (words(case), searched(case, "PATH"));
    let named = words.iter().map(|word| case.project.dir.join(word)).filter(|path| path.is_dir());
    let folders = BTreeSet::from_iter(named.chain([case.project.dir.clone()]).chain(search));
    let is_program =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    folders.iter().flat_map(|folder| words.iter().map(|word| folder.join(word))).filter(is_program).collect()
}

/// Those, and the code in the repository that the scripts among its words name in turn, as a wrapper names the build.
pub fn programs_behind(case: &Case, mentions: &Mentions) -> BTreeSet<PathBuf> {
    let (repository, mut found) = (repository_of(case), programs(case));
    let is_own_code = |path: &Path| path.starts_with(repository) && code_at(path).is_some();
    let named = words(case).into_iter().map(|word| case.project.resolve(&word));
    found.extend(mentions.reach(named.filter(|path| is_own_code(path)).collect(), is_own_code));
    found.iter().map(|path| case.project.resolve(&path.to_string_lossy())).collect()
}

pub fn repository_of<'a>(case: &Case<'a>) -> &'a Path {
    let dir = &case.project.dir;
    dir.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(dir)
}

/// Stands for the programs that `execute` names, as they are now.
pub fn programs_in(case: &Case) -> Digest {
    let stamp = |path: PathBuf| {
        format!("{:?}\n", path.metadata().ok().map(|file| (file.len(), file.modified().ok())))
    };
    Digest::of(String::from_iter(programs(case).into_iter().map(stamp)).as_bytes())
}

/// A program, library or script that was written or moved since `time`, whatever git makes of it, and whether or
/// not `execute` names it: in the repository, on a search path, or beside a named program.
pub fn built_since(case: &Case, time: SystemTime) -> Option<PathBuf> {
    let beside = programs(case)
        .into_iter()
        .filter_map(|program| Some(program.canonicalize().ok()?.parent()?.to_owned()));
    let others = SEARCH_PATHS.iter().flat_map(|name| searched(case, name)).chain(beside);
    let folders =
        [(repository_of(case).to_owned(), usize::MAX)].into_iter().chain(others.map(|folder| (folder, 1)));
    folders.filter_map(newest_in).find(|(changed, _)| *changed >= time).map(|(_, path)| path)
}

/// Down to that depth. A process looks once, however many jobs it picks up.
fn newest_in(place: (PathBuf, usize)) -> Option<(SystemTime, PathBuf)> {
    type Found = HashMap<(PathBuf, usize), Option<(SystemTime, PathBuf)>>;
    static FOUND: LazyLock<Mutex<Found>> = LazyLock::new(Mutex::default);
    let look = |(folder, depth): &(PathBuf, usize)| {
        // A build is often a link to a faster disk.
        let walk = WalkDir::new(folder).max_depth(*depth).follow_links(true).into_iter();
        let entries = walk.filter_entry(|entry| !is_bookkeeping(entry.path())).flatten();
        entries.filter_map(|entry| Some((change_of_code(&entry)?, entry.into_path()))).max()
    };
    FOUND.lock().unwrap_or_else(PoisonError::into_inner).entry(place).or_insert_with_key(look).clone()
}

/// Not by its time of modification, which a copy or a move may keep. Any link may lead to other code than before.
fn change_of_code(entry: &DirEntry) -> Option<SystemTime> {
    let changed = |file: std::fs::Metadata| {
        Some(
            SystemTime::UNIX_EPOCH
                + Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?),
        )
    };
    let file = code_at(entry.path());
    let link = entry.path_is_symlink().then(|| entry.path().symlink_metadata().ok()).flatten();
    file.into_iter().chain(link).filter_map(changed).max()
}

fn code_at(path: &Path) -> Option<std::fs::Metadata> {
    path.metadata().ok().filter(|file| file.is_file() && (file.mode() & 0o111 != 0 || is_code(path)))
}

fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|extension| CODE.iter().any(|known| extension == *known))
        || path.file_name().is_some_and(|name| name.to_string_lossy().contains(".so."))
}
