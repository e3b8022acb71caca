//! The types on ports, and those that a Parameter or a Const states.

use std::ops::Range;

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, Dialect, Name, Type};

use super::xml::{Element, range_of};
use crate::frameworks::builder::Builder;
use crate::frameworks::pieces::Printed;

/// The dtype of an `element_type` such as `f32`, or of a `precision` such as `FP32`.
pub(super) fn dtype(name: &str) -> Option<DType> {
    match name.to_ascii_lowercase().as_str() {
        "bool" => Some(DType::Bool),
        name => Dialect::OpenVino.dtype_named(&name.replace("fp", "f")),
    }
}

/// A size, or a dynamic dim: `?`, -1 or bounds such as `1..8`.
fn dim(builder: &mut Builder<'_>, text: &str, range: Range<usize>) -> Dim {
    let written = &text[range.clone()];
    let is_bound = |bound: &str| bound.is_empty() || bound == "?" || bound.parse::<i64>().is_ok();
    match written.parse::<i64>() {
        Ok(size @ 0..) => return size.into(),
        Ok(-1) => {}
        _ if written == "?" || written.split_once("..").is_some_and(|(lo, hi)| is_bound(lo) && is_bound(hi)) => {}
        _ => builder.syntax_error(range, format!("expected a size, or -1, not {}", Name::new(written).quoted())),
    }
    Dim::UNKNOWN
}

/// What a port claims. One without dims is a scalar or of dynamic rank, and so says nothing of its rank.
pub(super) fn printed(builder: &mut Builder<'_>, text: &str, port: Element<'_>, has_dtype: bool) -> Printed {
    let dims: Vec<_> = port.children("dim").map(Element::text).collect();
    let shape = (!dims.is_empty()).then(|| dims.iter().map(|range| dim(builder, text, range.clone())).collect());
    let ty = Type::tensor(port.value("precision").filter(|_| has_dtype).and_then(dtype), shape);
    Printed { ty, range: port.whole(), dims }
}

/// The type whose `shape` attribute has its value at `range`.
pub(super) fn stated(builder: &mut Builder<'_>, text: &str, range: Range<usize>, dtype: Option<DType>) -> Printed {
    let written = text[range.clone()].trim().trim_start_matches('[').trim_end_matches(']');
    if written == "..." {
        return Printed { ty: Type::tensor(dtype, None), range, dims: Vec::new() };
    }
    let dims: Vec<_> = written.split_terminator(',').map(|dim| range_of(text, dim.trim())).collect();
    let shape: Vec<_> = dims.iter().map(|range| dim(builder, text, range.clone())).collect();
    Printed { ty: Type::tensor(dtype, shape), range, dims }
}
