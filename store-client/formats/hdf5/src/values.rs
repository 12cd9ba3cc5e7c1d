//! Turns stored elements of any type into values: for attributes, and for ragged arrays.

use std::fmt::Write;

use crate::cursor::Cursor;

use super::datatype::{Class, Datatype, Referent};
use super::file::{File, damaged, unsupported};
use super::number::Number;
use super::selection::Selection;
use basemint_model::binary::characters::Padding;
use basemint_model::binary::insert_new;
use basemint_model::binary::netcdf::{attribute_value, values};
use basemint_model::budget::{Budget, VALUE_BYTES};
use basemint_model::json::{Object, Value};
use basemint_model::{Block, ReadError};

/// Many elements may point to one large object, so all that is decoded is paid for.
pub(super) struct Decoder<'a> {
    pub file: &'a File,
    pub budget: &'a Budget,
}

impl Decoder<'_> {
    /// One value for each element in `stored`.
    pub fn list(&self, datatype: &Datatype, stored: &[u8]) -> Result<Vec<Value>, ReadError> {
        self.budget.spend(stored.len() as u64 / datatype.bytes * VALUE_BYTES)?;
        match datatype.class {
            Class::Number(number) => numbers(number, stored),
            _ => {
                stored.chunks_exact(datatype.bytes as usize).map(|item| self.value(datatype, item)).collect()
            }
        }
    }

    /// Lists within lists. `stored` holds exactly the elements of `shape`, which has no empty axis.
    pub fn nested(&self, datatype: &Datatype, shape: &[u64], stored: &[u8]) -> Result<Value, ReadError> {
        let mut items = self.list(datatype, stored)?;
        for &side in shape.iter().skip(1).rev() {
            let rows = items.len() / side as usize;
            self.budget.spend(rows as u64 * VALUE_BYTES)?;
            let mut rest = items.into_iter();
            items = (0..rows).map(|_| Value::Array(rest.by_ref().take(side as usize).collect())).collect();
        }
        Ok(Value::Array(items))
    }

    fn value(&self, datatype: &Datatype, stored: &[u8]) -> Result<Value, ReadError> {
        let value = match &datatype.class {
            Class::Number(number) => attribute_value(numbers(*number, stored)?),
            Class::Enum(number, members) => {
                let code = attribute_value(numbers(*number, stored)?);
                members
                    .iter()
                    .find(|(_, member)| *member == code)
                    .map_or(code, |(name, _)| name.as_str().into())
            }
            Class::Text(padding) => padding.text(stored).into(),
            Class::Opaque(tag) => opaque(tag, stored).into(),
            Class::Compound(fields) => {
                let mut object = Object::new();
                for field in fields {
                    self.budget.spend(field.name.len() as u64 + 2 * VALUE_BYTES)?;
                    let stored = &stored[field.offset as usize..][..field.datatype.bytes as usize];
                    insert_new(&mut object, field.name.clone(), self.value(&field.datatype, stored)?)?;
                }
                object.into()
            }
            Class::Array(shape, item) => self.nested(item, shape, stored)?,
            Class::VariableText => Padding::Zeros.text(&self.heap_object(stored, 1)?).into(),
            Class::Sequence(item) => self.list(item, &self.heap_object(stored, item.bytes)?)?.into(),
            Class::Reference(referent) => self.reference(*referent, stored)?,
            Class::Refused(cause) => return Err(cause.clone()),
        };
        if let Value::String(text) = &value {
            self.budget.spend(text.len() as u64)?;
        }
        Ok(value)
    }

    fn heap_object(&self, reference: &[u8], item_bytes: u64) -> Result<Vec<u8>, ReadError> {
        let mut cursor = Cursor::new(reference);
        let len = u64::from(cursor.read_u32_le()?) * item_bytes;
        if len == 0 {
            return Ok(Vec::new());
        }
        self.budget.spend(len).and(self.file.heap_values.spend(len))?;
        let heap = self.file.global_heap(self.file.required_address(&mut cursor)?)?;
        let object = heap.get(cursor.read_u32_le()?).filter(|object| object.len() as u64 == len);
        object.map(Vec::from).ok_or_else(|| damaged("a value is not in its heap"))
    }

    /// The path of its object, and then any region or attribute.
    fn reference(&self, referent: Referent, stored: &[u8]) -> Result<Value, ReadError> {
        const OBJECT: u8 = 2;
        const REGION: u8 = 3;
        const ATTRIBUTE: u8 = 4;
        let region = |object: &[u8], rest: &mut Cursor| {
            let selection = Selection::parse(rest)?.value()?;
            self.budget.spend(selection.as_array().map_or(0, <[_]>::len) as u64 * 8 * VALUE_BYTES)?;
            Ok(Value::Array(vec![self.path(object)?, selection]))
        };
        match (referent, stored) {
            (Referent::Object, _) => self.path(stored),
            _ if stored.iter().all(|byte| *byte == 0) => Ok(Value::Null),
            (Referent::Region, _) => {
                let mut cursor = Cursor::new(stored);
                let heap = self.file.global_heap(self.file.required_address(&mut cursor)?)?;
                let mut cursor = Cursor::new(
                    heap.get(cursor.read_u32_le()?).ok_or_else(|| damaged("a region is not in its heap"))?,
                );
                region(cursor.read_bytes(self.file.address_bytes.into())?, &mut cursor)
            }
            (_, [OBJECT, 0, _, object @ ..]) => self.path(object),
            (_, [class @ (REGION | ATTRIBUTE), 0, place @ ..]) => {
                let held = self.heap_object(place, 1)?;
                let mut cursor = Cursor::new(&held);
                let len = cursor.read_u8()?;
                let object = cursor.read_bytes(len.into())?;
                if *class == REGION {
                    return cursor.skip(8).and_then(|()| region(object, &mut cursor));
                }
                let len = cursor.read_u16_le()?;
                Ok(Value::Array(vec![
                    self.path(object)?,
                    Padding::Zeros.text(cursor.read_bytes(len.into())?).into(),
                ]))
            }
            _ => Err(unsupported("a reference into another file")),
        }
    }

    fn path(&self, reference: &[u8]) -> Result<Value, ReadError> {
        let Some(address @ 1..) = self.file.address(&mut Cursor::new(reference))? else {
            return Ok(Value::Null);
        };
        let path = self.file.paths.get().and_then(|paths| paths.get(&address));
        path.map(|path| path.as_str().into())
            .ok_or_else(|| ReadError::new("it refers to an object that has no name"))
    }
}

pub(super) fn numbers(number: Number, stored: &[u8]) -> Result<Vec<Value>, ReadError> {
    let mut block = Block::default();
    number.decode(stored, &mut block)?;
    Ok(values(block))
}

fn opaque(tag: &str, stored: &[u8]) -> String {
    let prefix = if tag.is_empty() { "0x".into() } else { format!("{tag} 0x") };
    stored.iter().fold(prefix, |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
