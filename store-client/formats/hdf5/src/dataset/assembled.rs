//! Virtual datasets, which are put together in a temporary file from their sources.

use std::sync::Arc;

use positioned_io::WriteAt;

use super::Dataset;
use crate::cursor::Cursor;
use crate::datatype::{Class, Datatype};
use crate::file::{File, damaged, unsupported};
use crate::header::{Header, kind};
use crate::links;
use crate::selection::{Selection, runs};
use basemint_model::binary::elements::{Elements, Part};
use basemint_model::json::Object;
use basemint_model::limits::{LINKED_FILES, MIB, declared_bytes};
use basemint_model::rearranged::reshaped;
use basemint_model::{ElementType, ReadError, Region, Source, derived};

/// As the name of a source's file.
pub(crate) const SAME_FILE: &str = ".";

pub(crate) struct Mappings {
    pub all: Vec<Mapping>,
    /// How many virtual datasets this one is a source of, in a row.
    depth: usize,
}

pub(crate) struct Mapping {
    pub file: String,
    dataset: String,
    from: Selection,
    to: Selection,
}

impl Mappings {
    /// None for a dataset that is not virtual.
    pub fn parse(file: &File, header: &Header, depth: usize) -> Result<Option<Self>, ReadError> {
        const SHARES_FILE: u8 = 1;
        const SHARES_DATASET: u8 = 2;
        const IS_IN_SAME_FILE: u8 = 4;
        let Some([4 | 5, 3, place @ ..]) = header.find(kind::LAYOUT) else { return Ok(None) };
        let (mut cursor, mut all) = (Cursor::new(place), Vec::<Mapping>::new());
        let Some(address) = file.address(&mut cursor)? else { return Ok(Some(Self { all, depth })) };
        let heap = file.global_heap(address)?;
        let mut cursor =
            Cursor::new(heap.get(cursor.read_u32_le()?).ok_or_else(|| damaged("its mappings are lost"))?);
        let version = cursor.read_u8()?;
        for _ in 0..file.length(&mut cursor)? {
            let flags = if version == 0 { 0 } else { cursor.read_u8()? };
            let mut name = |shared: u8, of: fn(&Mapping) -> &String| match flags & shared {
                0 => cursor.read_null_terminated_string(),
                _ => all
                    .get(file.length(&mut cursor)? as usize)
                    .map(of)
                    .cloned()
                    .ok_or_else(|| damaged("a name is lost")),
            };
            let source = if flags & IS_IN_SAME_FILE == 0 {
                name(SHARES_FILE, |earlier| &earlier.file)?
            } else {
                SAME_FILE.into()
            };
            let dataset = name(SHARES_DATASET, |earlier| &earlier.dataset)?;
            file.metadata.spend((source.len() + dataset.len()) as u64)?;
            if source.contains("%b") || dataset.contains("%b") {
                return Err(unsupported("a virtual dataset whose sources are numbered by `%b`"));
            }
            let [source, dataset] = [source, dataset].map(|name| name.replace("%%", "%"));
            all.push(Mapping {
                file: source,
                dataset,
                from: Selection::parse(&mut cursor)?,
                to: Selection::parse(&mut cursor)?,
            });
        }
        Ok(Some(Self { all, depth }))
    }

    /// Visits each mapping with its source.
    fn each(
        &self,
        file: &Arc<File>,
        mut visit: impl FnMut(&Mapping, &Arc<File>, Dataset) -> Result<(), ReadError>,
    ) -> Result<(), ReadError> {
        if self.depth > LINKED_FILES {
            return Err(ReadError::new("it is a virtual dataset that is its own source"));
        }
        let (mut name, mut open) = (SAME_FILE, file.clone());
        for mapping in &self.all {
            if mapping.file != name {
                name = &mapping.file;
                open = if name == SAME_FILE {
                    file.clone()
                } else {
                    File::open(&file.whole.beside(name)?)?.into()
                };
            }
            let mut work = || {
                let header = links::follow(&open, &mapping.dataset)?;
                visit(mapping, &open, Dataset::new(&open, header, Object::new(), self.depth + 1)?)
            };
            work().map_err(|error| error.within(format_args!("its source {name}:{}", mapping.dataset)))?;
        }
        Ok(())
    }

