//! Copy-on-write containers: cloning shares everything, and a write copies one small piece.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::marker::PhantomData;

use rustc_hash::{FxBuildHasher, FxHashMap};
use tensorlint_graph::{ItemId, Name, prefetch};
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
            let page: Vec<T> = Vec::with_capacity(if self.len == 0 { 0 } else { PAGE });
            prefetch(page.as_ptr(), page.capacity() * size_of::<T>());
            book.push(Arc::new(page));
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
    /// The key that the next item will get.
    pub(super) fn next_key(&self) -> u32 {
        self.free.last().copied().unwrap_or(self.items.len as u32)
    }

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
const ROW: usize = 16;
const ABSENT: u32 = u32::MAX;

type Row = [u32; ROW];

const EMPTY_ROW: Row = [ABSENT; ROW];

/// A hash map to slab keys, in shards of a few hundred rows.
#[derive(Clone)]
pub(super) struct Map<K> {
    /// A power of two of them, or none. No row is empty.
    shards: Pages<Arc<FxHashMap<usize, Row>>>,
    rows: usize,
    keys: PhantomData<K>,
}

impl<K> Default for Map<K> {
    fn default() -> Self {
        Map { shards: Pages::default(), rows: 0, keys: PhantomData }
    }
}

impl<K: Key> Map<K> {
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

    fn shard_mut(&mut self, row: usize) -> &mut FxHashMap<usize, Row> {
        Arc::make_mut(self.shards.get_mut(self.shard_of(row)))
    }

    pub(super) fn get(&self, key: K) -> Option<u32> {
        if self.is_empty() {
            return None;
        }
        let (row, column) = (key.number() / ROW, key.number() % ROW);
        let value = self.shards.get(self.shard_of(row)).get(&row)?[column];
        (value != ABSENT).then_some(value)
    }

    /// Gives the value that `key` has already, if it has one.
    pub(super) fn insert_if_absent(&mut self, key: K, value: u32) -> Option<u32> {
        self.reserve(1);
        let (row, column) = (key.number() / ROW, key.number() % ROW);
        let shard = self.shard_mut(row);
        let rows_before = shard.len();
        let cell = &mut shard.entry(row).or_insert(EMPTY_ROW)[column];
        if *cell != ABSENT {
            return Some(*cell);
        }
        *cell = value;
        self.rows += shard.len() - rows_before;
        None
    }

    pub(super) fn remove(&mut self, key: K) {
        if self.get(key).is_none() {
            return;
        }
        let (row, column) = (key.number() / ROW, key.number() % ROW);
        if let Entry::Occupied(mut values) = self.shard_mut(row).entry(row) {
            values.get_mut()[column] = ABSENT;
            if *values.get() == EMPTY_ROW {
                values.remove();
                self.rows -= 1;
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rows == 0
    }

    /// In no particular order.
    pub(super) fn values(&self) -> impl Iterator<Item = u32> {
        let rows = self.shards.iter().flat_map(|shard| shard.values());
        rows.flatten().copied().filter(|&value| value != ABSENT)
    }
}

/// A set of slab keys, with a bit for each.
#[derive(Clone, Default)]
pub(super) struct Set {
    words: Option<Arc<Vec<u64>>>,
    len: usize,
}

impl Set {
    #[inline]
    pub(super) fn set(&mut self, key: u32, is_member: bool) {
        if self.has(key) == is_member {
            return;
        }
        let (words, word) = (Arc::make_mut(self.words.get_or_insert_default()), key as usize / 64);
        if words.len() <= word {
            words.resize(word + 1, 0);
        }
        words[word] ^= 1 << (key % 64);
        self.len = if is_member { self.len + 1 } else { self.len - 1 };
    }

    fn words(&self) -> &[u64] {
        self.words.as_ref().map_or(&[], |words| words)
    }

    pub(super) fn has(&self, key: u32) -> bool {
        self.words().get(key as usize / 64).is_some_and(|word| word & (1 << (key % 64)) != 0)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Ascending.
    pub(super) fn iter(&self) -> impl Iterator<Item = u32> {
        let filled = self.words().iter().zip(0u32..).filter(|(word, _)| **word != 0);
        let keys = filled.flat_map(|(_, index)| index * 64..(index + 1) * 64);
        keys.filter(|&key| self.has(key)).take(self.len)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fork_is_not_changed_by_later_writes() {
        let (mut slab, mut map, mut set) = (Slab::default(), Map::default(), Set::default());
        for number in 0..10_000u32 {
            map.insert_if_absent(ItemId(number), slab.insert(number));
            set.set(number, number % 1000 == 63);
        }
        let (old_slab, old_map, old_set) = (slab.clone(), map.clone(), set.clone());
        slab[5_000] = 0;
        slab.remove(7);
        map.remove(ItemId(7));
        set.set(63, false);
        set.set(20_000, true);

        assert_eq!((slab[5_000], map.get(ItemId(7)), slab.insert(1)), (0, None, 7));
        assert!(set.iter().eq((1063..10_000).step_by(1000).chain([20_000])));
        assert!((0..10_000).all(|number| old_map.get(ItemId(number)) == Some(number) && old_slab[number] == number));
        assert!(old_set.iter().eq((63..10_000).step_by(1000)));
    }
}
