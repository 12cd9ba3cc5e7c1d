//! Lets a summary notice a change in words, which have no statistics.

/// The sum of some texts' FNV-1a hashes. It is blind to their order, as rows that are paired by key need.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Checksum(u64);

impl Checksum {
    pub fn add<'a>(&mut self, text: impl IntoIterator<Item = &'a u8>) {
        let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
        let hash = text.into_iter().fold(0xcbf2_9ce4_8422_2325, step);
        // The hash is nearly linear in the last byte, so that `a2` and `b1` could sum as `a1` and `b2` do.
        self.merge(Self(hash.wrapping_mul(hash.rotate_left(32) | 1)));
    }

    pub fn merge(&mut self, other: Self) {
        self.0 = self.0.wrapping_add(other.0);
    }

    /// None if nothing was added.
    pub fn text(self) -> Option<String> {
        (self != Self::default()).then(|| format!("{:016x}", self.0))
    }
}
