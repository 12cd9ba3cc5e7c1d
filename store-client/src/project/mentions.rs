//! The files that a case reads besides its deck, as far as their names give them away: `*INCLUDE, INPUT=a.inp`.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use regex::bytes::Regex;
use walkdir::WalkDir;

use super::deck_names::DeckNames;
use super::decks::Decks;
use super::{Case, OUTPUT, Project, REGRESSION, StoredInputs};
use crate::system::files::Content;

/// A larger file that is no deck is data. There, a name may hold spaces only on a line with one of [`READING`].
const LARGEST_SCRIPT: u64 = 16 << 20;
static READING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("(?i-u)incl|import|input|read|load|file|source|require|path").expect("a plain list of words")
});
/// A dot or a slash in a word that is no number.
static NAMING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)[a-z_]\d*[./]|/[a-z_]|\.[a-cf-z_]|\.[de]([^-+\d]|$)").expect("it is a constant")
});
/// After one of these, a file may be named without its extension.
const INCLUDING: [&str; 10] =
    ["include", "import", "from", "use", "using", "require", "source", "load", "run", "extends"];
/// Of scripts that need not be executable, and of their settings.
const SCRIPTS: [&str; 16] = [
    "py", "sh", "bash", "jl", "R", "m", "pl", "lua", "tcl", "cmake", "yaml", "yml", "toml", "ini", "cfg",
    "nml",
];
/// Of one name: its words, and the spaces and marks between them.
const MOST_PIECES: usize = 12;
const LONGEST_LINE: u64 = 1 << 20;

/// The decks of all a project's suites. Each file is read once, however many cases name it.
pub struct Mentions {
    dir: PathBuf,
    settings: [PathBuf; 2],
    suites: Vec<Decks>,
    deck_names: OnceLock<DeckNames>,
    /// Where the suites' commands and `PYTHONPATH` say that modules are looked for.
    searched: Vec<String>,
    gone: HashSet<PathBuf>,
    /// Stored inputs, which need not be in place, each with what its record says that it names.
    stored: HashMap<PathBuf, Option<Vec<String>>>,
    /// The same by the last two parts of their paths, which is all that a name has to match.
    stored_by_ending: HashMap<String, Vec<PathBuf>>,
    known: Mutex<BTreeMap<PathBuf, Arc<Vec<PathBuf>>>>,
}

impl Mentions {
    pub fn of(project: &Project) -> Self {
        let suites = project.config.suites.iter().filter(|suite| suite.cases.is_some());
        let suites = suites.map(|suite| Decks::of(project, suite)).collect();
        let stored =
            project.stored.0.iter().map(|(name, input)| (project.dir.join(name), input.names.clone()));
        let (stored, mut stored_by_ending) = (HashMap::from_iter(stored), HashMap::<_, Vec<_>>::new());
        for path in stored.keys() {
            stored_by_ending.entry(ending(&path.to_string_lossy())).or_default().push(path.clone());
        }
        let mut searched = Vec::from_iter(std::env::var("PYTHONPATH").map(|value| format!("PATH={value}")));
        for suite in &project.config.suites {
            searched.extend(suite.env.iter().map(|(name, value)| format!("{name}={value}")));
            searched.extend(suite.execute.iter().flat_map(|script| script.lines()).map(str::to_owned));
        }
        Self {
            dir: project.dir.clone(),
            settings: [project.file.clone(), StoredInputs::path(&project.dir)],
            suites,
            deck_names: OnceLock::new(),
            searched: searched.iter().flat_map(|line| searched_in(line)).collect(),
            gone: HashSet::new(),
            stored,
            stored_by_ending,
            known: Mutex::default(),
        }
    }

