//! Copy-on-write containers: cloning shares everything, and a write copies one small piece.

use std::hash::BuildHasher;
use std::marker::PhantomData;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tensorlint_graph::{ItemId, Name};
// Unlike the standard one, it can tell that it is unshared without a locked instruction.
use triomphe::Arc;

const PAGE: usize = 64;
const PAGES_IN_BOOK: usize = 64;

/// A vector in two levels of shared pieces.
#[derive(Clone)]
struct Pages<T> {
    books: Vec<Arc<Vec<Arc<Vec<T>>>>>,
    len: usize,
}

impl<T> Default for Pages<T> {
    fn default() -> Self {
        Pages { books: Vec::new(), len: 0 }
    }
}

impl<T: Clone> Pages<T> {
    #[inline]
    fn get(&self, index: usize) -> &T {
        &self.books[index / (PAGE * PAGES_IN_BOOK)][index / PAGE % PAGES_IN_BOOK][index % PAGE]
    }

    #[inline]
    fn get_mut(&mut self, index: usize) -> &mut T {
        let book = Arc::make_mut(&mut self.books[index / (PAGE * PAGES_IN_BOOK)]);
        &mut Arc::make_mut(&mut book[index / PAGE % PAGES_IN_BOOK])[index % PAGE]
    }

    fn push(&mut self, item: T) {
        if self.len.is_multiple_of(PAGE * PAGES_IN_BOOK) {
            self.books.push(Arc::default());
        }
        let book = Arc::make_mut(&mut self.books[self.len / (PAGE * PAGES_IN_BOOK)]);
        if self.len.is_multiple_of(PAGE) {
            book.push(Arc::new(Vec::with_capacity(if self.len == 0 { 0 } else { PAGE })));
        }
        Arc::make_mut(&mut book[self.len / PAGE % PAGES_IN_BOOK]).push(item);
        self.len += 1;
    }

    fn iter(&self) -> impl Iterator<Item = &T> {
        self.books.iter().flat_map(|book| book.iter()).flat_map(|page| page.iter())
    }
}

/// Items under small integer keys, which are reused once freed.
#[derive(Clone, Default)]
pub(super) struct Slab<T> {
    items: Pages<T>,
    free: Arc<Vec<u32>>,
}

impl<T: Clone + Default> Slab<T> {
    pub(super) fn insert(&mut self, item: T) -> u32 {
        if let Some(&key) = self.free.last() {
            Arc::make_mut(&mut self.free).pop();
            self[key] = item;
            return key;
        }
        self.items.push(item);
        self.items.len as u32 - 1
    }

    pub(super) fn remove(&mut self, key: u32) -> T {
        Arc::make_mut(&mut self.free).push(key);
        std::mem::take(&mut self[key])
    }
}

impl<T: Clone> std::ops::Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, key: u32) -> &T {
        self.items.get(key as usize)
    }
}

impl<T: Clone> std::ops::IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, key: u32) -> &mut T {
        self.items.get_mut(key as usize)
    }
}

/// The key of a [`Map`].
pub(super) trait Key: Copy {
    /// How many low bits vary among keys that are made one after another. Those share a shard, which stays in the cache.
    const NEAR_BITS: u32 = 7;

    /// A number that no other key has.
    fn number(self) -> usize;
}

impl Key for u32 {
    fn number(self) -> usize {
        self as usize
    }
}

impl Key for ItemId {
    fn number(self) -> usize {
        self.0 as usize
    }
}

impl Key for Name {
    const NEAR_BITS: u32 = 11;

    fn number(self) -> usize {
        self.address()
    }
}

/// A hash map in shards of a few hundred entries.
#[derive(Clone)]
pub(super) struct Map<K, V> {
    /// A power of two of them, or none.
    shards: Pages<Arc<FxHashMap<usize, V>>>,
    len: usize,
    keys: PhantomData<K>,
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Map { shards: Pages::default(), len: 0, keys: PhantomData }
    }
}

impl<K: Key, V: Copy> Map<K, V> {
    const SHARD: usize = 440;

    fn shard_of(&self, number: usize) -> usize {
        FxBuildHasher.hash_one(number >> K::NEAR_BITS) as usize & (self.shards.len - 1)
    }

    /// Makes room for `more` entries, so that a cold start does not reshard again and again.
    pub(super) fn reserve(&mut self, more: usize) {
        let wanted = self.len + more;
        if wanted <= self.shards.len * Self::SHARD {
            return;
        }
        let count = wanted.div_ceil(Self::SHARD).next_power_of_two();
        let old = std::mem::take(self);
        for _ in 0..count {
            self.shards.push(Arc::new(FxHashMap::with_capacity_and_hasher(wanted / count, FxBuildHasher)));
        }
        old.iter().for_each(|(number, value)| self.put(number, value));
    }

    pub(super) fn get(&self, key: K) -> Option<V> {
        if self.len == 0 { None } else { self.shards.get(self.shard_of(key.number())).get(&key.number()).copied() }
    }

    pub(super) fn insert(&mut self, key: K, value: V) {
        self.reserve(1);
        self.put(key.number(), value);
    }

    fn put(&mut self, number: usize, value: V) {
        let shard = self.shards.get_mut(self.shard_of(number));
        self.len += usize::from(Arc::make_mut(shard).insert(number, value).is_none());
    }

    pub(super) fn remove(&mut self, key: K) {
        if self.get(key).is_some() {
            Arc::make_mut(self.shards.get_mut(self.shard_of(key.number()))).remove(&key.number());
            self.len -= 1;
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Each key's number with its value, in no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, V)> {
        self.shards.iter().flat_map(|shard| shard.iter().map(|(&number, &value)| (number, value))).take(self.len)
    }
}

/// A set of slab keys.
#[derive(Clone, Default)]
pub(super) struct Set(Map<u32, ()>);

impl Set {
    pub(super) fn set(&mut self, key: u32, is_member: bool) {
        if !is_member {
            self.0.remove(key);
        } else if self.0.get(key).is_none() {
            self.0.insert(key, ());
        }
    }

    pub(super) fn has(&self, key: u32) -> bool {
        self.0.get(key).is_some()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        self.0.iter().map(|(key, ())| key as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fork_is_not_changed_by_later_writes() {
        let (mut slab, mut map) = (Slab::default(), Map::default());
        for number in 0..10_000u32 {
            map.insert(number, slab.insert(number));
        }
        let (old_slab, old_map) = (slab.clone(), map.clone());
        slab[5_000] = 0;
        slab.remove(7);
        map.remove(7);

        assert_eq!((slab[5_000], map.get(7), slab.insert(1)), (0, None, 7));
        assert!((0..10_000).all(|number| old_map.get(number) == Some(number) && old_slab[number] == number));
    }
}
