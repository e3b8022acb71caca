//! The table of all names.
//!
//! The `ustr` crate does this job, but sets 12 MiB aside first, which was a fifth of checking a small model.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::{Mutex, PoisonError};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

/// Threads that read one file at once seldom want the same one of so many locks.
const SHARDS: usize = 64;

static TABLES: [Mutex<HashTable<&Interned>>; SHARDS] = [const { Mutex::new(HashTable::new()) }; SHARDS];

thread_local! {
    /// Most names were met a moment ago, and these are found without a lock.
    static RECENT: [Cell<Option<&'static Interned>>; 512] = const { [const { Cell::new(None) }; 512] };
}

/// The one copy of a text, which is never freed.
pub(crate) struct Interned {
    pub hash: u64,
    pub text: Box<str>,
}

pub(crate) fn intern(text: &str) -> &'static Interned {
    let hash = FxBuildHasher.hash_one(text);
    let is_it = |known: &&Interned| known.hash == hash && *known.text == *text;
    RECENT.with(|recent| {
        let recent = &recent[hash as usize % recent.len()];
        if let Some(known) = recent.get().filter(is_it) {
            return known;
        }
        // A table itself goes by the lowest bits and the highest.
        let mut table = TABLES[(hash >> 32) as usize % SHARDS].lock().unwrap_or_else(PoisonError::into_inner);
        let entry = table.entry(hash, is_it, |known| known.hash);
        let interned = *entry.or_insert_with(|| Box::leak(Box::new(Interned { hash, text: text.into() }))).get();
        recent.set(Some(interned));
        interned
    })
}