    /// The deck that `path` is or lies in, whether it exists or not.
    pub fn deck_holding<'p>(&self, path: &'p Path) -> Option<&'p Path> {
        self.suites.iter().find_map(|decks| decks.holding(path))
    }

    /// Lets these count as named files, though they have gone.
    #[must_use]
    pub fn with_gone(self, gone: impl Iterator<Item = PathBuf>) -> Self {
        Self { gone: gone.collect(), ..self }
    }

    /// What the record of the stored input at `path` is to say that it names. Its bytes are at `content`.
    pub fn names_of_input(&self, path: &Path, content: &Path) -> std::io::Result<Vec<String>> {
        let named = self.named_in_file(content, path)?.into_iter().filter(|named| named != path);
        Ok(named
            .filter_map(|named| Some(pathdiff::diff_paths(named, &self.dir)?.to_str()?.to_owned()))
            .collect())
    }

    /// `places`, what the case's commands name, and each file that any of those names in turn.
    pub fn named_by(&self, case: &Case, mut places: BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
        places.extend(
            self.in_commands(case, case.deck.as_deref().and_then(Path::parent).unwrap_or(&case.home)),
        );
        self.reach(places, |path| !self.is_settings(path))
    }

    /// They name every file of the project, and no simulation reads them.
    fn is_settings(&self, path: &Path) -> bool {
        self.settings.iter().any(|file| file == path)
    }

    /// Whether it may choose a deck to read: a file among the decks, a script or a script's settings.
    fn may_choose_a_deck(&self, path: &Path) -> bool {
        let is_script = || {
            path.extension().is_some_and(|extension| SCRIPTS.iter().any(|known| extension == *known))
                || path.metadata().is_ok_and(|file| file.mode() & 0o111 != 0)
        };
        !self.is_settings(path) && (self.suites.iter().any(|decks| decks.is_near(path)) || is_script())
    }

    fn deck_names(&self) -> &DeckNames {
        self.deck_names.get_or_init(|| {
            DeckNames::of(&self.suites, &Vec::from_iter(self.gone.iter().chain(self.stored.keys()).cloned()))
        })
    }

    fn in_commands(&self, case: &Case, beside: &Path) -> BTreeSet<PathBuf> {
        let commands =
            case.execute.into_iter().chain(case.suite.extract.as_deref()).chain(case.env.values().copied());
        let words = commands.flat_map(str::lines).flat_map(names_in);
        words.flat_map(|word| self.places(word, beside)).filter(|path| self.may_be_read(path)).collect()
    }

    /// Its deck, the folder that it is named after, the decks that its commands and their scripts name, and each
    /// file that any of those names in turn.
    pub fn read_by(&self, case: &Case) -> BTreeSet<PathBuf> {
        let Some(deck) = &case.deck else { return BTreeSet::new() };
        // What else of the code counts is for `execution_paths` to say.
        let named = self.in_commands(case, deck.parent().unwrap_or(deck));
        let mut decks = self.reach(named, |path| self.may_choose_a_deck(path));
        decks.retain(|path| self.deck_holding(path).is_some());
        decks.insert(deck.clone());
        decks.extend(self.suites.iter().find_map(|decks| decks.folder_of(deck)).map(Path::to_owned));
        decks.extend(case.stored.iter().map(|(name, _)| self.dir.join(name)));
        let mut read = self.reach(decks, |_| true);
        // Their record tells when they change.
        read.retain(|path| !self.stored.contains_key(path));
        read
    }

    /// `seen`, and all that it leads to by way of the paths that `is_followed`.
    pub fn reach(
        &self,
        mut seen: BTreeSet<PathBuf>,
        is_followed: impl Fn(&Path) -> bool,
    ) -> BTreeSet<PathBuf> {
        let mut waiting = Vec::from_iter(seen.iter().cloned());
        while let Some(path) = waiting.pop() {
            let named = self.named_in(&path);
            waiting.extend(
                named.iter().filter(|named| is_followed(named) && seen.insert((*named).clone())).cloned(),
            );
        }
        seen
    }

    fn may_be_read(&self, path: &Path) -> bool {
        self.deck_holding(path).is_some()
            || self.gone.contains(path)
            || self.stored.contains_key(path)
            || path.is_file()
    }

    /// The files and decks that a file or a case's folder names or links to.
    fn named_in(&self, path: &Path) -> Arc<Vec<PathBuf>> {
        let known = || self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(named) = known().get(path) {
            return named.clone();
        }
        let mut named = Vec::new();
        match self.stored.get(path) {
            Some(Some(names)) => named.extend(names.iter().map(|name| super::resolve(&self.dir, name))),
            // A stored input may yet be put there.
            _ if !path.exists() => return Arc::default(),
            _ => {
                let entries = WalkDir::new(path).into_iter().filter_entry(|entry| {
                    entry.depth() != 1 || [OUTPUT, REGRESSION].iter().all(|own| entry.file_name() != *own)
                });
                for entry in entries.flatten() {
                    let file = entry.path();
                    named.extend(entry.path_is_symlink().then(|| file.canonicalize().ok()).flatten());
                    if entry.depth() > 0 && self.stored.contains_key(file) {
                        named.push(file.to_owned());
                    } else if file.is_file() {
                        named.extend(self.named_in_file(file, file).unwrap_or_default());
                    }
                }
            }
        }
        named.retain(|path| self.may_be_read(path));
        known().entry(path.to_owned()).or_insert(named.into()).clone()
    }

    /// What the bytes at `content` name, if they stand at `path`.
    fn named_in_file(&self, content: &Path, path: &Path) -> std::io::Result<BTreeSet<PathBuf>> {
        let is_data = self.deck_holding(path).is_none() && content.metadata()?.len() > LARGEST_SCRIPT;
        let beside = path.parent().unwrap_or(path);
        let deck_names = self.may_choose_a_deck(path).then(|| self.deck_names());
        let (mut named, mut modules) = (BTreeSet::new(), HashSet::new());
        let mut searched = HashSet::<String>::from_iter(self.searched.iter().cloned());
        let words = words_of_file(content, is_data, |line| {
            named.extend(deck_names.into_iter().flat_map(|names| names.in_line(line, beside)));
            modules.extend(line.split(';').flat_map(|statement| modules_in(statement, path)));
            searched.extend(searched_in(line));
        })?;
        named.extend(words.iter().chain(&modules).flat_map(|word| self.places(word, beside)));
        let folders = searched
            .iter()
            .flat_map(|word| self.places(word, beside).into_iter().chain([self.dir.join(word)]));
        for folder in folders.filter(|folder| !modules.is_empty() && folder.is_dir()) {
            named.extend(modules.iter().map(|module| super::resolve(&folder, module)));
        }
        named.retain(|path| self.may_be_read(path));
        Ok(named)
    }

    /// Where `word` may lead from a file in the folder `beside`. A variable may stand for either folder.
    fn places(&self, word: &str, beside: &Path) -> Vec<PathBuf> {
        let word =
            word.strip_prefix('$').and_then(|rest| rest.split_once('/')).map_or(word, |(_, rest)| rest);
        let word = word.trim_start_matches('/');
        let stored = (!self.stored.is_empty()).then(|| self.stored_by_ending.get(&ending(word))).flatten();
        [beside, &self.dir]
            .map(|folder| super::resolve(folder, word))
            .into_iter()
            .chain(stored.into_iter().flatten().cloned())
            .collect()
    }
}

