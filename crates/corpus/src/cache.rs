//! A cache that is bounded by the weight of what it holds.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lru::LruCache;

/// Keeps the values that were used last. Threads may share it.
pub struct Cache<K, V: ?Sized> {
    budget: usize,
    held: Mutex<Held<K, V>>,
}

struct Held<K, V: ?Sized> {
    values: LruCache<K, (Arc<V>, usize)>,
    weight: usize,
}

impl<K: Hash + Eq, V: ?Sized> Cache<K, V> {
    /// An empty one, whose values may weigh `budget` in all.
    pub fn new(budget: usize) -> Self {
        Self { budget, held: Mutex::new(Held { values: LruCache::unbounded(), weight: 0 }) }
    }

    /// The value of `key`, from `load` (which also gives its weight) unless it is held. The newest value always stays.
    pub fn get_or_load<E>(&self, key: K, load: impl FnOnce() -> Result<(Arc<V>, usize), E>) -> Result<Arc<V>, E> {
        if let Some((value, _)) = self.lock().values.get(&key) {
            return Ok(value.clone());
        }
        // Loading holds no lock, so that threads read side by side. At worst two of them load the same value.
        let (value, weight) = load()?;
        let mut held = self.lock();
        held.weight += weight;
        if let Some((_, replaced)) = held.values.put(key, (value.clone(), weight)) {
            held.weight -= replaced;
        }
        while held.weight > self.budget && held.values.len() > 1 {
            held.weight -= held.values.pop_lru().map_or(0, |(_, (_, weight))| weight);
        }
        Ok(value)
    }

    fn lock(&self) -> MutexGuard<'_, Held<K, V>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn evicts_the_least_recently_used_past_its_budget() {
        let cache = Cache::new(10);
        let mut loads = Vec::new();
        for key in [1, 2, 1, 3, 1, 2] {
            let load = || {
                loads.push(key);
                Ok::<_, ()>((Arc::new(key), 4))
            };
            assert_eq!(*cache.get_or_load(key, load).unwrap(), key);
        }
        assert_eq!(loads, [1, 2, 3, 2]);
    }
}
