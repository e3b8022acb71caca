//! Where the operands of an integer division come from and where its quotient goes, which tells whether it means to
//! truncate.

use rustc_hash::FxHashSet;
use tensorlint_graph::{DType, Dialect, Name, Tensor, Value};
use tensorlint_ops::Trait;
use tensorlint_ops::schema;

use crate::engine::{ItemView, ValueView};

/// The most nodes looked at on either side of a division.
const MOST_NODES: usize = 48;

/// Whether `item` gives the elements of its first operand unchanged. A Cast that changes nothing does not count: it is
/// how exporters mark a division that is meant to truncate.
fn is_carrying(item: &ItemView<'_>) -> bool {
    item.carries_first_operand() || is_widening(item)
}

/// Whether `item` converts to a wider integer.
pub(super) fn is_widening(item: &ItemView<'_>) -> bool {
    let from = item.input(0).and_then(|value| value.dtype());
    let to = item.output(0).and_then(|value| value.dtype());
    item.has(Trait::Converts) && from.zip(to).is_some_and(|(from, to)| to.is_integer() && from.bits() < to.bits())
}

/// The node that computed the elements of `value`.
pub(crate) fn maker<'a>(value: &ValueView<'a>) -> Option<ItemView<'a>> {
    let mut item = value.definer()?;
    for _ in 1..MOST_NODES {
        match item.input(0).and_then(|operand| operand.definer()) {
            Some(earlier) if is_carrying(&item) => item = earlier,
            _ => break,
        }
    }
    Some(item)
}

/// The first node that casts the quotient to a float, unless the quotient is also used as an index or a size.
pub(crate) fn float_cast<'a>(division: &ItemView<'a>) -> Option<ItemView<'a>> {
    // `(length - kernel) / stride + 1` counts windows.
    let is_length = division.input(0)?.definer().is_some_and(|it| it.acts_as("Sub") || it.acts_as("Add"));
    let divisor = division.input(1)?;
    let mut waiting = vec![division.output(0)?];
    let mut found = None;
    let mut budget = MOST_NODES;
    while let Some(value) = waiting.pop() {
        if value.use_count() > budget {
            return None;
        }
        let mut users = value.users();
        users.reverse();
        while let Some(user) = users.pop() {
            budget = budget.checked_sub(1)?;
            let Some(node) = user.node() else {
                waiting.extend(outer_name(&user));
                continue;
            };
            enter_bodies(&user, value.name(), &mut waiting, &mut users);
            let is_first = node.input(0) == Some(value.name());
            let undoes_it = user.acts_as("Mul") && user.reads().iter().any(|other| is_same(other, &divisor));
            if is_first && user.has(Trait::Converts) && user.output(0)?.dtype()?.is_float() {
                found.get_or_insert(user);
            } else if is_first && is_carrying(&user) {
                waiting.extend(user.output(0));
            } else if needs_whole_numbers(&user, &value) || undoes_it {
                return None;
            } else if user.has(Trait::KeepsFractions) && !(is_length && user.acts_as("Add")) {
                waiting.extend(user.output(0));
            }
        }
    }
    found
}

/// Adds what the value `name` is called in a function that `user` calls, and the nodes that read it in its subgraphs.
fn enter_bodies<'a>(user: &ItemView<'a>, name: Name, values: &mut Vec<ValueView<'a>>, readers: &mut Vec<ItemView<'a>>) {
    let Some(node) = user.node() else { return };
    for body in user.bodies() {
        if body.function().is_some() {
            let formals = node.inputs.iter().zip(body.graph().inputs.iter()).filter(|(given, _)| **given == name);
            values.extend(formals.filter_map(|(_, formal)| body.own_value(formal.name)));
        } else {
            let reads_it = |inner: &ItemView<'_>| inner.reads().iter().any(|read| read.name() == name);
            readers.extend(body.nodes().take(4 * MOST_NODES).filter(reads_it));
        }
    }
}

/// What `output` of a function or a branch is called outside it.
fn outer_name<'a>(output: &ItemView<'a>) -> Option<ValueView<'a>> {
    let parent = output.scope().parent()?;
    if !parent.is("If") && output.scope().function().is_none() {
        return None;
    }
    parent.output(output.scope().graph().outputs.iter().position(|decl| decl.id == output.id())?)
}

/// Whether the result of `cast` is the scales of a Resize, or part of them.
pub(crate) fn gives_scales(cast: &ItemView<'_>) -> bool {
    let mut item = cast.clone();
    for _ in 0..4 {
        let Some(user) = item.output(0).filter(|it| it.use_count() == 1).and_then(|it| it.users().pop()) else { break };
        if !user.acts_as("Concat") && !is_carrying(&user) {
            return user.acts_as("Resize") || user.is("Upsample");
        }
        item = user;
    }
    false
}

