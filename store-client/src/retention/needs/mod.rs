//! The blobs that a project's manifests and its record of inputs name, in the working tree and in git.

mod history;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use basemint_proto::Digest;
use regex::bytes::Regex;

use crate::error::{Error, Result};
use crate::project::{MANIFEST, Manifest, Natives, Project, REGRESSION, StoredInputs};
use crate::system::files::shown;
use crate::terminal::{Printer, abridged, count};

pub use history::Reach;
use history::Version;

/// Where a blob is named.
pub struct Mention {
    pub manifest: PathBuf,
    pub file: String,
    /// Not known where the manifest cannot be read.
    pub size: Option<u64>,
    pub in_working_tree: bool,
    /// The manifest is in this project's folder or suites, and not a neighbour's in the same repository.
    pub own: bool,
}

pub struct Needs<'a> {
    project: &'a Project,
    pub blobs: BTreeMap<Digest, Mention>,
    /// Those of `blobs` that every clone sees named.
    shared: HashSet<Digest>,
    read: HashSet<Version>,
    /// Each reason to think that `blobs` is not all.
    pub doubts: Vec<Error>,
}

impl<'a> Needs<'a> {
    fn none(project: &'a Project) -> Self {
        let (blobs, shared, read, doubts) = Default::default();
        Self { project, blobs, shared, read, doubts }
    }

    pub fn of_working_tree(project: &'a Project) -> Result<Self> {
        let mut needs = Self::none(project);
        for case in project.cases()? {
            let path = case.dir.join(MANIFEST);
            match Manifest::load(&case) {
                Ok(manifest) => manifest.iter().for_each(|manifest| needs.add(&manifest.native, &path, true)),
                Err(error) => needs.salvage(&std::fs::read(&path).unwrap_or_default(), &path, error),
            }
        }
        needs.add_inputs(&project.stored, &StoredInputs::path(&project.dir), true);
        Ok(needs)
    }

    /// Those that only this clone's own refs, stashes, indexes and working trees name.
    pub fn unshared(&self) -> Vec<Digest> {
        self.blobs.keys().filter(|digest| !self.shared.contains(digest)).copied().collect()
    }

    /// Whether the working tree names it.
    pub(super) fn is_current(&self, digest: &Digest) -> bool {
        self.blobs.get(digest).is_some_and(|mention| mention.in_working_tree)
    }

    /// For a file that only has a manifest's name, as many other kinds do.
    fn add_found(&mut self, manifest: Result<Manifest>, bytes: &[u8], path: &Path) {
        match manifest {
            Ok(manifest) => self.add(&manifest.native, path, false),
            Err(_)
                if !self.in_a_suite(path)
                    && !String::from_utf8_lossy(bytes).contains("test_case_version") => {}
            Err(error) => self.salvage(bytes, path, error),
        }
    }

    /// Of stored inputs. There are no `bytes` where the clone lacks them.
    fn add_record(&mut self, bytes: Option<&[u8]>, path: &Path, told: &str) {
        match bytes.ok_or_else(|| Error::new("this clone lacks the object")).and_then(StoredInputs::parse) {
            Ok(inputs) => self.add_inputs(&inputs, path, false),
            Err(error) => self.salvage(bytes.unwrap_or_default(), path, error.about(told)),
        }
    }

    fn add_inputs(&mut self, inputs: &StoredInputs, path: &Path, in_working_tree: bool) {
        let stored = inputs.0.iter().filter_map(|(name, input)| Some((name.clone(), input.blob()?)));
        self.add(&stored.collect(), path, in_working_tree);
    }

    fn add(&mut self, files: &Natives, path: &Path, in_working_tree: bool) {
        let own = path.starts_with(&self.project.dir) || self.in_a_suite(path);
        for (file, blob) in files {
            let (manifest, file) = (path.to_owned(), file.to_string());
            self.mention(
                blob.digest,
                Mention { manifest, file, size: Some(blob.size), in_working_tree, own },
            );
        }
    }

    /// The first stands, unless a later one tells more.
    fn mention(&mut self, digest: Digest, mention: Mention) {
        if self
            .blobs
            .get(&digest)
            .is_none_or(|earlier| (mention.own && !earlier.own) || earlier.size.is_none())
        {
            self.blobs.insert(digest, mention);
        }
    }

    /// Keeps all that looks like a digest, so that a forced pin or copy loses as little as it can.
    fn salvage(&mut self, bytes: &[u8], path: &Path, doubt: Error) {
        static DIGEST: LazyLock<Regex> =
            LazyLock::new(|| Regex::new("(?-u)[0-9a-f]{64}").expect("a constant pattern"));
        for digest in
            DIGEST.find_iter(bytes).filter_map(|found| str::from_utf8(found.as_bytes()).ok()?.parse().ok())
        {
            let mention = Mention {
                manifest: path.to_owned(),
                file: String::new(),
                size: None,
                in_working_tree: false,
                own: false,
            };
            self.blobs.entry(digest).or_insert(mention);
        }
        self.doubts.push(doubt);
    }

    fn in_a_suite(&self, manifest: &Path) -> bool {
        let mut below = self
            .project
            .config
            .suites
            .iter()
            .filter_map(|suite| manifest.strip_prefix(self.project.root_of(suite)).ok());
        below.any(|path| path.iter().count() > 1 && !path.iter().any(|part| part == REGRESSION))
    }

    /// Refuses to act on a set of blobs that may not be all, unless forced. The act is named as a verb and its past.
    pub(super) fn require_all(
        &self,
        printer: &Printer,
        force: bool,
        (act, acted): (&str, &str),
    ) -> Result<()> {
        if force || self.doubts.is_empty() {
            self.doubts.iter().for_each(|doubt| printer.warn(&format!("forced, although {doubt}")));
            return Ok(());
        }
        let lines = |doubt: &Error| {
            let below = doubt.details.iter().chain(&doubt.hint).map(|line| format!("  {line}"));
            Vec::from_iter([doubt.message.clone()].into_iter().chain(below))
        };
        let refusal =
            Error::new(format!("nothing was {acted}, since blobs that the project needs could be left out"));
        Err(Error { details: self.doubts.iter().flat_map(lines).collect(), ..refusal }
            .hint(format!("mend that, or pass --force to {act} what was found")))
    }

    /// Names those of `absent` that are this project's own.
    pub fn warn_of(&self, printer: &Printer, store: &str, absent: &[Digest]) {
        let lines = self.describe(absent);
        if !lines.is_empty() {
            printer.warn(&format!("{store} lacks {} that git names:", count(lines.len(), "blob")));
            abridged(lines.into_iter()).iter().for_each(|line| printer.note(&format!("  {line}")));
        }
    }

    /// One line for each of `digests` that is this project's own: the digest, and where it is named.
    pub fn describe(&self, digests: &[Digest]) -> Vec<String> {
        let line = |(digest, mention): (&Digest, &Mention)| {
            let age = if mention.in_working_tree { "" } else { "an earlier " };
            format!("{digest}  {} in {age}{}", mention.file, shown(&mention.manifest))
        };
        digests
            .iter()
            .filter_map(|digest| self.blobs.get_key_value(digest))
            .filter(|(_, mention)| mention.own)
            .map(line)
            .collect()
    }
}
