//! The chunk indexes that are arrays of entries, by a chunk's number.

use crate::formats::hdf5::file::{CHECKSUM_BYTES, File, at, damaged};
use crate::model::ReadError;

/// Every block starts with a signature, a version and its client's number.
const PREFIX_BYTES: u64 = 6;
/// More entries than this would overflow the arithmetic below, and no file holds them.
const LARGEST_BITS: u32 = 48;

type Entry = Option<Vec<u8>>;

/// Long blocks of entries are cut into pages, each with a checksum, which are written on first use.
struct Paging {
    entry_bytes: u64,
    page_entries: u64,
}

impl Paging {
    fn new(entry_bytes: u8, page_bits: u8) -> Self {
        Self { entry_bytes: entry_bytes.into(), page_entries: 1 << u32::from(page_bits).min(LARGEST_BITS) }
    }

    /// Zero if a block of this many entries is not paged.
    fn pages(&self, entries: u64) -> u64 {
        if entries > self.page_entries { entries.div_ceil(self.page_entries) } else { 0 }
    }

    /// The entry `index` of a block that has `entries` of them, after `prefix` bytes.
    fn entry(&self, file: &File, block: DataBlock, index: u64) -> Result<Entry, ReadError> {
        let DataBlock { address, signature, prefix, entries } = block;
        if self.pages(entries) == 0 {
            let block = file.checked_block(address, prefix + entries * self.entry_bytes, signature)?;
            return self.entry_at(&block, prefix, index);
        }
        let (page, index) = (index / self.page_entries, index % self.page_entries);
        let offset = prefix + CHECKSUM_BYTES + page * (self.page_entries * self.entry_bytes + CHECKSUM_BYTES);
        let in_page = self.page_entries.min(entries - page * self.page_entries);
        self.entry_at(
            &file.checked_block(address.saturating_add(offset), in_page * self.entry_bytes, "")?,
            0,
            index,
        )
    }

    fn entry_at(&self, block: &[u8], first: u64, index: u64) -> Result<Entry, ReadError> {
        Ok(Some(at(block, first + index * self.entry_bytes)?.read_bytes(self.entry_bytes as usize)?.to_vec()))
    }
}

#[derive(Clone, Copy)]
struct DataBlock {
    address: u64,
    signature: &'static str,
    prefix: u64,
    entries: u64,
}

fn is_written(block: &[u8], bitmap: u64, page: u64) -> Result<bool, ReadError> {
    Ok(at(block, bitmap + page / 8)?.read_u8()? & (0x80 >> (page % 8)) != 0)
}

pub(in crate::formats::hdf5) struct FixedArray {
    paging: Paging,
    entries: u64,
    block: Option<u64>,
}

impl FixedArray {
    pub(super) fn open(file: &File, address: u64) -> Result<Self, ReadError> {
        let len = PREFIX_BYTES + 2 + u64::from(file.length_bytes + file.address_bytes);
        let header = file.checked_block(address, len, "FAHD")?;
        let mut cursor = at(&header, PREFIX_BYTES)?;
        let paging = Paging::new(cursor.read_u8()?, cursor.read_u8()?);
        Ok(Self { paging, entries: file.length(&mut cursor)?, block: file.address(&mut cursor)? })
    }

    pub(super) fn entry(&self, file: &File, number: u64) -> Result<Entry, ReadError> {
        if number >= self.entries || self.entries >> LARGEST_BITS != 0 {
            return Err(damaged("a chunk index has the wrong length"));
        }
        let Some(address) = self.block else { return Ok(None) };
        let (bitmap, pages) = (PREFIX_BYTES + u64::from(file.address_bytes), self.paging.pages(self.entries));
        let prefix = bitmap + pages.div_ceil(8);
        let page = number / self.paging.page_entries;
        if pages > 0 && !is_written(&file.checked_block(address, prefix, "FADB")?, bitmap, page)? {
            return Ok(None);
        }
        self.paging.entry(
            file,
            DataBlock { address, signature: "FADB", prefix, entries: self.entries },
            number,
        )
    }
}

