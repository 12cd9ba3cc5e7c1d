//! One side of a comparison: a baseline, a slot or a folder.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use basemint_compare::model::lossless_text;
use basemint_proto::BlobInfo;

use crate::project::{CommittedFiles, MEMBERS, Manifest, Natives};
use crate::run::{Built, Slot};

#[derive(Clone, Default)]
pub struct Side<'a> {
    pub(super) natives: BTreeMap<PathBuf, Native>,
    pub(super) committed: Option<&'a CommittedFiles>,
    /// Its native files were never minted, so no store need have them.
    pub(super) awaits_mint: bool,
    /// Where one file was given, its name. The others are there because it refers to them.
    only: Option<PathBuf>,
    /// An ensemble's runs after the first, where their files are at hand.
    pub(super) others: Vec<Side<'a>>,
}

#[derive(Clone)]
pub(super) enum Native {
    /// Its digest is known, unless it lies in a plain folder.
    At(PathBuf, Option<BlobInfo>),
    Stored(BlobInfo),
}

impl Native {
    pub fn blob(&self) -> Option<BlobInfo> {
        match self {
            Self::At(_, blob) => *blob,
            Self::Stored(blob) => Some(*blob),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.blob().is_some() && self.blob() == other.blob()
    }
}

impl<'a> Side<'a> {
    /// Paths by name.
    pub fn of_files(files: BTreeMap<PathBuf, PathBuf>, only: Option<PathBuf>) -> Self {
        let natives = files.into_iter().map(|(name, path)| (name, Native::At(path, None))).collect();
        Self { natives, only, ..Self::default() }
    }

    pub(super) fn counts(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|only| lossless_text(only.as_os_str().as_bytes()) == name)
    }

    /// Those that `slot` does not hold come from the cache or the store.
    pub fn of_natives(natives: &Natives, slot: Option<&Slot>) -> Self {
        let natives = natives.iter().map(|(name, blob)| {
            let in_slot = slot.and_then(|slot| slot.holding(name, blob));
            (
                name.as_str().into(),
                in_slot.map_or(Native::Stored(*blob), |path| Native::At(path, Some(*blob))),
            )
        });
        Self { natives: natives.collect(), ..Self::default() }
    }

    pub fn of_manifest(manifest: &Manifest, slot: Option<&Slot>) -> Self {
        Self { awaits_mint: manifest.native.is_empty(), ..Self::of_natives(manifest.outputs(), slot) }
    }

    /// A store that lacks its files, or is out of reach, is then no error.
    pub(super) fn if_at_hand(self) -> Self {
        Self { awaits_mint: true, ..self }
    }

    pub fn of_run(Built { slot, committed, others, .. }: &'a Built) -> Self {
        let of_slot = |slot: &Slot| Self::of_natives(&slot.record.native, Some(slot));
        Self { others: others.iter().map(of_slot).collect(), ..of_slot(slot).with(committed) }
    }

    /// The figures of its runs, if it is an ensemble.
    pub(super) fn members(&self) -> Option<&Native> {
        self.natives.get(Path::new(MEMBERS))
    }

    #[must_use]
    pub fn with(self, committed: &'a CommittedFiles) -> Self {
        Self { committed: Some(committed), ..self }
    }
}
