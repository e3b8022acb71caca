//! A persistent list whose versions can be compared without visiting what they share.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use crate::prefetch;

const CHUNK: usize = 256;
const LOOK_AHEAD: usize = 8;

/// A list of shared items. Cloning is one pointer; splicing and [`List::diff`] cost one pointer per few hundred items.
pub struct List<T> {
    /// No chunk is empty.
    chunks: Arc<[Chunk<T>]>,
}

struct Chunk<T> {
    /// The index just past this chunk's last item.
    end: usize,
    items: Arc<[Arc<T>]>,
}

/// The one stretch in which two versions of a list differ.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Changed {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

impl<T> Chunk<T> {
    fn start(&self) -> usize {
        self.end - self.items.len()
    }

    /// The items from `first` on, each fetched from memory a few steps before it is wanted.
    fn items_from(&self, first: usize) -> impl DoubleEndedIterator<Item = &Arc<T>> + Clone {
        (first..self.items.len()).map(|index| {
            if let Some(later) = self.items.get(index + LOOK_AHEAD) {
                prefetch(Arc::as_ptr(later), size_of::<T>());
            }
            &self.items[index]
        })
    }
}

impl<T> List<T> {
    fn of_chunks(pieces: impl Iterator<Item = Arc<[Arc<T>]>>) -> List<T> {
        let mut end = 0;
        let number = |items: Arc<[Arc<T>]>| {
            end += items.len();
            Chunk { end, items }
        };
        List { chunks: pieces.map(number).collect() }
    }

    /// `items` in chunks of equal size, so that none is tiny.
    fn cut(items: Vec<Arc<T>>) -> impl Iterator<Item = Arc<[Arc<T>]>> {
        let size = items.len().div_ceil(items.len().div_ceil(CHUNK).max(1));
        let mut rest = items.into_iter();
        std::iter::from_fn(move || (rest.len() > 0).then(|| rest.by_ref().take(size).collect()))
    }

    fn chunk_of(&self, index: usize) -> usize {
        self.chunks.partition_point(|chunk| chunk.end <= index)
    }

    pub fn len(&self) -> usize {
        self.chunks.last().map_or(0, |chunk| chunk.end)
    }

    pub fn is_empty(&self) -> bool {
        self.chunks.is_empty()
    }

