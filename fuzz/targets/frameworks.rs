//! The other frameworks' readers, and the analysis of what they read. An input's first line is its file's name.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use tensorlint_formats::{Context, Document};

fuzz_target!(|input: &str| {
    let Some((name, text)) = input.split_once('\n') else { return };
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte)) {
        tensorlint_fuzz::analyse(text, Document::open(text, &Context::of(format!("absent/{name}"))));
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    tensorlint_fuzz::mutate_text(data, size, max_size, seed)
});
