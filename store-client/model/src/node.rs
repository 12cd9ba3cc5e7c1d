//! The tree that a file is read into.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::array::Array;
use crate::conventions;
use crate::error::{ReadError, damaged};
use crate::frame::Frame;
use crate::json::{self, Object};
use crate::key::Key;
use crate::mesh::{Cells, Geometry, POINT, POINTS};
use crate::value::Document;

#[derive(Clone)]
pub enum Node {
    Document(Document),
    Array(Array),
    Frame(Frame<'static>),
    Group(Group),
    /// A compound array, as one array per field, all with the same first dimension.
    Records(Group),
    /// Pixels of shape `[height, width, 4]`: red, green, blue and alpha, as `U8` or `U16`.
    Image(Array),
    /// A file that no format understands.
    Bytes,
    /// A member that the format refuses. The file is unreadable unless a rule ignores its key.
    Unreadable(ReadError),
}

#[derive(Clone, Default)]
pub struct Group {
    pub members: BTreeMap<String, Node>,
    pub attributes: Object,
    /// The lengths of the named dimensions that this group declares.
    pub dimensions: BTreeMap<String, u64>,
    /// It is the root of a file whose format names every axis, whether or not its writer cared to.
    pub always_names_axes: bool,
    /// The attributes and members that, in its format, say only when, where or how it was written.
    pub provenance: &'static [&'static str],
    pub geometry: Option<Geometry>,
}

impl From<Array> for Node {
    fn from(array: Array) -> Self {
        Self::Array(array)
    }
}

impl From<Group> for Node {
    fn from(group: Group) -> Self {
        Self::Group(group)
    }
}

impl From<json::Value> for Node {
    fn from(value: json::Value) -> Self {
        Self::Document((&value).into())
    }
}

impl<T: Into<Node>> From<Result<T, ReadError>> for Node {
    fn from(read: Result<T, ReadError>) -> Self {
        read.map_or_else(Self::Unreadable, Into::into)
    }
}

impl Node {
    /// The array that it must be.
    pub fn into_array(self) -> Result<Array, ReadError> {
        match self {
            Self::Array(array) => Ok(array),
            Self::Unreadable(cause) => Err(cause),
            other => Err(ReadError::new(format!("it has {} where an array belongs", other.kind()))),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Document(document) => document.root().kind(),
            Self::Array(_) => "array",
            Self::Frame(_) => "rows",
            Self::Group(_) => "group",
            Self::Records(_) => "records",
            Self::Image(_) => "image",
            Self::Bytes => "bytes",
            Self::Unreadable(_) => "unreadable",
        }
    }

    /// How many values the arrays within declare.
    pub fn declared_values(&self) -> u64 {
        match self {
            Self::Array(array) | Self::Image(array) => array.len(),
            Self::Group(group) | Self::Records(group) => {
                group.members.values().map(Self::declared_values).fold(0, u64::saturating_add)
            }
            _ => 0,
        }
    }
}

impl Group {
    pub fn of(members: impl IntoIterator<Item = (impl Into<String>, Node)>) -> Self {
        Self {
            members: members.into_iter().map(|(name, node)| (name.into(), node)).collect(),
            ..Self::default()
        }
    }

    pub fn add(&mut self, name: impl Into<String>, member: impl Into<Node>) -> Result<(), ReadError> {
        insert_new(&mut self.members, name.into(), member.into())
    }

    /// Of its member `name`, where its own is `key`.
    pub fn key_of(&self, key: &Key, name: &str) -> Key {
        let member = key.variable(name);
        if conventions::is_listed(self.provenance, name) { member.provenance(true) } else { member }
    }

    /// The real and imaginary fields of each complex number in a compound, by name.
    pub fn complex_fields(&self) -> Vec<[&str; 2]> {
        let floats = |name: &str| match self.members.get_key_value(name)? {
            (name, Node::Array(array)) if array.element.is_float() => Some((name.as_str(), &array.shape)),
            _ => None,
        };
        let parts = |name: &String| {
            let (stem, last) = name.split_at(name.rfind('.').map_or(0, |dot| dot + 1));
            let (_, other) =
                [("r", "i"), ("re", "im"), ("real", "imag")].into_iter().find(|(real, _)| *real == last)?;
            let (real, imaginary) = (floats(name)?, floats(&format!("{stem}{other}"))?);
            // Beside other fields, `r` and `i` may as well be a radius and an inclination.
            let siblings =
                self.members.range(stem.to_owned()..).take_while(|(name, _)| name.starts_with(stem));
            (siblings.take(3).count() == 2 && real.1 == imaginary.1).then_some([real.0, imaginary.0])
        };
        self.members.keys().filter_map(parts).collect()
    }

    /// A mesh, so far without cells or fields.
    pub fn mesh(coordinates: Array, piece_ends: Vec<u64>) -> Result<Self, ReadError> {
        let (&[count, 1..=3], Some(_)) = (&coordinates.shape[..], coordinates.element.size()) else {
            return Err(damaged("its points do not have one to three coordinates"));
        };
        Cells::default().checked(0, count)?;
        let coordinates = coordinates.along(&[POINT]);
        let geometry = Some(Geometry::Points { coordinates: coordinates.clone().into(), piece_ends });
        Ok(Self { geometry, ..Self::of([(POINTS, coordinates.into())]) })
    }

    /// A list of cells, so far without fields.
    pub fn cells(count: u64, load: impl Fn() -> Result<Cells, ReadError> + Send + Sync + 'static) -> Self {
        Self { geometry: Some(Geometry::Cells(count, Arc::new(load))), ..Self::default() }
    }
}

/// A name that came twice would hide one of its two values from the comparison.
pub fn insert_new<T>(named: &mut BTreeMap<String, T>, name: String, value: T) -> Result<(), ReadError> {
    if named.contains_key(&name) {
        return Err(ReadError::new(format!("the name `{name}` occurs twice; rename one of the two")));
    }
    named.insert(name, value);
    Ok(())
}
