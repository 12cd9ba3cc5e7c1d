//! Object headers, as lists of unparsed messages.
//!
//! `hdf5-reader` parses every message as it goes: it drops what it does not model, such as an
//! integer's precision, and refuses a whole object for one attribute of a named type.

use crate::cursor::Cursor;

use super::dense::Heap;
use super::file::{CHECKSUM_BYTES, File, at, damaged, unsupported};
use basemint_model::ReadError;
use basemint_model::budget::VALUE_BYTES;

pub(super) mod kind {
    pub const DATASPACE: u16 = 1;
    pub const LINK_INFO: u16 = 2;
    pub const DATATYPE: u16 = 3;
    pub const OLD_FILL: u16 = 4;
    pub const FILL: u16 = 5;
    pub const LINK: u16 = 6;
    pub const EXTERNAL_FILES: u16 = 7;
    pub const LAYOUT: u16 = 8;
    pub const FILTERS: u16 = 11;
    pub const ATTRIBUTE: u16 = 12;
    pub const COMMENT: u16 = 13;
    pub(super) const SHARED_TABLE: u16 = 15;
    pub(super) const CONTINUATION: u16 = 16;
    pub const SYMBOL_TABLE: u16 = 17;
    pub const ATTRIBUTE_INFO: u16 = 21;
    pub(super) const LAST_KNOWN: u16 = 24;
}

pub(super) const IS_SHARED: u8 = 0x02;

struct Message {
    kind: u16,
    flags: u8,
    body: Vec<u8>,
}

pub(super) struct Header {
    messages: Vec<Message>,
}

/// How the messages of one header are framed.
#[derive(Clone, Copy)]
struct Framing {
    is_version_2: bool,
    kind_bytes: usize,
    /// Between a message's flags and its body.
    skipped: usize,
}

impl Header {
    /// The header, with each shared message replaced by what it stands for.
    pub fn read(file: &File, address: u64) -> Result<Self, ReadError> {
        let mut header = Self::read_unresolved(file, address)?;
        for message in header.messages.iter_mut().filter(|message| message.flags & IS_SHARED != 0) {
            message.body = shared(file, message.kind, &message.body)?;
        }
        Ok(header)
    }

    pub fn all(&self, kind: u16) -> impl Iterator<Item = &[u8]> {
        self.messages.iter().filter(move |message| message.kind == kind).map(|message| &*message.body)
    }

    pub fn find(&self, kind: u16) -> Option<&[u8]> {
        self.all(kind).next()
    }

    pub fn require(&self, kind: u16) -> Result<&[u8], ReadError> {
        self.find(kind).ok_or_else(|| damaged(format_args!("an object lacks its message of type {kind}")))
    }

    fn read_unresolved(file: &File, address: u64) -> Result<Self, ReadError> {
        let (framing, start, len) = prefix(file, address)?;
        let mut header = Self { messages: Vec::new() };
        header.add_block(file, framing, address, start.saturating_add(len), start, "OHDR")?;
        // A cycle of continuations ends with the budget.
        let mut next = 0;
        while let Some(message) = header.messages.get(next) {
            next += 1;
            if message.kind == kind::CONTINUATION {
                let mut cursor = Cursor::new(&message.body);
                let (address, len) = (file.required_address(&mut cursor)?, file.length(&mut cursor)?);
                let (start, trailer) = if framing.is_version_2 { (4, CHECKSUM_BYTES) } else { (0, 0) };
                header.add_block(file, framing, address, len.saturating_sub(trailer), start, "OCHK")?;
            }
        }
        Ok(header)
    }

