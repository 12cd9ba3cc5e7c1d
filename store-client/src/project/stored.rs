//! `basemint-inputs.toml`: the input files that are too large for git, and the cases that read each.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use basemint_config::client::{FILE_NAME as SETTINGS, RelPath};
use basemint_proto::{BlobInfo, Digest};
use globset::Glob;
use serde::{Deserialize, Serialize};
use url::Url;

use super::case::lineage;
use super::{Case, Mentions, link_targets};
use crate::error::{Error, Result};
use crate::system::files::{self, shown};
use crate::system::owned::Owned;

const HEADING: &str =
    "# Written by `basemint input`. Each file is fetched and verified before `execute`.\n\n";
const MAX_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StoredInput {
    #[serde(deserialize_with = "in_any_case")]
    pub sha256: Digest,
    /// Only one with a `url` may lack it.
    pub size: Option<u64>,
    /// Where it comes from, in place of the store.
    pub url: Option<String>,
    /// Ids or globs of the cases that read it, where its place does not tell.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<String>,
    /// The files that it names, from the project's folder, so that the gate need not fetch it to follow them.
    pub names: Option<Vec<String>>,
}

/// By their paths from the project's folder.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoredInputs(pub BTreeMap<RelPath, StoredInput>);

/// Windows prints a digest in capitals.
fn in_any_case<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Digest, D::Error> {
    String::deserialize(from)?.to_ascii_lowercase().parse().map_err(serde::de::Error::custom)
}

impl StoredInput {
    /// None unless the store is to hold it.
    pub fn blob(&self) -> Option<BlobInfo> {
        self.size.filter(|_| self.url.is_none()).map(|size| BlobInfo { digest: self.sha256, size })
    }

    pub fn validate(&self, name: &RelPath) -> Result<()> {
        // A branch that is checked out must not get to write a hook.
        let is_reserved = |part: &str| {
            [".git", ".gitignore", ".gitattributes", ".gitmodules", SETTINGS, StoredInputs::FILE_NAME]
                .iter()
                .any(|own| part.eq_ignore_ascii_case(own))
        };
        if name.as_str().split('/').any(is_reserved) {
            return Err(Error::new("it cannot be an input: git or basemint keeps that name"));
        }
        self.cases
            .iter()
            .try_for_each(|glob| Glob::new(glob).map(drop))
            .map_err(|error| Error::caused_by(&error))?;
        let Some(url) = &self.url else {
            return self.size.map(drop).ok_or_else(|| Error::new("it has neither a `size` nor a `url`"));
        };
        match Url::parse(url).map_err(|error| Error::new(format!("its `url` is none: {error}")))? {
            url if !url.username().is_empty() || url.password().is_some() => {
                Err(Error::new("its `url` holds a user name or a password, which git would publish"))
            }
            url if ["https", "http", "file"].contains(&url.scheme()) => Ok(()),
            _ => Err(Error::new("its `url` must start with https://, http:// or file://")),
        }
    }
}

impl StoredInputs {
    pub const FILE_NAME: &str = "basemint-inputs.toml";

    /// For the project in `dir`.
    pub fn path(dir: &Path) -> PathBuf {
        dir.join(Self::FILE_NAME)
    }