/// Whether the dividend is raised first, so that the quotient is rounded up or to the nearest on purpose.
pub(crate) fn is_rounded(dividend: &ValueView<'_>, divisor: &ValueView<'_>) -> bool {
    let number = |value: &ValueView<'_>| value.constant().filter(|tensor| tensor.len() == 1)?.int(0);
    let (Some(sum), Some(by)) = (dividend.definer(), number(divisor)) else { return false };
    sum.acts_as("Add") && by > 2 && sum.reads().iter().filter_map(number).any(|term| term == by - 1 || term == by / 2)
}

fn is_same(a: &ValueView<'_>, b: &ValueView<'_>) -> bool {
    a.name() == b.name() || (a.constant().is_some() && a.fact() == b.fact())
}

/// Whether `user` takes `value` where no float will do.
fn needs_whole_numbers(user: &ItemView<'_>, value: &ValueView<'_>) -> bool {
    if user.has(Trait::NeedsWholeNumbers) {
        return true;
    }
    let schema = match user.schema() {
        _ if user.dialect() != Dialect::Onnx => user.op().and_then(|op| schema::versions("", op.name).last()),
        own => own,
    };
    let (Some(node), Some(schema)) = (user.node(), schema) else { return false };
    let mut formals =
        (0..node.inputs.len()).filter(|&at| user.has_operand(at, value)).filter_map(|at| schema.input(at));
    formals.any(|formal| !schema.constraints[formal.constraint].tensors.contains(DType::Float))
}

/// Whether the quotient goes where no float will do, or straight into an op that rounds it.
pub(crate) fn is_wanted_whole(quotient: &ValueView<'_>) -> bool {
    if quotient.use_count() == 1 && quotient.users().iter().all(|user| user.has(Trait::Rounds)) {
        return true;
    }
    let mut waiting = vec![quotient.clone()];
    let mut budget = MOST_NODES;
    while let Some(value) = waiting.pop()
        && value.use_count() <= budget
    {
        budget -= value.use_count();
        for user in value.users() {
            if needs_whole_numbers(&user, &value) {
                return true;
            } else if !gives_its_own_dtype(&user) {
                let is_alike =
                    |it: &ValueView<'_>| it.fact().ty.innermost().is_some_and(|it| it.dtype == quotient.dtype());
                waiting.extend(user.output(0).filter(is_alike));
            }
        }
    }
    false
}

/// Whether the dtype of the node's result does not follow its operand's.
pub(super) fn gives_its_own_dtype(item: &ItemView<'_>) -> bool {
    item.has(Trait::Converts) || item.has(Trait::Counts) || item.has(Trait::Measures)
}

/// Whether `value` is made from sizes or positions.
pub(crate) fn is_counted(value: &ValueView<'_>) -> bool {
    let is_ramp = |ints: &[i64]| ints.len() >= 4 && ints.iter().copied().eq(0..ints.len() as i64);
    is_made_from(value, |value| {
        matches!(value.fact().value, Value::Sizes(_) | Value::Ratios(_) | Value::Span { .. })
            || value.constant().and_then(Tensor::ints).is_some_and(|ints| is_ramp(&ints))
            || value.definer().is_some_and(|definer| definer.has(Trait::Counts))
    })
}

/// Whether `value` is made from a shape.
pub(crate) fn is_size(value: &ValueView<'_>) -> bool {
    is_made_from(value, |value| {
        matches!(value.fact().value, Value::Sizes(_)) || value.definer().is_some_and(|it| it.has(Trait::Measures))
    })
}

/// Whether `value`, or one of the integers and known values that it is computed from, `is_source`.
fn is_made_from(value: &ValueView<'_>, is_source: impl Fn(&ValueView<'_>) -> bool) -> bool {
    let mut waiting = vec![value.clone()];
    let mut seen = FxHashSet::default();
    while let Some(value) = waiting.pop()
        && seen.len() < MOST_NODES
    {
        if is_source(&value) {
            return true;
        }
        let Some(definer) = value.definer().filter(|it| seen.insert(it.key()) && it.node().is_some()) else { continue };
        // Axes and indices choose the elements, but are no part of them.
        let count = if is_carrying(&definer) || definer.has(Trait::Reduces) { 1 } else { 4 };
        for operand in (0..count).filter_map(|index| definer.input(index)) {
            if operand.dtype().is_some_and(DType::is_integer) || operand.fact().value != Value::Unknown {
                waiting.push(operand);
            }
        }
    }
    false
}

/// Whether a Mod takes the same operands, so that nothing is lost.
pub(crate) fn has_remainder(dividend: &ValueView<'_>, divisor: &ValueView<'_>) -> bool {
    let is_remainder =
        |user: &ItemView<'_>| user.acts_as("Mod") && user.input(1).is_some_and(|it| is_same(&it, divisor));
    dividend.use_count() <= MOST_NODES && dividend.users().iter().any(is_remainder)
}
