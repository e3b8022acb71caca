//! Sequences of tensors.
//!
//! A sequence is known in one of three degrees: element by element, by its length, or only by its type, which holds
//! what is true of every element.

use tensorlint_dims::{Comparison, Condition, Dim};
use tensorlint_graph::{DType, Fact, Tensor, Type, Value, limits};

use super::stacking::{slab, slice_at};
use crate::{Aspect, At, Cx, Fault, Inferred, Level, Op, code};

pub(super) const OPS: &[Op] = &[
    Op::new("SequenceEmpty", empty).computed_by_rule(),
    Op::new("SequenceConstruct", construct).computed_by_rule(),
    Op::new("SequenceLength", sequence_length).computed_by_rule(),
    Op::new("SequenceAt", at).computed_by_rule(),
    Op::new("SequenceInsert", insert).computed_by_rule(),
    Op::new("SequenceErase", erase).computed_by_rule(),
    Op::new("SplitToSequence", split).computed_by_rule(),
    Op::new("ConcatFromSequence", concat).computed_by_rule(),
];

/// The most elements that are held one by one.
pub(super) fn most_items(cx: &Cx) -> usize {
    if cx.settings().executing { (cx.settings().most_elements / 64).max(limits::FOLDED_ELEMENTS) } else { 256 }
}

/// The number of elements of a sequence.
pub(super) fn length(sequence: &Fact) -> Dim {
    match &sequence.value {
        Value::Items(items) => items.len().into(),
        Value::Length(length) => length.clone(),
        _ => Dim::UNKNOWN,
    }
}

/// A sequence of type `ty` with `length` elements.
pub(super) fn with_length(ty: Type, length: Dim) -> Fact {
    let value = match length.as_i64() {
        Some(0) => Value::Items([].into()),
        _ if length.is_unknown() => Value::Unknown,
        _ => Value::Length(length),
    };
    Fact { ty, value }
}

/// A sequence of `items`. `dtype` is theirs, should there be none or should they not know it.
pub(super) fn of_items(dtype: Option<DType>, items: Vec<Fact>) -> Fact {
    let dtype = dtype.or_else(|| items.iter().find_map(Fact::dtype));
    let common = items.split_first().map(|(first, rest)| {
        rest.iter()
            .fold(first.ty.clone(), |common, item| if common == item.ty { common } else { common.join(&item.ty) })
    });
    let shape = common.as_ref().and_then(Type::shape).map(<[Dim]>::to_vec);
    Fact { ty: sequence_of(Type::tensor(dtype, shape)), value: Value::Items(items.into()) }
}

fn sequence_of(element: Type) -> Type {
    Type::Sequence(Box::new(element))
}

/// What is true of every element of the first operand.
fn element(cx: &Cx) -> Type {
    match &cx.fact(0).ty {
        Type::Sequence(element) if element.as_tensor().is_some() => (**element).clone(),
        _ => Type::tensor(None, None),
    }
}

fn empty(cx: &mut Cx) -> Inferred {
    let written = cx.int("dtype").unwrap_or(DType::Float.code());
    let dtype = DType::from_code(written);
    cx.set(0, of_items(dtype, Vec::new()));
    dtype.map(|_| ()).or_else(|| cx.bad_attribute("dtype", format!("knows no dtype with the code {written}")))
}

fn construct(cx: &mut Cx) -> Inferred {
    cx.set(0, of_items(None, (0..cx.input_count()).map(|operand| cx.fact(operand).clone()).collect()))
}

fn sequence_length(cx: &mut Cx) -> Inferred {
    cx.set_shape(0, Vec::new());
    let length = Some(length(cx.fact(0))).filter(|length| !length.is_unknown())?;
    cx.set_sizes(0, vec![length])
}

/// Checks the position in `operand`, which may be `spare` past the last element, and gives it if it is known.
/// Without the operand it is the last one allowed.
fn position(cx: &mut Cx, operand: usize, spare: i64) -> Option<usize> {
    let count = length(cx.fact(0));
    let last = &count + &Dim::from(spare - 1);
    let written = if cx.has(operand) { cx.size(operand) } else { Dim::from(-1 + spare) };
    let what = |cx: &Cx| format!("has no position {written} in {}, whose length is {count}", cx.name(0));
    let fits = cx.require(Condition::AtMost(-&count, written.clone()), code::INDEX_OUT_OF_RANGE, what)
        && cx.require(Condition::AtMost(written.clone(), last.clone()), code::INDEX_OUT_OF_RANGE, what);
    let written = if cx.has(operand) { written.as_i64()? } else { last.as_i64()? };
    usize::try_from(if written < 0 { written.checked_add(count.as_i64()?)? } else { written }).ok().filter(|_| fits)
}

