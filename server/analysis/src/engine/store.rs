//! Copy-on-write containers: cloning shares everything, and a write copies one small piece.

use std::collections::hash_map::Entry;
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
    /// A number that no other key has. Keys that are made one after another should have consecutive ones.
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
    fn number(self) -> usize {
        self.serial()
    }
}

/// So many consecutive keys share one entry of a table. Going through a graph in order then seldom leaves the cache.
const ROW: usize = 8;

type Row<V> = [Option<V>; ROW];

/// A hash map in shards of a few hundred entries.
#[derive(Clone)]
pub(super) struct Map<K, V> {
    /// A power of two of them, or none. No row is empty.
    shards: Pages<Arc<FxHashMap<usize, Row<V>>>>,
    rows: usize,
    keys: PhantomData<K>,
}

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Map { shards: Pages::default(), rows: 0, keys: PhantomData }
    }
}

impl<K: Key, V: Copy> Map<K, V> {
    const ROWS_IN_SHARD: usize = 100;
    /// So many consecutive rows are in one shard.
    const NEIGHBOURS: usize = 16;

    fn shard_of(&self, row: usize) -> usize {
        FxBuildHasher.hash_one(row / Self::NEIGHBOURS) as usize & (self.shards.len - 1)
    }

    /// Makes room for `more` keys, so that a cold start does not reshard again and again.
    pub(super) fn reserve(&mut self, more: usize) {
        let wanted = self.rows + more.div_ceil(ROW);
        if wanted <= self.shards.len * Self::ROWS_IN_SHARD {
            return;
        }
        let count = wanted.div_ceil(Self::ROWS_IN_SHARD).next_power_of_two();
        let old = std::mem::take(&mut self.shards);
        for _ in 0..count {
            self.shards.push(Arc::new(FxHashMap::with_capacity_and_hasher(wanted / count, FxBuildHasher)));
        }
        for (&row, &values) in old.iter().flat_map(|shard| shard.iter()) {
            self.shard_mut(row).insert(row, values);
        }
    }

    fn shard_mut(&mut self, row: usize) -> &mut FxHashMap<usize, Row<V>> {
        Arc::make_mut(self.shards.get_mut(self.shard_of(row)))
    }

    pub(super) fn get(&self, key: K) -> Option<V> {
        let (row, column) = (key.number() / ROW, key.number() % ROW);
        if self.is_empty() { None } else { self.shards.get(self.shard_of(row)).get(&row)?[column] }
    }

    pub(super) fn insert(&mut self, key: K, value: V) {
        self.reserve(1);
        let (row, column) = (key.number() / ROW, key.number() % ROW);
        let values = self.shard_mut(row).entry(row).or_insert([None; ROW]);
        let is_new_row = values.iter().all(Option::is_none);
        values[column] = Some(value);
        self.rows += usize::from(is_new_row);
    }

    pub(super) fn remove(&mut self, key: K) {
        if self.get(key).is_none() {
            return;
        }
        let (row, column) = (key.number() / ROW, key.number() % ROW);
        if let Entry::Occupied(mut values) = self.shard_mut(row).entry(row) {
            values.get_mut()[column] = None;
            if values.get().iter().all(Option::is_none) {
                values.remove();
                self.rows -= 1;
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// Each key's number with its value, in no particular order.
    pub(super) fn iter(&self) -> impl Iterator<Item = (usize, V)> {
        let rows = self.shards.iter().flat_map(|shard| shard.iter()).take(self.rows);
        rows.flat_map(|(row, values)| (row * ROW..).zip(values).filter_map(|(number, value)| Some((number, (*value)?))))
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
