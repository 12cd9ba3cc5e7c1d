//! Where two sides' native files lie. It fetches only the blobs that are read.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use basemint_compare::model::lossless_text;
use basemint_compare::{Container, FileReport, Input, Output, ReadError, Stored, formats, outputs, reach};
use basemint_proto::BlobInfo;

use super::criteria::Criteria;
use super::side::{Native, Side};
use crate::error::Result;
use crate::project::{EXTRACTED, output_name};
use crate::store::Trust;

pub struct Holdings<'a> {
    sides: [&'a Side<'a>; 2],
    criteria: &'a Criteria<'a>,
    natives: [BTreeMap<String, &'a Native>; 2],
    /// Where each blob that is needed lies, or the report for a file whose blob is not to be had.
    fetched: BTreeMap<BlobInfo, Result<PathBuf, Box<FileReport>>>,
    files: [Container; 2],
    /// Those that were asked about.
    pub outputs: [BTreeMap<String, Output>; 2],
    /// Of each output that both sides have in other bytes, the files that reading it opens.
    read: BTreeMap<String, [BTreeSet<String>; 2]>,
}

impl<'a> Holdings<'a> {
    pub fn new(
        sides: [&'a Side<'a>; 2],
        criteria: &'a Criteria<'a>,
        is_asked: &dyn Fn(&str) -> bool,
    ) -> Result<Self> {
        let natives = sides.map(|side| {
            BTreeMap::from_iter(
                side.natives
                    .iter()
                    .map(|(name, native)| (lossless_text(name.as_os_str().as_bytes()), native)),
            )
        });
        let at_hand = natives.iter().flat_map(BTreeMap::values).filter_map(|native| match native {
            Native::At(path, Some(blob)) => Some((*blob, Ok(path.clone()))),
            _ => None,
        });
        let mut held = Self {
            sides,
            criteria,
            fetched: at_hand.collect(),
            natives,
            files: Default::default(),
            outputs: Default::default(),
            read: BTreeMap::new(),
        };
        held.list();
        if held.natives.iter().flat_map(BTreeMap::keys).any(|name| is_asked(name) && !held.is_same(name)) {
            // Only its lead says what belongs to an output.
            held.fetch(held.natives.each_ref().map(|side| {
                side.keys()
                    .filter(|name| formats::may_lead(name) && !criteria.leaves_out(name, sides))
                    .cloned()
                    .collect()
            }))?;
        }
        held.outputs = [0, 1].map(|side| {
            let mut all = outputs(&held.files[side], &criteria.rules, &|name| output_name(name).into());
            all.retain(|name, output| {
                held.natives[side].contains_key(&output.lead)
                    && sides[side].counts(&output.lead)
                    && (is_asked(name) || output.files().any(|file| is_asked(file)))
            });
            all
        });
        while held.find_what_is_read()? {}
        Ok(held)
    }