fn at(cx: &mut Cx) -> Inferred {
    cx.set(0, element(cx));
    let position = position(cx, 1, 0)?;
    cx.set(0, cx.fact(0).items()?.get(position)?.clone())
}

fn insert(cx: &mut Cx) -> Inferred {
    let (sequence, tensor, element) = (cx.fact(0), cx.fact(1), element(cx));
    if element.differs_in_kind(&tensor.ty) && tensor.dtype().is_some() {
        let message = format!("{} needs one dtype in a sequence, but {} and {}", cx.title(), cx.show(0), cx.show(1));
        let fault = Fault::new(Level::Invalid, code::DTYPE_MISMATCH, message).at(At::Input(1));
        cx.report(fault.blaming([Aspect::DType.of(1), Aspect::DType.of(0)]));
    }
    let common = if length(sequence) == Dim::ZERO { tensor.ty.clone() } else { element.join(&tensor.ty) };
    let ty = sequence_of(Type::tensor(element.dtype().or(tensor.dtype()), common.shape().map(<[Dim]>::to_vec)));
    cx.set(0, with_length(ty, &length(sequence) + &Dim::ONE));
    let position = position(cx, 2, 1)?;
    let (before, after) = sequence.items().filter(|items| items.len() < most_items(cx))?.split_at_checked(position)?;
    if !cx.spend((before.len() + after.len()) as u64) {
        return None;
    }
    cx.set_value(0, Value::Items(before.iter().chain([tensor]).chain(after).cloned().collect()))
}

fn erase(cx: &mut Cx) -> Inferred {
    let (sequence, element) = (cx.fact(0), element(cx));
    cx.set(0, with_length(sequence_of(element.clone()), &length(sequence) - &Dim::ONE));
    let position = position(cx, 1, 0)?;
    let kept = sequence.items()?.iter().enumerate().filter(|(at, _)| *at != position).map(|(_, item)| item.clone());
    cx.set(0, of_items(element.dtype(), kept.collect()))
}

/// A scalar `split` is the size of every piece but the last; a vector lists the sizes.
fn split(cx: &mut Cx) -> Inferred {
    let dtype = cx.dtype(0);
    cx.set(0, sequence_of(Type::tensor(dtype, None)));
    let shape = cx.shape(0)?;
    let axis = cx.axis_attribute("axis", shape.len())?;
    let keeps_axis = cx.has(1) || cx.flag("keepdims");
    let piece = |size: &Dim| {
        let kept = if keeps_axis { std::slice::from_ref(size) } else { &[] };
        Type::tensor(dtype, [&shape[..axis], kept, &shape[axis + 1..]].concat())
    };
    cx.set(0, sequence_of(piece(&Dim::UNKNOWN)));
    let whole = &shape[axis];
    let sizes: Vec<Dim> = match if cx.has(1) { cx.rank(1)? } else { 0 } {
        0 => {
            let size = if cx.has(1) { cx.size(1) } else { Dim::ONE };
            let what = |cx: &Cx| format!("needs pieces of size 1 or more, but {} is {size}", cx.name(1));
            if !cx.require(Condition::AtMost(Dim::ONE, size.clone()), code::INVALID_OPERAND, what) {
                return None;
            }
            let count = whole.ceil_div(&size);
            let common =
                if size == Dim::ONE || whole.floor_mod(&size) == Dim::ZERO { size.clone() } else { Dim::UNKNOWN };
            cx.set(0, with_length(sequence_of(piece(&common)), count.clone()));
            let count = count.as_i64().filter(|&count| (1..=most_items(cx) as i64).contains(&count))?;
            let last = whole - &(&size * &Dim::from(count - 1));
            std::iter::repeat_n(size, count as usize - 1).chain([last]).collect()
        }
        1 => {
            cx.set(0, with_length(sequence_of(piece(&Dim::UNKNOWN)), cx.shape(1)?[0].clone()));
            let listed = || Some(cx.known_ints(1)?.iter().map(|&size| Dim::from(size)).collect());
            let sizes: Vec<Dim> = cx.sizes(1).or_else(listed)?;
            let sizes: Vec<Dim> = sizes.iter().map(|size| cx.require_size(size)).collect();
            let total = Dim::sum(&sizes);
            let what = |cx: &Cx| {
                let (listed, input) = (cx.name(1), cx.name(0));
                let hint = if sizes.len() == 1 { "; a scalar would give pieces of that size" } else { "" };
                format!(
                    "needs the sizes in {listed} to add up to {whole}, axis {axis} of {input}, but they make {total}{hint}"
                )
            };
            if !cx.require(Condition::Equal(total.clone(), whole.clone()), code::SHAPE_MISMATCH, what) {
                return None;
            }
            Some(sizes).filter(|sizes| sizes.len() <= most_items(cx))?
        }
        _ => return cx.wrong_rank(1, "0 or 1"),
    };
    let mut start = Some(0usize);
    let items = sizes.iter().map(|size| {
        let range =
            start.zip(size.as_i64()).and_then(|(start, size)| Some(start..start.checked_add(size.try_into().ok()?)?));
        start = range.as_ref().map(|range| range.end);
        range.and_then(|range| piece_value(cx, axis, range, keeps_axis)).unwrap_or_else(|| piece(size).into())
    });
    let items = items.collect();
    cx.set(0, of_items(dtype, items))
}

