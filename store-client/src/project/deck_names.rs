//! The bare words that stand for a deck, as `base` does in `parent = base`.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::decks::Decks;

/// For each suite, its decks by their cases' names, their files' names and their stems.
pub struct DeckNames(Vec<HashMap<String, Named>>);

/// By the folder that they lie in.
type Named = HashMap<PathBuf, BTreeSet<PathBuf>>;

impl DeckNames {
    /// `absent` are files that count though they are not on disk.
    pub fn of(suites: &[Decks], absent: &[PathBuf]) -> Self {
        let of_suite = |suite: &Decks| {
            let mut names = HashMap::<_, Named>::new();
            for (case, deck) in suite.list(absent).unwrap_or_default().decks {
                let of_file = [deck.file_name(), deck.file_stem()].into_iter().flatten();
                let words = of_file.filter_map(|name| name.to_str()).chain([case.as_str()]);
                // Decks are full of numbers.
                for word in words.filter(|word| word.contains(char::is_alphabetic)) {
                    let folder = deck.parent().unwrap_or(&deck).to_owned();
                    names.entry(word.to_owned()).or_default().entry(folder).or_default().insert(deck.clone());
                }
            }
            names
        };
        Self(suites.iter().map(of_suite).collect())
    }

    /// Those that a line of a file in the folder `beside` names. A word that decks in several folders share, as
    /// `run.cfg`, stands only for the one beside.
    pub fn in_line(&self, line: &str, beside: &Path) -> Vec<PathBuf> {
        if ["**", "# ", "//", "! ", "% "].iter().any(|comment| line.trim_start().starts_with(comment)) {
            return Vec::new();
        }
        let paths = line.split(|mark: char| !mark.is_alphanumeric() && !"_-+./".contains(mark));
        let words = paths.flat_map(|path| path.split('/').chain(path.contains('/').then_some(path)));
        let found = words.flat_map(|word| self.0.iter().filter_map(move |names| names.get(word)));
        let meant = found
            .filter_map(|named| if named.len() == 1 { named.values().next() } else { named.get(beside) });
        meant.flatten().cloned().collect()
    }
}
