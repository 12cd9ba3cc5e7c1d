//! Some state for each key, found without building the key, since that is done for every value.

use std::collections::HashMap;

use super::Section;
use super::prose::Label;
use crate::key::Key;

pub struct Slots<T> {
    /// In the order first met.
    pub all: Vec<(Key, T)>,
    /// Under each spelling by which a slot was asked for.
    known: HashMap<Box<[u8]>, usize>,
    /// Those of `column 1`, `column 2` and so on, in text.
    unlabelled: Vec<Option<usize>>,
    /// The section last met, and the slots of its numbers if its lines have no words.
    of_section: (usize, Vec<Option<usize>>),
    spelling: Vec<u8>,
}

impl<T> Default for Slots<T> {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            known: HashMap::new(),
            unlabelled: Vec::new(),
            of_section: Default::default(),
            spelling: Vec::new(),
        }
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
        self.spelled(b'm', [parent, 0, 0], name.as_bytes(), |all| all[parent].0.member(name), create)
    }

    /// Of the number of that `rank` on a line of text.
    #[inline(always)]
    pub fn of_number(
        &mut self,
        section: Option<&Section>,
        label: Label,
        rank: usize,
        create: impl FnOnce(&Key) -> T,
    ) -> usize {
        let (id, known) = section.map_or((0, &self.unlabelled), |_| (self.of_section.0, &self.of_section.1));
        match known.get(label.column) {
            Some(&Some(slot))
                if label.words.is_empty()
                    && label.column == rank + 1
                    && section.map_or(0, Section::id) == id =>
            {
                slot
            }
            _ => self.look_up(section, label, rank, create),
        }
    }

    #[inline(never)]
    fn look_up(
        &mut self,
        section: Option<&Section>,
        label: Label,
        rank: usize,
        create: impl FnOnce(&Key) -> T,
    ) -> usize {
        let (id, named) = section.map_or((0, 0), |section| (section.id(), section.named_rank(rank)));
        let key = |_: &[_]| section.map_or_else(|| label.key(), |section| section.key(label, rank));
        let slot = self.spelled(b'l', [id, named, label.column], label.words, key, create);
        if section.is_some() && self.of_section.0 != id {
            self.of_section = (id, Vec::new());
        }
        if label.words.is_empty() && label.column == rank + 1 {
            let known = if section.is_some() { &mut self.of_section.1 } else { &mut self.unlabelled };
            known.resize(known.len().max(label.column + 1), None);
            known[label.column] = Some(slot);
        }
        slot
    }

    fn spelled(
        &mut self,
        kind: u8,
        numbers: [usize; 3],
        name: &[u8],
        key: impl FnOnce(&[(Key, T)]) -> Key,
        create: impl FnOnce(&Key) -> T,
    ) -> usize {
        self.spelling.clear();
        self.spelling.push(kind);
        self.spelling.extend_from_slice(bytemuck::bytes_of(&numbers));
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
    let in_text = key.in_text().map(|text| format!("\0{text:?}")).unwrap_or_default();
    [&[b'k', key.flags()], key.path().as_bytes(), in_text.as_bytes()].concat().into()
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