/// The first entries are in the index block. The rest are in tiers, each twice as large as the last.
/// The index block points to the data blocks of the first tiers, and to a secondary block for each other.
pub(in crate::formats::hdf5) struct ExtensibleArray {
    paging: Paging,
    index_block: Option<u64>,
    inline_entries: u64,
    smallest_block: u64,
    direct_tiers: u32,
    tiers: u32,
    /// Secondary and data blocks repeat the number of their first entry.
    number_bytes: u64,
}

fn blocks_in(tier: u32) -> u64 {
    1 << (tier / 2)
}

impl ExtensibleArray {
    pub(super) fn open(file: &File, address: u64) -> Result<Self, ReadError> {
        let address_at = PREFIX_BYTES + 6 + 6 * u64::from(file.length_bytes);
        let header = file.checked_block(address, address_at + u64::from(file.address_bytes), "EAHD")?;
        let [entry_bytes, number_bits, inline_entries, smallest_block, fewest_pointers, page_bits] =
            std::array::from_fn(|index| header[PREFIX_BYTES as usize + index]);
        let impossible = || damaged("an impossible chunk index");
        if !smallest_block.is_power_of_two() || !fewest_pointers.is_power_of_two() {
            return Err(impossible());
        }
        let direct_tiers = 2 * fewest_pointers.ilog2();
        let tiers = (1 + u32::from(number_bits)).checked_sub(smallest_block.ilog2());
        Ok(Self {
            paging: Paging::new(entry_bytes, page_bits),
            index_block: file.address(&mut at(&header, address_at)?)?,
            inline_entries: inline_entries.into(),
            smallest_block: smallest_block.into(),
            direct_tiers,
            tiers: tiers.filter(|&tiers| tiers >= direct_tiers).ok_or_else(impossible)?,
            number_bytes: u64::from(number_bits).div_ceil(8),
        })
    }

    pub(super) fn entry(&self, file: &File, number: u64) -> Result<Entry, ReadError> {
        let Some(index_block) = self.index_block else { return Ok(None) };
        let address_bytes = u64::from(file.address_bytes);
        let address_in = |block: &[u8], first: u64, index: u64| {
            file.address(&mut at(block, first + index * address_bytes)?)
        };
        let blocks_before = |tier: u32| (0..tier).map(blocks_in).sum::<u64>();
        let inline_at = PREFIX_BYTES + address_bytes;
        let direct_at = inline_at + self.inline_entries * self.paging.entry_bytes;
        let secondary_at = direct_at + blocks_before(self.direct_tiers) * address_bytes;
        let len = secondary_at + u64::from(self.tiers - self.direct_tiers) * address_bytes;
        let index_block = file.checked_block(index_block, len, "EAIB")?;
        let Some(number) = number.checked_sub(self.inline_entries) else {
            return self.paging.entry_at(&index_block, inline_at, number);
        };

        let tier = (number / self.smallest_block).saturating_add(1).ilog2();
        if tier >= self.tiers || number >> LARGEST_BITS != 0 {
            return Err(damaged("a chunk lies beyond its index"));
        }
        let in_tier = number - ((1 << tier) - 1) * self.smallest_block;
        let entries = self.smallest_block << tier.div_ceil(2);
        let (block, index) = (in_tier / entries, in_tier % entries);
        let prefix = inline_at + self.number_bytes;
        let address = if let Some(indirect) = tier.checked_sub(self.direct_tiers) {
            let Some(secondary) = address_in(&index_block, secondary_at, indirect.into())? else {
                return Ok(None);
            };
            let pages = self.paging.pages(entries);
            let addresses_at = prefix + blocks_in(tier) * pages.div_ceil(8);
            let secondary =
                file.checked_block(secondary, addresses_at + blocks_in(tier) * address_bytes, "EASB")?;
            if pages > 0 && !is_written(&secondary, prefix, block * pages + index / self.paging.page_entries)?
            {
                return Ok(None);
            }
            address_in(&secondary, addresses_at, block)?
        } else {
            address_in(&index_block, direct_at, blocks_before(tier) + block)?
        };
        let Some(address) = address else { return Ok(None) };
        self.paging.entry(file, DataBlock { address, signature: "EADB", prefix, entries }, index)
    }
}
