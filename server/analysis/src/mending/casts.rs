//! Widening a Cast that loses something.

use tensorlint_graph::{DType, Dialect};
use tensorlint_ops::Trait;

use crate::drafting::Draft;
use crate::editing::{Fix, retarget};
use crate::engine::ItemView;
use crate::trail::{Effect, Step};

/// The fix that makes `item`, which converts a `from`, give a dtype that holds it.
pub(crate) fn widen(item: &ItemView<'_>, from: DType) -> Option<Fix> {
    if item.dialect() != Dialect::Onnx || !item.has(Trait::Converts) {
        return None;
    }
    let wider = match (from.is_float(), item.output(0)?.dtype()?.is_float()) {
        (true, false) => DType::Int64,
        (false, true) => DType::Float,
        _ => from,
    };
    Some(Fix::new_unsafe(format!("Widen the Cast to {wider}"), retarget(item, wider)?))
}

/// If a size on the trails of a failure was rounded by a Cast to a narrow float, says so and offers to widen that.
pub(crate) fn explain_rounding(draft: &mut Draft<'_>) {
    let found = draft.steps().find_map(rounding_at);
    if let Some((sentence, fix)) = found {
        draft.message += &format!("; before that, {sentence}");
        draft.prefer(fix);
    }
}

fn rounding_at(step: &Step<'_>) -> Option<(String, Option<Fix>)> {
    if step.effect != Effect::Made || !step.is_about_elements() || !step.item.witnesses().is_empty() {
        return None;
    }
    let source = step.sources.first()?;
    let (from, to) = (source.value.dtype()?, step.item.cast_target()?);
    let size = source.size()?.as_i64()? as f64;
    if !from.is_integer() || !to.is_float() || to.round(size) == size {
        return None;
    }
    Some((format!("Cast to {to} rounds {size} to {}", step.lead.shown()), widen(&step.item, from)))
}
