//! Tables of frames and strings, which a file lists once and then refers to by number.

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub struct Numbering<T> {
    /// In the order of their numbers, from 0.
    pub values: Vec<T>,
    numbers: FxHashMap<T, usize>,
}

impl<T> Default for Numbering<T> {
    fn default() -> Self {
        Numbering { values: Vec::new(), numbers: FxHashMap::default() }
    }
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    pub fn number(&mut self, value: T) -> usize {
        *self.numbers.entry(value).or_insert_with_key(|value| {
            self.values.push(value.clone());
            self.values.len() - 1
        })
    }
}
