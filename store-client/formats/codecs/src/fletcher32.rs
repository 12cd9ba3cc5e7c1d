//! HDF5's Fletcher checksum, over big-endian 16-bit words.

use super::BUFFER_BYTES;
use basemint_model::binary::damaged;
use basemint_model::{ReadError, Source};

const CHECKSUM_BYTES: u64 = 4;
const MODULUS: u64 = 65535;

/// The data without the checksum that ends them.
pub(super) fn verify(data: &Source) -> Result<Source, ReadError> {
    let len = data.len().checked_sub(CHECKSUM_BYTES).ok_or_else(|| damaged("no checksum"))?;
    let (mut sum, mut sum_of_sums) = (0, 0);
    for start in (0..len).step_by(BUFFER_BYTES as usize) {
        let mut piece = data.read_vec(start, BUFFER_BYTES.min(len - start))?;
        piece.resize(piece.len().next_multiple_of(2), 0);
        for &word in piece.as_chunks().0 {
            sum += u64::from(u16::from_be_bytes(word));
            sum_of_sums += sum;
        }
        (sum, sum_of_sums) = (sum % MODULUS, sum_of_sums % MODULUS);
    }
    let mut stored = [[0; 2]; 2];
    data.read_at(len, stored.as_flattened_mut())?;
    let matches =
        |read: fn([u8; 2]) -> u16| stored.map(|half| u64::from(read(half)) % MODULUS) == [sum, sum_of_sums];
    // HDF5 before 1.6.3 wrote each half the other way round.
    if matches(u16::from_le_bytes) || matches(u16::from_be_bytes) {
        data.slice(0, len)
    } else {
        Err(damaged("a wrong checksum"))
    }
}