    pub fn load(dir: &Path) -> Result<Self> {
        let bytes = files::read_limited(&Self::path(dir), MAX_BYTES)?;
        Self::parse(&bytes.unwrap_or_default()).map_err(|error| error.about(shown(&Self::path(dir))))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self> {
        const MEND: &str = "mend it, or restore it from git";
        let inputs: Self = toml::from_slice(bytes).map_err(|error| {
            let line = error
                .span()
                .map(|span| bytes[..span.start.min(bytes.len())].split(|byte| *byte == b'\n').count());
            Error::new(format!("line {}: {}", line.unwrap_or(1), error.message())).hint(MEND)
        })?;
        for (name, input) in &inputs.0 {
            input.validate(name).map_err(|error| error.about(name).hint(MEND))?;
        }
        Ok(inputs)
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        let tables = toml::to_string(self).map_err(|error| Error::caused_by(&error))?;
        files::refuse_symlink(&Self::path(dir))?;
        Ok(Owned::by_format(Self::path(dir)).replace(format!("{HEADING}{tables}").as_bytes())?)
    }

    /// Gives each case the inputs that it reads. One that nothing ties to a case is for all, so that none runs
    /// on a file that was not verified.
    pub(super) fn hand_out<'a>(&'a self, dir: &Path, cases: &mut [Case<'a>]) {
        if self.0.is_empty() {
            return;
        }
        let (mut by_folder, mut by_id) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (nth, case) in cases.iter().enumerate() {
            let folders =
                [Some(case.dir.clone()), Some(case.home.clone()), case.deck.clone(), case.inputs_dir()];
            folders.into_iter().flatten().for_each(|folder| by_folder.entry(folder).or_default().push(nth));
            lineage(&case.id).into_iter().for_each(|id| by_id.entry(id.to_owned()).or_default().push(nth));
        }
        let named = |glob: &String| {
            by_id.get(glob).cloned().unwrap_or_else(|| {
                let matcher = Glob::new(glob).map(|glob| glob.compile_matcher());
                let matching =
                    by_id.iter().filter(|(id, _)| matcher.as_ref().is_ok_and(|matcher| matcher.is_match(id)));
                matching.flat_map(|(_, cases)| cases.clone()).collect()
            })
        };
        for (name, input) in &self.0 {
            let mut readers = match &input.cases[..] {
                [] => dir
                    .join(name)
                    .ancestors()
                    .filter_map(|folder| by_folder.get(folder))
                    .flatten()
                    .copied()
                    .collect(),
                globs => Vec::from_iter(globs.iter().flat_map(named)),
            };
            readers.sort_unstable();
            readers.dedup();
            if readers.is_empty() {
                readers.extend(0..cases.len());
            }
            readers.into_iter().for_each(|nth| cases[nth].stored.push((name, input)));
        }
    }
}

/// Those that `cases` read, or the cases that they need.
pub fn stored_inputs_of<'a>(cases: &[Case<'a>]) -> BTreeMap<&'a RelPath, &'a StoredInput> {
    let all = cases.iter().flat_map(|case| [case].into_iter().chain(case.all_needed()));
    all.flat_map(Case::all_stored).collect()
}

impl<'a> Case<'a> {
    /// A stored input that it reads, and that may name any file: it is not in place, and its record does not say.
    pub fn unread_input(&self) -> Option<&'a RelPath> {
        let is_unread = |name: &RelPath, input: &StoredInput| {
            input.names.is_none() && !self.project.dir.join(name).exists()
        };
        self.project.stored.0.iter().find(|(name, input)| is_unread(name, input))?;
        self.all_stored().into_iter().find(|(name, input)| is_unread(name, input)).map(|(name, _)| name)
    }

    /// Its own, and those of other cases that it links to or names, or that its `execution_paths` list.
    pub fn all_stored(&self) -> BTreeMap<&'a RelPath, &'a StoredInput> {
        let mut stored = BTreeMap::from_iter(self.stored.iter().copied());
        if stored.len() == self.project.stored.0.len() {
            return stored;
        }
        let places = Vec::from_iter(
            [Some(self.home.clone()), self.deck.clone(), self.inputs_dir()].into_iter().flatten(),
        );
        let targets = Vec::from_iter(places.iter().flat_map(|place| link_targets(place)));
        let own = stored.keys().map(|name| self.project.dir.join(name));
        let mentions = self.project.mentions.get_or_init(|| Mentions::of(self.project));
        let named = mentions.named_by(self, places.into_iter().chain(own).collect());
        stored.extend(self.project.stored.0.iter().filter(|(name, _)| {
            named.contains(&self.project.dir.join(name))
                || targets.iter().any(|target| self.project.dir.join(name).starts_with(target))
                || self.suite.execution_paths.as_ref().is_some_and(|paths| paths.matches(name.as_str()))
        }));
        stored
    }
}