    /// An unlimited axis is as long as its sources make it, whatever was stored.
    pub fn extend(&self, file: &Arc<File>, shape: &mut [u64]) -> Result<(), ReadError> {
        self.each(file, |mapping, _, source| {
            let Some(reach) = mapping.from.reach(&source.space.shape) else { return Ok(()) };
            for region in mapping.to.boxes(shape, reach)? {
                let ends =
                    region.start.iter().zip(&region.count).map(|(start, count)| start.saturating_add(*count));
                shape.iter_mut().zip(ends).for_each(|(side, end)| *side = end.max(*side));
            }
            Ok(())
        })
    }

    /// Its elements, in row-major order.
    pub fn assemble(
        &self,
        file: &Arc<File>,
        header: &Header,
        shape: &[u64],
        fill: &Source,
    ) -> Result<Source, ReadError> {
        let (size, datatype) = (fill.len(), header.require(kind::DATATYPE)?);
        let bytes = shape.iter().copied().fold(size, u64::saturating_mul);
        if bytes > declared_bytes(file.whole.weight())
            || size > MIB
            || !is_self_contained(&Datatype::parse(datatype)?)
        {
            return Err(unsupported("a virtual dataset of this size or type"));
        }
        let (mut output, fills) =
            (tempfile::tempfile()?, fill.read_vec(0, size)?.repeat((MIB / size) as usize));
        if fills.iter().any(|byte| *byte != 0) {
            (0..bytes).step_by(fills.len()).try_for_each(|at| output.write_all_at(at, &fills))?;
        }
        output.set_len(bytes)?;
        self.each(file, |mapping, within, source| {
            // An older header pads its messages with zeros.
            let (theirs, own) = (source.header.require(kind::DATATYPE)?, &source.space.shape);
            if theirs.iter().zip(datatype).skip(1).any(|(one, other)| one != other)
                || theirs[0] & 0xf != datatype[0] & 0xf
            {
                return Err(unsupported("a source of another type"));
            }
            let (storage, reach) =
                (source.storage(within, size, size)?, mapping.from.reach(own).unwrap_or(0));
            let stored = derived::computed(ElementType::U8, [&own[..], &[size]].concat(), move |region| {
                Ok(storage.read_items(&Part::whole(size).split(&[size], 1), region)?.into())
            });
            let flat = reshaped(&stored, vec![stored.len()])?;
            let (mut to, unequal) = (runs(&mapping.to.boxes(shape, reach)?, shape)?.into_iter(), || {
                damaged("its selections differ in size")
            });
            let mut target = 0..0;
            for mut run in runs(&mapping.from.boxes(own, reach)?, own)? {
                while !run.is_empty() {
                    target = if target.is_empty() { to.next().ok_or_else(unequal)? } else { target.clone() };
                    let count = (run.end - run.start).min(target.end - target.start).min(4 * MIB / size);
                    let part = Region { start: vec![run.start * size], count: vec![count * size] };
                    output.write_all_at(target.start * size, derived::read(&flat, &part)?.bytes())?;
                    (run.start, target.start) = (run.start + count, target.start + count);
                }
            }
            if target.is_empty() && to.next().is_none() { Ok(()) } else { Err(unequal()) }
        })?;
        Source::from_file(output)
    }
}

/// Whether its bytes mean the same in any file.
fn is_self_contained(datatype: &Datatype) -> bool {
    match &datatype.class {
        Class::Compound(fields) => fields.iter().all(|field| is_self_contained(&field.datatype)),
        Class::Array(_, item) => is_self_contained(item),
        class => matches!(class, Class::Number(_) | Class::Enum(..) | Class::Text(_) | Class::Opaque(_)),
    }
}
