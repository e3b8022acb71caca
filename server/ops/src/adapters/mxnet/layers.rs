//! Dense, normalizing, recurrent and loss layers, whose parameters take their shapes from the data.

use tensorlint_dims::Dim;
use tensorlint_graph::{DType, TensorType, Type};

use super::{axis_setting, begin, common_dtype, parameter, values};
use crate::adapters::toolkit::layouts::{turned_product, viewed};
use crate::adapters::toolkit::normalizing::Normalizing;
use crate::{Cx, Inferred, Op};

pub(super) const OPS: &[Op] = &[
    Op::adapter("FullyConnected", dense),
    Op::adapter("BatchNorm", |cx| cx.typed_then_computed(batch_norm, values::batch_normalized)),
    Op::adapter("BatchNorm_v1", |cx| cx.typed_then_computed(batch_norm, values::batch_normalized)),
    Op::adapter("_contrib_SyncBatchNorm", |cx| cx.typed_then_computed(batch_norm, values::batch_normalized)),
    Op::adapter("_contrib_BatchNormWithReLU", |cx| cx.typed_then_computed(batch_norm, values::batch_normalized)),
    Op::adapter("LayerNorm", |cx| norm(cx, -1)),
    Op::adapter("InstanceNorm", |cx| norm(cx, 1)),
    Op::adapter("GroupNorm", group_norm),
    Op::adapter("RNN", |cx| cx.typed_then_computed(recurrent, values::recurrent)),
    Op::adapter("SoftmaxOutput", |cx| cx.typed_then_computed(loss, values::prediction)),
    Op::adapter("Softmax", |cx| cx.typed_then_computed(loss, values::prediction)),
    Op::adapter("LinearRegressionOutput", |cx| cx.typed_then_computed(loss, values::prediction)),
    Op::adapter("LogisticRegressionOutput", |cx| cx.typed_then_computed(loss, values::prediction)),
    Op::adapter("MAERegressionOutput", |cx| cx.typed_then_computed(loss, values::prediction)),
];

fn dense(cx: &mut Cx) -> Inferred {
    let operands = 3 - usize::from(cx.setting_or("no_bias", false)?);
    begin(cx, operands..=operands, 1)?;
    let (dtype, units) = (common_dtype(cx), Dim::from(cx.count_setting("num_hidden", None)?));
    let shape = match (cx.shape_of_rank_at_least(0, 1), cx.setting_or("flatten", true)?) {
        (Some([batch, features @ ..]), true) => Some(vec![batch.clone(), Dim::product(features)]),
        (None, true) => Some(vec![Dim::UNKNOWN; 2]),
        (dims, _) => dims.map(<[Dim]>::to_vec),
    };
    let features = shape.as_ref().and_then(|shape| shape.last()).cloned().unwrap_or_default();
    let weights = parameter(cx, 1, "weights", &[units.clone(), features]);
    let bias = (cx.has(2) && cx.rank(2) != Some(2)).then(|| parameter(cx, 2, "a bias", &[units]));
    let x = if cx.dtype(0).is_some() { viewed(cx, cx.fact(0), shape?) } else { Type::tensor(dtype, shape?).into() };
    let product = turned_product(cx, [(&x, false), (&weights, true)]);
    match bias {
        Some(bias) => cx.give("Add", &[&product, &bias], &[]),
        None if cx.has(2) => cx.set(0, product.ty),
        None => cx.set(0, product),
    }
}

/// The parameters of float16 data are float32. Files from before release 0.9 leave the statistics out.
fn batch_norm(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=5, 3)?;
    cx.give_same_type();
    let dtype = cx.dtype(0).map(|dtype| if dtype.bits() == 16 { DType::Float } else { dtype });
    let channels = axis_setting(cx, "axis", Some(1)).and_then(|axis| cx.shape(0)?.get(axis).cloned());
    let shape = vec![channels.unwrap_or_default()];
    for (operand, role) in (1..).zip(["a gamma", "a beta", "a mean", "a variance"]) {
        parameter(cx, operand, role, &shape);
        cx.deduce(operand, TensorType { dtype, shape: None });
    }
    (1..3).try_for_each(|result| cx.set(result, Type::tensor(dtype, shape.clone())))
}

