//! Whole analysis of ONNX text: inference, diagnostics, fixes, editor features, spot-checks and a run of the kernels.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use tensorlint_formats::{Context, Document};

fuzz_target!(|text: &str| tensorlint_fuzz::analyse(text, Document::open(text, &Context::default())));

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    tensorlint_fuzz::mutate_text(data, size, max_size, seed)
});