    fn add_block(
        &mut self,
        file: &File,
        framing: Framing,
        address: u64,
        len: u64,
        start: u64,
        signature: &str,
    ) -> Result<(), ReadError> {
        let block = if framing.is_version_2 {
            file.checked_block(address, len, signature)?
        } else {
            file.block(address, len, "")?
        };
        file.metadata.spend(len + VALUE_BYTES)?;
        let mut cursor = at(&block, start)?;
        while cursor.remaining() >= (framing.kind_bytes + 3 + framing.skipped) as u64 {
            let kind = cursor.read_uvar(framing.kind_bytes)? as u16;
            let (len, flags) = (cursor.read_u16_le()?, cursor.read_u8()?);
            cursor.skip(framing.skipped)?;
            let body = cursor.read_bytes(len.into())?;
            if kind > kind::LAST_KNOWN {
                return Err(unsupported(format_args!("a header message of type {kind}")));
            }
            if kind != 0 {
                file.metadata.spend(VALUE_BYTES)?;
                self.messages.push(Message { kind, flags, body: body.to_vec() });
            }
        }
        Ok(())
    }
}

/// The framing, and the offset and length of the first messages.
fn prefix(file: &File, address: u64) -> Result<(Framing, u64, u64), ReadError> {
    match *file.source.read_vec(address, 6)? {
        [b'O', b'H', b'D', b'R', 2, flags] => {
            let optional = |bit: u8, bytes: u64| if flags & bit == 0 { 0 } else { bytes };
            let (len_at, len_bytes) = (6 + optional(0x20, 16) + optional(0x10, 4), 1 << (flags & 3));
            let len = Cursor::new(&file.source.read_vec(address + len_at, len_bytes)?)
                .read_uvar(len_bytes as usize)?;
            let framing = Framing { is_version_2: true, kind_bytes: 1, skipped: optional(0x04, 2) as usize };
            Ok((framing, len_at + len_bytes, len))
        }
        [1, ..] => {
            let len = Cursor::new(&file.source.read_vec(address + 8, 4)?).read_u32_le()?;
            Ok((Framing { is_version_2: false, kind_bytes: 2, skipped: 3 }, 16, len.into()))
        }
        _ => Err(damaged(format_args!("no object header at byte {address}"))),
    }
}

/// The message that `reference` points to: in another header, or in the file's table of shared ones.
pub(super) fn shared(file: &File, kind: u16, reference: &[u8]) -> Result<Vec<u8>, ReadError> {
    let mut cursor = Cursor::new(reference);
    match (cursor.read_u8()?, cursor.read_u8()?) {
        (1, _) => cursor.skip(6 + usize::from(file.length_bytes))?,
        (3, 1) => return from_table(file, kind, cursor.read_bytes(8)?),
        (2 | 3, _) => {}
        _ => return Err(damaged("an unknown kind of shared message")),
    }
    let owner = Header::read_unresolved(file, file.required_address(&mut cursor)?)?;
    let found =
        owner.messages.into_iter().find(|message| message.kind == kind && message.flags & IS_SHARED == 0);
    found.map(|message| message.body).ok_or_else(|| damaged("a shared message is missing"))
}

pub(super) fn from_table(file: &File, kind: u16, id: &[u8]) -> Result<Vec<u8>, ReadError> {
    let missing = || damaged("the table of shared messages is missing");
    let extension = Header::read_unresolved(file, file.extension.ok_or_else(missing)?)?;
    let mut cursor = at(extension.require(kind::SHARED_TABLE)?, 1)?;
    let (address, indexes) = (file.required_address(&mut cursor)?, u64::from(cursor.read_u8()?));
    let heap_at = 14 + u64::from(file.address_bytes);
    let index_bytes = heap_at + u64::from(file.address_bytes);
    let table = file.checked_block(address, 4 + indexes * index_bytes, "SMTB")?;
    let flag = 1_u16.checked_shl(if kind == kind::OLD_FILL { kind::FILL } else { kind }.into()).unwrap_or(0);
    for start in (0..indexes).map(|index| 4 + index * index_bytes) {
        if at(&table, start + 2)?.read_u16_le()? & flag != 0 {
            return Heap::open(file, file.required_address(&mut at(&table, start + heap_at)?)?)?.get(id);
        }
    }
    Err(missing())
}
