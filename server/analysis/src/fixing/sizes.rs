//! Holding an unsafe fix to its promise: the model still works at the sizes at which it worked.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use tensorlint_formats::TextFix;
use tensorlint_graph::{Dialect, Fact, Name};

use crate::analysis::Analysis;
use crate::engine::Options;
use crate::publishing::Diagnostic;
use crate::running::inputs::sample_types;

/// The dims are sampled near these. 1 broadcasts and is squeezed, and the others are an even size and a prime.
const SAMPLE_SIZES: [i64; 3] = [1, 2, 17];

/// The analyses at a few sizes that the model at position `source` accepts. There are none if it is static.
fn sampled(analysis: &Analysis, source: usize) -> &[Analysis] {
    let all = analysis.variants.sampled.get_or_init(|| analysis.models().map(|_| OnceLock::new()).collect());
    all[source].get_or_init(|| sample(analysis.unbound(), source))
}

fn sample(unbound: &Analysis, source: usize) -> Vec<Analysis> {
    let inference = unbound.inference(source);
    let mut samples: Vec<Analysis> = Vec::new();
    if inference.model().dialect != Dialect::Onnx {
        return samples;
    }
    for near in SAMPLE_SIZES {
        let types = sample_types(inference, near).unwrap_or_default();
        let inputs: FxHashMap<Name, Fact> = types.into_iter().map(|(name, ty)| (name, ty.into())).collect();
        if !inputs.is_empty() && samples.iter().all(|earlier| *earlier.options().inputs != inputs) {
            samples.push(unbound.with_options(&Options { inputs: Arc::new(inputs), ..unbound.options().clone() }));
        }
    }
    samples
}

/// Whether the unsafe ones of `fixes`, each for its diagnostic, break the model at sizes at which their faults do not
/// stop it. A safe fix was worked out for all sizes. They are all of the model at `source`, and do not overlap.
pub(super) fn break_other_sizes(analysis: &Analysis, source: usize, fixes: &[(&Diagnostic, &TextFix)]) -> bool {
    let unbound = analysis.unbound();
    let mut fixes = fixes.to_vec();
    fixes.retain(|(diagnostic, fix)| !fix.safe && !unbound.tally().has_error_like(diagnostic));
    if fixes.is_empty() {
        return false;
    }
    let edited = |at_size: &Analysis| {
        let own = fixes.iter().filter(|(diagnostic, _)| !at_size.tally().has_error_like(diagnostic));
        let mut edits: Vec<_> = own.flat_map(|(_, fix)| fix.edits.iter().cloned()).collect();
        edits.sort_by_key(|edit| edit.range.start);
        (!edits.is_empty()).then(|| at_size.edited(&edits))
    };
    if analysis.options().has_bindings()
        && let Some(edited) = edited(unbound)
        && (edited.tally().has_more_errors_than(unbound.tally()) || edited.tally().pins() > unbound.tally().pins())
    {
        return true;
    }
    let breaks = |sample: &Analysis| edited(sample).is_some_and(|it| it.tally().has_more_errors_than(sample.tally()));
    sampled(analysis, source).iter().any(breaks)
}
