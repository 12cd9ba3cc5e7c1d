//! Which of a folder's files look like a suite of decks, for `init` to offer.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use basemint_config::client::COMPRESSED;
use walkdir::WalkDir;

/// Solvers' own, which count in any folder.
const OF_DECKS: [&str; 12] =
    ["inp", "in", "i", "input", "nml", "deck", "bdf", "k", "prm", "par", "sif", "fds"];
/// These count only in a folder whose name holds one of [`OF_FOLDERS`].
const OF_ANY_FILE: [&str; 8] = ["cfg", "ini", "yaml", "yml", "toml", "json", "xml", "dat"];
const OF_FOLDERS: [&str; 7] = ["test", "case", "example", "deck", "input", "regress", "bench"];
const DEEPEST: usize = 4;
const MOST_ENTRIES: usize = 100_000;

/// The glob below `dir` that would give the most cases, and how many, if that is several.
pub fn likely_decks(dir: &Path) -> Option<(String, usize)> {
    let entries = WalkDir::new(dir).min_depth(1).max_depth(DEEPEST).into_iter().filter_entry(|entry| {
        !entry.file_name().as_encoded_bytes().starts_with(b".") && !entry.path().join("pyvenv.cfg").exists()
    });
    let files = entries.flatten().take(MOST_ENTRIES).filter(|entry| !entry.file_type().is_dir());
    let mut counts = BTreeMap::<String, usize>::new();
    for file in files {
        let name = file.path().strip_prefix(dir).ok().and_then(Path::to_str);
        name.into_iter().flat_map(globs_of).for_each(|glob| *counts.entry(glob).or_default() += 1);
    }
    counts
        .into_iter()
        .filter(|(_, count)| *count > 1)
        .max_by_key(|(glob, count)| (*count, Reverse(glob.len())))
}

/// With its like in its folder, and with its namesakes in the folders beside that.
fn globs_of(path: &str) -> Vec<String> {
    let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let packed = COMPRESSED.into_iter().find(|ending| name.ends_with(ending)).unwrap_or_default();
    let Some((stem, extension)) = name[..name.len() - packed.len()].rsplit_once('.') else {
        return Vec::new();
    };
    let is_of_tests = OF_FOLDERS.iter().any(|word| folder.to_lowercase().contains(word));
    // `Makefile.in` and `config.h.in` are a build's templates.
    let is_template = extension == "in" && (!is_of_tests || stem == "Makefile");
    let is_deck = OF_DECKS.contains(&extension) || is_of_tests && OF_ANY_FILE.contains(&extension);
    if !is_deck
        || is_template
        || [super::CATALOG, super::MANIFEST, super::COST].contains(&name)
        || folder.contains("regression/") && extension == "json"
    {
        return Vec::new();
    }
    let (folder, name) = (globset::escape(folder), globset::escape(name));
    let above = folder.trim_end_matches('/').rsplit_once('/').map(|(above, _)| format!("{above}/*/{name}"));
    // Some of a suite's decks may be compressed, and others not.
    let endings = COMPRESSED.into_iter().filter(|ending| packed.is_empty() || packed == *ending);
    let mixed = endings.map(|ending| format!("{folder}*.{{{extension},{extension}{ending}}}"));
    above.into_iter().chain([format!("{folder}*.{extension}{packed}")]).chain(mixed).collect()
}
