//! Which blobs the cache holds, and which of them go first. No I/O.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use basemint_proto::Digest;

/// So that tiny blobs count for what they take of the disk.
const FILE_SYSTEM_BLOCK: u64 = 4096;
/// A blob that is larger than the whole cache displaces nothing. It stays this long after its last read, for a
/// client that fetches it in ranges, or that gave up waiting and tries again.
const OVERSIZED_STAYS: Duration = Duration::from_secs(60);

pub struct Residents {
    limit: u64,
    /// Of those in `fitting`.
    total: u64,
    fitting: HashMap<Digest, Resident>,
    oversized: HashMap<Digest, Resident>,
    readers: HashMap<Digest, usize>,
}

struct Resident {
    cost: u64,
    used: Instant,
}

impl Residents {
    pub fn new(limit: u64) -> Self {
        let (fitting, oversized, readers) = Default::default();
        Self { limit, total: 0, fitting, oversized, readers }
    }

    pub fn add(&mut self, digest: Digest, size: u64, used: Instant) {
        self.remove(&digest);
        let resident = Resident { cost: size.max(1).next_multiple_of(FILE_SYSTEM_BLOCK), used };
        if resident.cost > self.limit {
            self.oversized.insert(digest, resident);
        } else {
            self.total += resident.cost;
            self.fitting.insert(digest, resident);
        }
    }

    pub fn contains(&self, digest: &Digest) -> bool {
        self.fitting.contains_key(digest) || self.oversized.contains_key(digest)
    }

    pub fn remove(&mut self, digest: &Digest) {
        self.total -= self.fitting.remove(digest).map_or(0, |resident| resident.cost);
        self.oversized.remove(digest);
    }

    pub fn begin_reading(&mut self, digest: Digest) {
        *self.readers.entry(digest).or_default() += 1;
    }

    pub fn end_reading(&mut self, digest: &Digest, now: Instant) {
        if let Some(others @ 1..) = self.readers.remove(digest).map(|readers| readers - 1) {
            self.readers.insert(*digest, others);
        }
        if let Some(resident) = self.fitting.get_mut(digest).or(self.oversized.get_mut(digest)) {
            resident.used = now;
        }
    }

    pub fn is_being_read(&self, digest: &Digest) -> bool {
        self.readers.contains_key(digest)
    }

    /// The least recently used, until the rest keep to the limit and the disk has gained `shortage` bytes.
    pub fn victims(&self, shortage: u64, now: Instant) -> Vec<Digest> {
        let oversized: u64 = self.oversized.values().map(|resident| resident.cost).sum();
        // A hopeless request must not empty the cache.
        let mut shortage = if shortage > self.total + oversized { 0 } else { shortage };
        let mut victims = Vec::new();
        for (digest, resident) in self.oversized.iter().filter(|(digest, _)| !self.is_being_read(digest)) {
            if shortage > 0 || now.duration_since(resident.used) >= OVERSIZED_STAYS {
                shortage = shortage.saturating_sub(resident.cost);
                victims.push(*digest);
            }
        }
        let mut excess = shortage.max(self.total.saturating_sub(self.limit));
        if excess > 0 {
            // More than is needed, so that the sorting is rare.
            excess += self.total / 20;
            let mut idle: Vec<_> =
                self.fitting.iter().filter(|(digest, _)| !self.is_being_read(digest)).collect();
            idle.sort_unstable_by_key(|(_, resident)| resident.used);
            // The newest may be waiting for its reader.
            idle.pop();
            for (digest, resident) in idle {
                if excess == 0 {
                    break;
                }
                excess = excess.saturating_sub(resident.cost);
                victims.push(*digest);
            }
        }
        victims
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_first_but_never_from_under_a_reader() {
        const UNIT: u64 = 100 * FILE_SYSTEM_BLOCK;
        let (start, blob) = (Instant::now(), |number: u8| Digest::from_bytes([number; 32]));
        let at = |second: u8| start + Duration::from_secs(second.into());
        let mut cache = Residents::new(5 * UNIT);
        (1..=5).for_each(|number| cache.add(blob(number), UNIT, at(number)));
        cache.add(blob(9), 6 * UNIT, at(6));
        assert_eq!(cache.victims(0, at(7)), []);
        assert_eq!(cache.victims(0, at(66)), [blob(9)]);
        assert_eq!(cache.victims(UNIT * 13 / 2, at(7)), [blob(9), blob(1)]);
        assert_eq!(cache.victims(99 * UNIT, at(7)), []);

        [1, 1, 2, 9].into_iter().for_each(|number| cache.begin_reading(blob(number)));
        [1, 2].into_iter().for_each(|number| cache.end_reading(&blob(number), at(8)));
        cache.add(blob(6), 0, at(9));
        assert_eq!(cache.victims(0, at(99)), [blob(3)]);
        cache.remove(&blob(3));
        assert_eq!(cache.victims(0, at(99)), []);
    }
}
