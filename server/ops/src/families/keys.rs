//! Tables that attributes hold, and looking elements up in them.

use rustc_hash::FxHashMap;
use tensorlint_graph::{AttrValue, DType, Data, Tensor};

use crate::Call;

/// An element in a form that can be hashed. Every NaN is the same key, and so are the two zeros.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key<'a> {
    Int(i64),
    Float(u64),
    Str(&'a str),
}

/// A tensor's elements as keys.
pub(super) fn keys(tensor: &Tensor) -> Vec<Key<'_>> {
    if let Some(items) = tensor.ints() {
        return items.iter().map(|&item| Key::Int(item)).collect();
    }
    match tensor.data() {
        Data::Str(items) => items.iter().map(|item| Key::Str(item)).collect(),
        _ => {
            tensor.to_f64().iter().map(|x| Key::Float(if x.is_nan() { f64::NAN } else { x + 0.0 }.to_bits())).collect()
        }
    }
}

/// Where each element of `x` first stands in `table`.
pub(super) fn positions(x: &Tensor, table: &Tensor) -> Vec<Option<usize>> {
    let first: FxHashMap<Key, usize> = keys(table).into_iter().enumerate().rev().map(|(at, key)| (key, at)).collect();
    keys(x).iter().map(|key| first.get(key).copied()).collect()
}

/// An attribute of numbers or strings as a tensor; a single one as a vector of one.
pub(super) fn listed(call: &Call, name: &str) -> Option<Tensor> {
    Some(match call.attribute(name)? {
        AttrValue::Int(value) => Tensor::int64s(&[*value]),
        AttrValue::Ints(values) => Tensor::int64s(values),
        AttrValue::Float(value) => Tensor::from_f32(DType::Float, &[1], vec![*value]),
        AttrValue::Floats(values) => Tensor::from_f32(DType::Float, &[values.len()], values.to_vec()),
        AttrValue::String(value) => Tensor::new(DType::String, &[1], Data::Str(vec![value.clone()])),
        AttrValue::Strings(values) => Tensor::new(DType::String, &[values.len()], Data::Str(values.to_vec())),
        AttrValue::Tensor(literal) => literal.tensor().ok()?.clone(),
        _ => return None,
    })
}