fn ending(path: &str) -> String {
    Vec::from_iter(path.rsplit('/').take(2)).join("/")
}

/// Nothing, for one that is no text. `also` is given each line that may name a file.
fn words_of_file(
    content: &Path,
    is_data: bool,
    mut also: impl FnMut(&str),
) -> std::io::Result<HashSet<String>> {
    let (mut reader, mut words, mut line) =
        (BufReader::new(Content::open(content)?.bytes), HashSet::new(), Vec::new());
    while reader.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)? > 0 && !line.contains(&0) {
        // Most of a deck is numbers.
        let has_a_word = || line.iter().any(|byte| byte.is_ascii_alphabetic() && !b"eEdD".contains(byte));
        let may_name_a_file = if is_data { READING.is_match(&line) } else { has_a_word() };
        if may_name_a_file {
            let text = String::from_utf8_lossy(&line);
            words.extend(names_in(&text).map(str::to_owned));
            also(&text);
        } else if is_data && NAMING.is_match(&line) {
            let text = String::from_utf8_lossy(&line);
            words.extend(
                text.split(is_mark).filter(|word| NAMING.is_match(word.as_bytes())).map(str::to_owned),
            );
        }
        line.clear();
    }
    Ok(words)
}

fn is_mark(mark: char) -> bool {
    mark.is_whitespace() || "\"'`=,;:()<>[]|&".contains(mark)
}

