//! TensorIterator, Loop and If, whose port maps the reader gives as rows of numbers; and variables.

use tensorlint_dims::Dim;
use tensorlint_graph::{Fact, Type};

use super::begin;
use crate::families::control::body::{Outside, either, truth};
use crate::{At, Cx, Inferred, Op, Reach};

pub(super) const OPS: &[Op] = &[
    Op::adapter("TensorIterator", iterate),
    Op::adapter("Loop", iterate),
    Op::adapter("If", branch),
    // A variable keeps its first shape only until it is assigned.
    Op::adapter("ReadValue", |cx| cx.give_type(cx.dtype_setting("variable_type", cx.dtype(0)), None)),
    Op::adapter("Assign", |cx| begin(cx, 1..=1, 1).and_then(|()| cx.give_same_type())),
];

/// Passes over a body after which the types that still change are given up.
const MOST_PASSES: usize = 4;

/// How an input or output of a body is tied to its layer.
pub(super) struct Tie {
    /// The operand that an input is given, or the body's output that a result is.
    pub source: Option<usize>,
    /// The body's output that an input takes from the second iteration on.
    pub fed_back: Option<usize>,
    pub slicing: Option<Slicing>,
}

/// The stretch of an axis that is gone through in parts. Both ends are included, and count from the back if negative.
#[derive(Clone, Copy)]
pub(super) struct Slicing {
    pub axis: i64,
    pub ends: [i64; 2],
    pub part: i64,
}

fn ties(cx: &Cx, attribute: &str) -> Vec<Tie> {
    let tie = |&[source, fed_back, is_sliced, axis, start, end, part]: &[i64; 7]| Tie {
        source: usize::try_from(source).ok(),
        fed_back: usize::try_from(fed_back).ok(),
        slicing: (is_sliced != 0).then_some(Slicing { axis, ends: [start, end], part }),
    };
    cx.ints(attribute).unwrap_or_default().as_chunks().0.iter().map(tie).collect()
}

/// `ty` with `change` made to the size of an axis.
fn resized(cx: &mut Cx, ty: &Type, axis: i64, change: impl FnOnce(&Dim) -> Dim) -> Fact {
    let shape = ty.shape().and_then(|dims| {
        let (mut dims, axis) = (dims.to_vec(), cx.axis(axis, dims.len(), At::Op)?);
        dims[axis] = change(&dims[axis]);
        Some(dims)
    });
    Type::tensor(ty.dtype(), shape).into()
}

fn iterate(cx: &mut Cx) -> Inferred {
    let (entries, exits, outside) = (ties(cx, "inputs"), ties(cx, "outputs"), Outside::of(cx));
    if cx.settings().executing && (0..cx.input_count()).all(|operand| cx.constant(operand).is_some()) {
        return super::trips::run(cx, &entries, &exits);
    }
    let (mut inputs, mut counts) = (Vec::new(), Vec::new());
    for tie in &entries {
        let given = tie.source.map_or(&Fact::UNKNOWN, |operand| cx.fact(operand)).clone();
        inputs.push(match tie.slicing {
            None => given,
            Some(Slicing { axis, ends, part }) => resized(cx, &given.ty, axis, |size| {
                let [start, end] = ends.map(|index| if index < 0 { size + index } else { index.into() });
                let length = if (ends[0] < 0, ends[0]) <= (ends[1] < 0, ends[1]) { end - start } else { start - end };
                counts.push((length + 1).floor_div(&part.into()));
                part.into()
            }),
        });
    }
    let is_loop = cx.op() == "Loop";
    let reach = if is_loop { Reach::Maybe } else { Reach::Always };
    let mut outputs = Vec::new();
    for pass in 0..=MOST_PASSES {
        outputs = cx.body("body", &inputs, reach)?;
        let mut is_settled = true;
        for (input, next) in
            inputs.iter_mut().zip(&entries).filter_map(|(it, tie)| Some((it, outputs.get(tie.fed_back?)?)))
        {
            let either = either(input, &outside.fact(next.clone()));
            let widened = if pass + 1 < MOST_PASSES { either } else { either.ty.without_shape().into() };
            is_settled &= *input == widened;
            *input = widened;
        }
        if is_settled || cx.body_failed() {
            break;
        }
    }
    if is_loop {
        let condition = cx.int("condition").and_then(|index| outputs.get(usize::try_from(index).ok()?));
        let goes_on = truth(cx.fact(1)) == Some(true) && condition.and_then(truth) == Some(true);
        counts.push(Some(cx.size(0)).filter(|trips| goes_on && trips.is_non_negative()).unwrap_or_default());
    }
    let count = counts.first().filter(|first| counts.iter().all(|count| count == *first)).cloned().unwrap_or_default();
    for (result, tie) in exits.iter().enumerate() {
        let Some(output) = tie.source.and_then(|index| outputs.get(index)) else { continue };
        // A Loop that never runs gives what it was given.
        let carried = entries.iter().position(|entry| entry.fed_back == tie.source);
        let is_uncertain = is_loop && !count.bounds().at_least(1) && tie.slicing.is_none();
        let ty = outside.fact(carried.filter(|_| is_uncertain).map_or(output, |index| &inputs[index]).clone()).ty;
        let fact = tie.slicing.map(|slicing| resized(cx, &ty, slicing.axis, |part| part * &count));
        cx.set(result, fact.unwrap_or(ty.into()));
    }
    cx.leave_uncomputed("only its types are inferred");
    Some(())
}

fn branch(cx: &mut Cx) -> Inferred {
    let taken = truth(cx.fact(0));
    let mut candidates = Vec::new();
    for (prefix, condition) in [("then", true), ("else", false)] {
        let reach = taken.map_or(Reach::Maybe, |taken| if taken == condition { Reach::Always } else { Reach::Never });
        let given = |tie: &Tie| tie.source.map_or(Fact::UNKNOWN, |operand| cx.fact(operand).clone());
        let inputs: Vec<_> = ties(cx, &format!("{prefix}_inputs")).iter().map(given).collect();
        let outputs = cx.body(&format!("{prefix}_body"), &inputs, reach)?;
        let result = |tie: &Tie| tie.source.and_then(|index| outputs.get(index)).cloned().unwrap_or_default();
        let results: Vec<_> = ties(cx, &format!("{prefix}_outputs")).iter().map(result).collect();
        candidates.extend((reach != Reach::Never).then_some(results));
    }
    let results = candidates.into_iter().reduce(|a, b| a.iter().zip(&b).map(|(a, b)| either(a, b)).collect())?;
    results.into_iter().enumerate().try_for_each(|(result, fact)| cx.set(result, fact))
}
