//! Where the operands of an integer Div come from and where its quotient goes, which tells whether it means to truncate.

use rustc_hash::FxHashSet;
use tensorlint_graph::{DType, Value};

use crate::fixes::cast_target;
use crate::{ItemView, ValueView};

/// The most nodes looked at on either side of a division.
const MOST_NODES: usize = 48;

/// Ops whose first result holds just the elements of their first operand.
const CARRYING: &[&str] =
    &["Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Expand", "Tile", "Slice", "Gather"];
/// Ops through which a lost fraction goes on mattering.
const ARITHMETIC: &[&str] = &["Abs", "Add", "Concat", "Mul", "Neg", "ReduceSum", "Sub"];
/// Ops whose integer results are sizes or positions.
const COUNTING: &[&str] =
    &["Shape", "Size", "Range", "ArgMax", "ArgMin", "TopK", "NonZero", "NonMaxSuppression", "Unique", "MaxPool"];

/// Whether `item` gives the elements of its first operand unchanged. A Cast that changes nothing does not count: it is
/// how exporters mark a division that is meant to truncate.
fn is_carrying(item: &ItemView<'_>) -> bool {
    let widens = |to: DType| {
        to.is_integer() && item.input(0).and_then(|it| it.fact().dtype()).is_some_and(|from| from.bits() < to.bits())
    };
    CARRYING.iter().any(|op| item.is(op)) || cast_target(item).is_some_and(widens)
}

/// The node that computed the elements of `value`.
pub(super) fn maker<'a>(value: &ValueView<'a>) -> Option<ItemView<'a>> {
    let before = |item: &ItemView<'a>| item.input(0).filter(|_| is_carrying(item))?.definer();
    std::iter::successors(value.definer(), before).take(MOST_NODES).last()
}

/// The first node that casts the quotient to a float, unless the quotient is also used as an index or a size.
pub(super) fn float_cast<'a>(division: &ItemView<'a>) -> Option<ItemView<'a>> {
    let (mut waiting, mut found, mut budget) = (vec![division.output(0)?], None, MOST_NODES);
    // `(length - kernel) / stride + 1` counts windows.
    let is_length = division.input(0)?.definer().is_some_and(|definer| definer.is("Sub") || definer.is("Add"));
    let divisor = division.input(1)?;
    while let Some(value) = waiting.pop() {
        let (mut users, name) = ((value.use_count() <= budget).then(|| value.users())?, value.name());
        users.reverse();
        while let Some(user) = users.pop() {
            budget = budget.checked_sub(1)?;
            let Some(node) = user.node() else {
                waiting.extend(passed_out(&user));
                continue;
            };
            let is_first = node.input(0) == Some(name);
            let has = |wanted: &dyn Fn(&ValueView<'_>) -> bool| user.reads().iter().any(wanted);
            for body in user.bodies() {
                if body.function().is_some() {
                    let formals =
                        node.inputs.iter().zip(body.graph().inputs.iter()).filter(|(given, _)| **given == name);
                    waiting.extend(formals.filter_map(|(_, formal)| body.own_value(formal.name)));
                } else {
                    let reads = |inner: &ItemView<'_>| inner.reads().iter().any(|read| read.name() == name);
                    users.extend(body.nodes().take(4 * MOST_NODES).filter(reads));
                }
            }
            if is_first && (node.is("Cast") || node.is("CastLike")) && user.output(0)?.fact().dtype()?.is_float() {
                found.get_or_insert(user);
            } else if is_first && is_carrying(&user) {
                waiting.extend(user.output(0));
            } else if is_index(&user, &value) || (node.is("Mul") && has(&|other| is_same(other, &divisor))) {
                return None;
            } else if ARITHMETIC.iter().any(|op| node.is(op)) && !(is_length && node.is("Add")) {
                waiting.extend(user.output(0));
            }
        }
    }
    found
}

