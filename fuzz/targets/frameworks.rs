//! The other frameworks' readers, and the analysis of what they read.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use tensorlint_formats::{Context, Document};

// The content picks the reader. Under this name, what none of them recognises holds no graph.
fuzz_target!(|text: &str| tensorlint_fuzz::analyse(text, Document::open(text, &Context::of("absent/m.json"))));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    tensorlint_fuzz::mutate_text(data, size, max_size, seed)
});
