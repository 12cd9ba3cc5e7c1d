//! XDMF's arrays, which lie in its text, in HDF5 files or in binary ones.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use super::{printed, xpath};
use crate::dtype::{self, size_of};
use crate::xml::Element;
use basemint_hdf5::Hdf5;
use basemint_model::binary::{damaged, unsupported};
use basemint_model::budget::Budget;
use basemint_model::rearranged::{joined, picked, reshaped};
use basemint_model::{Array, ElementType, Format, Group, Node, ReadError, ReadRules, Reference, Source};

pub(super) const ITEM: &str = "DataItem";
const MOST_REFERENCES: usize = 16;

/// In the order of their first use: each file's name, its contents, and what was used of them.
type Opened<Contents, Used> = RefCell<Vec<(String, Contents, Used)>>;

pub(super) struct Items<'d> {
    pub source: &'d Source,
    pub document: &'d Element,
    /// HDF5 files, with the paths that were used whole.
    files: Opened<Node, BTreeSet<String>>,
    /// Binary files, with the bytes that were used.
    binaries: Opened<Source, Vec<Range<u64>>>,
    /// The items whose values were read.
    used: RefCell<HashSet<*const Element>>,
    found: RefCell<HashMap<&'d str, Vec<&'d Element>>>,
    /// What paths lead to may be used any number of times.
    uses: Budget,
}

fn is(element: &Element, attribute: &str, value: &str) -> bool {
    element.get(attribute).is_some_and(|own| own.eq_ignore_ascii_case(value))
}

/// The file and the dataset.
fn address(item: &Element) -> Result<(String, String), ReadError> {
    let text = item.text()?;
    let (file, path) = text
        .split_once(":/")
        .or_else(|| text.split_once(':'))
        .ok_or_else(|| damaged(format_args!("`{text}` names no dataset")))?;
    Ok((file.trim().into(), path.trim().trim_matches('/').into()))
}

/// It and all within it.
fn elements(root: &Element) -> Box<dyn Iterator<Item = &Element> + '_> {
    Box::new([root].into_iter().chain(root.children.iter().flat_map(elements)))
}

fn holds_values(element: &Element) -> bool {
    element.name == ITEM && element.children.is_empty() && element.get("Reference").is_none()
}

pub(super) fn references(document: &Element) -> Vec<Reference> {
    let of = |element: &Element| match element.get("href") {
        Some(path) => Some(Reference { path: path.into(), is_part: false }),
        None if !holds_values(element) => None,
        None if is(element, "Format", "HDF") => {
            address(element).ok().map(|(path, _)| Reference { path, is_part: true })
        }
        None if is(element, "Format", "Binary") => {
            element.text().ok().map(|path| Reference { path, is_part: true })
        }
        None => None,
    };
    elements(document).filter_map(of).collect()
}

impl<'d> Items<'d> {
    pub fn new(source: &'d Source, document: &'d Element) -> Self {
        Self {
            source,
            document,
            files: RefCell::default(),
            binaries: RefCell::default(),
            used: RefCell::default(),
            found: RefCell::default(),
            uses: Budget::for_metadata(source.len()),
        }
    }

