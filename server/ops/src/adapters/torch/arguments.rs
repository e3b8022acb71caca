//! Reading an aten op's arguments. Each is found by its position or keyword; `None` means that it is not known.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Dialect, Node, limits};

use crate::{At, Cx, Given, code};

/// The position of an argument that can only be given by keyword.
pub(super) const KEYWORD: usize = usize::MAX;

pub(super) fn int(cx: &Cx, position: usize, keyword: &str, default: i64) -> Option<i64> {
    cx.int_or(cx.parameter(position, keyword), default)
}

pub(super) fn flag(cx: &Cx, position: usize, keyword: &str, default: bool) -> Option<bool> {
    cx.flag_or(cx.parameter(position, keyword), default)
}

pub(super) fn float(cx: &Cx, position: usize, keyword: &str, default: f64) -> Option<f64> {
    cx.float_or(cx.parameter(position, keyword), default)
}

pub(super) fn text<'a>(cx: &Cx<'a>, position: usize, keyword: &str, default: &'a str) -> Option<&'a str> {
    cx.text_or(cx.parameter(position, keyword), default)
}

/// A list of integers, or a single one; empty if it is left out.
pub(super) fn list(cx: &Cx, position: usize, keyword: &str) -> Option<Vec<i64>> {
    cx.ints_or(cx.parameter(position, keyword), &[])
}

/// A size that may be symbolic.
pub(super) fn size(cx: &Cx, position: usize, keyword: &str, default: i64) -> Dim {
    cx.argument(position, keyword).map_or(default.into(), |operand| cx.size(operand))
}

/// A list of sizes that may be symbolic.
pub(super) fn sizes(cx: &Cx, position: usize, keyword: &str) -> Option<Vec<Dim>> {
    cx.sizes(cx.argument(position, keyword)?)
}

/// Where an argument is written.
pub(super) fn at(cx: &Cx, position: usize, keyword: &str) -> At {
    cx.argument(position, keyword).map_or(At::Op, At::Input)
}

/// One value for each of `axes` spatial axes, where a single one stands for all.
pub(super) fn each_axis(
    cx: &mut Cx,
    (position, keyword): (usize, &str),
    axes: usize,
    default: &[i64],
) -> Option<Vec<i64>> {
    let written = list(cx, position, keyword)?;
    match if written.is_empty() { default } else { &written } {
        [value] => Some(vec![*value; axes]),
        values if values.len() == axes => Some(values.to_vec()),
        values => {
            let what = format!("needs 1 or {axes} values in `{keyword}`, but has {}", values.len());
            cx.fail(code::INVALID_OPERAND, at(cx, position, keyword), what)
        }
    }
}

/// An axis of a tensor of `rank`. A scalar has the axes 0 and -1.
pub(super) fn axis(cx: &mut Cx, position: usize, keyword: &str, default: i64, rank: usize) -> Option<usize> {
    cx.axis(int(cx, position, keyword, default)?, rank.max(1), at(cx, position, keyword))
}

/// Distinct axes of a tensor of `rank`.
pub(super) fn axes(cx: &mut Cx, position: usize, keyword: &str, rank: usize) -> Option<Vec<usize>> {
    let written = list(cx, position, keyword).filter(|axes| axes.len() <= limits::RANK + 1)?;
    cx.axes(&written, rank.max(1), at(cx, position, keyword))
}

/// The argument `dtype`, such as `torch.float32`.
pub(super) fn dtype(cx: &Cx, position: usize) -> Given<DType> {
    let Some(operand) = cx.argument(position, "dtype") else { return Given::Absent };
    let named = |name: &str| match name {
        "bool" => Some(DType::Bool),
        "complex64" | "complex128" => DType::from_name(name),
        // TVM spells the others as PyTorch's Python does.
        _ => Dialect::Relax.dtype_named(name),
    };
    cx.text_of(operand).and_then(|text| named(text.strip_prefix("torch.")?)).map_or(Given::Unknown, Given::Known)
}

/// The argument `dtype`, or else `default`.
pub(super) fn dtype_or(cx: &Cx, position: usize, default: Option<DType>) -> Option<DType> {
    match dtype(cx, position) {
        Given::Absent => default,
        Given::Unknown => None,
        Given::Known(dtype) => Some(dtype),
    }
}

/// The operands that make up the list of tensors at `position`. Any may be left out.
pub(super) fn members(cx: &Cx, position: usize) -> Vec<usize> {
    let (keywords, own) = (cx.strings(Node::KEYWORDS).unwrap_or_default(), format!("{}{position}", Node::MEMBER));
    [position].into_iter().chain((0..keywords.len()).filter(|&operand| *keywords[operand] == own)).collect()
}

/// Whether an operand is a Python number rather than a tensor.
pub(super) fn is_number(cx: &Cx, operand: usize) -> bool {
    cx.ints(Node::NUMBERS).is_some_and(|numbers| numbers.contains(&(operand as i64)))
}
