//! `hdf5-reader`'s cursor and storage, with errors in our words.

pub(super) use basemint_model::binary::{damaged, unsupported};
use basemint_model::limits::{BLOCK_BYTES, MIB};
use basemint_model::{ReadError, Source};
use hdf5_reader::error::Error;
use hdf5_reader::storage::{Storage, StorageBuffer};

pub(super) fn read_block(source: &Source, address: u64, len: u64) -> Result<Vec<u8>, ReadError> {
    source.require(address, len)?;
    if len > BLOCK_BYTES {
        return Err(unsupported(format_args!("a heap or header of more than {} MiB", BLOCK_BYTES / MIB)));
    }
    source.read_vec(address, len)
}

pub(super) fn fault(error: Error) -> ReadError {
    match error {
        Error::Io(error) => error.into(),
        Error::InvalidMagic => ReadError::new("it lacks the signature; check what the program wrote to it"),
        error => damaged(error),
    }
}

pub(super) struct Cursor<'a>(pub hdf5_reader::io::Cursor<'a>);

macro_rules! forward {
    ($($name:ident($($argument:ident: $type:ty)?) -> $output:ty;)+) => {$(
        pub fn $name(&mut self $(, $argument: $type)?) -> Result<$output, ReadError> {
            self.0.$name($($argument)?).map_err(fault)
        }
    )+};
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(hdf5_reader::io::Cursor::new(bytes))
    }

    pub fn position(&self) -> u64 {
        self.0.position()
    }

    pub fn remaining(&self) -> u64 {
        self.0.remaining()
    }

    forward! {
        read_bytes(len: usize) -> &'a [u8];
        read_length(bytes: u8) -> u64;
        read_null_terminated_string() -> String;
        read_offset(bytes: u8) -> u64;
        read_u8() -> u8;
        read_u16_le() -> u16;
        read_u32_le() -> u32;
        read_uvar(bytes: usize) -> u64;
        skip(len: usize) -> ();
    }
}

pub(super) struct Bytes(pub Source);

impl Storage for Bytes {
    fn len(&self) -> u64 {
        self.0.len()
    }

    fn read_range(&self, offset: u64, len: usize) -> Result<StorageBuffer, Error> {
        Ok(StorageBuffer::from_vec(read_block(&self.0, offset, len as u64).map_err(std::io::Error::other)?))
    }
}

/// A cursor at `offset` in a block.
pub(super) fn at(block: &[u8], offset: u64) -> Result<Cursor<'_>, ReadError> {
    let rest = usize::try_from(offset).ok().and_then(|offset| block.get(offset..));
    rest.map(Cursor::new).ok_or_else(|| damaged("an entry lies outside its block"))
}
