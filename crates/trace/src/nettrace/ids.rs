//! A table by the IDs that a file gives to its stacks and types of event.

use rustc_hash::FxHashMap;

/// Every event looks in two of these. The runtime counts from 1, so an array serves, but the format allows any number.
pub struct ById<T> {
    dense: Vec<Option<T>>,
    sparse: FxHashMap<u32, T>,
}

impl<T: Copy> ById<T> {
    pub fn new() -> Self {
        ById { dense: Vec::new(), sparse: FxHashMap::default() }
    }

    #[inline(always)]
    pub fn get(&self, id: u32) -> Option<T> {
        self.dense.get(id as usize).copied().flatten().or_else(|| self.sparse.get(&id).copied())
    }

    pub fn insert(&mut self, id: u32, value: T) {
        let index = id as usize;
        if index > self.dense.len() + 1 {
            self.sparse.insert(id, value);
            return;
        }
        self.dense.resize(self.dense.len().max(index + 1), None);
        self.dense[index] = Some(value);
    }

    pub fn clear(&mut self) {
        self.dense.clear();
        self.sparse.clear();
    }
}
