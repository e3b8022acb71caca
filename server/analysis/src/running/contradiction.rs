//! Holding inference to what a run gave.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Tensor, Type, code};
use tensorlint_ops::Trait;

use super::inputs::{Sizes, at_sizes};
use super::log::RunLog;
use super::origin::Origin;
use super::suspects::{Evidence, RunFault};
use crate::engine::{Inference, ItemFault, ItemView};

/// The first value whose type in `run` is not the inferred one, which is our own bug.
pub(super) fn contradiction(inference: &Inference, run: &RunLog, sizes: &Sizes) -> Option<RunFault> {
    if all_fit(inference, run, sizes) {
        return None;
    }
    for item in inference.main().nodes() {
        // A name that is defined twice, too late or not at all may mean something else in a run.
        let is_redefined = item
            .reads()
            .iter()
            .chain(&item.outputs())
            .any(|value| value.definers().iter().skip(1).any(|it| it.node().is_some()));
        if is_redefined || item.faults().iter().any(|fault| !matches!(fault, ItemFault::Rule(_))) {
            return None;
        }
        // Inference takes unknown axes to be distinct, which made-up ones need not be.
        if item.has(Trait::Reduces) && item.input(1).is_some_and(|axes| axes.constant().is_none()) {
            return None;
        }
        // It also takes a computed size in a Reshape's target not to be the 0 that copies a dim.
        if let Some(target) = item.op().and_then(|op| item.operand(op.shape_operand?))
            && target.constant().is_none()
            && run.fact(&target).constant().and_then(Tensor::ints).is_some_and(|sizes| sizes.contains(&0))
        {
            return None;
        }
        for value in item.outputs() {
            let found = &run.fact(&value).ty;
            let Some(shape) = found.sizes().filter(|_| run.is_computed(&value)) else { continue };
            let fits = |ty: &Type| fits(ty, found.dtype(), &shape);
            // Inference may have taken a declaration's word, and all that follows would repeat it.
            if value.declarations().iter().filter_map(ItemView::decl).any(|(_, decl)| !fits(&decl.ty)) {
                return None;
            }
            if !fits(&at_sizes(&value.fact().ty, sizes)) {
                let (name, inferred, found) = (value.quoted(), value.type_name(), item.dialect().type_name(found));
                let message = format!(
                    "this is a bug in tensorlint: {name} was inferred to be {inferred}, but a run gave {found}"
                );
                return Some(RunFault::new(&item, code::INTERNAL_ERROR, Evidence::Remark(message), Origin::AnyInput));
            }
        }
    }
    None
}

/// The usual case, told quickly: repeated layers share their facts, so each is worked out at `sizes` only once.
fn all_fit(inference: &Inference, run: &RunLog, sizes: &Sizes) -> bool {
    const PIECE: usize = 8192;
    let piece_fits = |start: usize| {
        let (main, mut expected) = (inference.main(), FxHashMap::default());
        (start..start + PIECE).take_while(|&position| position < run.len()).all(|position| {
            let Some((name, dtype, shape)) = run.computed(position) else { return true };
            let Some(inferred) = main.own_value(name).map(|value| &value.fact().ty) else { return true };
            fits(
                expected.entry(std::ptr::from_ref(inferred)).or_insert_with(|| at_sizes(inferred, sizes)),
                dtype,
                &shape,
            )
        })
    };
    (0..run.len()).into_par_iter().step_by(PIECE).all(piece_fits)
}

fn fits(ty: &Type, dtype: Option<DType>, shape: &[usize]) -> bool {
    let same = |(dim, &size): (&Dim, &usize)| dim.as_i64().is_none_or(|known| known < 0 || known == size as i64);
    ty.dtype().is_none_or(|own| Some(own) == dtype)
        && ty.shape().is_none_or(|dims| dims.len() == shape.len() && dims.iter().zip(shape).all(same))
}