    /// With those that includes and references stand for in their places.
    pub fn children(&self, parent: &'d Element) -> Result<Vec<&'d Element>, ReadError> {
        let mut children = Vec::from_iter(&parent.children);
        for _ in 0..MOST_REFERENCES {
            let resolved = children.iter().map(|child| self.target(child)).collect::<Result<Vec<_>, _>>()?;
            if resolved.iter().all(Option::is_none) {
                return self.uses.spend(256 * children.len() as u64).map(|()| children);
            }
            children = resolved
                .into_iter()
                .zip(children)
                .flat_map(|(targets, own)| targets.unwrap_or_else(|| vec![own]))
                .collect();
            self.uses.spend(256 * children.len() as u64)?;
        }
        Err(damaged("its references lead in a circle"))
    }

    fn target(&self, element: &'d Element) -> Result<Option<Vec<&'d Element>>, ReadError> {
        let path = match (element.get("xpointer"), element.get("Reference")) {
            _ if element.get("href").is_some_and(|path| !path.is_empty()) => {
                return Err(unsupported("an include of another file"));
            }
            (Some(pointer), _) => {
                pointer.strip_prefix("xpointer(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(pointer)
            }
            (_, Some("XML")) => return xpath::select(self.document, &element.text()?).map(Some),
            (_, Some(path)) => path,
            _ => return Ok(None),
        };
        let mut found = self.found.borrow_mut();
        if !found.contains_key(path) {
            found.insert(path, xpath::select(self.document, path)?);
        }
        Ok(found.get(path).cloned())
    }

    /// The arrays of an element. A function gives those that it takes.
    pub fn arrays(&self, owner: &'d Element, depth: usize) -> Result<Vec<Array>, ReadError> {
        let mut arrays = Vec::new();
        for item in self.children(owner)?.into_iter().filter(|child| child.name == ITEM) {
            match item.get("ItemType").unwrap_or("Uniform").to_lowercase().as_str() {
                _ if depth > MOST_REFERENCES => return Err(damaged("its items lead in a circle")),
                "uniform" => {
                    // A hyperslab's second item is the array that it takes a part of.
                    let is_whole = depth == 0 || !is(owner, "ItemType", "HyperSlab") || arrays.is_empty();
                    arrays.push(self.uniform(item, is_whole)?)
                }
                "hyperslab" => arrays.push(slab(&self.arrays(item, depth + 1)?)?),
                "function" => arrays.extend(self.arrays(item, depth + 1)?),
                other => return Err(unsupported(format_args!("an item of type {other}"))),
            }
        }
        Ok(arrays)
    }

    fn uniform(&self, item: &Element, is_whole: bool) -> Result<Array, ReadError> {
        use ElementType::{F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        self.used.borrow_mut().extend(is_whole.then_some(std::ptr::from_ref(item)));
        let (shape, format) =
            (item.numbers::<u64>("Dimensions")?, item.get("Format").unwrap_or("XML").to_uppercase());
        let kind = item.get("NumberType").or(item.get("DataType")).unwrap_or("Float").to_lowercase();
        let element = match (kind.as_str(), item.count("Precision")?.unwrap_or(4)) {
            ("char", _) | ("int", 1) => I8,
            ("uchar", _) | ("uint", 1) => U8,
            ("int", 2) | ("short", _) => I16,
            ("uint", 2) | ("ushort", _) => U16,
            ("int", bytes) => {
                if bytes == 8 {
                    I64
                } else {
                    I32
                }
            }
            ("uint", bytes) => {
                if bytes == 8 {
                    U64
                } else {
                    U32
                }
            }
            // Text keeps the digits that it has.
            (_, bytes) => {
                if bytes == 8 || (format == "XML" && item.get("Precision").is_none()) {
                    F64
                } else {
                    F32
                }
            }
        };
        let array = match format.as_str() {
            "HDF" => address(item).and_then(|(file, path)| self.dataset(&file, path, is_whole))?,
            "XML" => item.content().and_then(|text| {
                printed::numbers(
                    &mut text.buffered(),
                    element,
                    text.len().div_ceil(2),
                    &self.source.scratch(),
                )
            })?,
            "BINARY" if item.get("Compression").is_none_or(|name| name == "Raw") => {
                let count = item.count("Dimensions")?.unwrap_or(0);
                let bytes = self.bytes(
                    &item.text()?,
                    item.count("Seek")?.unwrap_or(0),
                    count.saturating_mul(size_of(element)),
                )?;
                dtype::numbers(bytes, &[count], element, is(item, "Endian", "Big"))?
            }
            other => return Err(unsupported(format_args!("an item in the format {other}"))),
        };
        shape
            .filter(|shape| shape.len() <= basemint_model::limits::AXES)
            .map_or(Ok(array.clone()), |shape| reshaped(&array, shape))
    }

    fn bytes(&self, file: &str, start: u64, len: u64) -> Result<Source, ReadError> {
        let (name, mut files) = (self.source.resolve(file)?, self.binaries.borrow_mut());
        let nth = files.iter().rposition(|(known, ..)| *known == name).unwrap_or(files.len());
        if nth == files.len() {
            files.push((name, self.source.beside(file)?, Vec::new()));
        }
        files[nth].1.slice(start, len).inspect(|_| files[nth].2.push(start..start + len))
    }

    /// The items that no grid has used whole, and then the bytes of binary files that no item has.
    pub fn unused(&self) -> Result<Option<Group>, ReadError> {
        let is_left = |item: &&Element| {
            holds_values(item)
                && !is(item, "Format", "HDF")
                && !self.used.borrow().contains(&std::ptr::from_ref(*item))
        };
        let mut rest = Group::default();
        for (nth, item) in (1..).zip(elements(self.document).filter(is_left)) {
            rest.add(format!("item {nth}"), self.uniform(item, true))?;
        }
        let mut gaps = Vec::new();
        for (_, file, mut used) in self.binaries.take() {
            used.sort_by_key(|range| range.start);
            let mut end = 0;
            for range in used.into_iter().chain(std::iter::once(file.len()..file.len())) {
                if let Some(len @ 1..) = range.start.checked_sub(end) {
                    gaps.push(dtype::numbers(file.slice(end, len)?, &[len], ElementType::U8, false)?);
                }
                end = end.max(range.end);
            }
        }
        rest.members.extend((!gaps.is_empty()).then(|| ("bytes".into(), joined(gaps).into())));
        Ok(Some(rest).filter(|rest| !rest.members.is_empty()))
    }

    fn place_of(&self, file: &str) -> Result<usize, ReadError> {
        let (name, mut files) = (self.source.resolve(file)?, self.files.borrow_mut());
        if let Some(known) = files.iter().rposition(|(known, ..)| *known == name) {
            return Ok(known);
        }
        let root = Hdf5
            .read(&self.source.beside(file)?, &ReadRules::default())
            .map_err(|error| error.within(file))?;
        files.push((name, root, BTreeSet::new()));
        Ok(files.len() - 1)
    }

    fn dataset(&self, file: &str, path: String, is_whole: bool) -> Result<Array, ReadError> {
        let nth = self.place_of(file)?;
        let (_, root, used) = &mut self.files.borrow_mut()[nth];
        let node = basemint_hdf5::find(root, &path)
            .cloned()
            .ok_or_else(|| ReadError::new(format!("{file} has no dataset `{path}`")))?;
        used.extend(is_whole.then_some(path));
        Ok(Array { dimensions: Vec::new(), ..node.into_array()? })
    }

    /// All else that its HDF5 files hold, since nothing but this file stands for them.
    pub fn unnamed(self) -> Result<Option<Group>, ReadError> {
        for item in elements(self.document).filter(|item| holds_values(item) && is(item, "Format", "HDF")) {
            self.place_of(&address(item)?.0)?;
        }
        let mut left = Vec::from_iter(
            self.files.into_inner().into_iter().filter_map(|(_, root, used)| without(root, "", &used)),
        );
        Ok(match left.pop_if(|only| matches!(only, Node::Group(_))) {
            Some(Node::Group(only)) if left.is_empty() => Some(only),
            last => Some(Group::of(
                (1..).zip(left.into_iter().chain(last)).map(|(nth, root)| (format!("file {nth}"), root)),
            ))
            .filter(|all| !all.members.is_empty()),
        })
    }
}

fn without(node: Node, path: &str, used: &BTreeSet<String>) -> Option<Node> {
    let Node::Group(mut group) = node else { return (!used.contains(path)).then_some(node) };
    let kept = |(name, member): (String, Node)| {
        Some((name.clone(), without(member, format!("{path}/{name}").trim_start_matches('/'), used)?))
    };
    group.members = std::mem::take(&mut group.members).into_iter().filter_map(kept).collect();
    (!group.members.is_empty() || !group.attributes.is_empty()).then(|| group.into())
}

/// From its starts, strides and counts, and the array that it is a part of.
fn slab(operands: &[Array]) -> Result<Array, ReadError> {
    let [selection, whole] = operands else { return Err(damaged("a hyperslab does not have two items")) };
    let (numbers, rank, mut array) = (selection.numbers::<u32>()?, whole.shape.len(), whole.clone());
    for axis in 0..rank {
        let [start, stride, count] =
            [0, 1, 2].map(|row| numbers.get(row * rank + axis).map_or(0, |number| u64::from(*number)));
        if numbers.len() != 3 * rank
            || count == 0
            || start + (count - 1) * stride.max(1) >= whole.shape[axis].min(1 << 32)
        {
            return Err(damaged("a hyperslab does not lie within its array"));
        }
        let indices = (0..count).map(|nth| (start + nth * stride) as u32);
        array = match axis {
            _ if count == whole.shape[axis] => array,
            0 => Array {
                marks: None,
                ..basemint_model::derived::steps(&array, indices.map(u64::from).collect())
            },
            _ => picked(&array, axis, indices.collect()),
        };
    }
    Ok(array)
}
