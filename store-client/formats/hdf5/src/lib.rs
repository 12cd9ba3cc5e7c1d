//! HDF5, and NetCDF-4, which is HDF5 with conventions.
//!
//! `hdf5-reader` supplies the superblock, the heaps, the simple messages and three rare filters.
//! The rest is read here: where that crate would misread, leave something out or hold a whole array.
//! In 0.13.0 it misplaces the chunks of a dataset with room to grow, drops an integer's precision and offset, and
//! omits a soft link that does not resolve, each with no error.
//!
//! - Counts: groups, datasets, attributes, dimension scales, comments and the user block. A compound is an
//!   array for each field, and an enum its integers and names. A reference or a soft link is the path that it
//!   points to. A virtual dataset or an external link is the data that it leads to, among the run's outputs.
//! - Does not count: layout, chunks and filters. A named type's definition counts only through the data that
//!   use it.
//! - Refused: a missing source, external storage, references into other files, filters such as blosc2 and
//!   zfp, integers wider than 64 bits, a wrong checksum, and a file that is marked as still open for writing.
//!   A rule that ignores the refused key lets the rest be compared.

mod attributes;
mod btree;
mod chunks;
mod cursor;
mod dataset;
mod datatype;
mod dense;
mod external;
mod file;
mod filters;
mod global_heap;
mod header;
mod index;
mod links;
mod number;
mod scales;
mod selection;
mod values;
mod walk;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use dataset::Dataset;
pub use external::find;
use external::{Linked, link_to};
use file::{File, damaged};
use hdf5_reader::superblock::HDF5_MAGIC;
use header::kind;
use scales::Dimensions;
use walk::{Found, Place};

use basemint_model::binary::characters::Padding;
use basemint_model::binary::insert_new;
use basemint_model::json::Object;
use basemint_model::{Format, Probe, ReadRules, Reference};
use basemint_model::{Group, Node, ReadError, Source};

/// The attribute under which the bytes before the superblock are compared.
const USER_BLOCK: &str = "_UserBlock";

pub struct Hdf5;

impl Format for Hdf5 {
    fn id(&self) -> &'static str {
        "hdf5"
    }

    fn name(&self) -> Option<&'static str> {
        Some("NetCDF or HDF5")
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["nc", "nc4", "h5", "hdf5", "he5"]
    }

    /// A block of the user's own may come first.
    fn has_signature(&self, Probe { head, .. }: &Probe) -> bool {
        [0, 512, 1024, 2048, 4096]
            .iter()
            .any(|&at| head.get(at..).is_some_and(|rest| rest.starts_with(&HDF5_MAGIC)))
    }

    fn read(&self, source: &Source, _: &ReadRules) -> Result<Node, ReadError> {
        read(source)
    }

    fn may_refer(&self, _: &[u8]) -> bool {
        true
    }

    fn references(&self, source: &Source) -> Result<Vec<Reference>, ReadError> {
        external::references(source)
    }
}

fn read(source: &Source) -> Result<Node, ReadError> {
    let list = |keeps_tails| {
        let (mut file, mut linked) = (File::open(source)?, Linked::default());
        file.keeps_tails = keeps_tails;
        let file = Arc::new(file);
        let describe = |(place, found): walk::Entry| {
            (place, found.and_then(|found| Member::new(&file, found, &mut linked)))
        };
        let members: Members = walk::walk(&file)?.into_iter().map(describe).collect();
        Ok::<_, ReadError>((file, members))
    };
    let (mut file, mut members) = list(true)?;
    if file.has_tails.load(Relaxed) && !dimensions(&members).is_netcdf {
        (file, members) = list(false)?;
    }
    let root = assemble(&file, members);
    // A limit concerns the whole file, whichever member happened to reach it.
    [&file.metadata, &file.datasets, &file.chunks].iter().try_for_each(|budget| budget.spend(0))?;
    let mut root = root?;
    let user_bytes = source.len() - file.source.len();
    file.metadata.spend(user_bytes)?;
    let user_block = Padding::Zeros.text(&source.read_vec(0, user_bytes)?);
    if let Node::Group(group) = &mut root
        && !user_block.is_empty()
    {
        if user_block.starts_with("MATLAB 7.3 MAT-file") {
            group.provenance = &[USER_BLOCK];
        }
        insert_new(&mut group.attributes, USER_BLOCK.into(), user_block.into())?;
    }
    Ok(root)
}