fn norm(cx: &mut Cx, axis: i64) -> Inferred {
    begin(cx, 3..=3, 3)?;
    let dtype = common_dtype(cx);
    cx.set(0, Type::tensor(dtype, cx.shape(0).map(<[Dim]>::to_vec)));
    let axis = axis_setting(cx, "axis", Some(axis));
    let shape = [axis.and_then(|axis| cx.shape(0)?.get(axis).cloned()).unwrap_or_default()];
    parameter(cx, 1, "a gamma", &shape);
    parameter(cx, 2, "a beta", &shape);
    cx.constant(0)?;
    let (axis, is_layer) = (axis? as i64, cx.op() == "LayerNorm");
    let axes: Vec<i64> = if is_layer { vec![axis] } else { (2..cx.rank(0)? as i64).collect() };
    let epsilon = cx.setting_or("eps", if is_layer { 1e-5f32 } else { 1e-3 })?;
    let mut normalizing = Normalizing::new(cx, 0, Some(&[axis]), usize::MAX).filter(|_| !axes.is_empty())?;
    normalizing.center(cx, &axes);
    normalizing.rescale(cx, &axes, Some(epsilon.into()));
    normalizing.finish(cx, Some(1), Some(2))
}

/// Release 1 has a gamma and a beta for each group, and release 2 for each channel, so neither is required.
fn group_norm(cx: &mut Cx) -> Inferred {
    begin(cx, 3..=3, 3)?;
    let (dtype, groups) = (common_dtype(cx), Dim::from(cx.count_setting("num_groups", Some(1))?));
    (1..3).for_each(|operand| cx.deduce(operand, TensorType { dtype, shape: Some(vec![groups.clone()]) }));
    let dims = cx.shape_of_rank_at_least(0, 3)?;
    cx.require_multiple(&dims[1], &groups, "needs groups of equally many channels");
    cx.give_type(dtype, dims.to_vec())
}

/// A stack of layers over `[steps, batch, features]`, with all its weights and biases in one vector.
fn recurrent(cx: &mut Cx) -> Inferred {
    let mode = cx.choice("mode", &["rnn_relu", "rnn_tanh", "gru", "lstm"])?;
    let (gates, states) = match mode {
        "lstm" => (4, 2),
        "gru" => (3, 1),
        _ => (1, 1),
    };
    let has_lengths = cx.setting_or("use_sequence_length", false)?;
    let operands = 2 + states + usize::from(has_lengths);
    begin(cx, operands..=operands, 1 + states)?;
    let dtype = if has_lengths { cx.dtype(0) } else { common_dtype(cx) };
    let (hidden, layers) = (cx.count_setting("state_size", None)?, cx.count_setting("num_layers", None)?);
    let (width, directions) =
        (cx.count_setting("projection_size", Some(hidden))?, 1 + i64::from(cx.flag("bidirectional")));
    let x = cx.shape_of_rank(0, 3)?;
    let projection = if cx.attribute("projection_size").is_some() { width } else { 0 };
    let layer = |features: &Dim| ((features + (width + 2)) * gates + projection) * hidden * directions;
    let count = layer(&x[2]) + layer(&(width * directions).into()) * (layers - 1);
    parameter(cx, 1, "parameters", &[count]);
    for (state, (role, size)) in [("a state", width), ("a cell state", hidden)].into_iter().take(states).enumerate() {
        let shape = vec![(layers * directions).into(), x[1].clone(), size.into()];
        parameter(cx, 2 + state, role, &shape);
        cx.set(1 + state, Type::tensor(dtype, shape));
    }
    cx.give_type(dtype, vec![x[0].clone(), x[1].clone(), (width * directions).into()])
}

/// A label may come in several shapes, so it is given the usual one and is not checked.
fn loss(cx: &mut Cx) -> Inferred {
    begin(cx, 1..=2, 1)?;
    cx.give_same_type();
    let shape = cx.shape(0).map(|dims| match dims {
        [batch, _, places @ ..] if cx.flag("multi_output") => vec![batch.clone(), Dim::product(places)],
        [samples @ .., _] if cx.op().starts_with("Softmax") && !samples.is_empty() => samples.to_vec(),
        [batch, single] if *single == Dim::ONE => vec![batch.clone()],
        dims => dims.to_vec(),
    });
    cx.deduce(1, TensorType { dtype: cx.dtype(0), shape });
    Some(())
}
