//! The fix for a node that overflows in float16: computing the smallest region that mends it in float32.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use tensorlint_graph::{DType, ItemId};
use tensorlint_ops::Trait;

use crate::editing::{Fix, Rewidening};
use crate::engine::{Inference, ItemView, ValueView};
use crate::running::ProbedInputs;
use crate::running::magnitudes::{Magnitude, Magnitudes};

/// The most nodes between an overflow and the division that brings it back, as in a norm.
const LONGEST_NORM: usize = 8;

/// The fix for `item`, if it gives a narrow float. It runs the model in float32 on `inputs`, to see where numbers are large.
pub(crate) fn compute_in_float32(item: &ItemView<'_>, inputs: Arc<ProbedInputs>) -> Option<Fix> {
    let narrow = item.output(0)?.dtype().filter(|dtype| dtype.is_half())?;
    let node = item.id();
    Some(Fix::later(move |grounds| {
        let inference = grounds.declared().inference;
        let mut widening = Rewidening::new(inference, narrow, DType::Float);
        let measure =
            || Magnitudes::measure(&inference.model().apply(&widening.edits(&|_| true))?, &inputs.request, narrow).ok();
        let region = region(inference, node, inputs.in_float32.get_or_init(measure).as_ref()?, narrow)?;
        if region.iter().any(|&node| widening.change(node).is_none()) {
            return None;
        }
        widening.converts_weights = false;
        Some(Fix::new_unsafe("Compute this in float32", widening.edits(&|node| region.contains(&node))))
    }))
}

/// `origin`, and each node that reads a number which is large because of it. `None` if such a number is an output.
fn region(inference: &Inference, origin: ItemId, magnitudes: &Magnitudes, narrow: DType) -> Option<FxHashSet<ItemId>> {
    let origin = inference.item(origin)?;
    let mut waiting = norm_after(&origin).unwrap_or_default();
    let is_norm = !waiting.is_empty();
    waiting.push(origin.clone());
    let mut region = FxHashSet::default();
    while let Some(item) = waiting.pop() {
        if !region.insert(item.node()?.id) {
            continue;
        }
        for (result, magnitude) in magnitudes.results(item.id()).iter().enumerate() {
            // A node that gives float32 already ends the region.
            let Some(value) = item.output(result).filter(|value| value.dtype() == Some(narrow)) else { continue };
            if magnitude.is_large(narrow) {
                waiting.extend(readers(&value, *magnitude, narrow)?);
                waiting.extend(value.users().iter().filter_map(norm_after).flatten());
            }
        }
    }
    (is_norm || region.len() > 1).then_some(region)
}

fn readers<'a>(value: &ValueView<'a>, magnitude: Magnitude, narrow: DType) -> Option<Vec<ItemView<'a>>> {
    let (nodes, outputs): (Vec<_>, Vec<_>) = value.users().into_iter().partition(|user| user.node().is_some());
    (outputs.is_empty() || !magnitude.overflows(narrow)).then_some(nodes)
}

/// The chain of single readers from `item` to a division by what it has made, and to the product with that reciprocal.
fn norm_after<'a>(item: &ItemView<'a>) -> Option<Vec<ItemView<'a>>> {
    let only_reader = |value: &ValueView<'a>| match &value.users()[..] {
        [only] if only.node().is_some() => Some(only.clone()),
        _ => None,
    };
    let (mut chain, mut value) = (Vec::new(), item.node().and(item.output(0))?);
    while chain.len() < LONGEST_NORM {
        let reader = only_reader(&value)?;
        chain.push(reader.clone());
        if reader.divides_by(&value) {
            let is_reciprocal = reader.reads().iter().all(|it| it.name() == value.name() || it.constant().is_some());
            let product = only_reader(&reader.output(0)?).filter(|next| is_reciprocal && next.acts_as("Mul"));
            chain.extend(product);
            return Some(chain);
        } else if !reader.has(Trait::Elementwise) && !reader.has(Trait::Reduces) && !reader.carries_first_operand() {
            return None;
        }
        value = reader.output(0)?;
    }
    None
}
