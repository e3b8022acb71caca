//! Ops between maps and tensors. A map's value is two vectors: its keys, and what they map to.

use tensorlint_dims::{Bounds, Dim};
use tensorlint_graph::{DType, Data, Fact, Tensor, Type, Value};

use super::{LABELS, require_one_of, rows_and_features};
use crate::families::keys::positions;
use crate::families::sequence::{most_items, with_length};
use crate::families::stacking::slice_at;
use crate::{At, Cx, Inferred, code};

fn entries<'a>(cx: &Cx<'a>) -> Option<(&'a Tensor, &'a Tensor)> {
    let [keys, values] = cx.fact(0).items()? else { return None };
    keys.load().zip(values.load()).filter(|(keys, values)| keys.len() == values.len())
}

/// One row with the value of each of `wanted` among `keys`, and zero for those that are not there.
fn row_of(wanted: &Tensor, keys: &Tensor, values: &Tensor) -> Option<Tensor> {
    let mut choices = Data::zeros(values.dtype(), 1);
    choices.append(values.data(), 0..values.len())?;
    let chosen: Vec<usize> = positions(wanted, keys).into_iter().map(|found| found.map_or(0, |at| at + 1)).collect();
    Some(Tensor::new(values.dtype(), &[values.len() + 1], choices).pick(&[1, wanted.len()], &chosen))
}

/// `map -> [1, entries]`, or `[1, max_map]` with each value at its key.
pub(super) fn cast_map(cx: &mut Cx) -> Inferred {
    let dtype = match cx.string("cast_to")? {
        "TO_STRING" => DType::String,
        "TO_INT64" => DType::Int64,
        _ => DType::Float,
    };
    let spread = cx.int("max_map").filter(|_| cx.string("map_form") == Some("SPARSE"));
    let width = spread.map_or_else(|| cx.data_size(0, 1, Bounds::NON_NEGATIVE), Dim::from);
    cx.set(0, Type::tensor(dtype, vec![Dim::ONE, width]));
    let (keys, values) = entries(cx)?;
    let mut wanted = match spread {
        Some(width) => Vec::from_iter(0..Some(width).filter(|&width| width <= cx.settings().most_elements as i64)?),
        None => keys.ints()?.to_vec(),
    };
    wanted.sort_unstable();
    let converted = match (values.strings(), dtype) {
        (Some(_), DType::String) => values.clone(),
        (Some(texts), _) => {
            let numbers = texts.iter().map(|text| text.trim().parse().ok()).collect::<Option<_>>()?;
            Tensor::from_f64(dtype, values.shape(), numbers)
        }
        // Six decimals, as in ONNX Runtime.
        (None, DType::String) => Tensor::new(
            dtype,
            values.shape(),
            Data::Str(values.to_f64().iter().map(|x| format!("{x:.6}").into()).collect()),
        ),
        (None, _) => Tensor::from_f64(dtype, values.shape(), values.to_f64().into()),
    };
    cx.set(0, row_of(&Tensor::int64s(&wanted), keys, &converted)?)
}

/// `map -> [1, vocabulary]`
pub(super) fn dict_vectorizer(cx: &mut Cx) -> Inferred {
    let map = &cx.fact(0).ty;
    cx.set_dtype(0, map.element().and_then(Type::dtype));
    let names: &[&str] = match map {
        Type::Map(Some(DType::String), _) => &["string_vocabulary"],
        Type::Map(Some(_), _) => &["int64_vocabulary"],
        _ => &["string_vocabulary", "int64_vocabulary"],
    };
    let vocabulary = require_one_of(cx, names)?;
    cx.set_shape(0, vec![Dim::ONE, vocabulary.len().into()]);
    let (keys, values) = entries(cx)?;
    cx.set(0, row_of(&vocabulary, keys, values)?)
}

/// `[N, classes] -> N maps from label to score`
pub(super) fn zip_map(cx: &mut Cx) -> Inferred {
    let labels = require_one_of(cx, LABELS)?;
    let map = Type::Map(Some(labels.dtype()), Box::new(Type::tensor(DType::Float, Vec::new())));
    let sequence = Type::Sequence(Box::new(map.clone()));
    cx.set(0, sequence.clone());
    if cx.strings(LABELS[0]).is_some_and(|all| !all.is_empty()) && cx.ints(LABELS[2]).is_some_and(|all| !all.is_empty())
    {
        return cx.fail(code::INVALID_ATTRIBUTE, At::Op, "takes its labels as strings or as integers, not both");
    }
    let (count, classes) = rows_and_features(cx)?;
    cx.set(0, with_length(sequence, count.clone()));
    cx.require_equal(&classes, &labels.len().into(), "needs one score for each label");
    let count = usize::try_from(count.as_i64()?).ok().filter(|&count| count <= most_items(cx) && !cx.has_failed())?;
    let scores = cx.constant(0)?.reshaped(&[count, labels.len()]);
    let row = |row| Fact {
        ty: map.clone(),
        value: Value::Items([labels.clone().into(), slice_at(&scores, 0, row).into()].into()),
    };
    cx.set_value(0, Value::Items((0..count).map(row).collect()))
}
