//! Doing a thing once, however many threads want it.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use crate::Error;

/// Long enough that a batch does not repeat a failure for each of its records.
pub(crate) const FAILURE_LIFE: Duration = Duration::from_secs(30);

type Slot<V, E> = Arc<Mutex<Option<(Instant, Result<V, E>)>>>;

/// Results by key. Threads that want the same key wait for the first, and other keys are not held up.
pub struct Memo<K, V, E = Error> {
    life: Duration,
    slots: Mutex<HashMap<K, Slot<V, E>>>,
}

impl<K: Eq + Hash, V: Clone, E: Clone> Memo<K, V, E> {
    /// Values are made again once they are older than `life`.
    pub fn lasting(life: Duration) -> Self {
        Memo { life, slots: Mutex::default() }
    }

    pub fn get(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        let slot = Arc::clone(self.slots.lock().unwrap().entry(key).or_default());
        let mut slot = slot.lock().unwrap();
        slot.take_if(|(made, result)| made.elapsed() > if result.is_ok() { self.life } else { FAILURE_LIFE });
        let made = slot.get_or_insert_with(|| {
            let result = make();
            (Instant::now(), result)
        });
        made.1.clone()
    }
}

impl<K: Eq + Hash, V: Clone, E: Clone> Default for Memo<K, V, E> {
    fn default() -> Self {
        Memo::lasting(Duration::MAX)
    }
}
