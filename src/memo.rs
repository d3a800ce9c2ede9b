//! Things that are made once, when they are first wanted.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

pub(crate) struct Memo<K, V>(Mutex<HashMap<K, V>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> Memo<K, V> {
    pub fn get<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<V, E> {
        // The lock is not held while making, which may run other tasks on this thread.
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known().get(&key) {
            return Ok(value.clone());
        }
        let value = make()?;
        Ok(known().entry(key).or_insert(value).clone())
    }

    pub fn once(&self, key: K, make: impl FnOnce() -> V) -> V {
        let Ok(value) = self.get(key, || Ok::<_, std::convert::Infallible>(make()));
        value
    }
}