enum Member {
    Group(Object),
    Dataset(Dataset),
    NamedType(Object),
    /// What a link stands for.
    Link(Node),
}

impl Member {
    fn new(file: &Arc<File>, found: Found, linked: &mut Linked) -> Result<Self, ReadError> {
        match found {
            Found::SoftLink(target) => Ok(Self::Link(link_to(&target))),
            Found::External { file: other, path } => linked.follow(file, &other, &path).map(Self::Link),
            Found::Group(header) => attributes::read(file, &header).map(Self::Group),
            Found::Other(header) => {
                let attributes = attributes::read(file, &header)?;
                header.require(kind::DATATYPE)?;
                match header.find(kind::DATASPACE).or(header.find(kind::LAYOUT)) {
                    Some(_) => Dataset::new(file, header, attributes, 0).map(Self::Dataset),
                    None => Ok(Self::NamedType(attributes)),
                }
            }
        }
    }

    fn shows_netcdf(&self) -> bool {
        match self {
            Self::Group(attributes) | Self::Dataset(Dataset { attributes, .. }) => {
                scales::shows_netcdf(attributes)
            }
            Self::NamedType(_) | Self::Link(_) => false,
        }
    }
}

type Members = Vec<(Place, Result<Member, ReadError>)>;

fn dimensions(members: &Members) -> Dimensions {
    let datasets = members.iter().filter_map(|(place, member)| match member {
        Ok(Member::Dataset(dataset)) => Some((place.path.as_str(), dataset)),
        _ => None,
    });
    let is_netcdf = members.iter().any(|(_, member)| member.as_ref().is_ok_and(Member::shows_netcdf));
    Dimensions::new(&datasets.collect::<Vec<_>>(), is_netcdf)
}

/// Builds the tree from its leaves up: in reverse, a group comes after all its members.
fn assemble(file: &Arc<File>, members: Members) -> Result<Node, ReadError> {
    let dimensions = dimensions(&members);
    let mut groups: Vec<Group> = members.iter().map(|_| Group::default()).collect();
    for (index, (place, member)) in members.into_iter().enumerate().rev() {
        let contents = groups.pop().unwrap_or_default();
        let node = member.and_then(|member| match member {
            Member::Group(mut attributes) => {
                scales::remove_bookkeeping(&mut attributes, &place.name);
                Ok(Some(Node::Group(Group {
                    attributes,
                    always_names_axes: dimensions.is_netcdf,
                    ..contents
                })))
            }
            _ if index == 0 => Err(damaged("the root is not a group")),
            // The datasets of a named type show all of it but its attributes.
            Member::NamedType(attributes) if attributes.is_empty() => Ok(None),
            Member::NamedType(attributes) => Ok(Some(Node::Group(Group { attributes, ..contents }))),
            Member::Link(node) => Ok(Some(node)),
            Member::Dataset(dataset) if scales::is_dimension_only(&dataset.attributes) => Ok(None),
            Member::Dataset(mut dataset) => {
                let axes = dimensions.take_axes(&place.path, &mut dataset);
                dataset.into_node(file, &axes, dimensions.is_netcdf).map(Some)
            }
        });
        let Some(parent) = groups.get_mut(place.parent) else {
            return node?.ok_or_else(|| damaged("no root"));
        };
        parent.dimensions.extend(dimensions.length(&place.path).map(|length| (place.name.clone(), length)));
        if let Some(node) = node.unwrap_or_else(|cause| Some(Node::Unreadable(cause))) {
            insert_new(&mut parent.members, dimensions.variable_name(&place.name).into(), node)?;
        }
    }
    Err(damaged("no root"))
}