/// What `output` of a function or a branch is called outside it.
fn passed_out<'a>(output: &ItemView<'a>) -> Option<ValueView<'a>> {
    let parent = output.scope().parent().filter(|parent| parent.is("If") || output.scope().function().is_some())?;
    parent.output(output.scope().graph().outputs.iter().position(|decl| decl.id == output.id())?)
}

/// Whether the result of `cast` is the scales of a Resize, or part of them.
pub(super) fn gives_scales(cast: &ItemView<'_>) -> bool {
    let mut item = cast.clone();
    for _ in 0..4 {
        let Some(user) = item.output(0).filter(|it| it.use_count() == 1).and_then(|it| it.users().pop()) else { break };
        if !user.is("Concat") && !is_carrying(&user) {
            return user.is("Resize") || user.is("Upsample");
        }
        item = user;
    }
    false
}

/// Whether the dividend is raised first, so that the quotient is rounded up or to the nearest on purpose.
pub(super) fn is_rounded(dividend: &ValueView<'_>, divisor: &ValueView<'_>) -> bool {
    let only = |value: &ValueView<'_>| if let [only] = *value.fact().constant()?.ints()? { Some(only) } else { None };
    let Some((sum, by)) = dividend.definer().filter(|it| it.is("Add")).zip(only(divisor)) else { return false };
    by > 2 && sum.reads().iter().filter_map(only).any(|term| term == by - 1 || term == by / 2)
}

fn is_same(a: &ValueView<'_>, b: &ValueView<'_>) -> bool {
    a.name() == b.name() || (a.fact().constant().is_some() && a.fact() == b.fact())
}

/// Whether `user` takes `value` where only integers will do.
fn is_index(user: &ItemView<'_>, value: &ValueView<'_>) -> bool {
    let (Some(node), Some(schema)) = (user.node(), user.resolved().and_then(|resolved| resolved.schema)) else {
        return false;
    };
    let formals =
        (0..node.inputs.len()).filter(|&at| node.inputs[at] == value.name()).filter_map(|at| schema.input(at));
    formals.into_iter().any(|formal| !schema.constraints[formal.constraint].tensors.contains(DType::Float))
}

/// Whether `value` is made from sizes or positions.
pub(super) fn is_counted(value: &ValueView<'_>) -> bool {
    let (mut waiting, mut seen) = (vec![value.clone()], FxHashSet::default());
    while let Some(value) = waiting.pop().filter(|_| seen.len() < MOST_NODES) {
        let fact = value.fact();
        let is_ramp = |ints: &[i64]| ints.len() >= 4 && ints.iter().copied().eq(0..ints.len() as i64);
        if matches!(fact.value, Value::Sizes(_) | Value::Ratios(_) | Value::Span { .. })
            || fact.constant().and_then(|tensor| tensor.ints()).is_some_and(|ints| is_ramp(&ints))
        {
            return true;
        }
        let Some(definer) = value.definer().filter(|definer| seen.insert(definer.key())) else { continue };
        if COUNTING.iter().any(|op| definer.is(op)) {
            return true;
        }
        let operands = if is_carrying(&definer) || definer.is("ReduceSum") { 1 } else { 4 };
        let is_integer = |operand: &ValueView<'_>| operand.fact().dtype().is_some_and(DType::is_integer);
        let operands = (0..operands).filter_map(|operand| definer.input(operand)).filter(|_| definer.node().is_some());
        waiting.extend(operands.filter(|operand| is_integer(operand) || operand.fact().value != Value::Unknown));
    }
    false
}

/// Whether a Mod takes the same operands, so that nothing is lost.
pub(super) fn has_remainder(item: &ItemView<'_>, dividend: &ValueView<'_>, divisor: &ValueView<'_>) -> bool {
    let is_remainder = |user: &ItemView<'_>| {
        user.key() != item.key() && user.is("Mod") && user.input(1).is_some_and(|it| is_same(&it, divisor))
    };
    dividend.use_count() <= MOST_NODES && dividend.users().iter().any(is_remainder)
}
