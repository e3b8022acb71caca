//! The table of all names.
//!
//! The `ustr` crate does this job, but sets 12 MiB aside first, which was a fifth of checking a small model.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Threads that read one file at once seldom want the same one of so many locks.
const SHARDS: usize = 256;
/// A thread takes room for so many names at a time.
const BATCH: usize = 128;

/// A name, with its hash so that a search or a growing table need not visit it.
type Known = (u64, &'static Interned);

static TABLES: [Mutex<HashTable<Known>>; SHARDS] = [const { Mutex::new(HashTable::new()) }; SHARDS];

thread_local! {
    /// Most names were met a moment ago, and these are found without a lock.
    static RECENT: [Cell<Option<Known>>; 512] = const { [const { Cell::new(None) }; 512] };
    /// Names that are made one after another lie side by side.
    static ROOM: Cell<&'static mut [Interned]> = const { Cell::new(&mut []) };
}

/// The one copy of a text, which is never freed.
#[derive(Clone, Default)]
pub(crate) struct Interned {
    pub hash: u64,
    pub text: Box<str>,
}

pub(crate) fn intern(text: &str) -> &'static Interned {
    let hash = FxBuildHasher.hash_one(text);
    let is_it = |known: &Known| known.0 == hash && *known.1.text == *text;
    RECENT.with(|recent| {
        let recent = &recent[hash as usize % recent.len()];
        if let Some((_, interned)) = recent.get().filter(is_it) {
            return interned;
        }
        // A table itself goes by the lowest bits and the highest.
        let mut table = TABLES[(hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        let entry = table.entry(hash, is_it, |known| known.0);
        let known = *entry.or_insert_with(|| (hash, keep(Interned { hash, text: text.into() }))).get();
        recent.set(Some(known));
        known.1
    })
}

fn keep(interned: Interned) -> &'static Interned {
    let mut room = ROOM.take();
    if room.is_empty() {
        room = vec![Interned::default(); BATCH].leak();
    }
    let (first, rest) = room.split_at_mut(1);
    first[0] = interned;
    ROOM.set(rest);
    &first[0]
}
