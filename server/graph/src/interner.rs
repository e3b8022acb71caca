//! The table of all names.
//!
//! The `ustr` crate does this job, but sets 12 MiB aside first, which was a fifth of checking a small model.

use std::cell::Cell;
use std::hash::Hasher;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;
use once_cell::race::OnceRef;
use rustc_hash::FxHasher;

use crate::prefetch;

/// Threads that read one file at once seldom want the same one of so many locks.
const SHARDS: usize = 256;
/// A thread takes room for so many names at a time.
const BATCH: usize = 128;
const MOST_RECENT: usize = 1024;

/// The one copy of a text, which is never freed.
#[derive(Default)]
pub(crate) struct Interned {
    pub hash: u64,
    pub text: Box<str>,
    /// The name that the same thread made after this one.
    next: OnceRef<'static, Interned>,
}

/// A name, with its hash so that a search or a growing table need not visit it.
type Known = (u64, &'static Interned);

/// A name that this thread is likely to be asked for.
#[derive(Clone, Copy)]
struct Recent {
    known: Known,
    /// It has not been asked for yet, but the name before it has.
    is_expected: bool,
}

static TABLES: [Mutex<HashTable<Known>>; SHARDS] = [const { Mutex::new(HashTable::new()) }; SHARDS];

thread_local! {
    /// These are found without a lock, and without a look at the large tables, which are seldom in the cache.
    static RECENT: [Cell<Option<Recent>>; MOST_RECENT] = const { [const { Cell::new(None) }; MOST_RECENT] };
    /// Names that are made one after another lie side by side.
    static ROOM: Cell<&'static mut [Interned]> = const { Cell::new(&mut []) };
    static LAST_MADE: Cell<Option<&'static Interned>> = const { Cell::new(None) };
}

pub(crate) fn intern(text: &str) -> &'static Interned {
    let hash = hash_of(text.as_bytes());
    if let Some(interned) = recall(hash, text.as_bytes()) {
        return interned;
    }
    // A table itself goes by the lowest bits and the highest.
    let mut table = TABLES[(hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
    let entry = table.entry(hash, |known| known.0 == hash && *known.1.text == *text, |known| known.0);
    let interned = entry.or_insert_with(|| (hash, keep(hash, text))).get().1;
    drop(table);
    note_as_met(interned);
    interned
}

/// The name with these bytes, if it is among this thread's recent ones.
pub(crate) fn find_recent(bytes: &[u8]) -> Option<&'static Interned> {
    recall(hash_of(bytes), bytes)
}

fn hash_of(bytes: &[u8]) -> u64 {
    let mut hasher = FxHasher::default();
    hasher.write(bytes);
    hasher.finish()
}

fn recall(hash: u64, bytes: &[u8]) -> Option<&'static Interned> {
    let Recent { known, is_expected } = RECENT.with(|recent| recent[hash as usize % MOST_RECENT].get())?;
    if known.0 != hash || known.1.text.as_bytes() != bytes {
        return None;
    } else if is_expected {
        note_as_met(known.1);
    }
    Some(known.1)
}

fn note_as_met(interned: &'static Interned) {
    // An export names its values twice, in its nodes and in its declarations, and in the same order.
    if let Some(next) = interned.next.get() {
        prefetch(next.text.as_ptr(), next.text.len());
        note_as_recent(next, true);
    }
    note_as_recent(interned, false);
}

fn note_as_recent(interned: &'static Interned, is_expected: bool) {
    let noted = Recent { known: (interned.hash, interned), is_expected };
    RECENT.with(|recent| recent[interned.hash as usize % MOST_RECENT].set(Some(noted)));
}

fn keep(hash: u64, text: &str) -> &'static Interned {
    let mut room = ROOM.take();
    if room.is_empty() {
        room = Vec::leak((0..BATCH).map(|_| Interned::default()).collect());
    }
    let (first, rest) = room.split_at_mut(1);
    first[0] = Interned { hash, text: text.into(), next: OnceRef::new() };
    ROOM.set(rest);
    let made: &'static Interned = &first[0];
    if let Some(last) = LAST_MADE.replace(Some(made)) {
        last.next.get_or_init(|| made);
    }
    made
}

#[cfg(test)]
mod tests {
    use crate::Name;

    #[test]
    fn a_text_has_one_name_in_whatever_order_and_on_whatever_thread_it_is_met() {
        let texts: Vec<String> = (0..5000).map(|number| format!("/layer.{number}/Add_output_0")).collect();
        let in_order = || texts.iter().map(|text| Name::new(text)).collect::<Vec<_>>();
        let (first, second) = rayon::join(in_order, in_order);
        let backwards = texts.iter().rev().map(|text| Name::new(text));

        assert!(first.iter().map(|name| name.as_str()).eq(texts.iter().map(String::as_str)));
        assert!(first == second && first == in_order() && backwards.eq(first.iter().rev().copied()));
        assert_eq!(Name::if_recent(texts[0].as_bytes()), Some(first[0]));
        assert_eq!(Name::if_recent(b"/layer.0/Add_output_\xff"), None);
    }
}
