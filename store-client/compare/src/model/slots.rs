//! Some state for each key, found without building the key, since that is done for every value.

use std::collections::HashMap;

use super::Key;
use super::prose::Label;

pub(crate) struct Slots<T> {
    /// In the order first met.
    pub all: Vec<(Key, T)>,
    /// Under each spelling by which a slot was asked for.
    known: HashMap<Box<[u8]>, usize>,
    /// Those of `column 1`, `column 2` and so on, in text.
    unlabelled: Vec<Option<usize>>,
    spelling: Vec<u8>,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self { all: Vec::new(), known: HashMap::new(), unlabelled: Vec::new(), spelling: Vec::new() }
    }
}

impl<T> Slots<T> {
    pub fn of_key(&mut self, key: Key, create: impl FnOnce(&Key) -> T) -> usize {
        let slot = *self.known.entry(spelling(&key)).or_insert(self.all.len());
        if slot == self.all.len() {
            let state = create(&key);
            self.all.push((key, state));
        }
        slot
    }

    pub fn find(&self, key: &Key) -> Option<usize> {
        self.known.get(&spelling(key)).copied()
    }

    pub fn of_member(&mut self, parent: usize, name: &str, create: impl FnOnce(&Key) -> T) -> usize {
        self.spelled(b'm', parent, name.as_bytes(), |all| all[parent].0.member(name), create)
    }

    #[inline(always)]
    pub fn of_label(&mut self, label: Label, create: impl FnOnce(&Key) -> T) -> usize {
        match self.unlabelled.get(label.column) {
            Some(&Some(slot)) if label.words.is_empty() => slot,
            _ => self.look_up(label, create),
        }
    }

    #[inline(never)]
    fn look_up(&mut self, label: Label, create: impl FnOnce(&Key) -> T) -> usize {
        let slot = self.spelled(b'l', label.column, label.words, |_| label.key(), create);
        if label.words.is_empty() {
            self.unlabelled.resize(self.unlabelled.len().max(label.column + 1), None);
            self.unlabelled[label.column] = Some(slot);
        }
        slot
    }

    fn spelled(
        &mut self,
        kind: u8,
        number: usize,
        name: &[u8],
        key: impl FnOnce(&[(Key, T)]) -> Key,
        create: impl FnOnce(&Key) -> T,
    ) -> usize {
        self.spelling.clear();
        self.spelling.push(kind);
        self.spelling.extend(number.to_ne_bytes());
        self.spelling.extend_from_slice(name);
        if let Some(&slot) = self.known.get(&self.spelling[..]) {
            return slot;
        }
        let slot = self.of_key(key(&self.all), create);
        self.known.insert(self.spelling[..].into(), slot);
        slot
    }
}

fn spelling(key: &Key) -> Box<[u8]> {
    [&[b'k', key.flags()], key.path().as_bytes()].concat().into()
}

impl<T> std::ops::Index<usize> for Slots<T> {
    type Output = T;

    #[inline]
    fn index(&self, slot: usize) -> &T {
        &self.all[slot].1
    }
}

impl<T> std::ops::IndexMut<usize> for Slots<T> {
    #[inline]
    fn index_mut(&mut self, slot: usize) -> &mut T {
        &mut self.all[slot].1
    }
}
