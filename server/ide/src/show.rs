//! Numbers, elements and attributes in the words that hovers, hints and pictures share.

use tensorlint_analysis::{Sample, ValueView};
use tensorlint_dims::Dim;
pub(crate) use tensorlint_graph::amounts::{amount, bytes, counted, grouped};
use tensorlint_graph::{AttrValue, Attribute, DType, Dialect, Fact, Graph, Node, Statistics, Type, Value, brief};

use crate::markup::excerpt;

/// How much memory a tensor of this type takes, if that can be said.
pub(crate) fn footprint(ty: &Type) -> Option<String> {
    let bits = i64::from(ty.dtype()?.bits());
    let count = Some(Dim::product(ty.shape()?)).filter(|count| bits > 0 && count.is_printable())?;
    match count.as_i64() {
        Some(count) => Some(bytes((u128::try_from(count).ok()? * bits as u128).div_ceil(8))),
        None => {
            let size = (count * Dim::from(bits)).floor_div(&Dim::from(8));
            size.is_printable().then(|| format!("{size} bytes"))
        }
    }
}

/// The first `most` elements of a value, in their true meaning: `{1.5, N, …}`.
pub(crate) fn elements(fact: &Fact, most: usize) -> Option<String> {
    let listed = |shown: &mut dyn ExactSizeIterator<Item = String>| {
        let rest = if shown.len() > most { ", …" } else { "" };
        shown.take(most).collect::<Vec<_>>().join(", ") + rest
    };
    let inner = match &fact.value {
        Value::Const(tensor) => tensor.excerpt(most),
        Value::Sizes(dims) if dims.iter().any(Dim::is_printable) => listed(&mut dims.iter().map(Dim::to_string)),
        Value::Ratios(ratios) => listed(&mut ratios.iter().map(|ratio| match ratio.denominator {
            1 => ratio.numerator.to_string(),
            denominator => format!("({})/{denominator}", ratio.numerator),
        })),
        _ => return None,
    };
    Some(format!("{{{inner}}}"))
}

/// The elements, if all of them fit on a short label.
pub(crate) fn few_elements(fact: &Fact) -> Option<String> {
    const MOST: usize = 8;
    fact.count().filter(|&count| count <= MOST).and_then(|_| elements(fact, MOST)).map(|shown| excerpt(&shown, 48))
}

/// The least and greatest element of a numeric tensor, and how many are not finite.
pub(crate) fn statistics(found: &Statistics, dtype: DType) -> Option<String> {
    let mut parts =
        Vec::from_iter(found.range.as_ref().map(|(least, greatest)| format!("min {least}, max {greatest}")));
    if dtype.is_float() {
        parts.push(format!("{} NaN", grouped(found.nans as u128)));
    }
    if found.infinities > 0 {
        parts.push(format!("{} infinite", grouped(found.infinities as u128)));
    }
    if parts.is_empty() { None } else { Some(parts.join(", ")) }
}

/// What a value held in a run, short enough for a label: `{0.25, -1.5, …} min -3.2, max 5.1`.
pub(crate) fn sample(sample: &Sample) -> Option<String> {
    const FIRST: usize = 2;
    let found = sample.statistics.as_ref()?;
    let first: Vec<_> = sample.first.to_f64().iter().take(FIRST).map(|&element| brief(element)).collect();
    if sample.count <= FIRST {
        return Some(format!("{{{}}}", first.join(", ")));
    }
    let mut parts =
        Vec::from_iter(found.finite_bounds().map(|(least, most)| format!("min {}, max {}", brief(least), brief(most))));
    for (count, what) in [(found.nans, "NaN"), (found.infinities, "infinite")] {
        parts.extend((count > 0).then(|| format!("{} {what}", grouped(count as u128))));
    }
    Some(format!("{{{}, …}} {}", first.join(", "), parts.join(", ")))
}

/// Whether an integer attribute of this name holds a dtype's code.
pub(crate) fn names_dtype(op: &str, attribute: &str) -> bool {
    match attribute {
        "to" => matches!(op, "Cast" | "BitCast"),
        "dtype" | "output_dtype" | "output_datatype" | "stash_type" | "softmax_precision" => true,
        "precision" => op == "QuantizeLinear",
        _ => false,
    }
}

/// What an attribute means, where its text does not say: a dtype's code, or floats written as bit patterns.
pub(crate) fn meaning(node: &Node, attribute: &Attribute) -> Option<String> {
    match &attribute.value {
        AttrValue::Int(code) if names_dtype(&node.op, &attribute.name) => Some(DType::from_code(*code)?.name().into()),
        AttrValue::Tensor(literal) => decoded(literal),
        _ => None,
    }
}

/// The true values of a small tensor whose elements are written as bit patterns or packed into bytes.
pub(crate) fn decoded(literal: &std::sync::Arc<tensorlint_graph::Literal>) -> Option<String> {
    let is_opaque = literal.dtype.is_spelled_as_bits() || (1..8).contains(&literal.dtype.bits());
    let shown = is_opaque.then(|| elements(&Fact::of_literal(literal), 6)).flatten()?;
    Some(format!("= {}", excerpt(&shown, 64)))
}

/// A node's operator with its domain.
pub(crate) fn operator(node: &Node) -> String {
    let domain = node.canonical_domain();
    excerpt(
        &if domain.is_empty() || node.dialect() != Dialect::Onnx {
            node.op.to_string()
        } else {
            format!("{domain}.{}", node.op)
        },
        80,
    )
}

/// How many nodes a graph has as it is written. Another framework's arguments may be nodes of their own to us.
pub(crate) fn node_count(graph: &Graph) -> usize {
    match graph.nodes.get(0).map(|first| first.dialect()) {
        None | Some(Dialect::Onnx) => graph.nodes.len(),
        Some(_) => graph.nodes.iter().filter(|node| !node.is_inline()).count(),
    }
}

/// The text of an argument that is no tensor and no number, such as `torch.int8` or `device(type='cpu')`.
pub(crate) fn setting(value: &ValueView<'_>) -> Option<&'static str> {
    let is_no_number = value.dtype().is_none_or(|dtype| dtype == DType::String);
    let is_computed = value.definer().is_some_and(|maker| !maker.reads().is_empty());
    (value.name().is_inline() && is_no_number && !is_computed).then(|| value.name().shown())
}
