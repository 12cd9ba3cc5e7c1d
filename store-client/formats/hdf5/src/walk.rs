//! Lists everything that a file's groups link to.

use std::collections::HashMap;

use hdf5_reader::messages::link::LinkTarget;

use super::file::File;
use super::header::Header;
use super::links;
use basemint_model::ReadError;
use basemint_model::limits::NESTING;

/// About what an object takes in memory, beside its header.
const OBJECT_BYTES: u64 = 512;

/// A place in the tree. The root comes first, and each group before its members.
pub(super) struct Place {
    pub parent: usize,
    pub name: String,
    pub path: String,
}

pub(super) enum Found {
    Group(Header),
    /// A dataset or a named type.
    Other(Header),
    /// Not followed: its target is compared where it is.
    SoftLink(String),
    External {
        file: String,
        path: String,
    },
}

pub(super) type Entry = (Place, Result<Found, ReadError>);

pub(super) fn walk(file: &File) -> Result<Vec<Entry>, ReadError> {
    let mut walk = Walk { file, entries: Vec::new(), paths: HashMap::new(), ancestors: Vec::new() };
    let root = Place { parent: 0, name: String::new(), path: "/".into() };
    walk.visit(root, LinkTarget::Hard { address: file.root })?;
    file.paths.get_or_init(|| walk.paths);
    Ok(walk.entries)
}

struct Walk<'a> {
    file: &'a File,
    entries: Vec<Entry>,
    paths: HashMap<u64, String>,
    ancestors: Vec<u64>,
}

impl Walk<'_> {
    /// Fails only at a limit. A member that cannot be read is listed with its cause.
    fn visit(&mut self, place: Place, target: LinkTarget) -> Result<(), ReadError> {
        self.file.metadata.spend(OBJECT_BYTES + 2 * place.path.len() as u64)?;
        let found = match target {
            LinkTarget::Soft { path } => Ok(Found::SoftLink(path)),
            LinkTarget::External { filename, path } => Ok(Found::External { file: filename, path }),
            LinkTarget::Hard { address } if self.ancestors.contains(&address) => {
                Ok(Found::SoftLink(self.paths[&address].clone()))
            }
            LinkTarget::Hard { address } => return self.visit_object(place, address),
        };
        self.entries.push((place, found));
        Ok(())
    }

    fn visit_object(&mut self, place: Place, address: u64) -> Result<(), ReadError> {
        if self.ancestors.len() > NESTING {
            return Err(ReadError::new(format!(
                "its groups are nested more than {NESTING} deep; flatten them"
            )));
        }
        self.paths.entry(address).or_insert_with(|| place.path.clone());
        let read = Header::read(self.file, address)
            .and_then(|header| Ok((links::read(self.file, &header)?, header)));
        let (links, found) = match read {
            Ok((Some(links), header)) => (Some(links), Ok(Found::Group(header))),
            Ok((None, header)) => (None, Ok(Found::Other(header))),
            Err(cause) => (None, Err(cause)),
        };
        let (parent, prefix) = (self.entries.len(), place.path.trim_end_matches('/').to_owned());
        self.entries.push((place, found));
        self.ancestors.push(address);
        for (name, target) in links.into_iter().flatten() {
            self.visit(Place { parent, path: format!("{prefix}/{name}"), name }, target)?;
        }
        self.ancestors.pop();
        Ok(())
    }
}
