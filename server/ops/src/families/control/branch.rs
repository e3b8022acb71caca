//! If.

use tensorlint_graph::Fact;

use super::body::{clash, either, invalid, output_name, require_signature, require_single, truth};
use crate::{At, Cx, Inferred, Reach, code};

/// The results of the branch that is taken, or what is true of both.
pub(super) fn branch(cx: &mut Cx) -> Inferred {
    require_single(cx, 0, "condition");
    let taken = truth(cx.fact(0));
    let then = follow(cx, "then_branch", taken);
    let otherwise = follow(cx, "else_branch", taken.map(|taken| !taken));
    if let (Some(then), Some(otherwise)) = (&then, &otherwise)
        && let Some(result) = then.iter().zip(otherwise).position(|(a, b)| clash(&a.ty, &b.ty))
    {
        let describe = |attribute, facts: &[Fact]| {
            format!("{} of `{attribute}` is {}", output_name(cx, attribute, result), cx.type_name(&facts[result].ty))
        };
        let (first, second) = (describe("then_branch", then), describe("else_branch", otherwise));
        let what = format!("needs both branches to give the same type, but {first} and {second}");
        invalid(cx, code::DTYPE_MISMATCH, At::Op, what);
    }
    let results = match taken {
        Some(true) => then?,
        Some(false) => otherwise?,
        None => then?.iter().zip(&otherwise?).map(|(a, b)| merge(a, b)).collect(),
    };
    results.into_iter().enumerate().try_for_each(|(result, fact)| cx.set(result, fact))
}

/// The outputs of one branch. Execution leaves the one that is not taken alone.
fn follow(cx: &mut Cx, attribute: &str, taken: Option<bool>) -> Option<Vec<Fact>> {
    require_signature(cx, attribute, 0, cx.output_count(), ["it reads outer values by name", "one for each result"])?;
    let reach = match taken {
        Some(true) => Reach::Always,
        Some(false) if cx.settings().executing => return None,
        Some(false) => Reach::Never,
        None => Reach::Maybe,
    };
    cx.body(attribute, &[], reach)
}

/// Both branches must give one dtype, so it is known if either knows it.
fn merge(a: &Fact, b: &Fact) -> Fact {
    let mut merged = either(a, b);
    if clash(&a.ty, &b.ty) {
        return merged;
    }
    if merged.ty.innermost().is_none() {
        merged.ty = if a.ty.innermost().is_some() { &a.ty } else { &b.ty }.without_shape();
    }
    if let Some(tensor) = merged.ty.innermost_mut() {
        tensor.dtype = [a, b].iter().find_map(|fact| fact.ty.innermost()?.dtype);
    }
    merged
}