/// One piece of the first operand, if its elements are known.
fn piece_value(cx: &Cx, axis: usize, range: std::ops::Range<usize>, keeps_axis: bool) -> Option<Fact> {
    if let Some(tensor) = cx.constant(0).filter(|tensor| range.end <= tensor.shape()[axis]) {
        return Some(if keeps_axis { slab(tensor, axis, range) } else { slice_at(tensor, axis, range.start) }.into());
    }
    let Value::Sizes(sizes) = &cx.fact(0).value else { return None };
    let shape = if keeps_axis { vec![range.len()] } else { Vec::new() };
    Some(Fact::of_sizes(cx.dtype(0)?, &shape, sizes.get(range).filter(|_| cx.rank(0) == Some(1))?.to_vec()))
}

fn concat(cx: &mut Cx) -> Inferred {
    let (sequence, element, stacks) = (cx.fact(0), element(cx), cx.flag("new_axis"));
    cx.set(0, element.without_shape());
    let count = length(sequence);
    if count == Dim::ZERO {
        return cx.fail(
            code::INVALID_OPERAND,
            At::Input(0),
            format!("needs a tensor to join, but {} is empty", cx.name(0)),
        );
    }
    let rank = element.shape().or_else(|| sequence.items()?.iter().find_map(Fact::shape))?.len();
    let axis = cx.axis_attribute("axis", rank + usize::from(stacks))?;
    if let Some(items) = sequence.items() {
        require_alike(cx, items, if stacks { None } else { Some(axis) })?;
        let axes = Fact::from(Tensor::int64s(&[axis as i64]));
        let widen = |item: &Fact| if stacks { cx.apply("Unsqueeze", &[item, &axes], &[]) } else { item.clone() };
        let parts: Vec<Fact> = items.iter().map(widen).collect();
        let joined = cx.apply("Concat", &parts.iter().collect::<Vec<_>>(), &[("axis", (axis as i64).into())]);
        return cx.set(0, joined);
    }
    let mut shape = element.shape()?.to_vec();
    if stacks {
        shape.insert(axis, count);
    } else {
        shape[axis] = &shape[axis] * &count;
    }
    cx.set_shape(0, shape)
}

/// Requires that no two `items` are known to differ in size, except along the axis that they are `joined` on.
fn require_alike(cx: &mut Cx, items: &[Fact], joined: Option<usize>) -> Inferred {
    let Some(first) = items.first().and_then(Fact::shape) else { return Some(()) };
    for (position, item) in items.iter().enumerate() {
        let sizes = item.shape().unwrap_or_default().iter().zip(first).enumerate();
        let mut compared = sizes.filter(|(axis, _)| Some(*axis) != joined);
        if let Some((axis, _)) = compared.find(|(_, (a, b))| a.compare(b) == Comparison::Different) {
            let (op, name) = (cx.title(), cx.name(0));
            let message = format!(
                "{op} needs items of one size on axis {axis}, but gets {} and {}, items 0 and {position} of {name}",
                items[0].ty, item.ty
            );
            cx.report(Fault::new(Level::Fails, code::SHAPE_MISMATCH, message).blaming([Aspect::Dim(axis).of(0)]));
            return None;
        }
    }
    Some(())
}