    /// What `extract` wrote may refer to what `execute` did.
    fn native(&self, side: usize, name: &str) -> Option<&'a Native> {
        self.natives[side].get(name).or_else(|| self.natives[side].get(output_name(name))).copied()
    }

    fn is_same(&self, name: &str) -> bool {
        self.native(0, name).zip(self.native(1, name)).is_some_and(|(old, fresh)| old.is_same_as(fresh))
    }

    fn list(&mut self) {
        self.files = self.natives.each_ref().map(|natives| {
            let stored = |native| {
                self.locate(native).map_or_else(
                    |report| Stored::Lacking(ReadError::new(report.cause.unwrap_or_default())),
                    Stored::At,
                )
            };
            let mut files =
                BTreeMap::from_iter(natives.iter().map(|(name, native)| (name.clone(), stored(native))));
            if natives.keys().any(|name| output_name(name) != name) {
                for (name, native) in
                    natives.iter().filter(|(name, _)| output_name(name) == *name && !formats::may_lead(name))
                {
                    files.entry(format!("{EXTRACTED}/{name}")).or_insert_with(|| stored(native));
                }
            }
            Container::new(files)
        });
    }

    /// A file that has just been fetched may name more. Says whether it fetched any.
    fn find_what_is_read(&mut self) -> Result<bool> {
        let (rules, mut wanted) = (&self.criteria.rules, <[BTreeSet<String>; 2]>::default());
        for (name, output) in
            self.outputs.iter().flatten().filter(|(name, _)| rules.holds_metrics(output_name(name)))
        {
            wanted.iter_mut().for_each(|side| side.extend([output.lead.clone(), name.clone()]));
        }
        for (name, fresh) in
            self.outputs[1].iter().filter(|(name, _)| !self.criteria.leaves_out(name, self.sides))
        {
            let Some(old) = self.outputs[0].get(name) else { continue };
            let reach =
                |side: usize| reach(&self.files[side], &[old, fresh][side].lead, output_name(name), rules);
            let new = reach(1);
            if old.parts == fresh.parts
                && !new.lacks_any
                && [&old.lead, &fresh.lead].into_iter().chain(&new.files).all(|file| self.is_same(file))
            {
                continue;
            }
            let mut files = [reach(0).files, new.files];
            for (side, output) in [old, fresh].into_iter().enumerate() {
                files[side].insert(output.lead.clone());
                wanted[side].extend(files[side].iter().cloned());
            }
            self.read.insert(name.clone(), files);
        }
        self.fetch(wanted)
    }

    /// Says whether any was new.
    fn fetch(&mut self, names: [BTreeSet<String>; 2]) -> Result<bool> {
        let (Some((_, blobs)), known) = (self.criteria.project, self.fetched.len()) else { return Ok(false) };
        for (nth, (side, names)) in self.sides.into_iter().zip(names).enumerate() {
            let needed = names.iter().filter_map(|name| self.native(nth, name)?.blob());
            let needed = Vec::from_iter(needed.filter(|blob| !self.fetched.contains_key(blob)));
            let lacking = match blobs.fetch(needed.iter().copied(), Trust::Hash) {
                Err(_) if side.awaits_mint => None,
                lacking => Some(lacking?),
            };
            for blob in needed {
                let absence = match lacking.as_ref().map(|lacking| lacking.explain(&blob.digest)) {
                    Some(None) => None,
                    None if blobs.cache.lacking([blob], Trust::Hash)?.is_empty() => None,
                    Some(Some(cause)) if !side.awaits_mint => Some(FileReport::unreadable("", cause)),
                    _ => Some(FileReport::not_compared("", "it was never minted, and this cache lacks it")),
                };
                self.fetched.insert(
                    blob,
                    absence.map_or(Ok(blobs.cache.path_of(&blob.digest)), |report| Err(report.into())),
                );
            }
        }
        self.list();
        Ok(self.fetched.len() > known)
    }

    fn locate(&self, native: &Native) -> Result<PathBuf, Box<FileReport>> {
        match native {
            Native::At(path, _) => Ok(path.clone()),
            Native::Stored(blob) => self
                .fetched
                .get(blob)
                .cloned()
                .unwrap_or_else(|| Err(FileReport::not_compared("", "it was not fetched").into())),
        }
    }

    /// None if that side lacks the file.
    pub fn path(&self, side: usize, name: &str) -> Option<Result<PathBuf, Box<FileReport>>> {
        self.native(side, name).map(|native| self.locate(native))
    }

    /// Both versions of an output, or the report for one that is not to be had. None unless it has changed.
    pub fn versions(&self, name: &str) -> Option<Result<[Input<'_>; 2], Box<FileReport>>> {
        let read = self.read.get(name)?;
        let lacking = (0..2)
            .flat_map(|side| read[side].iter().filter_map(move |file| self.path(side, file)?.err()))
            .next();
        Some(lacking.map_or(Ok([self.input(0, name)?, self.input(1, name)?]), Err))
    }

    pub fn input(&self, side: usize, name: &str) -> Option<Input<'_>> {
        Some(Input::Member(&self.files[side], &self.outputs[side].get(name)?.lead))
    }
}
