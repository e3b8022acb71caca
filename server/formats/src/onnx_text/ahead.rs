//! Reading the nodes of a long text on a second thread, while the first reads the declarations before them.
//!
//! Where the nodes start is a guess. A list reads the same whatever comes before it, so if the first thread does find
//! one there, it takes what the second has read.

use std::sync::OnceLock;

use memchr::memchr_iter;
use ropey::Rope;

use super::Options;
use super::lexer::Lexer;
use super::reader::Reader;
use super::units::{Holds, Run, Scope};
use crate::change::Change;

/// Less text than this before the nodes is not worth a thread.
const FEWEST_BYTES: usize = 1 << 18;
const MAIN_NODES: Scope = Scope { holds: Holds::Nodes { owner_indent: None }, depth: 0 };

pub(super) struct Ahead<'t> {
    text: &'t str,
    rope: &'t Rope,
    options: &'t Options,
    start: usize,
    read: OnceLock<ReadAhead>,
}

pub(super) struct ReadAhead {
    pub run: Run,
    pub reach: usize,
    pub last_id: u32,
    pub units_read: usize,
}

impl<'t> Ahead<'t> {
    /// Printers end a line with the brace of a graph, and never with that of a tensor.
    pub fn of(text: &'t str, rope: &'t Rope, options: &'t Options) -> Option<Ahead<'t>> {
        let mut after_braces = memchr_iter(b'{', text.as_bytes()).map(|brace| brace + 1);
        let start = after_braces.find(|&after| text[after..].starts_with(['\n', '\r']))?;
        (start >= FEWEST_BYTES).then(|| Ahead { text, rope, options, start, read: OnceLock::new() })
    }

    /// Whether it serves a reader that has given out the ids up to `last_id`, and has come to this list.
    pub fn serves(&self, scope: Scope, start: usize, last_id: u32) -> bool {
        (scope, start) == (MAIN_NODES, self.start) && last_id as usize <= self.start
    }

    /// Reads the list, or waits for the thread that is doing so. Its ids start above the offset at which it does.
    pub fn read(&self) -> &ReadAhead {
        self.read.get_or_init(|| {
            let mut reader =
                Reader::new(Lexer::of_str(self.text), self.rope, self.options, Change::NONE, self.start as u32);
            let run = reader.run(MAIN_NODES, self.start, None);
            ReadAhead { run, reach: reader.lexer.reach, last_id: reader.last_id, units_read: reader.units_read }
        })
    }
}
