//! Arithmetic on tensors whose elements are symbolic sizes, so that computed shapes resolve.
//!
//! An op's kernel handles constants. Where an operand is symbolic instead, [`flow`] works out the result's elements, or
//! failing that the least and the greatest of them. Anything doubtful is left unknown.

mod arithmetic;
mod number;
mod span;

use tensorlint_dims::Dim;
use tensorlint_graph::{Value, limits};

use number::Number;
pub(crate) use span::{same_span, span};

use crate::numeric::walk;
use crate::{Cx, Given, Inferred};

/// Gives symbolic elements to the result of an elementwise op, a cast, a reduction or a running total.
pub(crate) fn flow(cx: &mut Cx) -> Inferred {
    let is_symbolic =
        |operand| matches!(cx.fact(operand).value, Value::Sizes(_) | Value::Ratios(_) | Value::Quotients(_));
    let count = cx
        .output(0)
        .count()
        .filter(|count| *count <= limits::FOLDED_ELEMENTS && (0..cx.input_count()).any(is_symbolic));
    let elements = count.and_then(|_| match cx.op() {
        "ReduceSum" => reduce(cx, "Add"),
        "ReduceProd" => reduce(cx, "Mul"),
        "ReduceMin" => reduce(cx, "Min"),
        "ReduceMax" => reduce(cx, "Max"),
        "CumSum" => running_total(cx),
        op if op.starts_with("Reduce") => None,
        _ => elementwise(cx),
    });
    match elements {
        Some(elements) => number::write(cx, elements),
        None => span::flow(cx),
    }
}

/// The flow of an op that keeps every element in its order, for what moving positions does not carry.
pub(crate) fn reshaped(cx: &mut Cx) -> Inferred {
    match &cx.fact(0).value {
        quotients @ Value::Quotients(elements) if cx.output(0).count() == Some(elements.len()) => {
            cx.set_value(0, quotients.clone())
        }
        _ => same_span(cx),
    }
}

fn elementwise(cx: &Cx) -> Option<Vec<Number>> {
    let shape = cx.output(0).ty.sizes()?;
    // Before opset 7, `axis` could align an operand elsewhere than at the end.
    if cx.node().attribute("axis").is_some() {
        return None;
    }
    let mut columns: Vec<Option<Vec<Number>>> = Vec::new();
    for operand in 0..cx.input_count() {
        columns.push(if cx.has(operand) {
            let (elements, own) = (number::read(cx, operand)?, cx.fact(operand).ty.sizes()?);
            // The bounds of Clip may have more axes than its result.
            let own = if elements.len() == 1 { Vec::new() } else { own };
            Some(walk::expand(&elements, &own, &shape).into_owned())
        } else {
            None
        });
    }
    let dtype = cx.output(0).dtype()?;
    let element = |at: usize| {
        let operands: Vec<Option<&Number>> = columns.iter().map(|column| column.as_ref()?.get(at)).collect();
        arithmetic::apply(cx, dtype, &operands).unwrap_or_default()
    };
    Some((0..cx.output(0).count()?).map(element).collect())
}

/// Folds the elements along the reduced axes with the binary op `op`.
fn reduce(cx: &Cx, op: &str) -> Option<Vec<Number>> {
    let (elements, shape) = (number::read(cx, 0)?, cx.fact(0).ty.sizes()?);
    let axes = match cx.list("axes", 1) {
        Given::Unknown => return None,
        Given::Known(axes) if !axes.is_empty() => axes,
        _ if cx.flag("noop_with_empty_axes") => Vec::new(),
        _ => (0..shape.len() as i64).collect(),
    };
    let is_reduced = |axis: usize| axes.iter().any(|written| written.rem_euclid(shape.len() as i64) == axis as i64);
    let kept: Vec<usize> = (0..shape.len()).map(|axis| if is_reduced(axis) { 1 } else { shape[axis] }).collect();
    let mut totals: Vec<Option<Number>> = vec![None; cx.output(0).count()?];
    for (element, group) in elements.into_iter().zip(walk::sources(&kept, &shape)) {
        let total = totals.get_mut(group)?;
        *total = Some(
            total
                .as_ref()
                .map_or(Some(element.clone()), |total| arithmetic::combine(op, total, &element))
                .unwrap_or_default(),
        );
    }
    totals.into_iter().collect()
}

/// CumSum of a vector, as in the offsets of a list of pieces.
fn running_total(cx: &Cx) -> Option<Vec<Number>> {
    if cx.rank(0)? != 1 || cx.flag("reverse") {
        return None;
    }
    let mut total = Number::from(Dim::ZERO);
    let step = |element: Number| {
        let next = total.plus(&element).unwrap_or_default();
        let before = std::mem::replace(&mut total, next.clone());
        if cx.flag("exclusive") { before } else { next }
    };
    Some(number::read(cx, 0)?.into_iter().map(step).collect())
}
