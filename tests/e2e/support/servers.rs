//! Real servers, on loopback.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

use super::{Output, World, program};

pub(super) struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// Starts a server that names its address on its first line.
fn start(command: &mut Command, log: &Path) -> (Running, String) {
    let mut child =
        Running(command.stdout(Stdio::piped()).stderr(std::fs::File::create(log).unwrap()).spawn().unwrap());
    let mut line = String::new();
    BufReader::new(child.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let url = line.split([' ', '(', ')', '\n']).find(|word| word.starts_with("http"));
    let url =
        url.unwrap_or_else(|| panic!("{command:?} did not start: {}", std::fs::read_to_string(log).unwrap()));
    (child, url.trim_end_matches('/').to_owned())
}

pub struct Daemon {
    _process: Running,
    world: World,
    pub url: String,
    pub data: String,
    /// It may write for the account `default`.
    pub token: String,
}

impl Daemon {
    pub fn start(world: &World) -> Self {
        Self::configured(world, "daemon", "")
    }

    /// With its data in the folder `name` beside the project, and `settings` as its basemintd.toml.
    pub fn configured(world: &World, name: &str, settings: &str) -> Self {
        let daemon = Self::tokenless(world, name, settings);
        Self { token: daemon.new_token("runner"), ..daemon }
    }

    pub fn tokenless(world: &World, name: &str, settings: &str) -> Self {
        let (data, config) = (world.beside(name), world.beside(&format!("{name}.toml")));
        let listen = if settings.starts_with("listen") { "" } else { "listen = '127.0.0.1:0'\n" };
        world.write(&config, format!("{listen}{settings}"));
        let mut serve = world.command(program("basemintd"));
        serve.args(["serve", "--data-dir", &data, "--config", &config]);
        let (process, url) = start(&mut serve, &world.root.join(format!("{name}.log")));
        Self { _process: process, world: world.clone(), url, data, token: String::new() }
    }

    /// As an operator does, so that it can say goodbye.
    pub fn stop(mut self) {
        self.signal(Signal::TERM);
        assert!(self._process.0.wait().unwrap().success());
    }

    /// In bytes.
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self._process.0.id())).unwrap();
        let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
        words.nth(1).unwrap().parse::<usize>().unwrap() * 1024
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self._process.0), signal).unwrap();
    }

    /// `options` start with its name.
    pub fn new_token(&self, options: &str) -> String {
        let mut create = self.world.command(program("basemintd"));
        create.args(["token", "create", "--data-dir", &self.data]).args(options.split(' '));
        Output::of(&mut create).exits(0).stdout.trim().to_owned()
    }

    pub fn reader(&self, world: &World) -> World {
        world.with("BASEMINT_STORE", &self.url)
    }

    pub fn writer(&self, world: &World) -> World {
        self.reader(world).with("BASEMINT_TOKEN", &self.token)
    }

    pub fn holds(&self, content: &str) -> bool {
        self.path_of(content).exists()
    }

    pub fn path_of(&self, content: &str) -> std::path::PathBuf {
        Path::new(&self.data)
            .join("blobs")
            .join(basemint_proto::Digest::of(content.as_bytes()).relative_path())
    }

    pub fn is_empty(&self) -> bool {
        self.world.snapshot(Path::new(&self.data).join("blobs")).is_empty()
    }
}

/// Python's `http.server`, over a folder of files named by their digests.
pub struct StaticHost {
    _process: Running,
    pub url: String,
}

impl StaticHost {
    pub fn start(world: &World, python: &Path, folder: &str) -> Self {
        std::fs::create_dir_all(folder).unwrap();
        let mut serve = world.command(python);
        serve.args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory", folder]);
        let (process, url) = start(&mut serve, &world.root.join("static.log"));
        Self { _process: process, url }
    }
}
