//! A user of their own: a home, a project folder, and an environment that holds nothing else.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use basemint_proto::Digest;
use serde_json::Value;
use tempfile::TempDir;

use super::Output;

/// The case `a`. Its simulation copies `model/`, and its extractor copies `field.json` to `metrics.json`.
const SUITE: &str = r#"
[[suite]]
root = "cases"
execute = "sh sim.sh"
extract = "sh extract.sh"
committed = ["metrics.json"]
extraction_paths = ["extract.sh"]
execution_paths = ["sim.sh", "model"]
#suite

[suite.case.a]
#case
"#;

pub const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub fn program(name: &str) -> PathBuf {
    let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join(name);
    assert!(path.exists(), "{} is not built: run `make test`", path.display());
    path
}

pub fn digest(content: impl AsRef<[u8]>) -> String {
    Digest::of(content.as_ref()).to_string()
}

#[derive(Clone)]
pub struct World {
    _scratch: Arc<TempDir>,
    /// Holds the project, and whatever a test keeps beside it.
    pub root: PathBuf,
    pub dir: PathBuf,
    env: BTreeMap<String, String>,
}

impl World {
    pub fn empty() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let world = Self { _scratch: scratch.into(), dir: root.join("project"), root, env: BTreeMap::new() };
        std::fs::create_dir(&world.dir).unwrap();
        let settings = "[user]\nname = Test\nemail = test@example.org\n[init]\ndefaultBranch = main\n[core]\nfsync = none\n[maintenance]\nauto = false\n";
        world.write("../gitconfig", settings);
        world
            .with("PATH", &std::env::var("PATH").unwrap())
            .with("HOME", &world.beside("home"))
            .with("GIT_CONFIG_GLOBAL", &world.beside("gitconfig"))
            .with("GIT_CONFIG_NOSYSTEM", "1")
    }

    /// [`SUITE`] in a git repository, with a directory store and no baseline yet.
    pub fn project() -> Self {
        let world = Self::empty();
        world.write("basemint.toml", format!("[store]\nurl = \"../store\"\n{SUITE}"));
        world.write("sim.sh", "cp -R model/. \"$BASEMINT_OUTPUT_DIR\"\n");
        world.write("extract.sh", "cd \"$BASEMINT_OUTPUT_DIR\"\ncp field.json metrics.json\n");
        world.set_flux("1.5").write("model/grid.txt", "1.0 2.0 3.0\n");
        world.git("init -q");
        world
    }

    /// As `project`, with no extractor and no path lists, so that it commits the summary.
    pub fn plain() -> Self {
        let world = Self::project();
        world.unset("extract").unset("committed").unset("extraction_paths").unset("execution_paths");
        world
    }

    /// As `project`, minted and committed, on a branch off `origin/main`.
    pub fn minted() -> Self {
        let world = Self::project();
        world.run("mint").exits(0);
        world.branch_off();
        world
    }

    /// Makes the working tree the base, and starts a branch from it.
    pub fn branch_off(&self) {
        self.commit().git("update-ref refs/remotes/origin/main HEAD");
        self.git("checkout -q -B change");
    }

    /// Another user's clone, with a home of their own.
    pub fn cloned(&self, name: &str, options: &str) -> Self {
        self.git(&format!("clone -q {options} file://{} ../{name}", self.dir.display()));
        Self { dir: self.root.join(name), ..self.with("HOME", &self.beside(&format!("{name}-home"))) }
    }

    #[must_use]
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut world = self.clone();
        world.env.insert(name.to_owned(), value.to_owned());
        world
    }

    /// With both programs, and the Python that has the tests' packages, first on the PATH.
    pub fn with_python(&self) -> Self {
        let folders = [program("basemint"), super::python()]
            .map(|program| program.parent().unwrap().display().to_string());
        self.with("PATH", &format!("{}:{}", folders.join(":"), self.env["PATH"]))
    }

    /// Stands in for the wheel and its entry point.
    pub fn with_pytest_plugin(&self) -> Self {
        self.with("PYTHONPATH", &format!("{REPOSITORY}/python"))
            .with("PYTHONDONTWRITEBYTECODE", "1")
            .with("PYTEST_PLUGINS", "basemint.pytest_plugin")
    }

    pub fn beside(&self, name: &str) -> String {
        self.root.join(name).to_str().unwrap().to_owned()
    }

    pub fn cached(&self, content: &str) -> PathBuf {
        Path::new(&self.env["HOME"])
            .join(".cache/basemint")
            .join(Digest::of(content.as_bytes()).relative_path())
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.dir).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// Runs `basemint`. The arguments are split at spaces.
    pub fn run(&self, args: &str) -> Output {
        Output::of(self.command(program("basemint")).args(args.split_whitespace()))
    }

    /// Runs a line of shell, with both programs on the PATH.
    pub fn shell(&self, line: &str) -> Output {
        let path = format!("{}:{}", program("basemint").parent().unwrap().display(), self.env["PATH"]);
        Output::of(self.with("PATH", &path).command("sh").args(["-c", line]))
    }

    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        Output::of(self.command("git").args(args.split_whitespace())).exits(0).stdout
    }

    pub fn commit(&self) -> &Self {
        self.git("add --all");
        self.git("commit -q --allow-empty -m change");
        self
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> &Self {
        let path = self.dir.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
        self
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.dir.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub fn append(&self, path: &str, text: &str) -> &Self {
        self.write(path, self.read(path) + text)
    }

    #[track_caller]
    pub fn replace(&self, path: &str, from: &str, to: &str) -> &Self {
        assert!(self.read(path).contains(from), "{path} does not hold {from:?}");
        self.write(path, self.read(path).replacen(from, to, 1))
    }

    pub fn remove(&self, path: &str) -> &Self {
        let path = self.dir.join(path);
        if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) }.unwrap();
        self
    }

    pub fn has(&self, path: &str) -> bool {
        self.dir.join(path).symlink_metadata().is_ok()
    }

    /// Adds settings to the `[[suite]]` table of [`SUITE`].
    pub fn set(&self, settings: &str) -> &Self {
        self.replace("basemint.toml", "#suite", &format!("{settings}\n#suite"))
    }

    pub fn set_for_case(&self, settings: &str) -> &Self {
        self.replace("basemint.toml", "#case", &format!("{settings}\n#case"))
    }

    /// Takes a key's line out of `basemint.toml`.
    pub fn unset(&self, key: &str) -> &Self {
        self.replace("basemint.toml", &format!("\n{key} = "), "\n# ")
    }

    pub fn add_rule(&self, rule: &str) -> &Self {
        self.append("basemint.toml", &format!("\n[[compare]]\n{rule}\n"))
    }

    pub fn set_flux(&self, flux: &str) -> &Self {
        self.write("model/field.json", format!("{{\"flux\": {flux}}}"))
    }

    pub fn manifest(&self) -> Value {
        serde_json::from_str(&self.read("cases/a/manifest.json")).unwrap()
    }

    pub fn edit_manifest(&self, edit: impl FnOnce(&mut Value)) -> &Self {
        let mut manifest = self.manifest();
        edit(&mut manifest);
        self.write("cases/a/manifest.json", serde_json::to_string_pretty(&manifest).unwrap() + "\n")
    }

    /// Every file below `folder` with its content, but for slots.
    pub fn snapshot(&self, folder: impl AsRef<Path>) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = walkdir::WalkDir::new(self.dir.join(folder))
            .into_iter()
            .filter_entry(|entry| entry.file_name() != "output");
        let files = entries.flatten().filter(|entry| entry.file_type().is_file());
        files.map(|file| (file.path().to_owned(), std::fs::read(file.path()).unwrap())).collect()
    }

    /// A directory store without its ledger.
    pub fn blobs_in(&self, store: &str) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = self.snapshot(store);
        files.retain(|path, _| !path.iter().any(|part| part == ".basemint"));
        files
    }

    /// The gate's ruling on the case `a`, whose action must be `action`.
    #[track_caller]
    pub fn gate_says(&self, action: &str) -> Value {
        let output = self.run("ci-gate --plan --json").exits((action == "fail").into());
        let ruling = output.json().as_array().unwrap().iter().find(|ruling| ruling["case"] == "a").cloned();
        ruling
            .filter(|ruling| ruling["action"] == action)
            .unwrap_or_else(|| panic!("expected {action}\n{output}"))
    }
}