    pub fn get(&self, index: usize) -> Option<&Arc<T>> {
        let chunk = self.chunks.get(self.chunk_of(index))?;
        chunk.items.get(index - chunk.start())
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Arc<T>> + Clone {
        self.chunks.iter().flat_map(|chunk| chunk.items_from(0))
    }

    /// The items in `range`, as far as the list goes.
    pub fn range(&self, range: Range<usize>) -> impl Iterator<Item = &Arc<T>> {
        let chunks = &self.chunks[self.chunk_of(range.start)..];
        chunks
            .iter()
            .flat_map(move |chunk| chunk.items_from(range.start.saturating_sub(chunk.start())))
            .take(range.len())
    }

    /// The index of the first item for which `before` is false; it must be true of all the earlier ones and no later one.
    pub fn partition_point(&self, before: impl Fn(&T) -> bool) -> usize {
        let index = self.chunks.partition_point(|chunk| chunk.items.last().is_some_and(|last| before(last)));
        self.chunks.get(index).map_or(self.len(), |chunk| chunk.start() + chunk.items.partition_point(|x| before(x)))
    }

    /// Replaces the items in `range`, which must be within the list.
    pub fn splice(&mut self, range: Range<usize>, items: impl IntoIterator<Item = Arc<T>>) {
        let first = self.chunk_of(range.start).min(self.chunks.len().saturating_sub(1));
        let last = (self.chunk_of(range.end) + 1).min(self.chunks.len());
        let start = self.chunks.get(first).map_or(0, Chunk::start);
        let end = self.chunks[..last].last().map_or(0, |chunk| chunk.end);
        let (head, tail) = (self.range(start..range.start).cloned(), self.range(range.end..end).cloned());
        let middle = List::cut(head.chain(items).chain(tail).collect());
        let keep = |chunk: &Chunk<T>| chunk.items.clone();
        *self = List::of_chunks(
            self.chunks[..first].iter().map(keep).chain(middle).chain(self.chunks[last..].iter().map(keep)),
        );
    }

    /// Whether the two are one and the same version.
    pub fn is(&self, other: &List<T>) -> bool {
        Arc::ptr_eq(&self.chunks, &other.chunks) || (self.is_empty() && other.is_empty())
    }

    /// Where `new` differs from this list, comparing items by pointer.
    pub fn diff(&self, new: &List<T>) -> Option<Changed> {
        if self.is(new) {
            return None;
        }
        let shared = |(a, b): &(&Chunk<T>, &Chunk<T>)| Arc::ptr_eq(&a.items, &b.items);
        let same = |(a, b): &(&Arc<T>, &Arc<T>)| Arc::ptr_eq(a, b);
        let shorter = self.len().min(new.len());

        let mut prefix = self.chunks.iter().zip(&*new.chunks).take_while(shared).last().map_or(0, |(a, _)| a.end);
        prefix += self.range(prefix..shorter).zip(new.range(prefix..shorter)).take_while(same).count();

        let whole = self.chunks.iter().rev().zip(new.chunks.iter().rev()).take_while(shared).count();
        let mut suffix = self.chunks.iter().rev().take(whole).map(|chunk| chunk.items.len()).sum();
        suffix += self.backwards(whole).zip(new.backwards(whole)).take_while(same).count();
        let suffix = usize::min(suffix, shorter - prefix);

        let changed = Changed { old: prefix..self.len() - suffix, new: prefix..new.len() - suffix };
        (!changed.old.is_empty() || !changed.new.is_empty()).then_some(changed)
    }

    fn backwards(&self, skipped_chunks: usize) -> impl Iterator<Item = &Arc<T>> {
        self.chunks.iter().rev().skip(skipped_chunks).flat_map(|chunk| chunk.items.iter().rev())
    }
}

impl<T> Clone for List<T> {
    fn clone(&self) -> List<T> {
        List { chunks: self.chunks.clone() }
    }
}

impl<T> Default for List<T> {
    fn default() -> List<T> {
        List { chunks: Arc::default() }
    }
}

impl<T> FromIterator<Arc<T>> for List<T> {
    fn from_iter<I: IntoIterator<Item = Arc<T>>>(items: I) -> List<T> {
        List::of_chunks(List::cut(items.into_iter().collect()))
    }
}

impl<T> From<Vec<T>> for List<T> {
    fn from(items: Vec<T>) -> List<T> {
        items.into_iter().map(Arc::new).collect()
    }
}

impl<T: PartialEq> PartialEq for List<T> {
    fn eq(&self, other: &List<T>) -> bool {
        self.is(other) || self.iter().eq(other.iter())
    }
}

impl<T: fmt::Debug> fmt::Debug for List<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_splices_match_a_vector_and_diff_finds_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut list, mut plain) = (List::<u64>::default(), Vec::new());
        for round in 0..500 {
            let start = random.usize(..=plain.len());
            let most = if round % 10 == 0 { 700 } else { 3 };
            let end = start + random.usize(..=most.min(plain.len() - start));
            let added: Vec<u64> = (0..random.usize(..=most)).map(|_| random.u64(..)).collect();
            let before = list.clone();
            list.splice(start..end, added.iter().copied().map(Arc::new));
            plain.splice(start..end, added.iter().copied());

            assert!(list.iter().map(|x| **x).eq(plain.iter().copied()));
            assert_eq!(list.get(start).map(|x| **x), plain.get(start).copied());
            let expected = Changed { old: start..end, new: start..start + added.len() };
            assert_eq!(before.diff(&list), (start < end || !added.is_empty()).then_some(expected));
        }
    }
}
