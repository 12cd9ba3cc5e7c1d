//! Lets a log of millions of labels take little memory, without touching any verdict.
//!
//! The judge of a key whose only value passed is dropped, and the key's hash kept. If the key comes again,
//! it is judged anew from the start of the file.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use basemint_model::{Key, Slots};

use crate::judge::Judge;
use crate::outcome::Outcome;

/// So many judges are held before any is dropped.
const HELD: usize = 20_000;

#[derive(Default)]
pub(super) struct Forgotten {
    /// Whether the rules ignore each.
    keys: HashMap<u64, bool>,
    /// How many judges were left the last time.
    kept: usize,
}

fn hash(key: &Key) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(key)
}

impl Forgotten {
    pub fn thin(&mut self, judges: &mut Slots<Judge>) {
        if judges.all.len() < HELD + 2 * self.kept {
            return;
        }
        for (key, judge) in std::mem::take(judges).all {
            if !judge.is_one_plain_pass() || self.keys.insert(hash(&key), judge.is_ignored).is_some() {
                judges.of_key(key, |_| judge);
            }
        }
        self.kept = judges.all.len();
    }

    /// Blank judges for the keys that came again, and so lack their first value.
    pub fn recurring(&mut self, judges: &Slots<Judge>) -> Slots<Judge> {
        let mut again = Slots::default();
        for (key, judge) in &judges.all {
            if !self.keys.is_empty() && self.keys.remove(&hash(key)).is_some() && !judge.is_ignored {
                again.of_key(key.clone(), |_| Judge::new(judge.rules.clone(), judge.quantity));
            }
        }
        again
    }

    /// Of the others.
    pub fn outcomes(self) -> impl Iterator<Item = Outcome> {
        self.keys.into_values().map(|is_ignored| if is_ignored { Outcome::Ignored } else { Outcome::SAME })
    }
}