/// What could be a file's name in a line. A name may itself hold spaces and marks, as `plate (1).inp` does, so each
/// word with a `.` or a `/` comes alone, and with more and more of what stands before it.
fn names_in(line: &str) -> impl Iterator<Item = &str> {
    let marks = line.match_indices(is_mark).map(|(at, mark)| [at, at + mark.len()]);
    let mut edges = Vec::from_iter([0].into_iter().chain(marks.flatten()).chain([line.len()]));
    edges.dedup();
    (1..edges.len()).flat_map(move |end| {
        let word = &line[edges[end - 1]..edges[end]];
        let is_a_name = word.contains(['.', '/']) && word.replace(['d', 'D'], "e").parse::<f64>().is_err();
        let starts = if is_a_name { &edges[end.saturating_sub(MOST_PIECES)..end] } else { &[] };
        let names = starts.iter().map(|start| &line[*start..edges[end]]);
        Vec::from_iter(names.filter(|name| name.len() < 1000 && !name.starts_with(char::is_whitespace)))
    })
}

/// The words that may be folders of modules, in a line such as `sys.path.insert(0, "build")`.
fn searched_in(line: &str) -> Vec<String> {
    if !line.contains("path") && !line.contains("PATH") {
        return Vec::new();
    }
    line.split(is_mark).filter(|word| word.contains(char::is_alphabetic)).map(str::to_owned).collect()
}

/// What a line such as `import common` may name, in a file with the extension of `file`.
fn modules_in(line: &str, file: &Path) -> Vec<String> {
    let mut words = line
        .split(|mark: char| !mark.is_alphanumeric() && !"_-.".contains(mark))
        .filter(|word| !word.is_empty());
    if !words.next().is_some_and(|first| INCLUDING.iter().any(|known| first.eq_ignore_ascii_case(known))) {
        return Vec::new();
    }
    let extension = file.extension().unwrap_or_default().display();
    let (mut modules, mut package) = (Vec::new(), None);
    for word in words {
        // `from a.b import c` may read each of a, a/b and a/b/c.
        let parts = Vec::from_iter(word.split('.').filter(|part| !part.is_empty()));
        modules.extend(parts.iter().map(|part| part.to_string()));
        modules.extend((2..=parts.len()).map(|end| parts[..end].join("/")));
        modules.extend(package.iter().map(|package| format!("{package}/{word}")));
        package = package.or_else(|| (!parts.is_empty()).then(|| parts.join("/")));
    }
    let files = |name: String| [format!("{name}.{extension}"), format!("{name}/__init__.{extension}"), name];
    modules.into_iter().flat_map(files).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn data_may_name_a_file_after_any_word() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "GRID 1 0.5 1.E+03 2.d0\n*MESH, NAME=part.inp\n/inp,run2.1\n7.e\ninclude my mesh.inp\n";
        std::fs::write(&file, text).unwrap();
        let words = words_of_file(file.path(), true, |_| ()).unwrap();
        assert!(
            ["part.inp", "run2.1", "7.e", "my mesh.inp"].iter().all(|name| words.contains(*name)),
            "{words:?}"
        );
        assert!(!["0.5", "1.E+03", "2.d0"].iter().any(|number| words.contains(*number)), "{words:?}");
    }

    #[test]
    fn names_are_found_as_decks_and_scripts_write_them() {
        for (line, name) in [
            ("*INCLUDE, INPUT=mesh.inp\r\n", "mesh.inp"),
            ("#include \"../common/my mesh.inp\"", "../common/my mesh.inp"),
            ("read_data 2.5 data.melt # atoms", "data.melt"),
            ("base: [a.yaml]", "a.yaml"),
            ("*INCLUDE, INPUT=plate (1).inp", "plate (1).inp"),
            ("include a=1,b=2.inp", "a=1,b=2.inp"),
            ("include (é).inp", "(é).inp"),
        ] {
            assert!(names_in(line).any(|word| word == name), "{line}");
        }
        assert!(modules_in("from .common import mesh", "a.py".as_ref()).contains(&"common.py".into()));
        assert!(modules_in("** a cantilever beam", "a.inp".as_ref()).is_empty());
        assert_eq!(names_in("NODE, 1.5e3, 2., 1.0D+00").count(), 0);
    }
}
