//! Multiply-adds: those of matrix products and convolutions, which is what papers and profilers count.

use rustc_hash::FxHashMap;
use tensorlint_analysis::{ItemView, ScopeView};
use tensorlint_dims::Dim;
use tensorlint_graph::AttrValue;

/// The multiply-adds of a node: `None` for an op that has none, and unknown if its shapes are.
pub(crate) fn multiply_adds(item: &ItemView<'_>) -> Option<Dim> {
    let node = item.node()?;
    if let Some(body) = item.bodies().find(|body| body.function().is_some()) {
        let total = total(&body);
        return Some(if total.uncounted > 0 { Dim::UNKNOWN } else { total.counted })
            .filter(|count| *count != Dim::ZERO);
    }
    let count: fn(&ItemView<'_>) -> Option<Dim> = match (node.canonical_domain().as_str(), node.op.as_str()) {
        ("", "MatMul" | "MatMulInteger" | "QLinearMatMul")
        | ("com.microsoft", "MatMulNBits" | "MatMulIntegerToFloat" | "DynamicQuantizeMatMul") => {
            |item| Some(results(item)? * shape(item, 0)?.last()?.clone())
        }
        ("", "Gemm") => |item| {
            let is_transposed = matches!(item.node()?.attribute("transA"), Some(AttrValue::Int(1..)));
            Some(results(item)? * shape(item, 0)?.get(usize::from(!is_transposed))?.clone())
        },
        ("", "Conv" | "ConvInteger" | "DeformConv") | ("com.microsoft", "FusedConv") => {
            |item| Some(results(item)? * Dim::product(shape(item, 1)?.get(1..)?))
        }
        ("", "QLinearConv") => |item| Some(results(item)? * Dim::product(shape(item, 3)?.get(1..)?)),
        ("", "ConvTranspose") => |item| Some(Dim::product(shape(item, 0)?.iter().chain(shape(item, 1)?.get(1..)?))),
        // Every step of every sequence passes through each weight once.
        ("", "RNN" | "GRU" | "LSTM") => |item| {
            let weights = Dim::product(shape(item, 1)?) + Dim::product(shape(item, 2)?);
            Some(Dim::product(shape(item, 0)?.get(..2)?) * weights)
        },
        ("", "Attention") => attention,
        ("", "Einsum") if node.inputs.len() > 1 => einsum,
        ("com.microsoft", op) if op.contains("Attention") || op.contains("MatMul") || op.contains("Gemm") => |_| None,
        _ => return None,
    };
    Some(count(item).filter(Dim::is_printable).unwrap_or(Dim::UNKNOWN))
}

fn shape<'a>(item: &ItemView<'a>, operand: usize) -> Option<&'a [Dim]> {
    item.input(operand)?.fact().shape()
}

fn results(item: &ItemView<'_>) -> Option<Dim> {
    Some(Dim::product(item.output(0)?.fact().shape()?))
}

/// Each element of the query, and each of the result, meets every key position once.
fn attention(item: &ItemView<'_>) -> Option<Dim> {
    let length = |operand| shape(item, operand)?.iter().nth_back(1).cloned();
    let past = if item.input(4).is_some() { length(4)? } else { Dim::ZERO };
    Some((Dim::product(shape(item, 0)?) + results(item)?) * (length(1)? + past))
}

/// A contraction of two operands takes one multiply-add for each combination of its labels.
fn einsum(item: &ItemView<'_>) -> Option<Dim> {
    let node = item.node().filter(|node| node.inputs.len() == 2)?;
    let Some(AttrValue::String(equation)) = node.attribute("equation") else { return None };
    let (operands, result) = equation.split_once("->")?;
    let mut summed = FxHashMap::default();
    for (operand, term) in operands.split(',').enumerate() {
        let (term, dims) = (term.replace(' ', ""), shape(item, operand)?);
        let (before, after) = term.split_once("...").unwrap_or((&term, ""));
        let labelled = before.chars().zip(dims).chain(after.chars().rev().zip(dims.iter().rev()));
        for (label, dim) in labelled.filter(|(label, _)| !result.contains(*label)) {
            let size = summed.entry(label).or_insert(dim);
            *size = if **size == Dim::ONE { dim } else { size };
        }
    }
    Some(results(item)? * Dim::product(summed.into_values()))
}

/// The multiply-adds of a graph.
pub(crate) struct Total {
    pub counted: Dim,
    /// How many nodes are left out: their shapes are unknown, or they are in a subgraph that runs any number of times.
    pub uncounted: usize,
}

pub(crate) fn total(scope: &ScopeView<'_>) -> Total {
    let mut sum = Total { counted: Dim::ZERO, uncounted: 0 };
    for item in scope.nodes() {
        match multiply_adds(&item).map(|count| sum.counted.clone() + count) {
            Some(counted) if counted.is_printable() => sum.counted = counted,
            Some(_) => sum.uncounted += 1,
            None => {
                let mut nested = item.bodies().filter(|body| body.function().is_none()).map(|body| total(&body));
                sum.uncounted += usize::from(nested.any(|body| body.uncounted > 0 || body.counted != Dim::ZERO));
            }
        }
    }
    sum
}
